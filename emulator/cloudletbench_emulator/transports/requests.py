"""The HTTP/1.1 request that carries a frame or a question."""

import base64
import json
import struct
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from cloudletbench.resources.http import PLACEHOLDER, Header, Http, Multipart
from cloudletbench.traces.conversations.turns import Audio
from cloudletbench_emulator.transports.base import Message, Question, Route

_BOUNDARY = uuid.uuid4().hex
_FORM_END = f"\r\n--{_BOUNDARY}--\r\n".encode()
_FORM, _JSON = f"multipart/form-data; boundary={_BOUNDARY}", "application/json"
_TENSOR_LENGTH = struct.Struct("<I")
_AUDIO_SUBTYPES = {"mp3": "mpeg", "m4a": "mp4"}
_IN_A_NAME = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})
_Fields = Iterable[tuple[str, str]]


class Pattern:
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


def header_values(
    headers: list[Header] | None, route: Route, fixed: dict[str, str]
) -> dict[str, tuple[str, str]]:
    """Ours and the manifest's, by lower-case name. Values are patterns, whose secrets go to `fixed`."""
    values = {
        "user-agent": ("User-Agent", "cloudletbench"),
        "cloudletbench-session": ("Cloudletbench-Session", "$(SESSION)"),
    }
    for header in headers or ():
        value = header.value or ""
        if header.value_from:  # By way of a placeholder, since a secret may look like one.
            value = f"$(HEADER_{len(fixed)})"
            fixed[value[2:-1]] = (header.prefix or "") + route.secrets[header.value_from.variable]
        values[header.name.lower()] = header.name, value
    return values


def image_values(frame_id: int, jpeg: bytes | memoryview, *, in_base64: bool = True) -> dict[bytes, bytes]:
    """For a template that carries a frame."""
    values = {b"FRAME": b"%d" % frame_id, b"IMAGE_SIZE": b"%d" % len(jpeg)}
    if in_base64:
        values[b"IMAGE_BASE64"] = base64.b64encode(jpeg)
    return values


class Requests:
    def __init__(self, route: Route, http: Http, target: str | None = None) -> None:
        self._route, self._http = route, http
        template, multipart = http.template, http.multipart
        self._tensor = template.binary_tensor if template else None
        self._is_template, self._is_form = template is not None, multipart is not None
        # An endpoint's own target has no placeholders.
        self._fixed = {"SESSION": route.session, "TARGET": target or route.address.target}
        kind = _FORM if multipart else "image/jpeg"
        if template:
            kind = "application/octet-stream" if self._tensor else _JSON
        self._head = self._head_for(kind)
        self._heads = {kind: self._head}
        self._body = Pattern(
            template.body
            if template
            else _form(_fields_of(multipart), multipart.field, "frame.jpg", "image/jpeg")
            if multipart
            else "",
            self._fixed,
        )

    def _head_for(self, kind: str) -> Pattern:
        route, http = self._route, self._http
        headers = {
            "host": ("Host", route.address.authority.removesuffix(":443" if route.tls else ":80")),
            "accept-encoding": ("Accept-Encoding", "identity"),
            "content-type": ("Content-Type", kind),
        }
        headers |= header_values(http.headers, route, self._fixed)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.values())
        return Pattern(f"{http.method} {http.path or '$(TARGET)'} HTTP/1.1\r\n{lines}", self._fixed)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        head = self._head.constant or self._head.fill({b"FRAME": b"%d" % frame_id})
        before, rest = b"", jpeg
        if self._is_form:
            before = self._body.constant or self._body.fill({b"FRAME": b"%d" % frame_id})
            rest = b"".join((jpeg, _FORM_END))
        elif self._is_template:
            values = image_values(frame_id, jpeg, in_base64=not self._tensor)
            if self._tensor:
                length = _TENSOR_LENGTH.pack(len(jpeg)) if self._tensor == "BYTES" else b""
                described = self._body.fill(values | {b"TENSOR_SIZE": b"%d" % (len(length) + len(jpeg))})
                head += b"Inference-Header-Content-Length: %d\r\n" % len(described)
                before = described + length
            else:
                rest = self._body.fill(values)
        return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(before) + len(rest), before), rest

    def encode_question(self, frame_id: int, question: Question) -> Message:
        if (audio := question.audio) is not None:
            if (multipart := self._http.multipart) is None:
                return self._request(frame_id, _audio_type(audio), b"", audio.data)
            values = {b"FRAME": b"%d" % frame_id}
            fields = [(n, Pattern(v, self._fixed).fill(values).decode()) for n, v in _fields_of(multipart)]
            return self.with_audio_form(frame_id, fields, multipart.field, audio)
        if not self._is_template:
            return self.with_messages(frame_id, {}, question)
        body = self._body.fill(
            {
                b"FRAME": b"%d" % frame_id,
                b"MESSAGES": b"[%b]" % b",".join((*question.history, question.message)),
                b"QUESTION": json.dumps(question.text)[1:-1].encode(),
            }
        )
        start = max(0, body.rfind(question.message))
        return self._request(frame_id, _JSON, body[:start], body[start:])

    def with_messages(self, frame_id: int, fields: Mapping[str, Any], question: Question) -> Message:
        opening = json.dumps({**fields, "messages": []}).removesuffix("]}").encode()
        return self._request(
            frame_id, _JSON, opening + b",".join((*question.history, b"")), question.message + b"]}"
        )

    def with_audio_form(self, frame_id: int, fields: _Fields, name: str, audio: Audio) -> Message:
        before = _form(fields, name, f"speech.{audio.format}", _audio_type(audio)).encode()
        return self._request(frame_id, _FORM, before, b"".join((audio.data, _FORM_END)))

    def _request(self, frame_id: int, kind: str, before: bytes, rest: bytes | memoryview) -> Message:
        if kind not in self._heads:
            self._heads[kind] = self._head_for(kind)
        head = self._heads[kind].fill({b"FRAME": b"%d" % frame_id})
        return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(before) + len(rest), before), rest


def _audio_type(audio: Audio) -> str:
    return f"audio/{_AUDIO_SUBTYPES.get(audio.format, audio.format)}"


def _fields_of(multipart: Multipart) -> _Fields:
    return (multipart.fields or {}).items()


def _form(fields: _Fields, name: str, filename: str, kind: str) -> str:
    """All that comes before the file."""
    part = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
    others = "".join(f'{part}"{key.translate(_IN_A_NAME)}"\r\n\r\n{value}\r\n' for key, value in fields)
    return f'{others}{part}"{name}"; filename="{filename}"\r\nContent-Type: {kind}\r\n\r\n'
