"""What happened over the time of one run, in memory that does not grow with its samples."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.gpu_readings import without_stale_gpu_readings

Values = NDArray[np.float64]

_COLUMNS, _ROWS_A_DECADE = 600, 40
_MAX_READINGS = 300
_COUNTERS = ("cpuSeconds", "throttledSeconds")
MEASURES = (*_COUNTERS, "memoryBytes", "gpuUtilization")


@dataclass(frozen=True)
class Course:
    """Each pair is of times, in seconds from the start, and values."""

    seconds: float
    users: tuple[Values, Values]
    """How many ran from each time on."""
    rich: tuple[Values, Values]
    """Like the next: round trips, of which only one is kept where several would be drawn in one spot."""
    poor: tuple[Values, Values]
    lost: Values
    resources: dict[str, dict[str, tuple[Values, Values]]]
    """By measure and pool. Counters have become rates."""


def read_course(attempt: StoredAttempt) -> Course | None:
    """None if no user got as far as ending a task."""
    if attempt.tasks.empty:
        return None
    by_user = attempt.tasks.groupby("user")
    starts, ends = by_user["started"].min().to_numpy(float), by_user["ended"].max().to_numpy(float)
    seconds = max(float(ends.max()), 0.001)
    changes = np.unique(np.concatenate([[0], starts, ends]))
    running = np.searchsorted(np.sort(starts), changes, "right") - np.searchsorted(
        np.sort(ends), changes, "right"
    )
    kept = dict.fromkeys(("rich", "poor", "lost"), np.empty((2, 0)))
    for frames in attempt.frame_batches():
        times, rtts, rich = (frames[column].to_numpy() for column in ("time", "rttMs", "rich"))
        kinds = {"rich": rich, "poor": ~rich & (rtts > 0), "lost": frames["lost"].to_numpy()}
        for kind, chosen in kinds.items():
            kept[kind] = _thinned(np.hstack([kept[kind], [times[chosen], rtts[chosen]]]), seconds)
    return Course(
        seconds,
        (changes, running.astype(float)),
        (kept["rich"][0], kept["rich"][1]),
        (kept["poor"][0], kept["poor"][1]),
        kept["lost"][0],
        _resources(attempt, seconds),
    )


def _thinned(samples: Values, seconds: float) -> Values:
    """Unlike a random choice, it keeps every outlier."""
    columns = np.floor(samples[0] / seconds * _COLUMNS)
    rows = np.floor(np.log10(np.fmax(samples[1], 1e-3)) * _ROWS_A_DECADE)
    _, firsts = np.unique(rows * (_COLUMNS + 2) + np.clip(columns, 0, _COLUMNS), return_index=True)
    return samples[:, firsts]


def _resources(attempt: StoredAttempt, seconds: float) -> dict[str, dict[str, tuple[Values, Values]]]:
    readings = without_stale_gpu_readings(attempt, attempt.resources.dropna(), 0, seconds)
    edges = np.linspace(0, seconds, int(np.clip(seconds, 2, _MAX_READINGS)) + 1)
    found: defaultdict[str, dict[str, tuple[Values, Values]]] = defaultdict(dict)
    for (measure, pool), rows in readings[readings["measure"].isin(MEASURES)].groupby(["measure", "pool"]):
        levels = np.array([_levels(own, edges, str(measure)) for _, own in rows.groupby("instance")])
        # A sum over only some of the instances would look like a lighter load.
        if len(levels) == sum(instance.pool == pool for instance in attempt.assignment.instances):
            combined = levels.max(axis=0) if measure == "throttledSeconds" else levels.sum(axis=0)
            combined /= len(levels) if measure == "gpuUtilization" else 1
            if not np.isnan(combined).all():
                found[str(measure)][str(pool)] = (edges[:-1] + edges[1:]) / 2, combined
    return dict(found)


def _levels(readings: pd.DataFrame, edges: Values, measure: str) -> Values:
    """In each cell between the edges, and NaN where the readings do not cover it."""
    times, values = readings["time"].to_numpy(float), readings["value"].to_numpy(float)
    if measure not in _COUNTERS:
        return np.asarray(np.interp((edges[:-1] + edges[1:]) / 2, times, values, left=np.nan, right=np.nan))
    steps = np.diff(values, prepend=values[0])
    rising = np.cumsum(np.where(steps < 0, values, steps))  # A counter that fell started again from zero.
    growth = np.diff(np.interp(edges, times, rising, left=np.nan, right=np.nan))
    return np.asarray(growth / np.diff(edges))
