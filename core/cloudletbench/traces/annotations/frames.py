"""Which frame of a recording each row of an annotation file means."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cloudletbench.text.files import FileError
from cloudletbench.traces.annotations.rows import Annotations, Row, Unrelated, parts_of, place_of
from cloudletbench.traces.folders import IMAGE_SUFFIXES, plain_name
from cloudletbench.traces.pictures import UPRIGHT, opened, orientation_of
from cloudletbench.traces.stored_labels import Place

_ROUNDING = 0.005
"""Seconds. A time that is written with two decimals may lie this far before its frame."""
_SET_FIRST_FRAME = "firstFrameNumber in the manifest, or --first-frame-number"


class Match(NamedTuple):
    """A frame of the recording, with its rows."""

    places: Sequence[Place]
    """Where it is played: more than once if it is held, and never if it is cut off."""
    rows: list[Row]
    orientation: Callable[[], int]
    """The turn that it was given on import, as EXIF numbers it."""


@dataclass(frozen=True)
class NamedFrames:
    folder: Path
    places: Mapping[Path, Sequence[Place]]
    """Of every image. Those of mistakes and branches have none."""

    def match(self, annotations: Annotations) -> list[Match]:
        by_name: defaultdict[str, list[Row]] = defaultdict(list)
        for row in annotations.rows:
            by_name[str(row.frame)].append(row)
        index = _ImageIndex(self.folder, list(self.places))
        found = {name: index.find(annotations, rows[0]) for name, rows in by_name.items()}
        outer = self._own_folders({each[1] for each in found.values() if each}, annotations)
        images: dict[Path, list[Row]] = {}
        spelt: dict[Path, tuple[tuple[str, ...], Row]] = {}
        absent = []
        for name, rows in by_name.items():
            if (each := found[name]) is None or each[1] not in outer:
                absent.append(rows[0])
                continue
            image, above = each
            images.setdefault(image, []).extend(rows)
            if above and (first := spelt.setdefault(image, (above, rows[0])))[0] != above:
                raise annotations.error(
                    rows[0], f"{name} and {first[1].frame} ({place_of(first[1])}) could both be {image}"
                )
        self._account_for(absent, images, annotations)
        return [Match(self.places[image], rows, _turn_of(image)) for image, rows in images.items()]

    def _own_folders(self, named: set[tuple[str, ...]], annotations: Annotations) -> set[tuple[str, ...]]:
        """Of the folders that rows put above the recording's own: `val/1.jpg` is not in `train`."""
        ours = _parts(self.folder.absolute())

        def shared(above: tuple[str, ...]) -> int:
            same = [a == b for a, b in zip(above[::-1], ours[::-1], strict=False)]
            return [*same, False].index(False)

        most = max(map(shared, named), default=0)
        if not most and (other := min(filter(None, named), default=None)):
            annotations.notes.append(f"Its images in {'/'.join(other)} are taken to be the recording's.")
        return {above for above in named if not above or shared(above) == most}

    def _account_for(
        self, absent: list[Row], images: Mapping[Path, object], annotations: Annotations
    ) -> None:
        if not absent:
            return
        bare = next((path for path, places in self.places.items() if places and path not in images), None)
        example = plain_name(str((bare or next(iter(self.places))).relative_to(self.folder)))
        if not images:
            reason = f"it names none of the recording's images: {absent[0].frame!r:.80}, and not {example}"
            raise Unrelated(annotations.path, None, reason)
        if bare and not annotations.is_coco:
            raise annotations.error(
                absent[0],
                f"the recording has no image {absent[0].frame!r:.80}, and no row names its {example}; "
                "correct or remove the row",
            )
        annotations.notes.append(f"Images that the recording does not have are left out: {len(absent)}.")


def _turn_of(path: Path) -> Callable[[], int]:
    def read() -> int:
        with opened(path, path) as image:
            return orientation_of(image)

    return read


def _parts(name: str | Path) -> tuple[str, ...]:
    return tuple(part.casefold() for part in parts_of(name))


def _stem(name: str) -> str:
    """Without the extension and the mark of a key frame. A spreadsheet drops a number's first zeros."""
    stem, dot, suffix = name.rpartition(".")
    stem = (stem if dot + suffix in IMAGE_SUFFIXES else name).removesuffix(".key")
    return stem.lstrip("0") if stem.isdecimal() else stem


