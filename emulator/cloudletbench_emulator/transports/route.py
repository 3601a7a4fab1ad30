"""What a transport is given."""

import socket
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.address import Address
from cloudletbench.wire.feedback import ReplyReader
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.keep_alive import IdleTimeout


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

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The manifest's protocol.custom.parameters."""
        return (self.protocol.custom and self.protocol.custom.parameters) or {}

    def crash(self, error: BaseException) -> None:
        """Ends the shard. The event loop would only log the error, and the backend would take the blame."""

        def throw(_: float) -> None:
            raise error

        self.timers.call_at(self.timers.now(), throw)
