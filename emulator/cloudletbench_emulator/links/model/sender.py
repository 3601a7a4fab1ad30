"""The sending half of a TCP connection, after Linux: SACK, RACK-TLP (RFC 8985) and PRR (RFC 6937)."""

import math
from collections import deque
from collections.abc import Callable

from cloudletbench.resources.link_conditions import SEGMENT_BYTES
from cloudletbench_emulator.links.model.pipe import Events
from cloudletbench_emulator.links.model.window import Window

_TICK = 0.004
"""Of a kernel at 250 Hz."""
_MIN_TIMEOUT, _MAX_TIMEOUT = 0.2, 120.0
_DUPLICATES = 3
_RETRIES = 15
"""After so many time-outs in a row, a quarter of an hour, TCP gives up."""

_OPEN, _RECOVERING, _TIMED_OUT = range(3)


class Segment:
    __slots__ = ("copies", "ends_message", "is_acked", "number", "order", "sent_at", "size")

    def __init__(self, number: int, size: int, ends_message: bool) -> None:
        self.number = number
        self.size = size
        self.ends_message = ends_message
        self.copies = 0
        self.is_acked = False
        self.sent_at = 0.0
        self.order = 0


class Sender:
    def __init__(self, events: Events, rtt: float, transmit: Callable[[Segment], bool]) -> None:
        """`rtt` is what the handshake measured. `transmit` tells whether the link kept the packet."""
        self._events = events
        self._transmit = transmit
        self.window = Window(events.timers.now())
        self._state = _OPEN
        self._unsent: deque[Segment] = deque()
        self._unacked: deque[Segment] = deque()
        self._flying: dict[int, Segment] = {}
        """In the order of sending."""
        self._lost: dict[int, Segment] = {}
        self._numbered = self._order = 0
        self._sent = self._acked = self._sacked = 0
        self._last_dropped = -1
        self._unfollowed = 0
        """Packets in flight of messages that went whole."""
        self._wholes: deque[tuple[float, float, int, float]] = deque()
        self._sent_at = events.timers.now()

        self._srtt, self._deviation, self._least_rtt = rtt, rtt / 2, rtt
        self._margin = max(2 * rtt, _MIN_TIMEOUT)
        self._backoff = 1
        self._newest_acked_order, self._newest_rtt = 0, rtt
        self._highest_acked = -1
        self._has_seen_reordering = False
        self._reorder_steps, self._reorder_grows_at = 1, 0
        self._recover_up_to = 0
        self._probe: Segment | None = None
        self._undo: tuple[int, float] | None = None
        self._deadline = self._timer_at = math.inf
        self._on_deadline: Callable[[], None] = self._time_out

    @property
    def timeout(self) -> float:
        return self._srtt + self._margin

    @property
    def in_flight(self) -> int:
        return len(self._flying) + self._unfollowed

    def can_send_whole(self, packets: int) -> bool:
        """Whether the window lets a message leave at once, with no hole before it. Call it first."""
        now, wholes = self._events.now, self._wholes
        while wholes and wholes[0][1] <= now:
            first_ack, _, count, sent_at = wholes.popleft()
            self._note_rtt(first_ack - sent_at)
            self._acknowledge_unfollowed(count)
        if not (self._unacked or self._unfollowed):
            self.window.resume(now, now - self._sent_at, self._srtt + self._margin)
        elif self._unsent or self._state or (self._unacked and self._unacked[0].number <= self._last_dropped):
            return False
        return len(self._flying) + self._unfollowed + packets <= self.window.size

    def sent_whole(self, packets: int, first_ack: float, last_ack: float) -> None:
        now = self._sent_at = self._events.now
        self._wholes.append((first_ack, last_ack, packets, now))
        self._unfollowed += packets
        self._sent += packets
        self.window.note_use(
            now, len(self._flying) + self._unfollowed, self._sent, self._acked, self._srtt + self._margin
        )

    def write(self, size: int) -> None:
        self._follow_wholes()
        full, rest = divmod(size - 1, SEGMENT_BYTES)
        first = self._numbered
        self._unsent.extend(Segment(number, SEGMENT_BYTES, False) for number in range(first, first + full))
        self._unsent.append(Segment(first + full, rest + 1, True))
        self._numbered += full + 1
        self._send()

    def close(self) -> None:
        for segments in (self._unsent, self._unacked, self._flying, self._lost):
            segments.clear()
        self._deadline = math.inf

    def on_ack(self, arrivals: list[tuple[Segment, int]]) -> None:
        """Takes the segments that the receiver has newly told of, each with the number of its copy."""
        now = self._events.now
        delivered, was_needless = self._note_arrivals(arrivals)
        advanced = 0
        unacked = self._unacked
        while unacked and unacked[0].is_acked:
            unacked.popleft()
            advanced += 1
        self._acked += advanced
        self._sacked += delivered - advanced
        oldest = unacked[0].number if unacked else self._numbered - len(self._unsent)
        if self._probe and oldest > self._probe.number + 1:
            self._probe = None
            if not self._state:
                self.window.lower_threshold()
                self.window.size = int(self.window.threshold)
        if self._state and was_needless and self._undo:
            self._take_back_reduction(*self._undo)
        elif self._state and oldest >= self._recover_up_to:
            if self._state == _RECOVERING:
                self.window.size = int(self.window.threshold)
            self._state = _OPEN
        if advanced:
            self._backoff = 1
            self._restart_timer()
        newly_lost = self._detect_loss() if self._sacked or self._state else 0
        if self._state == _RECOVERING:
            self._reduce(delivered, may_speed_up=bool(advanced) and not newly_lost)
        elif advanced or self._has_seen_reordering:
            self.window.grow(now, delivered)
        self._send()

    def _note_arrivals(self, arrivals: list[tuple[Segment, int]]) -> tuple[int, bool]:
        now = self._events.now
        delivered, was_needless = 0, False
        first_rtt = last_rtt = None
        for segment, copy in arrivals:
            if segment is self._probe and (segment.is_acked or copy < segment.copies):
                self._probe = None  # Both copies came, so nothing was lost.
            if segment.is_acked:
                self._note_duplicate()
                continue
            segment.is_acked = True
            delivered += 1
            if self._flying.pop(segment.number, None) is None:
                self._lost.pop(segment.number, None)
            rtt = now - segment.sent_at
            if segment.copies == 1:
                last_rtt = rtt
                first_rtt = first_rtt or rtt
                self._has_seen_reordering |= segment.number < self._highest_acked
            elif copy == 1:
                was_needless = True
            else:
                self._undo = None
                first_rtt = first_rtt or rtt
            self._highest_acked = max(self._highest_acked, segment.number)
            if copy == segment.copies and segment.order > self._newest_acked_order:
                self._newest_acked_order, self._newest_rtt = segment.order, rtt
        if first_rtt is not None:
            self._note_rtt(first_rtt)
        if last_rtt is not None:
            self.window.note_rtt(now, last_rtt, self._sent, self._acked + delivered)
        return delivered, was_needless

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
        self._margin = max(4 * self._deviation, _MIN_TIMEOUT)
        if rtt < self._least_rtt:
            self._least_rtt = rtt

    def _follow_wholes(self) -> None:
        """Packets that now have to wait are let go by the acknowledgements of those before them."""
        now = self._events.now
        while self._wholes:
            first_ack, last_ack, count, _ = self._wholes.popleft()
            for done in range(0, count, 2):
                packets = min(2, count - done)
                at = first_ack + (last_ack - first_ack) * (done + packets - 1) / max(1, count - 1)
                if at <= now:
                    self._acknowledge_unfollowed(packets)
                else:
                    self._events.at(at, self._on_unfollowed_ack, packets)

    def _acknowledge_unfollowed(self, packets: int) -> None:
        self._unfollowed -= packets
        self._acked += packets
        if not self._state:
            self.window.grow(self._events.now, packets)

    def _on_unfollowed_ack(self, packets: int) -> None:
        self._acknowledge_unfollowed(packets)
        if self._unacked and self._on_deadline != self._reordering_ends:
            self._restart_timer()
        self._send()

    def _detect_loss(self) -> int:
        """A segment is lost once a later one has arrived, and a little more time has passed."""
        now = self._events.now
        is_certain = not self._has_seen_reordering and (self._state or self._sacked >= _DUPLICATES)
        slack = 0.0 if is_certain else min(self._reorder_steps * self._least_rtt / 4, self._srtt)
        timeout = self._newest_rtt + slack
        lost, wait = [], 0.0
        for segment in self._flying.values():
            if segment.order >= self._newest_acked_order:
                break
            if (remaining := segment.sent_at + timeout - now) <= 1e-9:
                lost.append(segment)
            else:
                wait = max(wait, remaining)
        for segment in lost:
            self._lost[segment.number] = self._flying.pop(segment.number)
        if wait:
            self._set_deadline(wait + 2 * _TICK, self._reordering_ends)
        elif self._on_deadline != self._time_out:
            self._restart_timer()
        if self._lost and not self._state:
            self._begin(_RECOVERING)
        return len(lost)

    def _begin(self, state: int) -> None:
        if not self._state:
            self._undo = self.window.size, max(self.window.threshold, self.window.size * 3 // 4)
            self._size_before = self.window.size
            self._delivered_since = self._sent_since = 0
            self.window.lower_threshold()
        self._state = state
        self._probe = None
        self._recover_up_to = self._numbered - len(self._unsent)

    def _take_back_reduction(self, size: int, threshold: float) -> None:
        self.window.size = max(self.window.size, size)
        self.window.threshold = max(self.window.threshold, threshold)
        self._has_seen_reordering |= self._state == _RECOVERING
        self._state = _OPEN
        everything = sorted([*self._flying.values(), *self._lost.values()], key=lambda segment: segment.order)
        self._flying = {segment.number: segment for segment in everything}
        self._lost.clear()

    def _reduce(self, delivered: int, *, may_speed_up: bool) -> None:
        if not delivered:
            return
        self._delivered_since += delivered
        room = int(self.window.threshold) - self.in_flight
        if room < 0:
            allowed = math.ceil(self.window.threshold * self._delivered_since / self._size_before)
            allowed -= self._sent_since
        else:
            allowed = min(room, max(self._delivered_since - self._sent_since, delivered) + may_speed_up)
        self.window.size = self.in_flight + max(allowed, 0 if self._sent_since else 1)

    def _send(self) -> None:
        window = self.window
        sent_before = self._sent
        while self._lost and self.in_flight < window.size:
            segment = self._lost.pop(min(self._lost))
            self._put_on_link(segment)
            if segment is self._unacked[0] and self._on_deadline != self._reordering_ends:
                self._set_deadline(self.timeout * self._backoff, self._time_out)
        while self._unsent and len(self._flying) + self._unfollowed < window.size:
            self._send_new()
        if self._sent > sent_before:
            if not self._state:
                window.note_use(self._events.now, self.in_flight, self._sent, self._acked, self.timeout)
            if self._deadline == math.inf or not (self._state or self._sacked):
                self._restart_timer()

    def _send_new(self) -> None:
        segment = self._unsent.popleft()
        self._unacked.append(segment)
        self._sent += 1
        self._put_on_link(segment)

    def _put_on_link(self, segment: Segment) -> None:
        self._order += 1
        segment.order = self._order
        segment.copies += 1
        segment.sent_at = self._sent_at = self._events.now
        self._flying[segment.number] = segment
        if self._state:
            self._sent_since += 1
        if not self._transmit(segment):
            self._last_dropped = max(self._last_dropped, segment.number)

    def _restart_timer(self) -> None:
        if not self._unacked:
            self._deadline = math.inf
        elif self._state or self._sacked or self._probe:
            waited = self._events.now - self._unacked[0].sent_at
            self._set_deadline(max(self.timeout * self._backoff - waited, _TICK), self._time_out)
        else:
            # A lone packet's acknowledgement may be delayed.
            wait = 2 * self._srtt + (_MIN_TIMEOUT if self.in_flight == 1 else 2 * _TICK)
            self._set_deadline(min(wait, self.timeout), self._probe_tail)

    def _set_deadline(self, wait: float, action: Callable[[], None]) -> None:
        self._deadline = self._events.now + min(wait, _MAX_TIMEOUT) + _TICK
        self._on_deadline = action
        if self._deadline < self._timer_at:
            self._timer_at = self._deadline
            self._events.at(self._deadline, self._on_timer, self._deadline)

    def _on_timer(self, set_for: float) -> None:
        if set_for != self._timer_at:
            return
        self._timer_at = math.inf
        if self._deadline <= set_for:
            self._deadline = math.inf
            self._on_deadline()
        elif self._deadline < math.inf:
            self._timer_at = self._deadline
            self._events.at(self._deadline, self._on_timer, self._deadline)

    def _probe_tail(self) -> None:
        if self._unsent:
            self._send_new()
        else:
            self._probe = self._unacked[-1]
            self._flying.pop(self._probe.number, None)
            self._put_on_link(self._probe)
        self._set_deadline(self.timeout, self._time_out)

    def _reordering_ends(self) -> None:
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
        for segment in list(self._flying.values()):
            if segment is self._unacked[0] or segment.sent_at + self._newest_rtt <= now:
                self._lost[segment.number] = self._flying.pop(segment.number)
        self.window.size = self.in_flight + 1
        self._backoff = 2 * self._backoff
        self._on_deadline = self._time_out
        self._send()
