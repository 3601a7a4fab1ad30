"""How right a served model was, for the terminal."""

from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from cloudletbench.results.served import ServedFigures
from cloudletbench.results.summary import PointSummary, format_ms
from cloudletbench_cli.figure_table import figure_table

_MAX_DOMAINS = 20


def served_tables(points: Sequence[PointSummary]) -> Iterator[Table]:
    """One, or none where no domains were served. A single point has its domains under it."""
    served = [(point, point.served) for point in points if point.served]
    if not served:
        return
    table = figure_table(["Point"], ["Accuracy", "Timely\naccuracy", "Latency ms\np50", "\np95"])
    for point, figures in served:
        table.add_row(Text(point.label), *_cells(figures))
        for domain in figures.domains if len(served) == 1 and len(figures.domains) <= _MAX_DOMAINS else ():
            table.add_row(Text(f"  {domain.name}"), *_cells(domain))
    yield table


def _cells(figures: ServedFigures) -> list[str]:
    scores = ("-" if s is None else f"{s:.1%}" for s in (figures.accuracy, figures.timely_accuracy))
    latency = figures.latency_ms
    return [*scores, *((format_ms(latency.p50), format_ms(latency.p95)) if latency else ("-", "-"))]
