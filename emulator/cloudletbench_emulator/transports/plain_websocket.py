"""A WebSocket message for each frame, to a service that knows nothing of Gabriel."""

from cloudletbench.resources.websocket import WebSocket
from cloudletbench.wire.tap import NOTE, NOTE_MARK
from cloudletbench_emulator.transports.base import Message, Route
from cloudletbench_emulator.transports.matching import MatchingTransport, Received
from cloudletbench_emulator.transports.requests import Pattern, header_values, image_values
from cloudletbench_emulator.transports.websocket import WebSocketTransport

_HEADER_BYTES = 2
"""The least that a message has, so that an empty one too crosses a link."""


class PlainWebSocket(MatchingTransport, WebSocketTransport):
    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._settings = settings = route.protocol.websocket or WebSocket()
        self._fixed = {"SESSION": route.session}
        self._template = Pattern(settings.template.body, self._fixed) if settings.template else None
        self._note: tuple[float, float] | None = None

    async def start(self) -> None:
        settings, route = self._settings, self.route
        headers = header_values(settings.headers, route, self._fixed)
        if settings.subprotocol:
            headers["sec-websocket-protocol"] = "Sec-WebSocket-Protocol", settings.subprotocol
        await self.open_websocket(
            self._take,
            why_closed="it closed the connection",
            target=settings.path and self._filled(settings.path),
            headers=[(name, self._filled(value)) for name, value in headers.values()],
        )
        if settings.first_message:
            self.write((self._filled(settings.first_message).encode(), b""), is_text=True)
        await self._wait_for_greetings()

    def _filled(self, text: str) -> str:
        return Pattern(text, self._fixed).fill({}).decode()

    def _message(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        return b"", jpeg if self._template is None else self._template.fill(image_values(frame_id, jpeg))

    def _write(self, frame_id: int, message: Message) -> None:
        self.write(message, is_text=self._template is not None)

    def _take(self, message: bytes) -> None:
        if self._is_tapped and len(message) == NOTE.size and message.startswith(NOTE_MARK):
            self._note = NOTE.unpack(message)[2:]
            return
        note, self._note = self._note, None
        self._match(Received(message, len(message) + _HEADER_BYTES, self._arrived, note))
