"""Frames to a method of any gRPC service: each on a call of its own, or all on one bidirectional stream."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from functools import partial

from cloudletbench.results.samples import FrameOutcome
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import ErrorReply
from cloudletbench.wire.framing import MAX_MESSAGE_BYTES, TooLarge, grpc_prefix
from cloudletbench.wire.grpc import Method
from cloudletbench.wire.protobuf import SchemaError
from cloudletbench.wire.tap import NOTE, message_id
from cloudletbench_emulator.transports.base import Message, Route, Transport, UnknownService
from cloudletbench_emulator.transports.grpc_discovery import discover
from cloudletbench_emulator.transports.http2 import (
    DISCONNECTED,
    REFUSED,
    UNREADABLE,
    Call,
    GrpcConnection,
    Headers,
    Status,
    call_headers,
)
from cloudletbench_emulator.transports.matching import MatchingTransport, Received

_PAUSES = (0.002, 0.008, 0.032, 0.128)
"""Seconds before each further try of a call that the server refuses before it has begun on it. gRPC's own
servers do that for a moment after a call's end, while they still count its stream."""
_MOST_TAP_ARRIVALS = 4096
_TRAILER_BYTES = 20
"""About what a reply's status takes, once HTTP/2 has compressed it."""

OnReply = Callable[[Status, list[bytes], int], None]
"""How a call ended, its messages, and the bytes that they took."""


class _Connection(GrpcConnection):
    """A tap cannot read these messages. It tells when each request came, and when what follows was sent."""

    def __init__(self, on_failure: Callable[[str], None]) -> None:
        super().__init__(self._keep_note, on_failure)
        self._tap_arrivals: dict[int, float] = {}
        self.tap_clock = math.nan

    def _keep_note(self, note: bytes | None) -> None:
        if note is not None and len(note) == NOTE.size:
            _, noted, received_at, self.tap_clock = NOTE.unpack(note)
            arrivals = self._tap_arrivals
            arrivals[noted] = received_at
            if len(arrivals) > _MOST_TAP_ARRIVALS:  # Some are never asked for.
                del arrivals[next(iter(arrivals))]

    def arrival(self, call: Call, place: int) -> float:
        return self._tap_arrivals.pop(message_id(call.stream, place), math.nan)

    def may_close(self) -> bool:
        if self.is_draining:
            self.end_calls()
        return self.is_draining


class GrpcClient(Transport):
    """Makes calls with one message each, and learns the method. It sends no frames."""

    method: Method

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._connection: _Connection | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._calls: dict[int, tuple[_Connection, Call]] = {}
        """By frame."""

    async def start(self) -> None:
        route = self.route
        self._connection = connection = _Connection(self.hang_up)
        await self._connect(connection)
        await connection.is_greeted.wait()  # Its settings say how many calls it allows.
        if "grpc" not in route.learnt:
            try:
                route.learnt["grpc"] = await discover(route, self._ask)
            except SchemaError as error:
                raise UnknownService(
                    f"the backend at {route.address.authority} is not usable: {error}"
                ) from None
        self.method = route.learnt["grpc"]

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        request = self.method.encode(self.route.session, frame_id, jpeg)
        return grpc_prefix(len(request)), request

    def close(self) -> None:
        super().close()
        if self._connecting is not None:
            self._connecting.cancel()

    def _headers(self, method: str, frame_id: int = 0) -> Headers:
        route, metadata = self.route, [("cloudletbench-session", self.route.session)]
        for entry in route.protocol.headers:
            value = (
                (entry.value or "").replace("$(SESSION)", route.session).replace("$(FRAME)", str(frame_id))
            )
            if entry.value_from:
                value = (entry.prefix or "") + route.secrets[entry.value_from.variable]
            metadata.append((entry.name, value))
        return call_headers(route, method, metadata)

    async def _ask(self, method: str, request: bytes) -> tuple[Status, bytes]:
        replied: asyncio.Future[tuple[Status, bytes]] = asyncio.Future()

        def on_reply(status: Status, messages: list[bytes], _: int) -> None:
            if not replied.done():
                replied.set_result((status, messages[0] if messages else b""))

        self._call(0, self._headers(method), grpc_prefix(len(request)) + request, on_reply)
        return await replied

    def _call(
        self, frame_id: int, headers: Headers, request: bytes, on_reply: OnReply, tries: int = 0
    ) -> None:
        messages: list[bytes] = []
        size = unpacked = 0

        def on_message(message: bytes, taken: int) -> None:
            nonlocal size, unpacked
            size, unpacked = size + taken, unpacked + len(message) + 64
            if unpacked > MAX_MESSAGE_BYTES:
                raise TooLarge("a reply")
            messages.append(message)

        def on_end(status: Status) -> None:
            if status is not REFUSED or tries == len(_PAUSES):
                on_reply(status, messages, size + _TRAILER_BYTES)
            elif connection.is_draining:
                try_again()
            else:
                self.route.timers.call_at(self._now() + _PAUSES[tries], try_again)

        def try_again(_: float = 0.0) -> None:
            if frame_id in self._calls and not self._ended.done():
                self._call(frame_id, headers, request, on_reply, tries + 1)

        connection, call = self._usable_connection(), Call(headers, on_message, on_end, only_message=request)
        self._calls[frame_id] = connection, call
        connection.start(call)

    def _usable_connection(self) -> _Connection:
        """As in gRPC's own clients, the call that comes after a GOAWAY opens a new one, and waits for it."""
        assert self._connection is not None
        if self._connection.is_draining:
            self._connection = _Connection(self.hang_up)
            if not self._ended.done():
                self._connecting = asyncio.create_task(self._reconnect(self._connection))
        return self._connection

    async def _connect(self, connection: _Connection) -> None:
        connection.attach(await self.open_stream(connection.on_data, may_close=connection.may_close))

    async def _reconnect(self, connection: _Connection) -> None:
        try:
            if self.modelled_handshakes:
                await self.modelled_handshakes()
            await self._connect(connection)
        except OSError as error:
            self.hang_up(f"it cannot be reached again: {error}")
        except Exception as error:
            self.route.crash(error)


