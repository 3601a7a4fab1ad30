"""The modes of layers. Stored statistics are never dropped, so a single image can always be predicted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

_NORMS = (_BatchNorm, nn.GroupNorm, nn.LayerNorm)


class UnfitModelError(Exception):
    """The model lacks what a method works on."""


def batch_norms(model: nn.Module) -> list[_BatchNorm]:
    return [each for each in model.modules() if isinstance(each, _BatchNorm) and each.track_running_stats]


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
def batch_statistics(model: nn.Module, momentum: float = 0.0) -> Iterator[None]:
    """BatchNorm uses each batch's statistics, and moves the stored ones that far."""
    layers = [(layer, layer.training, layer.momentum) for layer in batch_norms(model)]
    for layer, _, _ in layers:
        layer.training, layer.momentum = True, momentum
    try:
        yield
    finally:
        for layer, training, before in layers:
            layer.training, layer.momentum = training, before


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


@contextmanager
def blended_statistics(model: nn.Module, weight: float) -> Iterator[None]:
    """For predicting online: the batch's statistics count by `weight`, and nothing is stored."""
    stored: dict[nn.Module, Any] = {
        each: (each.running_mean, each.running_var) for each in batch_norms(model)
    }

    def blend(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        values, (old_mean, old_variance) = arguments[0], stored[layer]
        others = [0, *range(2, values.ndim)]
        mean = values.mean(others, keepdim=True)
        variance, mean = (values - mean).square_().mean(others), mean.flatten()
        between = weight * (1 - weight) * (mean - old_mean).square()
        layer.running_mean = torch.lerp(old_mean, mean, weight)
        layer.running_var = torch.lerp(old_variance, variance, weight) + between

    hooks = [layer.register_forward_pre_hook(blend) for layer in stored]
    try:
        yield
    finally:
        for hook, (layer, statistics) in zip(hooks, stored.items(), strict=True):
            hook.remove()
            layer.running_mean, layer.running_var = statistics
