"""Which statistics BatchNorm normalises by: a batch's own, the stored ones, or a mixture.

Stored statistics are never dropped, so a single image can always be predicted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

Moments = tuple[Tensor, Tensor]
"""A mean and a variance, with a column for each channel. There is one row, or one for each image."""


def batch_norms(model: nn.Module) -> list[_BatchNorm]:
    return [each for each in model.modules() if isinstance(each, _BatchNorm) and each.track_running_stats]


def anchor(model: nn.Module, share: float) -> None:
    """From now on a batch's statistics count only by `share`. The rest is those that are stored now."""
    for layer in batch_norms(model):
        vars(layer)["anchor"] = *(each.clone() for each in _stored(layer)), share


@contextmanager
def batch_statistics(model: nn.Module, momentum: float = 0.0) -> Iterator[None]:
    """BatchNorm uses each batch's statistics, and moves the stored ones that far."""

    def choose(layer: Any, values: Tensor) -> Tensor:
        own = _moments(layer, values) if hasattr(layer, "anchor") else None
        layer.training, layer.momentum = own is None and _has_spread(values), momentum
        if own is None:
            return values
        _store(layer, *_between(_stored(layer), own, momentum))
        return _normalised_by(layer, values, *own)

    with _before_each(model, choose):
        yield


@contextmanager
def blended_statistics(model: nn.Module, weight: float, *, alone: bool = False) -> Iterator[None]:
    """For predicting online: the batch's statistics count by `weight`, and nothing is stored.

    With `alone`, each image is normalised as if it were a batch of one.
    """

    def blend(layer: Any, values: Tensor) -> Tensor:
        if (own := _moments(layer, values, alone=alone)) is None:
            return values
        mean, variance = _between(stored := _stored(layer), own, weight)
        apart = weight * (1 - weight) * (own[0] - stored[0]).square()
        return _normalised_by(layer, values, mean, variance + apart)

    with _before_each(model, blend):
        yield


@contextmanager
def moving_statistics(model: nn.Module, rate: float) -> Iterator[None]:
    """RoTTA's robust BatchNorm: the stored statistics move towards the batch's, and then serve for it."""

    def move(layer: Any, values: Tensor) -> Tensor:
        if (own := _moments(layer, values)) is None:
            return values
        _store(layer, *(moved := _between(_stored(layer), own, rate)))
        return _normalised_by(layer, values, *moved)

    with _before_each(model, move):
        yield


@contextmanager
def _before_each(model: nn.Module, rule: Callable[[Any, Tensor], Tensor]) -> Iterator[None]:
    """The rule may set a layer's mode, and replace its input. It hides the rule of any context around it."""
    layers = [(each, each.training, each.momentum, vars(each).get("rule")) for each in batch_norms(model)]
    hooks = [layer.register_forward_pre_hook(_follow_rule) for layer, *_, outer in layers if not outer]
    for layer, *_ in layers:
        vars(layer)["rule"] = rule
    try:
        yield
    finally:
        for hook in hooks:
            hook.remove()
        for layer, training, momentum, outer in layers:
            vars(layer).update(training=training, momentum=momentum, rule=outer)


def _follow_rule(layer: Any, arguments: tuple[Tensor, ...]) -> Any:
    return layer.rule(layer, arguments[0])


def _has_spread(values: Tensor) -> bool:
    """One image gives BatchNorm1d a single value for each channel, so there the stored statistics serve."""
    return values.numel() > values.shape[1]


def _moments(layer: Any, values: Tensor, *, alone: bool = False) -> Moments | None:
    if not _has_spread(values[:1] if alone else values):
        return None
    others = list(range(2, values.ndim)) + [0] * (not alone)
    mean = values.mean(others, keepdim=True)
    own = mean.flatten(1), (values - mean).square().mean(others, keepdim=True).flatten(1)
    return _between(layer.anchor[:2], own, layer.anchor[2]) if hasattr(layer, "anchor") else own


def _between(start: Moments, end: Moments, weight: float) -> Moments:
    return start[0].lerp(end[0], weight), start[1].lerp(end[1], weight)


def _stored(layer: Any) -> Moments:
    return layer.running_mean[None], layer.running_var[None]


def _store(layer: Any, mean: Tensor, variance: Tensor) -> None:
    layer.running_mean, layer.running_var = mean[0].detach(), variance[0].detach()


def _normalised_by(layer: Any, values: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    """The input that comes out so normalised, if the layer uses its stored statistics.

    The layer itself must still run, since timm's have their activation in them.
    """
    scale = ((layer.running_var + layer.eps) / (variance + layer.eps)).sqrt()
    shape = *scale.shape, *[1] * (values.ndim - 2)
    return torch.addcmul((layer.running_mean - mean * scale).view(shape), values, scale.view(shape))
