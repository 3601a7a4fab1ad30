"""What a reconcile pass is told."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cloudletbench.plan.setup import Setup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import Provenance
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench.store.records import ExperimentState
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.settings import Object


class Cause(NamedTuple):
    reason: str
    message: str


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
class Line:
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
    line: Line = Line()
    nodes: dict[str, Object | None] = field(default_factory=dict)
    """Those of the pods. None for one that no longer exists."""
    heartbeats: dict[str, float] = field(default_factory=dict)
    """When each of those nodes last renewed its lease."""


@dataclass(frozen=True, kw_only=True)
class ObservedTraceSet(Observed):
    jobs: list[Object] = field(default_factory=list)
    in_store: TraceInfo | None = None
    """The trace whose digest the spec gives, or else the status."""
