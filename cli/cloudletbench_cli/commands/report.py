"""`cloudletbench report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError, RunError
from cloudletbench.text.display import printable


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
    from cloudletbench.results import layout
    from cloudletbench_analysis.edgedroid.opening import results_in
    from cloudletbench_analysis.report.export import write_figures, write_tables
    from cloudletbench_analysis.report.html import write_report
    from cloudletbench_analysis.sources.conditions import differences
    from cloudletbench_analysis.sources.source import read_sources

    if figure_format and figures is None:
        raise InputError("--format needs --figures")
    sources = read_sources([results_in(folder) for folder in folders])
    target = out or (folders[0] if len(folders) == 1 else Path()) / layout.REPORT
    there = _files_at_risk(target, {"--figures": figures, "--tables": tables})
    for name, values in differences(sources).items():
        each = "; ".join(f"{source.name}: {value}" for source, value in zip(sources, values, strict=True))
        _note(f"the experiments differ in {name} ({each})")
    write_report(sources, target)
    if out and target in there:
        _note(f"replaced {target}")
    typer.echo(printable(f"Report: {target}"))
    if figures:
        written = write_figures(sources, figures, "pdf" if figure_format == FigureFormat.PDF else "svg")
        _tell("Figures", figures, written, there)
    if tables:
        written = write_tables(sources, tables)
        _tell("Tables", tables, written, there)


def _files_at_risk(target: Path, folders: dict[str, Path | None]) -> set[Path]:
    """Those that are there now. It refuses places that are of another kind."""
    try:
        if target.is_dir():
            raise InputError(f"--out takes a file, and {target} is a folder; try {target / 'report.html'}")
        if target.exists() and not (target.is_file() and target.suffix.lower() in (".html", ".htm")):
            raise InputError(
                f"{target} exists and is not an HTML file, so it is left alone; choose another --out"
            )
        there = {target} if target.exists() else set()
        for option, folder in folders.items():
            if folder and folder.exists():
                if not folder.is_dir():
                    raise InputError(f"{option} takes a folder, and {folder} is a file")
                there.update(folder.iterdir())
    except OSError as error:
        raise RunError(f"cannot write {error.filename}: {error.strerror}") from None
    return there


def _tell(what: str, folder: Path, written: list[str], there: set[Path]) -> None:
    typer.echo(printable(f"{what} in {folder}: {', '.join(written) or 'none, since nothing was measured'}"))
    if replaced := [name for name in written if folder / name in there]:
        _note(f"replaced {', '.join(replaced)} in {folder}")


def _note(text: str) -> None:
    typer.echo(f"note: {printable(text)}", err=True)
