"""Shows an Experiment's status until it ends."""

import time

from rich.console import Console
from rich.text import Text

from cloudletbench.errors import RunError
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.status import ExperimentStatus, TraceSetStatus
from cloudletbench.resources.traceset import TraceSet
from cloudletbench_cli.cluster.kubectl import Kubectl

POLL_SECONDS = 1.0
PATIENCE = 300.0
"""Seconds for which the API server may be out of reach."""
SILENCE = 30.0


def follow(
    kubectl: Kubectl, name: str, uid: str, trace_sets: list[str], console: Console
) -> ExperimentStatus | None:
    """Returns its last status, or None if it was deleted."""
    began = last_contact = time.monotonic()
    told: set[object] = set()

    def tell_once(topic: object, line: str) -> None:
        if topic not in told:
            told.add(topic)
            console.print(line, soft_wrap=True)

    with console.status("Waiting for the operator") as spinner:
        while True:
            try:
                found = kubectl.get_resource(Experiment, name)
                if found is None or found["metadata"]["uid"] != uid:
                    return None
                status = ExperimentStatus.model_validate(found.get("status", {}))
                failure = _ingest_failure(kubectl, trace_sets) if status.phase == "Pending" else None
                last_contact = time.monotonic()
            except RunError as error:
                if time.monotonic() - last_contact > PATIENCE:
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
                    tell_once((status.phase, status.reason, step), _describe(status))
                elif last_contact - began > SILENCE:
                    tell_once("silence", "The operator has not answered yet. Is its pod running?")
            time.sleep(POLL_SECONDS)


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
