"""Stands between the emulator and a model that someone else wrote."""

import operator
import traceback
from collections.abc import Callable
from random import Random
from typing import TypeVar

from cloudletbench.errors import RunError
from cloudletbench.resources.user_models import Custom
from cloudletbench.users import Clip, Shot, Step, User, UserModel
from cloudletbench.users.model import build_custom_model
from cloudletbench_emulator.timers import Timers

T = TypeVar("T")


class CustomUser(UserModel):
    """A fault of the model fails the run, and names the model. It is never put down to the backend."""

    def __init__(self, user: User, settings: Custom, timers: Timers) -> None:
        super().__init__(user)
        self._settings = settings
        self._timers = timers
        self._model = build_custom_model(settings, user)

    def begin_step(self, step: Step, random: Random, now: float) -> None:
        self._clips = {step, *(clip for each in step.mistakes for clip in (each.wrong, each.correction))}
        self._gives_up_at = now + self._settings.step_timeout
        self._ask(lambda: self._model.begin_step(step, random, now), None)

    def look(self, now: float) -> Shot | None:
        if now > self._gives_up_at:
            return None
        return self._ask(lambda: self._checked(self._model.look(now)), None)

    def on_feedback(self, *, positive: bool, time_to_feedback: float, now: float) -> None:
        model = self._model
        self._ask(
            lambda: model.on_feedback(positive=positive, time_to_feedback=time_to_feedback, now=now), None
        )
        self.has_had_enough = self._ask(lambda: bool(model.has_had_enough), False)

    def choose(self, ways: int, random: Random) -> int:
        return self._ask(lambda: _index("choose", "way", self._model.choose(ways, random), ways), 0)

    def expected_seconds(self, clip: Clip) -> float:
        return self._ask(lambda: max(0.0, float(self._model.expected_seconds(clip))), 0.0)

    def finished_at(self, now: float) -> float:
        return self._ask(lambda: min(now, float(self._model.finished_at(now))), now)

    def _checked(self, shot: Shot | None) -> Shot | None:
        if shot is None:
            return None
        if not (isinstance(shot, tuple) and len(shot) == 3 and shot[0] in self._clips):
            raise ValueError("look must give None or (clip, frame, replay), with a clip of the current step")
        clip, frame, replay = shot
        return clip, _index("look", "frame", frame, len(clip.frames)), _index("look", "replay", replay, 1001)

    def _ask(self, question: Callable[[], T], meanwhile: T) -> T:
        try:
            return question()
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = "" if place.filename == __file__ else f" at {place.filename}:{place.lineno}"
            failure = RunError(f"the user model {self._settings.import_} failed{where}: {error!r}")

        def fail(_: float) -> None:
            raise failure

        # From a timer, since a transport would take it for a fault of its connection.
        self._timers.call_at(self._timers.now(), fail)
        return meanwhile


def _index(method: str, noun: str, value: int, count: int) -> int:
    if not 0 <= (index := operator.index(value)) < count:
        raise ValueError(f"{method} gave {noun} {index}, which is not from 0 to {count - 1}")
    return index
