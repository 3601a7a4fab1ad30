"""SHOT (Liang et al., 2020): the features move to a frozen classifier, without any source data."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench.resources.methods import SHIFTS_WITH_MISSING, SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import (
    Annealed,
    entropy,
    entropy_of_mean,
    surveyed,
    train_only_features,
    unknown_above,
)
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.scenario import Label


class Shot(Method):
    uses_dropout = True

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.optimiser = Annealed(setting, *train_only_features(model, setting))
        self.pseudo_labels = torch.empty(0, dtype=torch.int64)
        self.unknown_entropy: float | None = None

    def survey(self, batches: Iterable[Batch]) -> None:
        features, logits, _ = surveyed(self.model, batches)
        if self.setting.shift in SHIFTS_WITH_UNKNOWNS:
            self.unknown_entropy = between_two_means(entropy(logits))
        known = ~(entropy(logits) > (torch.inf if self.unknown_entropy is None else self.unknown_entropy))
        may_lack_classes = self.setting.shift in SHIFTS_WITH_MISSING
        smallest = self.setting.parameters["smallestClass"] if may_lack_classes else 0
        self.pseudo_labels = torch.full_like(known, self.setting.classes, dtype=torch.int64)
        self.pseudo_labels[known] = nearest_centroids(features[known], logits[known], smallest)

    def update(self, batch: Batch) -> Losses:
        labels = self.pseudo_labels[batch.indices]
        known = labels != self.setting.classes
        if not len(logits := self.model(batch.inputs).logits[known]):
            return {}
        weight = self.setting.parameters["pseudoLabelWeight"]
        losses = {
            "entropy": entropy(logits).mean(),
            "pseudoLabel": weight * functional.cross_entropy(logits, labels[known]),
        }
        # Spreading predictions over all classes would fill those that the target lacks.
        if self.setting.shift not in SHIFTS_WITH_MISSING:
            losses["diversity"] = -entropy_of_mean(logits)
        self.optimiser.descend(torch.stack(list(losses.values())).sum(), batch.progress)
        return losses

    def predict(self, inputs: Tensor) -> list[Label]:
        if self.unknown_entropy is None:
            return super().predict(inputs)
        return unknown_above(self.unknown_entropy, self.model(inputs).logits)


def nearest_centroids(features: Tensor, logits: Tensor, smallest: int) -> Tensor:
    """By cosine: to centroids weighted by the predictions, then to the centroids of that result."""
    features = functional.normalize(functional.pad(features, (0, 1), value=1.0), dim=1)
    labels, membership = logits.argmax(1), logits.softmax(1)
    for _ in range(2):
        counts = torch.bincount(labels, minlength=logits.shape[1])
        dropped = counts <= (smallest if counts.max() > smallest else 0)
        centroids = functional.normalize(membership.T @ features, dim=1)
        labels = (features @ centroids.T).masked_fill(dropped, -torch.inf).argmax(1)
        membership = functional.one_hot(labels, logits.shape[1]).to(features.dtype)
    return labels


def between_two_means(values: Tensor) -> float:
    """The boundary of the best split into two clusters, which in one dimension can be found exactly."""
    ordered = values.cpu().double().sort().values
    sums, below = ordered.cumsum(0)[:-1], torch.arange(1, len(ordered))
    low, high = sums / below, (ordered.sum() - sums) / below.flip(0)
    best = (below * below.flip(0) * (high - low).square()).argmax()
    return float((low[best] + high[best]) / 2)
