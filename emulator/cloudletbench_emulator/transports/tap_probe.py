"""Probes that the tap answers itself."""

from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.wire.framing import TooLarge
from cloudletbench.wire.limits import MAX_PADDING_BYTES
from cloudletbench.wire.tap import PROBE, PROBE_GREETING, PROBE_REPLY, TAP_LOAD
from cloudletbench_emulator.transports.base import Message, Reply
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
            if len(buffer) < (size := PROBE_REPLY.size + TAP_LOAD.size + padding):
                return
            load = bytes(buffer[PROBE_REPLY.size : size - padding])
            del buffer[:size]
            if self._listener is not None:
                reply = Reply(
                    frame_id, FrameOutcome.ANSWERED, size, Feedback.NONE, None, received_at, sent_at
                )
                self._listener.on_reply(reply._replace(content=load), self._arrived)
