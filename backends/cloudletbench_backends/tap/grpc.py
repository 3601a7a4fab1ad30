"""Follows the calls of a gRPC method for a recording, which needs to know what their messages say."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import hpack
from hyperframe.exceptions import HyperframeError
from hyperframe.frame import ContinuationFrame, Frame, HeadersFrame

from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.framing import MAX_HEAD_BYTES, Piece, ProtocolError
from cloudletbench.wire.grpc import Method
from cloudletbench.wire.http import grpc_payload
from cloudletbench.wire.replies import ReplyFilter, ReplyRules
from cloudletbench_backends.tap.decoders import Answer, Decoder, GrpcFrames, Key, Output, jpeg_in


class _Side(GrpcFrames):
    def __init__(self, *, of_client: bool) -> None:
        super().__init__(of_client=of_client)
        self._block, self._hpack = b"", hpack.Decoder(MAX_HEAD_BYTES)
        self._hpack.max_allowed_table_size = MAX_HEAD_BYTES  # The two ends settle that between them.

    def headers_ending_in(self, piece: Piece) -> dict[bytes, bytes]:
        """Every block has to be read, since later ones refer to it."""
        if piece.kind not in (self.HEADERS, self.CONTINUATION):
            return {}
        try:
            frame, _ = Frame.parse_frame_header(memoryview(piece.raw)[:9])
            frame.parse_body(memoryview(piece.payload))
            assert isinstance(frame, HeadersFrame | ContinuationFrame)
            self._block += frame.data
            if "END_HEADERS" not in frame.flags:
                return {}
            block, self._block = self._block, b""
            return {bytes(name): bytes(value) for name, value in self._hpack.decode(block, raw=True)}
        except (HyperframeError, hpack.HPACKError) as error:
            raise ProtocolError(f"its headers cannot be read ({error})") from None


@dataclass
class _Call:
    request_encoding: bytes
    reply_encoding: bytes = b""
    unanswered: defaultdict[str | None, deque[Key]] = field(default_factory=lambda: defaultdict(deque))
    """By id. Frames without one are answered in order."""
    parts: list[bytes] = field(default_factory=list)
    """Of the one request that a call carries, where the client sends it in several messages."""
    replies: list[bytes] = field(default_factory=list)


class GrpcCallDecoder(Decoder):
    """Calls of other methods pass unseen."""

    def __init__(self, method: Method, protocol: Protocol) -> None:
        self._filter = ReplyFilter(ReplyRules.of(protocol))
        self._method, self._path = method, f"/{method.name}".encode()
        self._up, self._down = _Side(of_client=True), _Side(of_client=False)
        self._calls: dict[int, _Call] = {}
        self._count = 0

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for piece in self._up.feed(data):
            stream, headers = self._up.stream_of(piece), self._up.headers_ending_in(piece)
            if headers.get(b":path") == self._path:
                self._calls[stream] = _Call(headers.get(b"grpc-encoding", b""))
            if piece.kind == _Side.RESET:
                self._calls.pop(stream, None)
            if call := self._calls.get(stream):
                yield from self._frames_of(call, piece)

    def _frames_of(self, call: _Call, piece: Piece) -> Iterator[tuple[Key, bytes]]:
        for message in self._up.messages_ending_in(piece):
            try:
                image, named = self._method.frame_in(grpc_payload(message, call.request_encoding))
            except Unreadable as error:
                raise ProtocolError(f"a request cannot be read: {error}") from None
            if not self._method.is_one_call:
                call.parts.append(image)
            elif image:  # A message without one, such as a client's settings, is no frame.
                yield self._new_frame(call, named), image
        if self._up.ends_stream(piece) and any(call.parts):
            yield self._new_frame(call, None), b"".join(call.parts)

    def _new_frame(self, call: _Call, named: str | None) -> Key:
        self._count += 1
        call.unanswered[named].append(key := ("", self._count))
        return key

    def replies(self, data: bytes) -> Iterator[Output]:
        for piece in self._down.feed(data):
            stream, headers = self._down.stream_of(piece), self._down.headers_ending_in(piece)
            if call := self._calls.get(stream):
                call.reply_encoding = headers.get(b"grpc-encoding", call.reply_encoding)
                yield from ((b"", answer) for answer in self._answers(call, piece, headers))
                if b"grpc-status" in headers or piece.kind == _Side.RESET:
                    del self._calls[stream]
            yield piece.raw, None

    def _answers(self, call: _Call, piece: Piece, headers: dict[bytes, bytes]) -> Iterator[Answer]:
        for message in self._down.messages_ending_in(piece):
            try:
                said = self._method.decode(grpc_payload(message, call.reply_encoding))
            except Unreadable as error:
                raise ProtocolError(f"a reply cannot be read: {error}") from None
            if not self._method.is_one_call:
                call.replies.append(said.content)
            elif self._filter.is_reply(said.content):
                named = self._filter.id_in(said.content) if self._filter.rules.id_field else None
                if waiting := call.unanswered.get(named):
                    yield Answer(waiting.popleft(), None if said.error else said.content)
                    if not waiting:
                        del call.unanswered[named]
        if (status := headers.get(b"grpc-status")) and not self._method.is_one_call:
            for key in call.unanswered[None]:
                yield Answer(key, b"\n".join(call.replies) if status == b"0" else None)

    def image_in(self, payload: bytes) -> bytes | None:
        """What is no JPEG is given as it is, so that the recorder can say so."""
        return payload if payload.startswith(b"\xff\xd8") else jpeg_in(payload) or payload
