"""The figures of round trips or token times by point, as distributions and by part, and a search's path."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cloudletbench.results.runs import Capacity
from cloudletbench.results.summary import VERDICTS, PointSummary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    LINES,
    MARKERS,
    MUTED,
    NOT_VALID,
    VERMILION,
    Chart,
    Keys,
    Style,
    TimePanels,
    key,
    plain,
)
from cloudletbench_analysis.report.charts.marks import (
    REACH,
    Arrangement,
    Mark,
    TimeMarks,
    arrange,
    draw_marks,
    mark_keys,
)
from cloudletbench_analysis.report.timings import TimingSet
from cloudletbench_analysis.sources.entries import (
    Entry,
    Part,
    PartKind,
    left_out,
    list_parts,
    most_relevant,
    tail_figure,
)
from cloudletbench_analysis.summary.summarise import Source

_MAX_WITH_INTERVALS = 120
_MAX_TICKS = 12


def by_point(sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet) -> Chart:
    arrangement, tail = arrange(entries), tail_figure(sources)
    caption = [f"The {tail} and, paler, the median of the {shown.subject}."]
    if len(entries) <= _MAX_WITH_INTERVALS:
        caption.append(describe_intervals(sources, entries))
    else:
        caption.append("With so many points, their intervals are left to the tables.")
    if len(arrangement.series) > len(COLOURS):
        caption.append(
            f"The {len(arrangement.series):,} series are too many to tell apart, and share a colour."
        )
    if asked := {f"p{source.summary.objective.percentile:g}" for source in sources} - {tail, "p50"}:
        caption.append(f"The objective bounds the {' and '.join(sorted(asked))}, which is not drawn.")
    if any(entry.point.objective_met is False for entry in entries):
        caption.append(f"{shown.other_misses} and unserved users also miss it.")
    title = shown.title if arrangement.slots else f"{shown.title} against users"
    return Chart(shown.name, title, " ".join(caption), lambda: _draw(sources, arrangement, shown))


def describe_intervals(sources: Sequence[Source], entries: Sequence[Entry]) -> str:
    levels = " or ".join(sorted({f"{source.summary.confidence * 100:g}%" for source in sources}))
    bases = {entry.point.interval_basis for entry in entries}
    basis = (
        "from how runs differ" if "runs" in bases else "from blocks of one run, so runs may differ by more"
    )
    if len(bases) > 1:
        basis += ", or from blocks of time where there is one run"
    whiskers = f"Whiskers are {levels} intervals, {basis}."
    if ranged := [source for source in sources if source.summary.ranged]:
        is_all = len(ranged) == len(sources)
        whiskers = (
            "Whiskers are the predictions' ranges." if is_all else f"{whiskers} A prediction's are its range."
        )
    whiskers += f" An arrow stands for a side that is open, or beyond a factor of {REACH}."
    if any(entry.point.interval_basis == "runs" and len(entry.point.clusters) == 2 for entry in entries):
        return f"{whiskers} Two runs bound little; a third narrows an interval greatly."
    return whiskers


def _draw(sources: Sequence[Source], arrangement: Arrangement, shown: TimingSet) -> Figure:
    series = {label: [(at, e, e.point) for at, e in members] for label, members in arrangement.series.items()}
    trips, tail = TimeMarks(sources, shown, series), tail_figure(sources)
    drawn = trips.panels(2.7, "y")
    figure, first = drawn.figure, drawn.first
    for kind, panel in drawn.panels.items():
        panel.grid(True, axis="y")
        position_axis(panel, arrangement)
        own = {(label, name): marks for (of, label, name), marks in trips.marks.items() if of == kind}
        draw_series(panel, arrangement, own, tail)
        note_gaps(panel, [mark for label in series for mark in own[label, tail]])
    samples = point_keys(sources, arrangement, [first])
    canvas.add_legend(figure, samples + drawn.draw_bounds() + mark_keys(trips.measured))
    return figure


def point_keys(sources: Sequence[Source], arrangement: Arrangement, panels: Sequence[Axes]) -> Keys:
    """For the legend. It also draws a search's capacity into the panels."""
    samples = series_keys(arrangement)
    line = "-" if arrangement.connected else ""
    neutral = MUTED if samples else COLOURS[0]
    samples.append((key(color=neutral, marker="o", ms=5, ls=line), tail_figure(sources)))
    samples.append((key(color=canvas.paler(neutral), marker="o", ms=3.6, lw=0.9, ls=line), "median"))
    capacity = sources[0].summary.capacity if len(sources) == 1 and arrangement.slots is None else None
    if capacity and capacity.users:
        label = f"capacity: {'at least ' if capacity.lower_bound else ''}{count_of(capacity.users, 'user')}"
        lines = [panel.axvline(capacity.users, color=canvas.GREEN, lw=0.9, zorder=1) for panel in panels]
        samples.append((lines[0], label))
    return samples


