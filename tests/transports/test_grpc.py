"""protocol.grpc, against grpcio's own server."""

import asyncio
import base64
import contextlib
import json
import random
import zlib

import grpc
import hpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudletbench.errors import RunError
from cloudletbench.resources.link import Link
from cloudletbench.results.samples import Feedback
from cloudletbench.traces.trace import Trace
from cloudletbench.wire.framing import grpc_prefix
from cloudletbench_emulator.exchange import Exchange
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.preparation import BackendUnreachable
from cloudletbench_emulator.transports import matching
from tests.transports import rig
from tests.transports.scanner import SERVICE, image_of, schema, serving
from tests.transports.test_malformed import edited, edits, http2
from tests.transports.test_preparation import prepared_for

KINDS = ("Scan", "ScanInParts", "Upload", "Watch")
BY_ID = {"request": {"frameId": "$(FRAME)", "mode": "any"}, "idField": "frame_id"}
TOKEN = {"name": "Authorization", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}}


@pytest.fixture(autouse=True)
def short_wait_for_greetings(monkeypatch):
    monkeypatch.setattr(matching, "QUIET_SECONDS", 0.02)


def spec(method="Scan", protocol=None, tap=None, **settings):
    settings = {"method": f"{SERVICE}/{method}", "imageField": "image.content", **settings}
    return rig.backend({"grpc": settings, **(protocol or {})}, tap=tap)


def described():
    return {"descriptorSet": {"inline": base64.b64encode(schema().written).decode()}}


async def replies_to(exchange, *images):
    trips = await asyncio.gather(*(exchange.send_frame(image, timeout=30) for image in images))
    return [trip and trip.reply for trip in trips]


async def replies(backend, *images, **server):
    async with serving(**server) as scanner, rig.connected(backend, scanner.ports) as exchange:
        return await replies_to(exchange, *images)


def said(reply):
    assert reply.outcome.name == "ANSWERED", reply.content
    return json.loads(reply.content.splitlines()[-1])


@pytest.mark.parametrize("method", KINDS)
@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip, grpc.Compression.Deflate])
async def test_frames_and_replies_beyond_the_windows_arrive_whole(method, compression):
    images = [
        b"",
        b"large",
        *(random.Random(n).randbytes(size) for n, size in enumerate((9, 70_000, 3_000_000))),
    ]
    got = await replies(spec(method), *images, compression=compression)
    assert [said(reply)["crc"] for reply in got] == list(map(zlib.crc32, images))
    # The link is charged for what travelled.
    assert (got[1].size > 3_000_000) == (compression is None)


@pytest.mark.parametrize(("reflects", "settings"), [("v1", dict), ("v1alpha", dict), (None, described)])
async def test_the_service_is_described_by_either_reflection_or_a_descriptor_set(reflects, settings):
    [reply] = await replies(spec(**settings()), b"frame", reflects=reflects)
    assert said(reply)["crc"] == zlib.crc32(b"frame")


@pytest.mark.parametrize(
    "field", ["imageBase64", "image_base64", "pages", "pages[1]", "named.front.content", "batch[0].content"]
)
@pytest.mark.parametrize("varying", [{}, {"frame_id": "$(IMAGE_SIZE)", "mode": "$(SESSION) $(FRAME)"}])
async def test_the_image_and_the_other_fields_go_where_they_are_named(field, varying):
    backend = spec(imageField=field, request={"level": "HIGH", "pages": [""], **varying})
    async with serving() as scanner, rig.connected(backend, scanner.ports) as exchange:
        for image in (b"one", b"\xff\xd8 two"):
            await replies_to(exchange, image)
        session = exchange._channel.connection.route.session
    assert list(map(image_of, scanner.frames)) == [b"one", b"\xff\xd8 two"]
    last = scanner.frames[-1]
    assert (last.level, len(last.pages)) == (1, 1 + field.startswith("pages"))
    assert (last.frame_id, last.mode) == ((6, f"{session} 2") if varying else (0, ""))


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (spec("Scam"), "no lab.v1.Scanner/Scam; its methods are lab.v1.Scanner/Scan, lab.v1.Scanner/ScanIn"),
        (rig.backend({"grpc": {"method": "Scanner.Scan"}}), "its methods are lab.v1.Scanner/Scan, "),
        (spec(imageField=None), r"imageField.* type bytes: image.content, pages, batch\[0\].content"),
        (spec(imageField="image.data"), "imageField: lab.v1.Image has no field data; its fields are content"),
        (spec(imageField="image"), "is a message; name one of its fields: content"),
        (spec(imageField="frame_id"), "cannot hold an image"),
        (spec(imageField="pages[3]"), r"has 0 items"),
        (spec(request={"imageBase64": "x"}), "image would replace image_base64"),
        (spec(request={"image": {"content": "eA=="}}), "has a value in `request` too"),
        (spec(request={"mood": 1}), r"request: .*no field named \"mood\".*mode"),
        (spec(**BY_ID), "idField: each frame has its own call"),
        (spec(firstMessage={}), "takes one message"),
        (spec("Watch", metadata=[{"name": "n", "value": "$(FRAME)"}]), "carries many frames"),
        (
            spec(protocol={"errorWhen": [{"field": "busy", "present": True}]}),
            "errorWhen: .* are frame_id, crc",
        ),
        (spec(protocol={"errorWhen": [{"field": "error", "equals": 1}]}), "one of the names NONE, HIGH"),
        (spec(protocol={"feedback": {"step": {"field": "topBoxes.score"}}}), r"write top_boxes\[\*\]"),
        (rig.backend({"grpc": {"kserve": {"model": "m"}}}), "lacks KServe's ModelMetadata"),
    ],
)
async def test_a_setting_that_does_not_fit_the_service_is_named(backend, message):
    with pytest.raises(RunError, match=message):
        await replies(backend)


