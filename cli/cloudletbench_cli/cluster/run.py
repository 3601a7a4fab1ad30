"""`cloudletbench run --cluster`: push, apply, follow, download."""

import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

from cloudletbench.errors import RunError
from cloudletbench.manifests import Manifests
from cloudletbench.plan.setup import trace_set_names
from cloudletbench.resources.base import GROUP, Resource
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import ExperimentStatus, TraceSetStatus
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.results.summary import Summary
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import ExperimentKey
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.results import POLL_SECONDS, fetch_results, read_state
from cloudletbench_cli.cluster.submit import submit
from cloudletbench_cli.cluster.tunnel import open_store
from cloudletbench_cli.interrupts import polling
from cloudletbench_cli.terminal import clearing_progress, tell_progress

STATUS_POLL_SECONDS = 1.0
RETRY_SECONDS = 300.0
"""Seconds for which the API server may be out of reach."""
SILENCE = 30.0


def follow(
    kubectl: Kubectl, name: str, uid: str, trace_sets: list[str], console: Console
) -> ExperimentStatus | None:
    """Returns its last status, or None if it was deleted."""
    began = last_contact = time.monotonic()
    told: set[object] = set()

    def is_new(topic: object) -> bool:
        was_told = topic in told
        told.add(topic)
        return not was_told

    def tell_once(topic: object, line: str) -> None:
        if is_new(topic):
            console.print(line, soft_wrap=True)

    with console.status("Waiting for the operator") as spinner, clearing_progress(console):
        while True:
            try:
                found = kubectl.get_resource(Experiment, name)
                if found is None or found["metadata"]["uid"] != uid:
                    return None
                status = ExperimentStatus.model_validate(found.get("status", {}))
                failure = _ingest_failure(kubectl, trace_sets) if status.phase == "Pending" else None
                last_contact = time.monotonic()
            except RunError as error:
                if time.monotonic() - last_contact > RETRY_SECONDS:
                    raise RunError(f"{error}\nThe Experiment goes on; the same command reattaches.") from None
                tell_once(last_contact, f"Trying again: {error}")
            else:
                if failure:
                    raise RunError(f"{failure}\nExperiment {name} waits for it; mend it, and run this again.")
                if status.reason == "ReferenceChanged":
                    raise RunError(f"Experiment {name} cannot start: {status.message}.")
                if status.phase in ("Complete", "Failed"):
                    return status
                if status.estimate:
                    tell_once("estimate", status.estimate)
                if status.phase:
                    spinner.update(Text(_describe(status)))
                    current = status.current
                    step = (current.run, current.attempt, current.stage) if current else status.progress
                    if is_new((status.phase, status.reason, step)):
                        tell_progress(console, _describe(status))
                elif last_contact - began > SILENCE:
                    tell_once("silence", "The operator has not answered yet. Is its pod running?")
            time.sleep(STATUS_POLL_SECONDS)


def _describe(status: ExperimentStatus) -> str:
    done = f"[{status.progress}] " if status.progress else ""
    return f"{done}{status.reason or status.phase}: {status.message or ''}".removesuffix(": ")


def _ingest_failure(kubectl: Kubectl, trace_sets: list[str]) -> str | None:
    for name in trace_sets:
        if found := kubectl.get_resource(TraceSet, name):
            status = TraceSetStatus.model_validate(found.get("status", {}))
            ready = status.condition("Ready")
            is_current = status.observed_generation == found["metadata"]["generation"]
            if ready and is_current and ready.reason == "IngestFailed":
                return f"TraceSet {name} could not be read: {ready.message}"
    return None


_STORE_SECONDS = 60.0
"""How long the store may take to notice that an Experiment is gone."""
_MOST_NAMED = 20


def run_on_cluster(
    manifests: Manifests,
    chosen: Experiment,
    out: Path,
    namespace: str | None,
    context: str | None,
    console: Console,
) -> Summary:
    for note in manifests.notes:
        console.print(note)
    population = manifests.population_of(chosen)
    trace_sets = trace_set_names(chosen.spec, population)
    needed = {(Experiment, chosen.name), (UserPopulation, chosen.spec.population)}
    needed |= {(TraceSet, name) for name in trace_sets}
    used = [resource for resource in manifests.resources if (type(resource), resource.name) in needed]
    kubectl = Kubectl.choose(namespace, context, used)
    if left_out := _left_out(manifests, used, kubectl):
        console.print(left_out, soft_wrap=True)
    with open_store(kubectl) as store:
        key = submit(manifests, chosen, kubectl, store, console)
    try:
        status = follow(kubectl, chosen.name, key.uid, trace_sets, console)
        with open_store(kubectl) as store:
            _await_conclusion(store, key, chosen.name, status)
            return fetch_results(store, key, out, console)
    except KeyboardInterrupt:
        console.print(
            f"\nDetached. Experiment {chosen.name} goes on, and the same command reattaches. To end it:\n"
            f"  kubectl patch experiments.{GROUP} {chosen.name} {kubectl.options} "
            """--type merge -p '{"spec":{"cancel":true}}'""",
            soft_wrap=True,
        )
        raise


def _left_out(manifests: Manifests, used: list[Resource], kubectl: Kubectl) -> str | None:
    unused = [f"{type(r).__name__} {r.name}" for r in manifests.resources if r not in used]
    if not (names := [*manifests.others, *unused]):
        return None
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return (
        f"Not applied: {', '.join(names[:_MOST_NAMED])}{more}. Only the Experiment, its population and its "
        f"TraceSets are. Apply whatever else it needs with: kubectl apply {kubectl.options} -f FILE"
    )


def _await_conclusion(
    store: StoreConnection, key: ExperimentKey, name: str, status: ExperimentStatus | None
) -> None:
    for _ in polling(_STORE_SECONDS, interval=POLL_SECONDS):
        if (state := read_state(store, key)) is None:
            fate = f"ended as {status.phase} ({status.reason}: {status.message})" if status else "was deleted"
            raise RunError(f"Experiment {name} {fate}, and the store has no results of it")
        if state.ending:
            return
    raise RunError(f"Experiment {name} has ended, but the store has not ended its results; see its log")
