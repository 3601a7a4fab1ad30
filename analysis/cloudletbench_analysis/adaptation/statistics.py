"""Intervals from how repetitions differ."""

import math
import statistics
from collections.abc import Sequence

from scipy import special

_ROUNDING = 1e-12


def mean_interval(values: Sequence[float], confidence: float) -> tuple[float, float] | None:
    """Student's. None for values that are all the same, since a tie can be luck and bounds nothing."""
    if len(values) < 2 or max(values) - min(values) <= _ROUNDING * max(1.0, abs(values[0])):
        return None
    error = statistics.stdev(values) / math.sqrt(len(values))
    return _around(statistics.fmean(values), error, len(values) - 1, confidence)


def unpaired_interval(
    before: Sequence[float], after: Sequence[float], confidence: float
) -> tuple[float, float] | None:
    """Welch's, for the mean of `after` less that of `before`."""
    if min(len(before), len(after)) < 2:
        return None
    parts = [(statistics.variance(side) / len(side), len(side) - 1) for side in (before, after)]
    if (variance := sum(part for part, _ in parts)) <= _ROUNDING**2:
        return None
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return _around(
        statistics.fmean(after) - statistics.fmean(before), math.sqrt(variance), freedom, confidence
    )


def _around(centre: float, error: float, freedom: float, confidence: float) -> tuple[float, float]:
    reach = error * float(special.stdtrit(freedom, (1 + confidence) / 2))
    return tidy(centre - reach), tidy(centre + reach)


def tidy(value: float) -> float:
    """To nine significant digits, which drops what floating point added."""
    return float(f"{value:.9g}") + 0.0
