"""One run over time: its users, its round trips, the counted window and the backends' resources."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_analysis.metrics.resource_use import without_stale_gpu_readings
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, COLOURS, DASHES, INK, VERMILION, Chart, key
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.sources.entries import Entry, most_relevant_one
from cloudletbench_analysis.sources.source import Source

Values = NDArray[np.float64]

_COLUMNS, _ROWS_A_DECADE = 600, 40
_MAX_READINGS = 300
_COUNTERS = ("cpuSeconds", "throttledSeconds")
MEASURES = (*_COUNTERS, "memoryBytes", "gpuUtilization")


@dataclass(frozen=True)
class TimeSeries:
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


def read_series(attempt: StoredAttempt) -> TimeSeries | None:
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
    return TimeSeries(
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


_PANELS = {
    "cpuSeconds": ("Backend CPU (cores)", 1.0),
    "throttledSeconds": ("Backend throttled (% of the time)", 100.0),
    "gpuUtilization": ("Backend GPU (%)", 100.0),
    "memoryBytes": ("Backend memory (MiB)", 2.0**-20),
}
_NOT_COUNTED = "#eceef1"
_MAX_VECTOR_DOTS = 1500
_RICH: dict[str, Any] = {"marker": "D", "ms": 3, "mew": 0.3, "mec": "white", "color": BLUE, "ls": ""}
_POOR: dict[str, Any] = {"marker": "o", "ms": 1.6, "mew": 0, "color": "#8d97a3", "ls": ""}
_LOST: dict[str, Any] = {"marker": "|", "ms": 6, "mew": 0.8, "color": VERMILION, "ls": ""}


def timeline(name: str, source: Source, entries: Sequence[Entry]) -> Chart | None:
    """Of the most relevant point, or else of the last attempt. None where there are no samples."""
    if entries:
        entry = most_relevant_one(entries)
        tails = {c.run: c.feedback_rich.p95 for c in entry.point.clusters if c.feedback_rich}
        run = max(
            entry.point.runs, key=lambda run: (run.counted, not run.valid, tails.get(run.run, math.inf))
        )
        paths, window = AttemptPaths(run.run, run.attempt), run.window
        remark = "not valid, " if not run.valid else "the slowest " if len(entry.point.runs) > 1 else ""
        title = f"Run {run.run}, {remark}at {entry.label}"
    elif source.summary.uncounted_attempts:
        last = source.summary.uncounted_attempts[-1]
        paths, window = AttemptPaths(last.run, last.attempt), None
        title = f"Run {last.run} of {source.name}, which did not count"
    else:
        return None
    try:
        series = read_series(StoredAttempt(source.folder, paths))
    except InputError:  # The attempt ended before it had an assignment, or the folder was kept without it.
        return None
    if series is None:
        return None
    caption = ["Each dot is a frame, at the time when it was sent; of dots that coincide, one is drawn."]
    caption.append(
        "The statistics cover the unshaded time." if window else "None of it counts in the statistics."
    )
    if not series.resources:
        caption.append("The backends' resources were not read.")
    if any(len(pools) > len(COLOURS) for pools in series.resources.values()):
        caption.append(f"Resources are those of the first {len(COLOURS)} pools.")
    return Chart(name, title, " ".join(caption), lambda: _draw(source, series, window))


def _draw(source: Source, series: TimeSeries, window: tuple[float, float] | None) -> Figure:
    measures = [measure for measure in _PANELS if measure in series.resources]
    if not any(np.nanmax(values) > 0 for _, values in series.resources.get("throttledSeconds", {}).values()):
        measures = [measure for measure in measures if measure != "throttledSeconds"]
    heights = [0.55, 1.9, *(0.55 for _ in measures)]
    height = sum(heights) + 0.25 * len(heights) + 0.4
    figure, axes = canvas.panels(height, len(heights), sharex=True, height_ratios=heights)
    users, trips, *others = axes
    users.set_title("Users running")
    users.step(
        *series.users, where="post", color=INK, lw=1, rasterized=len(series.users[0]) > _MAX_VECTOR_DOTS
    )
    users.set(xlim=(0, series.seconds * 1.005), ylim=(0, max(series.users[1].max(), 1) * 1.15))
    canvas.whole_numbers(users, "y", 3)
    samples = _draw_frames(trips, source, series)
    pools = sorted({pool for measure in measures for pool in series.resources[measure]})
    styles: dict[str, dict[str, Any]] = {
        pool: {"color": colour, "ls": dashes, "lw": 1}
        for pool, colour, dashes in zip(pools, COLOURS, DASHES, strict=False)
    }
    for panel, measure in zip(others, measures, strict=True):
        title, factor = _PANELS[measure]
        panel.set_title(title)
        drawn = {pool: own for pool, own in series.resources[measure].items() if pool in styles}
        for pool, (times, values) in drawn.items():
            panel.plot(times, values * factor, **styles[pool])
        peak = max((np.nanmax(values) * factor for _, values in drawn.values()), default=0)
        panel.set_ylim(0, peak * 1.2 or 1)
        panel.locator_params(axis="y", nbins=3)
    start, end = window or (0, 0)
    for panel in axes:
        panel.grid(True, axis="y")
        for span in ((0, start), (end, series.seconds * 1.005)):
            panel.axvspan(*span, color=_NOT_COUNTED, lw=0, zorder=0)
    axes[-1].set_xlabel("Time from the start (s)")
    samples.append((Patch(color=_NOT_COUNTED), "not counted"))
    samples += [(key(**style), f"pool {pool}") for pool, style in styles.items() if len(pools) > 1]
    canvas.add_legend(figure, samples)
    return figure


def _draw_frames(panel: Axes, source: Source, series: TimeSeries) -> list[tuple[Artist, str]]:
    panel.set_title("Round trip (ms)")
    rtts = np.concatenate([series.rich[1], series.poor[1]])
    extent = [float(rtts.min()), float(rtts.max())] if len(rtts) else []
    bounds = canvas.bounds_of([source], extent)
    canvas.log_axis(panel, "y", [*extent, *(bound.milliseconds for bound in bounds)])
    for dots, style in ((series.poor, _POOR), (series.rich, _RICH)):
        panel.plot(*dots, rasterized=len(dots[0]) > _MAX_VECTOR_DOTS, **style)
    samples: list[tuple[Artist, str]] = [
        (key(**_RICH | {"ms": 4}), "feedback-rich"),
        (key(**_POOR | {"ms": 3}), "feedback-poor"),
    ]
    if len(series.lost):
        panel.plot(
            series.lost, np.full(len(series.lost), 0.975), transform=panel.get_xaxis_transform(), **_LOST
        )
        samples.append((key(**_LOST), "lost"))
    if not extent:
        canvas.say(panel, "no frame was answered")
    return samples + canvas.draw_bounds(panel, "y", bounds)
