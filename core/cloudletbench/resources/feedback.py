"""Rules that find feedback and the step in the replies of an unaltered application."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import AnyValue, Spec, Text, checked_by, exactly_one, matching

_KEY, _INDEXES = r"[^.\[\]]+", r"(\[(-?[0-9]+|\*)\])"
ReplyPath = Annotated[
    str,
    matching(
        rf"^({_KEY}|{_INDEXES}){_INDEXES}*(\.{_KEY}{_INDEXES}*)*$",
        "be a path such as outputs[0].data[0] or boxes[*].label",
        max_length=1024,
    ),
]


def _check_scalar(value: Any) -> None:
    if not isinstance(value, str | int | float):
        raise ValueError("give text, a number, true or false")


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


class Condition(Spec):
    rules = (exactly_one("equals", "matches", "atLeast", "atMost", "present"),)

    field: ReplyPath | None = None
    """A path into the reply's JSON, where [*] is any item. The default is the whole reply."""
    equals: Annotated[AnyValue | None, checked_by(_check_scalar)] = None
    """The field has this text, number or truth value."""
    matches: Annotated[Text | None, checked_by(_check_pattern)] = None
    """This regular expression is found in the field."""
    at_least: float | None = None
    """The field is a number, and no smaller."""
    at_most: float | None = None
    """The field is a number, and no larger."""
    present: bool | None = None
    """Whether the field is there, and neither null nor empty."""


class StepRule(Spec):
    field: ReplyPath | None = None
    """Where the reply says how many steps are complete. The default is the whole reply."""
    add: int = Field(default=0, ge=-1000, le=1000)
    """Added to it, such as -1 where it names the current step, from 1."""
    values: list[AnyValue] | None = Field(default=None, min_length=1, max_length=1000)
    """What the field holds after 1, 2, 3 and more steps, where it is no count."""

    @model_validator(mode="after")
    def _names_one_step(self) -> Self:
        if "[*]" in (self.field or ""):
            raise ValueError("a step is one value, so its field cannot have [*]")
        for value in self.values or ():
            _check_scalar(value)
        if self.values and len(set(self.values)) < len(self.values):
            raise ValueError("two steps have the same value, so a reply could not tell them apart")
        if self.values and self.add:
            raise ValueError("give add or values, not both")
        return self


class FeedbackRules(Spec):
    positive: list[Condition] | None = Field(default=None, min_length=1, max_length=16)
    """Conditions that all hold in positive feedback. The default is that the step has risen."""
    negative: list[Condition] | None = Field(default=None, min_length=1, max_length=16)
    """Conditions that all hold in negative feedback. They are tried first."""
    step: StepRule | None = None
    """Where the step is. Without it, positive feedback completes one step."""

    @model_validator(mode="after")
    def _can_find_progress(self) -> Self:
        if not (self.positive or self.step):
            raise ValueError("give positive or step, or no reply could complete a step")
        return self

    @property
    def fields(self) -> list[str | None]:
        """Those that the rules look at. None is the whole reply."""
        rules = (*(self.positive or ()), *(self.negative or ()), self.step)
        return [rule.field for rule in rules if rule]
