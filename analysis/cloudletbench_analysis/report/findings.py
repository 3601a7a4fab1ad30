"""What a verdict rests on, who was worst off and what limited them, for the report and the terminal."""

from collections.abc import Iterator

from cloudletbench.plan.capacity import describe_limit
from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.adaptation import figure_at
from cloudletbench.results.figures import WorstUser, value_at
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.summary import Bounds, PointSummary, Scope, Summary
from cloudletbench.text.display import count_of, listed
from cloudletbench_analysis.report.cells import KINDS, percent, span
from cloudletbench_analysis.report.timings import judged_scopes, mean_ms, response_of
from cloudletbench_analysis.summary.device_messages import best_point, figure_text, metric_name
from cloudletbench_analysis.summary.messages import criterion_title, describe_user

_MOST_LINES, _MOST_CRITERIA = 4, 3


def telling_points(summary: Summary) -> list[PointSummary]:
    """Of a search, the capacity and the first miss. On the device, the best point. Otherwise the worst."""
    if summary.on_device:
        return [best.point] if (best := best_point(summary.points)) else []
    if found := summary.deciding_capacity:
        own = (point for point in summary.points if summary.capacity_at(point) is found)
        if edges := [point for point in own if point.population_users in (found.users, found.fails_at)]:
            return sorted(edges, key=lambda point: point.population_users)
    return sorted(summary.points, key=_badness)[-1:]


def _badness(point: PointSummary) -> tuple[bool, bool, float, float]:
    parts = point.applications or [point]
    excess = (
        (c.share or 0) / max(c.limit, 1e-4) for own in parts for c in own.criteria if c.name != "unserved"
    )
    time = max(own.objective_rtt_ms or 0 for own in parts)
    return point.valid, point.objective_met is False, max(excess, default=0), time


def _applications(point: PointSummary, summary: Summary) -> list[tuple[str, PointSummary, Bounds]]:
    own = [(each.name or "", each, each.objective or summary.objective) for each in point.applications]
    return own or [("", point, summary.objective)]


def _sentence(summary: Summary, point: PointSummary, clause: str) -> str:
    if len(summary.points) > 1:
        return f"At {point.label}: {clause}."
    return f"{clause[0].upper()}{clause[1:]}."


def judged_by(summary: Summary) -> list[str]:
    """The deciding times beside their bounds, and the criteria that were broken."""
    return [
        _sentence(summary, point, listed(list(_judgements(point, summary)), _MOST_LINES))
        for point in ([] if summary.on_device else telling_points(summary))
        if point.valid
    ]


def _judgements(point: PointSummary, summary: Summary) -> Iterator[str]:
    """Those that missed come first."""
    clauses = []
    for application, own, objective in _applications(point, summary):
        scopes = judged_scopes(own, objective)
        if (timing := response_of(own)).bound_of(own, objective):  # The point's own time is of these users.
            scopes = [("", own), *(each for each in scopes if response_of(each[1]) is not timing)]
        for number, (group, scope) in enumerate(scopes):
            clause = _judgement(scope, own, objective)
            clause += _broken(scope, own) if scopes[0][1] is not own or number == 0 else ""
            name = group or application
            clauses.append((scope.objective_met is not False, f"for {name}, {clause}" if name else clause))
    return (clause for _, clause in sorted(clauses, key=lambda each: each[0]))


def _judgement(scope: Scope, point: PointSummary, objective: Bounds) -> str:
    timing = response_of(scope)
    bound = timing.bound_of(scope, objective)
    against = (
        f"a {'deadline' if timing.users == 'stream' else 'bound'} of {bound:,g} ms" if bound else "its bound"
    )
    time = f"p{objective.percentile:g} {timing.name}"
    if scope.objective_rtt_ms is None:
        reason = scope.unavailable.get("objectiveRttMs", "none was measured")
        text = f"no {time} to hold against {against}, as {reason}"
    else:
        reach = scope.intervals.get("objectiveRttMs") if point.simulated else None
        text = f"a {time} of {format_ms(scope.objective_rtt_ms)} ms"
        text += f"{f' (range {span(reach, format_ms)})' if reach else ''}, against {against}"
    return text


def _broken(scope: Scope, point: PointSummary) -> str:
    parts: list[tuple[str, Scope]] = [
        ("", scope),
        *((f" in group {g.name}", g) for g in point.groups if scope is point),
    ]
    for where, part in parts if scope.objective_met is False else ():
        if broken := [criterion for criterion in part.criteria if criterion.met is False]:
            shares = [
                f"{percent(c.share)} {criterion_title(c.name, point)} ({c.limit * 100:g}% allowed)"
                for c in broken
            ]
            return f", with {listed(shares, _MOST_CRITERIA, ', ')}{where}"
    # Such as a queue that was still growing, where every figure of the whole window keeps its bound.
    return f", but {point.objective_message}" if scope is point and point.objective_met is False else ""


