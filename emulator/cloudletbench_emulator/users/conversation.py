"""A person who asks, reads or listens to the reply, thinks, and asks again."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial

from cloudletbench.results.samples import FrameOutcome, TaskOutcome
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.conversations.turns import Audio
from cloudletbench.traces.trace import Frame
from cloudletbench.users.lengths import LONGEST_REPLY, LONGEST_THOUGHT
from cloudletbench_emulator.channel import ConnectionPool
from cloudletbench_emulator.dialogue import Dialogue, Script
from cloudletbench_emulator.transports.base import Message, Part, Reply, Transport
from cloudletbench_emulator.users.flow import Device, Flow, OnEnd
from cloudletbench_emulator.users.reading import Reading

_THINKING_SHAPE = 4
"""Of a gamma distribution, whose deviation is then half of its mean."""


class Speaker:
    """What a user keeps from one connection to the next."""

    def __init__(
        self, device: Device, script: Script, order: Sequence[int], *, users: int, seed: int, looped: bool
    ) -> None:
        """`order` is of the conversations. Users take turns in it, so that all are held before any twice."""
        assert device.group.model.conversation is not None
        self.settings, self.script, self.looped = device.group.model.conversation, script, looped
        self._order, self._place, self._users = order, device.user, users
        self._draw = random.Random(derive_seed(seed, "conversation", device.user))
        self._first_frame = self._draw.random() * len(script.camera)
        self.conversations = 0

    def next_conversation(self) -> int:
        # One further each round, or a number of users that divides theirs would keep each to a few.
        rounds, place = divmod(self._place + self.conversations * self._users, len(self._order))
        self.conversations += 1
        return self._order[(place + rounds) % len(self._order)]

    def think_time(self) -> float:
        times_the_mean = self._draw.gammavariate(_THINKING_SHAPE, 1 / _THINKING_SHAPE)
        return self.settings.think_time * min(times_the_mean, LONGEST_THOUGHT)

    def interrupts_after(self) -> float:
        interrupt = self.settings.interrupt
        return interrupt.after if interrupt and self._draw.random() < interrupt.probability else math.inf

    def frame(self, seconds: float) -> Frame | None:
        """What the camera sees then."""
        camera = self.script.camera
        return camera[int(self._first_frame + seconds * self.script.fps) % len(camera)] if camera else None


class Conversations(Flow):
    """One after the other on the same connections, each of which is a task. A turn is a frame."""

    def __init__(self, device: Device, speaker: Speaker, number: int, on_end: OnEnd) -> None:
        super().__init__(device, number, on_end)
        self._speaker, self._settings = speaker, speaker.settings
        self._words_per_minute = speaker.settings.words_per_minute
        self._turn = 0
        self._uploading: int | None = None
        self._interrupts_after = math.inf
        self._zero = math.nan

    def begin(self, at: float) -> None:
        super().begin(at)
        self._zero = at
        self._open_dialogue()

    def _open_dialogue(self) -> None:
        self._index = self._speaker.next_conversation()
        self._dialogue = Dialogue(self._speaker.script, self._index, cache_bust=self._settings.cache_bust)
        self._number, self._turn, self._steps_done = self._speaker.conversations, 0, 0

    def start_camera(self, first_capture: float) -> None:
        """Someone who has just left, or was cut off, is not back at once."""
        pause = self._speaker.think_time() if self._number > 1 else 0.0
        super().start_camera(max(first_capture, self._zero) + pause)

    def stop(self, at: float) -> None:
        """A question that is still being spoken is dropped. A reply that keeps coming is cut in the end."""
        if self._uploading is not None:
            self._pool.cancel_frame(self._uploading)
            del self._in_flight[self._uploading]
            self._uploading = None
        super().stop(at)
        for frame_id in self._in_flight:
            self._timers.call_at(at + self._timeout, partial(self._interrupt, frame_id))

    @property
    def _pool(self) -> ConnectionPool:
        assert isinstance(self._channel, ConnectionPool)
        return self._channel

    def _later(self, when: float, then: Callable[[float], None]) -> None:
        self._timers.call_at(when, lambda at: then(at) if self._outcome is None else None)

    def _capture(self, at: float) -> None:
        """The user begins a question. Speaking takes its time, and typing is part of thinking."""
        if self._outcome is not None:
            return
        if self._turn == len(self._dialogue.turns):
            if not self._speaker.looped:
                self._conclude(TaskOutcome.FINISHED, at)
                return
            assert self._started is not None
            self._record_end(TaskOutcome.FINISHED, self._started, at)
            self._started = at
            self._open_dialogue()
        parts = self._dialogue.turns[self._turn].parts
        speech = sum(part.seconds for part in parts if isinstance(part, Audio))
        chunk = self._settings.speech_chunk
        if speech:
            self._later(at + min(chunk or speech, speech), partial(self._ask, at, at + speech))
        else:
            self._ask(at, at, at)

    def _ask(self, began: float, spoken: float, at: float) -> None:
        pool, self._last_frame_id = self._pool, self._last_frame_id + 1
        frame_id, encoder = self._last_frame_id, pool.connection
        assert isinstance(encoder, Transport)
        question = self._dialogue.ask(self._turn, self._speaker.frame(at - self._zero))
        head, rest = encoder.encode_question(frame_id, question)
        view = self._turn, self._turn, 0, self._index
        self._in_flight[frame_id] = view, began, spoken, spoken, len(head) + len(rest)
        self._readings[frame_id] = Reading(self._words_per_minute)
        self._interrupts_after, self._uploading = self._speaker.interrupts_after(), frame_id
        self._upload(frame_id, (head, memoryview(rest)), 0, at)

    def _upload(self, frame_id: int, message: Message, offset: int, at: float) -> None:
        """Sends what has been spoken by now. The wait begins with the last of it."""
        if self._uploading != frame_id:
            return
        (head, rest), (view, began, spoken, _, size) = message, self._in_flight[frame_id]
        is_last, now = at >= spoken, self._timers.now()
        end = len(rest) if is_last else int(len(rest) * (at - began) / (spoken - began))
        self._pool.send_piece(frame_id, (head, rest[offset:end]), now, is_last=is_last)
        if is_last:
            self._uploading, self._in_flight[frame_id] = None, (view, began, spoken, now, size)
            self._timers.call_at(now + self._timeout, partial(self._check_wait, frame_id))
        else:
            due = min(spoken, at + (self._settings.speech_chunk or math.inf))
            self._timers.call_at(due, partial(self._upload, frame_id, (b"", rest), end))

    def _waiting_since(self) -> float | None:
        for frame_id, frame in self._in_flight.items():
            reading = self._readings[frame_id]
            return None if self._uploading else reading.last if reading.has_begun else frame[3]
        return super()._waiting_since()

    def _check_wait(self, frame_id: int, at: float) -> None:
        if frame_id not in self._in_flight:
            return
        since = self._waiting_since()
        assert since is not None
        due = min(since + self._timeout, self._in_flight[frame_id][3] + max(LONGEST_REPLY, self._timeout))
        if due > at:
            self._timers.call_at(due, partial(self._check_wait, frame_id))
            return
        self._pool.cancel_frame(frame_id)
        self._lose(frame_id, FrameOutcome.TIMEOUT)
        self._conclude(TaskOutcome.ABANDONED, at)

    def on_part(self, part: Part, at: float) -> None:
        if (reading := self._readings.get(part.frame_id)) is None:
            return
        reading.add(part, at)
        if part.text:
            self._last_reply = at
            if reading.first == at and self._interrupts_after < math.inf:
                self._timers.call_at(at + self._interrupts_after, partial(self._interrupt, part.frame_id))

    def _interrupt(self, frame_id: int, at: float) -> None:
        if frame_id not in self._in_flight or not self._readings[frame_id].has_begun:
            return
        reading = self._readings.pop(frame_id)
        self._pool.cancel_frame(frame_id)
        reply = Reply(frame_id, FrameOutcome.ANSWERED, reading.size)
        lateness = self._pool.link_lateness.pop(frame_id, 0.0)
        self._record_answer(reply, at, lateness, reading.interrupted(at, self._chunk_size))
        self._go_on("".join(reading.pieces), at)

    def on_reply(self, reply: Reply, at: float) -> None:
        frame_id, self._last_reply = reply.frame_id, at
        lateness = self._pool.link_lateness.pop(frame_id, 0.0)
        if frame_id not in self._in_flight:
            return
        # What comes before the question is whole cannot answer it.
        if reply.outcome is not FrameOutcome.ANSWERED or self._uploading:
            is_early = reply.outcome is FrameOutcome.ANSWERED
            self._lose(frame_id, FrameOutcome.ERROR if is_early else reply.outcome)
            self._go_on(None, at)
            return
        reading = self._readings[frame_id]
        self._record_answer(reply, at, lateness, self._whole_reading(reply, at))
        has_read = min(reading.read_until, reading.first + min(self._interrupts_after, LONGEST_REPLY))
        self._go_on("".join(reading.pieces), max(at, has_read))

    def _lose(self, frame_id: int, outcome: FrameOutcome) -> None:
        if self._uploading == frame_id:
            view, began, _, _, size = self._in_flight[frame_id]
            now = self._timers.now()
            self._uploading, self._in_flight[frame_id] = None, (view, began, now, now, size)
        super()._lose(frame_id, outcome)

    def _go_on(self, reply: str | None, has_read: float) -> None:
        if self._outcome is not None:
            self._end_once_drained()
            return
        if reply is not None:
            self._dialogue.hear(reply)
            self._recorder.steps_completed[self._user] += 1
        self._steps_done = self._turn = self._turn + 1
        self._timers.call_at(has_read + self._speaker.think_time(), self._capture)
