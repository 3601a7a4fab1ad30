"""`cloudletbench report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench.report.markup import printable


class FigureFormat(StrEnum):
    SVG = "svg"
    PDF = "pdf"


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders, or EdgeDroid's.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The HTML file. Default: DIR/report.html, or ./report.html for several folders.",
        ),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure to a file in this folder.")
    ] = None,
    figure_format: Annotated[
        FigureFormat | None, typer.Option("--format", help="With --figures: their format. Default: svg.")
    ] = None,
    tables: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the tables as CSV in this folder.")
    ] = None,
) -> None:
    """Write one offline HTML report of one or several experiments.

    It exits with 0 once the report is written, whatever the experiments found.

    \b
    Examples:
      cloudletbench report results/study
      cloudletbench report results/wifi results/lte --out both.html
      cloudletbench report results/study --figures paper/figures --format pdf --tables paper/tables
    """
    from cloudletbench.edgedroid.opening import results_in
    from cloudletbench.report.export import write_figures, write_tables
    from cloudletbench.report.html import write_report
    from cloudletbench.report.source import differences, read_sources
    from cloudletbench.results import layout

    if figure_format and figures is None:
        raise InputError("--format needs --figures")
    for option, folder in (("--figures", figures), ("--tables", tables)):
        if folder and folder.exists() and not folder.is_dir():
            raise InputError(f"{option} takes a folder, and {folder} is a file")
    sources = read_sources([results_in(folder) for folder in folders])
    target = out or (folders[0] if len(folders) == 1 else Path()) / layout.REPORT
    if target.is_dir():
        raise InputError(f"--out takes a file, and {target} is a folder; try {target / layout.REPORT}")
    if target.exists() and not (target.is_file() and target.suffix.lower() in (".html", ".htm")):
        raise InputError(
            f"{target} exists and is not an HTML file, so it is left alone; choose another --out"
        )
    for name, values in differences(sources).items():
        each = "; ".join(f"{source.name}: {value}" for source, value in zip(sources, values, strict=True))
        typer.echo(printable(f"note: the experiments differ in {name} ({each})"), err=True)
    write_report(sources, target)
    typer.echo(printable(f"Report: {target}"))
    if figures:
        written = write_figures(sources, figures, "pdf" if figure_format == FigureFormat.PDF else "svg")
        typer.echo(f"Figures in {figures}: {', '.join(written) or 'none, since nothing was measured'}")
    if tables:
        written = write_tables(sources, tables)
        typer.echo(f"Tables in {tables}: {', '.join(written) or 'none, since nothing was measured'}")
