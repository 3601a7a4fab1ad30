"""HTTP, against aiohttp's server and against servers that misbehave."""

import asyncio
import base64
import contextlib
import json
import math
import random
import struct

import pytest
from aiohttp import web

from cloudletbench.errors import RunError
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.link import Link
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.preparation import read_backend_clock
from cloudletbench_emulator.transports import Transport
from cloudletbench_emulator.transports.http import server_seconds
from tests.transports import rig
from tests.transports.rig import backend, connected, http_server, jpeg, proxied, tcp_server
from tests.transports.test_wires import Watcher

IMAGE = jpeg(random.Random(1).randbytes(40_000))
TENSOR = '{"inputs":[{"name":"image","shape":[%s],"datatype":"%s",%s}]}'
BINARY = '"parameters":{"binary_data_size":$(TENSOR_SIZE)}'
TOKEN = {"secretKeyRef": {"name": "my-api", "key": "token"}}


async def raw_image(request):
    assert request.content_type == "image/jpeg"
    return await request.read()


async def form_image(request):
    form = await request.post()
    assert (form["camera"], form["photo"].content_type) == ("häh 1", "image/jpeg")
    with form["photo"].file as file:
        return file.read()


async def base64_image(request):
    assert request.content_type == "application/json"
    return base64.b64decode((await request.json())["inputs"][0]["data"][0], validate=True)


async def tensor_image(request):
    body, length = await request.read(), int(request.headers["Inference-Header-Content-Length"])
    (tensor,), data = json.loads(body[:length])["inputs"], body[length:]
    assert tensor["parameters"]["binary_data_size"] == len(data)
    if tensor["datatype"] == "UINT8":
        assert tensor["shape"] == [len(data)]
        return data
    assert struct.unpack("<I", data[:4]) == (len(data) - 4,)
    return data[4:]


@pytest.mark.parametrize(
    ("http", "image_of"),
    [
        ({}, raw_image),
        ({"multipart": {"field": "photo", "fields": {"camera": "häh $(FRAME)"}}}, form_image),
        ({"template": {"body": TENSOR % (1, "BYTES", '"data":["$(IMAGE_BASE64)"]')}}, base64_image),
        ({"template": {"body": TENSOR % (1, "BYTES", BINARY), "binaryTensor": "BYTES"}}, tensor_image),
        (
            {"template": {"body": TENSOR % ("$(IMAGE_SIZE)", "UINT8", BINARY), "binaryTensor": "UINT8"}},
            tensor_image,
        ),
    ],
)
async def test_each_kind_of_body_carries_the_image_and_the_proxy_finds_it(http, image_of):
    async def judge(request):
        said = json.dumps({"outputs": [{"data": [await image_of(request) == IMAGE]}]}).encode()
        return web.Response(
            body=said + b"\xff\0", headers={"Inference-Header-Content-Length": str(len(said))}
        )

    watcher, rules = Watcher(), {"positive": [{"field": "outputs[0].data[0]", "equals": True}]}
    async with (
        http_server(judge) as own,
        proxied("http", own, observer=watcher) as ports,
        connected(backend({"http": http, "feedback": rules}), ports) as exchange,
    ):
        reply = (await exchange.send_frame(memoryview(IMAGE), timeout=30)).reply
    assert reply.feedback is Feedback.POSITIVE
    assert (watcher.frames, watcher.replies) == ({1: IMAGE}, {1: reply.content})


