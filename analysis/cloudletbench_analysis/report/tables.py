"""A summary as flat tables. Columns are named by their path in summary.json, and a null stays empty."""

import csv
import functools
import io
import json
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pydantic.alias_generators import to_camel

from cloudletbench.records import Record
from cloudletbench.results.adaptation import AdaptationFigures
from cloudletbench.results.figures import (
    PERCENTILES,
    Cluster,
    Experience,
    Figures,
    Quotient,
    Spread,
    StepFigures,
    leaves,
    value_at,
)
from cloudletbench.results.interference import Interference
from cloudletbench.results.metric_kinds import Counter, Metric, Ratio, Statistic, Trend
from cloudletbench.results.metrics import METRICS, key_metrics, metrics_of
from cloudletbench.results.summary import OptionCapacity, PointSummary, Summary
from cloudletbench.text.display import printable
from cloudletbench_analysis.report.sections import paper
from cloudletbench_analysis.summary.capacities import with_figures
from cloudletbench_analysis.summary.decision import decided
from cloudletbench_analysis.summary.messages import describe_neighbours
from cloudletbench_analysis.summary.summarise import Source

Row = dict[str, Any]

# Where decimals have commas, a spreadsheet begins a cell there.
_AFTER_A_SEMICOLON = re.compile(r';(?=[\s"]*[=+@-])')
_ROWS_OF_A_POINT: dict[str, Callable[[PointSummary], Iterable[Row]]] = {
    "points": lambda point: [point_row(point)],
    "applications": lambda point: [point_row(point) | _bounds_row(point)] if point.objective else [],
    "steps": lambda point: map(_flat, point.steps),
    "groups": lambda point: (_part_row("group", part) for part in point.groups),
    "pools": lambda point: (_part_row("pool", p) | {"nodes": " ".join(p.nodes)} for p in point.pools),
    "instances": lambda point: (_part_row("instance", part) for part in point.instances),
    "worst-users": lambda point: map(_flat, point.over_users.worst if point.over_users else ()),
    "criteria": lambda point: (_part_row("criterion", criterion) for criterion in point.criteria),
    "nodes": lambda point: (_part_row("node", part) for part in point.nodes),
    "runs": lambda point: _run_rows(point),
    "distributions": lambda point: (
        {"kind": kind, "percentile": percentile, "rttMs": time}
        for kind, curve in point.curves.items()
        for percentile, time in zip(curve.percentiles, curve.rtt_ms, strict=True)
    ),
    "domains": lambda point: _domain_rows(point),
    "scores": lambda point: paper.rows(point, errors=False),
    "errors": lambda point: paper.rows(point, errors=True),
    "differences": lambda point: _difference_rows(point),
    "probes": lambda point: map(_flat, point.probes),
    "problems": lambda point: map(_flat, point.problems),
    "failures": lambda point: map(_flat, point.backend_failures),
}
_OF_APPLICATIONS = ("applications", "steps", "groups", "worst-users", "criteria", "runs", "distributions")
"""A mixed point has these rows for each of its applications."""
TABLES = (*_ROWS_OF_A_POINT, "capacities", "interference", "attempts")


def table_rows(name: str, sources: Sequence[Source]) -> Iterator[Row]:
    """All have the same keys."""
    rows = list(_table_rows(name, sources))
    # Points on the device differ in their metrics and losses.
    empty = dict.fromkeys(column for row in rows for column in row)
    return (empty | row for row in rows)


def _table_rows(name: str, sources: Sequence[Source]) -> Iterator[Row]:
    paths = parameter_paths(point.parameters for source in sources for point in source.summary.points)
    swept = parameter_paths(option.parameters for source in sources for option in source.summary.capacities)
    for source in sources:
        experiment: Row = {"experiment": source.name, "shaping": source.summary.shaping}
        experiment |= {"simulated": source.summary.simulated, "standIn": source.summary.stand_in}
        if name == "attempts":
            yield from (experiment | _flat(attempt) for attempt in source.summary.uncounted_attempts)
            continue
        if name == "interference":
            yield from (experiment | _interference_row(each) for each in source.summary.interference)
            continue
        if name == "capacities":
            yield from (experiment | row for row in _capacity_rows(source.summary, swept))
            continue
        for point in source.summary.points:
            site = point_columns(point.index, point.name, point.population_users)
            lead = experiment | site
            lead |= parameter_columns(point.parameters, paths)
            lead |= {"valid": point.valid, "standIn": point.stand_in}
            for own in (name in _OF_APPLICATIONS and point.applications) or [point]:
                whose = (
                    {"application": own.name, "applicationUsers": own.population_users}
                    if own.objective
                    else {}
                )
                rows = _ROWS_OF_A_POINT[name](own)
                yield from (lead | whose | row | site for row in rows)


def to_csv(rows: Iterable[Row]) -> bytes:
    """Empty without rows."""
    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(map(_cell, row))
        writer.writerow(map(_cell, row.values()))
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = _AFTER_A_SEMICOLON.sub(r"\g<0>'", printable(value))
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text


def point_columns(index: int, name: str | None, users: int) -> Row:
    return {"point": index, "pointName": name, "populationUsers": users}


def parameter_paths(parameters: Iterable[dict[str, Any]]) -> list[str]:
    return list({path: None for settings in parameters for path in settings})


def parameter_columns(parameters: dict[str, Any], paths: Sequence[str]) -> Row:
    """A value that is a list or a map becomes its JSON."""
    values = {path: parameters.get(path) for path in paths}
    return {p: json.dumps(v, sort_keys=True) if isinstance(v, dict | list) else v for p, v in values.items()}


def point_row(point: PointSummary) -> Row:
    row = _flat(point)
    row |= _device_columns(point.device) if point.device else {}
    del row["index"], row["name"]
    problems = " ".join(problem.reason for problem in point.problems)
    return {"runs": sum(run.counted for run in point.runs), "problems": problems} | row


