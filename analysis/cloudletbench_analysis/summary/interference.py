"""Pairs the points at which an application ran alone with those at which it ran beside others."""

from collections.abc import Mapping, Sequence

from cloudletbench.plan.applications import Application, applications
from cloudletbench.results.figures import spread_at
from cloudletbench.results.interference import Interference, Service
from cloudletbench.results.runs import Point
from cloudletbench.results.summary import PointSummary


def find_interference(summaries: Sequence[PointSummary], points: Mapping[int, Point]) -> list[Interference]:
    """`points` are by index."""
    measured = [
        (_settings(application), own, site)
        for site in summaries
        if site.valid and site.applications and not site.only_pilots
        for application, own in zip(applications(points[site.index]), site.applications, strict=True)
    ]
    alone = {settings: own for settings, own, site in reversed(measured) if len(site.applications) == 1}
    found = (
        _compared(alone[settings], own, site)
        for settings, own, site in measured
        if settings in alone and len(site.applications) > 1
    )
    return sorted(found, key=lambda each: each.application)


def _settings(application: Application) -> str:
    point = application.point
    groups = [group for group in point.groups if group.users]
    used = {group.pool for group in groups}
    pools = [pool for pool in point.backend.resolved_pools() if pool.name in used or None in used]
    parts = (*groups, *pools, point.require_population().arrival, application.objective, application.accuracy)
    program = point.backend.model_dump_json(exclude={"pools"})
    return repr((application.name, point.trace_set, program, [part and part.resolved() for part in parts]))


def _compared(alone: PointSummary, together: PointSummary, site: PointSummary) -> Interference:
    before, after = _service(alone), _service(together)
    is_known = before.p95_ms is not None and after.p95_ms is not None
    return Interference(
        application=together.name or "",
        users=together.population_users,
        beside={each.name or "": each.population_users for each in site.applications if each is not together},
        time=together.response_path,
        alone=before,
        together=after,
        added_p95_ms=round((after.p95_ms or 0) - (before.p95_ms or 0), 3) if is_known else None,
        supported=_is_below(before, after) or _is_below(after, before),
    )


def _is_below(one: Service, other: Service) -> bool:
    high, low = one.p95_interval[1], other.p95_interval[0]
    return high is not None and low is not None and high < low


def _service(point: PointSummary) -> Service:
    times = spread_at(point, point.response_path)
    return Service(
        point=point.index,
        objective_met=point.objective_met,
        p50_ms=times.p50 if times else None,
        p95_ms=times.p95 if times else None,
        p95_interval=point.intervals.get(f"{point.response_path}.p95", (None, None)),
        late_share=point.late_share,
        timely_accuracy=point.accuracy.timely if point.accuracy else None,
    )
