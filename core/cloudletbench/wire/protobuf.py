"""Protobuf messages that are known only at run time: their descriptors, fields by path, and JSON."""

import base64
import importlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message

from cloudletbench.wire.feedback import Path

File = descriptor_pb2.FileDescriptorProto
_WELL_KNOWN = "google/protobuf/"
_MOST_LISTED = 40


class SchemaError(ValueError):
    """A setting does not fit the service's messages."""


def listing(names: Iterable[str]) -> str:
    """A server chose these names, so they are made fit for a terminal."""
    shown = ["".join(filter(str.isprintable, name))[:200] for name in names]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more or "none"


def files_in(descriptor_set: bytes) -> list[File]:
    """Without their comments. Raises SchemaError."""
    try:
        files = list(descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file)
    except DecodeError:
        files = []
    if not files or not all(isinstance(file.name, str) and file.name for file in files):
        raise SchemaError(
            "it is not a descriptor set, or is cut short; "
            "`protoc --include_imports --descriptor_set_out=FILE service.proto` writes one"
        )
    for file in files:
        file.ClearField("source_code_info")
    return files


def descriptor_set_of(files: Iterable[File]) -> bytes:
    return descriptor_pb2.FileDescriptorSet(file=files).SerializeToString()


def well_known_file(name: str) -> File | None:
    """Such as google/protobuf/timestamp.proto, which protoc leaves out unless it is told otherwise."""
    stem = name.removeprefix(_WELL_KNOWN).removesuffix(".proto")
    if not (name.startswith(_WELL_KNOWN) and stem.isidentifier()):
        return None
    try:
        return File.FromString(
            importlib.import_module(f"google.protobuf.{stem}_pb2").DESCRIPTOR.serialized_pb
        )
    except ImportError:
        return None


def pool_of(files: Iterable[File]) -> DescriptorPool:
    """They may come in any order. Raises SchemaError."""
    pool, by_name, added = DescriptorPool(), {file.name: file for file in files}, set[str]()

    def add(file: File) -> None:
        if file.name in added:
            return
        added.add(file.name)
        for name in file.dependency:
            if (imported := by_name.get(name) or well_known_file(name)) is None:
                raise SchemaError(
                    f"{file.name} imports {name}, which is missing; give protoc --include_imports"
                )
            add(imported)
        try:
            pool.Add(file)
        except TypeError as error:
            raise SchemaError(f"the descriptor of {file.name} is not valid ({error})") from None

    for file in by_name.values():
        add(file)
    return pool


def field_of(kind: Descriptor, key: object) -> FieldDescriptor:
    """By its name in the .proto, or in JSON. Raises SchemaError."""
    if field := next((field for field in kind.fields if key in (field.name, field.json_name)), None):
        return field
    wanted = f"has no field {key}" if isinstance(key, str) else "is no list"
    raise SchemaError(f"{kind.full_name} {wanted}; its fields are {listing(kind.fields_by_name)}")


def _map_values(field: FieldDescriptor) -> FieldDescriptor | None:
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None


def _has_own_json(kind: Descriptor) -> bool:
    return bool(kind.file.name.startswith(_WELL_KNOWN))


def field_at(kind: Descriptor, path: Path) -> FieldDescriptor | None:
    """Where a path into a message's JSON ends. None where no descriptor can tell. Raises SchemaError."""
    field, rest = None, list(path)
    while rest:
        if _has_own_json(kind):
            return None
        named = field = field_of(kind, rest.pop(0))
        if named.is_repeated and rest:
            values = _map_values(named)
            if isinstance(rest.pop(0), str) != bool(values):
                how = f"a map, so write {named.name}.KEY" if values else f"a list, so write {named.name}[*]"
                raise SchemaError(f"{named.full_name} is {how}")
            field = values or named
        if field.message_type:
            kind = field.message_type
        elif rest and field.type in (field.TYPE_STRING, field.TYPE_BYTES):
            return None  # It may hold JSON.
        elif rest:
            raise SchemaError(f"{named.full_name} is one value, with nothing inside it")
    return field


def bytes_fields(kind: Descriptor, within: tuple[Descriptor, ...] = ()) -> Iterator[str]:
    """The paths of those that are a few levels deep at most, and in no map."""
    for field in kind.fields:
        inner = field.message_type
        if field.type == field.TYPE_BYTES:
            yield field.name
        elif inner and not _map_values(field) and inner not in (*within, kind) and len(within) < 3:
            name = field.name + "[0]" * field.is_repeated
            if inner.full_name != "google.protobuf.Any":
                yield from (f"{name}.{path}" for path in bytes_fields(inner, (*within, kind)))


Setter = Callable[[Message, Any], None]


