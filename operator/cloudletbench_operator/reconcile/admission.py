"""An Experiment's way from its creation, through the queue and the netem check, until the store has it."""

from dataclasses import replace

from cloudletbench.errors import InputError, RunError
from cloudletbench.plan.accuracy_checks import check_trace_labels
from cloudletbench.plan.estimate import estimate
from cloudletbench.plan.points import each_point
from cloudletbench.plan.policy import Obstacle
from cloudletbench.plan.provenance import choose_shaping, needs_shaping, new_provenance
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import timestamp
from cloudletbench_operator.pods.common import node_choice
from cloudletbench_operator.pods.emulator import shaping_check_pod
from cloudletbench_operator.reconcile import completion, conditions, diagnosis, references
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.context import SLOW_POLL, Context
from cloudletbench_operator.reconcile.decision import Action, Begin, Create, Decision
from cloudletbench_operator.reconcile.references import needs_edit, resolve_setup, resolve_traces
from cloudletbench_operator.settings import Object

_ACCEPTED = Cause(Reason.ACCEPTED, "The Experiment and what it refers to are valid")


def admit(context: Context) -> Decision:
    try:
        experiment = accept(Experiment, context.observed.resource)
    except InputError as mistake:
        # The spec cannot be edited, so this is final.
        cause = Cause(Reason.INVALID_SPEC, str(mistake))
        return completion.fail(context.with_condition(conditions.ACCEPTED, False, cause), cause)
    if context.asks_to("cancel"):
        return completion.fail(context, completion.CANCELLED)
    accepted = references.as_accepted(context)
    if isinstance(accepted, Cause):
        return context.idle("Pending", accepted)
    try:
        setup = resolve_setup(experiment, accepted)
    except InputError as mistake:
        # Editing a TraceSet or the population may fix it.
        return _not_accepted(context, False, Cause(Reason.INVALID_SPEC, str(mistake)))
    if isinstance(setup, Cause):
        return _not_accepted(context, None, setup)
    traces = resolve_traces(setup, accepted)
    if isinstance(traces, Cause) and needs_edit(accepted):
        return _not_accepted(context, None, traces)
    try:
        check_trace_labels(setup, {} if isinstance(traces, Cause) else traces)
    except InputError as mistake:
        return _not_accepted(context, False, Cause(Reason.INVALID_SPEC, str(mistake)))
    if context.status.phase == "Running":
        return _when_accepted(context, setup, traces)  # The store is about to keep them.
    if refusal := context.observed.refusal:
        cause = Cause(Reason.REVISION_REFUSED, f"Its resources could not be copied: {refusal.message}")
        if not context.status.references:
            context = context.with_condition(conditions.ACCEPTED, None, cause)
        return replace(context.idle("Pending", cause), again_in=SLOW_POLL)
    kept, actions = references.keep(context, accepted, ready=not isinstance(traces, Cause))
    decision = _when_accepted(kept.with_condition(conditions.ACCEPTED, True, _ACCEPTED), setup, traces)
    return replace(decision, actions=[*actions, *decision.actions])


def _not_accepted(context: Context, holds: bool | None, cause: Cause) -> Decision:
    released = references.release(context).with_condition(conditions.ACCEPTED, holds, cause)
    return released.idle("Pending", cause)


def _when_accepted(context: Context, setup: Setup, traces: dict[str, TraceInfo] | Cause) -> Decision:
    if isinstance(traces, Cause):
        return context.idle("Pending", traces)
    context = context.with_status(estimate=estimate(setup, traces).describe())
    if context.asks_to("suspend"):
        return suspend(context)
    return wait_in_queue(context) or _freeze(context, setup, traces)


def _freeze(context: Context, setup: Setup, traces: dict[str, TraceInfo]) -> Decision:
    obstacle = _netem_obstacle(context, setup)
    if isinstance(obstacle, Decision):
        return obstacle
    try:
        shaping = choose_shaping(setup, obstacle)
    except RunError as error:
        return completion.fail(context, Cause(Reason.NETEM_UNAVAILABLE, str(error)))
    provenance = new_provenance(
        setup,
        "cluster",
        traces,
        shaping,
        namespace=context.owner.namespace,
        uid=context.owner.uid,
        started_at=timestamp(context.now),
    )
    chosen = Cause(Reason.SHAPING_CHOSEN, f"Shaping is {provenance.shaping}: {provenance.shaping_reason}")
    return context.progressing(chosen, [Begin(setup, provenance)], again_in=0)


