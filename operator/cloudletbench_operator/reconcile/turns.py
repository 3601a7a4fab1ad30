"""Experiments take turns, first come first served, so that they do not disturb each other."""

from collections.abc import Iterable
from typing import NamedTuple

from cloudletbench_operator.reconcile import reasons
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.decision import Decision
from cloudletbench_operator.reconcile.observed import Cause, Line
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.settings import Object
from cloudletbench_operator.times import to_timestamp


class Ticket(NamedTuple):
    """Tickets sort in the order of service."""

    created: str
    namespace: str
    name: str
    phase: str | None

    @classmethod
    def of(cls, experiment: Object) -> "Ticket":
        metadata = experiment["metadata"]
        leaving = "deletionTimestamp" in metadata
        phase = None if leaving else (experiment.get("status") or {}).get("phase")
        return cls(metadata["creationTimestamp"], metadata["namespace"], metadata["name"], phase)


def line_before(mine: Ticket, tickets: Iterable[Ticket]) -> Line:
    others = [t for t in tickets if (t.namespace, t.name) != (mine.namespace, mine.name)]
    return Line(
        running=sum(ticket.phase == "Running" for ticket in others),
        ahead=sum(ticket.phase == "Queued" and ticket[:3] < mine[:3] for ticket in others),
    )


def suspend(context: Context) -> Decision:
    cause = Cause(Reason.SUSPENDED, "No run starts until spec.suspend is unset")
    return context.with_condition(reasons.SUSPENDED, True, cause).resting("Suspended", cause)


def wait_for_turn(context: Context) -> Decision | None:
    """None once it has the turn. Everyone joins the line first, so that those who come together see it."""
    if context.status.phase == "Running":
        return None
    if context.status.holds(reasons.SUSPENDED):
        context = context.with_condition(reasons.SUSPENDED, False, Cause(Reason.RESUMED, "It may run again"))
    line, limit = context.observed.line, context.settings.max_concurrent_experiments
    if context.status.phase != "Queued" or line.running + line.ahead >= limit:
        # The others may belong to other tenants, so they are only counted.
        message = f"Experiments running: {line.running} of at most {limit}; ahead in the queue: {line.ahead}"
        if line.ahead >= (front := context.settings.queue_front):
            message = f"Experiments ahead in the queue: {front} or more"
        return context.resting("Queued", Cause(Reason.QUEUED, message))
    admitted = context.with_status(start_time=context.status.start_time or to_timestamp(context.now))
    return admitted.moving(Cause(Reason.STARTED, context.status.estimate or "Started"), again_in=0)
