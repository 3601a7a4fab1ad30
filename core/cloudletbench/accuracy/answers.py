"""Finds the answer in a reply of an unaltered service, as `spec.accuracy` describes it."""

from collections.abc import Iterator
from typing import Any

from cloudletbench.accuracy.scores import NOTHING, Box, boxes_text, plain_label
from cloudletbench.resources.accuracy import Accuracy, BoxesAnswer
from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.content import OWN_SCORER, Unreadable, nested, parse_content, text_of
from cloudletbench.wire.feedback import Path, as_number, as_text, found_at, parse_path

Size = tuple[int, int]
"""Of the frame that was sent, in pixels."""

_LEAST_CONFIDENCE = 0.5
_LARGEST_FRACTION = 2.0
"""A box may reach a little beyond the frame."""
_CORNER_KEYS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_BOX_KEYS: list[tuple[tuple[str, ...], str | None]] = [
    *((keys, "xyxy") for keys in _CORNER_KEYS),
    *(
        ((*place, *size), form)
        for place, form in (
            (("left", "top"), "xywh"),
            (("xmin", "ymin"), "xywh"),
            (("originx", "originy"), "xywh"),
            (("cx", "cy"), "cxcywh"),
            (("xcenter", "ycenter"), "cxcywh"),
            (("centerx", "centery"), "cxcywh"),
            (("x", "y"), None),  # A corner for some services, and the centre for others.
        )
        for size in (("width", "height"), ("w", "h"))
    ),
]
_EMPTY: tuple[Any, ...] = (None, "", [], {})


class WrongForm(ValueError):
    """The field holds something other than such an answer. The message is a clause that names the setting."""


class AnswerReader:
    def __init__(self, accuracy: Accuracy, protocol: Protocol | None = None) -> None:
        self._kind = accuracy.kind
        is_generated = bool(protocol and not accuracy.reported and protocol.is_generated_text(accuracy.field))
        self._path = parse_path(None if is_generated else accuracy.field)
        self._is_prose = is_generated and accuracy.kind in ("text", "label")
        """It stays text, however much it looks like JSON."""
        self.setting = f"accuracy.{accuracy.kind}.field"
        boxes = accuracy.boxes or BoxesAnswer()
        self._boxes, self._label_path = boxes, parse_path(boxes.label)
        self._confidence_path = parse_path(boxes.confidence)

    def answer(self, content: bytes | str, size: Size) -> str | None:
        """For storing. None is an answer of the wrong form."""
        try:
            return self.read(content, size) or NOTHING
        except WrongForm:
            return None

    def read(self, content: bytes | str, size: Size) -> str | None:
        """None where the reply lacks the field, which is not the same as an empty one. Raises WrongForm."""
        values = [text_of(content).strip()] if self._is_prose else _values_of(content)
        if self._kind == "reported" and OWN_SCORER in found_at(values, ["scoredBy"]):
            return OWN_SCORER
        for value in reversed(values):  # In a stream of events, the last word stands.
            if found := [each for each in found_at([value], self._path) if each not in _EMPTY]:
                return self._boxes_in(value, found, size) if self._kind == "boxes" else self._text_of(found)
        return NOTHING if _ends_empty(values, self._path) else None

    def _text_of(self, found: list[Any]) -> str:
        # A model's output is often a list, even of one value.
        scalars = list(_flattened(found))
        if any(isinstance(each, dict) for each in scalars):
            raise WrongForm(f"{self.setting} leads to an object, and has to name one of its keys")
        if self._kind == "text":
            return " ".join(map(_text, scalars)).strip()
        if self._kind == "label":
            return ", ".join(sorted({_text(each).strip() for each in scalars}, key=plain_label))
        if len(scalars) > 1:
            raise WrongForm(f"{self.setting} leads to {len(scalars)} values, and has to name one")
        if self._kind == "reported" and scalars:
            score = float(scalars[0]) if isinstance(scalars[0], bool) else as_number(scalars[0])
            if score is None or abs(score - 0.5) > 0.5 + 1e-6:
                raise WrongForm(f"{self.setting} has to lead to a number from 0 to 1, or to true or false")
            return repr(score)
        number = as_number(scalars[0]) if scalars else None
        return NOTHING if number is None else repr(number)

    def _boxes_in(self, reply: Any, found: list[Any], size: Size) -> str:
        settings = self._boxes
        corners = [_corners(*self._numbers(box)) for box in _each_box(found, None not in self._path)]
        self._check_units(corners)
        width, height = size if settings.units == "pixels" else (1, 1)
        labels: list[str | None] = [None] * len(corners)
        if settings.label:
            labels = list(map(_text, _one_each(reply, self._label_path, "label", len(corners))))
        boxes: list[Box] = [
            (x1 / width, y1 / height, x2 / width, y2 / height, label)
            for (x1, y1, x2, y2), label in zip(corners, labels, strict=True)
        ]
        if settings.confidence:
            given = _one_each(reply, self._confidence_path, "confidence", len(boxes))
            if len(sure := [n for n in map(as_number, given) if n is not None]) < len(given):
                raise WrongForm("accuracy.boxes.confidence has to lead to numbers")
            least = _LEAST_CONFIDENCE if settings.min_confidence is None else settings.min_confidence
            boxes = [boxes[i] for i in sorted(range(len(boxes)), key=lambda i: -sure[i]) if sure[i] >= least]
        return boxes_text(boxes)

    def _numbers(self, box: Any) -> tuple[list[float], str]:
        """With their format. Keys that say which they are decide it."""
        form: str = self._boxes.format
        if isinstance(box, dict):
            by_key = {key.lower().replace("_", ""): value for key, value in box.items()}
            keys, named = next((pair for pair in _BOX_KEYS if by_key.keys() >= set(pair[0])), ((), form))
            if named is None and form == "xyxy":
                raise WrongForm(
                    "a box has x, y, width and height; set accuracy.boxes.format to xywh if x and y are its "
                    "top left corner, or to cxcywh if they are its centre"
                )
            box, form = [by_key[key] for key in keys], named or form
        numbers = [n for n in map(as_number, box[:4] if isinstance(box, list) else ()) if n is not None]
        if len(numbers) < 4:
            raise WrongForm(
                f"{self.setting} has to lead to lists that begin with four numbers, or to objects with keys "
                "such as xmin, ymin, xmax and ymax"
            )
        return numbers, form

    def _check_units(self, corners: list[tuple[float, float, float, float]]) -> None:
        largest = max((abs(number) for box in corners for number in box), default=0)
        if self._boxes.units == "fractions" and largest > _LARGEST_FRACTION:
            raise WrongForm(f"a box reaches to {largest:g}, which is no fraction; see accuracy.boxes.units")
        if self._boxes.units == "pixels" and 0 < largest <= 1:
            raise WrongForm("the boxes lie within one pixel; set accuracy.boxes.units to fractions")


