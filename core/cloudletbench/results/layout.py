"""Where everything lies in a results folder, on a laptop and in the store alike.

The folder is also how a run is coordinated. The runner writes the assignment; each shard reports ready; the
runner writes the start time; shards write samples and a report; the runner commits the manifest.
Only progress, the provenance, the summary and the report are ever rewritten.
"""

import re
from dataclasses import dataclass

FORMAT_VERSION = 1

MANIFESTS = "manifests.yaml"
PROVENANCE = "provenance.json"
SUMMARY = "summary.json"
REPORT = "report.html"
MODELS = "models"
"""On a cluster: the source models that the runs share."""
TENSORBOARD = "tensorboard"
SERVING = "serving"


def link_trace(digest: str) -> str:
    return f"link-traces/{digest.removeprefix('sha256:')}"


def board_folder(run: int, attempt: int, label: str) -> str:
    """TensorBoard names a run by its folder."""
    readable = "-".join(re.findall("[A-Za-z0-9.]+", label))[-90:]
    return f"{TENSORBOARD}/{run:04d}-{readable}" + (f"-attempt-{attempt}" if attempt > 1 else "")


@dataclass(frozen=True)
class AttemptPaths:
    """Paths from the top of the results folder."""

    run: int
    attempt: int

    @property
    def folder(self) -> str:
        return f"runs/{self.run:04d}/attempt-{self.attempt}"

    @property
    def assignment(self) -> str:
        return f"{self.folder}/assignment.json"

    @property
    def start(self) -> str:
        return f"{self.folder}/start.json"

    @property
    def stop(self) -> str:
        """Only of a run that was stopped early."""
        return f"{self.folder}/stop.json"

    @property
    def manifest(self) -> str:
        return f"{self.folder}/manifest.json"

    @property
    def verdict(self) -> str:
        return f"{self.folder}/verdict.json"

    def serving_model(self, instance: str) -> str:
        """Outside the attempt's folder, since the backend starts before there is one."""
        return f"{SERVING}/{self.run:04d}-{self.attempt}-{instance}.json"

    def resources(self, chunk: int) -> str:
        return f"{self.folder}/resources-{chunk:05d}.parquet"

    def shard_folder(self, shard: int) -> str:
        return f"{self.folder}/shard-{shard}"

    def ready(self, shard: int) -> str:
        return f"{self.shard_folder(shard)}/ready.json"

    def progress(self, shard: int) -> str:
        return f"{self.shard_folder(shard)}/progress.json"

    def frames(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/frames-{chunk:05d}.parquet"

    def tasks(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/tasks-{chunk:05d}.parquet"

    def steps(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/steps-{chunk:05d}.parquet"

    def captures(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/captures-{chunk:05d}.parquet"

    @property
    def reference(self) -> str:
        """Only of a run that takes one, which has one shard."""
        return f"{self.shard_folder(0)}/reference.json"

    def device_run(self, shard: int) -> str:
        """Like the next two, only of a run on the device."""
        return f"{self.shard_folder(shard)}/device.json"

    def losses(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/losses-{chunk:05d}.parquet"

    def readings(self, shard: int, chunk: int) -> str:
        return f"{self.shard_folder(shard)}/resources-{chunk:05d}.parquet"

    def shard_report(self, shard: int) -> str:
        return f"{self.shard_folder(shard)}/report.json"

    def shaper(self, shard: int) -> str:
        """Written once netem is in place."""
        return f"{self.shard_folder(shard)}/shaper.json"

    def qdiscs(self, shard: int) -> str:
        """netem's own counters after the run."""
        return f"{self.shard_folder(shard)}/qdiscs.json"
