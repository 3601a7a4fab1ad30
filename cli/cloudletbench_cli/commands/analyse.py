"""The commands that read results: `report`, `compare` and `footprint`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError, RunError
from cloudletbench.text.display import printable
from cloudletbench_cli.commands.options import Force
from cloudletbench_cli.outputs import check_unused_file, note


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
        Path | None,
        typer.Option(metavar="DIR", help="Also write the tables in this folder: CSV, and LaTeX for vision."),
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
        note(f"the experiments differ in {name} ({each})")
    write_report(sources, target)
    if out and target in there:
        note(f"replaced {target}")
    typer.echo(printable(f"Report: {target}"))
    if figures:
        written = write_figures(sources, figures, "pdf" if figure_format == FigureFormat.PDF else "svg")
        _tell("Figures", figures, written, there)
    if tables:
        _tell("Tables", tables, write_tables(sources, tables), there)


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
        note(f"replaced {', '.join(replaced)} in {folder}")


def compare(
    baseline: Annotated[Path, typer.Argument(metavar="BASELINE", help="The results to compare against.")],
    candidate: Annotated[Path, typer.Argument(metavar="CANDIDATE", help="The results in question.")],
    tolerance: Annotated[
        str, typer.Option(metavar="PERCENT", help="How much worse a figure may get.")
    ] = "10%",
    allow_mixed_shaping: Annotated[
        bool, typer.Option("--allow-mixed-shaping", help="Compare results of different shaping modes.")
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")] = False,
) -> None:
    """Show how two experiments differ, with intervals, and fail on a regression.

    Either side may be a result folder of EdgeDroid's.

    Exit status, the first that applies: 2 bad input, 1 a side failed or has not ended, 4 a side is not valid,
    3 a regression beyond the tolerance.

    \b
    Examples:
      cloudletbench compare results/main results/branch
      cloudletbench compare results/main results/branch --tolerance 25% --json
    """
    from cloudletbench_analysis.comparison.compare import compare_folders
    from cloudletbench_analysis.comparison.table import show_comparison
    from cloudletbench_analysis.edgedroid.opening import results_in
    from cloudletbench_cli.terminal import Terminal

    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?%|0", tolerance):
        raise InputError(f"--tolerance takes a percentage such as 10%, not {tolerance!r}")
    share = float(tolerance.removesuffix("%")) / 100
    comparison = compare_folders(
        results_in(baseline), results_in(candidate), tolerance=share, mixed_shaping=allow_mixed_shaping
    )
    # As they were given, rather than where an import of EdgeDroid's results lies.
    sides = {"baseline": (comparison.baseline, baseline), "candidate": (comparison.candidate, candidate)}
    comparison = comparison.model_copy(
        update={name: side.model_copy(update={"folder": str(given)}) for name, (side, given) in sides.items()}
    )
    if json:
        typer.echo(comparison.to_json(), nl=False)
    show_comparison(comparison, Terminal(stderr=json))
    raise typer.Exit(comparison.exit_status)


def footprint(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. Default: standard output.")
    ] = None,
    point: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="INDEX", help="The only point to read. Default: the one with the fewest users."
        ),
    ] = None,
    force: Force = False,
) -> None:
    """Describe what the measured application costs, in a small file.

    `simulate --from FILE` predicts from it, and `app: footprint` stands in for the application.

    \b
    Example:
      cloudletbench footprint results/one-user --out lego.json
    """

    from cloudletbench.footprint.files import footprint_json
    from cloudletbench.results.files import ResultsFolder
    from cloudletbench_analysis.footprint.derive import derive_footprint
    from cloudletbench_analysis.footprint.messages import (
        KIND_HEADINGS,
        describe_fit,
        describe_origin,
        kind_rows,
    )
    from cloudletbench_analysis.sources.source import check_folder
    from cloudletbench_cli.figure_tables import figure_table
    from cloudletbench_cli.terminal import Terminal

    check_folder(folder)
    replaces = out is not None and out.is_file()
    if out is not None:
        check_unused_file(out, force=force or (replaces and _is_expendable(out)))
    derived = derive_footprint(folder, point=point)
    if out is None:
        typer.echo(footprint_json(derived).decode(), nl=False)
    else:
        ResultsFolder(out.parent).put(out.name, footprint_json(derived))
    console = Terminal(stderr=out is None)
    table = figure_table(["Kind"], [heading.replace(" ", "\n") for heading in KIND_HEADINGS])
    table.columns[0].no_wrap = True
    for row in kind_rows(derived):
        table.add_row(*row)
    console.print(describe_origin(derived), table, describe_fit(derived), sep="\n")
    for doubt in derived.calibration.doubts:
        console.print(doubt)
    if out is not None:
        console.print(f"Footprint: {out}{' (replaced)' if replaces else ''}", soft_wrap=True)


def _is_expendable(file: Path) -> bool:
    """An earlier footprint, or an empty file."""
    from cloudletbench.manifests.loader import read_footprint

    try:
        read_footprint(file)
    except InputError:
        return file.stat().st_size == 0
    return True
