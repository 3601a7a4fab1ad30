"""The files that a manifest names: whether they stay in the workspace, and which to bring along."""

import contextlib
import functools
import operator
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.data_sets import DATA_FOLDER, PLACES, chosen_data_folder
from cloudletbench.resources.located import absolute
from cloudletbench.resources.traceset import Recording
from cloudletbench.traces.sources import conversations_at, locate
from cloudletbench_cli.ui.workspace import Workspace

_ELSEWHERE = {"claim", "template", "protocol", "metadata", "aliases", "nodeSelector"}
"""Nothing under these is a file of this machine, but for a descriptor set."""
_NAMED = ("groups", "pools")
"""After these comes an index or, in a sweep, a name, which may be anything."""
_CONVERSATIONS = ("spec", "conversations", "path")
_RELATIVE = re.compile(r"(\./)?\w[^\0]{0,200}")
_PASSED_ON = {"parameters", "modelParameters"}
"""Arguments for a library, which may take any text for a path."""


def files_outside(
    document: dict[str, Any], folder: Path, workspace: Workspace, *, on_cluster: bool
) -> Iterator[tuple[FieldPath, str]]:
    """Each such field, with what to say. It opens no file outside, so it can come before validation."""
    for field, meaning, text in _paths(document):
        try:
            if meaning[-1] == "digest":
                workspace.wholly_inside(folder / "link-traces")
            elif not (on_cluster and "weights" in meaning):  # Those lie in the image.
                path = workspace.inside(absolute(text, folder))
                workspace.wholly_inside(_read_with(path) if "domains" in meaning else path)
                if field == _CONVERSATIONS:
                    for file in _media(path, document, workspace):
                        workspace.inside(file)
        except (InputError, ValueError) as error:
            yield field, str(error)


def needed_files(documents: list[Any], folder: Path, workspace: Workspace) -> list[str]:
    """Those that are there, relative to the folder unless the manifest gives the whole path."""
    names: list[str] = []
    for document in documents:
        for field, meaning, text in _paths(document):
            path = Path(absolute(text, folder))
            if meaning[-1] == "digest":
                path = folder / "link-traces"
            elif meaning[-1] == "pidFile":
                continue
            found = [_read_with(path) if "domains" in meaning else path]
            with contextlib.suppress(InputError):  # The check tells of it.
                if field == _CONVERSATIONS:
                    found += _media(path, document, workspace)
                elif meaning[-2:] == ("recording", "path"):
                    found += locate(Recording(path=str(path))).annotations.files
            names += [
                str(file) if text.startswith(("/", "~")) else os.path.relpath(file, folder) for file in found
            ]
        names += _programs(document)
    present = [name for name in dict.fromkeys(names) if os.path.lexists(folder / name)]
    return [name for name in present if not any(name.startswith(f"{other}/") for other in present)]


def _programs(document: Any) -> Iterator[str]:
    """What may be the user's own code: a word of a command, or a module that is imported."""
    for _, meaning, text in _texts(document, (), ()):
        words = text.split() if meaning[-1:] == ("command",) else []
        yield from (word for word in [text, *words] if words and _RELATIVE.fullmatch(word))
        if meaning[-1:] in (("command",), ("import",), ("model",)):
            for module in re.findall(r"(?:^|\s)([A-Za-z_]\w*)[\w.]*(?::\w+|$)", text):
                yield from (module, f"{module}.py")


def _paths(document: Any) -> Iterator[tuple[FieldPath, FieldPath, str]]:
    for field, meaning, text in _texts(document, (), ()):
        if _is_in_data_folder(document, field):
            yield field, meaning, f"{DATA_FOLDER}/{text}"
        elif _may_be_a_file(meaning):
            yield field, meaning, text


def _media(conversations: Path, document: Any, workspace: Workspace) -> list[Path]:
    """Questions name images and audio files of their own."""
    first = document["spec"]["conversations"].get("first")
    count = first if isinstance(first, int) and first > 0 else None
    return conversations_at(conversations, first=count, root=workspace.root, cache=default_cache())[0]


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
    is_path = meaning[-1] in ("path", "root", "annotations", "pidFile") and keys[-2:] != ["metrics", "path"]
    return is_link_trace or is_path or not _PASSED_ON.isdisjoint(keys)


def _read_with(path: Path) -> Path:
    """A data set that is named by one of its files lies around that file."""
    if path.suffix == ".json" and path.parent.name == "annotations":
        return path.parent.parent
    return path.parent if path.suffix in (".json", ".yaml", ".yml") or "ubyte" in path.name else path
