"""A method of any gRPC service: the request that carries a frame, and its reply as JSON."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.http import PLACEHOLDER
from cloudletbench.resources.protocol import Protocol
from cloudletbench.text.display import on_one_line
from cloudletbench.wire import protobuf
from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.feedback import Path, as_text, found_at, parse_path
from cloudletbench.wire.protobuf import File, SchemaError, listing

_OWN_KEYS = ("feedback", "step", "error", "score", "scoredBy", "receivedAt", "sentAt", "cpuSeconds")
_UNSET_BY_DEFAULT = ("error", "receivedAt", "sentAt", "cpuSeconds")
"""Left at its default, such a field says nothing. It is no error named OK, and no time of 0."""
SMALL_BYTES = 2048
"""Of a larger reply, only what is read becomes JSON: a mask or a tensor would cost more than all the rest."""
_encode = msgspec.json.Encoder().encode


class Reading(NamedTuple):
    """What a setting reads of a reply."""

    setting: str
    path: Path
    compared_with: tuple[Any, ...] = ()


def readings_of(protocol: Protocol, accuracy: Accuracy | None) -> Iterator[Reading]:
    rules = protocol.feedback
    for setting, conditions in (
        ("protocol.errorWhen", protocol.error_when),
        ("protocol.grpc.replyWhen", protocol.grpc and protocol.grpc.reply_when),
        ("protocol.feedback.positive", rules and rules.positive),
        ("protocol.feedback.negative", rules and rules.negative),
    ):
        for condition in conditions or ():
            bounds = (condition.equals, condition.at_least, condition.at_most)
            yield Reading(setting, parse_path(condition.field), tuple(b for b in bounds if b is not None))
    if rules and (step := rules.step):
        yield Reading("protocol.feedback.step", parse_path(step.field), tuple(step.values or [1]))
    if protocol.grpc and protocol.grpc.id_field:
        yield Reading("protocol.grpc.idField", parse_path(protocol.grpc.id_field))
    if accuracy:
        yield Reading(f"accuracy.{accuracy.kind}.field", parse_path(accuracy.field))
        for name in ("label", "confidence") if accuracy.boxes else ():
            if field := getattr(accuracy.boxes, name):
                yield Reading(f"accuracy.boxes.{name}", parse_path(field))


class Said(NamedTuple):
    """One message of a reply."""

    content: bytes
    """JSON."""
    error: str | None = None
    """What a stream says in place of a status."""


class Method:
    """One for all users of an instance. Making it raises SchemaError, which names the setting at fault."""

    def __init__(self, described: MethodDescriptor, protocol: Protocol, accuracy: Accuracy | None) -> None:
        assert protocol.grpc is not None
        self._grpc = grpc = protocol.grpc
        self.name = f"{described.containing_service.full_name}/{described.name}"
        self.is_one_call: bool = described.client_streaming and described.server_streaming
        """Whether one call carries all frames of a task. Otherwise each has its own."""
        self.has_one_reply = not described.server_streaming
        self._request_type = GetMessageClass(described.input_type)
        self._reply_type = GetMessageClass(described.output_type)
        self._readings = list(readings_of(protocol, accuracy))
        self._request = json.dumps(grpc.request or {})
        self._varies = PLACEHOLDER.search(self._request) is not None
        for name, given in (("idField", grpc.id_field), ("replyWhen", grpc.reply_when)):
            if given and not self.is_one_call:
                raise SchemaError(
                    f"protocol.grpc.{name}: each frame has its own call of {self.name}; leave it out"
                )
        if grpc.first_message is not None and not described.client_streaming:
            raise SchemaError(f"protocol.grpc.firstMessage: {self.name} takes one message; use request")
        self.first_message("session")
        if self.is_one_call and any("$(FRAME)" in (entry.value or "") for entry in grpc.metadata or ()):
            raise SchemaError(
                f"protocol.grpc.metadata: one call of {self.name} carries many frames, so it has no $(FRAME)"
            )
        sample = self._filled_request("session", 1, 1)
        self._template = sample.SerializePartialToString()
        self._prepare(sample, described.output_type)

    def _prepare(self, request: Any, reply: Descriptor) -> None:
        self._image_path = parse_path(self._grpc.image_field or _only_bytes_field(request.DESCRIPTOR))
        try:
            field, self._set_image = protobuf.setter(request, self._image_path)
            if field.type not in (field.TYPE_BYTES, field.TYPE_STRING):
                others = listing(protobuf.bytes_fields(request.DESCRIPTOR))
                raise SchemaError(f"{field.full_name} cannot hold an image; those of type bytes are {others}")
        except SchemaError as error:
            raise SchemaError(f"protocol.grpc.imageField: {error}") from None
        self._is_base64 = field.type == field.TYPE_STRING
        self._template = request.SerializePartialToString()
        self._set_image(request, "" if self._is_base64 else b"")
        if missing := request.FindInitializationErrors():
            raise SchemaError(f"protocol.grpc.request lacks the required {listing(missing)}")
        for reading in self._readings:
            _check_reading(reading, reply)
        named = {key for reading in self._readings for key in reading.path}
        self._json = protobuf.JsonForm({*named, *_OWN_KEYS})
        first_keys = {reading.path[0] if reading.path else None for reading in self._readings}
        self._read_fields = {
            field.name
            for field in reply.fields
            if not {None, field.name, field.json_name}.isdisjoint(first_keys)
            or field.json_name in _OWN_KEYS
            or not (
                field.is_repeated or field.message_type or field.type in (field.TYPE_BYTES, field.TYPE_STRING)
            )
        }
        self._unset_by_default = [
            field
            for field in reply.fields
            if field.json_name in _UNSET_BY_DEFAULT
            and not field.is_repeated
            and first_keys.isdisjoint((field.name, field.json_name))
        ]

    def _filled_request(self, session: str, frame_id: int, image_size: int) -> Any:
        values = {"SESSION": session, "FRAME": str(frame_id), "IMAGE_SIZE": str(image_size)}
        return self._filled("request", self._request, values)

    def first_message(self, session: str) -> bytes | None:
        if (message := self._grpc.first_message) is None:
            return None
        filled = self._filled("firstMessage", json.dumps(message), {"SESSION": session})
        return bytes(filled.SerializePartialToString())

    def _filled(self, setting: str, pattern: str, values: dict[str, str]) -> Any:
        written = PLACEHOLDER.sub(lambda found: values[found[1]], pattern)
        request: Any = self._request_type()
        try:
            json_format.ParseDict(json.loads(written), request, descriptor_pool=request.DESCRIPTOR.file.pool)
        except (json_format.Error, TypeError, ValueError) as error:
            raise SchemaError(f"protocol.grpc.{setting}: {on_one_line(str(error))}") from None
        return request

    def _new_request(self, session: str, frame_id: int, image_size: int) -> Any:
        """Never the same one again, since a message frees nothing that was once put in it."""
        if self._varies:
            return self._filled_request(session, frame_id, image_size)
        return self._request_type.FromString(self._template)

    def encode(self, session: str, frame_id: int, jpeg: bytes | memoryview) -> bytes:
        request = self._new_request(session, frame_id, len(jpeg))
        set_image = protobuf.setter(request, self._image_path)[1] if self._varies else self._set_image
        set_image(request, base64.b64encode(jpeg) if self._is_base64 else bytes(jpeg))
        encoded: bytes = request.SerializeToString()
        return encoded

    def frame_in(self, message: bytes) -> tuple[bytes, str | None]:
        """What holds the image in another client's request, and its id. Raises Unreadable."""
        request = parsed(self._request_type, message)
        path: Path = list((self._grpc.reply_id_field and self._grpc.request_id_path) or ())
        found = found_at([protobuf.JsonForm(path).of(request)], path) if path else []
        return self._image_in(request), as_text(found[0]) if found else None

    def _image_in(self, request: Any) -> bytes:
        image = protobuf.last_value_at(request, self._image_path) or b""
        return image.encode() if isinstance(image, str) else image

    def decode(self, message: bytes) -> Said:
        """Raises Unreadable."""
        reply = parsed(self._reply_type, message)
        said = self._json.of_whole(reply, self._read_fields if len(message) > SMALL_BYTES else None)
        for field in self._unset_by_default:
            value = getattr(reply, field.name)
            if not (value.ByteSize() if field.message_type else value):
                said.pop(field.json_name, None)
        return Said(_encode(said))


