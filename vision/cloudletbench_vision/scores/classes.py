"""What a scorer is, and the scores that follow from counts of classes: of images, or of pixels."""

import operator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cloudletbench_vision.scenario import VOID, Label


@dataclass(frozen=True)
class Scores:
    values: dict[str, float] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    """For each score that the labels leave undefined: why."""


class Scorer(Protocol):
    """Takes one image at a time, in memory that does not grow with their number."""

    def add(self, prediction: Label, label: Label) -> None: ...

    def result(self) -> Scores:
        """Of all that was added so far."""


class _Counts:
    """The diagonal and the margins of a confusion matrix. The last class is the unknown one."""

    def __init__(self, classes: int, *, with_unknown: bool) -> None:
        self._with_unknown = with_unknown
        self._right, self._labelled, self._predicted = np.zeros((3, classes + 1), np.int64)

    def _count(self, predicted: NDArray[Any], labelled: NDArray[Any]) -> None:
        size = len(self._right)
        for name, classes in (("prediction", predicted), ("label", labelled)):
            if classes.size and not 0 <= classes.min() <= classes.max() < size:
                raise ValueError(f"a {name} is outside the classes 0 to {size - 1}")
        self._right += np.bincount(labelled[labelled == predicted], minlength=size)
        self._labelled += np.bincount(labelled, minlength=size)
        self._predicted += np.bincount(predicted, minlength=size)

    def _open_set(self) -> Scores:
        scores = Scores()
        if not self._with_unknown:
            return scores
        shared = np.flatnonzero(self._labelled[:-1])
        if shared.size:
            scores.values["osStar"] = float((self._right[shared] / self._labelled[shared]).mean())
        else:
            scores.unavailable.update(dict.fromkeys(("osStar", "hScore"), "no label is of a known class"))
        if self._labelled[-1]:
            scores.values["unk"] = float(self._right[-1] / self._labelled[-1])
        else:
            scores.unavailable.update(dict.fromkeys(("unk", "hScore"), "no label is of an unknown class"))
        if not scores.unavailable:
            known, unknown = scores.values["osStar"], scores.values["unk"]
            scores.values["hScore"] = 2 * known * unknown / (known + unknown) if known + unknown else 0.0
        return scores


class ClassScorer(_Counts):
    def add(self, prediction: Label, label: Label) -> None:
        self._count(np.array([class_of(prediction)]), np.array([class_of(label)]))

    def result(self) -> Scores:
        scores = self._open_set()
        if total := self._labelled.sum():
            return Scores({"accuracy": float(self._right.sum() / total), **scores.values}, scores.unavailable)
        return Scores({}, dict.fromkeys(("accuracy", *scores.unavailable), "there are no images to score"))


class MaskScorer(_Counts):
    def add(self, prediction: Label, label: Label) -> None:
        self._count(*scored_pixels(prediction, label))

    def result(self) -> Scores:
        scores = self._open_set()
        if not (total := self._labelled.sum()):
            names = ("mIoU", "pixelAccuracy", *scores.unavailable)
            return Scores({}, dict.fromkeys(names, "there are no labelled pixels to score"))
        # Only classes in the labels, so that every model on a domain is averaged over the same ones.
        present = self._labelled > 0
        overlaps = self._right[present] / (self._labelled + self._predicted - self._right)[present]
        values = {"mIoU": float(overlaps.mean()), "pixelAccuracy": float(self._right.sum() / total)}
        return Scores(values | scores.values, scores.unavailable)


def class_of(label: Any) -> int:
    return operator.index(label)


def scored_pixels(prediction: Label, label: Label) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    if not (isinstance(prediction, np.ndarray) and isinstance(label, np.ndarray)):
        raise TypeError("a segmentation's predictions and labels are masks")
    if prediction.shape != label.shape:
        raise ValueError(f"a predicted mask is {prediction.shape}, and its label is {label.shape}")
    scored = label != VOID
    return prediction[scored], label[scored]
