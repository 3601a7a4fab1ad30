"""Where a recording's annotation file is: the one that is named, or those that lie beside it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cloudletbench.traces.folders import LABEL_FOLDERS, plain_name

PLAIN_NAMES = (
    *("labels.csv", "annotations.csv", "_annotations.csv", "list.txt"),
    *("labels.json", "annotations.json", "_annotations.coco.json"),
)
_PLAIN_FOLDERS = ("images", "frames")


@dataclass(frozen=True)
class Search:
    name: str | None = None
    """Of the file that the user asks for."""
    first_frame_number: int | None = None
    root: Path | None = None
    """A claim or an unpacked archive. No file is taken from outside it."""
    files: tuple[Path, ...] = ()
    """What was found, the nearest first."""
    stems: tuple[str, ...] = ()
    """The recording's own names."""

    def around(self, given: Path, recording: Path, *, only_named: bool = False) -> Self:
        """With the files near a recording, which is the path that was given or lies inside it."""
        inside = [f for f in (recording, *recording.parents) if f.is_dir() and f.is_relative_to(given)]
        stems = (*self.stems, recording.name, *([] if recording.is_dir() else [recording.stem]))
        found: Iterator[Path] = iter(())
        if self.name and self.root:
            name = self.name.replace("\\", "/").lstrip("/")
            found = (folder / name for folder in (*inside, given.parent, self.root))
        elif self.name:
            found = iter([Path(self.name)])
        elif not only_named:
            found = _beside(recording, inside, stems)
        # One file may be reached by two ways.
        files = {os.path.realpath(file): file for file in (*filter(self._may_read, found), *self.files)}
        return replace(self, files=tuple(files.values()), stems=stems)

    def in_archive(self, folder: Path) -> Self:
        """A name that is relative to a manifest is not looked for in there."""
        return self if self.name and self.root is None else replace(self, root=folder)

    def _may_read(self, file: Path) -> bool:
        if self.root is None:
            return bool(self.name) or os.path.isfile(file)  # noqa: PTH113 (it never raises)
        return os.path.isfile(file) and file.resolve().is_relative_to(self.root.resolve())  # noqa: PTH113


def _beside(recording: Path, inside: list[Path], stems: tuple[str, ...]) -> Iterator[Path]:
    own = {plain_name(stem + suffix).casefold() for stem in stems for suffix in (".csv", ".json")}
    shares_parent = recording.parent in inside or recording.name.casefold() in _PLAIN_FOLDERS
    for folder in dict.fromkeys([*inside, recording.parent]):
        is_its_own = folder != recording.parent or shares_parent
        coco = (
            r"instances_.*\.json"
            if is_its_own
            else rf"instances_{re.escape(recording.name.casefold())}\.json"
        )
        names = own.union(PLAIN_NAMES if is_its_own else ())
        for name, entry in _entries(folder):
            if name in names:
                yield entry
            elif name in LABEL_FOLDERS:
                yield from (e for n, e in _entries(entry) if n in names or re.fullmatch(coco, n))


def _entries(folder: Path) -> list[tuple[str, Path]]:
    with suppress(OSError):  # The recording does not depend on it.
        return sorted((plain_name(entry.name).casefold(), entry) for entry in folder.iterdir())
    return []
