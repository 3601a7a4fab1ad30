"""The report's section on a model that served users."""

from collections.abc import Callable, Iterator, Sequence

from cloudletbench.results.served import ServedFigures, ServingModel
from cloudletbench_analysis.report.cells import milliseconds, percent, point_name
from cloudletbench_analysis.report.charts.catalogue import own_name
from cloudletbench_analysis.report.entries import Entry, telling
from cloudletbench_analysis.report.markup import Content, folded, note, table, tag
from cloudletbench_analysis.report.source import Source

_HEADINGS = ["#Frames planned", "#Accuracy", "#Timely accuracy", "#Latency p50 (ms)", "#Latency p95 (ms)"]
_MAX_POINTS, _MAX_ROWS = 60, 200


def serving(
    sources: Sequence[Source], entries: Sequence[Entry], figure: Callable[[str], Content]
) -> Iterator[Content]:
    """`figure` numbers and draws the chart of a name."""
    yield from (figure(own_name("served", source, sources)) for source in sources)
    yield from _tables(telling(entries, _MAX_POINTS))


def _tables(entries: Sequence[Entry]) -> Iterator[Content]:
    served = [(entry, entry.point.served) for entry in entries if entry.point.served]
    if not served:
        return
    rows = ([point_name(e), _model(figures.instances), *_cells(figures)] for e, figures in served)
    yield table(["Point", "Model", *_HEADINGS], rows)
    scores = "; ".join(dict.fromkeys(figures.score for _, figures in served))
    yield note(
        f"While all users ran. Each frame is predicted before the model learns from it, and scores {scores}. "
        "Small figures are confidence intervals, which take two runs."
    )
    domains = [
        [point_name(entry), f"{domain.index}. {domain.name}", *_cells(domain)]
        for entry, figures in served
        for domain in figures.domains
    ]
    yield _folded_rows("By domain", "Domain", domains)
    groups = [
        [point_name(entry), group.name, *_cells(group)]
        for entry, figures in served
        for group in figures.groups
        if len(figures.groups) > 1
    ]
    if groups:
        yield _folded_rows("By group", "Group", groups)


def _folded_rows(title: str, heading: str, rows: list[list[Content]]) -> Content:
    rest = f"The first {_MAX_ROWS} of {len(rows):,} rows." if len(rows) > _MAX_ROWS else None
    return folded(title, table(["Point", heading, *_HEADINGS], rows[:_MAX_ROWS]), rest and note(rest))


def _model(instances: Sequence[ServingModel]) -> Content:
    if not instances:
        return "your own"
    devices = ", ".join(dict.fromkeys(f"{i.device.kind}: {i.device.name}" for i in instances))
    return [f"{instances[0].model.name}, {instances[0].method.name}", tag("small", devices)]


def _cells(figures: ServedFigures) -> list[Content]:
    def score(field: str, value: float | None) -> Content:
        interval = figures.intervals.get(field)
        sides = tag("small", percent(interval[0]), " to ", percent(interval[1])) if interval else None
        return [percent(value, figures.unavailable.get(field, "")), sides]

    latency, reason = figures.latency_ms, figures.unavailable.get("latencyMs", "")
    return [
        f"{figures.planned:,}",
        score("accuracy", figures.accuracy),
        score("timelyAccuracy", figures.timely_accuracy),
        milliseconds(latency.p50 if latency else None, reason),
        milliseconds(latency.p95 if latency else None, reason),
    ]
