"""OSBP (Saito et al., 2018): target features choose a side of the boundary to the unknown class."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import Annealed, feature_width, reverse_gradient
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.scenario import Label


class Osbp(Method):
    uses_dropout = True

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model.requires_grad_(), setting)
        self.unknown = nn.Linear(feature_width(model, setting), 1).to(model.device)
        learnt = [*model.parameters(), *self.unknown.parameters()]
        self.optimiser = Annealed(setting, (learnt, setting.parameters["learningRate"]))
        self.has_learnt = False

    def update(self, batch: Batch) -> Losses:
        inputs, labels = self.setting.source_batch(self.model, len(batch.inputs))
        with batch_statistics(self.model):
            source = self._logits(self.model(inputs).features)
        classes = functional.cross_entropy(source, torch.tensor(labels, device=source.device))
        target = self.model(batch.inputs).features
        logits = self._logits(reverse_gradient(target, self.setting.parameters["tradeOff"]))
        odds = logits[:, -1] - logits[:, :-1].logsumexp(1)
        wanted = torch.full_like(odds, self.setting.parameters["boundary"])
        boundary = functional.binary_cross_entropy_with_logits(odds, wanted)
        self.optimiser.descend(classes + boundary, batch.progress)
        self.has_learnt = True
        return {"source": classes, "boundary": boundary}

    def predict(self, inputs: Tensor) -> list[Label]:
        if not self.has_learnt:
            return super().predict(inputs)
        return list(self._logits(self.model(inputs).features).argmax(1).tolist())

    def _logits(self, features: Tensor) -> Tensor:
        return torch.cat([self.model.head(features), self.unknown(features)], 1)
