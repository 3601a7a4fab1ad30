"""Clusters of features. They stay on the model's device, and draw from torch's generator."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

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
