"""The user against a scripted backend, on a virtual clock."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results.samples import Feedback, FrameOutcome, TaskOutcome
from cloudletbench.traces.trace import Trace
from cloudletbench.users import User
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Reply
from cloudletbench_emulator.users.flow import Device
from cloudletbench_emulator.users.task import IndexedTrace, ModelSlot, StoicUser, Task

FPS = 10


class Stage:
    """Three steps of ten frames. `answer(step, frame, frame_id)` gives (delay, fields), or None."""

    tokens = None

    def __init__(self, answer, **settings):
        self.answer = answer
        self.timers = VirtualTimers()
        self.recorder = Recorder()
        self.endings = []
        self.is_closed = False
        group = PopulationSpec.parse({"users": 1, **settings}).resolved_groups()[0]
        self.task = Task(
            Device(4, group, FPS, None, self.timers, self.recorder),
            IndexedTrace(Trace([[bytes([step, frame]) for frame in range(1, 11)] for step in (1, 2, 3)])),
            ModelSlot(lambda: StoicUser(User(4, FPS, 1), group.model.stoic)),
            number=1,
            on_end=lambda outcome: self.endings.append((outcome, self.timers.now())),
        )
        channel = Channel(self.task, None, self.timers)
        channel.connection = self
        self.task.attach(channel)

    def encode(self, frame_id, jpeg):
        return frame_id.to_bytes(4), jpeg

    def send(self, message):
        frame_id = int.from_bytes(message[0])
        if (answer := self.answer(*message[1], frame_id)) is not None:
            delay, fields = answer
            reply = Reply(frame_id, FrameOutcome.ANSWERED, 50, Feedback.NONE, None, math.nan, math.nan)
            self.timers.call_at(
                self.timers.now() + delay, lambda at: self.deliver(replace(reply, **fields), at)
            )

    def deliver(self, reply, at):
        if not self.is_closed:
            self.task.on_reply(reply, at)

    def close(self):
        self.is_closed = True

    def play(self):
        self.task.begin(0.0)
        self.task.start_camera(0.0)
        self.timers.run()
        batch = self.recorder.take(0.0)
        (self.row,) = batch.tasks
        self.frames = np.sort(batch.frames, order="captured")
        self.sent = self.frames[self.frames["outcome"] != FrameOutcome.SKIPPED]
        assert len(self.endings) == 1 and self.is_closed
        return self


def positive(step=None):
    return {"feedback": Feedback.POSITIVE, "step": step}


def recognising(key_frame, delay=0.01):
    return lambda step, frame, _: (delay, positive(step) if frame >= key_frame else {})


def views(rows):
    return list(zip(rows["step"].tolist(), rows["traceFrame"].tolist(), rows["replay"].tolist(), strict=True))


def test_positive_feedback_jumps_to_the_next_step():
    stage = Stage(recognising(3)).play()
    assert views(stage.frames) == [(step, frame, 0) for step in (1, 2, 3) for frame in (1, 2, 3)]
    assert stage.frames["answered"] - stage.frames["sent"] == pytest.approx([0.01] * 9)
    assert stage.row.tolist() == (4, 1, 0.0, pytest.approx(0.81), 3, TaskOutcome.FINISHED)


def test_without_feedback_the_end_is_replayed_a_bounded_number_of_times():
    stage = Stage(lambda *_: (0.01, {}), model={"stoic": {"rewind": "300ms", "maxReplays": 2}}).play()
    replays = [(1, frame, replay) for replay in (1, 2) for frame in (8, 9, 10)]
    assert views(stage.frames) == [(1, frame, 0) for frame in range(1, 11)] + replays
    assert (stage.row["outcome"], stage.row["stepsCompleted"]) == (TaskOutcome.GAVE_UP, 0)


def test_a_rewind_longer_than_the_step_replays_only_that_step():
    stage = Stage(
        lambda step, *_: (0.01, positive(1) if step == 1 else {}), model={"stoic": {"maxReplays": 1}}
    )
    assert views(stage.play().frames)[1:] == [
        (2, frame, replay) for replay in (0, 1) for frame in range(1, 11)
    ]


def test_the_camera_does_not_wait_for_a_slow_backend():
    stage = Stage(lambda *_: (0.33, {}), model={"stoic": {"maxReplays": 0}}).play()
    assert stage.frames["captured"] == pytest.approx(np.arange(10) / FPS)
    assert stage.sent["traceFrame"].tolist() == [1, 4, 7, 10]
    assert stage.sent["planned"] == pytest.approx([0, 0.33, 0.66, 0.99])


def test_the_last_frame_may_still_bring_feedback():
    stage = Stage(recognising(10, delay=0.33), model={"stoic": {"maxReplays": 0}}).play()
    assert stage.row["outcome"] == TaskOutcome.FINISHED


def test_a_frame_of_the_old_step_is_not_sent_after_the_jump():
    stage = Stage(recognising(1, delay=0.15)).play()
    assert views(stage.sent) == [(1, 1, 0), (2, 1, 0), (3, 1, 0)]


def test_negative_feedback_is_recorded_and_ignored():
    def answer(step, frame, _):
        return 0.01, {1: {"feedback": Feedback.NEGATIVE, "step": step - 1}, 2: positive(step)}[frame]

    stage = Stage(answer).play()
    assert stage.frames["feedback"].tolist() == [Feedback.NEGATIVE, Feedback.POSITIVE] * 3


def test_a_timeout_loses_the_frame_and_frees_its_token():
    def answer(step, frame, frame_id):
        return None if frame_id == 1 else (0.01, positive(step))

    stage = Stage(answer, frameTimeout="250ms").play()
    assert stage.sent["outcome"].tolist() == [FrameOutcome.TIMEOUT] + [FrameOutcome.ANSWERED] * 3
    assert math.isnan(stage.sent["answered"][0])
    assert stage.sent["sent"][1] == pytest.approx(0.25)


def test_feedback_after_the_timeout_moves_the_user_but_the_frame_stays_lost():
    stage = Stage(lambda _, __, n: (0.4, positive(3)) if n == 1 else (0.01, {}), frameTimeout="250ms").play()
    assert stage.sent["outcome"][0] == FrameOutcome.TIMEOUT
    assert stage.row["outcome"] == TaskOutcome.FINISHED


def test_two_positives_for_one_step_advance_once():
    stage = Stage(lambda *_: (0.15, positive()), tokens=2).play()
    assert views(stage.sent) == [(step, frame, 0) for step in (1, 2, 3) for frame in (1, 2)]
    assert set(stage.sent["outcome"]) == {FrameOutcome.ANSWERED}


def test_stopping_waits_for_the_frame_in_flight():
    stage = Stage(lambda *_: (0.5, {}))
    stage.timers.call_at(0.25, stage.task.stop)
    stage.play()
    assert stage.sent["answered"].tolist() == [0.5]
    assert (stage.row["ended"], stage.row["outcome"]) == (0.25, TaskOutcome.STOPPED)


def test_a_closed_connection_loses_what_is_in_flight():
    stage = Stage(lambda *_: None, tokens=2)
    stage.timers.call_at(0.35, lambda _: stage.task.on_closed())
    stage.play()
    assert stage.sent["outcome"].tolist() == [FrameOutcome.DISCONNECTED] * 2
    assert stage.row["outcome"] == TaskOutcome.DISCONNECTED


ANSWERS = st.none() | st.tuples(
    st.floats(0, 1),
    st.sampled_from(
        [{}, {}, {}, positive(), positive(1), positive(9), positive(-1), {"outcome": FrameOutcome.DROPPED}]
    ),
)


@given(st.lists(ANSWERS, min_size=1, max_size=30), st.integers(1, 3))
def test_whatever_the_backend_does_each_frame_has_one_row_and_the_task_ends(script, tokens):
    seen = []

    def answer(step, frame, frame_id):
        seen.append(frame_id)
        return script[frame_id % len(script)]

    stage = Stage(answer, tokens=tokens, frameTimeout="600ms").play()
    assert len(stage.sent) == len(seen)
    assert len(set(views(stage.frames))) == len(stage.frames)
    assert np.all(stage.sent["captured"] <= stage.sent["planned"])
    assert np.all(stage.sent["planned"] == stage.sent["sent"])
    answered = stage.sent[stage.sent["outcome"] == FrameOutcome.ANSWERED]
    assert np.all(answered["answered"] - answered["sent"] <= 0.6)
    for sent in answered["sent"]:
        assert np.sum((answered["sent"] <= sent) & (sent < answered["answered"])) <= tokens
