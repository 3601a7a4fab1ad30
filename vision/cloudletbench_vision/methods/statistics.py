"""Which statistics BatchNorm normalises by: a batch's own, the stored ones, or a mixture.

Stored statistics are never dropped, so a single image can always be predicted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm


def batch_norms(model: nn.Module) -> list[_BatchNorm]:
    return [each for each in model.modules() if isinstance(each, _BatchNorm) and each.track_running_stats]


@contextmanager
def batch_statistics(model: nn.Module, momentum: float = 0.0) -> Iterator[None]:
    """BatchNorm uses each batch's statistics, and moves the stored ones that far."""

    def choose(layer: Any, values: Tensor) -> None:
        layer.training, layer.momentum = _has_spread(values), momentum

    with _before_each(model, choose):
        yield


@contextmanager
def blended_statistics(model: nn.Module, weight: float) -> Iterator[None]:
    """For predicting online: the batch's statistics count by `weight`, and nothing is stored."""
    stored: dict[nn.Module, Any] = {
        each: (each.running_mean, each.running_var) for each in batch_norms(model)
    }

    def blend(layer: Any, values: Tensor) -> None:
        if not _has_spread(values):
            return
        (old_mean, old_variance), (mean, variance) = stored[layer], _moments(values)
        between = weight * (1 - weight) * (mean - old_mean).square()
        layer.running_mean = torch.lerp(old_mean, mean, weight)
        layer.running_var = torch.lerp(old_variance, variance, weight) + between

    try:
        with _before_each(model, blend):
            yield
    finally:
        for layer, statistics in stored.items():
            layer.running_mean, layer.running_var = statistics


@contextmanager
def _before_each(model: nn.Module, rule: Callable[[Any, Tensor], Tensor | None]) -> Iterator[None]:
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


def _moments(values: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance."""
    others = [0, *range(2, values.ndim)]
    mean = values.mean(others, keepdim=True)
    return mean.flatten(), (values - mean).square().mean(others)
