"""How an Experiment ends, and the three answers: finished, valid, objective met."""

from cloudletbench.resources.status import Outcome
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.summary import Headline
from cloudletbench.store.records import ExperimentState
from cloudletbench_operator.reconcile import reasons
from cloudletbench_operator.reconcile.conditions import shortened
from cloudletbench_operator.reconcile.context import POLL, Context
from cloudletbench_operator.reconcile.decision import Action, Decision, Finish
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.times import to_timestamp

ANALYSIS_SECONDS = 3600.0
"""How long the store may take for one verdict, or for the summary."""
CANCELLED = Cause(Reason.CANCELLED, "spec.cancel was set")

_SUMMARISING = Cause(Reason.SUMMARISING, "The store is writing the summary and the report")
_OBJECTIVE_REASONS = {True: Reason.MET, False: Reason.MISSED, None: Reason.UNDECIDED}


def failure(cause: Cause) -> Conclusion:
    return Conclusion(phase="Failed", reason=str(cause.reason), message=cause.message)


def fail(context: Context, cause: Cause) -> Decision:
    """Ends an Experiment that has no summary to wait for."""
    return _end(context, failure(cause), None)


def conclude(context: Context, state: ExperimentState, ending: Conclusion) -> Decision:
    """The end is declared only once the summary is stored, so a download that follows it is whole."""
    if state.headline:
        return _end(context, ending, state.headline)
    error = state.summary_error
    if context.false_for(reasons.COMPLETE) > ANALYSIS_SECONDS:
        error = error or f"the store did not write it within {ANALYSIS_SECONDS:g}s"
    if error and ending.phase == "Failed":
        return _end(context, ending, None)
    if error:
        return fail(
            context, Cause(Reason.ANALYSIS_FAILED, f"The samples are kept, without a summary: {error}")
        )
    actions: list[Action] = [] if state.ending else [Finish(ending)]
    context = context.with_status(current=None).with_condition(reasons.COMPLETE, False, _SUMMARISING)
    return context.moving(_SUMMARISING, actions + context.removal(context.observed.pods), again_in=POLL)


def _end(context: Context, ending: Conclusion, headline: Headline | None) -> Decision:
    cause = Cause(ending.reason, ending.message)
    if headline and ending.phase == "Complete":
        cause = Cause(ending.reason, headline.sentence)
    context = _with_answers(context, headline).with_status(completion_time=to_timestamp(context.now))
    context = context.with_condition(reasons.COMPLETE, ending.phase == "Complete", cause)
    if ending.phase == "Failed":
        context = context.with_condition(reasons.FAILED, True, cause)
    return context.resting(ending.phase, cause)


def _with_answers(context: Context, headline: Headline | None) -> Context:
    if headline is None:
        nothing = Cause(Reason.NO_MEASUREMENT, "There is no summary")
        context = context.with_condition(reasons.VALID, None, nothing)
        return context.with_condition(reasons.OBJECTIVE_MET, None, nothing)
    if headline.valid:
        validity = Cause(Reason.MEASUREMENT_VALID, "No check found a problem")
    elif problem := headline.problem:
        validity = Cause(problem.reason, f"{problem.message} {problem.remedy}")
    else:
        validity = Cause(Reason.NO_MEASUREMENT, "No run completed")
    met = headline.objective_met
    context = context.with_condition(reasons.VALID, headline.valid, validity)
    verdict = Cause(_OBJECTIVE_REASONS[met], headline.sentence)
    result = Outcome(
        answer=shortened(headline.sentence),
        capacity=headline.capacity.users if headline.capacity else None,
        fails_at=headline.capacity.fails_at if headline.capacity else None,
        users=headline.users,
        experience=headline.experience,
        rtt_p50_ms=_rounded(headline.rich_p50_ms),
        rtt_p95_ms=_rounded(headline.rich_p95_ms),
        frames_sent=headline.frames_sent,
        frames_lost=headline.frames_lost,
    )
    return context.with_condition(reasons.OBJECTIVE_MET, met, verdict).with_status(result=result)


def _rounded(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else round(milliseconds, 1)
