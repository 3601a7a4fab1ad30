"""Only an answer is an answer, and an answer is read however common HTTP clients could read it."""

import contextlib
import gzip
import itertools
import json
import math
import zlib

import pyarrow as pa
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.wire import http
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import ErrorReply, ReplyReader
from cloudletbench.wire.framing import ProtocolError
from cloudletbench.wire.http import HttpReader, decompressed
from cloudletbench_backends.application import Outcome
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_backends.server import GabrielServer
from cloudletbench_cli.tracing.capture import Capture, _ClientRecorder
from tests.transports import rig
from tests.transports.rig import backend, connected, proxied
from tests.transports.test_http import OK, TOKEN, scripted
from tests.transports.test_wires import Watcher

SAID = '{"feedback": "positive", "step": 2, "label": "Tür"}'
BYTES = SAID.encode()
JSON = "Content-Type: application/json"
RULES = {"positive": [{"field": "label", "matches": "^T.r$"}], "step": {"field": "step"}}
BUSY = [{"field": "status", "equals": "busy"}]


def response(body, *headers, status="200 OK"):
    lines = "".join(f"{header}\r\n" for header in headers)
    return f"HTTP/1.1 {status}\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


def packed(body, coding):
    return response(body, JSON, f"Content-Encoding: {coding}")


def raw_deflate(body):
    return zlib.compress(body, wbits=-zlib.MAX_WBITS)


async def reply_to(sent, *, tap=False, **protocol):
    async with (
        scripted(sent, OK) as own,
        proxied("http", own, stamps=True) as tapped,
        connected(backend({"http": {}, **protocol}, tap=tap), tapped if tap else own) as exchange,
    ):
        first, second = [(await exchange.send_frame(b"frame", timeout=30)).reply for _ in range(2)]
    assert second.content == b"hi"
    return first


def read(content, accuracy=None, **protocol):
    reported = accuracy and Accuracy.parse({"reported": {"field": accuracy}})
    return ReplyReader(Protocol.parse(protocol), reported).read(content)


READABLE = {
    "NaN": response(b'{"a": NaN, "b": [Infinity, -Infinity, 1e999],' + BYTES[1:], JSON),
    "a byte order mark": response(SAID.encode("utf-8-sig"), JSON),
    "UTF-16": response(SAID.encode("utf-16"), JSON),
    "a charset": response(SAID.encode("latin-1"), f"{JSON}; charset=ISO-8859-1"),
    "a charset without its mark": response(SAID.encode("utf-16-be"), f'{JSON}; charset="UTF-16BE"'),
    "a mark against the charset": response(SAID.encode("utf-8-sig"), f"{JSON}; charset=latin1"),
    "an unknown charset": response(BYTES, f"{JSON}; charset=binary"),
    "Latin-1, unannounced": response(SAID.encode("latin-1"), JSON),
    "no type": response(b"\r\n " + BYTES),
    "gzip": packed(gzip.compress(BYTES), "gzip"),
    "gzip in members": packed(gzip.compress(BYTES[:9]) + gzip.compress(BYTES[9:]), "X-GZIP"),
    "deflate": packed(zlib.compress(BYTES), "deflate"),
    "raw deflate": packed(raw_deflate(BYTES), "deflate"),
    "br": packed(pa.compress(BYTES, "brotli", asbytes=True), "br"),
    "zstd": packed(pa.compress(BYTES, "zstd", asbytes=True), "zstd"),
    "two codings": packed(gzip.compress(zlib.compress(BYTES)), "deflate, gzip"),
    "a charset for a coding": packed(BYTES, "utf-8"),
    "the length twice": response(BYTES, f"content-length: {len(BYTES)}", JSON),
    "a list of lengths": response(BYTES).replace(b": %d" % len(BYTES), b": %d, %d" % ((len(BYTES),) * 2)),
    "bare line feeds": response(BYTES, JSON).replace(b"\r\n", b"\n"),
    "events": response(
        b': hi\n\ndata: {"step": 1}\n\nevent: done\r\ndata: %b\r\n\r\ndata: [DONE]\n\n' % BYTES
    ),
    "lines of JSON": response(b'{"step": 1}\n%b\n{"done": true}\n' % BYTES),
}


