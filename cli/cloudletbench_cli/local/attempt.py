"""Carries out one attempt of one run with local processes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cloudletbench.errors import RunError
from cloudletbench.plan.commands import VISION_MODULE, run_deadline, serve_arguments, shard_arguments
from cloudletbench.plan.placement import place
from cloudletbench.plan.secrets import redacted_settings
from cloudletbench.resources.backend import Pool
from cloudletbench.results.attempt import Assignment, AttemptManifest, BackendFailure, Instance, Start
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import AttemptOutcome, Run
from cloudletbench.results.shard import Progress, ShardReport
from cloudletbench.wire.address import Address
from cloudletbench_cli.interrupts import Interrupts
from cloudletbench_cli.local.backends import LocalBackends, cores_left_by
from cloudletbench_cli.local.contention import Contention
from cloudletbench_cli.local.disk import write_fault
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.processes import Child, Launcher, python_module
from cloudletbench_cli.local.progress import ProgressDisplay
from cloudletbench_cli.local.resource_watch import ResourceWatch
from cloudletbench_cli.local.study import Study
from cloudletbench_cli.local.vision import local_inputs

_POLL_SECONDS = 0.1
_DISK_CHECK_SECONDS = 1.0
_LEAD_SECONDS, _LONGEST_LEAD_SECONDS = 1.0, 5.0
"""From writing the start time to the start: time for every shard to read it. Each attempt gets more."""
_PREPARATION_SECONDS = 300.0
_SHAPER_REPORT_SECONDS = 5.0


@dataclass(frozen=True)
class Workbench:
    """What all the attempts of an Experiment share."""

    study: Study
    files: ResultsFolder
    launcher: Launcher
    backends: LocalBackends
    metrics: LocalMetrics
    display: ProgressDisplay
    interrupts: Interrupts


class Ended(Exception):
    def __init__(self, outcome: AttemptOutcome, reason: str, message: str) -> None:
        self.outcome, self.reason, self.message = outcome, reason, message


class Attempt:
    _CRASHED = "EmulatorCrashed"
    _HUNG = "EmulatorHung"
    _SHARDS = "the emulators"

    def __init__(self, bench: Workbench, run: Run) -> None:
        self._bench = bench
        self._files = bench.files
        self._run = run
        self._paths = AttemptPaths(run.number, run.attempt)
        self._trace_path = bench.study.trace_paths[run.point.trace_set]
        self._trace = bench.study.provenance.traces[run.point.trace_set]
        self._shards: dict[int, Child] = {}
        self._completed: set[int] = set()
        self._shaper: Child | None = None

    def carry_out(self) -> AttemptManifest:
        manifest = self._outcome()
        # A backend that lost frames may hang, or still be working on them.
        if manifest.outcome != "completed" or not all(each.lost_nothing for each in self._progress()):
            self._bench.backends.retire()
        return manifest

    def _outcome(self) -> AttemptManifest:
        try:
            self._launch()
            self._wait_until_ready()
            self._watch()
            self._bench.launcher.notice_ends(self._bench.backends.processes)
            self._check_processes()
        except Ended as end:
            return AttemptManifest(run=self._run, outcome=end.outcome, reason=end.reason, message=end.message)
        except RunError as error:
            return AttemptManifest(run=self._run, outcome="failed", reason="RunFailed", message=str(error))
        finally:
            self._bench.launcher.end(self._shards.values())
            self._bench.launcher.end([self._shaper] if self._shaper else [])
        failures = [
            BackendFailure(instance=instance, reason="Exited", message=child.describe_end())
            for instance, child in self._bench.backends.children.items()
            if child.has_ended
        ]
        return AttemptManifest(run=self._run, outcome="completed", backend_failures=failures)

    def _launch(self) -> None:
        bench, run, spec = self._bench, self._run, self._bench.study.setup.spec
        bench.display.preparing(run)
        placement = place(run.point, users_per_shard=spec.emulator.users_per_shard)
        bench.backends.provide(run.point, placement.instances, self._vision_command)
        assignment = Assignment(
            experiment=bench.study.setup.experiment.name,
            run=run,
            objective=spec.effective_objective,
            accuracy=spec.accuracy,
            shaping=bench.study.provenance.shaping,
            trace=self._trace,
            instances=bench.backends.instances,
            shards=placement.shards,
            seats=placement.seats,
        )
        self._files.put(self._paths.assignment, assignment.to_json())
        self._start_shards([shard.index for shard in placement.shards])

    def _vision_command(self, instance: Instance, pool: Pool, host: str, port: int) -> list[str]:
        bench, run = self._bench, self._run
        inputs = local_inputs(pool, results=self._files.root, trace=self._trace_path)
        arguments = serve_arguments(
            run,
            instance.name,
            inputs,
            seed=bench.study.setup.spec.seed,
            port=port,
            metrics_port=None,
            host=host,
        )
        return python_module(VISION_MODULE, arguments)

    def _start_shards(self, indexes: list[int]) -> None:
        bench, run = self._bench, self._run
        if bench.study.provenance.shaping == "netem":
            arguments = ["run", *self._arguments(indexes[0]), *(f"--shard={index}" for index in indexes[1:])]
            self._shaper = bench.launcher.start(
                "shaper", python_module("cloudletbench_emulator.shaper", arguments)
            )
        bench.metrics.forget("emulator")
        for index in indexes:
            name = f"emulator-{index}"
            arguments = [*self._arguments(index), "--trace", str(self._trace_path.absolute())]
            arguments += bench.metrics.options_for(name, role="emulator", run=str(run.number))
            command = python_module("cloudletbench_emulator", arguments)
            self._shards[index] = bench.launcher.start(
                name,
                command,
                cwd=bench.study.folder,
                environment=bench.study.secrets | redacted_settings(run),
                cores=cores_left_by(run.point),
            )

    def _arguments(self, shard: int) -> list[str]:
        return shard_arguments(results=str(self._files.root), paths=self._paths, shard=shard)

    def _wait_until_ready(self) -> None:
        backend = self._run.point.backend
        patience = backend.startup_timeout + backend.warmup + _PREPARATION_SECONDS
        for _ in self._polls(self._all_wrote(self._paths.ready), patience, "get ready"):
            for child in self._bench.backends.children.values():
                if child.has_ended:
                    raise Ended("failed", "BackendFailed", f"before users started, {child.describe_end()}")

    def _watch(self) -> None:
        lead = min(_LEAD_SECONDS * self._run.attempt, _LONGEST_LEAD_SECONDS)
        contention = self._contention()
        start = Start(at=self._files.time() + lead)
        backends, metrics = self._bench.backends.children, self._bench.metrics
        watch = ResourceWatch(self._files, self._paths, backends, contention, start.at, metrics)
        self._files.put(self._paths.start, start.to_json())
        patience = lead + run_deadline(self._run, self._trace)
        try:
            for _ in self._polls(lambda: all(c.has_ended for c in self._shards.values()), patience, "finish"):
                watch.sample_if_due()
                progress = self._progress()
                self._bench.display.running(self._run, self._trace, self._files.time() - start.at, progress)
        finally:
            watch.finish()
        counters_by = time.monotonic() + _SHAPER_REPORT_SECONDS
        while self._shaper and not self._all_wrote(self._paths.qdiscs)() and time.monotonic() < counters_by:
            time.sleep(_POLL_SECONDS)

    def _contention(self) -> Contention:
        backends, backend = self._bench.backends, self._run.point.backend
        helpers = [*self._shards.values(), *backends.taps, *backends.loads, *filter(None, [self._shaper])]
        contention = Contention(backends.children, helpers)
        for instance in backends.instances if backend.endpoint else ():
            contention.add_endpoint(instance.name, Address.of(instance.url, backend.effective_protocol))
        return contention

    def _progress(self) -> list[Progress]:
        stored = (self._files.get(self._paths.progress(index)) for index in self._shards)
        return [Progress.from_json(content) for content in stored if content]

    def _all_wrote(self, path_of: Callable[[int], str]) -> Callable[[], bool]:
        return lambda: all((self._files.root / path_of(index)).exists() for index in self._shards)

    def _polls(self, is_done: Callable[[], bool], patience: float, goal: str) -> Iterator[None]:
        deadline, disk_check_due = time.monotonic() + patience, 0.0
        while True:
            done = is_done()
            self._check_processes()
            if done:
                return
            if time.monotonic() > deadline:
                raise Ended("disturbed", self._HUNG, f"{self._SHARDS} did not {goal} within {patience:.0f}s")
            # A backend that cannot write its log may fail frames, which must not count against it.
            if time.monotonic() > disk_check_due:
                disk_check_due = time.monotonic() + _DISK_CHECK_SECONDS
                if fault := write_fault(self._files.root, 1):
                    raise Ended("cancelled", fault.reason, fault.message)
            yield
            time.sleep(_POLL_SECONDS)
            if self._bench.interrupts.is_set():
                self._bench.display.stopping()
                raise Ended("cancelled", "Interrupted", f"interrupted during run {self._run.number}")

    def _check_processes(self) -> None:
        if self._shaper and self._shaper.has_ended:
            raise Ended("failed", "ShapingFailed", self._shaper.describe_end())
        if ended := [tap for tap in self._bench.backends.taps if tap.has_ended]:
            raise Ended("disturbed", "TapFailed", ended[0].describe_end())
        if ended := [load for load in self._bench.backends.loads if load.has_ended]:
            raise Ended("disturbed", "CompetingLoadFailed", ended[0].describe_end())
        for index, child in self._shards.items():
            if index in self._completed or not child.has_ended:
                continue
            if (stored := self._files.get(self._paths.shard_report(index))) is None:
                raise Ended("disturbed", self._CRASHED, child.describe_end())
            report = ShardReport.from_json(stored)
            if report.outcome == "completed":
                self._completed.add(index)
                continue
            outcome: AttemptOutcome = "failed" if report.outcome == "failed" else "disturbed"
            raise Ended(outcome, report.reason or self._CRASHED, report.message or child.describe_end())
