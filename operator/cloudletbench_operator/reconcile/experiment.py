"""The reconcile pass of an Experiment."""

from dataclasses import replace

from cloudletbench.errors import InputError
from cloudletbench.plan.policy import Stop
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.resources.status import ExperimentStatus, RunCounts
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench_operator.reconcile import admission, completion, conditions, lifecycle
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.conditions import (
    experiment_events,
    shortened,
    status_of,
    without_condition,
)
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.decision import Decision, ObservedExperiment, Stored
from cloudletbench_operator.reconcile.references import with_changes_marked
from cloudletbench_operator.settings import Settings


def reconcile_experiment(observed: ObservedExperiment, settings: Settings, now: float) -> Decision:
    before = status_of(observed.resource, ExperimentStatus)
    decision = _decide(with_changes_marked(Context(observed, before, settings, now)))
    assert isinstance(decision.status, ExperimentStatus)
    return replace(decision, events=experiment_events(before, decision.status))


def has_ended(status: ExperimentStatus) -> bool:
    return status.phase in ("Complete", "Failed")


def may_have_begun(status: ExperimentStatus) -> bool:
    """Whether the store has to be asked. An Experiment begins only in the phase Running."""
    return status.phase == "Running" or status.shaping is not None


def _decide(context: Context) -> Decision:
    if has_ended(context.status):
        return completion.after_the_end(context)
    if error := context.observed.store_error:
        return completion.wait_for_store(context, error)
    context = replace(context, status=without_condition(context.status, conditions.STORE_AVAILABLE))
    stored = context.observed.stored
    if stored is None and context.status.shaping is not None:
        message = "The store no longer has this Experiment's results; they were deleted, or its volume was"
        return completion.fail(context, Cause(Reason.RESULTS_LOST, message))
    if stored is None:
        return admission.admit(context)

    context = _with_progress(context, stored)
    if end := stored.state.ending:
        return completion.conclude(context, stored.state, end)
    if verdict_error := stored.state.verdict_error:
        end = Cause(Reason.ANALYSIS_FAILED, verdict_error).failure()
        return completion.conclude(context, stored.state, end)
    if isinstance(stored.step, Conclusion):
        return completion.conclude(context, stored.state, stored.step)
    return _run(context, stored, stored.step)


def _run(context: Context, stored: Stored, run: Run) -> Decision:
    attempt = Attempt(context, stored, run)
    state, current = attempt.state, attempt.current
    is_under_way = state.assigned or state.committed or attempt.shard_pods
    if not is_under_way and not (current and current.interruption):
        if context.asks_to("cancel"):
            return completion.conclude(context, stored.state, completion.CANCELLED.failure())
        if context.asks_to("suspend"):
            return admission.suspend(context)
    try:
        return admission.wait_in_queue(context) or lifecycle.advance(attempt)
    except InputError as mistake:
        return lifecycle.interrupt(attempt, Stop("failed", Cause(Reason.INVALID_SPEC, str(mistake))))


def _with_progress(context: Context, stored: Stored) -> Context:
    outcomes = [verdict.outcome for verdict in stored.state.verdicts]
    runs = RunCounts(
        completed=outcomes.count("completed"),
        planned=stored.planned_runs,
        disturbed=outcomes.count("disturbed"),
    )
    return context.with_status(
        runs=runs,
        progress=f"{runs.completed}/{runs.planned}" if runs.planned else str(runs.completed),
        shaping=stored.provenance.shaping,
        shaping_reason=shortened(stored.provenance.shaping_reason),
    )
