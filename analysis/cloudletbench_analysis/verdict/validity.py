"""Whether a run measured the site under test, or its own instrument."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cloudletbench.results.files import read_record
from cloudletbench.results.metrics import OUT_OF_RANGE
from cloudletbench.results.runs import Problem
from cloudletbench.results.shard import LinkProbe, QdiscReport, ShardReport
from cloudletbench.units import format_rate
from cloudletbench_analysis.metrics.aggregates import WHOLE, ShardSum
from cloudletbench_analysis.metrics.collection import RunMetrics
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.verdict.delays import (
    FULL_CORE,
    emulator_problems,
    smaller_shards,
    stall_seconds,
    tap_problems,
)
from cloudletbench_analysis.verdict.foreign_load import ForeignLoad

_FULL_INTERFACE = 0.8
_THROTTLED = 0.05
_DROPPED, _PACKET_BYTES = 0.01, 1500
# Over a shorter window, in seconds, starting up and closing down dominate a shard's totals.
_SHORTEST_FOR_RATES = 2.0


@dataclass(frozen=True)
class ShardLoad:
    """What a shard used while all users ran."""

    cpu_share: float | None = None
    throttled_share: float | None = None
    bits_per_second: float | None = None
    """In the busier direction."""


def shard_load(report: ShardReport, frames: ShardSum, window_seconds: float) -> ShardLoad:
    """A shard reports totals for the whole run. They are put down to the window by its share of frames."""
    if window_seconds < _SHORTEST_FOR_RATES or not frames.sent:
        return ShardLoad()
    per_second = frames.lateness.count / frames.sent / window_seconds
    interface = report.interface
    bits = 8 * max(interface.sent_bytes, interface.received_bytes) if interface else None
    totals = (report.cpu_seconds, report.throttled_seconds, bits)
    return ShardLoad(*(None if total is None else total * per_second for total in totals))


def start_skew(attempt: StoredAttempt) -> float | None:
    """The most seconds that can lie between two shards' starts."""
    starts = [(r.start_lateness, r.start_error or 0) for r in attempt.site.reports.values()]
    known = [(late, error) for late, error in starts if late is not None]
    if len(known) < 2:
        return 0.0 if len(starts) == 1 else None
    return max(late + error for late, error in known) - min(late - error for late, error in known)


def find_problems(
    attempt: StoredAttempt, metrics: RunMetrics, foreign: ForeignLoad, *, backend_failed: bool, missed: bool
) -> list[Problem]:
    """The first of each reason. What only adds delay is a problem only where it may have caused a miss."""
    found = [*_missing_samples(attempt, metrics)]
    if not (found or backend_failed or attempt.broke_down):
        found += _empty_window(attempt, metrics)
    found += _skewed_start(attempt)
    found += _scores_out_of_range(attempt, metrics)
    # No delay makes a backend crash.
    is_in_doubt = missed and not attempt.manifest.backend_failures
    if is_in_doubt and not backend_failed:
        found += foreign.problems()
    # Nor does the emulator's or the tap's make answers wrong that came in the end.
    scores = metrics.scopes[WHOLE]["accuracy.mean"]
    is_in_doubt &= not scores.total < (attempt.objective.min_accuracy or 0) * scores.count - 1e-6
    if is_in_doubt:
        found += tap_problems(attempt)
    for shard, report in attempt.reports.items():
        found += [_link_off(probe) for probe in report.probes if probe.as_asked is False]
        found += _link_changed_late(attempt, shard)
        found += _slept(attempt, report)
        found += _saturated(attempt, report, metrics.shards[shard])
    found += emulator_problems(attempt, metrics, is_in_doubt=is_in_doubt)
    firsts: dict[str, Problem] = {}
    return [problem for problem in found if firsts.setdefault(problem.reason, problem) is problem]


