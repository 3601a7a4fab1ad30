"""What the plan hands out, and what it is told in return."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from cloudletbench.records import Record
from cloudletbench.resources.accuracy import Against
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import PopulationSpec, ResolvedGroup
from cloudletbench.results.criteria import CRITERIA

Phase = Literal["Running", "Complete", "Failed"]
AttemptOutcome = Literal["completed", "disturbed", "failed", "cancelled"]
"""Only a completed attempt counts. A disturbed one is retried; the other two end the Experiment."""

RunLength = Literal["pilot", "short", "full"]
"""A pilot only guides a search. A short run repeats a full one whose verdict was clear."""

REFERENCE_POINT = -1
"""The index of the point of a run that takes a reference. Such a run measures nothing."""

_INDEXES_AN_OPTION = 1_000_000
"""More than a search can have users."""


def search_index(option: int, users: int) -> int:
    """Of a capacity search's point. An option is a point of the sweep, and without a sweep there is one."""
    return option * _INDEXES_AN_OPTION + users


def option_and_users(index: int) -> tuple[int, int]:
    return divmod(index, _INDEXES_AN_OPTION)


class Point(Record):
    """One setting to measure."""

    index: int
    """Its place in the sweep, from 0. In a capacity search, its `search_index`."""
    name: str | None = None
    parameters: dict[str, Any]
    """The swept paths and their values."""
    trace_set: str
    """Of the groups that have none of their own, or else of the first."""
    population: PopulationSpec | None
    """Null for a run on the device, which adapts a model instead of playing users."""
    backend: Backend
    """For `app: lego`, its `lego` field is filled in."""

    @property
    def is_mixed(self) -> bool:
        """Whether its pools or groups say what their applications are. See `plan/applications.py`."""
        groups = (self.population and self.population.groups) or ()
        return self.backend.has_own_applications or any(g.trace_set or g.objective for g in groups)

    @property
    def on_device(self) -> bool:
        return self.population is None

    @property
    def users(self) -> int:
        return self.population.total_users if self.population else 0

    @property
    def background_users(self) -> int:
        """Those of groups with a fixed number, where they come on top of others."""
        return self.users - self.population.users if self.population and self.population.users else 0

    @property
    def groups(self) -> list[ResolvedGroup]:
        return self.population.resolved_groups() if self.population else []

    def require_population(self) -> PopulationSpec:
        assert self.population is not None, "a run on the device has no users"
        return self.population


class CommonWindow(Record):
    """In a search: that of all the applications that run together, in seconds."""

    start: float
    seconds: float
    full_seconds: float


class Run(Record):
    number: int
    """From 1, in the order of execution."""
    attempt: int = 1
    point: Point
    repetition: int
    """From 1."""
    seed: int
    duration: float | None = None
    """The Experiment's duration, in seconds."""
    steady: bool = False
    """For a capacity search: starts are spread over the task's length, and `duration` counts from then."""
    length: RunLength | None = None
    """In a search. Earlier results lack it, and all their users started at the trace's first frame."""
    may_stop_early: bool = False
    """Whether it ends once it is plainly lost."""
    reference_run: int | None = None
    """The run whose answers are this one's truth."""
    reference_runs: dict[str, int] = {}
    """The same for each application of a mixed point."""
    window: CommonWindow | None = Field(default=None, exclude=True)
    """Only in one application's part of a run."""

    @property
    def scored_against(self) -> Against:
        return "reference" if self.reference_run else "labels"

    @property
    def takes_reference(self) -> bool:
        return self.point.index == REFERENCE_POINT


class Problem(Record):
    """Why a measurement is not valid."""

    reason: str
    """A stable CamelCase name."""
    message: str
    remedy: str


class Tally(Record):
    """How many of some events broke a bound, and their share where each user weighs the same."""

    bad: int = 0
    total: int = 0
    weight: float = 0.0
    """Of all the events: the number of users who had any. Without it, each event weighs 1."""
    bad_weight: float = 0.0
    squared_weights: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _equal_weights(cls, given: Any) -> Any:
        if isinstance(given, dict) and "weight" not in given:
            bad, total = given.get("bad", 0), given.get("total", 0)
            return {**given, "weight": total, "bad_weight": bad, "squared_weights": total}
        return given

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.sum([self, other])

    @staticmethod
    def sum(tallies: Sequence["Tally"]) -> "Tally":
        return Tally(**{name: sum(getattr(each, name) for each in tallies) for name in Tally.model_fields})

    @property
    def share(self) -> float | None:
        return self.bad_weight / self.weight if self.weight else None

    @property
    def effective_total(self) -> float:
        """How many events of equal weight would give as precise a share (Kish)."""
        return self.weight**2 / self.squared_weights if self.weight else 0.0


