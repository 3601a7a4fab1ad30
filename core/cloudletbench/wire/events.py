"""A reply that comes in parts: server-sent events, NDJSON or plain text, and the text that they make up."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import msgspec

from cloudletbench.resources.http import ReplyStream
from cloudletbench.wire.content import EVENT_STREAM, NOT_JSON, Unreadable, nested, parse_content, text_of
from cloudletbench.wire.feedback import ErrorReply, all_of, as_number, as_text, found_at, parse_path

_DONE = b"[DONE]"
_LONGEST_FIELD = len("\ufeffretry:".encode())


class _Lines:
    """They end in LF, CR or both, wherever the reads happen to end."""

    def __init__(self) -> None:
        self.rest: list[bytes] = []
        self.follows_cr = False

    def feed(self, data: bytes) -> list[bytes]:
        if self.follows_cr:
            data = data.removeprefix(b"\n")
        self.follows_cr = data.endswith(b"\r")
        lines = data.splitlines()
        unfinished = [lines.pop()] if lines and not data.endswith((b"\n", b"\r")) else []
        if lines:
            lines[0], self.rest = b"".join((*self.rest, lines[0])), []
        self.rest += unfinished
        return lines


class _ServerSentEvents:
    def __init__(self, *, raises_errors: bool) -> None:
        self._raises_errors = raises_errors
        self._lines = _Lines()
        self._data: list[bytes] = []
        self._is_error = False

    def feed(self, data: bytes) -> list[bytes]:
        """The data of each event that this completes."""
        events = []
        for line in self._lines.feed(data):
            if line.startswith(b"data:"):
                self._data.append(line[6:] if line.startswith(b" ", 5) else line[5:])
            elif not line:
                if self._is_error and self._raises_errors:
                    raise ErrorReply(text_of(b"\n".join(self._data)) or "an event of the type error")
                if self._data:
                    events.append(b"\n".join(self._data))
                self._data, self._is_error = [], False
            elif line.startswith(b"event:"):
                self._is_error = line[6:].strip() == b"error"
            elif line.startswith(b"error:"):  # As llama.cpp has written it.
                self._is_error, self._data = True, [line[6:].strip()]
        return events

    def end(self) -> list[bytes]:
        """A last event that lacks its blank line counts. One that is cut short will not parse."""
        return self.feed(b"\n\n\n")


class _JsonLines:
    """Or one JSON value that is spread over lines, which then comes as a whole at the end."""

    def __init__(self) -> None:
        self._lines = _Lines()
        self._spread: list[bytes] | None = None
        self._is_first = True

    def feed(self, data: bytes) -> list[bytes]:
        lines = [line for line in self._lines.feed(data) if line.strip()]
        if lines and self._is_first:
            self._is_first = False
            self._spread = None if lines[0].rstrip().endswith(b"}") else []
        if self._spread is None:
            return lines
        self._spread += lines
        return []

    def end(self) -> list[bytes]:
        lines = self.feed(b"\n\n")
        return [b"\n".join(self._spread)] if self._spread else lines


class _PlainText:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def feed(self, data: bytes) -> list[bytes]:
        """A character may be split between two reads."""
        return [self._decode(data).encode()]

    def end(self) -> list[bytes]:
        return []


class Generated(msgspec.Struct, gc=False):
    """All that the parts of one reply said."""

    text: str
    input_tokens: float | None = None
    output_tokens: float | None = None
    """Without those of hidden reasoning."""


class TextStream(ABC):
    """Reads one reply. `feed` and `end` give the pieces of its text, and raise ErrorReply and Unreadable."""

    def __init__(self, *, raises_errors: bool) -> None:
        """Without `raises_errors`, the manifest has its own rule for what is one."""
        self._raises_errors = raises_errors
        self._start = b""
        self._events: _ServerSentEvents | _JsonLines | _PlainText | None = None
        self._pieces: list[str] = []
        self._input_tokens: float | None = None
        self._output_tokens: float | None = None
        self.is_done = False
        """It has said that nothing more follows."""

    def feed(self, data: bytes) -> list[str]:
        if self._events is None:
            self._start += data
            if len(self._start.lstrip()) < _LONGEST_FIELD and self._may_be_events():
                return []
            self._events, data = self._format(), self._start.removeprefix(codecs.BOM_UTF8)
        return self._read(self._events.feed(data))

    def end(self) -> list[str]:
        if self._events is not None:
            return self._read(self._events.end())
        self._events = self._format()
        return self._read(self._events.feed(self._start) + self._events.end())

    @property
    @abstractmethod
    def fault(self) -> str | None:
        """After the end: why it is no whole answer."""

    def generated(self) -> Generated:
        return Generated("".join(self._pieces), self._input_tokens, self._output_tokens)

    @abstractmethod
    def _text_in(self, event: bytes) -> str: ...

    def _may_be_events(self) -> bool:
        start = self._start.removeprefix(codecs.BOM_UTF8).lstrip()
        return any(name.startswith(start) for name in (b"data", b"event", b"id", b"retry", codecs.BOM_UTF8))

    def _format(self) -> _ServerSentEvents | _JsonLines | _PlainText:
        """By its first bytes, since many servers declare none of them."""
        start = self._start[:256].decode("utf-8-sig", "replace")
        if EVENT_STREAM.match(start):
            return _ServerSentEvents(raises_errors=self._raises_errors)
        return _JsonLines() if self._wants_json else _PlainText()

    @property
    def _wants_json(self) -> bool:
        return True

    def _read(self, events: list[bytes]) -> list[str]:
        before = len(self._pieces)
        for event in events:
            if event == _DONE:
                self.is_done = True
            elif event and (piece := self._text_in(event)):
                self._pieces.append(piece)
        return self._pieces[before:]

    def _has_content(self) -> bool:
        return any(not piece.isspace() for piece in self._pieces)


_CUT_SHORT = "its stream was cut short"
_NO_CONTENT = "its reply has no content"


class FieldStream(TextStream):
    """By the paths of `http.stream`."""

    def __init__(self, settings: ReplyStream, *, raises_errors: bool) -> None:
        super().__init__(raises_errors=raises_errors)
        self._field, self._path = settings.field, parse_path(settings.field)
        self._input_path, self._output_path = map(parse_path, (settings.input_tokens, settings.output_tokens))
        self._is_end: Callable[[list[Any]], bool] | None = all_of(settings.end_when)
        self._has_field = False

    @property
    def _wants_json(self) -> bool:
        return self._field is not None

    @property
    def fault(self) -> str | None:
        if self._is_end and not self.is_done:
            return f"{_CUT_SHORT}: no event was as protocol.http.stream.endWhen says"
        if self._field and not self._has_field:
            return f"no part of its reply has {self._field}; see protocol.http.stream.field"
        return None if self._has_content() else _NO_CONTENT

    def _read(self, events: list[bytes]) -> list[str]:
        was_done, pieces = self.is_done, super()._read(events)
        if self._is_end:
            self.is_done = was_done or any(self._is_end([nested(text_of(event))]) for event in events)
        return pieces

    def _text_in(self, event: bytes) -> str:
        if self._field is None:
            value = nested(event) if event.startswith(b"{") else None
            self._check(value)
            return event.decode("utf-8", "replace")
        values = parse_content(event).values
        for value in values:
            self._check(value)
        self._input_tokens = _count(found_at(values, self._input_path)) or self._input_tokens
        self._output_tokens = _count(found_at(values, self._output_path)) or self._output_tokens
        found = found_at(values, self._path)
        self._has_field = self._has_field or bool(found)
        if any(isinstance(each, dict | list) for each in found):
            raise Unreadable(f"protocol.http.stream.field ({self._field}) leads to no text, but further")
        return "".join(as_text(each) for each in found if each is not None)

    def _check(self, value: Any) -> None:
        if self._raises_errors and isinstance(value, dict) and value.get("error"):
            raise ErrorReply(as_text(value["error"]))


def _count(found: list[Any]) -> float | None:
    number = as_number(found[-1]) if found else None
    return number if number is not None and 0 < number < 2**31 else None


class _Delta(msgspec.Struct, gc=False):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[dict[str, Any]] | None = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Event(msgspec.Struct, gc=False):
    """Of a chat completion or a transcription, or the whole of one."""

    choices: list[_Choice] | None = None
    usage: Any = None
    error: Any = None
    object: Any = None
    type: Any = None
    delta: Any = None
    text: Any = None


_decode_event = msgspec.json.Decoder(_Event).decode
_FAILED = ("error", "abort")
_INPUT, _OUTPUT = ("prompt_tokens", "input_tokens"), ("completion_tokens", "output_tokens")


class OpenAiStream(TextStream):
    def __init__(self, *, raises_errors: bool, transcribes: bool = False, is_text: bool = False) -> None:
        """`is_text` is for a transcription in a format other than JSON."""
        super().__init__(raises_errors=raises_errors)
        self._transcribes, self._is_text = transcribes, is_text
        self._is_finished = self._is_understood = is_text
        self._reasoning_chunks = 0
        self._reasoning_tokens: float | None = None

    @property
    def _wants_json(self) -> bool:
        return not self._is_text

    @property
    def fault(self) -> str | None:
        if not self._is_understood:
            return "its reply has neither choices nor text, as one of OpenAI's API would"
        if not (self._is_finished or self.is_done):
            return f"{_CUT_SHORT}: it has neither a finish_reason nor [DONE]"
        if self._transcribes or self._has_content():  # Silence has no words.
            return None
        return _NO_CONTENT + (", only reasoning; raise max_tokens" if self._reasoning_chunks else "")

    def generated(self) -> Generated:
        generated, shown = super().generated(), len(self._pieces)
        if total := generated.output_tokens:
            # Nobody reads reasoning, and its time has gone into the first token.
            hidden = self._reasoning_tokens or total * self._reasoning_chunks / max(
                1, self._reasoning_chunks + shown
            )
            generated.output_tokens = max(1.0, round(total - hidden))
        return generated

    def _text_in(self, data: bytes) -> str:
        if self._is_text:
            return data.decode("utf-8", "replace")
        try:
            event = _decode_event(data)
        except NOT_JSON:
            event = _leniently(data)
        if event.error or event.object == "error":
            self._fail(as_text(event.error) if event.error else text_of(data))
        if event.usage:
            self._note_usage(event.usage)
        if not event.choices:
            return self._transcript_in(event)
        choice, self._is_understood = event.choices[0], True
        if choice.finish_reason or choice.message:
            self._is_finished = True
            if choice.finish_reason in _FAILED:
                self._fail(f"its finish_reason is {choice.finish_reason}")
        if (delta := choice.delta or choice.message) is None:
            return ""
        if isinstance(delta.content, str) and delta.content:
            return delta.content
        self._reasoning_chunks += bool(delta.reasoning or delta.reasoning_content)
        parts: list[Any] = [delta.content or [], delta.tool_calls or []]
        calls = (each for key in ("name", "arguments") for each in found_at(parts, [None, "function", key]))
        said = (delta.refusal, *found_at(parts, [None, "text"]), *calls)
        return "".join(each for each in said if isinstance(each, str))

    def _transcript_in(self, event: _Event) -> str:
        if event.type == "transcript.text.delta" and isinstance(event.delta, str):
            self._is_understood = True
            return event.delta
        if not (self._transcribes and isinstance(event.text, str)):
            return ""
        self._is_understood = self._is_finished = True
        # The event that ends a stream repeats what its parts have said.
        return "" if self._pieces and event.type == "transcript.text.done" else event.text

    def _note_usage(self, usage: Any) -> None:
        def counted(keys: tuple[str, ...]) -> float | None:
            return _count([each for key in keys for each in found_at([usage], [key])])

        self._input_tokens, self._output_tokens = counted(_INPUT), counted(_OUTPUT)
        self._reasoning_tokens = _count(found_at([usage], ["completion_tokens_details", "reasoning_tokens"]))

    def _fail(self, said: str) -> None:
        if self._raises_errors:
            raise ErrorReply(said)


def _leniently(data: bytes) -> _Event:
    """A token may end inside a character, and Python's json writes NaN."""
    values = parse_content(data.decode("utf-8", "replace"), is_json=True).values
    try:
        return msgspec.convert(values[0] if len(values) == 1 else None, _Event)
    except msgspec.ValidationError as error:
        raise Unreadable(f"an event is not one of OpenAI's API ({error})") from None
