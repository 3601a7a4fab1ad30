"""HTTP/1.1 messages out of a byte stream, parsed by llhttp."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import httptools

from cloudletbench.wire.framing import Garbled, TooLarge
from cloudletbench.wire.limits import MAX_HEAD_BYTES, MAX_HEADERS, MAX_MESSAGE_BYTES


@dataclass(slots=True)
class HttpMessage:
    status: int = 0
    """0 in a request."""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    """By names in lower case. Trailers are among them."""
    body: bytes = b""
    keeps_alive: bool = False
    size: int = 0
    """What arrived since the message before."""

    @property
    def content(self) -> bytes:
        """The body, without any binary tensors that follow its JSON."""
        length = self.headers.get(b"inference-header-content-length", b"")
        return self.body[: int(length)] if length.isdigit() and len(length) < 12 else self.body


class HttpReader:
    def __init__(self, *, of_responses: bool) -> None:
        self._parser = (httptools.HttpResponseParser if of_responses else httptools.HttpRequestParser)(self)
        self._message = HttpMessage()
        self._parts: list[bytes] = []
        self._complete: list[HttpMessage] = []
        self._size = self._header_count = self._announced = 0
        self._has_head = False

    def feed(self, data: bytes) -> Iterator[HttpMessage]:
        """Raises Garbled."""
        self._size += len(data)
        if self._size > MAX_MESSAGE_BYTES:
            raise TooLarge
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not self._complete:  # Or else it is only rubbish after a whole message.
                raise Garbled(f"it is not HTTP/1.1 ({error.__context__ or error})") from None
            self._complete[-1].keeps_alive = False
        if self._announced > MAX_MESSAGE_BYTES:
            raise TooLarge(f"a message of {self._announced:,} bytes")
        if self._size > MAX_HEAD_BYTES and not self._has_head:
            raise TooLarge("the head of a message", MAX_HEAD_BYTES)
        complete, self._complete = self._complete, []
        return iter(complete)

    def end(self) -> HttpMessage | None:
        """The response that the stream's orderly end completes, because it states no length."""
        if not self._has_head or self._message.headers.keys() & {b"content-length", b"transfer-encoding"}:
            return None
        self.on_message_complete()
        return self._complete.pop()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_count += 1
        if self._header_count > MAX_HEADERS:
            raise Garbled(f"a message has over {MAX_HEADERS:,} headers")
        headers, name, value = self._message.headers, name.lower(), value.strip()
        headers[name] = headers[name] + b", " + value if name in headers else value

    def on_headers_complete(self) -> None:
        self._has_head = True
        # llhttp has checked that it is a number.
        self._announced = int(self._message.headers.get(b"content-length", b"").lstrip(b"0") or 0)
        self._message.keeps_alive = self._parser.should_keep_alive()
        if isinstance(self._parser, httptools.HttpResponseParser):
            self._message.status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        message, self._message = self._message, HttpMessage()
        message.body, message.size = b"".join(self._parts), self._size
        self._parts, self._has_head = [], False
        self._size = self._header_count = self._announced = 0
        self._complete.append(message)
