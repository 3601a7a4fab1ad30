"""Puts what Kubernetes and the store say of an attempt into the terms of the attempt policy."""

import math
from collections.abc import Iterator
from dataclasses import replace

from cloudletbench.plan.policy import Exit, Observation, Obstacle, Role, nothing_to_observe, shard_name
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.results.observed import pod_selectors
from cloudletbench.results.shard import ShardReport
from cloudletbench_operator import names
from cloudletbench_operator.pods.backend import TAP
from cloudletbench_operator.pods.emulator import SHAPER
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.pods.vision import DEVICE
from cloudletbench_operator.reconcile import diagnosis
from cloudletbench_operator.reconcile.attempt import Attempt, load_pods, shard_pods
from cloudletbench_operator.reconcile.completion import CANCELLED

_NODE_GRACE_SECONDS = 90.0
"""Longer than Kubernetes takes to declare a silent node not ready."""


def observe(attempt: Attempt) -> Observation:
    state, now = attempt.state, attempt.stored.state.now
    # How the pods end tells whose fault a loss was. Without one, the shards' reports say all.
    is_settled = state.lost_nothing and not any(pod.exit for pod in attempt.pods_of("backend"))
    running = {shard for shard, pod in _shards(attempt) if _is_running(pod, shard in state.completed)}
    seen = Observation(
        run=attempt.run,
        traces=attempt.traces,
        objective=attempt.stored.setup.spec.effective_objective,
        shards=len(attempt.placement.shards),
        state=state.model_copy(update={"reports": [_with_node(attempt, each) for each in state.reports]}),
        running=running - state.completed if is_settled and not attempt.on_device else running,
        exits=list(_exits(attempt)),
        backends_seen_for=_backends_seen_for(attempt),
        disturbance=_disturbance(attempt),
        cancellation=CANCELLED if attempt.context.asks_to("cancel") else None,
    )
    if state.start is not None:
        silent = now - (state.progress_at or state.start)
        return replace(seen, seconds=now - state.start, silent_seconds=silent)
    if state.assigned_at is not None:
        # A shard can be ready before the pods that were listed a moment earlier say where it is.
        pods = [pod for pod in attempt.pods if not pod.node or (pod.component == "load" and not pod.ready)]
        return _waiting(seen, attempt, pods, now - state.assigned_at)
    if refusal := attempt.context.observed.refusal:
        obstacle = diagnosis.refusal_obstacle(refusal)
        return replace(seen, obstacle=obstacle, seconds=attempt.seconds_in("StartingBackends"))
    if missing := max(_unobservable(attempt), key=lambda obstacle: obstacle.permanent, default=None):
        return replace(seen, obstacle=missing, seconds=attempt.seconds_in("StartingBackends"))
    if pods := [pod for pod in attempt.pods_of("backend") if pod.gone_by is None and not pod.ready]:
        return _waiting(seen, attempt, pods, attempt.context.now - min(pod.created_at for pod in pods))
    return seen


def _unobservable(attempt: Attempt) -> Iterator[Obstacle]:
    """Pods that are there but not ready get the start-up timeout, as ours do."""
    namespace = attempt.context.owner.namespace
    for pool, selector in pod_selectors(attempt.backend).items():
        pods = attempt.context.observed.selected.get(pool, [])
        if not (live := [pod for pod in pods if pod.phase not in ("Succeeded", "Failed")]):
            why = f"no {'running ' * bool(pods)}pod in namespace {namespace} has the labels {selector}"
            why += f"; see kubectl get pods --namespace {namespace} --show-labels"
            yield nothing_to_observe(pool, why, attempt.seconds_in("StartingBackends"))
        elif not any(pod.is_ready for pod in live):
            listed = ", ".join(f"{pod.name} ({pod.phase})" for pod in live[:3])
            yield nothing_to_observe(pool, f"no pod with the labels {selector} is ready: {listed}", 0)


def _waiting(seen: Observation, attempt: Attempt, unready: list[Pod], seconds: float) -> Observation:
    pods = (pod for pod in (*unready, *attempt.pods) if pod.gone_by is None)
    obstacles: list[Obstacle] = list(filter(None, map(diagnosis.start_obstacle, pods)))
    return replace(
        seen,
        seconds=seconds,
        not_ready=[f"pod {pod.name}{_state_of(pod)}" for pod in unready],
        obstacle=max(obstacles, key=lambda obstacle: obstacle.permanent, default=None),
    )


