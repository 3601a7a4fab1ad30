"""The sending half of a TCP connection, after Linux: SACK, RACK-TLP (RFC 8985) and PRR (RFC 6937)."""

import math
from abc import abstractmethod
from typing import Final

from cloudletbench_emulator.links.model.events import Event, Events, Source
from cloudletbench_emulator.links.model.pipe import HEADER_BYTES, PACKET_BYTES, SEGMENT_BYTES, Flight
from cloudletbench_emulator.links.model.segments import Segment, SegmentPool
from cloudletbench_emulator.links.model.window import Window

_TICK: Final = 0.004
"""Of a kernel at 250 Hz."""
_MIN_TIMEOUT: Final = 0.2
_MAX_TIMEOUT: Final = 120.0
_DUPLICATES: Final = 3
_RETRIES: Final = 15
"""After so many time-outs in a row, a quarter of an hour, TCP gives up."""

_OPEN: Final = 0
_RECOVERING: Final = 1
_TIMED_OUT: Final = 2

# What the sender does at its deadline.
_TIME_OUT: Final = 0
_PROBE_TAIL: Final = 1
_END_REORDERING: Final = 2


class Outlet(Source):
    @abstractmethod
    def transmit(self, segment: Segment) -> bool:
        """Whether the link kept the packet."""


