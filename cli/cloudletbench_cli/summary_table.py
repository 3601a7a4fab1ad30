"""The short account of a summary that ends a run."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cloudletbench.report.cells import percent
from cloudletbench.results.figures import Figures
from cloudletbench.results.marks import describe_extrapolations
from cloudletbench.results.summary import PointSummary, Summary, count_of, format_ms
from cloudletbench_cli.device_table import device_notes, device_tables
from cloudletbench_cli.people_lines import people_lines
from cloudletbench_cli.served_table import served_tables

_MAX_ROWS = 30
_MAX_NOTES_OF_A_KIND = 3
_FEW = "*"
_ANSWERS = {True: ("yes", "green"), False: ("no", "red"), None: ("undecided", "yellow")}


def show_summary(summary: Summary, console: Console) -> None:
    # Everything is printed as Text, so that brackets in names and messages are not taken for markup.
    console.print(Text(summary.answer, style="bold"))
    shown = _most_telling(summary.points)
    if summary.on_device:
        console.print(*device_tables(summary))
    elif shown:
        console.print(_points_table(shown), *served_tables(shown))
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, line in people_lines(shown):
        lines.add_row(label, Text(line))
    for label, text in (*_answers(summary), *_problems(summary.points), *_notes(summary, shown)):
        lines.add_row(label, text)
    for number, line in enumerate(describe_extrapolations(summary)):
        lines.add_row("" if number else "Uncalibrated", Text(line, style="yellow"))
    console.print(lines)


def _most_telling(points: Sequence[PointSummary]) -> list[PointSummary]:
    worst = sorted(points, key=lambda point: (point.valid, point.objective_met is not False))[:_MAX_ROWS]
    return sorted(worst, key=lambda point: point.index)


def _points_table(points: Sequence[PointSummary]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, header_style="dim")
    table.add_column("Point", overflow="fold")
    for heading in ("Runs", "Rich\nframes", "Rich ms\np50", "\np95", "Poor ms\np50", "Lost", "Gave\nup"):
        table.add_column(heading, justify="right", no_wrap=True)
    if any_rewound := any(point.step_counts.rewound for point in points):
        table.add_column("Steps\nrewound", justify="right", no_wrap=True)
    table.add_column("Objective", no_wrap=True)

    def add_row(label: str, runs: str, figures: Figures, verdict: Text) -> None:
        rewound = [_share_rewound(figures)] if any_rewound else []
        table.add_row(Text(label), runs, *_cells(figures), *rewound, verdict)

    for point in points:
        runs = str(sum(run.counted for run in point.runs))
        add_row(point.label, runs, point, _verdict(point.objective_met, point.valid))
        if len(points) == 1:
            for parts in (point.groups, point.pools):
                for part in parts if len(parts) > 1 else ():
                    add_row(f"  {part.name}", "", part, _verdict(part.objective_met, point.valid))
    return table


def _cells(figures: Figures) -> list[str]:
    rich, poor, frames = figures.feedback_rich.rtt_ms, figures.feedback_poor.rtt_ms, figures.frames
    mark = _FEW if "feedbackRich.rttMs.p95" in figures.too_few_samples else ""
    return [
        f"{figures.feedback_rich.count:,}",
        format_ms(rich.p50) if rich else "-",
        format_ms(rich.p95) + mark if rich else "-",
        format_ms(poor.p50) if poor else "-",
        _percent(frames.lost / frames.sent) if frames.sent else "-",
        f"{figures.users.gave_up:,}",
    ]


def _share_rewound(figures: Figures) -> str:
    steps = figures.step_counts
    return _percent(steps.rewound / steps.tried) if steps.tried and steps.rewound is not None else "-"


def _percent(share: float) -> str:
    return str(percent(share))


def _verdict(met: bool | None, valid: bool) -> Text:
    if not valid:
        return Text("not valid", style="red")
    return Text({True: "met", False: "missed", None: "undecided"}[met], style=_ANSWERS[met][1])


def _answers(summary: Summary) -> Iterator[tuple[str, Text]]:
    def answer(value: bool | None, detail: str = "") -> Text:
        return Text.assemble(_ANSWERS[value], f" ({detail})" if detail else "")

    runs = count_of(sum(len(point.runs) for point in summary.points), "run")
    progress = {"Complete": runs, "Running": f"still running, after {runs}", "Failed": summary.reason or ""}
    yield "Finished", answer(summary.phase == "Complete", progress[summary.phase])
    yield "Valid", answer(summary.valid, "" if summary.points else "nothing was measured")
    if summary.on_device:
        return
    details = []
    if summary.objective_met is not None:
        deciding = [p.objective_supported for p in summary.points if p.objective_met == summary.objective_met]
        supported = all(deciding) if summary.objective_met else any(deciding)
        if summary.capacity.supported if summary.capacity else supported:
            details.append(f"supported at {summary.confidence * 100:g}% confidence")
        else:
            details.append("as observed; more runs could rule out chance")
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


def _notes(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[tuple[str, Text]]:
    for number, note in enumerate(
        device_notes(summary) if summary.on_device else _note_texts(summary, shown)
    ):
        yield "" if number else "Notes", Text(note, style="dim")


def _note_texts(summary: Summary, shown: Sequence[PointSummary]) -> Iterator[str]:
    points = summary.points
    if len(shown) < len(points):
        yield f"{len(points) - len(shown):,} more points are in summary.json."
    if len(points) > 1:
        unmet = [point for point in shown if point.valid and point.objective_met is not True]
        if summary.capacity:
            unmet = [point for point in unmet if point.population_users == summary.capacity.fails_at]
        for point in unmet[:_MAX_NOTES_OF_A_KIND]:
            yield f"At {point.label}, {point.objective_message}."
    rows = [*shown, *shown[0].groups, *shown[0].pools] if len(shown) == 1 else shown
    if any("feedbackRich.rttMs.p95" in row.too_few_samples for row in rows):
        yield f"{_FEW} Too few samples for a p95, so this is the largest one."
    if len(points) == 1:
        yield from _about_one(points[0])
    left_out = sum(point.window.left_out.sent for point in points)
    if left_out:
        share = _percent(left_out / (left_out + sum(point.frames.sent for point in points)))
        yield f"Left out: the {share} of frames sent while not all users ran."
    if set_aside := sum(not run.counted for point in points for run in point.runs):
        yield f"Set aside as not valid: {count_of(set_aside, 'run')}."
    if summary.uncounted_attempts:
        reasons = ", ".join(dict.fromkeys(a.reason or a.outcome for a in summary.uncounted_attempts))
        yield f"Not counted: {count_of(len(summary.uncounted_attempts), 'attempt')} ({reasons})."
    if summary.simulated:
        yield "All figures are simulated. Confidence covers its randomness, not its model's error."
    elif summary.shaping == "model" and any(point.emulator.link_lateness_ms for point in points):
        yield "Links were modelled, not shaped by netem."
    if summary.synthetic:
        yield "The trace is synthetic."


def _about_one(point: PointSummary) -> Iterator[str]:
    users, rich = point.users, point.feedback_rich
    yield f"{users.finished:,} of {count_of(users.started, 'user')} finished."
    yield from _about_experience(point)
    if rich.uplink_ms and rich.processing_ms and rich.downlink_ms:
        parts = {"uplink": rich.uplink_ms, "processing": rich.processing_ms, "downlink": rich.downlink_ms}
        split = ", ".join(f"{name} {format_ms(spread.mean)}" for name, spread in parts.items())
        is_uncertain = rich.uplink_ms.uncertain or rich.downlink_ms.uncertain
        error = f" (clocks ±{format_ms(rich.uplink_ms.error_bound)})" if is_uncertain else ""
        yield f"Mean rich ms: {split}{error}."


def _about_experience(point: PointSummary) -> Iterator[str]:
    """The class of experience goes by time alone, and must not read as a second verdict."""
    if point.objective_met is None:
        return
    if point.experience == "flawless" and not point.objective_met:
        yield "Replies were quick enough, but the objective asks for more than that."
    elif point.experience:
        yield f"By the time that replies took, the experience is {point.experience}."
    frames = point.frames
    if frames.skipped and any(c.name == "rewound" and c.met is False for c in point.criteria):
        share = _percent(frames.skipped / (frames.skipped + frames.sent))
        yield (
            f"Users rewind when no frame of a finished step gets feedback. They skipped {share} of the "
            "camera's frames while waiting for replies."
        )
