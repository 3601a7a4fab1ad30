"""gRPC's calls on one HTTP/2 connection, whatever their messages say.

grpcio would open sockets of its own, past the user's link, so this speaks HTTP/2 through h2.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.framing import GrpcSplitter, Http2Splitter, ProtocolError
from cloudletbench.wire.http import grpc_payload
from cloudletbench.wire.tap import NOTE_FRAME_TYPE
from cloudletbench_emulator.transports.base import Route, describe_redirect

# So wide that only the link holds replies back.
_WINDOW = 2**30
_LARGEST_FRAME = 2**24 - 1
_GOAWAY, _NO_ERROR = 7, bytes(4)
_CODES = (
    "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
    "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
    "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
)  # fmt: skip
_NAMES = {b"%d" % number: name for number, name in enumerate(_CODES)}
_NO_ROOM = ("RESOURCE_EXHAUSTED", "UNAVAILABLE", "REFUSED", "HTTP 429", "HTTP 503")
Headers = list[tuple[bytes, bytes]]


class Status(NamedTuple):
    """How a call ended."""

    code: str
    """One of gRPC's, HTTP and a number, or one of those below."""
    why: str = ""
    said: str = ""
    """The server's own words."""

    @property
    def had_no_room(self) -> bool:
        # A message over the server's limit has the same code, and no later try would fare better.
        return self.code in _NO_ROOM and "larger than max" not in self.said


REFUSED = Status("REFUSED", "it refused the call")
"""The server has not begun on it (RFC 9113, section 8.7)."""
DISCONNECTED = Status("DISCONNECTED", "the connection was closed without a reply")
UNREADABLE = "UNREADABLE"
_OK, _NO_STATUS = Status("OK", "it ended the call"), Status("BROKEN", "it ended the call without a status")


class Call:
    """It can be started once."""

    __slots__ = ("encoding", "headers", "is_closing", "on_end", "on_message", "replies", "stream", "unsent")

    def __init__(
        self,
        headers: Headers,
        on_message: Callable[[bytes, int], None],
        on_end: Callable[[Status], None],
        only_message: bytes | None = None,
    ) -> None:
        """`on_message` is also given the bytes that the message took. `only_message` has its prefix."""
        self.headers, self.on_message, self.on_end = headers, on_message, on_end
        self.stream = 0
        self.unsent = deque([memoryview(only_message)] if only_message else [])
        self.is_closing = only_message is not None
        """Whether what is unsent is the last."""
        self.replies, self.encoding = GrpcSplitter(), b""


def call_headers(route: Route, method: str, metadata: Iterable[tuple[str, str]]) -> Headers:
    headers = {
        ":method": "POST",
        ":scheme": "https" if route.tls else "http",
        ":path": f"/{method}",
        ":authority": route.address.authority,
        "content-type": "application/grpc",
        "te": "trailers",
        "user-agent": "cloudletbench",
        "grpc-accept-encoding": "identity,deflate,gzip",
    }
    headers.update((name.lower(), value.strip()) for name, value in metadata)
    return [(name.encode(), value.encode()) for name, value in headers.items()]


class _Http2(h2.connection.H2Connection):
    MAX_CLOSED_STREAMS = 1024
    """With a call for each frame, the usual 65,536 would take megabytes for each user."""


# Our own headers are right as they are, and h2's checks take a third of a call's time.
_CONFIG = h2.config.H2Configuration(
    validate_outbound_headers=False,
    normalize_outbound_headers=False,
    validate_inbound_headers=False,
    normalize_inbound_headers=False,
)


