"""Turns changes, deadlines and a periodic resync into reconcile passes, through a work queue."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import aiohttp

from cloudletbench_operator import names
from cloudletbench_operator.kube import ApiError, Key, Kube
from cloudletbench_operator.metrics import Metrics
from cloudletbench_operator.reconciler import Reconciler
from cloudletbench_operator.settings import Object

K = TypeVar("K", bound=Hashable)

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0


class WorkQueue(Generic[K]):
    """Urgent keys come first, and otherwise those that have waited longest."""

    def __init__(self, is_urgent: Callable[[K], bool] = lambda _: False) -> None:
        self._is_urgent = is_urgent
        self._arrivals = itertools.count()
        self._ready: asyncio.PriorityQueue[tuple[bool, int, K]] = asyncio.PriorityQueue()
        self._wanted: set[K] = set()
        self._taken: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._backoff: dict[K, float] = {}

    def __len__(self) -> int:
        return len(self._wanted)

    def add(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._taken:
                self._enqueue(key)

    async def take(self) -> K:
        _, _, key = await self._ready.get()
        self._wanted.remove(key)
        self._taken.add(key)
        return key

    def done(self, key: K, *, again_in: float | None = None) -> None:
        self._backoff.pop(key, None)
        self._release(key, again_in)

    def failed(self, key: K) -> None:
        self._backoff[key] = min(self._backoff.get(key, _FIRST_BACKOFF / 2) * 2, _LONGEST_BACKOFF)
        self._release(key, self._backoff[key])

    def _enqueue(self, key: K) -> None:
        self._ready.put_nowait((not self._is_urgent(key), next(self._arrivals), key))

    def _release(self, key: K, again_in: float | None) -> None:
        self._taken.remove(key)
        if key in self._wanted:
            self._enqueue(key)
        elif again_in is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(again_in, self.add, key)


RESYNC_SECONDS = 30.0
WORKERS = 4
PASS_SECONDS = 300.0
"""A pass that takes longer is abandoned, and the next goes on from what it did."""

_UNREACHABLE = (ApiError, aiohttp.ClientError, OSError)

logger = logging.getLogger(__name__)


class Controller:
    def __init__(self, kube: Kube, reconciler: Reconciler, metrics: Metrics) -> None:
        self._kube = kube
        self._reconciler = reconciler
        self._metrics = metrics
        self._cache = reconciler.cache
        # Users wait for a running Experiment's passes, however many others are being checked.
        self._queue = WorkQueue(is_urgent=self._cache.is_running)
        self._resynced_at = time.monotonic()
        metrics.queue_depth.set_function(lambda: len(self._queue))

    @property
    def seconds_since_resync(self) -> float:
        return time.monotonic() - self._resynced_at

    async def wait_for_crds(self) -> None:
        """kopf looks for the kinds only once, and would never watch one that came later."""
        while True:
            try:
                return await self._resync()
            except _UNREACHABLE as error:
                logger.warning("Cannot list the resources; are the CRDs installed? %r", error)
                await asyncio.sleep(2)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(WORKERS):
                tasks.create_task(self._work())
            tasks.create_task(self._resync_forever())

    def experiment_changed(self, experiment: Object, *, deleted: bool) -> None:
        key = Key.of(experiment)
        if deleted:
            self._cache.forget(key)
        has_moved = deleted or self._cache.note(experiment)
        self._metrics.count_experiments(self._cache.phases())
        for woken in [key, *(self._cache.queue_front() if has_moved else ())]:
            self._queue.add(woken)

    def reference_changed(self, reference: Object, *, deleted: bool = False) -> None:
        for woken in [Key.of(reference), *self._cache.note_reference(reference, deleted=deleted)]:
            self._queue.add(woken)

    def installation_changed(self, config_map: Object) -> None:
        self._queue.add(Key.of(config_map))

    def child_changed(self, child: Object) -> None:
        metadata = child["metadata"]
        for owner in metadata.get("ownerReferences", ()):
            if owner["kind"] in ("Experiment", "TraceSet"):
                self._queue.add(Key(owner["kind"], metadata["namespace"], owner["name"]))
        # A Job's pod names its TraceSet only in a label. One whose name was cut is polled.
        if trace_set := metadata.get("labels", {}).get(names.TRACE_SET):
            self._queue.add(Key("TraceSet", metadata["namespace"], trace_set))

    async def _work(self) -> None:
        while True:
            key = await self._queue.take()
            try:
                with self._metrics.reconcile_seconds.labels(key.kind).time():
                    async with asyncio.timeout(PASS_SECONDS):
                        again_in = await self._reconciler.run(key)
            except Exception as error:
                # One resource's trouble must not stop the others.
                self._metrics.reconcile_errors.labels(key.kind).inc()
                is_bug = not isinstance(error, _UNREACHABLE)
                logger.warning("%s %s/%s will be retried: %r", *key, error, exc_info=is_bug)
                self._queue.failed(key)
            else:
                self._queue.done(key, again_in=again_in)

    async def _resync_forever(self) -> None:
        while True:
            try:
                await self._resync()
            except _UNREACHABLE as error:
                logger.warning("Cannot list the resources: %r", error)
            # A restart would not bring the API server back, so a failed try counts as a sign of life.
            self._resynced_at = time.monotonic()
            await asyncio.sleep(RESYNC_SECONDS)

    async def _resync(self) -> None:
        experiments = await self._kube.find("Experiment")
        self._reconciler.resync(experiments)
        self._metrics.count_experiments(self._cache.phases())
        references = [*await self._kube.find("TraceSet"), *await self._kube.find("UserPopulation")]
        self._cache.replace_references(references)
        for resource in (*experiments, *references):
            self._queue.add(Key.of(resource))
