"""The folder that the page was started in. The page reads and writes only below it."""

import filecmp
import itertools
import os
import shutil
import tempfile
from collections import deque
from collections.abc import AsyncIterable, Iterator
from functools import partial
from pathlib import Path

from cloudletbench.errors import InputError, writing
from cloudletbench.files import replacing
from cloudletbench.results import layout

_DEEPEST = 5
_MOST_FOLDERS = 5000


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def inside(self, path: str | Path) -> Path:
        """Where the path really leads. Raises InputError if that is outside."""
        try:
            real = Path(os.path.realpath(self.root / path))
        except ValueError:
            raise InputError(f"{str(path)!r} is not a path") from None
        if not real.is_relative_to(self.root):
            raise InputError(
                f"{self.name_of(self.root / path)} leads outside {self.root}, and the page stays below that "
                "folder; start `cloudletbench ui` higher up, or use the command line"
            )
        return real

    def wholly_inside(self, path: str | Path) -> Path:
        """For a folder that is read whole: no link in it may lead outside either."""
        top = self.inside(path)
        waiting, seen = [top], {top}
        while waiting:
            for entry in _entries(waiting.pop()):
                if entry.is_symlink() or entry.is_dir():
                    real = self.inside(entry.path)
                    if real not in seen and real.is_dir():
                        seen.add(real)
                        waiting.append(real)
        return top

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def folders(self) -> Iterator[tuple[Path, list[str]]]:
        """With their files' names, nearest first. It enters no link, no hidden folder and no results."""
        waiting = deque([self.root])
        for _ in range(_MOST_FOLDERS):
            if not waiting:
                return
            folder = waiting.popleft()
            entries = list(filter(_is_listed, _entries(folder)))
            files = sorted(entry.name for entry in entries if entry.is_file())
            yield folder, files
            is_deepest = len(folder.relative_to(self.root).parts) == _DEEPEST
            if not (is_deepest or layout.PROVENANCE in files or "pyvenv.cfg" in files):
                waiting += sorted(Path(entry.path) for entry in entries if entry.is_dir())

    def save(self, folder: Path, stem: str, text: str, *, private: bool = False) -> Path:
        """As STEM.yaml or, where that holds something else, as STEM-2.yaml and so on."""
        content = text.encode()
        opener = partial(os.open, mode=0o600 if private else 0o666)
        with writing(folder):
            for path in _numbered(folder, stem, ".yaml"):
                try:
                    with open(path, "xb", opener=opener) as file:
                        file.write(content)
                    break
                except FileExistsError:
                    if _holds(path, content):
                        break
        return path

    def saved(self, folder: Path, stem: str, text: str) -> Path | None:
        """The file that `save` would find."""
        taken = itertools.takewhile(os.path.lexists, _numbered(folder, stem, ".yaml"))
        return next((path for path in taken if _holds(path, text.encode())), None)

    async def receive(self, folder: Path, name: str, chunks: AsyncIterable[bytes]) -> Path:
        """Under a name that is free. A file that is cut short is not kept."""
        if "/" in name or not name.isprintable() or name.startswith(".") or not name:
            raise InputError(f"{name!r} cannot be the name of a file here")
        with writing(folder), tempfile.NamedTemporaryFile(dir=folder, prefix=".cloudletbench-") as upload:
            async for chunk in chunks:
                upload.write(chunk)
            upload.flush()
            for path in _numbered(folder, Path(name).stem, Path(name).suffix):
                if not os.path.lexists(path):
                    upload.seek(0)
                    with replacing(path) as file:
                        shutil.copyfileobj(upload, file)
                    break
                if path.is_file() and not path.is_symlink() and filecmp.cmp(upload.name, path, shallow=False):
                    break
        return path

    def new_results_folder(self, stem: str) -> Path:
        return next(path for path in _numbered(self.inside("results"), stem) if not os.path.lexists(path))


def _numbered(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in itertools.count(2))


def _holds(path: Path, content: bytes) -> bool:
    return not path.is_symlink() and path.is_file() and path.read_bytes() == content


def _is_listed(entry: os.DirEntry[str]) -> bool:
    """A name that is not UTF-8 could not be sent to the page."""
    return entry.name.isprintable() and not (entry.is_symlink() or entry.name.startswith("."))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:  # Whoever needs to read it says why it cannot.
        return []
