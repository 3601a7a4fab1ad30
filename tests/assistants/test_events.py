"""Replies in parts, as servers write them and wherever the network happens to cut them."""

import json
import random

import pytest

from cloudletbench.resources.http import ReplyStream
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.events import FieldStream, Generated, OpenAiStream
from cloudletbench.wire.feedback import ErrorReply


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def sse(*events, end="\n", space=" "):
    texts = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data:{space}{text}{end}{end}" for text in texts).encode()


def ndjson(*values):
    return "\n".join(map(json.dumps, values)).encode()


def chat(**options):
    return lambda: OpenAiStream(raises_errors=True, **options)


def by_field(raises_errors=True, **settings):
    return lambda: FieldStream(ReplyStream.parse(settings), raises_errors=raises_errors)


def read(new_stream, body, cuts=()):
    stream, edges = new_stream(), [0, *cuts, len(body)]
    pieces = [piece for a, b in zip(edges, edges[1:], strict=False) for piece in stream.feed(body[a:b])]  # noqa: RUF007
    return stream, pieces + stream.end()


USAGE = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 3}}
WORDS = ["Grüß", " 你好", "\n🙂"]
CHAT = [delta(role="assistant", content=None), delta(content=""), *(delta(content=w) for w in WORDS)]
CHAT += [delta("stop"), USAGE, "[DONE]"]
WHOLE = {"choices": [{"message": {"role": "assistant", "content": "".join(WORDS)}}], "usage": USAGE["usage"]}
OLLAMA = [{"message": {"content": word}, "done": False} for word in WORDS]
OLLAMA += [{"message": {"content": ""}, "done": True, "prompt_eval_count": 9, "eval_count": 3}]
AS_OLLAMA = by_field(
    field="message.content",
    inputTokens="prompt_eval_count",
    outputTokens="eval_count",
    endWhen=[{"field": "done", "equals": True}],
)
TRANSCRIPT = [{"type": "transcript.text.delta", "delta": word} for word in WORDS]
TRANSCRIPT += [
    {"type": "transcript.text.done", "text": "".join(WORDS), "usage": {"input_tokens": 9, "output_tokens": 3}}
]
SAME_REPLY = {
    "LF": (chat(), sse(*CHAT)),
    "CRLF": (chat(), sse(*CHAT, end="\r\n")),
    "CR": (chat(), sse(*CHAT, end="\r")),
    "no space": (chat(), sse(*CHAT, space="")),
    "byte order mark": (chat(), b"\xef\xbb\xbf" + sse(*CHAT)),
    "comments": (chat(), b": ping\n\nretry: 5\n\n" + sse(*CHAT).replace(b"\n\n", b"\nid: 1\n\n: ping\n\n")),
    "no [DONE]": (chat(), sse(*CHAT[:-1])),
    "no last blank line": (chat(), sse(*CHAT[:-1]).rstrip()),
    "no finish_reason": (chat(), sse(*CHAT[:-3], USAGE, "[DONE]")),
    "NaN": (chat(), sse(*(e | {"logprob": float("nan")} for e in CHAT[:-1]))),
    "not streamed": (chat(), json.dumps(WHOLE).encode()),
    "not streamed, indented": (chat(), json.dumps(WHOLE, indent=2).encode()),
    "by field": (by_field(field="choices[0].delta.content"), sse(*CHAT)),
    "NDJSON": (AS_OLLAMA, ndjson(*OLLAMA)),
    "transcript": (chat(transcribes=True), sse(*TRANSCRIPT)),
}


@pytest.mark.parametrize("form", SAME_REPLY)
def test_every_form_gives_the_same_reply_wherever_it_is_cut(form):
    new_stream, body = SAME_REPLY[form]
    draw = random.Random(1)
    for cuts in [(), range(1, len(body)), *(sorted(draw.sample(range(1, len(body)), 9)) for _ in range(20))]:
        stream, pieces = read(new_stream, body, cuts)
        assert pieces == (["".join(WORDS)] if form.startswith("not streamed") else WORDS)
        assert (stream.fault, stream.generated()) == (None, Generated("".join(WORDS), 9, 3))


