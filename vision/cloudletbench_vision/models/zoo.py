"""Models on networks that others have published: ResNet-18, and torchvision's and timm's by name."""

import difflib
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.models import HubFile
from cloudletbench_vision.models.base import Classifier, Columns, Model, Segmenter
from cloudletbench_vision.models.detector import AnchoredDetector
from cloudletbench_vision.models.networks import (
    IMAGENET,
    MainOutput,
    Normalise,
    Request,
    last_linear,
    on_backbone,
    stages_of,
    take_out,
)
from cloudletbench_vision.models.small import with_bottleneck
from cloudletbench_vision.models.weights import State, first_line, hub_weights, load_weights

PUBLISHED = HubFile(repository="timm/resnet18.a1_in1k", revision="491b427b45c94c7fb0e78b5474cc919aff584bbf")
"""ImageNet-1k, by Wightman, Touvron and Jégou (2021), under Apache-2.0."""


def resnet18(classes: int) -> nn.Module:
    """He et al., 2016. Its layers bear the usual names, so timm's and torchvision's weights fit."""
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(inplace=True),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        layers[f"layer{stage}"] = nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
    layers.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, classes))
    return nn.Sequential(layers)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*(shortcut if stride > 1 else []))

    def forward(self, inputs: Tensor) -> Tensor:
        summed: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(inputs)).relu())) + self.downsample(inputs)
        return summed.relu()


AUXILIARY = ("aux1", "aux2", "AuxLogits")
"""The classifiers that GoogLeNet and Inception have halfway."""


def resnet18_model(request: Request) -> Model:
    state = hub_weights(PUBLISHED) if request.published else request.state
    return on_classifier(
        request, resnet18(len(request.classes)), state, Normalise(*IMAGENET, any_layout=True)
    )


def on_classifier(
    request: Request,
    network: nn.Module,
    state: State | None,
    normalise: Normalise,
    *,
    stages: Callable[[nn.Module, Tensor], nn.Module] = stages_of,
    takes_clips: bool = False,
) -> Model:
    """It classifies as it stands if its classes are known, and otherwise gets a new head."""
    classes = len(request.classes)
    direct = request.task == "classification" or takes_clips
    example = normalise(request.example if direct else request.images)
    last = last_linear(network, example)
    if request.keeps_head and not direct:
        raise InputError(f"the weights of {request.name} are a classifier's: leave out weights.classes")
    if state is not None:
        spare = [*AUXILIARY, *([last] if last and not request.keeps_head else [])]
        load_weights(network, state, spare=spare)
    if not direct:
        try:
            backbone = nn.Sequential(normalise, stages(network, example))
        except InputError as error:
            raise InputError(f"{request.name} cannot be a backbone for {request.task}: {error}") from None
        return on_backbone(request.task, backbone, request.images, classes)
    if last is None:
        raise InputError(f"{request.name} does not end in one linear layer: wrap it in a factory of your own")
    head = take_out(network, last)
    layers = [normalise, MainOutput(network, normalise.any_layout)]
    if not request.keeps_head:
        return with_bottleneck(layers, head.in_features, classes)
    if head.out_features != classes:
        raise InputError(
            f"weights.classes has {classes} names, and the weights have {head.out_features} classes"
        )
    return Classifier(nn.Sequential(*layers), head, classes)


_TASKS = {"segmentation": "segmentation", "video": "action", "detection": "detection"}
"""By the package of torchvision.models. Its plain classifiers serve every task."""
_NO_CODE = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"


def timm_model(request: Request) -> Model:
    timm, name = _library("timm"), request.name.removeprefix("timm/")
    if not timm.is_model(name):
        raise _unknown(request, name, timm.list_models())
    if "." in name and not timm.is_model_pretrained(name):
        raise _unknown(request, name, timm.list_pretrained())
    if request.published and not timm.list_pretrained([name, f"{name}.*"]):
        raise InputError(
            f"{request.name} has no published weights: give a file, or weights: {{random: {{}}}}"
        )
    config, options = timm.get_pretrained_cfg(name), dict[str, Any]()
    if config and config.fixed_input_size:
        options["img_size"] = request.size
    if not request.published:
        options["num_classes"] = len(request.classes)
    with _downloading(request):
        network = timm.create_model(name, pretrained=request.published, **options | request.parameters)
    normalise = Normalise(*((config.mean, config.std) if config else IMAGENET), any_layout=True)
    return on_classifier(request, network, request.state, normalise, stages=_Intermediates)


