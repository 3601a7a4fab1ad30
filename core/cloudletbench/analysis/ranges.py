"""Gives each prediction a range, and takes back the verdicts that the range leaves open.

The simulator plays every run again against variants of the backend. Each variant is a results folder of its
own, which the ordinary analysis has judged.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from cloudletbench.analysis.distribution import tidy
from cloudletbench.plan.runs import Capacity
from cloudletbench.results.figures import PERCENTILES, CriterionFigures, Figures, Interval, Spread
from cloudletbench.results.prediction import FAILED_UNDER_LOAD, FASTER
from cloudletbench.results.summary import Bounds, PointSummary, Summary, count_of, format_ms

_Part = TypeVar("_Part", bound=Figures)
Variants = Mapping[str, Summary | None]
"""By name. One whose folder is missing bounds nothing."""

_NOISE_MS, _NOISE = 2.0, 0.03
"""What a live run's scheduler, timers and links add to any time, which no variant plays."""
_OPEN: Interval = (None, None)
_LEFT_OPEN = "the prediction's range leaves it open"
_OBJECTIVE_RTT = "objectiveRttMs"
_RICH, _STREAM = "feedbackRich.rttMs", "stream.latencyMs"
_OF_TIME = ("slow", "missed", "waited")
"""The criteria that `objectiveRttMs` stands for."""


def ranged_point(point: PointSummary, variants: Variants, bounds: Bounds) -> PointSummary:
    others = {name: _same(point, summary.points if summary else ()) for name, summary in variants.items()}
    has_failed = any(flag.reason == FAILED_UNDER_LOAD for flag in point.extrapolations)
    ranged = _ranged(point, others, bounds, has_failed=has_failed)
    intervals = ranged.intervals | dict(_ranges_of_the_objective(ranged, list(others.values()), bounds))
    is_on_edge = _straddles(intervals.get(_OBJECTIVE_RTT), _bound_ms(point, bounds))
    criteria = [_criterion(criterion, others, is_on_edge=is_on_edge) for criterion in point.criteria]
    parts = {
        field: [
            _ranged(part, _same_parts(part, field, others), bounds, has_failed=has_failed) for part in value
        ]
        for field, value in point
        if isinstance(value, list) and value and isinstance(value[0], Figures)
    }
    groups = parts.get("groups", []) if len(point.groups) > 1 else []
    met = ranged.objective_met
    if met and any(
        was.objective_met != now.objective_met for was, now in zip(point.groups, groups, strict=False)
    ):
        met = None
    misses_otherwise = any(c.met is False for c in criteria) or any(_met(group) is False for group in groups)
    if is_on_edge and not misses_otherwise:
        met = None
    for field, (first, *more) in parts.items():
        if not more and met is None:  # It is the whole point.
            parts[field] = [_left_open(first)]
    ranged = ranged.model_copy(update={**parts, "intervals": intervals, "criteria": criteria})
    if met is None and point.objective_met is not None:
        message = _explain(ranged, bounds, was_met=point.objective_met, has_failed=has_failed)
        return _left_open(ranged).model_copy(
            update={"objective_supported": False, "objective_message": message}
        )
    # The variant that came nearest to the other verdict must be beyond chance too.
    nearest = others.values() if met else [others.get(FASTER)]
    supported = point.objective_supported and all(other and other.objective_supported for other in nearest)
    return ranged.model_copy(update={"objective_supported": supported})


def ranged_capacity(capacity: Capacity, points: Sequence[PointSummary], variants: Variants) -> Capacity:
    """`points` have their ranges."""
    found = [capacity, *(summary.capacity if summary else None for summary in variants.values())]
    fewest = min((other.users or 0) if other else 0 for other in found)
    unsound = [
        p.population_users for p in points if any(f.reason == FAILED_UNDER_LOAD for f in p.extrapolations)
    ]
    if unsound:
        sound = (p.population_users for p in points if p.population_users < min(unsound))
        fewest = min(fewest, max(sound, default=0))
    failing = [other.fails_at if other else None for other in found]
    most = None if None in failing else max(filter(None, failing)) - 1
    is_settled = fewest == capacity.users and (most == fewest or capacity.limited_by == "maxUsers")
    supported = is_settled and all(other and other.supported for other in found)
    return capacity.model_copy(update={"interval": (fewest, most), "supported": supported})


