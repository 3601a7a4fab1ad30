"""The methods that change no weight, which every other has to beat."""

import torch
from torch import Tensor

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import UnfitModelError
from cloudletbench_vision.methods.statistics import anchor, batch_norms
from cloudletbench_vision.models.base import Model, Output


class SourceOnly(Method):
    follows_statistics = False

    def update(self, batch: Batch) -> Losses:
        return {}


class BnStatistics(Method):
    """Schneider et al., 2020, and Nado et al., 2020: BatchNorm takes the target's statistics."""

    def __init__(self, model: Model, setting: Setting) -> None:
        if not batch_norms(model):
            raise UnfitModelError("it has no BatchNorm layers, or only frozen ones")
        super().__init__(model, setting)

    def forward_pass(self, inputs: Tensor) -> Output:
        with torch.no_grad():
            return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        return {}


class BnAlpha(BnStatistics):
    """You et al., 2021, after Schneider et al., 2020: the source's statistics stay, as a prior."""

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        anchor(model, setting.parameters["alpha"])
