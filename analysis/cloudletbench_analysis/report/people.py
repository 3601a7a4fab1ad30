"""The report's sections on what users went through: those with a task, and those who stream."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.figures import PartFigures, Spread, StreamFigures
from cloudletbench.results.summary import PointSummary
from cloudletbench_analysis.report.cells import milliseconds, missing, share_of
from cloudletbench_analysis.report.entries import Entry, left_out, telling
from cloudletbench_analysis.report.markup import Content, note, table, tag

_MAX_POINTS = 30
_Scope = PointSummary | PartFigures


def people(entries: Sequence[Entry]) -> Iterator[Content]:
    entries = [entry for entry in entries if any(c.name == "slow" for c in entry.point.criteria)]
    if not entries:
        return
    shown = telling(entries, _MAX_POINTS)
    headings = ["Point", "#Finished", "#Task (s)", "#Work (s)", "#Time-to-feedback (ms)", "#Rewinds"]
    headings += ["#Mistakes", "#Abandoned", "#Frames a task", "#Energy a task (mJ)"]
    yield table(headings, ([name, *_task_cells(scope)] for name, scope in _groups(shown) if not scope.stream))
    yield note(
        "Large figures are medians. Work lasts from an instruction until the step is done, and "
        "time-to-feedback from then until the next. Energy is modelled, not measured. The shipped timing of "
        "human users has no data below a time-to-feedback of 0.5 s, so it tells no quicker systems apart. ",
        left_out(len(shown), len(entries)),
    )


def streams(entries: Sequence[Entry]) -> Iterator[Content]:
    entries = [entry for entry in entries if entry.point.stream]
    if not entries:
        return
    shown = telling(entries, _MAX_POINTS)
    headings = [
        "Point",
        "#Deadline (ms)",
        "#Delivered fps",
        "#From capture (ms)",
        "#Missed",
        "#Late",
        "#Lost",
    ]
    rows = ([name, *_stream_cells(scope, scope.stream)] for name, scope in _groups(shown) if scope.stream)
    yield table([*headings, "#Skipped", "#Power (mW)"], rows)
    yield note(
        "A frame is delivered if it is answered within the deadline of its capture. Rates are for each user. "
        "Times are of answered frames, with the median in large figures. Power is modelled, not measured. ",
        left_out(len(shown), len(entries)),
    )


def _groups(entries: Sequence[Entry]) -> Iterator[tuple[Content, _Scope]]:
    for entry in entries:
        point = entry.point
        doubt = None if point.valid else tag("small", "not valid")
        if len(point.groups) > 1:
            yield from (([entry.label, tag("small", group.name), doubt], group) for group in point.groups)
        else:
            yield [entry.label, doubt], point


def _task_cells(scope: _Scope) -> list[Content]:
    tasks = scope.tasks

    def count(number: int | None, field: str) -> Content:
        return missing(scope.unavailable.get(field, "")) if number is None else f"{number:,}"

    return [
        f"{tasks.finished:,} of {tasks.started:,}",
        _median(scope, tasks.seconds, "tasks.seconds", 1),
        _median(scope, scope.work_seconds, "workSeconds", 1),
        _median(scope, scope.time_to_feedback_ms, "timeToFeedbackMs", 0),
        count(tasks.rewinds, "tasks.rewinds"),
        count(tasks.mistakes, "tasks.mistakes"),
        count(tasks.abandoned, "tasks.abandoned"),
        _median(scope, tasks.frames_sent, "tasks.framesSent", 0),
        _median(scope, tasks.energy_millijoules, "tasks.energyMillijoules", 0),
    ]


def _stream_cells(scope: _Scope, stream: StreamFigures) -> list[Content]:
    delivered: Content = missing(scope.unavailable.get("stream.deliveredFps", ""))
    if stream.delivered_fps is not None:
        delivered = [f"{stream.delivered_fps:,.1f}", tag("small", f"of {stream.planned_fps:g}")]
    power = scope.tasks.mean_milliwatts
    return [
        milliseconds(stream.deadline_ms),
        delivered,
        _median(scope, stream.latency_ms, "stream.latencyMs", 1),
        share_of(stream.missed, stream.planned),
        *(f"{count:,}" for count in (stream.late, stream.lost, stream.skipped)),
        missing(scope.unavailable.get("tasks.meanMilliwatts", "")) if power is None else f"{power:,.1f}",
    ]


def _median(scope: _Scope, spread: Spread | None, field: str, decimals: int) -> Content:
    if spread is None:
        return missing(scope.unavailable.get(field, ""))
    name, tail = ("p95", spread.p95) if spread.count >= 20 else ("most", spread.max)
    return [f"{spread.p50:,.{decimals}f}", tag("small", f"{name} {tail:,.{decimals}f}")]
