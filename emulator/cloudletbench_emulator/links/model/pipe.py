"""One direction of one user's link, packet by packet, by netem's rules."""

import math
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from random import Random
from typing import Final

from cloudletbench.resources import link_conditions
from cloudletbench.resources.link_conditions import Conditions, Speed, Trace, Traces
from cloudletbench_emulator.links.model.events import Event, Events

# Compiled code reads a name of its own that is final without looking it up.
SEGMENT_BYTES: Final[int] = link_conditions.SEGMENT_BYTES
HEADER_BYTES: Final[int] = link_conditions.HEADER_BYTES
PACKET_BYTES: Final[int] = link_conditions.PACKET_BYTES
_BURST_SECONDS: Final[float] = link_conditions.BURST_SECONDS

_ROUNDING: Final = 1e-9

_OUTSIDE: Final = 0
_BEFORE_GATE: Final = 1
_BEFORE_BOTTLENECK: Final = 2
_ARRIVING: Final = 3


class Loss:
    """Counts down to the next lost packet, so that a whole frame can be cleared at once."""

    def __init__(self, random: Callable[[], float]) -> None:
        self._random = random
        self._share = self._burst_share = self._burst_start = self._burst_end = 0.0
        self._has_bursts = self._in_burst = False
        self.safe_packets = 0.0
        """So many more are sure to get through."""

    def restart(self) -> None:
        self._in_burst = False

    def configure(self, conditions: Conditions) -> None:
        bursts = conditions.bursts
        self._share, self._has_bursts = conditions.loss, bursts is not None
        if bursts is None:
            self.safe_packets = self._draw_safe_packets()
        else:
            self._burst_share, self._burst_start, self._burst_end = bursts.loss, bursts.start, bursts.end
            self.safe_packets = 0.0

    def takes_packet(self) -> bool:
        if self.safe_packets >= 1:
            self.safe_packets -= 1
            return False
        if not self._has_bursts:
            self.safe_packets = self._draw_safe_packets()
            return True
        share = self._burst_share if self._in_burst else self._share
        if self._random() < (self._burst_end if self._in_burst else self._burst_start):
            self._in_burst = not self._in_burst
        return self._random() < share

    def _draw_safe_packets(self) -> float:
        if not 0 < self._share < 1:
            return 0.0 if self._share else math.inf
        return math.log(1 - self._random()) // math.log1p(-self._share)


class Packet(Event):
    __slots__ = ("may_complete", "pipe", "size", "stage")

    pipe: "Pipe"
    size: int
    may_complete: bool
    """Whether its arrival may complete a message."""
    stage: int

    @abstractmethod
    def arrive(self) -> None: ...

    def happen(self) -> None:
        if self.stage == _ARRIVING:
            self.pipe.packets_inside -= 1
            self.arrive()
        elif self.stage == _OUTSIDE:
            self.arrive()
        elif self.stage == _BEFORE_GATE:
            self.pipe.pass_gate(self)
        else:
            self.pipe.join_bottleneck(self)


class Flight:
    """A message that went whole: when it was sent, and when its first and its last packet arrive."""

    __slots__ = ("first", "first_ack", "last", "last_ack", "packets", "sent_at")

    def __init__(self, packets: int, sent_at: float, first: float, last: float, way_back: float) -> None:
        self.packets = packets
        self.sent_at = sent_at
        self.first = first
        self.last = last
        self.first_ack = first + way_back
        self.last_ack = last + way_back


