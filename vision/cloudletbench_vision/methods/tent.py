"""Tent (Wang et al., 2021): normalisation learns to make predictions sure."""

from torch import Tensor

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import descend, entropy, optimiser_of, train_only_norms
from cloudletbench_vision.models.base import Model, Output


class Tent(Method):
    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.optimiser = optimiser_of(setting, train_only_norms(model), nesterov=True)

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        entropies = entropy(batch.output.logits[self.model.salient(batch.output)])
        if not len(entropies):
            return {}
        descend(self.optimiser, loss := entropies.mean())
        return {"entropy": loss}
