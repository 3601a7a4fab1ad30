"""One interface to the models of all four tasks, their last layers, and those that choose a class."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench.errors import InputError
from cloudletbench_vision.scenario import VOID, Image, Label


@dataclass(frozen=True)
class Output:
    """A row for each decision, image after image: one for an image or clip, or for each place of a grid."""

    logits: Tensor
    """Rows by classes, for softmax. A detector has one column more, the last, for "no object"."""
    features: Tensor
    """Rows by width: what `Model.head` makes the logits of."""
    images: int
    size: tuple[int, int]
    """The height and width of the inputs."""
    grid: tuple[int, int] = (1, 1)
    boxes: Tensor | None = None
    """Of a detector: left, top, right and bottom for each row, in pixels."""

    def by_image(self, rows: Tensor) -> Tensor:
        """Splits the first dimension into images and places."""
        return torch.unflatten(rows, 0, (self.images, -1))


@dataclass(frozen=True)
class Preprocessing:
    """How a model resizes and crops images that keep their own sizes."""

    apply: Callable[[Image], Image]
    description: str
    label_size: tuple[int, int] | None = None
    """The height and width to which boxes refer, whatever the image's."""


class Model(nn.Module, ABC):
    """`copy.deepcopy` copies one. Nothing here changes its mode but `evaluating` and `predict`."""

    head: nn.Module
    """The last layer, from features to logits."""
    preprocessing: Preprocessing | None = None
    """None where the images come at one size."""
    learning_rate: ClassVar[float | None] = None
    """For training from published weights, where the usual rate would destroy them."""

    @abstractmethod
    def forward(self, inputs: Tensor) -> Output: ...

    @abstractmethod
    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        """What training on labelled images minimises."""

    @abstractmethod
    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        """One for each image. A decision of less `confidence` than `reject_below` gets the unknown class."""

    def __call__(self, inputs: Tensor) -> Output:
        output: Output = super().__call__(inputs)
        return output

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def inputs(self, images: Sequence[Image]) -> Tensor:
        return as_tensor(self.preprocessed(images), self.device)

    def preprocessed(self, images: Sequence[Image]) -> Sequence[Image]:
        return list(map(self.preprocessing.apply, images)) if self.preprocessing else images

    def keep_classes(self, classes: Sequence[int]) -> None:
        """Drops the other classes from the head, and numbers these in the order given."""
        raise InputError("weights.classes differ from the source's, so the model must implement keep_classes")

    def confidence(self, output: Output) -> Tensor:
        """For each row, the probability of its likeliest class."""
        return output.logits.softmax(1).amax(1)

    def salient(self, output: Output) -> Tensor:
        """The rows that say something of a class: all, but for a detector's empty places."""
        return torch.ones(len(output.logits), dtype=torch.bool, device=output.logits.device)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Without gradients, dropout or updates of statistics. Each layer gets its own mode back."""
        modes = [(layer, layer.training) for layer in self.modules()]
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            for layer, mode in modes:
                layer.training = mode

    def predict(self, images: Sequence[Image], reject_below: float = 0.0) -> list[Label]:
        with self.evaluating():
            return self.predictions(self(self.inputs(images)), reject_below)


def as_tensor(images: Sequence[Image], device: torch.device | None = None) -> Tensor:
    """Images, RGB, (frames,) height and width, from 0 to 1."""
    pixels = torch.from_numpy(np.stack(images)).to(device)
    # The colours stay last in memory, which is also what convolutions are fastest on.
    return pixels.movedim(-1, 1).float().div_(255)


class NormalisedLinear(nn.Linear):
    """Weight normalisation (Salimans and Kingma, 2016): a class's direction and length are learnt apart."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        nn.init.xavier_normal_(self.weight)
        nn.init.zeros_(self.bias)
        self.gain = nn.Parameter(self.weight.detach().norm(dim=1, keepdim=True))

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.gain * functional.normalize(self.weight, dim=1), self.bias)


class Columns(nn.Module):
    """The head of a network that gives logits itself: it only picks the classes."""

    chosen: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("chosen", torch.arange(count))

    def forward(self, logits: Tensor) -> Tensor:
        return logits[:, self.chosen]


def keep_inputs(layer: nn.Linear, inputs: Tensor) -> None:
    """Those that stay count as much as before."""
    kept = layer.weight.detach()[:, inputs]
    if isinstance(layer, NormalisedLinear):
        layer.gain.data *= (kept.norm(dim=1) / layer.weight.detach().norm(dim=1))[:, None]
    layer.weight, layer.in_features = nn.Parameter(kept), len(inputs)


LABEL_SMOOTHING = 0.1


class BodyAndHead(Model):
    """The body gives features, in its second dimension. It is the part that pruning sees."""

    def __init__(self, body: nn.Module, head: nn.Module, classes: int) -> None:
        super().__init__()
        self.body, self.head, self.classes = body, head, classes

    def forward(self, inputs: Tensor) -> Output:
        maps = self.body(inputs)
        features = maps.movedim(1, -1).flatten(0, -2)
        grid = (maps.shape[-2], maps.shape[-1]) if maps.ndim > 2 else (1, 1)
        return Output(self.head(features), features, len(inputs), (inputs.shape[-2], inputs.shape[-1]), grid)

    def feature_readers(self) -> list[nn.Module]:
        return [self.head]

    def fixed_layers(self) -> list[nn.Module]:
        """Of a body that holds last layers of its own: those that pruning leaves all their outputs."""
        return []

    def keep_classes(self, classes: Sequence[int]) -> None:
        if isinstance(head := self.head, Columns):
            head.chosen = head.chosen[list(classes)]
        else:
            assert isinstance(head, nn.Linear)
            for name, parameter in list(head.named_parameters()):
                setattr(head, name, nn.Parameter(parameter.detach()[list(classes)], parameter.requires_grad))
            head.out_features = len(classes)
        self.classes = len(classes)


class Classifier(BodyAndHead):
    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        wanted = torch.tensor(labels, dtype=torch.int64, device=output.logits.device)
        return functional.cross_entropy(output.logits, wanted, label_smoothing=LABEL_SMOOTHING)

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        unsure = self.confidence(output) < reject_below
        return list(output.logits.argmax(1).masked_fill(unsure, self.classes).tolist())


class Segmenter(BodyAndHead):
    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        masks = torch.from_numpy(np.stack([np.asarray(mask) for mask in labels])).to(output.logits.device)
        wanted, logits = masks.long(), self._at_each_pixel(output)
        counts = torch.bincount(wanted.flatten(), minlength=VOID + 1)[: logits.shape[1]]
        if not counts.any():
            return logits.sum() * 0
        # ENet's weights (Paszke et al., 2016), since mIoU counts a rare class as much as a common one.
        weights = 1 / torch.log(1.1 + counts / counts.sum())
        return functional.cross_entropy(logits, wanted, weights, ignore_index=VOID)

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        logits = self._at_each_pixel(output).detach()
        masks = logits.max(1).indices
        if reject_below > 0:
            masks[logits.softmax(1).amax(1) < reject_below] = self.classes
        return list(masks.to(torch.uint8).cpu().numpy())

    @staticmethod
    def _at_each_pixel(output: Output) -> Tensor:
        # Softmax over a few classes is several times faster when they are not last in memory.
        maps = torch.unflatten(output.logits, 0, (output.images, *output.grid)).movedim(-1, 1).contiguous()
        enlarged: Tensor = functional.interpolate(maps, output.size, mode="bilinear")
        return enlarged
