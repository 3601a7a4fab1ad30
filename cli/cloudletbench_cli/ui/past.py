"""The results in the workspace, listed as a cluster's are."""

import functools
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.records import Record
from cloudletbench.results import layout
from cloudletbench.results.files import read_record
from cloudletbench.results.summary import Headline, Summary
from cloudletbench_cli.ui.workspace import Workspace


class PastResult(Record):
    folder: str
    name: str = ""
    uid: str | None = None
    started_at: str = ""
    phase: str = "Unreadable"
    reason: str | None = None
    headline: Headline | None = None
    marks: list[str] = []
    """Ways in which the figures are not those of the real thing."""


def list_past(workspace: Workspace) -> list[PastResult]:
    """Newest first."""
    found = [
        _described(folder, workspace.name_of(folder), _stamp(folder), layout.SUMMARY in files)
        for folder, files in workspace.folders()
        if layout.PROVENANCE in files
    ]
    return sorted(found, key=lambda result: result.started_at, reverse=True)


def _stamp(folder: Path) -> int:
    """Files are replaced by renaming, which the folder's time shows."""
    return folder.stat().st_mtime_ns


@functools.lru_cache(maxsize=2000)
def _described(folder: Path, name: str, _stamp: int, has_summary: bool) -> PastResult:
    from cloudletbench_analysis.report.source import (
        check_folder,  # With pandas, which the server starts without.
    )

    try:
        if (folder / layout.SUMMARY).is_symlink():
            raise InputError(f"its {layout.SUMMARY} is a symbolic link")
        provenance = check_folder(folder)
        summary = read_record(Summary, folder / layout.SUMMARY) if has_summary else None
    except InputError as error:
        return PastResult(folder=name, name=folder.name, reason=str(error))
    marks = {
        "synthetic": "synthetic",
        "simulated": "simulated",
        "stand_in": "stand-in",
        "imported": "imported",
    }
    ending = provenance.ending
    return PastResult(
        folder=name,
        name=provenance.experiment,
        uid=provenance.uid,
        started_at=provenance.started_at,
        phase=ending.phase if ending else "Running",
        reason=ending.reason if ending else None,
        headline=summary.headline() if summary else None,
        marks=[word for field, word in marks.items() if getattr(summary, field, False)],
    )
