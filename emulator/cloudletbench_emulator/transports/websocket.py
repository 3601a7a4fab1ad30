"""Messages over a WebSocket, whatever they say."""

import asyncio
import contextlib
import itertools
import os
import socket
import struct
from collections.abc import Callable, Sequence
from http import HTTPStatus

import numpy as np
import picows
from numpy.typing import NDArray

from cloudletbench.open_files import TooManyOpenFiles
from cloudletbench.wire.framing import MAX_MESSAGE_BYTES
from cloudletbench.wire.websocket import FILE_LIMIT_HEADER, Reassembler
from cloudletbench_emulator.transports.base import Message, Refusal, Route, Transport, describe_redirect

_PAYLOAD_AT = 16
_BLOCK = 512
_FINAL_TEXT, _FINAL_BINARY = 0x81, 0x82
_MASKED = 0x80
_SHORT, _MEDIUM, _LONG = struct.Struct("!BBI"), struct.Struct("!BBHI"), struct.Struct("!BBQI")
_xor = np.bitwise_xor


class FrameBuffer:
    """Builds a client's masked frames (RFC 6455, section 5.2).

    picows could, but it masks with stores that bypass the CPU's cache, and keeps a frame-sized buffer for
    each connection. One shared buffer that stays in the cache costs less CPU and memory.
    """

    def __init__(self) -> None:
        # Section 5.3 asks for a strong source. One system call serves a thousand frames.
        batches = (memoryview(os.urandom(4096)).cast("I") for _ in itertools.count())
        self._masks = itertools.chain.from_iterable(batches)
        self._allocate(2**16)

    def _allocate(self, capacity: int) -> None:
        words = np.zeros((_PAYLOAD_AT + capacity + _BLOCK) // 4, np.uint32)
        self._capacity, self._bytes = capacity, words.view(np.uint8).data
        self._mask = words[_PAYLOAD_AT // 4 - 1 : _PAYLOAD_AT // 4].reshape(())
        self._words = words[_PAYLOAD_AT // 4 :]
        self._payloads: dict[int, NDArray[np.uint32]] = {}
        """By their number of whole blocks. Masking a few bytes too many costs less than making a view."""

    def frame(self, message: Message, kind: int = _FINAL_BINARY) -> memoryview:
        """Good until the next call."""
        head, image = message
        size, mask = len(head) + len(image), next(self._masks)
        if size > self._capacity:
            self._allocate(2 * size)
        buffer, split, end = self._bytes, _PAYLOAD_AT + len(head), _PAYLOAD_AT + size
        if size < 126:
            _SHORT.pack_into(buffer, start := _PAYLOAD_AT - 6, kind, _MASKED | size, mask)
        elif size < 2**16:
            _MEDIUM.pack_into(buffer, start := _PAYLOAD_AT - 8, kind, _MASKED | 126, size, mask)
        else:
            _LONG.pack_into(buffer, start := _PAYLOAD_AT - 14, kind, _MASKED | 127, size, mask)
        buffer[_PAYLOAD_AT:split] = head
        buffer[split:end] = image
        if (payload := self._payloads.get(blocks := size // _BLOCK)) is None:
            payload = self._payloads[blocks] = self._words[: (blocks + 1) * _BLOCK // 4]
        _xor(payload, self._mask, payload)
        return buffer[start:end]


_masked_frame = FrameBuffer().frame


class NoHandshake(ConnectionError):
    def __init__(self, why: str, status: int | None = None) -> None:
        super().__init__(why)
        self.status = status
        """Of the HTTP response that came in its place."""


class WebSocketTransport(Transport):
    """A subclass calls `open_websocket` as it starts. `send` then makes each message a binary one."""

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._websocket: picows.WSTransport | None = None

    async def open_websocket(
        self,
        on_message: Callable[[bytes], None],
        *,
        why_closed: str,
        target: str | None = None,
        headers: Sequence[tuple[str, str]] = (),
    ) -> None:
        """`why_closed` explains a backend that ends the connection."""
        route, address = self.route, self.route.address
        sock = await route.connect(address.ports[0])
        # picows checks the certificate against the URL's host.
        authority = address._replace(host=route.server_name).authority if route.tls else address.authority
        try:
            with self._checking_certificate():
                await picows.ws_connect(
                    lambda: _Receiver(self, on_message, why_closed),
                    f"{'wss' if route.tls else 'ws'}://{authority}{target or address.target}",
                    ssl_context=route.tls,
                    socket_factory=lambda _: sock,
                    websocket_handshake_timeout=None,
                    max_frame_size=MAX_MESSAGE_BYTES,
                    max_redirects=0,
                    extra_headers=headers,
                    read_buffer_init_size=2048,
                    use_aiofastnet=True,  # Its write() copies what it cannot send yet, as FrameBuffer needs.
                )
        except picows.WSError as error:
            raise _handshake_failure(error) from error
        except asyncio.CancelledError:
            with contextlib.suppress(OSError):  # picows would go on waiting, and keep the socket.
                sock.shutdown(socket.SHUT_RDWR)
            raise
        if self._websocket is None:  # picows takes a close for the handshake's end.
            raise NoHandshake("it closed the connection before the WebSocket handshake")
        self._socket = self._websocket.underlying_transport

    def send(self, message: Message) -> None:
        if not self._socket.is_closing():
            self._socket.write(_masked_frame(message))

    def write(self, message: Message, *, is_text: bool) -> None:
        if not self._socket.is_closing():
            self._socket.write(_masked_frame(message, _FINAL_TEXT if is_text else _FINAL_BINARY))

    def close(self) -> None:
        super().close()
        if self._websocket is not None:
            self._websocket.send_close(picows.WSCloseCode.OK)
            self._websocket.disconnect(graceful=False)


class _Receiver(picows.WSListener):
    """Apart from the transport, since CPython is slow to find the attributes of an extension's subclass."""

    __slots__ = ("_messages", "_on_message", "_owner", "_why_closed")

    def __init__(
        self, owner: WebSocketTransport, on_message: Callable[[bytes], None], why_closed: str
    ) -> None:
        self._owner, self._on_message, self._why_closed = owner, on_message, why_closed
        self._messages = Reassembler()

    def on_ws_connected(self, transport: picows.WSTransport) -> None:
        self._owner._websocket = transport

    def on_ws_disconnected(self, transport: picows.WSTransport) -> None:
        why, closing = self._why_closed, transport.close_handshake
        if closing and closing.recv and closing.recv_then_sent:
            why += f" (code {closing.recv.code.value}{self._owner._quoted(closing.recv.reason or '', ': ')})"
        self._owner.hang_up(why)

    def pause_writing(self) -> None:
        """Tokens bound what waits to be sent. Without these two, picows warns of every large message."""

    def resume_writing(self) -> None:
        pass

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        owner = self._owner
        owner._arrived = owner._now()
        if (message := self._messages.feed(transport, frame)) is not None:
            try:
                self._on_message(message)
            except Exception as error:
                owner.route.crash(error)


def _handshake_failure(error: picows.WSError) -> Exception:
    response = error.response if isinstance(error, picows.WSHandshakeError) else None
    # Of a response that is malformed, picows fills in only what it got to.
    if status := getattr(response, "status", None):
        headers = getattr(response, "headers", {})
        if (limit := headers.get(FILE_LIMIT_HEADER, "")).isdecimal():
            return TooManyOpenFiles("the backend", limit)
        if redirect := describe_redirect(int(status), headers.get("Location")):
            return Refusal(redirect)
        if status != HTTPStatus.SWITCHING_PROTOCOLS:
            return NoHandshake(
                f"no WebSocket handshake: it answered with the status {int(status)}", int(status)
            )
    return NoHandshake(f"no WebSocket handshake: {error}")
