"""One try at the task: a user model in front of the camera, led from step to step by the backend."""

import math
from collections.abc import Callable, Sequence

from cloudletbench.results.samples import ClipKind, Feedback, TaskOutcome
from cloudletbench.traces.trace import Clip, Frame, Trace
from cloudletbench.users.model import UserModel, finishing_frame
from cloudletbench_emulator.recorder import View
from cloudletbench_emulator.users.flow import Device, Flow
from cloudletbench_emulator.users.sampling import SLACK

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
        self,
        device: Device,
        indexed: IndexedTrace,
        slot: ModelSlot,
        *,
        number: int,
        on_end: Callable[[TaskOutcome], None],
    ) -> None:
        super().__init__(device, number=number, on_end=on_end)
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

    def _on_feedback(
        self,
        frame_id: int,
        feedback: Feedback,
        step: int | None,
        view: View | None,
        captured: float,
        at: float,
    ) -> None:
        if feedback == Feedback.POSITIVE:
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
