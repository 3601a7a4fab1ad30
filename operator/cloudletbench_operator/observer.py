"""Reads all that a reconcile pass needs, from the API server and the store."""

import asyncio
import re
from dataclasses import replace

import yaml

from cloudletbench.errors import InputError
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.schedule import next_run, planned_runs
from cloudletbench.plan.setup import Setup
from cloudletbench.redaction import REDACTED
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import ExperimentStatus
from cloudletbench.results.attempt import unix_time
from cloudletbench.results.observed import pod_selectors
from cloudletbench.results.runs import Run
from cloudletbench.store.protocol import ExperimentKey, StoreRefusal, StoreUnavailable
from cloudletbench.store.records import ExperimentState
from cloudletbench_operator.cache import ExperimentCache, accepted_references, played_by, references_of
from cloudletbench_operator.kube import Key, Kube
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods.selection import SelectedPod, without_our_pods
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import references
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.conditions import status_of
from cloudletbench_operator.reconcile.decision import ObservedExperiment, ObservedTraceSet, Stored
from cloudletbench_operator.reconcile.experiment import has_ended, may_have_begun
from cloudletbench_operator.settings import Object
from cloudletbench_operator.store_api import StoreApi

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def store_cause(error: StoreRefusal | StoreUnavailable) -> Cause:
    return Cause(error.reason if isinstance(error, StoreRefusal) else Reason.STORE_UNAVAILABLE, str(error))


