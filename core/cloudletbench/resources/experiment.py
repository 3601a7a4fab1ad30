"""Experiment: a trace, a population and a backend, and what to find out about them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.base import (
    AnyValue,
    Label,
    ObjectName,
    Resource,
    Rule,
    Spec,
    check_unique,
    matching,
)
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import MAX_USERS
from cloudletbench.resources.quantities import ComputeResources
from cloudletbench.units import Percent, PositiveDuration

MUTABLE_FIELDS = ("suspend", "cancel")
MAX_USERS_PER_SHARD = 5000
FORMER_USERS_PER_SHARD = 200
"""What version 0.1 stored with its results where the manifest said nothing."""

_SWEEP_PATH_HINT = "be traceSet, or start with population. or backend."
SweepPath = Annotated[
    str, matching(r"^(traceSet|(population|backend)\..+)$", _SWEEP_PATH_HINT, max_length=512)
]


class Axis(Spec):
    path: SweepPath
    """traceSet, or a field under population. or backend. A list's item is named, as in
    population.groups.wifi.link.loss, or numbered from 0."""
    values: list[AnyValue] = Field(min_length=1, max_length=1000)
    """The values to try."""


class Setting(Spec):
    path: SweepPath
    """As in an axis."""
    value: AnyValue
    """The field's value at this point."""


class ExtraPoint(Spec):
    name: Label
    """Names the point in results."""
    set: list[Setting] = Field(max_length=64)
    """How the point differs from the manifests as written."""


class Sweep(Spec):
    axes: list[Axis] | None = Field(default=None, min_length=1, max_length=16)
    """Every combination of their values is a point."""
    include: list[ExtraPoint] | None = Field(default=None, min_length=1, max_length=1000)
    """Single points besides those."""

    @model_validator(mode="after")
    def _has_distinct_points(self) -> Self:
        if not (self.axes or self.include):
            raise ValueError("give axes, include or both")
        check_unique((axis.path for axis in self.axes or ()), "axes")
        check_unique((point.name for point in self.include or ()), "points")
        return self

    @property
    def points(self) -> int:
        combinations = math.prod(len(axis.values) for axis in self.axes) if self.axes else 0
        return combinations + len(self.include or ())


class CapacitySearch(Spec):
    max_users: int = Field(ge=1, le=MAX_USERS)
    """The most users to try."""
    min_users: int = Field(default=1, ge=1, le=MAX_USERS)
    """The number to start with. Under a sweep, a search starts higher where a similar point served more."""
    max_runs: int = Field(default=40, ge=1, le=10_000)
    """The budget of each search. When it ends, the search reports the bracket that it has."""
    confidence: Percent = 0.95
    """How sure a supported verdict is."""

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if self.min_users > self.max_users:
            raise ValueError("minUsers must not be above maxUsers")
        if not 0.5 <= self.confidence < 1:
            raise ValueError("confidence must be at least 50% and below 100%")
        return self


class Emulator(Spec):
    users_per_shard: int | None = Field(default=None, ge=1, le=MAX_USERS_PER_SHARD)
    """The most users in one emulator pod or process, which can use one core. By default it follows from the
    CPU that their frames, protocol and links take."""
    resources: ComputeResources | None = None
    """Requests and limits of each emulator pod. Local runs ignore it."""


class ExperimentSpec(Spec):
    rules = (
        Rule(
            "has(self.traceSet) || has(self.population)",
            "give a traceSet",
            lambda given: not given.isdisjoint(("traceSet", "population")),
        ),
    )

    trace_set: ObjectName | None = None
    """The TraceSet that users replay. It is needed unless every group has its own."""
    population: ObjectName | None = None
    """The UserPopulation. Without one, app: vision adapts on the device, domain by domain."""
    backend: Backend
    """The application under test."""
    shaping: Literal["auto", "netem", "model", "none"] = "auto"
    """What shapes the links. auto takes netem where it can work and the model elsewhere; none ignores
    the links and measures the real network."""
    duration: PositiveDuration | None = None
    """Users start the task again until this long after the run's start. Without it, each does the task
    once. In a capacity search it is the length of every run's steady window. Without it, a full window is
    as long as the trace, and the search shortens the runs that it can."""
    repetitions: int = Field(default=1, ge=1, le=10_000)
    """Runs of each point. In a capacity search, the fewest runs of each number of users."""
    retries: int = Field(default=2, ge=0, le=100)
    """How often a run is tried again after a disturbance from outside, such as an eviction."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Decides start times, the links' randomness and the order of runs."""
    objective: Objective | None = None
    """What counts as good enough, for groups without one of their own. Without any, results are judged by the
    defaults, and a miss does not change the exit status."""
    accuracy: Accuracy | None = None
    """Where the answer is in a reply of your own backend, and what is true. app: vision needs none."""
    sweep: Sweep | None = None
    """Settings to vary."""
    capacity: CapacitySearch | None = None
    """Searches for the most users that meet the objective. With a sweep, it does so at every point."""
    emulator: Emulator = Emulator()
    """How users are spread over emulator pods or processes."""
    suspend: bool = False
    """Lets the current run end and starts no other, until it is unset. Only on a cluster."""
    cancel: bool = False
    """Ends the Experiment now, and keeps its results. Only on a cluster."""

    @property
    def effective_objective(self) -> Objective:
        return self.objective or Objective()


class Experiment(Resource):
    """Replays a TraceSet from a UserPopulation to a backend, and keeps the results."""

    kind: Literal["Experiment"]
    spec: ExperimentSpec
    """What to run. Only suspend and cancel may change."""
