"""A volume whose durable copy is a bucket. That has the same tree, and gets each file before the disk.

Where the two differ in a file, the longer is the later, since the few files that change only grow.
"""

import itertools
import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from cloudletbench.results import layout
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal
from cloudletbench.store.records import StoredExperiment
from cloudletbench_operator.store.bucket import Bucket
from cloudletbench_operator.store.folder import RESULTS, ExperimentFolder
from cloudletbench_operator.store.volume import (
    NAMESPACES,
    RESERVE_BYTES,
    Volume,
    is_label,
    is_path,
    visible_files,
)

LISTING = "listing.json"
HEADROOM_BYTES = 512 << 20
"""Copies give way until this is free, since the analysis writes without asking for room."""
IN_USE_SECONDS = 30.0
"""A copy that was asked for this recently stays, since its reader may not have opened it yet."""

_COMMIT_MARKERS = ("manifest.json", "verdict.json", "provenance.json", "analysis.json", LISTING)
"""Each says that those before it, and all other files, are there."""
_TRANSFERS = 8

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")


class _CachedCopy(NamedTuple):
    size: int
    needed_until: float


class MirroredVolume(Volume):
    def __init__(
        self,
        root: Path,
        bucket: Bucket,
        *,
        reserve_bytes: int = RESERVE_BYTES,
        cache_bytes: int | None = None,
    ) -> None:
        """`cache_bytes` bounds the copies that are kept for speed alone, on a disk that others share."""
        super().__init__(root, reserve_bytes=reserve_bytes)
        self._bucket = bucket
        self._cache_bytes = cache_bytes
        self._evictable: dict[Path, _CachedCopy] = {}
        self._evicting = threading.RLock()
        self._copying = threading.Lock()

    def namespaces(self) -> list[str]:
        return list({*super().namespaces(), *filter(is_label, self._bucket.folders(NAMESPACES))})

    def require_working(self) -> None:
        self._bucket.require_working()

    def require_room(self, size: int) -> None:
        if not self.has_room(wanted := size + HEADROOM_BYTES):
            self._evict(until=lambda: self.has_room(wanted))
        super().require_room(size)

    def publish(self, partial: Path, target: Path, *, durable: bool = True) -> None:
        if durable and target.is_relative_to(self._root / NAMESPACES):
            self._upload({target / file.relative_to(partial): file for file in visible_files(partial)})
        super().publish(partial, target, durable=durable)

    def save(self, path: Path) -> None:
        held = self._sizes_in_bucket(path)
        self._upload({file: file for file in visible_files(path) if held.get(file, -1) < file.stat().st_size})

    def fetch(self, file: Path) -> bool:
        return file.exists() or self._download(file)

    def restore(self, folder: Path) -> None:
        """Gets what the disk lacks."""
        held = self._sizes_in_bucket(folder)
        lacking = [file for file, size in held.items() if not file.exists() or file.stat().st_size < size]
        if lacking:
            self.require_room(sum(held[file] for file in lacking))
        _in_order(self._download, lacking)

    def stream(self, file: Path) -> tuple[int, Generator[bytes, None, None]] | None:
        if (found := self._bucket.get(self._key(file))) is None:
            return None
        return found[0], self._copied_meanwhile(file, *found)

    def read_bucket(self, file: Path) -> bytes | None:
        found = self._bucket.get(self._key(file))
        return None if found is None else b"".join(found[1])

    def experiments_in_bucket(self) -> list[ExperimentKey]:
        return [
            ExperimentKey(namespace, uid)
            for namespace in filter(is_label, self._bucket.folders(NAMESPACES))
            for uid in filter(is_label, self._bucket.folders(f"{NAMESPACES}/{namespace}/experiments"))
        ]

    def remove(self, path: Path) -> None:
        """If it breaks off, what is left is not taken for whole, and stays listed for another try."""
        self.keep(path)
        held = self._sizes_in_bucket(path)
        _in_order(
            lambda file: self._bucket.delete(self._key(file)),
            held,
            rank=lambda file: {"provenance.json": -1, LISTING: 1}.get(file.name, 0),
        )
        if path.exists():
            super().remove(path)

    def mark_evictable(self, path: Path, *, in_use: bool = False) -> None:
        with self._evicting:
            known = self._evictable.pop(path, None)
            size = known.size if known else sum(file.stat().st_size for file in visible_files(path))
            if path.exists():
                self._evictable[path] = _CachedCopy(
                    size, time.monotonic() + (IN_USE_SECONDS if in_use else 0)
                )
            if (most := self._cache_bytes) is not None and not known:
                self._evict(until=lambda: sum(copy.size for copy in self._evictable.values()) <= most)

    def keep(self, path: Path) -> None:
        """Undoes `mark_evictable`."""
        with self._evicting:
            self._evictable.pop(path, None)

    def _evict(self, *, until: Callable[[], bool]) -> None:
        with self._evicting:
            for path, copy in list(self._evictable.items()):  # The longest unused comes first.
                if until():
                    return
                if copy.needed_until <= time.monotonic():
                    self.save(path)  # In case the bucket has lost some of it, and this is the last copy.
                    super().remove(path)
                    del self._evictable[path]

    def _copied_meanwhile(
        self, file: Path, size: int, blocks: Iterator[bytes]
    ) -> Generator[bytes, None, None]:
        """All shards of a run ask at once, so only one of them leaves a copy for the next run."""
        if not (self.has_room(size) and self._copying.acquire(blocking=False)):
            yield from blocks
            return
        try:
            yield from self._written_to(file, blocks)
        finally:
            self._copying.release()
        self.mark_evictable(file)

    def _download(self, file: Path) -> bool:
        if (found := self._bucket.get(self._key(file))) is None:
            return False
        for _ in self._written_to(file, found[1]):
            pass
        return True

    def _written_to(self, file: Path, blocks: Iterator[bytes]) -> Iterator[bytes]:
        with self.scratch() as partial:
            with partial.open("wb") as copy:
                for block in blocks:
                    copy.write(block)
                    yield block
            super().publish(partial, file)

    def _upload(self, sources: dict[Path, Path]) -> None:
        _in_order(lambda target: self._bucket.put(self._key(target), sources[target]), sources)

    def _sizes_in_bucket(self, path: Path) -> dict[Path, int]:
        """Of the file, or of those in the folder. A key that could lead out of it is none of ours."""
        key = self._key(path)
        return {
            self._root / found: size
            for found, size in self._bucket.sizes(key).items()
            if found == key or (found.startswith(f"{key}/") and is_path(found.removeprefix(f"{key}/")))
        }

    def _key(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()


def in_parallel(work: Callable[[_Item], _Outcome], items: Iterable[_Item]) -> list[_Outcome]:
    with ThreadPoolExecutor(_TRANSFERS) as threads:
        return list(threads.map(work, items))


def _markers_last(file: Path) -> int:
    """A trace's info marks it as whole too."""
    return (
        2 + _COMMIT_MARKERS.index(file.name) if file.name in _COMMIT_MARKERS else int(file.suffix == ".json")
    )


def _in_order(
    work: Callable[[Path], object], files: Iterable[Path], *, rank: Callable[[Path], int] = _markers_last
) -> None:
    for _, equals in itertools.groupby(sorted(files, key=rank), rank):
        in_parallel(work, equals)


log = logging.getLogger(__name__)


class ResultsCache:
    """Results that will not change any more are only listed, and are fetched when asked for. Calls block."""

    def __init__(self, volume: MirroredVolume) -> None:
        self._volume = volume
        self._locks: dict[ExperimentKey, threading.Lock] = {}

    def open(self) -> dict[ExperimentKey, StoredExperiment]:
        """Returns what is archived. All other results are then both on the disk and in the bucket."""
        volume = self._volume
        keys = list({*volume.experiments_in_bucket(), *volume.experiments()})
        listings = zip(keys, in_parallel(self._listing, keys), strict=True)
        archived = {key: listing for key, listing in listings if listing}
        for path in volume.trace_folders():
            volume.save(path)
        for path in (*volume.traces(), *map(volume.experiment, archived)):
            volume.mark_evictable(path)
        for home in (volume.experiment(key) for key in keys if key not in archived):
            # The provenance is written last, so results that lack it were never begun.
            if home.exists() or volume.read_bucket(home / RESULTS / layout.PROVENANCE) is not None:
                log.info("Bringing %s and the bucket in step", home)
                volume.restore(home)
                volume.save(home)
        return archived

    def add(self, folder: ExperimentFolder) -> StoredExperiment:
        home, listing = self._volume.experiment(folder.key), folder.listing()
        self._volume.save(home)
        self._volume.write(home / LISTING, listing.to_json())
        self._volume.mark_evictable(home, in_use=True)
        return listing

    def fetch(self, key: ExperimentKey, listing: StoredExperiment) -> ExperimentFolder:
        home = self._volume.experiment(key)
        with self._locks.setdefault(key, threading.Lock()):
            self._volume.keep(home)
            try:
                if (folder := self._whole(key, listing)) is None:
                    self._volume.restore(home)
                    folder = self._whole(key, listing)
            finally:
                self._volume.mark_evictable(home, in_use=True)
        if folder is None:
            raise StoreRefusal("Damaged", f"the bucket has lost files of the results {key.uid}")
        return folder

    def remove(self, key: ExperimentKey) -> None:
        with self._locks.setdefault(key, threading.Lock()):
            self._volume.remove(self._volume.experiment(key))

    def _whole(self, key: ExperimentKey, listing: StoredExperiment) -> ExperimentFolder | None:
        with suppress(FileNotFoundError, ValueError):
            folder = ExperimentFolder(self._volume, key)
            if folder.settled and folder.size() >= listing.size_bytes:
                return folder
        return None

    def _listing(self, key: ExperimentKey) -> StoredExperiment | None:
        """One that is damaged is made again from the results."""
        with suppress(ValueError):
            if content := self._volume.read_bucket(self._volume.experiment(key) / LISTING):
                return StoredExperiment.from_json(content)
        return None
