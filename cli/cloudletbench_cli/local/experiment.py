"""Runs a whole Experiment on this machine, from its start or from where it stopped."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from cloudletbench.errors import RunError
from cloudletbench.plan.estimate import estimate
from cloudletbench.plan.points import sweep_labels
from cloudletbench.plan.provenance import frozen_inputs
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.schedule import next_run, planned_runs
from cloudletbench.plan.setup import Setup
from cloudletbench.results import layout
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Conclusion, Run, Verdict
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.report.html import write_report
from cloudletbench_cli.interrupts import Interrupts
from cloudletbench_cli.local import disk
from cloudletbench_cli.local.attempt import Attempt, RunnerContext
from cloudletbench_cli.local.backends import LocalBackends
from cloudletbench_cli.local.gpus import open_gpus
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.processes import LONGEST_END_SECONDS, Launcher
from cloudletbench_cli.local.progress import ProgressDisplay
from cloudletbench_cli.local.resuming import (
    ResumePoint,
    clean_up,
    has_begun,
    local_provenance,
    read_if_whole,
    read_resume_point,
    remove_partial_files,
    require_same_experiment,
    resumed,
)
from cloudletbench_cli.local.study import Study
from cloudletbench_cli.outputs import locked
from cloudletbench_emulator.links.namespace import NetworkNamespace

Plan = Callable[[Setup, Sequence[Verdict]], Run | Conclusion]


@dataclass(frozen=True)
class LocalExperiment:
    study: Study
    files: ResultsFolder
    """The caller has locked it."""
    metrics_port: int | None
    console: Console
    interrupts: Interrupts
    plan: Plan = next_run
    """A calibration chooses its runs as it goes."""

    def start(self) -> Summary:
        return self._carry_out(self.study.provenance, ResumePoint())

    def resume(self, *, allow_mixed: bool) -> Summary:
        """A refusal leaves the results as they were."""
        study, folder = self.study, self.files.root
        if not has_begun(folder, study):
            self.console.print(f"There is nothing to resume in {folder}, so it begins with the first run.")
            return self.start()
        stored = local_provenance(folder)
        require_same_experiment(folder, stored, study)
        if stored.ending and stored.ending.phase == "Complete":
            return self._complete()
        with self._processes_lock():
            so_far = read_resume_point(folder, study.setup)
        runs = len(so_far.verdicts)
        return self._carry_out(
            resumed(folder, stored, study.provenance, runs=runs, allow_mixed=allow_mixed), so_far
        )

    def _complete(self) -> Summary:
        """Only what a kill kept from being written is written."""
        folder = self.files.root
        self.console.print("The Experiment is complete, so nothing is run.")
        self.interrupts.at_once = False
        remove_partial_files(folder)
        summary = read_if_whole(Summary, folder / layout.SUMMARY)
        if summary is None or summary.phase != "Complete":
            return write_outputs(folder)
        if not (folder / layout.REPORT).exists():
            write_report([folder], folder / layout.REPORT)
        return summary

    def _carry_out(self, provenance: Provenance, so_far: ResumePoint) -> Summary:
        files = self.files
        with self._begun(provenance) as context:
            self._announce(provenance)
            with disk.reserving(files.root):
                try:
                    clean_up(files, so_far)
                    conclusion = _follow_plan(self.plan, context, so_far)
                except RunError as error:
                    fault = disk.write_fault(files.root, disk.CHUNK_BYTES)
                    conclusion = (fault or Cause(Reason.RUN_FAILED, str(error))).failure()
                finally:
                    context.backends.stop()
            context.display.summarising()
            files.put(layout.PROVENANCE, provenance.ended(conclusion).to_json())
            return write_outputs(files.root)

    def _announce(self, provenance: Provenance) -> None:
        if self.plan is next_run:
            self.console.print(estimate(self.study.setup, provenance.traces).describe())
        if self.study.setup.population:
            self.console.print(f"Shaping: {provenance.shaping} ({provenance.shaping_reason}).")
        for note in provenance.notes:
            self.console.print(note)

    @contextlib.contextmanager
    def _begun(self, provenance: Provenance) -> Iterator[RunnerContext]:
        """The first records are written only once nothing else can be refused."""
        study, files = self.study, self.files
        if fault := disk.write_fault(files.root, disk.RECORDS_BYTES):
            raise RunError(fault.message)
        with contextlib.ExitStack() as stack:
            try:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cloudletbench-")))
            except OSError as error:
                raise RunError(f"cannot make a temporary folder: {error.strerror}; set TMPDIR") from error
            metrics = LocalMetrics(scratch, experiment=provenance.experiment)
            if self.metrics_port is not None:
                stack.enter_context(metrics.served(self.metrics_port))
            wrap = stack.enter_context(NetworkNamespace()).wrap if provenance.shaping == "netem" else list
            self.interrupts.at_once = False
            if not provenance.resumptions:
                for path, content in frozen_inputs(study.setup, study.link_traces).items():
                    files.put(path, content)
            files.put(layout.PROVENANCE, provenance.to_json())
            launcher = Launcher(
                logs=files.root / "logs",
                scratch=scratch,
                wrap=wrap,
                lock=stack.enter_context(self._processes_lock()),
                is_urgent=lambda: self.interrupts.is_urgent,
            )
            runs = planned_runs(study.setup) if self.plan is next_run else None
            display = ProgressDisplay(self.console, total_runs=runs, labels=sweep_labels(study.setup))
            stack.enter_context(display.shown())
            backends = LocalBackends(launcher, metrics, folder=study.folder)
            gpus = stack.enter_context(open_gpus())
            yield RunnerContext(study, files, launcher, backends, metrics, display, self.interrupts, gpus)

    def _processes_lock(self) -> contextlib.AbstractContextManager[int]:
        """Those of a killed command take a moment to end, and meanwhile write and compete for the cores."""
        refusal = f"processes of an earlier command still work in {self.files.root}; end them first"
        return locked(self.files.root / layout.MANIFESTS, timeout=LONGEST_END_SECONDS, refusal=refusal)


def _follow_plan(plan: Plan, context: RunnerContext, so_far: ResumePoint) -> Conclusion:
    """The plan is told only of this command's failed attempts, so earlier ones use up no retry."""
    verdicts, earlier = list(so_far.verdicts), {len(so_far.verdicts) + 1: so_far.attempts}
    while not isinstance(planned := plan(context.study.setup, verdicts), Conclusion):
        if context.interrupts.is_set():
            return Cause(Reason.INTERRUPTED, f"interrupted before run {planned.number}").failure()
        if fault := disk.write_fault(context.files.root, disk.RECORDS_BYTES):
            return fault.failure()
        run = planned.model_copy(update={"attempt": planned.attempt + earlier.get(planned.number, 0)})
        paths = layout.AttemptPaths(run.number, run.attempt)
        manifest = Attempt(context, run).carry_out()
        if manifest.outcome == "cancelled":
            context.backends.stop()  # Or their logs might take the room.
            disk.release_reserve(context.files.root)
        context.files.put(paths.manifest, manifest.to_json())
        context.display.summarising()
        verdict = judge_attempt(context.files.root, paths)
        context.display.judged(verdict)
        verdicts.append(verdict.model_copy(update={"attempt": planned.attempt}))
    return planned
