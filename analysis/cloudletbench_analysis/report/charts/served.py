"""Accuracy, timely accuracy and latency on one timeline, with the changes of domain."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cloudletbench.results.served import Served
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import COLOURS, DASHES, MUTED, Chart, key
from cloudletbench_analysis.sources.entries import Entry, most_relevant
from cloudletbench_analysis.sources.source import Source

_PANELS = {
    "accuracy": "Accuracy of the answers (%)",
    "timely_accuracy": "Timely accuracy: right, and within the deadline (%)",
    "latency_p95_ms": "From capture to answer, p95 (ms)",
}
_MAX_NAMES = 24
_Stretch = tuple[float, str]
"""When a domain arrived, and its name."""


def served_timeline(name: str, source: Source, entries: Sequence[Entry]) -> Chart | None:
    """Of the points whose domains change when those of the first do."""
    served = {entry: figures for entry in entries if (figures := entry.point.served) and figures.timeline}
    if not served:
        return None
    stretches = _stretches(next(iter(served.values())))
    alike = [e for e, its in served.items() if all(map(tuple.__eq__, _stretches(its), stretches))]
    shown = {entry: served[entry] for entry in most_relevant(alike, len(COLOURS))}
    caption = (
        "Frames by when they were captured, over the whole of each point's runs. Vertical lines are changes "
        "of domain. A frame that was skipped, lost or late counts as wrong in timely accuracy only."
    )
    if len(shown) < len(served):
        caption += f" It shows {len(shown)} of {len(served)} points."
    if source.summary.synthetic:
        caption += " The images are synthetic."
    return Chart(name, "Accuracy and latency as the domains change", caption, lambda: _draw(source, shown))


def _stretches(served: Served) -> list[_Stretch]:
    runs = itertools.groupby(served.timeline, key=lambda moment: moment.domain)
    return [(next(moments).start, served.domains[domain].name) for domain, moments in runs]


def _draw(source: Source, shown: dict[Entry, Served]) -> Figure:
    figure, axes = canvas.panels(4.4, len(_PANELS), sharex=True)
    styles: list[dict[str, Any]] = [
        {"color": colour, "ls": dashes, "lw": 1.1} for colour, dashes in zip(COLOURS, DASHES, strict=True)
    ]
    for panel, (field, title) in zip(axes, _PANELS.items(), strict=True):
        panel.set_title(title, pad=14 if panel is axes[0] else 5)
        for served, style in zip(shown.values(), styles, strict=False):
            times = [(moment.start + moment.end) / 2 for moment in served.timeline]
            values = np.array([getattr(moment, field) for moment in served.timeline], float)
            panel.plot(times, values * (1 if panel is axes[-1] else 100), **style)
    for panel in axes[:-1]:
        panel.set(ylim=(0, 102), yticks=range(0, 101, 25))
        panel.grid(True, axis="y")
    latencies = [ms for s in shown.values() for moment in s.timeline if (ms := moment.latency_p95_ms)]
    bounds = canvas.bounds_of([source], latencies)
    canvas.log_axis(axes[-1], "y", [*latencies, *(bound.milliseconds for bound in bounds)])
    longest = max(shown.values(), key=lambda served: served.timeline[-1].end)
    axes[-1].set(xlim=(0, longest.timeline[-1].end), xlabel="Time from the start (s)")
    _mark_domains(axes, _stretches(longest), longest.timeline[-1].end)
    samples = [
        (key(**style), canvas.flagged(entry.label, valid=entry.point.valid))
        for entry, style in zip(shown, styles, strict=False)
    ]
    canvas.add_legend(figure, [*samples, *canvas.draw_bounds(axes[-1], "y", bounds)])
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
