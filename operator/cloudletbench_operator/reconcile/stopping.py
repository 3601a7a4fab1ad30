"""Ends an attempt, early or in due course, and commits it."""

from typing import Literal

from cloudletbench.plan.commands import run_deadline
from cloudletbench.plan.device_deadline import device_overdue
from cloudletbench.resources.status import Interruption
from cloudletbench.results.attempt import AttemptManifest
from cloudletbench.results.summary import count_of
from cloudletbench_operator.pods.emulator import FLUSH_SECONDS, SHAPER
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import ending, mishaps
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.conditions import shortened
from cloudletbench_operator.reconcile.context import PATIENT_POLL, POLL
from cloudletbench_operator.reconcile.decision import Commit, Decision
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason

_POD_NEWS_SECONDS = 10.0
"""Users notice that a backend or a tap has ended some seconds before its node says so. A node that has
restarted is also heard from sooner."""


def interrupt(
    attempt: Attempt, outcome: Literal["disturbed", "failed", "cancelled"], cause: Cause
) -> Decision:
    """Only notes the cause. Stopping the pods comes a pass later, since it destroys the evidence."""
    interruption = Interruption(outcome=outcome, reason=str(cause.reason), message=shortened(cause.message))
    return attempt.at("Stopping", interruption).moving(attempt.says(*cause), again_in=0)


def wind_down(attempt: Attempt, interruption: Interruption) -> Decision:
    """Shards get a moment to store their samples, since nothing can be added after the commit."""
    context = attempt.at("Stopping", interruption)
    cause = attempt.says(interruption.reason, interruption.message)
    running = [pod for pod in attempt.shard_pods if pod.exit is None]
    if attempt.state.start is not None and running and attempt.seconds_in("Stopping") <= FLUSH_SECONDS:
        return context.moving(cause, context.removal(running), again_in=1.0)
    return context.moving(cause, [Commit(_manifest(attempt, interruption))], again_in=0)


def measure(attempt: Attempt, start: float) -> Decision:
    context, state = attempt.at("Measuring"), attempt.state
    if attempt.on_device:
        done = state.progress.steps_completed if state.progress else 0
        activity = f"adapting on the device; {done} of {count_of(attempt.trace.steps, 'domain')} done"
    else:
        activity = f"measuring {count_of(attempt.run.point.population.users, 'user')}"
    measuring, overdue = attempt.says("Measuring", activity), _overdue(attempt, start)
    completed = {report.shard for report in state.reports if report.outcome == "completed"}
    if any(shard.index not in completed for shard in attempt.placement.shards):
        if overdue:
            return interrupt(attempt, "disturbed", overdue)
        return context.moving(measuring, again_in=PATIENT_POLL)
    if not overdue and not all(map(_has_wound_up, attempt.shard_pods)):
        return context.moving(measuring, again_in=1.0)
    backends = attempt.pods_of("backend")
    if not attempt.lost_nothing and not all(pod.exit for pod in backends):
        if not all(mishaps.doubtful_nodes(attempt).values()):
            return context.moving(measuring, again_in=1.0)
        if attempt.seconds_in("Stopping") < _POD_NEWS_SECONDS:
            return attempt.at("Stopping").moving(measuring, again_in=1.0)
    # No later run gets a backend that lost frames. The verdict shows only those lost within the window.
    spent = [] if attempt.lost_nothing else context.removal(backends)
    return context.moving(measuring, [Commit(_manifest(attempt, None)), *spent], again_in=0)


def await_verdict(attempt: Attempt) -> Decision:
    context = attempt.at("Analysing")
    if attempt.seconds_in("Analysing") > ending.ANALYSIS_SECONDS:
        cause = attempt.says(Reason.ANALYSIS_FAILED, f"no verdict came within {ending.ANALYSIS_SECONDS:g}s")
        return ending.conclude(context, attempt.stored.state, ending.failure(cause))
    keeps_backends = attempt.backend.restart == "onChange"
    spent = [pod for pod in context.observed.pods if not (keeps_backends and pod.component == "backend")]
    judging = attempt.says("Analysing", "the store is judging it")
    return context.moving(judging, context.removal(spent), again_in=POLL)


def _overdue(attempt: Attempt, start: float) -> Cause | None:
    now = attempt.stored.state.now
    if attempt.on_device:
        why = device_overdue(running=now - start, silent=now - (attempt.state.progress_at or start))
        return Cause(Reason.DEVICE_HUNG, why.capitalize()) if why else None
    deadline = run_deadline(attempt.run, attempt.trace)
    message = f"An emulator had not finished {deadline:.0f}s after the start"
    return Cause(Reason.RUN_TIMEOUT, message) if now > start + deadline else None


def _has_wound_up(emulator: Pod) -> bool:
    """The shaper stores netem's counters after the shard's report."""
    shaping = "running" in emulator.container_status(SHAPER).get("state", {})
    return emulator.exit is not None and not shaping


def _manifest(attempt: Attempt, interruption: Interruption | None) -> AttemptManifest:
    return AttemptManifest(
        run=attempt.run,
        outcome=interruption.outcome if interruption else "completed",
        reason=interruption.reason if interruption else None,
        message=interruption.message if interruption else None,
        backend_failures=mishaps.backend_failures(attempt),
        images={image: digest for pod in attempt.pods for image, digest in pod.images.items()},
    )
