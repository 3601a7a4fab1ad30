"""GLC (Qu et al., 2023): clusters say what is of no known class, and the model learns to be unsure of it."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.clustering import k_means, likeliest_count
from cloudletbench_vision.methods.learning import Annealed, entropy, surveyed, train_only_features
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.scenario import Label


class Glc(Method):
    uses_dropout = True

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.optimiser = Annealed(setting, *train_only_features(model, setting))
        self.features = self.chances = self.pseudo_labels = torch.empty(0)
        self.clusters = 0

    def survey(self, batches: Iterable[Batch]) -> None:
        features, logits, progress = surveyed(self.model, batches)
        self.features, self.chances = functional.normalize(features, dim=1), logits.softmax(1)
        if progress == 0:
            counts = {max(int(self.setting.classes * share), 2) for share in (1 / 4, 1 / 2, 1, 2, 3)}
            self.clusters = likeliest_count(self.features, sorted(counts))
        least = self.setting.parameters["suppression"]
        self.pseudo_labels = one_against_all(self.features, self.chances, self.clusters, least)

    def update(self, batch: Batch) -> Losses:
        output, given = self.model(batch.inputs), self.setting.parameters
        features = functional.normalize(output.features.detach(), dim=1)
        alike = (features @ self.features.T).scatter(1, batch.indices[:, None], -torch.inf)
        neighbours = alike.topk(min(given["neighbours"], len(self.features) - 1)).indices
        local = functional.cross_entropy(output.logits, self.chances[neighbours].mean(1))
        clustered = functional.cross_entropy(output.logits, self.pseudo_labels[batch.indices])
        self.features[batch.indices], self.chances[batch.indices] = (
            features,
            output.logits.detach().softmax(1),
        )
        self.optimiser.descend(given["pseudoLabelWeight"] * clustered + local, batch.progress)
        return {"global": clustered, "local": local}

    def predict(self, inputs: Tensor) -> list[Label]:
        if not self.clusters or self.setting.shift not in SHIFTS_WITH_UNKNOWNS:
            return super().predict(inputs)
        logits, classes = self.model(inputs).logits, self.setting.classes
        unknown = entropy(logits) > self.setting.parameters["unknownEntropy"] * math.log(classes)
        return list(logits.argmax(1).masked_fill(unknown, classes).tolist())


def one_against_all(features: Tensor, chances: Tensor, clusters: int, suppression: float) -> Tensor:
    """A class claims the images that are nearer to its surest ones than to any cluster of the others.

    Gives each image the nearest class if that claims it, and otherwise all classes alike.
    """
    sure, nearness, claims = max(len(features) // clusters, 1), [], []
    for column in chances.T:
        order = column.argsort(descending=True)
        near = features @ functional.normalize(features[order[:sure]].mean(0), dim=0)
        rivals = functional.normalize(k_means(features[order[sure:]], clusters), dim=1)
        # A class that the target lacks has no sure images, and so claims fewer.
        trust = suppression + (1 - suppression) * column[order[:sure]].mean()
        claims.append(trust * near >= (features @ rivals.T).amax(1))
        nearness.append(near)
    nearest = functional.one_hot(torch.stack(nearness, 1).argmax(1), chances.shape[1])
    claimed = (nearest * torch.stack(claims, 1)).any(1, keepdim=True)
    return torch.where(claimed, nearest, 1 / chances.shape[1])
