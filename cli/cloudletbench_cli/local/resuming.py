"""Whether an Experiment may go on in a folder of earlier results, and the provenance that says it did."""

import math
from collections.abc import Iterator
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.files import is_partial
from cloudletbench.manifests import Manifests, load_manifests
from cloudletbench.redaction import REDACTED
from cloudletbench.results import layout
from cloudletbench.results.attempt import Node, Provenance, Resumption
from cloudletbench.results.summary import count_of
from cloudletbench_analysis.report.source import check_folder
from cloudletbench_analysis.summary.summarise import read_setup
from cloudletbench_cli.differences import differences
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
    ours = {layout.MANIFESTS: study.setup.to_yaml()}
    ours |= {layout.link_trace(digest): content for digest, content in study.link_traces.items()}
    found = (path for path in folder.rglob("*") if not (path.is_dir() or is_partial(path)))
    return not all(
        (content := ours.get(path.relative_to(folder).as_posix())) and path.read_bytes() == content
        for path in found
    )


def require_same_experiment(folder: Path, stored: Provenance, study: Study) -> None:
    """A trace may have moved, since its digest says what it is."""
    then, now = read_setup(folder), study.setup
    found = list(
        differences(
            [*then.references, then.experiment],
            [*now.references, now.experiment],
            trace_fields_ignored=("path",),
        )
    )
    if then.experiment.name != now.experiment.name:
        found.append(f"the Experiment was {then.experiment.name}, and is {now.experiment.name}")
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
