"""One reconcile pass: observe, decide, act, write the status, and then post the events."""

import asyncio
import hashlib
import logging
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar, assert_never

from cloudletbench.plan.reasons import Reason
from cloudletbench.resources.base import API_VERSION
from cloudletbench.results.attempt import timestamp
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench_operator import names
from cloudletbench_operator.cache import ExperimentCache
from cloudletbench_operator.kube import ApiError, Key, Kube
from cloudletbench_operator.metrics import Metrics
from cloudletbench_operator.names import Owner
from cloudletbench_operator.observer import Observer, store_cause
from cloudletbench_operator.pods.selection import SelectedPod
from cloudletbench_operator.reconcile import decision as do
from cloudletbench_operator.reconcile.acceptance import reconcile_population
from cloudletbench_operator.reconcile.conditions import shortened
from cloudletbench_operator.reconcile.decision import Decision, Observed, ObservedExperiment, QueueEntry
from cloudletbench_operator.reconcile.experiment import reconcile_experiment
from cloudletbench_operator.reconcile.traceset import reconcile_trace_set
from cloudletbench_operator.settings import Object, Settings
from cloudletbench_operator.store_api import StoreApi

Seen = TypeVar("Seen", bound=Observed)
Reconcile = Callable[[Seen, Settings, float], Decision]

logger = logging.getLogger(__name__)


def _warn_if_pruned(written: Object, status: Object) -> None:
    """The API server drops what a CRD does not describe, and still answers with success."""
    kept = written.get("status") or {}
    if cut := ", ".join(f"status.{field}" for field in status if kept.get(field) != status[field]):
        logger.warning("%s %s/%s: the API server dropped %s; upgrade the CRDs", *Key.of(written), cut)


