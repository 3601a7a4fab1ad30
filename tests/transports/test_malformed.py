"""Replies that are damaged or too large end a connection, and never the shard or the tap."""

import asyncio
import base64
import contextlib
import hashlib
import re
import struct
import zlib

import pytest
from gabriel_protocol.v1 import gabriel_pb2 as gabriel
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudletbench.results.samples import FrameOutcome
from cloudletbench.wire.framing import ProtocolError, TooLarge
from cloudletbench.wire.http import HttpReader
from cloudletbench_backends.tap.decoders import DECODERS
from cloudletbench_emulator.transports.http import server_seconds
from tests.transports import rig

SAID = b'{"frame_id":1,"result":"ok"}'
MEBIBYTE = bytes(2**20)
UPGRADE = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: %b\r\n\r\n"
GET = b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"
REGISTERED = gabriel.ToClient(
    registered={"engine_ids": ["e"], "num_tokens_per_producer": 1}
).SerializeToString()
RESULT = gabriel.ToClient(
    result_wrapper={"result": {"frame_id": 1, "status": {"code": gabriel.SUCCESS}, "bytes_result": SAID}}
).SerializeToString()
FRAME = gabriel.FromClient(
    input={"frame_id": 1, "input_frame": {"payload_type": gabriel.IMAGE, "byte_payload": rig.jpeg()}}
).SerializeToString()


def short(kind, payload):
    """A frame of WebSocket or of ZMTP."""
    return bytes([kind, len(payload)]) + payload


def http2(kind, payload, *, flags=0, stream=1):
    return len(payload).to_bytes(3) + struct.pack("!BBI", kind, flags, stream) + payload


def sized(payload):
    return struct.pack("!I", len(payload)) + payload


def grpc(message):
    return http2(0, b"\0" + sized(message))


ZMTP = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0") + short(4, b"\x05READY")
WELCOMES = {
    "gabrielWebsocket": short(0x82, REGISTERED),
    "gabrielZeromq": ZMTP + short(0, REGISTERED),
    "gabrielGrpc": http2(4, b"", stream=0) + http2(1, b"\x88", flags=4) + grpc(REGISTERED),
}
REPLIES = {
    "gabrielWebsocket": short(0x02, RESULT[:9]) + short(0x89, b"") + short(0x80, RESULT[9:]),
    "gabrielZeromq": short(0, RESULT),
    "gabrielGrpc": grpc(RESULT),
    "legacyGabriel": sized(SAID),
    "http": b"HTTP/1.1 200 OK\r\nServer-Timing: a;dur=1\r\nContent-Length: %d\r\n\r\n%b" % (len(SAID), SAID),
}
REQUESTS = {
    "gabrielWebsocket": GET + bytes([0x82, 0x80 | len(FRAME), 0, 0, 0, 0]) + FRAME,
    "gabrielZeromq": ZMTP + short(0, FRAME),
    "gabrielGrpc": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + grpc(FRAME),
    "legacyGabriel": sized(b'{"frame_id":1}') + sized(rig.jpeg()),
    "http": b"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n" + rig.jpeg(),
}
TOO_LARGE = [
    ("gabrielWebsocket", b"\x82\x7f" + (2**26 + 1).to_bytes(8)),
    ("gabrielZeromq", b"\x02" + (2**26 + 1).to_bytes(8)),
    ("gabrielGrpc", http2(0, b"\0" + (2**26 + 1).to_bytes(4))),
    ("legacyGabriel", (2**26 + 1).to_bytes(4)),
    ("legacyGabriel", sized(b'{"data_size":%d}' % (2**26 + 1))),
    ("http", b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (2**26 + 1)),
    ("http", b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2**20),
]
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=3)


def edited(content, changes):
    for place, cut, noise in changes:
        at = int(place * len(content))
        content = content[:at] + noise + content[at + cut :]
    return content


def fragments(count):
    return (bytes([0 if n else 2, 0x7F]) + (2**20).to_bytes(8) + MEBIBYTE for n in range(count))


async def reply_after(wire, pieces, *, closes):
    """What a user hears, if anything, of a backend that shakes hands and then sends these bytes."""
    writers, is_up = [], asyncio.Event()

    async def talk(reader, writer):
        if wire == "gabrielWebsocket":
            key = re.search(rb"Key: (\S+)", await reader.readuntil(b"\r\n\r\n"))[1]
            proof = hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest()
            writer.write(UPGRADE % base64.b64encode(proof))
        if wire in WELCOMES:
            await reader.read(1)
            writer.write(WELCOMES[wire])
        writers.append(writer)
        is_up.set()
        await reader.read()

    async def answer():
        await is_up.wait()
        with contextlib.suppress(OSError):
            for piece in pieces:
                writers[0].write(piece)
                await writers[0].drain()
            if closes:
                writers[0].write_eof()

    async with rig.tcp_server(lambda reader, _: reader.read()) as sink, rig.tcp_server(talk) as ports:
        ports = sink + ports if wire == "legacyGabriel" else ports
        async with rig.connected(rig.backend(wire), ports) as exchange, asyncio.timeout(30):
            trip, _ = await asyncio.gather(exchange.send_frame(rig.jpeg(), timeout=60), answer())
    return trip.reply if trip and trip.reply.outcome is FrameOutcome.ANSWERED else None