def _state_of(pod: Pod) -> str:
    state = pod.container_status(pod.main["name"]).get("state", {})
    if "running" in state:
        return " (it runs, but its port does not accept connections or its probe fails)"
    return f" ({state['waiting'].get('reason')}; see its events)" if "waiting" in state else ""


def _with_node(attempt: Attempt, report: ShardReport) -> ShardReport:
    shard = f"{shard_name(attempt.run, report.shard).capitalize()} on node {report.node}"
    return report.model_copy(update={"message": f"{shard}: {report.message or report.outcome}"})


def _shard_of(pod: Pod) -> int | None:
    shard = pod.label(names.SHARD)
    return int(shard) if shard and pod.component in ("emulator", DEVICE) else None


def _shards(attempt: Attempt) -> list[tuple[int, Pod]]:
    return [(shard, pod) for pod in attempt.shard_pods for shard in _shards_of(attempt, _shard_of(pod))]


def _shards_of(attempt: Attempt, first: int | None) -> list[int]:
    """Those in the pod that has this one."""
    return [] if first is None else [shard.index for shard in attempt.placement.emulators.get(first, ())]


def _has_completed(attempt: Attempt, first: int | None) -> bool:
    return first is not None and attempt.state.completed.issuperset(_shards_of(attempt, first))


def _is_running(pod: Pod, has_completed: bool) -> bool:
    """The shaper stores netem's counters after the shard's report."""
    is_shaping = "running" in pod.container_status(SHAPER).get("state", {})
    return pod.exit is None or (has_completed and is_shaping)


def _exits(attempt: Attempt) -> Iterator[Exit]:
    """A pod that is being deleted did not end by itself."""
    start, completed = attempt.state.start, attempt.state.completed
    for shard, pod in _shards(attempt):
        if pod.gone_by is None or shard in completed:
            yield from _exit_of(pod, "shard", shard)
        if pod.gone_by is None and (exit := pod.early_exit_of(SHAPER)):
            yield Exit("shaper", f"The link shaper on node {pod.node} {exit}")
    for pod in (pod for pod in attempt.pods_of("load") if pod.gone_by is None):
        yield from _exit_of(pod, "load")
    for pod in (pod for pod in attempt.pods_of("backend") if pod.gone_by is None):
        yield from _exit_of(pod, "backend", pod.annotation(names.INSTANCE) or pod.name)
        # The kubelet restarts a tap, so one that is back before the start has done no harm.
        if start is not None and (exit := pod.early_exit_of(TAP)):
            is_down = "running" not in pod.container_status(TAP).get("state", {}) and pod.exit is None
            if is_down or (exit.at or 0) >= start - 1:
                yield Exit("tap", f"The tap in pod {pod.name} {exit}")


def _exit_of(pod: Pod, role: Role, of: str | int | None = None) -> Iterator[Exit]:
    if pod.exit:
        reason, message = diagnosis.crash(pod, pod.exit)
        yield Exit(role, message, of, reason, pod.exit.at)


def _backends_seen_for(attempt: Attempt) -> float | None:
    """Kubernetes takes most of a minute to notice a lost node, so this goes by the nodes' heartbeats."""
    running = [pod for pod in attempt.pods_of("backend") if not pod.exit]
    if not running:
        return math.inf
    ends = [(exit.at, pod.node) for pod in attempt.shard_pods if (exit := pod.exit) and exit.at]
    if ends and attempt.context.now - (ended := max(at for at, _ in ends)) <= _NODE_GRACE_SECONDS:
        in_doubt = {pod.node for pod in running} - {node for at, node in ends if at == ended}
        if any(at < ended for node, at in attempt.context.observed.heartbeats.items() if node in in_doubt):
            return None
    return attempt.seconds_in("Stopping")


def _disturbance(attempt: Attempt) -> Cause | None:
    """What happens to a shard's pod after it has completed no longer matters."""
    state, nodes = attempt.state, attempt.context.observed.nodes
    for pod in attempt.pods:
        cause = None if _has_completed(attempt, _shard_of(pod)) else diagnosis.disturbance(pod, nodes)
        if cause and (state.assigned or cause.reason != Reason.POD_DELETED):
            return cause
    if not state.assigned:
        return None
    expected = [pod for shard, pod in shard_pods(attempt).items() if not _has_completed(attempt, shard)]
    expected += load_pods(attempt, [(instance.pool, instance.node) for instance in state.instances])
    wanted = {pod["metadata"]["name"] for pod in expected} | {i.pod for i in state.instances if i.pod}
    missing = wanted - {pod.name for pod in attempt.pods}
    return diagnosis.deleted(min(missing)) if missing else None
