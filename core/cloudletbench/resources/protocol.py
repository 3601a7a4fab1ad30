"""What a backend speaks, and how its replies are read."""

import re
import ssl
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, model_validator

from cloudletbench.resources.base import AnyValue, Spec, Text, at_most_one, checked_by, matching
from cloudletbench.resources.feedback import Condition, FeedbackRules
from cloudletbench.resources.grpc import Grpc
from cloudletbench.resources.http import Header, Http, SecretValue
from cloudletbench.resources.openai import TEXT_FIELDS, OpenAi, check_base
from cloudletbench.resources.websocket import WebSocket

Wire = Literal[
    "gabrielWebsocket", "gabrielZeromq", "gabrielGrpc", "legacyGabriel", "http", "websocket", "grpc", "custom"
]
"""What travels on a connection. It is not stored."""

_GABRIEL_WIRES: dict[str, Wire] = {
    "websocket": "gabrielWebsocket",
    "zeromq": "gabrielZeromq",
    "grpc": "gabrielGrpc",
}
"""By `gabriel.transport`."""
_SCHEMES: dict[Wire, tuple[str, str | None]] = {
    "gabrielWebsocket": ("ws", "wss"),
    "gabrielZeromq": ("tcp", None),
    "gabrielGrpc": ("grpc", "grpcs"),
    "legacyGabriel": ("tcp", None),
    "http": ("http", "https"),
    "websocket": ("ws", "wss"),
    "grpc": ("grpc", "grpcs"),
    "custom": ("tcp", "tls"),
}
"""Without TLS, and with it."""
SECURE_SCHEMES = frozenset(secure for _, secure in _SCHEMES.values() if secure)
CUSTOM_CONNECTIONS = 32
_OPENAI_CONNECTIONS = 4
"""One at a time is in use. Those that were interrupted may still be closing."""
_GRPC_CONNECTIONS = 4
"""One at a time takes calls. Those that the server has told to go away may still have some."""
DEFAULT_PORTS = {"ws": 80, "http": 80, "wss": 443, "https": 443}


def scheme_of(wire: Wire, *, tls: bool) -> str:
    plain, secure = _SCHEMES[wire]
    return (tls and secure) or plain


class Gabriel(Spec):
    transport: Literal["websocket", "zeromq", "grpc"] | None = None
    """What carries the messages. The default is what an endpoint's scheme says, or websocket."""
    engine: Text | None = None
    """The engine that gets the frames. Needed where the server has several."""


class LegacyGabriel(Spec):
    results_port: int = Field(default=9111, ge=1, le=65535)
    """The port of the result stream. A local command is given its own, as $(RESULTS_PORT)."""


class CustomProtocol(Spec):
    import_: Annotated[
        str, matching(r"^[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_]*$", "be module:Class", max_length=253)
    ] = Field(alias="import")
    """A subclass of cloudletbench_emulator.transports.Transport, as module:Class."""
    parameters: dict[str, AnyValue] | None = None
    """What the class finds in `self.route.parameters`."""
    image: Text | None = None
    """An image that adds the class to the emulator's. Local runs ignore it."""


def _check_pem(ca: str) -> None:
    if "PRIVATE KEY" in ca:
        raise ValueError("it holds a private key, which would be stored with the results")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=ca)
    except (ssl.SSLError, ValueError, TypeError):
        raise ValueError("give the PEM text itself, from -----BEGIN CERTIFICATE----- on") from None


class Tls(Spec):
    rules = (at_most_one("ca", "caFrom"),)

    ca: Annotated[str, StringConstraints(max_length=65536), checked_by(_check_pem)] | None = None
    """The certificates to trust, as PEM text. The default is the system's."""
    ca_from: SecretValue | None = None
    """The same, from a Secret."""
    server_name: Text | None = None
    """The name that the certificate must have. The default is the endpoint's host, or localhost."""


