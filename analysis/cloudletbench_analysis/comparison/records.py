"""What `compare --json` prints."""

from typing import Any, Literal

from cloudletbench.records import Record
from cloudletbench.results.attempt import Shaping
from cloudletbench.results.figures import Interval
from cloudletbench.results.runs import Capacity, Phase

Change = Literal["worse", "better", "withinTolerance", "inconclusive"]
"""A change is inconclusive if it is beyond the tolerance but may be chance, or if it cannot be judged."""


class Difference(Record):
    figure: str
    """Its path in summary.json, or the name of a criterion."""
    baseline: float | None
    candidate: float | None
    scale: Literal["relative", "absolute"]
    """Of the next three: candidate / baseline - 1, or candidate - baseline."""
    change: float | None
    interval: Interval = (None, None)
    tolerated: float
    verdict: Change
    reason: str | None = None
    """Where the verdict does not follow from the interval."""
    against: Literal["reference"] | None = None
    """Of an accuracy that is called agreement."""
    of_conversations: bool = False
    """Its frames are then turns."""
    without_feedback: bool = False
    """All users streamed and no reply brought feedback, so the feedback-poor frames are all there were."""
    application: str | None = None
    """Of a figure over all the points of one application."""


class PointComparison(Record):
    label: str
    """Of both sides, where theirs differ."""
    baseline_label: str
    candidate_label: str
    parameters: dict[str, Any]
    valid: bool
    """On both sides."""
    gated: bool
    """Whether it can make a regression. Not if it is not valid, or lies beyond a search's capacity."""
    baseline_objective_met: bool | None
    candidate_objective_met: bool | None
    differences: list[Difference]


class CapacityComparison(Record):
    baseline: Capacity
    candidate: Capacity
    change: int | None
    """In users."""
    interval: tuple[int | None, int | None]
    """From the two brackets. Null leaves that side open."""
    verdict: Change


class OptionComparison(CapacityComparison):
    label: str
    parameters: dict[str, Any]


class Side(Record):
    folder: str
    experiment: str
    phase: Phase
    valid: bool
    shaping: Shaping
    simulated: bool = False
    stand_in: bool = False
    unmatched: list[str]
    """The labels of the points that only this side has. Of searches under a sweep, those of the options."""


class Comparison(Record):
    format_version: int = 1
    answer: str
    regression: bool
    exit_status: int
    tolerance: float
    confidence: float
    """That the intervals of all gated points hold at once."""
    baseline: Side
    candidate: Side
    capacity: CapacityComparison | None
    capacities: list[OptionComparison] = []
    """Of searches under a sweep: the options that both sides have."""
    overall: list[Difference]
    """Geometric means of round trips over the gated points that have an interval, if there are several."""
    points: list[PointComparison]
    notes: list[str]
    """Such as a trace or an objective that differs."""
