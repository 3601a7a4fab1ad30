"""What a model is built for, and how a network that was written for something else is fitted to it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from cloudletbench.errors import InputError
from cloudletbench_vision.cropping import IMAGENET_CROP, IMAGENET_RESIZE, centre_crop, stretched
from cloudletbench_vision.models.base import BodyAndHead, Preprocessing
from cloudletbench_vision.models.small import (
    Stages,
    clip_convolution,
    dense_model,
    finest_stride,
    with_bottleneck,
)
from cloudletbench_vision.models.weights import State
from cloudletbench_vision.scenario import Task


@dataclass(frozen=True)
class Request:
    name: str
    parameters: dict[str, Any]
    task: Task
    classes: list[str]
    """What the model's outputs are to stand for."""
    example: Tensor
    """Two inputs."""
    state: State | None
    """The weights of the file that the manifest names."""
    published: bool
    """Whether to start from the published weights, there being no file and no wish for random ones."""
    keeps_head: bool
    """Whether the weights' last layer stands for `classes`."""
    own_sizes: bool
    """Whether the images keep them, so that the model needs its `preprocessing`."""

    def at_size(self, size: Sequence[int]) -> Self:
        return replace(self, example=nn.functional.interpolate(self.example, tuple(size)))

    @property
    def new_classes(self) -> int:
        """How many classes the last layer has yet to learn."""
        return 0 if self.keeps_head else len(self.classes)

    @property
    def size(self) -> tuple[int, int]:
        return self.example.shape[-2], self.example.shape[-1]

    @property
    def images(self) -> Tensor:
        """The example, or its clips' first frames."""
        return self.example[:, :, 0] if self.task == "action" else self.example


IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""The mean and deviation of each colour."""
_PYRAMID_WIDTH, _CLIP_WIDTH = 64, 128


def cropping(
    resize: int = IMAGENET_RESIZE, crop: int = IMAGENET_CROP, method: str = "bilinear"
) -> Preprocessing:
    description = f"shorter side resized to {resize} ({method}), centre cropped to {crop}"
    return Preprocessing(partial(centre_crop, resize=resize, crop=crop, interpolation=method), description)


def usual_preprocessing(request: Request) -> Preprocessing:
    """For a model that has none of its own."""
    height, width = request.size
    if request.task == "classification" and height == width == IMAGENET_CROP:
        return cropping()
    stretch = partial(stretched, height=height, width=width)
    return Preprocessing(stretch, f"stretched to {width}x{height}", request.size)


class Normalise(nn.Module):
    """Convolutions are nearly twice as fast with the colours last in memory, as inputs have them.

    But others' code may call view() on what it gets, so only a network that takes `any_layout` gets that.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Sequence[float], deviation: Sequence[float], any_layout: bool = False) -> None:
        super().__init__()
        self.any_layout = any_layout
        self.register_buffer("mean", torch.tensor(mean))
        self.register_buffer("deviation", torch.tensor(deviation))

    def forward(self, inputs: Tensor) -> Tensor:
        shape = (3, *[1] * (inputs.ndim - 2))
        normalised = (inputs - self.mean.view(shape)) / self.deviation.view(shape)
        return normalised if self.any_layout else normalised.contiguous()


class MainOutput(nn.Module):
    """Some networks wrap their result, or add auxiliary ones."""

    def __init__(self, network: nn.Module, any_layout: bool = False) -> None:
        super().__init__()
        self.network, self.any_layout = network, any_layout

    def forward(self, inputs: Tensor) -> Tensor:
        result = self.network(inputs if self.any_layout else inputs.contiguous())
        if isinstance(result, Mapping):
            result = result.get("out", result.get("logits"))
        elif isinstance(result, tuple):
            result = result[0]
        if not isinstance(result, Tensor):
            raise TypeError("its result is no tensor, and has none under 'out' or 'logits'")
        return result