def setter(template: Message, path: Path) -> tuple[FieldDescriptor, Setter]:
    """The field at that path, and what sets it in a copy of the template. Raises SchemaError.

    The template gets the messages on the way, and a list at the end gets room for the value.
    """
    holder: Any = template
    steps: list[tuple[str, str | int | None]] = []
    rest = list(path)
    while True:
        named = field_of(holder.DESCRIPTOR, rest.pop(0))
        oneof = named.containing_oneof
        if oneof and (other := holder.WhichOneof(oneof.name)) not in (None, named.name):
            raise SchemaError(f"{named.name} would replace {other}, which is of the same oneof")
        field, key = _map_values(named) or named, None
        value = getattr(holder, named.name)
        if field is not named:
            key = _map_key(named, rest.pop(0) if rest else None)
        elif named.is_repeated:
            key = _list_index(named, value, rest)
        steps.append((named.name, key))
        value = value if key is None else value[key]
        if not field.message_type:
            break
        if not rest:
            fields = listing(field.message_type.fields_by_name)
            raise SchemaError(f"{named.full_name} is a message; name one of its fields: {fields}")
        holder = value
        holder.SetInParent()
    if rest:
        raise SchemaError(f"{named.full_name} is one value, with nothing inside it")
    if value and (key is not None or value != field.default_value):
        raise SchemaError(f"{named.name} has a value in `request` too; leave that one out")
    *way, (name, last_key) = steps

    def set_value(message: Any, value: Any) -> None:
        for step, key in way:
            message = getattr(message, step) if key is None else getattr(message, step)[key]
        if last_key is None:
            setattr(message, name, value)
        else:
            getattr(message, name)[last_key] = value

    return field, set_value


def _map_key(field: FieldDescriptor, key: str | int | None) -> str | int:
    assert field.message_type is not None
    if field.message_type.fields_by_name["key"].type != field.TYPE_STRING:
        raise SchemaError(f"{field.full_name} is a map whose keys are not text, which no path leads into")
    if not isinstance(key, str):
        raise SchemaError(f"{field.full_name} is a map, so write {field.name}.KEY")
    return key


def _list_index(field: FieldDescriptor, items: Any, rest: Path) -> int:
    """Without an index, it is a new item."""
    index = rest.pop(0) if rest and not isinstance(rest[0], str) else len(items)
    if not isinstance(index, int) or not -len(items) <= index <= len(items):
        raise SchemaError(f"{field.name} has {len(items)} items in `request`, so write [0] to [{len(items)}]")
    if index == len(items) and field.message_type:
        items.add()
    elif index == len(items):
        items.append({field.TYPE_BYTES: b"", field.TYPE_STRING: ""}.get(field.type, 0))
    return index + len(items) if index < 0 else index


def last_value_at(message: Any, path: Path) -> Any:
    """Of a path that `setter` has taken. A list without an index gives its last item, or None."""
    rest = list(path)
    while rest:
        field = field_of(message.DESCRIPTOR, rest.pop(0))
        message = getattr(message, field.name)
        if field.is_repeated:
            key = rest.pop(0) if rest and (_map_values(field) or isinstance(rest[0], int)) else -1
            try:
                message = message[key]
            except IndexError:
                return None
    return message


def text_or_base64(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return base64.b64encode(content).decode()


_Convert = Callable[[Any], Any]
_Planned = tuple[str, str, bool, _Convert | None]
"""A field's name, its key, whether it can be absent, and what makes JSON of its value."""


class JsonForm:
    """Messages as the JSON that rules read.

    Protobuf's own mapping will not do: it quotes 64-bit numbers, hides text in Base64, has one spelling for
    all names, and takes several times as long.
    """

    def __init__(self, keys: Collection[object]) -> None:
        """A field is spelt as among `keys`, and otherwise as in the .proto."""
        self._keys = keys
        self._plans: dict[Descriptor, list[_Planned]] = {}

    def of(self, message: Any, only: Collection[str] | None = None) -> dict[str, Any]:
        """A field that holds its default is there too, unless the message can tell that it was not set."""
        if (plan := self._plans.get(kind := message.DESCRIPTOR)) is None:
            plan = self._plans[kind] = [planned for field in kind.fields for planned in self._plan(field)]
        said = {}
        for name, key, is_optional, convert in plan:
            if (only is None or name in only) and (not is_optional or message.HasField(name)):
                value = getattr(message, name)
                said[key] = value if convert is None else convert(value)
        return said

    def _plan(self, field: FieldDescriptor) -> list[_Planned]:
        values = _map_values(field)
        convert = each = self._converter(values or field)
        if values:
            convert = lambda items: {str(k): each(items[k]) if each else items[k] for k in sorted(items)}  # noqa: E731
        elif field.is_repeated:
            convert = (lambda items: [each(item) for item in items]) if each else list
        keys = [key for key in dict.fromkeys((field.name, field.json_name)) if key in self._keys]
        return [(field.name, key, field.has_presence, convert) for key in keys or [field.name]]

    def _converter(self, field: FieldDescriptor) -> _Convert | None:
        if field.message_type:
            return _well_known_json if _has_own_json(field.message_type) else self.of
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        if field.type == field.TYPE_FLOAT:  # Or 0.7 would be 0.69999999, and less than a bound of 0.7.
            return lambda number: float(str(np.float32(number)))
        if field.type == field.TYPE_STRING:  # proto2 allows what is not UTF-8, and gives it as bytes.
            return lambda text: text if isinstance(text, str) else text_or_base64(text)
        return text_or_base64 if field.type == field.TYPE_BYTES else None

    def of_whole(self, message: Any, only: Collection[str] | None = None) -> Any:
        """A reply may itself be of a well-known type, such as Struct."""
        return _well_known_json(message) if _has_own_json(message.DESCRIPTOR) else self.of(message, only)


def _well_known_json(message: Any) -> Any:
    if message.DESCRIPTOR.name == "BytesValue":
        return text_or_base64(message.value)
    try:
        return json_format.MessageToDict(
            message, preserving_proto_field_name=True, descriptor_pool=message.DESCRIPTOR.file.pool
        )
    except (TypeError, ValueError, DecodeError, json_format.Error):  # Such as an Any of an unknown type.
        return {"@type": message.type_url} if message.DESCRIPTOR.name == "Any" else None