class _ImageIndex:
    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._folder = folder
        self._by_stem: defaultdict[str, list[tuple[Path, tuple[str, ...]]]] = defaultdict(list)
        for image in images:
            *folders, name = _parts(image.relative_to(folder))
            self._by_stem[_stem(name)].append((image, tuple(folders)))

    def find(self, annotations: Annotations, row: Row) -> tuple[Path, tuple[str, ...]] | None:
        """The image, and the folders that the row has above the recording's."""
        *folders, name = _parts(str(row.frame)) or ("",)
        fitting = [
            (image, tuple(folders[: max(0, len(folders) - len(own))]))
            for image, own in self._by_stem.get(_stem(name), ())
            if name and all(a == b for a, b in zip(folders[::-1], own[::-1], strict=False))
        ]
        if len(fitting) > 1 and len({image.parent for image, _ in fitting}) == 1:
            written = parts_of(str(row.frame))[-1]
            exact = [f for f in fitting if written in (plain_name(f[0].name), plain_name(f[0].stem))]
            fitting = exact or fitting
        if len(fitting) > 1:
            one, other = (image.relative_to(self._folder) for image, _ in fitting[:2])
            raise annotations.error(row, f"{row.frame} could be {one} or {other}; give its folder too")
        return fitting[0] if fitting else None


@dataclass(frozen=True)
class NumberedFrames:
    path: Path
    places: Mapping[int, Sequence[Place]]
    """By the frame's number in the recording, from 0."""
    times: Callable[[], Sequence[float]] | None = None
    """For a video: when each frame begins, also those that are not played, and then when the last ends."""
    orientation: int = UPRIGHT

    @classmethod
    def of(
        cls,
        path: Path,
        shown: Iterable[Iterable[int]],
        times: Callable[[], Sequence[float]] | None = None,
        orientation: int = UPRIGHT,
    ) -> "NumberedFrames":
        """`shown` has the numbers of each step's frames."""
        places: defaultdict[int, list[Place]] = defaultdict(list)
        for step, numbers in enumerate(shown):
            for frame, number in enumerate(numbers):
                places[number].append((step, frame))
        return cls(path, dict(places), times, orientation)

    def match(self, annotations: Annotations, first_number: int | None) -> list[Match]:
        rows = annotations.rows
        if isinstance(rows[0].frame, float):
            numbers = self._at_times(annotations)
        else:
            numbers = self._from_zero(annotations, first_number)
        frames: defaultdict[int, list[Row]] = defaultdict(list)
        for number, row in zip(numbers, rows, strict=True):
            frames[number].append(row)
            # The boxes of two moments, or of two videos, must not add up.
            if annotations.has_boxes and (first := frames[number][0]).frame != row.frame:
                raise annotations.error(
                    row, f"{row.frame} is the same frame as {first.frame} ({place_of(first)})"
                )
            if annotations.is_coco and (first := frames[number][0]).where != row.where:
                raise annotations.error(
                    row, f"it is the same frame as {first.where}; keep one video's images"
                )
        return [Match(self.places.get(n, ()), own, lambda: self.orientation) for n, own in frames.items()]

    def _at_times(self, annotations: Annotations) -> list[int]:
        if self.times is None:
            raise Unrelated(annotations.path, None, "only a video's frames have times; number them instead")
        *times, end = self.times()
        numbers = []
        for row in annotations.rows:
            if not 0 <= (time := float(row.frame)) <= end + _ROUNDING:
                raise annotations.error(row, f"the video lasts {end:.2f}s, so it has no frame at {time:g}s")
            number = max(0, bisect_right(times, time) - 1)
            is_rounded = number + 1 < len(times) and times[number + 1] - time <= min(
                _ROUNDING + 1e-9, time - times[number]
            )
            numbers.append(number + is_rounded)
        return numbers

    def _from_zero(self, annotations: Annotations, first: int | None) -> list[int]:
        numbers = [_number_of(annotations, row) for row in annotations.rows]
        low, high = min(numbers), max(numbers)
        lowest, highest = (annotations.rows[numbers.index(number)] for number in (low, high))
        if low < (first or 0):
            raise annotations.error(lowest, f"it names frame {low}, but the first frame is {first or 0}")
        first = 0 if low == 0 else first
        count = max(self.places) + 1
        if self.times and (first is None or high - first >= count):
            count = len(self.times()) - 1
        if first is None and high < count:
            raise FileError(
                annotations.path,
                None,
                f"it names the frames {low} to {high} of {count}, which may count from 0 or from 1; "
                f"say which with {_SET_FIRST_FRAME}",
            )
        first = 1 if first is None else first
        if high - first >= count:
            raise annotations.error(
                highest,
                f"it names frame {high}, but counted from {first} the last frame is {count - 1 + first}",
            )
        annotations.notes.append(f"Its frames count from {first}.")
        return [number - first for number in numbers]


def _number_of(annotations: Annotations, row: Row) -> int:
    if isinstance(row.frame, int):
        return row.frame
    # Roboflow adds the former extension and a hash to each name.
    name = re.sub(r"\.rf\.[0-9a-z]+$", "", _stem((_parts(str(row.frame)) or ("",))[-1]) or "0")
    if not (digits := re.findall("[0-9]+", name)) or len(digits[-1]) > 12 or not row.frame:
        error = annotations.error(row, f"{row.frame!r:.80} has no frame's number in it")
        raise Unrelated(error.file, error.line, error.reason) if row is annotations.rows[0] else error
    return int(digits[-1])
