"""The kinds of emulated user, and how long people take for a step."""

import itertools
from typing import Annotated, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import ImportPath, KubernetesObject, Spec, Text, checked_by, exactly_one
from cloudletbench.units import Duration, Percent, PositiveDuration


class StepTime(Spec):
    """An exGaussian distribution: the sum of a normal and an exponential time."""

    mu: Duration
    """The mean of the normal part."""
    sigma: Duration
    """Its standard deviation."""
    tau: Duration
    """The mean of the exponential part."""

    @property
    def mean(self) -> float:
        return self.mu + self.tau

    @property
    def longest(self) -> float:
        """Draws are cut here, so that a run has an end. Fewer than one in a million are."""
        return self.mu + 5 * self.sigma + 15 * self.tau


class DelayLevel(Spec):
    up_to: Duration | None = None
    """The level holds up to this rolling time-to-feedback. The last level has none."""
    low: StepTime
    """For a neuroticism below 0.5."""
    high: StepTime
    """For a neuroticism of 0.5 or more."""


class Timing(Spec):
    memory: int = Field(default=12, ge=1, le=1000)
    """How many of the latest times-to-feedback make up the rolling one."""
    decay: float = Field(default=0.7, ge=0, le=100)
    """The one that is i steps old has the weight exp(-decay i)."""
    high_share: Percent = 0.5
    """The share of people with high neuroticism, for users who are given none."""
    levels: list[DelayLevel] = Field(min_length=1, max_length=32)
    """From the shortest delay to the longest."""

    @model_validator(mode="after")
    def _levels_ascend(self) -> Self:
        *edges, last = (level.up_to for level in self.levels)
        if last is not None or None in edges:
            raise ValueError("every level but the last needs upTo, and the last must have none")
        if any(a >= b for a, b in itertools.pairwise(self.edges)):
            raise ValueError("upTo must grow from level to level")
        return self

    @property
    def edges(self) -> list[float]:
        return [level.up_to for level in self.levels if level.up_to is not None]


class Stoic(Spec):
    rewind: PositiveDuration = 5.0
    """How much of a step's end is replayed when no feedback came."""
    max_replays: int = Field(default=3, ge=0, le=1000)
    """How many replays of one step the user tries before giving up."""


class Mistakes(Spec):
    probability: Percent
    """The chance of building a wrong state, at each step that has an error branch."""


class Fatigue(Spec):
    after: PositiveDuration
    """Fatigue grows evenly from the user's start, and is full after this long."""
    slowdown: Percent = 0.0
    """How much longer a step takes at full fatigue."""
    mistakes: Percent = 0.0
    """What full fatigue adds to the chance of a mistake."""


class Abandon(Spec):
    above: PositiveDuration
    """A time-to-feedback above this is a bad one."""
    times: int = Field(default=3, ge=1, le=1000)
    """After this many bad ones in a row, the user leaves the task."""


class Human(Spec):
    neuroticism: float | None = Field(default=None, ge=0, le=1)
    """From 0 to 1. The model knows two levels, parted at 0.5. Without it, each user's level is drawn."""
    timing: Timing | None = None
    """Your own step times, from `cloudletbench users fit`. The default is from EdgeDroid 2.0's data."""
    step_time_scale: float = Field(default=1, ge=0.001, le=1000)
    """Multiplies every step time, for a task whose steps are shorter or longer than placing a brick."""
    patience: PositiveDuration = 5.0
    """Each time that a finished step has been shown for this long without feedback counts as a rewind."""
    max_replays: int = Field(default=3, ge=0, le=1000)
    """How many rewinds of one step the user bears before giving up."""
    mistakes: Mistakes | None = None
    """Building a wrong state, and correcting it after negative feedback. It needs error branches."""
    fatigue: Fatigue | None = None
    """An assumption of yours, not fitted behaviour."""
    abandon: Abandon | None = None
    """Giving up after sustained bad latency. An assumption of yours, not fitted behaviour."""

    def chance_of_mistake(self, fatigue: float) -> float:
        """`fatigue` is from 0 to 1."""
        rested = self.mistakes.probability if self.mistakes else 0.0
        return rested + (fatigue * self.fatigue.mistakes if self.fatigue else 0.0)

    def time_factor(self, fatigue: float) -> float:
        return self.step_time_scale * (1 + (fatigue * self.fatigue.slowdown if self.fatigue else 0.0))


class Stream(Spec):
    deadline: PositiveDuration | None = None
    """From a frame's capture to its answer. The default is the objective's flawless bound, which also holds
    where it is stated and shorter."""


def _check_chunk(seconds: float) -> None:
    if seconds < 0.01:
        raise ValueError("a chunk of speech is at least 10ms long")


class Interrupt(Spec):
    probability: Percent
    """The chance that a user cuts a reply short. A request that is still under way is cancelled."""
    after: PositiveDuration = 2.0
    """How long after the reply's first content."""


READING_PACE = 238.0
"""Words a minute, for silent reading in English. Brysbaert, Journal of Memory and Language, 2019."""


class Conversation(Spec):
    words_per_minute: float = Field(default=READING_PACE, ge=10, le=1e9)
    """How fast a user takes in a reply. The default is that of silent reading; reading aloud is 183."""
    think_time: Duration = 3.0
    """The mean time from the end of reading to the next question."""
    interrupt: Interrupt | None = None
    """Without it, users hear every reply out."""
    speech_chunk: Annotated[PositiveDuration | None, checked_by(_check_chunk)] = None
    """Uploads speech while it is spoken, in chunks of this length. Without it, it is uploaded at its end."""
    cache_bust: bool = True
    """Begins each conversation with a random tag, so that no prefix cache knows it from another user or an
    earlier run. A shared system prompt stays before the tag."""


class Custom(Spec):
    import_: ImportPath = Field(alias="import")
    """Your own subclass of cloudletbench.users.UserModel, as package.module:Class."""
    parameters: KubernetesObject | None = None
    """Passed to its constructor as keyword arguments."""
    image: Text | None = None
    """An image derived from the emulator's, in which it can be imported. Local runs ignore it."""
    step_timeout: PositiveDuration = 120.0
    """A user who spends this long in one step gives up, so that a run has an end."""


class ModelChoice(Spec):
    rules = (exactly_one("stoic", "human", "stream", "conversation", "custom"),)

    stoic: Stoic | None = None
    """EdgeDroid's patient user, who plays the trace as recorded and ignores negative feedback."""
    human: Human | None = None
    """EdgeDroid 2.0's user, who takes a random time for each step, and longer after slow feedback."""
    stream: Stream | None = None
    """A user with no task, who sends frames whatever the backend does. Each frame has a deadline."""
    conversation: Conversation | None = None
    """A person who asks, reads or listens to the reply, thinks, and asks again. It is the default for a
    TraceSet of conversations."""
    custom: Custom | None = None
    """A model of your own."""
