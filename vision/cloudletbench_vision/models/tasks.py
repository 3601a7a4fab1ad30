"""The models that choose a class: for an image or clip, or for each pixel."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench_vision.models.base import Model, Output, keep_outputs
from cloudletbench_vision.scenario import VOID, Label

LABEL_SMOOTHING = 0.1


class BodyAndHead(Model):
    """The body gives features, in its second dimension. It is the part that pruning sees."""

    def __init__(self, body: nn.Module, head: nn.Module, classes: int) -> None:
        super().__init__()
        self.body, self.head, self.classes = body, head, classes

    def feature_readers(self) -> list[nn.Module]:
        return [self.head]

    def fixed_layers(self) -> list[nn.Module]:
        """Of a body that holds last layers of its own: those that pruning leaves all their outputs."""
        return []

    def keep_classes(self, classes: Sequence[int]) -> None:
        keep_outputs(self.head, classes)
        self.classes = len(classes)


def rows_of(maps: Tensor) -> Tensor:
    return maps.movedim(1, -1).flatten(0, -2)


class Classifier(BodyAndHead):
    def forward(self, inputs: Tensor) -> Output:
        features = self.body(inputs)
        return Output(self.head(features), features, len(inputs), (inputs.shape[-2], inputs.shape[-1]))

    def loss(self, output: Output, labels: Sequence[Label]) -> Tensor:
        wanted = torch.tensor(labels, dtype=torch.int64, device=output.logits.device)
        return functional.cross_entropy(output.logits, wanted, label_smoothing=LABEL_SMOOTHING)

    def predictions(self, output: Output, reject_below: float = 0.0) -> list[Label]:
        unsure = self.confidence(output) < reject_below
        return list(output.logits.argmax(1).masked_fill(unsure, self.classes).tolist())


class Segmenter(BodyAndHead):
    def forward(self, inputs: Tensor) -> Output:
        maps = self.body(inputs)
        features = rows_of(maps)
        size, grid = (inputs.shape[-2], inputs.shape[-1]), (maps.shape[-2], maps.shape[-1])
        return Output(self.head(features), features, len(inputs), size, grid)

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
