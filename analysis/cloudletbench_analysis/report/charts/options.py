"""The figure that a choice among options is made from: capacity against accuracy, or else against price."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cloudletbench.results.accuracy import accuracy_name
from cloudletbench.results.formatting import format_price
from cloudletbench.results.summary import OptionCapacity, Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report.capacity_cells import describe_users
from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    NOT_VALID,
    VERMILION,
    Chart,
    Keys,
    Style,
    key,
    plain,
)
from cloudletbench_analysis.report.charts.labels import Place, label_marks
from cloudletbench_analysis.sources.entries import left_out
from cloudletbench_analysis.summary.decision import Tradeoff, ranked, traded, tradeoff_of
from cloudletbench_analysis.summary.messages import all_converse, worded
from cloudletbench_analysis.summary.summarise import Source

_MAX_LABELS, _MAX_BARS = 20, 30
_GREY = "#98a2af"
_DOT: Style = {"marker": "o", "ms": 6.5, "mew": 1.1, "ls": "", "zorder": 5, "clip_on": False}
_KINDS: dict[str, Style] = {
    "on the frontier": _DOT | {"color": BLUE},
    "behind it": _DOT | {"color": _GREY},
    "even one user misses": _DOT | {"color": VERMILION, "marker": "v"},
}
_BEST: Style = _DOT | {"ms": 12.5, "mfc": "none", "color": GREEN, "mew": 1.3}
_HOLLOW: Style = {"mfc": "white"}
_WHISKER: Style = {"color": _GREY, "lw": 0.7, "zorder": 3}
_ARROW, _BELOW_THE_BOUND = 0.07, 0.4
"""Shares of an axis."""


def options_chart(name: str, source: Source, *, is_alone: bool) -> Chart | None:
    summary = source.summary
    options, tradeoff = ranked(summary.capacities), tradeoff_of(summary.capacities)
    known = [
        option for option in options if option.users is not None and traded(option, tradeoff) is not None
    ]
    if not known:
        return None
    score = accuracy_name(summary.scoring)
    title = {
        "accuracy": f"Capacity against {score}",
        "price": "Capacity against price",
        None: "Capacity by option",
    }
    caption = ["An option's capacity is the most users that met the objective."]
    if tradeoff == "accuracy":
        caption.append(
            f"Timely {score} is taken at that number, or with one user where even one misses; a late, lost "
            f"or skipped frame scores 0. Sideways whiskers are its {summary.confidence * 100:g}% intervals."
        )
    if tradeoff:
        better = f"higher {score}" if tradeoff == "accuracy" else "a lower price"
        caption.append(f"The frontier has the options that no other beats in both more users and {better}.")
    if summary.ranged:
        caption.append("Whiskers along the users are the predictions' ranges.")
    if unknown := len(options) - len(known):
        caption.append(f"Left out, for a figure that is not known: {count_of(unknown, 'option')}.")
    if tradeoff and len(known) > _MAX_LABELS:
        caption.append(f"Only {_MAX_LABELS} options are named.")
    caption.append("" if tradeoff else left_out(_MAX_BARS, len(known), "options"))
    return Chart(
        name,
        title[tradeoff] + ("" if is_alone else f" of {source.name}"),
        worded(" ".join(caption), conversations=all_converse(summary.points)),
        lambda: _draw_tradeoff(summary, known, tradeoff) if tradeoff else _draw_bars(known[:_MAX_BARS]),
    )


def _kind(option: OptionCapacity) -> str:
    return "on the frontier" if option.frontier else "behind it" if option.users else "even one user misses"


def _draw_tradeoff(summary: Summary, options: Sequence[OptionCapacity], tradeoff: Tradeoff) -> Figure:
    figure, (panel,) = canvas.panels(3.5)
    places = {option.index: (traded(option, tradeoff) or 0.0, float(option.users or 0)) for option in options}
    top = max(1, *(max(option.users or 0, (option.interval or (0, 0))[1] or 0) for option in options))
    panel.set(ylabel="Capacity (users)", ylim=(-0.09 * top, 1.16 * top))
    canvas.whole_numbers(panel, "y", 9)
    panel.grid(True, axis="y")
    values = [x for x, _ in places.values()]
    bounds, lines = (
        _accuracy_axis(panel, summary, values) if tradeoff == "accuracy" else _price_axis(panel, values)
    )
    worst = (
        panel.get_xlim()[1] if tradeoff == "price" else summary.objective.min_accuracy or panel.get_xlim()[0]
    )
    lines.append(_draw_frontier(panel, [places[o.index] for o in options if o.frontier], worst))
    for option in options:
        lines += _draw_option(panel, option, places[option.index], has_interval=tradeoff == "accuracy")
    canvas.add_legend(figure, _keys(options) + bounds)
    named = sorted(options, key=lambda option: (not option.best, not option.frontier))[:_MAX_LABELS]
    labels = [(places[option.index], plain(option.label, 130), _label_style(option)) for option in named]
    label_marks(figure, panel, labels, list(places.values()), lines)
    return figure


def _accuracy_axis(panel: Axes, summary: Summary, values: Sequence[float]) -> tuple[Keys, list[list[Place]]]:
    """Gives the bound's key and its line."""
    label, bound = f"Timely {accuracy_name(summary.scoring)}", summary.objective.min_accuracy
    spanned = [*values, *filter(None, [bound])]
    low, high = min(spanned), max(spanned)
    margin = max(0.005, 0.08 * (high - low))
    ranges = [(low - margin, high + 2 * margin)]
    if bound and bound < high and bound - low > high - bound:
        # The choice is among those above the bound, which the others would push into a corner.
        ranges = [(low - 0.14 * (bound - low), bound), (bound, high + max(0.005, 0.25 * (high - bound)))]
        (left, _), (_, right) = ranges
        squeeze = _BELOW_THE_BOUND / (1 - _BELOW_THE_BOUND) * (right - bound) / (bound - left)
        if squeeze < 1:
            panel.set_xscale("function", functions=(_bent(bound, squeeze), _bent(bound, 1 / squeeze)))
            label += f" (compressed below {bound * 100:g}%)"
    ticks: list[float] = []
    for (left, right), most in zip(ranges, (10,) if len(ranges) == 1 else (5, 6), strict=True):
        own = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(left, right)
        # Next to the bend there is room for one tick only.
        end = right - 0.12 * (right - left) if right == bound else min(right, 1)
        ticks += [tick for tick in own if round(max(left, 0), 9) <= round(tick, 9) <= end]
    panel.set_xticks(ticks, [f"{round(tick * 100, 6) + 0:g}%" for tick in ticks])
    panel.set(xlabel=label, xlim=(ranges[0][0], ranges[-1][1]))
    if not bound:
        return [], []
    panel.axvspan(ranges[0][0], bound, color=VERMILION, alpha=0.05, lw=0, zorder=0)
    line = panel.axvline(bound, color=VERMILION, lw=0.9, ls=(0, (5, 2.5)), zorder=2)
    return [(line, f"minAccuracy, {bound * 100:g}%")], [[(bound, y) for y in panel.get_ylim()]]


