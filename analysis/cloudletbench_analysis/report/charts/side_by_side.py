"""The figure of a site whose users differ: each application, or kind of user, against its own bound."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import Chart, Keys, TimeAxis
from cloudletbench_analysis.report.charts.marks import Mark, TimeMarks, arrange, mark_keys
from cloudletbench_analysis.report.charts.round_trips import (
    describe_intervals,
    draw_series,
    note_gaps,
    point_keys,
    position_axis,
)
from cloudletbench_analysis.report.timings import RESPONSES, Timing, TimingSet, response_of
from cloudletbench_analysis.sources.entries import Entry, list_entries, tail_figure, with_groups, with_users
from cloudletbench_analysis.sources.source import by_application
from cloudletbench_analysis.summary.summarise import Source

NAME = "side-by-side"
_MAX_PANELS = 3


@dataclass(frozen=True)
class _Panel:
    title: str
    timing: Timing
    sources: Sequence[Source]
    entries: Sequence[Entry]


def side_by_side(sources: Sequence[Source]) -> Chart | None:
    """None where all users are of one kind, and of no named application."""
    panels = [panel for title, own in by_application(sources).items() for panel in _panels(title, own)]
    if len(panels) < 2 and not (panels and any(source.summary.is_mixed for source in sources)):
        return None
    missing_first = sorted(
        panels, key=lambda panel: all(e.point.objective_met is not False for e in panel.entries)
    )
    shown = [panel for panel in panels if any(panel is each for each in missing_first[:_MAX_PANELS])]
    caption = f"The {tail_figure(sources)} and, paler, the median of the answers that came. "
    caption += describe_intervals(sources, [entry for panel in shown for entry in panel.entries])
    if len(shown) < len(panels):
        caption += f" It shows {len(shown)} of {len(panels)} applications, those that missed first."
    return Chart(NAME, "Each against its own bound", caption, lambda: _draw(sources, shown))


def _panels(title: str, sources: Sequence[Source]) -> list[_Panel]:
    if not (entries := with_users(list_entries(sources))):
        return []
    # A point's own figures would pool its kinds of user, so its groups stand for it where they can.
    if not title and len(parts := with_groups(entries)) > len(entries):
        entries = parts[1:]

    def has(entry: Entry, timing: Timing) -> bool:
        groups = [] if entry.group else entry.point.groups
        return response_of(entry.point) is timing or any(response_of(group) is timing for group in groups)

    own = {timing: [entry for entry in entries if has(entry, timing)] for timing in RESPONSES}
    return [_Panel(title or timing.title, timing, sources, own[timing]) for timing in own if own[timing]]


def _draw(sources: Sequence[Source], shown: Sequence[_Panel]) -> Figure:
    figure, axes = canvas.panels(2.5, columns=len(shown))
    samples: Keys = []
    measured: list[Mark] = []
    for panel, own in zip(axes, shown, strict=True):
        arrangement = arrange(own.entries)
        series = {
            label: [(at, e, e.point) for at, e in members] for label, members in arrangement.series.items()
        }
        trips = TimeMarks(sources, TimingSet((own.timing,), ""), series)
        axis = TimeAxis("y", own.sources, [mark.value for mark in trips.measured], own.timing)
        axis.span(panel, [end for m in trips.measured for end in (m.low or m.value, m.high or m.value)])
        panel.set(title=canvas.plain(own.title, 140), ylabel=own.timing.label)
        position_axis(panel, arrangement)
        marks = {(label, name): each for (_, label, name), each in trips.marks.items()}
        draw_series(panel, arrangement, marks, trips.tail)
        note_gaps(panel, [mark for label in series for mark in marks[label, trips.tail]])
        samples += [*point_keys(sources, arrangement, [panel]), *axis.draw_bounds(panel)]
        measured += trips.measured
    once = {label: sample for sample, label in (*samples, *mark_keys(measured))}
    canvas.add_legend(figure, [(sample, label) for label, sample in once.items()])
    return figure
