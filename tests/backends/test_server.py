"""The server loop, driven by another WebSocket library."""

import base64
import contextlib
import json
import threading
import time

import aiohttp
import pytest
from gabriel_protocol.v1 import gabriel_pb2 as gabriel
from prometheus_client import CollectorRegistry

from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.server import GabrielServer
from tests.transports import rig


class Counter:
    def __init__(self, gate):
        self.gate = gate
        self.frames = 0

    def process(self, jpeg):
        if jpeg == b"bad":
            raise BadFrame("not a JPEG")
        if jpeg == b"bug":
            raise KeyError("oops")
        if jpeg == b"slow":
            self.gate.wait(10)
        self.frames += 1
        return Outcome(step=self.frames, feedback="positive", text="Next.", image=jpeg)


class Client:
    def __init__(self, socket):
        self.socket = socket

    async def send(self, frame_id, payload, *, engine="counter", kind=gabriel.IMAGE, producer="camera"):
        frame = {"payload_type": kind, "byte_payload": payload}
        given = {
            "frame_id": frame_id,
            "producer_id": producer,
            "target_engine_ids": [engine],
            "input_frame": frame,
        }
        await self.socket.send_bytes(gabriel.FromClient(input=given).SerializeToString())

    async def receive(self):
        return gabriel.ToClient.FromString(await self.socket.receive_bytes(timeout=10))

    async def result(self):
        wrapper = (await self.receive()).result_wrapper
        assert wrapper.return_token
        return wrapper.result


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
async def http(gate):
    metrics = BackendMetrics(CollectorRegistry())
    server = GabrielServer(lambda: Counter(gate), engine="counter", workers=2, tokens=2, metrics=metrics)
    listener = await server.listen("127.0.0.1", 0)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}") as session:
        yield session
    listener.close()


async def connect(http):
    client = Client(await http.ws_connect("/"))
    await client.socket.send_bytes(gabriel.FromClient(registration={}).SerializeToString())
    welcome = (await client.receive()).registered
    assert (welcome.num_tokens_per_producer, welcome.engine_ids) == (2, ["counter"])
    return client


async def test_a_result_has_the_step_the_feedback_and_both_times(http):
    client = await connect(http)
    await client.send(41, b"picture")
    result = await client.result()
    assert (result.status.code, result.frame_id, result.target_engine_id) == (gabriel.SUCCESS, 41, "counter")
    body = json.loads(result.string_result)
    assert time.time() - 30 < body.pop("receivedAt") < body.pop("sentAt") < time.time() + 1
    assert 0 <= body.pop("cpuSeconds") < 1
    assert body == {
        "step": 1,
        "feedback": "positive",
        "text": "Next.",
        "image": base64.b64encode(b"picture").decode(),
    }


async def test_each_connection_has_its_own_state_and_does_not_wait_for_another(http, gate):
    first, second = await connect(http), await connect(http)
    await first.send(1, b"slow")
    await first.send(2, b"quick")
    await second.send(1, b"quick")
    assert json.loads((await second.result()).string_result)["step"] == 1
    gate.set()
    results = [await first.result(), await first.result()]
    assert [(r.frame_id, json.loads(r.string_result)["step"]) for r in results] == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("payload", "options", "code"),
    [
        (b"bad", {}, gabriel.WRONG_INPUT_FORMAT),
        (b"bug", {}, gabriel.ENGINE_ERROR),
        (b"x", {"kind": gabriel.TEXT}, gabriel.WRONG_INPUT_FORMAT),
        (b"x", {"engine": "faces"}, gabriel.NO_ENGINE_FOR_INPUT),
    ],
)
async def test_a_frame_that_cannot_be_used_is_answered_and_the_next_works(http, payload, options, code):
    client = await connect(http)
    await client.send(1, payload, **options)
    assert (await client.result()).status.code == code
    await client.send(2, b"fine")
    assert (await client.result()).status.code == gabriel.SUCCESS


async def test_frames_beyond_the_tokens_are_refused_and_probes_skip_the_queue(http, gate):
    client = await connect(http)
    for frame_id in (1, 2, 3):
        await client.send(frame_id, b"slow")
    await client.send(4, b"", producer="cloudletbench-probe/5000")
    refused, probe = await client.result(), await client.result()
    gate.set()
    assert (refused.frame_id, refused.status.code) == (3, gabriel.NO_TOKENS)
    assert (probe.frame_id, len(json.loads(probe.string_result)["padding"])) == (4, 5000)
    assert [(await client.result()).frame_id for _ in range(2)] == [1, 2]


async def test_a_frame_and_a_reply_that_fill_the_buffers_bring_no_warning(gate, caplog):
    metrics = BackendMetrics(CollectorRegistry())
    server = GabrielServer(lambda: Counter(gate), engine="counter", workers=1, tokens=1, metrics=metrics)
    with contextlib.closing(await server.listen("127.0.0.1", 0)) as listener:
        async with rig.connected(
            rig.backend("gabrielWebsocket"), [listener.sockets[0].getsockname()[1]]
        ) as exchange:
            assert (await exchange.send_frame(rig.jpeg(bytes(8_000_000)), timeout=30)).reply.size > 8_000_000
    assert caplog.messages == []


async def test_garbage_closes_only_its_own_connection(http):
    client = await connect(http)
    await client.socket.send_bytes(b"\xff\xff\xff")
    assert (await client.socket.receive(timeout=10)).extra == "not a Gabriel 5 message"
    assert (await http.get("/healthz")).status == 200
