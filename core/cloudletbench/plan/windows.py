"""When the users of a run start and stop, and when a search may end a run sooner."""

import math
from collections.abc import Mapping, Sequence

from cloudletbench.plan.emulator_cpu import frame_rate
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.runs import CommonWindow, Run
from cloudletbench.users.lengths import longest_task_seconds, task_seconds

_SHORTEST_SPREAD, _PILOT_SPREAD = 1.0, 2.0
"""Seconds, like the next two. A pilot's ramp must be slow enough to show at how many users it went bad."""
SHORTEST_WINDOW = 3.0
_SHORT_WINDOW = 5.0
_SHORT_SHARE = 1 / 6
"""Of a full window."""
_PILOT_STEPS = 1.5
_LONGEST_FOR_TURNS = 120.0
_ENOUGH_FRAMES, _ENOUGH_STEPS = 400, 60
"""Of each group. With fewer, a clean run is weak evidence against the default limits."""


def stop_time(run: Run, trace: TraceInfo) -> float | None:
    """Seconds after the start at which users stop. None where each does the task once."""
    if not run.steady:
        return run.duration
    return (run.window.start if run.window else start_spread(run, trace)) + window_seconds(run, trace)


def common_window(applications: Sequence[tuple[Run, TraceInfo]]) -> CommonWindow:
    """It begins when the last has all its users, and lasts as long as any needs."""
    start, seconds, full = (
        max(figure(*each) for each in applications) for figure in (start_spread, window_seconds, full_window)
    )
    return CommonWindow(start=start, seconds=seconds, full_seconds=full)


def starts_mid_trace(run: Run, trace: TraceInfo) -> bool:
    """A camera that follows no steps can begin at any frame, so a search need not wait for that."""
    return bool(run.length) and trace.domains is None and all(g.model.stream for g in run.point.groups)


def start_spread(run: Run, trace: TraceInfo) -> float:
    """In a search: the seconds within which all users start."""
    if not starts_mid_trace(run, trace):
        task = _task_seconds(run, trace)
        if trace.conversations:  # So that users are at every depth of their histories from the start.
            return task
        step = max(_PILOT_SPREAD, task / trace.steps)
        return step if run.length == "pilot" and 2 * step < task else task
    # Whole intervals, so that users send at any phase with the same chance.
    interval = max(1 / frame_rate(group, trace) for group in run.point.groups)
    seconds = _PILOT_SPREAD if run.length == "pilot" else _SHORTEST_SPREAD
    return interval * math.ceil(round(seconds / interval, 6))


def full_window(run: Run, trace: TraceInfo) -> float:
    if run.window:
        return run.window.full_seconds
    if run.duration or trace.conversations is None:
        return run.duration or _task_seconds(run, trace)
    # A few people take long to ask enough, and a search pools its runs anyway.
    turns_a_second = sum(group.users * _event_rate(group, trace) for group in run.point.groups)
    return max(
        _task_seconds(run, trace), _SHORT_WINDOW, min(_ENOUGH_STEPS / turns_a_second, _LONGEST_FOR_TURNS)
    )


def window_seconds(run: Run, trace: TraceInfo) -> float:
    """In a search: for how long all users are to run, from the end of the spread."""
    if run.window:
        return run.window.seconds
    full, groups = full_window(run, trace), [group for group in run.point.groups if group.users]
    if run.length == "pilot":
        events = (1 / _event_rate(group, trace) for group in groups)
        return min(full, max(SHORTEST_WINDOW, _PILOT_STEPS * max(events)))
    if run.length == "short":
        enough = (
            (_ENOUGH_FRAMES if group.model.stream else _ENOUGH_STEPS)
            / _event_rate(group, trace)
            / group.users
            for group in groups
        )
        # Users are evenly apart in the trace, and must show all of it between them.
        return min(full, max(_SHORT_WINDOW, _SHORT_SHARE * full, full / run.point.users, *enough))
    return full


def drift_horizon(run: Run, trace: TraceInfo) -> float:
    """In windows: for how much longer a rise must keep the bound, if it goes on as it did.

    That is as long again as a full window, and also the time that was saved by starting mid-trace.
    """
    if not run.length:
        return 1.0
    saved = _task_seconds(run, trace) * starts_mid_trace(run, trace)
    return (saved + 2 * full_window(run, trace)) / window_seconds(run, trace) - 1


def planned_coverage(run: Run, trace: TraceInfo) -> float:
    """The share of a full run's window that it is to see. None of it, if its users keep closer together."""
    if run.length in (None, "full"):
        return 1.0
    is_alike = starts_mid_trace(run, trace) or start_spread(run, trace) == _task_seconds(run, trace)
    return is_alike * window_seconds(run, trace) / full_window(run, trace)


def _event_rate(group: ResolvedGroup, trace: TraceInfo) -> float:
    """A user's frames or turns a second, or steps for one who has a task."""
    if group.model.stream or group.model.conversation:
        return frame_rate(group, trace)
    return trace.steps / task_seconds(group, trace)


def _task_seconds(run: Run, trace: TraceInfo) -> float:
    return longest_task_seconds(run.point.require_population(), trace)


PLAINLY_LOST = 3
"""Times a criterion's limit."""


def is_plainly_lost(users: int, bad_users: Mapping[str, float], objective: Objective) -> bool:
    """Whether the run would miss by far even if the rest of its window were flawless. See `Progress`."""
    return any(
        bad / users > PLAINLY_LOST * CRITERIA[name].limit(objective)
        for name, bad in bad_users.items()
        if name in CRITERIA
    )
