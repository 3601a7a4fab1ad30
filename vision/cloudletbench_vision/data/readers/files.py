"""Folders, text files and paths, as data sets have them."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from cloudletbench.errors import InputError, reading
from cloudletbench.limits import MAX_FOLDER_DEPTH, MAX_LABEL_FILE_BYTES
from cloudletbench.text.files import decode
from cloudletbench.traces.folders import IMAGE_SUFFIXES, is_clutter, natural_key, plain_name
from cloudletbench.traces.pictures import read_file
from cloudletbench_vision.data.names import counted

PassesOver = Callable[[Sequence[str]], bool]
"""Tells by its path within the set whether a folder or an array is of no use, and need not be listed."""


@dataclass(frozen=True)
class Folder:
    """Lists itself once, in the order that a person would, and without an operating system's leavings."""

    path: Path
    parent: "Folder | None" = None
    """None at the top of the data set."""
    only: str | None = None
    """Where the manifest names one file."""
    config: str | None = None
    """Where it names the file that describes the others, such as a data.yaml."""
    passes_over: PassesOver | None = None

    @property
    def name(self) -> str:
        return plain_name(self.path.name)

    @cached_property
    def _entries(self) -> list[tuple[str, bool]]:
        with reading(self.path), os.scandir(self.path) as entries:
            found = [(e.name, e.is_dir()) for e in entries if self.only in (None, e.name)]
        visible = [entry for entry in found if not is_clutter(entry[0])]
        if self.passes_over:
            above = self.path.relative_to(self.top).parts
            parts = [entry for entry in visible if entry[1] or entry[0].endswith(".npy")]
            unused = {name for name, _ in parts if self.passes_over((*above, name))}
            visible = [entry for entry in visible if entry[0] not in unused]
        return sorted(visible, key=lambda entry: (natural_key(entry[0]), plain_name(entry[0]), entry[0]))

    @cached_property
    def files(self) -> list[Path]:
        return [self.path / name for name, is_folder in self._entries if not is_folder]

    @cached_property
    def folders(self) -> list["Folder"]:
        above = list(self.upwards())
        if len(above) > MAX_FOLDER_DEPTH:
            raise InputError(f"{self.top}: its folders lie over {MAX_FOLDER_DEPTH} deep")

        def leads_back(path: Path) -> bool:
            return path.is_symlink() and any(path.samefile(folder.path) for folder in above)

        paths = (self.path / name for name, is_folder in self._entries if is_folder)
        return [Folder(path, self, passes_over=self.passes_over) for path in paths if not leads_back(path)]

    @cached_property
    def images(self) -> list[Path]:
        return self.ending(IMAGE_SUFFIXES)

    def ending(self, suffixes: Collection[str]) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def file(self, *names: str) -> Path | None:
        """The first that exists, in any case."""
        return next(filter(None, (self._by_name.get(plain_name(name).lower()) for name in names)), None)

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        return {plain_name(path.name).lower(): path for path in reversed(self.files)}

    def find(self, relative: PurePosixPath) -> Path | None:
        """A file beneath it, also where a label file spells its case or accents as another system does."""
        if os.path.isfile(exact := self.path / relative):  # noqa: PTH113 (Path's raises for a long name.)
            return exact
        place: Folder | None = self
        for part in relative.parts[:-1]:
            place = place and place.folder(plain_name(part))
        return place.file(relative.name) if place else None

    def folder(self, *names: str) -> "Folder | None":
        return next((f for name in names for f in self.folders if f.name.lower() == name.lower()), None)

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    def upwards(self) -> Iterator["Folder"]:
        yield self
        if self.parent:
            yield from self.parent.upwards()

    @cached_property
    def top(self) -> Path:
        return self.parent.top if self.parent else self.path

    def key_of(self, path: Path) -> str:
        """What an image and its label file share, from their own folders."""
        return "/".join((*map(plain_name, path.relative_to(self.path).parts[:-1]), stem_of(path.name)))

    def name_of(self, path: Path) -> str:
        """From the top of the data set."""
        return plain_name(str(path).removeprefix(str(self.top)).lstrip("/"))


def read_text(path: Path) -> str:
    return decode(read_file(path, MAX_LABEL_FILE_BYTES), path)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Each with its number. Blank ones and comments are left out."""
    lines = enumerate((line.strip("\x1a \t\u00a0") for line in read_text(path).splitlines()), start=1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def stem_of(name: str) -> str:
    return plain_name(name.replace("\\", "/").rpartition("/")[2].rsplit(".", 1)[0])


def left_out(count: int, noun: str, reason: str) -> list[str]:
    return [f"left out {counted(count, noun)} {reason}."] if count else []


def unread_tables(folder: Folder) -> list[str]:
    """Or folders such as part_1 and part_2 would pass for classes, beside a table of the real ones."""
    names = map(folder.name_of, folder.ending({".csv", ".tsv", ".xlsx"})[:1])
    advice = "name it in path; it needs the columns filename and label"
    return [f"To read labels from {name}, {advice}." for name in names]


_MOST_PARTS = 200


class Paths:
    """Follows the paths that a data set's own files hold, which were often written on another machine."""

    def __init__(self, within: Path | None) -> None:
        """Nothing outside `within` is found."""
        self._within = within
        self._entries: dict[Path, dict[str, Path]] = {}
        self._located: dict[tuple[str, Sequence[Path]], Path] = {}
        self._written: dict[tuple[Path, Sequence[Path]], str] = {}

    def find(self, path: Path) -> Path | None:
        """Also where its case or accents are spelt as another system does."""
        path = Path(os.path.normpath(path))
        if (self._within and not path.is_relative_to(self._within)) or len(path.parts) > _MOST_PARTS:
            return None
        if os.path.exists(path):  # noqa: PTH110 (Path's raises for a long name.)
            return path
        if path.parent not in self._entries:
            parent = self.find(path.parent)
            inside = parent.iterdir() if parent and parent.is_dir() and os.access(parent, os.R_OK) else ()
            self._entries[path.parent] = {plain_name(entry.name).lower(): entry for entry in sorted(inside)}
        return self._entries[path.parent].get(plain_name(path.name).lower())

    def locate(self, written: str, bases: tuple[Path, ...]) -> Path | None:
        """From one of `bases`. If the set was moved, as much of the path's end as leads somewhere."""
        folder, _, name = _slashed(written).rpartition("/")
        if (known := self._located.get((folder, bases))) and (path := self.find(known / name)):
            return path
        if (path := next(filter(None, map(self.find, _readings(_slashed(written), bases))), None)) is None:
            return None
        if known:  # Its neighbours were found elsewhere, so this is a namesake.
            return None
        if _last_name(folder) not in ("", _last_name(path.parent.name)):
            # Only its bare name was found. Images of two folders cannot both have moved there.
            other = self._written.setdefault((path.parent, bases), folder)
            if other != folder:
                return None
        self._located[folder, bases] = path.parent
        return path


def _slashed(written: str) -> str:
    return written.replace("\\", "/").rstrip("/")


def _last_name(folder: str) -> str:
    return plain_name(folder.rpartition("/")[2]).lower().strip(".")


def _readings(written: str, bases: Sequence[Path]) -> list[Path]:
    parts = [part for part in re.split("/+", written) if part not in ("", ".", "..")][-_MOST_PARTS:]
    endings = [Path(*parts[start:]) for start in range(len(parts))]
    # Darknet and many scripts run one folder above their lists.
    return [base / path for path in (Path(written), *endings) for base in bases] + [bases[0].parent / written]
