"""What can be told of a JPEG without an image library."""

import struct

from cloudletbench.limits import check_pixels

JPEG_START = b"\xff\xd8\xff"
_START_OF_FRAME = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}


def jpeg_size(jpeg: bytes | memoryview) -> tuple[int, int] | None:
    """Its width and height, if its header gives them."""
    at = 2
    while at + 9 <= len(jpeg) and jpeg[at] == 0xFF:
        if jpeg[at + 1] in _START_OF_FRAME:
            height, width = struct.unpack_from("!HH", jpeg, at + 5)
            return width, height
        at += 1 if jpeg[at + 1] == 0xFF else 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return None


def check_jpeg_pixels(name: object, jpeg: bytes | memoryview) -> None:
    if size := jpeg_size(jpeg):
        check_pixels(name, *size)