def suspend(context: Context) -> Decision:
    cause = Cause(Reason.SUSPENDED, "No run starts until spec.suspend is unset")
    return context.with_condition(conditions.SUSPENDED, True, cause).idle("Suspended", cause)


def wait_in_queue(context: Context) -> Decision | None:
    """None once it may run. All join the queue first, so that those who come together see each other."""
    if context.status.phase == "Running":
        return None
    if context.status.holds(conditions.SUSPENDED):
        context = context.with_condition(
            conditions.SUSPENDED, False, Cause(Reason.RESUMED, "It may run again")
        )
    position, limit = context.observed.position, context.settings.max_concurrent_experiments
    if context.status.phase != "Queued" or position.running + position.ahead >= limit:
        # The others may belong to other tenants, so they are only counted.
        running = f"{position.running} of at most {limit}"
        message = f"Experiments running: {running}; ahead in the queue: {position.ahead}"
        if position.ahead >= (front := context.settings.queue_front):
            message = f"Experiments ahead in the queue: {front} or more"
        return context.idle("Queued", Cause(Reason.QUEUED, message))
    admitted = context.with_status(start_time=context.status.start_time or timestamp(context.now))
    return admitted.progressing(Cause(Reason.STARTED, context.status.estimate or "Started"), again_in=0)


_CHECKING = Cause(Reason.CHECKING_SHAPING, "Trying netem where the emulators will run")


def _netem_obstacle(context: Context, setup: Setup) -> Decision | str | None:
    """Why netem cannot work; None if it can, or is not wanted; a Decision while that is not known."""
    if setup.spec.shaping not in ("auto", "netem") or not needs_shaping(setup):
        return None
    timeout = setup.spec.backend.startup_timeout
    if refusal := context.observed.refusal:
        obstacle = diagnosis.refusal_obstacle(refusal)
        if obstacle.permanent:
            why = refusal.message.partition("is forbidden: ")[2] or refusal.message
            return f"namespace {context.owner.namespace} refuses the shaper, which needs NET_ADMIN: {why}"
        return _wait(context, obstacle, context.false_for(conditions.PROGRESSING) > timeout)
    wanted = _check_pods(context, setup)
    pods = [pod for pod in context.observed.pods if pod.name in wanted]
    disturbed = [pod for pod in pods if diagnosis.disturbance(pod, context.observed.nodes)]
    for pod in pods:
        if pod not in disturbed and (exit := pod.exit) and exit.code:
            where = f"on node {pod.node}, "
            return where + (exit.message.removeprefix(where) or f"the check {exit}")
    for pod in pods:
        if pod in disturbed or pod.exit is None:
            overdue = context.now - pod.created_at > timeout
            if blocked := diagnosis.start_obstacle(pod):
                return _wait(context, blocked, overdue)
            if overdue:
                message = f"Pod {pod.name} did not finish within {timeout:g}s"
                return completion.fail(context, Cause(Reason.STARTUP_TIMEOUT, message))
    existing = {pod.name for pod in pods}
    actions: list[Action] = [Create(pod) for name, pod in wanted.items() if name not in existing]
    if actions or disturbed or not all(pod.exit and pod.exit.code == 0 for pod in pods):
        return context.progressing(_CHECKING, actions + context.removal(disturbed), again_in=SLOW_POLL)
    return None


def _check_pods(context: Context, setup: Setup) -> dict[str, Object]:
    """One for each kind of node that a group asks for."""
    groups = (group for point in each_point(setup) for group in point.groups)
    kinds = {repr(node_choice(group)): group for group in groups}
    pods = (shaping_check_pod(context.owner, group, context.settings) for group in kinds.values())
    return {pod["metadata"]["name"]: pod for pod in pods}


def _wait(context: Context, obstacle: Obstacle, overdue: bool) -> Decision:
    if obstacle.permanent or overdue:
        return completion.fail(context, obstacle.cause)
    return context.blocked(obstacle.cause)
