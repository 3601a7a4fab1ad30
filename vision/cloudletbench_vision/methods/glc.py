"""GLC (Qu et al., 2023): clusters say what is of no known class, and the model learns to be unsure of it."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import (
    Annealed,
    surveyed,
    train_only_features,
    unknown_above,
)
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
        self.features[batch.indices] = features
        self.chances[batch.indices] = output.logits.detach().softmax(1)
        self.optimiser.descend(given["pseudoLabelWeight"] * clustered + local, batch.progress)
        return {"global": clustered, "local": local}

    def predict(self, inputs: Tensor) -> list[Label]:
        if not self.clusters or self.setting.shift not in SHIFTS_WITH_UNKNOWNS:
            return super().predict(inputs)
        limit = self.setting.parameters["unknownEntropy"] * math.log(self.setting.classes)
        return unknown_above(limit, self.model(inputs).logits)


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


_ROUNDS, _RESTARTS = 100, 5
_MAPPED_POINTS, _NEIGHBOURS, _MAP_STEPS = 800, 60, 250


def k_means(points: Tensor, count: int) -> Tensor:
    """At most that many centroids, from the start that k-means++ draws."""
    starts, gaps = [], torch.full_like(points[:, 0], 1e30)
    for _ in range(min(count, len(points))):
        starts.append(points[torch.multinomial(gaps + 1e-12, 1)[0]])
        gaps = gaps.minimum((points - starts[-1]).square().sum(1))
    centroids, before = torch.stack(starts), None
    for _ in range(_ROUNDS):
        members = _members(points, centroids)
        if before is not None and torch.equal(members, before):
            break
        centroids, before = members.T @ points / members.sum(0)[:, None], members
    return centroids


def likeliest_count(features: Tensor, counts: Iterable[int]) -> int:
    """The number of clusters with the best silhouette.

    As in GLC's released code, it is judged on a t-SNE map: among the features themselves, two nearly
    always wins.
    """
    points = _mapped(features[torch.randperm(len(features))[:_MAPPED_POINTS]])
    distances = torch.cdist(points, points)

    def silhouette(count: int) -> float:
        members = _members(points, k_means(points, count))
        own, sizes, sums = members.bool(), members.sum(0), distances @ members
        within = (sums / (sizes - 1))[own]
        between = (sums / sizes).masked_fill(own, torch.inf).amin(1)
        return float(((between - within) / torch.maximum(between, within)).nan_to_num(0).mean())

    return max(counts, key=lambda count: max(silhouette(count) for _ in range(_RESTARTS)))


def _members(points: Tensor, centroids: Tensor) -> Tensor:
    """A column for each centroid that has any."""
    nearest = (centroids.square().sum(1) - 2 * points @ centroids.T).argmin(1)
    return functional.one_hot(torch.unique(nearest, return_inverse=True)[1]).to(points.dtype)


def _mapped(features: Tensor) -> Tensor:
    """t-SNE of unit vectors, with equal affinities to each one's nearest neighbours."""
    count = len(features)
    alike = (features @ features.T).fill_diagonal_(-torch.inf)
    wanted = torch.zeros_like(alike).scatter_(1, alike.topk(min(_NEIGHBOURS, count // 8 + 1)).indices, 1.0)
    wanted = (wanted + wanted.T) / (2 * wanted.sum())
    points = 1e-4 * torch.randn(count, 2, device=features.device)
    speed = torch.zeros_like(points)
    for step in range(_MAP_STEPS):
        kernel = torch.cdist(points, points).square_().add_(1).reciprocal_().fill_diagonal_(0)
        exaggeration = 12 if step < _MAP_STEPS / 4 else 1
        pull = (exaggeration * wanted).sub_(kernel, alpha=1 / float(kernel.sum())).mul_(kernel)
        speed = 0.8 * speed - count / 12 * (pull.sum(1, keepdim=True) * points - pull @ points)
        points = points + speed
    return points
