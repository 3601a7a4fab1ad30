"""Confidence intervals from how clusters of samples differ, since samples within one are correlated."""

import bisect
import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cloudletbench.results.figures import PERCENTILES, Interval, Spread
from cloudletbench_analysis.stats.distribution import Distribution, significant, tidy

_WIDEST_FACTOR = 100


@dataclass(frozen=True)
class Variance:
    """Of an estimate."""

    value: float
    freedom: float

    @classmethod
    def of_sum(cls, parts: Sequence["Variance"]) -> "Variance":
        """With Welch and Satterthwaite's degrees of freedom."""
        total = sum(part.value for part in parts)
        squares = sum(part.value**2 / part.freedom for part in parts)
        return cls(total, total**2 / squares if squares else 1)

    def margin(self, confidence: float) -> float:
        """Half of Student's interval."""
        return math.sqrt(self.value) * float(special.stdtrit(self.freedom, (1 + confidence) / 2))

    def around(self, centre: float, confidence: float) -> tuple[float, float]:
        margin = self.margin(confidence)
        return significant(centre - margin), significant(centre + margin)


def ratio_variance(clusters: Sequence[tuple[float, float]]) -> Variance | None:
    """Of a ratio of two sums, from each cluster's part of them. None with fewer than two clusters."""
    if len(clusters := [(above, below) for above, below in clusters if below > 0]) < 2:
        return None
    total = sum(below for _, below in clusters)
    ratio = sum(above for above, _ in clusters) / total
    parts = (((above - ratio * below) / total) ** 2 / (1 - below / total) for above, below in clusters)
    return Variance(sum(parts), len(clusters) - 1)


def spread_intervals(
    pooled: Distribution, clusters: Sequence[Spread], confidence: float
) -> dict[str, Interval]:
    """For the mean and each percentile. A side that the samples cannot bound is open."""
    spread = pooled.spread()
    if spread is None:
        return {}
    intervals = {"mean": _from_clusters(spread, clusters, "mean", confidence)}
    for name, percentile in PERCENTILES.items():
        low, high = _from_clusters(spread, clusters, name, confidence)
        # Clusters that agree by luck must not make it narrower than independent samples would.
        least, most = _ranks(pooled.count, percentile / 100, confidence)
        intervals[name] = (
            None if low is None or least < 1 else min(low, *pooled.at_ranks(least)),
            None if high is None or most > pooled.count else max(high, *pooled.at_ranks(most)),
        )
    return intervals


def log_standard_error(pooled: Spread, clusters: Sequence[Spread], figure: str) -> float | None:
    """Of the logarithm of a figure such as p95, with one degree of freedom fewer than there are clusters.

    The logarithm, because round trips are skewed and their noise grows with them.
    """
    values = np.array([getattr(cluster, figure) for cluster in clusters])
    centre: float = getattr(pooled, figure)
    if len(clusters) < 2 or centre <= 0 or values.min() <= 0:
        return None
    weights = np.array([cluster.count for cluster in clusters]) / pooled.count
    deviations = weights * np.log(values / centre) / np.sqrt(1 - weights)
    return math.sqrt(float(deviations @ deviations) * _tail_factor(pooled, clusters, figure))


def _tail_factor(pooled: Spread, clusters: Sequence[Spread], figure: str) -> float:
    """A tail moves with how far apart the clusters lie, which is uncertain too. As for a log-normal."""
    z = float(special.ndtri(PERCENTILES.get(figure, 50) / 100))
    medians = np.array([cluster.p50 for cluster in clusters])
    if z <= 0 or medians.min() <= 0 or getattr(pooled, figure) <= pooled.p50:
        return 1.0
    sigma = math.log(getattr(pooled, figure) / pooled.p50) / z
    between_share = min(1.0, float(np.log(medians).var(ddof=1)) / sigma**2)
    return 1 + z**2 * between_share / 2


def _from_clusters(pooled: Spread, clusters: Sequence[Spread], figure: str, confidence: float) -> Interval:
    error = log_standard_error(pooled, clusters, figure)
    if error is None:
        return None, None
    log_factor = Variance(error**2, len(clusters) - 1).margin(confidence)
    if log_factor > math.log(_WIDEST_FACTOR):
        return None, None
    factor = math.exp(log_factor)
    return tidy(getattr(pooled, figure) / factor), tidy(getattr(pooled, figure) * factor)


@functools.lru_cache(maxsize=4096)
def _ranks(count: int, quantile: float, confidence: float) -> tuple[int, int]:
    """The order statistics that enclose a quantile of independent samples. They may lie outside 1..count."""
    tail = (1 - confidence) / 2
    return _binomial_quantile(tail, count, quantile), _binomial_quantile(1 - tail, count, quantile) + 1


def _binomial_quantile(chance: float, count: int, share: float) -> int:
    return bisect.bisect_left(range(count), chance, key=lambda k: float(special.bdtr(k, count, share)))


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