@pytest.mark.parametrize("wire", REPLIES)
async def test_the_undamaged_reply_is_heard(wire):
    assert (await reply_after(wire, [REPLIES[wire]], closes=False)).content == SAID


@pytest.mark.parametrize("wire", REPLIES)
@settings(max_examples=25)
@given(changes=edits)
def test_a_damaged_reply_is_answered_or_lost(wire, changes):
    """`connected` raises whatever would have ended the shard."""
    damaged = edited(REPLIES[wire], changes)
    reply = asyncio.run(reply_after(wire, [damaged], closes=True))
    assert reply is None or reply.size <= len(damaged)


@pytest.mark.parametrize(("wire", "start"), TOO_LARGE, ids=[wire for wire, _ in TOO_LARGE])
async def test_a_reply_that_is_too_large_is_refused_by_its_start(wire, start):
    assert await reply_after(wire, [start], closes=False) is None
    with pytest.raises(TooLarge, match=r"over the limit of (64|1) MiB"):
        list(DECODERS[wire]().replies(welcome_of(wire) + start))


async def test_a_reply_without_end_is_refused():
    assert await reply_after("gabrielWebsocket", fragments(65), closes=False) is None
    for wire, pieces in [
        ("gabrielWebsocket", [welcome_of("gabrielWebsocket"), *fragments(65)]),
        ("http", [b"HTTP/1.1 200 OK\r\n\r\n", *[MEBIBYTE] * 65]),
    ]:
        decoder = DECODERS[wire]()
        with pytest.raises(TooLarge):
            for piece in pieces:
                list(decoder.replies(piece))


async def test_the_tap_inflates_no_more_than_the_limit():
    deflater = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    packed = (deflater.compress(MEBIBYTE) + deflater.flush(zlib.Z_FULL_FLUSH)) * 65
    with pytest.raises(TooLarge):
        list(DECODERS["gabrielWebsocket"]().replies(UPGRADE + b"\xc2\x7f" + len(packed).to_bytes(8) + packed))


async def test_the_tap_reads_masked_and_compressed_frames():
    deflater, mask = zlib.compressobj(wbits=-zlib.MAX_WBITS), b"\x01\x02\x03\x04"
    requests = GET
    for _ in range(2):  # The second refers to the first.
        packed = (deflater.compress(FRAME) + deflater.flush(zlib.Z_SYNC_FLUSH))[:-4]
        requests += bytes([0xC2, 0x80 | len(packed), *mask, *(b ^ mask[n % 4] for n, b in enumerate(packed))])
    assert followed("gabrielWebsocket", requests, b"", 7)[0] == [rig.jpeg()] * 2


async def test_the_tap_passes_on_a_refused_handshake_with_its_body():
    refusal = b"HTTP/1.1 503 Busy\r\nContent-Length: 14\r\n\r\nsorry, no room"
    assert followed("gabrielWebsocket", GET, refusal, 200) == ([], [], refusal)


def test_headers_are_read_in_linear_time():
    with pytest.raises(ProtocolError, match="over 1,000 headers"):
        HttpReader(of_responses=True).feed(b"HTTP/1.1 200 OK\r\n" + b"a: b\r\n" * 100_000)
    assert server_seconds('a;dur=5;desc="' + '\\"' * 200_000, None) == 0.005


def welcome_of(wire):
    return UPGRADE * (wire == "gabrielWebsocket") + WELCOMES.get(wire, b"")


def followed(wire, requests, replies, size):
    """The images and the answers that the tap finds, and the bytes that it passes on."""
    decoder = DECODERS[wire]()
    cut = [
        [content[at : at + size] for at in range(0, len(content), size)] for content in (requests, replies)
    ]
    images = [decoder.image_in(carrier) for piece in cut[0] for _, carrier in decoder.frames(piece)]
    outputs = [*(output for piece in cut[1] for output in decoder.replies(piece)), *decoder.last_replies()]
    return images, [answer.content for _, answer in outputs if answer], b"".join(raw for raw, _ in outputs)


@pytest.mark.parametrize("wire", REPLIES)
@given(changes=edits, is_upward=st.booleans(), size=st.integers(1, 200))
async def test_the_tap_gives_up_on_damage_or_passes_it_on_unaltered(wire, changes, is_upward, size):
    requests, replies = REQUESTS[wire], welcome_of(wire) + REPLIES[wire]
    assert followed(wire, requests, replies, size) == ([rig.jpeg()], [SAID], replies)
    if is_upward:
        requests = edited(requests, changes)
    else:
        replies = welcome_of(wire) + edited(REPLIES[wire], changes)
    with contextlib.suppress(ProtocolError):
        assert replies.startswith(followed(wire, requests, replies, size)[2])
