"""The short account of a summary that ends a run."""

from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.results.accuracy import Scoring, accuracy_name
from cloudletbench.results.figures import Figures, PartFigures, value_at
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.marks import describe_extrapolations
from cloudletbench.results.served import ServedFigures
from cloudletbench.results.summary import PointSummary, Scope, Summary
from cloudletbench_analysis.report.cells import percent
from cloudletbench_analysis.report.timings import FIRST_TOKEN, POOR, RICH, TOKEN_GAP, Timing
from cloudletbench_analysis.sources.source import describe_min_accuracy
from cloudletbench_analysis.summary.messages import TIMES, describe_neighbours
from cloudletbench_cli.figure_tables import device_tables, figure_table, format_score, quantisation_tables
from cloudletbench_cli.summary_notes import FEW_SAMPLES, is_first_miss, people_lines, summary_notes
from cloudletbench_cli.summary_options import options_table

_MAX_ROWS = 30
_MAX_INSTANCES = 5
_ANSWERS = {True: ("yes", "green"), False: ("no", "red"), None: ("undecided", "yellow")}


def show_summary(summary: Summary, console: Console) -> None:
    # Everything is printed as Text, so that brackets in names and messages are not taken for markup.
    console.print(Text(summary.answer, style="bold"))
    shown = _most_relevant(summary.points)
    if summary.on_device:
        console.print(*device_tables(summary))
    elif shown:
        if summary.capacities:  # Of the points, only the misses that end the searches are told, in the notes.
            shown = _most_relevant([p for p in summary.points if is_first_miss(p, summary)])
        if summary.capacities:
            tables = [options_table(summary)]
        else:
            tables = [applications_table(shown)] if summary.is_mixed else list(_points_tables(shown))
        tables += [interference_table(summary)] if summary.interference else []
        for table in tables:
            if console.measure(table).maximum >= console.width:  # Names need the room more than the gaps do.
                table.padding = 0
        is_plain = not (summary.capacities or summary.is_mixed)
        console.print(*tables, *(accuracy_tables(shown, summary.scoring) if is_plain else ()))
    for table in quantisation_tables(shown):
        console.print(table)
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, line in () if summary.capacities or summary.is_mixed else people_lines(shown):
        lines.add_row(label, Text(line))
    for label, text in (*_answers(summary), *_problems(summary.points)):
        lines.add_row(label, text)
    for number, note in enumerate(summary_notes(summary, shown)):
        lines.add_row("" if number else "Notes", Text(note, style="dim"))
    for number, line in enumerate(describe_extrapolations(summary)):
        lines.add_row("" if number else "Uncalibrated", Text(line, style="yellow"))
    console.print(lines)


def _most_relevant(points: Sequence[PointSummary]) -> list[PointSummary]:
    worst = sorted(points, key=lambda point: (point.valid, point.objective_met is not False))[:_MAX_ROWS]
    return sorted(worst, key=lambda point: point.index)


_Columns = dict[str, Callable[[Figures], str]]
"""By heading. One whose first line is empty stands under the one before it, and spaces tell two apart."""


def _points_tables(points: Sequence[PointSummary]) -> Iterator[Table]:
    outcomes: _Columns = {"Lost": _share_lost, "Gave\nup": lambda figures: f"{figures.users.gave_up:,}"}
    if own := [point for point in points if not point.has_conversations]:
        columns = {"Rich\nframes": _number("feedbackRich.count", ",")} | _times("Rich ms", RICH)
        columns |= {"Poor ms\np50": _time(POOR.path, "p50")} | outcomes
        if any(point.step_counts.rewound for point in own):
            columns["Steps\nrewound"] = _share_rewound
        yield _table(own, columns, has_verdicts=True)
    if own := [point for point in points if point.has_conversations]:
        yield _table(own, _token_columns(own) | outcomes, has_verdicts=True)
    if own := [point for point in points if point.generation and not point.has_conversations]:
        yield _table(own, _token_columns(own))
    if own := [point for point in points if point.generation]:
        yield _table(own, _throughput_columns(own))


def _has_gaps(points: Sequence[PointSummary]) -> bool:
    return any(value_at(point, TOKEN_GAP.path) for point in points)


def _token_columns(points: Sequence[PointSummary]) -> _Columns:
    columns = {"Replies": _number("generation.replies", ",")} | _times("1st token ms", FIRST_TOKEN)
    return columns | (_times("Gap ms", TOKEN_GAP, " ") if _has_gaps(points) else {})


