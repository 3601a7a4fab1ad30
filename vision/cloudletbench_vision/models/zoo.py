"""Models on networks that others have published: ResNet-18, and torchvision's and timm's by name."""

import difflib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import torch
from PIL import Image as Pillow
from torch import Tensor, nn

from cloudletbench.errors import InputError
from cloudletbench.resources.models import HubFile
from cloudletbench_vision.models.base import Classifier, Columns, Model, Preprocessing, Segmenter
from cloudletbench_vision.models.classes import KnownClasses, of_data_set
from cloudletbench_vision.models.detector import AnchoredDetector
from cloudletbench_vision.models.libraries import downloading, library
from cloudletbench_vision.models.networks import (
    IMAGENET,
    MainOutput,
    Normalise,
    Request,
    cropping,
    last_linear,
    on_backbone,
    stages_of,
    take_out,
)
from cloudletbench_vision.models.small import with_bottleneck
from cloudletbench_vision.models.weights import State, hub_weights, load_weights
from cloudletbench_vision.scenario import Image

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
    network, normalise = resnet18(len(request.classes)), Normalise(*IMAGENET, any_layout=True)
    own = cropping(235, method="bicubic") if request.published else cropping()
    return on_classifier(request, network, state, normalise, own)


def on_classifier(
    request: Request,
    network: nn.Module,
    state: State | None,
    normalise: Normalise,
    preprocessing: Preprocessing | None,
    *,
    stages: Callable[[nn.Module, Tensor], nn.Module] = stages_of,
    takes_clips: bool = False,
) -> Model:
    """It classifies as it stands if its classes are known, and otherwise gets a new head."""
    classes = len(request.classes)
    if not request.own_sizes or request.task != "classification":
        preprocessing = None
    if preprocessing:
        request = request.at_size(preprocessing.apply(np.zeros((*request.size, 3), np.uint8)).shape[:2])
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
    if request.keeps_head and head.out_features != classes:
        raise InputError(
            f"weights.classes has {classes} names, and the weights have {head.out_features} classes"
        )
    own_head = Classifier(nn.Sequential(*layers), head, classes)
    model = own_head if request.keeps_head else with_bottleneck(layers, head.in_features, classes)
    model.preprocessing = preprocessing
    return model


_IMAGENET_CLASSES = 1000
_TASKS = {"segmentation": "segmentation", "video": "action", "detection": "detection"}
"""By the package of torchvision.models. Its plain classifiers serve every task."""


def resnet18_classes(model: str) -> KnownClasses:
    return of_data_set("imagenet", model)


def timm_classes(model: str) -> KnownClasses:
    config = _timm_config(model, published=True)
    if config.label_names:
        return KnownClasses(config.label_names, model)
    if config.num_classes != _IMAGENET_CLASSES:  # timm tells ImageNet by this number too.
        raise InputError(f"{model} does not name its {config.num_classes} classes: give weights.classes")
    return of_data_set("imagenet", model)


def _timm_config(model: str, *, published: bool) -> Any:
    timm, name = library("timm"), model.removeprefix("timm/")
    if not timm.is_model(name):
        raise _unknown(model, name, timm.list_models())
    if "." in name and not timm.is_model_pretrained(name):
        raise _unknown(model, name, timm.list_pretrained())
    if published and not timm.list_pretrained([name, f"{name}.*"]):
        raise InputError(f"{model} has no published weights: give a file, or weights: {{random: {{}}}}")
    return timm.get_pretrained_cfg(name)


def _timm_preprocessing(network: Any, parameters: Mapping[str, Any]) -> Preprocessing:
    data = library("timm.data")
    config = data.resolve_data_config({"img_size": parameters.get("img_size")}, model=network)
    *steps, _to_tensor = data.create_transform(**config, normalize=False).transforms
    _, height, width = config["input_size"]

    def framed(image: Image) -> Image:
        if image.shape[:2] == (height, width):  # As in centre_crop.
            return image
        return np.array(reduce(lambda picture, step: step(picture), steps, Pillow.fromarray(image)))

    crop = f"{config['crop_mode']} crop of {config['crop_pct']:.1%}"
    return Preprocessing(framed, f"timm's: a {crop}, at {width}x{height} ({config['interpolation']})")


