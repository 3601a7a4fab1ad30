"""`cloudletbench run` and `simulate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cloudletbench.errors import InputError, RunError
from cloudletbench_cli import outputs
from cloudletbench_cli.interrupts import catching_interrupts, unwinding_on_signals

if TYPE_CHECKING:
    from cloudletbench.results.summary import Summary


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
    if not cluster and (namespace or context):
        raise InputError("--namespace and --context need --cluster")
    if cluster and metrics_port:
        raise InputError("--metrics-port is for local runs; on a cluster, Prometheus scrapes the pods")
    if cluster and resume:
        raise InputError(
            "--resume is for local runs. On a cluster an Experiment goes on by itself, and the same "
            "command without --resume reattaches"
        )
    if allow_mixed and not resume:
        raise InputError("--allow-mixed needs --resume")
    if cluster:
        from cloudletbench.manifests import load_manifests
        from cloudletbench_cli.cluster.run import run_on_cluster

        manifests = load_manifests(files)
        chosen = manifests.experiment(experiment)
        out = out or outputs.dated_folder(chosen.name)
        with unwinding_on_signals(), outputs.claimed_folder(out):
            summary = run_on_cluster(manifests, chosen, out, namespace, context)
        outputs.present(summary, out, json=json)
    else:
        summary = _locally(
            files, out, experiment, json=json, resume=resume, allow_mixed=allow_mixed, port=metrics_port
        )
    raise typer.Exit(summary.exit_status)


def _locally(
    files: list[Path],
    out: Path | None,
    experiment: str | None,
    *,
    json: bool,
    resume: bool,
    allow_mixed: bool,
    port: int | None,
) -> "Summary":
    with catching_interrupts(at_once=True) as interrupts:
        from cloudletbench.manifests import load_manifests
        from cloudletbench.results import layout
        from cloudletbench.results.files import ResultsFolder
        from cloudletbench_cli.local.study import prepare
        from cloudletbench_cli.terminal import notes_console

        if resume and len(files) == 1 and (files[0] / layout.PROVENANCE).exists():
            from cloudletbench_cli.local.resuming import stored_manifests

            out, (manifests, folder) = out or files[0], stored_manifests(files[0])
        else:
            manifests, folder = load_manifests(files), None
        name, console = manifests.experiment(experiment).name, notes_console()
        out = out or (outputs.newest_dated_folder(name) if resume else None) or outputs.dated_folder(name)
        advice = _how_to_resume(files, out, experiment)
        with outputs.locked_folder(out):
            if not resume:
                outputs.check_unused_folder(out, can_resume=(out / layout.PROVENANCE).exists())
            study = prepare(
                manifests.setup(experiment, where="local"), manifests, folder=folder, console=console
            )
            # Only now, so that a mistake is told without the wait for pandas and Matplotlib.
            from cloudletbench_cli.local.experiment import LocalExperiment

            local = LocalExperiment(study, ResultsFolder(out.resolve()), port, console, interrupts)
            try:
                summary = local.resume(allow_mixed=allow_mixed) if resume else local.start()
            except RunError as error:
                if any(out.iterdir()):
                    raise RunError(f"{error}\n{advice}") from error
                raise
        outputs.present(summary, out, json=json)
        if summary.phase == "Failed":
            console.print(advice, soft_wrap=True)
    return summary


def _how_to_resume(files: list[Path], out: Path, experiment: str | None) -> str:
    words = [*map(str, files), *(["--experiment", experiment] if experiment else [])]
    words += [] if files == [out] else ["--out", str(out)]
    return f"Finished runs are kept. To go on: cloudletbench run {shlex.join(words)} --resume"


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
