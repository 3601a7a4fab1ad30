"""The base class of every protocol, what it is given, and the replies that it reports."""

import asyncio
import contextlib
import math
import re
import socket
import ssl
import struct
import typing
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import msgspec

from cloudletbench.errors import RunError
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.text.display import on_one_line
from cloudletbench.traces.conversations.turns import Audio
from cloudletbench.wire.address import Address
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.events import Generated
from cloudletbench.wire.feedback import ErrorReply, ReplyReader
from cloudletbench.wire.framing import ProtocolError
from cloudletbench.wire.tap import NOTE
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.keep_alive import IdleTimeout, KeepAlive

Message = tuple[bytes, bytes | memoryview]
"""A head and the image that follows it, apart, so that the image is copied only as it is sent."""


class Refusal(ConnectionError):
    """The backend is up, and finds fault with what it was sent. Waiting for long will not mend that."""


class UnknownService(RunError):
    """The backend lacks the service or the method, and may have another."""


class Reply(msgspec.Struct, gc=False):
    frame_id: int
    outcome: FrameOutcome
    size: int
    """Bytes of the message."""
    feedback: Feedback = Feedback.NONE
    step: int | None = None
    """How many steps the backend holds complete, if it says."""
    received_at: float = math.nan
    """Unix time by the backend's clock, or NaN. It is 0 where `sent_at` is only a duration."""
    sent_at: float = math.nan
    cpu_seconds: float = math.nan
    """What the backend spent on the frame, if it says."""
    score: float = math.nan
    """How right the answer was, from 0 to 1, if the backend says."""
    content: bytes | str = b""
    """What the backend said or, for a lost frame, what went wrong."""
    generated: Generated | None = None


class Part(msgspec.Struct, gc=False):
    """What one read brought of a reply that is not yet whole."""

    frame_id: int
    size: int
    text: str
    chunks: int
    """How many of its events had text."""


class Question(NamedTuple):
    """A turn of a conversation. Messages are JSON, as in OpenAI's chat API."""

    history: Sequence[bytes] = ()
    message: bytes = b""
    text: str = ""
    """Of that message."""
    audio: Audio | None = None
    """In place of all that, where speech is to be transcribed."""
    reply_tokens: int | None = None


class Listener(typing.Protocol):
    def on_part(self, part: Part, at: float) -> None:
        """The reply follows, and its size is only what no part has had."""

    def on_reply(self, reply: Reply, at: float) -> None:
        """`at` is the time of arrival on the shard's timers, read before any parsing."""

    def on_closed(self) -> None:
        """The backend or the network ended the connection."""


class Connection(typing.Protocol):
    tokens: int | None
    """How many frames the backend allows in flight, if it says."""

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message: ...

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        """A blank image, padded. Only built-in backends answer at once, and pad their reply as asked."""

    def send(self, message: Message) -> None: ...

    def close(self) -> None:
        """The listener hears nothing more."""


@dataclass(frozen=True)
class Route:
    """One user's way to their backend, for one task."""

    user: int
    session: str
    """Names this task, among all that the backend will ever see."""
    address: Address
    protocol: Protocol
    connect: Callable[[int], Awaitable[socket.socket]]
    """To a port, through the user's link. Any other socket would escape netem."""
    tls: ssl.SSLContext | None
    server_name: str
    secrets: Mapping[str, str]
    """By their variables' names."""
    is_tapped: bool
    probe_image: bytes
    reader: ReplyReader
    idle_timeout: IdleTimeout
    timers: Timers
    transcribes: bool = False
    """Whether questions are speech that is sent as a file."""
    accuracy: Accuracy | None = None
    learnt: dict[str, Any] = field(default_factory=dict)
    """What one connection has found out about the instance, for all later ones."""
    frame_timeout: float = math.inf
    """After which a user goes on without a frame's reply."""

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The manifest's protocol.custom.parameters."""
        return (self.protocol.custom and self.protocol.custom.parameters) or {}

    def crash(self, error: BaseException) -> None:
        """Ends the shard. The event loop would only log the error, and the backend would take the blame."""

        def throw(_: float) -> None:
            raise error

        self.timers.call_at(self.timers.now(), throw)


_REDIRECTS = (300, 301, 302, 303, 307, 308)
# A password, a query and a fragment may all hold credentials.
_PRIVATE = re.compile(r"(?<=//)[^/]*@|[?#].*|[^!-~]", re.DOTALL)


def describe_redirect(status: int, location: str | None) -> str | None:
    """None for any other status. No redirect is followed, since a user's link leads to one port."""
    if status not in _REDIRECTS:
        return None
    if not (target := _PRIVATE.sub("", (location or "")[:300])):
        return f"HTTP {status} is a redirect that does not say where to; check the backend's address and path"
    return f"HTTP {status} redirects to {target}, and redirects are not followed; name that address or path"


