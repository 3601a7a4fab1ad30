"""Steps that several methods share."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from cloudletbench_vision.methods.base import Batch, Setting
from cloudletbench_vision.methods.normalisation import UnfitModelError
from cloudletbench_vision.models.base import Model

Group = tuple[Iterable[nn.Parameter], float]
"""Parameters, and their first learning rate."""


def entropy(logits: Tensor) -> Tensor:
    """Of each row's softmax, in nats."""
    return -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1)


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
    layers = (
        [each for each in body if not isinstance(each, nn.Dropout)] if type(body) is nn.Sequential else []
    )
    return nn.Sequential(
        *(layers[-2:] if list(map(type, layers[-2:])) == [nn.Linear, nn.BatchNorm1d] else ())
    )


def feature_width(model: Model, setting: Setting) -> int:
    with model.evaluating():
        return model(model.inputs([setting.source.image(0)])).features.shape[1]


def surveyed(model: Model, batches: Iterable[Batch]) -> tuple[Tensor, Tensor, float]:
    """The features and logits of a whole domain, by image index, and the progress so far."""
    with torch.no_grad():
        seen = [(batch.indices, batch.progress, model(batch.inputs)) for batch in batches]
    indices, progress, outputs = zip(*seen, strict=True)
    order = torch.cat(indices).argsort()
    features, logits = (
        torch.cat([getattr(each, name) for each in outputs]) for name in ("features", "logits")
    )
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