class Timeline:
    """How one direction of a group's links goes through a run."""

    def __init__(self, states: list[tuple[float, Conditions]], traces: Traces) -> None:
        self.states = states
        self.traces = traces
        self.start = math.inf
        self.least_delay: float = max(0.0, min(state.delay - state.jitter for _, state in states))
        self.least_seconds_per_byte: float = min(8 / state.rate if state.rate else 0.0 for _, state in states)
        # A change can let packets overtake those that a slot or a trace still holds.
        self.may_reorder = any(
            state.reorder or (len(states) > 1 and bool(state.own.trace or state.slot_gaps[1]))
            for _, state in states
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
        self._rate = 0.0
        self._trace: Trace | None = None
        self._playing: Trace | None = None
        self._trace_bytes = 0.0
        self._has_unseen = False
        """Whether `free_at` leaves out packets that were queued behind it."""
        self.free_at = -math.inf

    def configure(self, speed: Speed) -> None:
        self._rate = speed.rate or 0.0
        self._trace = self._timeline.traces[speed.trace] if speed.trace else None

    def release(self, at: float, size: int) -> float:
        start, trace = self._timeline.start, self._trace
        if trace is not None and at >= start:
            if trace is not self._playing:
                self._playing, self._trace_bytes = trace, 0.0
            if self._has_unseen and at > self.free_at:
                self.free_at = max(self.free_at, start + trace.time_to_carry(self._trace_bytes))
            if at > self.free_at or not self._trace_bytes:
                self._trace_bytes = trace.bytes_before(max(at, self.free_at) - start)
            self._trace_bytes += size
            self._has_unseen = False
            self.free_at = max(at, start + trace.time_to_carry(self._trace_bytes))
            return self.free_at
        self._playing = None
        released = max(at, self.free_at)
        self.free_at = max(self.free_at, at - _BURST_SECONDS) + (size * 8 / self._rate if self._rate else 0.0)
        return released

    def enqueue(self, at: float, size: int) -> None:
        """As `release`, between two calls of it, for a packet whose time nobody asks for."""
        if self._playing is not None and at <= self.free_at:
            self._trace_bytes += size
            self._has_unseen = True
        else:
            self.release(at, size)


class Bottleneck(Event):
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
        self._holds_until = -math.inf

    def restart(self) -> None:
        self._holds_until = -math.inf

    def join(self, packet: Packet) -> None:
        pipe = packet.pipe
        if not pipe.waiting:
            self._active.append(pipe)
        pipe.waiting.append(packet)
        if not self._is_busy:
            self.happen()

    def happen(self) -> None:
        self._is_busy = len(self._active) > 0
        if not self._is_busy:
            return
        events, ahead = self._events, self._timeline.least_delay
        now = events.now + ahead
        if now >= self._holds_until:
            conditions, self._holds_until = self._timeline.state_at(now)
            self._gate.configure(conditions.shared)
        pipe = self._active[0]
        packet = pipe.waiting.pop(0)
        self._served_bytes += packet.size
        if self._served_bytes >= PACKET_BYTES or not pipe.waiting:
            self._served_bytes = 0
            self._active.popleft()
            if pipe.waiting:
                self._active.append(pipe)
        pipe.deliver(self._gate.release(now, packet.size), packet)
        events.at(max(events.now, self._gate.free_at - ahead), self)


class Pipe:
    def __init__(self, events: Events, timeline: Timeline, bottleneck: Bottleneck | None, seed: int) -> None:
        self._events = events
        self._timeline = timeline
        self._bottleneck = bottleneck
        self._generator = Random()
        self._random: Callable[[], float] = self._generator.random
        self._loss = Loss(self._random)
        self._gate = Gate(timeline)
        self._last_release = self._next_slot = self._holds_until = -math.inf
        self.delay = self.jitter = self._seconds_per_byte = self._least_gap = self._longest_gap = 0.0
        self._limit = 0
        self._has_gate = self._keeps_order = False
        self.may_reorder = timeline.may_reorder
        self.waiting: list[Packet] = []
        self.packets_inside = 0
        self.restart(seed)

    def restart(self, seed: int) -> None:
        self._generator.seed(seed)
        self._loss.restart()
        self._configure(self._events.now)

    def _configure(self, now: float) -> None:
        conditions, self._holds_until = self._timeline.state_at(now)
        self.delay = conditions.delay
        self.jitter = conditions.jitter
        self._limit = conditions.packet_limit(self._timeline.traces)
        self._loss.configure(conditions)
        self._gate.configure(conditions.own)
        self._seconds_per_byte = 8 / conditions.rate if conditions.rate and not conditions.reorder else 0.0
        self._has_gate = bool(conditions.own.trace or (conditions.rate and conditions.reorder))
        self._least_gap, self._longest_gap = conditions.slot_gaps
        self._keeps_order = not conditions.reorder

    def send(self, packet: Packet) -> bool:
        """False if the link drops it."""
        now = self._events.now
        if now >= self._holds_until:
            self._configure(now)
        if self._loss.takes_packet() or self.packets_inside >= self._limit:
            return False
        self.packets_inside += 1
        packet.pipe = self
        release = self._ready(now, packet.size)
        if not self._has_gate:
            self._pass_on(release, packet)
        elif self._keeps_order:
            self._pass_on(self._gate.release(release, packet.size), packet)
        else:
            # The gate has to see packets in their new order.
            packet.stage = _BEFORE_GATE
            self._events.at(max(now, release - self._timeline.least_delay), packet)
        return True

    def send_whole(self, size: int, packets: int, ahead: int, way_back: float) -> Flight | None:
        """A message in one step, if nothing can befall any of its packets. None means that nothing was sent.

        `ahead` of the sender's packets may still be inside. Acknowledgements take `way_back`.
        """
        now = self._events.now
        if now >= self._holds_until:
            self._configure(now)
        loss = self._loss
        # These packets are not counted against the limit, so they keep well clear of it.
        if loss.safe_packets < packets or 4 * (ahead + packets) > self._limit:
            return None
        if self._bottleneck is not None or self.may_reorder:
            return None
        loss.safe_packets -= packets
        last_bytes = size - (packets - 1) * SEGMENT_BYTES + HEADER_BYTES
        first = self._release(now, PACKET_BYTES if packets > 1 else last_bytes)
        if packets == 1:
            last = first
        elif self._has_gate or self._longest_gap:
            for _ in range(packets - 2):
                ready = self._ready(now, PACKET_BYTES)
                if self._has_gate:
                    self._gate.enqueue(ready, PACKET_BYTES)
            last = self._release(now, last_bytes)
        else:
            last = self._release_rest(now, packets - 2, last_bytes)
        return Flight(packets, now, first, last, way_back)

    def carry_with(self, flight: Flight, packet: Packet) -> None:
        """For what the first packet of a whole message tells besides."""
        packet.stage = _OUTSIDE
        self._events.at(flight.first, packet)

    def follow_acks(self, flight: Flight) -> None:
        """Makes the next packet wait for the acknowledgements of a message that came the other way."""
        count = flight.packets // 2
        gap = (flight.last - flight.first) / count
        now, latest, span = self._events.now, self.delay + self.jitter, 2 * self.jitter
        for index in range(count, 0, -1):
            sent = flight.first + index * gap
            if sent + latest <= max(self._last_release, now + latest - span):
                break
            if sent <= now + _ROUNDING:
                self._last_release = max(self._last_release, sent + latest - span * self._random())

    def earliest_arrival(self, sent_at: float, size: int) -> float:
        """Of the last of so many bytes that are sent from then on. It ignores a bottleneck."""
        earliest = sent_at + self._timeline.least_delay
        if self.may_reorder:
            return earliest
        behind = max(earliest, self._last_release) + size * self._timeline.least_seconds_per_byte
        return max(earliest, behind - _ROUNDING)

    def deliver(self, arrival: float, packet: Packet) -> None:
        events = self._events
        if arrival > events.now:
            packet.stage = _ARRIVING
        else:
            packet.stage = _OUTSIDE
            self.packets_inside -= 1
        events.at(arrival, packet)
        if packet.may_complete:
            events.may_complete_a_message(arrival)

    def pass_gate(self, packet: Packet) -> None:
        now = self._events.now + self._timeline.least_delay
        self._pass_on(self._gate.release(now, packet.size), packet)

    def join_bottleneck(self, packet: Packet) -> None:
        assert self._bottleneck is not None
        self._bottleneck.join(packet)

    def _pass_on(self, release: float, packet: Packet) -> None:
        if self._bottleneck is None:
            self.deliver(release, packet)
        else:
            packet.stage = _BEFORE_BOTTLENECK
            self._events.at(max(self._events.now, release - self._timeline.least_delay), packet)

    def _ready(self, now: float, size: int) -> float:
        """When netem lets go of a packet."""
        release = now + self.delay
        if self.jitter:
            release += self.jitter * (2 * self._random() - 1)
            if release < now:
                release = now
        if self._keeps_order:
            if release < self._last_release:
                release = self._last_release
            release = self._last_release = release + size * self._seconds_per_byte
        elif release > self._last_release:
            self._last_release = release
        return self._slot_for(now, release) if self._longest_gap else release

    def _release(self, now: float, size: int) -> float:
        ready = self._ready(now, size)
        return self._gate.release(ready, size) if self._has_gate else ready

    def _release_rest(self, now: float, full_packets: int, last_bytes: int) -> float:
        """As `_release` for each, but without drawing the jitter of those that cannot matter."""
        each = PACKET_BYTES * self._seconds_per_byte
        remaining = full_packets * each + last_bytes * self._seconds_per_byte
        release = self._last_release + remaining
        if self.jitter:
            latest, span, random = now + self.delay + self.jitter, 2 * self.jitter, self._random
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
            slot = max(self._next_slot, now) + self._draw_gap()
            # netem does not keep slots running: if one passes unused, the next counts from the packet.
            self._next_slot = slot if slot >= ready else ready + self._draw_gap()
        return self._next_slot

    def _draw_gap(self) -> float:
        return self._least_gap + (self._longest_gap - self._least_gap) * self._random()
