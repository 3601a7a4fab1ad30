"""What counts as good enough."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Spec, at_most_one, needs
from cloudletbench.units import Duration, Percent, PositiveDuration

# Seconds. Chen et al., SEC 2017, as tabled in Junjue Wang's thesis.
PROFILES = {
    "assembly": (0.6, 2.7),
    "face": (0.37, 1.0),
    "workout": (0.3, 0.5),
    "ping-pong": (0.15, 0.23),
    "pool": (0.095, 0.105),
}


class Objective(Spec):
    rules = (at_most_one("profile", "flawless"), needs("unusable", "flawless"))

    profile: Literal["assembly", "face", "workout", "ping-pong", "pool"] | None = None
    """Published bounds for a kind of application. The default is assembly: 600ms and 2.7s."""
    flawless: PositiveDuration | None = None
    """Your own bound on the round trip of feedback-rich frames."""
    unusable: PositiveDuration | None = None
    """Beyond this the experience is unusable rather than impaired. The default is the flawless bound."""
    percentile: float = Field(default=95, ge=1, le=99.99)
    """The percentile of round trips and of waits that must keep the flawless bound. Users weigh the same."""
    max_lost: Percent = 0.01
    """The share of sent frames that may be lost."""
    max_rewound: Percent = 0.05
    """The share of steps that may need a rewind."""
    max_gave_up: Percent = 0.0
    """The share of users who may give up."""
    max_unserved: Percent = 0.0
    """The share of users whose own service may be bad beyond chance, or who may wait in vain."""
    max_wrong: Percent = 0.05
    """The share of steps that may get positive feedback before they are finished."""
    min_accuracy: Percent | None = None
    """The least timely accuracy or agreement, in which a late, lost or skipped frame scores 0."""
    key_frame_tolerance: Duration | None = None
    """How far before its key frame, in the trace's time, a step may count as finished. The default is 500ms,
    or half of the step's work if that is less."""

    @model_validator(mode="after")
    def _bounds_ascend(self) -> Self:
        if self.unusable_bound < self.flawless_bound:
            raise ValueError("unusable must not be below flawless")
        return self

    @property
    def flawless_bound(self) -> float:
        return self.flawless or PROFILES[self.profile or "assembly"][0]

    @property
    def unusable_bound(self) -> float:
        return self.unusable or self.flawless or PROFILES[self.profile or "assembly"][1]
