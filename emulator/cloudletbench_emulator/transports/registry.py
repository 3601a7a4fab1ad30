"""The class that speaks a protocol, and what it needs from this process's surroundings."""

import os
import pkgutil
import ssl
import sys
from pathlib import Path

from cloudletbench.errors import RunError
from cloudletbench.plan.secrets import secret_values
from cloudletbench.resources.protocol import Protocol
from cloudletbench_emulator.transports.base import Transport

_BUILT_IN = {
    "gabrielWebsocket": "gabriel:GabrielWebSocket",
    "gabrielZeromq": "gabriel:GabrielZeroMq",
    "gabrielGrpc": "gabriel_grpc:GabrielGrpc",
    "legacyGabriel": "legacy_gabriel:LegacyGabriel",
    "http": "http:HttpTransport",
    "websocket": "plain_websocket:PlainWebSocket",
    "grpc": "grpc:GrpcTransport",
    "openai": "openai:OpenAiTransport",
}
_ALPN = {"gabrielGrpc": "h2", "grpc": "h2", "http": "http/1.1"}


def transport_class(protocol: Protocol) -> type[Transport]:
    """Raises RunError."""
    kind = "openai" if protocol.openai else protocol.wire
    name = protocol.custom.import_ if protocol.custom else f"{__package__}.{_BUILT_IN[kind]}"
    # Last, so that a random.py or the like in that folder hides nothing.
    if protocol.custom and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise RunError(
            f"cannot import the transport {name}: {error!r}. Locally, install it or run from its folder; "
            "on a cluster, set protocol.custom.image to an image that has it"
        ) from error
    if not (isinstance(found, type) and issubclass(found, Transport)):
        raise RunError(f"{name} is not a subclass of {__package__}.Transport")
    if missing := sorted(found.__abstractmethods__):
        raise RunError(f"{name} lacks {' and '.join(missing)}")
    return found


def secrets_of(protocol: Protocol) -> dict[str, str]:
    """Raises RunError."""
    return secret_values(protocol, os.environ, error=RunError)


def tls_context(protocol: Protocol) -> ssl.SSLContext | None:
    """Raises RunError."""
    if (tls := protocol.tls) is None:
        return None
    ca = secrets_of(protocol)[tls.ca_from.variable] if tls.ca_from else tls.ca
    try:
        context = ssl.create_default_context(cadata=ca)
    except (ssl.SSLError, ValueError, TypeError):
        raise RunError("protocol.tls.caFrom does not hold certificates in PEM") from None
    if alpn := _ALPN.get(protocol.wire):
        context.set_alpn_protocols([alpn])
    return context
