"""The figures of runs on the device: scores and costs, and losses and resource use over time."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cloudletbench.errors import InputError
from cloudletbench.results.adaptation import PairedDifference, figure_at
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.device import DeviceRun, PhaseUse
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import LOSSES, READINGS
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    FAINT,
    LINES,
    MARKERS,
    MUTED,
    ORANGE,
    Chart,
    Keys,
    Style,
    key,
)
from cloudletbench_analysis.samples.attempts import read_from_device
from cloudletbench_analysis.sources.entries import Entry, by_domains, device_entries, left_out
from cloudletbench_analysis.summary.device_messages import first_contrasts, metric_name

MAX_STREAMS = 4
_MAX_SERIES, _MAX_ROWS, _MAX_NAMED_DOMAINS = len(COLOURS), 24, 24


def device_charts(entries: Sequence[Entry]) -> list[Chart | None]:
    measured = device_entries(entries)
    scores = [_scores(scores_name(n), alike) for n, alike in enumerate(by_domains(measured)[:MAX_STREAMS])]
    charts = [*scores, _differences(measured)]
    with suppress(InputError):  # The samples were not kept, or are damaged.
        charts += [_losses(measured), _use(measured)] if measured else []
    return charts


def scores_name(number: int) -> str:
    return f"scores-{number + 1}" if number else "scores"


def _scores(name: str, alike: Sequence[Entry]) -> Chart:
    first = alike[0]
    ranked = sorted(alike, key=lambda one: one.device.scores.after or 0, reverse=True)
    # The worst is shown too, since adapting can hurt.
    chosen = [*ranked[: _MAX_SERIES - 1], ranked[-1]]
    shown = [one for one in alike if any(one is other for other in chosen)]
    kind = "synthetic domains" if first.point.synthetic else "domains"
    caption = (
        "After adapting to each domain, in order of arrival. A dash is the source model's score. "
        f"Bars are {first.source.summary.confidence:.0%} intervals over the repetitions. "
        f"{left_out(len(shown), len(alike))}"
    )
    metric = metric_name(first.device.metric)
    title = f"{metric[0].upper()}{metric[1:]} on the {kind} of {first.point.trace_set}"
    return Chart(
        name, title.replace("MAP", "mAP").replace("MIoU", "mIoU"), caption, lambda: _draw_scores(shown)
    )


def _draw_scores(shown: Sequence[Entry]) -> Figure:
    figure, (axes,) = canvas.panels(2.5)
    domains, metric = shown[0].point.domains, shown[0].device.metric
    samples: Keys = []
    for number, one in enumerate(shown):
        colour, marker = COLOURS[number], MARKERS[number]
        shift = (number - (len(shown) - 1) / 2) * min(0.12, 0.7 / len(shown))
        for domain in one.point.domains:
            x, field = domain.index + 1 + shift, f"metrics.{metric}.after"
            if (source := figure_at(domain, f"metrics.{metric}.source")) is not None:
                axes.plot(x, source * 100, marker="_", ms=10, mew=1.3, color=MUTED)
            if (after := figure_at(domain, field)) is None:
                continue
            if bounds := domain.intervals.get(field):
                axes.vlines(x, (bounds[0] or 0) * 100, (bounds[1] or 0) * 100, color=colour, lw=0.9)
            axes.plot(x, after * 100, marker=marker, color=colour, ms=5.5, clip_on=False, zorder=4)
        samples.append((key(color=colour, marker=marker, ls=""), canvas.flagged(one)))
    axes.set(xlim=(0.5, len(domains) + 0.5), ylim=(0, 100), ylabel=f"{metric_name(metric)} (%)")
    axes.yaxis.grid(True)
    if len(domains) <= _MAX_NAMED_DOMAINS:
        tilt: Style = {"rotation": 35, "ha": "right"} if len(domains) > 7 else {}
        names = [canvas.plain(d.name, max(70, 420 / len(domains))) for d in domains]
        axes.set_xticks([d.index + 1 for d in domains], names, **tilt)
    else:
        axes.set_xlabel("Domain")
        canvas.whole_numbers(axes, "x")
    canvas.add_legend(figure, [*samples, (key(color=MUTED, marker="_", ms=10, ls=""), "source model")])
    return figure


def _differences(measured: Sequence[Entry]) -> Chart | None:
    rows = [
        (f"{one.label} against {one.baseline_label(contrast)}", difference)
        for one in measured
        for contrast in first_contrasts(one.device)
        if (difference := contrast.difference(f"metrics.{one.device.metric}.after"))
    ]
    if not rows:
        return None
    metrics = " or ".join(dict.fromkeys(metric_name(one.device.metric) for one in measured))
    caption = (
        "Both sides of a pair have the same seed. A filled mark's interval leaves out zero. "
        f"{left_out(_MAX_ROWS, len(rows), 'rows')}"
    )
    return Chart(
        "differences", "Paired differences", caption, lambda: _draw_differences(rows[:_MAX_ROWS], metrics)
    )


def _draw_differences(rows: Sequence[tuple[str, PairedDifference]], metrics: str) -> Figure:
    figure, (axes,) = canvas.panels(0.6 + 0.25 * len(rows))
    canvas.name_rows(axes, [label for label, _ in rows])
    axes.axvline(0, color=MUTED, lw=0.8)
    for row, (_, difference) in enumerate(rows):
        if bounds := difference.interval:
            axes.hlines(row, (bounds[0] or 0) * 100, (bounds[1] or 0) * 100, color=BLUE, lw=1.1)
        axes.plot(difference.mean * 100, row, "o", color=BLUE, mfc=BLUE if difference.supported else "white")
    axes.set_xlabel(f"Difference in mean {metrics} (points)")
    axes.xaxis.grid(True)
    return figure


_MAX_PANELS, _MAX_MARKS = 6, 600
# By measure: the axis, the factor to its unit, and whether it is a total, whose rate is drawn.
_USES = {
    "cpuSeconds": ("CPU (cores)", 1.0, True),
    "memoryBytes": ("Memory (MB)", 1e-6, False),
    "gpuUtilization": ("GPU (%)", 100.0, False),
    "boardJoules": ("Board (W)", 1.0, True),
    "cpuJoules": ("CPU (W)", 1.0, True),
    "gpuJoules": ("GPU (W)", 1.0, True),
}


def _first_run(one: Entry) -> AttemptPaths:
    return next(AttemptPaths(run.run, run.attempt) for run in one.point.runs if run.counted)


def _losses(measured: Sequence[Entry]) -> Chart | None:
    learners = [one for one in measured if one.device.adaptation.losses][:_MAX_PANELS]
    tables = [
        (one, read_from_device(one.source.folder, _first_run(one), LOSSES).dropna(subset="domain"))
        for one in learners
    ]
    if not (tables := [(one, table) for one, table in tables if len(table)]):
        return None
    caption = "In each point's first run. A line marks a new domain. TensorBoard has every run."
    return Chart("losses", "Losses", caption, lambda: _draw_losses(tables))


def _draw_losses(tables: Sequence[tuple[Entry, pd.DataFrame]]) -> Figure:
    columns = min(len(tables), 2)
    rows = -(-len(tables) // columns)
    figure, panels = canvas.panels(1.6 * rows, rows, columns)
    names = list(dict.fromkeys(name for _, table in tables for name in table["name"].unique()))
    styles: dict[str, Style] = {
        name: LINES[n // 6 % 6] | {"color": COLOURS[n % 6], "lw": 0.9} for n, name in enumerate(names)
    }
    for axes, (one, table) in zip(panels, tables, strict=False):
        steps = table.assign(step=table.groupby(["domain", "update"]).ngroup())
        for name, own in steps.groupby("name"):
            means = own.groupby(np.arange(len(own)) * _MAX_MARKS // max(len(own), _MAX_MARKS))
            curve = means[["step", "value"]].mean()
            axes.plot(
                curve["step"], curve["value"], marker="." if len(curve) < 20 else "", **styles[str(name)]
            )
        for first in steps.groupby("domain")["step"].min().iloc[1:]:
            axes.axvline(first - 0.5, color=MUTED, lw=0.5, ls=":")
        axes.set(title=canvas.plain(one.label, 220), xlabel="Update")
        canvas.whole_numbers(axes, "x")
    for axes in panels[len(tables) :]:
        axes.set_visible(False)
    canvas.add_legend(figure, [(key(**style), name) for name, style in styles.items()])
    return figure


def _use(measured: Sequence[Entry]) -> Chart | None:
    one = max(measured, key=lambda each: each.device.use.seconds or 0)
    folder, paths = one.source.folder, _first_run(one)
    stored = read_record(DeviceRun, folder / paths.device_run(DEVICE_SHARD))
    readings = read_from_device(folder, paths, READINGS)
    if stored is None or readings["time"].nunique() < 4:
        return None
    caption = f"In the first run of {one.label}, which adapted for longest. "
    caption += "It is read once a second, apart from the restart after training."
    return Chart("device", "The device over time", caption, lambda: _draw_use(readings, stored.phases))


def _draw_use(readings: pd.DataFrame, phases: Sequence[PhaseUse]) -> Figure:
    measures = [measure for measure in _USES if (readings["measure"] == measure).sum() > 1]
    figure, panels = canvas.panels(0.4 + 0.85 * len(measures), len(measures), sharex=True)
    shades = {"source": FAINT, "adapt": canvas.paler(canvas.paler(ORANGE))}
    for axes, measure in zip(panels, measures, strict=True):
        label, factor, is_total = _USES[measure]
        own = readings[readings["measure"] == measure]
        own = own.iloc[:: len(own) // _MAX_MARKS + 1]
        # The run's last reading may follow the one before too closely to give a rate.
        own = own[~(own["time"].diff() < 0.5)] if is_total else own
        times, values = own["time"].to_numpy(), own["value"].to_numpy() * factor
        # Nothing is read while the process starts afresh after training.
        gaps = np.diff(times) > 2 * np.median(np.diff(times))
        if is_total:
            rates = np.where(gaps, np.nan, np.diff(values) / np.diff(times))
            axes.stairs(rates, times, color=BLUE, baseline=None, lw=1.2)
        else:
            breaks = np.flatnonzero(gaps) + 1
            axes.plot(np.insert(times, breaks, np.nan), np.insert(values, breaks, np.nan), color=BLUE)
        for phase in phases:
            if phase.phase in shades:
                end = phase.start + (phase.use.seconds or 0)
                axes.axvspan(phase.start, end, color=shades[phase.phase], lw=0, zorder=0)
        axes.set(ylabel=label, ylim=(0, axes.get_ylim()[1] * 1.1))
    panels[-1].set(xlabel="Seconds from the start", xlim=(0, float(readings["time"].max())))
    names = {"source": "getting the source model", "adapt": "adapting"}
    canvas.add_legend(figure, [(Patch(color=shades[phase]), name) for phase, name in names.items()])
    return figure
