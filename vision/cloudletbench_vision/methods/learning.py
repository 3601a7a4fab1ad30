"""Steps that several methods share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from cloudletbench_vision.methods.base import Batch, Method, Setting
from cloudletbench_vision.models.base import Model, Output
from cloudletbench_vision.scenario import Label

_NORMS = (_BatchNorm, nn.GroupNorm, nn.LayerNorm)


class UnfitModelError(Exception):
    """The model lacks what a method works on."""


def norms(model: nn.Module) -> dict[str, nn.Module]:
    """By name: the layers of normalisation that have a scale."""
    layers = model.named_modules()
    return {name: each for name, each in layers if isinstance(each, _NORMS) and each.weight is not None}


def train_only_norms(model: nn.Module, *, first: int | None = None) -> list[nn.Parameter]:
    """Freezes all but the scales and shifts of normalisation, or of that many of its first layers."""
    if not (layers := list(norms(model).values())):
        raise UnfitModelError("it has no BatchNorm, GroupNorm or LayerNorm with a scale to learn")
    model.requires_grad_(False)
    return [each for layer in layers[:first] for each in layer.requires_grad_().parameters()]


@contextmanager
def dropout(model: nn.Module) -> Iterator[None]:
    layers = [(layer, layer.training) for layer in model.modules() if isinstance(layer, _DropoutNd)]
    for layer, _ in layers:
        layer.training = True
    try:
        yield
    finally:
        for layer, training in layers:
            layer.training = training


Group = tuple[Iterable[nn.Parameter], float]
"""Parameters, and their first learning rate."""


def entropy(logits: Tensor) -> Tensor:
    """Of each row's softmax, in nats."""
    return -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)


def entropy_of_mean(logits: Tensor) -> Tensor:
    """Of the rows' mean softmax: how evenly they spread over the classes."""
    return entropy(logits.log_softmax(1).logsumexp(0))


def symmetric_cross_entropy(one: Tensor, other: Tensor) -> Tensor:
    """For each row of two sets of logits, the mean of both directions."""
    forth = functional.cross_entropy(one, other.softmax(1), reduction="none")
    return (forth + functional.cross_entropy(other, one.softmax(1), reduction="none")) / 2


def likeliest(method: Method, output: Output, scores: Tensor) -> list[Label]:
    """Each image's class by `scores`. Unknown goes by the model's confidence, which the threshold is for."""
    unsure = method.model.confidence(output) < method.setting.threshold
    return list(scores.argmax(1).masked_fill(unsure, method.setting.classes).tolist())


def unknown_above(limit: float, logits: Tensor) -> list[Label]:
    """Each row's likeliest class or, above that entropy, the one after the known ones."""
    return list(logits.argmax(1).masked_fill(entropy(logits) > limit, logits.shape[1]).tolist())


def optimiser_of(
    setting: Setting, learnt: Iterable[nn.Parameter] | Iterable[dict[str, Any]], *, nesterov: bool = False
) -> torch.optim.Optimizer:
    """`nesterov` is for SGD, where the authors have it."""
    given = setting.parameters
    rate, momentum, decay = given["learningRate"], given["momentum"], given["weightDecay"]
    if given["optimiser"] == "adam":
        return torch.optim.Adam(learnt, rate, (momentum, 0.999), weight_decay=decay)
    return torch.optim.SGD(learnt, rate, momentum, weight_decay=decay, nesterov=nesterov and momentum > 0)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    torch.autograd.backward(loss)
    optimiser.step()
    optimiser.zero_grad()


def assign(parameters: Iterable[Tensor], values: Iterable[Tensor]) -> None:
    with torch.no_grad():
        for parameter, value in zip(parameters, values, strict=True):
            parameter.copy_(value)


def restore(parameters: Iterable[Tensor], values: Iterable[Tensor], optimiser: torch.optim.Optimizer) -> None:
    """The optimiser forgets too, or its momentum would lead straight back."""
    assign(parameters, values)
    optimiser.state.clear()


def reverse_gradient(values: Tensor, strength: float = 1.0) -> Tensor:
    """The same values, with their gradient times -strength."""
    return values.detach() + strength * (values.detach() - values)


def train_only_features(model: Model, setting: Setting) -> list[Group]:
    """The backbone, and the bottleneck if the model has one, each with its rate."""
    model.requires_grad_().head.requires_grad_(False)
    if not (learnt := [parameter for parameter in model.parameters() if parameter.requires_grad]):
        raise UnfitModelError("it has no layers before its head")
    late, rate = set(_bottleneck(model).parameters()), setting.parameters["learningRate"]
    return [
        ([each for each in learnt if each not in late], rate * setting.parameters["backboneFactor"]),
        ([each for each in learnt if each in late], rate),
    ]


def _bottleneck(model: Model) -> nn.Module:
    """The linear layer and BatchNorm before SHOT's head. It is empty where the body ends otherwise."""
    body = getattr(model, "body", None)
    layers = list(body) if type(body) is nn.Sequential else []
    last = [each for each in layers if not isinstance(each, nn.Dropout)][-2:]
    return nn.Sequential(*(last if list(map(type, last)) == [nn.Linear, nn.BatchNorm1d] else ()))


def feature_width(model: Model, setting: Setting) -> int:
    with model.evaluating():
        return model(model.inputs([setting.source.image(0)])).features.shape[1]


def surveyed(model: Model, batches: Iterable[Batch]) -> tuple[Tensor, Tensor, float]:
    """The features and logits of a whole domain, by image index, and the progress so far."""
    with torch.no_grad():
        seen = [(batch.indices, batch.progress, model(batch.inputs)) for batch in batches]
    indices, progress, outputs = zip(*seen, strict=True)
    order = torch.cat(indices).argsort()
    features, logits = torch.cat([o.features for o in outputs]), torch.cat([o.logits for o in outputs])
    return features[order], logits[order], progress[0]


class Annealed:
    """The schedule that DANN introduced, and the later methods kept."""

    def __init__(self, setting: Setting, *groups: Group) -> None:
        listed = [{"params": list(parameters), "initial_lr": rate} for parameters, rate in groups]
        self._optimiser = optimiser_of(setting, listed, nesterov=True)

    def descend(self, loss: Tensor, progress: float) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = group["initial_lr"] * (1 + 10 * progress) ** -0.75
        descend(self._optimiser, loss)
