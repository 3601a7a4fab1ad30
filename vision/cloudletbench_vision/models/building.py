"""Makes the model that the settings name, ours or the user's own, as it is before training."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.importing import import_object
from cloudletbench.resources.models import ModelSettings, Weights
from cloudletbench_vision.cropping import stretched
from cloudletbench_vision.models.base import Classifier, Columns, Model, Segmenter, as_tensor
from cloudletbench_vision.models.checkpoints import weights_digest
from cloudletbench_vision.models.classes import KnownClasses, of_data_set
from cloudletbench_vision.models.detector import AnchoredDetector, Detector, is_torchvision_detector
from cloudletbench_vision.models.detr import detr_classes, detr_model
from cloudletbench_vision.models.networks import (
    MainOutput,
    Request,
    last_linear,
    take_out,
    usual_preprocessing,
)
from cloudletbench_vision.models.small import small_model
from cloudletbench_vision.models.weights import fetch_weights, first_line, load_weights
from cloudletbench_vision.models.zoo import (
    resnet18_classes,
    resnet18_model,
    timm_classes,
    timm_model,
    torchvision_classes,
    torchvision_model,
)
from cloudletbench_vision.scenario import Scenario


def factory_model(request: Request, factory: Callable[..., Any]) -> Model:
    network = factory(**_arguments(request, factory))
    if not isinstance(network, nn.Module):
        raise InputError(f"{request.name} must return a torch.nn.Module, not a {type(network).__name__}")
    network.cpu().eval()
    if any(nn.parameter.is_lazy(parameter) for parameter in network.parameters()):
        network(request.example)
    if request.state is not None:
        load_weights(network, request.state, new_classes=request.new_classes)
    return network if isinstance(network, Model) else _for_task(request, network)


def code_of(factory: Callable[..., Any], model: Model) -> str:
    """A digest of the files that define the factory and each layer, and of the neighbours that they use."""
    names = {getattr(factory, "__module__", ""), *(type(layer).__module__ for layer in model.modules())}
    own = Path(getattr(inspect.getmodule(factory), "__file__", None) or "/none/none").parent
    digests, waiting = {}, [name for name in names if not name.startswith(("torch.", "cloudletbench"))]
    while waiting:
        module = sys.modules.get(name := waiting.pop())
        file = Path(getattr(module, "__file__", None) or "")
        if name not in digests and file.is_file():
            digests[name] = hashlib.sha256(file.read_bytes()).hexdigest()
            used = [inspect.getmodule(value) for value in vars(module).values()]
            waiting += [other.__name__ for other in used if other and _is_below(other, own)]
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


def _is_below(module: object, folder: Path) -> bool:
    file = Path(getattr(module, "__file__", None) or "/")
    # A project's folder often holds its virtual environment too.
    return file.is_relative_to(folder) and "site-packages" not in file.relative_to(folder).parts


def _arguments(request: Request, factory: Callable[..., Any]) -> dict[str, Any]:
    """It gets those of the scenario's facts that it names."""
    height, width = request.size
    facts = {"task": request.task, "classes": list(request.classes), "height": height, "width": width}
    facts["num_classes"] = len(request.classes)
    signature = inspect.signature(factory)
    arguments = {name: fact for name, fact in facts.items() if name in signature.parameters}
    arguments |= request.parameters
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"cannot call {request.name}: {error}; it may ask for {', '.join(facts)} and the modelParameters"
        ) from None
    return arguments


def _for_task(request: Request, network: nn.Module) -> Model:
    body, classes = MainOutput(network), len(request.classes)
    if request.task == "detection" and is_torchvision_detector(network):
        return AnchoredDetector(network, classes)
    with torch.no_grad():
        result = body(request.example)
    shape = list(result.shape)
    if shape[1:2] == [classes] and (result >= 0).all() and (result.sum(1) - 1).abs().max() < 1e-4:
        raise InputError(f"{request.name} gives probabilities, and must give logits: leave out its softmax")
    if request.task == "detection" and len(shape) == 4:
        if request.keeps_head:
            raise InputError(f"{request.name} gives only features, so its weights have no classes")
        return Detector(body, shape[1], classes)
    if request.task == "segmentation" and len(shape) == 4 and shape[1] == classes:
        return Segmenter(body, Columns(classes), classes)
    if request.task in ("classification", "action") and shape[1:] == [classes]:
        last = last_linear(network, request.example)
        return Classifier(body, take_out(network, last) if last else Columns(classes), classes)
    wanted = {"detection": "features, rows, columns", "segmentation": f"{classes}, rows, columns"}
    raise InputError(
        f"for 2 inputs, {request.name} gives the shape {shape}, "
        f"and {request.task} needs [2, {wanted.get(request.task, classes)}]"
    )


