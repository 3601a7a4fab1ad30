"""The report's sections on points that ran on the device. One that has nothing to show yields nothing."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from cloudletbench.results.adaptation import AdaptationFigures, Contrast, DomainSummary, figure_at
from cloudletbench.results.summary import count_of
from cloudletbench.text.display import shortened
from cloudletbench_analysis.adaptation import wording
from cloudletbench_analysis.adaptation.wording import format_figure, format_interval, metric_name
from cloudletbench_analysis.report.cells import missing
from cloudletbench_analysis.report.charts.adaptation import scores_name
from cloudletbench_analysis.report.device_entries import DeviceEntry, by_domains, device_entries
from cloudletbench_analysis.report.entries import Entry, left_out
from cloudletbench_analysis.report.markup import Content, facts, folded, note, table, tag, titled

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


class DeviceFindings:
    def __init__(self, entries: Sequence[Entry], figure: Callable[[str], Content]) -> None:
        self._all = device_entries(entries)
        self._shown = self._all[:_MAX_POINTS]
        self._figure = figure

    def sections(self) -> dict[str, Content]:
        if not self._all:
            return {}
        return {
            "Scores": self._scores(),
            "Differences": self._differences(),
            "Cost": self._cost(),
            "Models and methods": self._models(),
        }

    def _scores(self) -> Iterator[Content]:
        streams = by_domains(self._shown)
        for number, alike in enumerate(streams):
            yield tag("h3", alike[0].point.trace_set) if len(streams) > 1 else None
            yield self._figure(scores_name(number))
            main = alike[0].device.metric
            yield _table(alike, _score_columns(main), f"Mean {metric_name(main)} (%)")
            if others := wording.other_scores(alike[0].device):
                yield _table(alike, others, "Other means (%)")
            yield folded("Each domain", _table(alike, _score_columns(main), "Point", by_domain=True))
            for metric in (metric for metric in alike[0].device.metrics if metric != main):
                yield folded(
                    f"By {metric_name(metric)}",
                    _table(alike, _score_columns(metric), "Point", by_domain=True),
                )
        yield note(
            "Source is the model that never adapts. Before is the adapting model as a domain arrives. "
            "Gain is after less source. Forgetting is how far a score has fallen. Small figures are "
            "intervals over the repetitions. ",
            left_out(len(self._shown), len(self._all)),
        )
        yield tag("ul", (tag("li", remark) for remark in wording.remarks([one.point for one in self._all])))

    def _differences(self) -> Iterator[Content]:
        rows = [_contrast_row(one, contrast) for one in self._shown for contrast in one.device.contrasts]
        if not rows:
            return
        yield self._figure("differences")
        headings = [
            "Point",
            "Against",
            "#Score (points)",
            *(f"#{name}" for name in _CHANGES.values()),
            "Shared",
        ]
        yield table(headings, rows[:_MAX_POINTS])
        yield note(
            "Bold where the interval leaves out zero. Each interval stands alone, so among many, some do by "
            "chance. ",
            left_out(_MAX_POINTS, len(rows), "rows"),
        )

    def _cost(self) -> Iterator[Content]:
        yield _table(self._shown, _COSTS, "While adapting")
        yield folded("Each domain", _table(self._shown, _COSTS, "Point", by_domain=True))
        reasons: dict[str, dict[str, None]] = {}
        for one in self._shown:
            for field, name in _COSTS.items():
                if reason := one.device.unavailable.get(field):
                    reasons.setdefault(reason, {})[name] = None
        yield note(
            "Totals over the domains, without training, the search and scoring. ",
            (f"{' and '.join(names)}: not measured, since {reason}. " for reason, names in reasons.items()),
        )
        yield titled("Over time", self._figure("device"))
        devices = {
            (run.device.description, run.device.node): run.device for o in self._all for run in o.device.runs
        }
        yield facts(
            (
                "Device",
                f"{description}, on {node}; {', '.join(f'{n} {v}' for n, v in device.versions.items())}\n"
                f"Sensors: {'; '.join(dict.fromkeys(device.sensors.values()))}",
            )
            for (description, node), device in list(devices.items())[:_MAX_POINTS]
        )

    def _models(self) -> Iterator[Content]:
        rows = (
            [
                [one.label, tag("small", one.device.runs[0].model.name)],
                *(_cell(one.device, field) for field in _MODEL),
                _cell(one.device, f"model.validation.{_validation_metric(one)}"),
            ]
            for one in self._shown
        )
        yield table(["Point", *(f"#{name}" for name in _MODEL.values()), "#Score on the source (%)"], rows)
        yield note("Operations are multiply-accumulates, and like latency are those of one image or clip.")
        headings = ["Point", "Method", "Protocol", "Parameters in the first run", "Search"]
        yield titled("Methods", table(headings, map(_method_row, self._shown)))
        yield titled("Losses", self._figure("losses"))


def _validation_metric(one: DeviceEntry) -> str:
    """The source has no unknown class, and so no H-score."""
    return one.device.metric if one.device.metric in one.device.model.validation else "accuracy"


def _score_columns(metric: str) -> dict[str, str]:
    return {f"metrics.{metric}.{name}": heading for name, heading in _SCORES.items()}


def _cell(figures: AdaptationFigures, field: str) -> Content:
    if (value := figure_at(figures, field)) is None:
        return missing(figures.unavailable.get(field, ""))
    interval = figures.intervals.get(field)
    return [format_figure(field, value), interval and tag("small", format_interval(field, interval))]


def _table(
    points: Sequence[DeviceEntry], columns: Mapping[str, str], first: str, *, by_domain: bool = False
) -> Content:
    rows: list[tuple[Content, AdaptationFigures]] = []
    for one in points:
        if by_domain:
            rows += [([one.label, tag("small", _describe_domain(d))], d) for d in one.point.domains]
        else:
            state = count_of(len(one.device.runs), "run") + ("" if one.point.valid else ", not valid")
            rows.append(([one.label, tag("small", state)], one.device))
    body = ([name, *(_cell(figures, field) for field in columns)] for name, figures in rows[:_MAX_ROWS])
    cut = left_out(_MAX_ROWS, len(rows), "rows")
    return [table([first, *(f"#{heading}" for heading in columns.values())], body), cut and note(cut)]


def _describe_domain(domain: DomainSummary) -> str:
    applied = domain.corruption
    effect = f" ({applied.name} {applied.severity}, as in {applied.definition})" if applied else ""
    return f"{domain.index}: {domain.name}{effect}, {domain.test_samples:,} scored"


def _contrast_row(one: DeviceEntry, contrast: Contrast) -> list[Content]:
    def change(field: str) -> Content:
        if (found := contrast.difference(field)) is None:
            return missing()
        mean = format_figure(field, found.mean, change=True)
        interval = found.interval and tag("small", format_interval(field, found.interval, change=True))
        return [tag("strong", mean) if found.supported else mean, interval]

    shared = {
        "checkpoint": contrast.same_checkpoint,
        "stream": contrast.same_stream,
        "search budget": contrast.same_search_budget and one.device.method.search is not None,
    }
    return [
        [one.label, tag("small", count_of(contrast.pairs, "pair"))],
        one.baseline_label(contrast),
        *map(change, (f"metrics.{one.device.metric}.after", *_CHANGES)),
        ", ".join(["seed", *(name for name, holds in shared.items() if holds)]),
    ]


def _method_row(one: DeviceEntry) -> list[Content]:
    method, search = one.device.method, one.device.method.search
    parameters = ", ".join(f"{name}={json.dumps(value)}" for name, value in method.parameters.items())
    protocol = "held out" if method.protocol == "heldOut" else "online"
    return [
        one.label,
        method.name,
        [protocol, tag("small", f"{method.state}, batches of {method.batch_size}")],
        shortened(parameters, 400),
        f"{search.sampler}, {count_of(len(search.trials), 'trial')} on corrupted source images, as in "
        f"{search.corruption_definition}"
        if search
        else "none",
    ]
