"""Matches the points of two Experiments, and sums up how they differ."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.results.marks import describe_extrapolations
from cloudletbench.results.summary import count_of, listed
from cloudletbench_analysis.comparison.figures import (
    count_tests,
    device_differences,
    runs_of,
    times_of,
    undecided,
    user_differences,
)
from cloudletbench_analysis.comparison.intervals import Times
from cloudletbench_analysis.comparison.judging import CONFIDENCE, LEAST_TESTS, Judge
from cloudletbench_analysis.comparison.messages import describe_comparison, describe_origins
from cloudletbench_analysis.comparison.records import Comparison, Difference, PointComparison, Side
from cloudletbench_analysis.sources.conditions import differences, obstacles
from cloudletbench_analysis.sources.entries import Entry, list_entries
from cloudletbench_analysis.sources.source import read_source
from cloudletbench_analysis.summary.summarise import Source

Pair = tuple[Entry, Entry]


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
    pairs, only_old, only_new = _match(list_entries([old]), list_entries([new]))
    _check_same_domains(pairs)
    sides = _side(old, only_old), _side(new, only_new)
    are_searches = old.summary.capacity is not None and new.summary.capacity is not None
    if only_old and only_new and not pairs and not are_searches and all(s.phase == "Complete" for s in sides):
        raise InputError(
            f"no point has the same parameters on both sides: the baseline has {_listed(only_old)}, "
            f"and the candidate has {_listed(only_new)}"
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
    overall = list(_overall(judge, pairs, points))
    judged = [*overall, *(difference for point in points if point.gated for difference in point.differences)]
    regression = any(d.verdict == "worse" for d in judged) or bool(capacity and capacity.verdict == "worse")
    return Comparison(
        answer=describe_comparison(*sides, points, overall, capacity, tolerance) + describe_origins(*sides),
        regression=regression,
        exit_status=_exit_status(sides, regression=regression),
        tolerance=tolerance,
        confidence=CONFIDENCE,
        baseline=sides[0],
        candidate=sides[1],
        capacity=capacity,
        overall=overall,
        points=points,
        notes=list(_notes(old, new, pairs)),
    )


def _check_same_domains(pairs: Sequence[Pair]) -> None:
    """Or a change in the images would pass for one in the model or the device."""
    for before, after in pairs:
        if found := list(obstacles((before.source, before.point), (after.source, after.point))):
            raise InputError(
                f"{'; '.join(found)}, so their figures cannot be compared; run the older one again, or "
                "see both with `cloudletbench report`"
            )


def _match(
    baseline: Sequence[Entry], candidate: Sequence[Entry]
) -> tuple[list[Pair], list[Entry], list[Entry]]:
    """Names decide only among points that have the same parameters."""

    def parameters(entry: Entry) -> str:
        return json.dumps(json.loads(json.dumps(entry.point.parameters), parse_int=float), sort_keys=True)

    waiting = defaultdict(list)
    for entry in candidate:
        waiting[parameters(entry)].append(entry)
    partners: dict[Entry, Entry] = {}
    for by_name in (True, False):
        for entry in (entry for entry in baseline if entry not in partners):
            alike = waiting[parameters(entry)]
            if found := next((e for e in alike if not by_name or e.point.name == entry.point.name), None):
                alike.remove(found)
                partners[entry] = found
    taken = set(partners.values())
    pairs = [(entry, partners[entry]) for entry in baseline if entry in partners]
    return pairs, [e for e in baseline if e not in partners], [e for e in candidate if e not in taken]


def _listed(entries: Sequence[Entry]) -> str:
    return listed([entry.label if entry.point.parameters else "no sweep" for entry in entries], 4)


def _side(source: Source, unmatched: Sequence[Entry]) -> Side:
    labels = [entry.label for entry in unmatched]
    return Side(**dict(source.summary), folder=str(source.folder), unmatched=labels)


def _is_gated(pair: Pair, *, are_searches: bool) -> bool:
    """How badly an overloaded site fails is beside the point of a search."""
    capacities = [entry.source.summary.capacity for entry in pair if are_searches]
    is_served = all(c is None or pair[0].point.population_users <= (c.users or 0) for c in capacities)
    return is_served and all(entry.point.valid for entry in pair)


def _differences(judge: Judge, old: Entry, new: Entry) -> list[Difference]:
    compare = device_differences if old.source.summary.on_device else user_differences
    found = list(compare(judge, old, new))
    return found if old.point.valid and new.point.valid else [undecided(d, "not valid") for d in found]


def _overall(judge: Judge, pairs: Sequence[Pair], points: Sequence[PointComparison]) -> Iterator[Difference]:
    by_figure: defaultdict[str, list[tuple[Times, Times]]] = defaultdict(list)
    for pair, point in zip(pairs, points, strict=True):
        for difference in point.differences:
            is_time = difference.scale == "relative" and not pair[0].source.summary.on_device
            if point.gated and is_time and difference.reason is None:
                before, after = (times_of(entry.point, difference.figure) for entry in pair)
                by_figure[difference.figure] += [(before, after)] if before and after else []
    return (judge.overall(figure, times) for figure, times in by_figure.items() if len(times) > 1)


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
    if (old.summary.capacity is None) != (new.summary.capacity is None):
        yield "Only one side is a capacity search, so capacities are not compared."
    if single := sum(runs_of(before) == runs_of(after) == 1 for before, after in points):
        yield (
            f"At {count_of(single, 'point')} each side has one run, so the intervals leave out how runs "
            "differ. Use three or more repetitions."
        )
