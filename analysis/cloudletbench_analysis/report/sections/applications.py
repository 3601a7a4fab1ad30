"""The applications of mixed points side by side, and what each costs the others."""

from collections.abc import Sequence

from cloudletbench.results.formatting import format_ms
from cloudletbench.results.interference import Interference, Service
from cloudletbench.results.summary import VERDICTS
from cloudletbench.text.display import count_of
from cloudletbench_analysis.report import cells
from cloudletbench_analysis.report.cells import Cell, Row, Table, detailed, milliseconds, numbers, percent
from cloudletbench_analysis.report.sections.users import judged_cell
from cloudletbench_analysis.report.timings import response_of
from cloudletbench_analysis.sources.entries import Entry, left_out, most_relevant
from cloudletbench_analysis.summary.messages import TIMES, describe_neighbours
from cloudletbench_analysis.summary.summarise import Source

_MAX_POINTS, _MAX_PAIRS = 20, 40


def points(entries: Sequence[Entry]) -> Table:
    mixed = [entry for entry in entries if entry.point.applications]
    rows = [
        [
            cells.point_with_runs(entry) if own is entry.point.applications[0] else "",
            detailed(own.name or "", TIMES[own.response_path]),
            f"{own.population_users:,}",
            *(cells.time_cell(own, own.response_path, figure) for figure in ("p50", "p95")),
            judged_cell(own, response_of(own), own.objective or entry.source.summary.objective),
            percent(own.late_share, "nothing was timed"),
            cells.share_of(own.frames.lost, own.frames.sent),
            percent(own.accuracy.timely if own.accuracy else None, own.unavailable.get("accuracy")),
            cells.verdict(own.objective_met, valid=own.valid),
        ]
        for entry in most_relevant(mixed, _MAX_POINTS)
        for own in entry.point.applications
    ]
    headings = numbers(["Users", "Median (ms)", "p95 (ms)", "Judged (ms)", "Late", "Lost", "Timely score"])
    return Table(["Point", "Application", *headings, "Objective"], rows, left_out(_MAX_POINTS, len(mixed)))


def interference(sources: Sequence[Source]) -> Table:
    rows = [
        _row(each, source.name if len(sources) > 1 else None)
        for source in sources
        for each in source.summary.interference
    ]
    headings = numbers(["p95 alone (ms)", "p95 together (ms)", "Added (ms)", "Late", "Timely score"])
    return cells.cut_table(["Application", "Beside", *headings, "Objective"], rows, _MAX_PAIRS)


def _row(each: Interference, experiment: str | None) -> Row:
    added = cells.missing("no answer came") if each.added_p95_ms is None else f"{each.added_p95_ms:+,.1f}"
    before, after = each.alone, each.together
    return [
        detailed(each.application, f"{count_of(each.users, 'user')}, {TIMES[each.time]}", experiment),
        describe_neighbours(each),
        _p95(before),
        _p95(after),
        detailed(added, None if each.supported or each.added_p95_ms is None else "may be chance"),
        detailed(percent(after.late_share), f"alone {percent(before.late_share)}"),
        detailed(
            percent(after.timely_accuracy),
            None if before.timely_accuracy is None else f"alone {percent(before.timely_accuracy)}",
        ),
        detailed(cells.verdict(after.objective_met, valid=True), f"alone {VERDICTS[before.objective_met]}"),
    ]


def _p95(service: Service) -> Cell:
    return detailed(
        milliseconds(service.p95_ms, "no answer came"), cells.span(service.p95_interval, format_ms)
    )