_OWN = {"torch", "cloudletbench_vision", "contextlib.py"}
"""Where the cause of an error in a model is unlikely to be."""


class Built(NamedTuple):
    model: Model
    classes: list[str]
    """The scenario's and, where those are only the targets', the model's others."""
    pretrained: bool
    origin: object
    """JSON that changes with the weights that it starts from, and with the code of others that it runs."""


def build_model(scenario: Scenario, settings: ModelSettings, folder: Path) -> Built:
    weights, family = settings.weights or Weights(), settings.model_family
    known = _known_classes(settings, is_trained=len(scenario.train) > 0 and settings.asks_for_training)
    outputs, classes = None, list(scenario.classes)
    if known:
        outputs = known.outputs_for(scenario)
        classes += [known.names[place] for place in outputs[len(classes) :]]
    state, examples = fetch_weights(weights, folder), scenario.examples
    images = [examples.image(index) for index in (0, len(examples) - 1)]
    request = Request(
        name=settings.model,
        parameters=settings.model_parameters or {},
        task=scenario.task,
        classes=list(known.names if known else classes),
        example=as_tensor([stretched(image, scenario.height, scenario.width) for image in images]),
        state=state,
        published=settings.is_published,
        keeps_head=outputs is not None,
        own_sizes=scenario.own_sizes,
    )
    with _blaming(request):
        if family == "factory":
            if not callable(factory := import_object(settings.model, folder)):
                kind = type(factory).__name__
                raise InputError(f"{settings.model} must be a function or a class, not a {kind}")
            model = factory_model(request, factory)
            code = code_of(factory, model)
        else:
            model = _BUILDERS[family](request)
            code = version(family) if family in ("timm", "torchvision", "transformers") else ""
        if outputs is not None and outputs != list(range(len(request.classes))):
            model.keep_classes(outputs)
        if scenario.own_sizes and model.preprocessing is None:
            model.preprocessing = usual_preprocessing(request)
        _try_out(model, model.inputs(images), len(classes), request)
    # Where it can be done without, the random start is left out: its last bits differ between processors.
    start = weights_digest(model.state_dict() if code else state or {})
    origin = [settings.model, request.parameters, request.published, request.classes, start, code]
    return Built(model, classes, settings.is_pretrained, origin)


def _small_model(request: Request) -> Model:
    model = small_model(request.task, len(request.classes), request.size)
    if request.state is not None:
        load_weights(model, request.state, new_classes=request.new_classes)
    return model


_BUILDERS: dict[str, Callable[[Request], Model]] = {
    "smallCnn": _small_model,
    "resnet18": resnet18_model,
    "timm": timm_model,
    "torchvision": torchvision_model,
    "transformers": detr_model,
}


_PUBLISHED_CLASSES: dict[str, Callable[[str], KnownClasses]] = {
    "resnet18": resnet18_classes,
    "timm": timm_classes,
    "torchvision": torchvision_classes,
    "transformers": detr_classes,
}


def _known_classes(settings: ModelSettings, *, is_trained: bool) -> KnownClasses | None:
    """None where the last layer has yet to learn the scenario's."""
    weights = settings.weights or Weights()
    if weights.classes:
        return KnownClasses(weights.classes, "weights.classes")
    if weights.dataset:
        return of_data_set(weights.dataset, f"the data set {weights.dataset}")
    if settings.is_published and not is_trained:
        return _PUBLISHED_CLASSES[settings.model_family](settings.model)
    return None


def _try_out(model: Model, inputs: torch.Tensor, classes: int, request: Request) -> None:
    """A model with outputs for other classes would run, and score wrongly."""
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise InputError(f"{request.name} has no parameters to learn")
    with model.evaluating():
        output = model(inputs)
        model.predictions(output)
    columns = classes + (request.task == "detection")
    if output.logits.ndim != 2 or output.logits.shape[1] != columns:
        raise InputError(f"{request.name} gives logits of {list(output.logits.shape)}, not [rows, {columns}]")
    if not isinstance(getattr(model, "head", None), torch.nn.Module):
        raise InputError(f"{request.name} needs its last layer as its attribute head")


@contextmanager
def _blaming(request: Request) -> Iterator[None]:
    """Others' code can raise anything."""
    try:
        yield
    except CloudletbenchError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        foreign = [each for each in frames if _OWN.isdisjoint(Path(each.filename).parts)]
        place = f" ({foreign[-1].filename}, line {foreign[-1].lineno})" if foreign else ""
        raise InputError(
            f"{request.name} cannot be built for {request.task} on inputs of "
            f"{list(request.example.shape[1:])}: {type(error).__name__}: {first_line(error)}{place}"
        ) from error
