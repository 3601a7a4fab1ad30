"""What a reconcile pass hands back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cloudletbench.plan.setup import Setup
from cloudletbench.resources.status import Status
from cloudletbench.results.attempt import Assignment, AttemptManifest, Node, Provenance
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion
from cloudletbench_operator.settings import Object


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
class RecordNodes:
    nodes: list[Node]


@dataclass(frozen=True)
class Release:
    """Sets the start time."""

    paths: AttemptPaths


@dataclass(frozen=True)
class Commit:
    manifest: AttemptManifest


@dataclass(frozen=True)
class Finish:
    ending: Conclusion


Action = Create | Delete | Begin | Assign | RecordNodes | Release | Commit | Finish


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
