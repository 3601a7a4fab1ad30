"""How the points of any sweep lie along an axis, and how a round trip is drawn with its interval."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.markers import CARETDOWN, CARETLEFT, CARETRIGHT, CARETUP
from matplotlib.transforms import ScaledTranslation

from cloudletbench.results.figures import value_at
from cloudletbench.results.labels import setting_name, short_paths
from cloudletbench.results.summary import Scope
from cloudletbench_analysis.report.cells import interval_of
from cloudletbench_analysis.report.charts.canvas import (
    MUTED,
    NOT_VALID,
    VERMILION,
    Keys,
    Style,
    TimePanels,
    Which,
    key,
    paler,
)
from cloudletbench_analysis.report.timings import Timing, TimingSet
from cloudletbench_analysis.sources.entries import Entry, tail_figure
from cloudletbench_analysis.summary.summarise import Source

_MISSED: Style = {"marker": "o", "ms": 10, "mfc": "none", "mec": VERMILION, "mew": 0.9, "ls": ""}
# An interval from two runs can span decades, and must not squeeze everything else flat.
REACH = 4
_Members = Sequence[tuple[int, Entry, Scope]]
"""Each with its position, and the figures to draw: the entry's own, or a part's."""


@dataclass(frozen=True)
class Mark:
    position: float
    value: float = math.nan
    """NaN, which matplotlib leaves out, where nothing was measured."""
    low: float | None = None
    high: float | None = None
    too_few: bool = False
    valid: bool = True
    missed: bool = False

    @property
    def measured(self) -> bool:
        return not math.isnan(self.value)


class TimeMarks:
    """The median and the tail of some times, for some series of points or of their parts."""

    def __init__(self, sources: Sequence[Source], shown: TimingSet, series: Mapping[str, _Members]) -> None:
        self.tail, self._sources, self._shown = tail_figure(sources), sources, shown
        self.marks = {
            (timing, label, name): [self._mark(*member, timing, name) for member in members]
            for timing in shown.timings
            for label, members in series.items()
            for name in ("p50", self.tail)
        }
        self.measured = [mark for marks in self.marks.values() for mark in marks if mark.measured]

    def panels(self, height: float, which: Which) -> TimePanels:
        values: defaultdict[Timing, list[float]] = defaultdict(list)
        extents: defaultdict[Timing, list[float]] = defaultdict(list)
        for (timing, *_), marks in self.marks.items():
            for m in (mark for mark in marks if mark.measured):
                values[timing].append(m.value)
                extents[timing] += [m.low or m.value / 1.15, m.high or m.value * 1.15]
        return TimePanels(height, which, self._sources, self._shown, values, extents)

    def _mark(self, position: int, entry: Entry, figures: Scope, timing: Timing, figure: str) -> Mark:
        field = f"{timing.path}.{figure}"
        if (value := value_at(figures, field)) is None:
            return Mark(position)
        missed = figures.objective_met is False and (timing, figure) == (self._shown.timings[0], self.tail)
        low, high = interval_of(figures, field, value, reach=REACH)
        return Mark(position, value, low, high, field in figures.too_few_samples, entry.point.valid, missed)


def draw_marks(
    axes: Axes,
    marks: Sequence[Mark],
    *,
    along: Which,
    colour: str,
    marker: str,
    connected: bool = False,
    light: bool = False,
    shift: float = 0,
    intervals: bool = True,
) -> None:
    """Positions run `along` one axis, moved by `shift` points. The other's limits must have been set."""
    right, up = (shift / 72, 0.0) if along == "x" else (0.0, -shift / 72)
    transform = axes.transData + ScaledTranslation(right, up, axes.figure.dpi_scale_trans)
    bottom, top = axes.get_ylim() if along == "x" else axes.get_xlim()
    size = (3.6 if light else 5) * (1 if intervals else 0.6)
    colour, layer = (paler(colour), 2.5) if light else (colour, 4)

    def plot(places: Sequence[tuple[float, float]], **style: Any) -> None:
        if places:
            positions, values = zip(*places, strict=True)
            pair = (positions, values) if along == "x" else (values, positions)
            style = {"color": colour, "zorder": layer} | style
            axes.plot(*pair, transform=transform, scalex=False, scaley=False, **style)

    def strokes(spans: Sequence[tuple[float, float, float]], **style: Any) -> None:
        plot([(at, end) for at, one, other in spans for end in (one, other, math.nan)], **style)

    measured = [mark for mark in marks if mark.measured]
    if connected:
        plot([(m.position, m.value if m.valid else math.nan) for m in marks], lw=0.9 if light else 1.3)
    if intervals:
        closed = [(m.position, m.value, end) for m in measured for end in (m.low, m.high) if end is not None]
        strokes(closed, lw=0.8)
        plot(
            [(at, end) for at, _, end in closed], ls="", marker="_" if along == "x" else "|", ms=size, mew=0.8
        )
        stub = (top / bottom) ** 0.075
        arrows = (CARETDOWN, CARETUP) if along == "x" else (CARETLEFT, CARETRIGHT)
        for side, factor, arrow in zip(("low", "high"), (1 / stub, stub), arrows, strict=True):
            spans = [(m.position, m.value, m.value * factor) for m in measured if getattr(m, side) is None]
            strokes(spans, lw=0.6)
            plot([(at, end) for at, _, end in spans], ls="", marker=arrow, ms=2.6, mew=0.5)
    for too_few, fill in ((False, colour), (True, "white")):
        places = [(mark.position, mark.value) for mark in measured if mark.too_few == too_few]
        plot(places, ls="", marker=marker, ms=size, mfc=fill, mew=0.9, zorder=layer + 1)
    plot([(mark.position, mark.value) for mark in measured if not mark.valid], **NOT_VALID | {"ms": size + 3})
    plot([(mark.position, mark.value) for mark in measured if mark.missed], **_MISSED | {"ms": size * 2})


