"""EATA (Niu et al., 2022), and the periodic reset that RDumb (Press et al., 2023) puts on its filter."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import (
    descend,
    entropy,
    optimiser_of,
    restore,
    train_only_norms,
)
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model, Output


class FilteredEntropy(Method):
    """Learns only from predictions that are reliable, and unlike the recent ones."""

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.learnt = train_only_norms(model)
        self.initial = [parameter.detach().clone() for parameter in self.learnt]
        self.optimiser = optimiser_of(setting, self.learnt)
        self.recent: Tensor | None = None

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        logits, given = batch.output.logits[self.model.salient(batch.output)], self.setting.parameters
        margin = given["entropyMargin"] * math.log(logits.shape[1])
        entropies, chances = entropy(logits), logits.detach().softmax(1)
        kept = entropies < margin
        if self.recent is not None:
            kept &= functional.cosine_similarity(chances, self.recent[None]) < given["redundancy"]
        if not kept.any():
            return {"kept": 0.0}
        mean = chances[kept].mean(0)
        self.recent = mean if self.recent is None else self.recent.lerp(mean, 0.1)
        weighted = (entropies[kept] * (margin - entropies[kept].detach()).exp()).mean()
        losses = {"entropy": weighted, **self.penalties()}
        descend(self.optimiser, torch.stack(list(losses.values())).sum())
        return {**losses, "kept": kept.float().mean()}

    def penalties(self) -> dict[str, Tensor]:
        return {}


class Eata(FilteredEntropy):
    """Holds back the weights that matter on the source, by their Fisher information."""

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.fisher = [torch.zeros_like(parameter) for parameter in self.learnt]
        samples = min(setting.parameters["fisherSamples"], len(setting.source))
        for _ in range(batches := math.ceil(samples / setting.batch_size)):
            with batch_statistics(model):
                output = model(setting.source_batch(model, setting.batch_size)[0])
            if len(logits := output.logits[model.salient(output)]):
                loss = functional.cross_entropy(logits, logits.argmax(1))
                gradients = torch.autograd.grad(loss, self.learnt, materialize_grads=True)
                for fisher, gradient in zip(self.fisher, gradients, strict=True):
                    fisher += gradient.square() / batches

    def penalties(self) -> dict[str, Tensor]:
        parts = zip(self.fisher, self.learnt, self.initial, strict=True)
        drifts = [(fisher * (now - initial).square()).sum() for fisher, now, initial in parts]
        return {"fisher": self.setting.parameters["fisherWeight"] * torch.stack(drifts).sum()}


class PeriodicReset(FilteredEntropy):
    updates = 0

    def forward_pass(self, inputs: Tensor) -> Output:
        if self.updates == self.setting.parameters["resetEvery"]:
            restore(self.learnt, self.initial, self.optimiser)
            self.recent, self.updates = None, 0
        self.updates += 1
        return super().forward_pass(inputs)
