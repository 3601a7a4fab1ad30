"""Modelled links, and a TCP connection over two pipes: which messages are through, and when."""

import math
from collections import deque
from collections.abc import Iterable

from cloudletbench.resources.link_conditions import HEADER_BYTES, SEGMENT_BYTES, WAYS, Traces
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.links.base import LinkedUsers, Links
from cloudletbench_emulator.links.model.pipe import Bottleneck, Events, Pipe, Timeline
from cloudletbench_emulator.links.model.sender import Segment, Sender
from cloudletbench_emulator.timers import Callback, Timers

_ACK_DELAY = 0.04
_QUICK_ACKS = 16


class Connection:
    def __init__(self, events: Events, up: Pipe, down: Pipe) -> None:
        self._user, self._backend = _End(events, up, down), _End(events, down, up)
        self._user.peer, self._backend.peer = self._backend, self._user

    def send_up(self, size: int, at: float, arrived: Callback) -> None:
        self._user.send(size, at, arrived)

    def send_down(self, size: int, at: float, arrived: Callback) -> None:
        self._backend.send(size, at, arrived)

    def close(self) -> None:
        self._user.close()
        self._backend.close()


class _End:
    peer: "_End"

    def __init__(self, events: Events, out: Pipe, back: Pipe) -> None:
        self._events = events
        self._out, self._back = out, back
        self._sender = Sender(events, out.delay + back.delay, self._transmit)
        self._is_closed = False
        self._on_the_way: deque[Callback] = deque()
        self._awaited = 0
        self._last_arrival = -math.inf

        self._next_number = 0
        self._early: dict[int, Segment] = {}
        self._untold: list[tuple[Segment, int]] = []
        """What has arrived here without the peer's knowledge. An acknowledgement tells all before it."""
        self._received = self._told = 0
        self._unacked_bytes = 0
        self._received_at = -math.inf
        self._quick_acks = 0
        self._is_conversing = False
        self._ack_due = math.inf
        self._ack_trains: deque[tuple[float, float, int]] = deque(maxlen=4)
        """For messages that came whole: when their acknowledgements begin and end, and how many."""

    def send(self, size: int, at: float, arrived: Callback) -> None:
        if self._is_closed:
            return
        events, sender = self._events, self._sender
        events.advance(at)
        self._on_the_way.append(arrived)
        size = size or 1
        packets = -(-size // SEGMENT_BYTES)
        if events.now - self._received_at < _ACK_DELAY:
            self._is_conversing = True
        if self._ack_trains:
            self._follow_own_acks()
        if sender.can_send_whole(packets) and (
            whole := self._out.send_whole(size, packets, sender.in_flight)
        ):
            first, last = whole
            sender.sent_whole(packets, first + self._back.delay, last + self._back.delay)
            if self._untold:
                events.at(first, self.peer._on_ack, self._acknowledgement())
            self.peer._received_at = last
            if self._back.jitter and packets > 1:
                self.peer._ack_trains.append((first, last, packets // 2))
            events.timers.call_at(last, self._hand_over)
            if not events.awaited:
                return
        else:
            self._awaited += 1
            events.awaited += 1
            sender.write(size)
        events.set_timer()

    def close(self) -> None:
        self._is_closed = True
        self._events.awaited -= self._awaited
        self._awaited = 0
        self._on_the_way.clear()
        self._sender.close()

    def _follow_own_acks(self) -> None:
        """Packets keep their order, so under jitter a prompt reply waits for the slowest of them."""
        trains = self._ack_trains
        for train in trains:
            self._out.follow_acks(*train)
        while trains and trains[0][1] <= self._events.now:
            trains.popleft()

    def _hand_over(self, at: float) -> None:
        if self._on_the_way:
            if at > self._last_arrival:
                self._last_arrival = at
            self._on_the_way.popleft()(self._last_arrival)

    def _transmit(self, segment: Segment) -> bool:
        contents = segment, segment.copies, self._acknowledgement()
        may_complete = segment.ends_message or segment.copies > 1
        return self._out.send((segment.size + HEADER_BYTES, self.peer._on_data, contents, may_complete))

    def _acknowledgement(self) -> int:
        if self._ack_due < math.inf and self._quick_acks:
            self._quick_acks -= 1
        self._unacked_bytes, self._ack_due = 0, math.inf
        return self._received

    def _on_ack(self, received: int) -> None:
        peer = self.peer
        if (news := received - peer._told) > 0 and not self._is_closed:
            arrivals = peer._untold[:news]
            del peer._untold[:news]
            peer._told = received
            self._sender.on_ack(arrivals)

    def _on_data(self, contents: tuple[Segment, int, int]) -> None:
        if self._is_closed:
            return
        segment, copy, acknowledged = contents
        now = self._events.now
        self._on_ack(acknowledged)
        self._untold.append((segment, copy))
        self._received += 1
        self._unacked_bytes += segment.size
        if now - self._received_at > self._sender.timeout:
            self._quick_acks = _QUICK_ACKS
        self._received_at = now
        is_expected = segment.number == self._next_number and not self._early
        if segment.number < self._next_number:
            self._quick_acks, self._is_conversing = _QUICK_ACKS, False
        else:
            self._early[segment.number] = segment
            self._take_in_order()
        if is_first := self._ack_due == math.inf:
            self._ack_due = now + _ACK_DELAY
        is_eager = self._quick_acks and not self._is_conversing
        if is_eager or not is_expected or self._unacked_bytes > SEGMENT_BYTES:
            self._send_ack()
        elif is_first:
            self._events.at(self._ack_due, self._on_ack_due, self._ack_due)

    def _take_in_order(self) -> None:
        events = self._events
        while segment := self._early.pop(self._next_number, None):
            self._next_number += 1
            if segment.ends_message:
                self.peer._awaited -= 1
                events.awaited -= 1
                events.timers.call_at(events.now, self.peer._hand_over)

    def _send_ack(self) -> None:
        self._out.send((HEADER_BYTES, self.peer._on_ack, self._acknowledgement(), False))

    def _on_ack_due(self, due: float) -> None:
        if due == self._ack_due and not self._is_closed:
            self._is_conversing = False
            self._send_ack()


class ModelledLinks(Links):
    def __init__(self, groups: Iterable[LinkedUsers], traces: Traces, *, timers: Timers, seed: int) -> None:
        self._seed = seed
        self._timelines: list[Timeline] = []
        self._bottlenecks: list[Bottleneck] = []
        self._users: dict[int, tuple[Events, Pipe, Pipe]] = {}
        for link, users in groups:
            timelines = [Timeline(link.timeline(way), traces) for way in WAYS]
            self._timelines += timelines
            lookahead = min(timeline.least_delay for timeline in timelines)
            shared = Events(timers, lookahead)
            bottlenecks = [
                Bottleneck(shared, timeline)
                if any(state.shared.is_limited for _, state in timeline.states)
                else None
                for timeline in timelines
            ]
            self._bottlenecks += filter(None, bottlenecks)
            for user in users:
                events = shared if link.is_shared else Events(timers, lookahead)
                up, down = (
                    Pipe(events, timeline, bottleneck, derive_seed(seed, "probe", user, way))
                    for timeline, bottleneck, way in zip(timelines, bottlenecks, WAYS, strict=True)
                )
                self._users[user] = events, up, down

    def model_connection(self, user: int) -> Connection | None:
        return Connection(*self._users[user]) if user in self._users else None

    def start(self, at: float) -> None:
        """Also seeds the links anew, so that a run does not depend on how long the probes took."""
        for timeline in self._timelines:
            timeline.start = at
        for bottleneck in self._bottlenecks:
            bottleneck.restart()
        for user, (_, up, down) in self._users.items():
            for pipe, way in zip((up, down), WAYS, strict=True):
                pipe.restart(derive_seed(self._seed, "link", user, way))