def torchvision_model(request: Request) -> Model:
    models, name = _library("torchvision").models, request.name.removeprefix("torchvision/").lower()
    if name not in models.list_models():
        raise _unknown(request, name, models.list_models())
    builder, default = models.get_model_builder(name), models.get_model_weights(name).DEFAULT
    kind = builder.__module__.split(".")[2]
    if kind in ("quantization", "optical_flow") or _TASKS.get(kind, request.task) != request.task:
        raise InputError(f"{request.name} is a model for {_TASKS.get(kind, kind)}, not for {request.task}")
    transforms = default.transforms()
    normalise = Normalise(*((transforms.mean, transforms.std) if hasattr(transforms, "mean") else IMAGENET))
    if kind in ("segmentation", "detection"):
        return _with_own_head(request, builder, default, normalise)
    start = {"weights": default} if request.published else {"num_classes": len(request.classes)}
    with _downloading(request):
        network = builder(**start | request.parameters)
    for auxiliary in AUXILIARY:
        if hasattr(network, auxiliary):
            setattr(network, auxiliary, None)
    return on_classifier(request, network, request.state, normalise, takes_clips=kind == "video")


def _with_own_head(
    request: Request, builder: Callable[..., Any], default: Any, normalise: Normalise
) -> Model:
    classes, state = len(request.classes), request.state
    options: dict[str, Any] = {"weights_backbone": None, "num_classes": classes}
    if request.task == "detection":
        options["num_classes"] += 1
        if "ssd" not in request.name.lower():  # Its anchors are made for one size.
            options |= {"min_size": min(request.size), "max_size": max(request.size)}
    network = builder(**options | request.parameters)
    model = (
        AnchoredDetector(network, classes)
        if request.task == "detection"
        else Segmenter(nn.Sequential(normalise, MainOutput(network)), Columns(classes), classes)
    )
    if request.published:
        with _downloading(request):
            state = builder(weights=default).state_dict()
    if state is not None:
        load_weights(network, state, spare=["aux_classifier"], new_classes=request.new_classes)
    return model


class _Intermediates(nn.Module):
    """A timm network's last feature map of each size."""

    def __init__(self, network: Any, example: Tensor) -> None:
        super().__init__()
        if not hasattr(network, "forward_intermediates"):
            raise InputError("timm gives no feature maps for it")
        with torch.no_grad():
            maps = network.forward_intermediates(example, intermediates_only=True)
        self.network, self.chosen = network, list({each.shape[2:]: i for i, each in enumerate(maps)}.values())
        network.prune_intermediate_layers(self.chosen, prune_norm=True, prune_head=True)

    def forward(self, inputs: Tensor) -> list[Tensor]:
        return list(self.network.forward_intermediates(inputs, indices=self.chosen, intermediates_only=True))


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f"{name} models need the zoo extra: pip install 'cloudletbench[zoo]'") from error


def _unknown(request: Request, name: str, names: Iterable[str]) -> InputError:
    near = difflib.get_close_matches(name, list(names), 3)
    advice = f"; the nearest are {', '.join(near)}" if near else ""
    return InputError(f"there is no model {request.name}{advice}")


@contextmanager
def _downloading(request: Request) -> Iterator[None]:
    """Both libraries may fetch a pickle, and torchvision would run what is in it."""
    before, os.environ[_NO_CODE] = os.environ.get(_NO_CODE), "1"
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot download the weights of {request.name} ({first_line(error)}): "
            "fetch the file elsewhere and give it as weights.path"
        ) from error
    finally:
        del os.environ[_NO_CODE]
        if before is not None:
            os.environ[_NO_CODE] = before
