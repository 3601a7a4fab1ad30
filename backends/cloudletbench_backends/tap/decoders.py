"""Finds frames and replies in the bytes of each protocol. A decoder serves one connection."""

import base64
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from gabriel_protocol.v1 import gabriel_pb2 as gabriel
from google.protobuf.message import DecodeError

from cloudletbench.wire import framing
from cloudletbench.wire.content import Unreadable, content_of
from cloudletbench.wire.framing import MAX_MESSAGE_BYTES, Piece, ProtocolError, Splitter, TooLarge
from cloudletbench.wire.http import HttpMessage, HttpReader
from cloudletbench.wire.replies import ReplyFilter, ReplyRules, frame_number
from cloudletbench.wire.tap import CLOCK_ID, NOTE_FRAME_TYPE, NOTE_HEADER, message_id
from cloudletbench_backends.tap.websocket import MessageReader

Key = tuple[str, int]
"""Which frame is meant: its producer, and its id."""
CLOCK: Key = ("clock", CLOCK_ID)
"""An answer to no frame, whose note only tells the time."""
MOST_UNANSWERED = 4096


class Answer(NamedTuple):
    key: Key
    said: HttpMessage | bytes | str | None
    """None for an error or a dropped frame."""

    @property
    def content(self) -> bytes | str | None:
        """None too if it cannot be unpacked."""
        try:
            return self.said.content() if isinstance(self.said, HttpMessage) else self.said
        except Unreadable:
            return None


Output = tuple[bytes, Answer | None]
"""Bytes from the backend, and the answer that they complete."""


class Decoder:
    """Its methods raise ProtocolError."""

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        """Takes the client's bytes. Gives each frame that is now whole, with what holds its image."""
        raise NotImplementedError

    def replies(self, data: bytes) -> Iterator[Output]:
        """Takes the backend's bytes, and gives them back in whole pieces."""
        raise NotImplementedError

    def last_replies(self) -> Iterator[Output]:
        return iter(())

    def unreadable_reply(self) -> bytes:
        """What it holds back of a malformed reply, where the client can tell which frame that was for."""
        return b""

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        raise NotImplementedError

    def image_in(self, payload: bytes) -> bytes | None:
        return payload


_JPEG_START = b"\xff\xd8\xff"
_BASE64_START = re.compile(rb"(?:\\?/|_)9j(?:\\?/|_)")
_BASE64_JPEG = re.compile(_BASE64_START.pattern + rb"(?:[A-Za-z0-9+/_-]|\\/)+")


def jpeg_in(payload: bytes) -> bytes | None:
    """A raw body, a form and a binary tensor hold the JPEG as it is, and JSON holds it in Base64."""
    if 0 <= (start := payload.find(_JPEG_START)) < (end := payload.rfind(b"\xff\xd9")):
        return payload[start : end + 2]
    if found := _BASE64_JPEG.search(payload):
        text = found[0].replace(b"\\", b"")
        return base64.b64decode(text + b"==", altchars=b"-_") if len(text) % 4 != 1 else None
    return None


def _gabriel_frames(message: bytes) -> Iterator[tuple[Key, bytes]]:
    try:
        request = gabriel.FromClient.FromString(message)
    except DecodeError:  # Such as the greeting of Gabriel's ZeroMQ client.
        return
    if request.HasField("input") and (given := request.input).input_frame.payload_type == gabriel.IMAGE:
        yield (given.producer_id, given.frame_id), given.input_frame.byte_payload


def _gabriel_answer(message: bytes | None) -> Answer | None:
    try:
        reply = gabriel.ToClient.FromString(message or b"")
    except DecodeError:
        return None
    if not reply.HasField("result_wrapper"):
        return None
    result = reply.result_wrapper.result
    content = content_of(result) if result.status.code == gabriel.SUCCESS else None
    return Answer((reply.result_wrapper.producer_id, result.frame_id), content)


class WebSocketDecoder(Decoder):
    def __init__(self) -> None:
        self._up, self._down = MessageReader.pair()

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for _, message in self._up.feed(data):
            if message:
                yield from _gabriel_frames(message)

    def replies(self, data: bytes) -> Iterator[Output]:
        for raw, message in self._down.feed(data):
            yield raw, _gabriel_answer(message)

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        return bytes((0x82, len(note))) + note + raw


