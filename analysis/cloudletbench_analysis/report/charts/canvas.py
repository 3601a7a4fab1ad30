"""What the figures share: their look, their axes, and how they become SVG or PDF."""

import contextlib
import io
import itertools
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from cloudletbench.results.marks import origin_of
from cloudletbench.text.display import printable, shortened
from cloudletbench_analysis.report.timings import RICH, Timing, TimingSet
from cloudletbench_analysis.sources.entries import Entry
from cloudletbench_analysis.summary.summarise import Source

FileFormat = Literal["svg", "pdf"]
Which = Literal["x", "y"]
Style = dict[str, Any]
Keys = list[tuple[Artist, str]]
"""For a legend: each sample with its label."""

WIDTH = 7.0
"""Inches: the two columns of a paper."""
INK, MUTED, FAINT = "#1b2430", "#596473", "#e3e7ec"
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes do so without colour.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, INK)
MARKERS = ("o", "s", "^", "D", "v", "P")
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2.5, 2)), (0, (8, 1.5)))
LINES: list[Style] = [{"color": colour, "ls": ls} for colour, ls in zip(COLOURS, _DASHES, strict=True)]
NOT_VALID: Style = {"marker": "x", "color": "black", "ms": 8, "mew": 1.1, "ls": "", "zorder": 6}

_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # A name may have a $ in it.
    "text.hinting": "no_hinting",  # Or labels are measured narrower than they are drawn.
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
    **{f"{axis}tick.{name}": v for axis in "xy" for name, v in (("major.size", 2.5), ("major.width", 0.6))},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
}
_NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",)}
_TICKS = {1: (1, 1.5, 2, 3, 5, 7), 2.2: (1, 2, 5), 3.6: (1, 3), math.inf: (1,)}
"""In each decade, by how many decades an axis spans at most."""
_LEGEND_POINTS, _KEY_POINTS = 510, 28


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its file."""
    title: str
    caption: str
    draw: Callable[[], Figure]
    mark: str = ""
    """Printed on the figure itself, which may be copied without its caption."""

    def marked(self, sources: Sequence[Source]) -> "Chart":
        """As simulated, or as a stand-in's, where some of its sources are."""
        origins = {source.name: origin for source in sources if (origin := origin_of(source.summary))}
        if len(origins) == len(sources) and len(set(origins.values())) == 1:
            mark = next(iter(origins.values())).capitalize()
        else:
            mark = "; ".join(f"{name}: {origin}" for name, origin in origins.items())
        return replace(self, mark=mark, caption=f"{mark}. {self.caption}") if mark else self

    def render(self, file_format: FileFormat) -> bytes:
        """The same results give the same bytes."""
        content = io.BytesIO()
        with _house_style(self.name, file_format):
            figure = self.draw()
            if self.mark:
                figure.set_figheight(figure.get_figheight() + 0.18)
                figure.suptitle(
                    plain(self.mark, 440), x=0.995, ha="right", color=VERMILION, size=8, weight="bold"
                )
            # Laid out here, since savefig would draw everything twice to do it.
            lay_out(figure)
            blank = dict.fromkeys(_NO_METADATA[file_format])
            figure.savefig(content, format=file_format, dpi=220, metadata=blank)
        return content.getvalue()

    def inline(self) -> Markup:
        svg = self.render("svg").decode()
        # Every figure numbers its groups alike, and a page must not repeat an id.
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") + len("<svg") :])
        svg = re.sub(r">\s*\n\s*<", "><", svg)
        return Markup('<svg role="img" aria-label="{}"').format(self.title) + Markup(svg)


@contextlib.contextmanager
def _house_style(name: str, file_format: FileFormat) -> Iterator[None]:
    defaults: dict[Any, Any] = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"
    }
    with matplotlib.rc_context(defaults | _STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
        if file_format == "svg":  # There the viewer's fonts draw the text.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def lay_out(figure: Figure) -> None:
    ConstrainedLayoutEngine(wspace=0.04, w_pad=0.06).execute(figure)


def panels(height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def plain(text: str, points: float = 190) -> str:
    """On one line, and no wider than that."""
    label = shortened(" ".join(printable(text).split()), 100)
    while len(label) > 1 and (width := text_width(label)) > points:
        label = shortened(label, max(1, int(len(label) * points / width)))
    return label


def wrapped(text: str, points: float) -> str:
    """Whole, on up to three lines of that width. Empty where it does not fit."""
    lines: list[str] = []
    for word in printable(text).split():
        if lines and text_width(f"{lines[-1]} {word}") <= points:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines) if len(lines) <= 3 and all(text_width(line) <= points for line in lines) else ""


def text_width(text: str) -> float:
    """In points."""
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(), ismath=False)[0])


def paler(colour: str) -> str:
    red, green, blue = (0.42 + 0.58 * channel for channel in to_rgb(colour))
    return to_hex((red, green, blue))


