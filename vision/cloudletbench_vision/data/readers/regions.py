"""Masks in which each pixel is its class's number, read or drawn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import opened, orientation_of, turned
from cloudletbench_vision.data.labels import class_key
from cloudletbench_vision.data.pictures import FORMATS, same_aspect
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.samples import Regions, Shape
from cloudletbench_vision.scenario import VOID

_VOID_NAMES = {class_key(name) for name in ("void", "unlabelled", "unlabeled", "ignore", "__ignore__")}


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
