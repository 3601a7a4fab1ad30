"""The folder that the page was started in. Neither it, nor a file that a manifest names, leaves it."""

import functools
import itertools
import operator
import os
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError, writing
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.data_sets import DATA_FOLDER, PLACES, chosen_data_folder
from cloudletbench.resources.located import absolute
from cloudletbench.results import layout
from cloudletbench.traces.sources import conversations_at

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
                    if not path.is_symlink() and path.is_file() and path.read_bytes() == content:
                        break
        return path

    def new_results_folder(self, stem: str) -> Path:
        return next(path for path in _numbered(self.inside("results"), stem) if not os.path.lexists(path))


def _numbered(folder: Path, stem: str, suffix: str = "") -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in itertools.count(2))


def _is_listed(entry: os.DirEntry[str]) -> bool:
    """A name that is not UTF-8 could not be sent to the page."""
    return entry.name.isprintable() and not (entry.is_symlink() or entry.name.startswith("."))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:  # Whoever needs to read it says why it cannot.
        return []


_ELSEWHERE = {"claim", "template", "protocol", "metadata", "aliases", "nodeSelector"}
"""Nothing under these is a file of this machine, but for a descriptor set."""
_NAMED = ("groups", "pools")
"""After these comes an index or, in a sweep, a name, which may be anything."""
_CONVERSATIONS = ("spec", "conversations", "path")
_PASSED_ON = {"parameters", "modelParameters"}
"""Arguments for a library, which may take any text for a path."""


def files_outside(
    document: dict[str, Any], folder: Path, workspace: Workspace, *, on_cluster: bool
) -> Iterator[tuple[FieldPath, str]]:
    """Each such field, with what to say. It opens no file outside, so it can come before validation."""
    for field, meaning, text in _texts(document, (), ()):
        if _is_in_data_folder(document, field):
            text = f"{DATA_FOLDER}/{text}"
        elif not _may_be_a_file(meaning):
            continue
        try:
            if meaning[-1] == "digest":
                workspace.wholly_inside(folder / "link-traces")
            elif not (on_cluster and "weights" in meaning):  # Those lie in the image.
                path = workspace.inside(absolute(text, folder))
                workspace.wholly_inside(_read_with(path) if "domains" in meaning else path)
                if field == _CONVERSATIONS:
                    _check_media(path, document["spec"]["conversations"].get("first"), workspace)
        except (InputError, ValueError) as error:
            yield field, str(error)


def _check_media(conversations: Path, first: object, workspace: Workspace) -> None:
    """Questions name images and audio files of their own."""
    count = first if isinstance(first, int) and first > 0 else None
    for file in conversations_at(conversations, first=count, root=workspace.root, cache=default_cache())[0]:
        workspace.inside(file)


def _texts(value: Any, field: FieldPath, meaning: FieldPath) -> Iterator[tuple[FieldPath, FieldPath, str]]:
    """`field` is where a text is written. In a sweep, `meaning` is the field that it is put in."""
    if isinstance(value, str):
        yield field, meaning, value
    elif isinstance(value, list):
        is_named = bool(meaning) and meaning[-1] in _NAMED
        for index, item in enumerate(value):
            yield from _texts(item, (*field, index), (*meaning, index) if is_named else meaning)
    elif isinstance(value, dict):
        is_setting = "sweep" in meaning and isinstance(value.get("path"), str)
        for key, item in value.items():
            if not is_setting:
                yield from _texts(item, (*field, key), (*meaning, key))
            elif key != "path":
                yield from _texts(item, (*field, key), tuple(value["path"].split(".")))


def _is_in_data_folder(document: Any, field: FieldPath) -> bool:
    """A data folder that the environment names is the user's own choice, as the cache is."""
    if field[:2] != ("spec", "domains") or field[-1] != "dataset" or chosen_data_folder():
        return False
    data_set = functools.reduce(operator.getitem, field[:-1], document)
    return isinstance(field[-2], int) and not any(data_set.get(place) for place in PLACES)


def _may_be_a_file(meaning: FieldPath) -> bool:
    keys = [k for i, k in enumerate(meaning) if not (i and meaning[i - 1] in _NAMED)]
    if meaning[-2:] == ("descriptorSet", "path"):
        return True
    if not meaning or not _ELSEWHERE.isdisjoint(keys):
        return False
    is_link_trace = meaning[-2:] == ("trace", "digest")
    is_path = meaning[-1] in ("path", "root") and keys[-2:] != ["metrics", "path"]
    return is_link_trace or is_path or not _PASSED_ON.isdisjoint(keys)


def _read_with(path: Path) -> Path:
    """A data set that is named by one of its files lies around that file."""
    if path.suffix == ".json" and path.parent.name == "annotations":
        return path.parent.parent
    return path.parent if path.suffix in (".json", ".yaml", ".yml") or "ubyte" in path.name else path