def is_met_by_any(capacity: Capacity) -> bool | None:
    """Whether at least one user meets the objective."""
    fewest, most = capacity.interval or (capacity.users, capacity.users)
    return True if fewest else False if most == 0 else None


def describe_open_capacity(capacity: Capacity, sentence: str) -> str:
    """`sentence` is what a search without a range would say."""
    if capacity.interval is None or capacity.users is None:
        return sentence
    fewest, most = capacity.interval
    if fewest == capacity.users and most == (capacity.fails_at and capacity.fails_at - 1):
        return sentence
    about = f"{'at least' if capacity.fails_at is None else 'about'} {count_of(capacity.users, 'user')}"
    reach = f"{fewest:,} to {most:,}" if most is not None else f"{fewest:,} to more than were tried"
    _, semicolon, limit = sentence.rpartition(";")
    return f"The best estimate is {about}, and the range is {reach}{semicolon}{limit if semicolon else '.'}"


def _same(part: _Part, among: Sequence[_Part]) -> _Part | None:
    def identity(one: _Part) -> object:
        return next(getattr(one, field) for field in ("index", "step", "name") if hasattr(one, field))

    return next((other for other in among if identity(other) == identity(part)), None)


def _same_parts(part: Any, field: str, others: Mapping[str, PointSummary | None]) -> dict[str, Any]:
    return {name: _same(part, getattr(other, field)) if other else None for name, other in others.items()}


def _met(part: Figures | CriterionFigures | None) -> bool | None:
    met: bool | None = (
        part.met if isinstance(part, CriterionFigures) else getattr(part, "objective_met", None)
    )
    return met


def _agreed(met: bool | None, others: Mapping[str, Figures | CriterionFigures | None]) -> bool | None:
    """A slower variant may answer too few frames to be judged, which says nothing against a miss."""
    verdicts = {name: _met(other) for name, other in others.items()}
    if met:
        return True if all(verdicts.values()) else None
    return False if met is False and verdicts.get(FASTER) is False and not any(verdicts.values()) else None


def _ranged(part: _Part, others: Mapping[str, _Part | None], bounds: Bounds, *, has_failed: bool) -> _Part:
    everyone = [part, *others.values()]
    intervals = part.intervals | {
        f"{name}.{figure}": _hull([_reach(one, name, figure) for one in everyone])
        for name in _spreads(part)
        for figure in ("mean", *PERCENTILES)
    }
    changes: dict[str, Any] = {"intervals": intervals}
    if part.experience and any(
        other is None or other.experience != part.experience for other in others.values()
    ):
        changes |= {"experience": None, "unavailable": part.unavailable | {"experience": _LEFT_OPEN}}
    ranged, met = part.model_copy(update=changes), _met(part)
    may_miss = has_failed or _has_tail_on_edge(ranged, bounds)
    return _left_open(ranged) if _agreed(met, others) is None or (met and may_miss) else ranged


def _straddles(reach: Interval | None, bound: float) -> bool:
    return reach is not None and (reach[0] or 0) <= bound < (reach[1] or math.inf)


def _has_tail_on_edge(part: Figures, bounds: Bounds) -> bool:
    """Every variant may keep a bound that chance or a live run's noise would break."""
    limits = {_STREAM: part.stream.deadline_ms} if part.stream else {}
    if part.step_counts.tried:
        limits[_RICH] = bounds.flawless_ms
    return any(
        _straddles(part.intervals.get(f"{name}.p{bounds.percentile:g}"), ms) for name, ms in limits.items()
    )


