"""What the runner writes about an attempt and its Experiment, and how far an attempt has come."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from cloudletbench.records import Record
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.link import Link
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.layout import FORMAT_VERSION, AttemptPaths
from cloudletbench.results.prediction import Extrapolation, SimulationFacts
from cloudletbench.results.runs import AttemptOutcome, Conclusion, Run
from cloudletbench.results.shard import Progress, ShardReport

QDISC_WAIT = 10.0
"""Seconds after a shard's report for which its shaper's counters are waited for."""
DEVICE_SHARD = 0
"""A run on the device has one shard, which adapts the model instead of playing users."""


class Instance(Record):
    """One backend pod or process."""

    name: str
    """The pool's name and a number, such as default-0."""
    pool: str


class Seat(Record):
    """One user's place in a run."""

    user: int
    """From 0, counting through the groups in order."""
    group: str
    instance: str
    shard: int


class Shard(Record):
    """One emulator pod or process, or a part of one. Its groups all ask for the same kind of node."""

    index: int
    groups: list[str]
    """They are of one application."""
    beside: int | None = None
    """The shard in whose process it runs, since their applications' users share a bottleneck."""


Shaping = Literal["netem", "model", "none"]
Runner = Literal["local", "cluster", "simulation", "edgedroid"]


class RunningInstance(Instance):
    url: str
    """Where it listens, such as ws://10.0.0.7:9099."""
    node: str | None = None
    pod: str | None = None
    cores: float | None = None
    """The CPU that it may use: its limit, else its core set, else its node's cores."""
    node_cores: float | None = None
    metrics_url: str | None = None
    """For a built-in application."""
    own_port: int | None = None
    """Of a command with `backend.metrics`. It differs from the URL's behind a tap."""
    metrics_port: int | None = None
    """What a command was given as $(METRICS_PORT)."""


class Assignment(Record):
    """All that the shards need to know."""

    experiment: str
    run: Run
    objective: Objective
    accuracy: Accuracy | None = None
    shaping: Shaping
    trace: TraceInfo
    """Its `fps` is the rate of replay, whatever the trace file says."""
    traces: dict[str, TraceInfo] = {}
    """Of a mixed point, by TraceSet. Its applications each have an assignment, from `split_assignment`."""
    instances: list[RunningInstance]
    shards: list[Shard]
    seats: list[Seat]
    application: str = Field(default="", exclude=True)
    site: "Assignment | None" = Field(default=None, exclude=True, repr=False)
    """Like `application`, only in one application's part of an assignment."""

    @property
    def paths(self) -> AttemptPaths:
        return AttemptPaths(self.run.number, self.run.attempt)

    @property
    def has_own_scores(self) -> bool:
        """Whether replies may hold their scores, as those of the vision application to domains do."""
        return bool(self.accuracy.reported) if self.accuracy else self.trace.domains is not None

    @property
    def scores_streaming(self) -> bool:
        """The images of a domain do not follow from one another."""
        return bool(self.accuracy and self.accuracy.boxes) and self.trace.domains is None

    @property
    def links(self) -> dict[str, Link]:
        """By group, those that are shaped."""
        groups = self.run.point.groups if self.shaping != "none" else []
        return {group.name: group.link for group in groups if group.link}


class Start(Record):
    at: float
    """Unix time by the store's clock. Every time in the attempt's samples counts from it."""


class EarlyStop(Record):
    """Tells the shards to end the window, since the run is plainly lost."""


class BackendFailure(Record):
    """An instance ended by itself. Under load that is a finding, and no disturbance."""

    instance: str
    reason: str
    message: str


class AttemptManifest(Record):
    """Commits an attempt. Nothing is added to it afterwards, apart from its verdict."""

    run: Run
    outcome: AttemptOutcome
    reason: str | None = None
    message: str | None = None
    backend_failures: list[BackendFailure] = []
    images: dict[str, str] = {}
    """For each image that ran, its digest."""
    extrapolations: list[Extrapolation] = []
    """Of a simulated attempt."""

    @property
    def identity(self) -> dict[str, Any]:
        """As fields of an EndedAttempt."""
        run = self.run
        return {"run": run.number, "attempt": run.attempt, "point": run.point.index, "outcome": self.outcome}


