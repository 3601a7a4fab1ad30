"""What each pool consumed in the window. GPU readings that were only repeated in it are left out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from cloudletbench.resources.backend import Pool
from cloudletbench.resources.observe import Observe
from cloudletbench.results.figures import Level, ResourceUse
from cloudletbench.results.observed import ObservedPod
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.metrics.aggregates import Sum
from cloudletbench_analysis.metrics.replicas import READY, Replica, middles, replicas_by_pool
from cloudletbench_analysis.samples.attempts import StoredAttempt

THROTTLING = ("throttledSeconds", "podThrottledSeconds", "cpuSeconds")
"""The counters that `throttled_share` needs."""
_COUNTERS = (*THROTTLING, "receivedBytes", "sentBytes")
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
BUSY = 0.8
_THROTTLED = 0.1
_UNREAD = 0.1
"""The share of all pods' time that those may have which ran too briefly to be read. They count as average."""
_LONG_ENOUGH = 0.25
"""The share of the window for which pods that come and go must be saturated."""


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
    cores_by_node: dict[str | None, float] = field(default_factory=dict)
    """The mean CPU use of the replicas that were read."""


def pool_use(attempt: StoredAttempt) -> dict[str, PoolUse]:
    window, readings = attempt.window, attempt.resources
    if window is None or window.seconds <= 0 or readings.empty:
        return {}
    readings = without_stale_gpu_readings(attempt, readings, window.start, window.end)
    grid = np.linspace(window.start, window.end, min(math.ceil(window.seconds), _MAX_GRID) + 1)
    replicas = replicas_by_pool(attempt, readings)
    return {
        pool.name: _use_of(pool, replicas.get(pool.name, []), grid)
        for pool in attempt.point.backend.resolved_pools()
    }


def counter_rates(replica: Replica, grid: Floats) -> dict[str, Floats]:
    """By measure, for those in seconds. While it runs, a cell that readings do not cover gets the mean."""
    return {
        measure: followed.filled * replica.runs(grid)
        for measure, series in replica.series.items()
        if measure.endswith("Seconds") and (followed := _follow_counter(*series, grid))
    }


def throttled_share(replica: Replica, rates: Mapping[str, Floats | float]) -> Floats | float:
    """The share of the time, from the counters' rates. NaN where one that it needs was not read."""
    held, of_pod, used = (rates.get(measure, math.nan) for measure in THROTTLING)
    if not replica.instance.pod and replica.looks is None and READY not in replica.series:
        return held  # The local runner times its own pauses.
    # A pod's cgroup has the same quota as its containers, and the kernel charges whichever ran out first.
    if replica.instance.metrics_url:  # A built-in backend counts both, except before Linux 6.6.
        held = np.maximum(held, np.nan_to_num(of_pod))
    elif "podThrottledSeconds" in replica.series:
        held = held + of_pod
    # The kernel adds up over all cores that were wanted, whether they ran or were held back.
    return held / np.maximum(held + used, 1)


def why_unmeasured(field: str, *, has_gpu: bool, observe: Observe | None = None) -> str:
    """For a field of ResourceUse."""
    if observe and field == "throttledShare":
        return "what is observed has no CPU limit of its own, or it was not read while all users ran"
    if observe and observe.selector:
        if field.startswith("gpu"):
            return "not every observed pod has a GPU that the DCGM exporter read while all users ran"
        return "not every observed pod was read twice while all users ran; a kubelet does so every 10 to 20 s"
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


def _use_of(pool: Pool, replicas: list[Replica], grid: Floats) -> PoolUse:
    def level(mean: float, peak: float) -> LevelSum:
        return LevelSum(mean * float(grid[-1] - grid[0]), float(grid[-1] - grid[0]), peak)

    replicas = [replica for replica in replicas if replica.runs(grid).any()]
    if not replicas:
        return PoolUse()
    runs = np.array([replica.runs(grid) for replica in replicas])
    lives = runs.mean(axis=1)
    followed = {
        measure: [_follow(each, measure, grid) for each in replicas] for measure in {*_COUNTERS, *_LEVELS}
    }
    levels = {}
    for measure, (name, factor) in _LEVELS.items():
        read = {place: own for place, own in enumerate(followed[measure]) if own}
        unread = np.delete(lives, list(read))
        # A sum over only some of the replicas would look like a lighter load.
        if not read or unread.sum() > _UNREAD * lives.sum() or (unread == 1).any():
            continue
        each = float(np.average([own.mean for own in read.values()], weights=lives[list(read)]))
        totals = np.sum([own.cells for own in read.values()], axis=0)
        if measure == "gpuUtilization":
            levels[name] = level(each, float((totals / np.maximum(runs.sum(axis=0), 1)).max()))
        else:
            levels[name] = level(each * float(lives.sum()) * factor, float(totals.max()) * factor)
    stretches = list(_stretches(pool, replicas, followed, grid))
    for name in ("cpuShare", "throttledShare"):
        if known := {place: each.shares[name] for place, each in enumerate(stretches) if name in each.shares}:
            share = float(
                np.average(list(known.values()), weights=[stretches[place].part for place in known])
            )
            levels[name] = level(share, share)
    by_node: defaultdict[str | None, float] = defaultdict(float)
    for replica, life, cpu in zip(replicas, lives, followed["cpuSeconds"], strict=True):
        by_node[replica.node] += cpu.mean * life if cpu else 0.0
    return PoolUse(
        levels,
        cores_by_node=dict(by_node),
        cpu_saturated=sum(each.part for each in stretches if each.cpu_saturated) >= _LONG_ENOUGH,
        gpu_saturated=sum(each.part for each in stretches if each.gpu_saturated) >= _LONG_ENOUGH,
    )