async def test_a_server_without_reflection_is_told_from_an_unknown_method():
    async with serving(reflects=None) as scanner:
        with (
            prepared_for(spec(), scanner.ports) as prepared,
            pytest.raises(BackendUnreachable, match=r"no reflection.*protocol\.grpc\.descriptorSet"),
        ):
            await prepared.warm_backends(Trace([[b"frame"]]))


async def test_rules_read_defaults_enums_floats_and_both_spellings():
    positive = [
        {"field": "topBoxes[*].class_name", "equals": "bolt"},
        {"field": "top_boxes[0].className", "equals": "bolt"},
        {"field": "top_boxes[0].score", "atLeast": 0.7},
        {"field": "isNotice", "equals": False},
        {"field": "frame_id", "equals": 0},
        {"field": "extra.site", "equals": "hall"},
        {"field": "task", "present": True},
    ]
    backend = spec(protocol={"feedback": {"positive": positive, "step": {"field": "task.built"}}})
    got = await replies(backend, b"hands", b"shows:0", b"shows:2 large", b"faulty")
    assert [(reply.feedback, reply.step) for reply in got[:3]] == [
        (Feedback.NONE, None),
        (Feedback.POSITIVE, 0),
        (Feedback.POSITIVE, 2),
    ]
    assert (got[3].outcome.name, got[3].content) == ("ERROR", "its reply is an error: HIGH")
    # Times that were not set are no processing time of 0.
    assert got[0].sent_at != got[0].sent_at


@pytest.mark.parametrize("method", KINDS)
@pytest.mark.parametrize(
    ("code", "outcome"),
    [("INTERNAL", "ERROR"), ("RESOURCE_EXHAUSTED", "DROPPED"), ("UNAVAILABLE", "DROPPED")],
)
async def test_a_status_other_than_ok_loses_the_frame(method, code, outcome):
    async with serving() as scanner, rig.connected(spec(method), scanner.ports) as exchange:
        [reply] = await replies_to(exchange, f"status:{code}".encode())
        assert (reply.outcome.name, reply.content) == (outcome, f"gRPC status {code}: no room at the café")
        [after] = await replies_to(exchange, b"frame")
        assert after is None if method == "Watch" else said(after)


async def test_a_frame_over_the_servers_limit_is_an_error_and_the_next_is_served():
    over, after = await replies(spec(), bytes(5_000_000), b"frame")
    assert (over.outcome.name, "larger than max" in over.content) == ("ERROR", True)
    assert said(after)["crc"] == zlib.crc32(b"frame")


async def test_a_stream_of_no_messages_is_an_answer():
    [reply] = await replies(spec("ScanInParts"), b"nothing")
    assert (reply.outcome.name, reply.content) == ("ANSWERED", b"")


async def test_calls_beyond_the_servers_limit_wait_for_a_stream():
    images = [b"slow %d" % n for n in range(6)]
    async with serving(max_concurrent_streams=2) as scanner, rig.connected(spec(), scanner.ports) as exchange:
        got = await replies_to(exchange, *images)
    assert [said(reply)["crc"] for reply in got] == list(map(zlib.crc32, images))
    assert scanner.most_at_once <= 2


async def test_a_call_that_times_out_is_cancelled():
    async with serving() as scanner:
        with rig.dialing(spec(), scanner.ports) as (dialer, timers):
            exchange = Exchange(timers)
            exchange._channel = await dialer.dial(0, exchange, shaped=False, timeout=30, frame_timeout=0.3)
            with contextlib.closing(exchange):
                stuck = asyncio.ensure_future(exchange.send_frame(b"stuck", timeout=30))
                await asyncio.wait_for(scanner.cancelled.wait(), 30)
                assert not (stuck.done() or exchange.is_closed)


