"""Reads the WebSocket messages of a connection that others hold, with the parser of picows.

picows offers that parser only as an asyncio protocol. So a client and a server of it shake hands with each
other, on no socket, and each is then shown one direction of the real connection.
"""

import asyncio
import logging
import re
import zlib
from collections.abc import Iterator
from typing import Any

import picows
from picows.picows import WSProtocol  # type: ignore[attr-defined]

from cloudletbench.wire.framing import MAX_MESSAGE_BYTES, ProtocolError, TooLarge

_MAX_HANDSHAKE_BYTES = 2**16
_UPGRADE = re.compile(rb"^upgrade:.*websocket", re.IGNORECASE | re.MULTILINE)
_CONTROL = (picows.WSMsgType.CLOSE, picows.WSMsgType.PING, picows.WSMsgType.PONG)
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class _NoSocket(asyncio.Transport):
    """A transport and its socket, as far as picows asks for them."""

    written = b""

    def write(self, data: Any) -> None:
        self.written = bytes(data)

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self if name == "socket" else default

    def get_write_buffer_size(self) -> int:
        return 1  # Or picows would write to the descriptor itself.

    def fileno(self, *_: object) -> int:
        return -1

    getsockopt = setsockopt = fileno

    def close(self) -> None:
        pass


class MessageReader(picows.WSListener):
    """Of one direction."""

    def __init__(self, *, is_client: bool) -> None:
        super().__init__()
        self._socket = _NoSocket()
        self._parser = WSProtocol(
            host_port="tap", ws_path="/", is_client_side=is_client, ws_listener_factory=lambda *_: self,
            logger=_SILENT, disconnect_on_exception=True, websocket_handshake_timeout=None,
            enable_auto_ping=False, auto_ping_idle_timeout=0, auto_ping_reply_timeout=0,
            auto_ping_strategy=picows.WSAutoPingStrategy.PING_WHEN_IDLE, enable_auto_pong=False,
            max_frame_size=MAX_MESSAGE_BYTES, extra_headers=None, read_buffer_init_size=0,
        )  # fmt: skip
        self._parser.connection_made(self._socket)
        self._is_upgraded: bool | None = None
        self._raw = bytearray()
        """What came since the last whole message."""
        self._parts: list[bytes] = []
        self._whole: list[tuple[bytes, bytes | None, bool]] = []
        self._is_deflated = False
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)

    @classmethod
    def pair(cls) -> "tuple[MessageReader, MessageReader]":
        """For what the client sends, and for what the server does."""
        server, client = cls(is_client=False), cls(is_client=True)
        server._parse(client._socket.written)
        client._parse(server._socket.written)
        server._raw.clear()
        client._raw.clear()
        return server, client

    def feed(self, data: bytes) -> Iterator[tuple[bytes, bytes | None]]:
        """The bytes as they came, cut between messages, each with any message. Raises ProtocolError."""
        if self._is_upgraded is None:
            self._raw += data
            head, end, data = bytes(self._raw).partition(b"\r\n\r\n")
            if not end:
                if len(head) > _MAX_HANDSHAKE_BYTES:
                    raise ProtocolError("there is no WebSocket handshake")
                return
            self._raw.clear()
            self._is_upgraded = bool(_UPGRADE.search(head))
            yield head + end, None
        if not self._is_upgraded:  # Such as the body of a refusal.
            yield data, None
            return
        self._parse(data)
        whole, self._whole = self._whole, []
        for raw, message, is_deflated in whole:
            yield raw, self._inflated(message) if message and is_deflated else message
        # picows reports a fault by closing its side.
        fault = (closing := self._parser.transport.close_handshake) and closing.sent
        if fault and fault.code != picows.WSCloseCode.MESSAGE_TOO_BIG:
            raise ProtocolError(fault.reason)
        if fault or len(self._raw) > MAX_MESSAGE_BYTES:
            raise TooLarge

    def _parse(self, data: bytes) -> None:
        rest, parser = memoryview(data), self._parser
        while rest and not parser.transport.is_close_frame_sent:
            buffer = parser.get_buffer(len(rest))
            part, rest = rest[: len(buffer)], rest[len(buffer) :]
            buffer[: len(part)] = part
            self._raw += part
            parser.buffer_updated(len(part))

    def on_ws_frame(self, transport: picows.WSTransport, frame: picows.WSFrame) -> None:
        message = None
        if frame.msg_type not in _CONTROL:
            if not self._parts:
                self._is_deflated = frame.rsv1
            self._parts.append(frame.get_payload_as_bytes())
            if frame.fin:
                message, self._parts = b"".join(self._parts), []
        if not self._parts:  # A note of the tap's may not come between the fragments of a message.
            end = len(self._raw) - frame.tail_size
            self._whole.append((bytes(memoryview(self._raw)[:end]), message, self._is_deflated))
            del self._raw[:end]

    def _inflated(self, message: bytes) -> bytes:
        try:
            whole = self._inflater.decompress(message + b"\0\0\xff\xff", MAX_MESSAGE_BYTES + 1)
        except zlib.error as error:
            raise ProtocolError(f"a compressed message is broken ({error})") from None
        if len(whole) > MAX_MESSAGE_BYTES:
            raise TooLarge
        return whole