class _Followed(NamedTuple):
    """One measure of one replica in the window."""

    mean: float
    """Over the time that its readings cover."""
    cells: Floats
    """A counter's rate, or a gauge's peak. 0 where they do not cover it."""
    filled: Floats
    """A counter's rate, or a gauge's value. The mean where they do not cover it."""


@dataclass(frozen=True)
class _Stretch:
    """The time for which the same replicas served. Unless observed pods come or go, it is all the window."""

    part: float
    """Of the window."""
    shares: dict[str, float]
    """By the field of ResourceUse."""
    cpu_saturated: bool
    gpu_saturated: bool


def _stretches(
    pool: Pool, replicas: list[Replica], followed: dict[str, list[_Followed | None]], grid: Floats
) -> Iterator[_Stretch]:
    """A mean over the window would hide that one pod was saturated until a second one came."""
    serves = np.array([replica.serves(grid) for replica in replicas])
    limits = [replica.cpu_limit(grid) for replica in replicas]
    has_own_limit = bool(pool.resources and pool.resources.cpu_limit)
    for serving in np.unique(serves.T, axis=0):
        cells = (serving == serves.T).all(axis=1)
        means = {
            place: {
                measure: own.mean if cells.all() else float(own.filled[cells].mean())
                for measure, each in followed.items()
                if (own := each[place])
            }
            for place in range(len(replicas))
            if serving[place]
        }
        cpu, gpu = (
            {place: own[measure] for place, own in means.items() if measure in own}
            for measure in ("cpuSeconds", "gpuUtilization")
        )
        held = (float(throttled_share(replicas[place], own)) for place, own in means.items())
        throttled = [share for share in held if not math.isnan(share)]
        of_allowed: defaultdict[object, float] = defaultdict(float)
        for place, used in cpu.items():
            if (limit := limits[place]) is not None:
                of_allowed[place] = used / float(limit[cells].mean())
            elif cores := replicas[place].cores:
                of_allowed[place if has_own_limit else replicas[place].node] += used / cores
        parts = {"cpuShare": of_allowed.values(), "throttledShare": throttled}
        shares = {name: max(each) for name, each in parts.items() if each}
        # A program that uses one whole core, and no more, has most likely no second thread to work with.
        pinned = any(BUSY <= cores <= 2 - BUSY for cores in cpu.values())
        is_full = shares.get("cpuShare", 0) >= BUSY or shares.get("throttledShare", 0) >= _THROTTLED
        yield _Stretch(float(cells.mean()), shares, pinned or is_full, max(gpu.values(), default=0) >= BUSY)


def _follow(replica: Replica, measure: str, grid: Floats) -> _Followed | None:
    follow = _follow_counter if measure in _COUNTERS else _follow_gauge
    return follow(*replica.series[measure], grid) if measure in replica.series else None


def cumulative(counter: Floats) -> Floats:
    """Since its first reading. A counter that fell started again from zero."""
    steps = np.diff(counter, prepend=counter[0])
    return np.cumsum(np.where(steps < 0, counter, steps))


def _follow_counter(times: Floats, values: Floats, grid: Floats) -> _Followed | None:
    # From a reading long before or after, the rate would be partly that of an idle backend.
    is_near = (times >= grid[0] - _EDGE_SECONDS) & (times <= grid[-1] + _EDGE_SECONDS)
    times, values = times[is_near], values[is_near]
    if len(times) < 2 or (covered := min(times[-1], grid[-1]) - max(times[0], grid[0])) <= 0:
        return None
    growth = np.diff(np.interp(grid, times, cumulative(values)))
    mean, rates = float(growth.sum() / covered), growth / np.diff(grid)
    return _Followed(mean, rates, np.where((grid[:-1] >= times[0]) & (grid[1:] <= times[-1]), rates, mean))


def _follow_gauge(times: Floats, values: Floats, grid: Floats) -> _Followed | None:
    if times[-1] < grid[0] or times[0] > grid[-1]:
        return None
    in_cell = np.interp(middles(grid), times, values)
    peaks = in_cell.copy()
    inside = (times > grid[0]) & (times <= grid[-1])
    np.maximum.at(peaks, np.searchsorted(grid, times[inside]) - 1, values[inside])
    covered = (grid[1:] >= times[0]) & (grid[:-1] <= times[-1])
    mean = float(in_cell[covered].mean())
    return _Followed(mean, np.where(covered, peaks, 0.0), np.where(covered, in_cell, mean))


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
    observed = {name for name in readings["instance"].dropna().unique() if ObservedPod.parse(name)}
    exported = readings["measure"].isin(_MEASURES) & readings["instance"].isin([*pods, *observed])
    if not exported.any():
        return readings
    kept = [readings[~exported]]
    for name, rows in readings[exported].groupby("instance"):
        # The first readings of a pod that has just come may be of what had its GPU before.
        first = _first_refresh(rows, max(start + _SAMPLE_SECONDS, rows["time"].min() * (name in observed)))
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
