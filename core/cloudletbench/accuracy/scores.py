"""How right one answer is, from 0 to 1. Answers and truths are text, as the frames' table stores them."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from cloudletbench.accuracy.words import word_errors
from cloudletbench.resources.accuracy import Accuracy, NumberAnswer

NOTHING = ""
"""The answer of a reply that names nothing. It is right where the truth is nothing too."""

Box = tuple[float, float, float, float, str | None]
"""Two corners, as fractions of the frame, and a class."""
TrueBox = tuple[float, float, float, float, str | None, bool]
"""With whether it marks a crowd, whose members need not be found."""

_WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)\.0+$")
_REMEMBERED = 2**15
_ROUNDING = 1e-9


def boxes_text(boxes: Iterable[Box | TrueBox]) -> str:
    rows = [(*(round(corner, 6) for corner in box[:4]), *box[4:]) for box in boxes]
    return msgspec.json.encode(rows).decode() if rows else NOTHING


class Scorer:
    def __init__(self, accuracy: Accuracy) -> None:
        compare: Callable[[str, str], float] = _is_same_label
        normalize = (accuracy.text and accuracy.text.normalize) or "basic"
        self.word_errors = functools.lru_cache(_REMEMBERED)(
            functools.partial(word_errors, normalize=normalize)
        )
        if accuracy.text:
            compare = self._word_accuracy
        elif accuracy.boxes:
            compare = functools.partial(
                _f1_of_texts, iou=accuracy.boxes.iou, by_class=bool(accuracy.boxes.label)
            )
        elif accuracy.number:
            compare = functools.partial(_is_near, settings=accuracy.number)
        # All users play the same frames, so most pairs come again and again.
        self._compare = functools.lru_cache(_REMEMBERED)(compare)

    def _word_accuracy(self, answer: str, truth: str) -> float:
        return self.word_errors(answer, truth).accuracy

    def score(self, answer: str | None, truth: str | None) -> float:
        """NaN without a truth. An answer of None had the wrong form, and is wrong."""
        if truth is None:
            return np.nan
        return 0.0 if answer is None else 1.0 if answer == truth else self._compare(answer, truth)

    def scores(self, answers: NDArray[Any], truths: NDArray[Any]) -> NDArray[np.float64]:
        return np.fromiter(map(self.score, answers.tolist(), truths.tolist()), np.float64, len(truths))


def describe_score(accuracy: Accuracy) -> str:
    if accuracy.boxes:
        return f"F1 at IoU {accuracy.boxes.iou:g}"
    if accuracy.text and accuracy.text.normalize == "english":
        return "1 less the word error rate, as spoken English"
    return {
        "label": "1 if the label is the same",
        "text": "1 less the word error rate",
        "number": "1 if the number is within the tolerance",
        "reported": "what the backend reports",
    }[accuracy.kind]


def plain_label(label: str) -> str:
    """Data sets and models write one class as Great_Dane and great dane, or as 3 and 3.0."""
    words = unicodedata.normalize("NFC", label.casefold()).replace("_", " ").split()
    return _WHOLE_NUMBER.sub(r"\1", " ".join(words))


def _is_same_label(answer: str, truth: str) -> float:
    return float(plain_label(answer) == plain_label(truth))


def _is_near(answer: str, truth: str, settings: NumberAnswer) -> float:
    if NOTHING in (answer, truth):
        return 0.0
    given, true = float(answer), float(truth)
    tolerance = max(settings.tolerance, settings.relative_tolerance * abs(true))
    # Or 1.1 would not be within 0.1 of 1.
    return float(abs(given - true) <= tolerance + 4 * np.spacing(max(abs(given), abs(true))))


def _f1_of_texts(answer: str, truth: str, iou: float, by_class: bool) -> float:
    def boxes(text: str) -> list[Any]:
        rows = msgspec.json.decode(text or "[]")
        return [(*row[:4], plain_label(row[4]) if by_class and row[4] else None, *row[5:]) for row in rows]

    return box_f1(boxes(answer), boxes(truth), iou)


def box_f1(found: Sequence[Box], true: Sequence[Box | TrueBox], iou: float) -> float:
    """Matched as COCO does: `found` has the surest first, and each takes the free box that fits best.

    A box within a crowd counts neither way. A true box without a class matches any.
    """
    crowds = [box for box in true if any(box[5:])]
    free = [box for box in true if not any(box[5:])]
    hits = false = 0
    for box in found:
        overlaps = [_overlap(box, other) for other in free]
        if max(overlaps, default=0) >= iou - _ROUNDING:
            del free[overlaps.index(max(overlaps))]
            hits += 1
        elif not any(_overlap(box, crowd) >= iou - _ROUNDING for crowd in crowds):
            false += 1
    errors = false + len(free)
    return 2 * hits / (2 * hits + errors) if errors else 1.0


def _overlap(box: Box, true: Box | TrueBox) -> float:
    """The intersection over the union or, with a crowd, over the box."""
    if true[4] not in (None, box[4]):
        return 0.0
    width, height = min(box[2], true[2]) - max(box[0], true[0]), min(box[3], true[3]) - max(box[1], true[1])
    if width <= 0 or height <= 0:
        return 0.0
    area = (box[2] - box[0]) * (box[3] - box[1])
    if not any(true[5:]):
        area += (true[2] - true[0]) * (true[3] - true[1]) - width * height
    return width * height / area
