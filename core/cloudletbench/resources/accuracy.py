"""How the rightness of a backend's answers is known."""

from pydantic import field_validator

from cloudletbench.resources.base import Spec, exactly_one
from cloudletbench.resources.feedback import ReplyPath


class ReportedScore(Spec):
    field: ReplyPath
    """Where a reply says how right it is: a number from 0 to 1, or true or false."""

    @field_validator("field")
    @classmethod
    def _names_one_value(cls, field: str) -> str:
        if "[*]" in field:
            raise ValueError("a score is one value, so its field cannot have [*]")
        return field


class Accuracy(Spec):
    rules = (exactly_one("reported"),)

    reported: ReportedScore | None = None
    """The backend knows the labels, and scores its own answers. A model's confidence is no such score."""
