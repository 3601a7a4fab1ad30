"""smallCnn: a network for each task that a CPU trains in about a minute, and the parts that others borrow."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from cloudletbench_vision.models.base import BodyAndHead, Classifier, NormalisedLinear, Segmenter
from cloudletbench_vision.models.detector import Detector
from cloudletbench_vision.scenario import Task

_BOTTLENECK = 256
_DROPOUT = 0.5
"""As in SHOT's digit network. Without this noise, minimising entropy only hardens the first guesses."""


def small_model(task: Task, classes: int, size: tuple[int, int]) -> BodyAndHead:
    if task == "classification":
        return _image_classifier(classes, size)
    if task == "action":
        return _clip_classifier(classes)
    coarse = finest_stride(size) == 8
    stem = [convolution(3, 16, stride=2), *([convolution(16, 16, stride=2)] if coarse else [])]
    stages = Stages(
        nn.Sequential(*stem, convolution(16, 32, stride=2)),
        nn.Sequential(convolution(32, 48, stride=2), convolution(48, 48)),
        nn.Sequential(convolution(48, 64, stride=2), convolution(64, 64)),
    )
    return dense_model(task, stages, (32, 48, 64), 32, classes)


def finest_stride(size: Sequence[int]) -> int:
    """Of a detector's or segmenter's grid. In larger images objects are larger too, so it can be coarser."""
    return 8 if max(size) > 192 else 4


def dense_model(
    task: Task, stages: nn.Module, widths: Sequence[int], width: int, classes: int
) -> BodyAndHead:
    """A detector or segmenter on `stages`, which gives feature maps from fine to coarse."""
    body = nn.Sequential(stages, Pyramid(widths, width))
    if task == "detection":
        return Detector(body, width, classes)
    return Segmenter(body, nn.Linear(width, classes), classes)


def with_bottleneck(layers: Sequence[nn.Module], width: int, classes: int) -> Classifier:
    """SHOT's head (Liang et al., 2020), for layers that give a vector."""
    body = nn.Sequential(
        *layers, nn.Linear(width, _BOTTLENECK), nn.BatchNorm1d(_BOTTLENECK), nn.Dropout(_DROPOUT)
    )
    return Classifier(body, NormalisedLinear(_BOTTLENECK, classes), classes)


def convolution(inputs: int, outputs: int, *, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def clip_convolution(inputs: int, outputs: int, stride: tuple[int, int, int]) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(inplace=True)
    )


class Stages(nn.ModuleList):
    def __init__(self, *stages: nn.Module) -> None:
        super().__init__(stages)

    def forward(self, inputs: Tensor) -> list[Tensor]:
        maps = [inputs]
        for stage in self:
            maps.append(stage(maps[-1]))
        return maps[1:]


class Pyramid(nn.Module):
    """Adds each of the last maps to the next finer one (Lin et al., 2017), and gives the finest sum."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(convolution(own, width, kernel=1) for own in widths)
        self.blend = convolution(width, width)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        maps = maps[-len(self.lateral) :]
        *finer, merged = (lateral(own) for lateral, own in zip(self.lateral, maps, strict=True))
        for own in reversed(finer):
            merged = own + functional.interpolate(merged, own.shape[-2:], mode="bilinear")
        blended: Tensor = self.blend(merged)
        return blended


def _image_classifier(classes: int, size: tuple[int, int]) -> Classifier:
    layers: list[nn.Module] = [convolution(3, 16, stride=2, kernel=5), convolution(16, 32)]
    width, side = 32, (max(size) + 1) // 2
    while side > 4 or width < 64:
        layers.append(convolution(width, min(width + 16, 128), stride=2))
        width, side = min(width + 16, 128), (side + 1) // 2
    # Pooling is slow, even where there is nothing to pool.
    pooling = [nn.AdaptiveAvgPool2d(4)] if (side, size[0]) != (4, size[1]) else []
    layers += [nn.Dropout2d(_DROPOUT), *pooling, nn.Flatten()]
    return with_bottleneck(layers, width * 16, classes)


def _clip_classifier(classes: int) -> Classifier:
    layers = [
        clip_convolution(3, 16, (1, 2, 2)),
        clip_convolution(16, 32, (2, 2, 2)),
        clip_convolution(32, 48, (2, 2, 2)),
        nn.AdaptiveMaxPool3d(1),
        nn.Flatten(),
    ]
    return with_bottleneck(layers, 48, classes)
