"""Opens users' connections. Every socket for frames is made here, and so goes through the user's link."""

import asyncio
import contextlib
import errno
import math
import socket
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cloudletbench.errors import RunError
from cloudletbench.open_files import OUT_OF_SOCKETS, check_descriptor, open_files_limit
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.backend import Backend
from cloudletbench.wire.address import Address
from cloudletbench.wire.feedback import ReplyReader
from cloudletbench.wire.tap import RELAY_GREETING
from cloudletbench_emulator.channel import Channel, ConnectionPool
from cloudletbench_emulator.links.base import Links, ModelledConnection
from cloudletbench_emulator.mismatch import Mismatch, find_mismatch
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports import Route, Transport
from cloudletbench_emulator.transports.base import Listener, UnknownService, reset_on_close
from cloudletbench_emulator.transports.keep_alive import IdleTimeout
from cloudletbench_emulator.transports.probes import blank_jpeg
from cloudletbench_emulator.transports.registry import secrets_of, tls_context, transport_class

_UNSHAPED = Links()
_TCP_HANDSHAKE = (1, 1)
_TLS_HANDSHAKE = (500, 3000)
"""Bytes up and down, in the one round trip of TLS 1.3."""
_PORT_IS_TAKEN = (errno.EADDRNOTAVAIL, errno.EADDRINUSE)
_MOST_PORTS_TRIED = 128
_MISMATCH_SECONDS = 6.0


