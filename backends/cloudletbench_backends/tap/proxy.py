"""Relays TCP connections to a backend, and follows the frames and replies in them."""

import asyncio
import errno
import itertools
import logging
import ssl
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, cast

from cloudletbench.cgroup import usable_cores
from cloudletbench.errors import RunError
from cloudletbench.open_files import OUT_OF_SOCKETS, TooManyOpenFiles, check_descriptor, open_files_limit
from cloudletbench.wire import tap
from cloudletbench.wire.address import Address
from cloudletbench.wire.framing import MAX_PADDING_BYTES, ProtocolError
from cloudletbench.wire.replies import ReplyRules
from cloudletbench_backends.runtime import steady_unix_time
from cloudletbench_backends.tap.decoders import (
    CLOCK,
    DECODERS,
    MOST_UNANSWERED,
    Decoder,
    Key,
    Output,
    PlainWebSocketDecoder,
)

_TICK_SECONDS = 0.05
_STALL_SECONDS = 0.1
"""A shorter pause is a busy scheduler's, or one period of a CPU limit."""


class TapLoad:
    """Whether the tap keeps up. Emulators ask, so that its delays are not held against a backend."""

    def __init__(self) -> None:
        self._cores = min(1.0, usable_cores())
        self.stalled_seconds = 0.0
        self._tick(time.monotonic())

    @property
    def busy_seconds(self) -> float:
        """It grows by 1 in each second in which the tap uses all the CPU that it can."""
        return time.process_time() / self._cores

    def close(self) -> None:
        self._timer.cancel()

    def _tick(self, due: float) -> None:
        now = time.monotonic()
        if now - due > _STALL_SECONDS:
            self.stalled_seconds += now - due
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, now + _TICK_SECONDS)


log = logging.getLogger(__name__)

_Unanswered = dict[Key, tuple[int, float]]
"""Each frame's number, and when it was whole."""


class Observer(Protocol):
    """`client` is an address, with a port where a client has only one connection. Frames count from 1."""

    def on_frame(self, client: str, frame: int, jpeg: bytes) -> None: ...

    def on_reply(self, client: str, frame: int, content: bytes | str | None) -> None:
        """`content` is None for an error or a dropped frame."""


class Proxy:
    def __init__(
        self,
        wire: str,
        upstream: Address,
        *,
        observer: Observer | None = None,
        tls: ssl.SSLContext | None = None,
        stamps: bool = False,
        replies: ReplyRules | None = None,
    ) -> None:
        """`tls` is for the way to the backend. Only emulators understand a proxy that `stamps`."""
        self.wire, self.upstream, self.observer, self.tls, self.stamps = wire, upstream, observer, tls, stamps
        self.new_decoder: Callable[[], Decoder] = (
            partial(PlainWebSocketDecoder, replies) if wire == "websocket" else DECODERS[wire]
        )
        self.frame_numbers = itertools.count(1)
        self.legacy_unanswered: _Unanswered = {}
        """Its frames and results travel apart, and it has one client."""
        self.relays: set[_Relay] = set()
        self.load = TapLoad()
        self.failure: asyncio.Future[RunError] = asyncio.Future()
        """Set once the proxy itself cannot serve a connection. To go on would blame the backend."""
        self._servers: list[asyncio.Server] = []

    async def listen(self, host: str | None, ports: Sequence[int]) -> list[int]:
        """A port for each of the backend's; 0 picks one. Returns them. Raises OSError."""
        loop = asyncio.get_running_loop()
        for port, to in zip(ports, self.upstream.ports, strict=True):
            self._servers.append(
                await loop.create_server(partial(_Relay, self, to), host, port, backlog=4096)
            )
        return [server.sockets[0].getsockname()[1] for server in self._servers]

    def fail(self, error: RunError) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def has_room_after(self, transport: asyncio.BaseTransport) -> bool:
        """Checked ahead, since libuv drops without a word the connections that it has no file for."""
        try:
            if sock := transport.get_extra_info("socket"):
                check_descriptor(sock.fileno(), "the tap" if self.stamps else "the recorder")
        except TooManyOpenFiles as error:
            self.fail(error)
        return not self.failure.done()

    def close(self) -> None:
        self.load.close()
        for server in self._servers:
            server.close()
        for relay in list(self.relays):
            relay.close()