def key(**style: Any) -> Line2D:
    """A sample for a legend."""
    return Line2D([], [], **style)


def add_legend(figure: Figure, samples: Keys) -> None:
    """Under the panels, for which the figure grows."""
    if not samples:
        return
    labels = [plain(label, 220) for _, label in samples]
    widths = np.array([text_width(label) + _KEY_POINTS for label in labels])

    def fits(columns: int) -> bool:
        return bool(sum(column.max() for column in np.array_split(widths, columns)) <= _LEGEND_POINTS)

    rows = next(n for n in range(1, len(labels) + 1) if fits(math.ceil(len(labels) / n)))
    figure.set_figheight(figure.get_figheight() + 0.15 * rows)
    columns = math.ceil(len(labels) / rows)
    figure.legend([sample for sample, _ in samples], labels, loc="outside lower center", ncols=columns)


def log_axis(axes: Axes, which: Which, values: Iterable[float]) -> None:
    """Spans the values, with ticks written as plain numbers."""
    known = [value for value in values if 0 < value < math.inf] or [1.0, 1000.0]
    margin = max(1.25, (max(known) / min(known)) ** 0.07)
    low, high = min(known) / margin, max(known) * margin
    decades = math.log10(high / low)
    steps = next(steps for most, steps in _TICKS.items() if decades < most)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1, math.ceil(decades / 9))
    ticks = [tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high]
    axes.set(**{f"{which}scale": "log"})
    axes.set(**{f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_ticks(ticks)
    axis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:,.10g}"))
    axis.set_minor_locator(NullLocator())
    axis.grid(True)


def whole_numbers(axes: Axes, which: Which, most: int = 10) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [plain(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    for panel in axes.figure.axes:
        panel.tick_params(axis="y", length=0)


def say(axes: Axes, text: str) -> None:
    """In a panel that has nothing to show."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=MUTED, style="italic")


class TimeAxis:
    """Milliseconds, with every bound on that time, and each unusable one that the values come near enough."""

    def __init__(
        self, which: Which, sources: Sequence[Source], values: Sequence[float], timing: Timing = RICH
    ) -> None:
        objectives = [source.summary.objective for source in sources]
        unusable: set[float] = set()
        if timing.users == "task":
            objectives = [o for o in objectives if o.has_tasks]
            unusable = {o.unusable_ms for o in objectives if max(values, default=0) > o.flawless_ms}
        bounds = {bound for objective in objectives for bound in timing.bounds(objective) if bound}
        self._bounds = {timing.bound_name: sorted(bounds), "unusable bound": sorted(unusable - bounds)}
        self._which, self._values = which, values

    def span(self, axes: Axes, extent: Sequence[float] | None = None) -> None:
        """The bounds and the `extent`, which by default is the values."""
        log_axis(axes, self._which, itertools.chain(extent or self._values, *self._bounds.values()))

    def draw_bounds(self, axes: Axes) -> Keys:
        line = axes.axvline if self._which == "x" else axes.axhline
        samples: Keys = []
        for (name, times), dashes in zip(self._bounds.items(), ((0, (5, 2.5)), (0, (1, 1.5))), strict=True):
            style: Style = {"color": VERMILION, "lw": 0.9, "ls": dashes, "zorder": 2}
            for time in times:
                line(time, **style)
            if times:
                samples.append((key(**style), f"{name}, {' and '.join(f'{t:,g}' for t in times)} ms"))
        return samples


class TimePanels:
    """A figure with a panel for each of some times, whose axis spans its values and its bounds."""

    def __init__(
        self,
        height: float,
        which: Which,
        sources: Sequence[Source],
        shown: TimingSet,
        values: Mapping[Timing, Sequence[float]],
        extents: Mapping[Timing, Sequence[float]] | None = None,
    ) -> None:
        self.figure, axes = panels(
            height, columns=len(shown.timings), sharey=shown.shares_axis or which == "x"
        )
        self.panels, self.first = dict(zip(shown.timings, axes, strict=True)), axes[0]
        self._bounded: list[tuple[TimeAxis, Axes]] = []
        for timing, panel in self.panels.items():
            alike = shown.timings if shown.shares_axis else (timing,)
            axis = TimeAxis(which, sources, [value for each in alike for value in values[each]], alike[0])
            axis.span(panel, [end for each in alike for end in (extents or values)[each]])
            panel.set_title(timing.title if len(axes) > 1 else "")
            if timing is alike[0] or which == "x":
                panel.set(**{f"{which}label": timing.label})
            self._bounded += [(axis, panel)] if timing is alike[0] else []

    def draw_bounds(self) -> Keys:
        return [sample for axis, panel in self._bounded for sample in axis.draw_bounds(panel)]


def flagged(entry: Entry) -> str:
    return entry.label if entry.point.valid else f"{plain(entry.label, 140)} (not valid)"