@dataclass(eq=False, repr=False)
class Dialer:
    """`urls` has each user's backend. Raises RunError."""

    urls: Mapping[int, str]
    backend: Backend
    links: Links
    timers: Timers
    accuracy: Accuracy | None = None
    transcribes: bool = False

    def __post_init__(self) -> None:
        self._protocol = protocol = self.backend.effective_protocol
        addresses = {url: Address.of(url, protocol) for url in set(self.urls.values())}
        self._address_for = {user: addresses[url] for user, url in self.urls.items()}
        self._idle_timeouts = {address: IdleTimeout() for address in addresses.values()}
        self._learnt: dict[Address, dict[str, Any]] = {address: {} for address in addresses.values()}
        self._transport = transport_class(protocol)
        self._secrets, self._tls = secrets_of(protocol), tls_context(protocol)
        self._hosts: dict[str, tuple[socket.AddressFamily, str]] = {}
        self.probe_image = blank_jpeg()
        self.congestion_control: str | None = None
        """Of the users' own connections."""

    def address_of(self, user: int) -> tuple[socket.AddressFamily, tuple[str, int]]:
        """Of a backend that has been reached."""
        address = self._address_for[user]
        family, host = self._hosts[address.host]
        return family, (host, address.ports[0])

    async def dial(
        self,
        user: int,
        listener: Listener,
        *,
        shaped: bool,
        timeout: float,
        kind: type[Transport] | None = None,
        frame_timeout: float = math.inf,
    ) -> Channel:
        """Raises OSError where another try may work, else RunError."""
        links, kind = self.links if shaped else _UNSHAPED, kind or self._transport
        route = self._route(user, links, kind, frame_timeout)
        if not kind.one_at_a_time:
            try:
                async with asyncio.timeout(timeout):
                    return await self._open(kind(route), links, listener)
            except UnknownService as error:
                if mismatch := await self.find_mismatch(user, error):
                    backend = f"the backend at {route.address.authority}"
                    raise UnknownService(f"{backend} is not usable: {mismatch.remedy}") from error
                raise
        async with asyncio.timeout(timeout):
            pool = ConnectionPool(
                listener, kind(route), lambda pooled: self._open(kind(route), links, pooled)
            )
            # A user's first frame opens its own: some servers serve nobody while a new connection is silent.
            if not shaped:
                await pool.open_one()
            elif self.congestion_control is None:
                with links.open_socket(user, socket.AF_INET) as unconnected:
                    self.congestion_control = _congestion_control(unconnected)
            return pool

    async def handshake(self, user: int, *, shaped: bool) -> None:
        """Takes as long as TCP needs to connect, which is one round trip. Raises OSError."""
        links = self.links if shaped else _UNSHAPED
        if model := links.model_connection(user):
            with contextlib.closing(model):
                await self._modelled_round_trip(model, *_TCP_HANDSHAKE)
        (await self._connect(user, links, self._address_for[user].ports[0], gently=True)).close()

    async def find_mismatch(self, user: int, error: Exception) -> Mismatch | None:
        """For a backend that accepts connections, and fails on them."""

        async def connect(port: int) -> socket.socket:
            sock = await self._connect(user, _UNSHAPED, port, gently=True)
            if self.backend.tap:
                sock.send(RELAY_GREETING)
            return sock

        route = replace(self._route(user, _UNSHAPED, self._transport), connect=connect, is_tapped=False)
        try:
            return await asyncio.wait_for(find_mismatch(route, self.backend, error), _MISMATCH_SECONDS)
        except OSError:
            return None

    def _route(
        self, user: int, links: Links, kind: type[Transport], frame_timeout: float = math.inf
    ) -> Route:
        address = self._address_for[user]
        return Route(
            user=user,
            session=f"user-{user}-{uuid.uuid4().hex[:12]}",
            address=address,
            protocol=self._protocol,
            connect=partial(self._connect, user, links, gently=kind.one_at_a_time),
            tls=self._tls,
            server_name=self.backend.server_name(address.host),
            secrets=self._secrets,
            is_tapped=bool(self.backend.tap),
            probe_image=self.probe_image,
            reader=ReplyReader(self._protocol, self.accuracy),
            idle_timeout=self._idle_timeouts[address],
            timers=self.timers,
            transcribes=self.transcribes,
            accuracy=self.accuracy,
            learnt=self._learnt[address],
            frame_timeout=frame_timeout,
        )

    async def _open(self, transport: Transport, links: Links, listener: Listener) -> Channel:
        model = links.model_connection(transport.route.user)
        channel = Channel(listener, model, self.timers)
        channel.connection = transport
        if model:
            transport.modelled_handshakes = partial(self._modelled_handshakes, model)
        try:
            if model and transport.one_at_a_time:  # A frame waits for these, as it does under netem.
                await self._modelled_handshakes(model)
            await transport.open(channel.inlet)
        except BaseException:
            channel.close()
            raise
        return channel

    async def _modelled_handshakes(self, model: ModelledConnection) -> None:
        for sizes in [_TCP_HANDSHAKE, _TLS_HANDSHAKE] if self._tls else [_TCP_HANDSHAKE]:
            await self._modelled_round_trip(model, *sizes)

    async def _modelled_round_trip(self, model: ModelledConnection, up: int, down: int) -> None:
        back = asyncio.Event()
        model.send_up(up, self.timers.now(), lambda at: model.send_down(down, at, lambda _: back.set()))
        await back.wait()

    async def _connect(self, user: int, links: Links, port: int, *, gently: bool) -> socket.socket:
        name, ports, _ = self._address_for[user]
        if port not in ports:
            raise RunError(f"the transport asks for port {port}, to which no user's link leads")
        failure = OSError(f"{name} has no address")
        for family, host in await self._resolve(name):
            try:
                sock = await _connected(partial(links.open_socket, user, family), (host, port), gently)
            except OSError as error:
                if error.errno in OUT_OF_SOCKETS:  # No fault of the backend's.
                    cause = f"{error.strerror}; its limit is {open_files_limit()} open files"
                    raise RunError(f"the emulator cannot open a socket: {cause}") from error
                failure = error
            else:
                self._hosts[name] = family, host
                if links is self.links:
                    self.congestion_control = _congestion_control(sock)
                return sock
        raise failure

    async def _resolve(self, name: str) -> list[tuple[socket.AddressFamily, str]]:
        """The address that worked is kept, so that all users and the clock readings reach one machine."""
        if name in self._hosts:
            return [self._hosts[name]]
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
        return sorted((family, str(address[0])) for family, _, _, _, address in found)


async def _connected(
    new_socket: Callable[[], socket.socket], to: tuple[str, int], gently: bool
) -> socket.socket:
    """A socket that closes `gently` leaves no complaint in a server's log."""
    for _ in range(_MOST_PORTS_TRIED):
        sock = new_socket()
        has_link_port = sock.getsockname()[1] != 0
        try:
            check_descriptor(sock.fileno(), "the emulator")
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if has_link_port or not gently:
                reset_on_close(sock)
            await asyncio.get_running_loop().sock_connect(sock, to)
        except BaseException as error:
            sock.close()
            if not (has_link_port and isinstance(error, OSError) and error.errno in _PORT_IS_TAKEN):
                raise
            await asyncio.sleep(0)  # Another of the user's connections has it, and may be closing.
        else:
            return sock
    raise RunError("all ports of a user's link are in use; the transport opens too many connections")


def _congestion_control(sock: socket.socket) -> str | None:
    if sys.platform != "linux":
        return None
    return sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16).rstrip(b"\0").decode()
