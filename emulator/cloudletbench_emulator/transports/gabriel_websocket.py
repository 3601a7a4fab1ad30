"""Gabriel 5 over WebSocket."""

import asyncio
import contextlib
import socket

import picows

from cloudletbench.open_files import TooManyOpenFiles
from cloudletbench.wire.limits import MAX_MESSAGE_BYTES
from cloudletbench.wire.websocket import FILE_LIMIT_HEADER, Reassembler
from cloudletbench_emulator.transports.base import Message, Refusal
from cloudletbench_emulator.transports.gabriel import Gabriel5
from cloudletbench_emulator.transports.masking import FrameBuffer
from cloudletbench_emulator.transports.redirects import describe_redirect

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
