"""Time as users and modelled links see it, so that they run the same on a real and a virtual clock."""

import asyncio
import ctypes
import heapq
import itertools
import math
import os
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from cloudletbench.results.shard import ClockReading

Callback = Callable[[float], None]
"""Gets the time for which it was set. The real time may be later."""


class Timers(Protocol):
    def now(self) -> float:
        """Seconds on a monotonic clock. Its zero is arbitrary."""

    def call_at(self, when: float, callback: Callback) -> None:
        """Never early, and in order of `when`, then of the calls. There is no cancelling: ignore the call."""


class VirtualTimers:
    def __init__(self) -> None:
        self._now = 0.0
        self._due: list[tuple[float, int, Callback]] = []
        self._order = itertools.count()

    def now(self) -> float:
        return self._now

    def call_at(self, when: float, callback: Callback) -> None:
        heapq.heappush(self._due, (when, next(self._order), callback))

    def run(self) -> None:
        """Until no timer is left."""
        while self._due:
            when, _, callback = heapq.heappop(self._due)
            self._now = max(self._now, when)
            callback(when)


# Timers that follow each other closer than this share a wake-up, which costs as much as sending a frame.
_WAKE_SPACING_SECONDS = 0.0005


class RealTimers:
    """On the monotonic clock. They are finer than the event loop's, which round to a millisecond."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.now = time.monotonic
        self._on_error = on_error
        self._due: list[tuple[float, int, Callback]] = []
        self._order = itertools.count()
        self._wake_at = math.inf
        self._alarm = _TimerFd(self._wake) if sys.platform == "linux" else _LoopAlarm(self._wake)

    def call_at(self, when: float, callback: Callback) -> None:
        heapq.heappush(self._due, (when, next(self._order), callback))
        if when < self._wake_at:
            self._wake_at = when
            self._alarm.set(when)

    def close(self) -> None:
        self._wake_at = -math.inf
        self._alarm.close()

    def _wake(self) -> None:
        self._wake_at = -math.inf  # What the callbacks add needs no alarm of its own.
        due, now = self._due, self.now()
        try:
            while due and due[0][0] <= now:
                when, _, callback = heapq.heappop(due)
                callback(when)
        except Exception as error:  # The loop would only log it, and a user would stand still.
            self._on_error(error)
        self._wake_at = due[0][0] if due else math.inf
        self._alarm.set(max(self._wake_at, now + _WAKE_SPACING_SECONDS))


class _TimerFd:
    _ABSOLUTE = 1

    def __init__(self, wake: Callable[[], None]) -> None:
        # PyDLL keeps the GIL, which another thread could otherwise take at every call.
        libc = ctypes.PyDLL(None, use_errno=True)
        self._fd = libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_NONBLOCK | os.O_CLOEXEC)
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), "timerfd_create")
        self._set_time = libc.timerfd_settime
        self._itimerspec = (ctypes.c_long * 4)()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._fd, wake)

    def set(self, when: float) -> None:
        # Setting also clears the descriptor, so it is never read. Zero disarms it.
        nanoseconds = 0 if when == math.inf else max(1, math.ceil(when * 1e9))
        self._itimerspec[2], self._itimerspec[3] = divmod(nanoseconds, 10**9)
        self._set_time(self._fd, self._ABSOLUTE, self._itimerspec, None)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        os.close(self._fd)


class _LoopAlarm:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._handle: asyncio.TimerHandle | None = None

    def set(self, when: float) -> None:
        self.close()
        if when != math.inf:
            self._handle = asyncio.get_running_loop().call_later(when - time.monotonic(), self._wake)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.cancel()


_STORE_ROUNDS = 8
# Unix time in a double has steps of a quarter of a microsecond.
_RESOLUTION_SECONDS = 1e-6


class Offset(NamedTuple):
    """How a backend's or the store's clock stands to this one, by NTP's arithmetic."""

    at: float
    seconds: float
    """The other clock less the shard's."""
    error: float

    def from_start(self, zero: float) -> ClockReading:
        return ClockReading(at=self.at - zero, offset=self.seconds + zero, error=self.error)


def offset_of(sent: float, received_there: float, sent_there: float, answered: float) -> Offset:
    """Neither way can take less than no time, so half of the time on the way bounds the error."""
    on_the_way = (answered - sent) - (sent_there - received_there)
    seconds = ((received_there - sent) + (sent_there - answered)) / 2
    # It is negative where the backend's timestamps are coarse, and is then a measure of that.
    return Offset((sent + answered) / 2, seconds, abs(on_the_way) / 2 + _RESOLUTION_SECONDS)


def read_store_clock(store_time: Callable[[], float], now: Callable[[], float]) -> Offset:
    readings = []
    for _ in range(_STORE_ROUNDS):
        sent, there = now(), store_time()
        readings.append(offset_of(sent, there, there, now()))
    return min(readings, key=lambda reading: reading.error)
