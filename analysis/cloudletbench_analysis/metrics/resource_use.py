"""What each pool consumed in the window. GPU readings that were only repeated in it are left out."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cloudletbench.resources.backend import Pool
from cloudletbench.results.attempt import RunningInstance
from cloudletbench.results.figures import Level, ResourceUse
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.metrics.aggregates import Sum
from cloudletbench_analysis.samples.attempts import StoredAttempt

_COUNTERS = ("cpuSeconds", "throttledSeconds", "receivedBytes", "sentBytes")
_LEVELS = {
    "cpuSeconds": ("cpuCores", 1),
    "memoryBytes": ("memoryBytes", 1),
    "receivedBytes": ("receivedBitsPerSecond", 8),
    "sentBytes": ("sentBitsPerSecond", 8),
    "gpuUtilization": ("gpuUtilization", 1),
    "gpuMemoryBytes": ("gpuMemoryBytes", 1),
    "gpuPowerWatts": ("gpuPowerWatts", 1),
}
_MAX_GRID = 3600
_EDGE_SECONDS = 2.0
# Queues grow steeply from about here.
_BUSY = 0.8
_THROTTLED = 0.1


@dataclass(frozen=True)
class LevelSum(Sum):
    integral: float
    seconds: float
    peak: float = field(metadata={"largest": True})

    @property
    def mean(self) -> float:
        return self.integral / self.seconds


@dataclass(frozen=True)
class PoolUse:
    levels: dict[str, LevelSum] = field(default_factory=dict)
    """By the field of ResourceUse."""
    cpu_saturated: bool = False
    gpu_saturated: bool = False


def pool_use(attempt: StoredAttempt) -> dict[str, PoolUse]:
    window, readings = attempt.window, attempt.resources
    if window is None or window.seconds <= 0 or readings.empty:
        return {}
    readings = without_stale_gpu_readings(attempt, readings, window.start, window.end)
    grid = np.linspace(window.start, window.end, min(math.ceil(window.seconds), _MAX_GRID) + 1)
    return {
        pool.name: _use_of(attempt, pool, readings, grid) for pool in attempt.point.backend.resolved_pools()
    }


def counter_rates(readings: pd.DataFrame, grid: Floats) -> dict[str, dict[str, Floats]]:
    """By instance and measure, for those in seconds. A cell that readings do not cover gets the mean."""
    rates: defaultdict[str, dict[str, Floats]] = defaultdict(dict)
    for (instance, measure), series in readings.dropna().groupby(["instance", "measure"]):
        times, values = series["time"].to_numpy(float), series["value"].to_numpy(float)
        if str(measure).endswith("Seconds") and (followed := _follow_counter(times, values, grid)):
            is_covered = (grid[:-1] >= times[0]) & (grid[1:] <= times[-1])
            rates[str(instance)][str(measure)] = np.where(is_covered, followed[1], followed[0])
    return dict(rates)


def why_unmeasured(field: str, *, has_gpu: bool) -> str:
    """For a field of ResourceUse."""
    if has_gpu and field.startswith("gpu"):
        return (
            "no GPU reading of every instance is known to have been made while all users ran; by default the "
            "DCGM exporter makes one every 30 s"
        )
    return "it was not read for every instance while all users ran"


def resource_figures(levels: dict[str, LevelSum]) -> ResourceUse:
    figures: dict[str, Level | float] = {}
    for name, level in levels.items():
        mean, peak = round(level.mean, 4), round(level.peak, 4)
        figures[name] = mean if name.endswith("Share") else Level(mean=mean, max=max(mean, peak))
    return ResourceUse.model_validate(figures)


def _use_of(attempt: StoredAttempt, pool: Pool, readings: pd.DataFrame, grid: Floats) -> PoolUse:
    instances = [instance for instance in attempt.assignment.instances if instance.pool == pool.name]
    means: defaultdict[str, dict[str, float]] = defaultdict(dict)
    totals: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(grid) - 1))
    used = readings[(readings["pool"] == pool.name) & readings["measure"].isin([*_COUNTERS, *_LEVELS])]
    for (measure, instance), series in used.dropna().groupby(["measure", "instance"]):
        follow = _follow_counter if measure in _COUNTERS else _follow_gauge
        if followed := follow(series["time"].to_numpy(float), series["value"].to_numpy(float), grid):
            means[str(measure)][str(instance)] = followed[0]
            totals[str(measure)] += followed[1]

    def level(mean: float, peak: float) -> LevelSum:
        return LevelSum(mean * attempt.window_seconds, attempt.window_seconds, peak)

    levels = {}
    for measure, (name, factor) in _LEVELS.items():
        # A sum over only some of the instances would look like a lighter load.
        if instances and len(means[measure]) == len(instances):
            scale = 1 / len(instances) if measure == "gpuUtilization" else factor
            levels[name] = level(sum(means[measure].values()) * scale, float(totals[measure].max()) * scale)
    cpu_share = _cpu_share(pool, instances, means["cpuSeconds"])
    throttled = max(means["throttledSeconds"].values(), default=None)
    for name, share in (("cpuShare", cpu_share), ("throttledShare", throttled)):
        if share is not None:
            levels[name] = level(share, share)
    # A program that uses one whole core, and no more, has most likely no second thread to work with.
    pinned = any(_BUSY <= cores <= 2 - _BUSY for cores in means["cpuSeconds"].values())
    return PoolUse(
        levels,
        cpu_saturated=pinned or (cpu_share or 0) >= _BUSY or (throttled or 0) >= _THROTTLED,
        gpu_saturated=max(means["gpuUtilization"].values(), default=0) >= _BUSY,
    )


def _cpu_share(pool: Pool, instances: list[RunningInstance], used: dict[str, float]) -> float | None:
    has_own_limit = bool(pool.resources and pool.resources.cpu_limit)
    shares: defaultdict[str | None, float] = defaultdict(float)
    for instance in instances:
        if instance.cores and instance.name in used:
            shares[instance.name if has_own_limit else instance.node] += used[instance.name] / instance.cores
    return max(shares.values(), default=None)


def cumulative(counter: Floats) -> Floats:
    """Since its first reading. A counter that fell started again from zero."""
    steps = np.diff(counter, prepend=counter[0])
    return np.cumsum(np.where(steps < 0, counter, steps))


def _follow_counter(times: Floats, values: Floats, grid: Floats) -> tuple[float, Floats] | None:
    """The mean rate over the part of the grid that the readings cover, and the rate in each cell."""
    # From a reading long before or after, the rate would be partly that of an idle backend.
    is_near = (times >= grid[0] - _EDGE_SECONDS) & (times <= grid[-1] + _EDGE_SECONDS)
    times, values = times[is_near], values[is_near]
    if len(times) < 2 or (covered := min(times[-1], grid[-1]) - max(times[0], grid[0])) <= 0:
        return None
    growth = np.diff(np.interp(grid, times, cumulative(values)))
    return float(growth.sum() / covered), growth / np.diff(grid)


def _follow_gauge(times: Floats, values: Floats, grid: Floats) -> tuple[float, Floats] | None:
    if times[-1] < grid[0] or times[0] > grid[-1]:
        return None
    middles = (grid[:-1] + grid[1:]) / 2
    in_cell = np.interp(middles, times, values)
    peaks = in_cell.copy()
    inside = (times > grid[0]) & (times <= grid[-1])
    np.maximum.at(peaks, np.searchsorted(grid, times[inside]) - 1, values[inside])
    covered = (grid[1:] >= times[0]) & (grid[:-1] <= times[-1])
    return float(in_cell[covered].mean()), np.where(covered, peaks, 0.0)


_REFRESH_SECONDS = 30.0
"""The DCGM exporter's default. It serves its last values in between, without saying how old they are."""
_SAMPLE_SECONDS = 1.0
"""The longest time that the driver's utilization looks back."""
_ENGINE_ACTIVE = "gpuEngineActive"
_MEASURES = ("gpuUtilization", "gpuMemoryBytes", "gpuPowerWatts", _ENGINE_ACTIVE)


