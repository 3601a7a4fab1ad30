"""What counts as good enough."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Rule, Spec, at_most_one
from cloudletbench.units import Duration, Percent, PositiveDuration

# Seconds. Chen et al., SEC 2017, as tabled in Junjue Wang's thesis.
PROFILES = {
    "assembly": (0.6, 2.7),
    "face": (0.37, 1.0),
    "workout": (0.3, 0.5),
    "ping-pong": (0.15, 0.23),
    "pool": (0.095, 0.105),
}
DEFAULT_FIRST_TOKEN = 1.0

_UNUSABLE_HAS_A_BOUND = Rule(
    "!has(self.unusable) || has(self.flawless) || has(self.firstToken)",
    "unusable needs flawless or firstToken",
    lambda given: "unusable" not in given or bool(given & {"flawless", "firstToken"}),
)


class Objective(Spec):
    rules = (at_most_one("profile", "flawless"), _UNUSABLE_HAS_A_BOUND)

    profile: Literal["assembly", "face", "workout", "ping-pong", "pool"] | None = None
    """Published bounds for a kind of application. The default is assembly: 600ms and 2.7s."""
    flawless: PositiveDuration | None = None
    """Your own bound on the round trip of feedback-rich frames or, in a conversation, on a whole reply."""
    unusable: PositiveDuration | None = None
    """Beyond this the experience is unusable rather than impaired. The default is the flawless bound."""
    first_token: PositiveDuration | None = None
    """For replies in parts: from the end of the question to the first content, and also how long a reader
    may be left without text after that. The default is a stated flawless bound, or 1s."""
    between_tokens: PositiveDuration | None = None
    """For replies in parts: the mean time between the tokens of one reply. The default is no bound."""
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
        if self.unusable and self.unusable < (self.flawless or self.first_token or 0):
            raise ValueError(f"unusable must not be below {'flawless' if self.flawless else 'firstToken'}")
        return self

    @property
    def stated_flawless(self) -> float | None:
        return self.flawless_bound if self.flawless or self.profile else None

    @property
    def first_token_bound(self) -> float:
        """In a conversation."""
        return self.first_token or self.stated_flawless or DEFAULT_FIRST_TOKEN

    @property
    def unusable_factor(self) -> float:
        """In a conversation: how many times a bound is unusable."""
        if not (self.unusable or self.profile):
            return 1.0
        return max(1.0, self.unusable_bound / (self.stated_flawless or self.first_token_bound))

    @property
    def flawless_bound(self) -> float:
        return self.flawless or PROFILES[self.profile or "assembly"][0]

    @property
    def unusable_bound(self) -> float:
        return self.unusable or self.flawless or PROFILES[self.profile or "assembly"][1]
