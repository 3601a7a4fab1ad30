"""What the operator reports on each resource, and what `kubectl get` shows of it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import ConversationsInfo, DomainsInfo, LabelsInfo

Timestamp = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
ExperimentPhase = Literal["Pending", "Queued", "Running", "Suspended", "Complete", "Failed"]
Stage = Literal["StartingBackends", "StartingEmulators", "Measuring", "Stopping", "Analysing"]


class Condition(Record):
    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """A stable CamelCase name for the cause."""
    message: str
    """The cause, for people."""
    last_transition_time: Timestamp
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation that was judged."""


class Status(Record):
    observed_generation: int | None = None
    """The generation that this status describes."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """The latest observations."""

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type), None)

    def holds(self, type: str) -> bool:
        condition = self.condition(type)
        return condition is not None and condition.status == "True"


class TraceSetStatus(Status):
    digest: str | None = None
    """Identifies the frames and the step boundaries."""
    steps: int | None = None
    """How many steps the task has."""
    frames: int | None = None
    """How many frames the trace has."""
    fps: float | None = None
    """The rate of replay."""
    size_bytes: int | None = None
    """The size of the frames."""
    synthetic: bool | None = None
    """Whether the frames were rendered."""
    mistakes: int | None = None
    """How many error branches it has."""
    branches: int | None = None
    """How many other ways there are through the task."""
    uncut: bool | None = None
    """Whether it has no steps of its own, so that only stream users can play it."""
    in_place: bool | None = None
    """Whether emulators read the trace from its claim, since it is too large to copy."""
    domains: DomainsInfo | None = None
    """What came of evolving domains. Each is a step, whose frames are its stream."""
    labels: LabelsInfo | None = None
    """What its frames are labelled with, for `accuracy`."""
    conversations: ConversationsInfo | None = None
    """What came of conversations. Steps is then the most turns of one, and frames is all turns."""


class UserPopulationStatus(Status):
    pass


class RunCounts(Record):
    completed: int = 0
    """Runs that count."""
    planned: int | None = None
    """Runs in all. A capacity search has no fixed number."""
    disturbed: int = 0
    """Attempts that were disturbed from outside. They are kept, and do not count."""


class Interruption(Record):
    outcome: Literal["disturbed", "failed", "cancelled"]
    """A disturbed attempt is tried again. The other two end the Experiment."""
    reason: str
    """A stable CamelCase name for the cause."""
    message: str
    """The cause, for people."""


class CurrentRun(Record):
    run: int
    """Its number, from 1."""
    attempt: int
    """Above 1 after a disturbance."""
    point: str
    """The swept settings."""
    users: int
    """How many users it has."""
    stage: Stage
    """How far it has come."""
    since: Timestamp
    """When the stage began."""
    interruption: Interruption | None = None
    """Why the attempt is being stopped."""


class Outcome(Record):
    answer: str
    """The result in a sentence."""
    capacity: int | None = None
    """For a capacity search: the most users that met the objective. With a sweep, at the best option."""
    fails_at: int | None = None
    """For a capacity search: the fewest users that missed it."""
    limiting_application: str | None = None
    """For a capacity search with several applications: the one that gave way first."""
    option: str | None = None
    """For a capacity search with a sweep: the best option, which the other figures describe."""
    price_per_user_hour: float | None = None
    """For a capacity search with a price: that of all instances, divided by the capacity."""
    users: int | None = None
    """The users at the point that the next figures describe: the capacity, or else the worst point."""
    background_users: int | None = None
    """Those of groups with a fixed number, who come on top of users and of the capacity."""
    experience: str | None = None
    """flawless, impaired or unusable. Like the times, it is left out where there are several applications."""
    rtt_p50_ms: float | None = None
    """The median round trip of feedback-rich frames."""
    rtt_p95_ms: float | None = None
    """Their 95th percentile."""
    first_token_p50_ms: float | None = None
    """For replies in parts: the median time to the first token."""
    first_token_p95_ms: float | None = None
    """Its 95th percentile."""
    between_tokens_p50_ms: float | None = None
    """For replies in parts: the median of their mean times between tokens."""
    between_tokens_p95_ms: float | None = None
    """Its 95th percentile."""
    frames_sent: int | None = None
    """Over all points."""
    frames_lost: int | None = None
    """Over all points."""


class Reference(Record):
    kind: str
    """TraceSet or UserPopulation."""
    name: str
    """Its name."""
    digest: str
    """Of its spec, when the Experiment was accepted."""


class ExperimentStatus(Status):
    phase: ExperimentPhase | None = None
    """The conditions in a word. Complete and Failed are final."""
    reason: str | None = None
    """What the Experiment is doing or waiting for, or why it ended."""
    message: str | None = None
    """The same, for people."""
    references: list[Reference] | None = None
    """What it was accepted with, and runs."""
    revision: str | None = None
    """The ControllerRevision that holds copies of them."""
    start_time: Timestamp | None = None
    """When the Experiment first left the queue."""
    completion_time: Timestamp | None = None
    """When it ended."""
    estimate: str | None = None
    """The runs, time, pods, bandwidth and storage that it should take."""
    shaping: Literal["netem", "model", "none"] | None = None
    """What shapes the links."""
    shaping_reason: str | None = None
    """Why that mode was taken."""
    runs: RunCounts | None = None
    """How many runs there were."""
    progress: str | None = None
    """Completed runs out of those planned, such as 3/12. Searches count their options: 17, option 2/8."""
    current: CurrentRun | None = None
    """The run in progress."""
    result: Outcome | None = None
    """The headline of the summary. `cloudletbench results get` fetches the rest."""


STATUS_MODELS: dict[str, type[BaseModel]] = {
    "Experiment": ExperimentStatus,
    "TraceSet": TraceSetStatus,
    "UserPopulation": UserPopulationStatus,
}


def _column(name: str, type: str, path: str, *, wide: bool = False) -> dict[str, Any]:
    return {"name": name, "type": type, "jsonPath": path, **({"priority": 1} if wide else {})}


def _condition(type: str, field: str = "status") -> str:
    return f'.status.conditions[?(@.type=="{type}")].{field}'


_AGE = _column("Age", "date", ".metadata.creationTimestamp")

PRINTER_COLUMNS: dict[str, list[dict[str, Any]]] = {
    "Experiment": [
        _column("Phase", "string", ".status.phase"),
        _column("Reason", "string", ".status.reason"),
        _column("Runs", "string", ".status.progress"),
        _column("Valid", "string", _condition("Valid")),
        _column("Met", "string", _condition("ObjectiveMet")),
        _column("Changed", "string", _condition("ReferencesChanged")),
        _column("P95-ms", "number", ".status.result.rttP95Ms"),
        _column("TTFT-ms", "number", ".status.result.firstTokenP95Ms"),
        _column("Capacity", "integer", ".status.result.capacity"),
        _AGE,
        _column("Limiting-App", "string", ".status.result.limitingApplication", wide=True),
        _column("Shaping", "string", ".status.shaping", wide=True),
        _column("Message", "string", ".status.message", wide=True),
    ],
    "TraceSet": [
        _column("Ready", "string", _condition("Ready")),
        _column("Reason", "string", _condition("Ready", "reason")),
        _column("Steps", "integer", ".status.steps"),
        _column("Frames", "integer", ".status.frames"),
        _AGE,
        _column("Digest", "string", ".status.digest", wide=True),
    ],
    "UserPopulation": [
        _column("Users", "integer", ".spec.users"),
        _column("Accepted", "string", _condition("Accepted")),
        _AGE,
    ],
}
