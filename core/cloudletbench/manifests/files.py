"""The files that a command's arguments name, and what they hold."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.manifests.documents import MAX_MANIFEST_BYTES
from cloudletbench.manifests.edgedroid import CONFIG_NAMES, config_in
from cloudletbench.manifests.edgedroid.config import read_config
from cloudletbench.manifests.edgedroid.conversion import convert
from cloudletbench.results import layout
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.files import read_record
from cloudletbench.text.files import FileError, check_size, decode, read_bytes

STANDARD_INPUT = Path("-")
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

_EDGEDROID_KEY = re.compile(r'"(experiment_id|num_clients|trace_root_url)"\s*:')
_COCO_KEY = re.compile(rb'"(file_name|image_id)"\s*:')


@dataclass(frozen=True)
class ManifestFile:
    name: str
    """As mistakes give it."""
    content: bytes
    folder: Path
    """Where its relative paths start."""
    notes: list[str] = field(default_factory=list)
    origin: Path | None = None
    """For a results folder's manifests: the folder of those that were run."""


def files_at(path: Path) -> list[Path]:
    """A folder's manifests, or else the path itself. Raises InputError."""
    try:
        if path == STANDARD_INPUT or not path.is_dir():
            return [path]
        entries = (entry for entry in path.iterdir() if not entry.name.startswith(".") and not entry.is_dir())
        files = sorted(entry for entry in entries if entry.suffix.lower() in MANIFEST_SUFFIXES)
        if (config := config_in(path)) and all(file.suffix == ".json" for file in files):
            return [config]  # The JSON beside it is EdgeDroid's statistics.
        files = [file for file in files if file.name not in CONFIG_NAMES and not _is_coco(file)]
    except OSError as error:
        raise FileError(path, None, error.strerror or str(error)) from None
    if not files:
        raise FileError(path, None, "the folder has no .yaml, .yml or .json file")
    return files


def _is_coco(file: Path) -> bool:
    """A recording's annotations may lie beside the manifests."""
    if file.suffix.lower() != ".json" or not file.is_file():
        return False
    with suppress(OSError), file.open("rb") as opened:  # Reading it as a manifest reports that.
        start = opened.read(2**20).replace(b"\0", b"")
        return _COCO_KEY.search(start) is not None and b'"kind"' not in start
    return False


def read_manifest(path: Path, *, is_named: bool) -> ManifestFile:
    """Raises InputError. A file that is not named was only found in a folder."""
    if path == STANDARD_INPUT:
        content = sys.stdin.buffer.read(MAX_MANIFEST_BYTES + 1) if sys.stdin else b""
        check_size(path, len(content), limit=MAX_MANIFEST_BYTES, noun="a manifest")
        return ManifestFile("<stdin>", content, Path.cwd())
    if path.suffix.lower() == ".toml" or path.name in CONFIG_NAMES:
        return _converted(path)
    content = read_bytes(path, limit=MAX_MANIFEST_BYTES, noun="a manifest")
    if is_named and path.suffix.lower() == ".json":
        text = decode(content, path)
        if _EDGEDROID_KEY.search(text) and '"kind"' not in text:
            return _converted(path)
    if path.name == layout.MANIFESTS and (origin := _origin(path.parent)):
        if os.path.isdir(origin):  # noqa: PTH112 (it never raises)
            return ManifestFile(str(path), content, path.absolute().parent, origin=origin)
        gone = f"{path} was first run in {origin}, which is not here. Put any code of your own beside it."
        return ManifestFile(str(path), content, path.absolute().parent, [gone])
    # A pipe, such as <(helm template ...), lies in no folder of the user's.
    return ManifestFile(str(path), content, path.absolute().parent if path.is_file() else Path.cwd())


def _origin(results: Path) -> Path | None:
    try:
        provenance = read_record(Provenance, results / layout.PROVENANCE)
    except InputError:
        return None
    return Path(provenance.manifest_folder) if provenance and provenance.manifest_folder else None


def _converted(path: Path) -> ManifestFile:
    conversion = convert(read_config(path), folder=path.parent)
    # Mistakes then name lines of what this command prints.
    name = f"<cloudletbench edgedroid convert {path}>"
    return ManifestFile(name, conversion.to_yaml().encode(), path.absolute().parent, conversion.notes)
