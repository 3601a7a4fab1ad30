"""Gabriel 5 over gRPC: a control stream that also brings the results, and a stream for the frames.

grpcio would open sockets of its own, past the user's link, so this speaks HTTP/2 through h2.
"""

from collections import deque
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.settings import SettingCodes

from cloudletbench.wire.framing import U32, GrpcSplitter, Http2Splitter, Piece, ProtocolError
from cloudletbench.wire.tap import NOTE_FRAME_TYPE
from cloudletbench_emulator.transports.base import Message, describe_redirect
from cloudletbench_emulator.transports.gabriel import Gabriel5

_METHOD = "/gabriel_protocol.v1.GabrielClientService/ClientSession"


# So wide that only the link holds replies back.
_WINDOW = 2**30
_LARGEST_FRAME = 2**24 - 1
_GOAWAY, _NO_ERROR = 7, bytes(4)


class GabrielGrpc(Gabriel5):
    async def start(self) -> None:
        self._http = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="latin-1"))
        self._frames, self._replies = Http2Splitter(of_client=False), GrpcSplitter()
        self._unsent: deque[memoryview] = deque()
        self._http.initiate_connection()
        self._http.update_settings(
            {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW, SettingCodes.MAX_FRAME_SIZE: _LARGEST_FRAME}
        )
        self._http.increment_flow_control_window(_WINDOW)
        # Both at once, since a server that has begun to drain the connection takes no further call.
        self._sending_on, self._producer = self._call("control"), self._call("producer")
        await self.open_stream(self._on_data)
        await self._register()
        self._sending_on = self._producer

    def send(self, message: Message) -> None:
        head, image = message
        self._unsent.append(memoryview(b"".join((b"\0", U32.pack(len(head) + len(image)), head, image))))
        self._flush()

    def _call(self, role: str) -> int:
        route, stream = self.route, self._http.get_next_available_stream_id()
        headers = {
            ":method": "POST",
            ":scheme": "https" if route.tls else "http",
            ":path": _METHOD,
            ":authority": route.address.authority,
            "content-type": "application/grpc",
            "te": "trailers",
            "session-id": route.session,
            "stream-role": role,
        }
        self._http.send_headers(stream, list(headers.items()))
        return stream

    def _flush(self) -> None:
        if not self._streams or self._streams[0].is_closing():
            return
        http, unsent = self._http, self._unsent
        while unsent and (room := http.local_flow_control_window(self._sending_on)) > 0:
            data, size = unsent.popleft(), min(room, http.max_outbound_frame_size)
            http.send_data(self._sending_on, data[:size])
            if len(data) > size:
                unsent.appendleft(data[size:])
        if outgoing := http.data_to_send():
            self._streams[0].write(outgoing)

    def _is_graceful(self, frame: Piece) -> bool:
        """A GOAWAY names the last stream that the server will serve, and an error (RFC 9113, section 6.8)."""
        if frame.kind != _GOAWAY or (said := frame.payload)[4:8] != _NO_ERROR:
            return False
        return int.from_bytes(said[:4]) & 0x7FFFFFFF >= self._producer

    def _on_data(self, data: bytes) -> None:
        # h2 takes any GOAWAY for the connection's end, so it is not shown one that lets our calls go on.
        data = b"".join(frame.raw for frame in self._frames.feed(data) if not self._is_graceful(frame))
        try:
            events = self._http.receive_data(data)
        except h2.exceptions.ProtocolError as error:
            raise ProtocolError(f"it is not HTTP/2 ({error})") from None
        # First, or a listener could send on a call that has ended.
        end_reason = next(filter(None, map(_end_reason, events)), None)
        if end_reason:
            self._streams[0].close()
        for event in events:
            if isinstance(event, h2.events.DataReceived):
                if not end_reason:
                    self._http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                for piece in self._replies.feed(event.data):
                    self._take(piece.payload)
            elif isinstance(event, h2.events.UnknownFrameReceived):
                frame = event.frame
                if frame.type == NOTE_FRAME_TYPE:
                    self._keep_note(getattr(frame, "body", None))
        if end_reason:
            self.hang_up(end_reason)
        self._flush()


def _end_reason(event: h2.events.Event) -> str | None:
    """Why the session is over, if this event ends it."""
    if isinstance(event, h2.events.ResponseReceived | h2.events.TrailersReceived):
        headers = {str(name): str(value) for name, value in event.headers}
        if status := headers.get("grpc-status"):
            return f"the call ended with gRPC's status {status}: {unquote(headers.get('grpc-message', ''))}"
        if (status := headers.get(":status", "200")) != "200":
            is_number = status.isdecimal() and len(status) == 3
            redirect = describe_redirect(int(status), headers.get("location")) if is_number else None
            return redirect or f"the call was answered with HTTP {status}"
    if isinstance(event, h2.events.StreamEnded | h2.events.StreamReset | h2.events.ConnectionTerminated):
        return "it ended the call"
    return None