class Drift(Record):
    """How a run was not steady. Times are median round trips."""

    kind: Literal["rising", "coldStart"]
    where: str | None = None
    """Such as "instance default-3". Null for all users together."""
    start_ms: float
    end_ms: float
    nears_bound: bool = False
    """Rising on like that, it would break the bound within its `drift_horizon`."""


Shared = Literal["pool", "cpu", "link"]


class Utilization(Record):
    """Where one group's time went in a run, and how busy its link and its pool were."""

    group: str
    badness: float
    """Its worst criterion: the share of bad events, relative to what the objective allows."""
    link: Literal["own", "shared", "real", "loopback"]
    """A shaped link for each user, a shaped bottleneck, or no shaping."""
    loses_frames: bool = False
    """More than the objective allows."""
    rich_percentile_ms: float | None = None
    """For stream users, that of all answered frames, from their capture."""
    deadline_ms: float | None = None
    """Of stream users. In conversations, this and the next two are about the first token."""
    rtt_ms: float | None = None
    """Like the next four, a mean over the frames."""
    uplink_ms: float | None = None
    processing_ms: float | None = None
    downlink_ms: float | None = None
    link_ms: float | None = None
    """What the link's settings alone account for: its delay, and the frames' bytes at its rates."""
    uplink_share: float | None = None
    """The traffic, as a share of a shared bottleneck's rate."""
    downlink_share: float | None = None
    instance_fps: float | None = None
    """The frames that each instance of its pool was sent in a second, by any group."""
    busy_share: float | None = None
    """Of its pool's CPU or GPU, whichever is busier."""
    cpu_saturated: bool = False
    gpu_saturated: bool = False
    queued_requests: float | None = None
    """The mean queue of its pool, where the backend's own gauges show that requests often waited."""
    cache_full: bool = False
    shared_with: dict[Shared, list[str]] = {}
    """The other applications on its pool, on its pool's cores, and behind its bottleneck."""


class EndedAttempt(Record):
    run: int
    attempt: int
    point: int
    """The point's index."""
    outcome: AttemptOutcome
    reason: str | None = None
    message: str | None = None


_ONLY_IF_MIXED = ("applications", "objective")


