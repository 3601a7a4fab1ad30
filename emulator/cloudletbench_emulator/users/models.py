"""The built-in user models, and the wrapper around one that someone else wrote."""

import operator
import traceback
from collections.abc import Callable
from random import Random
from typing import TypeVar

from cloudletbench.errors import RunError
from cloudletbench.resources.user_models import Custom, Human, Stoic
from cloudletbench.users import Clip, Shot, Step, User, UserModel
from cloudletbench.users.model import build_custom_model, finishing_frame
from cloudletbench.users.timing import RollingDelay, share_of_high, step_time, timing_of
from cloudletbench_emulator.timers import Timers


class StoicUser(UserModel):
    """EdgeDroid's patient user, who plays each step as it was recorded."""

    def __init__(self, user: User, settings: Stoic) -> None:
        super().__init__(user)
        self._rewind_frames = max(1, round(settings.rewind * user.fps))
        self._max_replays = settings.max_replays

    def begin_step(self, step: Step, random: Random, now: float) -> None:
        self._step, self._length = step, len(step.frames)
        self._frame = self._replay = 0

    def look(self, now: float) -> Shot | None:
        frame = self._frame
        if frame == self._length:
            if self._replay == self._max_replays:
                return None
            self._replay += 1
            frame = max(0, frame - self._rewind_frames)
        self._frame = frame + 1
        return self._step, frame, self._replay


_Variates = tuple[float, float]
"""A standard normal and a standard exponential number, from which a step's time is made."""


class HumanUser(UserModel):
    """EdgeDroid 2.0's user, who slows down after slow feedback, and who may err, tire and leave."""

    def __init__(self, user: User, settings: Human) -> None:
        super().__init__(user)
        self._settings = settings
        self._timing = timing = timing_of(settings)
        self._is_high = user.random("neuroticism").random() < share_of_high(settings)
        self._delay = RollingDelay(memory=timing.memory, decay=timing.decay)
        self._arrived_at: float | None = None
        self._bad_in_a_row = 0
        self._correction: tuple[Clip, _Variates] | None = None

    def begin_step(self, step: Step, random: Random, now: float) -> None:
        if self._arrived_at is None:
            self._arrived_at = now
        # All are drawn whether needed or not, so that a change of one setting leaves the other draws alone.
        variates, correction_variates = _draw_variates(random), _draw_variates(random)
        errs = random.random() < self._settings.chance_of_mistake(self._fatigue(now))
        if errs and step.mistakes:
            mistake = random.choice(step.mistakes)
            self._correction = mistake.correction, correction_variates
            self._begin_work(mistake.wrong, variates, now)
        else:
            self._correction = None
            self._begin_work(step, variates, now)

    def look(self, now: float) -> Shot | None:
        key = self._key_frame
        if now < self._finished:
            progress = (now - self._started) / (self._finished - self._started)
            return self._clip, min(max(0, int(progress * key)), key - 1), 0
        waited = now - self._finished
        replay = int(waited / self._settings.patience)
        if replay > self._settings.max_replays:
            return None
        return self._clip, key + int(waited * self.user.fps) % (len(self._clip.frames) - key), replay

    def on_feedback(self, *, positive: bool, time_to_feedback: float, now: float) -> None:
        if not positive and self._correction is None:
            return  # The work is right, whatever the backend says.
        self._delay.add(time_to_feedback)
        if abandon := self._settings.abandon:
            self._bad_in_a_row = self._bad_in_a_row + 1 if time_to_feedback > abandon.above else 0
            self.has_had_enough = self._bad_in_a_row >= abandon.times
        correction, self._correction = self._correction, None
        if correction and not positive:
            self._begin_work(*correction, now)

    def expected_seconds(self, clip: Clip) -> float:
        return self._expected

    def finished_at(self, now: float) -> float:
        return self._finished

    def _begin_work(self, clip: Clip, variates: _Variates, now: float) -> None:
        time = step_time(self._timing, self._delay.seconds, is_high=self._is_high)
        factor = self._settings.time_factor(self._fatigue(now))
        seconds = min(max(0.0, time.mu + time.sigma * variates[0] + time.tau * variates[1]), time.longest)
        self._clip, self._key_frame = clip, finishing_frame(clip)
        self._started, self._finished, self._expected = now, now + factor * seconds, factor * time.mean

    def _fatigue(self, now: float) -> float:
        fatigue = self._settings.fatigue
        if fatigue is None or self._arrived_at is None:
            return 0.0
        return min(1.0, (now - self._arrived_at) / fatigue.after)


def _draw_variates(random: Random) -> _Variates:
    return random.normalvariate(0, 1), random.expovariate(1)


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
        self._guarded(lambda: self._model.begin_step(step, random, now), None)

    def look(self, now: float) -> Shot | None:
        if now > self._gives_up_at:
            return None
        return self._guarded(lambda: self._checked(self._model.look(now)), None)

    def on_feedback(self, *, positive: bool, time_to_feedback: float, now: float) -> None:
        model = self._model
        self._guarded(
            lambda: model.on_feedback(positive=positive, time_to_feedback=time_to_feedback, now=now), None
        )
        self.has_had_enough = self._guarded(lambda: bool(model.has_had_enough), False)

    def choose(self, ways: int, random: Random) -> int:
        return self._guarded(lambda: _index("choose", "way", self._model.choose(ways, random), ways), 0)

    def expected_seconds(self, clip: Clip) -> float:
        return self._guarded(lambda: max(0.0, float(self._model.expected_seconds(clip))), 0.0)

    def finished_at(self, now: float) -> float:
        return self._guarded(lambda: min(now, float(self._model.finished_at(now))), now)

    def _checked(self, shot: Shot | None) -> Shot | None:
        if shot is None:
            return None
        if not (isinstance(shot, tuple) and len(shot) == 3 and shot[0] in self._clips):
            raise ValueError("look must give None or (clip, frame, replay), with a clip of the current step")
        clip, frame, replay = shot
        return clip, _index("look", "frame", frame, len(clip.frames)), _index("look", "replay", replay, 1001)

    def _guarded(self, call: Callable[[], T], fallback: T) -> T:
        try:
            return call()
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = "" if place.filename == __file__ else f" at {place.filename}:{place.lineno}"
            failure = RunError(f"the user model {self._settings.import_} failed{where}: {error!r}")

        def fail(_: float) -> None:
            raise failure

        # From a timer, since a transport would take it for a fault of its connection.
        self._timers.call_at(self._timers.now(), fail)
        return fallback


def _index(method: str, noun: str, value: int, count: int) -> int:
    if not 0 <= (index := operator.index(value)) < count:
        raise ValueError(f"{method} gave {noun} {index}, which is not from 0 to {count - 1}")
    return index
