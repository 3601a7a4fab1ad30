"""What holds for every protocol. Gabriel 5 is the real gabriel-server and gabriel-client."""

import asyncio
import contextlib
import json
import math
import random
import subprocess
import time
import zlib
from functools import partial

import cv2
import numpy as np
import pytest
import uvloop
from prometheus_client import CollectorRegistry

from cloudletbench.errors import RunError
from cloudletbench.resources.lego import LegoTask
from cloudletbench.resources.link import Link
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.traces.sources import materialise
from cloudletbench.traces.stored import open_trace
from cloudletbench_backends.lego import LegoSession
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.runtime import steady_unix_time
from cloudletbench_backends.server import GabrielServer
from cloudletbench_backends.tap.decoders import DECODERS
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.preparation import read_backend_clock
from cloudletbench_emulator.transports import gabriel
from cloudletbench_emulator.transports.probes import TapProbe, blank_like
from tests.transports import rig
from tests.transports.rig import GABRIEL, WIRES, backend, connected, crc_in, jpeg, proxied, server_for

# On both sides of each length at which a header grows, and beyond HTTP/2's windows.
IMAGES = [jpeg(random.Random(size).randbytes(size)) for size in (1, 90, 230, 16_400, 65_600, 3_000_000)]
IMAGES.append(jpeg(b"illustrate"))


class Watcher:
    def __init__(self):
        self.frames, self.replies = {}, {}

    def on_frame(self, client, frame, image):
        self.frames[frame] = image

    def on_reply(self, client, frame, content):
        self.replies[frame] = content


async def relay(port, reader, writer, *, up, down):
    async def copy(source, sink, heard):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(2**16):
                heard.append(data)
                sink.write(data)

    backend_reader, backend_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(copy(reader, backend_writer, up), copy(backend_reader, writer, down))


async def send(wire, address, engine, images, folder):
    """With the real client."""
    files = [folder / f"{index}.jpg" for index in range(len(images))]
    for file, image in zip(files, images, strict=True):
        file.write_bytes(image)
    command = [*rig.PEER, "send", GABRIEL[wire], address, engine, *files]
    printed = await asyncio.to_thread(subprocess.check_output, command, text=True, timeout=120)
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize("wire", WIRES)
def test_frames_arrive_whole_and_without_timestamps_the_split_is_unknown(wire, gabriel_ports):
    async def converse():
        async with server_for(wire, gabriel_ports) as ports, connected(backend(wire), ports) as exchange:
            replies = [(await exchange.send_frame(memoryview(image), timeout=30)).reply for image in IMAGES]
            return replies, await read_backend_clock(exchange, timeout=30)

    replies, clock = uvloop.run(converse())
    assert [crc_in(reply.content) for reply in replies] == [zlib.crc32(image) for image in IMAGES]
    assert all(math.isnan(r.received_at) and math.isnan(r.sent_at) and r.size > 10 for r in replies)
    assert clock is None


@pytest.mark.parametrize("wire", GABRIEL)
async def test_rules_tokens_and_errors_of_the_real_server(wire, gabriel_ports):
    spec = backend({"gabriel": {"transport": GABRIEL[wire]}, "feedback": rig.STEP_RULE})
    async with connected(spec, [gabriel_ports[wire]]) as exchange:
        assert exchange._channel.connection.tokens == 2
        frames = (b"hands", b"shows:1", b"shows:1", b"bad", b"shows:2")
        replies = [(await exchange.send_frame(frame, timeout=30)).reply for frame in frames]
    none, positive = Feedback.NONE, Feedback.POSITIVE
    seen = [(reply.feedback, reply.step) for reply in replies]
    assert seen == [(none, None), (positive, 1), (none, 1), (none, None), (positive, 2)]
    assert (replies[3].outcome, replies[3].content[-8:]) == (FrameOutcome.ERROR, "no board")


async def test_a_silent_zeromq_user_sends_heartbeats(gabriel_ports, monkeypatch):
    monkeypatch.setattr(gabriel, "_HEARTBEAT_SECONDS", 0.01)
    async with connected(backend("gabrielZeromq"), [gabriel_ports["gabrielZeromq"]]) as exchange:
        echoes, connection = asyncio.Queue(), exchange._channel.connection
        monkeypatch.setattr(connection, "_take", echoes.put_nowait)
        assert [await asyncio.wait_for(echoes.get(), 30) for _ in range(3)] == [b""] * 3


