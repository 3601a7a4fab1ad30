"""Finds what an Experiment refers to. It runs what it was accepted with, whatever bears those names later.

The copies are in a ControllerRevision that the Experiment owns, with the credentials that the store leaves
out. Its status holds only their digests, so that lists of Experiments stay small.
"""

from dataclasses import replace

from pydantic import ValidationError

from cloudletbench.manifests.objects import KINDS
from cloudletbench.plan.checks import check_setup
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.setup import Setup, trace_set_names
from cloudletbench.resources.base import API_VERSION
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.status import ExperimentStatus, Reference, TraceSetStatus
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSet
from cloudletbench_operator import names
from cloudletbench_operator.reconcile import conditions
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.conditions import without_condition
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.decision import Action, Create, ObservedExperiment
from cloudletbench_operator.reconcile.traceset import trace_in
from cloudletbench_operator.settings import Object

_PERMANENT = (
    *(Reason.INGEST_FAILED, Reason.OUT_OF_MEMORY, Reason.INVALID_SPEC),
    *(Reason.TRACE_NOT_IN_STORE, Reason.UNSCHEDULABLE),
)


def resolve_setup(experiment: Experiment, observed: ObservedExperiment) -> Setup | Cause:
    """Raises InputError where the resources are there, but wrong."""
    population = accept(UserPopulation, observed.population) if observed.population else None
    names = trace_set_names(experiment.spec, population)
    missing = [f"TraceSet {name}" for name in names if name not in observed.trace_sets]
    reason = Reason.TRACE_SET_NOT_FOUND if missing else Reason.POPULATION_NOT_FOUND
    if experiment.spec.population is not None and observed.population is None:
        missing.append(f"UserPopulation {experiment.spec.population}")
    if missing:
        return Cause(reason, f"Waiting for {', '.join(missing)} in namespace {experiment.metadata.namespace}")
    trace_sets = {name: accept(TraceSet, observed.trace_sets[name]) for name in names}
    setup = Setup(experiment, population, trace_sets)
    check_setup(setup, where="cluster")
    return setup


def resolve_traces(setup: Setup, observed: ObservedExperiment) -> dict[str, TraceInfo] | Cause:
    traces = {}
    for name in setup.trace_sets:
        status = _current_status(observed.trace_sets[name])
        if (trace := trace_in(status)) is None:
            why = f": {ready.message}" if (ready := status.condition(conditions.READY)) else ""
            return Cause(Reason.TRACE_SET_NOT_READY, f"Waiting for TraceSet {name}{why}")
        traces[name] = trace
    return traces


def needs_edit(observed: ObservedExperiment) -> bool:
    """Whether a TraceSet will not become ready as it is, so that an edit is what the Experiment waits for."""
    found = (_current_status(each).condition(conditions.READY) for each in observed.trace_sets.values())
    return any(ready and ready.reason in _PERMANENT for ready in found)


def _current_status(trace_set: Object) -> TraceSetStatus:
    status = TraceSetStatus.model_validate(trace_set.get("status") or {})
    return status if status.observed_generation == trace_set["metadata"]["generation"] else TraceSetStatus()


KIND = "ControllerRevision"


def digest_of(resource: Object) -> str:
    """Of a TraceSet or UserPopulation."""
    written = {"apiVersion": API_VERSION, "kind": resource["kind"], "spec": resource.get("spec")}
    try:
        return KINDS[resource["kind"]].parse(written | {"metadata": {"name": "any"}}).spec_digest()
    except ValidationError:
        return names.short_hash(written)


def as_accepted(context: Context) -> ObservedExperiment | Cause:
    """What was observed, with the accepted resources in place of today's."""
    observed = context.observed
    if not context.status.references:
        return observed
    copies, live = _by_name((observed.revision or {}).get("data", {}).get("items", [])), _references(observed)
    chosen = []
    for reference in context.status.references:
        key = reference.kind, reference.name
        # A TraceSet's copy has a status once its trace is ready. Until then only the live one can tell.
        if key in copies and (reference.kind != "TraceSet" or "status" in copies[key]):
            chosen.append(copies[key])
        elif observed.digests.get(key) == reference.digest:
            chosen.append(live[key])
        else:
            when = "before the traces were ready" if key in copies else "and its copy is gone"
            remedy = "Restore it, or delete the Experiment and apply it again"
            return Cause(Reason.REFERENCE_CHANGED, f"{_change(reference, observed)} {when}. {remedy}")
    return replace(
        observed,
        population=next((each for each in chosen if each["kind"] == "UserPopulation"), None),
        trace_sets={each["metadata"]["name"]: each for each in chosen if each["kind"] == "TraceSet"},
    )


def accepted_population(
    status: ExperimentStatus, revision: Object | None, live: Object | None
) -> Object | None:
    digests = {each.digest for each in status.references or () if each.kind == "UserPopulation"}
    found = [*(revision or {}).get("data", {}).get("items", []), *([live] if live else [])]
    return next((r for r in found if r["kind"] == "UserPopulation" and digest_of(r) in digests), None)


def keep(context: Context, accepted: ObservedExperiment, *, ready: bool) -> tuple[Context, list[Action]]:
    """`ready` says whether all traces are."""
    items = [_copy(resource, with_status=ready) for resource in _references(accepted).values()]
    owner = context.owner
    name = owner.child_name("accepted", distinct=items)
    references = [Reference(kind=i["kind"], name=i["metadata"]["name"], digest=digest_of(i)) for i in items]
    kept = context.with_status(references=references, revision=name)
    if context.observed.revision and context.status.revision == name:
        return kept, []
    revision = {
        "apiVersion": "apps/v1",
        "kind": KIND,
        "metadata": {**owner.child_metadata(name), "labels": owner.labels("revision")},
        "revision": 2 if ready else 1,
        "data": {"items": items},
    }
    return kept, [Create(revision)]


def release(context: Context) -> Context:
    """It is accepted anew, with whatever is there by then."""
    return with_changes_marked(context.with_status(references=None, revision=None))


def with_changes_marked(context: Context) -> Context:
    observed = context.observed
    changes = [
        _change(reference, observed)
        for reference in context.status.references or ()
        if observed.digests.get((reference.kind, reference.name)) != reference.digest
    ]
    if not changes:
        return replace(context, status=without_condition(context.status, conditions.REFERENCES_CHANGED))
    message = (
        f"Since the Experiment was accepted, {' and '.join(changes)}. It keeps what it was accepted with"
    )
    return context.with_condition(
        conditions.REFERENCES_CHANGED, True, Cause(Reason.REFERENCE_CHANGED, message)
    )


def _change(reference: Reference, observed: ObservedExperiment) -> str:
    exists = (reference.kind, reference.name) in observed.digests
    return f"{reference.kind} {reference.name} was {'changed' if exists else 'deleted'}"


def _references(observed: ObservedExperiment) -> dict[tuple[str, str], Object]:
    return _by_name([*observed.trace_sets.values(), *([observed.population] if observed.population else [])])


def _by_name(resources: list[Object]) -> dict[tuple[str, str], Object]:
    return dict(sorted(((each["kind"], each["metadata"]["name"]), each) for each in resources))


def _copy(resource: Object, *, with_status: bool) -> Object:
    metadata = {key: resource["metadata"][key] for key in ("name", "namespace", "generation")}
    status = {"status": resource["status"]} if with_status and resource["kind"] == "TraceSet" else {}
    return {"kind": resource["kind"], "metadata": metadata, "spec": resource["spec"], **status}
