"""What users, probes and clock readings ask of a connection to a backend."""

import math
from typing import NamedTuple, Protocol

from cloudletbench.results.samples import Feedback, FrameOutcome

Message = tuple[bytes, bytes | memoryview]
"""A head and the image that follows it, apart, so that the image is copied only as it is sent."""


class Refusal(ConnectionError):
    """The backend is up, and finds fault with what it was sent. Waiting for long will not mend that."""


class Reply(NamedTuple):
    frame_id: int
    outcome: FrameOutcome
    size: int
    """Bytes of the message."""
    feedback: Feedback
    step: int | None
    """How many steps the backend holds complete, if it says."""
    received_at: float
    """Unix time by the backend's clock, or NaN. It is 0 where `sent_at` is only a duration."""
    sent_at: float
    cpu_seconds: float = math.nan
    """What the backend spent on the frame, if it says."""
    score: float = math.nan
    """How right the answer was, from 0 to 1, if the backend says."""
    content: bytes | str = b""
    """What the backend said or, for a lost frame, what went wrong."""


class Listener(Protocol):
    def on_reply(self, reply: Reply, at: float) -> None:
        """`at` is the time of arrival on the shard's timers, read before any parsing."""

    def on_closed(self) -> None:
        """The backend or the network ended the connection."""


class Connection(Protocol):
    tokens: int | None
    """How many frames the backend allows in flight, if it says."""

    def encode(self, frame_id: int, jpeg: bytes | memoryview) -> Message: ...

    def encode_probe(self, frame_id: int, *, request_bytes: int, reply_bytes: int) -> Message:
        """A blank image, padded. Only built-in backends answer at once, and pad their reply as asked."""

    def send(self, message: Message) -> None: ...

    def close(self) -> None:
        """The listener hears nothing more."""
