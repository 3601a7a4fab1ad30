"""The tables of how right the answers were. One that does not apply has no rows."""

from collections.abc import Sequence

from cloudletbench.results.accuracy import accuracy_name, common_scoring, titled
from cloudletbench.results.figures import value_at
from cloudletbench.results.metrics import METRICS
from cloudletbench.results.served import ServedFigures, ServingModel
from cloudletbench.results.summary import Scope
from cloudletbench_analysis.report.cells import (
    Cell,
    Row,
    Table,
    Value,
    detailed,
    metric_cell,
    milliseconds,
    numbers,
    percent,
    point_name,
)
from cloudletbench_analysis.report.sections.users import parts_table
from cloudletbench_analysis.sources.entries import Entry, PartKind, left_out, most_relevant
from cloudletbench_analysis.summary.summarise import Source

_MAX_ROWS, _MAX_SERVED_ROWS = 60, 200


class Tables:
    def __init__(self, sources: Sequence[Source], entries: Sequence[Entry]) -> None:
        self._sources = sources
        self._scored = [
            entry for entry in entries if entry.point.accuracy and entry.point.accuracy.timely is not None
        ]
        served = most_relevant([entry for entry in entries if entry.point.served], _MAX_ROWS)
        self._served = {e: e.point.served for e in served if e.point.served}
        against = common_scoring(source.summary.scoring for source in sources)
        self.name = accuracy_name(against)
        self._metrics = [
            METRICS[path]
            for path in ("accuracy.mean", "accuracy.timely", "accuracy.streaming", "accuracy.wordErrorRate")
            if any(value_at(entry.point, path) is not None for entry in self._scored)
        ]
        self.has_streaming = METRICS["accuracy.streaming"] in self._metrics
        self.has_word_errors = METRICS["accuracy.wordErrorRate"] in self._metrics
        self._headings = numbers(["Answers", *(titled(m.title, against).capitalize() for m in self._metrics)])
        scores = [self.name.capitalize(), f"Timely {self.name}"]
        self._served_headings = numbers(["Frames planned", *scores, "Latency p50 (ms)", "Latency p95 (ms)"])

    def points(self) -> Table:
        """Without those that `served` has."""
        entries = [entry for entry in self._scored if not entry.point.served]
        shown = most_relevant(entries, _MAX_ROWS)
        rows = ([point_name(entry), *self._cells(entry, entry.point)] for entry in shown)
        return Table(["Point", *self._headings], rows, left_out(len(shown), len(entries)))

    def parts(self, kind: PartKind) -> Table:
        entries = [entry for entry in self._scored if not (entry.point.served and kind == "groups")]
        return parts_table(entries, kind, self._headings, self._cells)

    def _cells(self, _: Entry, figures: Scope) -> Row:
        scored = figures.accuracy.scored if figures.accuracy else 0
        return [f"{scored:,}", *(metric_cell(figures, metric, "") for metric in self._metrics)]

    def references(self) -> Table:
        asked = "turns" if all(s.summary.objective.has_conversations for s in self._sources) else "frames"
        rows: list[Row] = [
            [
                detailed(reference.trace_set, source.name if len(self._sources) > 1 else None),
                scoring.reference_point or "the backend as written",
                f"{reference.answered:,} of {reference.frames:,}",
                detailed(percent(reference.self_agreement), f"on {reference.repeated:,} {asked}"),
            ]
            for source in self._sources
            if (scoring := source.summary.scoring)
            for reference in scoring.references
        ]
        return Table(
            ["Trace", "Answered by", f"#{asked.capitalize()} answered", "#Agrees with itself"],
            rows[:_MAX_ROWS],
        )

    def meaning(self) -> str:
        return "; ".join(dict.fromkeys(s.summary.scoring.score for s in self._sources if s.summary.scoring))

    def served(self) -> Table:
        rows = ([point_name(e), _model(s.instances), *_served_cells(s)] for e, s in self._served.items())
        return Table(["Point", "Model", *self._served_headings], rows)

    def scores(self) -> str:
        return "; ".join(dict.fromkeys(served.score for served in self._served.values()))

    def served_domains(self) -> Table:
        rows = [
            [point_name(entry), f"{domain.index + 1}. {domain.name}", *_served_cells(domain)]
            for entry, served in self._served.items()
            for domain in served.domains
        ]
        return _served_parts(["Domain", *self._served_headings], rows)

    def served_groups(self) -> Table:
        rows = [
            [point_name(entry), group.name, *_served_cells(group)]
            for entry, served in self._served.items()
            for group in served.groups
            if len(served.groups) > 1
        ]
        return _served_parts(["Group", *self._served_headings], rows)


def _served_parts(headings: list[str], rows: Sequence[Row]) -> Table:
    rest = f"The first {_MAX_SERVED_ROWS} of {len(rows):,} rows." if len(rows) > _MAX_SERVED_ROWS else ""
    return Table(["Point", *headings], rows[:_MAX_SERVED_ROWS], rest)


def _model(instances: Sequence[ServingModel]) -> Value:
    if not instances:
        return "your own"
    devices = ", ".join(dict.fromkeys(f"{i.device.kind}: {i.device.name}" for i in instances))
    return detailed(f"{instances[0].model.name}, {instances[0].method.name}", devices)


def _served_cells(figures: ServedFigures) -> Row:
    def score(field: str) -> Cell:
        sides = " to ".join(str(percent(side)) for side in figures.intervals.get(field, ()))
        return detailed(percent(value_at(figures, field), figures.unavailable.get(field)), sides)

    times = (
        milliseconds(getattr(figures.latency_ms, figure, None), figures.unavailable.get("latencyMs"))
        for figure in ("p50", "p95")
    )
    return [f"{figures.planned:,}", score("accuracy"), score("timelyAccuracy"), *times]
