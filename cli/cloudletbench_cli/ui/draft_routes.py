"""The page's requests about a draft: its forms, checks and preview, saving it and running it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.records import Record
from cloudletbench.schema.openapi import Schema
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.local.processes import python_module
from cloudletbench_cli.outputs import dated_folder
from cloudletbench_cli.ui import scenarios
from cloudletbench_cli.ui.draft import (
    Checked,
    Draft,
    as_file,
    check,
    confined_manifest,
    form_schemas,
    method_schemas,
    stem_of,
)
from cloudletbench_cli.ui.processes import cloudletbench, in_thread, output_of
from cloudletbench_cli.ui.resuming import Resume, confined_provenance, edits_since
from cloudletbench_cli.ui.runs import ClusterRunCommand, RunCommand, RunState, is_there
from cloudletbench_cli.ui.workspace import Workspace


class Opening(Record):
    folder: str
    schemas: dict[str, Schema]
    method_parameters: dict[str, Schema]
    scenarios: list[scenarios.Scenario]
    assistant: Draft


class File(Record):
    file: str


class Resumed(Record):
    run: RunState | None = None
    edits: list[str] = []


class DraftRoutes:
    def __init__(self, workspace: Workspace, choose_cluster: Callable[[str | None], Kubectl]) -> None:
        self._workspace = workspace
        self._choose_cluster = choose_cluster
        self.opening = Opening(
            folder=str(workspace.root),
            schemas=form_schemas(),
            method_parameters=method_schemas(),
            scenarios=scenarios.ready_scenarios(),
            assistant=scenarios.assistant_draft(),
        )
        self._starting = asyncio.Lock()
        self.run: RunCommand | None = None

    def open(self, asked: File) -> Draft:
        return scenarios.open_manifest(asked.file, self._workspace)

    async def preview(self, draft: Draft) -> bytes:
        """The draft holds one TraceSet."""
        manifest = await in_thread(confined_manifest, draft, self._workspace)
        with as_file(manifest, self._workspace.inside(draft.folder)) as path:
            command = python_module("cloudletbench_cli.ui.preview", [str(path)])
            return await output_of(command, cwd=self._workspace.root)

    async def save(self, draft: Draft) -> File:
        path = self._save(draft, *await self._runnable(draft))
        return File(file=self._workspace.name_of(path))

    async def start(self, draft: Draft) -> RunState:
        async with self._starting:
            self._refuse_while_running()
            name, checked = await self._runnable(draft)
            out = self._workspace.new_results_folder(dated_folder(name).name)
            if draft.where == "cluster":
                kubectl = await in_thread(self._choose_cluster, checked.namespace)
                was_there = await in_thread(is_there, kubectl, name)
                manifest = self._save(draft, name, checked)
                self.run = ClusterRunCommand(self._workspace, name, manifest, out, kubectl, was_there)
            else:
                self.run = RunCommand(self._workspace, name, self._save(draft, name, checked), out, [])
            return self.run.state()

    async def resume(self, asked: Resume) -> Resumed:
        """Unless the draft has been edited. The page then says so, and may ask again without it."""
        async with self._starting:
            self._refuse_while_running()
            provenance = await in_thread(confined_provenance, asked.folder, self._workspace)
            source = out = self._workspace.inside(asked.folder)
            if draft := asked.draft:
                if edits := await in_thread(edits_since, out, draft, self._workspace):
                    return Resumed(edits=edits)
                if str(self._workspace.inside(draft.folder)) == provenance.manifest_folder:
                    local = draft.model_copy(update={"where": "local"})
                    source = self._save(local, *await self._runnable(local))
            self.run = RunCommand(self._workspace, provenance.experiment, source, out, ["--resume"])
            return Resumed(run=self.run.state())

    async def send_frame(self, draft: Draft) -> bytes:
        async with self._starting:
            self._refuse_while_running()  # It would disturb the measurement.
            _, checked = await self._runnable(draft.model_copy(update={"where": "local"}))
            with as_file(checked.manifest, self._workspace.inside(draft.folder)) as path:
                command = cloudletbench("trace", "send", str(path), "--json")
                return await output_of(command, cwd=self._workspace.root, statuses=(0, 3))

    async def state(self) -> RunState | None:
        return self.run.state() if self.run else None

    async def cancel(self) -> RunState | None:
        if self.run and not self.run.has_ended:
            await asyncio.shield(self.run.cancel())  # A reload must not stop it halfway.
        return await self.state()

    def _refuse_while_running(self) -> None:
        if self.run and not self.run.has_ended:
            raise InputError(f"{self.run.experiment} is still running; wait for it, or cancel it")

    async def _runnable(self, draft: Draft) -> tuple[str, Checked]:
        checked = await in_thread(check, draft, self._workspace)
        if checked.experiment is None:
            raise InputError(f"the manifest has a mistake: {checked.mistakes[0].message}")
        return checked.experiment, checked

    def _save(self, draft: Draft, name: str, checked: Checked) -> Path:
        folder = self._workspace.inside(draft.folder)
        has_secret = any(document.get("kind") == "Secret" for document in draft.documents)
        return self._workspace.save(folder, stem_of(name), checked.manifest, private=has_secret)
