"""What a capacity search needs to tell what saturated."""

import math
from collections import Counter
from typing import Any

from cloudletbench.resources.link import Link
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.criteria import limits
from cloudletbench.results.metrics import LEAST_TIMED, of_all_frames
from cloudletbench.results.runs import Utilization
from cloudletbench_analysis.metrics.aggregates import ScopeSum
from cloudletbench_analysis.metrics.backend_metrics import PoolMetrics
from cloudletbench_analysis.metrics.resource_use import PoolUse
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.verdict.objective import Evaluation

_LOOPBACK = ("lo", "lo0")


def utilization(
    attempt: StoredAttempt,
    scopes: dict[str, ScopeSum],
    use: dict[str, PoolUse],
    scraped: dict[str, PoolMetrics],
) -> list[Utilization]:
    pools = {
        seat.group: attempt.parts["pool"].of(place) for place, seat in enumerate(attempt.assignment.seats)
    }
    instances = Counter(instance.pool for instance in attempt.assignment.instances)

    def instance_fps(pool: str) -> float | None:
        frames = scopes[f"pool/{pool}"].count("frames.sent") / instances[pool]
        return frames / attempt.window_seconds if attempt.window_seconds else None

    return [
        _of_group(
            attempt,
            group,
            scopes[f"group/{name}"],
            use.get(pools[name], PoolUse()),
            scraped.get(pools[name], PoolMetrics()),
            instance_fps(pools[name]),
        )
        for name, group in attempt.groups.items()
        if name in pools
    ]


def _of_group(
    attempt: StoredAttempt,
    group: ResolvedGroup,
    scope: ScopeSum,
    use: PoolUse,
    scraped: PoolMetrics,
    instance_fps: float | None,
) -> Utilization:
    objective = attempt.objective
    evaluation = Evaluation(scope, objective)
    counts, sent, received = evaluation.counts, scope["requestBytes"].total, scope["replyBytes"].total

    def mean(key: str) -> float | None:
        times = scope.distribution(*of_all_frames(key))
        return times.mean if times.count >= LEAST_TIMED * scope.count("frames.answered") else None

    first_tokens = scope.distribution("generation.firstTokenMs") if scope.has_conversations else None
    link_ms = uplink_share = downlink_share = None
    if link := attempt.links.get(group.name):
        request = sent / (scope.count("frames.sent") or 1)
        reply = received / (scope.count("frames.answered") or 1)
        link_ms = 1000 * seconds_on_link(link, request, reply if first_tokens is None else 0)
        if attempt.window_seconds and not link.schedule:
            uplink_share, downlink_share = (
                8 * size / attempt.window_seconds / way.shared.rate if way.shared.rate else None
                for way, size in ((link.up, sent), (link.down, received))
            )
    is_real = any(r.interface and r.interface.name not in _LOOPBACK for r in attempt.reports.values())
    return Utilization(
        group=group.name,
        badness=max(
            (tally.share or 0) / max(limits(objective)[name], 1e-4) for name, tally in counts.tallies.items()
        ),
        link=("shared" if link.is_shared else "own") if link else "real" if is_real else "loopback",
        loses_frames=counts.keeps("lost", objective) is False,
        rich_percentile_ms=evaluation.time_ms()
        if scope.has_tasks
        else (first_tokens or scope.distribution("stream.latencyMs")).percentile(objective.percentile),
        deadline_ms=None if scope.has_tasks else round(1000 * group.bound(objective), 6),
        rtt_ms=mean("rttMs") if first_tokens is None else first_tokens.mean,
        uplink_ms=mean("uplinkMs"),
        processing_ms=mean("processingMs"),
        downlink_ms=mean("downlinkMs"),
        link_ms=link_ms,
        uplink_share=uplink_share,
        downlink_share=downlink_share,
        instance_fps=instance_fps if first_tokens is None else None,  # A turn outlasts its first token.
        busy_share=max(
            (use.levels[n].mean for n in ("cpuShare", "gpuUtilization") if n in use.levels), default=None
        ),
        cpu_saturated=use.cpu_saturated,
        gpu_saturated=use.gpu_saturated,
        queued_requests=scraped.queued,
        cache_full=scraped.cache_full,
    )


def seconds_on_link(link: Link, request_bytes: Any, reply_bytes: Any) -> Any:
    """What its settings alone account for. The sizes are numbers or arrays."""
    return sum(
        way.delay + 8 * size / min(way.own.rate or math.inf, way.shared.rate or math.inf)
        for way, size in ((link.up, request_bytes), (link.down, reply_bytes))
    )
