"""Gives each prediction a range, and takes back the verdicts that the range leaves open.

The simulator plays every run again against variants of the backend. Each variant is a results folder of its
own, which the ordinary analysis has judged.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from cloudletbench.plan.capacity import describe
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import (
    PERCENTILES,
    CriterionFigures,
    Figures,
    Interval,
    PartFigures,
    Spread,
    spread_at,
)
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.metric_kinds import Statistic, Trend
from cloudletbench.results.metrics import key_metrics
from cloudletbench.results.prediction import FAILED_UNDER_LOAD, FASTER
from cloudletbench.results.runs import Capacity
from cloudletbench.results.summary import Bounds, PointSummary, Scope, Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.stats.distribution import tidy

_Part = TypeVar("_Part", bound=Figures)
_WithVerdict = TypeVar("_WithVerdict", PointSummary, PartFigures)
Variants = Mapping[str, Summary | None]
"""By name. One whose folder is missing bounds nothing."""

_NOISE_MS, _NOISE = 2.0, 0.03
"""What a live run's scheduler, timers and links add to any time, which no variant plays."""
_LEFT_OPEN = "the prediction's range leaves it open"
_OBJECTIVE_RTT = "objectiveRttMs"
_RICH, _STREAM = "feedbackRich.rttMs", "stream.latencyMs"
_PARTS = ("groups", "pools", "instances", "nodes")


def ranged_points(points: Sequence[PointSummary], variants: Variants, bounds: Bounds) -> list[PointSummary]:
    theirs = {name: summary.points if summary else [] for name, summary in variants.items()}
    return [_ranged_point(point, others, bounds) for point, others in _matched(points, theirs, "index")]


def ranged_capacity(
    capacity: Capacity, option: int, points: Sequence[PointSummary], variants: Variants
) -> Capacity:
    """`points` are the option's, and have their ranges."""
    found = [capacity, *(summary.searches[option] if summary else None for summary in variants.values())]
    fewest = min((other.users or 0) if other else 0 for other in found)
    if unsound := [point.population_users for point in points if _has_failed(point)]:
        sound = (p.population_users for p in points if p.population_users < min(unsound))
        fewest = min(fewest, max(sound, default=0))
    failing = [other.fails_at if other else None for other in found]
    most = None if None in failing else max(filter(None, failing)) - 1
    # A point's range also has chance and a live run's noise in it.
    for users in (p.population_users for p in points if p.unavailable.get("objectiveMet") == _LEFT_OPEN):
        fewest, most = min(fewest, users - 1), None if most is None else max(most, users)
    is_settled = fewest == capacity.users and (most == fewest or capacity.limited_by == "maxUsers")
    supported = is_settled and all(other and other.supported for other in found)
    return capacity.model_copy(update={"interval": (fewest, most), "supported": supported})


def is_met_by_any(capacity: Capacity) -> bool | None:
    """Whether at least one user meets the objective."""
    fewest, most = capacity.interval or (capacity.users, capacity.users)
    return True if fewest else False if most == 0 else None


def describe_capacity(capacity: Capacity, accuracy: str = "accuracy") -> str:
    """One sentence, which gives a prediction's range unless that leaves no doubt."""
    sentence = describe(capacity, accuracy)
    if capacity.interval is None or (capacity.users is None and capacity.fails_at is None):
        return sentence
    fewest, most = capacity.interval
    if fewest == capacity.users and most == (capacity.fails_at and capacity.fails_at - 1):
        return sentence
    nearness = "below" if capacity.users is None else "at least" if capacity.fails_at is None else "about"
    about = (
        f"{nearness} {count_of(capacity.fails_at or 0 if capacity.users is None else capacity.users, 'user')}"
    )
    reach = f"{fewest:,} to {most:,}" if most is not None else f"{fewest:,} to more than were tried"
    _, semicolon, limit = sentence.rpartition(";")
    return f"The best estimate is {about}, and the range is {reach}{semicolon}{limit if semicolon else '.'}"


def _ranged_point(
    point: PointSummary, others: Mapping[str, PointSummary | None], bounds: Bounds
) -> PointSummary:
    has_failed = _has_failed(point)

    def parts_of(field: str, key: str) -> Iterator[tuple[Any, dict[str, Any]]]:
        theirs: dict[str, list[Any]] = {
            name: getattr(other, field) if other else [] for name, other in others.items()
        }
        # A site that was scaled down lacks some instances, but they are all alike.
        return _matched(getattr(point, field), theirs, key, or_last=field == "instances")

    parts = {
        field: [
            _with_open_verdicts(part, same, bounds, has_failed=has_failed)
            for part, same in parts_of(field, "name")
        ]
        for field in _PARTS
    }
    groups = parts["groups"] if len(point.groups) > 1 else []
    ranged = _with_open_verdicts(point, others, bounds, has_failed=has_failed, groups=groups)
    changes: dict[str, Any] = {**parts, "steps": [_ranged(*pair) for pair in parts_of("steps", "step")]}
    if ranged.objective_met is None and point.objective_met is not None:
        message = _explain(ranged, bounds, was_met=point.objective_met)
        return ranged.model_copy(
            update={**changes, "objective_supported": False, "objective_message": message}
        )
    # The variant that came nearest to the other verdict must be beyond chance too.
    nearest = others.values() if point.objective_met else [others.get(FASTER)]
    supported = point.objective_supported and all(other and other.objective_supported for other in nearest)
    return ranged.model_copy(update={**changes, "objective_supported": supported})