def _missing_samples(attempt: StoredAttempt, metrics: RunMetrics) -> Iterator[Problem]:
    tables = attempt.task_columns, attempt.step_columns
    task_rows, step_rows = (Counter(attempt.users["shard"][rows["seat"]].tolist()) for rows in tables)
    gaps = [f"{path} is damaged" for path in sorted(attempt.unreadable) if "/shard-" in path]
    for shard in (shard.index for shard in attempt.assignment.shards):
        if (report := attempt.reports.get(shard)) is None:
            gaps.append(f"shard {shard} left no report")
            continue
        for noun, wrote, found in (
            ("frames", report.frame_rows, metrics.shards[shard].rows),
            ("tasks", report.task_rows, task_rows[shard]),
            ("steps", report.step_rows, step_rows[shard]),
            ("captures", report.capture_rows, metrics.streaming.stored_captures.get(shard, 0)),
        ):
            if wrote != found:
                gaps.append(f"shard {shard} recorded {wrote:,} {noun}, but {found:,} are stored")
    started, users = metrics.scopes[WHOLE].count("users.started"), attempt.seat_count
    if 0 < started < users:
        gaps.append(f"only {started} of {users} users left a record")
    lacking = [clause for report in attempt.reports.values() for clause in report.missing]
    for clauses, remedy in (
        (lacking, "Import the run's own files, if there are fuller ones. Otherwise import without that run."),
        (gaps, "If this folder is a copy, fetch it again. Otherwise check the disk, and run again."),
    ):
        if clauses:
            yield Problem(
                reason="SamplesMissing", message=f"Samples are missing: {clauses[0]}.", remedy=remedy
            )


def _empty_window(attempt: StoredAttempt, metrics: RunMetrics) -> Iterator[Problem]:
    request = "question" if attempt.assignment.trace.conversations else "frame"
    if attempt.point.require_population().arrival.poisson:
        if attempt.overlap and not metrics.scopes[WHOLE].count("frames.sent"):
            settled, last = attempt.overlap
            yield Problem(
                reason="NoSamples",
                message=f"No {request} was sent between {settled:.1f} s, when the load should be steady, "
                f"and the last arrival at {last:.1f} s.",
                remedy="Raise the population's users, so that arrivals go on for longer.",
            )
    elif attempt.overlap and attempt.window is None:
        start, end = attempt.overlap
        yield Problem(
            reason="UsersNeverOverlapped",
            message=f"The users never all ran at once: the first ended at {end:.1f} s, and the last "
            f"started at {start:.1f} s.",
            remedy="Shorten the population's arrival.window, or give the Experiment a duration.",
        )
    elif not metrics.scopes[WHOLE].count("frames.sent"):
        yield Problem(
            reason="NoSamples",
            message=f"No {request} was sent while all users ran.",
            remedy="Shorten the population's arrival.window, or give the Experiment a longer duration.",
        )


def _scores_out_of_range(attempt: StoredAttempt, metrics: RunMetrics) -> Iterator[Problem]:
    if attempt.objective.min_accuracy is not None and metrics.scopes[WHOLE].count(OUT_OF_RANGE):
        yield Problem(
            reason="ScoresOutOfRange",
            message="The backend reported scores beyond 0 to 1, so minAccuracy cannot be judged.",
            remedy="Point accuracy.reported.field at a share, and not at a percentage.",
        )


def _skewed_start(attempt: StoredAttempt) -> Iterator[Problem]:
    # Skew moves the window's edges, so it matters by its share of the window.
    window = attempt.window_seconds
    allowed = max(1 / attempt.fps, min(max(0.05 * window, 0.25), 1.0))
    if (skew := start_skew(attempt)) is not None and skew > allowed:
        yield Problem(
            reason="StartSkew",
            message=f"The emulators started up to {skew:.2f} s apart, and {allowed:.2f} s is allowed.",
            remedy="Put the emulators on nodes that are not overloaded and that reach the store quickly.",
        )


