"""Whether a delay from outside the site under test, as by an emulator or a tap, may have caused a miss."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cloudletbench.results.criteria import beyond_percentile, generation_excess_ms
from cloudletbench.results.runs import Problem
from cloudletbench.results.samples import Columns, Floats, FrameOutcome, response_ms
from cloudletbench_analysis.metrics.aggregates import WHOLE
from cloudletbench_analysis.metrics.collection import RunMetrics
from cloudletbench_analysis.samples.attempts import StoredAttempt, taken
from cloudletbench_analysis.stats.distribution import Distribution

Delay = Callable[[Columns, Floats], Floats]
"""Given frames and the seconds that each took: the most seconds of those that the suspect accounts for.

A frame that was refused or skipped took an infinite time, which only an infinite delay accounts for.
"""

_NOTICEABLE = 0.1


def may_explain(attempt: StoredAttempt, delay: Delay) -> bool | None:
    """Whether most of the late and lost frames would have been in time without the delay, or enough of them
    to keep the percentile. Each user weighs the same. None where no frame was late or lost."""
    objective = attempt.objective
    counts = np.zeros((3, attempt.seat_count))
    timeouts = attempt.users["frameTimeout"]
    for batch in attempt.frame_columns():
        batch |= taken(attempt.user_kinds, batch["seat"])
        is_due = batch["streams"] | ~batch["skipped"]
        frames = taken(batch, batch["inWindow"] & is_due)
        seat = frames["seat"]
        bound = attempt.bounds_ms[seat] / 1000
        took = response_ms(frames) / 1000
        if frames["generates"].any():
            # A mean gap grows by only a part of a delay that the whole reply met.
            gaps = (frames["betweenTokensMs"] - frames["betweenTokensBoundMs"]) * (frames["chunks"] - 1)
            excess = np.fmax(generation_excess_ms(frames), gaps) / 1000
            took = np.where(frames["generates"] & (excess > 0), np.maximum(took, bound + excess), took)
        is_lost = np.isnan(took)
        was_waited_for = np.isin(frames["outcome"], (FrameOutcome.TIMEOUT, FrameOutcome.DISCONNECTED))
        took = np.where(is_lost, np.where(was_waited_for, timeouts[seat], np.inf), took)
        is_bad, added = is_lost | (took > bound), delay(frames, took)
        # A frame that was never answered took longer than anybody waited, so no trifle accounts for it.
        least = np.where(was_waited_for, _NOTICEABLE * timeouts[seat], 0)
        is_explained = is_bad & (added > least) & (took <= bound + added)
        kinds: list[Any] = [None, is_explained, is_bad & ~is_explained]
        counts += [np.bincount(seat, kind, attempt.seat_count) for kind in kinds]
    sending = counts[:, counts[0] > 0]
    if not sending[1:].any():
        return None
    explained, unexplained = (sending[1:] / sending[0]).mean(axis=1)
    return bool(
        explained > unexplained or unexplained <= beyond_percentile(objective) < explained + unexplained
    )


# The instrument may add a tenth to a figure. A busy scheduler's ordinary noise, in ms, is always let pass.
_DISTORTION = 0.1
_TYPICAL_NOISE, _TAIL_NOISE = 5.0, 20.0
_FEWEST_FOR_A_TAIL = 40
FULL_CORE = 0.9


def smaller_shards(attempt: StoredAttempt, shard: int) -> str:
    """It names a number, since shards that size themselves have none in the manifest."""
    users = sum(seat.shard == shard for seat in attempt.assignment.seats)
    return f"set emulator.usersPerShard below {users}" if users > 1 else "send fewer or smaller frames"


def stall_seconds(attempt: StoredAttempt) -> float:
    """A pause that could by itself make frames miss the bound, or users miss a step."""
    return max(1 / attempt.fps, min(max(attempt.objective.flawless_bound, 0.5), 1))


def emulator_problems(attempt: StoredAttempt, metrics: RunMetrics, *, is_in_doubt: bool) -> list[Problem]:
    """`is_in_doubt` says that the run missed in a way that delay could cause."""

    def found(*, only_if_load_fell: bool) -> list[Problem]:
        return [p for shard in attempt.reports for p in _delays(attempt, metrics, shard, only_if_load_fell)]

    delays = found(only_if_load_fell=False) if is_in_doubt else []
    if delays and may_explain(attempt, _emulator_delay(attempt, metrics)):
        return delays
    return found(only_if_load_fell=True)


def tap_problems(attempt: StoredAttempt) -> Iterator[Problem]:
    added: dict[str, float] = {}
    faults = []
    for tap in (tap for report in attempt.reports.values() for tap in report.taps):
        if (tap.busy_share or 0) > FULL_CORE:
            added[tap.instance] = math.inf
            faults.append(
                f"The tap beside {tap.instance} used {tap.busy_share:.0%} of the CPU that it can use."
            )
        elif tap.stalled_seconds > min(stall_seconds(attempt), attempt.objective.flawless_bound) / 2:
            added[tap.instance] = max(tap.stalled_seconds, added.get(tap.instance, 0))
            faults.append(f"The tap beside {tap.instance} stood still for {tap.stalled_seconds:.1f} s.")

    def delay(frames: Columns, _: object) -> Floats:
        names, codes = attempt.parts["instance"]
        by_seat = np.array([added.get(name, 0.0) for name in names])[codes]
        return _with_skipped(attempt, frames, by_seat[frames["seat"]])

    if faults and may_explain(attempt, delay) is not False:
        remedy = "Use more replicas, each of which has a tap, or leave the tap out."
        yield Problem(reason="TapOverloaded", message=faults[0], remedy=remedy)


def _emulator_delay(attempt: StoredAttempt, metrics: RunMetrics) -> Delay:
    """An emulator reads replies as late as it sends frames, but only the sending is seen."""
    unseen = {
        shard: (metrics.shards[shard].lateness.percentile(99) or 0) / 1000 + report.stalled_seconds
        for shard, report in attempt.reports.items()
    }

    def delay(frames: Columns, _: object) -> Floats:
        seen = np.nan_to_num(frames["latenessMs"]) / 1000 + np.nan_to_num(frames["linkLateness"])
        by_seat = np.array([unseen.get(shard, np.nan) for shard in attempt.users["shard"].tolist()])
        return _with_skipped(attempt, frames, seen + by_seat[frames["seat"]])

    return delay


def _with_skipped(attempt: StoredAttempt, frames: Columns, delays: Floats) -> Floats:
    """A delay of over a frame period accounts for frames that were skipped."""
    seconds = np.nan_to_num(delays, posinf=np.inf)
    return np.where(frames["skipped"] & (seconds > 1 / attempt.fps), np.inf, seconds)


def _delays(
    attempt: StoredAttempt, metrics: RunMetrics, shard: int, only_if_load_fell: bool
) -> Iterator[Problem]:
    """An emulator that is so late that it sends fewer frames spoils any verdict."""
    whole, report, frames = metrics.scopes[WHOLE], attempt.reports[shard], metrics.shards[shard]
    rtt, window = whole.round_trips(of_conversations=whole.has_conversations), attempt.window_seconds
    period, bound = 1000 / attempt.fps, float(attempt.bounds_ms.min())
    # A frame that is a period late is the next frame, and a tenth of the bound can turn the verdict.
    typical = max(_TYPICAL_NOISE, _DISTORTION * (rtt.percentile(50) or 0))
    tail = max(_TAIL_NOISE, _DISTORTION * (rtt.percentile(95) or 0), min(period, _DISTORTION * bound))
    pause = stall_seconds(attempt)
    if only_if_load_fell:
        typical, tail = max(typical, period - (rtt.percentile(50) or 0)), max(tail, period)
        pause = max(pause, _DISTORTION * window)
    if report.stalled_seconds > pause:
        yield Problem(
            reason="EmulatorStalled",
            message=f"The emulator on {report.node} did not get to run for {report.stalled_seconds:.1f} s.",
            remedy="Keep other work off that machine, see that it does not swap, and do not pause the run.",
        )
    # A machine that slept, or an emulator that stalled, is named as such.
    stall = 1000 * (2 * pause + report.slept_seconds + report.stalled_seconds)
    for reason, what, lateness in (
        ("EmulatorLate", "sent questions" if whole.has_conversations else "sent frames", frames.lateness),
        ("LinkModelLate", "ran its modelled link", frames.link_lateness),
    ):
        if excess := _excess(lateness, typical=typical, tail=tail, stall=stall):
            message = f"Emulator shard {shard} {what} late: {excess}."
            remedy = f"Give the emulators cores that nothing else uses, or {smaller_shards(attempt, shard)}."
            yield Problem(reason=reason, message=message, remedy=remedy)


def _excess(lateness: Distribution, *, typical: float, tail: float, stall: float) -> str | None:
    if lateness.count < 3:
        return None
    median, p95 = lateness.percentiles(50, 95)
    if median > typical:
        return f"by {median:.1f} ms at the median, where {typical:.1f} ms is allowed"
    if p95 > tail and lateness.count >= _FEWEST_FOR_A_TAIL:
        return f"by {p95:.1f} ms at p95, where {tail:.1f} ms is allowed"
    return f"by {lateness.largest:,.0f} ms at worst" if lateness.largest > stall else None