def test_a_piece_is_given_as_soon_as_its_event_is_whole():
    stream = chat()()
    assert [stream.feed(sse(event)) for event in CHAT] == [[], [], *([word] for word in WORDS), [], [], []]
    stream = AS_OLLAMA()
    assert [stream.feed(ndjson(line) + b"\n") for line in OLLAMA] == [*([word] for word in WORDS), []]


def test_plain_text_keeps_a_character_that_is_split():
    body = "".join(WORDS).encode()
    assert read(by_field(), body, range(1, len(body)))[0].generated().text == "".join(WORDS)
    assert read(by_field(), sse("one", " two"))[1] == ["one", " two"]


@pytest.mark.parametrize(
    ("new_stream", "body", "fault"),
    [
        (chat(), sse(*CHAT[:4]), "cut short"),
        (chat(), sse(*CHAT[:2], delta("stop"), "[DONE]"), "no content"),
        (chat(), sse(delta(content=" \n"), delta("stop")), "no content"),
        (chat(), sse(delta(reasoning_content="Hm"), delta("length")), "only reasoning; raise max_tokens"),
        (chat(), b"", "neither choices nor text"),
        (chat(), b'{"status": "ok"}', "neither choices nor text"),
        (chat(transcribes=True), sse(*TRANSCRIPT[:-1]), "cut short"),
        (AS_OLLAMA, ndjson(*OLLAMA[:-1]), "endWhen"),
        (AS_OLLAMA, sse(*OLLAMA[:-1], "[DONE]"), "endWhen"),
        (by_field(field="response"), ndjson(*OLLAMA), "no part of its reply has response"),
    ],
)
def test_what_is_no_whole_answer_has_a_fault(new_stream, body, fault):
    assert fault in read(new_stream, body)[0].fault


@pytest.mark.parametrize(
    ("new_stream", "body"),
    [
        (chat(), sse(*CHAT[:3], {"error": {"message": "full"}}, "[DONE]")),
        (chat(), sse(*CHAT[:3], {"object": "error", "message": "full"})),
        (chat(), sse(*CHAT[:3]) + b"event: error\ndata: full\n\n"),
        (chat(), sse(*CHAT[:3]) + b'error: {"message": "full"}\n\n'),
        (chat(), sse(*CHAT[:3], delta("abort"), "[DONE]")),
        (AS_OLLAMA, ndjson(OLLAMA[0], {"error": "full"})),
    ],
)
def test_an_error_after_some_content_is_one(new_stream, body):
    with pytest.raises(ErrorReply, match=r"full|abort"):
        read(new_stream, body)


@pytest.mark.parametrize(
    ("new_stream", "body"),
    [
        (chat(), sse(*CHAT)[:150]),
        (chat(), b"<html>Welcome</html>"),
        (AS_OLLAMA, ndjson(*OLLAMA)[:-5]),
        (by_field(field="message"), ndjson(*OLLAMA)),
    ],
)
def test_what_cannot_be_read_says_so(new_stream, body):
    with pytest.raises(Unreadable):
        read(new_stream, body)


@pytest.mark.parametrize("details", [{}, {"completion_tokens_details": {"reasoning_tokens": 6}}])
def test_reasoning_is_neither_content_nor_counted(details):
    thinking = [delta(reasoning_content="hm")] * 3 + [delta(reasoning="hm")] * 3
    usage = {"choices": [], "usage": {"completion_tokens": 9, **details}}
    stream, pieces = read(chat(), sse(*thinking, *CHAT[:-2], usage))
    assert (pieces, stream.generated().output_tokens) == (WORDS, 3)


def test_a_tool_call_and_a_refusal_are_content():
    call = delta(tool_calls=[{"index": 0, "function": {"name": "look", "arguments": "{}"}}])
    assert read(chat(), sse(call, delta(refusal="No"), delta("stop")))[1] == ["look{}", "No"]


def test_silence_is_transcribed_as_nothing():
    stream, pieces = read(chat(transcribes=True), b'{"text": ""}')
    assert (pieces, stream.fault) == ([], None)
