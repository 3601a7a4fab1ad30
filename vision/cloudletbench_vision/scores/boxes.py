"""COCO's mean average precision. pycocotools matches the boxes, a few images at a time."""

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench_vision.scenario import Boxes, Label
from cloudletbench_vision.scores.classes import Scores

_IMAGES_AT_ONCE = 64
_THRESHOLDS = 10
_RECALLS = np.linspace(0, 1, 101)
MOST_RANKS = 2**18
"""Detections of one class that are ranked one by one. Beyond that, neighbours in the ranking share a rank."""


class BoxScorer:
    def __init__(self, classes: int, most_ranks: int = MOST_RANKS) -> None:
        self._classes, self._most_ranks = classes, most_ranks
        self._waiting: list[tuple[Boxes, Boxes]] = []
        self._rankings: dict[int, _Ranking] = {}

    def add(self, prediction: Label, label: Label) -> None:
        pair = checked_boxes(prediction, label)
        for name, boxes in zip(("prediction", "label"), pair, strict=True):
            if len(boxes.classes) and not 0 <= boxes.classes.min() <= boxes.classes.max() <= self._classes:
                raise ValueError(f"a {name} is outside the classes 0 to {self._classes}")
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
