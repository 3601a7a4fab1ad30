"""One `cloudletbench run --cluster`."""

import asyncio
import re
from pathlib import Path

from cloudletbench.errors import InputError
from cloudletbench.resources.base import GROUP
from cloudletbench.resources.experiment import Experiment
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.local.processes import python_module
from cloudletbench_cli.ui.children import started
from cloudletbench_cli.ui.live import Snapshot
from cloudletbench_cli.ui.running import Running
from cloudletbench_cli.ui.threads import in_thread
from cloudletbench_cli.ui.workspace import Workspace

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


class RunningOnCluster(Running):
    where = "cluster"
    farewell = "The Experiment goes on in the cluster. Running the same manifest again reattaches to it."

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

    def _hear(self, line: str) -> None:
        super()._hear(line)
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
