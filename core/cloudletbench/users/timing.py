"""EdgeDroid 2.0's timing model: the time for a step, given the delays that the person has just met."""

import bisect
import functools
import math
from collections import deque
from importlib import resources

import yaml

from cloudletbench.resources.user_models import Human, StepTime, Timing

HIGH_NEUROTICISM = 0.5
SHIPPED = "edgedroid2.yaml"


@functools.cache
def shipped_timing() -> Timing:
    written = yaml.safe_load(resources.files(__package__).joinpath(SHIPPED).read_text(encoding="utf-8"))
    return Timing.parse(written["spec"]["model"]["human"]["timing"])


def timing_of(human: Human) -> Timing:
    return human.timing or shipped_timing()


@functools.cache
def _weights(memory: int, decay: float) -> list[float]:
    weights = [math.exp(-decay * age) for age in range(memory)]
    return [weight / sum(weights) for weight in weights]


class RollingDelay:
    """A weighted mean of the latest times-to-feedback. The first stands in for those before it."""

    def __init__(self, *, memory: int, decay: float) -> None:
        self._weights = _weights(memory, decay)
        self._latest: deque[float] = deque(maxlen=memory)
        self.seconds = 0.0

    def add(self, time_to_feedback: float) -> None:
        self._latest.extendleft([time_to_feedback] * (1 if self._latest else len(self._weights)))
        self.seconds = sum(weight * time for weight, time in zip(self._weights, self._latest, strict=True))


def step_time(timing: Timing, rolling_delay: float, *, is_high: bool) -> StepTime:
    level = timing.levels[bisect.bisect_left(timing.edges, rolling_delay)]
    return level.high if is_high else level.low


def share_of_high(human: Human) -> float:
    """The chance that one of these users has high neuroticism."""
    if human.neuroticism is None:
        return timing_of(human).high_share
    return float(human.neuroticism >= HIGH_NEUROTICISM)
