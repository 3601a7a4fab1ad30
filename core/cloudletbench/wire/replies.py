"""Tells the replies on a WebSocket or a gRPC stream from other messages, for the emulator and the tap."""

from typing import Self

from cloudletbench.resources.base import Spec
from cloudletbench.resources.feedback import Condition
from cloudletbench.resources.protocol import Protocol
from cloudletbench.resources.websocket import WebSocket
from cloudletbench.wire.content import Unreadable, parse_content, text_of
from cloudletbench.wire.feedback import ErrorReply, ReplyReader, all_of, as_text, found_at, parse_path

_MOST_DIGITS = 18


class ReplyRules(Spec):
    """What a tap needs to know of the protocol. It holds no credential."""

    id_field: str | None = None
    reply_when: list[Condition] | None = None
    error_when: list[Condition] | None = None
    has_first_message: bool = False

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        settings, grpc = protocol.websocket or WebSocket(), protocol.grpc
        return cls(
            id_field=grpc.reply_id_field if grpc else settings.id_field,
            reply_when=(grpc or settings).reply_when,
            error_when=protocol.error_when,
            has_first_message=bool(settings.first_message),
        )


class ReplyFilter:
    def __init__(self, rules: ReplyRules) -> None:
        self.rules = rules
        self._id_path = parse_path(rules.id_field)
        self._holds = all_of(rules.reply_when)
        self._reader = ReplyReader(Protocol(error_when=rules.error_when))

    def is_reply(self, message: bytes) -> bool:
        """An error is one too, since a service sends it in place of a result."""
        if self._holds is None:
            return True
        try:
            parsed = parse_content(message)
        except Unreadable:
            return True  # It may be a reply that is broken, and is then counted as one.
        values = parsed.values if parsed.is_one_value else [text_of(message).strip(), *parsed.values]
        return self._holds(values) or self.is_error(message)

    def is_error(self, message: bytes) -> bool:
        try:
            self._reader.read(message)
        except (ErrorReply, Unreadable) as error:
            return isinstance(error, ErrorReply)
        return False

    def id_in(self, message: bytes) -> str | None:
        """As text, so that 7, 7.0 and "7" are the same."""
        try:
            found = found_at(parse_content(message).values, self._id_path)
        except Unreadable:
            return None
        if not found or (value := found[-1]) is None:
            return None
        return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def frame_number(id_: str | None) -> int:
    """0, which no frame has, for an id that is no frame's number."""
    return int(id_) if id_ and id_.isdecimal() and len(id_) <= _MOST_DIGITS else 0
