"""YOLO's text files: a line for each object, with its class and a box, a pose or an outline in fractions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench_vision.data.readers.base import BoxMaker, number_in
from cloudletbench_vision.data.readers.files import left_out, read_lines
from cloudletbench_vision.data.readers.regions import painted
from cloudletbench_vision.data.samples import BACKGROUND, Annotation, Regions, Shape
from cloudletbench_vision.scenario import Task

_Outline = tuple[NDArray[np.float64], int]
"""Points, and a class. A box is two points."""
_LARGEST_FRACTION = 1.5
_DRAWING_SIDE = 1024
_FOR_POSES = "; a pose needs kpt_shape in data.yaml"


@dataclass
class YoloLabels:
    task: Task
    names: Mapping[int, str] | None
    keypoint_values: int | None = None
    _boxes: BoxMaker = field(default_factory=BoxMaker)
    _repeated: int = 0
    _missing: int = 0

    def annotation(self, path: Path | None) -> Annotation:
        self._missing += path is None
        outlines = self._outlines(path) if path else []
        named = {kind: self.names[kind] if self.names else str(kind) for _, kind in outlines}
        if self.task == "segmentation":
            return Regions(partial(_mask, outlines), {0: BACKGROUND} | {k + 1: n for k, n in named.items()})
        return self._boxes.objects(((p.ravel().tolist(), named[kind], False) for p, kind in outlines), (1, 1))

    @property
    def notes(self) -> list[str]:
        bare = [f"images without a label file ({self._missing}) count as showing no object."]
        repeated = left_out(self._repeated, "row", "that repeated another")
        return self._boxes.notes + repeated + (bare if self._missing else [])

    def _outlines(self, path: Path) -> list[_Outline]:
        rows: dict[tuple[float, ...], _Outline] = {}
        for number, line in read_lines(path):
            where = f"{path}:{number}"
            kind, *values = row = tuple(number_in(word, where) for word in line.split())
            known = self.names is None or kind in self.names
            if not (kind.is_integer() and 0 <= kind < 2**16 - 1 and known):
                named = f"; the data set names {len(self.names)}, from 0" if self.names is not None else ""
                raise InputError(f"{where}: there is no class {kind:g}{named}")
            self._repeated += row in rows  # It could be found only once, and would count as missed.
            rows[row] = self._points(values, where), int(kind)
        return list(rows.values())

    def _points(self, values: list[float], where: str) -> NDArray[np.float64]:
        if self.keypoint_values is not None:
            if len(values) not in (4, 4 + self.keypoint_values):
                raise InputError(
                    f"{where}: by kpt_shape, a box and {self.keypoint_values} more numbers follow the class, "
                    f"but this row has {len(values)} in all"
                )
            values = values[:4]
        may_be_pose = _FOR_POSES if len(values) > 5 else ""
        if len(values) < 4 or len(values) % 2:
            raise InputError(
                f"{where}: after the class come x, y, width and height, or an outline's points{may_be_pose}"
            )
        if abs(largest := max(values, key=abs)) > _LARGEST_FRACTION:
            advice = may_be_pose if largest == 2 and may_be_pose else "; divide pixels by its size"
            raise InputError(f"{where}: {largest:g} is no fraction of the image{advice}")
        points = np.array(values).reshape(-1, 2)
        if len(points) > 2:
            return points if self.task == "segmentation" else np.array([points.min(0), points.max(0)])
        if self.task == "segmentation":
            raise InputError(f"{where}: this is a box, and segmentation needs outlines")
        return np.array([points[0] - points[1] / 2, points[0] + points[1] / 2])


def _mask(outlines: list[_Outline], shape: Shape) -> NDArray[np.uint16]:
    """Where objects overlap, the smaller one shows."""
    # Drawn large, since OpenCV fills every pixel that an edge touches.
    scale = _DRAWING_SIDE // max(shape[:2]) | 1
    size = (shape.width * scale, shape.height * scale)
    ordered = sorted(outlines, key=lambda outline: -cv2.contourArea(outline[0].astype(np.float32)))
    canvas = painted(((points * size, kind + 1) for points, kind in ordered), np.zeros(size[::-1], np.uint16))
    return canvas[scale // 2 :: scale, scale // 2 :: scale]