class GrpcConnection:
    """Calls may be started before it has a stream. No callback is made from within `start` or `send`."""

    def __init__(self, on_note: Callable[[bytes | None], None], on_failure: Callable[[str], None]) -> None:
        self._on_note, self._on_failure = on_note, on_failure
        self._http, self._frames = _Http2(_CONFIG), Http2Splitter(of_client=False)
        self._stream: asyncio.Transport | None = None
        self._waiting: deque[Call] = deque()
        """For the server to allow another stream."""
        self._calls: dict[int, Call] = {}
        self._is_reading = False
        self.is_greeted = asyncio.Event()
        self.is_draining = False
        """The server goes on with the calls that it has, and takes no more."""
        self._http.initiate_connection()
        self._http.update_settings(
            {
                SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW,
                SettingCodes.MAX_FRAME_SIZE: _LARGEST_FRAME,
                SettingCodes.ENABLE_PUSH: 0,
            }
        )
        self._http.increment_flow_control_window(_WINDOW)

    def attach(self, stream: asyncio.Transport) -> None:
        self._stream = stream
        self._flush()

    def start(self, call: Call) -> None:
        self._waiting.append(call)
        self._flush()

    def send(self, call: Call, message: bytes) -> None:
        """The message has its prefix."""
        call.unsent.append(memoryview(message))
        self._flush()

    def cancel(self, call: Call) -> None:
        """Nothing more is heard of it."""
        if call in self._waiting:
            self._waiting.remove(call)
        elif self._calls.pop(call.stream, None):
            self._reset(call)
        self._flush()

    def end_calls(self) -> None:
        """Once a connection that was draining has closed."""
        for call in list(self._calls.values()):
            self._end(call, DISCONNECTED)

    def _reset(self, call: Call) -> None:
        if (stream := self._http.streams.get(call.stream)) and not stream.closed:
            with contextlib.suppress(h2.exceptions.ProtocolError):
                self._http.reset_stream(call.stream, ErrorCodes.CANCEL)

    def _end(self, call: Call, status: Status) -> None:
        if self._calls.pop(call.stream, None):
            self._reset(call)  # Our side may still be open, and would keep its place among the streams.
            call.on_end(status)

    def _flush(self) -> None:
        # h2 is ahead of the events being read: it may have closed a stream that still looks open here.
        if self._is_reading or (stream := self._stream) is None or stream.is_closing():
            return
        http, calls = self._http, self._calls
        while self._waiting and len(calls) < http.remote_settings.max_concurrent_streams:
            call = self._waiting.popleft()
            call.stream = http.get_next_available_stream_id()
            calls[call.stream] = call
            http.send_headers(call.stream, call.headers)
        for call in calls.values():
            unsent = call.unsent
            while unsent and (room := http.local_flow_control_window(call.stream)) > 0:
                data, size = unsent.popleft(), min(room, http.max_outbound_frame_size)
                if len(data) > size:
                    unsent.appendleft(data[size:])
                http.send_data(call.stream, data[:size], end_stream=call.is_closing and not unsent)
        if outgoing := http.data_to_send():
            stream.write(outgoing)
        if self.is_draining and not calls:
            stream.close()

    def on_data(self, data: bytes) -> None:
        """Raises ProtocolError."""
        # h2 takes any GOAWAY for the connection's end, so it is not shown one that lets calls go on.
        shown, last_served = [], None
        for frame in self._frames.feed(data):
            if frame.kind == _GOAWAY and frame.payload[4:8] == _NO_ERROR:
                last_served = int.from_bytes(frame.payload[:4]) & 0x7FFFFFFF
            else:
                shown.append(frame.raw)
        try:
            events = self._http.receive_data(b"".join(shown))
        except h2.exceptions.ProtocolError as error:
            raise ProtocolError(f"it is not HTTP/2 ({error})") from None
        has_failed = any(isinstance(event, h2.events.ConnectionTerminated) for event in events)
        self._is_reading = True
        for event in events:
            if isinstance(event, h2.events.DataReceived) and not has_failed:
                self._http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            self._take(event)
        if last_served is not None:
            self._drain(last_served)
        self._is_reading = has_failed
        self._flush()

    def _drain(self, last_served: int) -> None:
        """A GOAWAY names the last stream that the server will serve (RFC 9113, section 6.8)."""
        self.is_draining = True
        waiting, self._waiting = self._waiting, deque()
        for call in [call for call in self._calls.values() if call.stream > last_served]:
            self._end(call, REFUSED)
        for call in waiting:
            call.on_end(REFUSED)

    def _take(self, event: h2.events.Event) -> None:
        if call := self._calls.get(getattr(event, "stream_id", 0)):
            if status := self._follow(call, event):
                self._end(call, status)
        elif isinstance(event, h2.events.UnknownFrameReceived):
            if event.frame.type == NOTE_FRAME_TYPE:
                self._on_note(getattr(event.frame, "body", None))
        elif isinstance(event, h2.events.RemoteSettingsChanged):
            self.is_greeted.set()
        elif isinstance(event, h2.events.ConnectionTerminated):
            self._on_failure(f"it ended the connection with {_error_name(event.error_code)}")

    def _follow(self, call: Call, event: h2.events.Event) -> Status | None:
        """How the call ended, if this event ends it."""
        if isinstance(event, h2.events.DataReceived):
            for piece in call.replies.feed(event.data):
                try:
                    message = grpc_payload(piece, call.encoding)
                except Unreadable as error:
                    return Status(UNREADABLE, str(error))
                call.on_message(message, len(piece.raw))
        elif isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
            headers = {bytes(name): bytes(value) for name, value in event.headers}
            call.encoding = headers.get(b"grpc-encoding", call.encoding)
            return _status_in(headers)
        elif isinstance(event, h2.events.StreamEnded):
            return _NO_STATUS
        elif isinstance(event, h2.events.StreamReset):
            is_refused = event.error_code == ErrorCodes.REFUSED_STREAM
            why = f"it reset the call with {_error_name(event.error_code)}"
            return REFUSED if is_refused else Status("BROKEN", why)
        return None


def _error_name(code: ErrorCodes | int | None) -> str:
    return f"HTTP/2's error {getattr(code, 'name', code)}"


def _status_in(headers: dict[bytes, bytes]) -> Status | None:
    if (code := headers.get(b"grpc-status")) is not None:
        if (name := _NAMES.get(code, "UNKNOWN")) == "OK":
            return _OK
        return Status(name, f"gRPC status {name}", unquote(headers.get(b"grpc-message", b"")))
    if (status := headers.get(b":status", b"200")) != b"200":
        number = int(status) if status.isdigit() and len(status) == 3 else 0
        redirect = describe_redirect(number, headers.get(b"location", b"").decode("latin-1"))
        return Status(f"HTTP {number}", redirect or f"HTTP {number} came in place of a gRPC reply")
    if not (kind := headers.get(b"content-type", b"application/grpc")).startswith(b"application/grpc"):
        return Status("BROKEN", "its reply is HTTP/2, but not gRPC", kind.decode("latin-1"))
    return None
