"""Plays an Experiment by the same plan and into the same files as a live one, and then its variants."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cloudletbench.errors import RunError
from cloudletbench.footprint.files import footprint_json
from cloudletbench.plan import policy
from cloudletbench.plan.options import Searches
from cloudletbench.plan.placement import Placement, place_run
from cloudletbench.plan.points import sweep_labels
from cloudletbench.plan.provenance import frozen_inputs, needs_shaping, new_provenance
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.schedule import describe_parameters, next_run, run_of
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.footprint import Footprint
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results import layout
from cloudletbench.results.attempt import (
    Assignment,
    AttemptManifest,
    RunningInstance,
    read_attempt_state,
)
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.prediction import FOOTPRINT, SimulationFacts, Variant, variant_folder
from cloudletbench.results.runs import Conclusion, Point, Run, Verdict, option_and_users
from cloudletbench.text.display import count_of
from cloudletbench.traces.trace import Trace
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_emulator.simulation.attempt import SimulatedAttempt, Watch
from cloudletbench_emulator.simulation.extrapolation import extrapolations
from cloudletbench_emulator.simulation.hardware import Machine, machines_of
from cloudletbench_emulator.simulation.partitions import WrongGuess
from cloudletbench_emulator.simulation.server import Coverage
from cloudletbench_emulator.simulation.variants import scaled_down, varied

_PROGRESS_SECONDS = 15.0
_MOST_RUNS = 10_000


class _Interrupted(Exception):
    pass


@dataclass(frozen=True)
class Simulator:
    setup: Setup
    footprint: Footprint
    traces: dict[str, tuple[Trace, TraceInfo]]
    files: ResultsFolder
    say: Callable[[str], None]
    interrupted: threading.Event
    variants: Sequence[Variant] = ()
    link_traces: Mapping[str, bytes] = field(default_factory=dict)
    working_folder: str | None = None
    """Where the backend's command would start, so that the stored manifests can be run."""

    def carry_out(self, what_if: dict[str, Any]) -> None:
        """Stores everything but the summary and the report."""
        facts = SimulationFacts(calibrated_on=self.footprint.calibration.experiment, what_if=what_if)
        expected = _Folder(self, facts.model_copy(update={"variants": list(self.variants)}))
        self.files.put(FOOTPRINT, footprint_json(self.footprint))
        others = [_Folder(self, facts, name) for name in self.variants]
        try:
            conclusion = self._follow_plan(expected, others)
        except _Interrupted:
            conclusion = Cause(Reason.INTERRUPTED, "interrupted while ranges were found").failure()
        except RunError as error:
            conclusion = Cause(Reason.RUN_FAILED, str(error)).failure()
        for other in others:
            other.end(conclusion.model_copy(update={"capacity": None}))
        expected.end(conclusion)

    def _follow_plan(self, expected: "_Folder", others: Sequence["_Folder"]) -> Conclusion:
        outside: list[str] = []
        outside_at: dict[int, list[str]] = {}
        labels = sweep_labels(self.setup)
        while not isinstance(step := next_run(self.setup, expected.verdicts), Conclusion):
            settings = describe_parameters(step.point, labels) or count_of(step.point.users, "user")
            self.say(f"Simulating run {step.number}: {settings}")
            manifest = expected.play(step, outside)
            if manifest.outcome == "completed":
                outside = [flag.reason for flag in manifest.extrapolations]
                outside_at[option_and_users(step.point.index)[0]] = outside
                for other in others:
                    other.play(step, outside)
        for other in others if step.phase == "Complete" and self.setup.spec.capacity else ():
            for option, reasons in outside_at.items():
                for run in other.search_on(option):
                    users = count_of(run.point.users, "user")
                    where = describe_parameters(run.point, labels) if self.setup.spec.sweep else users
                    self.say(f"Simulating a {other.variant} backend: {where}")
                    other.play(run, reasons)
        return step


def _with_more_runs(setup: Setup) -> Setup:
    """A variant plays the prediction's runs, and then searches on for its own capacity."""
    if (search := setup.spec.capacity) is None:
        return setup
    search = search.model_copy(update={"max_runs": min(2 * search.max_runs, _MOST_RUNS)})
    return setup.with_specs(setup.spec.model_copy(update={"capacity": search}))


