"""Clips in video files and in folders of frames."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES
from cloudletbench.traces.pictures import read_file
from cloudletbench.traces.video_files import Video, opened_video
from cloudletbench_vision.data.pictures import ImageFile, InFile, resized
from cloudletbench_vision.data.samples import Shape
from cloudletbench_vision.scenario import Image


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