class Protocol(Spec):
    rules = (at_most_one("gabriel", "legacyGabriel", "http", "openai", "websocket", "grpc", "custom"),)

    gabriel: Gabriel | None = None
    """Version 5 of Gabriel's protocol. It is the default, unless an endpoint's scheme is http or https."""
    legacy_gabriel: LegacyGabriel | None = None
    """Gabriel's first protocol, which EdgeDroid 1.0 spoke: a TCP stream of frames and one of results."""
    http: Http | None = None
    """An HTTP/1.1 request for each frame."""
    openai: OpenAi | None = None
    """OpenAI's API for streamed chat completions and audio transcriptions. It is for conversations."""
    websocket: WebSocket | None = None
    """A WebSocket message for each frame, to a service that is not Gabriel's."""
    grpc: Grpc | None = None
    """A method of any gRPC service, or a model behind KServe's protocol v2."""
    custom: CustomProtocol | None = None
    """A protocol of your own, over TCP."""
    tls: Tls | None = None
    """Turns TLS on. An endpoint with a secure scheme, such as https, has it anyway."""
    feedback: FeedbackRules | None = None
    """What in a reply is feedback, and where the step is. The default is the keys feedback and step."""
    error_when: list[Condition] | None = Field(default=None, max_length=16)
    """Conditions that all hold in a reply that is an error, so that its frame is lost. The default is a
    non-empty `error` at the top of the reply's JSON. With an empty list, only the status decides."""

    @model_validator(mode="after")
    def _can_have_tls(self) -> Self:
        if self.tls and _SCHEMES[self.wire][1] is None:
            raise ValueError(f"{self.wire} has no TLS")
        return self

    @model_validator(mode="after")
    def _secrets_are_told_apart(self) -> Self:
        by_variable: dict[str, SecretValue] = {}
        for secret in self.secrets:
            if by_variable.setdefault(secret.variable, secret) != secret:
                raise ValueError(f"two Secrets' keys would both be ${secret.variable}; rename one")
        return self

    @property
    def headers(self) -> list[Header]:
        if self.grpc:
            return self.grpc.metadata or []
        return (self._requests and self._requests.headers) or []

    @property
    def _requests(self) -> Http | OpenAi | WebSocket | None:
        return self.http or self.openai or self.websocket

    @property
    def name(self) -> str:
        """Its field here."""
        return "openai" if self.openai else "gabriel" if self.is_gabriel_5 else self.wire

    @property
    def path(self) -> str | None:
        """Where it is given here, and not in an endpoint."""
        return self._requests.path if self._requests else None

    @property
    def generates(self) -> bool:
        """Whether a reply is text, which may come in parts."""
        return bool(self.openai or (self.http and self.http.stream))

    def is_generated_text(self, field: str | None) -> bool:
        """Whether that field of a reply means the text that its parts make up."""
        stream = self.http and self.http.stream
        return self.generates and field in (None, *([stream.field] if stream else TEXT_FIELDS))

    def transcribes(self, *, only_speech: bool) -> bool:
        """Whether a turn is sent as its audio file, with no history."""
        if self.openai and self.openai.api:
            return self.openai.api == "transcriptions"
        return only_speech and not (self.http and self.http.template)

    @property
    def secrets(self) -> list[SecretValue]:
        wanted = [*(header.value_from for header in self.headers), self.tls and self.tls.ca_from]
        return [secret for secret in wanted if secret]

    @property
    def connections(self) -> int:
        """The most that one user has open at once."""
        if self.http:
            return self.http.max_connections
        if self.openai:
            return _OPENAI_CONNECTIONS
        if self.grpc:
            return _GRPC_CONNECTIONS
        return CUSTOM_CONNECTIONS if self.custom else 2 if self.legacy_gabriel else 1

    @property
    def wire(self) -> Wire:
        if self.legacy_gabriel:
            return "legacyGabriel"
        if self.websocket or self.grpc:
            return "grpc" if self.grpc else "websocket"
        if self.http or self.openai or self.custom:
            return "custom" if self.custom else "http"
        return _GABRIEL_WIRES[(self.gabriel and self.gabriel.transport) or "websocket"]

    @property
    def is_gabriel_5(self) -> bool:
        return self.wire in _GABRIEL_WIRES.values()

    def url(self, host: str, port: int, results_port: int | None = None) -> str:
        """Of an instance that listens there."""
        query = f"?results={results_port}" if results_port else ""
        return f"{scheme_of(self.wire, tls=bool(self.tls))}://{host}:{port}{query}"

    def at(self, endpoint: str | None) -> "Protocol":
        """With what the endpoint's scheme implies. Raises ValueError where the two disagree."""
        if endpoint is None:
            return self
        scheme = urlsplit(endpoint).scheme
        changes: dict[str, Any] = {}
        if self.is_gabriel_5 and not (self.gabriel and self.gabriel.transport):
            if implied := next((name for name, w in _GABRIEL_WIRES.items() if scheme in _SCHEMES[w]), None):
                changes["gabriel"] = (self.gabriel or Gabriel()).model_copy(update={"transport": implied})
            elif scheme in _SCHEMES["http"] and not self.gabriel:
                changes["http"] = Http()
        if scheme in SECURE_SCHEMES and not self.tls:
            changes["tls"] = Tls()
        protocol = self.model_copy(update=changes)
        plain, secure = _SCHEMES[protocol.wire]
        if scheme != (wanted := (self.tls and secure) or plain) and scheme != secure:
            how = f"{protocol.wire} with TLS" if self.tls else protocol.wire
            raise ValueError(f"for {how}, the endpoint starts with {wanted}://, not {scheme}://")
        path = urlsplit(endpoint).path
        if path.strip("/") and self.path:
            raise ValueError(f"give the path either in the endpoint or in protocol.{self.name}.path")
        if self.openai:
            check_base(path)
        return protocol


def check_endpoint(endpoint: str) -> None:
    """Raises ValueError, without repeating what may be a password."""
    example = "write it like ws://cloudlet.example:9099 or https://cloudlet.example/detect"
    try:
        address = urlsplit(endpoint)
        port = address.port
    except ValueError:
        raise ValueError(example) from None
    schemes = dict.fromkeys(scheme for pair in _SCHEMES.values() for scheme in pair if scheme)
    if address.scheme not in schemes:
        raise ValueError(f"{example}; the schemes are {', '.join(schemes)}")
    if address.username or address.password:
        raise ValueError("a password here would be stored with the results; use protocol.http.headers")
    if not address.hostname or port == 0 or not (port or address.scheme in DEFAULT_PORTS):
        raise ValueError(example)
    if re.search(r"[^!-~]", endpoint):
        raise ValueError("percent-encode spaces and what is not ASCII")
    if address.scheme not in DEFAULT_PORTS and (address.path.strip("/") or address.query):
        raise ValueError(f"a {address.scheme}:// address has a host and a port, and no path")


def check_tap(protocol: Protocol, *, is_own: bool) -> None:
    """Raises ValueError. `is_own` is whether the backend is a template or a command."""
    if not is_own:
        raise ValueError("a tap runs beside a template or a command; leave it out")
    if protocol.generates:
        raise ValueError(
            "a tap stamps whole replies, and cannot stamp those that come in parts; leave it out"
        )
    if protocol.custom or protocol.tls:
        raise ValueError(f"a tap cannot find the frames in {'TLS' if protocol.tls else 'a custom protocol'}")
