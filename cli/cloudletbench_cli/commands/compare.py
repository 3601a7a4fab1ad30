"""`cloudletbench compare`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench.errors import InputError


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
