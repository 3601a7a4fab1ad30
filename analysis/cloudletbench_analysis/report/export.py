"""Figures and tables as files of their own."""

from collections.abc import Sequence
from pathlib import Path

from cloudletbench.results.files import ResultsFolder
from cloudletbench.text.display import printable
from cloudletbench_analysis.report.charts.canvas import FileFormat
from cloudletbench_analysis.report.charts.catalogue import list_charts
from cloudletbench_analysis.report.latex import to_latex
from cloudletbench_analysis.report.sections import paper
from cloudletbench_analysis.report.tables import TABLES, table_rows, to_csv
from cloudletbench_analysis.sources.entries import list_entries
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
    contents = {f"{name}.csv": to_csv(table_rows(name, sources)) for name in TABLES}
    for name in ("scores", "errors"):
        contents[f"{name}.tex"] = to_latex(paper.tables(list_entries(sources), errors=name == "errors"), name)
    for name, content in contents.items():
        # One from an earlier report is emptied, or its problems would pass for those of these results.
        if content or (folder / name).is_file():
            ResultsFolder(folder).put(name, content)
    return [name for name, content in contents.items() if content]
