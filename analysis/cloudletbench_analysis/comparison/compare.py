"""Matches the points of two Experiments, and sums up how they differ."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from cloudletbench.errors import InputError
from cloudletbench.results.marks import describe_extrapolations
from cloudletbench.results.summary import OptionCapacity
from cloudletbench.text.display import count_of, listed
from cloudletbench_analysis.comparison.figures import (
    count_tests,
    device_differences,
    lack_feedback,
    runs_of,
    times_of,
    undecided,
    user_differences,
)
from cloudletbench_analysis.comparison.intervals import Times
from cloudletbench_analysis.comparison.judging import CONFIDENCE, LEAST_TESTS, Judge
from cloudletbench_analysis.comparison.messages import describe_comparison, describe_origins
from cloudletbench_analysis.comparison.records import (
    Comparison,
    Difference,
    OptionComparison,
    PointComparison,
    Side,
)
from cloudletbench_analysis.sources.conditions import differences, obstacles
from cloudletbench_analysis.sources.entries import Entry, application_entries
from cloudletbench_analysis.sources.source import read_source
from cloudletbench_analysis.summary.summarise import Source

Pair = tuple[Entry, Entry]
_Item = TypeVar("_Item", Entry, OptionCapacity)
_Key = tuple[dict[str, Any], str | None]
"""Parameters and a name."""


def compare_folders(baseline: Path, candidate: Path, *, tolerance: float, mixed_shaping: bool) -> Comparison:
    """Raises InputError for results that cannot be compared."""
    old, new = read_source(baseline), read_source(candidate)
    if old.summary.on_device != new.summary.on_device:
        raise InputError("one side ran on the device and the other served users, so they share no figure")
    if old.summary.shaping != new.summary.shaping and not mixed_shaping:
        raise InputError(
            f"the baseline's shaping is {old.summary.shaping} and the candidate's is {new.summary.shaping}, "
            "which alone can move round trips; run both in one mode, or give --allow-mixed-shaping"
        )
    if old.summary.points and new.summary.points and old.summary.is_mixed != new.summary.is_mixed:
        raise InputError(
            "only one side has pools or groups with their own applications, so no figure matches"
        )
    pairs, only_old, only_new = _match(application_entries([old]), application_entries([new]), _point_key)
    _check_same_domains(pairs)
    if any(before.point.has_conversations != after.point.has_conversations for before, after in pairs):
        raise InputError("one side held conversations and the other sent frames, so they share no figure")
    are_searches = bool(old.summary.searches and new.summary.searches)
    options, *alone = _match(old.summary.capacities, new.summary.capacities, _option_key)
    if are_searches and any(source.summary.capacities for source in (old, new)):
        # Two searches seldom try the same numbers of users, so it is their options that have to match.
        unmatched = [[option.label for option in own] for own in alone]
        shown, has_match = [labels or ["no sweep"] for labels in unmatched], bool(options)
    else:
        unmatched = [[entry.label for entry in own] for own in (only_old, only_new)]
        shown = [[e.label if e.point.parameters else "no sweep" for e in own] for own in (only_old, only_new)]
        has_match = bool(pairs) or are_searches
    sides = _side(old, unmatched[0]), _side(new, unmatched[1])
    if all(shown) and not has_match and all(side.phase == "Complete" for side in sides):
        raise InputError(
            f"no point has the same parameters on both sides: the baseline has {listed(shown[0], 4)}, "
            f"and the candidate has {listed(shown[1], 4)}"
        )
    gated = [_is_gated(pair, are_searches=are_searches) for pair in pairs]
    tests = (count_tests(*pair) for pair, is_gated in zip(pairs, gated, strict=True) if is_gated)
    judge = Judge(tolerance, sum(gated), max([LEAST_TESTS, *tests]))
    points = [
        PointComparison(
            label=after.label if after.label == before.label else f"{before.label}, then {after.label}",
            baseline_label=before.label,
            candidate_label=after.label,
            parameters=after.point.parameters,
            valid=before.point.valid and after.point.valid,
            gated=is_gated,
            baseline_objective_met=before.point.objective_met,
            candidate_objective_met=after.point.objective_met,
            differences=_differences(judge, before, after),
        )
        for (before, after), is_gated in zip(pairs, gated, strict=True)
    ]
    capacity = None
    if old.summary.capacity and new.summary.capacity:
        capacity = judge.capacities(old.summary.capacity, new.summary.capacity)
    capacities = [
        OptionComparison(**dict(judge.capacities(one, other)), label=other.label, parameters=other.parameters)
        for one, other in options
    ]
    searches = [capacity] if capacity else capacities
    overall = list(_overall(judge, pairs, points))
    judged = [*overall, *(difference for point in points if point.gated for difference in point.differences)]
    regression = any(d.verdict == "worse" for d in judged) or any(c.verdict == "worse" for c in searches)
    return Comparison(
        answer=describe_comparison(*sides, points, overall, searches, tolerance) + describe_origins(*sides),
        regression=regression,
        exit_status=_exit_status(sides, regression=regression),
        tolerance=tolerance,
        confidence=CONFIDENCE,
        baseline=sides[0],
        candidate=sides[1],
        capacity=capacity,
        capacities=capacities,
        overall=overall,
        points=points,
        notes=list(_notes(old, new, pairs)),
    )


def _check_same_domains(pairs: Sequence[Pair]) -> None:
    """Or a change in the images would pass for one in the model or the device."""
    for before, after in pairs:
        if found := list(obstacles((before.source, before.point), (after.source, after.point))):
            raise InputError(
                f"{'; '.join(found)}, so their figures cannot be compared; run both with one TraceSet and "
                "one version, or see both with `cloudletbench report`"
            )


def _match(
    baseline: Sequence[_Item], candidate: Sequence[_Item], key: Callable[[_Item], _Key]
) -> tuple[list[tuple[_Item, _Item]], list[_Item], list[_Item]]:
    """Names decide only among those that have the same parameters."""

    def parameters(item: _Item) -> str:
        return json.dumps(json.loads(json.dumps(key(item)[0]), parse_int=float), sort_keys=True)

    waiting = defaultdict(list)
    for place, item in enumerate(candidate):
        waiting[parameters(item)].append(place)
    partners: dict[int, int] = {}
    for by_name in (True, False):
        for place, item in enumerate(baseline):
            alike = [] if place in partners else waiting[parameters(item)]
            found = next((n for n in alike if not by_name or key(candidate[n])[1] == key(item)[1]), None)
            if found is not None:
                alike.remove(found)
                partners[place] = found
    taken = set(partners.values())
    return (
        [(baseline[place], candidate[partners[place]]) for place in sorted(partners)],
        [item for place, item in enumerate(baseline) if place not in partners],
        [item for place, item in enumerate(candidate) if place not in taken],
    )


def _point_key(entry: Entry) -> _Key:
    return entry.point.parameters | {"application": entry.source.application}, entry.point.name


def _option_key(option: OptionCapacity) -> _Key:
    return option.parameters, option.name


def _side(source: Source, unmatched: Sequence[str]) -> Side:
    return Side(**dict(source.summary), folder=str(source.folder), unmatched=list(unmatched))


def _is_gated(pair: Pair, *, are_searches: bool) -> bool:
    """How badly an overloaded site fails is beside the point of a search."""
    capacities = [entry.source.summary.capacity_at(entry.point) for entry in pair if are_searches]
    is_served = all(c is None or pair[0].point.population_users <= (c.users or 0) for c in capacities)
    return is_served and all(entry.point.valid for entry in pair)


def _differences(judge: Judge, old: Entry, new: Entry) -> list[Difference]:
    compare = device_differences if old.source.summary.on_device else user_differences
    found = list(compare(judge, old, new))
    return found if old.point.valid and new.point.valid else [undecided(d, "not valid") for d in found]


def _overall(judge: Judge, pairs: Sequence[Pair], points: Sequence[PointComparison]) -> Iterator[Difference]:
    by_figure: defaultdict[tuple[str, str], list[tuple[Times, Times]]] = defaultdict(list)
    for pair, point in zip(pairs, points, strict=True):
        for difference in point.differences:
            is_time = difference.scale == "relative" and not pair[0].source.summary.on_device
            if point.gated and is_time and difference.reason is None:
                before, after = (times_of(entry.point, difference.figure) for entry in pair)
                by_figure[pair[0].source.application, difference.figure] += (
                    [(before, after)] if before and after else []
                )
    for (application, figure), times in by_figure.items():
        if len(times) > 1:
            own = (entry for pair in pairs for entry in pair if entry.source.application == application)
            marks = {"application": application or None, "without_feedback": lack_feedback(*own)}
            yield judge.overall(figure, times).model_copy(update=marks)


def _exit_status(sides: Sequence[Side], *, regression: bool) -> int:
    if any(side.phase != "Complete" for side in sides):
        return 1
    if not all(side.valid for side in sides):
        return 4
    return 3 if regression else 0


def _notes(old: Source, new: Source, pairs: Sequence[Pair]) -> Iterator[str]:
    for name, (before, after) in differences([old, new]).items():
        yield f"The {name} differs. Baseline: {before}. Candidate: {after}."
    for role, source in (("baseline", old), ("candidate", new)):
        for line in describe_extrapolations(source.summary):
            yield f"The {role} is outside its calibration. {line}"
    points = [(before.point, after.point) for before, after in pairs]
    for users in list(dict.fromkeys((a.population_users, b.population_users) for a, b in points)):
        if users[0] != users[1]:
            yield f"The users differ: {users[0]:,} in the baseline and {users[1]:,} in the candidate."
    if bool(old.summary.searches) != bool(new.summary.searches):
        yield "Only one side is a capacity search, so capacities are not compared."
    if single := sum(runs_of(before) == runs_of(after) == 1 for before, after in points):
        yield (
            f"At {count_of(single, 'point')} each side has one run, so the intervals leave out how runs "
            "differ. Use three or more repetitions."
        )