async def test_calls_move_to_a_new_connection_after_a_goaway_and_none_is_lost_or_repeated():
    async with serving(max_connection_age_ms=50) as scanner, rig.connected(spec(), scanner.ports) as exchange:
        stuck, sent = asyncio.ensure_future(replies_to(exchange, b"stuck")), 0
        async with asyncio.timeout(30):
            while len(scanner.peers) < 2:
                sent += len([said(reply) for reply in await replies_to(exchange, b"a", b"slow")])
        scanner.released.set()
        assert said((await stuck)[0])["crc"] == zlib.crc32(b"stuck")
    assert len(scanner.frames) == sent + 1


@pytest.mark.parametrize(
    ("refusal", "connections"),
    [(lambda _: http2(7, bytes(8), stream=0), 5), (lambda n: http2(3, (7).to_bytes(4), stream=2 * n + 1), 1)],
    ids=["GOAWAY", "REFUSED_STREAM"],
)
async def test_a_call_that_the_server_has_not_begun_is_tried_five_times(refusal, connections):
    tries = []

    async def talk(reader, writer):
        writer.write(http2(4, b"", stream=0))
        for count in range(9):
            await reader.readuntil(b"a frame")
            tries.append(writer)
            writer.write(refusal(count))

    async with rig.tcp_server(talk) as ports, rig.connected(spec(**described()), ports) as exchange:
        [reply] = await replies_to(exchange, b"a frame")
    assert (reply.outcome.name, len(tries), len(set(tries))) == ("DROPPED", 5, connections)


@pytest.mark.parametrize("method", ["Scan", "Watch"])
async def test_a_server_that_goes_away_disconnects_its_user(method):
    async with serving() as scanner, rig.connected(spec(method), scanner.ports) as exchange:
        await replies_to(exchange, b"frame")
        await scanner.server.stop(None)
        lost = [(await replies_to(exchange, b"frame"))[0] for _ in range(2)]
        assert exchange.is_closed
    assert all(reply is None or reply.outcome.name != "ANSWERED" for reply in lost)


async def test_replies_that_overtake_each_other_are_matched_by_id():
    async with serving() as scanner, rig.connected(spec("Watch", **BY_ID), scanner.ports) as exchange:
        first = asyncio.ensure_future(replies_to(exchange, b"stuck"))
        await asyncio.sleep(0)
        assert said((await replies_to(exchange, b"second"))[0])["crc"] == zlib.crc32(b"second")
        scanner.released.set()
        assert said((await first)[0])["crc"] == zlib.crc32(b"stuck")


async def test_a_late_reply_in_order_is_not_taken_for_the_next_frames():
    async with serving() as scanner, rig.connected(spec("Watch"), scanner.ports) as exchange:
        assert await exchange.send_frame(b"stuck", timeout=0.01) is None
        scanner.released.set()
        assert said((await replies_to(exchange, b"next"))[0])["crc"] == zlib.crc32(b"next")


async def test_messages_that_answer_no_frame_are_passed_over_or_end_the_run():
    chatty, results = {"request": {"mode": "chatty"}}, [{"field": "isNotice", "equals": False}]
    for backend in (
        spec("Watch", replyWhen=results, **chatty),
        spec("Watch", **BY_ID, firstMessage={"mode": "greet"}),
    ):
        got = await replies(backend, b"one", b"two")
        assert [said(reply)["crc"] for reply in got] == [zlib.crc32(b"one"), zlib.crc32(b"two")]
    with pytest.raises(RunError, match=r"more messages than it got frames.*protocol\.grpc\.replyWhen"):
        async with serving() as scanner, rig.connected(spec("Watch", **chatty), scanner.ports) as exchange:
            await replies_to(exchange, b"one")
            async with asyncio.timeout(30):
                while not exchange.is_closed:
                    await asyncio.sleep(0.01)
            await asyncio.sleep(0.01)


async def test_a_first_message_opens_each_call():
    backend = spec("Upload", firstMessage={"mode": "settings"})
    async with serving() as scanner, rig.connected(backend, scanner.ports) as exchange:
        await replies_to(exchange, b"one")
        await replies_to(exchange, b"two")
    assert [frame.mode or image_of(frame) for frame in scanner.frames] == [
        "settings",
        b"one",
        "settings",
        b"two",
    ]