class Reconciler:
    def __init__(
        self,
        *,
        kube: Kube,
        store: StoreApi,
        settings: Settings,
        metrics: Metrics,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.cache = ExperimentCache(settings.queue_front)
        self._observer = Observer(kube, store, self.cache)
        self._kube = kube
        self._store = store
        self._settings = settings
        self._metrics = metrics
        self._clock = clock
        self._admission = asyncio.Lock()
        self._unchanged: dict[Key, bytes] = {}

    def resync(self, experiments: Sequence[Object]) -> None:
        """Given all that there are, it forgets the others."""
        self.cache.replace(experiments)
        running = (e for e in experiments if self.cache.is_running(Key.of(e)))
        self._observer.remember_only({experiment["metadata"]["uid"] for experiment in running})
        for key in self._unchanged.keys() - set(map(Key.of, experiments)):
            del self._unchanged[key]

    async def run(self, key: Key) -> float | None:
        """Returns the seconds until the next look."""
        resource = await self._kube.get(*key)
        if resource is None or "deletionTimestamp" in resource["metadata"]:
            self._count_replicas(key, {})
            return None
        if key.kind == "ConfigMap":
            return await self._publish_settings(resource)
        if key.kind == "UserPopulation":
            return await self._pass(reconcile_population, Observed(resource=resource))
        if key.kind == "TraceSet":
            return await self._pass(reconcile_trace_set, await self._observer.trace_set(resource))
        observed = await self._observer.experiment(resource)
        self._count_replicas(key, observed.selected)
        position, phase = observed.position, QueueEntry.of(resource).phase
        has_room = position.running + position.ahead < self._settings.max_concurrent_experiments
        if phase == "Queued" and has_room:
            return await self._admit(observed)
        if phase in ("Pending", "Queued", "Suspended") and observed.stored is None:
            return await self._keep_waiting(observed, is_queued=phase == "Queued")
        return await self._pass(reconcile_experiment, observed)

    def _count_replicas(self, key: Key, selected: Mapping[str, list[SelectedPod]]) -> None:
        if key.kind == "Experiment":
            ready = {pool: sum(pod.is_ready for pod in pods) for pool, pods in selected.items()}
            self._metrics.count_replicas(key.namespace, names.label_value(key.name), ready)

    async def _publish_settings(self, config_map: Object) -> float | None:
        data = {names.SETTINGS_KEY: self._settings.model_dump_json()}
        is_done = config_map.get("data") == data or await self._kube.replace({**config_map, "data": data})
        return None if is_done else 0

    async def _keep_waiting(self, observed: ObservedExperiment, *, is_queued: bool) -> float | None:
        """Such a pass checks every point of the sweep. It is not repeated on the same facts."""
        key = Key.of(observed.resource)
        facts = observed if is_queued else replace(observed, position=do.QueuePosition())
        digest = hashlib.sha256(repr(facts).encode()).digest()
        if self._unchanged.get(key) == digest:
            return None
        if (again_in := await self._pass(reconcile_experiment, observed)) is None:
            self._unchanged[key] = digest
        return again_in

    async def _admit(self, observed: ObservedExperiment) -> float | None:
        """Only one at a time leaves the queue, and only by what the API server says now."""
        async with self._admission:
            entries = map(QueueEntry.of, await self._kube.find("Experiment"))
            position = do.queue_position(QueueEntry.of(observed.resource), entries)
            return await self._pass(reconcile_experiment, replace(observed, position=position))

    async def _pass(self, reconcile: Reconcile[Seen], observed: Seen) -> float | None:
        resource, owner = observed.resource, Owner.of(observed.resource)
        warnings: list[str] = []
        while True:
            # In a thread, since checking every point of a large sweep takes seconds.
            decision = await asyncio.to_thread(reconcile, observed, self._settings, self._clock())
            try:
                for action in decision.actions:
                    warnings += await self._perform(owner, action)
                break
            except ApiError as error:
                if observed.refusal or not isinstance(action, do.Create):
                    raise
                observed = replace(observed, refusal=do.Refusal(error.code, str(error)))
            except (StoreRefusal, StoreUnavailable) as error:
                if observed.store_error:
                    raise
                observed = replace(observed, store_error=store_cause(error))
        events = [do.Event("Warning", Reason.POD_WARNING, warning) for warning in dict.fromkeys(warnings)]
        status = decision.status.model_dump(mode="json", exclude_none=True)
        if status != resource.get("status"):
            if (written := await self._kube.replace_status(resource, status)) is None:
                return 0
            _warn_if_pruned(written, status)
            events += decision.events
        for event in events:
            await self._post(owner, event)
        return decision.again_in

    async def _perform(self, owner: Owner, action: do.Action) -> list[str]:
        """Returns the API server's warnings about fields that it dropped."""
        results = ExperimentKey(owner.namespace, owner.uid)
        match action:
            case do.Create(resource, dry_run):
                warnings = await self._kube.create(resource, dry_run=dry_run)
                return [warning for warning in warnings if "unknown field" in warning and not dry_run]
            case do.Delete(kind, name, uid, at_once):
                await self._kube.delete(Key(kind, owner.namespace, name), uid=uid, at_once=at_once)
            case do.Begin(setup, provenance):
                await self._store.begin(results, setup, provenance)
            case do.Assign(assignment):
                await self._store.assign(results, assignment)
            case do.RecordNodes(nodes):
                await self._store.add_nodes(results, nodes)
            case do.StartUsers(paths, delay):
                await self._store.start(results, paths, delay=delay)
            case do.StopUsers(paths):
                await self._store.stop(results, paths)
            case do.Commit(manifest):
                await self._store.commit(results, manifest)
                self._metrics.runs.labels(manifest.outcome).inc()
            case do.Finish(conclusion):
                await self._store.finish(results, conclusion)
            case _:
                assert_never(action)
        return []

    async def _post(self, owner: Owner, event: do.Event) -> None:
        now, message = self._clock(), shortened(event.message)
        logger.info("%s %s/%s: %s: %s", owner.kind, owner.namespace, owner.name, event.reason, message)
        about = {"kind": owner.kind, "namespace": owner.namespace, "name": owner.name, "uid": owner.uid}
        # Events of one second are listed by name.
        name = f"{owner.name[:200].rstrip('-.')}.{int(now * 1e6):x}{secrets.token_hex(2)}"
        body: Object = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": owner.namespace, "name": name},
            "involvedObject": {"apiVersion": API_VERSION, **about},
            "type": event.type,
            "reason": str(event.reason),
            "message": message,
            "source": {"component": "cloudletbench"},
            "firstTimestamp": timestamp(now),
            "lastTimestamp": timestamp(now),
            "count": 1,
        }
        # The status has said it already, and a namespace that is being deleted takes no events.
        with suppress(ApiError):
            await self._kube.create(body)