def parsed(kind: type[Message], message: bytes) -> Any:
    try:
        return kind.FromString(message)
    except DecodeError:
        raise Unreadable(f"it is no {kind.DESCRIPTOR.full_name}") from None


def _only_bytes_field(request: Descriptor) -> str:
    if len(found := list(protobuf.bytes_fields(request))) == 1:
        return found[0]
    has = f"has these fields of type bytes: {listing(found)}"
    if not found:
        has = f"has no field of type bytes, only {listing(request.fields_by_name)}"
    raise SchemaError(f"name the image's field in protocol.grpc.imageField; {request.full_name} {has}")


def _check_reading(reading: Reading, reply: Descriptor) -> None:
    """A rule that could never hold would pass errors off as answers, or leave a task unfinished."""
    try:
        field = protobuf.field_at(reply, reading.path)
    except SchemaError as error:
        raise SchemaError(f"{reading.setting}: {error}") from None
    if field and field.enum_type:
        names = field.enum_type.values_by_name
        if not all(isinstance(value, str) and value in names for value in reading.compared_with):
            raise SchemaError(f"{reading.setting}: {field.name} is read as one of the names {listing(names)}")


def methods_in(files: Iterable[File]) -> list[str]:
    return [
        f"{file.package}.{service.name}/{method.name}".lstrip(".")
        for file in files
        for service in file.service
        for method in service.method
    ]


def method_in(files: list[File], protocol: Protocol, accuracy: Accuracy | None, source: str) -> Method:
    """`source` is where the files are from. Raises SchemaError."""
    assert protocol.grpc is not None
    service, name = protocol.grpc.service_and_method
    if f"{service}/{name}" not in (known := methods_in(files)):
        raise SchemaError(
            f"protocol.grpc.method: {source} has no {service}/{name}; "
            f"its methods are {listing(sorted(known))}"
        )
    described = protobuf.pool_of(files).FindServiceByName(service).methods_by_name[name]
    return Method(described, protocol, accuracy)


def described_method(protocol: Protocol, accuracy: Accuracy | None) -> Method:
    """Of a protocol with a descriptor set. Raises SchemaError."""
    assert protocol.grpc is not None and protocol.grpc.descriptor_set is not None
    try:
        files = protobuf.files_in(protocol.grpc.descriptor_set.content)
    except SchemaError as error:
        raise SchemaError(f"protocol.grpc.descriptorSet: {error}") from None
    return method_in(files, protocol, accuracy, "the descriptor set")
