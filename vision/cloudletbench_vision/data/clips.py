"""Clips in video files and in folders of frames."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cloudletbench.errors import InputError
from cloudletbench.traces.limits import MAX_TRACE_BYTES
from cloudletbench.traces.pictures import read_file
from cloudletbench.traces.video import announced_frames, check_whole, opened_video
from cloudletbench_vision.data.pictures import ImageFile, InFile, resized
from cloudletbench_vision.data.samples import Shape
from cloudletbench_vision.scenario import Image


def spread(available: int, shape: Shape) -> list[int]:
    """The middle frame of each of the equal parts of a clip."""
    wanted = shape.frames or 1
    return [(2 * part + 1) * available // (2 * wanted) for part in range(wanted)]


@dataclass(frozen=True, slots=True)
class VideoFile(InFile):
    def size(self) -> tuple[int, int]:
        with opened_video(self.path) as capture:
            if not (read := capture.read())[0]:
                raise InputError(f"{self.path}: the video has no frames")
            return read[1].shape[0], read[1].shape[1]

    def pixels(self, shape: Shape) -> Image:
        with opened_video(self.path) as capture:
            announced = announced_frames(capture)
        frames, count = self._decode(announced, shape)
        check_whole(self.path, count, announced)
        if count != announced:
            frames, _ = self._decode(count, shape)
        return np.stack([frames[index] for index in spread(count, shape)])

    def _decode(self, length: int, shape: Shape) -> tuple[dict[int, Image], int]:
        """From the start, since seeking is not exact in every container."""
        wanted, frames, count = set(spread(length, shape)), {}, 0
        with opened_video(self.path) as capture:
            while capture.grab():
                if count in wanted:
                    frames[count] = resized(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB), shape)
                count += 1
        return frames, count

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
