"""The call that carries a frame to a gRPC service."""

import base64
import json
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from cloudletbench.resources.base import AnyValue, Spec, Text, at_most_one, checked_by, exactly_one, matching
from cloudletbench.resources.feedback import Condition, ReplyPath
from cloudletbench.resources.http import Header, check_distinct, check_placeholders

MAX_DESCRIPTOR_CHARACTERS = 200_000
"""kubectl repeats an object in an annotation, which may have 256 KiB."""
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_METADATA_SIGNS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_.-")
# HTTP/2 forbids all but the first two (RFC 9113, section 8.2.2), or has its own way to say them.
_RESERVED = ("content-type", "te", "host", "connection", "keep-alive", "proxy-connection", "upgrade")


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("it is not Base64; a file goes under path") from None


class DescriptorSet(Spec):
    rules = (exactly_one("path", "inline"),)

    path: Text | None = None
    """A file that `protoc --include_imports --descriptor_set_out` wrote, relative to the manifest. The
    command line reads it into inline; a cluster cannot."""
    inline: Annotated[
        Annotated[str, StringConstraints(min_length=1, max_length=MAX_DESCRIPTOR_CHARACTERS)] | None,
        checked_by(_from_base64),
    ] = None
    """The content of such a file, in Base64."""

    @property
    def content(self) -> bytes:
        return _from_base64(self.inline or "")


class KServe(Spec):
    model: Text
    """The model's name."""
    version: Text | None = None
    """The default is the server's choice."""
    input: Text | None = None
    """The input that takes the JPEG. The default is the model's only one that `request` does not give."""
    datatype: Literal["BYTES", "UINT8"] | None = None
    """That input's type. The default is what the server says. With input and datatype, it is not asked."""
    shape: list[Annotated[int, Field(ge=-1, le=2**31 - 1)]] | None = Field(default=None, max_length=8)
    """That input's shape. A -1 is 1, but for the last of a UINT8 input, which is the JPEG's size. The
    default is what the server says, or [-1]."""
    stream: bool | None = None
    """Sends a task's frames on one call of Triton's ModelStreamInfer, and not each on one of ModelInfer."""


def _check_request(
    request: dict[str, object], known: tuple[str, ...] = ("SESSION", "FRAME", "IMAGE_SIZE")
) -> None:
    try:
        written = json.dumps(request)
    except (TypeError, ValueError):
        raise ValueError("it must be JSON; put dates and the like in quotes") from None
    check_placeholders(written, known)


def _check_first_message(message: dict[str, object]) -> None:
    _check_request(message, ("SESSION",))


def _path_to(value: object, wanted: str) -> list[str | int] | None:
    inside = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inside:
        if (rest := _path_to(item, wanted)) is not None:
            return [key, *rest]
    return [] if value == wanted else None


def _check_metadata(metadata: list[Header]) -> None:
    check_distinct(metadata)
    for name in (entry.name.lower() for entry in metadata):
        if name in _RESERVED or name.startswith("grpc-"):
            raise ValueError(f"{name} belongs to gRPC itself; leave it out")
        if not _METADATA_SIGNS.issuperset(name):
            raise ValueError(f"{name}: a name of metadata has only letters, digits and _.-")


class Grpc(Spec):
    rules = (
        exactly_one("method", "kserve"),
        *(at_most_one("kserve", name) for name in ("descriptorSet", "imageField", "firstMessage", "idField")),
    )

    method: (
        Annotated[
            str,
            matching(
                rf"^/?{_NAME}(\.{_NAME})*[/.]{_NAME}$",
                "be written like package.Service/Method",
                max_length=1024,
            ),
        ]
        | None
    ) = None
    """The method that takes frames, as package.Service/Method. It may be unary or streaming."""
    kserve: KServe | None = None
    """A model behind KServe's protocol v2, as Triton serves it. It needs no reflection or descriptor set."""
    descriptor_set: DescriptorSet | None = None
    """Describes the service. The default is to ask the server's reflection."""
    image_field: ReplyPath | None = None
    """The request's field for the JPEG, such as image.content. A string gets it in Base64. The default is
    the only field of type bytes."""
    request: Annotated[dict[str, AnyValue] | None, checked_by(_check_request)] = None
    """The request's other fields, as in protobuf's JSON. Text may hold $(SESSION), $(FRAME) and
    $(IMAGE_SIZE), also for a field that is a number."""
    first_message: Annotated[dict[str, AnyValue] | None, checked_by(_check_first_message)] = None
    """For a method that takes a stream: a request that opens each call, such as settings. It may hold
    $(SESSION)."""
    id_field: ReplyPath | None = None
    """For a bidirectional stream: where a reply repeats the $(FRAME) that `request` gave. The default is
    one reply for each frame, in order."""
    reply_when: list[Condition] | None = Field(default=None, min_length=1, max_length=16)
    """For a bidirectional stream: conditions that all hold in a message that answers a frame. Other messages
    are passed over, unless they are errors."""
    metadata: Annotated[list[Header] | None, checked_by(_check_metadata)] = Field(default=None, max_length=32)
    """Sent with each call, as headers are in HTTP."""

    @model_validator(mode="after")
    def _id_is_sent(self) -> Self:
        if self.id_field and "[*]" in self.id_field:
            raise ValueError("an id is one value, so idField cannot have [*]")
        if self.id_field and not self.request_id_path:
            raise ValueError('idField needs an id to repeat; add it to request, as in {id: "$(FRAME)"}')
        return self

    @property
    def request_id_path(self) -> list[str | int] | None:
        """Where a request has the id that replies repeat."""
        return ["id"] if self.kserve else _path_to(self.request, "$(FRAME)")

    @property
    def reply_id_field(self) -> str | None:
        return "id" if self.kserve and self.kserve.stream else self.id_field

    @property
    def service_and_method(self) -> tuple[str, str]:
        service, _, name = (self.method or "").lstrip("/").replace("/", ".").rpartition(".")
        return service, name
