"""Finds out what a backend speaks, once it has failed to speak what the manifest says."""

import asyncio
import base64
import contextlib
import os
import re
import socket
import ssl
from typing import NamedTuple

from cloudletbench.resources.protocol import Protocol
from cloudletbench.wire.address import Address

_GREETING_SECONDS, _ANSWER_SECONDS = 0.2, 1.0
_HTTP2_SETTINGS = b"\x04\0\0\0\0\0"
"""A frame's type, flags and stream, after three bytes of length."""
_STILL_STARTING = (b"502", b"503", b"504")
_UNDERSTOOD = re.compile(r"HTTP (?!400|405|426)\d{3}|its reply is an error|Gabriel server has no")
_UPGRADE = (
    "GET {target} HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
_REMEDIES = {
    "grpc": "it speaks HTTP/2, as gabriel-server's default, gRPC, does; "
    "set protocol: {gabriel: {transport: grpc}}, or an endpoint with grpc://",
    "zeromq": "it speaks ZeroMQ; set protocol: {gabriel: {transport: zeromq}}, or an endpoint with tcp://",
    "websocket": "it speaks WebSocket; set protocol: {gabriel: {transport: websocket}}, or an endpoint with ws://",
    "http": "it speaks plain HTTP; set protocol: {http: {}}, or an endpoint with http://",
}


class Mismatch(NamedTuple):
    remedy: str
    is_certain: bool
    """One port can serve both HTTP and WebSocket, and a proxy before it answers in HTTP."""


def may_be_mismatch(error: OSError) -> bool:
    """Not where nothing listens, nor where an HTTP service has understood the request."""
    return not (isinstance(error, ConnectionRefusedError) or _UNDERSTOOD.search(str(error)))


def tls_mismatch(error: OSError) -> Mismatch | None:
    is_plain = isinstance(error, ssl.SSLError) and re.search("WRONG_VERSION_NUMBER|RECORD_LAYER", str(error))
    return (
        Mismatch("it does not speak TLS; see protocol.tls and the endpoint's scheme", False)
        if is_plain
        else None
    )


async def find_mismatch(sock: socket.socket, protocol: Protocol, address: Address) -> Mismatch | None:
    """`sock` is newly connected. None if the backend speaks the protocol, or does not show what it speaks."""
    first = await _first_bytes(sock, _GREETING_SECONDS)
    # The bytes of a request could put a legacy or custom server that is only slow to start out of step.
    if not first and not (protocol.legacy_gabriel or protocol.custom):
        key = base64.b64encode(os.urandom(16)).decode()
        request = _UPGRADE.format(target=address.target, host=address.authority, key=key)
        with contextlib.suppress(OSError):
            await asyncio.get_running_loop().sock_sendall(sock, request.encode())
        first = await _first_bytes(sock, _ANSWER_SECONDS)
    if (spoken := _spoken(first)) is None or protocol.wire in (spoken, "custom"):
        return None
    return Mismatch(_REMEDIES[spoken], spoken != "http" and (spoken, protocol.wire) != ("websocket", "http"))


def _spoken(first: bytes) -> str | None:
    if first[3:9] == _HTTP2_SETTINGS:
        return "grpc"
    if first[:1] == b"\xff" and first[9:10] == b"\x7f":
        return "zeromq"
    if not first.startswith(b"HTTP/1.") or first[9:12] in _STILL_STARTING:
        return None
    return "websocket" if first[9:12] == b"101" else "http"


async def _first_bytes(sock: socket.socket, timeout: float) -> bytes:
    try:
        return await asyncio.wait_for(asyncio.get_running_loop().sock_recv(sock, 4096), timeout)
    except OSError:
        return b""