class Verdict(EndedAttempt):
    """What the plan needs to know of one committed attempt."""

    problems: list[Problem] = []
    tallies: dict[str, Tally] = {}
    """By criterion. Each is stored as a key of its own. Only those of tasks stay without such users."""
    groups: dict[str, dict[str, Tally]] = {}
    """The same for each group, where there are several."""
    end: dict[str, Tally] = {}
    """The same for the last block of the window."""
    drift: Drift | None = None
    has_tasks: bool = True
    """False where no user has a task, so that the criteria of steps do not apply."""
    deadline_median: float | None = None
    """The time from capture to answer, as a share of the deadline. Of replies in parts it is the time that
    came nearest to its bound."""
    deadline_percentile: float | None = None
    """The same at the objective's percentile."""
    rich_median_ms: float | None = None
    rich_percentile_ms: float | None = None
    """The time for feedback at the objective's percentile, of whoever fared worst."""
    backend_failed: bool = False
    """An instance crashed or stopped answering, which misses any objective."""
    utilization: list[Utilization] = Field(default=[], alias="strains")
    length: RunLength = "full"
    """As planned, but full where that would have been no longer."""
    coverage: float = 1.0
    """The share of a full window that it saw. For a full run, it is less only if it was stopped early."""
    users_before_onset: int | None = None
    """In a search: how many users had started before frames turned late."""
    answer_rate: float | None = None
    """In a search of streams: in the window's second half, the answers that came over the frames planned."""
    applications: dict[str, "Verdict"] = {}
    """Of a mixed point. They have the tallies and the times, which cannot be pooled."""
    objective: Objective | None = None
    """Only of such an application."""

    def by_application(self, objective: Objective) -> dict[str, tuple["Verdict", Objective]]:
        """Each with its own objective. Where the point is not mixed, itself without a name."""
        own = {name: (each, each.objective or objective) for name, each in self.applications.items()}
        return own or {"": (self, objective)}

    def tally(self, criterion: str) -> Tally:
        own = [each.tally(criterion) for each in self.applications.values()]
        return Tally.sum(own) if own else self.tallies.get(criterion, Tally())

    @property
    def stopped_early(self) -> bool:
        return self.length == "full" and self.coverage < 1

    @model_validator(mode="before")
    @classmethod
    def _gather_tallies(cls, given: Any) -> Any:
        if isinstance(given, dict) and "tallies" not in given:
            return {**given, "tallies": {name: given[name] for name in CRITERIA if given.get(name)}}
        return given

    @model_serializer(mode="wrap")
    def _spread_tallies(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        stored = serialize(self)
        if "tallies" not in stored:  # Inside another model, pydantic calls this twice, since it is recursive.
            return dict(stored)
        tallies = stored.pop("tallies")
        stored = {key: value for key, value in stored.items() if value or key not in _ONLY_IF_MIXED}
        return {**stored, **dict.fromkeys(CRITERIA), **tallies}


def runs_by_application(
    runs: Sequence[Verdict], objective: Objective
) -> dict[str, tuple[list[Verdict], Objective]]:
    """Those that each took part in."""
    found: dict[str, tuple[list[Verdict], Objective]] = {}
    for run in runs:
        for name, (verdict, own) in run.by_application(objective).items():
            found.setdefault(name, ([], own))[0].append(verdict)
    return found


EMULATOR_PROBLEMS = (
    "EmulatorLate",
    "EmulatorStalled",
    "EmulatorCpuSaturated",
    "EmulatorThrottled",
    "EmulatorNetworkSaturated",
    "LinkModelLate",
)
"""The reasons that say that the emulator, and not the site under test, ran out of room."""

Limit = Literal[
    "uplink",
    "downlink",
    "link",
    "backendCpu",
    "backendGpu",
    "backendCache",
    "backendQueue",
    "backend",
    "accuracy",
    "emulator",
    "maxUsers",
    "maxRuns",
]


class Capacity(Record):
    users: int | None
    """The most users that met the objective; 0 where even one did not; null where that is not known."""
    fails_at: int | None
    """The fewest that missed it; null where none did."""
    supported: bool
    """Whether the runs rule out every other answer, at the search's confidence."""
    limited_by: Limit | None
    limiting_application: str | None = None
    """Of a mixed point: the one that gave way first. `limited_by` is about it."""
    also_missing: list[str] = []
    """The other applications that missed their objectives at `fails_at`, though by less."""
    shared_with: list[str] = []
    """The other applications that use the resource which saturated."""
    groups: dict[str, int] = {}
    """The users of each group at the capacity, where the point is mixed or has background users."""
    background_users: int = 0
    """Of groups with a fixed number. They come on top of `users` and `fails_at`."""
    queued_requests: float | None = None
    """The mean queue at `fails_at`, where the backend is the limit and its own gauges show one."""
    interval: tuple[int, int | None] | None = None
    """Of a prediction: the fewest and the most that `users` may be. The most is null where none missed."""
    lower_bound: bool = False
    """The next number of users was not seen to miss the objective, so the capacity may be higher."""
    valid: bool = True
    """False where runs that were not valid kept the search from going on."""
    steady: bool = True
    """False where the runs of `users` drifted towards the bound, so that they support nothing."""
    instances: Literal["shared", "perUser"] | None = None
    """As in the backend. Like the next three, it is filled in by the summary."""
    price_per_hour: float | None = None
    """Of all the instances that serve `users`."""
    price_per_user_hour: float | None = None
    unavailable: dict[str, str] = {}
    """Why a figure is null."""

    @property
    def bracket(self) -> tuple[int, int | None]:
        """The least and the most that it may be. An edge that is not supported may be off by a user."""
        doubt = 0 if self.supported else 1
        return max((self.users or 0) - doubt, 0), self.fails_at - 1 + doubt if self.fails_at else None


class Conclusion(Record):
    phase: Literal["Complete", "Failed"]
    reason: str
    message: str
    capacity: Capacity | None = None
