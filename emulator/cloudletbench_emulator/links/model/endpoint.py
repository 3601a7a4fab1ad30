"""The two ends of a TCP connection over two pipes: which messages are through, and when."""

import math
from typing import Final

from cloudletbench_emulator.links.model.events import Event, Events
from cloudletbench_emulator.links.model.pipe import HEADER_BYTES, SEGMENT_BYTES, Flight, Packet, Pipe
from cloudletbench_emulator.links.model.sender import Outlet, Segment, Sender
from cloudletbench_emulator.timers import Callback

_ACK_DELAY: Final = 0.04
_QUICK_ACKS: Final = 16
_FLIGHTS_KEPT: Final = 4


class Connection:
    def __init__(self, events: Events, up: Pipe, down: Pipe) -> None:
        self._user, self._backend = Endpoint(events, up, down), Endpoint(events, down, up)
        self._user.connect(self._backend)
        self._backend.connect(self._user)

    def send_up(self, size: int, at: float, arrived: Callback) -> None:
        self._user.send(size, at, arrived)

    def send_down(self, size: int, at: float, arrived: Callback) -> None:
        self._backend.send(size, at, arrived)

    def close(self) -> None:
        self._user.close()
        self._backend.close()


class Endpoint(Outlet):
    _peer: "Endpoint"
    _in_order: Segment
    """The last of the peer's that has arrived with all before it."""

    def __init__(self, events: Events, out: Pipe, back: Pipe) -> None:
        self._events = events
        self._out, self._back = out, back
        self._is_closed = False
        self._on_the_way: list[Callback] = []
        self._awaited = 0
        """Messages whose time of arrival is not known yet."""
        self._last_arrival = -math.inf

        self._early = 0
        """Segments that have arrived behind a hole."""
        self._untold: _Data | None = None
        """The first to arrive here without the peer's knowledge. An acknowledgement tells all before it."""
        self._last_received: _Data | None = None
        self._received = self._told = 0
        self._unacked_bytes = 0
        self._received_at = -math.inf
        self._quick_acks = 0
        self._is_conversing = self._has_ack_timer = False
        self._ack_due, self._ack_order = math.inf, 0
        self._flights: list[Flight] = []
        """Messages that came whole, and whose acknowledgements may still be on their way."""
        self._sender = Sender(events, out.delay + back.delay, self)
        self._on_timer: Callback = self.hand_over

    def connect(self, peer: "Endpoint") -> None:
        self._peer = peer
        self._in_order = peer._sender.newest

    def send(self, size: int, at: float, arrived: Callback) -> None:
        if self._is_closed:
            return
        events, sender, peer = self._events, self._sender, self._peer
        events.advance(at)
        self._on_the_way.append(arrived)
        size = size or 1
        packets = (size + SEGMENT_BYTES - 1) // SEGMENT_BYTES
        if events.now - self._received_at < _ACK_DELAY:
            self._is_conversing = True
        if self._flights:
            self._follow_own_acks()
        flight = None
        if sender.can_send_whole(packets):
            flight = self._out.send_whole(size, packets, sender.in_flight, self._back.delay)
        if flight is not None:
            sender.sent_whole(flight)
            if self._untold is not None:
                events.at(flight.first, _Ack(self._out, peer, self._acknowledgement()))
            peer._received_at = flight.last
            if self._back.jitter and packets > 1:
                peer._flights.append(flight)
                if len(peer._flights) > _FLIGHTS_KEPT:
                    peer._flights.pop(0)
            events.timers.call_at(flight.last, self._on_timer)
        else:
            if not self._awaited:
                events.wait_for(self)
            self._awaited += 1
            sender.write(size)
        events.set_timer()

    def close(self) -> None:
        self._is_closed = True
        if self._awaited:
            self._events.stop_waiting_for(self)
        self._awaited = 0
        self._on_the_way.clear()
        self._sender.close()

    def earliest_arrival(self, next_event: float) -> float:
        # Once the oldest message is all sent, one more copy of a segment may be all that it lacks.
        is_all_sent = self._awaited > len(self._sender.unsent)
        return self._out.earliest_arrival(next_event, 0 if is_all_sent else self._sender.bytes_to_finish())

    def hand_over(self, at: float) -> None:
        if self._on_the_way:
            if at > self._last_arrival:
                self._last_arrival = at
            self._on_the_way.pop(0)(self._last_arrival)

    def transmit(self, segment: Segment) -> bool:
        return self._out.send(_Data(self._out, self._peer, self._acknowledgement(), segment))

    def on_ack(self, received: int) -> None:
        peer = self._peer
        if received <= peer._told or self._is_closed:
            return
        data = peer._untold
        for _ in range(received - peer._told):
            assert data is not None
            self._sender.note_arrival(data.segment, data.copy)
            data = data.next
        peer._untold, peer._told = data, received
        self._sender.on_ack()

    def on_data(self, data: "_Data") -> None:
        if self._is_closed:
            return
        segment, now = data.segment, self._events.now
        self.on_ack(data.received)
        if self._untold is None or self._last_received is None:
            self._untold = data
        else:
            self._last_received.next = data
        self._last_received = data
        self._received += 1
        self._unacked_bytes += segment.size
        if now - self._received_at > self._sender.timeout:
            self._quick_acks = _QUICK_ACKS
        self._received_at = now
        is_expected = segment is self._in_order.next and not self._early
        if segment.number <= self._in_order.number:
            self._quick_acks, self._is_conversing = _QUICK_ACKS, False
        elif not segment.has_arrived:
            segment.has_arrived = True
            self._early += 1
            self._take_in_order()
        if self._ack_due == math.inf:
            self._ack_due, self._ack_order = now + _ACK_DELAY, self._events.reserve_order()
        is_eager = self._quick_acks > 0 and not self._is_conversing
        if is_eager or not is_expected or self._unacked_bytes > SEGMENT_BYTES:
            self._send_ack()
        elif not self._has_ack_timer:
            self._has_ack_timer = True
            self._events.at_reserved(self._ack_due, self._ack_order, _AckTimer(self))

    def on_ack_timer(self, timer: "_AckTimer") -> None:
        """One timer serves them all, since most acknowledgements leave before they are due."""
        self._has_ack_timer = timer.when < self._ack_due < math.inf and not self._is_closed
        if self._has_ack_timer:
            self._events.at_reserved(self._ack_due, self._ack_order, timer)
        elif timer.when == self._ack_due and not self._is_closed:
            self._is_conversing = False
            self._send_ack()

    def _follow_own_acks(self) -> None:
        """Packets keep their order, so under jitter a prompt reply waits for the slowest of them."""
        flights = self._flights
        for flight in flights:
            self._out.follow_acks(flight)
        while flights and flights[0].last <= self._events.now:
            flights.pop(0)

    def _acknowledgement(self) -> int:
        if self._ack_due < math.inf and self._quick_acks:
            self._quick_acks -= 1
        self._unacked_bytes, self._ack_due = 0, math.inf
        return self._received

    def _take_in_order(self) -> None:
        events, peer = self._events, self._peer
        segment = self._in_order.next
        while segment is not None and segment.has_arrived:
            self._in_order = segment
            self._early -= 1
            if segment.ends_message:
                peer._awaited -= 1
                if not peer._awaited:
                    events.stop_waiting_for(peer)
                events.complete_a_message(peer)
            segment = segment.next

    def _send_ack(self) -> None:
        self._out.send(_Ack(self._out, self._peer, self._acknowledgement()))


class _Ack(Packet):
    __slots__ = ("_to", "received")

    def __init__(self, pipe: Pipe, to: Endpoint, received: int) -> None:
        """`received` is how many packets of data its sender has had."""
        Packet.__init__(self, pipe, HEADER_BYTES, False)
        self._to = to
        self.received = received

    def arrive(self) -> None:
        self._to.on_ack(self.received)


class _Data(Packet):
    __slots__ = ("_to", "copy", "next", "received", "segment")

    def __init__(self, pipe: Pipe, to: Endpoint, received: int, segment: Segment) -> None:
        may_complete = segment.ends_message or segment.copies > 1 or pipe.may_reorder
        Packet.__init__(self, pipe, segment.size + HEADER_BYTES, may_complete)
        self._to = to
        self.received = received
        self.segment = segment
        self.copy = segment.copies
        self.next: _Data | None = None
        """The one that arrived after it."""

    def arrive(self) -> None:
        self._to.on_data(self)


class _AckTimer(Event):
    __slots__ = ("_endpoint",)

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def happen(self) -> None:
        self._endpoint.on_ack_timer(self)
