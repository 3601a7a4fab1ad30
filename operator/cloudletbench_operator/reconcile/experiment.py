"""The reconcile pass of an Experiment. Each policy that it applies has a file of its own."""

from dataclasses import replace

from cloudletbench.errors import InputError
from cloudletbench.resources.status import ExperimentStatus, RunCounts
from cloudletbench.results.runs import Conclusion, Run
from cloudletbench_operator.reconcile import beginning, ending, outage, reasons, startup, stopping, turns
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.conditions import shortened, status_of, without_condition
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.decision import Decision
from cloudletbench_operator.reconcile.events import experiment_events
from cloudletbench_operator.reconcile.mishaps import find_mishap
from cloudletbench_operator.reconcile.observed import Cause, ObservedExperiment, Stored
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.reconcile.revision import with_changes_marked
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
        return outage.after_the_end(context)
    if error := context.observed.store_error:
        return outage.endure(context, error)
    context = replace(context, status=without_condition(context.status, reasons.STORE_AVAILABLE))
    stored = context.observed.stored
    if stored is None and context.status.shaping is not None:
        message = "The store no longer has this Experiment's results; they were deleted, or its volume was"
        return ending.fail(context, Cause(Reason.RESULTS_LOST, message))
    if stored is None:
        return beginning.begin(context)

    context = _with_progress(context, stored)
    if end := stored.state.ending:
        return ending.conclude(context, stored.state, end)
    if verdict_error := stored.state.verdict_error:
        end = ending.failure(Cause(Reason.ANALYSIS_FAILED, verdict_error))
        return ending.conclude(context, stored.state, end)
    if isinstance(stored.step, Conclusion):
        return ending.conclude(context, stored.state, stored.step)
    return _take_turn(context, stored, stored.step)


def _take_turn(context: Context, stored: Stored, run: Run) -> Decision:
    attempt = Attempt(context, stored, run)
    state, current = attempt.state, attempt.current
    is_under_way = state.assigned or state.committed or attempt.shard_pods
    if not is_under_way and not (current and current.interruption):
        if context.asks_to("cancel"):
            return ending.conclude(context, stored.state, ending.failure(ending.CANCELLED))
        if context.asks_to("suspend"):
            return turns.suspend(context)
    try:
        return turns.wait_for_turn(context) or _advance(attempt)
    except InputError as mistake:
        return stopping.interrupt(attempt, "failed", Cause(Reason.INVALID_SPEC, str(mistake)))


def _advance(attempt: Attempt) -> Decision:
    state, current = attempt.state, attempt.current
    if state.committed:
        return stopping.await_verdict(attempt)
    if current and current.interruption:
        return stopping.wind_down(attempt, current.interruption)
    if attempt.context.asks_to("cancel"):
        return stopping.interrupt(attempt, "cancelled", ending.CANCELLED)
    if mishap := find_mishap(attempt):
        return stopping.interrupt(attempt, *mishap)
    if not state.assigned:
        return startup.start_pods(attempt)
    if state.start is None:
        return startup.release_users(attempt)
    return stopping.measure(attempt, state.start)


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