@pytest.mark.parametrize("case", READABLE)
async def test_feedback_is_found_with_rules_and_without_and_through_the_tap(case):
    for options in {}, {"feedback": RULES}, {"tap": True}:
        reply = await reply_to(READABLE[case], **options)
        assert (reply.outcome, reply.feedback, reply.step) == (FrameOutcome.ANSWERED, Feedback.POSITIVE, 2)
    assert reply.sent_at > 0


@given(st.integers(1, 60))
def test_a_repeated_length_is_read_however_the_bytes_are_cut_up(size):
    sent, reader = READABLE["the length twice"], HttpReader(of_responses=True)
    pieces = [sent[at : at + size] for at in range(0, len(sent), size)] * 2
    messages = [message for piece in pieces for message in reader.feed(piece)]
    assert [(message.body, message.size) for message in messages] == [(BYTES, len(sent))] * 2


RESPONSES = [
    response(b"one", JSON),
    response(b"two", JSON),
    response(b"one", JSON)[:-1],
    response(b"", JSON),
    response(b"", JSON)[:-4],
    response(b"\r\n\r\n").replace(b"\r\n", b"\n", 3),
    response(b"busy", status="503 Service Unavailable"),
    response(b"one", status="204 No Content"),
    response(b"one", "Connection: close"),
    response(response(b"one", JSON)),
    response(response(b"one", JSON)).removesuffix(response(b"one", JSON)),
    response(b"one", JSON) + b"HTTP/1.1 200 OK\r\n",
    response(b"one", JSON) + b"rubbish",
    response(b"0\r\n\r\n", "Transfer-Encoding: chunked"),
    b"HTTP/1.1 100 Continue\r\n\r\n",
    b"HTTP/1.1 200 OK\r\n\r\n",
    READABLE["the length twice"],
    b"\r\n\r\n",
]


def test_a_head_that_is_known_is_read_as_the_parser_would(monkeypatch):
    def outcome(pieces):
        reader, messages = HttpReader(of_responses=True), []
        try:
            for piece in pieces:
                messages.append(reader.feed(piece))
        except ProtocolError as error:
            return messages, str(error)
        return messages, reader.end()

    cases = list(itertools.product(RESPONSES, repeat=3))
    remembering = list(map(outcome, cases))
    assert outcome(RESPONSES[:1])[0][0][0].headers is outcome(RESPONSES[1:2])[0][0][0].headers
    monkeypatch.setattr(http, "_known_heads", {})
    monkeypatch.setattr(http, "_remember", lambda *_: None)
    assert remembering == list(map(outcome, cases))


def test_heads_that_never_repeat_do_not_add_up():
    reader = HttpReader(of_responses=True)
    for number in range(3000):
        (message,) = reader.feed(response(b"", f"Request-Id: {number}"))
        assert message.headers[b"request-id"] == b"%d" % number
    assert len(http._known_heads) <= 1024


@pytest.mark.parametrize(
    "sent",
    [
        response(b"OK", "Content-Type: text/plain"),
        response(b"[INFO] error: none; {fine}"),
        response(b"{'label': 'cat'}"),
        response(b"data:image/png;base64,AAAA"),
        response(b'\n\x20{"label": "packed in a protobuf"}\x10\x01'),
        response(rig.jpeg(bytes(range(256))), "Content-Type: image/jpeg"),
        response(b"", JSON, "Content-Encoding: gzip"),
        response(b"[1, NaN]", JSON),
        b"HTTP/1.1 204 No Content\r\n\r\n",
    ],
)
async def test_text_an_image_and_nothing_are_answers(sent):
    for options in {}, {"feedback": RULES}:
        reply = await reply_to(sent, **options)
        assert (reply.outcome, reply.feedback) == (FrameOutcome.ANSWERED, Feedback.NONE)


