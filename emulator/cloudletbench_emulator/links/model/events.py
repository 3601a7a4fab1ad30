"""Packet events, kept off the real timers.

There are dozens to a frame, and nobody outside can see them. So they are worked off late, in batches, and a
real timer is set only for the earliest time at which a message could arrive.
"""

import heapq
import math
from abc import ABC, abstractmethod

from cloudletbench_emulator.timers import Callback, Timers


class Event(ABC):
    """It is its own node in the queue, a pairing heap, and so can be due only once at a time."""

    __slots__ = ("child", "order", "sibling", "when")

    when: float
    order: int
    child: "Event | None"
    sibling: "Event | None"

    @abstractmethod
    def happen(self) -> None: ...


class Source(ABC):
    """Of messages."""

    @abstractmethod
    def earliest_arrival(self, next_event: float) -> float:
        """Of a packet that completes a message and is sent at `next_event` or later."""

    @abstractmethod
    def hand_over(self, at: float) -> None:
        """Its oldest message has arrived."""


class Events:
    def __init__(self, timers: Timers, lookahead: float, *, is_shared: bool) -> None:
        """No event makes a packet arrive sooner than `lookahead` after it."""
        self.timers = timers
        self.now = -math.inf
        self._lookahead = lookahead
        self._is_shared = is_shared
        self._first: Event | None = None
        self._order = 0
        self._awaited = 0
        """How many sources have messages whose time of arrival is not known yet."""
        self._sources: list[Source] = []
        """Those, unless a group shares the events: then they are too many to ask, and share their timers."""
        self._possible_arrivals: list[float] = []
        self._arrived: list[Source] = []
        self._wake_at = self._woken_at = math.inf
        self._on_timer: Callback = self._wake

    def at(self, when: float, event: Event) -> None:
        self._order += 1
        event.when = when
        event.order = self._order
        event.sibling = None
        first = self._first
        if first is None or when < first.when:
            event.child = first
            self._first = event
        else:
            event.child = None
            event.sibling = first.child
            first.child = event

    def reserve_order(self) -> int:
        """Events of the same time happen in the order of the calls. This keeps a place for a later call."""
        self._order += 1
        return self._order

    def at_reserved(self, when: float, order: int, event: Event) -> None:
        event.when = when
        event.order = order
        event.child = event.sibling = None
        self._first = event if self._first is None else _merge(self._first, event)

    def advance(self, until: float) -> None:
        first = self._first
        while first is not None and first.when <= until:
            rest = first.child
            first.child = None
            self._first = rest if rest is None or rest.sibling is None else _merge_siblings(rest)
            self.now = first.when
            first.happen()
            first = self._first
        if until > self.now:
            self.now = until

    def wait_for(self, source: Source) -> None:
        self._awaited += 1
        if not self._is_shared:
            self._sources.append(source)

    def stop_waiting_for(self, source: Source) -> None:
        self._awaited -= 1
        if not self._is_shared:
            self._sources.remove(source)

    def may_complete_a_message(self, when: float) -> None:
        heapq.heappush(self._possible_arrivals, when)

    def complete_a_message(self, source: Source) -> None:
        """Whoever gets it may send at once, so it is not handed over in the middle of an event."""
        if self.now == self._woken_at:
            self._arrived.append(source)
        else:
            self.timers.call_at(self.now, source.hand_over)

    def set_timer(self) -> None:
        arrivals = self._possible_arrivals
        while arrivals and arrivals[0] <= self.now:
            heapq.heappop(arrivals)
        first = self._first
        if first is None or not self._awaited:
            return
        when = first.when + self._lookahead if self._is_shared else math.inf
        for source in self._sources:
            when = min(when, source.earliest_arrival(first.when))
        if arrivals and arrivals[0] < when:
            when = arrivals[0]
        if when < self._wake_at:
            self._wake_at = when
            self.timers.call_at(when, self._on_timer)

    def _wake(self, when: float) -> None:
        if when != self._wake_at:
            return
        self._wake_at, self._woken_at = math.inf, when
        self.advance(when)
        self._woken_at = math.inf
        self.set_timer()
        while self._arrived:
            self._arrived.pop(0).hand_over(when)


def _merge_siblings(first: Event) -> Event:
    """In pairs, and then those from the last to the first."""
    pairs: Event | None = None
    while True:
        second = first.sibling
        rest = None if second is None else second.sibling
        if second is not None:
            first = _merge(first, second)
        if rest is None:
            break
        first.sibling = pairs
        pairs, first = first, rest
    while pairs is not None:
        rest = pairs.sibling
        first = _merge(first, pairs)
        pairs = rest
    first.sibling = None
    return first


def _merge(one: Event, other: Event) -> Event:
    if other.when < one.when or (other.when == one.when and other.order < one.order):
        one.sibling = other.child
        other.child = one
        return other
    other.sibling = one.child
    one.child = other
    return one
