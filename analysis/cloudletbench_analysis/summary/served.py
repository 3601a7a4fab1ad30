"""Accuracy, latency and timely accuracy of a point whose users streamed evolving domains."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cloudletbench.accuracy.scores import describe_score
from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.results.figures import Interval
from cloudletbench.results.files import read_record
from cloudletbench.results.metrics import SERVED_METRICS
from cloudletbench.results.served import Moment, Served, ServedDomain, ServedGroup, ServedRun, ServingModel
from cloudletbench_analysis.metrics.aggregates import MetricSums, Sampled, merged, spread_out_of_range
from cloudletbench_analysis.metrics.figures import Published, publish
from cloudletbench_analysis.metrics.rows import frame_rows
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.stats.intervals import mean_interval

_SCORES = {
    "classification": "1 if the class is right",
    "action": "1 if the action is right",
    "detection": "F1 at IoU 0.5",
    "segmentation": "mean IoU over the label's classes",
}
_MOMENTS = 120
_SHORTEST_MOMENT = 0.5
_Scope = tuple[str, Any]
_WHOLE: _Scope = ("point", None)


def summarise_served(attempts: Iterator[StoredAttempt], confidence: float) -> Served | None:
    """Of a point's counted runs. None unless their trace is of domains."""
    sample = next(attempts)
    first = sample.assignment
    if (domains := first.trace.domains) is None:
        return None
    clock = DomainClock.of(first.run, first.trace)
    periods = clock.periods_before(sample.run_seconds) + 1
    cuts = max(1, min(math.floor(clock.period / _SHORTEST_MOMENT), _MOMENTS // periods))
    by_run = {a.paths.run: _sums(a, clock, cuts) for a in itertools.chain([sample], attempts)}
    runs = list(by_run.values())
    pooled: dict[_Scope, MetricSums] = {}
    for sums in runs:
        pooled = merged(pooled, sums)
    out_of_range = spread_out_of_range(pooled.values())

    def figures(scope: _Scope) -> dict[str, Any]:
        return _figures(pooled.get(scope, MetricSums()), [r[scope] for r in runs if scope in r], confidence)

    paths = [sample.paths.serving_model(instance.name) for instance in first.instances]
    return Served(
        **figures(_WHOLE),
        score=_SCORES[domains.task]
        if first.has_own_scores or not first.accuracy
        else describe_score(first.accuracy),
        transition=domains.transition,
        domains=[
            ServedDomain(**figures(("step", index + 1)), index=index, name=name)
            for index, name in enumerate(domains.arrivals)
        ],
        groups=[
            ServedGroup(**figures(("group", name)), name=name)
            for name, group in sample.groups.items()
            if group.users
        ],
        runs=[
            ServedRun(run=run, **_published(sums[_WHOLE]).values)
            for run, sums in by_run.items()
            if _WHOLE in sums and not out_of_range
        ],
        timeline=[
            _moment(number, pooled["moment", number], clock, cuts)
            for number in sorted(number for kind, number in pooled if kind == "moment")
        ],
        instances=[said for path in paths if (said := read_record(ServingModel, sample.folder / path))],
    )


def _sums(attempt: StoredAttempt, clock: DomainClock, cuts: int) -> dict[_Scope, MetricSums]:
    sums: defaultdict[_Scope, MetricSums] = defaultdict(MetricSums)
    groups, metrics = attempt.parts["group"], SERVED_METRICS.values()
    for batch in attempt.frame_columns():
        frames = frame_rows(attempt, batch)
        moments = np.floor((frames["captured"] - clock.lead) / clock.period * cuts).astype(int)
        first = int(moments.min())
        for place, found in Sampled(metrics, frames, np.ones(len(moments), bool)).by(moments - first).items():
            sums["moment", first + place].add(found)
        inside = Sampled(metrics, frames, frames["inWindow"])
        sums[_WHOLE].add(inside.whole())
        for step, found in inside.by(frames["step"]).items():
            sums["step", step].add(found)
        for code, found in inside.by(groups.codes[frames["seat"]]).items():
            sums["group", groups.names[code]].add(found)
    return dict(sums)


def _published(sums: MetricSums) -> Published:
    return publish(SERVED_METRICS.values(), sums)


def _figures(total: MetricSums, runs: Sequence[MetricSums], confidence: float) -> dict[str, Any]:
    # Only runs are independent: within one, users share a model, and see the same images.
    figures, of_runs = _published(total), [_published(run).values for run in runs]
    intervals: dict[str, Interval] = {}
    for path in figures.intervals:
        if interval := mean_interval([run[path] for run in of_runs if run[path] is not None], confidence):
            intervals[path] = max(0.0, interval[0]), min(1.0, interval[1])
    return figures.values | {"intervals": intervals, "unavailable": figures.unavailable}


def _moment(number: int, total: MetricSums, clock: DomainClock, cuts: int) -> Moment:
    start, end = (clock.lead + edge * clock.period / cuts for edge in (number, number + 1))
    return Moment(
        start=round(max(0.0, start), 6),
        end=round(end, 6),
        domain=max(0, number // cuts) % clock.domains,
        latency_p50_ms=total.distribution("latencyMs").percentile(50),
        latency_p95_ms=total.distribution("latencyMs").percentile(95),
        **_published(total).values,
    )
