"""What an attempt's events mean. Every runner observes, asks `decide`, and acts on the answer.

Blame lands where it belongs. A backend that ends under load is a finding, so the attempt counts, as a miss.
What came from outside, or from our own processes, disturbs the attempt, which `next_run` then retries. What
would only happen again fails the Experiment.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from cloudletbench.plan.applications import applications, stop_time_of
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.windows import is_plainly_lost
from cloudletbench.resources.backend import DEFAULT_POOL
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import AttemptManifest, AttemptState, BackendFailure
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.runs import Run
from cloudletbench.results.shard import progress_key
from cloudletbench.users.lengths import session_limit

SILENCE_SECONDS = 30 * 60.0
"""A device that computes tells of it every few CPU seconds, however slow it is."""
LONGEST_SECONDS = 7 * 24 * 3600.0
"""For a loop that computes and never ends."""


def device_overdue(*, running: float, silent: float) -> str | None:
    """Why it counts as hung, given the seconds since its start, and since it last wrote its progress."""
    if silent > SILENCE_SECONDS:
        return f"the device has made no progress for {SILENCE_SECONDS / 60:g} minutes"
    if running > LONGEST_SECONDS:
        return f"the device did not finish within {LONGEST_SECONDS / 86400:g} days"
    return None


_WINDING_UP_SECONDS = 120.0


def run_deadline(run: Run, traces: Mapping[str, TraceInfo]) -> float:
    """Seconds after the start by which healthy shards have ended, however badly the backend does."""
    timeout = max(group.frame_timeout for group in run.point.groups)
    end = stop_time_of(run, traces)
    if end is None:
        population, points = run.point.require_population(), (each.point for each in applications(run.point))
        end = max(session_limit(population, own.groups, traces[own.trace_set]) for own in points)
    return end + 2 * timeout + _WINDING_UP_SECONDS


PREPARATION_SECONDS = 300.0
"""For a shard's own work before it is ready. An emulator waits startupTimeout for its backends too, and then
says more about them than the runner can."""
LONGEST_START_DELAY = 5.0
_RETRY_START_DELAY = 2.0
CRASH_NOTICE_SECONDS = 10.0
"""Users notice that a backend or a tap has ended some seconds before its node says so. A node that has
restarted is also heard from before it tells of its pods."""
FLUSH_SECONDS = 20
"""How long a shard's pod that is told to stop may take to store its samples."""

Role = Literal["backend", "shard", "shaper", "tap", "load"]


class Exit(NamedTuple):
    """A process or container that ended by itself."""

    role: Role
    message: str
    of: str | int | None = None
    """A backend's instance, or a shard's index."""
    reason: str | None = None
    """OutOfMemory or WrongArchitecture, where the runner can tell."""
    at: float | None = None
    """Unix time, where the runner may have looked much later."""


class Obstacle(NamedTuple):
    """Why something does not start."""

    cause: Cause
    permanent: bool = False


ABSENCE_SECONDS = 10.0
"""For which what `backend.observe` names may be missing before a run, as while it is being replaced."""


def nothing_to_observe(pool: str, why: str, seconds: float) -> Obstacle:
    """`seconds` is for how long the attempt has waited."""
    whose = "backend.observe" if pool == DEFAULT_POOL else f"observe of pool {pool}"
    return Obstacle(Cause(Reason.NOTHING_TO_OBSERVE, f"{whose}: {why}"), permanent=seconds > ABSENCE_SECONDS)


@dataclass(frozen=True, kw_only=True)
class Observation:
    """Processes are looked at before files, so that a shard that has ended is seen with its report."""

    run: Run
    traces: Mapping[str, TraceInfo]
    """By TraceSet."""
    objective: Objective
    shards: int
    state: AttemptState
    seconds: float = 0.0
    """Since the start; before it, since the assignment; and before that, since the backends were created."""
    silent_seconds: float = 0.0
    """Since a shard last wrote its progress, or else since the start."""
    running: Collection[int] = ()
    """The shards that have not ended."""
    exits: Sequence[Exit] = ()
    not_ready: Sequence[str] = ()
    """What users must wait for, beside the shards."""
    obstacle: Obstacle | None = None
    backends_seen_for: float | None = math.inf
    """For how long the backends' nodes are known to have outlived the shards. None while that is in doubt,
    since a lost node looks like a backend that hangs."""
    disturbance: Cause | None = None
    """What was done from outside, such as an eviction."""
    error: Cause | None = None
    """Why the runner itself cannot go on."""
    cancellation: Cause | None = None
    """The user's request to stop, or a full disk."""


