"""HTTP/1.1 messages out of a byte stream, parsed by llhttp, and their bodies unpacked and decoded."""

import email.message
import functools
import re
import zlib
from typing import NamedTuple

import httptools
import msgspec
import webencodings
from msgspec.structs import replace

from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.framing import (
    MAX_HEAD_BYTES,
    MAX_HEADERS,
    MAX_MESSAGE_BYTES,
    Piece,
    ProtocolError,
    TooLarge,
)

_ARROW_CODECS = {b"gzip": "gzip", b"x-gzip": "gzip", b"br": "brotli", b"zstd": "zstd"}
_MOST_CODINGS = 5


class ContentType(NamedTuple):
    is_json: bool
    charset: webencodings.Encoding | None
    """None for UTF-8, and for one that browsers do not know."""


@functools.lru_cache(maxsize=64)
def parse_content_type(header: bytes) -> ContentType:
    message = email.message.Message()
    message["Content-Type"] = header.decode("ascii", "replace")
    charset = webencodings.lookup(message.get_content_charset(""))
    is_json = message.get_content_type().endswith(("/json", "+json"))
    return ContentType(is_json, None if charset is webencodings.UTF8 else charset)


def decoded(body: bytes, charset: webencodings.Encoding) -> str:
    """As in a browser, where a byte order mark outranks the charset."""
    return webencodings.decode(body, charset)[0]


def decompressed(body: bytes, content_encoding: bytes) -> bytes:
    """Raises Unreadable. Clients pass over an unknown coding, such as the common mistake `utf-8`."""
    codings = [coding.strip() for coding in content_encoding.lower().split(b",")]
    if len(codings) > _MOST_CODINGS:
        raise Unreadable(f"it has over {_MOST_CODINGS} content codings")
    for coding in reversed(codings):
        try:
            if coding == b"deflate":
                body = _inflated(body)
            elif coding in _ARROW_CODECS:
                body = _by_arrow(body, _ARROW_CODECS[coding])
        except (OSError, zlib.error) as error:
            raise Unreadable(f"it is not valid {coding.decode()} ({error})") from None
        if len(body) > MAX_MESSAGE_BYTES:
            raise Unreadable(str(TooLarge("what it unpacks to")))
    return body


def grpc_payload(message: Piece, grpc_encoding: bytes) -> bytes:
    """Unpacked. Raises Unreadable."""
    if not message.kind:
        return message.payload
    if grpc_encoding not in (b"gzip", b"deflate"):
        raise Unreadable("it is compressed, and neither by gzip nor by deflate")
    return decompressed(message.payload, grpc_encoding)


def _by_arrow(body: bytes, codec: str) -> bytes:
    import pyarrow as pa  # Late, since a tap has little memory, and unpacks nothing.

    with pa.CompressedInputStream(pa.BufferReader(body), codec) as stream:
        whole: bytes = stream.read(MAX_MESSAGE_BYTES + 1)
    return whole


def _inflated(body: bytes) -> bytes:
    # RFC 9110 asks for zlib's wrapping, and notes that some servers leave it out.
    is_wrapped = body[:1] and body[0] & 0x0F == zlib.DEFLATED
    inflater = zlib.decompressobj(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS)
    whole = inflater.decompress(body, MAX_MESSAGE_BYTES + 1)
    if not inflater.eof and len(whole) <= MAX_MESSAGE_BYTES:
        raise zlib.error("it is cut short")
    return whole


_LENGTH = re.compile(rb"^content-length:([^\n]*)\n?", re.IGNORECASE | re.MULTILINE)
_HEAD_END = re.compile(rb"^\r?\n", re.MULTILINE)


class HttpMessage(msgspec.Struct, gc=False):
    status: int = 0
    """0 in a request."""
    headers: dict[bytes, bytes] = {}
    """By names in lower case. Trailers are among them."""
    body: bytes = b""
    keeps_alive: bool = False
    size: int = 0
    """What arrived since the message before."""
    is_json: bool = False
    """Whether a response says so."""
    charset: webencodings.Encoding | None = None
    """Of a response."""

    def content(self) -> bytes | str:
        """The body, unpacked, and without any binary tensors that follow its JSON. Raises Unreadable."""
        headers, body = self.headers, self.body
        if body and (codings := headers.get(b"content-encoding")):
            body = decompressed(body, codings)
        if (
            (length := headers.get(b"inference-header-content-length"))
            and length.isdigit()
            and len(length) < 12
        ):
            body = body[: int(length)]
        return decoded(body, self.charset) if self.charset else body


_MOST_KNOWN_HEADS, _LONGEST_KNOWN_HEAD = 1024, 1024
_known_heads: dict[bytes, HttpMessage] = {}
"""Responses that have been parsed, without their bodies, by the bytes of their heads.

Most servers repeat a head until its date or length changes, and parsing one calls back for every header.
"""


