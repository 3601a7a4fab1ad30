"""Size limits, and splitters that cut the byte streams of ZeroMQ, gRPC and legacy Gabriel into messages."""

import json
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from cloudletbench.wire.content import nested, text_of

# Beyond these sizes a connection is ended. They are far above real use.
MAX_MESSAGE_BYTES = 64 * 2**20
"""Of a request or a reply, on every transport."""
MAX_HEAD_BYTES = 2**20
"""Of the headers of an HTTP message."""
MAX_HEADERS = 1000
MAX_PADDING_BYTES = 8 * 2**20
"""Of a probe, each way."""


U32 = struct.Struct("!I")
ZMTP_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
"""ZMTP 3.0, without security (rfc.zeromq.org/spec/23)."""
ZMTP_COMMAND = 4
_ZMTP_LONG = 2


class ProtocolError(ValueError):
    """The peer does not speak the protocol."""


class TooLarge(ProtocolError):
    def __init__(self, what: str = "a message", limit: int = MAX_MESSAGE_BYTES) -> None:
        super().__init__(f"{what} is over the limit of {limit // 2**20} MiB")


class Piece(NamedTuple):
    raw: bytes
    """All of its bytes, as they came."""
    payload_at: int
    kind: int = 0

    @property
    def payload(self) -> bytes:
        return self.raw[self.payload_at :]


class Splitter:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Piece]:
        """Raises ProtocolError."""
        buffer = self._buffer
        buffer += data
        while (header := self._header(buffer)) is not None:
            payload_at, size, kind = header
            if size > MAX_MESSAGE_BYTES:
                raise TooLarge(f"a message of {size:,} bytes")
            if len(buffer) < (end := payload_at + size):
                return
            raw = bytes(memoryview(buffer)[:end])
            del buffer[:end]
            self._took(kind)
            yield Piece(raw, payload_at, kind)

    @property
    def is_between_pieces(self) -> bool:
        return not self._buffer

    def _header(self, buffer: bytearray) -> tuple[int, int, int] | None:
        """The length of the next header, that of its payload, and the piece's kind. None if it needs more."""
        raise NotImplementedError

    def _took(self, kind: int) -> None:
        pass


class ZmtpSplitter(Splitter):
    """The greeting counts as a command. A peer may hold back its rest until it has ours."""

    is_greeted = False

    def _header(self, buffer: bytearray) -> tuple[int, int, int] | None:
        if not self.is_greeted:
            if buffer and buffer[0] != 0xFF:
                raise ProtocolError("it does not greet as ZeroMQ does")
            return 0, len(ZMTP_GREETING), ZMTP_COMMAND
        length = 9 if buffer and buffer[0] & _ZMTP_LONG else 2
        if len(buffer) < length:
            return None
        return length, int.from_bytes(buffer[1:length]), buffer[0] & ZMTP_COMMAND

    def _took(self, kind: int) -> None:
        self.is_greeted = True


def zmtp_header(size: int, flags: int = 0) -> bytes:
    return bytes((flags, size)) if size < 256 else struct.pack("!BQ", flags | _ZMTP_LONG, size)


class Http2Splitter(Splitter):
    """A piece's kind is its frame's type, or -1 for a client's preface."""

    _PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

    def __init__(self, *, of_client: bool) -> None:
        super().__init__()
        self._awaits_preface = of_client

    def _header(self, buffer: bytearray) -> tuple[int, int, int] | None:
        if self._awaits_preface:
            if not self._PREFACE.startswith(buffer[: len(self._PREFACE)]):
                raise ProtocolError("it does not begin as HTTP/2 does")
            return 0, len(self._PREFACE), -1
        return (9, int.from_bytes(buffer[:3]), buffer[3]) if len(buffer) >= 9 else None

    def _took(self, kind: int) -> None:
        self._awaits_preface = False


class GrpcSplitter(Splitter):
    """For one stream's data. A piece's kind is 1 if it is compressed."""

    def _header(self, buffer: bytearray) -> tuple[int, int, int] | None:
        return (5, U32.unpack_from(buffer, 1)[0], buffer[0]) if len(buffer) >= 5 else None


def grpc_prefix(size: int) -> bytes:
    """Of a message that is not compressed."""
    return b"\0" + U32.pack(size)


def legacy_header(piece: Piece | bytearray) -> dict[str, Any]:
    """The JSON with which a frame or a result begins."""
    raw = piece.raw if isinstance(piece, Piece) else piece
    if not isinstance(header := nested(bytes(raw[4 : 4 + U32.unpack_from(raw)[0]])), dict):
        raise ProtocolError("a message does not begin with a JSON object")
    return header


def legacy_frame_id(header: dict[str, Any]) -> int | None:
    text = str(header.get("frame_id"))
    return int(text) if text.isdecimal() and len(text) < 19 else None


class LegacySplitter(Splitter):
    """A frame's payload is its image. A result's is what follows its header, if anything does."""

    def __init__(self, *, of_results: bool) -> None:
        super().__init__()
        self._of_results = of_results
        self._result_size: int | None = None

    def _header(self, buffer: bytearray) -> tuple[int, int, int] | None:
        if len(buffer) < 4:
            return None
        end = 4 + U32.unpack_from(buffer)[0]
        if end > MAX_MESSAGE_BYTES:
            raise TooLarge(f"a header of {end:,} bytes")
        if not self._of_results:
            return (end + 4, U32.unpack_from(buffer, end)[0], 0) if len(buffer) >= end + 4 else None
        if len(buffer) < end:
            return None
        if self._result_size is None:  # Once, however many reads the rest takes.
            header = legacy_header(buffer)
            # With its -l option the server puts the result in the header, and still states its size.
            size = 0 if "result" in header else header.get("data_size", 0)
            if not isinstance(size, int) or size < 0:
                raise ProtocolError("data_size is no size")
            self._result_size = size
        return end, self._result_size, 0

    def _took(self, kind: int) -> None:
        self._result_size = None


def legacy_result(piece: Piece) -> tuple[dict[str, Any], bytes]:
    """Its header, and the whole as one JSON object that has the result under `result`."""
    header = legacy_header(piece)
    if not (data := piece.payload):
        return header, piece.raw[4:]
    return header, json.dumps({**header, "result": text_of(data)}, separators=(",", ":")).encode()
