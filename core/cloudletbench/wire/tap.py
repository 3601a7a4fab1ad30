"""What the tap and the emulator tell each other.

Just before a reply, the tap sends a note with the frame's times, in a form that the protocol has room for. A
connection that opens with PROBE_GREETING is answered by the tap itself, and never reaches the application.
"""

import struct

NOTE = struct.Struct("!3sqdd")
"""NOTE_MARK, the frame's id, and when the tap had the frame and its reply, in Unix time."""
NOTE_MARK = b"\xfa\x7f\x18"
"""To protobuf, an unknown field 2047 of 24 bytes."""
NOTE_HEADER = b"cloudletbench-tap"
"""In HTTP, and as a key in the legacy protocol. Its value is the note in hexadecimal."""
NOTE_FRAME_TYPE = 0xF7
"""In HTTP/2, where a frame of an unknown type is passed over, and escapes flow control."""
CLOCK_ID = 0
"""In plain gRPC, whose messages the tap cannot read, a note of this id only tells when a reply was whole."""

PROBE_GREETING = b"\x7fcloudletbench-probe\n"
PROBE = struct.Struct("!qII")
"""A frame id, the bytes of padding that follow, and those wanted in the reply."""
PROBE_REPLY = struct.Struct("!qIdd")
"""The frame id, the bytes of padding that follow TAP_LOAD, and the two times."""
TAP_LOAD = struct.Struct("!dd")
"""The seconds for which the tap has so far stood still, and been busy."""

RELAY_GREETING = b"\x7e"
"""After this byte, the tap relays a connection as it is, whatever it carries."""


def message_id(stream: int, place: int) -> int:
    """In plain gRPC, a note names a request by its stream and its place there, from 1."""
    return stream << 32 | place


def note_from_hex(text: str) -> bytes | None:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return None
