"""The frames of one connection: when each is wanted, tokens, time-outs, and a row for each frame."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.resources.sampling import Aperiodic, Energy
from cloudletbench.resources.user_models import READING_PACE
from cloudletbench.results.samples import FrameOutcome, TaskOutcome
from cloudletbench.traces.trace import Frame
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.recorder import NOT_GENERATED, Recorder, View
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Part, Reply
from cloudletbench_emulator.users.reading import ChunkSize, Reading

SLACK = 1e-6
"""A frame this much before its time still counts, or the sum of the camera's periods would lose frames."""

# For a Rayleigh-distributed step of scale s, the mean wait is w where a/b = 1.9 w^2 / s.
_WAIT_FACTOR = 1.9
_NEWEST_WEIGHT = 0.2


class Sampler:
    """Wants every frame. Times are seconds from the start of the step."""

    waits_for_finish = False
    """Whether nothing is sent until the step is finished."""

    def begin(self, expected_seconds: float) -> float:
        """When the first frame of a step is wanted."""
        return 0.0

    def after(self, elapsed: float) -> float:
        """When the next is wanted, now that one has been taken."""
        return elapsed

    def observe(self, network_seconds: float) -> None:
        """What a frame and its reply spent on their way."""


class _Ideal(Sampler):
    waits_for_finish = True


@dataclass
class _Hold(Sampler):
    seconds: float

    def begin(self, expected_seconds: float) -> float:
        return self.seconds


class _Periodic(_Hold):
    def after(self, elapsed: float) -> float:
        return (math.floor((elapsed + 2 * SLACK) / self.seconds) + 1) * self.seconds


class _Aperiodic(Sampler):
    """Sample n is at (3 s sqrt(a / 2b) n)^(2/3): a is the cost of a sample, and b that of a second's wait."""

    def __init__(self, settings: Aperiodic, energy: Energy) -> None:
        self._mean_wait = settings.mean_wait
        self._extra_power = energy.communication_watts / energy.idle_watts - 1
        self._network_seconds: float | None = None
        self._scale = 0.0

    def begin(self, expected_seconds: float) -> float:
        self._scale = math.sqrt(2 / math.pi) * expected_seconds
        return self.after(0.0)

    def after(self, elapsed: float) -> float:
        spacing = self._spacing()
        if spacing <= 0:  # As before the first reply, when the cost of a sample is not known.
            return elapsed
        return math.pow((math.floor(math.pow(elapsed + 2 * SLACK, 1.5) / spacing) + 1) * spacing, 2 / 3)

    def observe(self, network_seconds: float) -> None:
        before = network_seconds if self._network_seconds is None else self._network_seconds
        self._network_seconds = before + _NEWEST_WEIGHT * (network_seconds - before)

    def _spacing(self) -> float:
        if self._mean_wait is not None:
            return 3 * self._mean_wait * math.sqrt(_WAIT_FACTOR * self._scale / 2)
        return 3 * self._scale * math.sqrt(max(0.0, self._network_seconds or 0) * self._extra_power / 2)


def sampler_for(group: ResolvedGroup) -> Sampler | None:
    """A new one for each user. None is greedy, which then costs nothing."""
    sampling = group.sampling
    if sampling.periodic:
        return _Periodic(sampling.periodic.interval)
    if sampling.hold:
        return _Hold(sampling.hold.time)
    if sampling.aperiodic:
        return _Aperiodic(sampling.aperiodic, group.energy)
    return _Ideal() if sampling.ideal else None


OnEnd = Callable[[TaskOutcome], None]
_Captured = tuple[View, Frame, float]
_InFlight = tuple[View, float, float, float, int]
"""A frame's view; when it was captured, planned and sent; and its size."""

_NAN = math.nan
_ANSWERED = FrameOutcome.ANSWERED


@dataclass(frozen=True)
class Device:
    """What a user keeps from one connection to the next."""

    user: int
    group: ResolvedGroup
    fps: float
    sampler: Sampler | None
    timers: Timers
    recorder: Recorder
    chunk_size: ChunkSize = field(default_factory=ChunkSize)


