"""An HTTP/1.1 request for each frame."""

import base64
import math
import re
import struct
import uuid
from collections.abc import Mapping

from cloudletbench.resources.http import PLACEHOLDER, Http, Multipart
from cloudletbench.wire.content import Unreadable, text_of
from cloudletbench.wire.http import HttpMessage, HttpReader
from cloudletbench.wire.tap import NOTE_HEADER, note_from_hex
from cloudletbench_emulator.transports.base import (
    Message,
    Route,
    Transport,
    describe_redirect,
    reset_on_close,
)

_BOUNDARY = uuid.uuid4().hex
_FORM_END = f"\r\n--{_BOUNDARY}--\r\n".encode()
_TENSOR_LENGTH = struct.Struct("<I")


class _Pattern:
    """Text with placeholders. Those that are `fixed` are filled in once."""

    def __init__(self, text: str, fixed: Mapping[str, str]) -> None:
        self._parts = [b""]
        """Text and placeholders' names in turn."""
        for place, part in enumerate(PLACEHOLDER.split(text)):
            if place % 2 and part not in fixed:
                self._parts += [part.encode(), b""]
            else:
                self._parts[-1] += (fixed[part] if place % 2 else part).encode()
        self.constant = self._parts[0] if len(self._parts) == 1 else None

    def fill(self, values: Mapping[bytes, bytes]) -> bytes:
        parts = self._parts.copy()
        parts[1::2] = [values[name] for name in parts[1::2]]
        return b"".join(parts)


class Requests:
    def __init__(self, route: Route, http: Http) -> None:
        self._http = http
        template, multipart = http.template, http.multipart
        self._tensor = template.binary_tensor if template else None
        self._is_template, self._is_form = template is not None, multipart is not None
        # An endpoint's own target has no placeholders.
        self._fixed = {"SESSION": route.session, "TARGET": route.address.target}
        head = f"{http.method} {http.path or '$(TARGET)'} HTTP/1.1\r\n{self._headers(route)}"
        self._head = _Pattern(head, self._fixed)
        self._body = _Pattern(
            template.body if template else _form(multipart) if multipart else "", self._fixed
        )

    def _headers(self, route: Route) -> str:
        http = self._http
        kind = f"multipart/form-data; boundary={_BOUNDARY}" if http.multipart else "image/jpeg"
        if http.template:
            kind = "application/octet-stream" if self._tensor else "application/json"
        headers = {
            "host": ("Host", route.address.authority.removesuffix(":443" if route.tls else ":80")),
            "user-agent": ("User-Agent", "cloudletbench"),
            "accept-encoding": ("Accept-Encoding", "identity"),
            "content-type": ("Content-Type", kind),
            "cloudletbench-session": ("Cloudletbench-Session", "$(SESSION)"),
        }
        for header in http.headers or ():
            value = header.value or ""
            if header.value_from:  # By way of a placeholder, since a secret may look like one.
                value = f"$(HEADER_{len(self._fixed)})"
                self._fixed[value[2:-1]] = (header.prefix or "") + route.secrets[header.value_from.variable]
            headers[header.name.lower()] = header.name, value
        return "".join(f"{name}: {value}\r\n" for name, value in headers.values())

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        head = self._head.constant or self._head.fill({b"FRAME": b"%d" % frame_id})
        before, rest = b"", jpeg
        if self._is_form:
            before = self._body.constant or self._body.fill({b"FRAME": b"%d" % frame_id})
            rest = b"".join((jpeg, _FORM_END))
        elif self._is_template:
            values = {b"FRAME": b"%d" % frame_id, b"IMAGE_SIZE": b"%d" % len(jpeg)}
            if self._tensor:
                length = _TENSOR_LENGTH.pack(len(jpeg)) if self._tensor == "BYTES" else b""
                described = self._body.fill(values | {b"TENSOR_SIZE": b"%d" % (len(length) + len(jpeg))})
                head += b"Inference-Header-Content-Length: %d\r\n" % len(described)
                before = described + length
            else:
                rest = self._body.fill(values | {b"IMAGE_BASE64": base64.b64encode(jpeg)})
        return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(before) + len(rest), before), rest


def _form(multipart: Multipart) -> str:
    """All that comes before the image."""
    part = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
    others = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in (multipart.fields or {}).items())
    return f'{others}{part}"{multipart.field}"; filename="frame.jpg"\r\nContent-Type: image/jpeg\r\n\r\n'


_NO_ROOM = (429, 503)
_TIMED_OUT = 408
_COMPLAINT_BYTES = 1000
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"?')
_DURATION = re.compile(r';\s*dur\s*=\s*"?([^\s;"]+)', re.IGNORECASE)


class HttpTransport(Transport):
    one_at_a_time = True

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._http = route.protocol.http or Http()
        self._requests: Requests | None = None

    async def start(self) -> None:
        self._responses = HttpReader(of_responses=True)
        await self.open_stream(self._on_data)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        if self._requests is None:  # Late, since a pool has one instance that encodes for all.
            self._requests = Requests(self.route, self._http)
        return self._requests.encode(frame_id, jpeg)

    def _on_data(self, data: bytes) -> None:
        for response in self._responses.feed(data):
            self._take(response)

    def _on_end_of_stream(self) -> None:
        if self._listener is not None and (response := self._responses.end()):
            self._take(response)
        super()._on_end_of_stream()

    def _take(self, response: HttpMessage) -> None:
        status, headers = response.status, response.headers
        if note := headers.get(NOTE_HEADER):
            self._keep_note(note_from_hex(note.decode("latin-1")))
        if status < 200:
            return
        assert self._keep_alive is not None
        # Some servers say 408 as they close an idle connection.
        is_closing = status == _TIMED_OUT or not self._keep_alive.awaits_reply
        if is_closing and self._keep_alive.was_idle(is_announced=True):
            self.was_closed_idle = True
            self.hang_up("it closed the idle connection")
            return
        if not response.keeps_alive:
            self.is_reusable = False
            # Or a connection for each frame would soon leave every port waiting.
            if sock := self._streams[0].get_extra_info("socket"):
                reset_on_close(sock)
        if status >= 300:
            self.lose(0, self._complaint(response), response.size, dropped=status in _NO_ROOM)
            return
        timing = headers.get(b"server-timing")
        seconds = server_seconds(timing.decode("latin-1"), self._http.server_timing) if timing else None
        try:
            content = response.content()
        except Unreadable as error:
            self._lose_unreadable(0, error, response.size)
        else:
            self.answer(0, content, response.size, seconds=seconds, is_json=response.is_json)

    def _complaint(self, response: HttpMessage) -> str:
        location = response.headers.get(b"location", b"").decode("latin-1")
        if redirect := describe_redirect(response.status, location):
            return redirect
        try:
            said = text_of(response.content()[:_COMPLAINT_BYTES])
        except Unreadable:
            said = ""
        return f"HTTP {response.status}{self._quoted(said, ' ')}"


def server_seconds(server_timing: str, metric: str | None) -> float | None:
    """Metrics may overlap or leave gaps, so they are never added up."""
    durations: dict[str, float] = {}
    # A description may hold commas and semicolons.
    plain = _QUOTED.sub(lambda quoted: re.sub("[,;]", "", quoted[0]), server_timing)
    for entry in plain.split(","):
        if found := _DURATION.search(entry):
            try:
                durations.setdefault(entry.partition(";")[0].strip().lower(), float(found[1]) / 1000)
            except ValueError:
                return None
    only = next(iter(durations)) if len(durations) == 1 else "total"
    seconds = durations.get(metric.lower() if metric else only)
    return seconds if seconds is not None and 0 <= seconds < math.inf else None
