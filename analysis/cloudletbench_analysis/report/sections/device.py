"""The tables of points that ran on the device."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cloudletbench.results.adaptation import AdaptationFigures, Contrast, DomainSummary, figure_at
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.report.cells import Cell, Row, Table, cut_table, detailed, missing, numbers
from cloudletbench_analysis.report.charts.device import scores_name
from cloudletbench_analysis.sources.entries import Entry, by_domains, device_entries, left_out
from cloudletbench_analysis.summary import device_messages
from cloudletbench_analysis.summary.device_messages import format_figure, format_interval, metric_name

_MAX_POINTS, _MAX_ROWS = 60, 400
_SCORES = {
    "source": "Source",
    "before": "Before",
    "after": "After",
    "gain": "Gain",
    "forgetting": "Forgetting of the source",
    "forgettingEarlier": "Of earlier domains",
}
_COSTS = {
    "adaptation.updates": "Updates",
    "use.seconds": "Time",
    "use.cpuSeconds": "CPU",
    "use.peakMemoryBytes": "Peak memory",
    "use.readBytes": "Read",
    "use.writtenBytes": "Written",
    "use.gpuUtilization": "GPU use",
    "use.peakGpuMemoryBytes": "GPU memory",
    "use.energyJoules": "Energy",
}
_MODEL = {
    "model.parameters": "Parameters",
    "model.operations": "Operations",
    "model.sizeBytes": "Size",
    "model.latencyMs": "Latency",
    "model.trainingSeconds": "Training",
}
_CHANGES = {"use.seconds": "Time", "use.peakMemoryBytes": "Peak memory", "use.energyJoules": "Energy"}


@dataclass(frozen=True)
class Scores:
    """Of the points that met the same domains."""

    trace_set: str
    chart: str
    means: Table
    other_means: Table | None
    by_domain: dict[str, Table]


class Tables:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._all = device_entries(entries)
        self.shown = self._all[:_MAX_POINTS]
        self.omitted = left_out(len(self.shown), len(self._all))

    def scores(self) -> list[Scores]:
        return [_scores(alike, scores_name(number)) for number, alike in enumerate(by_domains(self.shown))]

    def remarks(self) -> list[str]:
        return list(device_messages.remarks([one.point for one in self._all]))

    def differences(self) -> Table:
        rows = [_contrast_row(one, contrast) for one in self.shown for contrast in one.device.contrasts]
        headings = ["Point", "Against", "#Score (points)", *numbers(_CHANGES.values()), "Shared"]
        return cut_table(headings, rows, _MAX_POINTS)

    def costs(self, *, by_domain: bool = False) -> Table:
        return _by_domain(self.shown, _COSTS) if by_domain else _means(self.shown, _COSTS, "While adapting")

    def unmeasured(self) -> dict[str, dict[str, None]]:
        """The costs' names, by the reason."""
        reasons: dict[str, dict[str, None]] = {}
        for one in self.shown:
            for field, name in _COSTS.items():
                if reason := one.device.unavailable.get(field):
                    reasons.setdefault(reason, {})[name] = None
        return reasons

    def devices(self) -> list[tuple[str, str]]:
        devices = {
            (r.device.description, r.device.node): r.device for one in self._all for r in one.device.runs
        }
        return [
            (
                "Device",
                f"{description}, on {node}; {', '.join(f'{n} {v}' for n, v in device.versions.items())}\n"
                f"Sensors: {'; '.join(dict.fromkeys(device.sensors.values()))}",
            )
            for (description, node), device in list(devices.items())[:_MAX_POINTS]
        ]

    def models(self) -> Table:
        rows = (
            [
                detailed(one.label, *_model_details(one)),
                *(_cell(one.device, field) for field in _MODEL),
                _source_score(one),
            ]
            for one in self.shown
        )
        return Table(["Point", *numbers(_MODEL.values()), "#Score on the source (%)"], rows)

    def methods(self) -> Table:
        headings = ["Point", "Method", "Protocol", "Parameters in the first run", "Search"]
        return Table(headings, map(_method_row, self.shown))


