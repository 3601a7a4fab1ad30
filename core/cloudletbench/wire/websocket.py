"""Whole messages out of picows' frames."""

from picows import WSCloseCode, WSFrame, WSMsgType, WSTransport

from cloudletbench.wire.framing import MAX_MESSAGE_BYTES

FILE_LIMIT_HEADER = "Cloudletbench-Open-Files-Limit"
"""With it, a built-in backend refuses a handshake for want of open files, which is no miss of its own."""

_BINARY = WSMsgType.BINARY
_DATA = (_BINARY, WSMsgType.TEXT, WSMsgType.CONTINUATION)


class Reassembler:
    __slots__ = ("_parts",)

    def __init__(self) -> None:
        self._parts = bytearray()

    def feed(self, transport: WSTransport, frame: WSFrame) -> bytes | None:
        """The message that this frame completes, if any. Answers a request to close."""
        kind = frame.msg_type
        if kind is _BINARY and frame.fin:
            return frame.get_payload_as_bytes()
        if kind is WSMsgType.CLOSE:
            transport.send_close(WSCloseCode.OK)
            transport.disconnect()
        elif kind in _DATA:
            self._parts += frame.get_payload_as_memoryview()
            if len(self._parts) > MAX_MESSAGE_BYTES:
                self._parts = bytearray()
                transport.send_close(WSCloseCode.MESSAGE_TOO_BIG)
                transport.disconnect(graceful=False)
            elif frame.fin:
                message, self._parts = bytes(self._parts), bytearray()
                return message
        return None
