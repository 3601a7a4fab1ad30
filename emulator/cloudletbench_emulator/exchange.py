"""Single requests and their replies, for the work around a run: warm-up, clock readings and link probes."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, Protocol, Self

from cloudletbench.results.samples import FrameOutcome
from cloudletbench.users.lengths import LONGEST_REPLY
from cloudletbench_emulator.channel import Channel, ConnectionPool
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports import Transport
from cloudletbench_emulator.transports.base import Message, Part, Question, Reply
from cloudletbench_emulator.transports.matching import MatchingTransport

Request = bytes | memoryview | Question
"""A frame is a JPEG."""


class RoundTrip(NamedTuple):
    sent: float
    answered: float
    request_bytes: int
    reply: Reply


class Prober(Protocol):
    async def probe(
        self, *, request_bytes: int = 0, reply_bytes: int = 0, timeout: float
    ) -> RoundTrip | None:
        """None if no reply came in time. Several may be in flight."""

    def close(self) -> None: ...


OpenProber = Callable[[bool], Awaitable[Prober]]
"""Connects to one user's backend: through that user's link if told True, and past it otherwise."""


class Exchange:
    """A Prober that can send real frames too."""

    _channel: Channel

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._frame_ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[tuple[Reply, float] | None]] = {}
        self._last_content = -math.inf
        self.is_closed = False

    @classmethod
    async def open(
        cls,
        dialer: Dialer,
        timers: Timers,
        user: int,
        *,
        shaped: bool,
        timeout: float,
        kind: type[Transport] | None = None,
    ) -> Self:
        exchange = cls(timers)
        exchange._channel = await dialer.dial(user, exchange, shaped=shaped, timeout=timeout, kind=kind)
        return exchange

    async def probe(
        self, *, request_bytes: int = 0, reply_bytes: int = 0, timeout: float
    ) -> RoundTrip | None:
        frame_id = next(self._frame_ids)
        message = self._channel.connection.encode_probe(
            frame_id, request_bytes=request_bytes, reply_bytes=reply_bytes
        )
        return await self._round_trip(frame_id, message, timeout)

    async def send_frame(self, request: Request, *, timeout: float) -> RoundTrip | None:
        """For a reply in parts, the timeout runs from its latest content."""
        frame_id, encoder = next(self._frame_ids), self._channel.connection
        if not isinstance(request, Question):
            return await self._round_trip(frame_id, encoder.encode(frame_id, request), timeout)
        assert isinstance(encoder, Transport)
        return await self._round_trip(frame_id, encoder.encode_question(frame_id, request), timeout)

    async def _round_trip(self, frame_id: int, message: Message, timeout: float) -> RoundTrip | None:
        if self.is_closed:
            return None
        waiting = self._waiting[frame_id] = asyncio.Future()
        sent = self._timers.now()
        size = self._channel.send(frame_id, message, sent)
        try:
            while not waiting.done():
                end = min(max(sent, self._last_content) + timeout, sent + max(timeout, LONGEST_REPLY))
                if end <= self._timers.now():
                    return None
                await asyncio.wait([waiting], timeout=end - self._timers.now())
            answer = waiting.result()
        finally:
            del self._waiting[frame_id]
        return None if answer is None else RoundTrip(sent, answer[1], size, answer[0])

    @property
    def why_unanswered(self) -> str | None:
        connection = self._channel.connection
        return connection.why_unanswered if isinstance(connection, MatchingTransport) else None

    @property
    def matches_in_order(self) -> bool:
        connection = self._channel.connection
        return isinstance(connection, Transport) and connection.matches_in_order

    @property
    def is_pooled(self) -> bool:
        return isinstance(self._channel, ConnectionPool)

    @property
    def is_connected(self) -> bool:
        """While no frame is in flight."""
        channel = self._channel
        return channel.has_idle_connection if isinstance(channel, ConnectionPool) else not self.is_closed

    def close(self) -> None:
        self._channel.close()
        self.on_closed()

    def on_part(self, part: Part, at: float) -> None:
        if part.text:
            self._last_content = at

    def on_reply(self, reply: Reply, at: float) -> None:
        if (waiting := self._waiting.get(reply.frame_id)) is not None and not waiting.done():
            waiting.set_result((reply, at))

    def on_closed(self) -> None:
        self.is_closed = True
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result(None)


class HandshakeProber:
    """A Prober that only connects. It times a link without help from the application, and carries no load."""

    def __init__(self, dialer: Dialer, timers: Timers, user: int, *, shaped: bool) -> None:
        self._handshake = partial(dialer.handshake, user, shaped=shaped)
        self._timers = timers

    async def probe(
        self, *, request_bytes: int = 0, reply_bytes: int = 0, timeout: float
    ) -> RoundTrip | None:
        sent = self._timers.now()
        try:
            async with asyncio.timeout(timeout):
                await self._handshake()
        except OSError:
            return None
        return RoundTrip(sent, self._timers.now(), 1, Reply(0, FrameOutcome.ANSWERED, 1))

    def close(self) -> None:
        pass