class HttpReader:
    def __init__(self, *, of_responses: bool) -> None:
        self._of_responses = of_responses
        self._complete: list[HttpMessage] = []
        self._size = 0
        self._head: list[bytes] = []
        """What came of a head that is not yet whole."""
        self._start_parser()

    def _start_parser(self) -> None:
        kind = httptools.HttpResponseParser if self._of_responses else httptools.HttpRequestParser
        self._parser = kind(self)
        if self._of_responses:  # What is strict in llhttp guards servers. Common clients let these pass.
            self._parser.set_dangerous_leniencies(
                lenient_headers=True,
                lenient_chunked_length=True,
                lenient_optional_cr_before_lf=True,
                lenient_spaces_after_chunk_size=True,
            )
        self._message = HttpMessage()
        self._parts: list[bytes] = []
        self._header_count = self._announced = 0
        self._has_head = False
        self._awaits_response = self._of_responses
        """The parser is between two of them."""
        self._fault: ProtocolError | None = None

    def feed(self, data: bytes) -> list[HttpMessage]:
        """The messages that this completes, which may share their headers. Raises ProtocolError."""
        if not self._awaits_response or self._size:
            return self._read(data)
        head, blank_line, body = data.partition(b"\r\n\r\n")
        if (known := _known_heads.get(head)) and blank_line and known.size == len(data):
            return [replace(known, body=body)]
        messages = self._read(data)
        if len(messages) == 1 and self._awaits_response and blank_line:
            _remember(head, body, messages[0])
        return messages

    def _read(self, data: bytes) -> list[HttpMessage]:
        self._size += len(data)
        if self._size > MAX_MESSAGE_BYTES:
            raise TooLarge
        if not self._has_head:
            self._head.append(data)
        if self._fault is None:
            self._parse(data)
        if self._fault is not None:
            self._mend(self._fault)
        if self._has_head or not self._size:
            self._head.clear()
        if self._announced > MAX_MESSAGE_BYTES:
            raise TooLarge(f"a message of {self._announced:,} bytes")
        if self._size > MAX_HEAD_BYTES and not self._has_head:
            raise TooLarge("the head of a message", MAX_HEAD_BYTES)
        complete, self._complete = self._complete, []
        return complete

    def _parse(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._awaits_response = False
            if self._complete and not 100 <= self._complete[-1].status < 200:
                self._complete[-1].keeps_alive = False  # It is only rubbish after a whole message.
            else:
                self._fault = ProtocolError(f"it is not HTTP/1.1 ({error.__context__ or error})")

    def _mend(self, fault: ProtocolError) -> None:
        """RFC 9110 lets a client take a Content-Length that is repeated, which llhttp refuses."""
        response = b"".join(self._head)
        first = _LENGTH.search(response)
        if not (self._of_responses and "Content-Length" in str(fault) and first):
            raise fault
        if not (head_end := _HEAD_END.search(response, first.start())):
            self._head = [response]
            return
        start, end = first.start(), head_end.start()
        before, lines, after = response[:start], response[start:end], response[end:]
        lengths = {part.strip() for line in _LENGTH.findall(lines) for part in line.split(b",")}
        if len(lengths) > 1:
            raise ProtocolError("it states several lengths")
        self._start_parser()
        self._size = len(response)
        self._parse(b"%bContent-Length: %b\r\n%b%b" % (before, lengths.pop(), _LENGTH.sub(b"", lines), after))
        if self._fault is not None:
            raise self._fault

    def body_so_far(self, skipped: int) -> tuple[HttpMessage, list[bytes]] | None:
        """The head of a message that is under way, and the pieces of its body but for the first few."""
        return (self._message, self._parts[skipped:]) if self._has_head else None

    def end(self) -> HttpMessage | None:
        """The response that the stream's orderly end completes, because it states no length."""
        if not self._has_head or self._message.headers.keys() & {b"content-length", b"transfer-encoding"}:
            return None
        self.on_message_complete()
        return self._complete.pop()

    def on_message_begin(self) -> None:
        self._awaits_response = False

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_count += 1
        if self._header_count > MAX_HEADERS:
            raise ProtocolError(f"a message has over {MAX_HEADERS:,} headers")
        headers, name, value = self._message.headers, name.lower(), value.strip()
        headers[name] = headers[name] + b", " + value if name in headers else value

    def on_headers_complete(self) -> None:
        self._has_head = True
        # llhttp has checked that it is a number.
        self._announced = int(self._message.headers.get(b"content-length", b"").lstrip(b"0") or 0)
        self._message.keeps_alive = self._parser.should_keep_alive()
        if isinstance(self._parser, httptools.HttpResponseParser):
            message = self._message
            message.status = self._parser.get_status_code()
            message.is_json, message.charset = parse_content_type(message.headers.get(b"content-type", b""))

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        message, self._message = self._message, HttpMessage()
        message.body, message.size = b"".join(self._parts), self._size
        self._parts, self._has_head = [], False
        self._size = self._header_count = self._announced = 0
        if self._of_responses:
            self._awaits_response = message.keeps_alive
        self._complete.append(message)


def _remember(head: bytes, body: bytes, response: HttpMessage) -> None:
    """Only where the head alone says that the response ends with that body."""
    headers = response.headers
    is_delimited = headers.get(b"content-length") == b"%d" % len(body) and b"transfer-encoding" not in headers
    if is_delimited and response.body == body and len(head) <= _LONGEST_KNOWN_HEAD:
        if len(_known_heads) == _MOST_KNOWN_HEADS:
            _known_heads.clear()
        _known_heads[head] = replace(response, body=b"")
