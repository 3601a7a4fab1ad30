"""Whether an Experiment may go on in a folder of earlier results, and from where."""

import contextlib
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from cloudletbench.errors import InputError
from cloudletbench.files import is_partial
from cloudletbench.manifests import Manifests, load_manifests
from cloudletbench.plan.differences import differences
from cloudletbench.plan.policy import Stop, manifest_of
from cloudletbench.plan.provenance import frozen_inputs
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.records import Record
from cloudletbench.redaction import REDACTED
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment, AttemptManifest, Node, Provenance, Resumption
from cloudletbench.results.files import ResultsFolder, list_attempts, read_record
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Run, Verdict
from cloudletbench.results.summary import Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.judge import judge_attempt
from cloudletbench_analysis.sources.source import check_folder
from cloudletbench_analysis.summary.summarise import read_setup
from cloudletbench_cli.local.study import Study

_NOT_LOCAL = {
    "cluster": "were measured on a cluster, where an Experiment goes on by itself; "
    "`cloudletbench results get` downloads them again",
    "simulation": "are simulated, and measurements must not join them; simulate again",
    "edgedroid": "were imported from EdgeDroid",
}
_MEMORY_TOLERANCE = 0.02
"""The total that a kernel reports varies a little from boot to boot."""
_MOST_DIFFERENCES = 10


def local_provenance(folder: Path) -> Provenance:
    stored = check_folder(folder)
    if stored.runner != "local":
        raise InputError(f"cannot resume {folder}: its results {_NOT_LOCAL[stored.runner]}")
    return stored


def stored_manifests(folder: Path) -> tuple[Manifests, Path]:
    """With the folder that the first manifests lay in, which commands and imports are relative to."""
    origin = local_provenance(folder).manifest_folder
    if origin is None or not Path(origin).is_dir():
        obstacle = "the folder of its first manifests is not known here"
    elif REDACTED.encode() in read_setup(folder).to_yaml():
        obstacle = "its manifests were stored without their credentials"
    else:
        return load_manifests([folder / layout.MANIFESTS]), Path(origin)
    raise InputError(f"cannot resume {folder} by itself: {obstacle}; give them, and --out {folder}")


def has_begun(folder: Path, study: Study) -> bool:
    """False if it holds only what this study would write before its provenance."""
    ours = frozen_inputs(study.setup, study.link_traces)
    found = (path for path in folder.rglob("*") if not (path.is_dir() or is_partial(path)))
    return not all(
        (content := ours.get(path.relative_to(folder).as_posix())) and path.read_bytes() == content
        for path in found
    )


def setup_differences(then: Setup, now: Setup, *, trace_fields_ignored: Collection[str] = ()) -> list[str]:
    found = list(differences(then.resources, now.resources, trace_fields_ignored=trace_fields_ignored))
    if then.experiment.name != now.experiment.name:
        found.append(f"the Experiment was {then.experiment.name}, and is {now.experiment.name}")
    return found


def require_same_experiment(folder: Path, stored: Provenance, study: Study) -> None:
    """A trace may have moved, since its digest says what it is."""
    found = setup_differences(read_setup(folder), study.setup, trace_fields_ignored=("path", "annotations"))
    for name, trace in study.provenance.traces.items():
        if (old := stored.traces.get(name)) and (old.digest, old.fps) != (trace.digest, trace.fps):
            was, has = (f"{info.digest} at {info.fps:g} fps" for info in (old, trace))
            found.append(f"TraceSet {name}: its digest was {was}, and is {has}")
    _refuse(folder, found, "Undo that, or start afresh with another --out.")


def resumed(folder: Path, stored: Provenance, now: Provenance, *, runs: int, allow_mixed: bool) -> Provenance:
    """`runs` have been completed."""
    if stored.shaping != now.shaping:
        was, has = (f"{one.shaping} ({one.shaping_reason})" for one in (stored, now))
        _refuse(folder, [f"the shaping was {was}, and would be {has}"], "Their figures cannot be pooled.")
    node, versions = next(iter(stored.nodes), Node(name="unknown")), stored.versions
    if stored.resumptions:
        node, versions = stored.resumptions[-1].node, stored.resumptions[-1].versions
    changes = [*_machine_changes(node, now.nodes[0]), *_version_changes(versions, now.versions)]
    if not allow_mixed:
        advice = (
            "Go back to that, or add --allow-mixed to pool the runs all the same; the results then say so."
        )
        _refuse(folder, changes, advice)
    resumption = Resumption(
        at=now.started_at,
        after_runs=runs,
        earlier_ending=stored.ending,
        node=now.nodes[0],
        versions=now.versions,
        changes=changes,
    )
    note = f"Resumed at {resumption.at}, after {count_of(runs, 'run')}" + "".join(f"; {c}" for c in changes)
    is_new_node = any(_machine_changes(node, resumption.node))
    return stored.model_copy(
        update={
            "ending": None,
            "ended_at": None,
            "manifest_folder": now.manifest_folder,
            "resumptions": [*stored.resumptions, resumption],
            "nodes": [*stored.nodes, *[resumption.node] * is_new_node],
            "notes": [*stored.notes, f"{note}."],
        }
    )


