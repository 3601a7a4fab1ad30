"""Finds out what a backend speaks, once it has failed to speak what the manifest says.

It connects only to the backend's own address, and sends no header or query of the manifest's. So it needs to
trust no certificate, and no credential is sent in the clear.
"""

import asyncio
import base64
import contextlib
import os
import re
import ssl
from dataclasses import replace
from typing import NamedTuple

from cloudletbench.errors import RunError
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.protocol import Gabriel, Protocol, Wire, scheme_of
from cloudletbench_emulator.transports.base import Route
from cloudletbench_emulator.transports.gabriel import Gabriel5
from cloudletbench_emulator.transports.registry import transport_class
from cloudletbench_emulator.transports.requests import Pattern
from cloudletbench_emulator.transports.websocket import NoHandshake

_GREETING_SECONDS, _ANSWER_SECONDS = 0.2, 1.0
_HTTP2_SETTINGS = b"\x04\0\0\0\0\0"
"""A frame's type, flags and stream, after three bytes of length."""
_STATUS = re.compile(rb"HTTP/1\.\d (\d{3})")
_LINE_OF_TEXT = re.compile(rb"([ -~]{4,80})\r?\n")
_STILL_STARTING, _DENIED, _BAD_REQUEST, _UPGRADED = (502, 503, 504), (401, 403), 400, 101
_UNDERSTOOD = re.compile(
    r"HTTP (?!400|404|405|426)\d{3}|its reply (is an error|has )|its stream|no part of|Gabriel server has no"
    r"|gRPC status (?!UNIMPLEMENTED)"
)
_NOT_TLS = re.compile("WRONG_VERSION_NUMBER|RECORD_LAYER")
_NO_SUCH_METHOD = "gRPC status UNIMPLEMENTED"
_UPGRADE = (
    "GET {target} HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
_WEBSOCKETS, _GRPCS = ("gabrielWebsocket", "websocket"), ("gabrielGrpc", "grpc")


class _Known(NamedTuple):
    name: str
    wire: Wire
    setting: str


_GABRIEL_WEBSOCKET = _Known("Gabriel over WebSocket", "gabrielWebsocket", "gabriel: {transport: websocket}")
_GABRIEL_GRPC = _Known("Gabriel over gRPC", "gabrielGrpc", "gabriel: {transport: grpc}")
_ZEROMQ = _Known("ZeroMQ", "gabrielZeromq", "gabriel: {transport: zeromq}")
_WEBSOCKET = _Known("WebSocket, but not Gabriel", "websocket", "websocket: {}")
_GRPC = _Known("gRPC, but not Gabriel", "grpc", "grpc: {method: SERVICE/METHOD}")
_HTTP2 = _GRPC._replace(name="HTTP/2, as gRPC does")
_HTTP = _Known("HTTP/1.1", "http", "http: {}")


class _Finding(NamedTuple):
    spoken: _Known | None
    has_tls: bool
    status: int = 0
    """Of its response to a WebSocket handshake."""
    line: str = ""
    """What it said in a protocol that is none of ours."""


class Mismatch(NamedTuple):
    """The backend speaks something other than what the manifest says."""

    remedy: str
    is_certain: bool
    """One port can serve both HTTP and WebSocket, and a proxy before it answers in HTTP."""


def may_be_mismatch(error: OSError) -> bool:
    """Not where nothing listens, nor where an HTTP service has understood the request."""
    return not (isinstance(error, ConnectionRefusedError) or _UNDERSTOOD.search(str(error)))


async def find_mismatch(route: Route, backend: Backend, error: Exception) -> Mismatch | None:
    """None if the backend speaks the protocol, or does not show what it speaks. Raises OSError."""
    protocol, wants_tls = route.protocol, route.tls is not None
    found = None if protocol.custom else await _identify(route)
    if found is None and isinstance(error, ssl.SSLError) and _NOT_TLS.search(str(error)):
        return Mismatch(_describe(_Finding(None, False), backend), False)
    if found is None:
        return None
    if found.line:
        return Mismatch(f'it says "{found.line}", which is in none of the protocols; check the port', False)
    has_wrong_tls, spoken = found.has_tls != wants_tls, found.spoken
    if spoken is _HTTP and protocol.wire in _WEBSOCKETS:
        # The manifest's own handshake says more, since it had the credentials.
        if isinstance(error, NoHandshake) and not has_wrong_tls:
            return _no_websocket_here(found, backend, error)
        if not has_wrong_tls or found.status in _DENIED:
            spoken = None
    if spoken and (spoken.wire == protocol.wire or (spoken is _HTTP2 and protocol.wire in _GRPCS)):
        spoken = None
    if spoken is None and not has_wrong_tls:
        return None
    # A Gabriel server that is busy starting may be slow to register a client.
    is_unsure = spoken is _HTTP or (spoken is _WEBSOCKET and protocol.wire in ("http", "gabrielWebsocket"))
    return Mismatch(_describe(found._replace(spoken=spoken), backend), has_wrong_tls or not is_unsure)


def _no_websocket_here(found: _Finding, backend: Backend, error: NoHandshake) -> Mismatch:
    protocol = backend.effective_protocol
    check = "the path and protocol.websocket.headers" if protocol.websocket else "the endpoint's path"
    remedy = (
        f"it seems to speak HTTP/1.1, and no WebSocket there; check {check}, or {_setting(found, backend)}"
    )
    return Mismatch(remedy, error.status in _DENIED)


def _describe(found: _Finding, backend: Backend) -> str:
    """Without `spoken`, only TLS is wrong."""
    wants_tls = backend.effective_protocol.tls is not None
    facts = [f"seems to speak {found.spoken.name}"] if found.spoken else []
    if found.has_tls != wants_tls:
        facts.append("speaks TLS" if found.has_tls else "does not speak TLS")
    return f"it {', and '.join(facts)}; {_setting(found, backend)}"


def _setting(found: _Finding, backend: Backend) -> str:
    written, changes = backend.protocol, []
    if found.spoken:
        changes.append(f"set protocol: {{{found.spoken.setting}}}")
    if found.has_tls and not backend.endpoint and not (written and written.tls):
        changes.append("set protocol.tls" + (", leave out the tap" if backend.tap else ""))
    elif not found.has_tls and written and written.tls:
        changes.append("leave out protocol.tls")
    scheme = scheme_of(
        found.spoken.wire if found.spoken else backend.effective_protocol.wire, tls=found.has_tls
    )
    if backend.endpoint and not backend.endpoint.startswith(f"{scheme}://"):
        changes.append(f"start the endpoint with {scheme}://")
    return ", and ".join(changes)


async def _identify(route: Route) -> _Finding | None:
    """First as the manifest has it, with TLS or without."""
    protocol = route.protocol
    target = Pattern(protocol.path or route.address.target, {"SESSION": route.session, "FRAME": "0"}).fill({})
    route = replace(route, address=route.address._replace(target=target.decode().partition("?")[0]))
    if protocol.legacy_gabriel:
        return await _look(route, None)
    offers = ["h2", "http/1.1"] if protocol.wire in _GRPCS else ["http/1.1", "h2"]
    fallback, ignores_tls = None, False
    for alpn in [*offers, None] if route.tls else [None, *offers]:
        try:
            found = None if alpn and ignores_tls else await _look(route, alpn)
        except TimeoutError:
            found, ignores_tls = None, True
        # nginx and Go answer a request in the clear with 400, where they expect TLS.
        if found and found.spoken and (found.has_tls or route.tls or found.status != _BAD_REQUEST):
            return found
        if found and (found.has_tls or not fallback):
            fallback = found
        if found and found.status in _STILL_STARTING:
            break
    return fallback


async def _look(route: Route, alpn: str | None) -> _Finding | None:
    """On one connection, which has TLS if there is an `alpn` to offer. None if it shows nothing.

    Raises TimeoutError where TLS gets no answer.
    """
    tls = _unchecked_tls(alpn) if alpn else None
    sock, name = await route.connect(route.address.ports[0]), route.server_name if tls else None
    try:
        opening = asyncio.open_connection(sock=sock, ssl=tls, server_hostname=name)
        reader, writer = await asyncio.wait_for(opening, _ANSWER_SECONDS)
    except TimeoutError:
        raise
    except OSError:
        return None
    try:
        is_http2 = bool(tls) and writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        first = b"" if is_http2 else await _read(reader, _GREETING_SECONDS)
        # The bytes of a request could put a legacy server that is only slow to start out of step.
        if not (first or is_http2 or route.protocol.legacy_gabriel or writer.is_closing()):
            key, address = base64.b64encode(os.urandom(16)).decode(), route.address
            writer.write(_UPGRADE.format(target=address.target, host=address.authority, key=key).encode())
            first = await _read(reader, _ANSWER_SECONDS)
    finally:
        writer.transport.abort()
    route, has_tls = replace(route, tls=tls), tls is not None
    if is_http2 or first[3:9] == _HTTP2_SETTINGS:
        failure = await _gabriel_failure(route, Gabriel(transport="grpc"))
        other = _GRPC if _NO_SUCH_METHOD in (failure or "") else _HTTP2
        return _Finding(_GABRIEL_GRPC if failure is None else other, has_tls)
    if first[:1] == b"\xff" and first[9:10] == b"\x7f":
        return _Finding(_ZEROMQ, has_tls)
    if response := _STATUS.match(first):
        if (status := int(response[1])) != _UPGRADED:
            return _Finding(None if status in _STILL_STARTING else _HTTP, has_tls, status)
        failure = await _gabriel_failure(route, Gabriel(transport="websocket"))
        return _Finding(_GABRIEL_WEBSOCKET if failure is None else _WEBSOCKET, has_tls)
    line = _LINE_OF_TEXT.match(first)
    return _Finding(None, has_tls, line=line[1].decode() if line else "") if line or tls else None


def _unchecked_tls(alpn: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols([alpn])
    return context


async def _read(reader: asyncio.StreamReader, timeout: float) -> bytes:
    try:
        return await asyncio.wait_for(reader.read(4096), timeout)
    except OSError:
        return b""


async def _gabriel_failure(route: Route, gabriel: Gabriel) -> str | None:
    """Why it does not register a client as a Gabriel server does. None if it does, even with no engine."""
    protocol = Protocol(gabriel=gabriel)
    transport = transport_class(protocol)(replace(route, protocol=protocol))
    assert isinstance(transport, Gabriel5)
    with contextlib.closing(transport):
        try:
            await asyncio.wait_for(transport.open(None), _ANSWER_SECONDS)
        except (OSError, RunError) as error:
            return None if transport.is_registered else str(error)
    return None
