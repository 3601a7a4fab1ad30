"""How good predictions are. All scores run from 0 to 1, and none needs torch."""

from cloudletbench_vision.scenario import Shift, Task
from cloudletbench_vision.scores.boxes import BoxScorer
from cloudletbench_vision.scores.classes import ClassScorer, MaskScorer, Scorer, Scores
from cloudletbench_vision.scores.frames import frame_score

__all__ = ["Scorer", "Scores", "frame_score", "headline", "scorer_for"]

_WITH_UNKNOWN = ("openSet", "universal")


def scorer_for(task: Task, classes: int, shift: Shift = "closeSet") -> Scorer:
    """`classes` is the number of known ones, and so the unknown class's index."""
    if task == "detection":
        return BoxScorer(classes)
    kind = MaskScorer if task == "segmentation" else ClassScorer
    return kind(classes, with_unknown=shift in _WITH_UNKNOWN)


def headline(task: Task, shift: Shift = "closeSet") -> str:
    """The name of the score that methods are compared by."""
    if task in ("detection", "segmentation"):
        return "mAP" if task == "detection" else "mIoU"
    return "hScore" if shift in _WITH_UNKNOWN else "accuracy"
