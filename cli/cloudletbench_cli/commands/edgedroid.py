"""`cloudletbench edgedroid`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError
from cloudletbench.text.display import printable
from cloudletbench_cli.commands.options import Force
from cloudletbench_cli.outputs import check_unused_file, check_unused_folder, note

app = typer.Typer(help="Convert EdgeDroid's configurations, and exchange results.", no_args_is_help=True)

_OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]


@app.command()
def convert(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="experiment_config.toml or .json, or its folder.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The manifests to write. Default: standard output.")
    ] = None,
    keep_image: Annotated[
        bool, typer.Option("--keep-image", help="Run EdgeDroid's LEGO image, not the built-in application.")
    ] = False,
    force: Force = False,
) -> None:
    """Turn a configuration into manifests, and say what has no counterpart.

    \b
    Example:
      cloudletbench edgedroid convert experiment_config.toml --out study.yaml
    """
    from cloudletbench.manifests.edgedroid import CONFIG_NAMES, config_in, conversion
    from cloudletbench.manifests.edgedroid.config import read_config
    from cloudletbench.results.files import ResultsFolder

    is_folder = os.path.isdir(config)  # noqa: PTH112 (it never raises)
    path = (config_in(config) or config / CONFIG_NAMES[0]) if is_folder else config
    converted = conversion.convert(read_config(path), folder=path.parent, keep_image=keep_image)
    if out is None:
        typer.echo(converted.to_yaml(), nl=False)
    else:
        if os.path.realpath(out) == os.path.realpath(path):
            raise InputError(f"--out names the configuration itself; try {out.with_suffix('.yaml')}")
        check_unused_file(out, force=force)
        ResultsFolder(out.parent).put(out.name, converted.to_yaml().encode())
    for text in converted.notes:
        note(text)


@app.command("import")
def import_(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="EdgeDroid's result folders.")],
    out: _OutFolder,
) -> None:
    """Keep EdgeDroid's results as a results folder. Several become a sweep of users.

    `report` and `compare` also take EdgeDroid's folders as they are.

    \b
    Example:
      cloudletbench edgedroid import 1Client_100Runs 5Clients_100Runs --out results/paper
    """
    from cloudletbench_analysis.edgedroid.importing import import_results
    from cloudletbench_analysis.outputs import write_outputs
    from cloudletbench_cli.summary_table import show_summary
    from cloudletbench_cli.terminal import Terminal

    with _filled_whole(out):
        import_results(folders, out)
        summary = write_outputs(out)
    show_summary(summary, Terminal())
    typer.echo(f"Results: {out}", err=True)


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")], out: _OutFolder
) -> None:
    """Write total_frame_stats.csv and total_run_stats.csv. A sweep gets a sub-folder for each point.

    \b
    Example:
      cloudletbench edgedroid export results/study --out for-edgedroid
    """
    from cloudletbench_analysis.edgedroid.export import export_results
    from cloudletbench_analysis.sources.source import read_source

    with _filled_whole(out):
        written = list(export_results(read_source(folder), out))
    for point, place in written:
        typer.echo(printable(f"{place}: {point.label}"))
        if lost := point.frames.lost + point.window.left_out.lost:
            note(f"{place} leaves out {lost:,} lost frames, which its tables cannot hold")
        if point.simulated or point.stand_in:
            what = "simulated" if point.simulated else "from a stand-in backend"
            note(f"{place} is {what}, which its tables cannot say")
        if not point.valid:
            note(f"{place} is not a valid measurement. {point.problems[0].message}")


@contextmanager
def _filled_whole(out: Path) -> Iterator[None]:
    """Half of a table would look like all of it."""
    check_unused_folder(out)
    existed = out.exists()
    try:
        yield
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        if existed:
            out.mkdir(exist_ok=True)
        raise
