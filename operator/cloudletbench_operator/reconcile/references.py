"""Finds what an Experiment refers to, or says what is missing."""

from dataclasses import dataclass

from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.setup import Setup, trace_set_names
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import TraceSetStatus
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet
from cloudletbench_operator.reconcile import reasons
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.observed import Cause, ObservedExperiment
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.reconcile.traceset import trace_in
from cloudletbench_operator.settings import Object

_LASTING = (
    *(Reason.INGEST_FAILED, Reason.OUT_OF_MEMORY, Reason.INVALID_SPEC),
    *(Reason.TRACE_NOT_IN_STORE, Reason.UNSCHEDULABLE),
)


@dataclass(frozen=True)
class Resolved:
    setup: Setup
    traces: dict[str, TraceInfo]


def resolve_setup(experiment: Experiment, observed: ObservedExperiment) -> Setup | Cause:
    """Raises InputError where the resources are there, but wrong."""
    names = trace_set_names(experiment.spec)
    missing = [f"TraceSet {name}" for name in names if name not in observed.trace_sets]
    lacks_population = experiment.spec.population is not None and observed.population is None
    if lacks_population or missing:
        reason = Reason.TRACE_SET_NOT_FOUND if missing else Reason.POPULATION_NOT_FOUND
        if lacks_population:
            missing.append(f"UserPopulation {experiment.spec.population}")
        return Cause(reason, f"Waiting for {', '.join(missing)} in namespace {experiment.metadata.namespace}")
    trace_sets = {name: accept(TraceSet, observed.trace_sets[name]) for name in names}
    population = accept(UserPopulation, observed.population) if observed.population else None
    setup = Setup(experiment, population, trace_sets)
    check_setup(setup, where="cluster")
    return setup


def resolve_traces(setup: Setup, observed: ObservedExperiment) -> Resolved | Cause:
    traces = {}
    for name in setup.trace_sets:
        status = _current_status(observed.trace_sets[name])
        if trace := trace_in(status):
            traces[name] = trace
            continue
        why = f": {ready.message}" if (ready := status.condition(reasons.READY)) else ""
        return Cause(Reason.TRACE_SET_NOT_READY, f"Waiting for TraceSet {name}{why}")
    return Resolved(setup, traces)


def needs_mending(observed: ObservedExperiment) -> bool:
    """Whether a TraceSet will not become ready as it is, so that an edit is what the Experiment waits for."""
    conditions = (_current_status(each).condition(reasons.READY) for each in observed.trace_sets.values())
    return any(ready and ready.reason in _LASTING for ready in conditions)


def _current_status(trace_set: Object) -> TraceSetStatus:
    status = TraceSetStatus.model_validate(trace_set.get("status") or {})
    return status if status.observed_generation == trace_set["metadata"]["generation"] else TraceSetStatus()
