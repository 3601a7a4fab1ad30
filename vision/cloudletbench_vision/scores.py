"""How good predictions are. All scores run from 0 to 1, and none needs torch."""

import io
import operator
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cloudletbench.accuracy.scores import box_f1
from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.scenario import VOID, Boxes, Label, Shift, Task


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


def _check_classes(predicted: NDArray[Any], labelled: NDArray[Any], last: int) -> None:
    for name, classes in (("prediction", predicted), ("label", labelled)):
        if len(classes) and not 0 <= classes.min() <= classes.max() <= last:
            raise ValueError(f"a {name} is outside the classes 0 to {last}")


class _Counts:
    """The diagonal and the margins of a confusion matrix. The last class is the unknown one."""

    def __init__(self, classes: int, *, with_unknown: bool) -> None:
        self._with_unknown = with_unknown
        self._right, self._labelled, self._predicted = np.zeros((3, classes + 1), np.int64)

    def _count(self, predicted: NDArray[Any], labelled: NDArray[Any]) -> None:
        size = len(self._right)
        _check_classes(predicted, labelled, size - 1)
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
        if not (isinstance(prediction, np.ndarray) and isinstance(label, np.ndarray)):
            raise TypeError("a segmentation's predictions and labels are masks")
        if prediction.shape != label.shape:
            raise ValueError(f"a predicted mask is {prediction.shape}, and its label is {label.shape}")
        scored = label != VOID
        self._count(prediction[scored], label[scored])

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


_IMAGES_AT_ONCE = 64
_THRESHOLDS = 10
_RECALLS = np.linspace(0, 1, 101)
MOST_RANKS = 2**18
"""Detections of one class that are ranked one by one. Beyond that, neighbours in the ranking share a rank."""


class BoxScorer:
    """COCO's mean average precision. pycocotools matches the boxes, a few images at a time."""

    def __init__(self, classes: int, most_ranks: int = MOST_RANKS) -> None:
        self._classes, self._most_ranks = classes, most_ranks
        self._waiting: list[tuple[Boxes, Boxes]] = []
        self._rankings: dict[int, _Ranking] = {}

    def add(self, prediction: Label, label: Label) -> None:
        pair = checked_boxes(prediction, label)
        _check_classes(pair[0].classes, pair[1].classes, self._classes)
        self._waiting.append(pair)
        if len(self._waiting) == _IMAGES_AT_ONCE:
            self._match()

    def result(self) -> Scores:
        self._match()
        precisions = [ranking.precisions() for _, ranking in sorted(self._rankings.items()) if ranking.wanted]
        if not precisions:
            return Scores({}, dict.fromkeys(("mAP", "mAP50"), "there are no labelled boxes to score"))
        by_threshold = np.mean(precisions, 0)
        return Scores({"mAP": float(by_threshold.mean()), "mAP50": float(by_threshold[0])})

    def _match(self) -> None:
        pairs, self._waiting = self._waiting, []
        for match in _matches(pairs):
            ranking = self._rankings.setdefault(int(match["category_id"]), _Ranking(self._most_ranks))
            matched, counted = match["dtMatches"].T > 0, ~match["dtIgnore"].T.astype(bool)
            ranking.wanted += int(np.count_nonzero(match["gtIgnore"] == 0))
            ranking.add(np.array(match["dtScores"]), np.hstack([matched & counted, ~matched & counted]))


