"""One `cloudletbench run`, here or on a cluster, from its start until its results are there."""

import asyncio
import contextlib
import re
from collections import deque
from pathlib import Path
from typing import Literal

import psutil

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.records import Record
from cloudletbench.resources.base import GROUP
from cloudletbench.resources.experiment import Experiment
from cloudletbench.results import layout
from cloudletbench.results.files import ResultsFolder
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.local.processes import python_module
from cloudletbench_cli.ui.draft import Where
from cloudletbench_cli.ui.live import LOOK_SECONDS, Snapshot, Watcher
from cloudletbench_cli.ui.processes import cloudletbench, in_thread, started
from cloudletbench_cli.ui.workspace import Workspace

_LOG_LINES = 400
_CLOSING_SECONDS = 60.0
"""For a run to summarise what it has, when the server is closed."""


class RunState(Record):
    experiment: str
    where: Where
    command: list[str]
    stage: Literal["running", "cancelling", "ended"]
    was_cancelled: bool
    exit_status: int | None
    can_resume: bool
    folder: str
    results: str | None
    """The folder, once it has a summary."""
    log: list[str]
    live: Snapshot


class RunCommand:
    """On this machine."""

    where: Where = "local"
    closing_message = "Cancelling the run, and summarising what it has measured."

    def __init__(
        self, workspace: Workspace, experiment: str, manifest: Path, out: Path, options: list[str]
    ) -> None:
        self.experiment, self.out = experiment, out
        self._workspace = workspace
        self._arguments = [
            "run",
            f"./{workspace.name_of(manifest)}",
            "--out",
            workspace.name_of(out),
            *options,
        ]
        self._log: deque[str] = deque(maxlen=_LOG_LINES)
        self._live = Snapshot()
        self._watcher = Watcher(ResultsFolder(out))
        self._supervisor: asyncio.subprocess.Process | None = None
        self._is_cancelled = self._is_interrupted = False
        self._exit_status: int | None = None
        self._task = asyncio.create_task(self._run())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    @property
    def can_resume(self) -> bool:
        has_stopped = self.has_ended and self._exit_status not in (0, 2, 3, 4)
        return self.where == "local" and has_stopped and (self.out / layout.PROVENANCE).is_file()

    def state(self) -> RunState:
        has_results = self.has_ended and (self.out / layout.SUMMARY).is_file()
        return RunState(
            experiment=self.experiment,
            where=self.where,
            command=["cloudletbench", *self._arguments],
            stage="ended" if self.has_ended else "cancelling" if self._is_cancelled else "running",
            was_cancelled=self._is_cancelled,
            exit_status=self._exit_status,
            can_resume=self.can_resume,
            folder=self._workspace.name_of(self.out),
            results=self._workspace.name_of(self.out) if has_results else None,
            log=list(self._log),
            live=self._live,
        )

    async def cancel(self) -> None:
        await self._interrupt()

    async def close(self) -> None:
        await self._interrupt()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._task, _CLOSING_SECONDS)

    async def _interrupt(self) -> None:
        """As one Ctrl-C would. The supervisor itself would give the command too little time to summarise."""
        if self._is_interrupted:
            return
        self._is_cancelled = self._is_interrupted = True
        while not (self.has_ended or self._has_signalled()):
            await asyncio.sleep(0.05)

    def _has_signalled(self) -> bool:
        """False while the supervisor has not started the command."""
        with contextlib.suppress(psutil.Error):
            for command in psutil.Process(self._supervisor.pid).children() if self._supervisor else ():
                command.terminate()
                return True
        return False

    async def _run(self) -> None:
        command, root = cloudletbench(*self._arguments), self._workspace.root
        async with started(command, cwd=root, errors=asyncio.subprocess.STDOUT) as self._supervisor:
            watching = asyncio.create_task(self._watch())
            try:
                assert self._supervisor.stdout is not None
                async for line in self._supervisor.stdout:
                    self._on_line(line.decode(errors="replace").rstrip())
                self._exit_status = await self._supervisor.wait()
            finally:
                watching.cancel()
                await asyncio.wait([watching])
        if (self.out / layout.PROVENANCE).is_file():
            await self._look()

    def _on_line(self, line: str) -> None:
        self._log.append(line)

    async def _watch(self) -> None:
        while True:
            await self._look()
            await asyncio.sleep(LOOK_SECONDS)

    async def _look(self) -> None:
        with contextlib.suppress(CloudletbenchError, OSError, ValueError):  # It is only for watching.
            self._live = await in_thread(self._watcher.look)


_SUBMITTED = re.compile(rf"Reattached to Experiment |experiment\.{re.escape(GROUP)}/")
"""What the command prints once the Experiment in the cluster is that of the manifest."""


def cluster_options(kubectl: Kubectl) -> list[str]:
    return [
        f"--namespace={kubectl.namespace}",
        *([f"--context={kubectl.context}"] if kubectl.context else []),
    ]


def is_there(kubectl: Kubectl, name: str) -> bool:
    """Refuses one that has ended. The command would fetch its results, which would pass for new ones."""
    found = kubectl.get_resource(Experiment, name)
    if found and found.get("status", {}).get("phase") in ("Complete", "Failed"):
        raise InputError(
            f"Namespace {kubectl.namespace} has an Experiment {name} that has ended, and its results are "
            "under Results. To measure afresh, give yours another name under Settings."
        )
    return found is not None


class ClusterRunCommand(RunCommand):
    where = "cluster"
    closing_message = (
        "The Experiment goes on in the cluster. Running the same manifest again reattaches to it."
    )

    def __init__(
        self,
        workspace: Workspace,
        experiment: str,
        manifest: Path,
        out: Path,
        kubectl: Kubectl,
        was_there: bool,
    ) -> None:
        super().__init__(workspace, experiment, manifest, out, ["--cluster", *cluster_options(kubectl)])
        self._kubectl = kubectl
        self._was_there = was_there
        self._submitted = asyncio.Event()

    async def cancel(self) -> None:
        """Once it is submitted, the command goes on, and downloads what was measured."""
        if not self._submitted.is_set():
            await self._interrupt()
            await asyncio.wait([self._task])
        if self._submitted.is_set() or not self._was_there:  # One that was there may be another person's.
            await in_thread(self._set_cancel)
        self._is_cancelled = True

    def _set_cancel(self) -> None:
        if self._kubectl.get_resource(Experiment, self.experiment):
            patch = ("--type=merge", '--patch={"spec":{"cancel":true}}')
            self._kubectl.run("patch", f"experiments.{GROUP}", self.experiment, *patch)

    def _on_line(self, line: str) -> None:
        super()._on_line(line)
        if _SUBMITTED.match(line):
            self._submitted.set()

    async def _watch(self) -> None:
        """In a process, since the tunnel to the store needs a main thread."""
        await self._submitted.wait()
        place = filter(None, (self._kubectl.namespace, self._kubectl.context))
        command = python_module("cloudletbench_cli.ui.cluster_watch", [self.experiment, *place])
        async with started(command, cwd=self._workspace.root, errors=asyncio.subprocess.DEVNULL) as watcher:
            assert watcher.stdout is not None
            async for line in watcher.stdout:
                self._live = Snapshot.from_json(line)
        self._log.append("The live charts have lost the store. The Experiment goes on.")
