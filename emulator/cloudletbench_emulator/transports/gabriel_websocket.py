"""Gabriel 5 over WebSocket."""

import asyncio
import contextlib
import random
import socket
import struct

import numpy as np
import picows

from cloudletbench.open_files import TooManyOpenFiles
from cloudletbench.wire.framing import MAX_MESSAGE_BYTES
from cloudletbench.wire.websocket import FILE_LIMIT_HEADER, Reassembler
from cloudletbench_emulator.transports.base import Message, Refusal, describe_redirect
from cloudletbench_emulator.transports.gabriel import Gabriel5

_PAYLOAD_AT = 16
_FINAL_BINARY = 0x82
_MASKED = 0x80
_SHORT, _MEDIUM, _LONG = struct.Struct("!BBI"), struct.Struct("!BBHI"), struct.Struct("!BBQI")


class FrameBuffer:
    """Builds a client's masked frames (RFC 6455, section 5.2).

    picows could, but it masks with stores that bypass the CPU's cache, and keeps a frame-sized buffer for
    each connection. One shared buffer that stays in the cache costs less CPU and memory.
    """

    def __init__(self) -> None:
        self._random_bits = random.Random().getrandbits
        self._allocate(2**17)

    def _allocate(self, size: int) -> None:
        self._words = np.zeros(size // 4, np.uint32)
        self._bytes = self._words.view(np.uint8).data
        self._mask = self._words[_PAYLOAD_AT // 4 - 1 : _PAYLOAD_AT // 4].reshape(())

    def frame(self, message: Message) -> memoryview:
        """Good until the next call."""
        head, image = message
        split = _PAYLOAD_AT + len(head)
        end = split + len(image)
        if end + 4 > len(self._bytes):
            self._allocate(2 * end)
        buffer, size, mask = self._bytes, end - _PAYLOAD_AT, self._random_bits(32)
        if size < 126:
            _SHORT.pack_into(buffer, start := _PAYLOAD_AT - 6, _FINAL_BINARY, _MASKED | size, mask)
        elif size < 2**16:
            _MEDIUM.pack_into(buffer, start := _PAYLOAD_AT - 8, _FINAL_BINARY, _MASKED | 126, size, mask)
        else:
            _LONG.pack_into(buffer, start := _PAYLOAD_AT - 14, _FINAL_BINARY, _MASKED | 127, size, mask)
        buffer[_PAYLOAD_AT:split] = head
        buffer[split:end] = image
        payload = self._words[_PAYLOAD_AT // 4 : (end + 3) // 4]
        payload ^= self._mask
        return buffer[start:end]


_masked_frame = FrameBuffer().frame


class GabrielWebSocket(Gabriel5, picows.WSListener):
    _transport: picows.WSTransport | None = None

    async def start(self) -> None:
        route, address = self.route, self.route.address
        self._messages = Reassembler()
        sock = await route.connect(address.ports[0])
        # picows checks the certificate against the URL's host.
        authority = address._replace(host=route.server_name).authority if route.tls else address.authority
        try:
            with self._checking_certificate():
                await picows.ws_connect(
                    lambda: self,
                    f"{'wss' if route.tls else 'ws'}://{authority}{address.target}",
                    ssl_context=route.tls,
                    socket_factory=lambda _: sock,
                    websocket_handshake_timeout=None,
                    max_frame_size=MAX_MESSAGE_BYTES,
                    max_redirects=0,
                    read_buffer_init_size=2048,
                    use_aiofastnet=True,  # Its write() copies what it cannot send yet, as FrameBuffer needs.
                )
        except picows.WSError as error:
            raise _handshake_failure(error) from error
        except asyncio.CancelledError:
            with contextlib.suppress(OSError):  # picows would go on waiting, and keep the socket.
                sock.shutdown(socket.SHUT_RDWR)
            raise
        if self._transport is None:  # picows takes a close for the handshake's end.
            raise ConnectionError("it closed the connection before the WebSocket handshake")
        await self._register()

    def send(self, message: Message) -> None:
        if not self._socket.is_closing():
            self._socket.write(_masked_frame(message))

    def close(self) -> None:
        super().close()
        if self._transport is not None:
            self._transport.send_close(picows.WSCloseCode.OK)
            self._transport.disconnect(graceful=False)

    def on_ws_connected(self, transport: picows.WSTransport) -> None:
        self._transport = transport
        self._socket = transport.underlying_transport

    def on_ws_disconnected(self, transport: picows.WSTransport) -> None:
        self.hang_up("closed before registering; is it Gabriel 5?")

    def pause_writing(self) -> None:
        """Tokens bound what waits to be sent. Without these two, picows warns of every large message."""

    def resume_writing(self) -> None:
        pass

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        self._arrived = self._now()
        if (message := self._messages.feed(transport, frame)) is not None:
            try:
                self._take(message)
            except Exception as error:
                self.route.crash(error)


def _handshake_failure(error: picows.WSError) -> Exception:
    response = error.response if isinstance(error, picows.WSHandshakeError) else None
    # Of a response that is malformed, picows fills in only what it got to.
    if status := getattr(response, "status", None):
        headers = getattr(response, "headers", {})
        if (limit := headers.get(FILE_LIMIT_HEADER, "")).isdecimal():
            return TooManyOpenFiles("the backend", limit)
        if redirect := describe_redirect(int(status), headers.get("Location")):
            return Refusal(redirect)
    return ConnectionError(f"no WebSocket handshake: {error}")