def fields_of(content: bytes | str) -> list[str]:
    """The paths of a reply's values, for a message."""

    def below(value: Any, path: str) -> Iterator[str]:
        if isinstance(value := nested(value), dict) and value:
            for key, child in value.items():
                yield from below(child, f"{path}.{key}" if path else key)
        elif isinstance(value, list) and value:
            yield from below(value[0], f"{path}[*]")
        elif path:
            yield path

    try:
        return list(dict.fromkeys(path for value in _values_of(content) for path in below(value, "")))
    except RecursionError:
        return []


def _text(value: Any) -> str:
    """Without halves of surrogate pairs, which JSON can spell and UTF-8 cannot."""
    return as_text(value).encode(errors="replace").decode()


def _values_of(content: bytes | str) -> list[Any]:
    try:
        values = parse_content(content).values
    except Unreadable:
        values = []
    # Plain text may look like a number, and 1.10 is not the code 1.1.
    return values if values and not isinstance(values[0], int | float) else [text_of(content).strip()]


def _ends_empty(values: list[Any], path: Path) -> bool:
    """As top[0].name does in {"top": []}."""
    ends = (end for length in range(1, len(path) + 1) for end in found_at(values, path[:length]))
    is_bare = not path or not isinstance(path[0], str)
    return any(end in _EMPTY for end in (*ends, *(values if is_bare else ())))


def _flattened(values: list[Any]) -> Iterator[Any]:
    pending = values[::-1]
    while pending:
        if isinstance(value := pending.pop(), list):
            pending += value[::-1]
        elif value is not None:
            yield value


def _each_box(found: list[Any], is_alone: bool) -> Iterator[Any]:
    """The field may lead to each box, to their list, or to a tensor's numbers, four for each box."""
    pending = [nested(each) for each in reversed(found)]
    if not any(isinstance(each, list | dict) for each in pending):
        pending, is_alone = [found], True
    while pending:
        value = pending.pop()
        if isinstance(value, list) and all(isinstance(each, list | dict) for each in value):
            pending, is_alone = pending + value[::-1], False
        elif is_alone and isinstance(value, list) and len(value) % 4 == 0:
            yield from (value[start : start + 4] for start in range(0, len(value), 4))
        else:
            yield value


def _corners(numbers: list[float], form: str) -> tuple[float, float, float, float]:
    x, y, a, b = numbers
    if form == "cxcywh":
        x, y = x - a / 2, y - b / 2
    x2, y2 = (a, b) if form == "xyxy" else (x + a, y + b)
    if x2 < x or y2 < y:
        raise WrongForm(f"read as {form}, a box ends before it begins; see accuracy.boxes.format")
    return x, y, x2, y2


def _one_each(reply: Any, path: Path, setting: str, boxes: int) -> list[Any]:
    found = list(_flattened(found_at([reply], path)))
    if len(found) != boxes or any(isinstance(each, dict) for each in found):
        raise WrongForm(f"accuracy.boxes.{setting} has to lead to one value for each of the {boxes} boxes")
    return found
