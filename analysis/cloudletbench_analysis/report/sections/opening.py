"""The top of the report: the finding, and whether it finished, is valid and met its objective."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cloudletbench.results.marks import describe_extrapolations, describe_prediction
from cloudletbench.results.summary import Summary
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.report.cells import Cell, Table, badge, missing
from cloudletbench_analysis.report.findings import judged_by, limited_by, worst_off
from cloudletbench_analysis.report.sections import setting
from cloudletbench_analysis.sources.conditions import differences
from cloudletbench_analysis.sources.source import describe_objective
from cloudletbench_analysis.summary.device_messages import caveats
from cloudletbench_analysis.summary.summarise import Source

_LONGEST, _MOST_PROBLEMS = 400, 2
_SIDE_BY_SIDE = (
    "Judged by",
    "Worst off",
    "Limited by",
    "Users",
    "Link",
    "Model",
    "Hardware",
    "Trace",
    "Varied",
)
_SHAPING = {"netem": "links shaped by netem", "model": "modelled links", "none": "the real network, unshaped"}
_RUNNERS = {
    "edgedroid": "imported from EdgeDroid",
    "local": "on one machine",
    "cluster": "on a cluster",
    "simulation": "simulated",
}


@dataclass(frozen=True)
class Card:
    question: str
    answer: bool | None
    detail: str
    in_doubt: bool = False
    """The section on validity has more to say."""

    @property
    def badge(self) -> Cell:
        return badge({True: "Yes", False: "No", None: "Undecided"}[self.answer], self.answer)


def overall(sources: Sequence[Source]) -> str:
    if on_device := sum(source.summary.on_device for source in sources):
        return (
            f"{len(sources)} experiments, {on_device if on_device < len(sources) else 'all'} on the device."
        )
    met = sum(source.summary.objective_met is True and source.summary.valid for source in sources)
    return f"Of {len(sources)} experiments, {met or 'none'} met {'their' if met > 1 else 'its'} objective."


def conditions(sources: Sequence[Source]) -> dict[str, list[str]]:
    """Those in which the experiments differ."""
    return {
        name.capitalize(): [f"{source.name}: {value}" for source, value in zip(sources, values, strict=True)]
        for name, values in differences(sources).items()
    }


def objective(summary: Summary) -> str:
    default = "" if summary.objective.stated else " (none was stated, so this is the default)"
    return f"Objective{default}: {describe_objective(summary)}."


def findings(summary: Summary) -> dict[str, str | list[str]]:
    """What the verdict rests on, who was worst off, and what limited them."""
    return {
        "Judged by": [shortened(line, _LONGEST) for line in judged_by(summary)],
        "Worst off": shortened(worst_off(summary) or "", _LONGEST),
        "Limited by": shortened(limited_by(summary) or "", _LONGEST),
        **({} if summary.on_device or summary.is_mixed else _objective(summary)),
        "Take care": [shortened(line, _LONGEST) for line in caveats(summary.points)],
    }


def _objective(summary: Summary) -> dict[str, str]:
    name, _, text = objective(summary).partition(": ")
    return {name: text}


def experiments(sources: Sequence[Source]) -> Table:
    """What `findings` and the conditions say of each, side by side."""
    facts = [findings(source.summary) | setting.conditions(source) for source in sources]
    names = [name for name in _SIDE_BY_SIDE if any(each.get(name) for each in facts)]
    rows = (
        [
            source.name,
            *(" ".join(v) if isinstance(v := each.get(name), list) else v or missing() for name in names),
        ]
        for source, each in zip(sources, facts, strict=True)
    )
    return Table(["Experiment", *names], rows if names else ())


def problems(summary: Summary) -> list[tuple[str, str, str]]:
    """The first reasons why a measurement is not valid, each with its message and its remedy."""
    at_fault = (p for p in summary.points if not ((found := summary.capacity_at(p)) and found.valid))
    first: dict[str, tuple[str, str, str]] = {}
    for point in at_fault:
        for problem in point.problems:
            where = f" at {shortened(point.label, 80)}" if len(summary.points) > 1 else ""
            # The answer of a single point has its first message already.
            message = "" if problem.message in summary.answer else shortened(problem.message, _LONGEST)
            first.setdefault(problem.reason, (problem.reason + where, message, problem.remedy))
    return list(first.values())[:_MOST_PROBLEMS]


def prediction(summary: Summary) -> tuple[str, list[str]]:
    """How far it can be trusted, and where it lies outside the calibration."""
    outside = [shortened(line, 1500) for line in describe_extrapolations(summary)]
    return " ".join(describe_prediction(summary)), outside


def context(source: Source) -> Iterator[str]:
    yield source.provenance.started_at[:10]
    yield _RUNNERS[source.provenance.runner]
    if source.provenance.resumptions:
        yield "resumed"
    if source.summary.stand_in:
        yield "stand-in backend"
    if source.summary.on_device:
        yield "adapted on the device"
    elif not source.summary.simulated or source.summary.shaping != "none":
        yield _SHAPING[source.summary.shaping]
    if source.summary.synthetic:
        made_up = "conversations" if source.summary.objective.has_conversations else "trace"
        yield f"synthetic {'images' if source.summary.on_device else made_up}"


def cards(summary: Summary) -> list[Card]:
    return [_finished(summary), _valid(summary), *([] if summary.on_device else [_objective_met(summary)])]


def _finished(summary: Summary) -> Card:
    runs = summary.runs_in_words
    when = f"after {runs}" if summary.points else "before any run was completed"
    detail = {
        "Complete": f"{runs} of {len(summary.points):,} points." if len(summary.points) > 1 else f"{runs}.",
        "Running": f"This was written while it ran, {when}.",
        "Failed": f"{summary.reason or 'It failed'}, {when}.",
    }
    return Card("Finished", summary.phase == "Complete", detail[summary.phase])


def _valid(summary: Summary) -> Card:
    points = summary.points
    doubtful = [point for point in points if not point.valid]
    reasons = ", ".join(dict.fromkeys(problem.reason for point in doubtful for problem in point.problems))
    set_aside = summary.runs_set_aside
    detail = "No check found fault with it." if points else "Nothing was measured."
    if doubtful:
        detail = f"{reasons}, at {len(doubtful):,} of {count_of(len(points), 'point')}."
    elif set_aside:
        detail = f"Without {count_of(set_aside, 'run')} that the search set aside."
    return Card("Valid", summary.valid, detail, in_doubt=bool(doubtful or set_aside))


def _objective_met(summary: Summary) -> Card:
    met, capacity = summary.objective_met, summary.deciding_capacity
    if met is None:
        undecided = next((point for point in summary.points if point.objective_met is None), None)
        reason = "not every point was measured" if summary.points else "nothing was measured"
        reason = undecided.objective_message if undecided else reason
        if undecided and reason in summary.answer:
            reason = "the answer above says why"
        return Card("Objective met", None, re.sub(r"^(?!p\d).", lambda first: first[0].upper(), reason) + ".")
    deciding = [point.objective_supported for point in summary.points if point.objective_met == met]
    supported = capacity.supported if capacity else all(deciding) if met else any(deciding)
    detail = "As observed; more runs could rule out chance."
    if supported:
        detail = f"Supported at {summary.confidence * 100:g}% confidence."
    if capacity and (users := capacity.interval[0] if capacity.interval else capacity.users):
        where = f" at {summary.best.label}" if summary.best else ""
        detail = f"With up to {count_of(users, 'user')}{where}. {detail}"
    elif summary.capacities:
        detail = f"{'By some option' if met else 'By no option, even with one user'}. {detail}"
    elif not met and len(summary.points) > 1:
        if any(deciding) and not all(deciding):
            detail = f"{detail[:-1]} at {sum(deciding):,} of them."
        detail = f"Missed at {len(deciding):,} of {len(summary.points):,} points. {detail}"
    return Card("Objective met", met, detail)