class GrpcTransport(MatchingTransport, GrpcClient):
    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._deadlines: deque[tuple[float, int]] = deque()
        """Of the frames that have calls of their own."""
        self._stream: tuple[_Connection, Call] | None = None
        self._places: dict[int, int] = {}
        """Of each unanswered frame, among the messages of that one call."""
        self._messages_sent = 0
        self._has_sent_frames = False

    async def start(self) -> None:
        await super().start()
        method = self.method
        self._same_headers = self._headers(method.name)
        self._has_frame_header = self._same_headers != self._headers(method.name, 1)
        first = method.first_message(self.route.session)
        self._opening = b"" if first is None else grpc_prefix(len(first)) + first
        if method.is_one_call:
            self._open_call()
            await self._wait_for_greetings()

    def _message(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        prefix, request = GrpcClient.encode(self, frame_id, jpeg)
        return (prefix if self.method.is_one_call else self._opening + prefix), request

    def send(self, message: Message) -> None:
        if self.method.is_one_call:
            super().send(message)
            return
        frame_id, began = self._encoded.popleft()
        headers = self._headers(self.method.name, frame_id) if self._has_frame_header else self._same_headers
        self._call(frame_id, headers, b"".join(message), partial(self._on_reply, frame_id))
        if (deadline := began + self.route.frame_timeout) < math.inf:
            self._deadlines.append((deadline, frame_id))
            if len(self._deadlines) == 1:
                self.route.timers.call_at(deadline, self._cancel_overdue)

    def _cancel_overdue(self, at: float) -> None:
        """As a client's deadline does. One timer for the oldest call, rather than one for each."""
        deadlines = self._deadlines
        while deadlines and (deadlines[0][0] <= at or deadlines[0][1] not in self._calls):
            if found := self._calls.pop(deadlines.popleft()[1], None):
                connection, call = found
                connection.cancel(call)
        if deadlines and not self._ended.done():
            self.route.timers.call_at(deadlines[0][0], self._cancel_overdue)

    def _on_reply(self, frame_id: int, status: Status, messages: list[bytes], size: int) -> None:
        connection, call = self._calls.pop(frame_id)
        if self._is_tapped:
            self._tap_times[frame_id] = (
                connection.arrival(call, 1 + bool(self._opening)),
                connection.tap_clock,
            )
        if status.code != "OK":
            self._lose_by(status, frame_id, size)
        elif self.method.has_one_reply and len(messages) != 1:
            self.lose(frame_id, f"its call ended with {len(messages)} messages, and not one", size)
        else:
            try:
                lines = [self.method.decode(message).content for message in messages]
            except Unreadable as error:
                self._lose_unreadable(frame_id, error, size)
            else:
                self.answer(frame_id, b"\n".join(lines), size)

    def _lose_by(self, status: Status, frame_id: int, size: int) -> None:
        if status is DISCONNECTED:
            self._lose(frame_id, FrameOutcome.DISCONNECTED, status.why, size)
        elif status.code == UNREADABLE:
            self._lose_unreadable(frame_id, Unreadable(status.why), size)
        else:
            self.lose(
                frame_id, status.why + self._quoted(status.said, ": "), size, dropped=status.had_no_room
            )

    def _open_call(self) -> tuple[_Connection, Call]:
        connection = self._usable_connection()
        call = Call(self._same_headers, partial(self._on_message, connection), self._on_end_of_call)
        self._stream, self._messages_sent = (connection, call), int(bool(self._opening))
        connection.start(call)
        if self._opening:
            connection.send(call, self._opening)
        return connection, call

    def _write(self, frame_id: int, message: Message) -> None:
        connection, call = self._stream or self._open_call()
        self._has_sent_frames = True
        self._places[frame_id] = self._messages_sent = self._messages_sent + 1
        connection.send(call, b"".join(message))

    def _on_message(self, connection: _Connection, message: bytes, size: int) -> None:
        fault: ErrorReply | Unreadable | None
        try:
            content, error = self.method.decode(message)
            fault = ErrorReply(error) if error else None
        except Unreadable as unreadable:
            content, fault = b"", unreadable
        tap_times = (math.nan, connection.tap_clock) if self._is_tapped else None
        self._match(Received(content, size, self._arrived, tap_times, fault))

    def deliver(self, frame_id: int, reply: Received) -> None:
        place = self._places.pop(frame_id, 0)
        if self._stream and reply.tap_times:
            connection, call = self._stream
            reply = reply._replace(tap_times=(connection.arrival(call, place), reply.tap_times[1]))
        super().deliver(frame_id, reply)

    def _on_end_of_call(self, status: Status) -> None:
        # It is made again for the first frame, which then learns the reason, unless a greeting would follow.
        if not (self._has_sent_frames or self.route.learnt.get("greetings")):
            self._stream = None
            return
        for frame_id in list(self._places) if status.code != "OK" else ():
            self._lose_by(status, frame_id, _TRAILER_BYTES)
        self.hang_up(status.why + self._quoted(status.said, ": "))