def mark_keys(marks: Sequence[Mark]) -> Keys:
    """For the legend: the signs that these marks, which are measured, use."""
    signs: list[tuple[str, Style, Callable[[Mark], bool]]] = [
        ("objective missed", _MISSED | {"ms": 8}, lambda m: m.missed),
        ("too few samples", {"marker": "o", "ls": "", "color": MUTED, "mfc": "white"}, lambda m: m.too_few),
        ("not valid", NOT_VALID | {"ms": 6}, lambda m: not m.valid),
    ]
    return [(key(**style), name) for name, style, has in signs if any(map(has, marks))]


@dataclass(frozen=True)
class Arrangement:
    axis: str
    slots: list[str] | None
    """The labels of the positions 0, 1, 2 and so on. None where a position is a number of users."""
    series: dict[str, list[tuple[int, Entry]]]
    """By label, each in order of position."""
    connected: bool = True


def arrange(entries: Sequence[Entry]) -> Arrangement:
    """By users if they are swept, else by the longest axis. The other axes and named points make series."""
    if all(entry.point.option for entry in entries) and not any(entry.group for entry in entries):
        return Arrangement("Users", None, _series([(e.point.population_users, e) for e in entries], []))
    swept = [entry for entry in entries if not entry.point.name]
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for entry in swept:
        for path, setting in entry.settings.items():
            values[path][setting] = None
    varying = [path for path in values if len(values[path]) > 1]
    is_each_alone = len({entry.source for entry in entries}) == len(entries)
    if len({entry.point.population_users for entry in swept}) > 1 and not is_each_alone:
        return Arrangement("Users", None, _series([(e.point.population_users, e) for e in entries], varying))
    if is_each_alone or not varying:
        series = {"": list(enumerate(entries))}
        return Arrangement("", [entry.label for entry in entries], series, connected=False)
    path = max(varying, key=lambda path: len(values[path]))
    name = setting_name(short_paths(values)[path])

    def slot(entry: Entry) -> str:
        if entry.point.name or path not in entry.settings:
            return entry.point.name or "as written"
        value, words = entry.point.parameters[path], entry.settings[path]
        # The axis names the setting already.
        return words if isinstance(value, dict | list) else words.removeprefix(f"{name}=")

    order = sorted(entries, key=lambda entry: bool(entry.point.name) or path not in entry.settings)
    slots = {label: place for place, label in enumerate(dict.fromkeys(map(slot, order)))}
    others = [other for other in varying if other != path]
    placed = [(slots[slot(entry)], entry) for entry in entries]
    return Arrangement(name, list(slots), _series(placed, others))


def _series(placed: list[tuple[int, Entry]], paths: Sequence[str]) -> dict[str, list[tuple[int, Entry]]]:
    series = defaultdict(list)
    for position, entry in sorted(placed, key=lambda member: bool(member[1].point.name)):
        settings = ", ".join(entry.settings[path] for path in paths if path in entry.settings)
        series[entry.prefixed(entry.point.option or entry.point.name or settings)].append((position, entry))
    return {label: sorted(members, key=lambda member: member[0]) for label, members in series.items()}
