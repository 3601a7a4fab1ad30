"""How numbers and verdicts are written in tables. What was not measured is a dash, never a zero."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cloudletbench.results.figures import Figures, FrameKind, Interval, spread_at, value_at
from cloudletbench.results.formatting import format_ms, format_value
from cloudletbench.results.metric_kinds import Metric, Trend
from cloudletbench.results.summary import VERDICTS
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.sources.entries import Entry, left_out

KINDS = {"feedbackRich": "Feedback-rich", "feedbackPoor": "Feedback-poor"}


@dataclass(frozen=True)
class Cell:
    text: str
    details: tuple[str, ...] = ()
    """Lines of small print."""
    style: str = ""
    """Classes of report.css."""
    tooltip: str = ""

    def __str__(self) -> str:
        return self.text


Value = str | Cell
Row = Sequence[Value]


class Table:
    def __init__(self, headings: Sequence[str], rows: Iterable[Row], remark: str = "") -> None:
        """A heading that starts with # is that of a column of numbers. `remark` ends the note below."""
        self.headings, self.remark = headings, remark
        self.rows = [list(zip(headings, row, strict=True)) for row in rows]

    def __bool__(self) -> bool:
        return bool(self.rows)


def cut_table(headings: Sequence[str], rows: Sequence[Row], most: int, noun: str = "rows") -> Table:
    return Table(headings, rows[:most], left_out(most, len(rows), noun))


def numbers(headings: Iterable[str]) -> list[str]:
    return [f"#{heading}" for heading in headings]


def detailed(value: Value, *details: str | None) -> Cell:
    cell = value if isinstance(value, Cell) else Cell(value)
    return replace(cell, details=(*cell.details, *filter(None, details)))


def frames_of(figures: Figures, kind: str) -> FrameKind:
    return figures.feedback_rich if kind == "feedbackRich" else figures.feedback_poor


def point_name(entry: Entry, part: str | None = None) -> Cell:
    return detailed(entry.label, part, None if entry.point.valid else "not valid")


def point_with_runs(entry: Entry) -> Cell:
    runs = count_of(
        sum(run.counted for run in entry.point.runs), "pilot run" if entry.point.only_pilots else "run"
    )
    settings = entry.settings.values() if entry.point.name else ()
    return detailed(entry.label, shortened(", ".join([runs, *settings]), 200))


def missing(reason: str | None = None) -> Cell:
    return Cell("\N{EM DASH}", style="missing", tooltip=reason or "not measured")


def number(value: float | None, form: str, reason: str | None = None) -> Value:
    return missing(reason) if value is None else format(value, form)


def milliseconds(value: float | None, reason: str | None = None) -> Value:
    if value is None:
        return missing(reason)
    return f"{value:.2g}" if 0 < abs(value) < 1 else format_ms(value)


def percent(share: float | None, reason: str | None = None) -> Value:
    if share is None:
        return missing(reason)
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def share_of(bad: int | None, total: int | None) -> Cell:
    if bad is None or total is None:
        return missing("it was not recorded")
    return detailed(percent(bad / total if total else None, "there were none"), f"{bad:,} of {total:,}")


def interval_of(figures: Figures, field: str, value: float, *, reach: float) -> Interval:
    """A side that is more than `reach` times off is as good as open."""
    low, high = (
        side if side is not None and value / reach <= side <= value * reach else None
        for side in figures.intervals.get(field, (None, None))
    )
    return low, high


def round_trip(figures: Figures, kind: str, figure: str) -> Cell:
    return time_cell(figures, f"{kind}.rttMs", figure)


def time_cell(figures: Figures, path: str, figure: str) -> Cell:
    """One figure of a spread, with its interval."""
    field = f"{path}.{figure}"
    if (value := value_at(figures, field)) is None:
        return missing(figures.unavailable.get(path))
    mark = "†" if field in figures.too_few_samples else ""
    sides = interval_of(figures, field, value, reach=100)
    return detailed(f"{milliseconds(value)}{mark}", span(sides, format_ms))


def median_cell(figures: Figures, path: str, decimals: int) -> Cell:
    if (spread := spread_at(figures, path)) is None:
        return missing(figures.unavailable.get(path))
    name, tail = ("p95", spread.p95) if spread.count >= 20 else ("most", spread.max)
    return detailed(f"{spread.p50:,.{decimals}f}", f"{name} {tail:,.{decimals}f}")


def span(sides: Iterable[float | None], written: Callable[[float], str]) -> str:
    text = " to ".join("?" if side is None else written(side) for side in sides)
    return "too wide to tell" if text == "? to ?" else text


def metric_cell(figures: Figures, metric: Metric, tail: str) -> Cell:
    """Of a Trend, the median and the `tail` percentile."""
    if (own := value_at(figures, metric.path)) is None:
        return missing(figures.unavailable.get(metric.path))
    field = f"{metric.path}.p50" if isinstance(metric, Trend) else metric.path
    written = partial(format_value, unit=metric.unit)
    cell = detailed(written(value_at(figures, field)), span(figures.intervals.get(field, ()), written))
    if not isinstance(metric, Trend):
        return cell
    mark = "†" if f"{metric.path}.{tail}" in figures.too_few_samples else ""
    return detailed(cell, f"{tail} {written(value_at(own, tail))}{mark}")


def verdict(met: bool | None, *, valid: bool) -> Cell:
    return badge(VERDICTS[met], met) if valid else badge("not valid", False)


def badge(text: str, good: bool | None) -> Cell:
    """With a sign, for readers and printers without colour."""
    sign, mood = {True: ("✓", "good"), False: ("✗", "bad"), None: ("?", "open")}[good]
    return Cell(f"{sign} {text}", style=f"badge {mood}")
