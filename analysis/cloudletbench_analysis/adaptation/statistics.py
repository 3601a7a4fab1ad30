"""Intervals from how repetitions differ."""

import statistics
from collections.abc import Sequence

from cloudletbench_analysis.summary.intervals import Variance

ROUNDING = 1e-12


def mean_interval(values: Sequence[float], confidence: float) -> tuple[float, float] | None:
    """None for values that are all the same, since a tie can be luck and bounds nothing."""
    if len(values) < 2 or max(values) - min(values) <= ROUNDING * max(1.0, abs(values[0])):
        return None
    return _variance_of_mean(values).around(statistics.fmean(values), confidence)


def unpaired_interval(
    before: Sequence[float], after: Sequence[float], confidence: float
) -> tuple[float, float] | None:
    """Welch's, for the mean of `after` less that of `before`."""
    if min(len(before), len(after)) < 2:
        return None
    variance = Variance.of_sum([_variance_of_mean(before), _variance_of_mean(after)])
    change = statistics.fmean(after) - statistics.fmean(before)
    return variance.around(change, confidence) if variance.value > ROUNDING**2 else None


def _variance_of_mean(values: Sequence[float]) -> Variance:
    return Variance(statistics.variance(values) / len(values), len(values) - 1)
