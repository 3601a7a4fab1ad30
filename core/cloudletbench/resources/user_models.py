"""The kinds of emulated user."""

from pydantic import Field

from cloudletbench.resources.base import ImportPath, KubernetesObject, Spec, Text, exactly_one
from cloudletbench.resources.timing import Timing
from cloudletbench.units import Percent, PositiveDuration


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
    rules = (exactly_one("stoic", "human", "stream", "custom"),)

    stoic: Stoic | None = None
    """EdgeDroid's patient user, who plays the trace as recorded and ignores negative feedback."""
    human: Human | None = None
    """EdgeDroid 2.0's user, who takes a random time for each step, and longer after slow feedback."""
    stream: Stream | None = None
    """A user with no task, who sends frames whatever the backend does. Each frame has a deadline."""
    custom: Custom | None = None
    """A model of your own."""
