"""The table that papers print: methods by domains, each a mean and its deviation, and then the cost."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cloudletbench.results.adaptation import AdaptationFigures, figure_at
from cloudletbench.results.summary import PointSummary
from cloudletbench.text.display import count_of, listed
from cloudletbench_analysis.report.cells import Table, Value, missing, numbers
from cloudletbench_analysis.sources.entries import Entry, by_domains, device_entries, left_out
from cloudletbench_analysis.stats.distribution import significant
from cloudletbench_analysis.summary.device_messages import caveats, format_figure, metric_name

_USE = {
    "use.seconds": "Time",
    "use.peakMemoryBytes": "Peak memory",
    "use.peakGpuMemoryBytes": "GPU memory",
    "use.energyJoules": "Energy",
}
_MODEL = {"model.sizeBytes": "Size", "model.latencyMs": "Latency"}
_MOST_LISTED = 6


class Figure(NamedTuple):
    mean: float | None
    deviation: float | None
    reason: str | None
    """Why there is no mean."""


def rows(point: PointSummary, *, errors: bool) -> Iterator[dict[str, Any]]:
    """For CSV. Scores run from 0 to 1, as in the other tables."""
    if not (device := point.device) or (errors and device.metric != "accuracy"):
        return
    figures = {f"domains.{name}": score for name, score in _by_domain(point, device.metric, errors).items()}
    figures["overall"] = _score(device, device.metric, errors)
    figures |= {field: _figure(device, field) for field in _USE | _MODEL}
    row: dict[str, Any] = {"label": point.label, "protocol": device.method.protocol}
    row |= {"metric": "error" if errors else device.metric, "runs": len(device.runs)}
    for name, figure in figures.items():
        row |= {f"{name}.mean": figure.mean, f"{name}.deviation": figure.deviation}
    yield row


def tables(entries: Sequence[Entry], *, errors: bool, most_domains: int | None = None) -> list[Table]:
    """One for each set of points that were scored alike, on the same images. Its remark is its caption."""
    groups: dict[object, list[Entry]] = {}
    for number, alike in enumerate(by_domains(device_entries(entries))):
        for one in alike:
            names = tuple(domain.name for domain in one.point.domains)
            groups.setdefault((number, names, one.device.metric, one.device.method.protocol), []).append(one)
    return [
        _table(alike, errors, most_domains)
        for alike in groups.values()
        if not errors or alike[0].device.metric == "accuracy"
    ]


def _figure(figures: AdaptationFigures, field: str) -> Figure:
    return Figure(figure_at(figures, field), figures.deviations.get(field), figures.unavailable.get(field))


def _score(figures: AdaptationFigures, metric: str, errors: bool) -> Figure:
    score = _figure(figures, f"metrics.{metric}.after")
    return score._replace(mean=significant(1 - score.mean)) if errors and score.mean is not None else score


def _by_domain(point: PointSummary, metric: str, errors: bool) -> dict[str, Figure]:
    """A domain that returns has a column for each arrival, since the model is then another."""
    scores: dict[str, Figure] = {}
    for domain in point.domains:
        name, arrival = domain.name, 1
        while name in scores:
            name = f"{domain.name} ({(arrival := arrival + 1)})"
        scores[name] = _score(domain, metric, errors)
    return scores


def _table(alike: Sequence[Entry], errors: bool, most_domains: int | None) -> Table:
    metric = alike[0].device.metric
    names = list(_by_domain(alike[0].point, metric, errors))
    costs = {f: name for f, name in _USE.items() if any(figure_at(o.device, f) is not None for o in alike)}
    # Latencies always differ a little, so it is their causes that are compared.
    runs = [run for one in alike for run in one.device.runs]
    if len({(r.model.cost.size_bytes, r.model.cost.operations, r.device.description) for r in runs}) > 1:
        costs |= _MODEL
    runs_differ = len({len(one.device.runs) for one in alike}) > 1

    def row(one: Entry) -> list[Value]:
        scores = list(_by_domain(one.point, metric, errors).values())[:most_domains]
        return [
            one.label + ("" if one.point.valid else " \N{DAGGER}"),
            *map(_score_cell, [*scores, _score(one.device, metric, errors)]),
            *(_cost_cell(field, _figure(one.device, field)) for field in costs),
            *[str(len(one.device.runs))] * runs_differ,
        ]

    short, pattern = _without_shared_parts(names)
    shown = short[:most_domains]
    headings = ["Method", *numbers([*shown, "Mean", *costs.values(), *["Runs"] * runs_differ])]
    notes = [*_caption(alike, errors), pattern and f"The domains are {pattern}.", *_warnings(alike)]
    notes.append(left_out(len(shown), len(names), "domains"))
    return Table(headings, map(row, alike), " ".join(filter(None, notes)))


def _without_shared_parts(names: list[str]) -> tuple[list[str], str]:
    """Fifteen headings such as imagenet-c/fog/5 would not fit a page. Also gives what was taken out."""
    parts = [name.split("/") for name in names]
    if len(names) < 2 or len(set(map(len, parts))) > 1:
        return names, ""
    shared = [len(set(column)) == 1 for column in zip(*parts, strict=True)]
    short = ["/".join(part for part, same in zip(own, shared, strict=True) if not same) for own in parts]
    pattern = "/".join(part if same else "*" for part, same in zip(parts[0], shared, strict=True))
    return short, pattern if any(shared) else ""


def _score_cell(score: Figure) -> Value:
    if score.mean is None:
        return missing(score.reason)
    return " \N{PLUS-MINUS SIGN} ".join(f"{100 * part:.1f}" for part in score[:2] if isinstance(part, float))


def _cost_cell(field: str, cost: Figure) -> Value:
    return missing(cost.reason) if cost.mean is None else format_figure(field, cost.mean)


def _caption(alike: Sequence[Entry], errors: bool) -> Iterator[str]:
    """It names what all rows share, which their labels leave out."""
    first, runs = alike[0], [run for one in alike for run in one.device.runs]
    metric = "Error" if errors else metric_name(first.device.metric).replace("accuracy", "Accuracy")
    settings = [
        {run.model.name for run in runs},
        {run.method.name for run in runs},
        {"online" if first.device.method.protocol == "online" else "held-out images"},
        {run.method.state.replace("reset", "reset for each domain") for run in runs},
        {f"batches of {run.method.batch_size}" for run in runs},
    ]
    shared = ", ".join(values.pop() for values in settings if len(values) == 1)
    yield f"{metric} (%) on {first.point.trace_set}: {shared}."
    counts = {len(one.device.runs) for one in alike}
    if counts == {1}:
        yield "One run, so no deviation."
    else:
        over = count_of(counts.pop(), "run") if len(counts) == 1 else "the runs"
        yield f"Mean \N{PLUS-MINUS SIGN} sample standard deviation over {over}."
    devices = sorted({run.device.description for run in runs})
    yield f"Costs are those of adapting to all domains, on {listed(devices, _MOST_LISTED)}."


def _warnings(alike: Sequence[Entry]) -> Iterator[str]:
    """The table is read apart from its report, so it must say what is wrong with it."""
    if reasons := sorted({problem.reason for one in alike for problem in one.point.problems}):
        yield f"\N{DAGGER} Not valid: {', '.join(reasons)}."
    metric = alike[0].device.metric
    if any(_score(domain, metric, False).mean is None for one in alike for domain in one.point.domains):
        yield "The mean leaves out the domains without a score."
    if any(len(one.device.runs) > 1 and not one.device.deviations for one in alike):
        yield "A summary of an earlier version, kept without its runs, has no deviations."
    for source in {id(one.source): one.source for one in alike}.values():
        if source.summary.phase != "Complete":
            yield f"{source.name} did not finish, so rows or runs may be missing."
        if lost := [point.label for point in source.summary.points if not point.device]:
            yield f"No result: {listed(lost, _MOST_LISTED)}."
    if any(one.point.synthetic for one in alike):
        yield "The images are synthetic."
    yield from caveats([one.point for one in alike])
