"""Follows the paths that a data set's own files hold, which were often written on another machine."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cloudletbench.traces.folders import plain_name

_MOST_PARTS = 200


class Paths:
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