@pytest.mark.parametrize("tap", [False, True])
@pytest.mark.parametrize(
    ("sent", "why"),
    [
        (response(b"<html>Oops</html>", JSON), "not valid JSON"),
        (response(BYTES[:-5]), "not valid JSON"),
        (response(b"data: " + BYTES[:-5] + b"\n\n"), "an event is not valid JSON"),
        (packed(BYTES, "gzip"), "not valid gzip"),
        (packed(gzip.compress(BYTES)[:-9], "gzip"), "not valid gzip"),
        (packed(zlib.compress(BYTES)[:-9], "deflate"), "cut short"),
        (response(BYTES, "Content-Length: 3"), "several lengths"),
    ],
)
async def test_a_reply_that_is_not_what_it_claims_is_lost_as_unreadable(sent, why, tap):
    reply = await reply_to(sent, tap=tap)
    assert reply.outcome is FrameOutcome.UNREADABLE
    assert why in reply.content


async def test_rules_on_the_whole_text_need_no_json():
    reply = await reply_to(response(b"OK", JSON), feedback={"positive": [{"equals": "OK"}]})
    assert reply.feedback is Feedback.POSITIVE


@pytest.mark.parametrize("coding", [b"gzip", b"deflate"])
def test_no_more_than_the_limit_is_unpacked(coding):
    with pytest.raises(Unreadable, match="over the limit"):
        decompressed(zlib.compress(bytes(2**26 + 1), 1, wbits=31 if coding == b"gzip" else 15), coding)


@pytest.mark.parametrize(
    "odd", ['"score": "high"', '"cpuSeconds": 1e300', '"receivedAt": "noon"', '"score": 1e300, "sentAt": NaN']
)
def test_one_odd_key_takes_no_other_with_it(odd):
    facts = read(f'{{{odd}, "feedback": "negative", "step": 3.0}}', accuracy="score")
    assert (facts.feedback, facts.step, facts.score, facts.cpu_seconds) == ("negative", 3, None, None)
    assert read(f'{{{odd}, "feedback": "negative"}}').cpu_seconds is None


ERRORS = [
    '{"error": "overloaded", "feedback": "positive"}',
    '{"error": {"message": "overloaded"}, "x": NaN}',
    '\ufeff{"error": ["overloaded"]}',
    'data: {"token": "a"}\n\ndata: {"error":\ndata:  {"message": "overloaded"}}\n\ndata: [DONE]\n\n',
    "data: a\n\nevent: error\ndata: overloaded\n\n",
    '{"token": "a"}\n{"error": "overloaded"}\n',
]


@pytest.mark.parametrize("said", ERRORS)
async def test_an_error_is_lost_though_its_status_is_200(said):
    sent = response(said.encode())
    for options in {}, {"feedback": RULES}:
        reply = await reply_to(sent, **options)
        assert (reply.outcome, reply.feedback) == (FrameOutcome.ERROR, Feedback.NONE)
        assert "overloaded" in reply.content
    for replaced in [], BUSY:
        assert (await reply_to(sent, errorWhen=replaced)).outcome is FrameOutcome.ANSWERED


@pytest.mark.parametrize("error", [None, "", [], {}, False, 0])
def test_an_empty_error_and_one_further_down_are_none(error):
    said = json.dumps({"error": error, "pose": {"error": 0.3}, "step": 1})
    assert read(said).step == read(f"data: {said}\n\n").step == 1


def test_all_conditions_of_error_when_must_hold_in_json_events_or_text():
    both = [*BUSY, {"field": "retry", "present": False}]
    assert read('{"status": "busy", "retry": 1, "step": 1}', errorWhen=both).step == 1
    for said, conditions in [
        ('{"status": "busy"}', both),
        ('data: {"status": "ok"}\n\ndata: {"status": "busy"}\n\n', both),
        (b"BUSY\n", [{"equals": "BUSY"}]),
    ]:
        with pytest.raises(ErrorReply, match=r"(?i)busy"):
            read(said, errorWhen=conditions)


