"""What every reader is given, and the boxes, masks and named splits that several of them make."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split
from cloudletbench.traces.folders import plain_name
from cloudletbench_vision.data.readers.files import Folder, left_out, read_lines, stem_of
from cloudletbench_vision.data.samples import Listing, Objects, Shape
from cloudletbench_vision.scenario import Task


@dataclass(frozen=True)
class Request:
    task: Task
    void: Collection[int] | None = None
    class_names: Sequence[str] | None = None
    mask_threshold: int | None = None
    within: Path | None = None
    """The archive or claim, which the paths in a set's own files may not leave."""
    known_classes: int = 0
    """How many the catalogue knows of. It then also tells which values of a mask are void."""
    variant: str | None = None
    """Of several sets of IDX files: how the names of the one to read start."""


@dataclass
class BoxMaker:
    """Cuts boxes to their image, and counts those that have no area in it."""

    empty: int = 0

    def objects(self, boxes: Iterable[tuple[Sequence[float], str, bool]], size: tuple[int, int]) -> Objects:
        """Takes corners in pixels, a class, and whether the box is ignored."""
        limits = (size[1], size[0]) * 2
        rows, names, crowds = [], [], []
        for corners, name, crowd in boxes:
            row = [min(max(value / limit, 0), 1) for value, limit in zip(corners, limits, strict=True)]
            if not (row[2] > row[0] and row[3] > row[1]):
                self.empty += 1
                continue
            rows.append(row)
            names.append(name)
            crowds.append(crowd)
        return Objects(np.array(rows, np.float32).reshape(-1, 4), tuple(names), tuple(crowds))

    @property
    def notes(self) -> list[str]:
        return left_out(self.empty, "box", "without area")


def number_in(text: str | None, where: str) -> float:
    try:
        if math.isfinite(number := float((text or "").replace("\u2212", "-"))):
            return number
    except ValueError:
        pass
    hint = "; write a decimal point, not a comma" if "," in (text or "") else ""
    raise InputError(f"{where}: {(text or '').strip()!r} is not a number{hint}")


def fitted(values: NDArray[np.generic], shape: Shape) -> NDArray[np.uint16]:
    size = (shape.width, shape.height)
    return np.asarray(cv2.resize(values.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT))


def painted(
    polygons: Iterable[tuple[NDArray[np.float64], int]], canvas: NDArray[np.uint16]
) -> NDArray[np.uint16]:
    """Takes points in pixels, where a pixel's middle is at a half."""
    for points, value in polygons:
        cv2.fillPoly(canvas, [((points - 0.5) * 16).round().astype(np.int32)], (value,), shift=4)
    return canvas


_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trainval", "trainlist"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "vallist"), "validation"),
    **dict.fromkeys(("test", "testing", "testlist"), "test"),
}
_LISTS: dict[Split, tuple[str, ...]] = {
    "train": ("train.txt", "trainval.txt", "trainlist01.txt"),
    "validation": ("val.txt", "valid.txt", "validation.txt"),
    "test": ("test.txt", "testlist01.txt"),
}


def split_in(*names: str) -> Split | None:
    """From the last word that names one, as in train2017, seg_test or t10k-images."""
    words = re.findall("[a-z]+", " ".join(names).lower().replace("t10k", "test"))
    return next((_SPLIT_WORDS[word] for word in reversed(words) if word in _SPLIT_WORDS), None)


def with_listed_splits(listing: Listing, folder: Folder | None, prefix: str = "") -> Listing:
    """Applies train.txt and its like, where the folder has them and the samples have no split yet."""
    if folder is None or any(sample.split for sample in listing.samples):
        return listing
    lists = {split: folder.file(*(prefix + name for name in names)) for split, names in _LISTS.items()}
    if not any(lists.values()):
        return listing
    known = {key for sample in listing.samples for key in _keys(sample.name)}
    splits: dict[str, Split] = {}
    for split, path in lists.items():  # A later one wins, since trainval.txt includes val.txt.
        for number, line in read_lines(path) if path else ():
            # With or without a suffix, and a class's number after it.
            spellings = (
                key for name in (f"{line}.", line, re.sub(r"\s+\d+$", "", line)) for key in _keys(name)
            )
            if (key := next((key for key in spellings if key in known), None)) is None:
                raise InputError(f"{path}:{number}: the data set has no labelled image or video {line}")
            splits[key] = split
    if not splits:
        return listing
    found = (
        (s, next((splits[key] for key in _keys(s.name) if key in splits), None)) for s in listing.samples
    )
    samples = [replace(sample, split=split) for sample, split in found if split]
    unlisted = len(listing.samples) - len(samples)
    return Listing(listing.format, samples, listing.notes + left_out(unlisted, "file", "in no split's list"))


def _keys(name: str) -> tuple[str, str]:
    """With its folder first, since two classes may each have a 1.jpg."""
    folder = plain_name(name).replace("\\", "/").split("/")[-2:-1]
    return "/".join((*folder, stem_of(name))), stem_of(name)
