"""The figures of a point with users that `compare` gates, read from two summaries."""

from collections.abc import Callable, Iterator

from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import PERCENTILES, Cluster, Figures, Spread
from cloudletbench.results.runs import Tally
from cloudletbench.results.served import ServedRun
from cloudletbench.results.summary import Bounds, PointRun, PointSummary
from cloudletbench_analysis.comparison.intervals import Events, Times, score_events
from cloudletbench_analysis.comparison.judging import Judge
from cloudletbench_analysis.comparison.records import Difference
from cloudletbench_analysis.report.entries import Entry, tail_figure

OBJECTIVE_TIME = "objectiveRttMs"

_SPREADS: dict[str, tuple[Callable[[Figures], Spread | None], Callable[[Cluster], Spread | None]]] = {
    "feedbackRich.rttMs": (lambda point: point.feedback_rich.rtt_ms, lambda part: part.feedback_rich),
    "feedbackPoor.rttMs": (lambda point: point.feedback_poor.rtt_ms, lambda part: part.feedback_poor),
    "stream.latencyMs": (
        lambda point: point.stream.latency_ms if point.stream else None,
        lambda part: part.stream_latency,
    ),
}
_SCORES: dict[str, Callable[[ServedRun], tuple[float | None, int]]] = {
    "served.accuracy": lambda run: (run.accuracy, run.scored),
    "served.timelyAccuracy": lambda run: (run.timely_accuracy, run.planned),
}
_OTHER_BOUNDS = "the objectives' bounds differ"


def user_differences(judge: Judge, old: Entry, new: Entry) -> Iterator[Difference]:
    before, after = old.point, new.point
    bounds, other = (entry.source.summary.objective for entry in (old, new))
    is_same = bounds.model_copy(update={"stated": other.stated}) == other
    tail = tail_figure([old.source])
    paths = ["feedbackRich.rttMs.p50", f"feedbackRich.rttMs.{tail}", "feedbackPoor.rttMs.p50"]
    paths += ["stream.latencyMs.p50", f"stream.latencyMs.{tail}"]
    paths += (
        [OBJECTIVE_TIME]
        if bounds.percentile == other.percentile and runs_of(before) + runs_of(after) > 2
        else []
    )
    for path in paths:
        if any(sides := [times_of(point, path) for point in (before, after)]):
            too_few = any(path in point.too_few_samples for point in (before, after))
            yield judge.times(path, sides[0], sides[1], too_few=too_few)
    limits = {criterion.name: criterion.limit for point in (after, before) for criterion in point.criteria}
    for name in (name for name in CRITERIA if name in limits):
        difference = judge.events(name, _events(before, name), _events(after, name), limit=limits[name])
        is_timed = CRITERIA[name].is_percentile and _time_bounds(bounds) != _time_bounds(other)
        if is_timed or (name == "unserved" and not is_same):
            difference = undecided(difference, _OTHER_BOUNDS)
        unknown = (p.unavailable.get(f"stepCounts.{name}") for p in (before, after))
        yield undecided(difference, reason) if (reason := next(filter(None, unknown), None)) else difference
    for path, read in _SCORES.items():
        scores = [score_events(map(read, p.served.runs if p.served else ())) for p in (before, after)]
        if any(side.pooled.total for side in scores):
            yield judge.scores(path, *scores)
    if before.backend_failures or after.backend_failures:
        yield judge.failures(len(before.backend_failures), len(after.backend_failures))
    groups = {group.name: group.objective_met for group in after.groups}
    verdicts = [("objectiveMet", before.objective_met, after.objective_met)]
    if before.objective_met is not True and len(before.groups) > 1:
        verdicts += [
            (f"groups.{g.name}.objectiveMet", g.objective_met, groups.get(g.name)) for g in before.groups
        ]
    for path, was, now in verdicts:
        if was is True and now is False:
            yield judge.newly_missed(path) if is_same else undecided(judge.newly_missed(path), _OTHER_BOUNDS)


def undecided(difference: Difference, reason: str) -> Difference:
    return difference.model_copy(update={"verdict": "inconclusive", "reason": reason})


def runs_of(point: PointSummary) -> int:
    return len(_counted(point))


def times_of(point: PointSummary, path: str) -> Times | None:
    """`path` is that of a figure, such as feedbackRich.rttMs.p95."""
    if path == OBJECTIVE_TIME:
        each = [_lone(run.objective_rtt_ms) for run in _counted(point) if run.objective_rtt_ms]
        if not (point.objective_rtt_ms and each):
            return None
        return Times(_lone(point.objective_rtt_ms, len(each)), each, runs_of(point))
    of_point, of_cluster = _SPREADS[path.rpartition(".")[0]]
    if (pooled := of_point(point)) is None:
        return None
    return Times(pooled, [spread for spread in map(of_cluster, point.clusters) if spread], runs_of(point))


def _lone(time: float, count: int = 1) -> Spread:
    return Spread(count=count, **dict.fromkeys(("mean", "min", "max", *PERCENTILES), time))


def _counted(point: PointSummary) -> list[PointRun]:
    return [run for run in point.runs if run.counted]


def _events(point: PointSummary, name: str) -> Events:
    runs = [run.tallies[name] for run in _counted(point) if name in run.tallies]
    stated = [Tally(bad=c.bad, total=c.total) for c in point.criteria if c.name == name]
    pooled = sum(runs or stated, Tally())
    if name == "lost" and len(runs) < 2:  # One run's blocks show how its losses bunch.
        runs = [Tally(bad=cluster.lost, total=cluster.sent) for cluster in point.clusters]
    return Events(pooled, runs, runs_of(point))


def _time_bounds(bounds: Bounds) -> tuple[float, ...]:
    return bounds.flawless_ms, bounds.unusable_ms, *bounds.deadlines_ms
