"""One run over time: its users, its round trips, the counted window and the backends' resources."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cloudletbench.errors import InputError
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, COLOURS, DASHES, INK, VERMILION, Chart, key
from cloudletbench_analysis.report.entries import Entry, most_telling
from cloudletbench_analysis.report.run_course import Course, read_course
from cloudletbench_analysis.report.source import Source
from cloudletbench_analysis.summary.attempts import StoredAttempt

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
    """Of the most telling point, or else of the last attempt. None where there are no samples."""
    if entries:
        entry = most_telling(entries)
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
        course = read_course(StoredAttempt(source.folder, paths))
    except InputError:  # The attempt ended before it had an assignment, or the folder was kept without it.
        return None
    if course is None:
        return None
    caption = ["Each dot is a frame, at the time when it was sent; of dots that coincide, one is drawn."]
    caption.append(
        "The statistics cover the unshaded time." if window else "None of it counts in the statistics."
    )
    if not course.resources:
        caption.append("The backends' resources were not read.")
    if any(len(pools) > len(COLOURS) for pools in course.resources.values()):
        caption.append(f"Resources are those of the first {len(COLOURS)} pools.")
    return Chart(name, title, " ".join(caption), lambda: _draw(source, course, window))


def _draw(source: Source, course: Course, window: tuple[float, float] | None) -> Figure:
    measures = [measure for measure in _PANELS if measure in course.resources]
    if not any(np.nanmax(values) > 0 for _, values in course.resources.get("throttledSeconds", {}).values()):
        measures = [measure for measure in measures if measure != "throttledSeconds"]
    heights = [0.55, 1.9, *(0.55 for _ in measures)]
    height = sum(heights) + 0.25 * len(heights) + 0.4
    figure, axes = canvas.panels(height, len(heights), sharex=True, height_ratios=heights)
    users, trips, *others = axes
    users.set_title("Users running")
    users.step(
        *course.users, where="post", color=INK, lw=1, rasterized=len(course.users[0]) > _MAX_VECTOR_DOTS
    )
    users.set(xlim=(0, course.seconds * 1.005), ylim=(0, max(course.users[1].max(), 1) * 1.15))
    canvas.whole_numbers(users, "y", 3)
    samples = _draw_frames(trips, source, course)
    pools = sorted({pool for measure in measures for pool in course.resources[measure]})
    styles: dict[str, dict[str, Any]] = {
        pool: {"color": colour, "ls": dashes, "lw": 1}
        for pool, colour, dashes in zip(pools, COLOURS, DASHES, strict=False)
    }
    for panel, measure in zip(others, measures, strict=True):
        title, factor = _PANELS[measure]
        panel.set_title(title)
        drawn = {pool: series for pool, series in course.resources[measure].items() if pool in styles}
        for pool, (times, values) in drawn.items():
            panel.plot(times, values * factor, **styles[pool])
        peak = max((np.nanmax(values) * factor for _, values in drawn.values()), default=0)
        panel.set_ylim(0, peak * 1.2 or 1)
        panel.locator_params(axis="y", nbins=3)
    start, end = window or (0, 0)
    for panel in axes:
        panel.grid(True, axis="y")
        for span in ((0, start), (end, course.seconds * 1.005)):
            panel.axvspan(*span, color=_NOT_COUNTED, lw=0, zorder=0)
    axes[-1].set_xlabel("Time from the start (s)")
    samples.append((Patch(color=_NOT_COUNTED), "not counted"))
    samples += [(key(**style), f"pool {pool}") for pool, style in styles.items() if len(pools) > 1]
    canvas.add_legend(figure, samples)
    return figure


def _draw_frames(panel: Axes, source: Source, course: Course) -> list[tuple[Artist, str]]:
    panel.set_title("Round trip (ms)")
    rtts = np.concatenate([course.rich[1], course.poor[1]])
    extent = [float(rtts.min()), float(rtts.max())] if len(rtts) else []
    bounds = canvas.bounds_of([source], extent)
    canvas.log_axis(panel, "y", [*extent, *(bound.milliseconds for bound in bounds)])
    for dots, style in ((course.poor, _POOR), (course.rich, _RICH)):
        panel.plot(*dots, rasterized=len(dots[0]) > _MAX_VECTOR_DOTS, **style)
    samples: list[tuple[Artist, str]] = [
        (key(**_RICH | {"ms": 4}), "feedback-rich"),
        (key(**_POOR | {"ms": 3}), "feedback-poor"),
    ]
    if len(course.lost):
        panel.plot(
            course.lost, np.full(len(course.lost), 0.975), transform=panel.get_xaxis_transform(), **_LOST
        )
        samples.append((key(**_LOST), "lost"))
    if not extent:
        canvas.say(panel, "no frame was answered")
    return samples + canvas.draw_bounds(panel, "y", bounds)
