"""The lines beside the table that ends a run: what users went through, and what a reader should know."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.formatting import format_ms
from cloudletbench.results.marks import describe_prediction
from cloudletbench.results.summary import PointSummary, Scope, Summary
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report.cells import percent
from cloudletbench_analysis.report.timings import RESPONSES, RICH, TOKEN_GAP
from cloudletbench_analysis.sources.entries import tail_of
from cloudletbench_analysis.summary.messages import (
    all_converse,
    describe_losses,
    describe_machines,
    describe_replicas,
    describe_token_count,
)
from cloudletbench_cli.figure_tables import device_notes
from cloudletbench_cli.summary_options import options_notes

FEW_SAMPLES = "*"
_MAX_NOTES_OF_A_KIND = 3


def summary_notes(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[str]:
    yield from device_notes(summary) if summary.on_device else _about_users(summary, shown)
    if uncounted := summary.uncounted_attempts:
        reasons = ", ".join(dict.fromkeys(attempt.reason or attempt.outcome for attempt in uncounted))
        yield f"Not counted: {count_of(len(uncounted), 'attempt')} ({reasons})."


def is_first_miss(point: PointSummary, summary: Summary) -> bool:
    """Of its search."""
    return (found := summary.capacity_at(point)) is not None and point.population_users == found.fails_at


def _about_users(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[str]:
    points = summary.points
    if summary.capacities:
        yield from options_notes(summary)
    elif len(shown) < len(points):
        yield f"{len(points) - len(shown):,} more points are in summary.json."
    if len(points) > 1:
        unmet = [point for point in shown if point.valid and point.objective_met is not True]
        if summary.searches:
            unmet = [point for point in unmet if is_first_miss(point, summary)]
        for point in unmet[:_MAX_NOTES_OF_A_KIND]:
            yield f"At {point.label}, {point.objective_message}."
        for clauses in ([point.unsteadiness for point in shown], map(describe_losses, shown)):
            remarks = [f"At {p.label}, {clause}." for p, clause in zip(shown, clauses, strict=True) if clause]
            yield from remarks[:_MAX_NOTES_OF_A_KIND]
    rows: Sequence[Scope] = [*shown, *shown[0].groups, *shown[0].pools] if len(shown) == 1 else shown
    tail = "p95" if summary.is_mixed else tail_of(summary.objective)
    tails = [(row, timing.path) for row in rows for timing in (*RESPONSES, TOKEN_GAP) if timing.applies(row)]
    if summary.is_mixed:
        tails = [(own, own.response_path) for point in shown for own in point.applications]
    if not summary.capacities and any(f"{path}.{tail}" in row.too_few_samples for row, path in tails):
        yield f"{FEW_SAMPLES} Too few samples for a {tail}, so this is the largest one."
    if len(points) == 1:
        yield from _about_one(points[0])
    yield from _about_observed(summary, shown)
    if token_count := describe_token_count(
        [own for point in points for own in point.applications or [point]]
    ):
        yield token_count
    left_out = sum(point.window.left_out.sent for point in points)
    if left_out:
        share = percent(left_out / (left_out + sum(point.frames.sent for point in points)))
        sent = "turns" if all_converse(points) else "frames"
        yield f"Left out: the {share} of {sent} sent while not all users ran."
    if set_aside := summary.runs_set_aside:
        yield f"Set aside as not valid: {count_of(set_aside, 'run')}."
    if summary.simulated:
        yield " ".join(["All figures are simulated.", *describe_prediction(summary)])
    elif summary.shaping == "model" and any(point.emulator.link_lateness_ms for point in points):
        yield "Links were modelled, not shaped by netem."
    yield from describe_machines(points)
    if summary.synthetic:
        yield "The conversations are synthetic." if all_converse(points) else "The trace is synthetic."


def _about_observed(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[str]:
    """Of a search, at the fewest users that missed. Otherwise at the points where most happened."""
    misses = [point for point in shown if summary.searches and is_first_miss(point, summary)]
    pools = [
        (point, pool, pool.replicas) for point in misses or shown for pool in point.pools if pool.replicas
    ]
    pools.sort(key=lambda each: (each[2].restarts, each[2].max - each[2].min), reverse=True)
    for point, pool, replicas in pools[:_MAX_NOTES_OF_A_KIND]:
        which = f" pool {pool.name}" * (len(point.pools) > 1) + f" at {point.label}" * (
            len(summary.points) > 1
        )
        used, parts = pool.resources, []
        if used.cpu_cores:
            parts.append(f"{used.cpu_cores.mean:.2f} cores")
        if used.cpu_share is not None:
            parts.append(f"{'the busiest at ' * (replicas.max > 1)}{percent(used.cpu_share)} of its CPU")
        if used.memory_bytes:
            parts.append(f"{used.memory_bytes.mean / 2**20:,.0f} MiB")
        use = ", ".join(parts) or "resource use not read"
        yield f"Observed{which}: {describe_replicas(replicas)}; {use}."


def _about_one(point: PointSummary) -> Iterator[str]:
    users, rich = point.users, point.feedback_rich
    finished = "finished a conversation" if point.has_conversations else "finished"
    if RICH.applies(point) or point.has_conversations or point.applications:
        yield f"{users.finished:,} of {count_of(users.started, 'user')} {finished}."
    if losses := describe_losses(point):
        yield f"{losses.capitalize()}."
    yield from _about_experience(point)
    if RICH.applies(point) and rich.uplink_ms and rich.processing_ms and rich.downlink_ms:
        parts = {"uplink": rich.uplink_ms, "processing": rich.processing_ms, "downlink": rich.downlink_ms}
        split = ", ".join(f"{name} {format_ms(spread.mean)}" for name, spread in parts.items())
        is_uncertain = rich.uplink_ms.uncertain or rich.downlink_ms.uncertain
        error = f" (clocks ±{format_ms(rich.uplink_ms.error_bound)})" if is_uncertain else ""
        yield f"Mean ms of a feedback-rich frame: {split}{error}."


def _about_experience(point: PointSummary) -> Iterator[str]:
    """The class of experience goes by time alone, and must not read as a second verdict."""
    if point.objective_met is None:
        return
    if point.experience == "flawless" and not point.objective_met:
        yield "Replies were quick enough, but the objective asks for more than that."
    elif point.experience and RICH.applies(point):
        yield f"By the time that replies took, the experience is {point.experience}."
    frames = point.frames
    if frames.skipped and any(c.name == "rewound" and c.met is False for c in point.criteria):
        share = percent(frames.skipped / (frames.skipped + frames.sent))
        yield (
            f"Users rewind when no frame of a finished step gets feedback. They skipped {share} of the "
            "camera's frames while waiting for replies."
        )


def people_lines(point: PointSummary) -> Iterator[tuple[str, str]]:
    """Each line with its label."""
    if (stream := point.stream) and stream.delivered_fps is not None:
        yield "Streams", f"{stream.delivered_fps:.1f} of {stream.planned_fps:g} fps delivered in time."
    if line := _of_tasks(point):
        yield "Conversations" if point.has_conversations else "Tasks", line


def _of_tasks(point: PointSummary) -> str | None:
    tasks, wait = point.tasks, point.time_to_feedback_ms
    if point.has_conversations and (generation := point.generation):
        parts = [f"{tasks.finished:,} finished", *[f"{tasks.gave_up:,} given up"] * bool(tasks.gave_up)]
        if generation.interrupted:
            parts.append(f"{generation.interrupted:,} of {generation.replies:,} replies interrupted")
        return f"{'; '.join(parts)}."
    parts = [f"median {tasks.seconds.p50:,.1f} s"] if tasks.seconds else []
    parts += [f"median time-to-feedback {format_ms(wait.p50)} ms"] if wait else []
    counts = {"rewind": tasks.rewinds, "mistake": tasks.mistakes, "abandoned task": tasks.abandoned}
    parts += [count_of(count, noun) for noun, count in counts.items() if count]
    line = "; ".join(parts)
    return f"{line[0].upper()}{line[1:]}." if parts else None
