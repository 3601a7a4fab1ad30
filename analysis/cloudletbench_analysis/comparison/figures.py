"""The figures of a point that `compare` gates, with users or on the device, read from two summaries."""

import math
import statistics
from collections.abc import Iterator
from typing import Literal

from cloudletbench.results.adaptation import DeviceFigures
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import PERCENTILES, Interval, Quotient, Spread, value_at
from cloudletbench.results.metric_kinds import PERCENT_UNITS, Ratio
from cloudletbench.results.metrics import applies_to_conversations, key_metrics, metric_of
from cloudletbench.results.runs import Tally
from cloudletbench.results.summary import Bounds, PointRun, PointSummary
from cloudletbench_analysis.comparison.intervals import (
    Events,
    Times,
    score_events,
    share_interval,
    weighted_events,
)
from cloudletbench_analysis.comparison.judging import NOT_MEASURED, Judge, judged
from cloudletbench_analysis.comparison.records import Difference
from cloudletbench_analysis.sources.entries import Entry, tail_figure
from cloudletbench_analysis.stats.intervals import mean_interval, unpaired_interval
from cloudletbench_analysis.summary.device_messages import metric_name

OBJECTIVE_TIME = "objectiveRttMs"

_OTHER_BOUNDS = "the objectives' bounds differ"
_SERVED_TOO = ("accuracy.mean", "accuracy.timely")
_DEPEND_ON_BOUNDS = ("accuracy", "accuracy.timely")
_DEPEND_ON_TOKENS = ("betweenTokens", "generation.betweenTokensMs", "generation.tokensPerSecond")


def user_differences(judge: Judge, old: Entry, new: Entry) -> Iterator[Difference]:
    one, other = old.source.summary, new.source.summary
    scorings = {(s.answer, s.against, s.score) for s in (one.scoring, other.scoring) if s}
    for difference in _user_differences(judge, old, new):
        if difference.figure.partition(".")[0] == "accuracy":
            if len(scorings) > 1:
                difference = undecided(difference, "the answers were scored in different ways")
            elif difference.figure in _DEPEND_ON_BOUNDS and _deadlines(one.objective) != _deadlines(
                other.objective
            ):
                difference = undecided(difference, _OTHER_BOUNDS)
            if {against for _, against, _ in scorings} == {"reference"}:
                difference = difference.model_copy(update={"against": "reference"})
        elif difference.figure == "generation.goodShare" and _time_bounds(one.objective) != _time_bounds(
            other.objective
        ):
            difference = undecided(difference, _OTHER_BOUNDS)
        elif difference.figure.startswith(_DEPEND_ON_TOKENS) and _count_differently(old.point, new.point):
            difference = undecided(difference, "one side counted tokens, and the other only chunks")
        marks = {"of_conversations": old.point.has_conversations, "without_feedback": lack_feedback(old, new)}
        yield difference.model_copy(update=marks)


def lack_feedback(*entries: Entry) -> bool:
    return all(
        e.point.response_path == "stream.latencyMs" and not e.point.feedback_rich.count for e in entries
    )


def _count_differently(*points: PointSummary) -> bool:
    """By how most of each one's whole replies were counted."""
    counted = (
        point.generation for point in points if point.generation and point.generation.tokens_counted_by
    )
    return len({2 * each.counted_by_chunks > each.replies - each.interrupted for each in counted}) > 1


def _deadlines(bounds: Bounds) -> tuple[float | None, ...]:
    """Beyond which an answer is late."""
    first_token = bounds.first_token_ms if bounds.has_conversations else None
    return bounds.flawless_ms if bounds.has_tasks else None, first_token, *bounds.deadlines_ms


