"""One try at the task: a user model in front of the camera, led from step to step by the backend."""

import math
import operator
import traceback
from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

from cloudletbench.errors import RunError
from cloudletbench.resources.user_models import Custom, Human, Stoic
from cloudletbench.results.samples import ClipKind, Feedback, TaskOutcome
from cloudletbench.traces.trace import Clip, Frame, Step, Trace
from cloudletbench.users.model import Shot, User, UserModel, build_custom_model, finishing_frame
from cloudletbench.users.timing import RollingDelay, share_of_high, step_time, timing_of
from cloudletbench_emulator.recorder import View
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Reply
from cloudletbench_emulator.users.flow import SLACK, Device, Flow, OnEnd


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


Steps = Sequence[Sequence[Frame]]

_NEVER = math.inf


class IndexedTrace:
    """A trace, with the number and the kind of each of its clips."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        mistakes = [mistake for step in trace.all_steps() for mistake in step.mistakes]
        self.kinds = {mistake.wrong: ClipKind.MISTAKE for mistake in mistakes}
        self.kinds |= {mistake.correction: ClipKind.CORRECTION for mistake in mistakes}
        self.numbers = {clip: number for number, clip in enumerate(trace.clips())}


class ModelSlot:
    """Who sits in a seat. One who abandons the task is replaced, so that the load stays the same."""

    def __init__(self, new_model: Callable[[], UserModel]) -> None:
        self._new_model = new_model
        self.model = new_model()

    def replace(self) -> None:
        self.model = self._new_model()


class Task(Flow):
    def __init__(
        self, device: Device, indexed: IndexedTrace, slot: ModelSlot, number: int, on_end: OnEnd
    ) -> None:
        super().__init__(device, number, on_end)
        self._indexed = indexed
        self._slot = slot
        self._model = slot.model
        if self._sampler is not None and self._sampler.waits_for_finish:
            self._tokens = 1
        self._clip: Clip | None = None
        self._clip_number = self._replay = 0
        self._last_id_of_previous_step = self._last_id_of_previous_clip = 0
        self._is_clip_open = False
        self._instructed = 0.0
        """When the user learnt what to do next."""
        self._finished = _NEVER
        self._finishing_frame: float = _NEVER
        self._due = -_NEVER
        """When the sampler wants the next frame."""

    def begin(self, at: float) -> None:
        super().begin(at)
        model, trace = self._model, self._indexed.trace
        self._route = trace.main_route
        if trace.branches:
            random = model.user.random("route", self._number)
            self._route = trace.route(lambda ways: model.choose(ways, random))
        self._begin_step(at)

    def _begin_step(self, at: float) -> None:
        self._clip, self._instructed, self._finished = None, at, _NEVER
        random = self._model.user.random("step", self._number, self._steps_done)
        self._model.begin_step(self._route[self._steps_done], random, at)

    def _capture(self, at: float) -> None:
        if self._outcome is not None:
            return
        shot = self._model.look(at)
        if shot is not None:
            clip, frame, replay = shot
            if clip is not self._clip:
                self._enter(clip, at)
            self._replay = replay
            if frame >= self._finishing_frame:
                self._note_finish(at)
            # A frame that waits for a token gives way to a newer one, wanted or not.
            if at >= self._due or self._waiting is not None:
                if self._sampler is not None:
                    self._due = self._instructed + self._sampler.after(max(0, at - self._instructed)) - SLACK
                self._offer((self._steps_done, frame, replay, self._clip_number), clip.frames[frame], at)
            elif self._recorder.keeps_captures:
                self._recorder.capture(self._user, (self._steps_done, frame, replay, self._clip_number), at)
        elif not self._in_flight:  # Until then, the last frames may yet bring feedback.
            self._conclude(TaskOutcome.GAVE_UP, at)
            return
        self._timers.call_at(at + self._period, self._capture)

    def _enter(self, clip: Clip, at: float) -> None:
        if self._is_clip_open:  # The user turned to something else unasked.
            self._close_clip(Feedback.NONE, at)
        self._clip, self._clip_number, self._is_clip_open = clip, self._indexed.numbers[clip], True
        self._finishing_frame, self._finished = finishing_frame(clip), _NEVER
        self._last_id_of_previous_clip = self._last_frame_id
        if (sampler := self._sampler) is not None:
            first = _NEVER if sampler.waits_for_finish else sampler.begin(self._model.expected_seconds(clip))
            self._due = self._instructed + first - SLACK

    def _note_finish(self, at: float) -> None:
        self._finishing_frame, self._finished = _NEVER, self._model.finished_at(at)
        if self._due == _NEVER:
            self._due = at

    def _on_feedback(self, reply: Reply, view: View | None, captured: float, at: float) -> None:
        frame_id, step = reply.frame_id, reply.step
        if reply.feedback == Feedback.POSITIVE:
            if step is None:
                step = self._steps_done + (frame_id > self._last_id_of_previous_step)
            if (step := min(step, len(self._route))) > self._steps_done:
                self._advance(step, self._frames_early(frame_id, view, captured, step), captured, at)
        elif self._clip is not None and frame_id > self._last_id_of_previous_clip:
            self._on_correction(captured, at)
        if self._model.has_had_enough and self._outcome is None:
            self._conclude(TaskOutcome.ABANDONED, at)

    def _frames_early(self, frame_id: int, view: View | None, captured: float, steps_done: int) -> float:
        """How much work the user had left to do, if this frame is said to show that many steps done."""
        if self._clip is None or self._clip.key_frame is None or view is None:
            return math.nan
        passed_over = sum(
            finishing_frame(step) + 1 for step in self._route[self._steps_done + 1 : steps_done]
        )
        if captured >= self._finished:
            return passed_over
        shown = view[1] if frame_id > self._last_id_of_previous_clip else 0
        return passed_over + max(0, self._clip.key_frame - shown)

    def _advance(self, steps_done: int, frames_early: float, captured: float, at: float) -> None:
        # The backend may see that the work is done a little before the key frame.
        self._finished = min(self._finished, captured)
        self._model.on_feedback(positive=True, time_to_feedback=at - self._finished, now=at)
        self._close_clip(Feedback.POSITIVE, at, frames_early)
        self._recorder.steps_completed[self._user] += steps_done - self._steps_done
        self._steps_done, self._last_id_of_previous_step = steps_done, self._last_frame_id
        self._skip_waiting()
        if steps_done == len(self._route):
            self._conclude(TaskOutcome.FINISHED, at)
        else:
            self._begin_step(at)

    def _on_correction(self, captured: float, at: float) -> None:
        finished = min(self._finished, captured)
        self._model.on_feedback(positive=False, time_to_feedback=at - finished, now=at)
        if self._is_clip_open and self._kind() is ClipKind.MISTAKE:
            self._finished = finished
            self._close_clip(Feedback.NEGATIVE, at)
            self._skip_waiting()

    def _kind(self) -> ClipKind:
        assert self._clip is not None
        return self._indexed.kinds.get(self._clip, ClipKind.STEP)

    def _close_clip(self, feedback: Feedback, at: float, frames_early: float = math.nan) -> None:
        if self._is_clip_open and self._clip is not None:
            is_known = self._clip.key_frame is not None and self._finished != _NEVER
            self._recorder.step(
                self._user,
                self._number,
                step=self._steps_done,
                clip=self._clip_number,
                kind=self._kind(),
                started=self._instructed,
                finished=self._finished if is_known else math.nan,
                ended=at,
                replays=self._replay,
                feedback=feedback,
                key_frame=math.nan if self._clip.key_frame is None else self._clip.key_frame,
                frames_early=frames_early,
            )
        self._is_clip_open, self._instructed = False, at

    def _record_end(self, outcome: TaskOutcome, started: float, ended: float) -> None:
        self._close_clip(Feedback.NONE, ended)
        super()._record_end(outcome, started, ended)
        if outcome is TaskOutcome.ABANDONED:
            self._slot.replace()
