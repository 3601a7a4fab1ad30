"""The cumulative distribution of round trips."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cloudletbench_analysis.report.cells import KINDS
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import COLOURS, DASHES, Chart, key
from cloudletbench_analysis.report.entries import Entry, left_out, telling
from cloudletbench_analysis.report.source import Source


def distributions(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart | None:
    shown = telling([entry for entry in entries if entry.point.curves], len(COLOURS))
    if not shown:
        return None
    caption = "The share of answered frames that came back within each time. Lost frames are not among them. "
    caption += left_out(len(shown), len(entries))
    return Chart("distributions", "Distributions", caption, lambda: _draw(sources, shown))


def _draw(sources: Sequence[Source], entries: Sequence[Entry]) -> Figure:
    figure, axes = canvas.panels(2.3, columns=2, sharey=True)
    values = [time for entry in entries for curve in entry.point.curves.values() for time in curve.rtt_ms]
    bounds = canvas.bounds_of(sources, values)
    axes[0].set(ylabel="Frames (%)", ylim=(0, 102), yticks=[0, 25, 50, 75, 100])
    styles = [{"color": colour, "ls": dashes} for colour, dashes in zip(COLOURS, DASHES, strict=True)]
    for panel, (kind, title) in zip(axes, KINDS.items(), strict=True):
        panel.set_title(f"{title} frames")
        panel.set_xlabel("Round trip (ms)")
        panel.grid(True, axis="y")
        canvas.log_axis(panel, "x", [*values, *(bound.milliseconds for bound in bounds)])
        for entry, style in zip(entries, styles, strict=False):
            for curve in (curve for name, curve in entry.point.curves.items() if name == kind):
                panel.plot(curve.rtt_ms, curve.percentiles, alpha=1 if entry.point.valid else 0.45, **style)
        if not panel.lines:
            canvas.say(panel, "none was answered")
    samples: list[tuple[Artist, str]] = [
        (key(**style), canvas.flagged(entry.label, valid=entry.point.valid))
        for entry, style in zip(entries, styles, strict=False)
    ]
    canvas.add_legend(figure, samples + canvas.draw_bounds(axes[0], "x", bounds))
    return figure
