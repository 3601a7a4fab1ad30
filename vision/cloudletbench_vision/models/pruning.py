"""Structured pruning: whole channels go, from every layer that they pass through."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from cloudletbench.errors import InputError
from cloudletbench.resources.models import Pruning
from cloudletbench_vision.models.base import BodyAndHead, Model, keep_inputs
from cloudletbench_vision.models.weights import first_line

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_WITH_FILTERS = (*_CONVOLUTIONS, nn.Linear)


def prune(model: Model, example: Tensor, pruning: Pruning) -> None:
    """In place. A channel is judged by all the filters that make it, which a residual sum couples."""
    if not isinstance(model, BodyAndHead):
        raise InputError("only a plain torch.nn.Module can be pruned, and this model is a Model of its own")
    parameters = _count(model)
    frozen = [name for name, parameter in model.named_parameters() if not parameter.requires_grad]
    # The graph is traced by gradients.
    model.requires_grad_(True)
    with model.evaluating(), torch.enable_grad():
        shape = model(example).logits.shape
        try:
            _remove_channels(model, example, pruning)
            if model(example).logits.shape != shape:
                raise ValueError("its classes would be removed too")
        except (RuntimeError, LookupError, ArithmeticError, AssertionError, ValueError) as error:
            raise InputError(
                f"this model cannot be pruned: its code fixes or shuffles channels ({first_line(error)})"
            ) from error
    for name in frozen:
        model.get_parameter(name).requires_grad_(False)
    if _count(model) == parameters:
        raise InputError(f"pruning by {pruning.ratio:.1%} removes no channel of this model")


def importance(filters: Tensor, criterion: str) -> Tensor:
    """Of each row. FPGM's (He et al., 2019) is its distance from the others, which could stand in for it."""
    if criterion == "fpgm":
        return torch.cdist(filters.double(), filters.double()).sum(1).float()
    norms: Tensor = torch.linalg.vector_norm(filters, 1 if criterion == "l1" else 2, dim=1)
    return norms


class _Probe(nn.Module):
    """The body, and a layer whose weights are the numbers of the features, which shows those that survive."""

    def __init__(self, body: nn.Module, example: Tensor) -> None:
        super().__init__()
        features = body(example)
        width = features.shape[1]
        self.body = body
        self.reader = nn.Linear(width, 1) if features.ndim == 2 else nn.Conv2d(width, 1, 1)
        self.reader.weight = nn.Parameter(torch.arange(float(width)).view_as(self.reader.weight))
        self.reader.to(example.device)

    def forward(self, inputs: Tensor) -> Tensor:
        read: Tensor = self.reader(self.body(inputs))
        return read

    def surviving(self) -> Tensor:
        return self.reader.weight.detach().flatten().long()


def _remove_channels(model: BodyAndHead, example: Tensor, pruning: Pruning) -> None:
    import torch_pruning

    readers = [layer for layer in model.feature_readers() if isinstance(layer, nn.Linear)]
    probe = None if model.fixed_layers() else _Probe(model.body, example)
    graph = torch_pruning.DependencyGraph().build_dependency(probe or model.body, example, verbose=False)
    # Attention's heads have their width written into the code.
    untouched = {layer for part in model.modules() if hasattr(part, "num_heads") for layer in part.modules()}
    if probe and not readers:
        untouched.add(probe.reader)  # The body's outputs are the classes.
    groups = graph.get_all_groups([probe.reader] if probe else model.fixed_layers(), _WITH_FILTERS)
    chosen = [group for group in groups if untouched.isdisjoint(_layers(group))]
    # All are judged before any goes, so the order of the layers does not count.
    for group, weakest in [(group, _weakest(group, graph, pruning)) for group in chosen]:
        if weakest:
            graph.get_pruning_group(group[0].dep.target.module, group[0].dep.handler, weakest).prune()
    if probe:
        for reader in readers:
            keep_inputs(reader, probe.surviving())


def _weakest(group: Any, graph: Any, pruning: Pruning) -> list[int]:
    channels = len(group[0].idxs)
    total = torch.zeros(channels)
    for item in group:
        layer = item.dep.target.module
        if isinstance(layer, _WITH_FILTERS) and graph.is_out_channel_pruning_fn(item.dep.handler):
            own = importance(layer.weight.detach().flatten(1).cpu(), pruning.criterion)
            # Each layer has the same say, whatever the scale of its weights.
            total.index_add_(0, torch.tensor(item.root_idxs), own[item.idxs] / own.mean().clamp(min=1e-12))
    # Where a layer works on equal parts of the channels, each part loses as many.
    parts = total.view(math.lcm(*map(_parts, _layers(group))), -1)
    width = parts.shape[1]
    weakest = parts.argsort(dim=1, stable=True)[:, : min(round(width * pruning.ratio), width - 1)]
    return sorted((weakest + torch.arange(0, channels, width)[:, None]).flatten().tolist())


def _parts(layer: nn.Module) -> int:
    if isinstance(layer, nn.GroupNorm):
        return layer.num_groups
    return layer.groups if isinstance(layer, _CONVOLUTIONS) and layer.groups != layer.in_channels else 1


def _layers(group: Any) -> list[nn.Module]:
    return [item.dep.target.module for item in group]


def _count(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