def _user_differences(judge: Judge, old: Entry, new: Entry) -> Iterator[Difference]:
    before, after = old.point, new.point
    bounds, other = (entry.source.summary.objective for entry in (old, new))
    is_same = bounds.model_copy(update={"stated": other.stated}) == other
    tail = tail_figure([old.source])
    # How long a whole reply takes depends on how much there was to say.
    metrics = [m for m in key_metrics() if not before.has_conversations or applies_to_conversations(m.path)]
    shares = [metric for metric in metrics if isinstance(metric, Ratio) and metric.unit in PERCENT_UNITS]
    paths = [path for metric in metrics if metric not in shares for path in metric.gated_paths(tail)]
    if bounds.percentile == other.percentile and runs_of(before) + runs_of(after) > 2:
        paths.append(OBJECTIVE_TIME)
    for path in paths:
        if any(sides := [times_of(point, path) for point in (before, after)]):
            too_few = any(path in point.too_few_samples for point in (before, after))
            yield judge.times(path, sides[0], sides[1], too_few=too_few)
    limits = {criterion.name: criterion.limit for point in (after, before) for criterion in point.criteria}
    for name in (name for name in CRITERIA if name in limits):
        difference = judge.events(
            name,
            _events(before, name),
            _events(after, name),
            limit=limits[name],
            generates=bool(before.generation),
        )
        is_timed = CRITERIA[name].is_percentile and _time_bounds(bounds) != _time_bounds(other)
        if is_timed or (name == "unserved" and not is_same):
            difference = undecided(difference, _OTHER_BOUNDS)
        unknown = (p.unavailable.get(f"stepCounts.{name}") for p in (before, after))
        yield undecided(difference, reason) if (reason := next(filter(None, unknown), None)) else difference
    scores = {metric.path: [_share_of(point, metric) for point in (before, after)] for metric in shares}
    are_served = before.served and after.served
    scores = {path: events for path, events in scores.items() if not (are_served and path in _SERVED_TOO)}
    for path, count in (("accuracy", "scored"), ("timelyAccuracy", "planned")):
        runs = (point.served.runs if point.served else () for point in (before, after))
        scores[f"served.{path}"] = [
            score_events((value_at(run, path), value_at(run, count)) for run in own) for own in runs
        ]
    for path, events in scores.items():
        if any(side.pooled.total for side in events):
            yield judge.shares(path, *events)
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


def count_tests(old: Entry, new: Entry) -> int:
    """One for each figure of a metric that gets an interval, and one for all the criteria together."""
    figures = [d.figure for d in user_differences(Judge(0, 1), old, new) if None not in d.interval]
    return 1 + sum(figure == OBJECTIVE_TIME or metric_of(figure) is not None for figure in figures)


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
    metric = metric_of(path)
    assert metric is not None
    if value_at(point, metric.path) is None:
        return None
    if isinstance(metric, Ratio):
        each = [_lone(own.total / own.per, own.count) for own in _quotients(point, metric)]
        return Times(_lone(value_at(point, path), sum(own.count for own in each)), each, runs_of(point))
    each = [Spread.model_validate(own) for cluster in point.clusters if (own := cluster.of(metric))]
    return Times(Spread.model_validate(value_at(point, metric.path)), each, runs_of(point))


def _quotients(point: PointSummary, metric: Ratio) -> list[Quotient]:
    found = (Quotient.model_validate(own) for cluster in point.clusters if (own := cluster.of(metric)))
    return [] if value_at(point, metric.path) is None else [own for own in found if own.per > 0]


def _share_of(point: PointSummary, metric: Ratio) -> Events:
    clusters = ((own.total, own.per, own.count) for own in _quotients(point, metric))
    return weighted_events(clusters, runs_of(point))


def _lone(time: float, count: int = 1) -> Spread:
    return Spread(count=count, **dict.fromkeys(("mean", "min", "max", *PERCENTILES), time))


def _counted(point: PointSummary) -> list[PointRun]:
    return [run for run in point.runs if run.counted]


def _events(point: PointSummary, name: str) -> Events:
    runs = [run.tallies[name] for run in _counted(point) if name in run.tallies]
    stated = [Tally(bad=c.bad, total=c.total) for c in point.criteria if c.name == name]
    pooled = Tally.sum(runs or stated)
    if name == "lost" and len(runs) < 2:  # One run's blocks show how its losses bunch.
        runs = [Tally(bad=cluster.lost, total=cluster.sent) for cluster in point.clusters]
    return Events(pooled, runs, runs_of(point))


