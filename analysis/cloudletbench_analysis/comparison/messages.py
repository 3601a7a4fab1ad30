"""A comparison in words."""

from collections.abc import Sequence

from cloudletbench.results.accuracy import titled
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.formatting import format_value
from cloudletbench.results.metric_kinds import Trend
from cloudletbench.results.metrics import metric_of
from cloudletbench.results.runs import Capacity
from cloudletbench.text.display import count_of
from cloudletbench_analysis.comparison.figures import device_figure_name
from cloudletbench_analysis.comparison.judging import is_worse_when_lower
from cloudletbench_analysis.comparison.records import (
    CapacityComparison,
    Difference,
    OptionComparison,
    PointComparison,
    Side,
)
from cloudletbench_analysis.summary.device_messages import format_figure
from cloudletbench_analysis.summary.messages import worded

_NAMES = {
    **{name: criterion.title for name, criterion in CRITERIA.items()},
    "backendFailures": "backend failures",
    "objectiveRttMs": "objective's time",
    "objectiveMet": "the objective",
}


def figure_name(difference: Difference) -> str:
    figure = difference.figure
    if figure.startswith("groups."):
        return f"group {figure.split('.')[1]}"
    if metric := metric_of(figure):
        percentile = f" {figure.rpartition('.')[2]}" if isinstance(metric, Trend) else ""
        if difference.without_feedback and figure.startswith("feedbackPoor."):
            return f"round trip{percentile}"
        return titled(metric.short_title or metric.title, difference.against) + percentile
    name = worded(
        titled(_NAMES.get(figure, ""), difference.against), conversations=difference.of_conversations
    )
    return name or device_figure_name(figure) or figure


def is_verdict(difference: Difference) -> bool:
    return difference.figure.endswith("objectiveMet")


def figure_value(difference: Difference, value: float | None) -> str:
    if value is None:
        return "-"
    if is_verdict(difference):
        return "met" if value else "missed"
    if difference.figure == "backendFailures":
        return f"{value:,.0f}"
    if difference.scale == "relative" and device_figure_name(difference.figure):
        return format_figure(difference.figure, value)
    metric = metric_of(difference.figure)
    if metric and metric.unit == metric.short_title:  # The name has the unit already.
        return format_value(value, "")
    return format_value(value, metric.unit if metric else "ms" if difference.scale == "relative" else "share")


def _worsening(difference: Difference) -> float:
    return (difference.change or 0) * (-1 if is_worse_when_lower(difference.figure) else 1)


def _verb(difference: Difference) -> str:
    return "went" if is_verdict(difference) else "fell" if (difference.change or 0) < 0 else "rose"


def capacity_value(capacity: Capacity) -> str:
    if capacity.users is None:
        return f"below {count_of(capacity.fails_at, 'user')}" if capacity.fails_at else "not known"
    return f"{'at least ' if capacity.lower_bound else ''}{count_of(capacity.users, 'user')}"


def _describe_fall(capacity: CapacityComparison) -> str:
    where = f"at {capacity.label}, " if isinstance(capacity, OptionComparison) else ""
    before, after = capacity_value(capacity.baseline), capacity_value(capacity.candidate)
    return f"{where}the capacity fell from {before} to {after}"


def describe_origins(baseline: Side, candidate: Side) -> str:
    """Sentences to append. Empty where both sides measured the application."""
    return "".join(
        f" The {role} {words}."
        for role, side in (("baseline", baseline), ("candidate", candidate))
        for words, holds in (("is simulated", side.simulated), ("has a stand-in backend", side.stand_in))
        if holds
    )


def describe_scope(application: str | None) -> str:
    return "over all points" + (f" of {application}" if application else "")


def describe_comparison(
    baseline: Side,
    candidate: Side,
    points: Sequence[PointComparison],
    overall: Sequence[Difference],
    capacities: Sequence[CapacityComparison],
    tolerance: float,
) -> str:
    sides = {"baseline": baseline, "candidate": candidate}
    faults = [
        f"the {role} {fault}"
        for role, side in sides.items()
        if (fault := {"Failed": "failed", "Running": "has not ended"}.get(side.phase))
    ] or [f"the {role} is not valid" for role, side in sides.items() if not side.valid]
    if faults:
        return f"No verdict: {' and '.join(faults)}."
    gated = [(describe_scope(difference.application), difference) for difference in overall]
    gated += [(f"at {point.label}", d) for point in points if point.gated for d in point.differences]
    worse = [
        f"{where}, {figure_name(d)} {_verb(d)} from "
        f"{figure_value(d, d.baseline)} to {figure_value(d, d.candidate)}"
        for where, d in sorted(gated, key=lambda pair: (is_verdict(pair[1]), pair[1].scale == "relative"))
        if d.verdict == "worse"
    ]
    worse[:0] = [_describe_fall(capacity) for capacity in capacities if capacity.verdict == "worse"]
    if worse:
        others = f", and {len(worse) - 1:,} more of the figures got worse" if len(worse) > 1 else ""
        return f"Regression: {worse[0]}{others}."
    doubts = sum(d.verdict == "inconclusive" and _worsening(d) > d.tolerated for _, d in gated)
    doubts += sum(c.verdict == "inconclusive" and (c.change or 0) < 0 for c in capacities)
    finding = f"No regression beyond {tolerance * 100:g}% is shown"
    if doubts:
        looks = "looks" if doubts == 1 else "look"
        return f"{finding}, but {count_of(doubts, 'figure')} {looks} worse, and more runs would tell."
    medians = [d for _, d in gated if d.scale == "relative" and d.figure.endswith(".p50")]
    tops = [d.interval[1] for d in medians if not is_worse_when_lower(d.figure)]
    tops += [0.0 for _, d in gated if d.figure.startswith("metrics.") and d.verdict != "inconclusive"]
    if not capacities and not any(top is not None and top < max(1, 2 * tolerance) for top in tops):
        return f"{finding}, but the runs are too few to rule out even a large one."
    return f"{finding}."
