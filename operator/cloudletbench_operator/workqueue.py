"""A queue of keys to look at again: each waits once, and is worked on by one worker at a time."""

import asyncio
import itertools
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0


class WorkQueue(Generic[K]):
    """Urgent keys come first, and otherwise those that have waited longest."""

    def __init__(self, is_urgent: Callable[[K], bool] = lambda _: False) -> None:
        self._is_urgent = is_urgent
        self._arrivals = itertools.count()
        self._ready: asyncio.PriorityQueue[tuple[bool, int, K]] = asyncio.PriorityQueue()
        self._wanted: set[K] = set()
        self._taken: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._backoff: dict[K, float] = {}

    def __len__(self) -> int:
        return len(self._wanted)

    def add(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._taken:
                self._line_up(key)

    async def take(self) -> K:
        _, _, key = await self._ready.get()
        self._wanted.remove(key)
        self._taken.add(key)
        return key

    def done(self, key: K, *, again_in: float | None = None) -> None:
        self._backoff.pop(key, None)
        self._release(key, again_in)

    def failed(self, key: K) -> None:
        self._backoff[key] = min(self._backoff.get(key, _FIRST_BACKOFF / 2) * 2, _LONGEST_BACKOFF)
        self._release(key, self._backoff[key])

    def _line_up(self, key: K) -> None:
        self._ready.put_nowait((not self._is_urgent(key), next(self._arrivals), key))

    def _release(self, key: K, again_in: float | None) -> None:
        self._taken.remove(key)
        if key in self._wanted:
            self._line_up(key)
        elif again_in is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(again_in, self.add, key)
