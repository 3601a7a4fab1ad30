"""What the runner writes about an attempt, and about the Experiment as a whole."""

from datetime import UTC, datetime
from typing import Literal

from cloudletbench.records import Record
from cloudletbench.resources.feedback import Accuracy
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.layout import FORMAT_VERSION, AttemptPaths
from cloudletbench.results.prediction import Extrapolation, SimulationFacts
from cloudletbench.results.runs import AttemptOutcome, Conclusion, Run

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
    """One emulator pod or process. Its groups all ask for the same kind of node."""

    index: int
    groups: list[str]


Shaping = Literal["netem", "model", "none"]


class RunningInstance(Instance):
    url: str
    """Where it listens, such as ws://10.0.0.7:9099."""
    node: str | None = None
    pod: str | None = None
    cores: float | None = None
    """The CPU that it may use: its limit, else its core set, else its node's cores."""
    metrics_url: str | None = None
    """For a built-in application."""


class Assignment(Record):
    """All that the shards need to know."""

    experiment: str
    run: Run
    objective: Objective
    accuracy: Accuracy | None = None
    shaping: Shaping
    trace: TraceInfo
    """Its `fps` is the rate of replay, whatever the trace file says."""
    instances: list[RunningInstance]
    shards: list[Shard]
    seats: list[Seat]

    @property
    def paths(self) -> AttemptPaths:
        return AttemptPaths(self.run.number, self.run.attempt)


class Start(Record):
    at: float
    """Unix time by the store's clock. Every time in the attempt's samples counts from it."""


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
    runner: Literal["local", "cluster", "simulation", "edgedroid"]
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


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