def _scores(alike: Sequence[Entry], chart: str) -> Scores:
    def columns(metric: str) -> dict[str, str]:
        return {f"metrics.{metric}.{name}": heading for name, heading in _SCORES.items()}

    main, others = alike[0].device.metric, device_messages.other_scores(alike[0].device)
    titles = {main: "Each domain"} | {m: f"By {metric_name(m)}" for m in alike[0].device.metrics if m != main}
    return Scores(
        alike[0].point.trace_set,
        chart,
        _means(alike, columns(main), f"Mean {metric_name(main)} (%)"),
        _means(alike, others, "Other means (%)") if others else None,
        {title: _by_domain(alike, columns(metric)) for metric, title in titles.items()},
    )


def _model_details(one: Entry) -> list[str | None]:
    model = one.device.runs[0].model
    return [model.name, f"{model.classes:,} classes" if model.classes else None, model.preprocessing]


def _source_score(one: Entry) -> Cell:
    if not (scores := one.device.model.validation):
        return missing("the TraceSet has no source images")
    # The source has no unknown class, and so no H-score.
    metric = one.device.metric if one.device.metric in scores else "accuracy"
    return _cell(one.device, f"model.validation.{metric}")


def _cell(figures: AdaptationFigures, field: str) -> Cell:
    if (value := figure_at(figures, field)) is None:
        return missing(figures.unavailable.get(field))
    interval = figures.intervals.get(field)
    return detailed(format_figure(field, value), format_interval(field, interval) if interval else None)


def _means(points: Sequence[Entry], columns: Mapping[str, str], first: str) -> Table:
    rows = (
        [
            detailed(
                one.label, count_of(len(one.device.runs), "run") + ("" if one.point.valid else ", not valid")
            ),
            *(_cell(one.device, field) for field in columns),
        ]
        for one in points
    )
    return Table([first, *numbers(columns.values())], rows)


def _by_domain(points: Sequence[Entry], columns: Mapping[str, str]) -> Table:
    rows = [
        [detailed(one.label, _describe_domain(domain)), *(_cell(domain, field) for field in columns)]
        for one in points
        for domain in one.point.domains
    ]
    return cut_table(["Point", *numbers(columns.values())], rows, _MAX_ROWS)


def _describe_domain(domain: DomainSummary) -> str:
    applied = domain.corruption
    effect = f" ({applied.name} {applied.severity}, as in {applied.definition})" if applied else ""
    return f"{domain.index + 1}. {domain.name}{effect}, {domain.test_samples:,} scored"


def _contrast_row(one: Entry, contrast: Contrast) -> Row:
    def change(field: str) -> Cell:
        if (found := contrast.difference(field)) is None:
            return missing()
        mean = Cell(
            format_figure(field, found.mean, change=True), style="supported" if found.supported else ""
        )
        return detailed(mean, format_interval(field, found.interval, change=True) if found.interval else None)

    shared = {
        "checkpoint": contrast.same_checkpoint,
        "stream": contrast.same_stream,
        "search budget": contrast.same_search_budget and one.device.method.search is not None,
    }
    return [
        detailed(one.label, count_of(contrast.pairs, "pair")),
        one.baseline_label(contrast),
        *map(change, (f"metrics.{one.device.metric}.after", *_CHANGES)),
        ", ".join(["seed", *(name for name, holds in shared.items() if holds)]),
    ]


def _method_row(one: Entry) -> Row:
    method, search = one.device.method, one.device.method.search
    parameters = ", ".join(f"{name}={json.dumps(value)}" for name, value in method.parameters.items())
    protocol = "held out" if method.protocol == "heldOut" else "online"
    return [
        one.label,
        method.name,
        detailed(protocol, f"{method.state}, batches of {method.batch_size}"),
        shortened(parameters, 400),
        f"{search.sampler}, {count_of(len(search.trials), 'trial')} on corrupted source images, as in "
        f"{search.corruption_definition}"
        if search
        else "none",
    ]
