"""Images and clips in files and in arrays, read when they are asked for."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES
from cloudletbench.traces import pictures
from cloudletbench.traces.folders import plain_name
from cloudletbench.traces.pictures import (
    opened,
    orientation_of,
    read_file,
    same_aspect,
    turned_size,
    upright_pixels,
)
from cloudletbench.traces.video_files import Video, opened_video
from cloudletbench_vision.data.samples import Picture, Shape
from cloudletbench_vision.scenario import Image

FORMATS = (*pictures.FORMATS, "GIF")


def resized(image: NDArray[Any], shape: Shape) -> Image:
    """Takes grey or RGB, and gives RGB."""
    if image.shape[:2] != shape[:2]:
        shrinks = image.shape[0] * image.shape[1] > shape.height * shape.width
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        image = cv2.resize(image, (shape.width, shape.height), interpolation=method)
    return np.repeat(image[..., None], 3, axis=2) if image.ndim == 2 else np.array(image)


def upright_size(content: bytes, name: object) -> tuple[int, int]:
    with opened(content, name, FORMATS) as image:
        return turned_size((image.height, image.width), orientation_of(image))


def decoded(content: bytes, name: object, shape: Shape, labelled_at: tuple[int, int] | None = None) -> Image:
    with opened(content, name, FORMATS) as image:
        pixels = upright_pixels(image, on_white=True)
    if labelled_at and not same_aspect(labelled_at, pixels.shape[:2]):
        raise InputError(
            f"{name}: the image is {pixels.shape[1]}x{pixels.shape[0]}, but its labels are for "
            f"{labelled_at[1]}x{labelled_at[0]}; was it cropped or turned after it was labelled?"
        )
    return resized(pixels, shape)


@dataclass(frozen=True, slots=True)
class InFile:
    path: Path

    @property
    def identity(self) -> Hashable:
        return str(self.path)

    def content(self) -> bytes:
        return read_file(self.path)


@dataclass(frozen=True, slots=True)
class ImageFile(InFile):
    labelled_at: tuple[int, int] | None = None
    """The height and width that its labels state."""

    def size(self) -> tuple[int, int]:
        return upright_size(self.content(), self.path)

    def header(self) -> tuple[tuple[int, int], int]:
        """Its height and width as stored, and its orientation. It reads little of the file."""
        if not self.path.is_file():
            raise InputError(f"{self.path}: it is not a file, or it links to none")
        with opened(self.path, self.path, FORMATS) as image:
            return (image.height, image.width), orientation_of(image, header_only=True)

    def pixels(self, shape: Shape) -> Image:
        return decoded(self.content(), self.path, shape, self.labelled_at)


@dataclass(frozen=True, slots=True)
class ArrayRow:
    images: NDArray[np.uint8]
    row: int

    @property
    def identity(self) -> Hashable:
        return hashlib.sha256(self.content()).digest()

    def size(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]

    def pixels(self, shape: Shape) -> Image:
        return resized(self.images[self.row], shape)

    def content(self) -> bytes:
        return bytes(self.images[self.row].tobytes())


def identities(shown: Iterable[Picture]) -> dict[int, Hashable]:
    """By `id`. A file's copy under the same name, in whatever folder, has the file's identity."""
    found: dict[int, Hashable] = {}
    files: list[InFile] = []
    for picture in shown:
        if id(picture) not in found:
            found[id(picture)] = picture.identity
            files += [picture] if isinstance(picture, InFile) else []
    for namesakes in _alike(files, lambda file: plain_name(file.path.name)):
        for twins in _alike(namesakes, _size_of):
            found |= {id(file): hashlib.sha256(file.content()).digest() for file in twins}
    return found


def _alike(files: list[InFile], key: Callable[[InFile], Hashable]) -> list[list[InFile]]:
    groups: dict[Hashable, list[InFile]] = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return [group for group in groups.values() if len({file.path for file in group}) > 1]


def _size_of(file: InFile) -> int | None:
    return file.path.stat().st_size if os.access(file.path, os.R_OK) else None


def spread(available: int, shape: Shape) -> list[int]:
    """The middle frame of each of the equal parts of a clip."""
    wanted = shape.frames or 1
    return [(2 * part + 1) * available // (2 * wanted) for part in range(wanted)]


def _decode(video: Video, wanted: list[int], shape: Shape) -> dict[int, Image]:
    """From the start, since seeking is not exact in every container."""
    numbered = enumerate(video.frames())
    return {
        index: resized(video.pixels(frame, "rgb24"), shape) for index, frame in numbered if index in wanted
    }


@dataclass(frozen=True, slots=True)
class VideoFile(InFile):
    def size(self) -> tuple[int, int]:
        with opened_video(self.path) as video:
            for frame in video.frames():
                height, width, _ = video.pixels(frame, "rgb24").shape
                return height, width
        raise InputError(f"{self.path}: the video has no frames")

    def pixels(self, shape: Shape) -> Image:
        """Evenly in time. Only a video whose rate varies, or that misstates its length, is decoded twice."""
        with opened_video(self.path) as video:
            frames = _decode(video, spread(video.announced_frames, shape), shape)
            shown = video.timeline(whole=True).shown()
        wanted = [shown[tick] for tick in spread(len(shown), shape)]
        if not frames.keys() >= set(wanted):
            with opened_video(self.path) as video:
                frames = _decode(video, wanted, shape)
        return np.stack([frames[index] for index in wanted])

    def content(self) -> bytes:
        return read_file(self.path, MAX_TRACE_BYTES)


@dataclass(frozen=True, slots=True)
class FrameFiles:
    paths: tuple[Path, ...]

    @property
    def identity(self) -> Hashable:
        return self.paths[0]

    def size(self) -> tuple[int, int]:
        return ImageFile(self.paths[0]).size()

    def pixels(self, shape: Shape) -> Image:
        return np.stack([ImageFile(self.paths[i]).pixels(shape) for i in spread(len(self.paths), shape)])

    def content(self) -> bytes:
        return b"".join(map(read_file, self.paths))
