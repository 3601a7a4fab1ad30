import asyncio
import contextlib
import math
import random
import time

import cv2
import numpy as np
import pytest
from aiohttp import web
from gabriel_protocol.v1 import gabriel_pb2 as gabriel

from cloudletbench.errors import RunError
from cloudletbench.resources.backend import Backend
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.preparation import read_backend_clock
from cloudletbench_emulator.timers import RealTimers
from cloudletbench_emulator.transports.websocket import FrameBuffer
from tests import support_backend


@contextlib.asynccontextmanager
async def exchange_with(port, engine=None):
    timers = RealTimers(print)
    backend = Backend.parse({"command": ["x"], "protocol": {"gabriel": {"engine": engine}}})
    dialer = Dialer(urls={3: f"ws://localhost:{port}"}, backend=backend, links=Links(), timers=timers)
    with (
        contextlib.closing(timers),
        contextlib.closing(await Exchange.open(dialer, timers, 3, shaped=False, timeout=10)) as exchange,
    ):
        yield exchange


@contextlib.asynccontextmanager
async def foreign_server(result=None, engines=("faces",)):
    """Gabriel on another WebSocket library, with protobuf's own parser. Yields its port and what it got."""
    inputs = []

    async def talk(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            received = gabriel.FromClient.FromString(message.data)
            assert received.SerializeToString() == message.data
            reply = gabriel.ToClient(registered={"num_tokens_per_producer": 2, "engine_ids": engines})
            if received.HasField("input"):
                inputs.append(received.input)
                reply = gabriel.ToClient(
                    result_wrapper={"result": {"frame_id": inputs[-1].frame_id, **result}}
                )
            await socket.send_bytes(reply.SerializeToString())
        return socket

    runner = web.ServerRunner(web.Server(talk))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield runner.addresses[0][1], inputs
    await runner.cleanup()


SUCCESS = {"status": {"code": gabriel.SUCCESS}}


async def test_frames_are_encoded_as_protobuf_would():
    # Sizes on both sides of each length at which a varint or WebSocket's header grows.
    images = [
        random.Random(size).randbytes(size)
        for size in (*range(80, 130), *range(16_340, 16_390), *range(65_490, 65_530), 2**21)
    ] * 2
    async with foreign_server(SUCCESS) as (port, inputs), exchange_with(port) as exchange:
        for image in images:
            assert await exchange.send_frame(memoryview(image), timeout=10)
    assert [given.input_frame.byte_payload for given in inputs] == images
    assert [given.frame_id for given in inputs] == list(range(1, len(images) + 1))
    assert {(i.producer_id, *i.target_engine_ids, i.input_frame.payload_type) for i in inputs} == {
        ("user-3", "faces", gabriel.IMAGE)
    }


async def test_frames_that_wait_for_a_full_socket_keep_their_content():
    images = [random.Random(seed).randbytes(3_000_000) for seed in range(6)]
    async with foreign_server(SUCCESS) as (port, inputs), exchange_with(port) as exchange:
        assert all(await asyncio.gather(*(exchange.send_frame(image, timeout=20) for image in images)))
    assert [given.input_frame.byte_payload for given in inputs] == images


async def test_a_probe_is_an_image_that_any_backend_can_decode():
    async with foreign_server(SUCCESS) as (port, inputs), exchange_with(port) as exchange:
        await exchange.probe(request_bytes=5000, timeout=10)
    payload = inputs[0].input_frame.byte_payload
    assert len(payload) == 5000
    assert cv2.imdecode(np.frombuffer(payload, np.uint8), cv2.IMREAD_COLOR).shape == (8, 8, 3)


@pytest.mark.parametrize(
    ("result", "outcome", "feedback", "step"),
    [
        ({**SUCCESS, "string_result": '{"feedback":"positive","step":2,"x":1}'}, "ANSWERED", "POSITIVE", 2),
        ({**SUCCESS, "bytes_result": b'{"feedback":"negative","sentAt":5}'}, "ANSWERED", "NEGATIVE", None),
        ({**SUCCESS, "bytes_result": b"\xff\xd8"}, "ANSWERED", "NONE", None),
        ({**SUCCESS, "string_result": "[1]"}, "ANSWERED", "NONE", None),
        ({"status": {"code": gabriel.ENGINE_ERROR}}, "ERROR", "NONE", None),
        ({"status": {"code": gabriel.SERVER_DROPPED_FRAME}}, "DROPPED", "NONE", None),
        ({"status": {"code": gabriel.NO_TOKENS}}, "DROPPED", "NONE", None),
    ],
)
async def test_replies_are_read_and_times_never_guessed(result, outcome, feedback, step):
    async with foreign_server(result) as (port, _), exchange_with(port) as exchange:
        reply = (await exchange.send_frame(b"x", timeout=10)).reply
        assert await read_backend_clock(exchange, timeout=10) is None
    assert (reply.outcome, reply.feedback, reply.step) == (FrameOutcome[outcome], Feedback[feedback], step)
    assert math.isnan(reply.received_at) and math.isnan(reply.sent_at)


async def test_one_of_several_engines_must_be_chosen():
    async with foreign_server(SUCCESS, engines=("faces", "pool")) as (port, inputs):
        with pytest.raises(RunError, match="faces, pool: choose one"):
            async with exchange_with(port):
                pass
        with pytest.raises(ConnectionError, match="no engine lego"):
            async with exchange_with(port, engine="lego"):
                pass
        async with exchange_with(port, engine="pool") as exchange:
            await exchange.send_frame(b"x", timeout=10)
    assert inputs[0].target_engine_ids == ["pool"]


async def test_a_clock_reading_holds_the_true_offset_within_its_error():
    server = await support_backend.listen(support_backend.parse_options(["--clock-offset=-7"]))
    async with exchange_with(server.sockets[0].getsockname()[1]) as exchange:
        offset = await read_backend_clock(exchange, timeout=10)
    server.close()
    before, unix_time, after = time.monotonic(), support_backend.steady_unix_time(), time.monotonic()
    assert abs(offset.seconds - (unix_time - 7 - before)) <= offset.error + (after - before)
    assert offset.error < 0.1


async def test_a_server_that_never_answers_times_out():
    server = await asyncio.start_server(lambda reader, writer: reader.read(), "127.0.0.1", 0)
    timers = RealTimers(print)
    urls = {0: f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"}
    dialer = Dialer(urls=urls, backend=Backend(app="lego"), links=Links(), timers=timers)
    with pytest.raises(TimeoutError), contextlib.closing(timers), contextlib.closing(server):
        await Exchange.open(dialer, timers, 0, shaped=True, timeout=0.2)


def test_each_frame_has_a_mask_of_its_own():
    buffer, draw, masks = FrameBuffer(), random.Random(1), set()
    # Past several refills of the masks, and on both sides of every block that is masked as a whole.
    for size in [*range(126, 2200), 2**16 - 1, 200, 2**17, 200]:
        payload = draw.randbytes(size)
        frame = bytes(buffer.frame((payload[:7], payload[7:])))
        mask, masked = frame[-size - 4 : -size], frame[-size:]
        assert bytes(byte ^ mask[place % 4] for place, byte in enumerate(masked)) == payload
        masks.add(mask)
    assert len(masks) > 2070
