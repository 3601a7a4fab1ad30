"""Puts boxes, in the pixels of the image that was labelled, on the frame as it is stored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cloudletbench.traces.annotations.frames import Match
from cloudletbench.traces.annotations.rows import Annotations, Row, place_of
from cloudletbench.traces.pictures import (
    UPRIGHT,
    Labelled,
    labelled_way,
    same_aspect,
    turned_boxes,
    turned_size,
)
from cloudletbench.traces.stored_labels import Box, FrameLabels

_LARGEST_FRACTION = 1.5
"""A box may reach a little beyond its image."""
_SLACK = 0.01
"""Of the image's side. Tools round, or count pixels from 1."""
_DIGITS = 6


class _Frame(NamedTuple):
    rows: list[Row]
    size: tuple[int, int]
    """Upright."""
    orientation: int
    stated: tuple[float, float] | None


class BoxPlacer:
    def __init__(self, annotations: Annotations) -> None:
        self._annotations = annotations
        reach = max((max(row.corners) for row in annotations.rows if row.corners), default=0)
        self._in_fractions = 0 < reach <= _LARGEST_FRACTION
        self._cut = self._flat = 0

    def place(self, matches: Sequence[Match], sizes: Sequence[tuple[int, int]]) -> list[FrameLabels | None]:
        """None for a frame whose only boxes have no area."""
        frames = [
            _Frame(match.rows, size, match.orientation(), next((r.size for r in match.rows if r.size), None))
            for match, size in zip(matches, sizes, strict=True)
        ]
        ways = self._ways(frames)
        placed = [self._placed(frame, way) for frame, way in zip(frames, ways, strict=True)]
        notes = self._annotations.notes
        notes += ["Its boxes are fractions of the image."] * self._in_fractions
        notes += [f"Boxes that are cut at the image's edge: {self._cut}."] * bool(self._cut)
        notes += [f"Boxes without area are left out: {self._flat}."] * bool(self._flat)
        return placed

    def _ways(self, frames: Sequence[_Frame]) -> list[Labelled]:
        """Some labelling tools turn an image as its file says, and some do not. Those that show it decide."""
        ways = {index: self._way(frame) for index, frame in enumerate(frames) if frame.orientation != UPRIGHT}
        example = {way: frames[index].rows[0] for index, way in reversed(ways.items())}
        if len(example) == 3:
            raise self._annotations.error(
                example["unknown"],
                "its image is stored turned, and it cannot be told whether its boxes are: those of "
                f"{place_of(example['asStored'])} are, and those of {place_of(example['upright'])} are not; "
                "save the image without the turn, as it was labelled",
            )
        usual: Labelled = "asStored" if "asStored" in example else "upright"
        if usual == "asStored":
            self._annotations.notes.append(
                "Boxes that were drawn on turned frames are put upright with them."
            )
        elif set(example) == {"unknown"}:
            self._annotations.notes.append(
                f"Frames that are stored turned: {len(ways)}. Their boxes are taken to be upright."
            )
        found = (ways.get(index, "upright") for index in range(len(frames)))
        return [usual if way == "unknown" else way for way in found]

    def _way(self, frame: _Frame) -> Labelled:
        stored = turned_size(frame.size, frame.orientation)
        if frame.stated:
            return labelled_way(frame.stated, stored, frame.orientation)
        boxes = [row.corners for row in frame.rows if row.corners and not self._in_fractions]
        fits_stored, fits_upright = (
            all(box[2] <= width * (1 + _SLACK) and box[3] <= height * (1 + _SLACK) for box in boxes)
            for width, height in (stored, frame.size)
        )
        return "unknown" if fits_stored == fits_upright else "asStored" if fits_stored else "upright"

    def _placed(self, frame: _Frame, way: Labelled) -> FrameLabels | None:
        turn = frame.orientation if way == "asStored" else UPRIGHT
        size = turned_size(frame.size, turn)
        drawn = [row for row in frame.rows if row.corners]
        if drawn and (empty := next((row for row in frame.rows if not row.corners), None)):
            raise self._annotations.error(empty, f"it gives its frame no box, but {place_of(drawn[0])} does")
        labels = FrameLabels(boxes=(boxes := list[Box]()))
        seen = set()
        for row in drawn:
            if (corners := self._fractions(row, row.size or frame.stated, size)) is None:
                continue
            if turn != UPRIGHT:
                corners = turned_boxes(np.array(corners, np.float32), turn)[0].tolist()
            x1, y1, x2, y2 = (round(value, _DIGITS) for value in corners)
            box = Box(x1, y1, x2, y2, row.values.get("label"))
            # Nobody could find a repeated box twice. COCO's own tools do count it.
            if self._annotations.is_coco or (box, row.is_crowd) not in seen:
                seen.add((box, row.is_crowd))
                (labels.crowds if row.is_crowd else boxes).append(box)
        return labels if seen or not drawn else None

    def _fractions(
        self, row: Row, stated: tuple[float, float] | None, size: tuple[int, int]
    ) -> list[float] | None:
        assert row.corners is not None
        width, height = stated or size
        if not same_aspect((width, height), size):
            raise self._annotations.error(
                row,
                f"its boxes are for an image of {width:g}x{height:g}, but the frame is {size[0]}x{size[1]}; "
                "was it cropped or turned after it was labelled?",
            )
        sides = (1, 1) if self._in_fractions else (width, height)
        left, top, right, bottom = (value / side for value, side in zip(row.corners, sides * 2, strict=True))
        box = "the box from ({:g}, {:g}) to ({:g}, {:g})".format(*row.corners)
        if right < left or bottom < top:
            raise self._annotations.error(
                row, f"{box} ends before it begins; are these a width and a height?"
            )
        if right == left or bottom == top:
            self._flat += 1
            return None
        if left >= 1 or top >= 1 or right <= 0 or bottom <= 0:
            size_fields = "width and height" if self._annotations.is_coco else "image_width and image_height"
            raise self._annotations.error(
                row,
                f"{box} is outside the image of {width:g}x{height:g}; if it was labelled at another size, "
                f"give that as {size_fields}",
            )
        self._cut += min(left, top) < -_SLACK or max(right, bottom) > 1 + _SLACK
        return [min(max(value, 0.0), 1.0) for value in (left, top, right, bottom)]
