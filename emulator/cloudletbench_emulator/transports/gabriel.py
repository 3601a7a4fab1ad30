"""What Gabriel 5 says, whatever carries it, and how WebSocket and ZeroMQ do."""

import asyncio
import functools

from gabriel_protocol.v1 import gabriel_pb2 as gabriel
from google.protobuf.message import DecodeError

from cloudletbench.errors import RunError
from cloudletbench.wire.content import PROBE_PRODUCER, content_of
from cloudletbench.wire.framing import U32, ZMTP_COMMAND, ZMTP_GREETING, ZmtpSplitter, zmtp_header
from cloudletbench.wire.tap import NOTE_MARK
from cloudletbench_emulator.transports.base import Message, Route, Transport
from cloudletbench_emulator.transports.websocket import WebSocketTransport

_DROPPED = (gabriel.NO_TOKENS, gabriel.SERVER_DROPPED_FRAME)
_QUOTED_CHARACTERS = 300

# Looked up once: these serve every frame.
_parse = gabriel.ToClient.FromString
_SUCCESS = gabriel.SUCCESS


def _image_request(producer: str, engine: str) -> gabriel.FromClient:
    request = gabriel.FromClient()
    request.input.producer_id = producer
    request.input.target_engine_ids.append(engine)
    request.input.input_frame.payload_type = gabriel.IMAGE
    return request


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


# Frames are encoded by hand, since protobuf would copy each image twice more.


@functools.lru_cache(maxsize=8192)
def _frame_id_field(frame_id: int) -> bytes:
    return b"\x08" + _varint(frame_id)


@functools.lru_cache(maxsize=8192)
def _wrapping(fields_size: int, image_size: int) -> tuple[bytes, bytes]:
    """What goes before FromClient.input's other fields, and what between them and the image."""
    frame = b"\x08" + _varint(gabriel.IMAGE) + b"\x1a" + _varint(image_size)
    after = b"\x22" + _varint(len(frame) + image_size) + frame
    return b"\x0a" + _varint(fields_size + len(after) + image_size), after


class Gabriel5(Transport):
    """A subclass carries the messages: it calls `_register` once it can send, and `_take` with each."""

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._registered: asyncio.Future[gabriel.ToClient.Registered] = asyncio.Future()

    @property
    def is_registered(self) -> bool:
        return self._registered.done() and not self._registered.cancelled()

    async def _register(self) -> None:
        self.send((gabriel.FromClient(registration={}).SerializeToString(), b""))
        granted = await self._registered
        engines, settings = list(granted.engine_ids), self.route.protocol.gabriel
        engine = settings.engine if settings else None
        if not engines:
            raise ConnectionError("the Gabriel server has no engine yet")
        if engine is None and len(engines) > 1:
            raise RunError(
                f"{self.route.address.authority} has the engines {', '.join(engines)}: "
                "choose one in protocol.gabriel.engine"
            )
        if engine is not None and engine not in engines:
            raise ConnectionError(f"the Gabriel server has no engine {engine}, only {', '.join(engines)}")
        self.tokens = granted.num_tokens_per_producer
        self._engine = engine or engines[0]
        request = _image_request(f"user-{self.route.user}", self._engine)
        request.input.ClearField("input_frame")
        self._addressing = request.input.SerializeToString()

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        fields = _frame_id_field(frame_id) + self._addressing
        before, after = _wrapping(len(fields), len(jpeg))
        return before + fields + after, jpeg

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        request = _image_request(f"{PROBE_PRODUCER}{reply_bytes}", self._engine)
        request.input.frame_id = frame_id
        request.input.input_frame.byte_payload = self.route.probe_image.ljust(request_bytes, b"\0")
        return request.SerializeToString(), b""

    def _take(self, message: bytes) -> None:
        try:
            received = _parse(message)
        except DecodeError:
            self.hang_up("it sent a message that is not Gabriel 5's")
            return
        result = received.result_wrapper.result
        if (code := result.status.code) == _SUCCESS:
            self.answer(result.frame_id, result.string_result or content_of(result), len(message))
        elif received.HasField("result_wrapper"):
            why = f"Gabriel's status {code}: {result.status.message[:_QUOTED_CHARACTERS]}"
            self.lose(result.frame_id, why, len(message), dropped=code in _DROPPED)
        elif message.startswith(NOTE_MARK):
            self._keep_note(message)
        elif received.HasField("registered") and not self._registered.done():
            self._registered.set_result(received.registered)


class GabrielWebSocket(Gabriel5, WebSocketTransport):
    async def start(self) -> None:
        await self.open_websocket(
            self._take, why_closed="it closed the connection before Gabriel's registration"
        )
        await self._register()


_READY = b"\x05READY"
_AS_A_DEALER = _READY + b"\x0bSocket-Type" + U32.pack(6) + b"DEALER"
# The server forgets a client that has been silent for 10 seconds.
_HEARTBEAT_SECONDS = 1.0


class GabrielZeroMq(Gabriel5):
    """A DEALER. libzmq would open sockets of its own, past the user's link, and would hide a
    crash by reconnecting."""

    _heartbeat: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        self._pieces, self._is_ready = ZmtpSplitter(), asyncio.Event()
        stream = await self.open_stream(self._on_data)
        stream.write(ZMTP_GREETING + zmtp_header(len(_AS_A_DEALER), ZMTP_COMMAND) + _AS_A_DEALER)
        await self._is_ready.wait()
        await self._register()
        self._beat_later()

    def send(self, message: Message) -> None:
        head, image = message
        super().send((zmtp_header(len(head) + len(image)) + head, image))

    def close(self) -> None:
        super().close()
        if self._heartbeat is not None:
            self._heartbeat.cancel()

    def _beat_later(self) -> None:
        self._heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, self._beat)

    def _beat(self) -> None:
        self.send((b"", b""))
        self._beat_later()

    def _on_data(self, data: bytes) -> None:
        for piece in self._pieces.feed(data):
            if piece.kind != ZMTP_COMMAND:
                self._take(piece.payload)
            elif piece.payload.startswith(_READY):
                self._is_ready.set()
