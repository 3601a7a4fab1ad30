"""Neighbours agree on each image's label, and a split of the entropies says which are of no known class."""

import copy
import math
from collections.abc import Iterable
from itertools import chain, islice

import torch
from torch import Tensor, nn
from torch.nn import functional

from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import (
    Annealed,
    entropy,
    surveyed,
    train_only_features,
    unknown_above,
)
from cloudletbench_vision.methods.shot import between_two_means
from cloudletbench_vision.methods.statistics import batch_norms, batch_statistics
from cloudletbench_vision.models.base import LABEL_SMOOTHING, Model
from cloudletbench_vision.scenario import Label

_STATISTICS_IMAGES, _STATISTICS_BATCH, _NEARLY_BEST = 256, 64, 0.9
_HOPS, _ROWS_AT_ONCE = 3, 1024


class EntropySplit(Method):
    follows_statistics = False
    uses_dropout = True

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model, setting)
        self.optimiser = Annealed(setting, *train_only_features(model, setting))
        self.rejects = setting.shift in SHIFTS_WITH_UNKNOWNS
        self.at_arrival = self.pseudo_labels = self.weights = torch.empty(0)
        self.unknown_entropy: float | None = None

    def survey(self, batches: Iterable[Batch]) -> None:
        given, rest = self.setting.parameters, iter(batches)
        first = list(islice(rest, max(_STATISTICS_IMAGES // self.setting.batch_size, 1)))
        if arrives := first[0].progress == 0:
            adapt_early_statistics(self.model, torch.cat([batch.inputs for batch in first]))
        features, logits, _ = surveyed(self.model, chain(first, rest))
        if arrives:
            self.at_arrival = logits.softmax(1)
        # Labels that came from the model's latest guesses alone would drift with its mistakes.
        chances = self.at_arrival.lerp(logits.softmax(1), given["renewal"])
        chances = neighbour_mean(features, chances, given["neighbours"])
        known, unknown = split_weights(torch.special.entr(chances).sum(1))
        labels = functional.one_hot(chances.argmax(1), chances.shape[1])
        self.pseudo_labels, self.weights = labels.to(chances.dtype), known
        if self.rejects:
            self.pseudo_labels[unknown > 0], self.weights = 1 / chances.shape[1], known + unknown
            self.unknown_entropy = perplexity_split(entropy(logits))

    def update(self, batch: Batch) -> Losses:
        logits, labels = self.model(batch.inputs).logits, self.pseudo_labels[batch.indices]
        each = functional.cross_entropy(logits, labels, reduction="none", label_smoothing=LABEL_SMOOTHING)
        loss = (self.weights[batch.indices] * each).mean()
        self.optimiser.descend(loss, batch.progress)
        return {"pseudoLabel": loss}

    def predict(self, inputs: Tensor) -> list[Label]:
        if self.unknown_entropy is None:
            return super().predict(inputs)
        return unknown_above(self.unknown_entropy, self.model(inputs).logits)


def adapt_early_statistics(model: Model, images: Tensor) -> None:
    """Gives the target's statistics to as few of the first BatchNorm layers as will do.

    Early layers see the style. Later ones also see which classes are there, and would take a missing class
    for a change of style; those after pooling see little else, and are left alone. A depth is judged by
    the mutual information of images and predictions.
    """
    layers = nn.ModuleList(each for each in batch_norms(model) if not isinstance(each, nn.BatchNorm1d))
    if not layers:
        return
    batches = images.tensor_split(math.ceil(len(images) / _STATISTICS_BATCH))
    stored, trials = copy.deepcopy(layers.state_dict()), []
    for depth in sorted({0, len(layers) // 4, len(layers) // 2, len(layers)}):
        outputs = []
        for count, inputs in enumerate(batches, start=1):
            with torch.no_grad(), batch_statistics(layers[:depth], 1 / count):
                outputs.append(model(inputs).logits)
        logits = torch.cat(outputs)
        information = entropy(logits.log_softmax(1).logsumexp(0)) - entropy(logits).mean()
        trials.append((max(float(information), 0.0), copy.deepcopy(layers.state_dict())))
        layers.load_state_dict(stored)
    enough = _NEARLY_BEST * max(information for information, _ in trials)
    layers.load_state_dict(next((state for information, state in trials if information >= enough), stored))


def neighbour_mean(features: Tensor, chances: Tensor, neighbours: int) -> Tensor:
    """Averages each row with those of its nearest by cosine, a few times over."""
    features = functional.normalize(features - features.mean(0), dim=1)
    count = min(neighbours + 1, len(features))
    parts = torch.split(features, _ROWS_AT_ONCE)
    nearest = torch.cat([(rows @ features.T).topk(count).indices for rows in parts])
    for _ in range(_HOPS):
        chances = functional.embedding_bag(nearest, chances, mode="mean")
    return chances


def perplexity_split(entropies: Tensor) -> float:
    """The entropy between two clusters of its exponential, which lies above that between its own two."""
    return math.log(between_two_means(entropies.exp()))


def split_weights(entropies: Tensor) -> tuple[Tensor, Tensor]:
    """How surely each is known, and unknown: 0 between the two splits, and 1 from its cluster's mean on."""
    low, high = sorted((between_two_means(entropies), perplexity_split(entropies)))

    def ramp(beyond: Tensor) -> Tensor:
        return (beyond / beyond[beyond > 0].mean()).nan_to_num(0).clamp(0, 1)

    return ramp(low - entropies), ramp(entropies - high)
