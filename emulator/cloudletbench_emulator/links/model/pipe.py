"""One direction of one user's link, packet by packet, by netem's rules."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

from cloudletbench.resources.link_conditions import (
    BURST_SECONDS,
    HEADER_BYTES,
    PACKET_BYTES,
    SEGMENT_BYTES,
    UNLIMITED,
    Conditions,
    Speed,
    Traces,
    TraceSource,
)
from cloudletbench_emulator.timers import Timers


class Events:
    """Packet events, kept off the real timers.

    There are dozens to a frame, and nobody outside can see them. So they are worked off late, in batches, and
    a real timer is set only for the earliest time at which a message could arrive.
    """

    def __init__(self, timers: Timers, lookahead: float) -> None:
        """No event makes a packet arrive sooner than `lookahead` after it."""
        self.timers = timers
        self.now = -math.inf
        self.awaited = 0
        """Messages whose time of arrival is not known yet."""
        self._lookahead = lookahead
        self._due: list[tuple[float, int, Callable[[Any], None], Any]] = []
        self._order = itertools.count()
        self._possible_arrivals: list[float] = []
        self._wake_at = math.inf

    def at(self, when: float, handler: Callable[[Any], None], argument: Any = None) -> None:
        heapq.heappush(self._due, (when, next(self._order), handler, argument))

    def may_complete_a_message(self, when: float) -> None:
        heapq.heappush(self._possible_arrivals, when)

    def advance(self, until: float) -> None:
        due = self._due
        while due and due[0][0] <= until:
            self.now, _, handler, argument = heapq.heappop(due)
            handler(argument)
        if until > self.now:
            self.now = until

    def set_timer(self) -> None:
        arrivals = self._possible_arrivals
        while arrivals and arrivals[0] <= self.now:
            heapq.heappop(arrivals)
        if not (self.awaited and self._due):
            return
        when = self._due[0][0] + self._lookahead
        if arrivals and arrivals[0] < when:
            when = arrivals[0]
        if when < self._wake_at:
            self._wake_at = when
            self.timers.call_at(when, self._wake)

    def _wake(self, when: float) -> None:
        if when == self._wake_at:
            self._wake_at = math.inf
            self.advance(when)
            self.set_timer()


class Loss:
    """Counts down to the next lost packet, so that a whole frame can be cleared at once."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._in_burst = False
        self.safe_packets = 0.0
        """So many more are sure to get through."""

    def restart(self) -> None:
        self._in_burst = False

    def configure(self, conditions: Conditions) -> None:
        self._share = conditions.loss
        self._bursts = conditions.bursts
        self.safe_packets = 0.0 if self._bursts else self._draw_safe_packets()

    def takes_packet(self) -> bool:
        if self.safe_packets >= 1:
            self.safe_packets -= 1
            return False
        if self._bursts is None:
            self.safe_packets = self._draw_safe_packets()
            return True
        share, switch = (
            (self._bursts.loss, self._bursts.end) if self._in_burst else (self._share, self._bursts.start)
        )
        self._in_burst ^= self._random.random() < switch
        return self._random.random() < share

    def _draw_safe_packets(self) -> float:
        if self._share in (0, 1):
            return 0.0 if self._share else math.inf
        return math.log(1 - self._random.random()) // math.log1p(-self._share)


Packet = tuple[int, Callable[[Any], None], Any, bool]
"""Its bytes, whom to call on arrival and with what, and whether it may complete a message."""


@dataclass
class Timeline:
    """How one direction of a group's links goes through a run."""

    states: list[tuple[float, Conditions]]
    traces: Traces
    start: float = math.inf
    least_delay: float = field(init=False)
    may_reorder: bool = field(init=False)

    def __post_init__(self) -> None:
        self.least_delay = max(0.0, min(state.delay - state.jitter for _, state in self.states))
        # A change can let packets overtake those that a slot or a trace still holds.
        self.may_reorder = any(
            state.reorder or (len(self.states) > 1 and bool(state.own.trace or state.slot_gaps[1]))
            for _, state in self.states
        )

    def state_at(self, now: float) -> tuple[Conditions, float]:
        """And until when it holds."""
        if now < self.start:
            return self.states[0][1], self.start
        begun = sum(self.start + at <= now for at, _ in self.states)
        until = self.start + self.states[begun][0] if begun < len(self.states) else math.inf
        return self.states[begun - 1][1], until