def _throughput_columns(points: Sequence[PointSummary]) -> _Columns:
    columns: _Columns = {
        "Goodput\nreplies/s": _number("generation.goodput", ",.2f"),
        "Within\nbounds": lambda figures: str(percent(value_at(figures, "generation.goodShare"))),
    }
    if _has_gaps(points):
        columns |= {
            "Tokens/s\na user": _number("generation.tokensPerSecond.p50", ",.1f"),
            "\nall users": _number("generation.outputTokensPerSecond", ",.1f"),
            "Whole reply\nms p50": _time("generation.replyMs", "p50"),
            "Longest\nstall ms": _time("generation.longestStallMs", "max"),
        }
    return columns


def _table(points: Sequence[PointSummary], columns: _Columns, *, has_verdicts: bool = False) -> Table:
    table = figure_table(["Point"], [*["Runs"] * has_verdicts, *map(str.rstrip, columns)])
    if has_verdicts:
        table.add_column("Objective", no_wrap=True)

    def add_row(label: str, runs: str, figures: Scope, valid: bool) -> None:
        cells, verdict = (cell(figures) for cell in columns.values()), _verdict(figures.objective_met, valid)
        table.add_row(Text(label), *[runs] * has_verdicts, *cells, *[verdict] * has_verdicts)

    for point in points:
        add_row(point.label, _runs(point), point, point.valid)
        for part in _relevant_parts(point) if len(points) == 1 else ():
            add_row(f"  {part.name}", "", part, point.valid)
    return table


def applications_table(points: Sequence[PointSummary]) -> Table:
    """Each application by the time that tells most of it."""
    is_scored = any(own.accuracy for point in points for own in point.applications)
    headings = ["Runs", "Users", "Time ms\np50", "\np95", "Late", "Lost", *["Timely\nscore"] * is_scored]
    table = figure_table(["Point"], headings)
    table.add_column("Objective", no_wrap=True)
    for point in points:
        blank = [""] * (len(headings) - 1)
        table.add_row(Text(point.label), _runs(point), *blank, _verdict(point.objective_met, point.valid))
        for own in point.applications:
            table.add_row(
                Text.assemble(f"  {own.name}", (f" {TIMES[own.response_path]}", "dim")),
                "",
                f"{own.population_users:,}",
                *(_time(own.response_path, figure)(own) for figure in ("p50", "p95")),
                _share(own.late_share),
                _share_lost(own),
                *[format_score(own.accuracy.timely if own.accuracy else None)] * is_scored,
                _verdict(own.objective_met, own.valid),
            )
    return table


def interference_table(summary: Summary) -> Table:
    headings = ["Users", "p95 ms\nalone", "\ntogether", "Late\nalone", "\ntogether", ""]
    table = figure_table(["Application", "Beside"], headings, "What each application costs the others")
    for each in summary.interference[:_MAX_ROWS]:
        sides = each.alone, each.together
        times = ("-" if side.p95_ms is None else format_ms(side.p95_ms) for side in sides)
        late = [*(_share(side.late_share) for side in sides), "" if each.supported else "may be chance"]
        table.add_row(
            Text(each.application), Text(describe_neighbours(each)), f"{each.users:,}", *times, *late
        )
    return table


def _runs(point: PointSummary) -> str:
    return "pilot" if point.only_pilots else str(sum(run.counted for run in point.runs))


def _share(share: float | None) -> str:
    return "-" if share is None else str(percent(share))


def _relevant_parts(point: PointSummary) -> list[PartFigures]:
    """Groups and pools where there are several, and the instances that missed where the others did not."""
    missed = [instance for instance in point.instances if instance.objective_met is False]
    return [
        *(part for parts in (point.groups, point.pools) if len(parts) > 1 for part in parts),
        *(missed[:_MAX_INSTANCES] if len(missed) < len(point.instances) else ()),
    ]


def _number(path: str, form: str) -> Callable[[Figures], str]:
    return lambda figures: "-" if (value := value_at(figures, path)) is None else format(value, form)


def _time(path: str, figure: str) -> Callable[[Figures], str]:
    def cell(figures: Figures) -> str:
        is_few = figure == "p95" and f"{path}.p95" in figures.too_few_samples
        value = value_at(figures, f"{path}.{figure}")
        return "-" if value is None else format_ms(value) + FEW_SAMPLES * is_few

    return cell


