"""Reads how far an attempt has come from its files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from cloudletbench.results.attempt import Assignment, Start
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import Progress, ShardReport
from cloudletbench.store.records import AttemptState

QDISC_WAIT = 10.0
"""Seconds for which a shard's report is held back, so that its shaper's counters get in before the commit."""


def read_attempt_state(
    root: Path, paths: AttemptPaths, assignment: Assignment | None, now: float
) -> AttemptState:
    shards = sorted(int(path.name.removeprefix("shard-")) for path in (root / paths.folder).glob("shard-*"))
    start = read_start(root, paths)
    progress = [file for shard in shards if (file := root / paths.progress(shard)).exists()]
    return AttemptState(
        run=paths.run,
        attempt=paths.attempt,
        assigned_at=(root / paths.assignment).stat().st_mtime if assignment else None,
        instances=assignment.instances if assignment else [],
        ready=[shard for shard in shards if (root / paths.ready(shard)).exists()],
        start=start.at if start else None,
        progress=_summed_progress(progress),
        progress_at=max((file.stat().st_mtime for file in progress), default=None),
        reports=[report for shard in shards if (report := _report(root, paths, shard, now))],
        committed=(root / paths.manifest).exists(),
    )


def read_start(root: Path, paths: AttemptPaths) -> Start | None:
    file = root / paths.start
    return Start.from_json(file.read_bytes()) if file.exists() else None


def _summed_progress(files: Sequence[Path]) -> Progress | None:
    told = []
    for file in files:
        # Progress is not synced to disk, so a power cut can leave it empty.
        with suppress(ValidationError):
            told.append(Progress.from_json(file.read_bytes()))
    if not told:
        return None
    return Progress(**{name: sum(getattr(one, name) for one in told) for name in Progress.model_fields})


def _report(root: Path, paths: AttemptPaths, shard: int, now: float) -> ShardReport | None:
    file = root / paths.shard_report(shard)
    if not file.exists():
        return None
    report = ShardReport.from_json(file.read_bytes())
    counters_due = (root / paths.shaper(shard)).exists() and not (root / paths.qdiscs(shard)).exists()
    if report.outcome == "completed" and counters_due and now - file.stat().st_mtime < QDISC_WAIT:
        return None
    return report.model_copy(update={"clocks": [], "probes": []})