def _left_open(part: _Part) -> _Part:
    if _met(part) is None:
        return part
    unavailable = part.unavailable | {"objectiveMet": _LEFT_OPEN}
    return part.model_copy(update={"objective_met": None, "unavailable": unavailable})


def _spreads(part: Figures | None) -> dict[str, Spread]:
    if part is None:
        return {}
    spreads = {
        _RICH: part.feedback_rich.rtt_ms,
        "feedbackPoor.rttMs": part.feedback_poor.rtt_ms,
        "timeToFeedbackMs": part.time_to_feedback_ms,
        _STREAM: part.stream.latency_ms if part.stream else None,
    }
    return {name: spread for name, spread in spreads.items() if spread}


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


def _hull(reaches: Sequence[Interval]) -> Interval:
    low = min(side or 0 for side, _ in reaches)
    high = max(math.inf if side is None else side for _, side in reaches)
    return (
        None if math.isinf(low) else tidy(max(0, low * (1 - _NOISE) - _NOISE_MS / 2)),
        None if math.isinf(high) else tidy(high * (1 + _NOISE) + _NOISE_MS),
    )


def _ranges_of_the_objective(
    point: PointSummary, others: Sequence[PointSummary | None], bounds: Bounds
) -> Iterator[tuple[str, Interval]]:
    everyone = [point, *others]
    figure = min(PERCENTILES, key=lambda name: abs(PERCENTILES[name] - bounds.percentile))

    def reach(one: PointSummary | None) -> Interval:
        if one is None or (value := one.objective_rtt_ms) is None:
            return math.inf, None
        # Chance moves it as it moves the nearest percentile.
        spread = one.feedback_rich.rtt_ms if bounds.has_tasks else None
        if one is point or spread is None or not (centre := getattr(spread, figure)):
            return value, value
        low, high = _reach(one, _RICH, figure)
        return value * (low or 0) / centre, high and value * high / centre

    if any(one and one.objective_rtt_ms is not None for one in everyone):
        yield _OBJECTIVE_RTT, _hull(list(map(reach, everyone)))
    for criterion in point.criteria:
        shares = [same.share if (same := _named(criterion, one)) else None for one in everyone]
        if known := [tidy(share) for share in shares if share is not None]:
            yield f"criteria.{criterion.name}.share", (min(known), None if None in shares else max(known))


def _named(criterion: CriterionFigures, point: PointSummary | None) -> CriterionFigures | None:
    return next((other for other in point.criteria if other.name == criterion.name), None) if point else None


def _criterion(
    criterion: CriterionFigures, others: Mapping[str, PointSummary | None], *, is_on_edge: bool
) -> CriterionFigures:
    met = _agreed(criterion.met, {name: _named(criterion, other) for name, other in others.items()})
    return criterion.model_copy(update={"met": None if is_on_edge and criterion.name in _OF_TIME else met})


def _bound_ms(point: PointSummary, bounds: Bounds) -> float:
    return point.stream.deadline_ms if point.stream and not bounds.has_tasks else bounds.flawless_ms


def _explain(point: PointSummary, bounds: Bounds, *, was_met: bool, has_failed: bool) -> str:
    if has_failed and was_met:
        return "the backend failed under such a load in the calibration, which is not simulated"
    (low, high), bound = point.intervals.get(_OBJECTIVE_RTT, _OPEN), _bound_ms(point, bounds)
    if low is not None and _straddles((low, high), bound):
        reach = f"{format_ms(low)} to {format_ms(high)} ms" if high else f"{format_ms(low)} ms or more"
        return f"p{bounds.percentile:g} may be {reach}, and the bound is {bound:,g} ms"
    other = "miss" if was_met else "meet"
    return f"as predicted, {point.objective_message}, but within the prediction's range it may {other} it"
