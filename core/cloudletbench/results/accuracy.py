"""What is stored and summarised of how answers are scored."""

from collections.abc import Iterable

from cloudletbench.records import Record
from cloudletbench.resources.accuracy import Against, AnswerKind
from cloudletbench.results.figures import AccuracyFigures


class Reference(Record):
    """reference.json: a backend's unhurried answers to the original frames."""

    answers: list[list[str | None]]
    """For each frame of each clip. Null where none came."""
    repeats: list[tuple[str, str]]
    """For the frames that were sent again: the first answer and the second."""

    def to_json(self) -> bytes:
        """Whole, since an answer that was redacted would no longer agree with the same one in a run."""
        return self.model_dump_json().encode() + b"\n"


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
    against: Against
    score: str
    """What a frame's score means."""
    reference_point: str | None = None
    references: list[ReferenceFigures] = []
    mismatch: tuple[str | None, str] | None = None
    """Where every answer scored 0, which may be a matter of spelling: one of them, and its truth."""


def accuracy_name(scoring: Scoring | AccuracyFigures | Against | None) -> str:
    """What scores are called wherever they are shown. A reference may itself be wrong."""
    return "agreement" if getattr(scoring, "against", scoring) == "reference" else "accuracy"


def titled(title: str, scoring: Scoring | AccuracyFigures | Against | None) -> str:
    """The title of a metric or a criterion, as it is shown."""
    return title.replace("accuracy", accuracy_name(scoring))


def common_scoring(several: Iterable[Scoring | AccuracyFigures | None]) -> Against:
    """For one heading over several experiments: an agreement must never pass for an accuracy."""
    return "reference" if any(each and each.against == "reference" for each in several) else "labels"
