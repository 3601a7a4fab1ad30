"""Work that need not be done again, kept in a hidden folder that can be deleted at any time."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from cloudletbench.cache import code_digest
from cloudletbench.errors import RunError
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.metrics import METRICS

CACHE = ".cache"

T = TypeVar("T")


def cached(folder: Path, name: str, key: str, kind: TypeAdapter[T], compute: Callable[[], T]) -> T:
    if (value := recall(folder, name, key, kind)) is None:
        value = compute()
        remember(folder, name, key, kind, value)
    return value


def recall(folder: Path, name: str, key: str, kind: TypeAdapter[T]) -> T | None:
    stamp = _stamp(key)
    with contextlib.suppress(OSError, ValueError, zlib.error):
        stored = (folder / CACHE / name).read_bytes()
        if stored.startswith(stamp):
            return kind.validate_json(zlib.decompress(stored[len(stamp) :]))
    return None


def remember(folder: Path, name: str, key: str, kind: TypeAdapter[T], value: T) -> None:
    with contextlib.suppress(RunError):  # A folder that is read-only can still be summarised.
        ResultsFolder(folder).put(f"{CACHE}/{name}", _stamp(key) + zlib.compress(kind.dump_json(value), 1))


def fingerprint(folder: Path, paths: AttemptPaths) -> str:
    """Changes whenever one of the attempt's files does."""
    digest = hashlib.sha256(paths.folder.encode())
    for parent, folders, names in os.walk(folder / paths.folder):
        folders.sort()
        for name in sorted(names):
            if name not in ("verdict.json", "progress.json") and not name.startswith("."):
                status = Path(parent, name).stat()
                digest.update(f"{name} {status.st_size} {status.st_mtime_ns}\n".encode())
    return digest.hexdigest()


def _stamp(key: str) -> bytes:
    code = code_digest("cloudletbench", "cloudletbench_analysis")
    return hashlib.sha256(f"{code}{[*METRICS, *CRITERIA]}{key}".encode()).digest()
