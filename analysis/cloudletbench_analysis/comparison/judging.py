"""When a difference is a regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal

from cloudletbench.results.criteria import CRITERIA, exceeds
from cloudletbench.results.figures import PERCENTILES, Interval
from cloudletbench.results.metrics import metric_of
from cloudletbench.results.runs import Capacity
from cloudletbench_analysis.comparison.intervals import (
    Events,
    Times,
    rate_interval,
    relative_interval,
    share_interval,
)
from cloudletbench_analysis.comparison.records import CapacityComparison, Change, Difference

CONFIDENCE = 0.95
NOT_MEASURED = "it was not measured on both sides"
LEAST_TESTS = 7
"""Of a point: six times or scores, and one for all the criteria together."""
_NOT_OVERALL = 3
"""Of those, the ones that are not made over all points too."""


@dataclass(frozen=True)
class Judge:
    tolerance: float
    points: int
    """How many are gated. They share the chance of a false alarm, by Bonferroni's rule."""
    tests: int = LEAST_TESTS
    """For each of them."""

    @property
    def confidence(self) -> float:
        overall = self.tests - _NOT_OVERALL if self.points > 1 else 0
        return 1 - (1 - CONFIDENCE) / (self.tests * max(self.points, 1) + overall)

    def times(
        self, path: str, baseline: Times | None, candidate: Times | None, *, too_few: bool
    ) -> Difference:
        figure = _figure_of(path)
        before, after = (getattr(side.pooled, figure) if side else None for side in (baseline, candidate))
        change = after / before - 1 if before and after is not None else None
        interval: Interval = (None, None)
        reason = None
        if baseline is None or candidate is None:
            sample = "reply" if path.startswith("generation.") else "frame"
            reason = f"the {'candidate' if baseline else 'baseline'} has no such {sample}"
        elif too_few:
            reason = "too few samples"
        else:
            interval = relative_interval([(baseline, candidate)], figure, self.confidence)
            reason = "too few samples for an interval" if interval[0] is None else None
        return judged(path, before, after, "relative", change, interval, self.tolerance, reason)

    def overall(self, path: str, pairs: Sequence[tuple[Times, Times]]) -> Difference:
        """A slowdown of all points can be plain though no single one shows it. Each needs an interval."""
        figure = _figure_of(path)
        before, after = (
            geometric_mean(getattr(pair[side].pooled, figure) for pair in pairs) for side in (0, 1)
        )
        interval = relative_interval(pairs, figure, self.confidence)
        return judged(path, before, after, "relative", after / before - 1, interval, self.tolerance)

    def events(
        self, name: str, baseline: Events, candidate: Events, *, limit: float, generates: bool = False
    ) -> Difference:
        """`limit` is the share that the objective allows. `generates` says that replies came in parts."""
        before, after = baseline.pooled.share, candidate.pooled.share
        tolerated = self.tolerance * max(before or 0, limit)
        if before is None or after is None:
            reason = f"the {'baseline' if before is None else 'candidate'} has nothing to count"
            return judged(name, before, after, "absolute", None, (None, None), tolerated, reason)
        criteria = sum(generates or criterion.users != "generation" for criterion in CRITERIA.values())
        interval = share_interval(baseline, candidate, 1 - (1 - self.confidence) / criteria)
        difference = judged(name, before, after, "absolute", after - before, interval, tolerated)
        # One outage, or one user of a few, is never significant, yet no gate should let it pass.
        is_new = before <= limit / 10 and exceeds(after, limit)
        if CRITERIA[name].is_outage and is_new and difference.verdict == "inconclusive":
            reason = "the baseline had next to none, and this misses the objective"
            return difference.model_copy(update={"verdict": "worse", "reason": reason})
        return difference

    def shares(self, path: str, baseline: Events, candidate: Events) -> Difference:
        before, after = baseline.pooled.share, candidate.pooled.share
        tolerated = self.tolerance * (before or 0)
        if before is None or after is None:
            return judged(path, before, after, "absolute", None, (None, None), tolerated, NOT_MEASURED)
        is_rate = (metric := metric_of(path)) is not None and metric.unit == "rate"
        interval = (rate_interval if is_rate else share_interval)(baseline, candidate, self.confidence)
        return judged(path, before, after, "absolute", after - before, interval, tolerated)

    def newly_missed(self, path: str) -> Difference:
        return _decided(path, 1, 0, "worse", "met to missed is a regression, whatever the tolerance")

    def failures(self, baseline: int, candidate: int) -> Difference:
        verdict: Change = "withinTolerance" if baseline == candidate else "inconclusive"
        if bool(baseline) != bool(candidate):
            verdict = "worse" if candidate else "better"
        reason = "a backend that crashes or hangs misses any objective" if verdict == "worse" else None
        return _decided("backendFailures", baseline, candidate, verdict, reason)

    def capacities(self, baseline: Capacity, candidate: Capacity) -> CapacityComparison:
        # Two predictions share their unknowns, so a range counts only against a measurement.
        are_alike = (baseline.interval is None) == (candidate.interval is None)
        (least_before, most_before), (least_after, most_after) = (
            side.bracket if are_alike else side.interval or side.bracket for side in (baseline, candidate)
        )
        change = (
            None if baseline.users is None or candidate.users is None else candidate.users - baseline.users
        )
        verdict: Change = "inconclusive"
        if most_after is not None and round(least_before * (1 - self.tolerance), 9) > most_after:
            verdict = "worse"
        elif most_before is not None and round(most_before * (1 + self.tolerance), 9) < least_after:
            verdict = "better"
        elif change is not None and abs(change) <= round(self.tolerance * (baseline.users or 0), 9):
            verdict = "inconclusive" if baseline.lower_bound or candidate.lower_bound else "withinTolerance"
        low = None if most_before is None else least_after - most_before
        high = None if most_after is None else most_after - least_before
        return CapacityComparison(
            baseline=baseline, candidate=candidate, change=change, interval=(low, high), verdict=verdict
        )


def is_worse_when_lower(figure: str) -> bool:
    """As the scores on the device are."""
    return metric.worse == "lower" if (metric := metric_of(figure)) else figure.startswith("metrics.")


def judged(
    figure: str,
    before: float | None,
    after: float | None,
    scale: Literal["relative", "absolute"],
    change: float | None,
    interval: Interval,
    tolerated: float,
    reason: str | None = None,
) -> Difference:
    """`reason` says why it cannot be judged."""
    # Rounded, so that float error cannot push a change of just the tolerance over it.
    low, high = (None if side is None else round(side, 9) for side in interval)
    verdict: Change = "inconclusive"
    if low is not None and low > tolerated:
        verdict = "better" if is_worse_when_lower(figure) else "worse"
    elif high is not None and high < -tolerated:
        verdict = "worse" if is_worse_when_lower(figure) else "better"
    elif not reason and change is not None and round(abs(change), 9) <= tolerated:
        verdict = "withinTolerance"
    return Difference(
        figure=figure,
        baseline=before,
        candidate=after,
        scale=scale,
        change=change,
        interval=interval,
        tolerated=tolerated,
        verdict=verdict,
        reason=reason,
    )


def _decided(figure: str, before: int, after: int, verdict: Change, reason: str | None) -> Difference:
    """A count that needs no interval."""
    found = judged(figure, before, after, "absolute", after - before, (None, None), 0, reason)
    return found.model_copy(update={"verdict": verdict})


def _figure_of(path: str) -> str:
    """Which of a spread's. A path without one names a lone value, which `Times` holds as all of them."""
    return figure if (figure := path.rpartition(".")[2]) in PERCENTILES else "p50"