def series_keys(arrangement: Arrangement) -> Keys:
    labels = list(arrangement.series) if 1 < len(arrangement.series) <= len(COLOURS) else []
    return [
        (key(color=colour, marker=marker, ls=""), label or "sweep")
        for colour, marker, label in zip(COLOURS, MARKERS, labels, strict=False)
    ]


def draw_series(
    panel: Axes, arrangement: Arrangement, marks: dict[tuple[str, str], list[Mark]], tail: str
) -> None:
    labels = list(arrangement.series)
    intervals = sum(map(len, arrangement.series.values())) <= _MAX_WITH_INTERVALS
    connected = arrangement.connected and len(labels) <= len(COLOURS)
    if len(labels) > len(COLOURS):
        marks = {("", name): [m for label in labels for m in marks[label, name]] for name in ("p50", tail)}
        labels = [""]
    # The sweep's series lie about their positions, and named points to the right of them.
    swept = min(sum(not _is_named(members) for members in arrangement.series.values()), len(labels))
    spacing = 4 if arrangement.slots is None else 7
    shifts = [(index - (swept - 1) / 2) * spacing for index in range(swept)]
    for _ in labels[swept:]:
        has_own_slot = arrangement.slots is not None or not shifts
        shifts.append(0 if has_own_slot else shifts[-1] + min(11, 22 / (len(labels) - swept)))
    for label, colour, marker, shift in zip(labels, COLOURS, MARKERS, shifts, strict=False):
        draw = partial(draw_marks, panel, along="x", colour=colour, marker=marker, connected=connected)
        apart = 0 if arrangement.connected else 7
        draw(marks[label, "p50"], light=True, shift=shift - apart, intervals=intervals)
        draw(marks[label, tail], shift=shift, intervals=intervals)


def _is_named(members: Sequence[tuple[int, Entry]]) -> bool:
    """A single point beside the sweep. A named option has as many as any other."""
    point = members[0][1].point
    return bool(point.name and not point.option)


