"""Taking a reference from backends that fail, repeat or keep secrets."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest

from cloudletbench.errors import RunError
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.reference import AnswerNotFound, OriginalFrames
from cloudletbench_emulator.transports.base import Reply

FRAMES = [str(number).encode() for number in range(200)]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("cloudletbench_emulator.reference._PAUSES", (0, 0))


def originals(reply_to, frames=FRAMES, **http):
    """`reply_to` is given a frame's number and how often it has come. None is a refusal."""
    sent = Counter()

    async def send_frame(frame, timeout):
        sent[frame] += 1
        if (said := reply_to(int(frame), sent[frame])) is None:
            return SimpleNamespace(reply=Reply(1, FrameOutcome.DROPPED, 1, content="HTTP 429"))
        return SimpleNamespace(reply=Reply(1, FrameOutcome.ANSWERED, 1, content=json.dumps(said)))

    async def connect():
        return SimpleNamespace(send_frame=send_frame, is_closed=False)

    accuracy, protocol = Accuracy.parse({"label": {"field": "code"}}), Protocol.parse({"http": http})
    return OriginalFrames(accuracy, protocol, Trace([frames]), connect, 1), sent


async def tell(*_):
    pass


async def test_each_distinct_frame_goes_once_and_a_hundred_go_again():
    frames, sent = originals(lambda frame, _: {"code": frame}, FRAMES * 2)
    reference = await frames.take_reference(tell)
    assert reference.answers == [[frame.decode() for frame in FRAMES * 2]]
    assert (Counter(sent.values()), len(reference.repeats)) == ({1: 100, 2: 100}, 100)


async def test_a_refused_frame_is_tried_again_and_one_that_always_fails_has_no_truth():
    frames, _ = originals(lambda frame, times: None if frame == 7 or times == 1 else {"code": "a"})
    (answers,) = (await frames.take_reference(tell)).answers
    assert answers == [None if frame == 7 else "a" for frame in range(200)]


@pytest.mark.parametrize(
    ("reply_to", "message"),
    [
        (lambda frame, _: {"code": "a"} if frame % 4 else None, "no answer to 21 .*HTTP 429"),
        (lambda *_: {"code": None}, "finds nothing in any reply"),
    ],
)
async def test_a_reference_that_would_mean_little_is_refused(reply_to, message):
    with pytest.raises(RunError, match=message):
        await originals(reply_to)[0].take_reference(tell)


async def test_the_check_passes_a_service_that_sees_nothing_or_only_sometimes_has_the_field():
    for reply_to, most in ((lambda *_: {"code": ""}, 30), (lambda n, _: {"code": 1} if n > 100 else {}, 17)):
        frames, sent = originals(reply_to)
        await frames.check_field({})
        assert sent.total() == most


async def test_a_reply_that_could_repeat_a_secret_is_shown_by_its_fields_alone():
    header = {"name": "X-Key", "valueFrom": {"secretKeyRef": {"name": "api", "key": "key"}}}
    with pytest.raises(AnswerNotFound, match="Its fields are echo") as raised:
        await originals(lambda *_: {"echo": "hunter2"}, headers=[header])[0].check_field({})
    assert "hunter2" not in str(raised.value)