@pytest.mark.parametrize("wire", WIRES)
async def test_the_modelled_link_delays_every_frame(wire, gabriel_ports):
    def links(timers):
        link = Link.parse({"delay": "50ms", "uplink": {"rate": "1Mbit"}})
        return ModelledLinks([LinkedUsers(link, [0])], {}, timers=timers, seed=1)

    async with server_for(wire, gabriel_ports) as ports:
        with (
            rig.dialing(backend(wire), ports, links) as (dialer, timers),
            contextlib.closing(await rig.opened(dialer, timers, shaped=True)) as exchange,
        ):
            trips = [await exchange.send_frame(jpeg(bytes(12_500)), timeout=30) for _ in range(2)]
    handshake = 0.1 if wire == "http" else 0
    assert trips[0].answered - trips[0].sent > 0.2 + handshake
    assert trips[1].answered - trips[1].sent > 0.2


@pytest.mark.parametrize("wire", WIRES)
def test_the_tap_times_each_frame_and_changes_no_reply(wire, gabriel_ports):
    async def converse():
        async with server_for(wire, gabriel_ports) as own, proxied(wire, own, stamps=True) as ports:
            async with connected(backend(wire, tap=True), ports) as exchange:
                trips = [await exchange.send_frame(image, timeout=30) for image in IMAGES]
                trips += await asyncio.gather(
                    *(exchange.send_frame(image, timeout=30) for image in IMAGES[:2])
                )
            async with connected(backend(wire, tap=True), ports, kind=TapProbe) as prober:
                padded = await prober.probe(request_bytes=70_000, reply_bytes=90_000, timeout=30)
                return trips, padded, await read_backend_clock(prober, timeout=30)

    trips, padded, clock = uvloop.run(converse())
    assert [crc_in(trip.reply.content) for trip in trips] == [zlib.crc32(i) for i in IMAGES + IMAGES[:2]]
    for sent, answered, _, reply in trips:
        received_at, sent_at = reply.received_at - clock.seconds, reply.sent_at - clock.seconds
        assert sent - clock.error < received_at < sent_at < answered + clock.error
        assert sent_at - received_at > (0.02 if wire in GABRIEL else 0)
    assert (padded.request_bytes // 1000, padded.reply.size // 1000) == (70, 90)
    before, unix_time, after = time.monotonic(), steady_unix_time(), time.monotonic()
    assert abs(clock.seconds - (unix_time - before)) <= clock.error + after - before


@pytest.mark.parametrize(
    ("wire", "scheme"), [("gabrielWebsocket", "ws://"), ("gabrielZeromq", "tcp://"), ("gabrielGrpc", "")]
)
async def test_the_proxy_sees_what_the_real_client_and_server_say(wire, scheme, gabriel_ports, tmp_path):
    watcher = Watcher()
    async with server_for(wire, gabriel_ports) as own, proxied(wire, own, observer=watcher) as [port]:
        results = await send(wire, f"{scheme}127.0.0.1:{port}", "reader", IMAGES, tmp_path)
    assert list(watcher.frames.values()) == IMAGES
    assert [json.loads(watcher.replies[frame]) for frame in watcher.frames] == results


@pytest.mark.parametrize("wire", WIRES)
async def test_the_tap_does_not_mind_how_bytes_are_cut_up(wire, gabriel_ports):
    up, down = [], []

    async with contextlib.AsyncExitStack() as stack:
        ports = []
        for port in await stack.enter_async_context(server_for(wire, gabriel_ports)):
            ports += await stack.enter_async_context(rig.tcp_server(partial(relay, port, up=up, down=down)))
        exchange = await stack.enter_async_context(connected(backend(wire), ports))
        for image in IMAGES[:3]:
            await exchange.send_frame(image, timeout=30)
        sent, received, decoder = b"".join(up), b"".join(down), DECODERS[wire]()
    frames = [frame for byte in sent for frame in decoder.frames(bytes([byte]))]
    passages = [passage for byte in received for passage in decoder.replies(bytes([byte]))]
    assert [image for _, image in frames] == IMAGES[:3]
    assert b"".join(raw for raw, _ in passages) == received
    answers = [(answer.key, crc_in(answer.content)) for _, answer in passages if answer]
    assert answers == [(key, zlib.crc32(image)) for key, image in frames]


async def test_the_real_client_finishes_a_task_on_our_lego_backend(peers, tmp_path):
    spec = TraceSetSpec.parse({"rendered": {"task": "tower", "stepDuration": "1s"}})
    steps = open_trace(materialise(spec, cache=tmp_path)[0]).steps
    states, metrics = LegoTask.parse({"task": "tower"}).bitmaps, BackendMetrics(CollectorRegistry())
    server = GabrielServer(lambda: LegoSession(states), engine="lego", workers=1, tokens=1, metrics=metrics)
    with contextlib.closing(await server.listen("127.0.0.1", 0)) as listener:
        address = f"ws://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        images = [bytes(frame) for step in steps for frame in list(step)[-3:]]
        results = await send("gabrielWebsocket", address, "lego", images, tmp_path)
    completed = [result["step"] for result in results if result.get("feedback") == "positive"]
    assert completed == list(range(1, len(states) + 1))


@pytest.mark.parametrize("wire", ["gabrielWebsocket", "gabrielGrpc"])
def test_gabriel_over_tls(wire, gabriel_ports, certificate):
    async def unwrap(reader, writer):
        await writer.start_tls(certificate.context)
        await relay(gabriel_ports[wire], reader, writer, up=[], down=[])

    async def converse():
        protocol = {"gabriel": {"transport": GABRIEL[wire]}, "tls": {"ca": certificate.pem}}
        async with rig.tcp_server(unwrap) as ports:
            async with connected(backend(protocol), ports) as exchange:
                trips = await asyncio.gather(*(exchange.send_frame(image, timeout=30) for image in images))
            with pytest.raises(RunError, match="certificate"):
                async with connected(backend({**protocol, "tls": {}}), ports):
                    pass
        return trips

    images = [IMAGES[5], IMAGES[5][::-1]]
    assert [crc_in(trip.reply.content) for trip in asyncio.run(converse())] == list(map(zlib.crc32, images))


@pytest.mark.parametrize("wire", GABRIEL)
async def test_a_server_of_another_protocol_is_not_taken_for_gabriel(wire):
    async with rig.http_server() as ports:
        with pytest.raises(ConnectionError):
            async with connected(backend(wire), ports, retry_seconds=0):
                pass


@pytest.mark.parametrize("wire", WIRES[:-1])
async def test_a_backend_that_goes_away_closes_the_connection(wire, gabriel_ports):
    async with server_for(wire, gabriel_ports) as own, contextlib.AsyncExitStack() as middle:
        ports = await middle.enter_async_context(proxied(wire, own))
        async with connected(backend(wire), ports) as exchange:
            assert await exchange.send_frame(b"frame", timeout=30)
            await middle.aclose()
            assert await exchange.send_frame(b"frame", timeout=30) is None
            assert exchange.is_closed


@pytest.mark.parametrize("inline", [True, False])
async def test_edgedroids_legacy_results_are_read_without_rules(inline):
    results = [
        ("success", {"state_index": 0, "ti": 10.0, "tf": 10.5}),
        ("nothing", {"state_index": 0, "ti": 11.0, "tf": 11.5}),
        ("success", {"state_index": 2, "ti": 12.0, "tf": 12.5}),
        ("success", {"state_index": -1, "ti": 13.0, "tf": 13.5}),
        ("success", {"speech": "Now a red brick."}),
    ]
    async with (
        rig.legacy_server(lambda _: results.pop(0), inline=inline) as ports,
        connected(backend("legacyGabriel"), ports) as exchange,
    ):
        replies = [(await exchange.send_frame(b"frame", timeout=30)).reply for _ in range(5)]
    seen = [(reply.feedback.name, reply.step) for reply in replies]
    assert seen == [("NONE", None), ("NONE", None), ("POSITIVE", 2), ("NEGATIVE", None), ("POSITIVE", None)]
    assert (replies[2].received_at, replies[2].sent_at, math.isnan(replies[4].sent_at)) == (12, 12.5, True)


@pytest.mark.parametrize(
    ("size", "probe"), [((360, 640), (360, 640)), ((33, 17), (33, 17)), ((2160, 3840), (540, 960))]
)
def test_a_probe_is_a_grey_image_of_the_frames_size(size, probe):
    blank = blank_like(cv2.imencode(".jpg", np.zeros((*size, 3), np.uint8))[1].tobytes())
    decoded = cv2.imdecode(np.frombuffer(blank, np.uint8), cv2.IMREAD_UNCHANGED)
    assert (decoded.shape, decoded.min(), decoded.max()) == ((*probe, 3), 128, 128)
    assert len(blank) < 7000