async def test_an_error_is_not_quoted_where_it_could_repeat_a_secret(monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_SECRET_MY_API_TOKEN", "hunter2")
    http = {"headers": [{"name": "A", "valueFrom": TOKEN}]}
    reply = await reply_to(response(b'{"error": "hunter2 is wrong"}'), http=http)
    assert (reply.outcome, reply.content) == (FrameOutcome.ERROR, "its reply is an error")


@pytest.mark.parametrize("wire", rig.GABRIEL)
async def test_the_real_gabriel_servers_success_may_carry_an_error(wire, gabriel_ports):
    async with connected(backend(wire), [gabriel_ports[wire]]) as exchange:
        outcomes = [
            (await exchange.send_frame(f, timeout=30)).reply.outcome.name for f in (b"busy", b"frame")
        ]
    assert outcomes == ["ERROR", "ANSWERED"]


@pytest.mark.parametrize("inline", [True, False])
async def test_a_legacy_result_may_be_an_error_or_hold_nan(inline):
    results = [("success", {"error": "no board"}), ("success", {"state_index": 2, "angle": math.nan})]
    async with (
        rig.legacy_server(lambda _: results.pop(0), inline=inline) as ports,
        connected(backend("legacyGabriel"), ports) as exchange,
    ):
        first, second = [(await exchange.send_frame(b"frame", timeout=30)).reply for _ in range(2)]
    assert (first.outcome, first.feedback, second.step) == (FrameOutcome.ERROR, Feedback.NONE, 2)


async def test_the_recorder_of_traces_sees_a_compressed_reply_unpacked():
    async def compress(request):
        said = web.Response(body=BYTES)
        said.enable_compression(web.ContentCoding.gzip)
        return said

    watcher = Watcher()
    async with (
        rig.http_server(compress) as own,
        proxied("http", own, observer=watcher) as ports,
        connected(backend("http"), ports) as exchange,
    ):
        await exchange.send_frame(rig.jpeg(), timeout=30)
    assert watcher.replies == {1: BYTES}


def test_the_recorder_of_traces_ends_no_step_on_a_reply_that_is_no_answer():
    notes, done = [], []
    with contextlib.closing(Capture("a client", steps=None, seconds=None, say=notes.append)) as capture:
        follower = _ClientRecorder(capture, Protocol())
        for frame, said in enumerate([ERRORS[0], SAID[:-5], '{"feedback": "positive", "x": NaN}'], 1):
            follower.on_frame("phone", frame, rig.jpeg())
            follower.on_reply("phone", frame, said)
            done.append(capture.cutter.steps_done)
    assert done == [0, 0, 1]
    assert "errorWhen" in notes[1]
    assert "not valid JSON" in notes[2]


@pytest.mark.parametrize(
    ("said", "field", "score"),
    [
        ({"label": "toaster", "score": 0.97}, None, None),
        ({"score": 0.97, "step": "odd"}, None, None),
        ({"score": 0.25}, "score", 0.25),
        ({"score": 0.97, "checks": [{"right": False}]}, "checks[0].right", 0),
        ({"score": 0.97}, "right", None),
    ],
)
def test_a_score_counts_only_where_the_manifest_names_it(said, field, score):
    assert read(json.dumps(said), field).score == read(json.dumps(said), field, feedback=RULES).score == score


@pytest.mark.parametrize("protocol", [{}, {"feedback": RULES}])
async def test_our_own_server_is_known_to_score_also_as_an_endpoint(protocol):
    class Scoring:
        def process(self, jpeg):
            return Outcome(score=0.5)

    metrics = BackendMetrics(CollectorRegistry())
    server = GabrielServer(Scoring, engine="vision", workers=1, tokens=1, metrics=metrics)
    async with await server.listen("127.0.0.1", 0) as listener:
        endpoint = f"ws://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        async with connected(Backend.parse({"endpoint": endpoint, "protocol": protocol}), []) as exchange:
            assert (await exchange.send_frame(b"frame", timeout=30)).reply.score == 0.5
