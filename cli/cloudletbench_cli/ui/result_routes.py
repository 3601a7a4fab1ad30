"""The page's requests about results: listing, downloading, reporting and comparing them.

What needs pandas is imported on first use, so that the server starts sooner.
"""

import functools
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.errors import InputError
from cloudletbench.records import Record
from cloudletbench.resources.base import Label, ObjectName
from cloudletbench.results import layout
from cloudletbench.results.files import read_record
from cloudletbench.results.summary import Headline, Summary
from cloudletbench_analysis.comparison.records import Comparison
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.ui.processes import cloudletbench, in_thread, output_of
from cloudletbench_cli.ui.resuming import can_resume
from cloudletbench_cli.ui.runs import cluster_options
from cloudletbench_cli.ui.workspace import Workspace

REPORTS = "/reports/"


_TONES = {"red": "bad", "green": "good", "yellow": "open", "dim": "faint", "bold": "strong"}


class Piece(Record):
    text: str
    tones: list[str]


Line = list[Piece]


class Block(Record):
    """A line alone, or a table under one."""

    line: Line
    headings: list[str] = []
    numeric: list[bool] = []
    rows: list[list[Line]] = []


def blocks_of(show: Callable[[Console], None]) -> list[Block]:
    """What a command shows on a terminal, as data for the page, so that both say the same."""
    console = _Listener()
    show(console)
    return console.blocks


class _Listener(Console):
    def __init__(self) -> None:
        super().__init__(width=200)
        self.blocks: list[Block] = []

    def print(self, *objects: Any, **_: Any) -> None:
        self.blocks += [_table(o) if isinstance(o, Table) else Block(line=_line(o)) for o in objects]


def _table(table: Table) -> Block:
    columns = table.columns
    rows = zip(*(map(_line, column.cells) for column in columns), strict=True)
    return Block(
        line=_line(table.title or ""),
        headings=_headings([str(column.header) for column in columns]) if table.show_header else [],
        numeric=[column.justify == "right" for column in columns],
        rows=list(map(list, rows)),
    )


def _headings(headers: list[str]) -> list[str]:
    """A header whose first line is empty stands under the one before it, as p95 under Rich ms."""
    above, whole = "", []
    for header in headers:
        first, _, rest = header.partition("\n")
        above = first or above
        whole.append(f"{above} {rest}".strip())
    return whole


def _line(written: object) -> Line:
    text = written if isinstance(written, Text) else Text(str(written))
    parts = text.divide(sorted({edge for span in text.spans for edge in (span.start, span.end)}))
    return [Piece(text=part.plain, tones=_tones(part)) for part in parts if part.plain]


def _tones(text: Text) -> list[str]:
    words = " ".join(map(str, (text.style, *(span.style for span in text.spans)))).split()
    return [_TONES[word] for word in words if word in _TONES]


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
    can_resume: bool = False
    ended_at: str | None = None
    """Of one that ran from its start to its end without a break."""


class Folder(Record):
    folder: str


class Folders(Record):
    folders: list[str] = Field(min_length=1)


class Pair(Record):
    baseline: str
    candidate: str
    tolerance: str = "10%"
    allow_mixed_shaping: bool = False


class Stored(Record):
    name: ObjectName
    uid: Label


class ResultRoutes:
    def __init__(
        self, workspace: Workspace, choose_cluster: Callable[[str | None], Kubectl], scratch: Path
    ) -> None:
        self._workspace = workspace
        self._choose_cluster = choose_cluster
        self._scratch = scratch
        self.reports: dict[str, Path] = {}
        """By a secret name that opens nothing else."""

    def cluster(self) -> dict[str, str]:
        """Which one. It reads only the kubeconfig."""
        kubectl = self._choose_cluster(None)
        context = kubectl.context or kubectl.run("config", "current-context").strip()
        return {"namespace": kubectl.namespace, "context": context}

    async def on_cluster(self) -> bytes:
        return await self._command("results", "list", "--json", *await self._cluster_options())

    async def download(self, stored: Stored) -> Folder:
        out = self._workspace.new_results_folder(f"{stored.name[:200]}-{stored.uid[:8]}")
        options = (f"--uid={stored.uid}", f"--out={out}", *await self._cluster_options())
        await self._command("results", "get", stored.name, *options)
        return Folder(folder=self._workspace.name_of(out))

    async def summary(self, asked: Folder) -> list[Block]:
        from cloudletbench_cli.summary_table import show_summary

        path = self._workspace.inside(Path(asked.folder, layout.SUMMARY))
        if (summary := await in_thread(read_record, Summary, path)) is None:
            raise InputError(f"{asked.folder} has no {layout.SUMMARY}")
        return blocks_of(partial(show_summary, summary))

    async def report(self, asked: Folders) -> dict[str, str]:
        folders = await self._confined(asked.folders)
        name = secrets.token_urlsafe(24)
        report = Path(folders[0], layout.REPORT)
        if len(folders) > 1 or not report.is_file():
            report = self._scratch / f"{name}.html"
            await self._command("report", *folders, f"--out={report}")
        self.reports[name] = report.resolve()
        return {"url": f"{REPORTS}{name}"}

    async def compare(self, pair: Pair) -> list[Block]:
        from cloudletbench_analysis.comparison.table import show_comparison

        folders = await self._confined([pair.baseline, pair.candidate])
        options = [f"--tolerance={pair.tolerance}", *["--allow-mixed-shaping"] * pair.allow_mixed_shaping]
        command = cloudletbench("compare", *folders, "--json", *options)
        printed = await output_of(command, cwd=self._workspace.root, statuses=(0, 1, 3, 4))
        return blocks_of(partial(show_comparison, Comparison.from_json(printed)))

    async def _confined(self, folders: list[str]) -> list[str]:
        return await in_thread(lambda: [str(self._workspace.wholly_inside(folder)) for folder in folders])

    async def _cluster_options(self) -> list[str]:
        return cluster_options(await in_thread(self._choose_cluster, None))

    async def _command(self, *arguments: str) -> bytes:
        return await output_of(cloudletbench(*arguments), cwd=self._workspace.root)


def list_past(workspace: Workspace) -> list[PastResult]:
    """Newest first."""
    # Files are replaced by renaming, which the folder's time shows.
    found = [
        _described(folder, workspace.name_of(folder), folder.stat().st_mtime_ns, layout.SUMMARY in files)
        for folder, files in workspace.folders()
        if layout.PROVENANCE in files
    ]
    return sorted(found, key=lambda result: result.started_at, reverse=True)


@functools.lru_cache(maxsize=2000)
def _described(folder: Path, name: str, _stamp: int, has_summary: bool) -> PastResult:
    from cloudletbench_analysis.sources.source import check_folder

    try:
        if (folder / layout.SUMMARY).is_symlink():
            raise InputError(f"its {layout.SUMMARY} is a symbolic link")
        provenance = check_folder(folder)
        summary = read_record(Summary, folder / layout.SUMMARY) if has_summary else None
    except InputError as error:
        return PastResult(folder=name, name=folder.name, reason=str(error))
    marks = ("synthetic", "simulated", "stand_in", "imported")
    conclusion = provenance.ending
    return PastResult(
        folder=name,
        name=provenance.experiment,
        uid=provenance.uid,
        started_at=provenance.started_at,
        phase=conclusion.phase if conclusion else "Running",
        reason=conclusion.reason if conclusion else None,
        headline=summary.headline() if summary else None,
        marks=[mark.replace("_", "-") for mark in marks if getattr(summary, mark, False)],
        can_resume=can_resume(provenance),
        ended_at=None if provenance.resumptions else provenance.ended_at,
    )
