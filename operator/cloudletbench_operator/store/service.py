"""All Experiments' results, and the work that goes on around them: sampling, analysis, noticing deletions."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from cloudletbench.errors import CloudletbenchError, InputError, RunError
from cloudletbench.results.attempt import Start, read_start
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench.store.records import ExperimentStart, StoredExperiment
from cloudletbench_operator.store.access import Namespace, Namespaces
from cloudletbench_operator.store.api_server import ApiServer
from cloudletbench_operator.store.folder import ExperimentFolder, create_folder
from cloudletbench_operator.store.sources import Sampler, Sources
from cloudletbench_operator.store.uploads import Uploads
from cloudletbench_operator.store.volume import RETRY_SECONDS, AttemptFile, Volume, retry_until_available
from cloudletbench_operator.store.worker import AnalysisWorker

if TYPE_CHECKING:
    from cloudletbench_operator.store.mirror import ResultsCache

WATCH_INTERVAL = 5.0
DELETED = Conclusion(phase="Failed", reason="Deleted", message="The Experiment was deleted before it ended")

log = logging.getLogger(__name__)


class ResultsService:
    def __init__(
        self,
        volume: Volume,
        api: ApiServer,
        worker: AnalysisWorker,
        sources: Sources,
        *,
        cache: "ResultsCache | None" = None,
        watch_interval: float = WATCH_INTERVAL,
    ) -> None:
        self._volume = volume
        self.uploads = Uploads(volume)
        self.namespaces = Namespaces(volume, api)
        self._api = api
        self._worker = worker
        self._sources = sources
        self._watch_interval = watch_interval
        self._folders: dict[ExperimentKey, ExperimentFolder] = {}
        self._unreadable: set[ExperimentKey] = set()
        self._cache = cache
        self._archived: dict[ExperimentKey, StoredExperiment] = {}
        self._not_open_because: str | None = "it is still bringing its disk and its bucket in step"
        self._samplers: dict[tuple[ExperimentKey, AttemptPaths], Sampler] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._adding_or_removing = asyncio.Lock()

    async def open(self) -> None:
        """Takes up whatever the last process left undone. It waits for no bucket, so callers can be told."""
        if self._cache:
            self._spawn(self._open_cache(self._cache))
        else:
            await self._open_folders()

    async def require_open(self) -> None:
        if cause := self._not_open_because:
            await asyncio.to_thread(self._volume.require_working)
            raise StoreUnavailable(cause)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        stops = [sampler.stop() for sampler in self._samplers.values()]
        await asyncio.gather(*self._tasks, *stops, return_exceptions=True)
        await self._worker.close()

    async def folder(self, key: ExperimentKey) -> ExperimentFolder:
        if self._cache and key in self._archived:
            return await asyncio.to_thread(self._cache.fetch, key, self._archived[key])
        return self._open_folder(key)

    def find(self, folders: Sequence[str], uid: str) -> ExperimentKey | None:
        keys = (ExperimentKey(folder, uid) for folder in folders)
        known = (self._folders, self._unreadable, self._archived)
        return next((key for key in keys if any(key in each for each in known)), None)

    async def listing(self, folders: Sequence[str]) -> list[StoredExperiment]:
        async with self._adding_or_removing:
            keys = [key for key in (*self._folders, *self._unreadable) if key.namespace in folders]
            listed = await asyncio.to_thread(lambda: [self._listing_of(key) for key in keys])
            listed += [listing for key, listing in self._archived.items() if key.namespace in folders]
        return sorted(listed, key=lambda experiment: (experiment.started_at, experiment.uid))

    async def begin(self, namespace: Namespace, uid: str, start: ExperimentStart) -> None:
        async with self._adding_or_removing:
            if not self.find(namespace.folders, uid):
                key = ExperimentKey(namespace.folders[0], uid)
                await asyncio.to_thread(create_folder, self._volume, namespace, key, start)
                self._folders[key] = await asyncio.to_thread(ExperimentFolder, self._volume, key)
                await self._resume(self._folders[key])

    async def start(self, folder: ExperimentFolder, paths: AttemptPaths, delay: float) -> Start:
        start = await asyncio.to_thread(folder.start, paths, delay)
        await self._sample_started_attempts(folder)
        return start

    async def commit(self, folder: ExperimentFolder, manifest: AttemptFile, content: bytes) -> None:
        await self._stop_sampling(folder, manifest.attempt)
        await asyncio.to_thread(folder.put, manifest, content)
        self._spawn(self._analyse(folder))

    async def finish(self, folder: ExperimentFolder, conclusion: Conclusion) -> None:
        for key, paths in list(self._samplers):
            if key == folder.key:
                await self._stop_sampling(folder, paths)
        await asyncio.to_thread(folder.end, conclusion)
        self._spawn(self._analyse(folder))

    async def delete(self, key: ExperimentKey) -> None:
        async with self._adding_or_removing:
            is_open = key not in self._unreadable and key not in self._archived
            if is_open and not (folder := self._open_folder(key)).settled:
                name = folder.provenance.experiment
                raise StoreRefusal(
                    "Conflict",
                    f"the results of {name} are still being summarised; try again in a moment"
                    if folder.provenance.ending
                    else f"Experiment {name} is still running; cancel or delete it first",
                )
            if self._cache:
                await asyncio.to_thread(self._cache.remove, key)
            else:
                await asyncio.to_thread(self._volume.remove, self._volume.experiment(key))
            self._folders.pop(key, None)
            self._archived.pop(key, None)
            self._unreadable.discard(key)

    async def _open_cache(self, cache: "ResultsCache") -> None:
        while True:
            try:
                self._archived = await asyncio.to_thread(cache.open)
                break
            except StoreUnavailable:
                pass  # The bucket has said why.
            except (RunError, OSError) as error:
                self._not_open_because = f"it cannot bring its disk and its bucket in step: {error}"
                log.error("The store is unavailable: %s", self._not_open_because)
            await asyncio.sleep(RETRY_SECONDS)
        await self._open_folders()
        log.info("The bucket has all traces and results")

    async def _open_folders(self) -> None:
        await retry_until_available(self._open_namespaces)
        for key in self._volume.experiments():
            try:
                if key not in self._archived:
                    self._folders[key] = await asyncio.to_thread(ExperimentFolder, self._volume, key)
                    await self._resume(self._folders[key])
            except (OSError, ValueError, CloudletbenchError) as error:
                log.error("The results in %s are damaged: %s", self._volume.experiment(key), error)
                self._folders.pop(key, None)
                self._unreadable.add(key)
        self._not_open_because = None

    async def _open_namespaces(self) -> None:
        try:
            await self.namespaces.open()
        except StoreUnavailable as error:
            log.warning("Cannot yet tell which namespaces the results belong to: %s", error)
            raise

    def _open_folder(self, key: ExperimentKey) -> ExperimentFolder:
        if key in self._unreadable:
            raise StoreRefusal("Damaged", f"the results {key.uid} are damaged; the store's log says how")
        if key not in self._folders:
            raise StoreRefusal("NoSuchExperiment", f"the results {key.uid} have been deleted")
        return self._folders[key]

    def _listing_of(self, key: ExperimentKey) -> StoredExperiment:
        """Damaged results stay listed, so that they hide no others and can be deleted."""
        try:
            return self._open_folder(key).listing()
        except (CloudletbenchError, OSError):
            name = self._folders[key].provenance.experiment if key in self._folders else key.uid
            return StoredExperiment(
                name=name, uid=key.uid, started_at="-", phase="Failed", reason="Damaged", runs=0, size_bytes=0
            )

    async def _resume(self, folder: ExperimentFolder) -> None:
        if not folder.settled:
            await self._sample_started_attempts(folder)
            self._spawn(self._end_when_abandoned(folder))
        self._spawn(self._analyse(folder))

    async def _analyse(self, folder: ExperimentFolder) -> None:
        if not folder.settled:
            await self._worker.catch_up(folder)
        if self._cache and folder.settled:
            await retry_until_available(partial(self._archive, self._cache, folder))

    async def _archive(self, cache: "ResultsCache", folder: ExperimentFolder) -> None:
        async with self._adding_or_removing:
            try:
                if folder.key in self._folders:
                    self._archived[folder.key] = await asyncio.to_thread(cache.add, folder)
                    del self._folders[folder.key]
            except (InputError, StoreRefusal, OSError) as error:
                log.warning("The results in %s stay on the disk: %s", folder.root, error)

    async def _sample_started_attempts(self, folder: ExperimentFolder) -> None:
        for paths in await asyncio.to_thread(folder.uncommitted):
            assignment = await asyncio.to_thread(folder.assignment, paths)
            start = read_start(folder.root, paths)
            if assignment and start and (folder.key, paths) not in self._samplers:
                sources = self._sources.of(folder.namespace, assignment, start.at)
                self._samplers[folder.key, paths] = Sampler(sources, partial(folder.add_resources, paths))

    async def _stop_sampling(self, folder: ExperimentFolder, paths: AttemptPaths) -> None:
        if sampler := self._samplers.get((folder.key, paths)):
            await sampler.stop()
            self._samplers.pop((folder.key, paths), None)

    async def _end_when_abandoned(self, folder: ExperimentFolder) -> None:
        """It acts on the second sighting, which gives the dying shards time to store their samples."""
        seen = None
        while True:
            await asyncio.sleep(self._watch_interval)
            if folder.provenance.ending is not None:
                return
            try:
                experiment = await self._api.experiment(folder.namespace, folder.provenance.experiment)
                earlier, seen = seen, _conclusion_of(experiment, folder.key.uid)
                if earlier and seen:
                    await self.finish(folder, seen)
            except (RunError, OSError) as error:
                log.warning("Cannot check on Experiment %s: %s", folder.provenance.experiment, error)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _conclusion_of(experiment: dict[str, Any] | None, uid: str) -> Conclusion | None:
    """How an Experiment ended that the operator will not finish any more."""
    if experiment is None or experiment["metadata"]["uid"] != uid:
        return DELETED
    status = experiment.get("status") or {}
    if status.get("phase") in ("Complete", "Failed"):  # It gave up while the store was away.
        reason, message = status.get("reason") or status["phase"], status.get("message") or ""
        return Conclusion(phase=status["phase"], reason=reason, message=message)
    return DELETED if experiment["metadata"].get("deletionTimestamp") else None
