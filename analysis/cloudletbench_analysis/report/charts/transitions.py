"""The round trip of the frame that ends each step of the task."""

import math
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import COLOURS, MARKERS, NOT_VALID, Chart, key
from cloudletbench_analysis.report.charts.marks import Mark, draw_marks
from cloudletbench_analysis.report.entries import Entry, left_out, telling
from cloudletbench_analysis.report.source import Source

_MAX_STEPS_WITH_RANGES = 24


def transitions(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart | None:
    measured = [entry for entry in entries if any(step.transition_ms for step in entry.point.steps)]
    if not measured:
        return None
    shown = telling(measured, len(COLOURS))
    steps = max(step.step for entry in shown for step in entry.point.steps)
    caption = [
        "The median round trip of the frames whose feedback completed each step.",
        "Whiskers reach the fastest and the slowest." if steps <= _MAX_STEPS_WITH_RANGES else "",
        "A step that nobody completed while all users ran has no mark.",
        left_out(len(shown), len(entries)),
    ]
    return Chart("transitions", "Each transition", " ".join(caption), lambda: _draw(sources, shown, steps))


def _marks(entry: Entry, steps: int) -> list[Mark]:
    spreads = {step.step: step.transition_ms for step in entry.point.steps}
    return [
        Mark(step, spread.p50, spread.min, spread.max, valid=entry.point.valid)
        if (spread := spreads.get(step))
        else Mark(step, math.nan)
        for step in range(1, steps + 1)
    ]


def _draw(sources: Sequence[Source], entries: Sequence[Entry], steps: int) -> Figure:
    figure, (panel,) = canvas.panels(2.3)
    series = [_marks(entry, steps) for entry in entries]
    has_ranges = steps <= _MAX_STEPS_WITH_RANGES
    ends = [(m.low, m.high) if has_ranges else (m.value,) for marks in series for m in marks if m.measured]
    values = [value for pair in ends for value in pair if value]
    bounds = canvas.bounds_of(sources, values)
    canvas.log_axis(panel, "y", [*values, *(bound.milliseconds for bound in bounds)])
    panel.set(xlabel="Step completed", ylabel="Round trip (ms)", xlim=(0.5, steps + 0.5))
    canvas.whole_numbers(panel, "x", _MAX_STEPS_WITH_RANGES if has_ranges else 10)
    spacing = min(8, 300 / steps / len(entries)) if has_ranges else 0
    samples: list[tuple[Artist, str]] = []
    for index, (entry, marks) in enumerate(zip(entries, series, strict=True)):
        colour, marker, shift = COLOURS[index], MARKERS[index], (index - (len(entries) - 1) / 2) * spacing
        draw_marks(panel, marks, along="x", colour=colour, marker=marker, shift=shift, intervals=has_ranges)
        samples.append((key(color=colour, marker=marker, ls=""), entry.label))
    samples += canvas.draw_bounds(panel, "y", bounds)
    if not all(entry.point.valid for entry in entries):
        samples.append((key(**NOT_VALID | {"ms": 6}), "not valid"))
    canvas.add_legend(figure, samples)
    return figure
