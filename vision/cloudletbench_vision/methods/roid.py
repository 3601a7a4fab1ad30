"""ROID (Marsden et al., 2024): sure and unusual predictions teach, and the weights stay near the source's."""

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.cotta import augmented
from cloudletbench_vision.methods.learning import (
    descend,
    entropy,
    likeliest,
    optimiser_of,
    symmetric_cross_entropy,
    train_only_norms,
)
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model, Output
from cloudletbench_vision.scenario import Label


class Roid(Method):
    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.learnt = train_only_norms(model)
        self.initial = [parameter.detach().clone() for parameter in self.learnt]
        self.optimiser = optimiser_of(setting, self.learnt, nesterov=True)
        self.recent = torch.full((setting.classes,), 1 / setting.classes, device=model.device)

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        logits, given = batch.output.logits, self.setting.parameters
        chances = logits.detach().softmax(1)
        diversity = _from_0_to_1(-functional.cosine_similarity(chances, self.recent[None]))
        certainty = _from_0_to_1(-entropy(logits.detach()))
        kept = diversity >= diversity.mean()
        weights = (diversity * certainty / given["temperature"]).exp()[kept] / len(logits)
        self.recent = self.recent.lerp(chances.mean(0), 0.1)
        clipped = logits[kept].softmax(1).clamp(max=0.99)
        losses = {"likelihoodRatio": weights @ -(clipped * (clipped / (1 - clipped) + 1e-5).log()).sum(1)}
        if given["consistency"]:
            with batch_statistics(self.model):
                altered = self.model(augmented(batch.inputs[kept], may_move=True)).logits
            losses["consistency"] = weights @ symmetric_cross_entropy(altered, logits[kept])
        descend(self.optimiser, torch.stack(list(losses.values())).sum())
        with torch.no_grad():
            for parameter, initial in zip(self.learnt, self.initial, strict=True):
                parameter.lerp_(initial, 1 - given["sourceMomentum"])
        return {**losses, "kept": kept.float().mean()}

    def predict_together(self, output: Output) -> list[Label]:
        """Classes that are common in the batch gain. As in the authors' code, the prior scales the logits."""
        if not self.setting.parameters["priorCorrection"]:
            return super().predict_together(output)
        prior = output.logits.softmax(1).mean(0)
        smoothing = 1 / min(output.logits.shape) / prior.max()
        return likeliest(self, output, output.logits * (prior + smoothing))


def _from_0_to_1(values: Tensor) -> Tensor:
    """All 0 where they are alike, as a camera's frames can be."""
    return (values - values.min()) / (values.max() - values.min()).clamp(min=1e-12)
