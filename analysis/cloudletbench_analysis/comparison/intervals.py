"""Intervals of differences. Frames of one run are correlated, so the errors come from how runs differ."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy import special

from cloudletbench.results.figures import Interval, Spread
from cloudletbench.results.runs import Tally
from cloudletbench_analysis.stats.intervals import Variance, log_standard_error, ratio_variance

# Where nothing shows how events bunch together, they are taken to come in pairs.
_UNKNOWN_BUNCHING = 2.0
# Two or three runs say so little of their own spread that a fivefold slowdown could pass for chance. So their
# spread may be pooled with an assumed one, that of a noisy machine, where that gives the narrower interval.
_RUN_SPREAD = 0.25
_RUN_CORRELATION = 0.05  # Of two events of one run.
_ASSUMED_FREEDOM = 4
_LARGEST_EXPONENT = 20


@dataclass(frozen=True)
class Times:
    """One side's round trips."""

    pooled: Spread
    clusters: Sequence[Spread]
    """Its runs or, if it has one, blocks of that run's time."""
    runs: int


@dataclass(frozen=True)
class Events:
    """One side's bad events."""

    pooled: Tally
    clusters: Sequence[Tally]
    runs: int


def weighted_events(clusters: Iterable[tuple[float, float, int]], runs: int | None = None) -> Events:
    """Of each cluster's sums above and below the line, and its samples. By default a cluster is a run."""
    tallies = [
        Tally(bad=round(above), total=count, weight=below, bad_weight=above, squared_weights=below**2 / count)
        for above, below, count in clusters
    ]
    return Events(Tally.sum(tallies), tallies, len(tallies) if runs is None else runs)


def score_events(runs: Iterable[tuple[float | None, int]]) -> Events:
    """Of each run's mean score and number of samples. A score from 0 to 1 varies at most as a share does."""
    return weighted_events((score * n, n, n) for score, n in runs if score is not None and n)


@dataclass(frozen=True)
class _Error:
    variance: float | None
    clusters: int
    runs: int


def _pooled_with(observed: Variance, assumed: float) -> Variance:
    freedom = observed.freedom + _ASSUMED_FREEDOM
    return Variance((observed.value * observed.freedom + assumed * _ASSUMED_FREEDOM) / freedom, freedom)


def relative_interval(pairs: Sequence[tuple[Times, Times]], figure: str, confidence: float) -> Interval:
    """Of candidate / baseline - 1 for a figure such as p95, or of its geometric mean over several points."""
    ratios, observed, moderated = [], [], []
    for baseline, candidate in pairs:
        before, after = getattr(baseline.pooled, figure), getattr(candidate.pooled, figure)
        variance = _combined(_time_error(baseline, figure), _time_error(candidate, figure))
        if variance is None or min(before, after) <= 0:
            return None, None
        ratios.append(math.log(after / before))
        observed.append(variance)
        assumed = _RUN_SPREAD**2 * (1 / baseline.runs + 1 / candidate.runs)
        moderated.append(
            _pooled_with(variance, assumed) if max(baseline.runs, candidate.runs) > 1 else variance
        )
    margin = min(Variance.of_sum(each).margin(confidence) for each in (observed, moderated)) / len(pairs)
    if margin > _LARGEST_EXPONENT:
        return None, None
    return math.expm1(fmean(ratios) - margin), math.expm1(fmean(ratios) + margin)


def _time_error(side: Times, figure: str) -> _Error:
    standard = log_standard_error(side.pooled, side.clusters, figure)
    return _Error(None if standard is None else standard**2, len(side.clusters), side.runs)


def share_interval(baseline: Events, candidate: Events, confidence: float) -> tuple[float, float]:
    """Of candidate - baseline. Both need events.

    Clusters without a bad event agree perfectly, so Newcombe's interval is a floor.
    """
    observed = _combined(_share_error(baseline), _share_error(candidate))
    margin, bunching = (observed.margin(confidence), 1.0) if observed else (0.0, _UNKNOWN_BUNCHING)
    if observed and max(baseline.runs, candidate.runs) > 1:
        assumed = _assumed_variance(baseline) + _assumed_variance(candidate)
        margin = min(margin, _pooled_with(observed, assumed).margin(confidence))
    z = float(special.ndtri((1 + confidence) / 2))
    before, before_below, before_above = _wilson(baseline.pooled, z, bunching)
    after, after_below, after_above = _wilson(candidate.pooled, z, bunching)
    below = max(math.hypot(after_below, before_above), margin)
    above = max(math.hypot(after_above, before_below), margin)
    return max(after - before - below, -1), min(after - before + above, 1)


def rate_interval(baseline: Events, candidate: Events, confidence: float) -> tuple[float, float]:
    """The same for rates, which may exceed 1. Shrunk to shares like this, they vary at least as counts do."""
    scale = 1 + max(side.pooled.share or 0 for side in (baseline, candidate))
    before, after = (
        weighted_events(((own.bad_weight / scale, own.weight, own.total) for own in side.clusters), side.runs)
        for side in (baseline, candidate)
    )
    low, high = share_interval(before, after, confidence)
    return low * scale, high * scale


def _assumed_variance(side: Events) -> float:
    share = side.pooled.share or 0
    return share * (1 - share) * (_RUN_CORRELATION / side.runs + 1 / side.pooled.effective_total)


def _wilson(tally: Tally, z: float, bunching: float) -> tuple[float, float, float]:
    """The share, and how far its interval reaches below and above it."""
    share, pull = min(1, tally.share or 0), z**2 * bunching / tally.effective_total
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return share, share - (centre - reach), centre + reach - share


def _share_error(side: Events) -> _Error:
    clusters = [(tally.bad_weight, tally.weight) for tally in side.clusters if tally.total]
    variance = ratio_variance(clusters)
    return _Error(variance.value if variance else None, len(clusters), side.runs)


def _combined(one: _Error, other: _Error) -> Variance | None:
    """Of their difference."""
    few, many = sorted((one, other), key=lambda error: error.variance is not None and error.runs > 1)
    if many.variance is None:
        return None
    if many.runs > 1 and (few.runs == 1 or few.variance is None):
        # One run cannot show how runs differ, so they are taken to differ as the other side's do.
        borrowed = max(few.variance or 0, many.variance * many.clusters / few.runs)
        return Variance(many.variance + borrowed, many.clusters - 1)
    if few.variance is None:
        return None
    if few.clusters == many.clusters:
        # Student's test bears unequal variances where the sizes are equal, and has more power than Welch's.
        return Variance(few.variance + many.variance, few.clusters + many.clusters - 2)
    return Variance.of_sum(
        [Variance(few.variance, few.clusters - 1), Variance(many.variance, many.clusters - 1)]
    )