def _bent(at: float, slope: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: np.where(values < at, at + (values - at) * slope, values)


def _price_axis(panel: Axes, values: Sequence[float]) -> tuple[Keys, list[list[Place]]]:
    panel.set(xlabel="Price per hour", xlim=(0, 1.15 * max(values) or 1))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: format_price(tick)))
    return [], []


def _draw_frontier(panel: Axes, places: Sequence[Place], worst: float) -> list[Place]:
    """As steps, since nothing between two options was measured. What lies under them is beaten, as far as
    the `worst` end of the axis."""
    if not places:
        return []
    steps: list[Place] = []
    x = worst
    for place in sorted(set(places), key=lambda place: -place[1]):
        steps += [(x, place[1]), place]
        x = place[0]
    panel.fill(*zip(*steps, (x, 0), (steps[0][0], 0), strict=True), color=BLUE, alpha=0.07, lw=0, zorder=1)
    panel.plot(*zip(*steps[1:], strict=True), color=BLUE, lw=1.2, zorder=4)
    return steps[1:]


def _draw_option(
    panel: Axes, option: OptionCapacity, place: Place, *, has_interval: bool
) -> list[list[Place]]:
    """Gives the lines that it drew."""
    (x, users), style, lines = place, _KINDS[_kind(option)], []
    low, high = option.timely_interval or (None, None)
    if has_interval and low is not None and high is not None:
        lines.append([(low, users), (high, users)])
    fewest, most = option.interval or (users, users)
    if fewest != users or (most or 0) > users:
        lines.append([(x, fewest), (x, most or users)])
    for line in lines:
        panel.plot(*zip(*line, strict=True), **_WHISKER)
    if option.lower_bound or most is None:
        bottom, top = panel.get_ylim()
        lines.append([place, (x, users + _ARROW * (top - bottom))])
        panel.plot(
            *zip(*lines[-1], strict=True), color=style["color"], lw=0.9, marker="^", ms=3.5, markevery=[1]
        )
    panel.plot(x, users, **style if option.supported else style | _HOLLOW)
    for holds, sign in ((option.best, _BEST), (not option.valid, NOT_VALID)):
        if holds:
            panel.plot(x, users, **sign)
    return lines


def _keys(options: Sequence[OptionCapacity]) -> Keys:
    kinds = {_kind(option) for option in options}
    signs: list[tuple[str, Style, bool]] = [
        ("best", _BEST | {"ms": 9}, any(option.best for option in options)),
        *((name, style | {"ms": 5.5}, name in kinds) for name, style in _KINDS.items()),
        (
            "too few runs to be sure",
            _DOT | {"ms": 5.5, "color": MUTED, "mfc": "white"},
            not all(o.supported for o in options),
        ),
        (
            "may be higher",
            {"marker": "^", "ms": 4, "color": MUTED, "ls": ""},
            any(o.lower_bound for o in options),
        ),
        ("not valid", NOT_VALID | {"ms": 6}, not all(option.valid for option in options)),
    ]
    return [(key(**style), name) for name, style, is_used in signs if is_used]


def _label_style(option: OptionCapacity) -> Style:
    return {
        "color": INK if option.frontier or option.best else MUTED,
        "weight": "bold" if option.best else "normal",
    }


def _draw_bars(options: Sequence[OptionCapacity]) -> Figure:
    figure, (panel,) = canvas.panels(0.7 + 0.24 * len(options))
    canvas.name_rows(panel, [option.label for option in options])
    ends = [max(option.users or 0, (option.interval or (0, 0))[1] or 0) for option in options]
    for row, (option, end) in enumerate(zip(options, ends, strict=True)):
        panel.barh(row, option.users or 0, 0.62, color=BLUE if option.best else _GREY)
        if option.interval:
            panel.plot((option.interval[0], end), (row, row), color=INK, lw=0.7)
        doubt = "" if option.supported else ", too few runs to be sure"
        text = describe_users(option) + (doubt if option.valid else ", not valid")
        panel.annotate(
            text, (end, row), (4, 0), textcoords="offset points", va="center", size=7, in_layout=False
        )
    panel.set(xlabel="Capacity (users)", xlim=(0, 1.45 * max(1, *ends)))
    canvas.whole_numbers(panel, "x")
    panel.grid(True, axis="x")
    canvas.add_legend(figure, [(Patch(color=BLUE), "best")] if options[0].best else [])
    return figure