def _machine_changes(then: Node, now: Node) -> Iterator[str]:
    if math.isclose(then.memory_bytes or 0, now.memory_bytes or 0, rel_tol=_MEMORY_TOLERANCE):
        now = now.model_copy(update={"memory_bytes": then.memory_bytes})
    old, new = then.model_dump(), now.model_dump()
    yield from (
        f"the machine's {key} was {old[key]}, and is {new[key]}" for key in old if old[key] != new[key]
    )


def _version_changes(then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for name, old in then.items():
        if (new := now.get(name, "not installed")) != old:
            yield f"{name} was {old}, and is {new}"


def _refuse(folder: Path, found: list[str], advice: str) -> None:
    if found:
        lines = found[:_MOST_DIFFERENCES]
        lines += [f"and {len(found) - len(lines):,} more"] if len(found) > len(lines) else []
        listed = "".join(f"  {line}\n" for line in lines)
        raise InputError(
            f"cannot resume {folder}, whose runs were made under other conditions:\n{listed}{advice}"
        )


R = TypeVar("R", bound=Record)


@dataclass
class ResumePoint:
    verdicts: list[Verdict] = field(default_factory=list)
    """Of the completed runs."""
    attempts: int = 0
    """How many the next run has had."""
    cut_off: list[Run] = field(default_factory=list)
    """The attempts that were never committed."""


def read_resume_point(folder: Path, setup: Setup) -> ResumePoint:
    """Follows the plan through the stored attempts, which have to be those that it makes."""
    so_far, attempts = ResumePoint(), list_attempts(folder)
    if not attempts and (summary := read_if_whole(Summary, folder / layout.SUMMARY)) and summary.points:
        raise InputError(f"cannot resume {folder}: it was kept without the samples of its runs")
    for paths in attempts:
        planned = next_run(setup, so_far.verdicts)
        if isinstance(planned, Conclusion) or planned.number > paths.run:
            raise _unplanned(folder, paths)
        if planned.number < paths.run:
            missing = f"run {planned.number} has no completed attempt, though later runs exist"
            raise InputError(f"cannot resume {folder}: {missing}; restore the folder from a copy")
        # A power cut can tear the last manifest. Damage to an earlier one is not ours to pass over.
        read = read_if_whole if paths == attempts[-1] else read_record
        manifest = read(AttemptManifest, folder / paths.manifest)
        so_far.attempts = paths.attempt
        if manifest is None:
            so_far.cut_off.append(planned.model_copy(update={"attempt": paths.attempt}))
        elif manifest.outcome == "completed":
            if _identity(manifest.run) != _identity(planned):
                raise _unplanned(folder, paths)
            # Or the summary would stumble over it, after the remaining runs.
            if read_record(Assignment, folder / paths.assignment) is None:
                raise InputError(f"cannot resume {folder}: {paths.assignment} is missing")
            so_far.verdicts.append(_verdict(folder, paths))
            so_far.attempts = 0
    return so_far


def clean_up(files: ResultsFolder, so_far: ResumePoint) -> None:
    """Marks the attempts that were cut off, and removes half-written files and outdated outputs."""
    remove_partial_files(files.root)
    for outdated in (layout.SUMMARY, layout.REPORT):
        (files.root / outdated).unlink(missing_ok=True)
    for run in so_far.cut_off:
        paths = AttemptPaths(run.number, run.attempt)
        (files.root / paths.verdict).unlink(missing_ok=True)  # That of a torn manifest.
        message = f"the command was killed, or the machine went down, during run {run.number}"
        manifest = manifest_of(run, Stop("cancelled", Cause(Reason.INTERRUPTED, message)))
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


def _unplanned(folder: Path, paths: AttemptPaths) -> InputError:
    return InputError(
        f"cannot resume {folder}: {paths.folder} is not what the plan would run at that place; "
        "resume with the release of cloudletbench that began it, or start afresh with another --out"
    )
