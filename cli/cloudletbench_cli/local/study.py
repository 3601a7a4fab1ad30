"""An Experiment with all its input checked and at hand, before anything is written."""

from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console

from cloudletbench.cache import default_cache
from cloudletbench.manifests import Manifests
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.provenance import choose_shaping, needs_shaping, new_provenance, versions
from cloudletbench.plan.secrets import local_secrets
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.user_checks import check_users
from cloudletbench.results.attempt import Provenance
from cloudletbench_cli.inputs import materialise, with_link_traces
from cloudletbench_cli.local.machine import check_machine, describe_machine, ignored_settings
from cloudletbench_emulator.links.namespace import netem_obstacle


@dataclass(frozen=True)
class Study:
    setup: Setup
    provenance: Provenance
    """As if it began here and now."""
    folder: Path
    """Where the backend's command starts, and the user's own modules are."""
    trace_paths: dict[str, Path]
    link_traces: dict[str, bytes] = field(repr=False)
    secrets: dict[str, str] = field(repr=False)
    """The emulators' environment."""


def prepare(manifests: Manifests, experiment: str | None, *, folder: Path | None, console: Console) -> Study:
    """`folder` is by default that of the Experiment's manifest."""
    return prepare_setup(
        manifests.setup(experiment, where="local"), manifests, folder=folder, console=console
    )


def prepare_setup(setup: Setup, manifests: Manifests, *, folder: Path | None, console: Console) -> Study:
    """For a setup that has been checked."""
    folder = folder or manifests.working_folder(setup.experiment)
    setup, link_traces = with_link_traces(setup, manifests)
    points = sweep_points(setup)
    check_machine(points, folder=folder)
    secrets = local_secrets((point.backend for point in points), manifests)
    shaping = choose_shaping(setup, _netem_obstacle(setup))
    with console.status("Preparing the trace"):
        stored = {name: materialise(t.spec, cache=default_cache()) for name, t in setup.trace_sets.items()}
    traces = {name: info for name, (_, info) in stored.items()}
    check_users(points, traces, folder)
    provenance = new_provenance(
        setup,
        "local",
        traces,
        shaping,
        notes=[*manifests.notes, *ignored_settings(points)],
        manifest_folder=str(folder),
        versions=versions(vision=any(point.backend.app == "vision" for point in points)),
        nodes=[describe_machine()],
    )
    paths = {name: path for name, (path, _) in stored.items()}
    return Study(setup, provenance, folder, paths, link_traces, secrets)


def _netem_obstacle(setup: Setup) -> str | None:
    if not needs_shaping(setup) or setup.spec.shaping == "model":
        return None
    if any(point.backend.endpoint for point in sweep_points(setup)):
        return "backend.endpoint lies outside the network namespace in which a local run applies netem"
    return netem_obstacle()
