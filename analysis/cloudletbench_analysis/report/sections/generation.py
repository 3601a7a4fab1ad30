"""The tables of replies in parts, and of conversations. One that does not apply has no rows."""

from collections.abc import Iterator, Sequence

from cloudletbench.results.figures import Figures, value_at
from cloudletbench.results.metrics import METRICS
from cloudletbench.results.summary import Scope
from cloudletbench_analysis.report.cells import (
    Cell,
    Row,
    Table,
    Value,
    median_cell,
    metric_cell,
    number,
    numbers,
    point_name,
    point_with_runs,
    share_of,
    time_cell,
    verdict,
)
from cloudletbench_analysis.report.sections.users import judged_cell, parts_table, steps_table
from cloudletbench_analysis.report.timings import FIRST_TOKEN, knows_tokens, token_times
from cloudletbench_analysis.sources.entries import (
    Entry,
    PartKind,
    left_out,
    most_relevant,
    tail_figure,
    with_conversations,
    with_generation,
)
from cloudletbench_analysis.summary.messages import describe_token_count
from cloudletbench_analysis.summary.summarise import Source

_MAX_POINTS, _MAX_ROWS = 30, 60


class Tables:
    def __init__(self, sources: Sequence[Source], entries: Sequence[Entry]) -> None:
        self._entries, self._tail = with_generation(entries), tail_figure(sources)
        self._shown = most_relevant(self._entries, _MAX_POINTS)
        self._omitted = left_out(len(self._shown), len(self._entries))
        self._timings = token_times(self._entries).timings
        self.has_gaps = len(self._timings) > 1
        self.knows_tokens = knows_tokens(self._entries)
        self.token_count = describe_token_count([entry.point for entry in self._entries])
        times = (f"{t.title} {figure} (ms)" for t in self._timings for figure in ("p50", self._tail))
        self._time_headings = numbers(["Replies", *times])
        self._headings = [*self._time_headings, "#Judged (ms)", "#Lost", "#Gave up", "Objective"]

    def times(self) -> Table:
        shown = most_relevant(self._entries, _MAX_ROWS)
        rows = ([point_with_runs(entry), *self._cells(entry, entry.point)] for entry in shown)
        return Table(["Point", *self._headings], rows, left_out(len(shown), len(self._entries)))

    def parts(self, kind: PartKind) -> Table:
        return parts_table(self._entries, kind, self._headings, self._cells)

    def _time_cells(self, figures: Figures) -> Row:
        times = (time_cell(figures, t.path, figure) for t in self._timings for figure in ("p50", self._tail))
        return [_figure(figures, "replies", ","), *times]

    def _cells(self, entry: Entry, figures: Scope) -> Row:
        return [
            *self._time_cells(figures),
            judged_cell(figures, FIRST_TOKEN, entry.source.summary.objective),
            share_of(figures.frames.lost, figures.frames.sent),
            share_of(figures.users.gave_up, figures.users.started),
            verdict(figures.objective_met, valid=entry.point.valid),
        ]

    def throughput(self) -> Table:
        headings = ["Goodput (replies/s)", "All replies/s", "Within every bound"]
        rows = (
            [
                name,
                *(_figure(figures, field, ",.2f") for field in ("goodput", "repliesPerSecond")),
                metric_cell(figures, METRICS["generation.goodShare"], self._tail),
                *[_figure(figures, "outputTokensPerSecond", ",.1f")] * self.knows_tokens,
                *[time_cell(figures, "generation.tokensPerSecond", "p50")] * self.has_gaps,
            ]
            for name, figures in _with_groups(self._shown)
        )
        headings += ["Tokens/s, all users"] * self.knows_tokens + ["Tokens/s, median reply"] * self.has_gaps
        return Table(["Point", *numbers(headings)], rows, self._omitted)

    def lengths(self) -> Table:
        spreads = {
            "replyMs": "Whole reply (ms)",
            **({"longestStallMs": "Longest stall (ms)"} if self.has_gaps else {}),
            **({"inputTokens": "Tokens in", "outputTokens": "Tokens out"} if self.knows_tokens else {}),
        }
        rows = (
            [
                name,
                *(median_cell(figures, f"generation.{field}", 0) for field in spreads),
                share_of(*(value_at(figures, f"generation.{field}") for field in ("interrupted", "replies"))),
            ]
            for name, figures in _with_groups(self._shown)
            if figures.frames.answered
        )
        return Table(["Point", *numbers([*spreads.values(), "Interrupted"])], rows, self._omitted)

    def conversations(self) -> Table:
        rows: list[Row] = [
            [
                name,
                *(f"{getattr(figures.tasks, n):,}" for n in ("started", "finished", "gave_up", "stopped")),
                f"{figures.frames.sent:,}",
            ]
            for name, figures in _with_groups(with_conversations(self._shown))
        ]
        headings = ["Started", "Finished", "Given up", "Cut by the run's end", "Turns counted"]
        return Table(["Point", *numbers(headings)], rows, self._omitted)

    def turns(self) -> Table:
        return steps_table(
            with_conversations(self._entries),
            ["Point", "#Turn", *self._time_headings, *["#Tokens in"] * self.knows_tokens, "#Lost"],
            lambda entry, turn: [
                point_name(entry),
                str(turn.step),
                *self._time_cells(turn),
                *[median_cell(turn, "generation.inputTokens", 0)] * self.knows_tokens,
                share_of(turn.frames.lost, turn.frames.sent),
            ],
            "turns",
        )


def _with_groups(entries: Sequence[Entry]) -> Iterator[tuple[Cell, Scope]]:
    for entry in entries:
        yield point_name(entry), entry.point
        groups = entry.point.groups if len(entry.point.groups) > 1 else []
        yield from ((point_name(entry, group.name), group) for group in groups)


def _figure(figures: Figures, field: str, form: str) -> Value:
    path = f"generation.{field}"
    return number(value_at(figures, path), form, figures.unavailable.get(path))