def _matched(
    parts: Sequence[_Part], theirs: Mapping[str, Sequence[_Part]], key: str, *, or_last: bool = False
) -> Iterator[tuple[_Part, dict[str, _Part | None]]]:
    known = {name: {getattr(other, key): other for other in others} for name, others in theirs.items()}
    last = {name: others[-1] if or_last and others else None for name, others in theirs.items()}
    for part in parts:
        yield part, {name: known[name].get(getattr(part, key), last[name]) for name in theirs}


def _has_failed(point: PointSummary) -> bool:
    return any(flag.reason == FAILED_UNDER_LOAD for flag in point.extrapolations)


def _with_open_verdicts(
    part: _WithVerdict,
    others: Mapping[str, _WithVerdict | None],
    bounds: Bounds,
    *,
    has_failed: bool,
    groups: Sequence[PartFigures] = (),
) -> _WithVerdict:
    """`groups` have their ranges."""
    everyone = [part, *others.values()]
    ranged = _ranged(part, others)
    intervals = ranged.intervals | dict(_ranges_of_shares(everyone))
    if any(one and one.objective_rtt_ms is not None for one in everyone):
        intervals[_OBJECTIVE_RTT] = _hull([_reach_of_the_objective(one, bounds) for one in everyone])
    ranged = ranged.model_copy(update={"intervals": intervals})
    is_on_edge = _is_on_edge(ranged, bounds)

    def judged(criterion: CriterionFigures) -> CriterionFigures:
        met = _agreed(criterion.met, {name: _keeps(other, criterion.name) for name, other in others.items()})
        declared = CRITERIA[criterion.name]
        decides_the_time = declared.time and _has_tasks(part) == (declared.users == "task")
        return criterion.model_copy(update={"met": None if is_on_edge and decides_the_time else met})

    criteria: list[CriterionFigures] = list(map(judged, part.criteria))
    met = _agreed(
        part.objective_met, {name: other.objective_met if other else None for name, other in others.items()}
    )
    if met:
        is_open = has_failed or _may_miss(ranged, bounds) or any(_may_miss(group, bounds) for group in groups)
    else:
        misses = [*(criterion.met for criterion in criteria), *(group.objective_met for group in groups)]
        is_open = met is None or (is_on_edge and False not in misses)
    changes: dict[str, Any] = {"criteria": criteria}
    if is_open and part.objective_met is not None:
        changes |= {"objective_met": None, "unavailable": ranged.unavailable | {"objectiveMet": _LEFT_OPEN}}
    return ranged.model_copy(update=changes)


def _agreed(met: bool | None, verdicts: Mapping[str, bool | None]) -> bool | None:
    """A slower variant may answer too few frames to be judged, which says nothing against a miss."""
    if met:
        return True if all(verdicts.values()) else None
    return False if met is False and verdicts.get(FASTER) is False and not any(verdicts.values()) else None


def _keeps(part: Scope | None, name: str) -> bool | None:
    """A criterion that is not listed had no bad event."""
    return (
        next((criterion.met for criterion in part.criteria if criterion.name == name), True) if part else None
    )


def _has_tasks(part: Scope) -> bool:
    return any(CRITERIA[criterion.name].users == "task" for criterion in part.criteria)


def _bound_ms(part: Scope, bounds: Bounds) -> float:
    return part.stream.deadline_ms if part.stream and not _has_tasks(part) else bounds.flawless_ms


def _is_on_edge(part: Scope, bounds: Bounds) -> bool:
    return _straddles(part.intervals.get(_OBJECTIVE_RTT), _bound_ms(part, bounds))


def _may_miss(part: Scope, bounds: Bounds) -> bool:
    """Every variant may keep a bound that chance or a live run's noise would break."""
    limits = {_RICH: bounds.flawless_ms} if _has_tasks(part) else {}
    limits |= {_STREAM: part.stream.deadline_ms} if part.stream else {}
    tails = (
        _straddles(part.intervals.get(f"{name}.p{bounds.percentile:g}"), ms) for name, ms in limits.items()
    )
    # Where samples are too few to judge by, a percentile is just the largest of them.
    return (
        part.objective_met is not False
        and "experience" not in part.too_few_samples
        and (_is_on_edge(part, bounds) or any(tails))
    )


