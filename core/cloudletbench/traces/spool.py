"""Collects converted frames on disk, so that a long recording need not fit in memory."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from cloudletbench.errors import InputError, RunError
from cloudletbench.limits import MAX_FRAME_BYTES, MAX_FRAMES, MAX_STEPS, MAX_TRACE_BYTES, format_size
from cloudletbench.traces.blocks import check_jpeg_pixels


class Spool:
    """After an error it still has the frames that came before."""

    def __init__(self, source: Path | str) -> None:
        self._source = source
        self._ends = [0]
        with self._explained():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def __len__(self) -> int:
        return len(self._ends) - 1

    def add(self, frame: bytes) -> None:
        end = self._ends[-1] + len(frame)
        if len(self) >= MAX_FRAMES or end > MAX_TRACE_BYTES:
            raise too_long(self._source)
        name = f"{self._source}: frame {len(self) + 1}"
        if len(frame) > MAX_FRAME_BYTES:
            raise InputError(f"{name} is over the limit of {format_size(MAX_FRAME_BYTES)}")
        check_jpeg_pixels(name, frame)
        with self._explained():
            left = memoryview(frame)
            while left:
                left = left[self._file.write(left) :]
        self._ends.append(end)

    def frames(self) -> list[memoryview]:
        """They outlive the spool."""
        if not len(self):
            return []
        with self._explained():
            content = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        return [content[start:end] for start, end in pairwise(self._ends)]

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot convert {self._source} in the temporary folder: {error.strerror}"
            ) from error


def too_long(source: Path | str) -> InputError:
    return InputError(
        f"{source}: the limit is {MAX_STEPS} steps, {MAX_FRAMES} frames and {format_size(MAX_TRACE_BYTES)}"
    )


def spool(source: Path, frames: Iterable[bytes]) -> list[memoryview]:
    with closing(Spool(source)) as kept:
        for frame in frames:
            kept.add(frame)
        return kept.frames()
