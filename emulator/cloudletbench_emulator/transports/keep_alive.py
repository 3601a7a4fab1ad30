"""Whether a backend closed a kept-alive connection as idle, or died on a frame."""

import socket
import struct
import sys
from collections import deque
from collections.abc import Callable

_BYTES_ACKED = struct.Struct("120xQ")
"""tcpi_bytes_acked in Linux's struct tcp_info."""
_EARLY, _LATE = 0.003, 0.03
"""How far from its usual time a server's timer may be seen to end a connection, in seconds."""
_REMEMBERED = 7


class IdleTimeout:
    """How long one backend lets connections idle, learnt from those that it closed."""

    def __init__(self) -> None:
        self._lifetimes: deque[float] = deque(maxlen=_REMEMBERED)

    def observe(self, idle_seconds: float) -> None:
        self._lifetimes.append(idle_seconds)

    def explains(self, idle_seconds: float) -> bool:
        """Most must agree, since a worker that crashes also closes idle connections, of any age."""
        alike = sum(-_EARLY <= idle_seconds - seen <= _LATE for seen in self._lifetimes)
        return alike >= 2 and 2 * alike >= len(self._lifetimes)


class KeepAlive:
    """Tells a kept-alive connection that was closed as idle from one on which the backend died on a frame.

    The two look alike when the close crosses the frame on its way. Only the first allows sending it again.
    """

    def __init__(
        self, sock: socket.socket, timeout: IdleTimeout, now: Callable[[], float], round_trip: float
    ) -> None:
        self._socket, self._timeout, self._now, self._round_trip = sock, timeout, now, round_trip
        self._idle_since: float | None = None
        self._sent_at = self._sent_bytes = 0.0
        self._acknowledged: int | None = None
        self.awaits_reply = False
        self.has_heard = False
        """Whether any data has come since the frame was sent."""

    def on_sent(self, size: int) -> None:
        self._sent_at, self._sent_bytes = self._now(), size
        self.awaits_reply, self.has_heard = True, False
        self._acknowledged = _bytes_acknowledged(self._socket)

    def on_reply(self, at: float) -> None:
        self._idle_since, self.awaits_reply = at, False

    def was_idle(self, *, is_reset: bool = False, is_announced: bool = False) -> bool:
        """Call it as the backend ends the connection.

        `is_announced` is whether what came since the frame only says that the connection has timed out.
        """
        if self._idle_since is None or (self.awaits_reply and self.has_heard and not is_announced):
            return False
        now = self._now()
        if not self.awaits_reply or self._has_missed_frame(is_reset):
            self._timeout.observe(now - self._idle_since)
            return True
        # The frame reached the backend's kernel, or a proxy, in the instant in which the timer ran out.
        is_prompt = now - self._sent_at <= self._round_trip + _LATE
        return is_prompt and self._timeout.explains(now - self._idle_since)

    def _has_missed_frame(self, is_reset: bool) -> bool:
        """TCP's FIN acknowledges all that came before it. A reset does not, but two full segments are."""
        if not self._acknowledged or _bytes_acknowledged(self._socket) != self._acknowledged:
            return False
        return not is_reset or self._sent_bytes > 2 * self._socket.getsockopt(
            socket.IPPROTO_TCP, socket.TCP_MAXSEG
        )


def _bytes_acknowledged(sock: socket.socket) -> int | None:
    """By the peer, in the connection's life. None where the system does not say."""
    if sys.platform != "linux":
        return None
    try:
        info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_ACKED.size)
        acknowledged: int = _BYTES_ACKED.unpack(info)[0]
    except (OSError, struct.error):
        return None
    return acknowledged
