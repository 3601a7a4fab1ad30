"""`cloudletbench run --cluster`: push, apply, follow, download."""

import time
from pathlib import Path

import typer
from rich.console import Console

from cloudletbench.errors import RunError
from cloudletbench.manifests import Manifests
from cloudletbench.plan.setup import trace_set_names
from cloudletbench.resources.base import GROUP, Resource
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import ExperimentStatus
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.results.summary import Summary
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import ExperimentKey
from cloudletbench_cli.cluster.follow import follow
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.results import POLL_SECONDS, fetch_results, read_state
from cloudletbench_cli.cluster.submit import submit
from cloudletbench_cli.cluster.tunnel import open_store

INTERRUPTED = 130
ENDING_SECONDS = 60.0
"""How long the store may take to notice that an Experiment is gone."""
_MOST_NAMED = 20


def run_on_cluster(
    manifests: Manifests,
    *,
    experiment: str | None,
    out: Path,
    namespace: str | None,
    context: str | None,
    console: Console,
) -> Summary:
    chosen = manifests.experiment(experiment)
    for note in manifests.notes:
        console.print(note)
    trace_sets = trace_set_names(chosen.spec)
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
            _await_ending(store, key, chosen.name, status)
            return fetch_results(store, key, out, console)
    except KeyboardInterrupt:
        console.print(
            f"\nDetached. Experiment {chosen.name} goes on, and the same command reattaches. To end it:\n"
            f"  kubectl patch experiments.{GROUP} {chosen.name} {kubectl.options} "
            """--type merge -p '{"spec":{"cancel":true}}'""",
            soft_wrap=True,
        )
        raise typer.Exit(INTERRUPTED) from None


def _left_out(manifests: Manifests, used: list[Resource], kubectl: Kubectl) -> str | None:
    unused = [f"{type(r).__name__} {r.name}" for r in manifests.resources if r not in used]
    if not (names := [*manifests.others, *unused]):
        return None
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return (
        f"Not applied: {', '.join(names[:_MOST_NAMED])}{more}. Only the Experiment, its population and its "
        f"TraceSets are. Apply whatever else it needs with: kubectl apply {kubectl.options} -f FILE"
    )


def _await_ending(
    store: StoreConnection, key: ExperimentKey, name: str, status: ExperimentStatus | None
) -> None:
    deadline = time.monotonic() + ENDING_SECONDS
    while (state := read_state(store, key)) and state.ending is None:
        if time.monotonic() > deadline:
            raise RunError(
                f"Experiment {name} has ended, but the store has not ended its results; see its log"
            )
        time.sleep(POLL_SECONDS)
    if state is None:
        fate = f"ended as {status.phase} ({status.reason}: {status.message})" if status else "was deleted"
        raise RunError(f"Experiment {name} {fate}, and the store has no results of it")
