"""How a response with a stream may begin and end, and what the requests look like to a real server."""

import asyncio
import gzip
import re

import pytest
from aiohttp import web

from cloudletbench.resources.backend import Backend
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.conversations.turns import Audio
from cloudletbench_emulator.transports.base import Question
from tests.assistants.support import OPENAI
from tests.transports import rig

QUESTION = Question(message=b'{"role": "user", "content": "?"}')
EVENTS = [b'data: {"choices": [{"delta": {"content": "%b"}}]}\n\n' % word for word in (b"a", b"b")]
DONE = b"data: [DONE]\n\n"
CHUNKED, UNTIL_CLOSED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\n"
HANG, CLOSE = "hang", "close"


def chunks(*pieces):
    return [b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces]


def sized(body, head=b"200 OK"):
    return b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (head, len(body), body)


WHOLE = [CHUNKED, *chunks(*EVENTS, DONE, b"")]
RESPONSES = {
    "chunked": (WHOLE, "ab", 1),
    "in one write": ([b"".join(WHOLE)], "ab", 1),
    "a byte at a time": ([bytes([byte]) for byte in b"".join(WHOLE)], "ab", 1),
    "after early hints": ([b"HTTP/1.1 103 Early Hints\r\n\r\n", *WHOLE], "ab", 1),
    "of a stated length": ([sized(b"".join((*EVENTS, DONE)))], "ab", 1),
    "until it is closed": ([UNTIL_CLOSED, *EVENTS, DONE, CLOSE], "ab", 2),
    "done, and never ended": ([*WHOLE[:-1], HANG], "ab", 2),
    "done, and never closed": ([UNTIL_CLOSED, *EVENTS, DONE, HANG], "ab", 2),
    "done, and closed too soon": ([*WHOLE[:-1], CLOSE], "ab", 2),
    "closed in the middle": ([*WHOLE[:2], CLOSE], FrameOutcome.DISCONNECTED, 2),
    "closed in the middle, with no length": ([UNTIL_CLOSED, *EVENTS, CLOSE], FrameOutcome.ERROR, 2),
    "an error, and then more": (
        [*WHOLE[:2], *chunks(b'data: {"error": 1}\n\n'), *WHOLE[2:]],
        FrameOutcome.ERROR,
        2,
    ),
    "an error as its JSON": ([sized(b'{"error": "full"}')], FrameOutcome.ERROR, 1),
    "too many requests": ([CHUNKED.replace(b"200", b"429"), *WHOLE[1:]], FrameOutcome.DROPPED, 1),
    "compressed": (
        [sized(gzip.compress(DONE), b"200 OK\r\nContent-Encoding: gzip")],
        FrameOutcome.UNREADABLE,
        1,
    ),
}


@pytest.mark.parametrize("name", RESPONSES)
async def test_two_turns_in_a_row_end_alike(name):
    writes, expected, connections = RESPONSES[name]
    accepted = []

    async def talk(reader, writer):
        accepted.append(writer)
        while True:
            await reader.readexactly(
                int(re.search(rb"Length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1])
            )
            for write in writes:
                if write in (HANG, CLOSE):
                    return await reader.read() if write == HANG else None
                writer.write(write)
                await asyncio.sleep(0.001 if len(write) == 1 else 0.02)

    async with rig.tcp_server(talk) as ports, rig.connected(rig.backend(OPENAI), ports) as exchange:
        replies = [(await exchange.send_frame(QUESTION, timeout=5)).reply for _ in range(2)]
    assert [r.generated.text if r.generated else r.outcome for r in replies] == [expected] * 2
    assert len(accepted) == connections


async def received(protocol, question, path=""):
    seen = []

    async def handle(request):
        seen.append(
            (
                request.path_qs,
                request.content_type,
                await (request.post() if "form" in request.content_type else request.read()),
            )
        )
        return web.json_response(
            {"text": "heard", "choices": None if question.audio else [{"message": {"content": "a"}}]}
        )

    async with rig.http_server(handle) as ports:
        spec = Backend.parse({"endpoint": f"http://127.0.0.1:{ports[0]}{path}", "protocol": protocol})
        with rig.dialing(spec, ports) as (dialer, timers):
            dialer.transcribes = question.audio is not None
            exchange = await rig.opened(dialer, timers)
            assert (await exchange.send_frame(question, timeout=5)).reply.outcome is FrameOutcome.ANSWERED
            exchange.close()
    return seen[0]


@pytest.mark.parametrize(
    ("path", "base"),
    [("", "/v1/%s"), ("/v1/", "/v1/%s"), ("/openai/v1?api-version=1", "/openai/v1/%s?api-version=1")],
)
async def test_the_route_follows_the_endpoints_path(path, base):
    assert (await received(OPENAI, QUESTION, path))[0] == base % "chat/completions"


SPEECH = Question(audio=Audio(b"\r\n--ID3", "mp3", 1))


async def test_a_transcription_is_a_form_with_the_further_fields():
    extra = {"prompt": "Grüß $(FRAME)\r\n", "stream": False, "timestamp_granularities": ["word", "segment"]}
    _, _, form = await received({"openai": {"model": "whisper", "extraBody": extra}}, SPEECH)
    file = form["file"]
    assert (file.filename, file.content_type, file.file.read()) == (
        "speech.mp3",
        "audio/mpeg",
        SPEECH.audio.data,
    )
    assert [form[name] for name in ("model", "prompt", "stream")] == ["whisper", extra["prompt"], "false"]
    assert form.getall("timestamp_granularities[]") == ["word", "segment"]


async def test_plain_http_takes_speech_as_its_body_or_in_a_form():
    assert await received({"http": {}}, SPEECH, "/hear") == ("/hear", "audio/mpeg", SPEECH.audio.data)
    _, _, form = await received(
        {"http": {"multipart": {"field": "sound", "fields": {"n": "$(FRAME)"}}}}, SPEECH
    )
    assert (form["n"], form["sound"].file.read()) == ("1", SPEECH.audio.data)
