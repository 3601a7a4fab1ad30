"""Finds out what the values in a set's masks mean: classes, void, or black and white with grey between."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.traces.pictures import opened, orientation_of, read_file, same_aspect, turned
from cloudletbench_vision.data.names import class_key
from cloudletbench_vision.data.pictures import FORMATS, ImageFile
from cloudletbench_vision.data.readers.base import Request, fitted
from cloudletbench_vision.data.samples import Regions, Shape
from cloudletbench_vision.scenario import VOID

_VOID_NAMES = {class_key(name) for name in ("void", "unlabelled", "unlabeled", "ignore", "__ignore__")}
_WHITE, _HALF = 255, 128
_NOISE = 3
"""How far JPEG moves a flat area, down to a quality of about 20."""
_RINGING = 32
"""How far it moves pixels near an edge, and their colours apart."""
_FLAT_SHARE = 0.1
"""A value covers areas if this share of its pixels have only their like around them."""
_MANY_GREYS = 16


class _Mask(NamedTuple):
    values: NDArray[np.uint16]
    is_jpeg: bool
    is_tinted: bool


def _decoded(content: bytes, name: object) -> _Mask:
    with opened(content, name, FORMATS) as image:
        values = turned(np.asarray(image), orientation_of(image))
        is_jpeg, has_alpha = image.format in ("JPEG", "MPO"), image.mode in ("LA", "RGBA")
    tint = 0
    if values.ndim == 3:
        colours = values[..., : 3 if values.shape[2] >= 3 else 1]
        if has_alpha and (colours == colours[0, 0]).all() and (values[..., -1] < _WHITE).any():
            colours = values[..., -1:]  # One colour, painted on a transparent layer
        if (tint := int(np.ptp(colours, axis=2).max())) > _RINGING:
            raise _has_colours(name)
        values = colours[..., 0]
    if values.dtype.kind in "if" and (values != values.clip(0, 2**16 - 1).round()).any():
        raise InputError(
            f"{name}: a mask holds whole numbers from 0 to 65535; mark unlabelled pixels with 255"
        )
    return _Mask(values.astype(np.uint16), is_jpeg, tint > 0)


def _has_colours(name: object) -> InputError:
    return InputError(f"{name}: this mask has colours; give each pixel its class's number instead")


def _counts(values: NDArray[np.uint16]) -> dict[int, int]:
    counts = np.bincount(values.ravel())
    return {int(value): int(counts[value]) for value in np.flatnonzero(counts)}


@dataclass
class MaskMaker:
    """Its regions have their names only after `finish`, since one mask does not show what the values mean."""

    request: Request
    names: Mapping[int, str] | None
    _masks: list[tuple[object, NDArray[np.uint16], dict[int, str]]] = field(default_factory=list)
    _pixels: Counter[int] = field(default_factory=Counter)
    _flat_pixels: Counter[int] = field(default_factory=Counter)
    _jpeg: object = None
    _tinted: object = None
    _threshold: int | None = None
    _void: set[int] = field(default_factory=set)

    @property
    def values(self) -> set[int]:
        return set(self._pixels)

    def labelled(self, image: Path, mask: Path) -> tuple[ImageFile, Regions]:
        picture = ImageFile(image)
        regions, size = self.regions(partial(read_file, mask), mask, [picture.size(), picture.header()[0]])
        return ImageFile(image, size), regions

    def regions(
        self, read: Callable[[], bytes], where: object, image_sizes: Sequence[tuple[int, int]]
    ) -> tuple[Regions, tuple[int, int]]:
        """With the mask's height and width, which must fit one of the image's: upright first."""
        values, is_jpeg, is_tinted = _decoded(read(), where)
        height, width = values.shape
        if not any(same_aspect(values.shape, size) for size in image_sizes):
            raise InputError(
                f"{where}: the mask is {width}x{height}, and its image is "
                f"{image_sizes[0][1]}x{image_sizes[0][0]}"
            )
        counts = _counts(values)
        self._pixels.update(counts)
        if not counts.keys() <= {0, _WHITE}:
            self._jpeg = self._jpeg or (where if is_jpeg else None)
            if self._may_be_binary:
                is_flat = cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
                self._flat_pixels.update(_counts(values[is_flat]))
        self._tinted = self._tinted or (where if is_tinted else None)
        names: dict[int, str] = {}
        self._masks.append((where, np.fromiter(counts, np.uint16), names))
        return Regions(partial(self._fitted, read, where), names), (height, width)

    def _fitted(self, read: Callable[[], bytes], where: object, shape: Shape) -> NDArray[np.uint16]:
        values = fitted(_decoded(read(), where).values, shape)
        if self._threshold is None:
            return values
        return np.where(np.isin(values, list(self._void)), VOID, values >= self._threshold).astype(np.uint16)

    @property
    def _may_be_binary(self) -> bool:
        return (len(self.names or self.request.class_names or ()) or self.request.known_classes) <= 2

    def finish(self, usual_void: Collection[int] = ()) -> list[str]:
        """`usual_void` is what this data set is known to leave unscored. The manifest's list replaces it."""
        self._void = {value for value in self.values if class_key(self._given_name(value)) in _VOID_NAMES}
        self._void.update(usual_void if self.request.void is None else self.request.void)
        scored = self.values - self._void
        if self.request.mask_threshold is not None:
            self._name_two_classes(self.request.mask_threshold)
            return []
        if scored == {0, _WHITE} and not self._tinted and self.request.known_classes <= 2:
            self._name_two_classes(_WHITE)
            return ["its masks are black and white, so 255 is class 1."]
        if self._is_blurred_black_and_white(scored - {0, _WHITE}):
            self._name_two_classes(_HALF)
            return [f"its masks are black and white with grey between, so {_HALF} and above is class 1."]
        if self._tinted:
            raise _has_colours(self._tinted)
        if self._jpeg:
            raise InputError(
                f"{self._jpeg}: JPEG blurs a mask's class numbers; save the masks as PNG or, if they show "
                "two classes, set maskThreshold"
            )
        is_named = self.names or self.request.class_names or self.request.known_classes
        if is_named or self._void or self.request.void is not None:
            named = self.names or {}
            self._name_values(white_is_void=_WHITE not in named or len(named) > _WHITE)
            return []
        steps = np.linspace(0, _WHITE, len(scored))
        if len(scored) > 2 and _WHITE in scored and np.allclose(sorted(scored), steps, atol=1):
            self._name_values(white_is_void=False)
            return [
                "its masks go from black to white in even steps, so 255 is a class, unless void lists it."
            ]
        self._name_values(white_is_void=True)
        return ["every mask value but 255 counts as a class; list unlabelled ones under void."]

    def _is_blurred_black_and_white(self, greys: set[int]) -> bool:
        """A class covers areas, whereas the greys of smoothing and of JPEG lie along edges."""
        if not self._may_be_binary or not _HALF < max(self.values, default=0) <= _WHITE:
            return False
        areas = {grey for grey in greys if self._flat_pixels[grey] >= _FLAT_SHARE * self._pixels[grey]}
        edges = greys - areas
        if not (self._jpeg or (len(edges) > len(areas) and max(edges) > _HALF)):
            return False
        grey_pixels = sum(self._pixels[grey] for grey in greys if _RINGING <= grey <= _WHITE - _RINGING)
        is_noise = all(min(grey, _WHITE - grey) <= _NOISE for grey in areas)
        if is_noise and 4 * grey_pixels < self._pixels.total():
            return True
        if len(edges) >= _MANY_GREYS and not self._jpeg:
            where = max(self._masks, key=lambda mask: len(mask[1]))[0]
            raise InputError(
                f"{where}: the masks have {len(greys)} greys, which look like shades and not like classes; "
                "set maskThreshold to make two classes of them, or name each value in classNames"
            )
        return False

    def _name_two_classes(self, threshold: int) -> None:
        self._threshold = threshold
        given = self.names or {}
        both = (given.get(0, "0"), given.get(_WHITE) or given.get(1, "1"))
        for _, values, names in self._masks:
            numbers = {int(value >= threshold) for value in values.tolist() if value not in self._void}
            names |= {number: both[number] for number in sorted(numbers)}

    def _name_values(self, *, white_is_void: bool) -> None:
        void = self._void | {_WHITE} if white_is_void else self._void
        for where, values, names in self._masks:
            for value in (value for value in values.tolist() if value not in void):
                if self.names is not None and value not in self.names:
                    raise InputError(
                        f"{where}: the value {value} has no class name; if it has none, list it in void"
                    )
                names[value] = str(value) if self.names is None else self.names[value]

    def _given_name(self, value: int) -> str:
        in_manifest = self.request.class_names or ()
        return (self.names or {}).get(value) or (in_manifest[value] if value < len(in_manifest) else "")