class Observer:
    def __init__(self, kube: Kube, store: StoreApi, cache: ExperimentCache) -> None:
        self._kube = kube
        self._store = store
        self._cache = cache
        self._known: dict[str, Stored] = {}
        """Spares a large sweep from being read and planned twice a second. Losing it changes nothing."""

    def remember_only(self, uids: set[str]) -> None:
        self._known = {uid: stored for uid, stored in self._known.items() if uid in uids}

    async def experiment(self, resource: Object) -> ObservedExperiment:
        owner, status = Owner.of(resource), status_of(resource, ExperimentStatus)
        pods = await self._pods(owner)
        names = sorted({pod.node for pod in pods if pod.node})
        nodes = await asyncio.gather(*(self._kube.get("Node", None, name) for name in names))
        observed = ObservedExperiment(
            resource=resource,
            pods=pods,
            nodes=dict(zip(names, nodes, strict=True)),
            position=self._cache.queue_position(resource),
            digests=self._cache.digests_for(resource),
        )
        if has_ended(status):
            return observed
        try:
            stored = await self._stored(resource) if may_have_begun(status) else None
        except (StoreRefusal, StoreUnavailable) as error:
            return replace(observed, store_error=store_cause(error))
        except (InputError, ValueError, yaml.YAMLError) as error:
            # Or damaged results would block the queue for ever, without a word.
            unreadable = Cause(Reason.RESULTS_UNREADABLE, f"What the store has cannot be used: {error}")
            return replace(observed, store_error=unreadable)
        observed = replace(observed, stored=stored)
        if stored is None:
            return await self._with_references(observed, status.revision)
        if isinstance(stored.step, Run):
            observed = replace(observed, selected=await self._selected(owner, stored.step))
        if any(attempt.reports for attempt in stored.state.open_attempts):
            return replace(observed, heartbeats=await self._heartbeats(names))
        return observed

    async def trace_set(self, resource: Object) -> ObservedTraceSet:
        owner = Owner.of(resource)
        # Jobs first, so that one that has ended is seen with its pod's result.
        jobs = await self._kube.find("Job", owner.namespace, selector=owner.selector)
        observed = ObservedTraceSet(resource=resource, jobs=jobs, pods=await self._pods(owner))
        spec = resource.get("spec", {})
        variant = spec.get("recording") or spec.get("domains") or spec.get("conversations") or {}
        digest = variant.get("digest") or (resource.get("status") or {}).get("digest")
        if not digest:
            return observed
        try:
            return replace(observed, in_store=await self._store.trace_info(owner.namespace, digest))
        except (StoreRefusal, StoreUnavailable) as error:
            return replace(observed, store_error=store_cause(error))

    async def _pods(self, owner: Owner) -> list[Pod]:
        return [Pod(pod) for pod in await self._kube.find("Pod", owner.namespace, selector=owner.selector)]

    async def _selected(self, owner: Owner, run: Run) -> dict[str, list[SelectedPod]]:
        selected = {}
        for pool, selector in pod_selectors(run.point.backend).items():
            pods = await self._kube.find("Pod", owner.namespace, selector=without_our_pods(selector))
            selected[pool] = [SelectedPod(pod) for pod in pods]
        return selected

    async def _with_references(self, observed: ObservedExperiment, copies: str | None) -> ObservedExperiment:
        # A sweep's values are any text, and must not become another path of the API.
        found: dict[Key, Object] = {}
        keys = references_of(observed.resource)
        for key in keys:
            if key not in found and _NAME.fullmatch(key.name) and (resource := await self._kube.get(*key)):
                found[key] = resource
                keys += played_by(resource)
        # A population may have been edited since its groups' TraceSets were accepted.
        for key in set(accepted_references(observed.resource)).difference(keys):
            if resource := await self._kube.get(*key):
                found[key] = resource
        namespace = Owner.of(observed.resource).namespace
        return replace(
            observed,
            revision=await self._kube.get(references.KIND, namespace, copies) if copies else None,
            digests={(key.kind, key.name): references.digest_of(each) for key, each in found.items()},
            population=next((found[key] for key in found if key.kind == "UserPopulation"), None),
            trace_sets={key.name: found[key] for key in found if key.kind == "TraceSet"},
        )

    async def _heartbeats(self, nodes: list[str]) -> dict[str, float]:
        leases = await asyncio.gather(*(self._kube.get("Lease", "kube-node-lease", node) for node in nodes))
        renewals = ((lease or {}).get("spec", {}).get("renewTime") for lease in leases)
        return {node: unix_time(renewal) for node, renewal in zip(nodes, renewals, strict=True) if renewal}

    async def _stored(self, resource: Object) -> Stored | None:
        owner = Owner.of(resource)
        key = ExperimentKey(owner.namespace, owner.uid)
        known = self._known.get(owner.uid)
        state = await self._store.state(key, known.state.verdicts if known else ())
        if state is None:
            return None
        if known is None:
            known = await self._read_frozen(key, resource, state)
        elif len(known.state.verdicts) != len(state.verdicts):
            known = replace(
                known, step=await asyncio.to_thread(next_run, known.setup, state.verdicts, on_cluster=True)
            )
        self._known[owner.uid] = stored = replace(known, state=state)
        return stored

    async def _read_frozen(self, key: ExperimentKey, resource: Object, state: ExperimentState) -> Stored:
        frozen = await self._store.frozen(key)
        setup, in_place = await self._with_credentials(frozen.setup, resource), set()
        for name, trace_set in setup.trace_sets.items():
            recording, digest = trace_set.spec.recording, frozen.provenance.traces[name].digest
            if recording and recording.claim and not await self._store.trace_info(key.namespace, digest):
                in_place.add(name)
        step = await asyncio.to_thread(next_run, setup, state.verdicts, on_cluster=True)
        return Stored(setup, frozen.provenance, state, step, planned_runs(setup), frozenset(in_place))

    async def _with_credentials(self, setup: Setup, resource: Object) -> Setup:
        """The store keeps none. The Experiment's spec cannot change, and its population has a copy."""
        if REDACTED in setup.spec.model_dump_json():
            setup = replace(setup, experiment=accept(Experiment, resource))
        if setup.population is None or REDACTED not in setup.population.spec.model_dump_json():
            return setup
        status, namespace = status_of(resource, ExperimentStatus), Owner.of(resource).namespace
        copies = (
            await self._kube.get(references.KIND, namespace, status.revision) if status.revision else None
        )
        live = await self._kube.get("UserPopulation", namespace, setup.population.name)
        if (population := references.accepted_population(status, copies, live)) is None:
            raise InputError(
                f"it leaves out the credentials of UserPopulation {setup.population.name}, "
                "which was changed, and its copy is gone"
            )
        return replace(setup, population=accept(UserPopulation, population))
