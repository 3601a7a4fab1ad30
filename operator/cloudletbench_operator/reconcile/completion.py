"""How an Experiment ends, with its three answers, and how it waits for a store that is down or full."""

from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.resources.status import Outcome
from cloudletbench.results.attempt import timestamp
from cloudletbench.results.runs import Conclusion
from cloudletbench.results.summary import Headline
from cloudletbench.store.records import ExperimentState
from cloudletbench_operator.reconcile import conditions
from cloudletbench_operator.reconcile.conditions import shortened, without_condition
from cloudletbench_operator.reconcile.context import POLL, SLOW_POLL, Context
from cloudletbench_operator.reconcile.decision import Action, Decision, Finish

ANALYSIS_SECONDS = 3600.0
"""How long the store may take for one verdict, or for the summary."""
CANCELLED = Cause(Reason.CANCELLED, "spec.cancel was set")

_SUMMARISING = Cause(Reason.SUMMARISING, "The store is writing the summary and the report")
_OBJECTIVE_REASONS = {True: Reason.MET, False: Reason.MISSED, None: Reason.UNDECIDED}


def fail(context: Context, cause: Cause) -> Decision:
    """Ends an Experiment that has no summary to wait for."""
    return _end(context, cause.failure(), None)


def conclude(context: Context, state: ExperimentState, conclusion: Conclusion) -> Decision:
    """The end is declared only once the summary is stored, so a download that follows it is whole."""
    if state.headline:
        return _end(context, conclusion, state.headline)
    error = state.summary_error
    if context.false_for(conditions.COMPLETE) > ANALYSIS_SECONDS:
        error = error or f"the store did not write it within {ANALYSIS_SECONDS:g}s"
    if error and conclusion.phase == "Failed":
        return _end(context, conclusion, None)
    if error:
        message = f"The samples are kept, without a summary: {error}"
        return fail(context, Cause(Reason.ANALYSIS_FAILED, message))
    actions: list[Action] = [] if state.ending else [Finish(conclusion)]
    context = context.with_status(current=None).with_condition(conditions.COMPLETE, False, _SUMMARISING)
    return context.progressing(_SUMMARISING, actions + context.removal(context.observed.pods), again_in=POLL)


def _end(context: Context, conclusion: Conclusion, headline: Headline | None) -> Decision:
    message = headline.sentence if headline and conclusion.phase == "Complete" else conclusion.message
    cause = Cause(conclusion.reason, message)
    context = _with_answers(context, headline).with_status(completion_time=timestamp(context.now))
    context = context.with_condition(conditions.COMPLETE, conclusion.phase == "Complete", cause)
    if conclusion.phase == "Failed":
        context = context.with_condition(conditions.FAILED, True, cause)
    return context.idle(conclusion.phase, cause)


def _with_answers(context: Context, headline: Headline | None) -> Context:
    if headline is None:
        nothing = Cause(Reason.NO_MEASUREMENT, "There is no summary")
        context = context.with_condition(conditions.VALID, None, nothing)
        return context.with_condition(conditions.OBJECTIVE_MET, None, nothing)
    if headline.valid:
        validity = Cause(Reason.MEASUREMENT_VALID, "No check found a problem")
    elif problem := headline.problem:
        validity = Cause(problem.reason, f"{problem.message} {problem.remedy}")
    else:
        validity = Cause(Reason.NO_MEASUREMENT, "No run completed")
    met = headline.objective_met
    context = context.with_condition(conditions.VALID, headline.valid, validity)
    verdict = Cause(_OBJECTIVE_REASONS[met], headline.sentence)
    first, between = headline.first_token_ms, headline.between_tokens_ms
    result = Outcome(
        answer=shortened(headline.sentence),
        capacity=headline.capacity.users if headline.capacity else None,
        fails_at=headline.capacity.fails_at if headline.capacity else None,
        limiting_application=headline.capacity.limiting_application if headline.capacity else None,
        option=headline.option,
        price_per_user_hour=headline.capacity.price_per_user_hour if headline.capacity else None,
        users=headline.users,
        background_users=headline.background_users or None,
        experience=headline.experience,
        rtt_p50_ms=_rounded(headline.rich_p50_ms),
        rtt_p95_ms=_rounded(headline.rich_p95_ms),
        first_token_p50_ms=_rounded(first.p50 if first else None),
        first_token_p95_ms=_rounded(first.p95 if first else None),
        between_tokens_p50_ms=_rounded(between.p50 if between else None),
        between_tokens_p95_ms=_rounded(between.p95 if between else None),
        frames_sent=headline.frames_sent,
        frames_lost=headline.frames_lost,
    )
    return context.with_condition(conditions.OBJECTIVE_MET, met, verdict).with_status(result=result)


def _rounded(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else round(milliseconds, 1)


OUTAGE_SECONDS = 900.0

_RETRY_SECONDS = 2.0
_PERMANENT = ("LinkTraceMissing", "TooLarge")


def wait_for_store(context: Context, error: Cause) -> Decision:
    if error.reason in _PERMANENT:
        return fail(context, error)
    context = context.with_condition(conditions.STORE_AVAILABLE, False, error)
    if context.status.phase != "Running":
        return Decision(context.status, again_in=_RETRY_SECONDS)
    if context.false_for(conditions.STORE_AVAILABLE) > OUTAGE_SECONDS:
        return fail(context, error)
    return context.blocked(error, again_in=_RETRY_SECONDS)


def after_the_end(context: Context) -> Decision:
    """An end that came during an outage is told to the store once it is back."""
    status, error = context.status, context.observed.store_error
    actions = context.removal(context.observed.pods)
    if status.condition(conditions.STORE_AVAILABLE) is None or (error and error.reason != "NoSuchExperiment"):
        return Decision(status, actions, again_in=SLOW_POLL if context.observed.pods else None)
    if error is None:
        cause = Cause(status.reason or Reason.STORE_UNAVAILABLE, status.message or "")
        actions.append(Finish(cause.failure()))
    return Decision(without_condition(status, conditions.STORE_AVAILABLE), actions)
