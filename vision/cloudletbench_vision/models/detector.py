"""Detectors: ours, after FCOS (Tian et al., 2019), and torchvision's RetinaNet, FCOS and SSD."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench.errors import InputError
from cloudletbench_vision.models.base import BodyAndHead, Columns, Output
from cloudletbench_vision.scenario import Boxes, Label

_REACH = 1.5
"""How many cells from a box's centre a place may be, and still answer for it."""
_PLACES = math.pi * _REACH**2
LEAST_SCORE = 0.05
_SALIENT = 0.3
_CANDIDATES, _DETECTIONS = 1000, 100
_SAME_OBJECT = 0.5
_BOX_WEIGHT = 2.0


class BoxModel(BodyAndHead):
    """Its last logit is for "no object"."""

    def keep_classes(self, classes: Sequence[int]) -> None:
        super().keep_classes([*classes, self.classes])
        self.classes = len(classes)

    def confidence(self, output: Output) -> Tensor:
        """Given that there is an object."""
        return output.logits[:, :-1].softmax(1).amax(1)

    def salient(self, output: Output) -> Tensor:
        return output.logits.softmax(1)[:, -1] < 1 - _SALIENT

    def candidates(self, output: Output, reject_below: float) -> Iterator[tuple[Any, Any, Any]]:
        """For each image: the corners, the likeliest class and its score, of every row."""
        assert output.boxes is not None
        scores, classes = output.logits.softmax(1)[:, :-1].max(1)
        classes = classes.masked_fill(self.confidence(output) < reject_below, self.classes)
        rows = (output.by_image(part.detach()).cpu().numpy() for part in (output.boxes, classes, scores))
        return zip(*rows, strict=True)


class Detector(BoxModel):
    def __init__(self, body: nn.Module, width: int, classes: int) -> None:
        head = nn.Linear(width, classes + 1)
        super().__init__(body, head, classes)
        self.extents = nn.Linear(width, 4)
        with torch.no_grad():
            for layer in (head, self.extents):
                layer.weight.normal_(std=0.01)
                layer.bias.zero_()
            head.bias[-1] = math.log(20 * classes)  # Nearly every place is empty.

    def feature_readers(self) -> list[nn.Module]:
        return [self.head, self.extents]

    def forward(self, inputs: Tensor) -> Output:
        output = super().forward(inputs)
        centres = _centres(output.size, output.grid, inputs.device).repeat(len(inputs), 1)
        extents = self.extents(output.features).clamp(max=6).exp() * (2 * output.size[0] / output.grid[0])
        return replace(output, boxes=torch.cat([centres - extents[:, :2], centres + extents[:, 2:]], 1))

    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        assert output.boxes is not None
        centres = _centres(output.size, output.grid, torch.device("cpu"))
        cell = max(output.size[0] / output.grid[0], output.size[1] / output.grid[1])
        empty = output.logits.shape[1] - 1
        assigned = zip(*(_assign(label, centres, cell, empty) for label in labels), strict=True)
        classes, corners, weights = (torch.cat(part).to(output.logits.device) for part in assigned)
        found = classes != empty
        overlap, generalised = _overlaps(output.boxes[found], corners[found])
        # A place learns to be as sure as its box is good, so that the best box of an object survives.
        wanted = functional.one_hot(classes, empty + 1).to(output.logits.dtype)
        quality = 0.2 + 0.8 * overlap.detach()
        wanted[found] *= quality[:, None]
        wanted[found, empty] = 1 - quality
        log_chances = output.logits.log_softmax(1)
        # As in the quality focal loss (Li et al., 2020), places that are nearly right count little.
        focus = (log_chances.exp() - wanted).abs().sum(1).div(2).square()
        class_loss = (-(wanted * log_chances).sum(1) * focus * weights).sum()
        box_loss = ((1 - generalised) * weights[found]).sum()
        return (class_loss + _BOX_WEIGHT * box_loss) / weights[found].sum().clamp(min=1)

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        return [best_boxes(*rows, output.size) for rows in self.candidates(output, reject_below)]