async def test_the_request_line_headers_and_sessions(monkeypatch):
    async def note(request):
        seen.append(request)
        return web.Response(status=204)

    seen = []
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_MY_API_TOKEN", "s3$(FRAME)%s\n")
    headers = [
        {"name": "Authorization", "prefix": "Bearer ", "valueFrom": TOKEN},
        {"name": "host", "value": "model.example"},
        {"name": "X-Id", "value": "$(SESSION)/$(FRAME)"},
    ]
    spec = backend({"http": {"path": "/see?n=$(FRAME)", "method": "PUT", "headers": headers}})
    async with http_server(note) as ports:
        elsewhere = Backend.parse({"endpoint": f"http://127.0.0.1:{ports[0]}/v2/infer?x=%24(FRAME)"})
        for each, frames in ((spec, 2), (spec, 1), (elsewhere, 1)):
            async with connected(each, ports) as exchange:
                for _ in range(frames):
                    assert (
                        await exchange.send_frame(b"x", timeout=30)
                    ).reply.outcome is FrameOutcome.ANSWERED
    lines = [f"{request.method} {request.raw_path}" for request in seen]
    assert lines == ["PUT /see?n=1", "PUT /see?n=2", "PUT /see?n=1", "POST /v2/infer?x=%24(FRAME)"]
    first, second, other, _ = (request.headers["Cloudletbench-Session"] for request in seen)
    assert first == second != other
    assert seen[1].headers.getall("Host") == ["model.example"]
    assert (seen[1].headers["Authorization"], seen[1].headers["X-Id"]) == (
        "Bearer s3$(FRAME)%s",
        f"{first}/2",
    )
    assert seen[0].transport is seen[1].transport


def scripted(*responses, connections=None):
    """Answers each request with the next of these. After one that ends in "|", it closes the connection."""
    waiting = list(responses)

    async def talk(reader, writer):
        while True:
            await reader.readuntil(b"\r\n\r\nframe")
            if connections is not None:
                connections.add(writer)
            response = waiting.pop(0)
            writer.write(response.removesuffix(b"|"))
            if response.endswith(b"|"):
                return

    return tcp_server(talk)


OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"
RESPONSES = {
    "chunked": (
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n",
        "ANSWERED",
    ),
    "until the end": (b"HTTP/1.0 200 OK\r\n\r\nhi|", "ANSWERED"),
    "after a hint": (b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK, "ANSWERED"),
    "closing": (OK.replace(b"OK", b"OK\r\nConnection: close"), "ANSWERED"),
    "failed": (OK.replace(b"200", b"500"), "ERROR"),
    "moved": (OK.replace(b"200", b"307"), "ERROR"),
    "busy": (OK.replace(b"200", b"503"), "DROPPED"),
    "limited": (OK.replace(b"200", b"429"), "DROPPED"),
    "cut short": (OK[:-1] + b"|", "DISCONNECTED"),
    "silent": (b"|", "DISCONNECTED"),
    "not HTTP": (b"\x00\x01 nonsense", "UNREADABLE"),
}


@pytest.mark.parametrize("tap", [False, True])
@pytest.mark.parametrize("case", RESPONSES)
async def test_responses_of_every_shape_and_the_frame_after_them(case, tap):
    response, outcome = RESPONSES[case]
    async with (
        scripted(response, OK) as own,
        proxied("http", own, stamps=True) as tapped,
        connected(backend("http", tap=tap), tapped if tap else own) as exchange,
    ):
        first, second = [(await exchange.send_frame(b"frame", timeout=30)).reply for _ in range(2)]
    assert (first.outcome.name, first.frame_id, second.content, second.frame_id) == (outcome, 1, b"hi", 2)
    if outcome == "ANSWERED":
        assert (first.content, math.isnan(first.sent_at)) == (b"hi", not tap)


async def test_a_refused_connection_ends_the_task():
    async with contextlib.AsyncExitStack() as server:
        ports = await server.enter_async_context(scripted(OK + b"|"))
        async with connected(backend("http"), ports) as exchange:
            assert await exchange.send_frame(b"frame", timeout=30)
            await server.aclose()
            assert await exchange.send_frame(b"frame", timeout=30) is None
            assert exchange.is_closed


async def test_frames_in_flight_do_not_wait_for_each_other():
    everyone = asyncio.Barrier(20)

    async def together(request):
        await everyone.wait()
        return web.Response(body=await request.read())

    frames = [b"%d" % number for number in range(20)]
    async with http_server(together) as ports, connected(backend("http"), ports) as exchange:
        trips = await asyncio.gather(*(exchange.send_frame(frame, timeout=30) for frame in frames))
    assert [trip.reply.content for trip in trips] == frames


