"""Tells what spoils an attempt from outside, which is retried, from what the attempt found or got wrong."""

import math
from typing import Literal, NamedTuple

from cloudletbench.results.attempt import BackendFailure
from cloudletbench_operator import names
from cloudletbench_operator.pods.device import DEVICE
from cloudletbench_operator.pods.emulator import SHAPER
from cloudletbench_operator.pods.protocol import TAP
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import diagnosis, lineup
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason

_NODE_GRACE_SECONDS = 90.0
"""Longer than Kubernetes takes to declare a silent node not ready."""


class Mishap(NamedTuple):
    outcome: Literal["disturbed", "failed"]
    cause: Cause


def find_mishap(attempt: Attempt) -> Mishap | None:
    """Causes come before their effects: a shard also fails when its backend is taken away."""
    if cause := _disturbance(attempt):
        return Mishap("disturbed", cause)
    if attempt.state.start is None:
        for pod in attempt.pods_of("backend"):
            if pod.gone_by is None and (cause := diagnosis.crash(pod, Reason.BACKEND_CRASHED)):
                return Mishap("failed", cause)
    return _shard_mishap(attempt) or _helper_mishap(attempt)


def backend_failures(attempt: Attempt) -> list[BackendFailure]:
    """Under load these are findings. An end after its users had all their answers, and left, is none."""
    ends = _shards_ends(attempt)
    idle_from = max(ends.values()) if ends and attempt.lost_nothing else math.inf
    return [
        BackendFailure(
            instance=pod.annotation(names.INSTANCE) or pod.name,
            reason=str(cause.reason),
            message=cause.message,
        )
        for pod in attempt.pods_of("backend")
        if pod.exit and (pod.exit.at or 0) <= idle_from
        if not diagnosis.disturbance(pod, attempt.context.observed.nodes)
        if (cause := diagnosis.crash(pod, Reason.BACKEND_CRASHED))
    ]


def doubtful_nodes(attempt: Attempt) -> dict[str, bool]:
    """The nodes whose backends only seem to run, and whether each was heard from since the shards ended.

    A lost node looks like a hung backend until Kubernetes notices it, which takes most of a minute. So a
    backend is blamed only once its node has been heard from.
    """
    ends = _shards_ends(attempt)
    if not ends or attempt.context.now - (ended := max(ends.values())) > _NODE_GRACE_SECONDS:
        return {}
    nodes = {pod.node for pod in attempt.pods_of("backend") if not pod.exit and ends.get(pod.node) != ended}
    return {node: at >= ended for node, at in attempt.context.observed.heartbeats.items() if node in nodes}


def _shards_ends(attempt: Attempt) -> dict[str | None, float]:
    """The last on each node."""
    ends = [(pod.node, exit.at) for pod in attempt.shard_pods if (exit := pod.exit) and exit.at]
    return dict(sorted(ends, key=lambda end: end[1]))


def _shard_of(pod: Pod) -> int | None:
    shard = pod.label(names.SHARD)
    return int(shard) if shard and pod.component in ("emulator", DEVICE) else None


def _unfinished(attempt: Attempt) -> list[Pod]:
    """What happens to a shard's pod after it has completed no longer matters."""
    completed = {report.shard for report in attempt.state.reports if report.outcome == "completed"}
    return [pod for pod in attempt.pods if _shard_of(pod) not in completed]


def _disturbance(attempt: Attempt) -> Cause | None:
    state = attempt.state
    for pod in _unfinished(attempt):
        cause = diagnosis.disturbance(pod, attempt.context.observed.nodes)
        if cause and (state.assigned or cause.reason != Reason.POD_DELETED):
            return cause
    if not state.assigned:
        return None
    completed = {report.shard for report in state.reports if report.outcome == "completed"}
    expected = [pod for shard, pod in enumerate(lineup.shard_pods(attempt)) if shard not in completed]
    expected += lineup.load_pods(attempt, [(instance.pool, instance.node) for instance in state.instances])
    wanted = {pod["metadata"]["name"] for pod in expected} | {i.pod for i in state.instances if i.pod}
    missing = wanted - {pod.name for pod in attempt.pods}
    return diagnosis.deleted(min(missing)) if missing else None


def _shard_mishap(attempt: Attempt) -> Mishap | None:
    emulators = {_shard_of(pod): pod for pod in attempt.shard_pods}
    crashed = Reason.DEVICE_CRASHED if attempt.on_device else Reason.EMULATOR_FAILED
    # What does not fit into the device's memory would not fit the next time either.
    final = {Reason.WRONG_ARCHITECTURE, *([Reason.OUT_OF_MEMORY] if attempt.on_device else [])}
    for report in attempt.state.reports:
        shard_name = attempt.shard_name(report.shard).capitalize()
        message = f"{shard_name} on node {report.node}: {report.message or report.outcome}"
        cause = Cause(report.reason or crashed, message)
        # The pods were listed before the report was read, so one that still runs may not show the cause yet.
        has_ended = (pod := emulators.get(report.shard)) is None or pod.exit
        if report.outcome == "disturbed" or (report.outcome == "interrupted" and has_ended):
            return Mishap("disturbed", cause)
        if report.outcome == "failed" and has_ended and all(doubtful_nodes(attempt).values()):
            return Mishap("failed", cause)
    reported = {report.shard for report in attempt.state.reports}
    for shard, pod in emulators.items():
        if shard not in reported and pod.gone_by is None:
            if ended := diagnosis.crash(pod, crashed):
                return Mishap("failed" if ended.reason in final else "disturbed", ended)
            if exit := pod.exit_of(SHAPER):
                cause = Cause(Reason.SHAPER_FAILED, f"The link shaper on node {pod.node} {exit}")
                return Mishap("failed" if attempt.state.start is None else "disturbed", cause)
    return None


def _helper_mishap(attempt: Attempt) -> Mishap | None:
    """Without its competing load, a run would look better than it is."""
    for pod in attempt.pods_of("load"):
        if pod.gone_by is None and (cause := diagnosis.crash(pod, Reason.LOAD_FAILED)):
            return Mishap("disturbed", cause)
    # Users whose tap ends would blame the application.
    for pod in attempt.pods_of("backend"):
        start, exit = attempt.state.start, pod.exit_of(TAP)
        if start is None or exit is None or pod.gone_by:
            continue
        is_down = "running" not in pod.container_status(TAP).get("state", {})
        # The kubelet ends the tap once the application has ended.
        came_first = pod.exit is None or (exit.at or math.inf) < (pod.exit.at or 0)
        if came_first and (is_down or (exit.at or 0) >= start - 1):
            return Mishap("disturbed", Cause(Reason.TAP_FAILED, f"The tap in pod {pod.name} {exit}"))
    return None
