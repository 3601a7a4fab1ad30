"""DeYO (Lee et al., 2024): a prediction teaches if it is sure, and rests on the object's shape."""

import math

import torch
from torch import Tensor

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import descend, entropy, norms, optimiser_of, train_only_norms
from cloudletbench_vision.methods.sar import before_last_stage
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model, Output

_NEUTRAL_ENTROPY = 0.4
"""The share of the greatest entropy at which it gives a weight of 1."""


class Deyo(Method):
    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        learnt = train_only_norms(model, first=before_last_stage(list(norms(model))))
        self.optimiser = optimiser_of(setting, learnt)

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        logits, given = batch.output.logits, self.setting.parameters
        entropies, most = entropy(logits), math.log(logits.shape[1])
        if not (sure := entropies < given["entropyMargin"] * most).any():
            return {"kept": 0.0}
        with torch.no_grad(), batch_statistics(self.model):
            chances, labels = logits[sure].softmax(1).max(1)
            broken = self.model(shuffled_patches(batch.inputs[sure], given["patches"])).logits.softmax(1)
            drops = chances - broken.gather(1, labels[:, None])[:, 0]
        if not (kept := drops > given["probabilityDrop"]).any():
            return {"kept": 0.0}
        entropies = entropies[sure][kept]
        weights = (_NEUTRAL_ENTROPY * most - entropies.detach()).exp() + drops[kept].exp()
        descend(self.optimiser, loss := (weights * entropies).mean())
        return {"entropy": loss, "kept": len(entropies) / len(logits)}


def shuffled_patches(inputs: Tensor, count: int) -> Tensor:
    """Each image's `count` by `count` patches, in an order of its own. A rim that is left over stays."""
    height, width = (side // count for side in inputs.shape[-2:])
    covered, shuffled = (..., slice(count * height), slice(count * width)), inputs.clone()
    patches = inputs[covered].reshape(len(inputs), -1, count, height, count, width).transpose(3, 4)
    order = torch.rand(len(inputs), 1, count**2, 1, 1, device=inputs.device).argsort(2)
    moved = patches.flatten(2, 3).take_along_dim(order, 2).reshape(patches.shape)
    shuffled[covered] = moved.transpose(3, 4).reshape(shuffled[covered].shape)
    return shuffled
