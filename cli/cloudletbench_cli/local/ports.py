"""Where a child listens. Its keeper asks, since only the keeper is in the run's network namespace."""

import contextlib
import socket
from collections.abc import Iterable

import psutil

LOOPBACK = "127.0.0.1"
_REACHED = {LOOPBACK, "0.0.0.0"}


def listening_addresses(processes: Iterable[psutil.Process], port: int) -> set[str]:
    addresses = set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            for each in process.net_connections("tcp"):
                if each.status == psutil.CONN_LISTEN and each.laddr.port == port:
                    addresses.add(each.laddr.ip)
    return addresses


def is_reached(addresses: set[str], port: int) -> bool:
    """Connects only where the addresses leave a doubt: `::` may take IPv4 too, and Docker listens for its
    containers. Many servers log a connection that says nothing."""
    if addresses & _REACHED:
        return True
    try:
        socket.create_connection((LOOPBACK, port), timeout=0.5).close()
    except OSError as error:
        return isinstance(error, TimeoutError)  # Its backlog is full.
    return True
