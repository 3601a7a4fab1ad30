"""The figure of what a backend that generates text got done at each point."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from cloudletbench.results.figures import value_at
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import COLOURS, MARKERS, MUTED, Chart, Keys, key
from cloudletbench_analysis.report.charts.marks import Arrangement, Mark, arrange, draw_marks, mark_keys
from cloudletbench_analysis.report.charts.round_trips import position_axis, series_keys
from cloudletbench_analysis.report.timings import knows_tokens
from cloudletbench_analysis.sources.entries import Entry, left_out

_Panel = tuple[str, str, tuple[str, ...]]
"""Its title, its axis, and its figures, of which all but the first are drawn paler."""
_PANELS: list[_Panel] = [
    ("Replies", "Replies a second", ("goodput", "repliesPerSecond")),
    ("Tokens", "Tokens a second, for all users", ("outputTokensPerSecond",)),
]


def throughput(entries: Sequence[Entry]) -> Chart | None:
    """None where there is nothing to set a point against."""
    if len(entries) < 2:
        return None
    arrangement = arrange(entries)
    caption = (
        "Goodput counts the replies that kept every bound. Where it falls below all replies, the backend "
        "still works, but too slowly for its users. "
    )
    caption += left_out(len(COLOURS), len(arrangement.series), "series")
    shown = _PANELS if knows_tokens(entries) else _PANELS[:1]
    return Chart("goodput", "Goodput and throughput", caption, lambda: _draw(arrangement, shown))


def _mark(position: int, entry: Entry, field: str) -> Mark:
    value = value_at(entry.point, f"generation.{field}")
    return Mark(position, math.nan if value is None else value, valid=entry.point.valid)


def _draw(arrangement: Arrangement, shown: Sequence[_Panel]) -> Figure:
    figure, axes = canvas.panels(2.4, columns=len(shown))
    drawn: list[Mark] = []
    for panel, (title, label, fields) in zip(axes, shown, strict=True):
        panel.set(title=title, ylabel=label)
        panel.grid(True, axis="y")
        position_axis(panel, arrangement)
        own = []
        for members, colour, marker in zip(arrangement.series.values(), COLOURS, MARKERS, strict=False):
            for field in fields:
                marks = [_mark(position, entry, field) for position, entry in members]
                draw_marks(
                    panel, marks, along="x", colour=colour, marker=marker,
                    connected=arrangement.connected, light=field != fields[0], intervals=False,
                )  # fmt: skip
                own += [mark for mark in marks if mark.measured]
        top = max((mark.value for mark in own), default=0) or 1
        panel.set_ylim(-0.03 * top, 1.12 * top)
        drawn += own
    samples: Keys = series_keys(arrangement)
    neutral = MUTED if samples else COLOURS[0]
    samples.append((key(color=neutral, marker="o", ms=3), "goodput, or tokens" if shown[1:] else "goodput"))
    samples.append((key(color=canvas.paler(neutral), marker="o", ms=2.2, lw=0.9), "all replies"))
    canvas.add_legend(figure, samples + mark_keys(drawn))
    return figure
