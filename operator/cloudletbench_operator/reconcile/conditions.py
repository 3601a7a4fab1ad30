"""A status's conditions, which stay equal when nothing has changed, and the events that follow from them."""

from typing import Any, Literal, TypeVar

from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.redaction import redacted_text
from cloudletbench.resources.status import Condition, ExperimentStatus, Status
from cloudletbench.results.attempt import timestamp
from cloudletbench_operator.reconcile.decision import Event
from cloudletbench_operator.settings import Object

ACCEPTED = "Accepted"
PROGRESSING = "Progressing"
SUSPENDED = "Suspended"
STORE_AVAILABLE = "StoreAvailable"
COMPLETE = "Complete"
FAILED = "Failed"
VALID = "Valid"
OBJECTIVE_MET = "ObjectiveMet"
REFERENCES_CHANGED = "ReferencesChanged"
READY = "Ready"


S = TypeVar("S", bound=Status)

MAX_MESSAGE = 1024
_WORDS: dict[bool | None, Literal["True", "False", "Unknown"]] = {
    True: "True",
    False: "False",
    None: "Unknown",
}


def status_of(resource: Object, model: type[S]) -> S:
    """The stored status, brought up to the resource's generation."""
    status = model.model_validate(resource.get("status") or {})
    return changed(status, observed_generation=resource["metadata"]["generation"])


def changed(status: S, **fields: Any) -> S:
    return status.model_copy(update=fields)


def shortened(message: str) -> str:
    """Also without credentials, since messages quote backends and the API server."""
    message = redacted_text(message)
    return message if len(message) <= MAX_MESSAGE else message[: MAX_MESSAGE - 3] + "..."


def with_condition(status: S, type: str, holds: bool | None, cause: Cause, now: float) -> S:
    old = status.condition(type)
    new = Condition(
        type=type,
        status=_WORDS[holds],
        reason=str(cause.reason),
        message=shortened(cause.message),
        last_transition_time=old.last_transition_time
        if old and old.status == _WORDS[holds]
        else timestamp(now),
        observed_generation=status.observed_generation,
    )
    kept = [new if condition.type == type else condition for condition in status.conditions]
    return changed(status, conditions=kept if old else [*kept, new])


def without_condition(status: S, type: str) -> S:
    return changed(status, conditions=[c for c in status.conditions if c.type != type])


# With one event for each stage, a long sweep would bury what went wrong.
_ROUTINE = ("StartingBackends", "StartingEmulators", "Analysing", Reason.SUMMARISING)
_HARMLESS = (Reason.INGESTING, Reason.CANCELLED)


def experiment_events(old: ExperimentStatus, new: ExperimentStatus) -> list[Event]:
    events = []
    if new.runs and new.runs.completed > (old.runs.completed if old.runs else 0):
        events.append(Event("Normal", Reason.RUN_FINISHED, f"Runs completed: {new.progress}"))
    has_changed = (old.phase, old.reason) != (new.phase, new.reason)
    if has_changed and new.reason and new.reason not in _ROUTINE:
        is_trouble = (
            new.phase == "Failed"
            or new.reason in (Reason.INVALID_SPEC, Reason.REFERENCE_CHANGED, Reason.REVISION_REFUSED)
            or (new.phase == "Running" and not new.holds(PROGRESSING))
            or (new.current is not None and new.current.interruption is not None)
        )
        is_warning = is_trouble and new.reason not in _HARMLESS
        events.append(Event("Warning" if is_warning else "Normal", new.reason, new.message or ""))
    return events


def condition_events(old: Status, new: Status, type: str) -> list[Event]:
    before, after = old.condition(type), new.condition(type)
    if after is None or (before and before.reason == after.reason):
        return []
    is_warning = after.status == "False" and after.reason not in _HARMLESS
    return [Event("Warning" if is_warning else "Normal", after.reason, after.message)]
