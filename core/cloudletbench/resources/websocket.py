"""The messages that carry frames to a WebSocket service, and which of its messages answer them."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from cloudletbench.resources.base import Spec, checked_by
from cloudletbench.resources.feedback import Condition, ReplyPath
from cloudletbench.resources.http import (
    Header,
    RequestTemplate,
    Target,
    Token,
    check_distinct,
    check_placeholders,
)

_OF_THE_HANDSHAKE = re.compile(r"upgrade|connection|sec-websocket-.*", re.IGNORECASE)


def _check_before_frames(text: str) -> None:
    check_placeholders(text, ("SESSION",))


class WebSocket(Spec):
    path: Annotated[Target | None, checked_by(_check_before_frames)] = None
    """With any query. It may hold $(SESSION). The default is an endpoint's path, or /."""
    headers: list[Header] | None = Field(default=None, max_length=32)
    """They are sent with the handshake."""
    subprotocol: Token | None = None
    """Offered in the handshake, as Sec-WebSocket-Protocol."""
    first_message: (
        Annotated[str, StringConstraints(min_length=1, max_length=65536), checked_by(_check_before_frames)]
        | None
    ) = None
    """Text that is sent once, before any frame, such as settings. It may hold $(SESSION)."""
    template: RequestTemplate | None = None
    """Sends each frame as a text message of your own. Without it, the JPEG is a binary message."""
    id_field: ReplyPath | None = None
    """Where a reply repeats the $(FRAME) of the template. Without it, replies are matched in order."""
    reply_when: list[Condition] | None = Field(default=None, min_length=1, max_length=16)
    """Conditions that all hold in a message that answers a frame. Other messages are passed over, unless
    they are errors."""

    @model_validator(mode="after")
    def _headers_fit_a_handshake(self) -> Self:
        check_distinct(self.headers or [])
        for header in self.headers or ():
            if header.name.lower() == "sec-websocket-protocol":
                if self.subprotocol:
                    raise ValueError(f"give either subprotocol or the header {header.name}")
            elif _OF_THE_HANDSHAKE.fullmatch(header.name):
                raise ValueError(f"the handshake sets {header.name}; leave that header out")
            _check_before_frames(header.value or "")
        return self

    @model_validator(mode="after")
    def _template_fits_a_message(self) -> Self:
        if self.template and self.template.asks:
            raise ValueError("a WebSocket carries frames only; conversations need protocol.openai or http")
        if self.template and self.template.binary_tensor:
            raise ValueError("binaryTensor is for HTTP; put $(IMAGE_BASE64) in the body")
        if self.id_field and not (self.template and "$(FRAME)" in self.template.body):
            raise ValueError("idField needs a template that sends $(FRAME), for the replies to repeat")
        if "[*]" in (self.id_field or ""):
            raise ValueError("an id is one value, so idField cannot have [*]")
        return self
