"""The store's volume: which names may become paths, where things lie, and how they get there whole."""

import asyncio
import errno
import os
import re
import secrets
import shutil
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cloudletbench.errors import RunError
from cloudletbench.results import layout
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable

_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")
_SEGMENT = r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
_PATH = re.compile(rf"{_SEGMENT}(/{_SEGMENT}){{0,7}}")
_IN_ATTEMPT = re.compile(r"runs/([0-9]{1,9})/attempt-([0-9]{1,4})/(?:shard-([0-9]{1,6})/)?([^/]+)")
_SHARED = re.compile(
    rf"({layout.MODELS}|{layout.SERVING})/[^/]+|{layout.TENSORBOARD}/[^/]+/events\.out\.tfevents\.[0-9]+"
)


is_label, is_path = _LABEL.fullmatch, _PATH.fullmatch


def checked_label(name: str) -> str:
    """A namespace or a UID."""
    if not is_label(name):
        raise StoreRefusal("BadRequest", f"{name[:80]!r} is not a namespace or a UID")
    return name


def digest_file_name(digest: str) -> str:
    if not (match := _DIGEST.fullmatch(digest)):
        raise StoreRefusal("BadRequest", f"{digest[:80]!r} is not a digest like sha256:0123...")
    return match[1]


def checked_path(path: str) -> str:
    if not is_path(path):
        raise StoreRefusal("BadRequest", f"{path[:200]!r} is not a path in a results folder")
    return path


def is_shared_file(path: str) -> bool:
    """Whether it is one that a vision pod writes outside its attempt's folder."""
    return _SHARED.fullmatch(checked_path(path)) is not None


@dataclass(frozen=True)
class AttemptFile:
    path: str
    attempt: AttemptPaths
    shard: int | None


def attempt_file(path: str) -> AttemptFile | None:
    """None for any other path, and for a second spelling, such as runs/1 for runs/0001."""
    if not (match := _IN_ATTEMPT.fullmatch(checked_path(path))):
        return None
    attempt = AttemptPaths(int(match[1]), int(match[2]))
    shard = None if match[3] is None else int(match[3])
    folder = attempt.folder if shard is None else attempt.shard_folder(shard)
    return AttemptFile(path, attempt, shard) if path == f"{folder}/{match[4]}" else None


NAMESPACES = "namespaces"
RESERVE_BYTES = 64 << 20
"""Traces and samples leave this much free, so that an Experiment can still be ended and summarised."""


class Volume:
    """Calls block. Those that do nothing here are for a `MirroredVolume`, whose disk may lack files.

    A `namespace` here, also in a key, is the name of its folder. `Namespaces` says whose that is.
    """

    def __init__(self, root: Path, *, reserve_bytes: int = RESERVE_BYTES) -> None:
        self._root = root
        self._reserve_bytes = reserve_bytes
        self._scratch = root / "scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        try:
            self._scratch.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RunError(
                f"cannot write to {root} as user {os.getuid()}: {error.strerror}; "
                "give that user the volume, or use a storage class that honours fsGroup"
            ) from error

    def namespaces(self) -> list[str]:
        return [path.name for path in self._root.glob(f"{NAMESPACES}/*/") if is_label(path.name)]

    def binding(self, namespace: str) -> Path:
        return self._namespace(namespace) / "namespace.json"

    def experiment(self, key: ExperimentKey) -> Path:
        return self._namespace(key.namespace) / "experiments" / checked_label(key.uid)

    def experiments(self) -> list[ExperimentKey]:
        homes = self._root.glob(f"{NAMESPACES}/*/experiments/*")
        return [ExperimentKey(home.parent.parent.name, home.name) for home in homes]

    def trace(self, namespace: str, digest: str) -> Path:
        return self._namespace(namespace) / "traces" / digest_file_name(digest)

    def link_trace(self, namespace: str, digest: str) -> Path:
        return self._namespace(namespace) / "link-traces" / digest_file_name(digest)

    def trace_folders(self) -> list[Path]:
        return list(self._root.glob(f"{NAMESPACES}/*/*traces"))

    def traces(self) -> list[Path]:
        return [path for path in self._root.glob(f"{NAMESPACES}/*/traces/*") if not path.suffix]

    def has_room(self, size: int) -> bool:
        return shutil.disk_usage(self._root).free - size >= self._reserve_bytes

    def require_room(self, size: int) -> None:
        if not self.has_room(size):
            raise _full()

    def require_working(self) -> None:
        """Raises StoreUnavailable while nothing can be made durable."""

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An unused path. What is not published by the end is removed."""
        path = self._scratch / secrets.token_hex(8)
        try:
            yield path
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise _full() from error
            raise
        finally:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def write(self, target: Path, content: bytes, *, durable: bool = True) -> None:
        with self.scratch() as partial:
            partial.write_bytes(content)
            self.publish(partial, target, durable=durable)

    def publish(self, partial: Path, target: Path, *, durable: bool = True) -> None:
        """What is durable survives a power cut once this returns."""
        if durable:
            _sync(partial)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)
        if durable:
            _sync(target.parent)

    def save(self, path: Path) -> None:
        """Makes durable what another process has written there."""

    def fetch(self, file: Path) -> bool:
        """Whether there is such a file. If so, it is on the disk."""
        return file.exists()

    def stream(self, file: Path) -> tuple[int, Generator[bytes, None, None]] | None:
        """The size and content of a file that is not on the disk."""
        return None

    def mark_evictable(self, path: Path, *, in_use: bool = False) -> None:
        """It will not change, so the disk need not keep it."""

    def remove(self, path: Path) -> None:
        with self.scratch() as doomed:
            path.rename(doomed)

    def _namespace(self, namespace: str) -> Path:
        return self._root / NAMESPACES / checked_label(namespace)


def visible_files(path: Path) -> list[Path]:
    """A folder is listed before those inside it, so a manifest never comes without its samples."""
    files = [path] if path.is_file() else []
    for folder, inner, names in os.walk(path):
        # What is hidden is half-written, or the analysis's cache.
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _full() -> StoreRefusal:
    return StoreRefusal(
        "StoreFull",
        "the store's volume is full; free space with `cloudletbench results delete`, or enlarge its claim",
    )


RETRY_SECONDS = 2.0

T = TypeVar("T")


async def retry_until_available(work: Callable[[], Awaitable[T]]) -> T:
    """The store's own work has no caller who would repeat it, so it waits for the bucket itself."""
    while True:
        try:
            return await work()
        except StoreUnavailable:
            await asyncio.sleep(RETRY_SECONDS)
