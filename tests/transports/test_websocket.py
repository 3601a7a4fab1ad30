"""protocol.websocket against aiohttp's server, which shares no code with it."""

import asyncio
import base64
import contextlib
import json
import zlib

import pytest
import yaml
from aiohttp import WSMsgType, web
from pydantic import ValidationError

from cloudletbench.errors import RunError
from cloudletbench.plan.commands import tap_arguments
from cloudletbench.resources.backend import Backend
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.wire.replies import ReplyRules
from cloudletbench_emulator import preparation
from tests.transports import rig
from tests.transports.rig import connected, crc_in, jpeg
from tests.transports.test_malformed import short
from tests.transports.test_preparation import SECRET, complaint_of, impatient  # noqa: F401 (a fixture)

TEMPLATE = {"body": '{"n": $(FRAME), "size": $(IMAGE_SIZE), "who": "$(SESSION)", "jpeg": "$(IMAGE_BASE64)"}'}
BY_ID = {"template": TEMPLATE, "idField": "frame.n"}
RESULTS = [{"field": "crc", "present": True}]
IMAGES = [jpeg(bytes([n]) * size) for n, size in enumerate([0, 200, 70_000])]
CRCS = [zlib.crc32(image) for image in IMAGES]


@pytest.fixture(autouse=True)
def _short_silence(monkeypatch):
    monkeypatch.setattr("cloudletbench_emulator.transports.matching.QUIET_SECONDS", 0.1)
    monkeypatch.setattr(preparation, "QUIET_SECONDS", 0.1)


def backend(protocol=None, *, tap=False, **websocket):
    return rig.backend({"websocket": websocket, **(protocol or {})}, tap=tap)


def result_for(message):
    if message.type is WSMsgType.BINARY:
        return {"crc": zlib.crc32(message.data)}
    sent = message.json()
    return {"frame": {"n": str(sent["n"])}, "crc": zlib.crc32(base64.b64decode(sent["jpeg"]))}


def answering(*messages, greetings=()):
    """Sends these for each frame, with its result in place of None."""

    async def talk(socket, _):
        for greeting in greetings:
            await socket.send_str(greeting)
        async for frame in socket:
            for message in messages:
                await socket.send_json(result_for(frame) if message is None else message)

    return rig.websocket_server(talk)


async def replies_to_all(exchange, timeout=30):
    trips = await asyncio.gather(*(exchange.send_frame(image, timeout=timeout) for image in IMAGES))
    return [trip and trip.reply for trip in trips]


async def crcs_from(exchange):
    return [crc_in(reply.content) for reply in await replies_to_all(exchange)]


