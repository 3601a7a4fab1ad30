"""An HTTP/1.1 request for each frame or question, and its response, whole or in parts."""

import math
import re
from functools import cached_property, partial

from msgspec.structs import replace

from cloudletbench.resources.http import Http
from cloudletbench.wire.content import Unreadable, text_of
from cloudletbench.wire.events import FieldStream, TextStream
from cloudletbench.wire.feedback import ErrorReply
from cloudletbench.wire.http import HttpMessage, HttpReader
from cloudletbench.wire.tap import NOTE_HEADER, note_from_hex
from cloudletbench_emulator.transports.base import (
    ERROR_REPLY,
    Message,
    Part,
    Question,
    Route,
    Transport,
    describe_redirect,
    reset_on_close,
)
from cloudletbench_emulator.transports.requests import Requests

_NO_ROOM = (429, 503)
_TIMED_OUT = 408
_COMPLAINT_BYTES = 1000
_CLOSING_SECONDS = 0.25
_COMPRESSED = (b"gzip", b"x-gzip", b"deflate", b"br", b"zstd")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"?')
_DURATION = re.compile(r';\s*dur\s*=\s*"?([^\s;"]+)', re.IGNORECASE)


class HttpTransport(Transport):
    one_at_a_time = True

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._http = route.protocol.http or Http()
        self._generates = route.protocol.generates
        self._stream: TextStream | None = None
        """Like the next four, of the response that is under way."""
        self._pieces_read = self._bytes_read = self._bytes_told = 0
        self._done_at = math.nan

    @cached_property
    def _requests(self) -> Requests:
        """Late, since a pool has one instance that encodes for all."""
        return self._new_requests()

    def _new_requests(self) -> Requests:
        return Requests(self.route, self._http)

    def _text_stream(self, head: HttpMessage) -> TextStream:
        assert self._http.stream is not None
        return FieldStream(self._http.stream, raises_errors=self.route.protocol.error_when is None)

    async def start(self) -> None:
        self._responses = HttpReader(of_responses=True)
        await self.open_stream(self._on_parts if self._generates else self._on_data)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        return self._requests.encode(frame_id, jpeg)

    def encode_question(self, frame_id: int, question: Question) -> Message:
        return self._requests.encode_question(frame_id, question)

    def _on_data(self, data: bytes) -> None:
        for response in self._responses.feed(data):
            self._take(response)

    def _on_parts(self, data: bytes) -> None:
        self._on_data(data)
        if (under_way := self._responses.body_so_far(self._pieces_read)) is None:
            return
        head, pieces = under_way
        if not 200 <= head.status < 300 or self._listener is None:
            return
        self._pieces_read += len(pieces)
        body = pieces[0] if len(pieces) == 1 else b"".join(pieces)
        if (stream := self._read_part(head, body, len(data), is_last=False)) is None:
            return
        if stream.is_done and math.isnan(self._done_at):
            self._done_at = self._arrived
            self.route.timers.call_at(self._arrived + _CLOSING_SECONDS, partial(self._stop_waiting, stream))

    def _stop_waiting(self, stream: TextStream | None, _: float = 0.0) -> None:
        """A reply that has said that it is whole is so, even if its response is never ended."""
        under_way = self._responses.body_so_far(0)
        if under_way and stream and stream is self._stream and stream.is_done and self._listener is not None:
            self._arrived = self._now()
            self._take(replace(under_way[0], body=b"".join(under_way[1]), keeps_alive=False))

    def _read_part(self, head: HttpMessage, body: bytes, size: int, *, is_last: bool) -> TextStream | None:
        """None if the reply is lost, and has been reported so."""
        try:
            if (stream := self._stream) is None:
                if head.headers.get(b"content-encoding", b"").lower() in _COMPRESSED:
                    raise Unreadable("it is compressed, so its parts cannot be timed")
                stream = self._stream = self._text_stream(head)
            self._bytes_read += len(body)
            pieces = stream.feed(body) + stream.end() if is_last else stream.feed(body)
        except (ErrorReply, Unreadable) as error:
            self._forget_stream()
            self.is_reusable = self.is_reusable and is_last
            if isinstance(error, Unreadable):
                self._lose_unreadable(0, error, size)
            else:
                self.lose(0, ERROR_REPLY + self._quoted(str(error), ": "), size)
            return None
        if (pieces or not is_last) and self._listener is not None:
            self._bytes_told += size
            self._listener.on_part(Part(0, size, "".join(pieces), len(pieces)), self._arrived)
        return stream

    def _forget_stream(self) -> None:
        self._stream, self._done_at = None, math.nan
        self._pieces_read = self._bytes_read = self._bytes_told = 0

    def _take_generated(self, response: HttpMessage, seconds: float | None) -> None:
        size = max(0, response.size - self._bytes_told)
        if (
            stream := self._read_part(response, response.body[self._bytes_read :], size, is_last=True)
        ) is None:
            return
        size = max(0, response.size - self._bytes_told)
        self._forget_stream()
        if fault := stream.fault:
            self.lose(0, fault, size)
            return
        protocol, generated = self.route.protocol, stream.generated()
        # Only rules that the manifest states need the events once more.
        has_rules = (
            protocol.error_when
            or protocol.feedback
            or (protocol.http and self._http.stream and self._http.stream.field)
        )
        is_text = protocol.openai or self.route.reader.scores_text
        self.answer(
            0, response.body if has_rules else b"{}", size, seconds=seconds,
            generated=generated, said=generated.text if is_text else response.body,
        )  # fmt: skip

    def _on_closed_by_backend(self, why: str, *, is_reset: bool) -> None:
        if self._stream is not None:
            self._stop_waiting(self._stream)
        super()._on_closed_by_backend(why, is_reset=is_reset)

    def _on_end_of_stream(self) -> None:
        if self._listener is not None and (response := self._responses.end()):
            self._take(response)
        super()._on_end_of_stream()

    def _take(self, response: HttpMessage) -> None:
        status, headers = response.status, response.headers
        if note := headers.get(NOTE_HEADER):
            self._keep_note(note_from_hex(note.decode("latin-1")))
        if status < 200:
            return
        assert self._keep_alive is not None
        # Some servers say 408 as they close an idle connection.
        is_closing = status == _TIMED_OUT or not self._keep_alive.awaits_reply
        if is_closing and self._keep_alive.was_idle(is_announced=True):
            self.was_closed_idle = True
            self.hang_up("it closed the idle connection")
            return
        if not response.keeps_alive:
            self.is_reusable = False
            # Or a connection for each frame would soon leave every port waiting.
            if sock := self._streams[0].get_extra_info("socket"):
                reset_on_close(sock)
        if status >= 300:
            self.lose(0, self._complaint(response), response.size, dropped=status in _NO_ROOM)
            return
        timing = headers.get(b"server-timing")
        seconds = server_seconds(timing.decode("latin-1"), self._http.server_timing) if timing else None
        if self._generates:
            self._take_generated(response, seconds)
            return
        try:
            content = response.content()
        except Unreadable as error:
            self._lose_unreadable(0, error, response.size)
        else:
            self.answer(0, content, response.size, seconds=seconds, is_json=response.is_json)

    def _complaint(self, response: HttpMessage) -> str:
        location = response.headers.get(b"location", b"").decode("latin-1")
        if redirect := describe_redirect(response.status, location):
            return redirect
        try:
            said = text_of(response.content()[:_COMPLAINT_BYTES])
        except Unreadable:
            said = ""
        return f"HTTP {response.status}{self._quoted(said, ' ')}"


def server_seconds(server_timing: str, metric: str | None) -> float | None:
    """Metrics may overlap or leave gaps, so they are never added up."""
    durations: dict[str, float] = {}
    # A description may hold commas and semicolons.
    plain = _QUOTED.sub(lambda quoted: re.sub("[,;]", "", quoted[0]), server_timing)
    for entry in plain.split(","):
        if found := _DURATION.search(entry):
            try:
                durations.setdefault(entry.partition(";")[0].strip().lower(), float(found[1]) / 1000)
            except ValueError:
                return None
    only = next(iter(durations)) if len(durations) == 1 else "total"
    seconds = durations.get(metric.lower() if metric else only)
    return seconds if seconds is not None and 0 <= seconds < math.inf else None
