"""The figures of round trips: by point, as distributions, and by group, pool or node."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cloudletbench.results.summary import count_of
from cloudletbench_analysis.report.cells import KINDS
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    MARKERS,
    MUTED,
    Chart,
    key,
    plain,
)
from cloudletbench_analysis.report.charts.marks import (
    REACH,
    Arrangement,
    Mark,
    arrange,
    draw_marks,
    mark_keys,
    mark_of,
)
from cloudletbench_analysis.sources.entries import (
    Entry,
    Part,
    PartKind,
    count_parts,
    left_out,
    list_parts,
    most_relevant,
    tail_figure,
)
from cloudletbench_analysis.sources.source import Source

_MAX_WITH_INTERVALS = 120
_MAX_TICKS = 12


def round_trips(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart:
    arrangement, tail = arrange(entries), tail_figure(sources)
    caption = [
        f"The {tail} and, paler, the median of the frames that brought feedback, and of those that did not."
    ]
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
        caption.append("Long waits, lost frames, rewound or wrong steps and unserved users also miss it.")
    title = "Round trips" if arrangement.slots else "Round trips against users"
    return Chart("round-trips", title, " ".join(caption), lambda: _draw(sources, arrangement, tail))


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


def _draw(sources: Sequence[Source], arrangement: Arrangement, tail: str) -> Figure:
    figure, axes = canvas.panels(2.7, columns=2, sharey=True)
    marks = {
        (kind, label, name): [_mark(at, entry, kind, name, is_tail=name == tail) for at, entry in members]
        for kind in KINDS
        for label, members in arrangement.series.items()
        for name in ("p50", tail)
    }
    everything = [mark for series in marks.values() for mark in series]
    bounds = canvas.bounds_of(sources, (mark.value for mark in everything if mark.measured))
    extent = [value for mark in everything for value in mark.extent()]
    canvas.log_axis(axes[0], "y", [*extent, *(bound.milliseconds for bound in bounds)])
    axes[0].set_ylabel("Round trip (ms)")
    for panel, (kind, title) in zip(axes, KINDS.items(), strict=True):
        panel.set_title(f"{title} frames")
        panel.grid(True, axis="y")
        _position_axis(panel, arrangement)
        own = {(label, name): series for (of, label, name), series in marks.items() if of == kind}
        _draw_series(panel, arrangement, own, tail)
        _note_gaps(panel, [mark for label in arrangement.series for mark in own[label, tail]])
    samples: list[tuple[Artist, str]] = []
    if 1 < len(arrangement.series) <= len(COLOURS):
        for colour, marker, label in zip(COLOURS, MARKERS, arrangement.series, strict=False):
            samples.append((key(color=colour, marker=marker, ls=""), label or "sweep"))
    line = "-" if arrangement.connected else ""
    neutral = MUTED if samples else COLOURS[0]
    samples.append((key(color=neutral, marker="o", ms=5, ls=line), tail))
    samples.append((key(color=canvas.paler(neutral), marker="o", ms=3.6, lw=0.9, ls=line), "median"))
    capacity = sources[0].summary.capacity if len(sources) == 1 and arrangement.slots is None else None
    if capacity and capacity.users:
        label = f"capacity: {'at least ' if capacity.lower_bound else ''}{count_of(capacity.users, 'user')}"
        samples.append((axes[0].axvline(capacity.users, color=canvas.GREEN, lw=0.9, zorder=1), label))
    canvas.add_legend(figure, samples + canvas.draw_bounds(axes[0], "y", bounds) + mark_keys(everything))
    return figure


def _mark(position: int, entry: Entry, kind: str, figure: str, *, is_tail: bool) -> Mark:
    missed = entry.point.objective_met is False and is_tail and kind == "feedbackRich"
    return mark_of(position, entry.point, kind, figure, valid=entry.point.valid, missed=missed)


def _draw_series(
    panel: Axes, arrangement: Arrangement, marks: dict[tuple[str, str], list[Mark]], tail: str
) -> None:
    labels = list(arrangement.series)
    intervals = sum(map(len, arrangement.series.values())) <= _MAX_WITH_INTERVALS
    connected = arrangement.connected and len(labels) <= len(COLOURS)
    if len(labels) > len(COLOURS):
        marks = {("", name): [m for label in labels for m in marks[label, name]] for name in ("p50", tail)}
        labels = [""]
    # The sweep's series lie about their positions, and named points to the right of them.
    swept = min(sum(not members[0][1].point.name for members in arrangement.series.values()), len(labels))
    spacing = 4 if arrangement.slots is None else 7
    shifts = [(index - (swept - 1) / 2) * spacing for index in range(swept)]
    for _ in labels[swept:]:
        has_own_slot = arrangement.slots is not None or not shifts
        shifts.append(0 if has_own_slot else shifts[-1] + min(11, 22 / (len(labels) - swept)))
    for label, colour, marker, shift in zip(labels, COLOURS, MARKERS, shifts, strict=False):
        for name in ("p50", tail):
            draw_marks(
                panel,
                marks[label, name],
                along="x",
                colour=colour,
                marker=marker,
                connected=connected,
                light=name != tail,
                shift=shift - (0 if arrangement.connected or name == tail else 7),
                intervals=intervals,
            )


def _position_axis(panel: Axes, arrangement: Arrangement) -> None:
    panel.set_xlabel(plain(arrangement.axis))
    if (slots := arrangement.slots) is not None:
        places = range(0, len(slots), math.ceil(len(slots) / _MAX_TICKS))
        labels = [plain(slots[place], 110) for place in places]
        is_crowded = len(labels) * (max(map(canvas.text_width, labels)) + 5) > 215
        slant: dict[str, Any] = (
            {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        )
        panel.set_xticks(places, labels, **slant)
        panel.set_xlim(-0.5, len(slots) - 0.5)
        return
    users = sorted({position for members in arrangement.series.values() for position, _ in members})
    is_log = users[-1] > 30 * users[0] and users[len(users) // 2] < users[-1] / 3
    if is_log:
        canvas.log_axis(panel, "x", users)
        panel.grid(False, axis="x")
        return
    span = users[-1] - users[0]
    named = sum(bool(members[0][1].point.name) for members in arrangement.series.values())
    panel.set_xlim(users[0] - span * 0.1, users[-1] + span * (0.1 + 0.06 * min(named, 2)))
    if all(high - low >= span / _MAX_TICKS for low, high in itertools.pairwise(users)):
        panel.set_xticks(users)
    else:
        canvas.whole_numbers(panel, "x", 7)


def _note_gaps(panel: Axes, marks: Sequence[Mark]) -> None:
    gaps = sorted({mark.position for mark in marks if not mark.measured})
    if not any(mark.measured for mark in marks):
        canvas.say(panel, "none was answered")
        return
    for position in gaps if len(gaps) <= _MAX_TICKS else ():
        style = {"rotation": 90, "rotation_mode": "anchor", "va": "center", "color": MUTED, "size": 6.5}
        panel.text(position, 0.03, "none answered", style, transform=panel.get_xaxis_transform())


def distributions(sources: Sequence[Source], entries: Sequence[Entry]) -> Chart | None:
    shown = most_relevant([entry for entry in entries if entry.point.curves], len(COLOURS))
    if not shown:
        return None
    caption = "The share of answered frames that came back within each time. Lost frames are not among them. "
    caption += left_out(len(shown), len(entries))
    return Chart("distributions", "Distributions", caption, lambda: _draw_distributions(sources, shown))


def _draw_distributions(sources: Sequence[Source], entries: Sequence[Entry]) -> Figure:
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
    return Chart(kind, title, caption, lambda: _draw_parts(sources, rows, tail, several=len(entries) > 1))


def _draw_parts(sources: Sequence[Source], rows: Sequence[Part], tail: str, *, several: bool) -> Figure:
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