async def test_tls_and_secret_metadata(certificate, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_API_TOKEN", "$(FRAME)hunter2")
    metadata = [TOKEN | {"prefix": "Bearer "}, {"name": "X-Frame", "value": "n$(FRAME)"}]
    backend = spec(protocol={"tls": {"ca": certificate.pem}}, metadata=metadata)
    reply, refused = await replies(backend, b"metadata", b"status:INTERNAL", tls=certificate)
    heard = said(reply)["heard"]
    assert (heard["authorization"], heard["x-frame"]) == ("Bearer $(FRAME)hunter2", "n1")
    assert heard["cloudletbench-session"].startswith("user-0-")
    assert refused.content == "gRPC status INTERNAL"  # Its words could repeat the token.
    with pytest.raises(RunError, match="certificate"):
        await replies(spec(protocol={"tls": {}}), tls=certificate)


@pytest.mark.parametrize("method", ["Scan", "Watch"])
async def test_rejected_credentials_end_the_run_at_once(method):
    async with serving() as scanner:
        with (
            prepared_for(spec(method), scanner.ports) as prepared,
            pytest.raises(BackendUnreachable, match=r"UNAUTHENTICATED.*see protocol\.grpc\.metadata"),
        ):
            await prepared.warm_backends(Trace([[b"status:UNAUTHENTICATED"]]))
    assert len(scanner.frames) == 1


@pytest.mark.parametrize(
    "backend", [*(spec(kind, tap=True) for kind in KINDS), spec("Watch", tap=True, **BY_ID)]
)
async def test_the_tap_times_each_frame_by_itself(backend):
    async with (
        serving(compression=grpc.Compression.Gzip) as scanner,
        rig.proxied("grpc", scanner.ports, stamps=True) as ports,
        rig.connected(backend, ports) as exchange,
    ):
        stuck = asyncio.ensure_future(replies_to(exchange, b"stuck"))
        await asyncio.sleep(0.05)
        later = asyncio.ensure_future(replies_to(exchange, bytes(100_000)))
        await asyncio.sleep(0.05)
        scanner.released.set()
        [first], [second] = await stuck, await later
    assert (said(first)["crc"], said(second)["crc"]) == (zlib.crc32(b"stuck"), zlib.crc32(bytes(100_000)))
    assert first.received_at < second.received_at < second.sent_at
    assert second.received_at < first.sent_at or first.sent_at - first.received_at > 0.05


async def test_frames_and_a_new_connection_cross_a_modelled_link():
    def links(timers):
        return ModelledLinks([LinkedUsers(Link.parse({"delay": "20ms"}), [0])], {}, timers=timers, seed=1)

    async with serving(max_connection_age_ms=100) as scanner:
        with (
            rig.dialing(spec(), scanner.ports, links) as (dialer, timers),
            contextlib.closing(await rig.opened(dialer, timers, shaped=True)) as exchange,
        ):
            trips = []
            while len(scanner.peers) < 2:
                trips.append(await exchange.send_frame(b"frame", timeout=30))
    assert min(trip.answered - trip.sent for trip in trips) >= 0.04
    assert trips[-1].answered - trips[-1].sent >= 0.08


async def test_a_server_of_another_protocol_is_named(monkeypatch):
    monkeypatch.setattr("cloudletbench_emulator.preparation._ENDPOINT_TIMEOUT_SECONDS", 0)
    async with rig.http_server() as ports:
        with (
            prepared_for(spec(), ports) as prepared,
            pytest.raises(BackendUnreachable, match="speak HTTP/1"),
        ):
            await prepared.warm_backends(Trace([[b"frame"]]))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(method=st.sampled_from(["Scan", "Watch"]), changes=edits)
def test_no_damaged_reply_crashes_the_emulator(method, changes):
    encode, result = hpack.Encoder().encode, schema().Result(frame_id=1, top_boxes=[{}]).SerializeToString()
    head = encode({":status": "200", "content-type": "application/grpc", "grpc-encoding": "deflate"})
    packed = zlib.compress(result)
    message = b"\1" + grpc_prefix(len(packed))[1:] + packed
    whole = http2(1, head, flags=4) + http2(0, message) + http2(1, encode({"grpc-status": "0"}), flags=5)

    async def outcome(response):
        async def talk(reader, writer):
            writer.write(http2(4, b"", stream=0))
            await reader.readuntil(b"a frame")
            writer.write(response)

        backend = spec(method, **described(), **(BY_ID if method == "Watch" else {}))
        async with rig.tcp_server(talk) as ports, rig.connected(backend, ports) as exchange:
            [reply] = await replies_to(exchange, b"a frame")
            assert reply or exchange.is_closed
            return reply and reply.outcome.name

    assert asyncio.run(outcome(whole)) == "ANSWERED"
    asyncio.run(outcome(edited(whole, changes)))