def position_axis(panel: Axes, arrangement: Arrangement) -> None:
    panel.set_xlabel(plain(arrangement.axis))
    if (slots := arrangement.slots) is not None:
        places = range(0, len(slots), math.ceil(len(slots) / _MAX_TICKS))
        room = 430 / len(panel.figure.axes) / len(places) - 5
        wrapped = [canvas.wrapped(slots[place], room) for place in places]
        is_crowded = not all(wrapped)
        labels = [plain(slots[place], 110) for place in places] if is_crowded else wrapped
        slant: Style = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        panel.set_xticks(places, labels, **slant)
        panel.set_xlim(-0.5, len(slots) - 0.5)
        return
    users = sorted({position for members in arrangement.series.values() for position, _ in members})
    if users[-1] > 30 * users[0] and users[len(users) // 2] < users[-1] / 3:
        canvas.log_axis(panel, "x", users)
        panel.grid(False, axis="x")
        return
    span = users[-1] - users[0] or 1
    named = sum(map(_is_named, arrangement.series.values()))
    panel.set_xlim(users[0] - span * 0.1, users[-1] + span * (0.1 + 0.06 * min(named, 2)))
    if all(high - low >= span / _MAX_TICKS for low, high in itertools.pairwise(users)):
        panel.set_xticks(users)
    else:
        canvas.whole_numbers(panel, "x", 7)


def note_gaps(panel: Axes, marks: Sequence[Mark]) -> None:
    gaps = sorted({mark.position for mark in marks if not mark.measured})
    if not any(mark.measured for mark in marks):
        canvas.say(panel, "none was answered")
        return
    for position in gaps if len(gaps) <= _MAX_TICKS else ():
        style = {"rotation": 90, "rotation_mode": "anchor", "va": "center", "color": MUTED, "size": 6.5}
        panel.text(position, 0.03, "none answered", style, transform=panel.get_xaxis_transform())


def distributions(sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet) -> Chart | None:
    measured = [e for e in entries if any(timing.key in e.point.curves for timing in shown.timings)]
    if not (chosen := most_relevant(measured, len(COLOURS))):
        return None
    caption = "The share of replies that took at most each time. Lost replies are not among them. "
    if shown.samples == "frames":
        caption = "The share of answered frames that came back within each time. Others are not among them. "
    caption += left_out(len(chosen), len(entries))
    name = f"{shown.prefix}distributions"
    return Chart(
        name, f"{shown.title}: distributions", caption, lambda: _draw_distributions(sources, chosen, shown)
    )


def _draw_distributions(sources: Sequence[Source], entries: Sequence[Entry], shown: TimingSet) -> Figure:
    styled = list(zip(entries, LINES, strict=False))
    curves = {
        timing: [
            (e, c, style) for e, style in styled for name, c in e.point.curves.items() if name == timing.key
        ]
        for timing in shown.timings
    }
    values = {timing: [ms for _, curve, _ in own for ms in curve.rtt_ms] for timing, own in curves.items()}
    drawn = TimePanels(2.3, "x", sources, shown, values)
    drawn.first.set(ylabel=f"{shown.samples.capitalize()} (%)", ylim=(0, 102), yticks=[0, 25, 50, 75, 100])
    for timing, panel in drawn.panels.items():
        panel.grid(True, axis="y")
        for entry, curve, style in curves[timing]:
            panel.plot(curve.rtt_ms, curve.percentiles, alpha=1 if entry.point.valid else 0.45, **style)
        if not panel.lines:
            canvas.say(panel, "none was answered")
    samples: Keys = [(key(**style), canvas.flagged(entry)) for entry, style in styled]
    if len(percentiles := {source.summary.objective.percentile for source in sources}) == 1:
        (percentile,) = percentiles
        line = drawn.first.axhline(percentile, color=MUTED, lw=0.6, zorder=1)
        samples.append((line, f"{percentile:g}% must keep the bound"))
    canvas.add_legend(drawn.figure, samples + drawn.draw_bounds())
    return drawn.figure


_MAX_ROWS = 24
_NOUNS = {"groups": "group", "pools": "cloudlet", "nodes": "emulator node"}


def parts(
    sources: Sequence[Source], entries: Sequence[Entry], kind: PartKind, shown: TimingSet
) -> Chart | None:
    """None where no point has more than one."""
    divided = [entry for entry in entries if len(getattr(entry.point, kind)) > 1]
    if not divided:
        return None
    rows, omitted = list_parts(divided, kind, _MAX_ROWS)
    rows = [(entry, part) for entry, part in rows if shown.timings[0].applies(part)]
    if len(rows) < 2:
        return None
    caption = f"{describe_intervals(sources, divided)} {omitted}"
    name, title = shown.prefix + kind, f"{shown.title} by {_NOUNS[kind]}"
    return Chart(name, title, caption, lambda: _draw_parts(sources, rows, shown, several=len(entries) > 1))


def _draw_parts(
    sources: Sequence[Source], rows: Sequence[Part], shown: TimingSet, *, several: bool
) -> Figure:
    trips = TimeMarks(sources, shown, {"": [(row, *part) for row, part in enumerate(rows)]})
    drawn = trips.panels(0.85 + 0.25 * len(rows), "x")
    figure, marks, tail = drawn.figure, trips.marks, trips.tail
    canvas.name_rows(drawn.first, [f"{e.label}: {part.name}" if several else part.name for e, part in rows])
    for kind, panel in drawn.panels.items():
        draw_marks(panel, marks[kind, "", "p50"], along="y", colour=BLUE, marker="o", light=True, shift=3.5)
        draw_marks(panel, marks[kind, "", tail], along="y", colour=BLUE, marker="o", shift=-2)
        for mark in (mark for mark in marks[kind, "", tail] if not mark.measured):
            style = {"va": "center", "color": MUTED, "size": 7}
            panel.text(0.02, mark.position, "none answered", style, transform=panel.get_yaxis_transform())
    samples: Keys = [
        (key(color=BLUE, marker="o", ms=5, ls=""), tail),
        (key(color=canvas.paler(BLUE), marker="o", ms=3.6, ls=""), "median"),
    ]
    canvas.add_legend(figure, samples + drawn.draw_bounds() + mark_keys(trips.measured))
    return figure


_VERDICT_STYLES: dict[str, Style] = {
    "met": {"marker": "o", "color": BLUE, "ms": 5.5, "ls": ""},
    "missed": {"marker": "v", "color": VERMILION, "ms": 6, "ls": ""},
    "undecided": {"marker": "o", "color": MUTED, "mfc": "white", "ms": 5, "ls": ""},
    "not valid": NOT_VALID | {"ms": 6},
}


def search(name: str, source: Source, *, is_alone: bool) -> Chart | None:
    summary = source.summary
    capacity = summary.capacity or summary.best
    points = [point for point in summary.points if capacity and summary.capacity_at(point) is capacity]
    if not (capacity and points):
        return None
    title = "The search's path" if is_alone else f"The search of {source.name}"
    how = "The search adds users until the objective is missed, narrows the gap, and repeats at the edge."
    if summary.best:
        title += f" at {summary.best.label}"
        how = (
            "A search starts where that of a similar option ended, brackets the edge, and then repeats there."
        )
    caption = f"{how} Each run shows the verdict of all runs with as many users, taken together."
    return Chart(name, title, caption, lambda: _draw_search(capacity, points))


def _draw_search(capacity: Capacity, points: Sequence[PointSummary]) -> Figure:
    figure, (panel,) = canvas.panels(2.2)

    runs = sorted(
        (run.run, point.population_users, VERDICTS[point.objective_met] if run.valid else "not valid")
        for point in points
        for run in point.runs
    )
    panel.plot([run for run, *_ in runs], [users for _, users, _ in runs], color=MUTED, lw=0.6)
    samples: Keys = []
    for verdict, style in _VERDICT_STYLES.items():
        if chosen := [(run, users) for run, users, given in runs if given == verdict]:
            panel.plot(
                *zip(*chosen, strict=True), **style | {"ms": style["ms"] * (1 if len(runs) < 80 else 0.5)}
            )
            samples.append((key(**style), verdict))
    edges = (
        (capacity.users, "capacity: at least" if capacity.lower_bound else "capacity:", BLUE, "-"),
        (capacity.fails_at, "fails at", VERMILION, "--"),
    )
    for users, label, colour, dashes in edges:
        if users:
            line = panel.axhline(users, color=colour, ls=dashes, lw=0.8, zorder=1)
            samples.append((line, f"{label} {count_of(users, 'user')}"))
    if capacity.users and capacity.fails_at:
        panel.axhspan(capacity.users, capacity.fails_at, color="#eef3f8", lw=0, zorder=0)
    most = max(users for _, users, _ in runs)
    panel.set(xlabel="Run", ylabel="Users", ylim=(0, most * 1.1), xlim=(runs[0][0] - 0.6, runs[-1][0] + 0.6))
    panel.grid(True, axis="y")
    canvas.whole_numbers(panel, "x", 20)
    canvas.whole_numbers(panel, "y", 9)
    canvas.add_legend(figure, samples)
    return figure