class _Relay(asyncio.Protocol):
    """The client's side of one connection."""

    def __init__(self, proxy: Proxy, port: int) -> None:
        self._proxy, self._port = proxy, port
        self._decoder = proxy.new_decoder()
        self._unanswered = proxy.legacy_unanswered if proxy.wire == "legacyGabriel" else {}
        self._backend: asyncio.Transport | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._early = bytearray()
        self._is_followed, self._stamps = True, proxy.stamps
        self._has_ended = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.client = cast(asyncio.Transport, transport)
        self._proxy.relays.add(self)
        host, port, *_ = transport.get_extra_info("peername") or ("", 0)
        self._name = host if self._proxy.wire in ("http", "legacyGabriel") else f"{host}:{port}"
        if not self._proxy.has_room_after(transport):
            self.client.abort()
        # Where a probe may come, the first bytes decide.
        elif not self._stamps or self._port != self._proxy.upstream.ports[0]:
            self._connecting = asyncio.create_task(self._connect())

    async def _connect(self) -> None:
        proxy = self._proxy
        try:
            self._backend, _ = await asyncio.get_running_loop().create_connection(
                lambda: _BackendSide(self), proxy.upstream.host, self._port, ssl=proxy.tls
            )
        except OSError as error:
            if error.errno in OUT_OF_SOCKETS or error.errno == errno.EADDRNOTAVAIL:
                limit = f"its limit is {open_files_limit()} open files"
                proxy.fail(RunError(f"the tap cannot open a socket: {error.strerror}; {limit}"))
            log.warning("cannot reach %s:%d: %s", proxy.upstream.host, self._port, error)
            self.client.abort()
        else:
            proxy.has_room_after(self._backend)
            self._backend.write(bytes(self._early))
            self._early.clear()
            if self._has_ended:
                self.eof_received()

    def data_received(self, data: bytes) -> None:
        at = steady_unix_time()
        if self._connecting is None:
            if data[0] == tap.PROBE_GREETING[0]:
                self._proxy.relays.discard(self)
                self.client.set_protocol(probes := _Probes(self.client, self._proxy.load))
                probes.data_received(data)
                return
            if data.startswith(tap.RELAY_GREETING):
                data, self._is_followed, self._stamps = data[1:], False, False
            self._connecting = asyncio.create_task(self._connect())
        if self._backend is None:
            self._early += data
        elif not self._backend.is_closing():
            self._backend.write(data)
        try:
            for key, payload in self._decoder.frames(data) if self._is_followed else ():
                self._on_frame(key, payload, at)
        except ProtocolError as error:
            self._give_up(error)

    def _on_frame(self, key: Key, payload: bytes, at: float) -> None:
        number = 0
        if (observer := self._proxy.observer) and (jpeg := self._decoder.image_in(payload)):
            observer.on_frame(self._name, number := next(self._proxy.frame_numbers), jpeg)
        self._unanswered[key] = number, at
        if len(self._unanswered) > MOST_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]

    def from_backend(self, data: bytes) -> None:
        at = steady_unix_time()
        if not self._stamps:
            self._write(data)
        try:
            if self._is_followed:
                self._pass_on(self._decoder.replies(data), at)
        except ProtocolError as error:
            self._give_up(error)

    def backend_ended(self) -> None:
        self._pass_on(self._decoder.last_replies(), steady_unix_time())
        self.client.close()

    def _pass_on(self, outputs: Iterable[Output], at: float) -> None:
        proxy, outgoing = self._proxy, []
        for raw, answer in outputs:
            if answer is not None and answer.key is CLOCK:
                self._unanswered[CLOCK] = 0, at
            if answer is not None and (frame := self._unanswered.pop(answer.key, None)):
                number, received_at = frame
                if proxy.stamps:
                    note = tap.NOTE.pack(tap.NOTE_MARK, answer.key[1], received_at, at)
                    raw = self._decoder.with_note(raw, note)
                if proxy.observer and number:
                    proxy.observer.on_reply(self._name, number, answer.content)
            outgoing.append(raw)
        if proxy.stamps:
            self._write(b"".join(outgoing))

    def _write(self, data: bytes) -> None:
        if data and not self.client.is_closing():
            self.client.write(data)

    def _give_up(self, error: ProtocolError) -> None:
        log.warning("the connection of %s does not carry %s: %s", self._name, self._proxy.wire, error)
        self._is_followed = False
        if self._stamps:  # It holds back bytes that will never make a whole.
            self._write(self._decoder.unreadable_reply())
            self.close()

    def eof_received(self) -> bool:
        """A real client may end its side and still wait for the reply. An emulator never does."""
        self._has_ended = True
        if self._proxy.stamps or self._proxy.tls:
            return False
        if self._backend is not None and not self._backend.is_closing():
            self._backend.write_eof()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        self.close()

    def close(self) -> None:
        self._proxy.relays.discard(self)
        if self._connecting is not None:
            self._connecting.cancel()
        if self._backend is not None:
            self._backend.abort()
        self.client.close()

    def pause_writing(self) -> None:
        if self._backend is not None:
            self._backend.pause_reading()

    def resume_writing(self) -> None:
        if self._backend is not None:
            self._backend.resume_reading()


class _BackendSide(asyncio.Protocol):
    """It never holds the client back, or the wait for a busy backend would count as uplink."""

    def __init__(self, relay: _Relay) -> None:
        self._relay = relay

    def data_received(self, data: bytes) -> None:
        self._relay.from_backend(data)

    def eof_received(self) -> None:
        self._relay.backend_ended()

    def connection_lost(self, error: Exception | None) -> None:
        self._relay.client.close()


class _Probes(asyncio.Protocol):
    def __init__(self, client: asyncio.Transport, load: TapLoad) -> None:
        self._client, self._load = client, load
        self._buffer = bytearray()
        self._to_skip = len(tap.PROBE_GREETING)

    def data_received(self, data: bytes) -> None:
        at, buffer = steady_unix_time(), self._buffer
        buffer += data
        while len(buffer) >= (header_end := self._to_skip + tap.PROBE.size):
            frame_id, padding, wanted = tap.PROBE.unpack_from(buffer, self._to_skip)
            if max(padding, wanted) > MAX_PADDING_BYTES:
                self._client.abort()
                return
            if len(buffer) < header_end + padding:
                return
            del buffer[: header_end + padding]
            self._to_skip = 0
            load = tap.TAP_LOAD.pack(self._load.stalled_seconds, self._load.busy_seconds)
            reply = tap.PROBE_REPLY.pack(frame_id, wanted, at, steady_unix_time())
            self._client.write(reply + load + bytes(wanted))
