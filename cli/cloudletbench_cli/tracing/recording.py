"""Sits between a real client and its backend, and passes on what they say unaltered."""

import contextlib
import re
import time

from cloudletbench.errors import InputError
from cloudletbench.resources.protocol import Protocol
from cloudletbench.traces.jpeg import JPEG_START
from cloudletbench.wire.address import Address
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import ErrorReply, ReplyReader
from cloudletbench_backends.tap.proxy import Proxy
from cloudletbench_cli.tracing.backend import RunningBackend
from cloudletbench_cli.tracing.take import Take
from cloudletbench_emulator.transports.registry import tls_context

_LISTEN = re.compile(r"(?:(\[[0-9A-Fa-f:.]+\]|[^\s:\[\]/]+):)?([0-9]{1,5}(?:,[0-9]{1,5})?)")
_SILENT_SECONDS = 1.0


def parse_listen(written: str | None, protocol: Protocol) -> tuple[str, list[int]]:
    if protocol.custom:
        raise InputError(
            "the frames of a custom protocol cannot be seen in passing; use `trace import --backend`"
        )
    wanted = 2 if protocol.legacy_gabriel else 1
    match = _LISTEN.fullmatch(written or ",".join("0" * wanted))
    ports = [int(port) for port in match[2].split(",")] if match else []
    if not match or len(ports) != wanted or max(ports) > 65535:
        example = "0.0.0.0:9098,9111, the ports of frames and of results" if wanted == 2 else "0.0.0.0:9099"
        raise InputError(f"--listen: write it like {example}")
    return (match[1] or "127.0.0.1").strip("[]"), ports


async def record(backend: RunningBackend, take: Take, host: str, ports: list[int]) -> None:
    protocol = backend.choice.backend.effective_protocol
    upstream = Address.of(backend.url, protocol)
    await backend.wait_until_listening(upstream)
    tls = tls_context(protocol)
    proxy = Proxy(protocol.wire, upstream, observer=_ClientRecorder(take, protocol), tls=tls)
    with contextlib.closing(proxy):
        try:
            ports = await proxy.listen(host, ports)
        except OSError as error:
            raise InputError(f"--listen: cannot listen on {host}: {error.strerror or error}") from None
        url = protocol.model_copy(update={"tls": None}).url(f"[{host}]" if ":" in host else host, ports[0])
        results = f", with results on port {ports[1]}" if len(ports) > 1 else ""
        take.say(f"Point the client at {url}{results}. Ctrl-C ends the recording and keeps it.")
        await take.wait(
            backend.interrupted,
            lambda: proxy.failure.done() or bool(backend.child and backend.child.has_ended),
        )
    if proxy.failure.done():
        take.failure = proxy.failure.result()
    if backend.child and backend.child.has_ended:
        take.failure = backend.failure("ended")


class _ClientRecorder:
    """A trace is one person's, so it follows one client."""

    def __init__(self, take: Take, protocol: Protocol) -> None:
        self._take, self._protocol = take, protocol
        self._reader = ReplyReader(protocol)
        self._client: str | None = None
        self._last_seen = 0.0
        self._indexes: dict[int, int] = {}
        self._said: set[str] = set()

    def on_frame(self, client: str, frame: int, jpeg: bytes) -> None:
        now = time.monotonic()
        # Until a step is done, a client may come back from a false start.
        is_free = self._client is None or (
            not self._take.cutter.steps_done and now - self._last_seen > _SILENT_SECONDS
        )
        if client != self._client and is_free:
            self._client, self._reader = client, ReplyReader(self._protocol)
            self._take.say(f"Recording {client}.")
        if client != self._client:
            return self._say_once(f"{client} is served, but not recorded: a trace is one client's.")
        self._last_seen = now
        if not jpeg.startswith(JPEG_START):
            return self._say_once("Something that the client sends is no JPEG, and is left out.")
        if (index := self._take.add(jpeg, now)) is not None:
            self._indexes[frame] = index
        return None

    def on_reply(self, client: str, frame: int, content: bytes | str | None) -> None:
        index = self._indexes.pop(frame, None)
        if index is None or content is None or client != self._client:
            return
        try:
            facts = self._reader.read(content)
        except ErrorReply:
            self._say_once("A reply is an error, and so no feedback; see backend.protocol.errorWhen.")
        except Unreadable:
            self._say_once("A reply is not valid JSON, and so no feedback.")
        else:
            self._take.hear(index, facts.feedback, facts.step, content)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._take.say(message)
