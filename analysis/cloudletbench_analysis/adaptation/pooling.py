"""Means and intervals over repetitions, in the shape of summary.json."""

import statistics
from collections.abc import Sequence
from typing import Any

from cloudletbench_analysis.adaptation.readings import Field, Values
from cloudletbench_analysis.adaptation.statistics import mean_interval
from cloudletbench_analysis.summary.distribution import significant

_SIGNED_SCORES = ("gain", "forgetting", "forgettingEarlier")
_SHARES = ("gpuUtilization", "stoppedByPeriod")


def pool(runs: Sequence[Values], confidence: float) -> dict[str, Any]:
    """A figure that one repetition could not measure is null, since the others are no fair sample."""
    pooled: dict[str, Any] = {"intervals": {}, "unavailable": {}}
    for field in dict.fromkeys(field for run in runs for field in run):
        found = [run[field] for run in runs if field in run]
        numbers = [value for value in found if not isinstance(value, str)]
        parent = pooled
        for name in field[:-1]:
            parent = parent.setdefault(name, {})
        if len(numbers) < len(found):
            parent[field[-1]] = None
            pooled["unavailable"][".".join(field)] = next(v for v in found if isinstance(v, str))
            continue
        parent[field[-1]] = significant(statistics.fmean(numbers))
        if interval := mean_interval(numbers, confidence):
            low, high = _range_of(field)
            pooled["intervals"][".".join(field)] = max(interval[0], low), min(interval[1], high)
    return pooled


def _range_of(field: Field) -> tuple[float, float]:
    if "losses" in field:
        return float("-inf"), float("inf")
    if field[0] == "metrics" or "validation" in field or field[-1] in _SHARES:
        return -1.0 if field[-1] in _SIGNED_SCORES else 0.0, 1.0
    return 0.0, float("inf")
