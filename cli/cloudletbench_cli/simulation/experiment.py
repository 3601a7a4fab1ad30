"""Simulates a whole Experiment, by the same plan and into the same files as a live one."""

import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from cloudletbench.analysis.finish import write_outputs
from cloudletbench.analysis.verdict import judge_attempt
from cloudletbench.errors import InputError, RunError
from cloudletbench.footprint.derive import derive_footprint
from cloudletbench.footprint.files import footprint_json, read_footprint
from cloudletbench.manifests import Manifests
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.runs import Ending, Run, Verdict
from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.shaping import needs_shaping
from cloudletbench.report.source import check_folder
from cloudletbench.resources.footprint import Footprint
from cloudletbench.results import layout
from cloudletbench.results.attempt import (
    Assignment,
    AttemptManifest,
    Provenance,
    RunningInstance,
    TraceInfo,
    timestamp,
)
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.prediction import FOOTPRINT, SimulationFacts
from cloudletbench.results.summary import Summary, count_of
from cloudletbench.results.versions import versions
from cloudletbench.traces.sources import default_cache
from cloudletbench.traces.stored import open_trace
from cloudletbench.traces.trace import Trace
from cloudletbench.users.checks import check_users
from cloudletbench_cli.interrupts import catching_interrupts
from cloudletbench_cli.link_traces import with_link_traces
from cloudletbench_cli.simulation.what_if import WhatIf, apply_settings
from cloudletbench_cli.trace_sets import materialise
from cloudletbench_emulator.simulation.attempt import SimulatedAttempt, Watch
from cloudletbench_emulator.simulation.extrapolation import extrapolations
from cloudletbench_emulator.simulation.hardware import Machine, machines_of
from cloudletbench_emulator.simulation.headroom import WrongGuess
from cloudletbench_emulator.simulation.server import Coverage

_PROGRESS_SECONDS = 15.0


class _Interrupted(Exception):
    pass


def footprint_from(source: Path, *, point: int | None = None) -> Footprint:
    """From a results folder, or from a footprint's file."""
    if source.is_file() and point is None:
        return read_footprint(source)
    check_folder(source)
    return derive_footprint(source, point=point)


def simulate_manifests(
    manifests: Manifests,
    *,
    experiment: str | None,
    source: Path,
    what_if: WhatIf,
    out: Path,
    console: Console,
) -> Summary:
    """Nothing is written until all input has been found good."""
    setup = manifests.setup(experiment)
    if setup.population is None:
        raise InputError(f"Experiment {setup.experiment.name} has no population, so no users to simulate")
    settings = what_if.settings(setup)
    setup, link_traces = with_link_traces(apply_settings(setup, settings), manifests)
    footprint = footprint_from(source)
    with console.status("Preparing the trace"):
        stored = {name: materialise(t.spec, cache=default_cache()) for name, t in setup.trace_sets.items()}
    traces = {name: (open_trace(path), info) for name, (path, info) in stored.items()}
    check_users(
        sweep_points(setup),
        {name: info for name, (_, info) in traces.items()},
        manifests.folder_of(setup.experiment),
    )
    files = ResultsFolder(out.resolve())
    for digest, content in link_traces.items():
        files.put(layout.link_trace(digest), content)
    with catching_interrupts() as interrupted:
        Simulator(setup, footprint, traces, files, console.print, interrupted).carry_out(settings)
        return write_outputs(files.root)


@dataclass(frozen=True)
class Simulator:
    setup: Setup
    footprint: Footprint
    traces: dict[str, tuple[Trace, TraceInfo]]
    files: ResultsFolder
    say: Callable[[str], None]
    interrupted: threading.Event

    def carry_out(self, what_if: dict[str, Any]) -> None:
        """Stores everything but the summary and the report."""
        is_shaped = needs_shaping(self.setup)
        provenance = Provenance(
            experiment=self.setup.experiment.name,
            runner="simulation",
            simulation=SimulationFacts(calibrated_on=self.footprint.calibration.experiment, what_if=what_if),
            started_at=timestamp(),
            seed=self.setup.spec.seed,
            shaping="model" if is_shaped else "none",
            shaping_reason="a simulation models every link" if is_shaped else "no link is shaped",
            versions=versions(),
            traces={name: info for name, (_, info) in self.traces.items()},
        )
        self.files.put(layout.MANIFESTS, self.setup.to_yaml())
        self.files.put(layout.PROVENANCE, provenance.to_json())
        self.files.put(FOOTPRINT, footprint_json(self.footprint))
        verdicts: list[Verdict] = []
        try:
            while not isinstance(step := next_run(self.setup, verdicts), Ending):
                paths = layout.AttemptPaths(step.number, step.attempt)
                self.files.put(paths.manifest, self._attempt(step, provenance).to_json())
                verdicts.append(judge_attempt(self.files.root, paths))
        except RunError as error:
            step = Ending(phase="Failed", reason="RunFailed", message=str(error))
        ended = provenance.model_copy(update={"ending": step, "ended_at": timestamp()})
        self.files.put(layout.PROVENANCE, ended.to_json())

    def _attempt(self, run: Run, provenance: Provenance) -> AttemptManifest:
        spec, users = self.setup.spec, run.point.population.users
        settings = ", ".join(f"{path}={value}" for path, value in run.point.parameters.items())
        self.say(f"Simulating run {run.number}: {settings or count_of(users, 'user')}")
        _, info = self.traces[run.point.trace_set]
        placement = place(run.point, users_per_shard=spec.emulator.users_per_shard)
        machines = machines_of(run.point.backend, placement.instances, self.footprint)
        machine_of = {name: machine for machine in machines for name in machine.instances}
        assignment = Assignment(
            experiment=provenance.experiment,
            run=run,
            objective=spec.effective_objective,
            shaping=provenance.shaping,
            trace=info,
            instances=[
                RunningInstance(
                    name=i.name, pool=i.pool, url="simulated:", node=m.name, cores=m.cores_of_instance
                )
                for i in placement.instances
                for m in [machine_of[i.name]]
            ],
            shards=placement.shards,
            seats=placement.seats,
        )
        try:
            try:
                coverage = self._play(assignment, machines, hopeful=True)
            except WrongGuess:
                shutil.rmtree(self.files.root / assignment.paths.folder)
                coverage = self._play(assignment, machines, hopeful=False)
        except _Interrupted:
            message = f"interrupted during run {run.number}"
            return AttemptManifest(run=run, outcome="cancelled", reason="Interrupted", message=message)
        outside = extrapolations(assignment, machines, self.footprint, coverage)
        return AttemptManifest(run=run, outcome="completed", extrapolations=outside)

    def _play(self, assignment: Assignment, machines: list[Machine], *, hopeful: bool) -> Coverage:
        self.files.put(assignment.paths.assignment, assignment.to_json())
        trace, _ = self.traces[assignment.run.point.trace_set]
        attempt = SimulatedAttempt(self.files, assignment, machines, trace, self.footprint, hopeful=hopeful)
        return attempt.play(self._watch(len(assignment.seats)))

    def _watch(self, users: int) -> Watch:
        due = time.monotonic() + _PROGRESS_SECONDS

        def watch(users_done: int, frames: int) -> None:
            nonlocal due
            if self.interrupted.is_set():
                raise _Interrupted
            if time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_SECONDS
                self.say(f"  {users_done:,}/{users:,} users done, {frames:,} frames")

        return watch
