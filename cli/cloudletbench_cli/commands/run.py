"""`cloudletbench run` and `simulate`."""

import shlex
import signal
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cloudletbench_cli import outputs
from cloudletbench_cli.running import RunOptions, running


def run(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Manifests, folders of them, or EdgeDroid's TOML.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new or empty folder for the results. Default: results/NAME-TIME."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print only summary.json on standard output.")] = False,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Experiment to run, where the files hold several.")
    ] = None,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume",
            help="Go on where it stopped: in --out, in a results folder given as FILE, or in the newest "
            "results/NAME-TIME.",
        ),
    ] = False,
    allow_mixed: Annotated[
        bool,
        typer.Option("--allow-mixed", help="With --resume: go on though the machine or a version differs."),
    ] = False,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="PORT", help="Serve Prometheus metrics on 127.0.0.1."),
    ] = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Run on Kubernetes, through kubectl.")] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="With --cluster: the namespace.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --cluster: the kubeconfig context.")
    ] = None,
) -> None:
    """Run an Experiment here, as processes, or on a cluster.

    Exit status, the first that applies: 2 bad input, 1 failed, 4 not valid, 3 a stated objective missed.

    \b
    Examples:
      cloudletbench run examples/demo.yaml
      cloudletbench run study.yaml --out results/study --json
      cloudletbench run study.yaml --out results/study --resume
      cloudletbench run experiment_config.toml
      cloudletbench run study.yaml --cluster -n lab
    """
    from cloudletbench_cli.terminal import notes_console

    options = RunOptions(
        sources=files,
        out=out,
        experiment=experiment,
        resume=resume,
        allow_mixed=allow_mixed,
        metrics_port=metrics_port,
        cluster=cluster,
        namespace=namespace,
        context=context,
    )
    console = notes_console()
    try:
        with running(options, console, how_to_resume=partial(_how_to_resume, files, experiment)) as outcome:
            outputs.present(outcome.summary, outcome.folder, json=json)
            if outcome.advice:
                console.print(outcome.advice, soft_wrap=True)
    except KeyboardInterrupt:  # It has detached from a cluster.
        raise typer.Exit(128 + signal.SIGINT) from None
    raise typer.Exit(outcome.summary.exit_status)


def _how_to_resume(files: list[Path], experiment: str | None, out: Path) -> str:
    words = [*map(str, files), *(["--experiment", experiment] if experiment else [])]
    words += [] if files == [out] else ["--out", str(out)]
    return f"cloudletbench run {shlex.join(words)} --resume"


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
    from cloudletbench_cli.simulation.experiment import WhatIf, simulate_manifests

    manifests = load_manifests(files)
    out = out or outputs.dated_folder(f"{manifests.experiment(experiment).name[:190]}-simulated")
    what_if = WhatIf(cores=cores, speed=speed, replicas=replicas, link=link, assignments=assignments or ())
    with outputs.claimed_folder(out):
        summary = simulate_manifests(
            manifests, experiment=experiment, source=source, what_if=what_if, out=out
        )
    outputs.present(summary, out, json=json)
    raise typer.Exit(summary.exit_status)
