"""What an annotation file says, whatever its format, before it is matched with frames."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cloudletbench.text.files import FileError
from cloudletbench.traces.folders import plain_name


class Unrelated(FileError):
    """The file is about something else, as opposed to being annotations with a mistake."""


class Row(NamedTuple):
    where: int | str
    """Its line, or its place in JSON."""
    frame: str | int | float
    """A file's name, a frame's number, or a time in seconds."""
    values: Mapping[str, str]
    """By kind of answer. A box has its class as `label`."""
    corners: Sequence[float] | None = None
    """Left, top, right and bottom."""
    is_crowd: bool = False
    size: tuple[float, float] | None = None
    """The width and height that it states for its image."""


@dataclass
class Annotations:
    path: Path
    rows: list[Row]
    has_boxes: bool
    """Then a row without corners says that its frame has no object."""
    read_as: str
    is_coco: bool = False
    notes: list[str] = field(default_factory=list)

    def error(self, row: Row, reason: str) -> FileError:
        if isinstance(row.where, int):
            return FileError(self.path, row.where, reason)
        return FileError(self.path, None, f"{row.where}: {reason}")


def parts_of(name: str | Path) -> list[str]:
    """Of a path that a row gives, or of one on this machine. Both are then spelt alike."""
    text = plain_name(str(name)) if isinstance(name, Path) else unicodedata.normalize("NFC", name)
    return [part for part in re.split(r"[/\\]", text) if part not in ("", ".", "..")]


def place_of(row: Row) -> str:
    return f"line {row.where}" if isinstance(row.where, int) else row.where
