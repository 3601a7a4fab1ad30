"""What is stored and summarised of how answers are scored."""

from typing import Literal

from cloudletbench.records import Record
from cloudletbench.resources.accuracy import AnswerKind


class ReferenceFigures(Record):
    """Of the reference to one trace."""

    run: int
    trace_set: str
    frames: int
    answered: int
    """The other frames have no truth, and are never scored."""
    repeated: int
    """How many were answered a second time."""
    self_agreement: float | None
    """The mean score of the second answers against the first. No point can be expected to do better."""


class Scoring(Record):
    answer: AnswerKind
    against: Literal["reference", "labels"]
    score: str
    """What a frame's score means."""
    reference_point: str | None = None
    references: list[ReferenceFigures] = []


def accuracy_name(scoring: Scoring | None) -> str:
    """What scores are called wherever they are shown. A reference may itself be wrong."""
    return "agreement" if scoring and scoring.against == "reference" else "accuracy"