def _straddles(reach: Interval | None, bound: float) -> bool:
    return reach is not None and (reach[0] or 0) <= bound < (reach[1] or math.inf)


def _ranged(part: _Part, others: Mapping[str, _Part | None]) -> _Part:
    everyone = [part, *others.values()]
    intervals = part.intervals | {
        f"{name}.{figure}": _hull([_reach(one, name, figure) for one in everyone])
        for name in _spreads(part)
        for figure in ("mean", *PERCENTILES)
    }
    changes: dict[str, Any] = {"intervals": intervals | dict(_ranges_of_others(everyone))}
    if part.experience and any(
        other is None or other.experience != part.experience for other in others.values()
    ):
        changes |= {"experience": None, "unavailable": part.unavailable | {"experience": _LEFT_OPEN}}
    return part.model_copy(update=changes)


def _spreads(part: Figures | None) -> dict[str, Spread]:
    if part is None:
        return {}
    times = (metric.path for metric in key_metrics() if _is_time(metric))
    return {path: spread for path in times if (spread := spread_at(part, path))}


def _is_time(metric: Statistic) -> bool:
    return isinstance(metric, Trend) and metric.unit == "ms"


def _ranges_of_others(everyone: Sequence[Figures | None]) -> Iterator[tuple[str, Interval]]:
    """Of the metrics other than times, a range spans the variants' own intervals."""
    others = {metric.path for metric in key_metrics() if not _is_time(metric)}
    for path in everyone[0].intervals if everyone[0] else ():
        if not others.isdisjoint((path, path.rpartition(".")[0])):
            lows, highs = zip(
                *((one.intervals if one else {}).get(path, (None, None)) for one in everyone), strict=True
            )
            yield path, (None if None in lows else min(lows), None if None in highs else max(highs))


def _reach(part: Figures | None, name: str, figure: str) -> Interval:
    """Where chance may put one variant's figure.

    Two runs or few samples leave a confidence interval all but open, so other percentiles bound it.
    """
    if part is None or (spread := _spreads(part).get(name)) is None:
        return math.inf, None  # Nothing was answered, which is slower than any time.
    value: float = getattr(spread, figure)
    low, high = part.intervals.get(f"{name}.{figure}", (value, value))
    if figure in ("mean", "p50"):
        most = max(value, spread.p90)
        least = max(spread.min, value**2 / most if most else 0)
    else:
        least, most = spread.p50, spread.max
    return max(low or 0, least), min(high or math.inf, most)


def _reach_of_the_objective(part: Scope | None, bounds: Bounds) -> Interval:
    """Chance moves its time as it moves the nearest percentile."""
    if part is None or (value := part.objective_rtt_ms) is None:
        return math.inf, None
    name = _RICH if _has_tasks(part) else _STREAM
    figure = min(PERCENTILES, key=lambda figure: abs(PERCENTILES[figure] - bounds.percentile))
    if not (centre := getattr(_spreads(part).get(name), figure, 0)):
        return value, value
    low, high = _reach(part, name, figure)
    return value * (low or 0) / centre, high and max(value, high * min(1, value / centre))


def _hull(reaches: Sequence[Interval]) -> Interval:
    low = min(side or 0 for side, _ in reaches)
    high = max(math.inf if side is None else side for _, side in reaches)
    return (
        None if math.isinf(low) else tidy(max(0, low * (1 - _NOISE) - _NOISE_MS / 2)),
        None if math.isinf(high) else tidy(high * (1 + _NOISE) + _NOISE_MS),
    )


def _ranges_of_shares(everyone: Sequence[Scope | None]) -> Iterator[tuple[str, Interval]]:
    listed = [one and {criterion.name: criterion.share for criterion in one.criteria} for one in everyone]
    for name in CRITERIA:
        shares = [own.get(name, 0.0) if own else None for own in listed]
        known = [tidy(share) for share in shares if share is not None]
        if known and any(own and name in own for own in listed):
            yield f"criteria.{name}.share", (min(known), None if None in shares else max(known))


def _explain(point: PointSummary, bounds: Bounds, *, was_met: bool) -> str:
    if was_met and _has_failed(point):
        return "the backend failed under such a load in the calibration, which is not simulated"
    low, high = point.intervals.get(_OBJECTIVE_RTT, (None, None))
    if low is not None and _is_on_edge(point, bounds):
        reach = f"{format_ms(low)} to {format_ms(high)} ms" if high else f"{format_ms(low)} ms or more"
        return f"p{bounds.percentile:g} may be {reach}, and the bound is {_bound_ms(point, bounds):,g} ms"
    other = "missed" if was_met else "met"
    return f"as predicted, {point.objective_message}, but within the prediction's range it may be {other}"
