"""Reads the length-prefixed blocks that trace files and EdgeDroid's step files both consist of."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import ValidationError

from cloudletbench.errors import InputError, reading
from cloudletbench.limits import MAX_FRAME_BYTES, MAX_HEADER_BYTES, MAX_TRACE_BYTES, check_pixels, format_size
from cloudletbench.records import Record

JPEG_START = b"\xff\xd8\xff"
_START_OF_FRAME = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}


def jpeg_size(jpeg: bytes | memoryview) -> tuple[int, int] | None:
    """Its width and height, if its header gives them."""
    at = 2
    while at + 9 <= len(jpeg) and jpeg[at] == 0xFF:
        if jpeg[at + 1] in _START_OF_FRAME:
            height, width = struct.unpack_from("!HH", jpeg, at + 5)
            return width, height
        at += 1 if jpeg[at + 1] == 0xFF else 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return None


def check_jpeg_pixels(name: object, jpeg: bytes | memoryview) -> None:
    if size := jpeg_size(jpeg):
        check_pixels(name, *size)


_Header = TypeVar("_Header", bound=Record)


@contextmanager
def opened_file(path: Path) -> Iterator[BinaryIO]:
    """What keeps it from being read becomes an InputError."""
    with reading(path), path.open("rb") as file:
        if file.read(64).startswith(b"version https://git-lfs"):
            raise InputError(f"{path}: this is only a Git LFS pointer; run `git lfs pull`")
        file.seek(0)
        yield file


def recording_size(path: Path) -> int:
    """Refuses all but a file with something in it."""
    with reading(path):
        if not path.is_file():
            problem = "it is not a file" if path.exists() else "there is no such file or folder"
            raise InputError(f"{path}: {problem}")
        if not (size := path.stat().st_size):
            raise InputError(f"{path}: the file is empty")
    return size


class BlockReader:
    """Hands out views of a mapped file, so that every process on a machine shares one copy of it."""

    def __init__(self, path: Path, *, mapped: bool = True) -> None:
        self._path = path
        self._position = 0
        if recording_size(path) > MAX_TRACE_BYTES:
            raise self.mistake(f"it is larger than the limit of {format_size(MAX_TRACE_BYTES)}")
        with opened_file(path) as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
        self.content = memoryview(content)

    @property
    def remaining(self) -> int:
        return len(self.content) - self._position

    def mistake(self, message: str) -> InputError:
        return InputError(f"{self._path}: {message}")

    def starts_with(self, prefix: bytes) -> bool:
        return self.content[: len(prefix)] == prefix

    def skip(self, expected: bytes) -> bool:
        """Passes over it, if it comes next."""
        found = self.content[self._position : self._position + len(expected)] == expected
        self._position += len(expected) * found
        return found

    def take(self, size: int, what: str) -> memoryview:
        if size > self.remaining:
            raise self.mistake(f"the file is cut short in {what}; copy or download it again")
        self._position += size
        return self.content[self._position - size : self._position]

    def number(self, what: str) -> int:
        return int.from_bytes(self.take(4, what))

    def version(self, magic: bytes, known: int) -> None:
        """Passes over the magic, and the format version that follows it."""
        self.take(len(magic), "its header")
        if (version := self.number("its header")) != known:
            raise self.mistake(
                f"it has format version {version}, and this release reads {known}; upgrade cloudletbench"
            )

    def header(self, model: type[_Header]) -> _Header:
        size = self.number("its header")
        if size > MAX_HEADER_BYTES:
            raise self.mistake("it does not start with a trace's header")
        try:
            return model.from_json(bytes(self.take(size, "its header")))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            field = ".".join(map(str, error["loc"]))
            raise self.mistake(f"its header is damaged: {field}{': ' * bool(field)}{error['msg']}") from None

    def frame(self, what: str) -> memoryview:
        size = self.number(what)
        if size > MAX_FRAME_BYTES:
            raise self.mistake(f"{what} is damaged, or over the limit of {format_size(MAX_FRAME_BYTES)}")
        frame = self.take(size, what)
        if frame[: len(JPEG_START)] != JPEG_START:
            raise self.mistake(f"{what} is not a JPEG")
        check_jpeg_pixels(f"{self._path}: {what}", frame)
        return frame
