"""SAR (Niu et al., 2023): reliable entropy is made low in a whole neighbourhood of the weights."""

import math
import re

import torch
from torch import Tensor

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import (
    assign,
    entropy,
    norms,
    optimiser_of,
    restore,
    train_only_norms,
)
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model, Output


class Sar(Method):
    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.learnt = train_only_norms(model, first=before_last_stage(list(norms(model))))
        self.initial = [parameter.detach().clone() for parameter in self.learnt]
        self.optimiser = optimiser_of(setting, self.learnt)
        self.mean_entropy: float | None = None

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        output, given = batch.output, self.setting.parameters
        most = math.log(output.logits.shape[1])
        entropies, margin = entropy(output.logits), given["entropyMargin"] * most
        kept = self.model.salient(output) & (entropies < margin)
        if not kept.any():
            return {"kept": 0.0}
        uphill = torch.autograd.grad(entropies[kept].mean(), self.learnt, materialize_grads=True)
        reach = given["radius"] / (torch.cat([slope.flatten() for slope in uphill]).norm() + 1e-12)
        here = [parameter.detach().clone() for parameter in self.learnt]
        assign(self.learnt, [value + reach * slope for value, slope in zip(here, uphill, strict=True)])
        with batch_statistics(self.model):
            worst = entropy(self.model(batch.inputs).logits[kept])
        if len(worst := worst[worst < margin]):
            torch.autograd.backward(worst.mean())
        assign(self.learnt, here)
        if not len(worst):
            return {"kept": 0.0}
        self.optimiser.step()
        self.optimiser.zero_grad()
        loss = worst.mean().item()
        self.mean_entropy = loss if self.mean_entropy is None else 0.9 * self.mean_entropy + 0.1 * loss
        if collapsed := self.mean_entropy < given["collapseEntropy"] * most:
            restore(self.learnt, self.initial, self.optimiser)
            self.mean_entropy = None
        share = len(worst) / int(self.model.salient(output).sum())
        return {"entropy": loss, "kept": share, "reset": collapsed}


def before_last_stage(names: list[str]) -> int:
    """How many layers learn. The authors freeze a ResNet's layer4, and the last 3 of a ViT's 12 blocks."""
    blocks = [int(found[1]) for name in names if (found := re.search(r"\bblocks\.(\d+)\.", name))]
    count = max(blocks, default=0) + 1
    stage = re.compile(rf"\b(layer4|blocks\.{count - count // 4})\.")
    frozen = (place for place, name in enumerate(names) if place and stage.search(name))
    return next(frozen, len(names) - len(names) // 4)
