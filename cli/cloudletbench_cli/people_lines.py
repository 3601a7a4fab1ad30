"""What users went through, in the account that ends a run."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.summary import PointSummary, count_of, format_ms
from cloudletbench_analysis.report.cells import percent
from cloudletbench_analysis.summary.messages import describe_user


def people_lines(points: Sequence[PointSummary]) -> Iterator[tuple[str, str]]:
    """Each line with its label, which only the first of a kind has."""
    streams = [
        (f"At {point.label}: " if len(points) > 1 else "") + line
        for point in points
        if (line := _of_streams(point))
    ]
    yield from (("" if number else "Streams", line) for number, line in enumerate(streams))
    if len(points) == 1 and (line := _of_tasks(points[0])):
        yield "Tasks", line
    if len(points) == 1 and (line := _of_the_worst(points[0])):
        yield "Worst off", line


def _of_the_worst(point: PointSummary) -> str | None:
    """None unless somebody broke a limit by themselves, and users did not all fare alike."""
    user = next(iter(point.over_users.worst), None) if point.over_users else None
    if user is None or user.criterion is None or user.times_limit <= 1 or _all_alike(point):
        return None
    return f"U{describe_user(user, point)[1:]}: {percent(user.share)} {CRITERIA[user.criterion].title}."


def _all_alike(point: PointSummary) -> bool:
    worst = point.over_users.worst if point.over_users else []
    return len(worst) == point.users.started and len({user.times_limit for user in worst}) == 1


def _of_streams(point: PointSummary) -> str | None:
    stream = point.stream
    if stream is None or stream.delivered_fps is None:
        return None
    median = f"; median {format_ms(stream.latency_ms.p50)} ms from capture" if stream.latency_ms else ""
    return f"{stream.delivered_fps:.1f} of {stream.planned_fps:g} fps delivered in time{median}."


def _of_tasks(point: PointSummary) -> str | None:
    tasks, wait = point.tasks, point.time_to_feedback_ms
    parts = [f"median {tasks.seconds.p50:,.1f} s"] if tasks.seconds else []
    parts += [f"median time-to-feedback {format_ms(wait.p50)} ms"] if wait else []
    counts = {"rewind": tasks.rewinds, "mistake": tasks.mistakes, "abandoned task": tasks.abandoned}
    parts += [count_of(count, noun) for noun, count in counts.items() if count]
    line = "; ".join(parts)
    return f"{line[0].upper()}{line[1:]}." if parts else None
