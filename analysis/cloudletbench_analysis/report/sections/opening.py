"""The top of the report: the finding, and whether it finished, is valid and met its objective."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cloudletbench.results.marks import describe_extrapolations, describe_prediction
from cloudletbench.results.summary import Summary
from cloudletbench.text.display import count_of, shortened
from cloudletbench_analysis.report.cells import Cell, badge
from cloudletbench_analysis.sources.conditions import differences
from cloudletbench_analysis.sources.source import describe_objective
from cloudletbench_analysis.summary.summarise import Source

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
        return Card("Objective met", None, f"{reason[:1].upper()}{reason[1:]}.")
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
