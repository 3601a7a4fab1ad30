"""Last layers, and changes to the classes that they stand for."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class NormalisedLinear(nn.Linear):
    """Weight normalisation (Salimans and Kingma, 2016): a class's direction and length are learnt apart."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        nn.init.xavier_normal_(self.weight)
        nn.init.zeros_(self.bias)
        self.gain = nn.Parameter(self.weight.detach().norm(dim=1, keepdim=True))

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.gain * functional.normalize(self.weight, dim=1), self.bias)


class Columns(nn.Module):
    """The head of a network that gives logits itself: it only picks the classes."""

    chosen: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("chosen", torch.arange(count))

    def forward(self, logits: Tensor) -> Tensor:
        return logits[:, self.chosen]


def keep_outputs(head: nn.Module, outputs: Sequence[int]) -> None:
    """In the order given."""
    if isinstance(head, Columns):
        head.chosen = head.chosen[list(outputs)]
        return
    assert isinstance(head, nn.Linear)
    for name, parameter in list(head.named_parameters()):
        setattr(head, name, nn.Parameter(parameter.detach()[list(outputs)], parameter.requires_grad))
    head.out_features = len(outputs)


def keep_inputs(layer: nn.Linear, inputs: Tensor) -> None:
    """Those that stay count as much as before."""
    kept = layer.weight.detach()[:, inputs]
    if isinstance(layer, NormalisedLinear):
        layer.gain.data *= (kept.norm(dim=1) / layer.weight.detach().norm(dim=1))[:, None]
    layer.weight, layer.in_features = nn.Parameter(kept), len(inputs)
