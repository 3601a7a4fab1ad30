"""The reconcile pass of an Experiment, which carries out what the attempt policy decides."""

from dataclasses import replace
from typing import assert_never

from cloudletbench.errors import InputError
from cloudletbench.plan import policy
from cloudletbench.plan.applications import stop_time_of
from cloudletbench.plan.policy import Complete, Observation, Obstacle, Step, Stop
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.resources.status import ExperimentStatus, Interruption, RunCounts, Stage
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion, Run, option_and_users
from cloudletbench.text.display import count_of
from cloudletbench_operator import names
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import admission, completion, conditions, diagnosis
from cloudletbench_operator.reconcile.attempt import (
    Attempt,
    assignment,
    backend_pods,
    describe_node,
    load_pods,
    serving_pods,
    shard_pods,
)
from cloudletbench_operator.reconcile.conditions import (
    experiment_events,
    shortened,
    status_of,
    without_condition,
)
from cloudletbench_operator.reconcile.context import POLL, QUICK_POLL, SLOW_POLL, Context
from cloudletbench_operator.reconcile.decision import (
    Action,
    Assign,
    Commit,
    Create,
    Decision,
    ObservedExperiment,
    RecordNodes,
    StartUsers,
    StopUsers,
    Stored,
)
from cloudletbench_operator.reconcile.observation import observe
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
    state = stored.state
    failure = Cause(Reason.ANALYSIS_FAILED, state.verdict_error).failure() if state.verdict_error else None
    if isinstance(step := state.ending or failure or stored.step, Conclusion):
        return completion.conclude(context, state, step)
    return _run(context, stored, step)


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
        return admission.wait_in_queue(context) or advance(attempt)
    except InputError as mistake:
        return interrupt(attempt, Stop("failed", Cause(Reason.INVALID_SPEC, str(mistake))))


def _with_progress(context: Context, stored: Stored) -> Context:
    outcomes = [verdict.outcome for verdict in stored.state.verdicts]
    runs = RunCounts(
        completed=outcomes.count("completed"),
        planned=stored.planned_runs,
        disturbed=outcomes.count("disturbed"),
    )
    progress = f"{runs.completed}/{runs.planned}" if runs.planned else str(runs.completed)
    spec, step = stored.setup.spec, stored.step
    if spec.capacity and spec.sweep and isinstance(step, Run) and not step.takes_reference:
        progress += f", option {option_and_users(step.point.index)[0] + 1}/{spec.sweep.points}"
    return context.with_status(
        runs=runs,
        progress=progress,
        shaping=stored.provenance.shaping,
        shaping_reason=shortened(stored.provenance.shaping_reason),
    )


_START_DELAY = 0.75
"""Seconds that shards usually get to learn the start time from the store."""
_LINGER_SECONDS = 10.0
"""A pod that outstays its grace period by more is on a node that no longer answers."""


def advance(attempt: Attempt) -> Decision:
    if attempt.state.committed:
        return _await_verdict(attempt)
    if attempt.current and attempt.current.interruption:
        return _tear_down(attempt, attempt.current.interruption)
    seen = observe(attempt)
    match decision := policy.decide(seen):
        case Stop():
            return interrupt(attempt, decision)
        case Step.PREPARE if not attempt.state.assigned:
            return _start_pods(attempt, seen.obstacle)
        case Step.PREPARE | Step.START:
            return _start_users(attempt, seen.obstacle, is_due=decision is Step.START)
        case Step.STOP_EARLY:
            stop = StopUsers(AttemptPaths(attempt.run.number, attempt.run.attempt))
            return attempt.at("Measuring").progressing(_measuring(attempt), [stop], again_in=POLL)
        case Step.MEASURE | Step.FINISH | Step.CONFIRM:
            context = attempt.at("Stopping" if decision is Step.CONFIRM else "Measuring")
            again_in = _next_look(seen) if decision is Step.MEASURE else POLL
            return context.progressing(_measuring(attempt), again_in=again_in)
        case Complete():
            context = attempt.at("Measuring")
            # The verdict, which a later run goes by, shows only the frames that were lost within the window.
            obsolete = [] if decision.may_keep_backends else context.removal(attempt.pods_of("backend"))
            return context.progressing(
                _measuring(attempt), [_commit(attempt, decision), *obsolete], again_in=0
            )
        case _:
            assert_never(decision)


_QUICK_SECONDS = 10.0
"""What has not come by then is slow, and is looked for less often."""


def _soon(attempt: Attempt, stage: Stage) -> float:
    return QUICK_POLL if attempt.seconds_in(stage) < _QUICK_SECONDS + attempt.backend.warmup else POLL


def _next_look(seen: Observation) -> float:
    """A shard's report comes a second or two before Kubernetes tells that its pod has ended."""
    longest = 1.0 if seen.run.may_stop_early else SLOW_POLL
    stop = (
        None if seen.run.point.on_device or seen.run.takes_reference else stop_time_of(seen.run, seen.traces)
    )
    if stop is None or seen.seconds > stop + _QUICK_SECONDS:
        return longest
    return QUICK_POLL if seen.state.stop else min(longest, max(QUICK_POLL, stop - seen.seconds))


def interrupt(attempt: Attempt, stop: Stop) -> Decision:
    """Only notes the cause. Stopping the pods comes a pass later, since it destroys the evidence."""
    reason, message = stop.cause
    interruption = Interruption(outcome=stop.outcome, reason=str(reason), message=shortened(message))
    return attempt.at("Stopping", interruption).progressing(attempt.cause(reason, message), again_in=0)


