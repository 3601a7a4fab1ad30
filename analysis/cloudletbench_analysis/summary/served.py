"""Accuracy, latency and timely accuracy of a point whose users streamed evolving domains."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.results.figures import Interval
from cloudletbench.results.files import read_record
from cloudletbench.results.served import Moment, Served, ServedDomain, ServedGroup, ServedRun, ServingModel
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.adaptation.statistics import mean_interval, tidy
from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.distribution import Distribution
from cloudletbench_analysis.summary.sums import Sum, merged

_SCORES = {
    "classification": "1 if the class is right",
    "action": "1 if the action is right",
    "detection": "F1 at IoU 0.5",
    "segmentation": "mean IoU over the label's classes",
}
_NO_SCORE = "no reply had a score; for a backend of your own that scores itself, set accuracy.reported.field"
_MOMENTS = 120
_SHORTEST_MOMENT = 0.5
_Scope = tuple[str, Any]
_WHOLE: _Scope = ("point", None)


@dataclass(frozen=True)
class _ScoreSum(Sum):
    planned: int = 0
    scored: int = 0
    out_of_range: int = 0
    """Scores beyond 0 to 1, such as percentages. Those that happen to lie within mean nothing either."""
    score: float = 0.0
    timely_score: float = 0.0
    latency: Distribution = field(default_factory=Distribution)

    @classmethod
    def of(cls, frames: pd.DataFrame) -> Self:
        latency = frames["latencyMs"].to_numpy(np.float64)
        scores = np.where(np.isnan(latency), np.nan, frames["score"].to_numpy(np.float64))
        return cls(
            planned=len(frames),
            scored=int(np.isfinite(scores).sum()),
            out_of_range=int((np.abs(scores - 0.5) > 0.5 + 1e-6).sum()),
            score=float(np.nansum(scores)),
            timely_score=float(
                np.nansum(scores[latency.round(6) <= frames["deadlineMs"].to_numpy().round(6)])
            ),
            latency=Distribution.of(latency),
        )

    @property
    def accuracy(self) -> float | None:
        return tidy(self.score / self.scored) if self.scored and not self.out_of_range else None

    @property
    def timely_accuracy(self) -> float | None:
        """An answer that has no score, as for a mask that is all void, is neither right nor wrong."""
        unscored = self.latency.count - self.scored
        if not self.planned or self.out_of_range or (unscored and not self.scored):
            return None
        return tidy(self.timely_score / (self.planned - unscored))


def summarise_served(attempts: Iterator[StoredAttempt], confidence: float) -> Served | None:
    """Of a point's counted runs. None unless their trace is of domains."""
    sample = next(attempts)
    first = sample.assignment
    if (domains := first.trace.domains) is None:
        return None
    clock = DomainClock.of(first.run, first.trace)
    periods = clock.periods_before(float(sample.tasks["ended"].to_numpy().max(initial=0))) + 1
    cuts = max(1, min(math.floor(clock.period / _SHORTEST_MOMENT), _MOMENTS // periods))
    by_run = {a.paths.run: _sums(a, clock, cuts) for a in itertools.chain([sample], attempts)}
    runs = list(by_run.values())
    pooled: dict[_Scope, _ScoreSum] = {}
    for sums in runs:
        pooled = merged(pooled, sums)
    if out_of_range := sum(total.out_of_range for total in pooled.values()):
        pooled = {scope: replace(total, out_of_range=out_of_range) for scope, total in pooled.items()}

    def figures(scope: _Scope) -> dict[str, Any]:
        return _figures(pooled.get(scope, _ScoreSum()), [r[scope] for r in runs if scope in r], confidence)

    paths = [sample.paths.serving_model(instance.name) for instance in first.instances]
    return Served(
        **figures(_WHOLE),
        score=_SCORES[domains.task],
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
            ServedRun(
                run=run,
                planned=s.planned,
                scored=s.scored,
                accuracy=s.accuracy,
                timely_accuracy=s.timely_accuracy,
            )
            for run, s in (
                (run, sums[_WHOLE]) for run, sums in by_run.items() if _WHOLE in sums and not out_of_range
            )
        ],
        timeline=[
            _moment(number, pooled["moment", number], clock, cuts)
            for number in sorted(number for kind, number in pooled if kind == "moment")
        ],
        instances=[said for path in paths if (said := read_record(ServingModel, sample.folder / path))],
    )


def describe_served(points: Sequence[PointSummary]) -> str:
    """A sentence to follow the one on the objective, with its leading space. Empty if nothing was scored."""
    scores = [
        (timely, point)
        for point in points
        if point.valid and point.served and (timely := point.served.timely_accuracy) is not None
    ]
    if not scores:
        return ""
    (low, worst), (high, best) = (pick(scores, key=lambda pair: pair[0]) for pick in (min, max))
    if low == high:
        return f" Timely accuracy is {low:.1%}" + ("." if len(points) == 1 else f" at {best.label}.")
    return f" Timely accuracy runs from {low:.1%} at {worst.label} to {high:.1%} at {best.label}."


def _sums(attempt: StoredAttempt, clock: DomainClock, cuts: int) -> dict[_Scope, _ScoreSum]:
    sums: defaultdict[_Scope, _ScoreSum] = defaultdict(_ScoreSum)
    for batch in attempt.frame_batches():
        frames = batch[["step", "group", "score", "latencyMs", "deadlineMs"]]
        moments = np.floor((batch["captured"].to_numpy() - clock.lead) / clock.period * cuts).astype(int)
        for number, rows in frames.groupby(moments):
            sums["moment", number] += _ScoreSum.of(rows)
        inside = frames[batch["inWindow"].to_numpy()]
        sums[_WHOLE] += _ScoreSum.of(inside)
        for column in ("step", "group"):
            for name, rows in inside.groupby(column, observed=True):
                sums[column, name] += _ScoreSum.of(rows)
    return dict(sums)


def _figures(total: _ScoreSum, runs: Sequence[_ScoreSum], confidence: float) -> dict[str, Any]:
    if not total.planned:
        reason = "no frame was planned while all users ran"
    elif total.out_of_range and total.latency.count:
        reason = "the backend's scores do not lie between 0 and 1"
    else:
        reason = _NO_SCORE if total.latency.count else "no frame was answered"
    values = {
        "accuracy": total.accuracy,
        "timelyAccuracy": total.timely_accuracy,
        "latencyMs": total.latency.spread(),
    }
    # Only runs are independent: within one, users share a model, and see the same images.
    of_runs = {"accuracy": [r.accuracy for r in runs], "timelyAccuracy": [r.timely_accuracy for r in runs]}
    intervals: dict[str, Interval] = {}
    for name, scores in of_runs.items():
        known = [score for score in scores if score is not None and values[name] is not None]
        if interval := mean_interval(known, confidence):
            intervals[name] = max(0.0, interval[0]), min(1.0, interval[1])
    return {
        **values,
        "planned": total.planned,
        "scored": total.scored,
        "intervals": intervals,
        "unavailable": {name: reason for name, value in values.items() if value is None},
    }


def _moment(number: int, total: _ScoreSum, clock: DomainClock, cuts: int) -> Moment:
    start, end = (clock.lead + edge * clock.period / cuts for edge in (number, number + 1))
    return Moment(
        start=round(max(0.0, start), 6),
        end=round(end, 6),
        domain=max(0, number // cuts) % clock.domains,
        planned=total.planned,
        accuracy=total.accuracy,
        timely_accuracy=total.timely_accuracy,
        latency_p50_ms=total.latency.percentile(50),
        latency_p95_ms=total.latency.percentile(95),
    )