def _capacity_rows(summary: Summary, paths: Sequence[str]) -> Iterator[Row]:
    options = summary.capacities
    if summary.capacity:
        runs = sum(len(point.runs) for point in summary.points)
        only = OptionCapacity(
            **dict(summary.capacity), index=0, name=None, label="", parameters={}, runs=runs
        )
        options = decided([with_figures(only, summary.points)])
    for option in options:
        row = _flat(option)
        lead = {
            "option": row.pop("label") or None,
            "optionIndex": row.pop("index"),
            "optionName": row.pop("name"),
        }
        for field, sides in (("users", option.interval), ("accuracy.timely", option.timely_interval)):
            row[f"{field}.low"], row[f"{field}.high"] = sides or (None, None)
        row |= {f"groups.{group}": users for group, users in option.groups.items()}
        yield lead | parameter_columns(option.parameters, paths) | row


def _bounds_row(point: PointSummary) -> Row:
    assert point.objective is not None
    return {f"objective.{column}": value for column, value in _flat(point.objective).items()}


def _interference_row(each: Interference) -> Row:
    row = {"beside": describe_neighbours(each)} | _flat(each)
    for side, service in (("alone", each.alone), ("together", each.together)):
        row[f"{side}.p95Ms.low"], row[f"{side}.p95Ms.high"] = service.p95_interval
    return {"application": each.application} | row


def _part_row(column: str, part: Record) -> Row:
    row = _flat(part)
    return {column: row.pop("name")} | row


def _run_rows(point: PointSummary) -> Iterator[Row]:
    clusters = {cluster.run: cluster for cluster in point.clusters if cluster.block is None}
    metrics = [METRICS["frames.sent"], METRICS["frames.lost"], *(m for m in key_metrics() if m.has_interval)]
    for run in point.runs:
        start, end = run.window or (None, None)
        row = _flat(run) | {"problems": " ".join(run.problems), "windowStart": start, "windowEnd": end}
        for metric in metrics:
            own = _in_run(metric, point, clusters.get(run.run)) if run.counted else None
            row |= _metric_columns(metric, own, ("count", "mean", *PERCENTILES))
        yield row


def _in_run(metric: Metric, point: PointSummary, cluster: Cluster | None) -> Any:
    if cluster is None:  # A point's only run has none of its own.
        return value_at(point, metric.path)
    own = cluster.of(metric)
    return Quotient.model_validate(own).value if own and isinstance(metric, Ratio) else own


def _metric_columns(metric: Metric, value: Any, figures: Iterable[str]) -> Row:
    """A Trend has one for each of the `figures` of its spread."""
    if isinstance(metric, Trend):
        return {f"{metric.path}.{figure}": value_at(value, figure) for figure in figures}
    return {metric.path: value}


def _flat(record: Record) -> Row:
    row = {column: value_at(record, column) for column in _columns(type(record))}
    if isinstance(record, Figures):
        metrics = metrics_of(step=isinstance(record, StepFigures))
        for metric in metrics:
            is_listed = metric.path in row or f"{metric.path}.count" in row
            if not (is_listed or (isinstance(metric, Counter) and metric.empty == "absent")):
                row |= _metric_columns(metric, value_at(record, metric.path), Spread.model_fields)
        for metric in (metric for metric in metrics if isinstance(metric, Statistic) and metric.has_interval):
            for field in _metric_columns(metric, None, ("mean", *PERCENTILES)):
                row[f"{field}.low"], row[f"{field}.high"] = record.intervals.get(field, (None, None))
        for name in typing.get_args(Experience):
            row[f"experienceShares.{name}"] = (record.experience_shares or {}).get(name)
        row["tooFewSamples"] = " ".join(record.too_few_samples)
    return row


@functools.cache
def _columns(kind: type[Record]) -> list[str]:
    """Its single values, taken from the types, so that the columns are the same whatever is null."""
    columns = []
    for name, field in kind.model_fields.items():
        choices = [field.annotation, *typing.get_args(field.annotation)]
        if name in ("device", "objective", "scoring") or any(
            typing.get_origin(choice) in (list, dict, tuple) for choice in choices
        ):
            continue
        if inner := next((c for c in choices if isinstance(c, type) and issubclass(c, Record)), None):
            columns += [f"{to_camel(name)}.{path}" for path in _columns(inner)]
        else:
            columns.append(to_camel(name))
    return columns


_OF_COMPRESSION = ("uncompressed", "unquantised", "exported")


def _device_columns(figures: AdaptationFigures) -> Row:
    """Each with its interval, as `.low` and `.high`."""
    row: Row = {}
    for keys, value in leaves(figures.model_dump(include={"metrics", "adaptation", "use", "model"})):
        if value != {} and not (value is None and keys[-1] in _OF_COMPRESSION):
            low, high = figures.intervals.get(field := ".".join(keys), (None, None))
            row |= {field: value, f"{field}.low": low, f"{field}.high": high}
    return row


def _domain_rows(point: PointSummary) -> Iterator[Row]:
    for domain in point.domains:
        lead = {"domain": domain.index, "domainName": domain.name, "testSamples": domain.test_samples}
        applied = domain.corruption
        yield lead | _device_columns(domain) | {"corruptionDefinition": applied and applied.definition}


def _difference_rows(point: PointSummary) -> Iterator[Row]:
    for contrast in point.device.contrasts if point.device else ():
        lead = contrast.model_dump(exclude={"differences"}) | {"varies": " ".join(contrast.varies)}
        for difference in contrast.differences:
            low, high = difference.interval or (None, None)
            yield lead | difference.model_dump(exclude={"interval"}) | {"low": low, "high": high}
