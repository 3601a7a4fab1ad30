"""Whether a run's round trips stayed level over its window."""

from cloudletbench.results.metrics import of_all_frames
from cloudletbench.results.runs import Drift
from cloudletbench_analysis.metrics.aggregates import WHOLE
from cloudletbench_analysis.metrics.collection import RunMetrics
from cloudletbench_analysis.stats.distribution import Distribution

_RISE, _COLD = 1.5, 2.0
_OF_THE_BOUND = 0.1
"""A smaller change is no matter, whatever its ratio."""
_FEWEST_FRAMES = 3


def find_drift(metrics: RunMetrics, bound_ms: float) -> Drift | None:
    # Pools and nodes are only sums of instances and groups.
    parts = [f"{kind}/{name}" for kind in ("instance", "group") for name in metrics.parts(kind)]
    scopes = {scope: metrics.blocks[scope] for scope in (WHOLE, *parts) if scope in metrics.blocks}
    cold = None
    for number, (scope, blocks) in enumerate(scopes.items()):
        where = scope.replace("/", " ", 1) if number else None
        medians = [_median(block.distribution(*of_all_frames("rttMs"))) for block in blocks]
        first, *later = medians
        known = [median for median in later if median is not None]
        if len(known) < 2:
            continue
        # Not the first block where that is cold, or the rise after it would not show.
        start, end = min(known[0], first or known[0]), known[-1]
        if _is_above(end, start, _RISE, bound_ms) and end >= 0.9 * max(known):
            nears = 2 * end - start > bound_ms
            return Drift(kind="rising", where=where, start_ms=start, end_ms=end, nears_bound=nears)
        start = max(first or 0, 0 if number else _median(metrics.opening) or 0)
        if cold is None and _is_above(start, end, _COLD, bound_ms) and start >= max(known):
            cold = Drift(kind="coldStart", where=where, start_ms=start, end_ms=end)
    return cold


def _median(times: Distribution) -> float | None:
    return times.percentile(50) if times.count >= _FEWEST_FRAMES else None


def _is_above(high: float, low: float, factor: float, bound_ms: float) -> bool:
    return high >= factor * low and high - low > _OF_THE_BOUND * bound_ms
