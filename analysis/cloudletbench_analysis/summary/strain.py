"""What a capacity search needs to tell what saturated."""

from typing import Literal

from cloudletbench.resources.link_conditions import Conditions
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.criteria import limits
from cloudletbench.results.runs import Utilization
from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.judging import Judged
from cloudletbench_analysis.summary.resource_use import PoolUse
from cloudletbench_analysis.summary.sums import ScopeSum

_LOOPBACK = ("lo", "lo0")


def strains(
    attempt: StoredAttempt, scopes: dict[str, ScopeSum], use: dict[str, PoolUse]
) -> list[Utilization]:
    pools = dict(zip(attempt.seats["group"], attempt.seats["pool"], strict=True))
    return [
        _strain(attempt, group, scope, use.get(pools[group.name], PoolUse()))
        for group in attempt.assignment.run.point.population.resolved_groups()
        if (scope := scopes.get(f"group/{group.name}"))
    ]


def _strain(attempt: StoredAttempt, group: ResolvedGroup, scope: ScopeSum, use: PoolUse) -> Utilization:
    objective = attempt.assignment.objective
    judged = Judged(scope, objective)
    counts = judged.counts
    answered, frames = (scope.rich + scope.poor).representative(), scope.outcomes.frames()
    link_ms = uplink_share = downlink_share = None
    if group.link and attempt.assignment.shaping != "none":
        up, down = group.link.up, group.link.down
        request, reply = scope.request_bytes / (frames.sent or 1), scope.reply_bytes / (frames.answered or 1)
        link_ms = 1000 * (_seconds_alone(up, request) + _seconds_alone(down, reply))
        if attempt.window and attempt.window.seconds and not group.link.schedule:
            uplink_share = _share(up, scope.request_bytes / attempt.window.seconds)
            downlink_share = _share(down, scope.reply_bytes / attempt.window.seconds)
    return Utilization(
        group=group.name,
        badness=max(
            (tally.share or 0) / max(limits(objective)[name], 1e-4) for name, tally in counts.tallies.items()
        ),
        link=_kind_of_link(attempt, group),
        loses_frames=counts.keeps("lost", objective) is False,
        rich_percentile_ms=judged.time_ms()
        if scope.has_tasks
        else scope.stream.latency.percentile(objective.percentile),
        deadline_ms=scope.stream.deadline_ms or None,
        rtt_ms=answered.rtt.mean,
        uplink_ms=answered.uplink.times.mean,
        processing_ms=answered.processing.mean,
        downlink_ms=answered.downlink.times.mean,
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
