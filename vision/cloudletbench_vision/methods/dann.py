"""DANN (Ganin et al., 2016), and PADA (Cao et al., 2018), which weighs its classes."""

import math
from collections.abc import Iterable

import torch
from torch import nn
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import Annealed, feature_width, reverse_gradient
from cloudletbench_vision.models.base import Model

_HIDDEN = 256


class Dann(Method):
    """Training on the source goes on, while the features learn to hide their domain from a discriminator."""

    uses_dropout = True

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model.requires_grad_(), setting)
        self.discriminator = nn.Sequential(
            *(nn.Linear(feature_width(model, setting), _HIDDEN), nn.ReLU()),
            *(nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)),
        ).to(model.device)
        self.optimiser = Annealed(
            setting,
            (model.parameters(), setting.parameters["learningRate"]),
            (self.discriminator.parameters(), setting.parameters["discriminatorRate"]),
        )
        self.class_weights = torch.ones(setting.classes, device=model.device)

    def update(self, batch: Batch) -> Losses:
        inputs, given = self.setting.source_batch(self.model, len(batch.inputs))
        labels = torch.tensor(given, device=inputs.device)
        output, weights = self.model(torch.cat([inputs, batch.inputs])), self.class_weights[labels]
        errors = functional.cross_entropy(output.logits[: len(labels)], labels, reduction="none")
        # The discriminator's first guesses are noise, so the features heed it only by and by.
        strength = self.setting.parameters["tradeOff"] * math.tanh(5 * batch.progress)
        source, target = self.discriminator(reverse_gradient(output.features, strength))[:, 0].chunk(2)
        classes = (weights * errors).mean()
        domain = (weights * functional.softplus(-source) + functional.softplus(target)).mean() / 2
        self.optimiser.descend(classes + domain, batch.progress)
        return {"source": classes, "domain": domain}


class Pada(Dann):
    """Source classes that the target is seldom predicted to have count little."""

    @torch.no_grad()
    def survey(self, batches: Iterable[Batch]) -> None:
        logits = torch.cat([self.model(batch.inputs).logits for batch in batches])
        votes = (logits / self.setting.parameters["temperature"]).softmax(1).sum(0)
        self.class_weights = votes / votes.max()
