"""The two ends of a TCP connection over two pipes: which messages are through, and when."""

import math
from typing import Final

from cloudletbench_emulator.links.model.events import Event, Events
from cloudletbench_emulator.links.model.pipe import HEADER_BYTES, SEGMENT_BYTES, Flight, Packet, Pipe
from cloudletbench_emulator.links.model.segments import Segment, SegmentPool
from cloudletbench_emulator.links.model.sender import Outlet, Sender
from cloudletbench_emulator.timers import Callback

_ACK_DELAY: Final = 0.04
_QUICK_ACKS: Final = 16
_FLIGHTS_KEPT: Final = 4


class Pool(SegmentPool):
    """Of packets too. All connections share it, so that what they take is still in the processor's cache."""

    def __init__(self) -> None:
        super().__init__()
        self.free_packet: _TcpPacket | None = None


class Connection:
    def __init__(self, events: Events, up: Pipe, down: Pipe, pool: Pool) -> None:
        self._events = events
        self._user, self._backend = Endpoint(events, up, down, pool), Endpoint(events, down, up, pool)
        self._user.connect(self._backend)
        self._backend.connect(self._user)

    def send_up(self, size: int, at: float, arrived: Callback) -> None:
        self._user.send(size, at, arrived)

    def send_down(self, size: int, at: float, arrived: Callback) -> None:
        self._backend.send(size, at, arrived)

    def close(self) -> None:
        # What left before now takes up the link, however late its events are worked off.
        self._events.advance(self._events.timers.now())
        self._user.close()
        self._backend.close()


class Endpoint(Outlet):
    _peer: "Endpoint"
    _in_order: Segment
    """The last of the peer's that has arrived with all before it."""

    def __init__(self, events: Events, out: Pipe, back: Pipe, pool: Pool) -> None:
        self._events = events
        self._pool = pool
        self._out, self._back = out, back
        self._is_closed = False
        self._on_the_way: list[Callback] = []
        self._awaited = 0
        """Messages whose time of arrival is not known yet."""
        self._last_arrival = -math.inf

        self._early = 0
        """Segments that have arrived behind a hole."""
        self._untold: _TcpPacket | None = None
        """The first to arrive here without the peer's knowledge. An acknowledgement tells all before it."""
        self._last_received: _TcpPacket | None = None
        self._received = self._told = 0
        self._unacked_bytes = 0
        self._received_at = -math.inf
        self._quick_acks = 0
        self._is_conversing = self._has_ack_timer = False
        self._ack_due, self._ack_order = math.inf, 0
        self._flights: list[Flight] = []
        """Messages that came whole, and whose acknowledgements may still be on their way."""
        self._sender = Sender(events, out.delay + back.delay, self, pool)
        self._ack_timer = _AckTimer(self)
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
                self._out.carry_with(flight, self._packet(None))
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

    def transmit(self, segment: Segment | None) -> bool:
        packet = self._packet(segment)
        if segment is None:
            packet.size, packet.may_complete = HEADER_BYTES, False
        else:
            packet.size, packet.copy = segment.size + HEADER_BYTES, segment.copies
            packet.may_complete = segment.ends_message or segment.copies > 1 or self._out.may_reorder
        return self._out.send(packet)

    def on_packet(self, packet: "_TcpPacket") -> None:
        if self._is_closed:
            return
        if packet.received > self._peer._told:
            self._on_ack(packet.received)
        if packet.segment is None:
            packet.next, self._pool.free_packet = self._pool.free_packet, packet
        else:
            self._on_data(packet, packet.segment)

    def _on_ack(self, received: int) -> None:
        peer, pool = self._peer, self._pool
        for _ in range(received - peer._told):
            data = peer._untold
            assert data is not None and data.segment is not None
            self._sender.note_arrival(data.segment, data.copy)
            peer._untold = data.next
            data.next, pool.free_packet = pool.free_packet, data
        peer._told = received
        self._sender.on_ack()

    def _on_data(self, data: "_TcpPacket", segment: Segment) -> None:
        now = self._events.now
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
            self.transmit(None)
        elif not self._has_ack_timer:
            self._has_ack_timer = True
            self._events.at_reserved(self._ack_due, self._ack_order, self._ack_timer)

    def on_ack_timer(self, set_for: float) -> None:
        """One timer serves them all, since most acknowledgements leave before they are due."""
        self._has_ack_timer = set_for < self._ack_due < math.inf and not self._is_closed
        if self._has_ack_timer:
            self._events.at_reserved(self._ack_due, self._ack_order, self._ack_timer)
        elif set_for == self._ack_due and not self._is_closed:
            self._is_conversing = False
            self.transmit(None)

    def _follow_own_acks(self) -> None:
        """Packets keep their order, so under jitter a prompt reply waits for the slowest of them."""
        flights = self._flights
        for flight in flights:
            self._out.follow_acks(flight)
        while flights and flights[0].last <= self._events.now:
            flights.pop(0)

    def _packet(self, segment: Segment | None) -> "_TcpPacket":
        """Each acknowledges all that has arrived."""
        if self._quick_acks and self._ack_due < math.inf:
            self._quick_acks -= 1
        self._unacked_bytes, self._ack_due = 0, math.inf
        packet = self._pool.free_packet
        if packet is None:
            packet = _TcpPacket()
        self._pool.free_packet, packet.next = packet.next, None
        packet.to, packet.received, packet.segment = self._peer, self._received, segment
        return packet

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


class _TcpPacket(Packet):
    __slots__ = ("copy", "next", "received", "segment", "to")

    to: Endpoint
    received: int
    """How many packets of data its sender has had."""
    segment: Segment | None
    """None in a bare acknowledgement."""
    copy: int

    def __init__(self) -> None:
        self.next: _TcpPacket | None = None
        """The one that arrived after it."""

    def arrive(self) -> None:
        self.to.on_packet(self)


class _AckTimer(Event):
    __slots__ = ("_endpoint",)

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def happen(self) -> None:
        self._endpoint.on_ack_timer(self.when)