class Gate:
    """Lets packets through in order, at a rate as htb does, or as a trace allows."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._source: TraceSource | None = None
        self._trace_bytes = 0.0
        self.free_at = -math.inf

    def release(self, at: float, size: int, speed: Speed) -> float:
        start = self._timeline.start
        if speed.trace and at >= start:
            trace = self._timeline.traces[speed.trace]
            if speed.trace != self._source:
                self._source, self._trace_bytes = speed.trace, 0.0
            if at > self.free_at or not self._trace_bytes:
                self._trace_bytes = trace.bytes_before(max(at, self.free_at) - start)
            self._trace_bytes += size
            self.free_at = max(at, start + trace.time_to_carry(self._trace_bytes))
            return self.free_at
        self._source = None
        released = max(at, self.free_at)
        self.free_at = max(self.free_at, at - BURST_SECONDS) + (size * 8 / speed.rate if speed.rate else 0)
        return released


class Bottleneck:
    """Serves the users that have packets waiting round robin, a full packet's bytes each.

    It works the least delay ahead of the packets' true times, so that arrivals are known that early.
    """

    def __init__(self, events: Events, timeline: Timeline) -> None:
        self._events = events
        self._timeline = timeline
        self._gate = Gate(timeline)
        self._active: deque[Pipe] = deque()
        self._served_bytes = 0
        self._is_busy = False
        self._speed, self._holds_until = UNLIMITED, -math.inf

    def restart(self) -> None:
        self._holds_until = -math.inf

    def join(self, entry: tuple["Pipe", Packet]) -> None:
        pipe, packet = entry
        if not pipe.waiting:
            self._active.append(pipe)
        pipe.waiting.append(packet)
        if not self._is_busy:
            self._serve()

    def _serve(self, _: None = None) -> None:
        self._is_busy = bool(self._active)
        if not self._active:
            return
        events, ahead = self._events, self._timeline.least_delay
        now = events.now + ahead
        if now >= self._holds_until:
            conditions, self._holds_until = self._timeline.state_at(now)
            self._speed = conditions.shared
        pipe = self._active[0]
        packet = pipe.waiting.popleft()
        pipe.before_bottleneck -= 1
        self._served_bytes += packet[0]
        if self._served_bytes >= PACKET_BYTES or not pipe.waiting:
            self._served_bytes = 0
            self._active.popleft()
            if pipe.waiting:
                self._active.append(pipe)
        pipe.deliver(self._gate.release(now, packet[0], self._speed), packet)
        events.at(max(events.now, self._gate.free_at - ahead), self._serve)


class Pipe:
    def __init__(self, events: Events, timeline: Timeline, bottleneck: Bottleneck | None, seed: int) -> None:
        self._events = events
        self._timeline = timeline
        self._bottleneck = bottleneck
        self._random = Random()
        self._loss = Loss(self._random)
        self._gate = Gate(timeline)
        self._last_release = self._next_slot = -math.inf
        self._arrivals: list[float] = []
        self.waiting: deque[Packet] = deque()
        self.before_bottleneck = 0
        self.restart(seed)

    def restart(self, seed: int) -> None:
        self._random.seed(seed)
        self._loss.restart()
        self._configure(self._events.now)

    def _configure(self, now: float) -> None:
        conditions, self._holds_until = self._timeline.state_at(now)
        self.conditions = conditions
        self.delay = conditions.delay
        self.jitter = conditions.jitter
        self._limit = conditions.packet_limit(self._timeline.traces)
        self._loss.configure(conditions)
        self._seconds_per_byte = 8 / conditions.rate if conditions.rate and not conditions.reorder else 0.0
        self._has_gate = bool(conditions.own.trace or (conditions.rate and conditions.reorder))
        self._has_slots = conditions.slot_gaps[1] > 0
        self._keeps_order = not conditions.reorder

    def send(self, packet: Packet) -> bool:
        """False if the link drops it."""
        events = self._events
        now = events.now
        if now >= self._holds_until:
            self._configure(now)
        arrivals = self._arrivals
        while arrivals and arrivals[0] <= now:
            heapq.heappop(arrivals)
        if self._loss.takes_packet() or len(arrivals) + self.before_bottleneck >= self._limit:
            return False
        release = self._release(now, packet[0])
        if self._has_gate and not self._keeps_order:
            # The gate has to see packets in their new order.
            self.before_bottleneck += 1
            events.at(max(now, release - self._timeline.least_delay), self._pass_gate, packet)
        else:
            self._pass_on(release, packet)
        return True

    def send_whole(self, size: int, packets: int, ahead: int) -> tuple[float, float] | None:
        """When a message's first and last packet arrive, if nothing can befall any of them.

        `ahead` of the sender's packets may still be inside. None means that nothing was sent.
        """
        now = self._events.now
        if now >= self._holds_until:
            self._configure(now)
        loss = self._loss
        # These packets are not counted against the limit, so they keep well clear of it.
        if loss.safe_packets < packets or 4 * (ahead + packets) > self._limit:
            return None
        if self._bottleneck or self._timeline.may_reorder:
            return None
        loss.safe_packets -= packets
        last_bytes = size - (packets - 1) * SEGMENT_BYTES + HEADER_BYTES
        if packets == 1:
            first = last = self._release(now, last_bytes)
        elif self._has_gate or self._has_slots:
            first = self._release(now, PACKET_BYTES)
            for _ in range(packets - 2):
                self._release(now, PACKET_BYTES)
            last = self._release(now, last_bytes)
        else:
            first = self._release(now, PACKET_BYTES)
            last = self._release_rest(now, packets - 2, last_bytes)
        return first, last

    def follow_acks(self, first: float, last: float, count: int) -> None:
        """Makes the next packet wait for acknowledgements that went evenly from `first` to `last`."""
        gap = (last - first) / count
        now, latest, span = self._events.now, self.delay + self.jitter, 2 * self.jitter
        for index in range(count, 0, -1):
            sent = first + index * gap
            if sent + latest <= max(self._last_release, now + latest - span):
                break
            if sent <= now + 1e-9:
                self._last_release = max(self._last_release, sent + latest - span * self._random.random())

    def deliver(self, arrival: float, packet: Packet) -> None:
        heapq.heappush(self._arrivals, arrival)
        self._events.at(arrival, packet[1], packet[2])
        if packet[3] or self._timeline.may_reorder:
            self._events.may_complete_a_message(arrival)

    def _pass_gate(self, packet: Packet) -> None:
        self.before_bottleneck -= 1
        now = self._events.now + self._timeline.least_delay
        self._pass_on(self._gate.release(now, packet[0], self.conditions.own), packet)

    def _pass_on(self, release: float, packet: Packet) -> None:
        if self._bottleneck is None:
            self.deliver(release, packet)
        else:
            self.before_bottleneck += 1
            early = max(self._events.now, release - self._timeline.least_delay)
            self._events.at(early, self._bottleneck.join, (self, packet))

    def _release(self, now: float, size: int) -> float:
        release = now + self.delay
        if self.jitter:
            release = max(now, release + self.jitter * (2 * self._random.random() - 1))
        if self._keeps_order:
            if release < self._last_release:
                release = self._last_release
            release = self._last_release = release + size * self._seconds_per_byte
        elif release > self._last_release:
            self._last_release = release
        if self._has_slots:
            release = self._slot_for(now, release)
        if self._has_gate and self._keeps_order:
            return self._gate.release(release, size, self.conditions.own)
        return release

    def _release_rest(self, now: float, full_packets: int, last_bytes: int) -> float:
        """As `_release` for each, but without drawing the jitter of those that cannot matter."""
        each = PACKET_BYTES * self._seconds_per_byte
        remaining = full_packets * each + last_bytes * self._seconds_per_byte
        release = self._last_release + remaining
        if self.jitter:
            latest, span, random = now + self.delay + self.jitter, 2 * self.jitter, self._random.random
            for _ in range(full_packets + 1):
                if latest + remaining <= release:
                    break
                if (own := latest - span * random() + remaining) > release:
                    release = own
                remaining -= each
        self._last_release = release
        return release

    def _slot_for(self, now: float, ready: float) -> float:
        if self._next_slot < ready:
            gaps = self.conditions.slot_gaps
            slot = max(self._next_slot, now) + self._random.uniform(*gaps)
            # netem does not keep slots running: if one passes unused, the next counts from the packet.
            self._next_slot = slot if slot >= ready else ready + self._random.uniform(*gaps)
        return self._next_slot