def _time_bounds(bounds: Bounds) -> tuple[float | None, ...]:
    of_replies = bounds.first_token_ms, bounds.between_tokens_ms, bounds.whole_reply_ms
    return bounds.flawless_ms, bounds.unusable_ms, *of_replies, *bounds.deadlines_ms


_BySeed = dict[int, float]
_ENOUGH_RUNS = 4
_COSTS = {
    "adaptation.seconds": "adaptation time",
    "use.peakMemoryBytes": "peak memory",
    "use.energyJoules": "energy",
    "model.latencyMs": "model latency",
}


def device_figure_name(figure: str) -> str | None:
    """None for a figure of users."""
    return metric_name(figure.split(".")[1]) if figure.startswith("metrics.") else _COSTS.get(figure)


def device_differences(judge: Judge, old: Entry, new: Entry) -> Iterator[Difference]:
    """Runs are paired where both sides have the same seeds."""
    if not (old.point.device and new.point.device):
        return
    samples = [sum(domain.test_samples for domain in entry.point.domains) for entry in (old, new)]
    for figure in (f"metrics.{old.device.metric}.after", *_COSTS):
        found = _difference(
            judge, figure, _by_seed(old.device, figure), _by_seed(new.device, figure), samples
        )
        if found.baseline or found.candidate or found.scale == "absolute":
            yield found


def _by_seed(side: DeviceFigures, figure: str) -> _BySeed:
    if all(figure in run.figures for run in side.runs):
        return {run.seed: run.figures[figure] for run in side.runs}
    return {}


def _difference(judge: Judge, figure: str, ours: _BySeed, theirs: _BySeed, samples: list[int]) -> Difference:
    is_score, tolerance, confidence = figure.startswith("metrics."), judge.tolerance, judge.confidence
    before, after = (statistics.fmean(side.values()) if side else None for side in (ours, theirs))
    tolerated = tolerance * (before or 0) if is_score else tolerance
    change, reason = None, None
    interval: Interval = (None, None)
    if before is None or after is None or not (is_score or min(*ours.values(), *theirs.values()) > 0):
        reason = NOT_MEASURED
    elif is_score:
        change, interval = after - before, _score_interval(ours, theirs, samples, confidence) or interval
    else:
        # Costs vary in proportion, so their logarithms are compared.
        logs = [{seed: math.log(value) for seed, value in side.items()} for side in (ours, theirs)]
        change = math.expm1(statistics.fmean(logs[1].values()) - statistics.fmean(logs[0].values()))
        if bounds := _interval(logs[0], logs[1], confidence):
            interval = math.expm1(bounds[0]), math.expm1(min(bounds[1], 50))
    scale: Literal["absolute", "relative"] = "absolute" if is_score else "relative"
    return judged(figure, before, after, scale, change, interval, tolerated, reason)


def _interval(old: _BySeed, new: _BySeed, confidence: float) -> tuple[float, float] | None:
    if old.keys() == new.keys():
        return mean_interval([new[seed] - old[seed] for seed in old], confidence)
    return unpaired_interval(list(old.values()), list(new.values()), confidence)


def _score_interval(
    old: _BySeed, new: _BySeed, samples: list[int], confidence: float
) -> tuple[float, float] | None:
    """So few runs give no interval, or one that hides a collapse. The test samples then give one."""
    found = [interval] if (interval := _interval(old, new, confidence)) else []
    if all(samples) and (not found or min(len(old), len(new)) < _ENOUGH_RUNS):
        sides = [
            score_events((s, n) for s in side.values()) for side, n in zip((old, new), samples, strict=True)
        ]
        found.append(share_interval(sides[0], sides[1], confidence))
    return min(found, key=lambda each: each[1] - each[0], default=None)
