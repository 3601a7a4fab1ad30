"""What every reader is given, and the boxes that several of them make."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers.files import left_out
from cloudletbench_vision.data.samples import Objects
from cloudletbench_vision.scenario import Task


@dataclass(frozen=True)
class Request:
    task: Task
    void: Collection[int] | None = None
    class_names: Sequence[str] | None = None
    mask_threshold: int | None = None
    within: Path | None = None
    """The archive or claim, which the paths in a set's own files may not leave."""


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


def plain_class(cell: str) -> str:
    """pandas and NumPy write the class 1 as 1.0 or 1.0e+00."""
    is_number = re.fullmatch(r"-?[0-9]{1,15}([.,]0+)?|-?[0-9]([.,][0-9]+)?[eE]\+0[0-9]", cell)
    if is_number and not cell.isdecimal() and (number := float(cell.replace(",", "."))).is_integer():
        return str(int(number))
    return cell


def number_in(text: str | None, where: str) -> float:
    try:
        if math.isfinite(number := float((text or "").replace("\u2212", "-"))):
            return number
    except ValueError:
        pass
    hint = "; write a decimal point, not a comma" if "," in (text or "") else ""
    raise InputError(f"{where}: {(text or '').strip()!r} is not a number{hint}")
