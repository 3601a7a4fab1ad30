"""Starts an attempt's pods, assigns the users, and releases them all at one time."""

from collections.abc import Sequence

from cloudletbench.resources.status import Stage
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_operator import names
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import diagnosis, lineup, stopping
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.context import PATIENT_POLL, POLL, Context
from cloudletbench_operator.reconcile.decision import Action, Assign, Create, Decision, RecordNodes, Release
from cloudletbench_operator.reconcile.diagnosis import Obstacle
from cloudletbench_operator.reconcile.nodes import describe_node
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason

_LINGER_SECONDS = 10.0
"""A pod that outstays its grace period by more is on a node that no longer answers."""
_LAST_WORD_SECONDS = 90.0
"""An emulator waits startupTimeout for a backend too, and then says more about it than the operator can."""


def start_pods(attempt: Attempt) -> Decision:
    """Until the assignment is written, a missing pod is simply created. Afterwards it is a disturbance."""
    context = attempt.at("StartingBackends")
    timeout = attempt.backend.startup_timeout
    if refusal := context.observed.refusal:
        overdue = attempt.seconds_in("StartingBackends") > timeout
        return _held_up(attempt, context, diagnosis.refusal_obstacle(refusal), overdue)

    backends = lineup.backend_pods(attempt)
    serving = lineup.serving_pods(attempt, backends)
    wanted = [pod for instance, pod in backends.items() if instance not in serving]
    # The others are placed by where the backends are.
    if not wanted and all(pod.node for pod in serving.values()):
        places = [(pod.label(names.POOL) or "", pod.node) for pod in serving.values()]
        wanted = [*lineup.load_pods(attempt, places), *lineup.shard_pods(attempt)]
    kept = {pod["metadata"]["name"] for pod in wanted} | {pod.name for pod in serving.values()}
    # An emulator that is told to stop reports so, which would cost the attempt.
    kept |= {pod.name for pod in attempt.shard_pods}

    # What is left of an earlier run holds GPUs, and would compete with this one.
    old = [pod for pod in context.observed.pods if pod.name not in kept or pod.gone_by is not None]
    if any(pod.gone_by is None or context.now < pod.gone_by + _LINGER_SECONDS for pod in old):
        cause = attempt.says("StartingBackends", "waiting for earlier pods to go")
        return context.moving(cause, context.removal(old), again_in=PATIENT_POLL)

    starting = attempt.says(
        "StartingBackends", f"starting the {'device' if attempt.on_device else 'backends'}"
    )
    existing = {pod.name for pod in context.observed.pods if pod.gone_by is None}
    if missing := [pod for pod in wanted if pod["metadata"]["name"] not in existing]:
        if stuck := {pod.name for pod in old} & {pod["metadata"]["name"] for pod in missing}:
            return stopping.interrupt(attempt, "disturbed", diagnosis.deleted(min(stuck)))
        return context.moving(starting, [Create(pod) for pod in missing], again_in=POLL)

    if unready := [pod for pod in serving.values() if not pod.ready]:
        overdue = any(context.now - pod.created_at > timeout for pod in unready)
        late = f"Pod {unready[0].name} did not become ready{_state_of(unready[0])}"
        blocked = _blocked(attempt, context, [*unready, *attempt.pods], overdue, late)
        return blocked or context.moving(starting, again_in=PATIENT_POLL)
    return context.moving(starting, [Assign(lineup.assignment(attempt, serving))], again_in=0)


def release_users(attempt: Attempt) -> Decision:
    stage: Stage = "StartingEmulators"
    activity = "emulators are loading the trace and warming the backends"
    if attempt.on_device:
        stage, activity = "StartingBackends", "the device is loading the domains"
    context, state, waiting = attempt.at(stage), attempt.state, attempt.says(stage, activity)
    unready = [
        attempt.shard_name(shard.index)
        for shard in attempt.placement.shards
        if shard.index not in state.ready
    ]
    unready += [f"pod {pod.name}" for pod in attempt.pods_of("load") if not pod.ready]
    # A shard can be ready before the pods that were listed a moment earlier say where it is.
    if not unready and all(pod.node for pod in attempt.pods):
        nodes = (context.observed.nodes.get(name) for name in sorted({str(pod.node) for pod in attempt.pods}))
        actions: list[Action] = [
            RecordNodes([describe_node(node) for node in nodes if node]),
            Release(AttemptPaths(state.run, state.attempt)),
        ]
        return context.moving(waiting, actions, again_in=0)
    waited = attempt.stored.state.now - (state.assigned_at or 0.0)
    patience = attempt.backend.startup_timeout + attempt.backend.warmup
    if not any(map(diagnosis.start_obstacle, attempt.pods)):
        patience += _LAST_WORD_SECONDS
    overdue = waited > patience
    blocked = _blocked(attempt, context, attempt.pods, overdue, f"Not ready: {', '.join(unready[:10])}")
    return blocked or context.moving(waiting, again_in=POLL)


def _blocked(
    attempt: Attempt, context: Context, pods: Sequence[Pod], overdue: bool, late: str
) -> Decision | None:
    obstacles = list(filter(None, map(diagnosis.start_obstacle, pods)))
    if obstacles:
        return _held_up(attempt, context, max(obstacles, key=lambda obstacle: obstacle.lasting), overdue)
    if overdue:
        return _held_up(attempt, context, Obstacle(Cause(Reason.STARTUP_TIMEOUT, late), False), overdue)
    return None


def _held_up(attempt: Attempt, context: Context, obstacle: Obstacle, overdue: bool) -> Decision:
    reason, message = obstacle.cause
    if obstacle.lasting:
        return stopping.interrupt(attempt, "failed", obstacle.cause)
    if overdue:
        waited = f"Gave up after backend.startupTimeout ({attempt.backend.startup_timeout:g}s)"
        return stopping.interrupt(attempt, "failed", Cause(reason, f"{waited}. {message}"))
    return context.held_up(obstacle.cause)


def _state_of(pod: Pod) -> str:
    state = pod.container_status(pod.main["name"]).get("state", {})
    if "running" in state:
        return ": it runs, but its port does not accept connections or its probe fails"
    return f": {state['waiting'].get('reason')}; see its events" if "waiting" in state else ""
