"""The reconcile pass of a TraceSet: has it ingested by a Job, and reports what came of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from cloudletbench.errors import InputError
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.resources.status import TraceSetStatus
from cloudletbench.resources.trace_info import TraceInfo, as_asked
from cloudletbench.resources.traceset import TraceSet, TraceSetSpec
from cloudletbench.store.records import Ingested
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods.auxiliary import ingest_job
from cloudletbench_operator.pods.common import owned_pod
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import conditions, diagnosis
from cloudletbench_operator.reconcile.acceptance import accept
from cloudletbench_operator.reconcile.conditions import changed, condition_events, status_of, with_condition
from cloudletbench_operator.reconcile.context import SLOW_POLL
from cloudletbench_operator.reconcile.decision import Action, Create, Decision, Delete, ObservedTraceSet
from cloudletbench_operator.settings import Object, Settings

_JOB_UID = "batch.kubernetes.io/controller-uid"
_INGESTING = Cause(Reason.INGESTING, "A Job is fetching or rendering the trace")
_TRACE_FIELDS = (*TraceInfo.model_fields, "in_place")


@dataclass(frozen=True)
class _Outcome:
    trace: Ingested | Cause
    actions: Sequence[Action] = ()
    job: str | None = None
    """The Job that is still needed."""
    again_in: float | None = None
    digest: str | None = None
    """Of a trace that is not yet ready."""


def trace_in(status: TraceSetStatus) -> TraceInfo | None:
    if not status.holds(conditions.READY):
        return None
    return TraceInfo.model_validate(status.model_dump(include=set(TraceInfo.model_fields), exclude_none=True))


def reconcile_trace_set(observed: ObservedTraceSet, settings: Settings, now: float) -> Decision:
    before = status_of(observed.resource, TraceSetStatus)
    outcome = _find(observed, before, settings)
    status = changed(before, **dict.fromkeys(_TRACE_FIELDS))
    if isinstance(outcome.trace, Ingested) and (info := outcome.trace.info):
        status = changed(status, **dict(info), in_place=outcome.trace.in_place or None)
        cause = Cause(Reason.INGESTED, info.in_brief)
        status = with_condition(status, conditions.READY, True, cause, now)
    elif isinstance(outcome.trace, Cause):
        status = with_condition(
            changed(status, digest=outcome.digest), conditions.READY, False, outcome.trace, now
        )
    obsolete = [job["metadata"] for job in observed.jobs if job["metadata"]["name"] != outcome.job]
    removal = [Delete("Job", job["name"], job["uid"]) for job in obsolete]
    events = condition_events(before, status, conditions.READY)
    return Decision(status, [*removal, *outcome.actions], events, outcome.again_in)


def _find(observed: ObservedTraceSet, status: TraceSetStatus, settings: Settings) -> _Outcome:
    try:
        spec = accept(TraceSet, observed.resource).spec
    except InputError as mistake:
        reason = Reason.PATH_NOT_ON_CLUSTER if _is_local(observed.resource) else Reason.INVALID_SPEC
        return _Outcome(Cause(reason, str(mistake)))
    ready, known = status.condition(conditions.READY), trace_in(status)
    is_current = known and ready and ready.observed_generation == status.observed_generation
    if is_current and (status.in_place or observed.store_error):
        return _Outcome(Ingested(info=known, in_place=bool(status.in_place)))
    if spec.digest:
        return _pushed(observed, spec)
    if is_current and observed.in_store:
        return _Outcome(Ingested(info=known))
    if is_current:
        # The store has lost it, so the last Job's result no longer holds either.
        return _Outcome(_INGESTING, again_in=0)
    return _ingest(observed, spec, settings)


def _is_local(resource: Object) -> bool:
    with suppress(ValidationError):
        return bool(TraceSetSpec.parse(resource.get("spec", {})).local_fields)
    return False


def _pushed(observed: ObservedTraceSet, spec: TraceSetSpec) -> _Outcome:
    if info := observed.in_store:
        try:
            return _Outcome(Ingested(info=as_asked(spec, info)))
        except InputError as mistake:
            return _Outcome(Cause(Reason.INVALID_SPEC, str(mistake)))
    namespace = observed.resource["metadata"]["namespace"]
    message = (
        f"The store has no trace {spec.digest} in namespace {namespace}; "
        f"upload it with `cloudletbench trace push --namespace {namespace}`"
    )
    return _Outcome(observed.store_error or Cause(Reason.TRACE_NOT_IN_STORE, message), again_in=SLOW_POLL)


def _ingest(observed: ObservedTraceSet, spec: TraceSetSpec, settings: Settings) -> _Outcome:
    owner = Owner.of(observed.resource)
    wanted = ingest_job(owner, observed.resource["metadata"]["generation"], spec, settings)
    name = wanted["metadata"]["name"]
    waiting = _Outcome(_INGESTING, job=name, again_in=SLOW_POLL)
    if observed.refusal:
        return replace(waiting, trace=diagnosis.refusal_obstacle(observed.refusal).cause)
    job = next((job for job in observed.jobs if job["metadata"]["name"] == name), None)
    if job is None:
        return replace(waiting, actions=[Create(wanted)])
    pods = [pod for pod in observed.pods if pod.label(_JOB_UID) == job["metadata"]["uid"]]
    pods.sort(key=lambda pod: pod.created_at, reverse=True)
    for pod in pods:
        if (result := _result(pod)) and result.info:
            # The Job stays until the status holds its result.
            if spec.domains and result.info.domains is None:
                return _with_stored_domains(observed, result.info, waiting)
            return _Outcome(result, job=name, again_in=0)
    if ended := _ended(job):
        return _Outcome(_failure(name, ended, pods), job=name)
    if not pods:
        # A Job tells only its events why its pod is refused.
        trial = owned_pod(owner, "ingest", wanted["spec"]["template"])
        return replace(waiting, actions=[Create(trial, dry_run=True)])
    if pods[0].exit and pods[0].is_kept_running:
        # The Job would not notice until its deadline.
        return _Outcome(_failure(name, {}, pods), job=name)
    obstacle = diagnosis.start_obstacle(pods[0])
    return replace(waiting, trace=obstacle.cause) if obstacle else waiting


def _with_stored_domains(observed: ObservedTraceSet, told: TraceInfo, waiting: _Outcome) -> _Outcome:
    """Many domains do not fit a termination message. The digest in the status has them looked up."""
    if (stored := observed.in_store) and stored.digest == told.digest:
        info = told.model_copy(update={"domains": stored.domains})
        return _Outcome(Ingested(info=info), job=waiting.job, again_in=0)
    return replace(waiting, digest=told.digest, again_in=1)


def _result(pod: Pod) -> Ingested | None:
    with suppress(ValidationError):
        return Ingested.model_validate_json(pod.exit.message) if pod.exit else None
    return None


def _ended(job: Object) -> Object | None:
    conditions = job.get("status", {}).get("conditions") or ()
    ends = (c for c in conditions if c["type"] in ("Failed", "FailureTarget", "Complete"))
    return next((condition for condition in ends if condition["status"] == "True"), None)


def _failure(job: str, ended: Object, pods: list[Pod]) -> Cause:
    reason, message = None, ended.get("message") or "The Job left no result"
    if pods and (result := _result(pods[0])) and result.error:
        message = result.error
    elif pods and (exit := pods[0].exit):
        reason, message = diagnosis.crash(pods[0], exit)
    remedy = f"Edit the TraceSet, or delete Job {job} to try again"
    return Cause(reason or Reason.INGEST_FAILED, f"{message}. {remedy}")
