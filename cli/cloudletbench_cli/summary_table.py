"""The short account of a summary that ends a run."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.results.accuracy import Scoring, accuracy_name
from cloudletbench.results.criteria import CRITERIA
from cloudletbench.results.figures import Figures, PartFigures, value_at
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.marks import describe_extrapolations
from cloudletbench.results.served import ServedFigures
from cloudletbench.results.summary import Bounds, PointSummary, Scope, Summary
from cloudletbench_analysis.report import findings
from cloudletbench_analysis.report.cells import percent
from cloudletbench_analysis.report.terms import terms_in
from cloudletbench_analysis.report.timings import (
    FIRST_TOKEN,
    LATENCY,
    RESPONSES,
    RICH,
    TOKEN_GAP,
    Timing,
    judged_scopes,
    response_of,
)
from cloudletbench_analysis.sources.entries import tail_of
from cloudletbench_analysis.sources.source import describe_min_accuracy
from cloudletbench_analysis.summary.messages import TIMES, criterion_title, describe_neighbours
from cloudletbench_cli.figure_tables import (
    device_tables,
    figure_table,
    fitted,
    format_score,
    pruning_tables,
    quantisation_tables,
)
from cloudletbench_cli.summary_notes import FEW_SAMPLES, is_first_miss, people_lines, summary_notes
from cloudletbench_cli.summary_options import options_table

_MAX_ROWS = 30
_MAX_INSTANCES = 5
_ANSWERS = {True: ("yes", "green"), False: ("no", "red"), None: ("undecided", "yellow")}


def show_summary(summary: Summary, console: Console) -> None:
    # Everything is printed as Text, so that brackets in names and messages are not taken for markup.
    shown = _most_relevant(summary.points)
    if summary.capacities:  # Of the points, only the misses that end the searches are told, in the notes.
        shown = _most_relevant([p for p in summary.points if is_first_miss(p, summary)])
    tables = list(_tables(summary, shown))
    lines = list(_lines(summary, shown))
    used = [summary.answer, *map(_words_of, tables), *(f"{label} {text}" for label, text in lines)]
    terms = Text(" ", style="dim").join(
        Text.assemble((f"{term.name}:", "bold"), f" {term.meaning}.") for term in terms_in(" | ".join(used))
    )
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in (*lines, ("Terms", terms)):
        grid.add_row(*row)
    console.print(Text(summary.answer, style="bold"))
    console.print(*(part for table in tables for part in fitted(table, console)), grid)


def _tables(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[Table]:
    if summary.on_device:
        yield from device_tables(summary)
    elif summary.capacities:
        yield from [options_table(summary)] if summary.points else []
    elif summary.is_mixed:
        yield applications_table(shown)
    else:
        yield from _points_tables(shown, summary)
        yield from accuracy_tables(shown, summary.scoring)
    if summary.interference:
        yield interference_table(summary)
    yield from pruning_tables(shown)
    yield from quantisation_tables(shown)


def _lines(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[tuple[str, Text]]:
    yield from _answers(summary)
    yield from _problems(summary.points)
    yield from _labelled("Judged by", map(Text, findings.judged_by(summary)))
    for label, line in (
        ("Worst off", findings.worst_off(summary)),
        ("Limited by", findings.limited_by(summary)),
    ):
        # A search's answer has said it already.
        if line and line[1:-1] not in summary.answer:
            yield label, Text(line)
    if len(shown) == 1 and not (summary.capacities or summary.is_mixed):
        yield from ((label, Text(line)) for label, line in people_lines(shown[0]))
    yield from _labelled("Notes", (Text(note, style="dim") for note in summary_notes(summary, shown)))
    yield from _labelled(
        "Uncalibrated", (Text(line, style="yellow") for line in describe_extrapolations(summary))
    )


def _labelled(label: str, lines: Iterable[Text]) -> Iterator[tuple[str, Text]]:
    return (("" if number else label, line) for number, line in enumerate(lines))


def _words_of(table: Table) -> str:
    cells = (cell for column in table.columns for cell in column.cells)
    return " ".join(map(str, (table.title or "", *(column.header for column in table.columns), *cells)))


def _most_relevant(points: Sequence[PointSummary]) -> list[PointSummary]:
    worst = sorted(points, key=lambda point: (point.valid, point.objective_met is not False))[:_MAX_ROWS]
    return sorted(worst, key=lambda point: point.index)


_Columns = dict[str, Callable[[Scope], str]]
"""By heading. One whose first line is empty stands under the one before it, and spaces tell two apart."""
_Row = tuple[str, PointSummary, Scope | None]
"""Its label, its point, and its figures. A point with several kinds of user leaves those to its groups."""
_HEADINGS = {
    RICH: ("Frames", "feedbackRich.count", "Round trip ms"),
    LATENCY: ("Planned\nframes", "stream.planned", "Latency ms"),
    FIRST_TOKEN: ("Replies", "generation.replies", "1st token ms"),
}
"""Of the count, with its path, and of the time."""
_MAX_OTHER_CRITERIA = 3
_NOTICEABLE = 0.1


def _points_tables(points: Sequence[PointSummary], summary: Summary) -> Iterator[Table]:
    """One for each kind of user that is there."""
    objective, tail = summary.objective, tail_of(summary.objective)
    for timing in RESPONSES:
        if not (rows := list(_rows(points, timing, objective))):
            continue
        scopes = [scope for *_, scope in rows if scope]
        count, path, time = _HEADINGS[timing]
        columns: _Columns = {count: _number(path, ","), **_times(time, timing, tail)}
        columns |= _judged(scopes, timing, objective, tail) | _bound(scopes, timing, objective)
        columns |= {"Late": _criterion(timing.criterion), "Lost": _share_lost}
        if timing is FIRST_TOKEN and _has_gaps(points):
            columns |= _times("Gap ms", TOKEN_GAP, tail, " ") | _bound(scopes, TOKEN_GAP, objective, " ")
        title = RICH.title if timing is RICH else None
        yield _table(rows, columns | _other_criteria(rows, timing), title, has_verdicts=True)
    if own := [point for point in points if point.generation]:
        rows = list(_rows(own, None, objective))
        yield _table(rows, _throughput_columns(own))


def _rows(points: Sequence[PointSummary], timing: Timing | None, objective: Bounds) -> Iterator[_Row]:
    """Of the users who have that time."""
    for point in points:
        if timing and not timing.applies(point):
            continue
        parts = _relevant_parts(point) if len(points) == 1 else []
        is_divided = timing is not None and len(judged_scopes(point, objective)) > 1
        yield point.label, point, None if is_divided else point
        for part in point.groups if is_divided else parts:
            if timing is None or timing.applies(part):
                yield f"  {part.name}", point, part


def _judged(scopes: Sequence[Scope], timing: Timing, objective: Bounds, tail: str) -> _Columns:
    """Only where the percentile of all answers would mislead, as when the worst served sent the fewest."""

    def misleads(scope: Scope) -> bool:
        plain, judged = value_at(scope, f"{timing.path}.{tail}"), scope.objective_rtt_ms
        if plain is None or judged is None:
            return (plain is None) != (judged is None)
        bound = timing.bound_of(scope, objective) or math.inf
        return bool(abs(judged - plain) > _NOTICEABLE * judged or (judged > bound) != (plain > bound))

    def cell(scope: Scope) -> str:
        time = scope.objective_rtt_ms if response_of(scope) is timing else None
        return "-" if time is None else format_ms(time)

    asked, own = f"p{objective.percentile:g}", [scope for scope in scopes if response_of(scope) is timing]
    return {f"Judged\n{asked}": cell} if own and (asked != tail or any(map(misleads, own))) else {}


def _bound(scopes: Sequence[Scope], timing: Timing, objective: Bounds, suffix: str = "") -> _Columns:
    def cell(scope: Scope) -> str:
        return f"{bound:,g}" if (bound := timing.bound_of(scope, objective)) else "-"

    heading = "deadline" if timing is LATENCY else "bound"
    return {f"\n{heading}{suffix}": cell} if any(timing.bound_of(s, objective) for s in scopes) else {}


def _criterion(name: str) -> Callable[[Scope], str]:
    def cell(scope: Scope) -> str:
        # The unserved are listed only where there are some.
        absent = 0 if name == "unserved" and scope.unserved_users == 0 else None
        return _share(next((each.share for each in scope.criteria if each.name == name), absent))

    return cell


def _other_criteria(rows: Sequence[_Row], timing: Timing) -> _Columns:
    """Those that somebody broke, so that no miss is without its figure."""
    broken = {}
    for _, point, scope in rows:
        names = [each.name for each in (scope.criteria if scope else ()) if each.met is False]
        # Whoever is unserved is mostly so by another criterion, which says more.
        for name in [name for name in names if name != "unserved"] or names:
            if name not in (timing.criterion, "lost"):
                broken[name] = criterion_title(name, point)
    chosen = [name for name in CRITERIA if name in broken][:_MAX_OTHER_CRITERIA]
    return {"\n".join(broken[name].capitalize().rsplit(" ", 1)): _criterion(name) for name in chosen}


def _has_gaps(points: Sequence[PointSummary]) -> bool:
    return any(value_at(point, TOKEN_GAP.path) for point in points)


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


def _table(
    rows: Sequence[_Row], columns: _Columns, title: str | None = None, *, has_verdicts: bool = False
) -> Table:
    table = figure_table(["Point"], [*["Runs"] * has_verdicts, *map(str.rstrip, columns)], title)
    if has_verdicts:
        table.add_column("Objective", no_wrap=True)
    for label, point, scope in rows:
        runs = _runs(point) if scope is None or scope is point else ""
        cells = (cell(scope) if scope else "" for cell in columns.values())
        verdict = _verdict((scope or point).objective_met, point.valid)
        table.add_row(Text(label), *[runs] * has_verdicts, *cells, *[verdict] * has_verdicts)
    return table


def applications_table(points: Sequence[PointSummary]) -> Table:
    """Each application by the time that tells most of it."""
    is_scored = any(own.accuracy for point in points for own in point.applications)
    headings = [
        "Runs",
        "Users",
        "ms\np50",
        "\np95",
        "\nbound",
        "Late",
        "Lost",
        *["Timely\nscore"] * is_scored,
    ]
    table = figure_table(["Point"], headings)
    table.add_column("Objective", no_wrap=True)
    for point in points:
        blank = [""] * (len(headings) - 1)
        table.add_row(Text(point.label), _runs(point), *blank, _verdict(point.objective_met, point.valid))
        for own in point.applications:
            bound = own.objective and response_of(own).bound_of(own, own.objective)
            table.add_row(
                Text.assemble(f"  {own.name}", (f" {TIMES[own.response_path]}", "dim")),
                "",
                f"{own.population_users:,}",
                *(_time(own.response_path, figure)(own) for figure in ("p50", "p95")),
                f"{bound:,g}" if bound else "-",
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
        is_few = figure != "p50" and f"{path}.{figure}" in figures.too_few_samples
        value = value_at(figures, f"{path}.{figure}")
        return "-" if value is None else format_ms(value) + FEW_SAMPLES * is_few

    return cell


def _times(heading: str, timing: Timing, tail: str, suffix: str = "") -> _Columns:
    return {f"{heading}\np50": _time(timing.path, "p50"), f"\n{tail}{suffix}": _time(timing.path, tail)}


def _share_lost(figures: Figures) -> str:
    frames = figures.frames
    return str(percent(frames.lost / frames.sent)) if frames.sent else "-"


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
    has_domains = len(scored) == 1 and is_served  # The points' own latencies are in the table above.
    table = figure_table(["Point"], [*headings, *["Latency ms\np50", "\np95"] * has_domains])

    def add_row(label: str, figures: Figures | None, served: ServedFigures | None) -> None:
        own, latency = figures.accuracy if figures else None, served.latency_ms if served else None
        scores = (served.accuracy, served.timely_accuracy) if served else (None, None)
        cells = (*((own.mean, own.timely) if own else scores), *(getattr(own, key, None) for key in more))
        times = [format_ms(latency.p50), format_ms(latency.p95)] if latency else ["-", "-"]
        table.add_row(Text(label), *map(format_score, cells), *times * has_domains)

    for point in scored:
        add_row(point.label, point, point.served)
    if len(scored) == 1 and (served := scored[0].served):
        for domain in served.domains if len(served.domains) <= _MAX_DOMAINS else ():
            add_row(f"  {domain.name}", None, domain)
    elif len(scored) == 1:
        for part in _relevant_parts(scored[0]):
            add_row(f"  {part.name}", part, None)
    yield table
