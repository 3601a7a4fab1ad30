"""Scores of models that stand still. Only this side of an evaluation reads a target's labels."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.evaluation.learner import Learner, even_batches
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.scenario import Image, Label, LabelledImages, Scenario, Task
from cloudletbench_vision.scores import Scores, scorer_for

_THRESHOLD_IMAGES, _ROWS_OF_AN_IMAGE = 5000, 512


@dataclass(frozen=True)
class Subset:
    whole: LabelledImages
    indices: Sequence[int]

    @classmethod
    def of(cls, whole: LabelledImages, most: int) -> Self:
        """Always the same ones, from all over the set."""
        return cls(whole, sorted(np.random.default_rng(0).permutation(len(whole))[:most].tolist()))

    def __len__(self) -> int:
        return len(self.indices)

    def image(self, index: int) -> Image:
        return self.whole.image(self.indices[index])

    def label(self, index: int) -> Label:
        return self.whole.label(self.indices[index])


class Tally:
    """Holds the labels, and is told the predictions."""

    def __init__(self, learner: Learner, images: LabelledImages) -> None:
        self._name, self._images, setting = learner.name, images, learner.setting
        self._scorer = scorer_for(setting.task, setting.classes, setting.shift)

    def add(self, index: int, prediction: Label) -> None:
        label = self._images.label(index)
        try:
            self._scorer.add(prediction, label)
        except (TypeError, ValueError) as error:
            raise RunError(f"a prediction of {self._name} cannot be scored: {error}") from error

    def result(self) -> Scores:
        return self._scorer.result()


def score(images: LabelledImages, *learners: Learner, own_statistics: float = 0.0) -> list[Scores]:
    """One for each learner, from one reading of the images."""
    # In a set that is sorted by class, an image's neighbours would tell a method its label.
    order = np.random.default_rng(0).permutation(len(images)).tolist()
    tallies = [Tally(learner, images) for learner in learners]
    size = learners[0].setting.batch_size
    alone = size == 1 and all(learner.predicts_apart for learner in learners)
    if alone or not own_statistics:
        size = _scoring_size(size, learners[0].setting.task)
    with ExitStack() as guards:
        for learner in learners:
            guards.enter_context(learner.unchanged())
        for indices in even_batches(order, size):
            pixels = [images.image(index) for index in indices]
            for learner, tally in zip(learners, tallies, strict=True):
                predictions = learner.predict(pixels, own_statistics, alone=alone)
                for index, prediction in zip(indices, predictions, strict=True):
                    tally.add(index, prediction)
    return [tally.result() for tally in tallies]


def _scoring_size(batch_size: int, task: Task) -> int:
    """Where batches cannot change a score, tiny ones would only make it slow."""
    return max(batch_size, 16 if task == "classification" else 4)


def source_threshold(model: Model, scenario: Scenario, false_rejection: float, batch_size: int) -> float:
    """The confidence that all but that share of the source's validation decisions reach."""
    if scenario.shift not in SHIFTS_WITH_UNKNOWNS:
        return 0.0
    images, parts = Subset.of(scenario.validation, _THRESHOLD_IMAGES), [torch.empty(0)]
    with model.evaluating():
        for indices in even_batches(range(len(images)), _scoring_size(batch_size, scenario.task)):
            output = model(model.inputs([images.image(index) for index in indices]))
            stride = len(output.logits) // (len(indices) * _ROWS_OF_AN_IMAGE) + 1
            parts.append(model.confidence(output)[model.salient(output)][::stride].cpu())
    confidences = torch.cat(parts).sort().values
    if not len(confidences):
        raise InputError(
            "the threshold for unknown classes is chosen on the source's validation images, and the model "
            f"finds nothing in those {len(images)}; give it more images, or more training"
        )
    return float(confidences[min(int(false_rejection * len(confidences)), len(confidences) - 1)])
