"""What a backend says: the JSON in a reply, and the keys that our own backends put in it."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

NOT_JSON = (msgspec.DecodeError, ValueError, RecursionError)
"""What both parsers raise."""
EVENT_STREAM = re.compile(r"[\r\n]*(data|event|id|retry)?:")
_LINE_END = re.compile(r"\r\n?|\n")
_OBJECT = re.compile(r'(\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")
_START_BYTES = 256
# Slower than msgspec, but it takes NaN and Infinity, which Python's own json writes.
_next_value = json.JSONDecoder(strict=False).raw_decode


class Unreadable(ValueError):
    """A reply is not what it claims to be."""


class Content(msgspec.Struct, gc=False):
    values: list[Any]
    """None for plain text, an image or an empty reply."""
    is_one_value: bool = False


def parse_content(content: bytes | str, *, is_json: bool = False) -> Content:
    """Raises Unreadable for broken JSON: if it was declared as JSON, or begins as an object does."""
    try:
        return Content([msgspec.json.decode(content)], True)
    except NOT_JSON:
        start = text_of(content[:_START_BYTES])
    if EVENT_STREAM.match(start):
        return Content(list(_events(text_of(content))))
    if not (is_json or start.lstrip().startswith(("{", "["))):
        return Content([])
    try:
        values = list(_values(text_of(content)))
    except NOT_JSON as error:
        if is_json or _OBJECT.match(start):
            raise Unreadable(f"it is not valid JSON ({error})") from None
        return Content([])
    return Content(values, len(values) == 1)


def text_of(content: bytes | str) -> str:
    """Without a byte order mark."""
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    return content.decode(json.detect_encoding(content), "replace")


def nested(value: Any) -> Any:
    """JSON that is written as text, or else the value itself."""
    if not isinstance(value, (str, bytes)):
        return value
    try:
        found = parse_content(value)
    except Unreadable:
        return value
    return found.values[0] if found.is_one_value else value


def _values(text: str) -> Iterator[Any]:
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _next_value(text, space.end())
        yield value


def _events(text: str) -> Iterator[Any]:
    """Each event's data. An event of the type `error` also gives an object with that key."""
    kind, lines = "", list[str]()
    for line in [*_LINE_END.split(text), ""]:
        name, _, value = line.partition(":")
        if name == "event":
            kind = value.strip()
        elif name == "data":
            lines.append(value.removeprefix(" "))
        elif not line:
            data = "\n".join(lines)
            if kind == "error":
                yield {"error": data or "an event of the type error"}
            if data:
                yield _event_value(data)
            kind, lines = "", []


def _event_value(data: str) -> Any:
    try:
        return next(_values(data)) if _OBJECT.match(data) else data
    except NOT_JSON as error:
        raise Unreadable(f"an event is not valid JSON ({error})") from None


PROBE_PRODUCER = "cloudletbench-probe/"
"""A producer id that starts so marks a probe. The number of bytes wanted in the reply follows."""
OWN_SCORER = "cloudletbench"
"""Under `scoredBy`, it marks a `score` that was checked against a label. Any other may be a confidence."""


class ResultFacts(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """What the emulator reads. A Gabriel result itself has neither timestamps nor a step."""

    step: int | None = None
    """How many steps are complete."""
    feedback: Literal["positive", "negative"] | None = None
    received_at: float | None = None
    """Unix time."""
    sent_at: float | None = None
    score: float | None = None
    """How right the answer was, from 0 to 1."""
    cpu_seconds: float | None = None
    """What the backend spent on the frame."""


class Result(ResultFacts):
    scored_by: str | None = None
    text: str | None = None
    image: bytes | None = None
    """Base64 in the JSON."""
    padding: str | None = None


def content_of(result: Any) -> bytes | str:
    """Of a Gabriel result. Of a protobuf `Any` it is the packed message, in which a rule can find text."""
    content: bytes | str = result.string_result or result.bytes_result or result.any_result.value
    return content