class _Folder:
    """The results of the prediction, or of one variant."""

    def __init__(self, simulator: Simulator, facts: SimulationFacts, variant: Variant | None = None) -> None:
        setup = _with_more_runs(simulator.setup) if variant else simulator.setup
        files = ResultsFolder(simulator.files.root / variant_folder(variant)) if variant else simulator.files
        self._simulator, self._setup, self._files, self.variant = simulator, setup, files, variant
        self.verdicts: list[Verdict] = []
        self._provenance = new_provenance(
            setup,
            "simulation",
            {name: info for name, (_, info) in simulator.traces.items()},
            ("model", "a simulation models every link")
            if needs_shaping(setup)
            else ("none", "no link is shaped"),
            simulation=facts,
            manifest_folder=simulator.working_folder,
        )
        for path, content in frozen_inputs(setup, simulator.link_traces).items():
            files.put(path, content)
        files.put(layout.PROVENANCE, self._provenance.to_json())

    def play(self, run: Run, outside: Sequence[str]) -> AttemptManifest:
        """`outside` has the reasons of the prediction's extrapolations, which move a variant further."""
        footprint, paths = self._simulator.footprint, layout.AttemptPaths(run.number, run.attempt)
        if self.variant:
            footprint = varied(footprint, self.variant, outside)
        manifest = self._attempt(run, footprint)
        self._files.put(paths.manifest, manifest.to_json())
        self.verdicts.append(judge_attempt(self._files.root, paths))
        return manifest

    def search_on(self, option: int) -> Iterator[Run]:
        """Each is to be played. It ends once the capacity is bracketed, since a range needs no support."""
        while all(verdict.outcome == "completed" for verdict in self.verdicts):
            searches = Searches(self._setup, self.verdicts)
            found = (search := searches.of(option)).capacity()
            is_bracketed = found.users is not None and (
                not found.lower_bound or found.limited_by == "maxUsers"
            )
            if is_bracketed and not search.unconfirmed_edges:
                return
            if (choice := searches.next_point_of(option)) is None:
                return
            yield run_of(self._setup, choice, number=len(self.verdicts) + 1)

    def end(self, conclusion: Conclusion) -> None:
        self._files.put(layout.PROVENANCE, self._provenance.ended(conclusion).to_json())

    def _attempt(self, run: Run, footprint: Footprint) -> AttemptManifest:
        trace, _ = self._simulator.traces[run.point.trace_set]
        placement, machines = self._site(run.point, footprint)
        if self.variant and (smaller := scaled_down(run.point, machines)).point != run.point:
            run = run.model_copy(update={"point": smaller.point})
            placement, machines = self._site(run.point, footprint)
            machines = list(map(smaller.machine, machines))
        machine_of = {name: machine for machine in machines for name in machine.instances}
        instances = [
            RunningInstance(
                name=i.name, pool=i.pool, url="simulated:", node=m.name, cores=m.cores_of_instance
            )
            for i in placement.instances
            for m in [machine_of[i.name]]
        ]
        assignment = placement.assignment(
            self._setup, run, self._provenance.traces, self._provenance.shaping, instances
        )
        outside, cancellation = [], None
        try:
            coverage = self._simulate(assignment, machines, trace, footprint)
            outside = extrapolations(assignment, machines, footprint, coverage)
        except _Interrupted:
            if self.variant:
                raise
            cancellation = policy.interruption(run)
        state = read_attempt_state(self._files.root, assignment.paths, assignment, self._files.time())
        shards = len(assignment.shards)
        end = policy.decide(
            policy.Observation(
                run=run,
                traces=self._provenance.traces,
                objective=assignment.objective,
                shards=shards,
                state=state,
                cancellation=cancellation,
            )
        )
        assert not isinstance(end, policy.Step)
        return policy.manifest_of(run, end, extrapolations=outside)

    def _simulate(
        self, assignment: Assignment, machines: list[Machine], trace: Trace, footprint: Footprint
    ) -> Coverage:
        def play(*, optimistic: bool) -> Coverage:
            self._files.put(assignment.paths.assignment, assignment.to_json())
            attempt = SimulatedAttempt(
                self._files, assignment, machines, trace, footprint, optimistic=optimistic
            )
            return attempt.play(self._watch(len(assignment.seats)))

        try:
            return play(optimistic=True)
        except WrongGuess:
            shutil.rmtree(self._files.root / assignment.paths.folder)
            return play(optimistic=False)

    def _site(self, point: Point, footprint: Footprint) -> tuple[Placement, list[Machine]]:
        placement = place_run(self._setup, point, self._provenance)
        return placement, machines_of(point.backend, placement.instances, footprint, self.variant)

    def _watch(self, users: int) -> Watch:
        due = time.monotonic() + _PROGRESS_SECONDS

        def watch(users_done: int, frames: int) -> None:
            nonlocal due
            if self._simulator.interrupted.is_set():
                raise _Interrupted
            if time.monotonic() > due:
                due = time.monotonic() + _PROGRESS_SECONDS
                self._simulator.say(f"  {users_done:,}/{users:,} users done, {frames:,} frames")

        return watch