def worst_off(summary: Summary) -> str | None:
    """Of a search, at its first miss. On the device it is a domain."""
    if not (points := telling_points(summary)) or not (point := points[-1]).valid:
        return None
    if summary.on_device:
        return _worst_domain(summary, point)
    worst = [
        (own.over_users.worst[0], own, objective)
        for _, own, objective in _applications(point, summary)
        if own.over_users and own.over_users.worst
    ]
    if not worst:
        return None
    user, own, objective = max(
        worst, key=lambda each: (each[0].unserved, each[0].times_limit, each[0].time_ms or 0)
    )
    who = describe_user(user, own) + (
        f" of {own.name}" if point.applications and len(own.groups) == 1 else ""
    )
    return _sentence(summary, point, ", ".join([who, *_fate(user, own, objective)]))


def _fate(user: WorstUser, point: PointSummary, objective: Bounds) -> Iterator[str]:
    timing = response_of(next((group for group in point.groups if group.name == user.group), point))
    parts = (
        [f"a p{objective.percentile:g} {timing.name} of {format_ms(user.time_ms)} ms"] if user.time_ms else []
    )
    if user.criterion:
        parts.append(f"{percent(user.share)} {criterion_title(user.criterion, point)}")
    if parts:
        yield f"with {' and '.join(parts)}"
    if user.unserved:
        others = (point.unserved_users or 1) - 1
        runs = " over all runs" * (len(point.runs) > 1)
        yield "went unserved" + (f", as did {count_of(others, 'other')}{runs}" if others else "")


def _worst_domain(summary: Summary, point: PointSummary) -> str | None:
    assert point.device is not None
    field = f"metrics.{point.device.metric}"
    scored = [domain for domain in point.domains if figure_at(domain, f"{field}.after") is not None]
    if len(scored) < 2:
        return None
    domain = min(scored, key=lambda each: figure_at(each, f"{field}.after") or 0)
    clause = f"domain {domain.index + 1}, {domain.name}, with {figure_text(domain, f'{field}.after')}% "
    clause += metric_name(point.device.metric)
    if figure_at(domain, f"{field}.source") is not None:
        clause += f", where the source model has {figure_text(domain, f'{field}.source')}%"
    return _sentence(summary, point, clause)


def limited_by(summary: Summary) -> str | None:
    """Only a search finds a cause. Otherwise this gives what was measured, and blames nothing."""
    if not (points := telling_points(summary)):
        return None
    point, found = points[-1], summary.deciding_capacity
    if found and found.limited_by:
        limit = describe_limit(found, accuracy_name(summary.scoring_of(found.limiting_application)))
        return f"{limit}." if found.limiting_application else f"{limit[0].upper()}{limit[1:]}."
    if not point.valid:
        return "Not known, as the measurement is not valid."
    if point.device:
        return _device_limit(summary, point)
    if summary.searches:
        if not summary.valid:
            return "Not known, as runs with more users were not valid."
        return "Not known: the search found no limit."
    if point.backend_failures:
        failure = point.backend_failures[0]
        return _sentence(
            summary, point, f"the backend's instance {failure.instance} failed ({failure.reason})"
        )
    if summary.objective_met:
        lead = (
            "Nothing at this load." if len(summary.points) == 1 else "Nothing: every point met the objective."
        )
    elif point.objective_met is not False:
        lead = "Not known, as the objective is undecided."
    else:
        lead = "Not known: a capacity search would name it."
    measured = "; ".join([*_time_split(point), *_busiest(point)])
    return f"{lead} {_sentence(summary, point, measured)}" if measured else lead


def _device_limit(summary: Summary, point: PointSummary) -> str:
    assert point.device is not None
    cut = point.device.adaptation.stopped_by_period
    lead = (
        f"The period, which cut {percent(cut)} of the adaptations short."
        if cut
        else "Nothing cut adapting short."
    )
    costs = {"use.seconds": "{}", "use.peakMemoryBytes": "up to {} of memory", "use.energyJoules": "{}"}
    known = [
        form.format(figure_text(point.device, field))
        for field, form in costs.items()
        if figure_at(point.device, field) is not None
    ]
    lead = "Not known." if cut is None else lead
    return f"{lead} {_sentence(summary, point, 'adapting took ' + ', '.join(known))}" if known else lead


def _time_split(point: PointSummary) -> Iterator[str]:
    """Only where the backend timed every answer, or the parts would not add up."""
    whole, inside = (mean_ms(point, list(KINDS), time) for time in ("rttMs", "processingMs"))
    timed = sum(value_at(point, f"{kind}.processingMs.count") or 0 for kind in KINDS)
    if whole is not None and inside is not None and timed == point.frames.answered and not point.generation:
        yield f"the backend took {format_ms(inside)} ms of the mean round trip of {format_ms(whole)} ms"


def _busiest(point: PointSummary) -> Iterator[str]:
    shares = [share for pool in point.pools if (share := pool.resources.cpu_share) is not None]
    if shares:
        share = max(shares)
        who = "the busiest instance" if len(point.instances) > 1 else "the backend"
        yield f"{who} used {percent(share)} of the CPU that it may use"
    levels = [level.mean for pool in point.pools if (level := pool.resources.gpu_utilization)]
    if levels:
        yield f"the GPU was busy {percent(max(levels))} of the time"