def _start_pods(attempt: Attempt, obstacle: Obstacle | None) -> Decision:
    """Until the assignment is written, a missing pod is simply created. Afterwards it is a disturbance."""
    context = attempt.at("StartingBackends")
    if obstacle and context.observed.refusal:
        return context.blocked(obstacle.cause)
    if obstacle and obstacle.cause.reason == Reason.NOTHING_TO_OBSERVE:
        return context.blocked(obstacle.cause, again_in=1.0)  # No watch tells of pods that are not ours.

    backends = backend_pods(attempt)
    serving = serving_pods(attempt, backends)
    wanted = [pod for instance, pod in backends.items() if instance not in serving]
    # The others are placed by where the backends are.
    if not wanted and all(pod.node for pod in serving.values()):
        places = [(pod.label(names.POOL) or "", pod.node) for pod in serving.values()]
        wanted = [*load_pods(attempt, places), *shard_pods(attempt).values()]

    kept = {pod["metadata"]["name"] for pod in wanted} | {pod.name for pod in serving.values()}
    # An emulator that is told to stop reports so, which would cost the attempt.
    kept |= {pod.name for pod in attempt.shard_pods}
    # What is left of an earlier run holds GPUs, and would compete with this one.
    old = [pod for pod in context.observed.pods if pod.name not in kept or pod.gone_by is not None]
    if any(pod.gone_by is None or _is_in_the_way(attempt, pod) for pod in old):
        cause = attempt.cause("StartingBackends", "waiting for earlier pods to go")
        return context.progressing(cause, context.removal(old), again_in=SLOW_POLL)

    starting = attempt.cause(
        "StartingBackends", f"starting the {'device' if attempt.on_device else 'backends'}"
    )
    existing = {pod.name for pod in context.observed.pods if pod.gone_by is None}
    if missing := [pod for pod in wanted if pod["metadata"]["name"] not in existing]:
        if stuck := {pod.name for pod in old} & {pod["metadata"]["name"] for pod in missing}:
            return interrupt(attempt, Stop("disturbed", diagnosis.deleted(min(stuck))))
        return context.progressing(starting, [Create(pod) for pod in missing], again_in=POLL)
    if not all(pod.ready for pod in serving.values()):
        return (
            context.blocked(obstacle.cause) if obstacle else context.progressing(starting, again_in=SLOW_POLL)
        )
    return context.progressing(starting, [Assign(assignment(attempt, serving))], again_in=0)


def _is_in_the_way(attempt: Attempt, leaving: Pod) -> bool:
    """The emulator of a run that completed has closed its connections, and only has to exit."""
    verdicts = attempt.stored.state.verdicts
    is_idle = leaving.component == "emulator" and bool(verdicts) and verdicts[-1].outcome == "completed"
    return not is_idle and attempt.context.now < (leaving.gone_by or 0) + _LINGER_SECONDS


def _start_users(attempt: Attempt, obstacle: Obstacle | None, *, is_due: bool) -> Decision:
    stage: Stage = "StartingEmulators"
    activity = "emulators are loading the trace and warming the backends"
    if attempt.on_device:
        stage, activity = "StartingBackends", "the device is loading the domains"
    context, run, waiting = attempt.at(stage), attempt.run, attempt.cause(stage, activity)
    if not is_due:
        return (
            context.blocked(obstacle.cause)
            if obstacle
            else context.progressing(waiting, again_in=_soon(attempt, stage))
        )
    nodes = (context.observed.nodes.get(name) for name in sorted({str(pod.node) for pod in attempt.pods}))
    actions: list[Action] = [
        RecordNodes([describe_node(node) for node in nodes if node]),
        StartUsers(AttemptPaths(run.number, run.attempt), policy.start_delay(run, _START_DELAY)),
    ]
    return context.progressing(waiting, actions, again_in=0)


def _measuring(attempt: Attempt) -> Cause:
    if not attempt.on_device:
        return attempt.cause("Measuring", f"measuring {count_of(attempt.users, 'user')}")
    done = attempt.state.progress.steps_completed if attempt.state.progress else 0
    domains = count_of(attempt.trace_of(attempt.run.point)[1].steps, "domain")
    return attempt.cause("Measuring", f"adapting on the device; {done} of {domains} done")


def _tear_down(attempt: Attempt, interruption: Interruption) -> Decision:
    """Shards get a moment to store their samples, since nothing can be added after the commit."""
    context, cause = attempt.at("Stopping", interruption), Cause(interruption.reason, interruption.message)
    running = [pod for pod in attempt.shard_pods if pod.exit is None]
    if attempt.state.start is not None and running and attempt.seconds_in("Stopping") <= policy.FLUSH_SECONDS:
        return context.progressing(attempt.cause(*cause), context.removal(running), again_in=1.0)
    commit = _commit(attempt, Stop(interruption.outcome, cause))
    return context.progressing(attempt.cause(*cause), [commit], again_in=0)


def _commit(attempt: Attempt, end: Complete | Stop) -> Commit:
    images = {image: digest for pod in attempt.pods for image, digest in pod.images.items()}
    return Commit(policy.manifest_of(attempt.run, end, images=images))


def _await_verdict(attempt: Attempt) -> Decision:
    context, timeout = attempt.at("Analysing"), completion.ANALYSIS_SECONDS
    if attempt.seconds_in("Analysing") > timeout:
        cause = attempt.cause(Reason.ANALYSIS_FAILED, f"no verdict came within {timeout:g}s")
        return completion.conclude(context, attempt.stored.state, cause.failure())
    keeps_backends = attempt.backend.restart == "onChange"
    obsolete = [pod for pod in context.observed.pods if not (keeps_backends and pod.component == "backend")]
    judging = attempt.cause("Analysing", "the store is judging it")
    return context.progressing(judging, context.removal(obsolete), again_in=_soon(attempt, "Analysing"))
