"""Undoes what HTTP's Content-Encoding and charset say was done to a body."""

import email.message
import functools
import zlib
from typing import NamedTuple

import webencodings

from cloudletbench.wire.content import Unreadable
from cloudletbench.wire.framing import TooLarge
from cloudletbench.wire.limits import MAX_MESSAGE_BYTES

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