async def test_requests_that_hang_do_not_use_up_the_connections():
    async def hang(request):
        if await request.read() == b"hang":
            await asyncio.Future()
        return web.Response(text="fine")

    async with (
        http_server(hang) as ports,
        connected(backend({"http": {"maxConnections": 2}}), ports) as exchange,
    ):
        assert exchange._channel.connection.tokens == 2
        assert [await exchange.send_frame(b"hang", timeout=0.05) for _ in range(3)] == [None] * 3
        assert (await exchange.send_frame(b"frame", timeout=30)).reply.content == b"fine"
        assert len(exchange._channel._busy) == 1


@pytest.mark.parametrize(("tls", "round_trips"), [(False, 2), (True, 3)])
async def test_the_model_charges_each_new_connection_for_its_handshakes(tls, round_trips, certificate):
    async def closing(request):
        response = web.Response()
        response.force_close()
        return response

    def links(timers):
        return ModelledLinks([LinkedUsers(Link.parse({"delay": "40ms"}), [0])], {}, timers=timers, seed=1)

    spec = backend({"http": {}, "tls": {"ca": certificate.pem} if tls else None})
    async with http_server(closing, certificate.context if tls else None) as ports:
        with (
            rig.dialing(spec, ports, links) as (dialer, timers),
            contextlib.closing(await rig.opened(dialer, timers, shaped=True)) as exchange,
        ):
            trips = [await exchange.send_frame(b"frame", timeout=30) for _ in range(2)]
    assert all(trip.answered - trip.sent > round_trips * 0.08 for trip in trips)


@pytest.mark.parametrize(
    ("tls", "complaint"), [({}, "self.signed"), ({"ca": True, "serverName": "other.example"}, "mismatch")]
)
async def test_a_certificate_that_does_not_check_out_is_refused(tls, complaint, certificate):
    spec = backend({"http": {}, "tls": {**tls, "ca": certificate.pem if tls else None}})
    async with http_server(tls=certificate.context) as ports:
        with pytest.raises(RunError, match=complaint):
            async with connected(spec, ports):
                pass


@pytest.mark.parametrize(
    ("header", "metric", "seconds"),
    [
        ("app;dur=12.5", None, 0.0125),
        ('db;dur=3, Total;desc="a, b; dur=9";dur="40"', None, 0.04),
        ("cache;desc=hit, app; dur=7", None, 0.007),
        ("db;dur=3, model;dur=20", None, None),
        ("db;dur=3, model;dur=20", "model", 0.02),
        ("db;dur=3", "model", None),
        *((f"app;dur={bad}", None, None) for bad in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_server_timing(header, metric, seconds):
    assert server_seconds(header, metric) == seconds


async def test_a_duration_is_not_taken_for_a_clock():
    timed = OK.replace(b"OK", b"OK\r\nServer-Timing: db;dur=1\r\nServer-Timing: total;dur=30")
    async with scripted(timed, timed) as ports, connected(backend("http"), ports) as exchange:
        reply = (await exchange.send_frame(b"frame", timeout=30)).reply
        exchange._channel.connection.encode_probe = lambda n, **_: exchange._channel.connection.encode(
            n, b"frame"
        )
        assert await read_backend_clock(exchange, timeout=30) is None
    assert (reply.received_at, reply.sent_at) == (0, 0.03)


class Broken(Transport):
    async def start(self):
        await self.open_stream(lambda data: 1 / 0, *self.route.parameters.values())

    def encode(self, frame_id, jpeg):
        return b"\r\n\r\n", jpeg


@pytest.mark.parametrize(
    ("name", "parameters", "error", "message"),
    [
        (f"{__name__}:Broken", {}, ZeroDivisionError, "zero"),
        (f"{__name__}:Broken", {"port": 1}, RunError, "no user's link"),
        (f"{__name__}:Transport", {}, RunError, "lacks encode and start"),
        (f"{__name__}:Watcher", {}, RunError, "not a subclass"),
        ("no_such_module:Mine", {}, RunError, "cannot import"),
    ],
)
async def test_a_plug_ins_fault_is_not_blamed_on_the_backend(name, parameters, error, message):
    spec = backend({"custom": {"import": name, "parameters": parameters}})
    with pytest.raises(error, match=message):
        async with scripted(OK) as ports, connected(spec, ports) as exchange:
            await exchange.send_frame(b"frame", timeout=1)
