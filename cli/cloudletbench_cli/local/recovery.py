"""Where an Experiment stood when its command ended, however that ended."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from cloudletbench.errors import InputError
from cloudletbench.files import is_partial
from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.records import Record
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment, AttemptManifest
from cloudletbench.results.files import ResultsFolder, list_attempts, read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Run, Verdict
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.judge import judge_attempt

R = TypeVar("R", bound=Record)


@dataclass
class Standing:
    verdicts: list[Verdict] = field(default_factory=list)
    """Of the completed runs."""
    attempts: int = 0
    """How many the next run has had."""
    cut_off: list[Run] = field(default_factory=list)
    """The attempts that were never committed."""


def read_standing(folder: Path, setup: Setup) -> Standing:
    """Follows the plan through the stored attempts, which have to be those that it makes."""
    standing, attempts = Standing(), list_attempts(folder)
    if not attempts and (summary := read_if_whole(Summary, folder / layout.SUMMARY)) and summary.points:
        raise InputError(f"cannot resume {folder}: it was kept without the samples of its runs")
    for paths in attempts:
        planned = next_run(setup, standing.verdicts)
        if isinstance(planned, Conclusion) or planned.number > paths.run:
            raise _astray(folder, paths)
        if planned.number < paths.run:
            missing = f"run {planned.number} has no completed attempt, though later runs exist"
            raise InputError(f"cannot resume {folder}: {missing}; restore the folder from a copy")
        # A power cut can tear the last manifest. Damage to an earlier one is not ours to pass over.
        read = read_if_whole if paths == attempts[-1] else read_record
        manifest = read(AttemptManifest, folder / paths.manifest)
        standing.attempts = paths.attempt
        if manifest is None:
            standing.cut_off.append(planned.model_copy(update={"attempt": paths.attempt}))
        elif manifest.outcome == "completed":
            if _identity(manifest.run) != _identity(planned):
                raise _astray(folder, paths)
            # Or the summary would stumble over it, after the remaining runs.
            if read_record(Assignment, folder / paths.assignment) is None:
                raise InputError(f"cannot resume {folder}: {paths.assignment} is missing")
            standing.verdicts.append(_verdict(folder, paths))
            standing.attempts = 0
    return standing


def tidy_up(files: ResultsFolder, standing: Standing) -> None:
    """Marks the attempts that were cut off, and removes half-written files and outdated outputs."""
    remove_partial_files(files.root)
    for outdated in (layout.SUMMARY, layout.REPORT):
        (files.root / outdated).unlink(missing_ok=True)
    for run in standing.cut_off:
        paths = AttemptPaths(run.number, run.attempt)
        (files.root / paths.verdict).unlink(missing_ok=True)  # That of a torn manifest.
        message = f"the command was killed, or the machine went down, during run {run.number}"
        manifest = AttemptManifest(run=run, outcome="cancelled", reason="Interrupted", message=message)
        files.put(paths.manifest, manifest.to_json())
    for paths in list_attempts(files.root):
        _verdict(files.root, paths)


def remove_partial_files(folder: Path) -> None:
    for path in filter(is_partial, list(folder.rglob(".*"))):
        with contextlib.suppress(OSError):
            path.unlink()


def read_if_whole(kind: type[R], path: Path) -> R | None:
    try:
        return read_record(kind, path)
    except InputError as error:
        if isinstance(error.__cause__, OSError):  # It may well be whole.
            raise
        return None


def _verdict(folder: Path, paths: AttemptPaths) -> Verdict:
    return read_if_whole(Verdict, folder / paths.verdict) or judge_attempt(folder, paths)


def _identity(run: Run) -> tuple[int, int, int]:
    return run.point.index, run.repetition, run.seed


def _astray(folder: Path, paths: AttemptPaths) -> InputError:
    return InputError(
        f"cannot resume {folder}: {paths.folder} is not what the plan would run at that place; "
        "resume with the release of cloudletbench that began it, or start afresh with another --out"
    )
