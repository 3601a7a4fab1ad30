"""`cloudletbench footprint`."""

from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench_cli.outputs import Force, check_unused_file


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
    from rich import box
    from rich.table import Column, Table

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
    columns = [Column(heading.replace(" ", "\n"), no_wrap=True, justify="right") for heading in KIND_HEADINGS]
    table = Table(
        Column("Kind", no_wrap=True),
        *columns,
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        header_style="dim",
    )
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