class _Ranking:
    """One class's detections: their scores, and their hits and then their misses at each threshold."""

    def __init__(self, most: int) -> None:
        self.wanted = 0
        self._most, self._length = most, 0
        self._scores: list[NDArray[Any]] = []
        self._counts: list[NDArray[Any]] = []

    def add(self, scores: NDArray[Any], counts: NDArray[Any]) -> None:
        self._scores.append(scores)
        self._counts.append(counts)
        self._length += len(scores)
        if self._length > self._most:
            self._merge_neighbours()
        elif len(self._scores) > 1024:
            self._sort()

    def precisions(self) -> NDArray[np.float64]:
        """The average precision at each threshold."""
        self._sort()
        averages = np.zeros(_THRESHOLDS)
        for threshold in range(_THRESHOLDS):
            hits, misses = self._counts[0][:, threshold::_THRESHOLDS].cumsum(0, dtype=np.int64).T
            best_from_here = np.maximum.accumulate((hits / np.maximum(hits + misses, 1))[::-1])[::-1]
            reached = np.searchsorted(hits / self.wanted, _RECALLS)
            averages[threshold] = np.append(best_from_here, 0)[reached].mean()
        return averages

    def _sort(self) -> None:
        scores = np.concatenate(self._scores)
        order = np.argsort(-scores, kind="stable")
        self._scores, self._counts = [scores[order]], [np.concatenate(self._counts)[order]]

    def _merge_neighbours(self) -> None:
        self._sort()
        (scores,), (counts,) = self._scores, self._counts
        weights = np.maximum(counts[:, 0].astype(np.int64) + counts[:, _THRESHOLDS], 1)
        ranks = (weights.cumsum() - weights) * (self._most // 2) // weights.sum()
        starts = np.flatnonzero(np.diff(ranks, prepend=-1))
        self._scores = [np.add.reduceat(scores * weights, starts) / np.add.reduceat(weights, starts)]
        self._counts = [np.add.reduceat(counts, starts, dtype=np.int32)]
        self._length = len(starts)


def checked_boxes(prediction: Label, label: Label) -> tuple[Boxes, Boxes]:
    if not (isinstance(prediction, Boxes) and isinstance(label, Boxes)):
        raise TypeError("a detection's predictions and labels are Boxes")
    if prediction.scores is None:
        raise ValueError("predicted boxes need scores")
    if not (np.isfinite(prediction.scores).all() and np.isfinite(prediction.corners).all()):
        raise ValueError("a predicted box or its score is not a number")
    return prediction, label


def rectangles(boxes: Boxes) -> NDArray[np.float64]:
    """Left, top, width and height."""
    corners = np.asarray(boxes.corners, np.float64).reshape(-1, 4)
    return np.hstack([corners[:, :2], np.maximum(corners[:, 2:] - corners[:, :2], 0)])


def _matches(pairs: Sequence[tuple[Boxes, Boxes]]) -> Iterator[dict[str, Any]]:
    from pycocotools.cocoeval import COCOeval

    classes = sorted({int(index) for pair in pairs for boxes in pair for index in boxes.classes})
    with redirect_stdout(io.StringIO()):
        predictions, labels = (_as_coco([pair[side] for pair in pairs], classes) for side in (0, 1))
        evaluation = COCOeval(labels, predictions, "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = [[0, np.inf]], [100]
        evaluation.evaluate()
    return filter(None, evaluation.evalImgs)


def _as_coco(images: Sequence[Boxes], classes: Sequence[int]) -> Any:
    from pycocotools.coco import COCO

    annotations: list[dict[str, Any]] = []
    for image, boxes in enumerate(images):
        for row, rectangle in enumerate(rectangles(boxes).tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,  # To pycocotools, a match with 0 is no match.
                    "image_id": image,
                    "category_id": int(boxes.classes[row]),
                    "bbox": rectangle,
                    "area": rectangle[2] * rectangle[3],
                    "iscrowd": int(boxes.crowd is not None and boxes.crowd[row]),
                    "score": 0.0 if boxes.scores is None else float(boxes.scores[row]),
                }
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": index} for index in classes],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


_SHOWN = 0.5
"""The least score of a box that an application would show."""
_FOUND = 0.5


def scorer_for(task: Task, classes: int, shift: Shift = "closeSet") -> Scorer:
    """`classes` is the number of known ones, and so the unknown class's index."""
    if task == "detection":
        return BoxScorer(classes)
    kind = MaskScorer if task == "segmentation" else ClassScorer
    return kind(classes, with_unknown=shift in SHIFTS_WITH_UNKNOWNS)


def headline(task: Task, shift: Shift = "closeSet") -> str:
    """The name of the score that methods are compared by."""
    if task in ("detection", "segmentation"):
        return "mAP" if task == "detection" else "mIoU"
    return "hScore" if shift in SHIFTS_WITH_UNKNOWNS else "accuracy"


def frame_score(task: Task, prediction: Label, label: Label) -> float | None:
    """Right or wrong; F1 at IoU 0.5; or mean IoU over the label's classes. None if a mask is all void."""
    if task == "detection":
        return _f1(*checked_boxes(prediction, label))
    if task != "segmentation":
        return float(class_of(prediction) == class_of(label))
    scorer = MaskScorer(VOID, with_unknown=False)
    scorer.add(prediction, label)
    return scorer.result().values.get("mIoU")


def _f1(prediction: Boxes, label: Boxes) -> float:
    assert prediction.scores is not None
    shown = np.argsort(-prediction.scores, kind="stable")[: np.count_nonzero(prediction.scores >= _SHOWN)]
    true: list[Any] = [
        (*box, crowd) for box, crowd in zip(_listed(label), label.is_crowd.tolist(), strict=True)
    ]
    found = _listed(prediction)
    return box_f1([found[place] for place in shown], true, _FOUND)


def _listed(boxes: Boxes) -> list[Any]:
    return [(*box, str(n)) for box, n in zip(boxes.corners.tolist(), boxes.classes.tolist(), strict=True)]