def _times(heading: str, timing: Timing, suffix: str = "") -> _Columns:
    return {f"{heading}\np50": _time(timing.path, "p50"), f"\np95{suffix}": _time(timing.path, "p95")}


def _share_lost(figures: Figures) -> str:
    frames = figures.frames
    return str(percent(frames.lost / frames.sent)) if frames.sent else "-"


def _share_rewound(figures: Figures) -> str:
    steps = figures.step_counts
    return str(percent(steps.rewound / steps.tried)) if steps.tried and steps.rewound is not None else "-"


def _verdict(met: bool | None, valid: bool) -> Text:
    if not valid:
        return Text("not valid", style="red")
    return Text({True: "met", False: "missed", None: "undecided"}[met], style=_ANSWERS[met][1])


def _answers(summary: Summary) -> Iterator[tuple[str, Text]]:
    def answer(value: bool | None, detail: str = "") -> Text:
        return Text.assemble(_ANSWERS[value], f" ({detail})" if detail else "")

    runs = summary.runs_in_words
    progress = {"Complete": runs, "Running": f"still running, after {runs}", "Failed": summary.reason or ""}
    yield "Finished", answer(summary.phase == "Complete", progress[summary.phase])
    yield "Valid", answer(summary.valid, "" if summary.points else "nothing was measured")
    if summary.on_device:
        return
    details = []
    if summary.objective_met is not None:
        deciding = [p.objective_supported for p in summary.points if p.objective_met == summary.objective_met]
        supported = all(deciding) if summary.objective_met else any(deciding)
        if found.supported if (found := summary.deciding_capacity) else supported:
            details.append(f"supported at {summary.confidence * 100:g}% confidence")
        else:
            details.append("as observed; more runs could rule out chance")
    if summary.objective.min_accuracy is not None and not summary.is_mixed:
        details.append(f"it asks for {describe_min_accuracy(summary)}")
    if not summary.objective.stated:
        details.append("none was stated, so the default applies")
    yield "Objective met", answer(summary.objective_met, "; ".join(details))


def _problems(points: Sequence[PointSummary]) -> Iterator[tuple[str, Text]]:
    seen = set()
    for point in points:
        for problem in point.problems:
            if problem.reason not in seen:
                seen.add(problem.reason)
                where = f" at {point.label}" if len(points) > 1 else ""
                yield "Problem", Text(f"{problem.reason}{where}: {problem.message}")
                yield "Remedy", Text(problem.remedy)


_MAX_DOMAINS = 20


def accuracy_tables(points: Sequence[PointSummary], scoring: Scoring | None) -> Iterator[Table]:
    """One, or none where nothing was scored. A single point has its domains, or else its parts, under it."""
    scored = [point for point in points if point.accuracy or point.served]
    if not scored:
        return
    name, is_served = accuracy_name(scoring), any(point.served for point in scored)
    optional = {"streaming": f"Streaming\n{name}", "word_error_rate": "Word error\nrate"}
    more = [key for key in optional if any(getattr(p.accuracy, key, None) is not None for p in scored)]
    headings = [name.capitalize(), f"Timely\n{name}", *(optional[key] for key in more)]
    table = figure_table(["Point"], [*headings, *["Latency ms\np50", "\np95"] * is_served])

    def add_row(label: str, figures: Figures | None, served: ServedFigures | None) -> None:
        own, latency = figures.accuracy if figures else None, served.latency_ms if served else None
        scores = (served.accuracy, served.timely_accuracy) if served else (None, None)
        cells = (*((own.mean, own.timely) if own else scores), *(getattr(own, key, None) for key in more))
        times = [format_ms(latency.p50), format_ms(latency.p95)] if latency else ["-", "-"]
        table.add_row(Text(label), *map(format_score, cells), *times * is_served)

    for point in scored:
        add_row(point.label, point, point.served)
    if len(scored) == 1 and (served := scored[0].served):
        for domain in served.domains if len(served.domains) <= _MAX_DOMAINS else ():
            add_row(f"  {domain.name}", None, domain)
    elif len(scored) == 1:
        for part in _relevant_parts(scored[0]):
            add_row(f"  {part.name}", part, None)
    yield table
