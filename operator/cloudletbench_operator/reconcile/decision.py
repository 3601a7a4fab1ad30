"""What a reconcile pass is told, and what it hands back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cloudletbench.plan.reasons import Cause
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.status import Status
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import Assignment, AttemptManifest, Node, Provenance
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench.store.records import ExperimentState
from cloudletbench_operator.pods.selection import SelectedPod
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.settings import Object


class Refusal(NamedTuple):
    """The API server's answer to creating something."""

    code: int
    message: str


@dataclass(frozen=True, kw_only=True)
class Observed:
    """When an action fails, the pass is decided again with the failure filled in."""

    resource: Object
    pods: list[Pod] = field(default_factory=list)
    refusal: Refusal | None = None
    store_error: Cause | None = None


@dataclass(frozen=True)
class Stored:
    """An Experiment that has begun, as the store has it."""

    setup: Setup
    provenance: Provenance
    state: ExperimentState
    step: Run | Conclusion
    """What `next_run` makes of the verdicts."""
    planned_runs: int | None
    in_place: frozenset[str] = frozenset()
    """The TraceSets that are read from their claims."""


@dataclass(frozen=True)
class QueuePosition:
    """The other Experiments in the cluster."""

    running: int = 0
    ahead: int = 0


@dataclass(frozen=True, kw_only=True)
class ObservedExperiment(Observed):
    """The pods are listed before the store is read, so a shard that has ended is seen with its report."""

    stored: Stored | None = None
    population: Object | None = None
    trace_sets: dict[str, Object] = field(default_factory=dict)
    """Like the population, only until the Experiment has begun."""
    revision: Object | None = None
    """The copies of those that it was accepted with."""
    digests: dict[tuple[str, str], str] = field(default_factory=dict)
    """Of the specs that its references have today, by kind and name. A deleted one is missing."""
    position: QueuePosition = QueuePosition()
    nodes: dict[str, Object | None] = field(default_factory=dict)
    """Those of the pods. None for one that no longer exists."""
    heartbeats: dict[str, float] = field(default_factory=dict)
    """When each of those nodes last renewed its lease."""
    selected: dict[str, list[SelectedPod]] = field(default_factory=dict)
    """By pool, what the next run's `backend.observe` selects. They are not among `pods`, which are ours."""


@dataclass(frozen=True, kw_only=True)
class ObservedTraceSet(Observed):
    jobs: list[Object] = field(default_factory=list)
    in_store: TraceInfo | None = None
    """The trace whose digest the spec gives, or else the status."""


class QueueEntry(NamedTuple):
    """They sort in the order of service."""

    created: str
    namespace: str
    name: str
    phase: str | None

    @classmethod
    def of(cls, experiment: Object) -> "QueueEntry":
        metadata = experiment["metadata"]
        leaving = "deletionTimestamp" in metadata
        phase = None if leaving else (experiment.get("status") or {}).get("phase")
        return cls(metadata["creationTimestamp"], metadata["namespace"], metadata["name"], phase)


def queue_position(mine: QueueEntry, entries: Iterable[QueueEntry]) -> QueuePosition:
    others = [e for e in entries if (e.namespace, e.name) != (mine.namespace, mine.name)]
    return QueuePosition(
        running=sum(entry.phase == "Running" for entry in others),
        ahead=sum(entry.phase == "Queued" and entry[:3] < mine[:3] for entry in others),
    )


@dataclass(frozen=True)
class Create:
    resource: Object
    dry_run: bool = False


@dataclass(frozen=True)
class Delete:
    kind: str
    name: str
    uid: str
    at_once: bool = False
    """Without waiting for its node to confirm that it has stopped."""


@dataclass(frozen=True)
class Begin:
    setup: Setup
    provenance: Provenance


@dataclass(frozen=True)
class Assign:
    assignment: Assignment


@dataclass(frozen=True)
class StopUsers:
    paths: AttemptPaths


@dataclass(frozen=True)
class RecordNodes:
    nodes: list[Node]


@dataclass(frozen=True)
class StartUsers:
    paths: AttemptPaths
    delay: float


@dataclass(frozen=True)
class Commit:
    manifest: AttemptManifest


@dataclass(frozen=True)
class Finish:
    conclusion: Conclusion


Action = Create | Delete | Begin | Assign | RecordNodes | StartUsers | StopUsers | Commit | Finish


class Event(NamedTuple):
    type: Literal["Normal", "Warning"]
    reason: str
    message: str


@dataclass(frozen=True)
class Decision:
    """The actions come first, in order, and each is safe to repeat. Then the status, and then the events."""

    status: Status
    actions: list[Action] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    again_in: float | None = None
    """Seconds. A change to a watched object, and the periodic resync, come on top."""
