"""What is true of a trace's frames, in the form in which it travels with them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec

from cloudletbench.errors import InputError
from cloudletbench.resources.trace_info import LABEL_KINDS, LabelKind, LabelsInfo

Place = tuple[int, int]
"""A step of the main route, and a frame within it. Both count from 0."""

_NUMBER = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
# A table's one column of values serves for every kind of answer.
_STAND_INS: dict[LabelKind, tuple[LabelKind, ...]] = {
    "label": ("label", "text", "number"),
    "text": ("text", "label", "number"),
    "number": ("number", "label", "text"),
}
_LONGEST_NOTE = 400
_MOST_NOTE_BYTES = 2000
"""Notes travel in an ingest Job's termination message."""


class Box(NamedTuple):
    """In fractions of the frame as it is stored and sent."""

    x1: float
    y1: float
    x2: float
    y2: float
    label: str | None


class FrameLabels(msgspec.Struct, omit_defaults=True):
    """None is what nobody labelled. The empty text and the empty list say that there is nothing to see."""

    label: str | None = None
    text: str | None = None
    number: str | None = None
    boxes: list[Box] | None = None
    crowds: list[Box] = []
    """Regions whose objects count neither as found nor as missed."""

    def value(self, kind: LabelKind) -> str | list[Box] | None:
        if kind == "boxes":
            return self.boxes
        if kind == "label" and self.boxes is not None:
            classes = {box.label for box in (*self.boxes, *self.crowds)} or {""}
            return classes.pop() if len(classes) == 1 else None
        written: Iterable[str | None] = (getattr(self, name) for name in _STAND_INS[kind])
        return next((value for value in written if value is not None), None)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def encoded(frames: Mapping[Place, FrameLabels]) -> bytes:
    return msgspec.json.encode([(*place, frames[place]) for place in sorted(frames)])


@dataclass(frozen=True, eq=False)
class Labels:
    """They are decoded only for a run that scores against them."""

    info: LabelsInfo
    load: Callable[[], bytes | memoryview] = bytes

    @classmethod
    def of(cls, frames: Mapping[Place, FrameLabels], notes: Sequence[str] = ()) -> "Labels":
        """Without frames they are no part of the trace, and only their notes say why."""
        kinds = [k for k in LABEL_KINDS if frames and all(f.value(k) is not None for f in frames.values())]
        numbers = (str(frame.value("number")) for frame in frames.values() if "number" in kinds)
        if word := next((text for text in numbers if text and not is_number(text)), None):
            kinds.remove("number")
        content = encoded(frames) if frames else b""
        info = LabelsInfo(kinds=kinds, frames=len(frames), not_a_number=word and word[:60], notes=_cut(notes))
        return cls(info, lambda: content)

    @cached_property
    def content(self) -> bytes | memoryview:
        return self.load()

    def by_frame(self) -> dict[Place, FrameLabels]:
        try:
            rows = msgspec.json.decode(self.content or b"[]", type=list[tuple[int, int, FrameLabels]])
        except msgspec.DecodeError as error:
            raise InputError(f"the trace's labels are damaged ({error}); import it again") from None
        return {(step, frame): labels for step, frame, labels in rows}

    def first_steps(self, count: int) -> "Labels":
        frames = {place: labels for place, labels in self.by_frame().items() if place[0] < count}
        if len(frames) == self.info.frames:
            return self
        left_out = (
            f"Labelled frames after those of firstSteps are left out: {self.info.frames - len(frames)}."
        )
        return Labels.of(frames, [*self.info.notes, left_out])


def _cut(notes: Sequence[str]) -> list[str]:
    half = _LONGEST_NOTE // 2
    notes = [note.encode(errors="backslashreplace").decode() for note in notes]  # File names may be no UTF-8.
    short = [note if len(note) <= _LONGEST_NOTE else f"{note[:half]}...{note[-half:]}" for note in notes]
    while len(msgspec.json.encode(short)) > _MOST_NOTE_BYTES:
        short.pop()
    return short
