"""Round trips of each group, cloudlet or emulator node."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from cloudletbench_analysis.report.cells import KINDS
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import BLUE, MUTED, Chart, key
from cloudletbench_analysis.report.charts.marks import draw_marks, mark_keys, mark_of
from cloudletbench_analysis.report.charts.round_trips import describe_intervals
from cloudletbench_analysis.report.entries import (
    Entry,
    Part,
    PartKind,
    count_parts,
    left_out,
    list_parts,
    tail_figure,
)
from cloudletbench_analysis.report.source import Source

_MAX_ROWS = 24
_NOUNS = {"groups": "group", "pools": "cloudlet", "nodes": "emulator node"}


def parts(sources: Sequence[Source], entries: Sequence[Entry], kind: PartKind) -> Chart | None:
    """None where no point has more than one."""
    divided = [entry for entry in entries if len(getattr(entry.point, kind)) > 1]
    if not divided:
        return None
    rows, tail = list_parts(divided, kind, _MAX_ROWS), tail_figure(sources)
    caption = (
        f"{describe_intervals(sources, divided)} {left_out(len(rows), count_parts(divided, kind), 'rows')}"
    )
    title = f"Round trips by {_NOUNS[kind]}"
    return Chart(kind, title, caption, lambda: _draw(sources, rows, tail, several=len(entries) > 1))


def _draw(sources: Sequence[Source], rows: Sequence[Part], tail: str, *, several: bool) -> Figure:
    figure, axes = canvas.panels(0.85 + 0.25 * len(rows), columns=2, sharey=True)
    canvas.name_rows(
        axes[0], [f"{entry.label}: {part.name}" if several else part.name for entry, part in rows]
    )
    marks = {
        (kind, name): [
            mark_of(
                row,
                part,
                kind,
                name,
                valid=entry.point.valid,
                missed=part.objective_met is False and (kind, name) == ("feedbackRich", tail),
            )
            for row, (entry, part) in enumerate(rows)
        ]
        for kind in KINDS
        for name in ("p50", tail)
    }
    everything = [mark for series in marks.values() for mark in series]
    bounds = canvas.bounds_of(sources, (mark.value for mark in everything if mark.measured))
    extent = [value for mark in everything for value in mark.extent()]
    for panel, (kind, title) in zip(axes, KINDS.items(), strict=True):
        panel.set_title(f"{title} frames")
        panel.set_xlabel("Round trip (ms)")
        panel.tick_params(axis="y", length=0)
        canvas.log_axis(panel, "x", [*extent, *(bound.milliseconds for bound in bounds)])
        draw_marks(panel, marks[kind, "p50"], along="y", colour=BLUE, marker="o", light=True, shift=3.5)
        draw_marks(panel, marks[kind, tail], along="y", colour=BLUE, marker="o", shift=-2)
        for mark in (mark for mark in marks[kind, tail] if not mark.measured):
            style = {"va": "center", "color": MUTED, "size": 7}
            panel.text(0.02, mark.position, "none answered", style, transform=panel.get_yaxis_transform())
    samples: list[tuple[Artist, str]] = [
        (key(color=BLUE, marker="o", ms=5, ls=""), tail),
        (key(color=canvas.paler(BLUE), marker="o", ms=3.6, ls=""), "median"),
    ]
    canvas.add_legend(figure, samples + canvas.draw_bounds(axes[0], "x", bounds) + mark_keys(everything))
    return figure
