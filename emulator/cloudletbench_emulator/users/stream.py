"""A user with no task: an open loop, in which nothing that the backend does changes what is planned."""

import math
from collections.abc import Callable

from cloudletbench.results.samples import Feedback, FrameOutcome, TaskOutcome
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.recorder import View
from cloudletbench_emulator.users.flow import Device, Flow
from cloudletbench_emulator.users.playlist import Playlist
from cloudletbench_emulator.users.sampling import SLACK


class Reel:
    """One user's camera. It outlives their connections, so that the frames of an outage are missed."""

    def __init__(self, device: Device, playlist: Playlist, *, start: float) -> None:
        """`start` is the user's, in seconds from the run's."""
        self._playlist = playlist
        self._sampler = device.sampler
        self._period = 1 / device.fps
        self._start = start
        self._zero = self._first_capture = math.nan
        self._taken = 0
        self._due = 0.0
        self.next_capture = math.inf
        self.has_ended = False

    def begin(self, at: float) -> None:
        if math.isnan(self._zero):
            self._zero = at - self._start

    def switch_on(self, first_capture: float) -> None:
        if self.next_capture == math.inf:
            self._first_capture = self.next_capture = first_capture

    def take(self) -> View | None:
        """The frame at `next_capture`, if it is planned."""
        shown = self._playlist(self._taken, self.next_capture - self._zero)
        elapsed = self._taken * self._period
        self._taken += 1
        self.next_capture = self._first_capture + self._taken * self._period
        if shown is None:
            self.has_ended = True
            return None
        if self._sampler is not None:
            if elapsed < self._due:
                return None
            self._due = self._sampler.after(elapsed) - SLACK
        return shown[0], shown[1], 0, shown[0]


class Stream(Flow):
    def __init__(
        self, device: Device, trace: Trace, reel: Reel, *, number: int, on_end: Callable[[TaskOutcome], None]
    ) -> None:
        super().__init__(device, number=number, on_end=on_end)
        self._steps = trace.steps
        self._reel = reel
        self._stops_at = math.inf
        self._is_filming = False
        self._step_shown = 0

    def begin(self, at: float) -> None:
        super().begin(at)
        self._reel.begin(at)

    def start_camera(self, first_capture: float) -> None:
        if self._outcome is None:
            self._reel.switch_on(first_capture)
            self._miss_until(first_capture - self._period / 2)
            self._is_filming = True
            super().start_camera(self._reel.next_capture)

    def stop(self, at: float) -> None:
        # A frame that waits for a token keeps its chance until the camera would have replaced it.
        self._stops_at = at
        if not self._is_filming:
            self._conclude(TaskOutcome.STOPPED, at)

    def _capture(self, at: float) -> None:
        if self._outcome is not None:
            return
        reel = self._reel
        view = reel.take() if at < self._stops_at else None
        if at >= self._stops_at or reel.has_ended:
            self._pass_steps(len(self._steps) if reel.has_ended else 0)
            self._conclude(TaskOutcome.FINISHED, min(at, self._stops_at))
            return
        if view is not None:
            if view[0] != self._step_shown:
                self._pass_steps(view[0] if view[0] > self._step_shown else len(self._steps))
                self._step_shown = view[0]
            self._offer(view, self._steps[view[0]][view[1]], at)
        self._timers.call_at(reel.next_capture, self._capture)

    def _pass_steps(self, steps: int) -> None:
        if steps > self._steps_done:
            self._recorder.steps_completed[self._user] += steps - self._steps_done
            self._steps_done = steps

    def _hear(
        self,
        frame_id: int,
        feedback: Feedback,
        step: int | None,
        view: View | None,
        captured: float,
        at: float,
    ) -> None:
        """Feedback changes nothing."""

    def _record_end(self, outcome: TaskOutcome, started: float, ended: float) -> None:
        self._miss_until(ended)
        super()._record_end(outcome, started, ended)

    def _miss_until(self, time: float) -> None:
        reel = self._reel
        while (captured := reel.next_capture) < time and not reel.has_ended:
            if (view := reel.take()) is not None:
                self._record_unanswered(view, captured, math.nan, math.nan, 0, FrameOutcome.SKIPPED)
