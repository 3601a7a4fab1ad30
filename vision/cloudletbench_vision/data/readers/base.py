"""What every reader is given, and the label forms that several of them share."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import opened, orientation_of, turned
from cloudletbench_vision.data.labels import class_key
from cloudletbench_vision.data.pictures import FORMATS, same_aspect
from cloudletbench_vision.data.readers.files import Folder, left_out, read_lines, read_text
from cloudletbench_vision.data.samples import Objects, Regions, Shape
from cloudletbench_vision.scenario import VOID, Task

_VOID_NAMES = {class_key(name) for name in ("void", "unlabelled", "unlabeled", "ignore", "__ignore__")}
_NAME_FILES = ("classes.txt", "class_names.txt", "obj.names", "classes.names", "labels.txt", "labelmap.txt")


@dataclass(frozen=True)
class Request:
    task: Task
    void: Collection[int] = ()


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


def mask_values(content: bytes, name: object) -> NDArray[np.uint16]:
    with opened(content, name, FORMATS) as image:
        if image.format in ("JPEG", "MPO"):
            raise InputError(f"{name}: JPEG blurs a mask's class numbers; save the masks as PNG")
        values = turned(np.asarray(image), orientation_of(image))
    if values.ndim == 3:
        colours = values[..., : 3 if values.shape[2] >= 3 else 1]
        if (colours != colours[..., :1]).any():
            raise InputError(f"{name}: this mask has colours; give each pixel its class's number instead")
        values = values[..., 0]
    if values.dtype.kind in "if" and (values != values.clip(0, 2**16 - 1).round()).any():
        raise InputError(
            f"{name}: a mask holds whole numbers from 0 to 65535; mark unlabelled pixels with 255"
        )
    return values.astype(np.uint16)


@dataclass
class MaskMaker:
    """Names the values of index masks."""

    request: Request
    names: Mapping[int, str] | None
    _found: list[tuple[dict[int, str], bool]] = field(default_factory=list)

    def regions(
        self, read: Callable[[], bytes], where: object, image_sizes: Sequence[tuple[int, int]]
    ) -> tuple[Regions, tuple[int, int]]:
        """With the mask's height and width, which must fit one of the image's: upright first."""
        values = mask_values(read(), where)
        height, width = values.shape
        if not any(same_aspect(values.shape, size) for size in image_sizes):
            raise InputError(
                f"{where}: the mask is {width}x{height}, and its image is "
                f"{image_sizes[0][1]}x{image_sizes[0][0]}"
            )
        present = np.flatnonzero(np.bincount(values.ravel())).tolist()
        names = {}
        for value in (value for value in present if value != VOID and value not in self.request.void):
            if self.names is not None and value not in self.names:
                raise InputError(
                    f"{where}: the value {value} has no class name; if it has none, list it in void"
                )
            name = str(value) if self.names is None else self.names[value]
            if class_key(name) not in _VOID_NAMES:
                names[value] = name
        self._found.append((names, VOID in present))
        return Regions(lambda shape: fitted(mask_values(read(), where), shape), names), (height, width)

    def finish(self) -> list[str]:
        """Black and white masks show two classes, not one class and void."""
        values = {value for names, _ in self._found for value in names}
        if values == {0} and VOID not in self.request.void and any(white for _, white in self._found):
            for names, white in self._found:
                names |= {VOID: (self.names or {}).get(1, "1")} if white else {}
            return ["its masks are black and white, so 255 is class 1."]
        if self.names is None and not self.request.void:
            return ["every mask value but 255 counts as a class; list unlabelled ones under void."]
        return []


def painted(
    polygons: Iterable[tuple[NDArray[np.float64], int]], canvas: NDArray[np.uint16]
) -> NDArray[np.uint16]:
    """Takes points in pixels, where a pixel's middle is at a half."""
    for points, value in polygons:
        cv2.fillPoly(canvas, [((points - 0.5) * 16).round().astype(np.int32)], (value,), shift=4)
    return canvas


def yolo_description(folder: Folder) -> tuple[Path, dict[str, Any]] | None:
    """A YAML file with the names of the classes."""
    for path in folder.ending({".yaml", ".yml"}):
        try:
            # As text, so that the classes `no` and `007` stay what they are.
            written = yaml.load(read_text(path), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: it is not YAML: {' '.join(str(error).split())}") from None
        if isinstance(written, dict) and isinstance(written.get("names"), dict | list):
            return path, written
    return None


def listed_class_names(folder: Folder) -> dict[int, str] | None:
    """From a data.yaml or classes.txt, here or further up in the data set."""
    for place in folder.upwards():
        if described := yolo_description(place):
            path, names = described[0], described[1]["names"]
            try:
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): name.strip() for number, name in pairs}
            except (ValueError, TypeError, AttributeError):
                raise InputError(f"{path}: names must be a list of names, or map numbers to them") from None
        if file := place.file(*_NAME_FILES):
            lines = [line for _, line in read_lines(file) if line != "__ignore__"]
            has_colours = file.name.lower() == "labelmap.txt"
            return {number: line.split(":")[0] if has_colours else line for number, line in enumerate(lines)}
    return None