class Step(Enum):
    """The attempt goes on."""

    PREPARE = auto()
    START = auto()
    MEASURE = auto()
    STOP_EARLY = auto()
    """The run is plainly lost, so its users are to stop. It still counts."""
    FINISH = auto()
    """Every shard has completed, but not all is stored or known."""
    CONFIRM = auto()
    """Frames were lost, and news of a crash may be on its way."""


class Complete(NamedTuple):
    """The attempt counts. With `backend_failures`, it misses any objective."""

    backend_failures: list[BackendFailure]
    may_keep_backends: bool
    """One that lost frames may hang, or still be working on them."""


class Stop(NamedTuple):
    """The attempt does not count."""

    outcome: Literal["disturbed", "failed", "cancelled"]
    cause: Cause


def decide(seen: Observation) -> Step | Complete | Stop:
    decision = next(_faults(seen), None) or _progress(seen)
    # What went wrong beside a signal or a full disk says nothing of the backend, or of the emulator.
    if seen.cancellation and not (isinstance(decision, Complete) and not decision.backend_failures):
        return Stop("cancelled", seen.cancellation)
    return decision


def manifest_of(run: Run, end: Complete | Stop, **details: Any) -> AttemptManifest:
    if isinstance(end, Complete):
        return AttemptManifest(run=run, outcome="completed", backend_failures=end.backend_failures, **details)
    reason, message = end.cause
    return AttemptManifest(run=run, outcome=end.outcome, reason=str(reason), message=message, **details)


def start_delay(run: Run, usual: float) -> float:
    """Seconds for every shard to learn the start time. A retry gets more, and one without users none."""
    if run.point.on_device or run.takes_reference:
        return 0.0
    return min(usual + _RETRY_START_DELAY * (run.attempt - 1), LONGEST_START_DELAY)


def interruption(run: Run) -> Cause:
    return Cause(Reason.INTERRUPTED, f"interrupted during run {run.number}")


def shard_name(run: Run, shard: int) -> str:
    return "the device" if run.point.on_device else f"emulator {shard}"


def _faults(seen: Observation) -> Iterator[Stop]:
    """Causes come before their effects: a shard also fails when its backend, tap or shaper is gone."""
    has_started = seen.state.start is not None
    if seen.error:
        yield Stop("failed", seen.error)
    if seen.disturbance:
        yield Stop("disturbed", seen.disturbance)
    for exit in () if has_started and not seen.run.takes_reference else _exits(seen, "backend"):
        message = f"before users started, {exit.message}"
        yield Stop("failed", Cause(exit.reason or Reason.BACKEND_CRASHED, message))
    for exit in _exits(seen, "shaper"):
        # One that cannot set up the links could not the next time either.
        yield Stop("disturbed" if has_started else "failed", Cause(Reason.SHAPER_FAILED, exit.message))
    for exit in _exits(seen, "tap"):  # Its users would blame the application.
        yield Stop("disturbed", Cause(Reason.TAP_FAILED, exit.message))
    for exit in _exits(seen, "load"):  # Without it, the run would look better than it is.
        yield Stop("disturbed", Cause(exit.reason or Reason.LOAD_FAILED, exit.message))
    yield from _shard_faults(seen)


def _shard_faults(seen: Observation) -> Iterator[Stop]:
    on_device, reports = seen.run.point.on_device, seen.state.reports
    crashed = Reason.DEVICE_CRASHED if on_device else Reason.EMULATOR_CRASHED
    for report in reports:
        cause = Cause(report.reason or crashed, report.message or report.outcome)
        # While it runs, what stopped it may not show yet.
        has_ended = report.shard not in seen.running
        if report.outcome == "disturbed" or (report.outcome == "interrupted" and has_ended):
            yield Stop("disturbed", cause)
        if report.outcome == "failed" and has_ended and seen.backends_seen_for is not None:
            yield Stop("failed", cause)
    # What does not fit into the device's memory would not fit the next time either.
    final = {Reason.WRONG_ARCHITECTURE, *[Reason.OUT_OF_MEMORY] * on_device}
    for exit in _exits(seen, "shard"):
        if all(report.shard != exit.of for report in reports):
            cause = Cause(exit.reason or crashed, exit.message)
            yield Stop("failed" if exit.reason in final else "disturbed", cause)


