"""Probes that the tap answers itself."""

from cloudletbench.wire.framing import TooLarge
from cloudletbench.wire.limits import MAX_PADDING_BYTES
from cloudletbench.wire.tap import NOTE, NOTE_MARK, PROBE, PROBE_GREETING, PROBE_REPLY
from cloudletbench_emulator.transports.base import Message
from cloudletbench_emulator.transports.transport import Transport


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
            if len(buffer) < (size := PROBE_REPLY.size + padding):
                return
            del buffer[:size]
            self._keep_note(NOTE.pack(NOTE_MARK, frame_id, received_at, sent_at))
            self.answer(frame_id, b"", size)