def without_stale_gpu_readings(
    attempt: StoredAttempt, readings: pd.DataFrame, start: float, end: float
) -> pd.DataFrame:
    """Also gives MIG instances their `gpuUtilization`. Only pods' readings come from an exporter."""
    pods = [instance.name for instance in attempt.assignment.instances if instance.pod]
    exported = readings["measure"].isin(_MEASURES) & readings["instance"].isin(pods)
    if not exported.any():
        return readings
    kept = [readings[~exported]]
    for _, rows in readings[exported].groupby("instance"):
        first = _first_refresh(rows, start + _SAMPLE_SECONDS)
        # A mean since the previous refresh needs that one to lie within the time too.
        is_mean = rows["measure"] == _ENGINE_ACTIVE
        since = np.where(is_mean, _first_refresh(rows, first), first)
        fresh = rows[(rows["time"] >= since) & (rows["time"] <= end)]
        kept.append(
            fresh.assign(measure=fresh["measure"].astype(str).replace(_ENGINE_ACTIVE, "gpuUtilization"))
        )
    return pd.concat(kept).sort_values("time", kind="stable", ignore_index=True)


def _first_refresh(rows: pd.DataFrame, after: float) -> float:
    """The time by which the exporter has surely refreshed: when any value changed, or after its interval."""
    values = rows[rows["time"] >= after].pivot_table("value", "time", "measure")
    changed = values.index[(values.diff().abs() > 0).any(axis="columns")]
    return float(min([after + _REFRESH_SECONDS, *changed[:1]]))
