"""A user with no task: an open loop, in which nothing that the backend does changes what is planned."""

import bisect
import functools
import itertools
import math
import random
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.resources.domains import Transition
from cloudletbench.resources.trace_info import StreamOrder
from cloudletbench.results.samples import FrameOutcome, TaskOutcome
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.recorder import View
from cloudletbench_emulator.users.flow import SLACK, Device, Flow, OnEnd


@dataclass(eq=False, repr=False)
class DomainFrameOrder:
    """Each user walks through a domain's images in the stream's order, from a place of their own.

    If all began at one image, a backend would get batches of copies, which ruin batch statistics.
    """

    trace: Trace
    clock: DomainClock
    user: int
    users: int
    seed: int
    looped: bool
    orders: Sequence[StreamOrder] | None = None
    transition: Transition | None = None
    overlap: float | None = None

    def __post_init__(self) -> None:
        self._lengths = [len(images) for images in self.trace.steps]
        self._share = self.user / self.users
        self._walks: dict[int, _Walk] = {}
        self.current = 0
        """The domain whose period the last frame fell in. Interleaved, the frame may show another."""
        self._random = (
            random.Random(derive_seed(self.seed, "transition", self.user)) if self.transition else None
        )

    def __call__(self, taken: int, seconds: float) -> tuple[int, int] | None:
        period = self.clock.periods_before(seconds)
        if period >= self.clock.domains and not self.looped:
            return None
        self.current = period % self.clock.domains
        if self._random:
            period = self._interleaved(period, seconds, self._random.random())
        domain = period % self.clock.domains
        walk = self._walks.get(domain)
        if walk is None or walk.period != period:
            walk = self._walks[domain] = self._walk(period, domain)
        return domain, walk.order[next(walk.places) % len(walk.order)]

    def _interleaved(self, period: int, seconds: float, chance: float) -> int:
        """The period whose domain this frame shows."""
        count = self.clock.domains
        if self.transition == "mixed":
            return period - period % count + int(chance * count)
        near = self.clock.periods_before(seconds + (chance - 0.5) * (self.overlap or 0) * self.clock.period)
        return near if self.looped else min(near, count - 1)

    def _walk(self, period: int, domain: int) -> "_Walk":
        length = self._lengths[domain]
        # Evenly apart, so that no image comes twice before all have come once.
        first = random.Random(derive_seed(self.seed, "domain", period)).randrange(length)
        is_shuffled = self.orders and self.orders[domain] == "shuffled"
        order = _shuffled(length, derive_seed(self.seed, "order", period)) if is_shuffled else range(length)
        return _Walk(period, order, itertools.count(first + math.floor(self._share * length)))


class _Walk(NamedTuple):
    period: int
    order: Sequence[int]
    places: Iterator[int]


@functools.lru_cache(maxsize=128)
def _shuffled(length: int, seed: int) -> Sequence[int]:
    """One for all users, who may be amid many domains at once."""
    return array("I", random.Random(seed).sample(range(length), length))


FrameOrder = Callable[[int, float], tuple[int, int] | None]
"""Gives a step of the main route and its frame, both from 0, or None once the stream is over.

It is told how many frames the user's camera has taken before this one, and the seconds since the run's start.
It is asked once for each frame of the camera, in order, whether that frame is then sent or not.
"""


def in_order(trace: Trace, *, looped: bool) -> FrameOrder:
    """It keeps nothing of any user, so all can share it."""
    starts = list(itertools.accumulate(map(len, trace.steps), initial=0))
    total = starts[-1]

    def frame_at(taken: int, _: float) -> tuple[int, int] | None:
        if taken >= total and not looped:
            return None
        place = taken % total
        step = bisect.bisect_right(starts, place) - 1
        return step, place - starts[step]

    return frame_at


class StreamCamera:
    """One user's camera. It outlives their connections, so that the frames of an outage are missed."""

    def __init__(self, device: Device, order: FrameOrder, *, start: float) -> None:
        """`start` is the user's, in seconds from the run's."""
        self._order = order
        self._sampler = device.sampler
        self._record_unwanted = functools.partial(device.recorder.capture, device.user)
        self._period = 1 / device.fps
        self._start = start
        self._zero = self._first_capture = math.nan
        self._taken = 0
        self._due = 0.0
        self.next_capture = math.inf
        self.has_ended = False
        self.step = 0
        """How far the stream has come."""

    def begin(self, at: float) -> None:
        if math.isnan(self._zero):
            self._zero = at - self._start

    def switch_on(self, first_capture: float) -> None:
        if self.next_capture == math.inf:
            self._first_capture = self.next_capture = first_capture

    def capture(self) -> View | None:
        """The frame at `next_capture`, if it is planned."""
        shown = self._order(self._taken, self.next_capture - self._zero)
        elapsed, captured = self._taken * self._period, self.next_capture
        self._taken += 1
        self.next_capture = self._first_capture + self._taken * self._period
        if shown is None:
            self.has_ended = True
            return None
        self.step = self._order.current if isinstance(self._order, DomainFrameOrder) else shown[0]
        view = shown[0], shown[1], 0, shown[0]
        if self._sampler is not None:
            if elapsed < self._due:
                self._record_unwanted(view, captured)
                return None
            self._due = self._sampler.after(elapsed) - SLACK
        return view


class Stream(Flow):
    def __init__(
        self, device: Device, trace: Trace, camera: StreamCamera, number: int, on_end: OnEnd
    ) -> None:
        super().__init__(device, number, on_end)
        self._steps = trace.steps
        self._camera = camera
        self._stops_at = math.inf
        self._is_capturing = False
        self._step_shown: int | None = None
        self._first_step = 0

    def begin(self, at: float) -> None:
        super().begin(at)
        self._camera.begin(at)

    def start_camera(self, first_capture: float) -> None:
        if self._outcome is None:
            self._camera.switch_on(first_capture)
            self._miss_until(first_capture - self._period / 2)
            self._is_capturing = True
            super().start_camera(self._camera.next_capture)

    def stop(self, at: float) -> None:
        # A frame that waits for a token keeps its chance until the camera would have replaced it.
        self._stops_at = at
        if not self._is_capturing:
            self._conclude(TaskOutcome.STOPPED, at)

    def _capture(self, at: float) -> None:
        if self._outcome is not None:
            return
        camera = self._camera
        view = camera.capture() if at < self._stops_at else None
        if at >= self._stops_at or camera.has_ended:
            self._pass_steps(len(self._steps) if camera.has_ended else 0)
            self._conclude(TaskOutcome.FINISHED, min(at, self._stops_at))
            return
        if view is not None:
            if (step := camera.step) != self._step_shown:
                if self._step_shown is None:  # It may begin in the middle of the trace.
                    self._first_step = step
                else:
                    self._pass_steps(step if step > self._step_shown else len(self._steps))
                self._step_shown = step
            self._offer(view, self._steps[view[0]][view[1]], at)
        self._timers.call_at(camera.next_capture, self._capture)

    def _pass_steps(self, steps: int) -> None:
        if (steps := steps - self._first_step) > self._steps_done:
            self._recorder.steps_completed[self._user] += steps - self._steps_done
            self._steps_done = steps

    def _record_end(self, outcome: TaskOutcome, started: float, ended: float) -> None:
        self._miss_until(ended)
        super()._record_end(outcome, started, ended)

    def _miss_until(self, time: float) -> None:
        camera = self._camera
        while (captured := camera.next_capture) < time and not camera.has_ended:
            if (view := camera.capture()) is not None:
                self._record_unanswered(view, captured, math.nan, math.nan, 0, FrameOutcome.SKIPPED)