async def test_the_handshake_and_the_messages_are_as_the_manifest_says(certificate, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_API_TOKEN", "$(SESSION)")
    heard = []

    async def talk(socket, request):
        heard.extend([request, socket.ws_protocol, await socket.receive_str()])
        async for message in socket:
            heard.append(json.loads(message.data))
            await socket.send_json(result_for(message))

    spec = backend(
        {"tls": {"ca": certificate.pem}},
        path="/see/$(SESSION)?model=small",
        headers=[SECRET, {"name": "Origin", "value": "https://app.example"}],
        subprotocol="frames.v1",
        firstMessage="hello $(SESSION)",
        template=TEMPLATE,
    )
    async with (
        rig.websocket_server(talk, certificate.context, protocols=["frames.v1"]) as ports,
        connected(spec, ports) as exchange,
    ):
        assert await crcs_from(exchange) == CRCS
    request, subprotocol, first, *frames = heard
    session = request.headers["Cloudletbench-Session"]
    assert (request.path_qs, first) == (f"/see/{session}?model=small", f"hello {session}")
    assert (request.headers["Authorization"], request.headers["Origin"]) == (
        "$(SESSION)",
        "https://app.example",
    )
    assert subprotocol == "frames.v1"
    assert [(f["n"], f["size"], f["who"]) for f in frames] == [
        (n, len(image), session) for n, image in enumerate(IMAGES, 1)
    ]


async def test_later_connections_wait_for_the_greetings_that_the_first_one_counted():
    delays = [0, 0.25]

    async def talk(socket, _):
        await socket.send_str("welcome")
        await asyncio.sleep(delays.pop(0))
        await socket.send_bytes(b"ready")
        async for message in socket:
            await socket.send_json(result_for(message))

    async with rig.websocket_server(talk) as ports:
        with rig.dialing(backend(), ports) as (dialer, timers):
            for _ in range(2):
                with contextlib.closing(await rig.opened(dialer, timers)) as exchange:
                    assert await crcs_from(exchange) == CRCS


async def test_pings_are_answered_and_fragments_are_joined():
    said = json.dumps({"crc": 7, "mask": "x" * 3_000_000}).encode()

    async def talk(socket, request):
        await socket.receive()
        request.transport.write(short(0x01, said[:5]) + short(0x89, b"there?"))
        assert (await socket.receive()).type is WSMsgType.PONG
        request.transport.write(b"\x80\x7f" + (len(said) - 5).to_bytes(8) + said[5:])
        await socket.receive()

    async with rig.websocket_server(talk, autoping=False) as ports, connected(backend(), ports) as exchange:
        assert (await exchange.send_frame(IMAGES[0], timeout=30)).reply.content == said


async def test_a_reply_is_read_as_in_any_protocol():
    said = ['{"task": {"built": 1}}', '{"status": "busy"}', '{"task": ', "", '{"task": {"built": 2}}']

    async def talk(socket, _):
        async for _ in socket:
            await socket.send_str(said.pop(0))

    spec = backend({"feedback": rig.STEP_RULE, "errorWhen": [{"field": "status", "equals": "busy"}]})
    async with rig.websocket_server(talk) as ports, connected(spec, ports) as exchange:
        replies = [(await exchange.send_frame(IMAGES[0], timeout=30)).reply for _ in range(5)]
    outcomes = [reply.outcome.name for reply in replies]
    assert outcomes == ["ANSWERED", "ERROR", "UNREADABLE", "ANSWERED", "ANSWERED"]
    assert [reply.step for reply in replies if reply.feedback is Feedback.POSITIVE] == [1, 2]


@pytest.mark.parametrize("tap", [False, True])
@pytest.mark.parametrize("matching", [{}, BY_ID], ids=["order", "id"])
async def test_messages_that_answer_no_frame_are_passed_over(matching, tap):
    spec = backend(tap=tap, replyWhen=RESULTS, **matching)
    *_, rules = tap_arguments(spec, host=None, ports=[], to=[])[:5]
    async with (
        answering({"queued": True, "frame": {"n": 1}}, None, "tick", greetings=["hello"]) as own,
        rig.proxied("websocket", own, stamps=True, replies=ReplyRules.model_validate_json(rules)) as tapped,
        connected(spec, tapped if tap else own) as exchange,
    ):
        replies = await replies_to_all(exchange)
    assert [crc_in(reply.content) for reply in replies] == CRCS
    assert [reply.received_at < reply.sent_at for reply in replies] == [tap] * 3


async def test_an_error_takes_the_place_of_a_reply_whatever_reply_when_says():
    async with (
        answering({"error": "no GPU"}) as ports,
        connected(backend(replyWhen=RESULTS), ports) as exchange,
    ):
        assert {reply.outcome for reply in await replies_to_all(exchange)} == {FrameOutcome.ERROR}


async def test_by_id_replies_may_come_in_any_order_or_twice_or_never():
    async def talk(socket, _):
        first, _, third = [result_for(await socket.receive()) for _ in IMAGES]
        await socket.send_json(third)
        await asyncio.sleep(0.05)
        for message in (third, {"frame": {"n": 99}}, {"frame": {"n": None}}, first):
            await socket.send_json(message)
        await socket.receive()

    spec = backend(tap=True, **BY_ID)
    async with (
        rig.websocket_server(talk) as own,
        rig.proxied("websocket", own, stamps=True, replies=ReplyRules.of(spec.protocol)) as ports,
        connected(spec, ports) as exchange,
    ):
        first, second, third = await replies_to_all(exchange, timeout=1)
    assert (crc_in(first.content), second, crc_in(third.content)) == (CRCS[0], None, CRCS[2])
    assert first.received_at <= third.received_at < third.sent_at < first.sent_at


@pytest.mark.parametrize(
    ("matching", "message"),
    [({}, "more messages than it got frames"), (BY_ID, "two messages for one frame")],
)
async def test_an_acknowledgement_that_would_pass_for_the_reply_ends_the_run(matching, message):
    async with answering({"frame": {"n": 1}, "queued": True}, None) as ports:
        with pytest.raises(RunError, match=f'{message}.*"crc".*protocol.websocket.replyWhen'):
            async with connected(backend(**matching), ports) as exchange:
                await exchange.send_frame(IMAGES[0], timeout=30)
                while not exchange.is_closed:
                    await asyncio.sleep(0.01)
                await asyncio.sleep(0.01)


async def test_an_error_that_answers_no_frame_ends_only_the_connection():
    async with answering(None, {"error": "shutting down"}) as ports, connected(backend(), ports) as exchange:
        await exchange.send_frame(IMAGES[0], timeout=30)
        while not exchange.is_closed:
            await asyncio.sleep(0.01)
        assert exchange.why_unanswered.endswith('answers no frame: {"error": "shutting down"}')


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(("headers", "said"), [([], " (code 1003: send text)"), ([SECRET], " (code 1003)")])
async def test_a_close_on_the_first_frame_is_quoted_unless_it_may_repeat_a_secret(headers, said, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_API_TOKEN", "hunter2")

    async def talk(socket, _):
        await socket.receive()
        await socket.close(code=1003, message=b"send text")

    async with rig.websocket_server(talk) as ports:
        complaint = await complaint_of(backend(headers=headers), ports)
    assert complaint.endswith(f"first frame failed: it closed the connection{said}")


async def test_an_id_field_that_no_reply_has_is_named():
    async with answering({"id": 1}) as ports, connected(backend(**BY_ID), ports) as exchange:
        assert await exchange.send_frame(IMAGES[0], timeout=0.3) is None
        assert exchange.why_unanswered.endswith(
            'protocol.websocket.idField; it sends others, such as {"id": 1}'
        )


async def test_a_refused_handshake_ends_the_run_at_once():
    async def refuse(_):
        return web.Response(status=403)

    async with rig.http_server(refuse) as ports, asyncio.timeout(8):
        complaint = await complaint_of(backend(), ports)
    assert "status 403" in complaint and "check the path and protocol.websocket.headers" in complaint


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{idField: id}", "needs a template that sends $(FRAME)"),
        ("{idField: id, template: {body: $(IMAGE_BASE64)}}", "needs a template that sends $(FRAME)"),
        ("{idField: 'a[*]', template: {body: $(FRAME) $(IMAGE_BASE64)}}", "an id is one value"),
        ("{template: {body: $(MESSAGES)}}", "carries frames only"),
        ("{template: {body: $(TENSOR_SIZE), binaryTensor: BYTES}}", "binaryTensor is for HTTP"),
        ("{template: {body: '{}'}}", "image in one place"),
        ("{path: /$(FRAME)}", "there is no $(FRAME) here"),
        ("{firstMessage: $(IMAGE_BASE64)}", "there is no $(IMAGE_BASE64) here"),
        ("{headers: [{name: A, value: $(FRAME)}]}", "there is no $(FRAME) here"),
        ("{headers: [{name: Sec-WebSocket-Extensions, value: a}]}", "the handshake sets"),
        ("{subprotocol: a, headers: [{name: sec-websocket-protocol, value: b}]}", "either subprotocol or"),
        ("{headers: [{name: Cookie, value: a}]}", "from valueFrom"),
        ("{path: /b}", "either in the endpoint or in protocol.websocket.path"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(written, message):
    with pytest.raises(ValidationError) as refusal:
        Backend.parse({"endpoint": "ws://a/b", "protocol": {"websocket": yaml.safe_load(written)}})
    assert message in str(refusal.value)