class Sender:
    def __init__(self, events: Events, rtt: float, outlet: Outlet, pool: SegmentPool) -> None:
        """`rtt` is what the handshake measured."""
        now: float = events.timers.now()
        self._events = events
        self._outlet = outlet
        self._pool = pool
        self.window = Window(now)
        self._state = _OPEN
        self.unsent: list[int] = []
        """The bytes that are left of each message."""
        self.newest = self._last_acked = Segment()
        """Of those that were sent. At first it is one before them all."""
        self._oldest: Segment | None = None
        """Of those that await their acknowledgement."""
        self._first_flying: Segment | None = None
        self._last_flying: Segment | None = None
        self._lost: dict[int, Segment] = {}
        self._order = 0
        self._sent = self._acked = self._sacked = 0
        self._last_dropped = -1
        self.in_flight = 0
        self._unfollowed = 0
        """Packets in flight of messages that went whole."""
        self._flights: list[Flight] = []
        self._sent_at = now

        self._srtt, self._deviation, self._least_rtt = rtt, rtt / 2, rtt
        self.timeout = rtt + max(2 * rtt, _MIN_TIMEOUT)
        self._backoff = 1
        self._newest_acked_order, self._newest_rtt = 0, rtt
        self._highest_acked = -1
        self._has_seen_reordering = False
        self._reorder_steps, self._reorder_grows_at = 1, 0
        self._recover_up_to = self._size_before = self._delivered_since = self._sent_since = 0
        self._probe: Segment | None = None
        self._undo: tuple[int, int] | None = None
        self._deadline = self._timer_at = math.inf
        self._at_deadline = _TIME_OUT

        # What the acknowledgement at hand has told so far.
        self._delivered = 0
        self._was_needless = False
        self._first_rtt = self._last_rtt = -1.0

    def can_send_whole(self, packets: int) -> bool:
        """Whether the window lets a message leave at once, with no hole before it. Call it first."""
        now, flights = self._events.now, self._flights
        while flights and flights[0].last_ack <= now:
            flight = flights.pop(0)
            self._note_rtt(flight.first_ack - flight.sent_at)
            self._acknowledge_unfollowed(flight.packets)
        oldest = self._oldest
        if oldest is None and not self._unfollowed:
            self.window.resume(now, now - self._sent_at, self.timeout)
        elif self.unsent or self._state or (oldest is not None and oldest.number <= self._last_dropped):
            return False
        return self.in_flight + packets <= self.window.size

    def sent_whole(self, flight: Flight) -> None:
        self._sent_at = flight.sent_at
        self._flights.append(flight)
        self._unfollowed += flight.packets
        self.in_flight += flight.packets
        self._sent += flight.packets
        self.window.note_use(flight.sent_at, self.in_flight, self._sent, self._acked, self.timeout)

    def write(self, size: int) -> None:
        self._follow_flights()
        self.unsent.append(size)
        self._send()

    def bytes_to_finish(self) -> int:
        """On the wire, of the oldest message that is not all sent."""
        full = (self.unsent[0] - 1) // SEGMENT_BYTES
        return full * PACKET_BYTES + self.unsent[0] - full * SEGMENT_BYTES + HEADER_BYTES

    def close(self) -> None:
        self.unsent.clear()
        self._lost.clear()
        self._oldest = self._first_flying = self._last_flying = None
        self._deadline = math.inf

    def note_arrival(self, segment: Segment, copy: int) -> None:
        """For each that an acknowledgement newly tells of, before `on_ack`."""
        if segment is self._probe and (segment.is_acked or copy < segment.copies):
            self._probe = None  # Both copies came, so nothing was lost.
        if segment.is_acked:
            self._note_duplicate()
            return
        segment.is_acked = True
        self._delivered += 1
        if segment.is_flying:
            self._remove_flying(segment)
        else:
            self._lost.pop(segment.number, None)
        rtt = self._events.now - segment.sent_at
        if segment.copies == 1:
            self._last_rtt = rtt
            if segment.number < self._highest_acked:
                self._has_seen_reordering = True
        elif copy == 1:
            self._was_needless = True
        else:
            self._undo = None
        if self._first_rtt <= 0 and (segment.copies == 1 or copy > 1):
            self._first_rtt = rtt
        if segment.number > self._highest_acked:
            self._highest_acked = segment.number
        if copy == segment.copies and segment.order > self._newest_acked_order:
            self._newest_acked_order, self._newest_rtt = segment.order, rtt

    def on_ack(self) -> None:
        now, window = self._events.now, self.window
        delivered, was_needless = self._delivered, self._was_needless
        if self._first_rtt >= 0:
            self._note_rtt(self._first_rtt)
        if self._last_rtt >= 0:
            window.note_rtt(now, self._last_rtt, self._sent, self._acked + delivered)
        self._delivered, self._was_needless = 0, False
        self._first_rtt = self._last_rtt = -1.0
        advanced, oldest = 0, self._oldest
        while oldest is not None and oldest.is_acked:
            # Both ends have now moved past the one before. With a single copy, none is still on its way.
            if self._last_acked.copies == 1:
                self._pool.give_back(self._last_acked)
            self._last_acked, oldest = oldest, oldest.next
            advanced += 1
        self._oldest = oldest
        self._acked += advanced
        self._sacked += delivered - advanced
        awaited = self.newest.number + 1 if oldest is None else oldest.number
        if self._probe is not None and awaited > self._probe.number + 1:
            self._probe = None
            if not self._state:
                window.lower_threshold()
                window.size = window.threshold
        if self._state and was_needless and self._undo is not None:
            self._take_back_reduction(self._undo[0], self._undo[1])
        elif self._state and awaited >= self._recover_up_to:
            if self._state == _RECOVERING:
                window.size = window.threshold
            self._state = _OPEN
        if advanced:
            self._backoff = 1
            self._restart_timer()
        newly_lost = self._detect_loss() if self._sacked or self._state else 0
        if self._state == _RECOVERING:
            self._reduce(delivered, may_speed_up=advanced > 0 and not newly_lost)
        elif advanced or self._has_seen_reordering:
            window.grow(now, delivered)
        self._send()

    def _add_flying(self, segment: Segment) -> None:
        last = self._last_flying
        if last is None:
            self._first_flying = segment
        else:
            last.later = segment
        segment.earlier, self._last_flying = last, segment
        segment.is_flying = True
        self.in_flight += 1

    def _remove_flying(self, segment: Segment) -> None:
        earlier, later = segment.earlier, segment.later
        if earlier is None:
            self._first_flying = later
        else:
            earlier.later = later
        if later is None:
            self._last_flying = earlier
        else:
            later.earlier = earlier
        segment.earlier = segment.later = None
        segment.is_flying = False
        self.in_flight -= 1

    def _flying(self) -> list[Segment]:
        segments, segment = [], self._first_flying
        while segment is not None:
            segments.append(segment)
            segment = segment.later
        return segments

    def _mark_lost(self, segment: Segment) -> None:
        self._remove_flying(segment)
        self._lost[segment.number] = segment

    def _note_duplicate(self) -> None:
        """A needless copy makes the sender more patient with reordering, a step for each round trip."""
        if self._has_seen_reordering and self._acked >= self._reorder_grows_at:
            self._reorder_steps += 1
            self._reorder_grows_at = self._sent

    def _note_rtt(self, rtt: float) -> None:
        error = rtt - self._srtt
        self._srtt += error / 8
        change = abs(error) - self._deviation
        self._deviation += change / (32 if error < 0 < change else 4)
        margin = 4 * self._deviation
        self.timeout = self._srtt + (margin if margin > _MIN_TIMEOUT else _MIN_TIMEOUT)
        if rtt < self._least_rtt:
            self._least_rtt = rtt

    def _follow_flights(self) -> None:
        """Packets that now have to wait are let go by the acknowledgements of those before them."""
        now = self._events.now
        while self._flights:
            flight = self._flights.pop(0)
            first_ack, last_ack, count = flight.first_ack, flight.last_ack, flight.packets
            for done in range(0, count, 2):
                packets = min(2, count - done)
                at = first_ack + (last_ack - first_ack) * (done + packets - 1) / max(1, count - 1)
                if at <= now:
                    self._acknowledge_unfollowed(packets)
                else:
                    self._events.at(at, _UnfollowedAck(self, packets))

    def _acknowledge_unfollowed(self, packets: int) -> None:
        self._unfollowed -= packets
        self.in_flight -= packets
        self._acked += packets
        if not self._state:
            self.window.grow(self._events.now, packets)

    def on_unfollowed_ack(self, packets: int) -> None:
        self._acknowledge_unfollowed(packets)
        if self._oldest is not None and self._at_deadline != _END_REORDERING:
            self._restart_timer()
        self._send()

    def _detect_loss(self) -> int:
        """A segment is lost once a later one has arrived, and a little more time has passed."""
        now = self._events.now
        is_certain = not self._has_seen_reordering and (self._state != _OPEN or self._sacked >= _DUPLICATES)
        slack = 0.0 if is_certain else min(self._reorder_steps * self._least_rtt / 4, self._srtt)
        timeout = self._newest_rtt + slack
        lost, wait, segment = 0, 0.0, self._first_flying
        while segment is not None and segment.order < self._newest_acked_order:
            later = segment.later
            if (remaining := segment.sent_at + timeout - now) <= 1e-9:
                self._mark_lost(segment)
                lost += 1
            else:
                wait = max(wait, remaining)
            segment = later
        if wait:
            self._set_deadline(wait + 2 * _TICK, _END_REORDERING)
        elif self._at_deadline != _TIME_OUT:
            self._restart_timer()
        if self._lost and not self._state:
            self._begin(_RECOVERING)
        return lost

    def _begin(self, state: int) -> None:
        if not self._state:
            self._undo = self.window.size, max(self.window.threshold, self.window.size * 3 // 4)
            self._size_before = self.window.size
            self._delivered_since = self._sent_since = 0
            self.window.lower_threshold()
        self._state = state
        self._probe = None
        self._recover_up_to = self.newest.number + 1

    def _take_back_reduction(self, size: int, threshold: int) -> None:
        self.window.size = max(self.window.size, size)
        self.window.threshold = max(self.window.threshold, threshold)
        self._has_seen_reordering |= self._state == _RECOVERING
        self._state = _OPEN
        flying = self._flying()
        for segment in flying:
            self._remove_flying(segment)
        for segment in sorted([*flying, *self._lost.values()], key=lambda each: each.order):
            self._add_flying(segment)
        self._lost.clear()

    def _reduce(self, delivered: int, *, may_speed_up: bool) -> None:
        if not delivered:
            return
        self._delivered_since += delivered
        room = self.window.threshold - self.in_flight
        if room < 0:
            allowed = math.ceil(self.window.threshold * self._delivered_since / self._size_before)
            allowed -= self._sent_since
        else:
            allowed = min(room, max(self._delivered_since - self._sent_since, delivered) + int(may_speed_up))
        self.window.size = self.in_flight + max(allowed, 0 if self._sent_since else 1)

    def _send(self) -> None:
        window = self.window
        sent_before = self._sent
        while self.in_flight < window.size and self._lost:
            segment = self._lost.pop(min(self._lost))
            self._put_on_link(segment)
            if segment is self._oldest and self._at_deadline != _END_REORDERING:
                self._set_deadline(self.timeout * self._backoff, _TIME_OUT)
        while self.in_flight < window.size and self.unsent:
            self._send_new()
        if self._sent > sent_before:
            if not self._state:
                window.note_use(self._events.now, self.in_flight, self._sent, self._acked, self.timeout)
            if self._deadline == math.inf or not (self._state or self._sacked):
                self._restart_timer()

    def _send_new(self) -> None:
        left = self.unsent[0]
        if left > SEGMENT_BYTES:
            self.unsent[0] = left - SEGMENT_BYTES
            segment = self._pool.take(self.newest.number + 1, SEGMENT_BYTES, False)
        else:
            segment = self._pool.take(self.newest.number + 1, self.unsent.pop(0), True)
        self.newest.next = segment
        self.newest = segment
        if self._oldest is None:
            self._oldest = segment
        self._sent += 1
        self._put_on_link(segment)

    def _put_on_link(self, segment: Segment) -> None:
        self._order += 1
        segment.order = self._order
        segment.copies += 1
        segment.sent_at = self._sent_at = self._events.now
        self._add_flying(segment)
        if self._state:
            self._sent_since += 1
        if not self._outlet.transmit(segment):
            self._last_dropped = max(self._last_dropped, segment.number)

    def _restart_timer(self) -> None:
        if self._oldest is None:
            self._deadline = math.inf
        elif self._state or self._sacked or self._probe is not None:
            waited = self._events.now - self._oldest.sent_at
            self._set_deadline(max(self.timeout * self._backoff - waited, _TICK), _TIME_OUT)
        else:
            # A lone packet's acknowledgement may be delayed.
            wait = 2 * self._srtt + (_MIN_TIMEOUT if self.in_flight == 1 else 2 * _TICK)
            self._set_deadline(min(wait, self.timeout), _PROBE_TAIL)

    def _set_deadline(self, wait: float, action: int) -> None:
        self._deadline = self._events.now + min(wait, _MAX_TIMEOUT) + _TICK
        self._at_deadline = action
        if self._deadline < self._timer_at:
            self._timer_at = self._deadline
            self._events.at(self._deadline, _Timer(self))

    def on_timer(self, set_for: float) -> None:
        if set_for != self._timer_at:
            return
        self._timer_at = math.inf
        if self._deadline <= set_for:
            self._deadline = math.inf
            if self._at_deadline == _PROBE_TAIL:
                self._probe_tail()
            elif self._at_deadline == _END_REORDERING:
                self._end_reordering()
            else:
                self._time_out()
        elif self._deadline < math.inf:
            self._timer_at = self._deadline
            self._events.at(self._deadline, _Timer(self))

    def _probe_tail(self) -> None:
        if self.unsent:
            self._send_new()
        else:
            self._probe = self.newest
            if self.newest.is_flying:
                self._remove_flying(self.newest)
            self._put_on_link(self.newest)
        self._set_deadline(self.timeout, _TIME_OUT)

    def _end_reordering(self) -> None:
        was_open = not self._state
        self._detect_loss()
        if was_open and self._state:
            self._reduce(1, may_speed_up=False)
        self._send()

    def _time_out(self) -> None:
        now = self._events.now
        if self._backoff >= 2**_RETRIES:
            return
        if self._state == _TIMED_OUT and self._backoff == 1:
            self.window.lower_threshold()
        self._begin(_TIMED_OUT)
        self.window.forget_history()
        for segment in self._flying():
            if segment is self._oldest or segment.sent_at + self._newest_rtt <= now:
                self._mark_lost(segment)
        self.window.size = self.in_flight + 1
        self._backoff = 2 * self._backoff
        self._at_deadline = _TIME_OUT
        self._send()


class _Timer(Event):
    __slots__ = ("_sender",)

    def __init__(self, sender: Sender) -> None:
        self._sender = sender

    def happen(self) -> None:
        self._sender.on_timer(self.when)


class _UnfollowedAck(Event):
    __slots__ = ("_packets", "_sender")

    def __init__(self, sender: Sender, packets: int) -> None:
        self._sender = sender
        self._packets = packets

    def happen(self) -> None:
        self._sender.on_unfollowed_ack(self._packets)
