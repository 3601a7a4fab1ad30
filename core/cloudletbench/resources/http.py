"""The request that carries a frame or a question to an HTTP service, and a reply that comes in parts."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from cloudletbench.resources.base import (
    ObjectName,
    Spec,
    at_most_one,
    checked_by,
    exactly_one,
    matching,
    needs,
)
from cloudletbench.resources.feedback import Condition, ReplyPath

PLACEHOLDER = re.compile(r"\$\(([A-Za-z0-9_]+)\)")
_EVERYWHERE = ("SESSION", "FRAME")
_OF_A_FRAME = ("IMAGE_BASE64", "IMAGE_SIZE", "TENSOR_SIZE")
_OF_A_QUESTION = ("MESSAGES", "QUESTION")
_SET_FOR_EACH_REQUEST = ("content-length", "transfer-encoding", "inference-header-content-length")
_CREDENTIALS = re.compile(r"authorization|cookie|api-?key|(auth|access)-token")

Token = Annotated[str, matching(r"^[A-Za-z0-9!#$%&'*+.^_|~-]+$", "be one word, in ASCII", max_length=256)]
Target = Annotated[str, matching(r"^/[!-~]*$", "start with / and have no spaces", max_length=4096)]
_HeaderValue = Annotated[str, matching(r"^[ -~]*$", "be one line of ASCII", max_length=4096)]


def check_placeholders(text: str, known: tuple[str, ...] = _EVERYWHERE) -> None:
    for name in PLACEHOLDER.findall(text):
        if name not in known:
            raise ValueError(f"there is no $({name}) here, only {', '.join(f'$({n})' for n in known)}")


class SecretKey(Spec):
    name: ObjectName
    """A Secret in the Experiment's namespace."""
    key: Annotated[str, matching(r"^[A-Za-z0-9._-]+$", "have only letters, digits and ._-", max_length=253)]
    """One of its keys."""


class SecretValue(Spec):
    secret_key_ref: SecretKey
    """A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>, or from a Secret in the manifests."""

    @property
    def variable(self) -> str:
        """Where an emulator finds it."""
        name = f"CLOUDLETBENCH_SECRET_{self.secret_key_ref.name}_{self.secret_key_ref.key}"
        return re.sub(r"\W", "_", name).upper()


class Header(Spec):
    rules = (exactly_one("value", "valueFrom"), needs("prefix", "valueFrom"))

    name: Token
    """The header's name."""
    value: Annotated[_HeaderValue | None, checked_by(check_placeholders)] = None
    """Its value, which is stored with the results. It may hold $(SESSION) and $(FRAME)."""
    value_from: SecretValue | None = None
    """A value that is stored nowhere."""
    prefix: _HeaderValue | None = None
    """What goes before the Secret's value, such as "Bearer "."""

    @model_validator(mode="after")
    def _may_be_set(self) -> Self:
        if self.name.lower() in _SET_FOR_EACH_REQUEST:
            raise ValueError(f"{self.name} follows from each request; leave it out")
        if self.value and _CREDENTIALS.search(self.name.lower()):
            raise ValueError(f"a value is stored with the results; take {self.name} from valueFrom")
        return self


class Multipart(Spec):
    field: Token = "file"
    """The form field that holds the image."""
    fields: dict[Token, Annotated[str, StringConstraints(max_length=4096)]] | None = None
    """Other fields. They may hold $(SESSION) and $(FRAME)."""

    @field_validator("fields")
    @classmethod
    def _have_known_placeholders(cls, fields: dict[str, str] | None) -> dict[str, str] | None:
        for value in (fields or {}).values():
            check_placeholders(value)
        return fields


class RequestTemplate(Spec):
    body: Annotated[str, StringConstraints(min_length=1, max_length=65536)]
    """JSON or other text, with $(IMAGE_BASE64), $(IMAGE_SIZE), $(TENSOR_SIZE), $(SESSION) and $(FRAME).
    For conversations: $(MESSAGES), the history as a JSON list, or "$(QUESTION)", the newest text alone."""
    binary_tensor: Literal["BYTES", "UINT8"] | None = None
    """Appends the JPEG as a tensor of this type, by the binary data extension of KServe v2 and Triton."""

    @model_validator(mode="after")
    def _carries_the_image(self) -> Self:
        if self.asks:
            check_placeholders(self.body, (*_EVERYWHERE, *_OF_A_QUESTION))
            if self.binary_tensor:
                raise ValueError("binaryTensor is for frames, and this body carries a question")
            return self
        check_placeholders(self.body, (*_EVERYWHERE, *_OF_A_FRAME, *_OF_A_QUESTION))
        if ("$(IMAGE_BASE64)" in self.body) == (self.binary_tensor is not None):
            raise ValueError("put the image in one place: $(IMAGE_BASE64) in the body, or binaryTensor")
        if ("$(TENSOR_SIZE)" in self.body) != (self.binary_tensor is not None):
            raise ValueError('binaryTensor and "binary_data_size": $(TENSOR_SIZE) in the body go together')
        return self

    @property
    def asks(self) -> bool:
        """Whether it carries a question of a conversation, and not a frame."""
        return any(f"$({name})" in self.body for name in _OF_A_QUESTION)


class ReplyStream(Spec):
    field: ReplyPath | None = None
    """Where each event or line has its piece of the text, such as message.content. The default is all of
    it, for a stream of plain text."""
    output_tokens: ReplyPath = "usage.completion_tokens"
    """Where one of them counts the reply's tokens. If none does, chunks are counted."""
    input_tokens: ReplyPath = "usage.prompt_tokens"
    """Likewise for the request's tokens."""
    end_when: list[Condition] | None = Field(default=None, min_length=1, max_length=16)
    """Conditions that all hold in the event that ends a whole reply. A stream without it was cut short."""


def check_distinct(headers: list[Header]) -> None:
    names = [header.name.lower() for header in headers]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two headers are named {repeated[0]}")


class Http(Spec):
    rules = (at_most_one("multipart", "template"),)

    path: Annotated[Target | None, checked_by(check_placeholders)] = None
    """With any query. It may hold $(SESSION) and $(FRAME). The default is an endpoint's path, or /."""
    method: Literal["POST", "PUT"] = "POST"
    """The requests' method."""
    headers: list[Header] | None = Field(default=None, max_length=32)
    """They add to the usual ones, or replace them."""
    multipart: Multipart | None = None
    """Sends a form. Without it or a template, the body is the JPEG itself."""
    template: RequestTemplate | None = None
    """Sends a body of your own."""
    stream: ReplyStream | None = None
    """Times a reply that comes in parts, as server-sent events, NDJSON or plain text."""
    server_timing: Token | None = None
    """The metric of Server-Timing that is the processing time. The default is total, or the only one."""
    max_connections: int = Field(default=32, ge=1, le=64)
    """For each user. A frame in flight takes a connection, so this also bounds a user's tokens."""

    @model_validator(mode="after")
    def _headers_are_distinct(self) -> Self:
        check_distinct(self.headers or [])
        if self.multipart and any(header.name.lower() == "content-type" for header in self.headers or ()):
            raise ValueError("multipart sets Content-Type; leave that header out")
        return self
