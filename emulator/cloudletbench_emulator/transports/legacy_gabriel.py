"""Gabriel's first protocol: frames on one TCP connection, and results on another."""

from cloudletbench.wire.framing import U32, LegacySplitter, legacy_frame_id, legacy_result
from cloudletbench.wire.tap import NOTE_HEADER, note_from_hex
from cloudletbench_emulator.transports.base import Message, Transport

_NOTE_KEY = NOTE_HEADER.decode()


class LegacyGabriel(Transport):
    async def start(self) -> None:
        self._results = LegacySplitter(of_results=True)
        frames_port, results_port = self.route.address.ports
        await self.open_stream(lambda _: None, frames_port)
        await self.open_stream(self._on_data, results_port)

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message:
        header = b'{"frame_id":%d}' % frame_id
        return U32.pack(len(header)) + header + U32.pack(len(jpeg)), jpeg

    def _on_data(self, data: bytes) -> None:
        for piece in self._results.feed(data):
            header, content = legacy_result(piece)
            if _NOTE_KEY in header:
                self._keep_note(note_from_hex(str(header[_NOTE_KEY])))
            elif (frame_id := legacy_frame_id(header)) is not None:
                self.answer(frame_id, content, len(piece.raw))
