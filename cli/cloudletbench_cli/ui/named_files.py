"""Keeps the files that a manifest names inside the workspace."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.resources.base import FieldPath
from cloudletbench.resources.located import absolute
from cloudletbench_cli.ui.workspace import Workspace

_ELSEWHERE = {"claim", "template", "protocol", "metadata", "aliases", "nodeSelector"}
"""Nothing under these is a file of this machine."""
_PASSED_ON = {"parameters", "modelParameters"}
"""Arguments for a library, which may take any text for a path."""


def files_outside(
    document: dict[str, Any], folder: Path, workspace: Workspace, *, on_cluster: bool
) -> Iterator[tuple[FieldPath, str]]:
    """Each such field, with what to say. It opens no file, so it can come before validation."""
    for field, meaning, text in _texts(document, (), ()):
        if not _may_be_a_file(meaning):
            continue
        try:
            if meaning[-1] == "digest":
                workspace.wholly_inside(folder / "link-traces")
            elif not (on_cluster and "weights" in meaning):  # Those lie in the image.
                path = workspace.inside(absolute(text, folder))
                workspace.wholly_inside(_read_with(path) if "domains" in meaning else path)
        except (InputError, ValueError) as error:
            yield field, str(error)


def _texts(value: Any, field: FieldPath, meaning: FieldPath) -> Iterator[tuple[FieldPath, FieldPath, str]]:
    """`field` is where a text is written. In a sweep, `meaning` is the field that it is put in."""
    if isinstance(value, str):
        yield field, meaning, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, (*field, index), meaning)
    elif isinstance(value, dict):
        is_setting = "sweep" in meaning and isinstance(value.get("path"), str)
        for key, item in value.items():
            if not is_setting:
                yield from _texts(item, (*field, key), (*meaning, key))
            elif key != "path":
                yield from _texts(item, (*field, key), tuple(value["path"].split(".")))


def _may_be_a_file(meaning: FieldPath) -> bool:
    # A sweep names groups and pools, and one may be called anything.
    keys = [k for i, k in enumerate(meaning) if not (i and meaning[i - 1] in ("groups", "pools"))]
    if not meaning or not _ELSEWHERE.isdisjoint(keys):
        return False
    is_link_trace = meaning[-2:] == ("trace", "digest")
    return is_link_trace or meaning[-1] in ("path", "root") or not _PASSED_ON.isdisjoint(keys)


def _read_with(path: Path) -> Path:
    """A data set that is named by one of its files lies around that file."""
    if path.suffix == ".json" and path.parent.name == "annotations":
        return path.parent.parent
    return path.parent if path.suffix in (".json", ".yaml", ".yml") or "ubyte" in path.name else path