def _progress(seen: Observation) -> Step | Complete | Stop:
    state = seen.state
    if not state.completed.issuperset(range(seen.shards)):
        if state.start is None:
            return _before_the_start(seen)
        if overdue := _overdue(seen):
            return Stop("disturbed", overdue)
        may_stop = seen.run.may_stop_early and not state.stop
        return Step.STOP_EARLY if may_stop and _is_plainly_lost(seen) else Step.MEASURE
    if (seen.running or state.awaits_counters) and not _overdue(seen):
        return Step.FINISH
    if not state.lost_nothing:
        if seen.backends_seen_for is None:
            return Step.FINISH
        if seen.backends_seen_for < CRASH_NOTICE_SECONDS:
            return Step.CONFIRM
    return Complete(_backend_failures(seen), may_keep_backends=state.lost_nothing)


def _is_plainly_lost(seen: Observation) -> bool:
    bad_users = seen.state.progress.bad_users if seen.state.progress else {}
    for application in applications(seen.run.point) if bad_users else ():
        own = {name: bad_users.get(progress_key(application.name, name), 0) for name in CRITERIA}
        if is_plainly_lost(application.point.users, own, application.objective or seen.objective):
            return True
    return False


def _before_the_start(seen: Observation) -> Step | Stop:
    backend, state, obstacle = seen.run.point.backend, seen.state, seen.obstacle
    timeout, not_ready = backend.startup_timeout, list(seen.not_ready)
    if state.assigned:
        not_ready += [shard_name(seen.run, i) for i in range(seen.shards) if i not in state.ready]
        if not not_ready:
            return Step.START
        timeout += max(each.warmup for each in backend.by_pool().values()) + (
            0 if obstacle else PREPARATION_SECONDS
        )
    if obstacle and obstacle.permanent:
        return Stop("failed", obstacle.cause)
    if seen.seconds <= timeout:
        return Step.PREPARE
    late = Cause(Reason.STARTUP_TIMEOUT, f"Not ready: {', '.join(not_ready[:10])}")
    reason, message = obstacle.cause if obstacle else late
    waited = f"Gave up after backend.startupTimeout ({backend.startup_timeout:g}s)"
    return Stop("failed", Cause(reason, f"{waited}. {message}"))


def _overdue(seen: Observation) -> Cause | None:
    if seen.run.point.on_device:
        why = device_overdue(running=seen.seconds, silent=seen.silent_seconds)
        return Cause(Reason.DEVICE_HUNG, why) if why else None
    if seen.run.takes_reference:  # It takes as long as the backend does.
        message = f"the reference has made no progress for {SILENCE_SECONDS / 60:g} minutes"
        return Cause(Reason.RUN_TIMEOUT, message) if seen.silent_seconds > SILENCE_SECONDS else None
    deadline = run_deadline(seen.run, seen.traces)
    message = f"an emulator had not finished {deadline:.0f}s after the start"
    return Cause(Reason.RUN_TIMEOUT, message) if seen.seconds > deadline else None


def _backend_failures(seen: Observation) -> list[BackendFailure]:
    """An end after its users had all their answers, and left, is no failure."""
    ends = [exit.at for exit in _exits(seen, "shard") if exit.at]
    idle_from = max(ends) if ends and seen.state.lost_nothing else math.inf
    return [
        BackendFailure(
            instance=str(exit.of), reason=str(exit.reason or Reason.BACKEND_CRASHED), message=exit.message
        )
        for exit in _exits(seen, "backend")
        if (exit.at or 0) <= idle_from
    ]


def _exits(seen: Observation, role: Role) -> list[Exit]:
    return [exit for exit in seen.exits if exit.role == role]