def _link_off(probe: LinkProbe) -> Problem:
    def written(value: float | None) -> str:
        if value is None:
            return "nothing"
        if probe.quantity == "roundTrip":
            return f"{value * 1000:.1f} ms"
        return f"{value:.2%}" if probe.quantity == "loss" else format_rate(float(f"{value:.3g}"))

    quantity = probe.quantity.replace("Trip", " trip").replace("Rate", " rate")
    return Problem(
        reason="LinkNotAsAsked",
        message=f"The {quantity} of group {probe.group}'s link measured {written(probe.measured)}, where "
        f"{written(probe.asked)} was asked{f' ({probe.note})' if probe.note else ''}.",
        remedy="Ask for no more than the real network beneath can carry, and keep other work off the "
        "emulator's node.",
    )


def _link_changed_late(attempt: StoredAttempt, shard: int) -> Iterator[Problem]:
    netem = read_record(QdiscReport, attempt.folder / attempt.paths.qdiscs(shard))
    if netem is None and _has_changing_netem(attempt, shard):
        yield Problem(
            reason="LinkChangedLate",
            message=f"The shaper of shard {shard} left no report, so it may have missed changes of a link.",
            remedy="See the shaper's log for why it ended, and run again.",
        )
    if netem and (lateness := netem.worst_change_lateness or 0) > stall_seconds(attempt):
        yield Problem(
            reason="LinkChangedLate",
            message=f"netem followed a link's schedule or trace up to {lateness:.1f} s late.",
            remedy="Put fewer users behind changing links in one emulator, or use shaping: model.",
        )


def _has_changing_netem(attempt: StoredAttempt, shard: int) -> bool:
    assignment = attempt.assignment
    seated = {seat.group for seat in assignment.seats if seat.shard == shard}
    links = (link for group, link in attempt.links.items() if group in seated)
    return assignment.shaping == "netem" and any(link.schedule or link.traces() for link in links)


def _slept(attempt: StoredAttempt, report: ShardReport) -> Iterator[Problem]:
    if report.slept_seconds > stall_seconds(attempt):
        yield Problem(
            reason="MachineSlept",
            message=f"The emulator on {report.node} stood still for {report.slept_seconds:.1f} s.",
            remedy="Keep the machine awake during a run, with caffeinate or systemd-inhibit.",
        )


def _saturated(attempt: StoredAttempt, report: ShardReport, frames: ShardSum) -> Iterator[Problem]:
    load = shard_load(report, frames, attempt.window_seconds)
    who, smaller = f"Emulator shard {report.shard}", smaller_shards(attempt, report.shard)
    if load.cpu_share and load.cpu_share > FULL_CORE:
        yield Problem(
            reason="EmulatorCpuSaturated",
            message=f"{who} used {load.cpu_share:.0%} of the one core that it can use.",
            remedy=f"Use a faster core, or {smaller}.",
        )
    if load.throttled_share and load.throttled_share > _THROTTLED:
        yield Problem(
            reason="EmulatorThrottled",
            message=f"{who} was held back by its CPU limit for {load.throttled_share:.0%} of the time.",
            remedy=f"Raise or remove the CPU limit in emulator.resources, or {smaller}.",
        )
    interface = report.interface
    # A user who has a real network to themselves is measuring it.
    if interface is None or (attempt.users["shard"] == report.shard).sum() < 2:
        return
    packets = (interface.sent_bytes + interface.received_bytes) / _PACKET_BYTES
    message = None
    if interface.speed and (share := (load.bits_per_second or 0) / interface.speed) > _FULL_INTERFACE:
        message = f"{who} filled {share:.0%} of the {format_rate(interface.speed)} of {interface.name}"
    elif attempt.assignment.shaping == "model" and interface.dropped_packets > max(100, _DROPPED * packets):
        # Under netem the drops were asked for, and on the real network they are what is measured.
        message = f"{interface.dropped_packets:,} packets were dropped at {interface.name}"
    if message:
        yield Problem(
            reason="EmulatorNetworkSaturated",
            message=f"{message} on {report.node}.",
            remedy="Spread the users over more nodes with usersPerNode, or use nodes with a faster network.",
        )
