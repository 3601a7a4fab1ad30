"""How a point on the device differs between two Experiments."""

import math
import statistics
from typing import Literal

from cloudletbench.results.adaptation import DeviceFigures
from cloudletbench.results.figures import Interval
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.comparison.intervals import score_events, share_interval
from cloudletbench_analysis.comparison.judging import NOT_MEASURED, judged
from cloudletbench_analysis.comparison.records import Difference
from cloudletbench_analysis.stats.intervals import mean_interval, unpaired_interval
from cloudletbench_analysis.summary.device_messages import metric_name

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


def device_differences(
    before: PointSummary, after: PointSummary, *, tolerance: float, confidence: float
) -> list[Difference]:
    """Runs are paired where both sides have the same seeds."""
    old, new = before.device, after.device
    if old is None or new is None:
        return []
    figures = [f"metrics.{old.metric}.after", *_COSTS]
    samples = [sum(domain.test_samples for domain in point.domains) for point in (before, after)]
    found = (_difference(figure, old, new, samples, tolerance, confidence) for figure in figures)
    return [d for d in found if d.baseline or d.candidate or d.scale == "absolute"]


def _by_seed(side: DeviceFigures, figure: str) -> dict[int, float]:
    if all(figure in run.figures for run in side.runs):
        return {run.seed: run.figures[figure] for run in side.runs}
    return {}


def _difference(
    figure: str,
    old: DeviceFigures,
    new: DeviceFigures,
    samples: list[int],
    tolerance: float,
    confidence: float,
) -> Difference:
    is_score = figure.startswith("metrics.")
    ours, theirs = _by_seed(old, figure), _by_seed(new, figure)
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


def _interval(old: dict[int, float], new: dict[int, float], confidence: float) -> tuple[float, float] | None:
    if old.keys() == new.keys():
        return mean_interval([new[seed] - old[seed] for seed in old], confidence)
    return unpaired_interval(list(old.values()), list(new.values()), confidence)


def _score_interval(
    old: dict[int, float], new: dict[int, float], samples: list[int], confidence: float
) -> tuple[float, float] | None:
    """So few runs give no interval, or one that hides a collapse. The test samples then give one."""
    found = [interval] if (interval := _interval(old, new, confidence)) else []
    if all(samples) and (not found or min(len(old), len(new)) < _ENOUGH_RUNS):
        sides = [
            score_events((s, n) for s in side.values()) for side, n in zip((old, new), samples, strict=True)
        ]
        found.append(share_interval(sides[0], sides[1], confidence))
    return min(found, key=lambda each: each[1] - each[0], default=None)