class Flow(ABC):
    """It listens to its channel, and runs on any Timers. A subclass has the camera, which never waits."""

    # With a subclass's attributes there are over 30, beyond which CPython looks them all up the slow way.
    __slots__ = (
        "_channel", "_chunk_size", "_in_flight", "_is_over", "_last_frame_id", "_last_reply", "_number",
        "_on_end", "_outcome", "_period", "_readings", "_recorder", "_sampler", "_started", "_steps_done",
        "_timeout", "_timers", "_tokens", "_user", "_waiting", "_watches_timeout", "is_connected",
    )  # fmt: skip

    def __init__(self, device: Device, number: int, on_end: OnEnd) -> None:
        self._user = device.user
        self._number = number
        self._period = 1 / device.fps
        self._tokens = device.group.tokens
        self._timeout = device.group.frame_timeout
        self._sampler = device.sampler
        self._timers = device.timers
        self._recorder = device.recorder
        self._on_end = on_end
        self._channel: Channel | None = None
        self._waiting: _Captured | None = None
        self._in_flight: dict[int, _InFlight] = {}
        self._readings: dict[int, Reading] = {}
        """Of the frames in flight whose replies come in parts."""
        self._chunk_size = device.chunk_size
        self._last_frame_id = 0
        self._steps_done = 0
        self._last_reply = _NAN
        """When one last came that answered no frame. It shows that the backend is alive."""
        self._started: float | None = None
        self._outcome: TaskOutcome | None = None
        self._watches_timeout = False
        self._is_over = False
        self.is_connected = False

    def attach(self, channel: Channel) -> None:
        self._channel = channel
        self._tokens = min(self._tokens, channel.connection.tokens or self._tokens)
        self.is_connected = True
        if self._is_over:  # It was stopped while it connected.
            channel.close()

    def begin(self, at: float) -> None:
        """The task's time runs from here, also while it connects."""
        self._started = at
        self._recorder.running[self._user] = True
        self._recorder.waiting_since[self._user] = self._waiting_since

    def _waiting_since(self) -> float | None:
        for frame in self._in_flight.values():
            return frame[3]
        return None if self.is_connected or self._outcome is not None else self._started

    def start_camera(self, first_capture: float) -> None:
        self._timers.call_at(first_capture, self._capture)

    def stop(self, at: float) -> None:
        """Sends no more, and waits for the frames in flight."""
        self._conclude(TaskOutcome.STOPPED, at)

    def abort(self, outcome: TaskOutcome) -> None:
        """Waits for nothing."""
        for frame_id in list(self._in_flight):
            self._lose(frame_id, FrameOutcome.DISCONNECTED)
        self._conclude(outcome, self._timers.now())

    def on_closed(self) -> None:
        self.is_connected = False
        if self._started is not None:
            self.abort(TaskOutcome.DISCONNECTED)

    def on_part(self, part: Part, at: float) -> None:
        if part.frame_id in self._in_flight:
            if (reading := self._readings.get(part.frame_id)) is None:
                reading = self._readings[part.frame_id] = Reading(READING_PACE)
            reading.add(part, at)

    def on_reply(self, reply: Reply, at: float) -> None:
        frame_id, outcome = reply.frame_id, reply.outcome
        frame = self._in_flight.get(frame_id)
        assert self._channel is not None
        link_lateness = self._channel.link_lateness.pop(frame_id, 0.0)
        if frame is None:
            view, captured = None, at - self._timeout  # Or earlier.
            self._last_reply = at
        else:
            view, captured, _, sent, _ = frame
            if (is_late := at - sent > self._timeout) or outcome is not _ANSWERED:
                self._last_reply = at
                self._lose(frame_id, FrameOutcome.TIMEOUT if is_late else outcome)
            else:
                generation = self._whole_reading(reply, at) if self._readings else NOT_GENERATED
                self._record_answer(reply, at, link_lateness, generation)
                if self._sampler is not None:
                    processing = reply.sent_at - reply.received_at
                    self._sampler.observe(at - sent - (0.0 if math.isnan(processing) else processing))
        # Also after a time-out: the backend has moved on, and says so only once.
        if reply.feedback and self._outcome is None and self._started is not None:
            self._on_feedback(reply, view, captured, at)
        if self._waiting is not None or self._outcome is not None:
            self._use_token(at)

    def _whole_reading(self, reply: Reply, at: float) -> bytes:
        if (reading := self._readings.pop(reply.frame_id, None)) is None:
            return NOT_GENERATED
        reply.size += reading.size
        return reading.whole(reply.generated, at, self._chunk_size)

    def _record_answer(self, reply: Reply, at: float, link_lateness: float, generation: bytes) -> None:
        view, captured, planned, sent, request_bytes = self._in_flight.pop(reply.frame_id)
        self._recorder.frame(
            self._user, self._number, view, captured, planned, sent, at, reply.received_at, reply.sent_at,
            link_lateness, request_bytes, reply.size, _ANSWERED, reply.feedback, reply.cpu_seconds,
            reply.score, _NAN, generation,
        )  # fmt: skip
        if self._recorder.replies is not None:
            self._recorder.replies.append(reply.content)

    @abstractmethod
    def _capture(self, at: float) -> None:
        """Takes one frame, and sets the timer for the next."""

    def _on_feedback(self, reply: Reply, view: View | None, captured: float, at: float) -> None:  # noqa: B027
        """On the frame that was captured then. One that had timed out has no `view`. A stream ignores it."""

    def _offer(self, view: View, image: Frame, at: float) -> None:
        if self._waiting is not None:
            self._skip_waiting()
        if len(self._in_flight) < self._tokens:
            self._send(view, image, at, at)
        else:
            self._waiting = view, image, at

    def _send(self, view: View, image: Frame, captured: float, planned: float) -> None:
        channel = self._channel
        assert channel is not None
        self._last_frame_id = frame_id = self._last_frame_id + 1
        message = channel.connection.encode(frame_id, image)
        sent = self._timers.now()
        self._in_flight[frame_id] = view, captured, planned, sent, channel.send(frame_id, message, sent)
        if not self._watches_timeout:
            self._watch_timeout()

    def _watch_timeout(self) -> None:
        """One timer for the oldest frame, rather than one for each."""
        oldest = next(iter(self._in_flight.values()), None)
        self._watches_timeout = oldest is not None
        if oldest is not None:
            self._timers.call_at(oldest[3] + self._timeout, self._expire)

    def _expire(self, at: float) -> None:
        expired = [frame_id for frame_id, frame in self._in_flight.items() if frame[3] + self._timeout <= at]
        for frame_id in expired:
            self._lose(frame_id, FrameOutcome.TIMEOUT)
        self._watch_timeout()
        if expired:
            self._use_token(at)

    def _use_token(self, at: float) -> None:
        if self._outcome is not None:
            self._end_once_drained()
        elif self._waiting is not None and len(self._in_flight) < self._tokens:
            (view, image, captured), self._waiting = self._waiting, None
            self._send(view, image, captured, max(at, captured))

    def _lose(self, frame_id: int, outcome: FrameOutcome) -> None:
        view, captured, planned, sent, size = self._in_flight.pop(frame_id)
        reading = self._readings.pop(frame_id, None)
        self._record_unanswered(
            view, captured, planned, sent, size, outcome, reading.lost() if reading else NOT_GENERATED
        )

    def _skip_waiting(self) -> None:
        if self._waiting is not None:
            (view, _, captured), self._waiting = self._waiting, None
            self._record_unanswered(view, captured, _NAN, _NAN, 0, FrameOutcome.SKIPPED)

    def _record_unanswered(
        self,
        view: View,
        captured: float,
        planned: float,
        sent: float,
        size: int,
        outcome: FrameOutcome,
        generation: bytes = NOT_GENERATED,
    ) -> None:
        self._recorder.frame(
            self._user, self._number, view, captured, planned, sent,
            _NAN, _NAN, _NAN, _NAN, size, 0, outcome, 0, _NAN, _NAN, self._last_reply if size else _NAN,
            generation,
        )  # fmt: skip

    def _conclude(self, outcome: TaskOutcome, at: float) -> None:
        if self._outcome is None:
            self._outcome = outcome
            self._skip_waiting()
            if self._started is not None:
                self._recorder.running[self._user] = False
                self._record_end(outcome, self._started, max(at, self._started))
        self._end_once_drained()

    def _record_end(self, outcome: TaskOutcome, started: float, ended: float) -> None:
        self._recorder.task(self._user, self._number, started, ended, self._steps_done, outcome)

    def _end_once_drained(self) -> None:
        if self._outcome is not None and not self._in_flight and not self._is_over:
            self._is_over = True
            if self._channel is not None:
                self._channel.close()
            self._on_end(self._outcome)
