"""The figures over time: one run's users, round trips and resources, and accuracy as the domains change."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cloudletbench.errors import InputError
from cloudletbench.results.accuracy import accuracy_name, titled
from cloudletbench.results.backend_metrics import CACHE, QUEUED, RUNNING
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import Floats
from cloudletbench.results.served import Served
from cloudletbench_analysis.metrics.backend_metrics import pool_series
from cloudletbench_analysis.metrics.replicas import READY, Replica, histories, middles, replicas_by_pool
from cloudletbench_analysis.metrics.resource_use import (
    THROTTLING,
    cumulative,
    throttled_share,
    without_stale_gpu_readings,
)
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    INK,
    LINES,
    MUTED,
    VERMILION,
    Chart,
    Keys,
    Style,
    TimeAxis,
    key,
)
from cloudletbench_analysis.report.timings import FIRST_TOKEN, LATENCY, RICH, TOKEN_GAP, Timing
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.sources.entries import Entry, most_relevant
from cloudletbench_analysis.summary.summarise import Source

_COLUMNS, _ROWS_A_DECADE = 600, 40
_MAX_READINGS = 300
MEASURES = ("cpuSeconds", "throttledSeconds", "memoryBytes", "gpuUtilization")


@dataclass(frozen=True)
class TimeSeries:
    """Each pair is of times, in seconds from the start, and values."""

    seconds: float
    users: tuple[Floats, Floats]
    """How many ran from each time on."""
    frames: dict[str, Floats]
    """Rich, poor and lost ones: round trips, of which one is kept where several fall on one spot."""
    times: dict[Timing, Floats]
    """Likewise, the times of streams and of replies in parts."""
    has_tasks: bool
    has_conversations: bool
    resources: dict[str, dict[str, tuple[Floats, Floats]]]
    """By measure and pool. Counters have become rates."""
    restarts: dict[str, Floats]
    """By observed pool, when they were noticed."""


def read_series(attempt: StoredAttempt) -> TimeSeries | None:
    """None if no user got as far as ending a task."""
    starts, ends = (times[~np.isnan(times)] for times in (attempt.stays["came"], attempt.stays["left"]))
    if not len(starts):
        return None
    seconds = max(float(ends.max()), 0.001)
    changes = np.unique(np.concatenate([[0], starts, ends]))
    came, left = (np.searchsorted(np.sort(times), changes, "right") for times in (starts, ends))
    kept = dict.fromkeys(("rich", "poor", "lost"), np.empty((2, 0)))
    tokens = dict.fromkeys((LATENCY, FIRST_TOKEN, TOKEN_GAP), np.empty((2, 0)))
    for frames in attempt.frame_columns():
        times, rtts, rich = frames["time"], frames["rttMs"], frames["rich"]
        own = ~attempt.user_kinds["streams"][frames["seat"]]
        kinds = {"rich": own & rich, "poor": own & ~rich & (rtts > 0), "lost": frames["lost"]}
        for kind, chosen in kinds.items():
            kept[kind] = _thinned(np.hstack([kept[kind], [times[chosen], rtts[chosen]]]), seconds)
        for timing, earlier in tokens.items():
            ms = (
                np.where(own, np.nan, frames["latencyMs"]) if timing is LATENCY else frames[f"{timing.key}Ms"]
            )
            tokens[timing] = _thinned(np.hstack([earlier, [times[ms > 0], ms[ms > 0]]]), seconds)
    converses = bool(attempt.user_kinds["converses"].any())
    streams = attempt.user_kinds["streams"]
    always = {FIRST_TOKEN: converses, LATENCY: streams.any()}
    tokens = {timing: dots for timing, dots in tokens.items() if dots.size or always.get(timing)}
    users = changes, (came - left).astype(float)
    resources, observed = _resources(attempt, seconds), histories(attempt)
    if observed:
        resources[READY] = {pool: own.ready for pool, own in observed.items()}
    restarts = {pool: own.restarts for pool, own in observed.items()}
    return TimeSeries(
        seconds, users, kept, tokens, not (converses or streams.all()), converses, resources, restarts
    )


def _thinned(samples: Floats, seconds: float) -> Floats:
    """Unlike a random choice, it keeps every outlier."""
    columns = np.floor(samples[0] / seconds * _COLUMNS)
    rows = np.floor(np.log10(np.fmax(samples[1], 1e-3)) * _ROWS_A_DECADE)
    _, firsts = np.unique(rows * (_COLUMNS + 2) + np.clip(columns, 0, _COLUMNS), return_index=True)
    return samples[:, firsts]


def _resources(attempt: StoredAttempt, seconds: float) -> dict[str, dict[str, tuple[Floats, Floats]]]:
    readings = without_stale_gpu_readings(attempt, attempt.resources.dropna(), 0, seconds)
    edges = np.linspace(0, seconds, int(np.clip(seconds, 2, _MAX_READINGS)) + 1)
    found: defaultdict[str, dict[str, tuple[Floats, Floats]]] = defaultdict(dict)
    for pool, replicas in replicas_by_pool(attempt, readings).items():
        runs = np.array([replica.runs(edges) for replica in replicas])
        read = [{name: _levels(each, edges, name) for name in {*MEASURES, *THROTTLING}} for each in replicas]
        for replica, own in zip(replicas, read, strict=True):
            own["throttledSeconds"] = np.asarray(throttled_share(replica, own))
        for measure in MEASURES:
            levels = np.array([own[measure] for own in read])
            # A sum over only some of the replicas would look like a lighter load, so one NaN makes it NaN.
            levels = np.where(runs, levels, 0.0)
            combined = levels.max(axis=0) if measure == "throttledSeconds" else levels.sum(axis=0)
            combined /= np.maximum(runs.sum(axis=0), 1) if measure == "gpuUtilization" else 1
            if any(measure in replica.series for replica in replicas) and not np.isnan(combined).all():
                found[measure][pool] = middles(edges), combined
    edges = np.linspace(0, seconds, _COLUMNS + 1)
    for pool, series in pool_series(attempt, edges).items():
        for measure in (QUEUED, RUNNING, CACHE):
            if measure in series and not np.isnan(series[measure]).all():
                found[measure][pool] = middles(edges), series[measure]
    return dict(found)


def _levels(replica: Replica, edges: Floats, measure: str) -> Floats:
    """In each cell between the edges, and NaN where the readings do not cover it."""
    if measure not in replica.series:
        return np.full(len(edges) - 1, np.nan)
    times, values = replica.series[measure]
    if not measure.endswith("Seconds"):
        return np.asarray(np.interp(middles(edges), times, values, left=np.nan, right=np.nan))
    growth = np.diff(np.interp(edges, times, cumulative(values), left=np.nan, right=np.nan))
    return np.asarray(growth / np.diff(edges))


_PANELS = {
    READY: ("Replicas ready", 1.0),
    QUEUED: ("Requests queued in the backend", 1.0),
    RUNNING: ("Requests running in the backend", 1.0),
    CACHE: ("Backend KV cache (% in use)", 100.0),
    "cpuSeconds": ("Backend CPU (cores)", 1.0),
    "throttledSeconds": ("Backend throttled (% of the time)", 100.0),
    "gpuUtilization": ("Backend GPU (%)", 100.0),
    "memoryBytes": ("Backend memory (MiB)", 2.0**-20),
}
_NOT_COUNTED = "#eceef1"
_MAX_VECTOR_DOTS = 1500
_RICH: Style = {"marker": "D", "ms": 3, "mew": 0.3, "mec": "white", "color": BLUE, "ls": ""}
_POOR: Style = {"marker": "o", "ms": 1.6, "mew": 0, "color": "#8d97a3", "ls": ""}
_REPLY: Style = _POOR | {"ms": 2.6, "color": BLUE}
_LOST: Style = {"marker": "|", "ms": 6, "mew": 0.8, "color": VERMILION, "ls": ""}
_RESTART: Style = _LOST | {"marker": "x", "ms": 4}


def timeline(name: str, source: Source, entries: Sequence[Entry]) -> Chart | None:
    """Of the most relevant point, or else of the last attempt. None where there are no samples."""
    if entries:
        entry = most_relevant(entries, 1)[0]
        tails = {c.run: c.feedback_rich.p95 for c in entry.point.clusters if c.feedback_rich}
        if not RICH.applies(entry.point):
            tails = {run.run: run.objective_rtt_ms for run in entry.point.runs if run.objective_rtt_ms}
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
        series = read_series(StoredAttempt(source.folder, paths).applications[source.application])
    except InputError:  # The attempt ended before it had an assignment, or the folder was kept without it.
        return None
    if series is None:
        return None
    dot = (
        "a reply, at the time when its question"
        if series.has_conversations
        else "a frame, at the time when it"
    )
    caption = [f"Each dot is {dot} was sent; of dots that coincide, one is drawn."]
    caption.append(
        "The statistics cover the unshaded time." if window else "None of it counts in the statistics."
    )
    if not series.resources:
        caption.append("The backends' resources were not read.")
    elif series.restarts and any(
        np.isnan(v).any() for _, v in series.resources.get("cpuSeconds", {}).values()
    ):
        caption.append("A resource's line has a gap wherever a replica that ran was not read.")
    if any(len(pools) > len(COLOURS) for pools in series.resources.values()):
        caption.append(f"Resources are those of the first {len(COLOURS)} pools.")
    return Chart(name, title, " ".join(caption), lambda: _draw(source, series, window))


def _draw(source: Source, series: TimeSeries, window: tuple[float, float] | None) -> Figure:
    measures = [measure for measure in _PANELS if measure in series.resources]
    if not any(np.nanmax(values) > 0 for _, values in series.resources.get("throttledSeconds", {}).values()):
        measures = [measure for measure in measures if measure != "throttledSeconds"]
    timings = [*([RICH] if series.has_tasks else []), *series.times]
    heights = [0.55, 1.9, *(1.0 for _ in timings[1:]), *(0.55 for _ in measures)]
    height = sum(heights) + 0.25 * len(heights) + 0.4
    figure, axes = canvas.panels(height, len(heights), sharex=True, height_ratios=heights)
    users, timed, others = axes[0], axes[1 : 1 + len(timings)], axes[1 + len(timings) :]
    users.set_title("Users running")
    users.step(
        *series.users, where="post", color=INK, lw=1, rasterized=len(series.users[0]) > _MAX_VECTOR_DOTS
    )
    users.set(xlim=(0, series.seconds * 1.005), ylim=(0, max(series.users[1].max(), 1) * 1.15))
    canvas.whole_numbers(users, "y", 3)
    samples: Keys = []
    for panel, timing in zip(timed, timings, strict=True):
        samples += _draw_times(panel, source, series, timing)
    if len(lost := series.frames["lost"][0]):
        timed[0].plot(lost, np.full(len(lost), 0.975), transform=timed[0].get_xaxis_transform(), **_LOST)
        samples.append((key(**_LOST), "lost"))
    pools = sorted({pool for measure in measures for pool in series.resources[measure]})
    styles: dict[str, Style] = {pool: style | {"lw": 1} for pool, style in zip(pools, LINES, strict=False)}
    for panel, measure in zip(others, measures, strict=True):
        title, factor = _PANELS[measure]
        panel.set_title(title)
        drawn = {pool: own for pool, own in series.resources[measure].items() if pool in styles}
        for pool, (times, values) in drawn.items():
            panel.plot(
                times,
                values * factor,
                drawstyle="steps-post" if measure == READY else "default",
                **styles[pool],
            )
        peak = max((np.nanmax(values) * factor for _, values in drawn.values()), default=0)
        panel.set_ylim(0, peak * 1.2 or 1)
        panel.locator_params(axis="y", nbins=3)
        if measure == READY:
            canvas.whole_numbers(panel, "y", 3)
            if len(restarts := np.concatenate(list(series.restarts.values()))):
                panel.plot(
                    restarts, np.full(len(restarts), 0.12), transform=panel.get_xaxis_transform(), **_RESTART
                )
                samples.append((key(**_RESTART), "restart"))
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


def _draw_times(panel: Axes, source: Source, series: TimeSeries, timing: Timing) -> Keys:
    panel.set_title(timing.label)
    samples: Keys = []
    if timing is RICH:
        layers = [(series.frames["poor"], _POOR), (series.frames["rich"], _RICH)]
        samples = [(key(**_RICH | {"ms": 4}), "feedback-rich"), (key(**_POOR | {"ms": 3}), "feedback-poor")]
    else:
        layers = [(series.times[timing], _REPLY)]
    values = np.concatenate([dots[1] for dots, _ in layers])
    extent = [float(values.min()), float(values.max())] if len(values) else []
    times = TimeAxis("y", [source], extent, timing)
    times.span(panel)
    for dots, style in layers:
        panel.plot(*dots, rasterized=len(dots[0]) > _MAX_VECTOR_DOTS, **style)
    if not extent:
        canvas.say(panel, "no frame was answered" if timing in (RICH, LATENCY) else "no reply came")
    return samples + times.draw_bounds(panel)


_SERVED_PANELS = {
    "accuracy": "accuracy of the answers (%)",
    "timely_accuracy": "timely accuracy: within the deadline, too (%)",
    "latency_p95_ms": "From capture to answer, p95 (ms)",
}
_MAX_NAMES = 24
_Stretch = tuple[float, str]
"""When a domain arrived, and its name."""


def served_timeline(
    name: str, source: Source, entries: Sequence[Entry], *, in_brief: bool = False
) -> Chart | None:
    """Of the points whose domains change when those of the first do."""
    served = {entry: figures for entry in entries if (figures := entry.point.served) and figures.timeline}
    if not served:
        return None
    stretches = _stretches(next(iter(served.values())))
    alike = [e for e, its in served.items() if all(map(tuple.__eq__, _stretches(its), stretches))]
    shown = {entry: served[entry] for entry in most_relevant(alike, len(COLOURS))}
    scores = accuracy_name(source.summary.scoring)
    caption = (
        "Frames by when they were captured, over the whole of each point's runs. Vertical lines are changes "
        f"of domain. A frame that was skipped, lost or late scores 0 in timely {scores} only."
    )
    if len(shown) < len(served):
        caption += f" It shows {len(shown)} of {len(served)} points."
    if source.summary.synthetic:
        caption += " The images are synthetic."
    return Chart(
        name,
        f"{scores.capitalize()} and latency as the domains change",
        caption,
        lambda: _draw_served(source, shown, list(_SERVED_PANELS)[in_brief:]),
    )


def _stretches(served: Served) -> list[_Stretch]:
    if served.transition == "mixed":
        return [(served.timeline[0].start, "all domains, mixed")]
    runs = itertools.groupby(served.timeline, key=lambda moment: moment.domain)
    return [(next(moments).start, served.domains[domain].name) for domain, moments in runs]


def _draw_served(source: Source, shown: dict[Entry, Served], fields: Sequence[str]) -> Figure:
    figure, axes = canvas.panels(4.4 if len(fields) > 2 else 2.7, len(fields), sharex=True)
    styles: list[Style] = [style | {"lw": 1.1} for style in LINES]
    for panel, field in zip(axes, fields, strict=True):
        title = _SERVED_PANELS[field]
        panel.set_title(titled(title, source.summary.scoring).capitalize(), pad=14 if panel is axes[0] else 5)
        for served, style in zip(shown.values(), styles, strict=False):
            times = [(moment.start + moment.end) / 2 for moment in served.timeline]
            values = np.array([getattr(moment, field) for moment in served.timeline], float)
            panel.plot(times, values * (1 if panel is axes[-1] else 100), **style)
    for panel in axes[:-1]:
        panel.set(ylim=(0, 102), yticks=range(0, 101, 25))
        panel.grid(True, axis="y")
    latencies = [ms for s in shown.values() for moment in s.timeline if (ms := moment.latency_p95_ms)]
    time_axis = TimeAxis("y", [source], latencies, LATENCY)
    time_axis.span(axes[-1])
    longest = max(shown.values(), key=lambda served: served.timeline[-1].end)
    axes[-1].set(xlim=(0, longest.timeline[-1].end), xlabel="Time from the start (s)")
    _mark_domains(axes, _stretches(longest), longest.timeline[-1].end)
    samples = [(key(**style), canvas.flagged(entry)) for entry, style in zip(shown, styles, strict=False)]
    canvas.add_legend(figure, [*samples, *time_axis.draw_bounds(axes[-1])])
    return figure


def _mark_domains(axes: Sequence[Axes], stretches: Sequence[_Stretch], end: float) -> None:
    starts = [start for start, _ in stretches]
    for panel in axes:
        panel.vlines(starts[1:], 0, 1, transform=panel.get_xaxis_transform(), color=MUTED, lw=0.5)
    if len(stretches) > _MAX_NAMES:
        return
    for (start, name), until in zip(stretches, [*starts[1:], end], strict=True):
        room = (until - start) / end * canvas.WIDTH * 62
        if room > 12:
            place = (start + until) / 2, 1.02
            label = canvas.plain(name, room)
            axes[0].text(*place, label, transform=axes[0].get_xaxis_transform(), ha="center", va="bottom")
