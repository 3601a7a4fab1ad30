"""What an Experiment does while the store is down or full: it waits, and says so, up to a deadline."""

from dataclasses import replace

from cloudletbench_operator.reconcile import ending, reasons
from cloudletbench_operator.reconcile.conditions import without_condition
from cloudletbench_operator.reconcile.context import PATIENT_POLL, Context
from cloudletbench_operator.reconcile.decision import Decision, Finish
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason

PATIENCE_SECONDS = 900.0

_RETRY_SECONDS = 2.0
_LASTING = ("LinkTraceMissing", "TooLarge")


def endure(context: Context, error: Cause) -> Decision:
    if error.reason in _LASTING:
        return ending.fail(context, error)
    context = context.with_condition(reasons.STORE_AVAILABLE, False, error)
    if context.status.phase != "Running":
        return Decision(context.status, again_in=_RETRY_SECONDS)
    if context.false_for(reasons.STORE_AVAILABLE) > PATIENCE_SECONDS:
        return ending.fail(context, error)
    return replace(context.held_up(error), again_in=_RETRY_SECONDS)


def after_the_end(context: Context) -> Decision:
    """An end that came during an outage is told to the store once it is back."""
    status, error = context.status, context.observed.store_error
    actions = context.removal(context.observed.pods)
    if status.condition(reasons.STORE_AVAILABLE) is None or (error and error.reason != "NoSuchExperiment"):
        return Decision(status, actions, again_in=PATIENT_POLL if context.observed.pods else None)
    if error is None:
        cause = Cause(status.reason or Reason.STORE_UNAVAILABLE, status.message or "")
        actions.append(Finish(ending.failure(cause)))
    return Decision(without_condition(status, reasons.STORE_AVAILABLE), actions)
