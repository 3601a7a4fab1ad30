"""Marks the figures that did not come from the application itself, or not from one machine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cloudletbench.results.attempt import AttemptManifest, Provenance
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.prediction import Extrapolation
from cloudletbench.results.runs import Point
from cloudletbench.results.summary import PointSummary, Summary
from cloudletbench.text.display import listed

_MOST_RANGES = 5


def with_extrapolations(
    points: Iterable[PointSummary], manifests: Sequence[AttemptManifest]
) -> list[PointSummary]:
    """The first of each reason, from any of a point's runs."""
    outside: defaultdict[int, dict[str, Extrapolation]] = defaultdict(dict)
    for manifest in manifests:
        for flag in manifest.extrapolations:
            outside[manifest.run.point.index].setdefault(flag.reason, flag)
    return [
        point.model_copy(update={"extrapolations": list(outside[point.index].values())}) for point in points
    ]


def marked(summary: Summary, provenance: Provenance, manifests: Sequence[AttemptManifest]) -> Summary:
    """The answer says it too, since that is what statuses show and people quote."""
    summary = _with_changes_told(summary, provenance)
    simulated = provenance.simulation is not None
    stand_ins = {m.run.point.index for m in manifests if _has_stand_in(m.run.point)}
    if not (simulated or stand_ins):
        return summary

    def mark(point: PointSummary) -> PointSummary:
        own = {"simulated": simulated, "stand_in": point.index in stand_ins}
        return point.model_copy(update=own | {"applications": list(map(mark, point.applications))})

    points = list(map(mark, summary.points))
    stand_in = "a stand-in backend" + ("" if all(point.stand_in for point in points) else " at some points")
    lead = "Simulated" + f", with {stand_in}" * bool(stand_ins) if simulated else f"With {stand_in}"
    changes = {"simulated": simulated, "stand_in": bool(stand_ins), "points": points}
    return summary.model_copy(
        update={**changes, "answer": f"{lead}: {summary.answer[0].lower()}{summary.answer[1:]}"}
    )


def _with_changes_told(summary: Summary, provenance: Provenance) -> Summary:
    changed = next((resumption for resumption in provenance.resumptions if resumption.changes), None)
    if changed is None:
        return summary
    told = f"Runs from {changed.after_runs + 1} on are from another machine or version: {changed.changes[0]}."
    return summary.model_copy(update={"answer": f"{summary.answer} {told}"})


def origin_of(summary: Summary) -> str:
    """In a word or two. Empty for a measurement of the application."""
    return ", ".join(["simulated"] * summary.simulated + ["stand-in backend"] * summary.stand_in)


def describe_prediction(summary: Summary) -> Iterator[str]:
    """What a simulation's intervals and verdicts stand for."""
    if not summary.ranged:
        yield "Intervals cover the simulation's own randomness, not the error of its model."
        return
    yield "Each prediction's interval is its range, which covers what the footprint leaves unknown."
    ranges = [
        f"{' to '.join('?' if side is None else format_ms(side) for side in reach)} ms at {point.label}"
        for point in summary.points
        if (reach := point.intervals.get("objectiveRttMs"))
    ]
    if 0 < len(ranges) <= _MOST_RANGES and not summary.searches:
        yield f"The objective's p{summary.objective.percentile:g} is {'; '.join(ranges)}."


def describe_extrapolations(summary: Summary) -> Iterator[str]:
    """One line for each reason."""
    for reason in dict.fromkeys(flag.reason for point in summary.points for flag in point.extrapolations):
        cases = [(p, flag) for p in summary.points for flag in p.extrapolations if flag.reason == reason]
        flag, where = cases[0][1], f" at {listed([point.label for point, _ in cases], 1)}"
        is_everywhere = len(cases) == len(summary.points) and all(other == flag for _, other in cases)
        yield f"{reason}{'' if is_everywhere else where}: {flag.message}"


def _has_stand_in(point: Point) -> bool:
    return any(backend.app == "footprint" for backend in point.backend.by_pool().values())
