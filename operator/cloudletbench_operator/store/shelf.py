"""With a bucket, results that will not change any more are only listed, and are fetched when asked for."""

import logging
import threading
from contextlib import suppress

from cloudletbench.results import layout
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal
from cloudletbench.store.records import StoredExperiment
from cloudletbench_operator.store.folder import RESULTS, ExperimentFolder
from cloudletbench_operator.store.mirror import LISTING, MirroredVolume, in_parallel

log = logging.getLogger(__name__)


class Shelf:
    """Calls block."""

    def __init__(self, volume: MirroredVolume) -> None:
        self._volume = volume
        self._locks: dict[ExperimentKey, threading.Lock] = {}

    def open(self) -> dict[ExperimentKey, StoredExperiment]:
        """Returns what is shelved. All other results are then both on the disk and in the bucket."""
        volume = self._volume
        keys = list({*volume.experiments_in_bucket(), *volume.experiments()})
        listings = zip(keys, in_parallel(self._listing, keys), strict=True)
        shelved = {key: listing for key, listing in listings if listing}
        for path in volume.trace_folders():
            volume.save(path)
        for path in (*volume.traces(), *map(volume.experiment, shelved)):
            volume.spare(path)
        for home in (volume.experiment(key) for key in keys if key not in shelved):
            # The provenance is written last, so results that lack it were never begun.
            if home.exists() or volume.read_bucket(home / RESULTS / layout.PROVENANCE) is not None:
                log.info("Bringing %s and the bucket in step", home)
                volume.restore(home)
                volume.save(home)
        return shelved

    def add(self, folder: ExperimentFolder) -> StoredExperiment:
        home, listing = self._volume.experiment(folder.key), folder.listing()
        self._volume.save(home)
        self._volume.write(home / LISTING, listing.to_json())
        self._volume.spare(home, in_use=True)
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
                self._volume.spare(home, in_use=True)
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
