"""The table of quantised models beside the float ones."""

from collections.abc import Sequence

from cloudletbench_analysis.report.cells import Row, Table, cut_table, missing, numbers, point_name
from cloudletbench_analysis.sources.entries import Entry
from cloudletbench_analysis.summary.compression import HEADINGS, compare_with_float

_MAX_ROWS = 180


def table(entries: Sequence[Entry]) -> Table:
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
