"""The look of the tables that end a run, and those of a run on the device."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.measure import Measurement, measure_renderables
from rich.table import Column, Table
from rich.text import Text

from cloudletbench.results.adaptation import AdaptationFigures
from cloudletbench.results.summary import PointSummary, Summary
from cloudletbench_analysis.summary import device_messages
from cloudletbench_analysis.summary.compression import (
    HEADINGS,
    PRUNING_HEADINGS,
    compare_with_float,
    compare_with_whole,
)
from cloudletbench_analysis.summary.device_messages import (
    Measured,
    figure_text,
    format_figure,
    format_interval,
)


def figure_table(names: Sequence[str], numbers: Sequence[str], title: str | None = None) -> Table:
    """Names fold to fit the terminal, and numbers never do."""
    table = Table(
        title=title,
        title_justify="left",
        title_style="dim",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        header_style="dim",
        min_width=len(title or "") + 2,
    )
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def fitted(table: Table, console: Console) -> Iterator[Table]:
    """The table, or else its columns over several, so that no word of a name is broken to make room."""
    names = [column for column in table.columns if not column.no_wrap]
    figures = [column for column in table.columns if column.no_wrap]
    unbounded = console.options.update(width=10_000)

    def widths(column: Column) -> Measurement:
        return measure_renderables(console, unbounded, [column.header, *column.cells])

    def least(column: Column) -> int:
        if column.no_wrap:
            return widths(column).maximum
        # The indent of a part's name stays with its first word.
        words = (word for cell in (column.header, *column.cells) for word in re.findall(r" *\S+", str(cell)))
        return min(max(map(cell_len, words), default=1), console.width // (len(names) + 1))

    if console.measure(table, options=unbounded).maximum <= console.width:
        yield table
        return
    room = console.width - 1 - sum(least(column) + 1 for column in names)
    if sum(least(column) + 1 for column in figures) > room:
        figures = [c for c in figures if "\n" in str(c.header) or set(map(str, c.cells)) - {"", "-"}]
    # A verdict stays beside the first figures.
    batches = [[column for column in figures if column.header == "Objective"]]
    figures = [column for column in figures if column.header != "Objective"]
    for _, together in itertools.groupby(_under_headings(figures), key=lambda each: each[0]):
        columns = [column for _, column in together]
        if batches[-1] and sum(least(column) + 1 for column in (*batches[-1], *columns)) > room:
            batches.append([])
        batches[-1] += columns
    for number, batch in enumerate(batches):
        part = figure_table([], [], None if number else cast(str | None, table.title))
        part.padding, part.min_width = 0, None  # Names need the room more than the gaps do.
        spare = max(room - sum(least(column) + 1 for column in batch), 0) // max(len(names), 1)
        kept = [column for column in table.columns if not column.no_wrap or any(column is c for c in batch)]
        for column in kept:
            width = None if column.no_wrap else min(least(column) + spare, widths(column).maximum)
            part.columns.append(replace(column.copy(), width=width, _index=len(part.columns)))
        for row, cells in zip(table.rows, zip(*(column.cells for column in kept), strict=True), strict=True):
            part.add_row(*cells, style=row.style)
        if batch is batches[-1]:
            part.caption, part.caption_justify, part.caption_style = table.caption, "left", "dim"
        yield part


def _under_headings(columns: Sequence[Column]) -> Iterator[tuple[int, Column]]:
    """Numbered so that one whose first line is empty stays with the one before it."""
    number = 0
    for column in columns:
        number += not str(column.header).startswith("\n")
        yield number, column


def format_score(score: float | None) -> str:
    return "-" if score is None else f"{score:.1%}"


_MAX_ROWS = 40
_SCORES = {"source": "Source", "before": "Before", "after": "After", "forgetting": "Forgot"}
_COSTS = {"use.seconds": "Time", "use.peakMemoryBytes": "Memory", "use.energyJoules": "Energy"}


def device_tables(summary: Summary) -> Iterator[Table]:
    measured = device_messages.measured_points(summary.points)[:_MAX_ROWS]
    for metric in dict.fromkeys(device.metric for _, device in measured):
        alike = [one for one in measured if one.device.metric == metric]
        yield _scores(alike, metric)
        if others := device_messages.other_scores(alike[0].device):
            table = figure_table(
                ["Point"], ["\n".join(name.rsplit(" ", 1)) for name in others.values()], "Other means (%)"
            )
            for point, device in alike:
                table.add_row(Text(point.label), *(figure_text(device, field) for field in others))
            yield table
        if rows := list(_differences(alike, summary))[:_MAX_ROWS]:
            title = f"Paired differences in {device_messages.metric_name(metric)} (points)"
            table = figure_table(
                ["Point", "Against"], ["Change", f"{summary.confidence:.0%} interval"], title
            )
            for row in rows:
                table.add_row(*row)
            yield table


_MAX_COMPRESSED = 10


def pruning_tables(points: Sequence[PointSummary]) -> Iterator[Table]:
    """One, or none where no model was pruned."""
    found = [(point, rows) for point in points if (rows := compare_with_whole(point))][:_MAX_COMPRESSED]
    if found:
        yield _beside("whole", PRUNING_HEADINGS, found)


def quantisation_tables(points: Sequence[PointSummary]) -> Iterator[Table]:
    """One, or none where no model was quantised."""
    found = [(point, own) for point in points if (own := compare_with_float(point))][:_MAX_COMPRESSED]
    if found:
        table = _beside("float", HEADINGS, [(point, own.rows) for point, own in found])
        table.caption = "\n".join(dict.fromkeys(own.description for _, own in found))
        table.caption_justify, table.caption_style = "left", "dim"
        yield table


def _beside(
    model: str, headings: Sequence[str], found: Sequence[tuple[PointSummary, Sequence[Sequence[str]]]]
) -> Table:
    wrapped = ["\n".join(heading.rsplit(" ", 1)) for heading in headings]
    table = figure_table(["Point"], wrapped, f"Beside the {model} model, with scores (%) before adapting")
    for point, rows in found:
        table.add_row(Text(point.label))
        for name, *cells in rows:
            table.add_row(f"  {name}", *cells)
    return table


def device_notes(summary: Summary) -> Iterator[str]:
    measured = device_messages.measured_points(summary.points)
    if len(measured) > _MAX_ROWS:
        yield f"{len(measured) - _MAX_ROWS:,} more points are in summary.json."
    for name in dict.fromkeys(run.device.description for _, device in measured for run in device.runs):
        yield f"Device: {name}."
    reasons = (device.unavailable.get("use.energyJoules") for _, device in measured)
    if reason := next(filter(None, reasons), None):
        yield f"No energy: {reason}."
    yield from device_messages.remarks(summary.points)


def _scores(measured: Sequence[Measured], metric: str) -> Table:
    def cells(figures: AdaptationFigures) -> list[str]:
        return [figure_text(figures, f) for f in (*(f"metrics.{metric}.{name}" for name in _SCORES), *_COSTS)]

    title = f"Mean {device_messages.metric_name(metric)} (%), and the cost of adapting"
    table = figure_table(["Point"], ["Runs", *_SCORES.values(), *_COSTS.values()], title)
    has_room = sum(1 + len(point.domains) for point, _ in measured) <= _MAX_ROWS
    for point, device in measured:
        label = Text.assemble(point.label, ("" if point.valid else " (not valid)", "red"))
        table.add_row(label, str(len(device.runs)), *cells(device))
        for domain in point.domains if has_room and len(point.domains) > 1 else ():
            table.add_row(Text(f"  {domain.name}"), "", *cells(domain), style="dim")
    return table


def _differences(measured: Sequence[Measured], summary: Summary) -> Iterator[list[Text]]:
    labels = {point.index: point.label for point in summary.points}
    for point, device in measured:
        field = f"metrics.{device.metric}.after"
        for contrast in device_messages.first_contrasts(device):
            if found := contrast.difference(field):
                style = "" if not found.supported else "green" if found.mean > 0 else "red"
                yield [
                    Text(point.label),
                    Text(labels[contrast.baseline]),
                    Text(format_figure(field, found.mean, change=True), style=style),
                    Text(format_interval(field, found.interval, change=True) if found.interval else "-"),
                ]
