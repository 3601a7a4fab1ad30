"""What probes send: plain grey JPEGs, made without an image library, and the tap's own protocol."""

import struct

from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.blocks import jpeg_size
from cloudletbench.wire.framing import MAX_PADDING_BYTES, TooLarge
from cloudletbench.wire.tap import PROBE, PROBE_GREETING, PROBE_REPLY, TAP_LOAD
from cloudletbench_emulator.transports.base import Message, Reply, Transport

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


class TapProbe(Transport):
    async def start(self) -> None:
        self._buffer = bytearray()
        (await self.open_stream(self._on_data)).write(PROBE_GREETING)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        return PROBE.pack(frame_id, len(jpeg), 0), jpeg

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        return PROBE.pack(frame_id, request_bytes, reply_bytes), bytes(request_bytes)

    def _on_data(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= PROBE_REPLY.size:
            frame_id, padding, received_at, sent_at = PROBE_REPLY.unpack_from(buffer)
            if padding > MAX_PADDING_BYTES:
                raise TooLarge("the reply to a probe", MAX_PADDING_BYTES)
            if len(buffer) < (size := PROBE_REPLY.size + TAP_LOAD.size + padding):
                return
            load = bytes(buffer[PROBE_REPLY.size : size - padding])
            del buffer[:size]
            if self._listener is not None:
                times = {"received_at": received_at, "sent_at": sent_at}
                reply = Reply(frame_id, FrameOutcome.ANSWERED, size, content=load, **times)
                self._listener.on_reply(reply, self._arrived)
