"""What each pool's own Prometheus metrics showed in the window."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cloudletbench.resources.backend_metrics import Metrics
from cloudletbench.results.backend_metrics import (
    CACHE,
    PREEMPTIONS,
    QUEUED,
    RUNNING,
    Recorded,
    Scrapes,
    measures,
    recorded,
)
from cloudletbench.results.figures import BackendMetrics, Level, SeriesFigures
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.metrics.resource_use import LevelSum
from cloudletbench_analysis.samples.attempts import StoredAttempt

_CELL_SECONDS, _MAX_CELLS = 0.1, 20_000
_REACH_SECONDS = 2.5
"""How far before and after itself a scrape speaks."""
# Scrapes fail when a backend is busiest, so those that are left would make it look idle.
_LEAST_COVERED = 0.8
_FULL_CACHE = 0.9
_OFTEN = 0.05


@dataclass(frozen=True)
class PoolMetrics:
    levels: dict[str, LevelSum] = field(default_factory=dict)
    """By measure. Those of counters are rates."""
    queued: float | None = None
    """The mean queue, if requests often waited in some instance."""
    cache_full: bool = False


def pool_metrics(attempt: StoredAttempt) -> dict[str, PoolMetrics]:
    if not (window := attempt.window) or window.seconds <= 0:
        return {}
    cells = min(math.ceil(window.seconds / _CELL_SECONDS), _MAX_CELLS)
    found = {}
    for pool, series in pool_series(attempt, np.linspace(window.start, window.end, cells + 1)).items():
        known = {m: own[~np.isnan(own)] for m, own in series.items()}
        known = {measure: own for measure, own in known.items() if len(own) >= _LEAST_COVERED * cells}
        levels = {
            measure: LevelSum(float(own.mean()) * window.seconds, window.seconds, float(own.max()))
            for measure, own in known.items()
        }
        has_queue = QUEUED in known and (known[QUEUED] > 0).mean() >= _OFTEN
        is_full = CACHE in known and (known[CACHE] >= _FULL_CACHE).mean() >= _OFTEN
        found[pool] = PoolMetrics(levels, levels[QUEUED].mean if has_queue else None, bool(is_full))
    return found


def pool_series(attempt: StoredAttempt, edges: Floats) -> dict[str, dict[str, Floats]]:
    """By pool and measure: the level, or a counter's rate, in each cell. NaN where an instance has none."""
    if (metrics := attempt.point.backend.metrics) is None:
        return {}
    gauges = recorded(metrics)
    used = {seat.instance for seat in attempt.assignment.seats}
    found: defaultdict[str, dict[str, Floats]] = defaultdict(dict)
    for (pool, measure), rows in attempt.scraped.dropna().groupby(["pool", "measure"]):
        gauge = gauges.get(str(measure))
        each = [_in_cells(own, edges, is_gauge=gauge is not None) for _, own in rows.groupby("instance")]
        # A sum over only some of the instances would look like a lighter load.
        if len(each) == sum(i.pool == pool and i.name in used for i in attempt.assignment.instances):
            found[str(pool)][str(measure)] = getattr(np, gauge.combine if gauge else "sum")(each, axis=0)
    return dict(found)


def _in_cells(readings: pd.DataFrame, edges: Floats, *, is_gauge: bool) -> Floats:
    times, values = readings["time"].to_numpy(float), readings["value"].to_numpy(float)
    middles = (edges[:-1] + edges[1:]) / 2
    nearest = np.searchsorted((times[:-1] + times[1:]) / 2, middles)
    if is_gauge:
        levels = values[nearest]
    else:
        levels = np.diff(np.interp(edges, times, values, left=np.nan, right=np.nan)) / np.diff(edges)
    return np.where(np.abs(times[nearest] - middles) <= _REACH_SECONDS, levels, np.nan)


def backend_figures(
    metrics: Metrics, levels: Mapping[str, LevelSum], scrapes: Sequence[Scrapes], seconds: float
) -> tuple[BackendMetrics, dict[str, str]]:
    """Of a pool over all runs, whose windows last `seconds`. Also why figures are null, by their fields."""
    levels = {
        measure: level for measure, level in levels.items() if level.seconds >= _LEAST_COVERED * seconds
    }
    found = {name: _series(name, each, levels, scrapes) for name, each in recorded(metrics).items()}
    fields: dict[str, object] = {}
    reasons = {}
    for name in (QUEUED, RUNNING, CACHE, PREEMPTIONS):
        path = f"{name}PerSecond" if name == PREEMPTIONS else name
        if isinstance(series := found.pop(name), str):
            reasons[path] = series
        elif name == PREEMPTIONS:
            fields[path] = series.per_second
        else:
            fields[path] = Level.model_validate(series, from_attributes=True)
    reasons |= {f"series.{name}": series for name, series in found.items() if isinstance(series, str)}
    fields["series"] = {name: None if isinstance(series, str) else series for name, series in found.items()}
    return BackendMetrics.model_validate(fields), reasons


def _series(
    name: str, wanted: Recorded, levels: Mapping[str, LevelSum], scrapes: Sequence[Scrapes]
) -> SeriesFigures | str:
    """Or why there are none."""
    if not scrapes:
        return "the backend was not scraped"
    if not all(name in each.kinds for each in scrapes):
        which = "not always" if any(name in each.kinds for each in scrapes) else "not"
        return f"it is {which} among the backend's metrics ({', '.join(s.selector for s in wanted.sources)})"
    kind = scrapes[0].kinds[name]
    own = [levels[measure] for measure in measures(name, kind) if measure in levels]
    if len(own) < len(measures(name, kind)):
        return _why_uncovered(scrapes)
    if kind == "gauge":
        mean, peak = _rounded(own[0].mean), _rounded(own[0].peak)
        return SeriesFigures(kind=kind, combine=wanted.combine, mean=mean, max=max(mean, peak))
    if kind == "counter":
        return SeriesFigures(kind=kind, per_second=_rounded(own[0].mean))
    total, count = own
    if not count.mean:
        return "the backend added nothing to it while all users ran"
    return SeriesFigures(kind=kind, mean=_rounded(total.mean / count.mean), per_second=_rounded(count.mean))


def _why_uncovered(scrapes: Sequence[Scrapes]) -> str:
    reason = f"scrapes cover less than {_LEAST_COVERED:.0%} of the time in which all users ran"
    failed, answered = sum(each.failed for each in scrapes), sum(each.answered for each in scrapes)
    errors = [each.error for each in scrapes if each.error]
    return f"{reason}: {failed:,} of {failed + answered:,} failed ({errors[-1]})" if errors else reason


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
