"""Plain grey JPEGs for probes, made without an image library."""

import struct

from cloudletbench.traces.jpeg import jpeg_size

_MOST_PIXELS = 2**20
"""Keeps a probe within TCP's first window."""


def blank_jpeg(width: int = 8, height: int = 8) -> bytes:
    def segment(marker: int, content: bytes) -> bytes:
        return struct.pack("!BBH", 0xFF, marker, len(content) + 2) + content

    # Each table has one code, 0, for "no change" and "end of block". So a block is two zero bits.
    only_zero = b"\x01" + bytes(16)
    bits = 2 * 6 * -(-width // 16) * -(-height // 16)
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
            segment(0xDB, b"\0" + b"\x01" * 64),
            segment(0xC0, struct.pack("!BHHB", 8, height, width, 3) + b"\x01\x22\0\x02\x11\0\x03\x11\0"),
            segment(0xC4, b"\x00" + only_zero + b"\x10" + only_zero),
            segment(0xDA, b"\x03\x01\0\x02\0\x03\0\0\x3f\0"),
            bytes(bits // 8) + (b"\x0f" if bits % 8 else b""),
            b"\xff\xd9",
        ]
    )


def blank_like(jpeg: bytes | memoryview) -> bytes:
    """Of the same size, since an application may break on another. Large sizes are halved."""
    width, height = jpeg_size(jpeg) or (0, 0)
    while width * height > _MOST_PIXELS:
        width, height = width // 2, height // 2
    return blank_jpeg(width or 8, height or 8)
