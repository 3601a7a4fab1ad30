"""How one run on the device went: its losses, and what it used over time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cloudletbench.errors import InputError
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.device import DeviceRun, PhaseUse
from cloudletbench.results.files import read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_analysis.adaptation.samples import read_losses, read_readings
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    FAINT,
    MUTED,
    ORANGE,
    Chart,
    key,
)
from cloudletbench_analysis.report.entries import DeviceEntry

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


def course_charts(measured: Sequence[DeviceEntry]) -> list[Chart | None]:
    """Nothing where the samples were not kept, or are damaged."""
    try:
        return [_losses(measured), _use(measured)] if measured else []
    except InputError:
        return []


def _first_run(one: DeviceEntry) -> AttemptPaths:
    return next(AttemptPaths(run.run, run.attempt) for run in one.point.runs if run.counted)


def _losses(measured: Sequence[DeviceEntry]) -> Chart | None:
    learners = [one for one in measured if one.device.adaptation.losses][:_MAX_PANELS]
    tables = [
        (one, read_losses(one.entry.source.folder, _first_run(one)).dropna(subset="domain"))
        for one in learners
    ]
    if not (tables := [(one, table) for one, table in tables if len(table)]):
        return None
    caption = "In each point's first run. A line marks a new domain. TensorBoard has every run."
    return Chart("losses", "Losses", caption, lambda: _draw_losses(tables))


def _draw_losses(tables: Sequence[tuple[DeviceEntry, pd.DataFrame]]) -> Figure:
    columns = min(len(tables), 2)
    rows = -(-len(tables) // columns)
    figure, panels = canvas.panels(1.6 * rows, rows, columns)
    names = list(dict.fromkeys(name for _, table in tables for name in table["name"].unique()))
    styles = {
        name: {"color": COLOURS[n % 6], "ls": DASHES[n // 6 % 6], "lw": 0.9} for n, name in enumerate(names)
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


def _use(measured: Sequence[DeviceEntry]) -> Chart | None:
    one = max(measured, key=lambda each: each.device.use.seconds or 0)
    folder, paths = one.entry.source.folder, _first_run(one)
    stored = read_record(DeviceRun, folder / paths.device_run(DEVICE_SHARD))
    readings = read_readings(folder, paths)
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
