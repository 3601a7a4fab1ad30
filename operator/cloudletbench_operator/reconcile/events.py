"""Events follow from how the status changed, so each is posted once."""

from cloudletbench.resources.status import ExperimentStatus, Status
from cloudletbench_operator.reconcile import reasons
from cloudletbench_operator.reconcile.decision import Event
from cloudletbench_operator.reconcile.reasons import Reason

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
            or (new.phase == "Running" and not new.holds(reasons.PROGRESSING))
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