def timm_model(request: Request) -> Model:
    timm, name = library("timm"), request.name.removeprefix("timm/")
    config, options = _timm_config(request.name, published=request.published), dict[str, Any]()
    resizes = request.own_sizes and request.task == "classification"
    if config and config.fixed_input_size and not resizes:
        options["img_size"] = request.size
    if not request.published:
        options["num_classes"] = len(request.classes)
    with downloading(request.name):
        network = timm.create_model(name, pretrained=request.published, **options | request.parameters)
    mean, deviation = (config.mean, config.std) if config else IMAGENET
    normalise = Normalise(mean, deviation, any_layout=True)
    own = _timm_preprocessing(network, request.parameters) if resizes else None
    return on_classifier(request, network, request.state, normalise, own, stages=_Intermediates)


def torchvision_classes(model: str) -> KnownClasses:
    _, default, kind = _torchvision_entry(model)
    names = [name.strip("_") for name in default.meta.get("categories", ())]
    if kind not in _TASKS and len(names) == _IMAGENET_CLASSES:
        return of_data_set("imagenet", model)
    return KnownClasses(names[kind == "detection" :], model)


def _torchvision_entry(model: str) -> tuple[Callable[..., Any], Any, str]:
    """Its builder, its default weights, and its package."""
    models, name = library("torchvision").models, model.removeprefix("torchvision/").lower()
    if name not in models.list_models():
        raise _unknown(model, name, models.list_models())
    builder = models.get_model_builder(name)
    return builder, models.get_model_weights(name).DEFAULT, builder.__module__.split(".")[2]


def torchvision_model(request: Request) -> Model:
    builder, default, kind = _torchvision_entry(request.name)
    if kind in ("quantization", "optical_flow") or _TASKS.get(kind, request.task) != request.task:
        raise InputError(f"{request.name} is a model for {_TASKS.get(kind, kind)}, not for {request.task}")
    transforms = default.transforms()
    normalise = Normalise(*((transforms.mean, transforms.std) if hasattr(transforms, "mean") else IMAGENET))
    if kind in ("segmentation", "detection"):
        return _with_own_head(request, builder, default, normalise)
    start = {"weights": default} if request.published else {"num_classes": len(request.classes)}
    with downloading(request.name):
        network = builder(**start | request.parameters)
    for auxiliary in AUXILIARY:
        if hasattr(network, auxiliary):
            setattr(network, auxiliary, None)
    own = cropping(transforms.resize_size[0], transforms.crop_size[0], transforms.interpolation.value)
    return on_classifier(request, network, request.state, normalise, own, takes_clips=kind == "video")


def _with_own_head(
    request: Request, builder: Callable[..., Any], default: Any, normalise: Normalise
) -> Model:
    classes, state = len(request.classes), request.state
    options: dict[str, Any] = {"weights_backbone": None, "num_classes": classes}
    if request.task == "detection":
        options["num_classes"] += 1
        # SSD's anchors are made for one size.
        if "ssd" not in request.name.lower() and not request.own_sizes:
            options |= {"min_size": min(request.size), "max_size": max(request.size)}
    network = builder(**options | request.parameters)
    model = (
        AnchoredDetector(network, classes)
        if request.task == "detection"
        else Segmenter(nn.Sequential(normalise, MainOutput(network)), Columns(classes), classes)
    )
    if request.published:
        with downloading(request.name):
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


def _unknown(model: str, name: str, names: Iterable[str]) -> InputError:
    near = difflib.get_close_matches(name, list(names), 3)
    advice = f"; the nearest are {', '.join(near)}" if near else ""
    return InputError(f"there is no model {model}{advice}")
