"""Neighbours agree on each image's label, and a split of the entropies says which are of no known class."""

import copy
import math
from collections.abc import Iterable
from itertools import chain, islice

import torch
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench.resources.methods import SHIFTS_WITH_MISSING, SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.methods.base import Batch, Losses, Setting
from cloudletbench_vision.methods.cotta import augmented
from cloudletbench_vision.methods.learning import entropy, entropy_of_mean, surveyed
from cloudletbench_vision.methods.shot import Shot, between_two_means
from cloudletbench_vision.methods.statistics import batch_norms, batch_statistics
from cloudletbench_vision.models.base import LABEL_SMOOTHING, Model
from cloudletbench_vision.scenario import Shift

_STATISTICS_IMAGES, _STATISTICS_BATCH, _NEARLY_BEST = 256, 64, 0.9
_HOPS, _OWN_SHARE, _ROWS_AT_ONCE = 3, 0.3, 1024
_BALANCING_ROUNDS = 3


class EntropySplit(Shot):
    """First the features gather into clusters, as in SHOT. Then they learn the labels of the split."""

    follows_statistics = False

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.anchor = self.weights = torch.empty(0)
        self.warms_up = False
        # On faint images, one step moves the first layer's output further than the images do.
        self.unfrozen = before_pooling(model)[:1]

    def survey(self, batches: Iterable[Batch]) -> None:
        given, shift, rest = self.setting.parameters, self.setting.shift, iter(batches)
        first = list(islice(rest, max(_STATISTICS_IMAGES // self.setting.batch_size, 1)))
        sample = torch.cat([batch.inputs for batch in first])
        epoch, warm_up = round(first[0].progress * given["epochs"]), int(given["warmUp"] * given["epochs"])
        self.warms_up = epoch < warm_up
        if epoch == 0:
            adapt_early_statistics(self.model, sample)
        elif self.unfrozen:
            store_statistics(self.model, self.unfrozen, sample)
        features, logits, _ = surveyed(self.model, chain(first, rest))
        chances = logits.softmax(1)
        # The warm-up fills missing classes with other images. Only the predictions before it can undo that.
        if epoch == 0 or (epoch == warm_up and shift not in SHIFTS_WITH_MISSING):
            self.anchor = chances
        if self.warms_up:
            self.pseudo_labels = neighbour_mean(features, chances, given["neighbours"])
        else:
            # Labels that came from the model's latest guesses alone would drift with its mistakes.
            # Right after the warm-up they are worst, so their share starts at 0.
            ramp = (epoch - warm_up) / max(given["epochs"] - warm_up - 1, 1)
            chances = self.anchor.lerp(chances, given["renewal"] * ramp)
            chances = neighbour_mean(features, chances, given["neighbours"])
            self.pseudo_labels, self.weights = weighted_labels(chances, shift)
        if epoch == 0 and self.warms_up:
            logits = store_statistics(self.model, self.model, sample)
        if shift in SHIFTS_WITH_UNKNOWNS:
            self.unknown_entropy = perplexity_split(entropy(logits))

    def update(self, batch: Batch) -> Losses:
        with batch_statistics(self.unfrozen):
            logits = self.model(augmented(batch.inputs, may_move=True)).logits
        labels = self.pseudo_labels[batch.indices]
        if self.warms_up:
            losses = {
                "neighbours": functional.cross_entropy(logits, labels) / 2,
                "entropy": entropy(logits).mean() / 2,
                "diversity": -entropy_of_mean(logits),
            }
        else:
            each = functional.cross_entropy(logits, labels, reduction="none", label_smoothing=LABEL_SMOOTHING)
            losses = {"pseudoLabel": (self.weights[batch.indices] * each).mean()}
        self.optimiser.descend(torch.stack(list(losses.values())).sum(), batch.progress)
        return losses


def before_pooling(model: Model) -> nn.ModuleList:
    return nn.ModuleList(each for each in batch_norms(model) if not isinstance(each, nn.BatchNorm1d))


def store_statistics(model: Model, layers: nn.Module, images: Tensor) -> Tensor:
    """The BatchNorm among `layers` takes the images' statistics. Gives the logits under those."""
    outputs = []
    for count, inputs in enumerate(images.tensor_split(math.ceil(len(images) / _STATISTICS_BATCH)), start=1):
        with torch.no_grad(), batch_statistics(layers, 1 / count):
            outputs.append(model(inputs).logits)
    return torch.cat(outputs)


def adapt_early_statistics(model: Model, images: Tensor) -> None:
    """Gives the target's statistics to as few of the first BatchNorm layers as will do.

    Early layers see the style. Later ones also see which classes are there, and would take a missing class
    for a change of style; those after pooling see little else, and are left alone. A depth is judged by
    the mutual information of images and predictions.
    """
    if not (layers := before_pooling(model)):
        return
    stored, trials = copy.deepcopy(layers.state_dict()), []
    for depth in sorted({0, len(layers) // 4, len(layers) // 2, len(layers)}):
        logits = store_statistics(model, layers[:depth], images)
        information = entropy_of_mean(logits) - entropy(logits).mean()
        trials.append((max(float(information), 0.0), copy.deepcopy(layers.state_dict())))
        layers.load_state_dict(stored)
    enough = _NEARLY_BEST * max(information for information, _ in trials)
    layers.load_state_dict(next((state for information, state in trials if information >= enough), stored))


def neighbour_mean(features: Tensor, chances: Tensor, neighbours: int) -> Tensor:
    """Averages each row with those of its nearest by cosine, a few times over.

    A row keeps a share of its own, or poor features would make all rows alike.
    """
    features = functional.normalize(features - features.mean(0), dim=1)
    count = min(neighbours + 1, len(features))
    parts = torch.split(features, _ROWS_AT_ONCE)
    nearest = torch.cat([(rows @ features.T).topk(count).indices for rows in parts])
    means = chances
    for _ in range(_HOPS):
        means = functional.embedding_bag(nearest, means, mode="mean")
    return means.lerp(chances, _OWN_SHARE)


def weighted_labels(chances: Tensor, shift: Shift) -> tuple[Tensor, Tensor]:
    """A class for each image, or all alike for an unknown one, and how much the image counts."""
    classes, rejects = chances.shape[1], shift in SHIFTS_WITH_UNKNOWNS
    for _ in range(0 if shift in SHIFTS_WITH_MISSING else _BALANCING_ROUNDS):
        chances = functional.normalize(functional.normalize(chances, p=1, dim=0), p=1, dim=1)
    known, unknown = torch.ones_like(chances[:, 0]), torch.zeros_like(chances[:, 0])
    if rejects:
        known, unknown = split_weights(torch.special.entr(chances).sum(1))
    labels = functional.one_hot(chances.argmax(1), classes).to(chances.dtype)
    # A class with few sure images would be lost to the others, and all of them to a majority of unknowns.
    rarity = labels @ (known @ labels + 1).rsqrt()
    known = known.sum() * functional.normalize(known * rarity, p=1, dim=0)
    weights = known + unknown.sum().minimum(known.sum()) * functional.normalize(unknown, p=1, dim=0)
    labels[unknown > 0] = 1 / classes
    return labels, len(weights) * functional.normalize(weights, p=1, dim=0)


def perplexity_split(entropies: Tensor) -> float:
    """The entropy between two clusters of its exponential, which lies above that between its own two."""
    return math.log(between_two_means(entropies.exp()))


def split_weights(entropies: Tensor) -> tuple[Tensor, Tensor]:
    """How surely each is known, and unknown: 0 between the two splits, and 1 from its cluster's mean on."""
    low, high = sorted((between_two_means(entropies), perplexity_split(entropies)))

    def ramp(beyond: Tensor) -> Tensor:
        return (beyond / beyond[beyond > 0].mean()).nan_to_num(0).clamp(0, 1)

    return ramp(low - entropies), ramp(entropies - high)
