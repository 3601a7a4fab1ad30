"""`cloudletbench simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from cloudletbench_cli.outputs import claimed_folder, dated_folder, present


def simulate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Manifests, or folders of them.")],
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="DIR",
            help="Measured results, or a footprint's file. Default: calibrate now, with a few short runs.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new or empty folder for the results. Default: results/NAME-simulated-TIME."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print only summary.json on standard output.")] = False,
    experiment: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The Experiment to simulate, where the files hold several."),
    ] = None,
    cores: Annotated[
        float | None, typer.Option(metavar="N", help="What if each machine had N cores?")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="What if cores or GPUs were this much faster?")
    ] = None,
    replicas: Annotated[
        int | None, typer.Option(metavar="N", help="What if each pool had N replicas, on a machine each?")
    ] = None,
    link: Annotated[
        str | None, typer.Option(metavar="PRESET", help="What if all users had this link, such as lte?")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="Change any field that a sweep can. Repeatable."),
    ] = None,
) -> None:
    """Predict an Experiment's results in virtual time, each with a range.

    Without --from it first runs the backend here: with one user, and then with enough to saturate it.
    The exit status is that of run. An objective that the range leaves open is neither met nor missed.

    \b
    Examples:
      cloudletbench simulate capacity.yaml
      cloudletbench simulate study.yaml --from results/one-user
      cloudletbench simulate capacity.yaml --from results/one-user --cores 16 --link 5g
      cloudletbench simulate demo.yaml --from lego.json --replicas 50 --set population.users=1000
    """
    from cloudletbench.manifests import load_manifests
    from cloudletbench_cli.simulation.experiment import simulate_manifests
    from cloudletbench_cli.simulation.what_if import WhatIf
    from cloudletbench_cli.terminal import notes_console

    manifests = load_manifests(files)
    out = out or dated_folder(f"{manifests.experiment(experiment).name[:190]}-simulated")
    what_if = WhatIf(cores=cores, speed=speed, replicas=replicas, link=link, assignments=assignments or ())
    with claimed_folder(out):
        summary = simulate_manifests(
            manifests, experiment=experiment, source=source, what_if=what_if, out=out, console=notes_console()
        )
    present(summary, out, json=json)
    raise typer.Exit(summary.exit_status)
