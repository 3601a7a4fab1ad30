"""Runs an Experiment here or on a cluster, for both `cloudletbench run` and `cloudletbench.run`."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cloudletbench.errors import InputError, RunError
from cloudletbench_cli import outputs
from cloudletbench_cli.interrupts import Interrupts, catching_interrupts, unwinding_on_signals

if TYPE_CHECKING:
    from rich.console import Console

    from cloudletbench.manifests import Manifests, Source
    from cloudletbench.results.summary import Summary


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Those of the command."""

    sources: "Sequence[Source]"
    out: Path | None
    experiment: str | None
    resume: bool
    allow_mixed: bool
    metrics_port: int | None
    cluster: bool
    namespace: str | None
    context: str | None

    def __post_init__(self) -> None:
        if not self.cluster and (self.namespace or self.context):
            raise InputError("--namespace and --context need --cluster")
        if self.cluster and self.metrics_port:
            raise InputError("--metrics-port is for local runs; on a cluster, Prometheus scrapes the pods")
        if self.cluster and self.resume:
            raise InputError(
                "--resume is for local runs. On a cluster an Experiment goes on by itself, and the same "
                "command without --resume reattaches"
            )
        if self.allow_mixed and not self.resume:
            raise InputError("--allow-mixed needs --resume")


@dataclass(frozen=True)
class Outcome:
    summary: "Summary"
    folder: Path
    advice: str | None = None
    """How to go on after a failure."""
    interrupts: Interrupts | None = None


@contextlib.contextmanager
def running(
    options: RunOptions,
    console: "Console",
    *,
    how_to_resume: Callable[[Path], str],
    load: "Callable[[Sequence[Source]], Manifests] | None" = None,
) -> Iterator[Outcome]:
    """The Experiment has ended when the block begins. After a local one, no signal cuts the block short."""
    if options.cluster:
        yield _on_cluster(options, console, (load or _load)(options.sources))
        return
    with catching_interrupts(at_once=True) as interrupts:
        yield _locally(options, console, interrupts, how_to_resume, load or _load)


def _load(sources: "Sequence[Source]") -> "Manifests":
    from cloudletbench.manifests import load_manifests

    return load_manifests(sources)


def _on_cluster(options: RunOptions, console: "Console", manifests: "Manifests") -> Outcome:
    from cloudletbench_cli.cluster.run import run_on_cluster

    chosen = manifests.experiment(options.experiment)
    out = options.out or outputs.dated_folder(chosen.name)
    own_code = manifests.working_folder(chosen)
    with unwinding_on_signals(), outputs.claimed_folder(out), _forgetting_modules_of(own_code):
        summary = run_on_cluster(manifests, chosen, out, options.namespace, options.context, console)
    return Outcome(summary, out)


def _locally(
    options: RunOptions,
    console: "Console",
    interrupts: Interrupts,
    how_to_resume: Callable[[Path], str],
    load: "Callable[[Sequence[Source]], Manifests]",
) -> Outcome:
    from cloudletbench.results import layout
    from cloudletbench.results.files import ResultsFolder
    from cloudletbench_cli.local.study import prepare

    out, resume, (first, *others) = options.out, options.resume, options.sources
    if resume and not others and isinstance(first, Path) and (first / layout.PROVENANCE).exists():
        from cloudletbench_cli.local.resuming import stored_manifests

        out, (manifests, folder) = out or first, stored_manifests(first)
    else:
        manifests, folder = load(options.sources), None
    chosen = manifests.experiment(options.experiment)
    name, folder = chosen.name, folder or manifests.working_folder(chosen)
    out = out or (outputs.newest_dated_folder(name) if resume else None) or outputs.dated_folder(name)
    advice = f"Finished runs are kept. To go on: {how_to_resume(out)}"
    with outputs.locked_folder(out), _forgetting_modules_of(folder):
        if not resume:
            outputs.check_unused_folder(out, can_resume=(out / layout.PROVENANCE).exists())
        setup = manifests.setup(options.experiment, where="local")
        study = prepare(setup, manifests, folder=folder, console=console)
        # Only now, so that a mistake is told without the wait for pandas and Matplotlib.
        from cloudletbench_cli.local.experiment import LocalExperiment

        local = LocalExperiment(
            study, ResultsFolder(out.resolve()), options.metrics_port, console, interrupts
        )
        try:
            summary = local.resume(allow_mixed=options.allow_mixed) if resume else local.start()
        except RunError as error:
            if any(out.iterdir()):
                raise RunError(f"{error}\n{advice}") from error
            raise
    return Outcome(summary, out, advice if summary.phase == "Failed" else None, interrupts)


@contextlib.contextmanager
def _forgetting_modules_of(folder: Path) -> Iterator[None]:
    """A user model is imported here to be checked. A later run must check its own, as that is by then."""
    folder = folder.resolve()
    was_on_path, known = str(folder) in sys.path, set(sys.modules)
    try:
        yield
    finally:
        if not was_on_path and str(folder) in sys.path:
            sys.path.remove(str(folder))
            for name in sys.modules.keys() - known:
                top, file = folder / name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
                if file and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
                    del sys.modules[name]
