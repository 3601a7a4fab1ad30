"""From manifests, the changes given on the command line, and a footprint to a prediction."""

import os
import typing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError
from cloudletbench.footprint.identity import may_keep_order
from cloudletbench.manifests import Manifests
from cloudletbench.manifests.documents import parse_value
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.points import each_point, point_with, sweep_points, sweep_settings
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.user_checks import check_users
from cloudletbench.resources.footprint import Footprint
from cloudletbench.resources.link_conditions import PresetName
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.prediction import CALIBRATION
from cloudletbench.results.summary import Summary
from cloudletbench.traces.stored import open_trace
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.sources.source import check_folder
from cloudletbench_cli.inputs import materialise, with_link_traces
from cloudletbench_cli.interrupts import catching_interrupts
from cloudletbench_cli.simulation.simulator import Simulator
from cloudletbench_cli.terminal import notes_console
from cloudletbench_emulator.simulation.variants import variants_for


@dataclass(frozen=True)
class WhatIf:
    cores: float | None = None
    speed: float | None = None
    replicas: int | None = None
    link: str | None = None
    assignments: Sequence[str] = ()
    """Each is PATH=VALUE."""

    def settings(self, setup: Setup) -> dict[str, Any]:
        """By sweep path."""
        settings = dict(self._shorthands(setup))
        for assignment in self.assignments:
            path, equals, value = assignment.partition("=")
            if not (equals and path.startswith(("population.", "backend."))):
                raise InputError(
                    f"--set {assignment}: write it like population.users=100, with a path under "
                    "population. or backend."
                )
            settings[path] = parse_value(f"--set {path}", os.fsencode(value))
        return settings

    def _shorthands(self, setup: Setup) -> Iterator[tuple[str, Any]]:
        backend = setup.spec.backend
        if self.replicas is not None and backend.endpoint:
            raise InputError(
                "--replicas: an endpoint is one instance; simulate it with --cores, or as a template"
            )
        # Further replicas are meant to bring their own hardware, also where the manifests pin them to cores.
        hardware = {"cores": self.cores, "speed": self.speed, "machines": self.replicas}
        for name, value in hardware.items():
            if value is not None:
                own = [f"backend.pools.{pool.name}" for pool in backend.pools or () if pool.simulation]
                yield from ((f"{where}.simulation.{name}", value) for where in ("backend", *own))
        if self.replicas is not None and backend.instances == "shared":
            own = [f"backend.pools.{pool.name}" for pool in backend.pools or () if pool.replicas]
            yield from ((f"{where}.replicas", self.replicas) for where in ("backend", *own))
        if self.link is not None:
            if self.link not in (presets := typing.get_args(PresetName)):
                raise InputError(f"--link {self.link}: choose from {', '.join(presets)}, or use --set")
            groups = (setup.population and setup.population.spec.groups) or ()
            own = [f"population.groups.{group.name}" for group in groups if group.link]
            yield from ((f"{where}.link", {"preset": self.link}) for where in ("population", *own))


def apply_settings(setup: Setup, settings: dict[str, Any]) -> Setup:
    """Raises InputError where the result could not run, or where a setting would have no effect."""
    if not settings:
        return setup
    varied = {path for _, parameters in sweep_settings(setup) for path in parameters}
    for other in sorted(varied | ({"population.users"} if setup.spec.capacity else set())):
        for path in settings:
            if f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}."):
                raise InputError(
                    f"{path} cannot be set, since the Experiment varies {other}; change it there"
                )
    point = point_with(setup, settings, index=0)
    backend = point.backend
    if setup.spec.backend.lego is None and not any(path.startswith("backend.lego") for path in settings):
        backend = backend.model_copy(update={"lego": None})  # Each point takes its own TraceSet's task.
    changes: dict[str, Any] = {"backend": backend}
    if setup.spec.shaping == "none" and any("link" in path.split(".") for path in settings):
        changes["shaping"] = "model"
    changed = setup.with_specs(setup.spec.model_copy(update=changes), point.population)
    check_setup(changed, where=None)
    return changed


def refuse_unpredictable(setup: Setup) -> None:
    if setup.may_be_mixed and any(point.is_mixed for point in each_point(setup)):
        raise InputError(
            f"Experiment {setup.experiment.name}: a simulation has one footprint, trace and objective, so "
            "it cannot predict pools or groups that have their own. Measure them with `cloudletbench run`"
        )
    if any(may_keep_order(p.backend) and any(g.tokens > 1 for g in p.groups) for p in each_point(setup)):
        raise InputError(
            f"Experiment {setup.experiment.name}: a user's frames overlap, so a simulation must know whether "
            "the gRPC method is a stream, which takes them one after another; give grpc.descriptorSet"
        )
    if any(trace_set.spec.conversations for trace_set in setup.trace_sets.values()) or any(
        point.backend.effective_protocol.generates for point in each_point(setup)
    ):
        raise InputError(
            f"Experiment {setup.experiment.name}: a simulation cannot predict conversations, firstToken or "
            "betweenTokens: its model of a backend has no batching of tokens and no cache, so nothing bounds "
            "its error. Measure them with `cloudletbench run`"
        )


def without_accuracy(setup: Setup, say: Callable[[str], None]) -> Setup:
    """A footprint knows what answers cost, and not what they say."""
    spec = setup.spec
    if spec.effective_objective.min_accuracy is not None:
        raise InputError(
            f"Experiment {setup.experiment.name}: spec.objective.minAccuracy: a simulation cannot predict "
            "answers, so it cannot judge them; leave minAccuracy out, or measure with `cloudletbench run`"
        )
    if spec.accuracy is None:
        return setup
    say("A simulation cannot predict answers, so spec.accuracy is left out and no accuracy is given.")
    return setup.with_specs(spec.model_copy(update={"accuracy": None}))


def footprint_from(source: Path) -> Footprint:
    """From a results folder, or from a footprint's file."""
    if source.is_file():
        return read_footprint(source)
    check_folder(source)
    return derive_footprint(source)


def simulate_manifests(
    manifests: Manifests, *, experiment: str | None, source: Path | None, what_if: WhatIf, out: Path
) -> Summary:
    """Without a `source` it calibrates first. Nothing is written until all input has been found good."""
    setup, console = manifests.setup(experiment), notes_console()
    if setup.population is None:
        raise InputError(f"Experiment {setup.experiment.name} has no population, so no users to simulate")
    refuse_unpredictable(setup)
    setup = without_accuracy(setup, console.print)
    settings = what_if.settings(setup)
    setup, link_traces = with_link_traces(apply_settings(setup, settings), manifests)
    footprint = footprint_from(source) if source else None
    with console.status("Preparing the trace"):
        stored = {name: materialise(t.spec, cache=default_cache()) for name, t in setup.trace_sets.items()}
    traces = {name: (open_trace(path), info) for name, (path, info) in stored.items()}
    folder = manifests.working_folder(setup.experiment)
    check_users(sweep_points(setup), {name: info for name, (_, info) in traces.items()}, folder)
    files = ResultsFolder(out.resolve())
    if footprint is None:
        # Imported late, since a prediction from a footprint starts no process.
        from cloudletbench_cli.simulation.calibration import calibrate

        footprint = calibrate(setup, manifests, out / CALIBRATION, console)
    variants = variants_for(setup.spec.backend, footprint)
    with catching_interrupts() as interrupted:
        simulator = Simulator(
            setup, footprint, traces, files, console.print, interrupted, variants, link_traces, str(folder)
        )
        simulator.carry_out(settings)
        return write_outputs(files.root)
