"""The tables of pruned models beside the whole ones, and of quantised models beside the float ones."""

from collections.abc import Sequence

from cloudletbench_analysis.report.cells import Row, Table, cut_table, missing, numbers, point_name
from cloudletbench_analysis.sources.entries import Entry
from cloudletbench_analysis.summary.compression import (
    HEADINGS,
    PRUNING_HEADINGS,
    compare_with_float,
    compare_with_whole,
)

_MAX_ROWS = 180


def quantised(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        [
            "" if place else point_name(entry, comparison.description),
            *(missing() if cell == "-" else cell for cell in row),
        ]
        for entry in entries
        if (comparison := compare_with_float(entry.point))
        for place, row in enumerate(comparison.rows)
    ]
    return cut_table(["Point", "Model", *numbers(HEADINGS)], rows, _MAX_ROWS)


def pruned(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        ["" if place else point_name(entry), *(missing() if cell == "-" else cell for cell in row)]
        for entry in entries
        for place, row in enumerate(compare_with_whole(entry.point))
    ]
    return cut_table(["Point", "Model", *numbers(PRUNING_HEADINGS)], rows, _MAX_ROWS)
