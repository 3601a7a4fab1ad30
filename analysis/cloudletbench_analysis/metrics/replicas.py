"""What a pool's readings are of: its instances, or the observed pods that came and went behind one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.attempt import RunningInstance
from cloudletbench.results.observed import ObservedPod, Replicas
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.samples.attempts import StoredAttempt

Series = tuple[Floats, Floats]
"""Times, in order, and values."""
Cells = NDArray[np.bool_]
"""One for each span between the edges of a grid."""

READY = "readyReplicas"
_LONGEST_GAP = 15.0
"""Seconds. After a longer one between two looks, it is not known what was ready."""


@dataclass(frozen=True)
class Replica:
    instance: RunningInstance
    node: str | None
    series: dict[str, Series]
    """By measure."""
    looks: Floats | None = None
    """Only of an observed pod: when the API server was asked which there were."""

    def runs(self, grid: Floats) -> Cells:
        if self.looks is None:
            return np.ones(len(grid) - 1, bool)
        was_there = np.isin(self.looks, self.series["ready"][0]).astype(np.float64)
        return _held((self.looks, was_there), middles(grid)) > 0

    def serves(self, grid: Floats) -> Cells:
        """From when it is first ready. One that is no longer ready keeps the connections that it has."""
        if self.looks is None:
            return self.runs(grid)
        times, ready = self.series["ready"]
        since = times[ready > 0].min(initial=np.inf) if ready[0] == 0 or times[0] > self.looks[0] else -np.inf
        return self.runs(grid) & (middles(grid) >= since)

    def cpu_limit(self, grid: Floats) -> Floats | None:
        """Of an observed pod that has one. It changes when the pod is resized in place."""
        limit = self.series.get("cpuLimitCores")
        return _held(limit, middles(grid)) if limit else None

    @property
    def cores(self) -> float | None:
        """The CPU that it may use, or last could."""
        own = self.series.get("cpuLimitCores") or self.series.get("nodeCores")
        return float(own[1][-1]) if own else self.instance.cores

    @property
    def node_cores(self) -> float | None:
        own = self.series.get("nodeCores")
        return float(own[1][-1]) if own else self.instance.node_cores


def middles(grid: Floats) -> Floats:
    return (grid[:-1] + grid[1:]) / 2


def _held(series: Series, at: Floats) -> Floats:
    """The latest value at each time, and the first one before that."""
    times, values = series
    return values[np.maximum(np.searchsorted(times, at, "right") - 1, 0)]


def replicas_by_pool(attempt: StoredAttempt, readings: pd.DataFrame) -> dict[str, list[Replica]]:
    series = _series_by_name(readings)
    pods = defaultdict(list)
    for name, own in series.items():
        if (pod := ObservedPod.parse(name)) and "ready" in own:
            pods[pod.instance].append((pod.node, own))
    found: defaultdict[str, list[Replica]] = defaultdict(list)
    for instance in attempt.assignment.instances:
        own = series.get(instance.name, {})
        if instance.name in pods and READY in own:
            looks = own[READY][0]
            found[instance.pool] += [Replica(instance, *each, looks) for each in pods[instance.name]]
        else:
            found[instance.pool].append(Replica(instance, instance.node, own))
    return dict(found)


def _series_by_name(readings: pd.DataFrame) -> dict[str, dict[str, Series]]:
    series: defaultdict[str, dict[str, Series]] = defaultdict(dict)
    for (name, measure), rows in readings.dropna().groupby(["instance", "measure"]):
        series[str(name)][str(measure)] = rows["time"].to_numpy(float), rows["value"].to_numpy(float)
    return series


@dataclass(frozen=True)
class ObservedRun:
    """An observed pool in one run."""

    fewest: int
    most: int
    restarts: int
    ready_seconds: float
    seconds: float
    """Of the window, for which it is known what was ready."""
    nodes: list[str]


@dataclass(frozen=True)
class History:
    """An observed pool over the whole of one run."""

    ready: Series
    """Each value holds until the next time. NaN where nobody looked."""
    restarts: Floats
    """When each was noticed."""
    nodes: list[str]

    def summed(self, start: float, end: float) -> ObservedRun:
        times, ready = self.ready
        seconds = np.diff(np.clip([*times, times[-1] + _LONGEST_GAP], start, end)) * ~np.isnan(ready)
        return ObservedRun(
            fewest=int(np.nanmin(ready)),
            most=int(np.nanmax(ready)),
            restarts=len(self.restarts),
            ready_seconds=float(np.nansum(seconds * ready)),
            seconds=float(seconds.sum()),
            nodes=self.nodes,
        )


def histories(attempt: StoredAttempt) -> dict[str, History]:
    """By pool, for those that were observed."""
    readings = attempt.resources
    series = _series_by_name(readings[readings["measure"].isin([READY, "restarts"])])
    found = {}
    for instance in attempt.assignment.instances:
        if READY not in series.get(instance.name, {}):
            continue
        times, ready = series[instance.name][READY]
        own = {name: each for name, each in series.items() if name.partition("/")[0] == instance.name}
        restarts = [_restart_times(each["restarts"], times[0]) for each in own.values() if "restarts" in each]
        gaps = np.flatnonzero(np.diff(times) > _LONGEST_GAP) + 1
        found[instance.pool] = History(
            (np.insert(times, gaps, times[gaps - 1] + 1), np.insert(ready, gaps, np.nan)),
            np.sort(np.concatenate([np.zeros(0), *restarts])),
            sorted({pod.node for name in own if (pod := ObservedPod.parse(name))}),
        )
    return found


def _restart_times(restarts: Series, first_look: float) -> Floats:
    """A pod that was there from the start brings its earlier restarts along. Its namesake counts from 0."""
    times, counts = restarts
    steps = np.diff(counts, prepend=counts[0] if times[0] <= first_look else 0)
    return np.repeat(times, np.where(steps < 0, counts, steps).astype(int))


def replica_figures(runs: Sequence[ObservedRun]) -> Replicas | None:
    if not runs:
        return None
    seconds = sum(run.seconds for run in runs)
    return Replicas(
        mean=round(sum(run.ready_seconds for run in runs) / seconds, 4) if seconds else None,
        min=min(run.fewest for run in runs),
        max=max(run.most for run in runs),
        restarts=sum(run.restarts for run in runs),
    )