class EachFrame(nn.Module):
    """Runs an image network's stages on the frames of clips, and gives the last map of each."""

    def __init__(self, stages: nn.Module) -> None:
        super().__init__()
        self.stages = stages

    def forward(self, clips: Tensor) -> Tensor:
        maps: Tensor = self.stages(clips.transpose(1, 2).flatten(0, 1))[-1]
        return torch.unflatten(maps, 0, (len(clips), -1)).transpose(1, 2)


def traced(network: nn.Module, layers: Sequence[nn.Module], example: Tensor) -> tuple[Any, dict[int, Any]]:
    """What `network` gives, and what each of `layers` that it ran last gave, by the layer's place."""
    seen: dict[int, Any] = {}
    with ExitStack() as hooks, torch.no_grad():
        for place, layer in enumerate(layers):

            def note(_layer: nn.Module, _inputs: object, result: object, place: int = place) -> None:
                seen[place] = result.clone() if isinstance(result, Tensor) else None

            hooks.callback(layer.register_forward_hook(note).remove)
        return network.eval()(example), seen


def last_linear(network: nn.Module, example: Tensor) -> str | None:
    """The name of the Linear layer whose result is the network's."""
    named = [(name, layer) for name, layer in network.named_modules() if name and type(layer) is nn.Linear]
    result, seen = traced(MainOutput(network), [layer for _, layer in named], example)
    return next((named[place][0] for place, own in reversed(seen.items()) if torch.equal(own, result)), None)


def take_out(network: nn.Module, name: str) -> nn.Linear:
    layer = network.get_submodule(name)
    assert isinstance(layer, nn.Linear)
    parent, _, own = name.rpartition(".")
    setattr(network.get_submodule(parent), own, nn.Identity())
    return layer


def stages_of(network: nn.Module, example: Tensor) -> Stages:
    """For a network that runs its layers in the order in which it lists them: a stage for each resolution."""
    layers = list(_layers(network))
    _, seen = traced(network, layers, example)
    stages: list[list[nn.Module]] = []
    maps = example
    with torch.no_grad():
        for place in sorted(seen):
            own, layer = seen[place], layers[place]
            if own is None or own.ndim != 4 or isinstance(layer, nn.AdaptiveAvgPool2d):
                break
            if not torch.allclose(layer(maps.clone()), own, atol=1e-4):
                raise InputError("it does not run its layers one after another")
            if own.shape[2] > maps.shape[2] or own.shape[3] > maps.shape[3]:
                raise InputError("its feature maps grow, or have their channels last")
            if not stages or own.shape[2:] != maps.shape[2:]:
                stages.append([])
            stages[-1].append(layer)
            maps = own
    if len(stages) < 2:
        raise InputError("it gives no feature maps of several sizes")
    return Stages(*(nn.Sequential(*stage) for stage in stages))


def on_backbone(task: Task, stages: nn.Module, example: Tensor, classes: int) -> BodyAndHead:
    """A detector, segmenter or clip classifier on `stages`, which gives maps from fine to coarse."""
    with torch.no_grad():
        maps = stages.eval()(example)
    if task == "action":
        over_time = clip_convolution(maps[-1].shape[1], _CLIP_WIDTH, (1, 1, 1))
        layers = [EachFrame(stages), over_time, nn.AdaptiveMaxPool3d(1), nn.Flatten()]
        return with_bottleneck(layers, _CLIP_WIDTH, classes)
    finest = max(example.shape[-2:]) / finest_stride(example.shape[-2:])
    used = [each for each in maps if max(each.shape[-2:]) < finest * 1.5] or maps[-1:]
    return dense_model(task, stages, [each.shape[1] for each in used], _PYRAMID_WIDTH, classes)


def _layers(network: nn.Module) -> Iterator[nn.Module]:
    for child in network.children():
        if type(child) is nn.Sequential:
            yield from _layers(child)
        else:
            yield child