class Node(Record):
    name: str
    os: str | None = None
    architecture: str | None = None
    kernel: str | None = None
    cpu_model: str | None = None
    cores: float | None = None
    memory_bytes: int | None = None
    gpu: dict[str, str] = {}
    """The node's GPU labels: product, count, memory, sharing and driver."""


class Resumption(Record):
    """A local Experiment went on after its command had ended."""

    at: str
    after_runs: int
    """How many had been completed."""
    earlier_ending: Conclusion | None
    """Null if the command had been killed."""
    node: Node
    versions: dict[str, str]
    changes: list[str] = []
    """How the machine and the versions differ from those before."""


class Provenance(Record):
    format_version: int = FORMAT_VERSION
    experiment: str
    runner: Runner
    simulation: SimulationFacts | None = None
    namespace: str | None = None
    uid: str | None = None
    manifest_folder: str | None = None
    """Of a local run: where the backend's command started, and the user's own modules were."""
    started_at: str
    """RFC 3339, in UTC."""
    ended_at: str | None = None
    ending: Conclusion | None = None
    """Null while the Experiment runs."""
    resumptions: list[Resumption] = []
    seed: int
    shaping: Shaping
    shaping_reason: str
    """Why this mode was taken."""
    versions: dict[str, str]
    traces: dict[str, TraceInfo]
    """By TraceSet."""
    nodes: list[Node] = []
    images: dict[str, str] = {}
    congestion_control: list[str] = []
    """The TCP algorithms that the shards used."""
    notes: list[str] = []
    """Such as settings that did not apply here."""

    def ended(self, conclusion: Conclusion) -> Self:
        return self.model_copy(update={"ending": conclusion, "ended_at": timestamp()})


class AttemptState(Record):
    """An attempt that has no verdict yet. Times are Unix times by the store's clock."""

    run: int
    attempt: int
    assigned_at: float | None = None
    instances: list[RunningInstance] = []
    """As assigned."""
    ready: list[int] = []
    """The shards that are ready."""
    start: float | None = None
    stop: bool = False
    """Whether users have been told to stop early."""
    progress: Progress | None = None
    """The sum over the shards that have told theirs."""
    progress_at: float | None = None
    """When a shard last rewrote its progress."""
    reports: list[ShardReport] = []
    """Without their clocks and probes."""
    awaits_counters: bool = False
    """A shard has just completed, and its shaper has yet to store netem's counters."""
    committed: bool = False
    """If so, its verdict is being made."""

    @property
    def assigned(self) -> bool:
        return self.assigned_at is not None

    @property
    def completed(self) -> set[int]:
        return {report.shard for report in self.reports if report.outcome == "completed"}

    @property
    def lost_nothing(self) -> bool:
        return self.progress is not None and self.progress.lost_nothing


def read_attempt_state(
    root: Path, paths: AttemptPaths, assignment: Assignment | None, now: float
) -> AttemptState:
    shards = sorted(int(path.name.removeprefix("shard-")) for path in (root / paths.folder).glob("shard-*"))
    start = read_start(root, paths)
    progress = [file for shard in shards if (file := root / paths.progress(shard)).exists()]
    reports = {
        file: ShardReport.from_json(file.read_bytes()).model_copy(update={"clocks": [], "probes": []})
        for shard in shards
        if (file := root / paths.shard_report(shard)).exists()
    }
    return AttemptState(
        run=paths.run,
        attempt=paths.attempt,
        assigned_at=(root / paths.assignment).stat().st_mtime if assignment else None,
        instances=assignment.instances if assignment else [],
        ready=[shard for shard in shards if (root / paths.ready(shard)).exists()],
        start=start.at if start else None,
        stop=(root / paths.stop).exists(),
        progress=_summed_progress(progress),
        progress_at=max((file.stat().st_mtime for file in progress), default=None),
        reports=list(reports.values()),
        awaits_counters=any(
            (root / paths.shaper(report.shard)).exists() and not (root / paths.qdiscs(report.shard)).exists()
            for file, report in reports.items()
            if report.outcome == "completed" and now - file.stat().st_mtime < QDISC_WAIT
        ),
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
    return sum(told, Progress()) if told else None


def timestamp(seconds: float | None = None) -> str:
    """A Unix time, by default now, as Kubernetes writes it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def unix_time(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