class PlainWebSocketDecoder(WebSocketDecoder):
    """Each of the client's messages that holds a JPEG is a frame. They count from 1, as an emulator's do."""

    def __init__(self, rules: ReplyRules | None = None) -> None:
        super().__init__()
        self._rules = rules = rules or ReplyRules()
        self._filter = ReplyFilter(rules)
        self._awaits_first_message = rules.has_first_message
        self._frames = self._replies = 0
        self._numbers: dict[str, int] = {}
        """By the ids that a real client gives its frames."""

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for _, message in self._up.feed(data):
            if message and self._awaits_first_message:
                self._awaits_first_message = False
            elif message and (_JPEG_START in message or _BASE64_START.search(message)):
                self._frames += 1
                if self._rules.id_field and (id_ := self._filter.id_in(message)) is not None:
                    self._numbers[id_] = self._frames
                    if len(self._numbers) > MOST_UNANSWERED:
                        del self._numbers[next(iter(self._numbers))]
                yield ("", self._frames), message

    def replies(self, data: bytes) -> Iterator[Output]:
        for raw, message in self._down.feed(data):
            number = 0 if message is None else self._frame_answered_by(message)
            yield raw, Answer(("", number), message) if number else None

    def _frame_answered_by(self, message: bytes) -> int:
        if not self._filter.is_reply(message):
            return 0
        if self._rules.id_field:
            id_ = self._filter.id_in(message)
            return self._numbers.pop(id_ or "", 0) or frame_number(id_)
        if self._replies == self._frames:  # A greeting.
            return 0
        self._replies += 1
        return self._replies

    def image_in(self, payload: bytes) -> bytes | None:
        return jpeg_in(payload)


class ZeroMqDecoder(Decoder):
    def __init__(self) -> None:
        self._up, self._down = framing.ZmtpSplitter(), framing.ZmtpSplitter()

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for piece in self._up.feed(data):
            if piece.kind != framing.ZMTP_COMMAND:
                yield from _gabriel_frames(piece.payload)

    def replies(self, data: bytes) -> Iterator[Output]:
        for piece in self._down.feed(data):
            yield piece.raw, None if piece.kind == framing.ZMTP_COMMAND else _gabriel_answer(piece.payload)

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        return framing.zmtp_header(len(note)) + note + raw


class GrpcFrames(framing.Http2Splitter):
    DATA, HEADERS, RESET, CONTINUATION = 0, 1, 3, 9
    _END_STREAM, _PADDED = 0x01, 0x08

    def __init__(self, *, of_client: bool) -> None:
        super().__init__(of_client=of_client)
        self._unfinished: dict[int, Splitter] = {}
        """The streams that are in the middle of a message."""

    def stream_of(self, piece: Piece) -> int:
        return int.from_bytes(piece.raw[5:9]) & 0x7FFFFFFF

    def ends_stream(self, piece: Piece) -> bool:
        return piece.kind in (self.DATA, self.HEADERS) and bool(piece.raw[4] & self._END_STREAM)

    def messages_ending_in(self, piece: Piece) -> list[Piece]:
        if piece.kind == self.RESET:
            self._unfinished.pop(self.stream_of(piece), None)
        if piece.kind != self.DATA or not (data := piece.payload):
            return []
        if piece.raw[4] & self._PADDED:
            data = data[1 : len(data) - data[0]]
        splitter = self._unfinished.pop(stream := self.stream_of(piece), None) or framing.GrpcSplitter()
        messages = list(splitter.feed(data))
        if not splitter.is_between_pieces:
            self._unfinished[stream] = splitter
        return messages


def _uncompressed(message: Piece) -> bytes:
    if message.kind:
        raise ProtocolError("its gRPC messages are compressed")
    return message.payload


class GrpcDecoder(Decoder):
    def __init__(self) -> None:
        self._up, self._down = GrpcFrames(of_client=True), GrpcFrames(of_client=False)

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for piece in self._up.feed(data):
            for message in self._up.messages_ending_in(piece):
                yield from _gabriel_frames(_uncompressed(message))

    def replies(self, data: bytes) -> Iterator[Output]:
        for piece in self._down.feed(data):
            # One frame may end several replies, whose notes all go before it.
            for message in self._down.messages_ending_in(piece):
                yield b"", _gabriel_answer(_uncompressed(message))
            yield piece.raw, None

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        return len(note).to_bytes(3) + bytes((NOTE_FRAME_TYPE, 0, 0, 0, 0, 0)) + note + raw


