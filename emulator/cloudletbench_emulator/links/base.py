"""What users ask of their links, who sits behind which, and the sockets that lead into netem."""

import contextlib
import functools
import itertools
import socket
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from cloudletbench.errors import RunError
from cloudletbench.links.trace_files import TraceFile
from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import Traces
from cloudletbench.results import layout
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.files import ResultFiles
from cloudletbench_emulator.timers import Callback


class ModelledConnection(Protocol):
    """One TCP connection over a modelled link. Each way, messages arrive in the order of sending."""

    def send_up(self, size: int, at: float, arrived: Callback) -> None:
        """Hands over `size` bytes at time `at`, and has `arrived` called once, when the last is through."""

    def send_down(self, size: int, at: float, arrived: Callback) -> None: ...

    def close(self) -> None:
        """Drops what is still on its way."""


class Links:
    """The links of one shard's users. This base shapes nothing."""

    def open_socket(self, user: int, family: socket.AddressFamily) -> socket.socket:
        """A TCP socket, not yet connected. A user opens new ones for each task, and may have several."""
        return socket.socket(family, socket.SOCK_STREAM)

    def model_connection(self, user: int) -> ModelledConnection | None:
        """The delays to add in user space to a new connection, if any."""
        return None

    def start(self, at: float) -> None:
        """Schedules and link traces count from this time on the shard's timers."""


class LinkedUsers(NamedTuple):
    """Each has a link of their own with these settings, and they share its bottleneck."""

    link: Link
    users: Sequence[int]


def by_bottleneck(groups: Iterable[LinkedUsers]) -> list[list[LinkedUsers]]:
    """Those whose bottlenecks have the same name together, and each of the others by itself."""
    sharing: dict[str | int, list[LinkedUsers]] = {}
    for index, group in enumerate(groups):
        sharing.setdefault(group.link.bottleneck_name or index, []).append(group)
    return list(sharing.values())


def linked_users(assignment: Assignment, shards: Collection[int]) -> list[LinkedUsers]:
    seats = [seat for seat in assignment.seats if seat.shard in shards]
    return [
        LinkedUsers(group.link, users)
        for group in assignment.run.point.groups
        if group.link and (users := [seat.user for seat in seats if seat.group == group.name])
    ]


def load_traces(groups: Iterable[LinkedUsers], files: ResultFiles) -> Traces:
    @functools.cache
    def stored(digest: str) -> TraceFile:
        content = files.get(layout.link_trace(digest)) if digest.startswith("sha256:") else None
        if content is None:
            raise RunError(f"the link trace {digest} is not among the results; give its file's path")
        return TraceFile(content, f"the link trace {digest}")

    sources = {source for group in groups for source in group.link.traces()}
    return {source: stored(source.file).read(source) for source in sources}


_ETHERNET_MSS = 1460


class NetemLinks(Links):
    """The emulator's side of netem: a user's link is chosen by the source port."""

    def __init__(self, source_ports: Mapping[int, Sequence[int]]) -> None:
        # In rotation, because packets of a user's last connection may still be on their way.
        self._ports = {user: itertools.cycle(ports) for user, ports in source_ports.items()}

    def open_socket(self, user: int, family: socket.AddressFamily) -> socket.socket:
        opened = super().open_socket(user, family)
        if user not in self._ports:
            return opened
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Holds both ends to ordinary packets on loopback and on jumbo frames, since loss counts packets.
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, _ETHERNET_MSS)
        if sys.platform == "linux":
            # As in the model. Where the kernel refuses, the results record what was used instead.
            with contextlib.suppress(OSError):
                opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
        port = next(self._ports[user])
        try:
            opened.bind(("", port))
        except OSError as error:
            opened.close()
            raise RunError(f"user {user} cannot have its link's port {port}: {error.strerror}") from error
        return opened
