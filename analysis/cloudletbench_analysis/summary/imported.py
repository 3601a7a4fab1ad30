"""Blanks the figures that EdgeDroid's results do not hold, which would otherwise read as zero."""

from typing import Any, TypeVar

from pydantic.alias_generators import to_snake

from cloudletbench.records import Record
from cloudletbench.results.figures import Figures
from cloudletbench.results.formatting import format_ms
from cloudletbench.results.metrics import NO_CLOCK, NO_TIMESTAMPS
from cloudletbench.results.summary import PointSummary, Summary
from cloudletbench_analysis.summary.messages import describe_points

_NO_REWINDS = "EdgeDroid does not record rewinds"
_UNRECORDED = {
    "frames.skipped": "EdgeDroid records only the frames that it sent",
    "stepCounts.tried": _NO_REWINDS,
    "stepCounts.rewound": _NO_REWINDS,
}
_UNRECORDED_OF_TASKS = {
    "tasks.rewinds": _NO_REWINDS,
    "tasks.mistakes": "EdgeDroid does not tell a user's mistake from a misread frame",
    **dict.fromkeys(
        ("tasks.framesSent", "tasks.energyMillijoules", "tasks.meanMilliwatts"),
        "EdgeDroid's results may leave out the frames at both ends of a run",
    ),
}
_OF_THE_SPLIT = {
    NO_TIMESTAMPS: "these results of EdgeDroid hold no server times",
    NO_CLOCK: "the clocks of EdgeDroid's clients and server disagree",
}
_BETTER_REASONS = {
    "timeToFeedbackMs": "EdgeDroid does not record when a user had finished a step",
    "workSeconds": "EdgeDroid does not record when a user had finished a step",
    "emulator": "EdgeDroid does not watch its clients",
    "resources": "EdgeDroid records the load of the whole host, not of the backend",
}

_Record = TypeVar("_Record", bound=Record)
_Figures = TypeVar("_Figures", bound=Figures)


def as_imported(summary: Summary) -> Summary:
    points = [_point(point, summary.objective.percentile) for point in summary.points]
    answer = f"Imported from EdgeDroid. {describe_points(points)}"
    return summary.model_copy(update={"imported": True, "points": points, "answer": answer})


def _point(point: PointSummary, percentile: float) -> PointSummary:
    reasons = {
        "window.leftOut.skipped": _UNRECORDED["frames.skipped"],
        "emulator.startSkewMs": _BETTER_REASONS["emulator"],
    }
    for field in reasons:
        point = _without(point, field)
    changes: dict[str, Any] = {
        part: list(map(_blanked, getattr(point, part))) for part in ("steps", "groups", "pools", "instances")
    }
    changes["nodes"] = []
    if any(step.step == 0 for step in point.steps):
        changes["steps"] = []
        reasons["steps"] = "these results of EdgeDroid do not say which step a frame belongs to"
    if point.valid and all(criterion.met for criterion in point.criteria if criterion.name != "rewound"):
        changes["objective_message"] = reasons["objectiveMet"] = (
            f"the feedback-rich p{percentile:g} is {format_ms(point.objective_rtt_ms or 0)} ms, which is "
            f"within its bound, but {_NO_REWINDS}"
        )
    point = _blanked(point)
    return point.model_copy(update=changes | {"unavailable": point.unavailable | reasons})


def _blanked(figures: _Figures) -> _Figures:
    reasons = dict(figures.unavailable)
    for field, reason in figures.unavailable.items():
        if reason in _OF_THE_SPLIT:
            reasons[field] = _OF_THE_SPLIT[reason]
        elif field == "objectiveMet" and not isinstance(figures, PointSummary) and "valid" not in reason:
            reasons[field] = _NO_REWINDS
        else:
            reasons[field] = _BETTER_REASONS.get(field.partition(".")[0], reason)
    unrecorded = _UNRECORDED | _UNRECORDED_OF_TASKS if hasattr(figures, "tasks") else _UNRECORDED
    for field in unrecorded:
        figures = _without(figures, field)
    return figures.model_copy(update={"unavailable": reasons | unrecorded})


def _without(record: _Record, path: str) -> _Record:
    first, _, rest = path.partition(".")
    name = to_snake(first)
    return record.model_copy(update={name: _without(getattr(record, name), rest) if rest else None})
