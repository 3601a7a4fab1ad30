"""Matches replies that name no frame: each is for the oldest frame that has had none.

That is right only while the backend answers every frame. Once it skips one, each reply goes to the frame
before its own, and nothing in the replies shows it. So this class keeps watch:

- While a frame is overdue, later ones are held back. Its late reply thus cannot be taken for theirs, and if
  none comes, the connection ends.
- Where frames overlapped, replies may have been mismatched already. A backend that then falls silent is sent
  probes. One that is slow or hangs answers them late. One that answers each at once has skipped a frame.
"""

import math
import typing
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from cloudletbench_emulator.timers import Timers

T = TypeVar("T")
_In = TypeVar("_In", contravariant=True)

NO_FRAME = 0
"""The id of a probe, and of a message that answers nothing."""

# Shares of the frame timeout. Probing has to be over before the user gives up the last frame, and leaves.
_SILENCE_BEFORE_PROBES = 1 / 4
_LONGEST_ECHO = 1 / 32
_PAUSES = (0.15, 0, 0.1, 0, 0.15)
"""The silence after each echo. A slow backend's own replies do not keep time with such probes."""
_SILENCE_AFTER_TIMEOUT = 3 / 4

_ECHO_FACTOR, _ECHO_SLACK_SECONDS = 3, 0.05
"""A probe is answered at once if that takes at most this many of the fastest round trips, and the slack."""
_MISSES_IN_A_ROW = 2
"""A backend that skips frames may skip a probe too."""


class Owner(typing.Protocol[_In]):
    def write_probe(self) -> None: ...

    def deliver(self, frame_id: int, reply: _In) -> None: ...

    def hang_up(self, why: str) -> None: ...

    def on_mismatched(self) -> None:
        """Replies have been delivered for the wrong frames."""


class _Frame(NamedTuple):
    id: int
    began: float
    """When its timeout started, which is before a modelled link."""
    written: float


class InOrder(Generic[T]):
    def __init__(self, owner: Owner[T], timers: Timers, frame_timeout: float) -> None:
        self._owner, self._timers, self._timeout = owner, timers, frame_timeout
        self._unanswered: deque[_Frame] = deque()
        self._held: deque[tuple[int, float, Callable[[], None]]] = deque()
        self._withheld: list[T] | None = None
        """While probes are out: the replies since, which are the probes' own if a frame was skipped."""
        self._may_be_mismatched = False
        """Whether a reply has had several frames to choose from, since all were last answered."""
        self._probes_out = 0
        self._last_reply, self._fastest = -math.inf, math.inf
        self._is_watching = self._is_closed = False

    @property
    def awaits_reply(self) -> bool:
        return len(self._unanswered) > len(self._withheld or ())

    def send(self, frame_id: int, began: float, write: Callable[[], None]) -> None:
        self._held.append((frame_id, began, write))
        self._write_held()

    def take(self, reply: T) -> None:
        """Only while it `awaits_reply`."""
        self._last_reply = self._timers.now()
        if self._withheld is None:
            self._deliver(reply)
            self._write_held()
        else:
            self._withheld.append(reply)
            if len(self._withheld) > self._probes_out:
                self._stop_probing()

    def close(self) -> None:
        self._is_closed = True
        self._held.clear()

    def _deliver(self, reply: T) -> None:
        frame = self._unanswered.popleft()
        self._may_be_mismatched = bool(self._unanswered)
        self._fastest = min(self._fastest, self._last_reply - frame.written)
        self._probes_out -= frame.id == NO_FRAME
        self._owner.deliver(frame.id, reply)

    def _write_held(self) -> None:
        now, held, unanswered = self._timers.now(), self._held, self._unanswered
        while (
            held and not self._probes_out and not (unanswered and unanswered[0].began + self._timeout <= now)
        ):
            frame_id, began, write = held.popleft()
            # One that has timed out meanwhile is still sent if it is the newest, as after a slow link.
            if not held or began + self._timeout > now:
                unanswered.append(_Frame(frame_id, began, now))
                write()
        if unanswered and not self._is_watching and self._timeout < math.inf:
            self._watch(now)

    def _watch(self, _: float) -> None:
        """One timer for the connection, rather than one for each frame."""
        self._is_watching = bool(self._unanswered) and not self._is_closed
        if not self._is_watching:
            return
        now, oldest, timeout = self._timers.now(), self._unanswered[0], self._timeout
        silent_since = max(self._last_reply, oldest.written)
        probe_at = end_at = math.inf
        if self._withheld is None:
            end_at = max(silent_since, oldest.began + timeout) + _SILENCE_AFTER_TIMEOUT * timeout
            if self._may_be_mismatched and not self._probes_out:
                probe_at = silent_since + _SILENCE_BEFORE_PROBES * timeout
        if now >= end_at:
            self._owner.hang_up("a frame was never answered, so later replies could not be matched in order")
            return
        if now >= probe_at:
            self._withheld = []
            self._probe(self._withheld, 0, 0, now)
            probe_at = math.inf
        self._timers.call_at(min(probe_at, end_at, now + _SILENCE_BEFORE_PROBES * timeout), self._watch)

    def _probe(self, replies: list[T], echoes: int, misses: int, _: float) -> None:
        if replies is not self._withheld or self._is_closed:
            return
        if len(replies) != echoes:  # One came by itself.
            self._stop_probing()
            return
        if echoes == len(_PAUSES):
            self._owner.on_mismatched()
            return
        now = self._timers.now()
        self._unanswered.append(_Frame(NO_FRAME, now, now))
        self._probes_out += 1
        self._owner.write_probe()
        window = min(_LONGEST_ECHO * self._timeout, _ECHO_FACTOR * self._fastest + _ECHO_SLACK_SECONDS)
        self._timers.call_at(now + window, partial(self._count_echo, replies, echoes, misses))

    def _count_echo(self, replies: list[T], echoes: int, misses: int, at: float) -> None:
        if replies is not self._withheld or self._is_closed:
            return
        misses = misses + 1 if len(replies) == echoes else 0
        if len(replies) > echoes + 1 or misses == _MISSES_IN_A_ROW:
            self._stop_probing()
        else:
            pause = 0 if misses else _PAUSES[echoes] * self._timeout
            self._timers.call_at(at + pause, partial(self._probe, replies, len(replies), misses))

    def _stop_probing(self) -> None:
        replies, self._withheld = self._withheld, None
        for reply in replies or ():
            self._deliver(reply)
        self._write_held()
