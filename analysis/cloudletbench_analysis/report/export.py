"""Figures and tables as files of their own."""

from collections.abc import Sequence
from pathlib import Path

from cloudletbench.results.files import ResultsFolder
from cloudletbench.text.display import printable
from cloudletbench_analysis.report.charts.canvas import FileFormat
from cloudletbench_analysis.report.charts.catalogue import list_charts
from cloudletbench_analysis.report.tables import TABLES, table_rows, to_csv
from cloudletbench_analysis.summary.summarise import Source

CAPTIONS = "captions.txt"


def write_figures(sources: Sequence[Source], folder: Path, file_format: FileFormat) -> list[str]:
    """Returns the names of the figures' files."""
    charts = {f"{name}.{file_format}": c for name, c in list_charts(sources).items()}
    files = ResultsFolder(folder)
    for name, chart in charts.items():
        files.put(name, chart.render(file_format))
    if charts:
        captions = (
            f"{name}\n{chart.title}. {' '.join(chart.caption.split())}\n" for name, chart in charts.items()
        )
        files.put(CAPTIONS, printable("\n".join(captions)).encode())
    return list(charts)


def write_tables(sources: Sequence[Source], folder: Path) -> list[str]:
    """Returns the names of the files. A table without rows has none."""
    written = []
    for name in TABLES:
        content, path = to_csv(table_rows(name, sources)), folder / f"{name}.csv"
        # One from an earlier report is emptied, or its problems would pass for those of these results.
        if content or path.is_file():
            ResultsFolder(folder).put(path.name, content)
        written += [path.name] if content else []
    return written
