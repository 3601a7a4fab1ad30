"""A user's way to a backend through their link: one connection, or a pool of them."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from cloudletbench.results.samples import FrameOutcome
from cloudletbench_emulator.links.base import ModelledConnection
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Connection, Listener, Message, Part, Reply, Transport


class Channel:
    """netem needs nothing from it. A modelled link holds each message back, both ways."""

    connection: Connection

    def __init__(self, listener: Listener, model: ModelledConnection | None, timers: Timers) -> None:
        self._listener = listener
        self._model = model
        self._timers = timers
        self.link_lateness: dict[int, float] = {}
        """By frame: how much later than the model said it really left. The reader removes entries."""

    @property
    def inlet(self) -> Listener:
        """What the connection should tell of replies."""
        return self._listener if self._model is None else self

    def send(self, frame_id: int, message: Message, at: float) -> int:
        """Returns the message's size."""
        size = len(message[0]) + len(message[1])
        if self._model is None:
            self.connection.send(message)
        else:
            self._model.send_up(size, at, partial(self._pass_on, frame_id, message))
        return size

    def close(self) -> None:
        self.connection.close()
        if self._model is not None:
            self._model.close()

    def _pass_on(self, frame_id: int, message: Message, due: float) -> None:
        self.link_lateness[frame_id] = self._timers.now() - due
        self.connection.send(message)

    def cancel(self) -> None:
        """Closes it for the user at once, and for the backend once that news has crossed the link."""
        if self._model is None:
            self.close()
        else:
            self._model.send_up(1, self._timers.now(), lambda _: self.close())

    def on_part(self, part: Part, at: float) -> None:
        assert self._model is not None
        self._model.send_down(part.size, at, partial(self._listener.on_part, part))

    def on_reply(self, reply: Reply, at: float) -> None:
        assert self._model is not None
        self._model.send_down(reply.size, at, partial(self._listener.on_reply, reply))

    def on_closed(self) -> None:
        assert self._model is not None
        # Behind the replies that are still on their way.
        self._model.send_down(1, self._timers.now(), lambda _: self._listener.on_closed())


class ConnectionPool(Channel):
    """For a protocol whose connection carries one frame at a time.

    As in an ordinary HTTP client, a frame that finds no idle connection waits for a new one.
    """

    def __init__(
        self, listener: Listener, encoder: Transport, open_channel: Callable[[Listener], Awaitable[Channel]]
    ) -> None:
        """`encoder` is never connected."""
        super().__init__(listener, None, encoder.route.timers)
        self.connection = encoder
        most = encoder.route.protocol.connections
        self._most = encoder.tokens = min(encoder.tokens or most, most)
        self._crash = encoder.route.crash
        self._open_channel = open_channel
        self._idle: list[_PooledConnection] = []
        self._busy: dict[_PooledConnection, None] = {}

    @property
    def has_idle_connection(self) -> bool:
        return bool(self._idle)

    async def open_one(self) -> None:
        """Raises OSError where another try may work, else RunError."""
        pooled = _PooledConnection(self)
        await pooled.open()
        self._idle.append(pooled)

    def send(self, frame_id: int, message: Message, at: float) -> int:
        if not self._idle and len(self._busy) >= self._most:
            # No user has more frames in flight than tokens, so the oldest has timed out.
            next(iter(self._busy)).close()
        (self._idle.pop() if self._idle else _PooledConnection(self)).carry(frame_id, message, at)
        return len(message[0]) + len(message[1])

    def send_piece(self, frame_id: int, piece: Message, at: float, *, is_last: bool) -> None:
        """Of a message that is sent as it comes about."""
        if (pooled := self._carrier_of(frame_id)) is None:
            self.send(frame_id, piece, at)
            pooled = self._carrier_of(frame_id)
        else:
            pooled.carry_more(piece, at)
        if pooled is not None:
            pooled.has_whole_message = is_last

    def cancel_frame(self, frame_id: int) -> None:
        """HTTP/1.1 can take a request back only by closing its connection."""
        if (pooled := self._carrier_of(frame_id)) is not None:
            pooled.close(through_link=True)

    def _carrier_of(self, frame_id: int) -> "_PooledConnection | None":
        return next((pooled for pooled in self._busy if pooled.frame_id == frame_id), None)

    def close(self) -> None:
        for pooled in [*self._idle, *self._busy]:
            pooled.close()


class _PooledConnection:
    _transport: Transport

    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._channel: Channel | None = None
        self._opening: asyncio.Task[None] | None = None
        self._frame: tuple[int, Message] | None = None
        self._is_closed = False
        self._more: tuple[bytes | memoryview, ...] = ()
        self.has_whole_message = True

    @property
    def frame_id(self) -> int | None:
        return self._frame and self._frame[0]

    async def open(self) -> None:
        self._channel = channel = await self._pool._open_channel(self)
        channel.link_lateness = self._pool.link_lateness
        assert isinstance(channel.connection, Transport)
        self._transport = channel.connection

    def carry(self, frame_id: int, message: Message, at: float) -> None:
        self._frame, self._more = (frame_id, message), ()
        self._pool._busy[self] = None
        if self._channel is None:
            self._opening = asyncio.create_task(self._open_and_send())
        else:
            self._channel.send(frame_id, message, at)

    def carry_more(self, piece: Message, at: float) -> None:
        assert self._frame is not None
        self._more += piece
        if self._channel is not None:
            self._channel.send(self._frame[0], piece, at)

    def _carried(self) -> tuple[int, Message]:
        """All of it so far, for a connection that has just opened, or that takes over."""
        assert self._frame is not None
        frame_id, (head, rest) = self._frame
        return (frame_id, (head, b"".join((rest, *self._more)))) if self._more else self._frame

    async def _open_and_send(self) -> None:
        try:
            await self.open()
        except ConnectionRefusedError:
            self._pool.close()
            self._pool._listener.on_closed()
        except OSError:
            self.on_closed()
        except Exception as error:
            self._pool._crash(error)
        else:
            assert self._channel is not None
            self._channel.send(*self._carried(), self._pool._timers.now())

    def close(self, *, through_link: bool = False) -> None:
        self._is_closed = True
        self._pool._busy.pop(self, None)
        if self in self._pool._idle:
            self._pool._idle.remove(self)
        if self._channel is not None and through_link:
            self._frame = None
            self._channel.cancel()
        elif self._channel is not None:
            self._channel.close()
        elif self._opening is not None:
            self._opening.cancel()

    def on_part(self, part: Part, at: float) -> None:
        if self._frame is not None:
            part.frame_id = self._frame[0]
            self._pool._listener.on_part(part, at)

    def on_reply(self, reply: Reply, at: float) -> None:
        frame, self._frame = self._frame, None
        if frame is not None and self._transport.is_reusable and self.has_whole_message:
            del self._pool._busy[self]
            self._pool._idle.append(self)
        else:
            self.close()
        if frame is not None:
            reply.frame_id = frame[0]
            self._pool._listener.on_reply(reply, at)

    def on_closed(self) -> None:
        if self._is_closed:
            return
        self.close()
        if self._frame is None:
            return
        now = self._pool._timers.now()
        if self._channel is not None and self._transport.was_closed_idle:  # Just as the frame set out.
            fresh = _PooledConnection(self._pool)
            fresh.has_whole_message = self.has_whole_message
            fresh.carry(*self._carried(), now)
        else:
            why = "the connection was closed without a reply"
            self._pool._listener.on_reply(
                Reply(self._frame[0], FrameOutcome.DISCONNECTED, 0, content=why), now
            )
