"""What a capacity search needs to tell what saturated."""

from typing import Literal

from cloudletbench.resources.link_conditions import Conditions
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.criteria import limits
from cloudletbench.results.metrics import LEAST_TIMED, of_all_frames
from cloudletbench.results.runs import Utilization
from cloudletbench_analysis.metrics.aggregates import ScopeSum
from cloudletbench_analysis.metrics.resource_use import PoolUse
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.verdict.objective import Evaluation

_LOOPBACK = ("lo", "lo0")


def utilization(
    attempt: StoredAttempt, scopes: dict[str, ScopeSum], use: dict[str, PoolUse]
) -> list[Utilization]:
    pools = {
        seat.group: attempt.parts["pool"].of(place) for place, seat in enumerate(attempt.assignment.seats)
    }
    return [
        _of_group(attempt, group, scopes[f"group/{name}"], use.get(pools[name], PoolUse()))
        for name, group in attempt.groups.items()
        if name in pools
    ]


def _of_group(attempt: StoredAttempt, group: ResolvedGroup, scope: ScopeSum, use: PoolUse) -> Utilization:
    objective = attempt.assignment.objective
    evaluation = Evaluation(scope, objective)
    counts, sent, received = evaluation.counts, scope["requestBytes"].total, scope["replyBytes"].total

    def mean(key: str) -> float | None:
        times = scope.distribution(*of_all_frames(key))
        return times.mean if times.count >= LEAST_TIMED * scope.count("frames.answered") else None

    link_ms = uplink_share = downlink_share = None
    if group.link and attempt.assignment.shaping != "none":
        up, down = group.link.up, group.link.down
        request, reply = (
            sent / (scope.count("frames.sent") or 1),
            received / (scope.count("frames.answered") or 1),
        )
        link_ms = 1000 * (_seconds_alone(up, request) + _seconds_alone(down, reply))
        if attempt.window and attempt.window.seconds and not group.link.schedule:
            uplink_share = _share(up, sent / attempt.window.seconds)
            downlink_share = _share(down, received / attempt.window.seconds)
    return Utilization(
        group=group.name,
        badness=max(
            (tally.share or 0) / max(limits(objective)[name], 1e-4) for name, tally in counts.tallies.items()
        ),
        link=_kind_of_link(attempt, group),
        loses_frames=counts.keeps("lost", objective) is False,
        rich_percentile_ms=evaluation.time_ms()
        if scope.has_tasks
        else scope.distribution("stream.latencyMs").percentile(objective.percentile),
        deadline_ms=scope["stream.deadlineMs"].largest or None,
        rtt_ms=mean("rttMs"),
        uplink_ms=mean("uplinkMs"),
        processing_ms=mean("processingMs"),
        downlink_ms=mean("downlinkMs"),
        link_ms=link_ms,
        uplink_share=uplink_share,
        downlink_share=downlink_share,
        cpu_saturated=use.cpu_saturated,
        gpu_saturated=use.gpu_saturated,
    )


def _kind_of_link(
    attempt: StoredAttempt, group: ResolvedGroup
) -> Literal["own", "shared", "real", "loopback"]:
    if group.link and attempt.assignment.shaping != "none":
        return "shared" if group.link.is_shared else "own"
    interfaces = (report.interface for report in attempt.reports.values())
    return "real" if any(i and i.name not in _LOOPBACK for i in interfaces) else "loopback"


def _seconds_alone(way: Conditions, size: float) -> float:
    rates = [speed.rate for speed in (way.own, way.shared) if speed.rate]
    return way.delay + (8 * size / min(rates) if rates else 0)


def _share(way: Conditions, bytes_per_second: float) -> float | None:
    return 8 * bytes_per_second / way.shared.rate if way.shared.rate else None
