"""How good predictions are. All scores run from 0 to 1, and none needs torch."""

import numpy as np

from cloudletbench.resources.methods import SHIFTS_WITH_UNKNOWNS
from cloudletbench_vision.scenario import Boxes, Label, Shift, Task
from cloudletbench_vision.scores.boxes import BoxScorer, checked_boxes, rectangles
from cloudletbench_vision.scores.classes import (
    ClassScorer,
    MaskScorer,
    Scorer,
    Scores,
    class_of,
    scored_pixels,
)

__all__ = ["Scorer", "Scores", "frame_score", "headline", "scorer_for"]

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
    predicted, labelled = scored_pixels(prediction, label)
    if not labelled.size:
        return None
    right, wanted, given = (
        np.bincount(pixels, minlength=256)
        for pixels in (labelled[labelled == predicted], labelled, predicted)
    )
    present = np.flatnonzero(wanted)
    return float((right[present] / (wanted[present] + given[present] - right[present])).mean())


def _f1(prediction: Boxes, label: Boxes) -> float:
    from pycocotools import mask

    assert prediction.scores is not None
    crowd = np.zeros(len(label.classes), bool) if label.crowd is None else label.crowd
    shown = np.argsort(-prediction.scores, kind="stable")[: np.count_nonzero(prediction.scores >= _SHOWN)]
    overlaps = np.zeros((len(shown), len(crowd)))
    if overlaps.size:
        overlaps = mask.iou(rectangles(prediction)[shown], rectangles(label), crowd.astype(np.uint8))
        overlaps *= prediction.classes[shown, None] == label.classes
    unfound, hits, false = ~crowd, 0, 0
    for row in overlaps:
        if (row[unfound] >= _FOUND).any():
            unfound[(row * unfound).argmax()] = False
            hits += 1
        elif not (row[crowd] >= _FOUND).any():
            false += 1
    errors = false + int(unfound.sum())
    return 2 * hits / (2 * hits + errors) if errors else 1.0