class PlainGrpcDecoder(GrpcDecoder):
    """For stamping. It cannot read the messages, so it leaves the matching to the emulator.

    Before each reply or end of a call, it tells when the requests since the last one came, and the time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[int, int] = {}
        self._untold: deque[Key] = deque(maxlen=MOST_UNANSWERED)

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for piece in self._up.feed(data):
            stream = self._up.stream_of(piece)
            for _ in self._up.messages_ending_in(piece):
                self._counts[stream] = place = self._counts.get(stream, 0) + 1
                self._untold.append(key := ("", message_id(stream, place)))
                yield key, b""
            if self._up.ends_stream(piece) or piece.kind == GrpcFrames.RESET:
                self._counts.pop(stream, None)

    def replies(self, data: bytes) -> Iterator[Output]:
        for piece in self._down.feed(data):
            if self._down.messages_ending_in(piece) or self._down.ends_stream(piece):
                for key in self._untold or [CLOCK]:
                    yield b"", Answer(key, None)
                self._untold.clear()
            yield piece.raw, None


class LegacyDecoder(Decoder):
    """On the connection for frames only `frames` finds anything, and on the other only `replies`."""

    def __init__(self) -> None:
        self._up, self._down = (framing.LegacySplitter(of_results=each) for each in (False, True))

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for piece in self._up.feed(data):
            if (frame_id := framing.legacy_frame_id(framing.legacy_header(piece))) is not None:
                yield ("", frame_id), piece.payload

    def replies(self, data: bytes) -> Iterator[Output]:
        for piece in self._down.feed(data):
            header, content = framing.legacy_result(piece)
            frame_id = framing.legacy_frame_id(header)
            yield piece.raw, None if frame_id is None else Answer(("", frame_id), content)

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        header = b'{"%b":"%b"}' % (NOTE_HEADER, note.hex().encode())
        return framing.U32.pack(len(header)) + header + raw


class HttpDecoder(Decoder):
    """Every request counts as a frame, and responses come in the requests' order."""

    def __init__(self) -> None:
        self._up, self._down = HttpReader(of_responses=False), HttpReader(of_responses=True)
        self._unanswered: deque[Key] = deque()
        self._requests = 0
        self._held = bytearray()

    def frames(self, data: bytes) -> Iterator[tuple[Key, bytes]]:
        for request in self._up.feed(data):
            self._requests += 1
            self._unanswered.append(key := ("", self._requests))
            yield key, request.body

    def replies(self, data: bytes) -> Iterator[Output]:
        self._held += data
        for response in self._down.feed(data):
            if response.status >= 200:
                yield self._output(response)
        if len(self._held) > MAX_MESSAGE_BYTES:  # Of interim responses.
            raise TooLarge

    def last_replies(self) -> Iterator[Output]:
        if response := self._down.end():
            yield self._output(response)

    def unreadable_reply(self) -> bytes:
        return bytes(self._held)

    def _output(self, response: HttpMessage) -> Output:
        raw, self._held = bytes(self._held), bytearray()
        if not self._unanswered:
            return raw, None
        return raw, Answer(self._unanswered.popleft(), response if response.status < 300 else None)

    def with_note(self, raw: bytes, note: bytes) -> bytes:
        return raw.replace(b"\n", b"\n%b: %b\r\n" % (NOTE_HEADER, note.hex().encode()), 1)

    def image_in(self, payload: bytes) -> bytes | None:
        return jpeg_in(payload)


DECODERS: dict[str, type[Decoder]] = {
    "gabrielWebsocket": WebSocketDecoder,
    "gabrielZeromq": ZeroMqDecoder,
    "gabrielGrpc": GrpcDecoder,
    "legacyGabriel": LegacyDecoder,
    "http": HttpDecoder,
    "grpc": PlainGrpcDecoder,
    "websocket": PlainWebSocketDecoder,
}