# Looked up once: these serve every frame.
_FEEDBACK = {None: Feedback.NONE, "positive": Feedback.POSITIVE, "negative": Feedback.NEGATIVE}
_ANSWERED, _NAN = FrameOutcome.ANSWERED, math.nan
_QUOTED_CHARACTERS = 300
ERROR_REPLY = "its reply is an error"


def quoted(said: str, protocol: Protocol, lead: str) -> str:
    """The backend's words, on one line. Nothing where they could repeat the credentials."""
    if any(header.value_from for header in protocol.headers):
        return ""
    line = on_one_line(said[:_QUOTED_CHARACTERS])
    return lead + line if line else ""


def reset_on_close(sock: socket.socket) -> None:
    """A reset leaves no TIME_WAIT behind, so that the port can be used again at once."""
    with contextlib.suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class Transport(ABC):
    """One connection to a backend. It is made anew for each task of each user."""

    tokens: int | None = None
    """How many frames the backend allows in flight, if it says."""
    one_at_a_time: ClassVar[bool] = False
    """Set it where a connection carries one frame at a time. A user then opens more as needed."""
    is_reusable = True
    """Where frames go one at a time: clear it before the last reply that the connection will carry."""
    was_closed_idle = False
    """Where frames go one at a time: the backend closed the connection, and had no frame of it in work."""
    matches_in_order = False
    """Whether a reply is taken for that of the oldest frame, so that a stray message would pass as one."""
    modelled_handshakes: Callable[[], Awaitable[None]] | None = None
    """On a modelled link: waits as long as opening another stream would take."""

    def __init__(self, route: Route) -> None:
        super().__init__()
        self.route = route
        self._listener: Listener | None = None
        self._now, self._read, self._is_tapped = route.timers.now, route.reader.read, route.is_tapped
        self._arrived = math.nan
        self._streams: list[asyncio.Transport] = []
        self._tap_times: dict[int, tuple[float, float]] = {}
        self._keep_alive: KeepAlive | None = None
        self._duplicate: socket.socket | None = None
        self._ended: asyncio.Future[str] = asyncio.Future()

    @abstractmethod
    async def start(self) -> None:
        """Opens its streams and shakes hands. Raises OSError where the backend may not be up yet."""

    @abstractmethod
    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        """The bytes that carry a frame, in two parts. The link is charged for their length."""

    def encode_question(self, frame_id: int, question: Question) -> Message:
        """The second part is what the user says, and may be sent at the pace of talking."""
        raise RunError(f"{self.route.protocol.wire} cannot carry a conversation")

    def send(self, message: Message) -> None:
        """Writes to the first stream."""
        if not (stream := self._streams[0]).is_closing():
            if self._keep_alive is not None:
                self._keep_alive.on_sent(len(message[0]) + len(message[1]))
            stream.writelines(message)

    async def open_stream(
        self,
        on_data: Callable[[bytes], None],
        port: int | None = None,
        *,
        may_close: Callable[[], bool] | None = None,
    ) -> asyncio.Transport:
        """Connects through the user's link, with TLS if the manifest asks for it.

        The stream's end is the connection's, unless `may_close` then says otherwise.
        """
        route, began = self.route, self._now()
        sock = await route.connect(port or route.address.ports[0])
        if self.one_at_a_time and self._keep_alive is None:
            # TLS reports the end of a connection only once it has closed the socket.
            self._duplicate = sock.dup() if route.tls else None
            watched, round_trip = self._duplicate or sock, self._now() - began
            self._keep_alive = KeepAlive(watched, route.idle_timeout, self._now, round_trip)
        with self._checking_certificate():
            stream, _ = await asyncio.get_running_loop().create_connection(
                lambda: _Receiver(self, on_data, may_close),
                sock=sock,
                ssl=route.tls,
                server_hostname=route.server_name if route.tls else None,
            )
        if may_close is not None:
            self._streams = [other for other in self._streams if not other.is_closing()]
        self._streams.append(stream)
        return stream

    def answer(
        self,
        frame_id: int,
        content: bytes | str,
        size: int,
        *,
        seconds: float | None = None,
        is_json: bool = False,
        generated: Generated | None = None,
        said: bytes | str | None = None,
    ) -> None:
        """A reply of `size` bytes is in, whose `content` the rules read. `seconds` is processing time.

        The last two are of a reply in parts: what they made up, and what is to be scored.
        """
        try:
            facts = self._read(content, is_json)
        except ErrorReply as error:
            self.lose(frame_id, ERROR_REPLY + self._quoted(str(error), ": "), size)
            return
        except Unreadable as error:
            self._lose_unreadable(frame_id, error, size)
            return
        if self._keep_alive is not None:
            self._keep_alive.on_reply(self._arrived)
        received_at, sent_at = facts.received_at, facts.sent_at
        if self._is_tapped:  # The clock that was read is the tap's.
            received_at, sent_at = self._tap_times.pop(frame_id, (_NAN, _NAN))
        elif received_at is None or sent_at is None:
            received_at, sent_at = (_NAN, _NAN) if seconds is None else (0.0, seconds)
        if (listener := self._listener) is not None:
            cpu_seconds, score = facts.cpu_seconds, facts.score
            reply = Reply(
                frame_id, _ANSWERED, size, _FEEDBACK[facts.feedback], facts.step, received_at, sent_at,
                _NAN if cpu_seconds is None else cpu_seconds, _NAN if score is None else score,
                content if said is None else said, generated,
            )  # fmt: skip
            listener.on_reply(reply, self._arrived)

    def lose(self, frame_id: int, why: str, size: int, *, dropped: bool = False) -> None:
        """The reply is an error or, with `dropped`, says that the backend had no room for the frame."""
        self._lose(frame_id, FrameOutcome.DROPPED if dropped else FrameOutcome.ERROR, why, size)

    def hang_up(self, why: str) -> None:
        """Ends a connection that cannot go on. Frames in flight are lost."""
        listener = self._listener
        if not self._ended.done():
            self._ended.set_result(why)
            self.close()
        if listener is not None:
            listener.on_closed()

    def close(self) -> None:
        """The listener hears nothing more."""
        self._listener = None
        if not self._ended.done():
            self._ended.set_result("closed")
        for stream in self._streams:
            stream.abort()
        if self._duplicate is not None:
            self._duplicate.close()

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        # Decoders ignore what follows a JPEG's end.
        return self.encode(frame_id, self.route.probe_image.ljust(request_bytes, b"\0"))

    async def open(self, listener: Listener | None) -> None:
        """Raises OSError where another try may work, else RunError."""
        starting = asyncio.ensure_future(self.start())
        try:
            either: list[asyncio.Future[Any]] = [starting, self._ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if starting.done():
                starting.result()
            if self._ended.done():
                raise ConnectionError(self._ended.result())
        except BaseException:
            starting.cancel()
            self.close()
            raise
        self._listener = listener

    def _keep_note(self, note: bytes | None) -> None:
        if note is not None and len(note) == NOTE.size:
            _, frame_id, received_at, sent_at = NOTE.unpack(note)
            self._tap_times[0 if self.one_at_a_time else frame_id] = received_at, sent_at

    def _lose(self, frame_id: int, outcome: FrameOutcome, why: str, size: int) -> None:
        self._tap_times.pop(frame_id, None)
        if self._keep_alive is not None:
            self._keep_alive.on_reply(self._arrived)
        if self._listener is not None:
            self._listener.on_reply(Reply(frame_id, outcome, size, content=why), self._arrived)

    def _lose_unreadable(self, frame_id: int, error: ValueError, size: int) -> None:
        self._lose(frame_id, FrameOutcome.UNREADABLE, f"its reply cannot be read: {error}", size)

    def _quoted(self, said: str, lead: str) -> str:
        return quoted(said, self.route.protocol, lead)

    def _on_protocol_error(self, error: ProtocolError) -> None:
        if self._keep_alive is not None and self._keep_alive.awaits_reply:
            self.is_reusable = False
            self._lose_unreadable(0, error, 1)
        self._on_closed_by_backend(f"it does not speak {self.route.protocol.name}: {error}", is_reset=False)

    def _on_end_of_stream(self) -> None:
        self._on_closed_by_backend("it closed the connection", is_reset=False)

    def _on_closed_by_backend(self, why: str, *, is_reset: bool) -> None:
        if self._keep_alive is not None and self.is_reusable and not self._ended.done():
            self.was_closed_idle = self._keep_alive.was_idle(is_reset=is_reset)
        self.hang_up(why)

    @contextlib.contextmanager
    def _checking_certificate(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise RunError(
                f"the certificate of {self.route.address.authority} is not accepted: "
                f"{getattr(error, 'verify_message', error)}; see protocol.tls.ca and serverName"
            ) from None


class _Receiver(asyncio.Protocol):
    def __init__(
        self, owner: Transport, on_data: Callable[[bytes], None], may_close: Callable[[], bool] | None
    ) -> None:
        self._may_close = may_close or (lambda: False)
        self._owner = owner
        self._on_data = on_data

    def data_received(self, data: bytes) -> None:
        owner = self._owner
        owner._arrived = owner._now()
        if owner._keep_alive is not None:
            owner._keep_alive.has_heard = True
        try:
            self._on_data(data)
        except ProtocolError as error:
            owner._on_protocol_error(error)
        except Exception as error:
            owner.route.crash(error)

    def eof_received(self) -> None:
        self._owner._arrived = self._owner._now()
        if not self._may_close():
            self._owner._on_end_of_stream()

    def connection_lost(self, error: Exception | None) -> None:
        if error is None:  # TLS reports an end without its closing alert only here.
            self.eof_received()
        elif not self._may_close():
            self._owner._on_closed_by_backend(getattr(error, "strerror", None) or repr(error), is_reset=True)