def best_boxes(
    corners: NDArray[np.float32],
    classes: NDArray[np.int64],
    scores: NDArray[np.float32],
    size: tuple[int, int],
    overlap: float = _SAME_OBJECT,
) -> Boxes:
    """Non-maximum suppression within each class."""
    corners = corners.clip(0, np.array([size[1], size[0]] * 2, np.float32))
    sides = corners[:, 2:] - corners[:, :2]
    likely = np.flatnonzero((scores >= LEAST_SCORE) & (sides > 0).all(1))
    likely = likely[np.argsort(-scores[likely], kind="stable")[:_CANDIDATES]]
    rectangles = np.hstack([corners[likely, :2], sides[likely]]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(rectangles, scores[likely].tolist(), classes[likely].tolist(), 0, overlap)
    best = likely[np.asarray(kept, np.int64)[:_DETECTIONS]]
    return Boxes(corners[best], classes[best], scores[best])


def _centres(size: tuple[int, int], grid: tuple[int, int], device: torch.device) -> Tensor:
    ys, xs = ((torch.arange(n, device=device) + 0.5) * (side / n) for side, n in zip(size, grid, strict=True))
    return torch.cartesian_prod(ys, xs).flip(1)


def _assign(label: Label, centres: Tensor, cell: float, empty: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each place: its class, its box, and its weight in the loss."""
    assert isinstance(label, Boxes)
    corners, classes = torch.tensor(label.corners).reshape(-1, 4), torch.tensor(label.classes)
    crowd = torch.tensor(label.is_crowd)
    places = centres[:, None]
    inside = ((places > corners[:, :2]) & (places < corners[:, 2:])).all(2)
    in_crowd = inside[:, crowd].any(1)
    corners, classes, inside = corners[~crowd], classes[~crowd], inside[:, ~crowd]
    if not len(classes):
        return torch.full((len(centres),), empty), torch.zeros(len(centres), 4), (~in_crowd).float()
    distance = (places - (corners[:, :2] + corners[:, 2:]) / 2).norm(dim=2)
    claims = distance.masked_fill(~inside | (distance > _REACH * cell), math.inf)
    # Even a box smaller than a cell gets its nearest place.
    claims[distance.argmin(0), torch.arange(len(classes))] = -1
    nearest, owner = claims.min(1)
    found = nearest < math.inf
    # A small object has few places, and would otherwise count for little.
    shares = _PLACES / torch.bincount(owner[found], minlength=len(classes)).clamp(min=1)
    weights = torch.where(found, shares[owner], (~in_crowd).float())
    return classes[owner].masked_fill(~found, empty), corners[owner], weights


def _overlaps(ours: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU (Rezatofighi et al., 2019), row by row."""
    lower, upper = torch.minimum(ours, theirs), torch.maximum(ours, theirs)
    shared = (lower[:, 2:] - upper[:, :2]).clamp(min=0).prod(1)
    hull = (upper[:, 2:] - lower[:, :2]).prod(1).clamp(min=1e-6)
    areas = (ours[:, 2:] - ours[:, :2]).prod(1) + (theirs[:, 2:] - theirs[:, :2]).prod(1)
    union = (areas - shared).clamp(min=1e-6)
    return shared / union, shared / union - (hull - union) / hull


_KINDS = ("RetinaNet", "FCOS", "SSD")


def is_torchvision_detector(network: nn.Module) -> bool:
    return hasattr(network, "transform") and any(
        base.__module__.startswith("torchvision.models.detection") for base in type(network).__mro__
    )


@dataclass(frozen=True, kw_only=True)
class _AnchoredOutput(Output):
    raw: dict[str, Tensor] = field(repr=False)
    anchors: list[Tensor]
    anchors_by_level: list[int]
    scale: Tensor
    """From the inputs' pixels to those of the network, which may resize them."""


class _Layers(nn.Module):
    """The network without its handling of images and boxes, which pruning cannot follow."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        maps = self.network.backbone(inputs)
        maps = [maps] if isinstance(maps, Tensor) else list(maps.values())
        return self.network.head(maps), maps


class AnchoredDetector(BoxModel):
    """The network's class 0 is the background, as is torchvision's custom."""

    body: _Layers
    head: Columns

    def __init__(self, network: nn.Module, classes: int) -> None:
        kinds = [base.__name__ for base in type(network).__mro__ if base.__name__ in _KINDS]
        if not kinds:
            raise InputError(
                f"{type(network).__name__} has two stages, so it has no fixed places to adapt on: "
                "choose RetinaNet, FCOS or SSD, or name only a backbone, such as torchvision/resnet50"
            )
        super().__init__(_Layers(network), Columns(classes + 1), classes)
        self.head.chosen = self.head.chosen.roll(-1)
        self._kind, self._outputs = kinds[0], classes + 1

    def fixed_layers(self) -> list[nn.Module]:
        return list(self.body.network.head.modules())

    def forward(self, inputs: Tensor) -> Output:
        network, size = self.body.network, (inputs.shape[-2], inputs.shape[-1])
        images, _ = network.transform(list(inputs))
        raw, maps = self.body(images.tensors)
        anchors = network.anchor_generator(images, maps)
        scale = (inputs.new_tensor(images.image_sizes[0]) / inputs.new_tensor(size)).flip(0).repeat(2)
        decode = network.box_coder.decode if self._kind == "FCOS" else network.box_coder.decode_single
        boxes = decode(raw["bbox_regression"].flatten(0, 1), torch.cat(anchors)) / scale
        scores = raw["cls_logits"].flatten(0, 1)
        if scores.shape[1] != self._outputs:
            raise InputError(
                f"the detector has {scores.shape[1]} classes, not {self._outputs} with the background"
            )
        if self._kind != "SSD":
            # A sigmoid is a softmax against a logit of 0.
            scores = torch.cat([torch.zeros_like(scores[:, :1]), scores[:, 1:]], 1)
        return _AnchoredOutput(
            logits=self.head(scores),
            features=scores,
            images=len(inputs),
            size=size,
            grid=(1, len(anchors[0])),
            boxes=boxes,
            raw=raw,
            anchors=anchors,
            anchors_by_level=[each.shape[-2] * each.shape[-1] for each in maps],
            scale=scale,
        )

    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        assert isinstance(output, _AnchoredOutput)
        targets = [self._target(label, output.scale) for label in labels]
        arguments: list[Any] = [targets, output.raw, output.anchors]
        if self._kind == "FCOS":
            arguments.append(output.anchors_by_level)
        elif self._kind == "SSD":
            arguments.append([self._matched(target["boxes"], output.anchors[0]) for target in targets])
        return torch.stack(list(self.body.network.compute_loss(*arguments).values())).sum()

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        assert isinstance(output, _AnchoredOutput) and output.boxes is not None
        logits = output.logits.detach()
        is_softmax = self._kind == "SSD"
        scores = logits.softmax(1)[:, :-1] if is_softmax else (logits[:, :-1] - logits[:, -1:]).sigmoid()
        if self._kind == "FCOS":
            scores = (scores * output.raw["bbox_ctrness"].detach().flatten(0, 1).sigmoid()).sqrt()
        parts = (output.boxes.detach(), scores, self.confidence(output) < reject_below)
        by_image = (output.by_image(part).cpu().numpy() for part in parts)
        found: list[Label] = []
        for corners, own, unsure in zip(*by_image, strict=True):
            rows, classes = np.nonzero(own >= LEAST_SCORE)
            named, overlap = np.where(unsure[rows], self.classes, classes), self.body.network.nms_thresh
            found.append(best_boxes(corners[rows], named, own[rows, classes], output.size, overlap))
        return found

    def _target(self, label: Label, scale: Tensor) -> dict[str, Tensor]:
        assert isinstance(label, Boxes)
        usable = (label.corners[:, 2:] > label.corners[:, :2]).all(1) & ~label.is_crowd
        classes = torch.tensor(label.classes[usable], device=scale.device)
        return {"boxes": scale.new_tensor(label.corners[usable]) * scale, "labels": self.head.chosen[classes]}

    def _matched(self, boxes: Tensor, anchors: Tensor) -> Tensor:
        from torchvision.ops import box_iou

        if not len(boxes):
            return torch.full((len(anchors),), -1, device=anchors.device)
        matched: Tensor = self.body.network.proposal_matcher(box_iou(boxes, anchors))
        return matched
