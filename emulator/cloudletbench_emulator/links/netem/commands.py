"""The tc commands for the queues of a set of links. Nothing here runs them.

A device of netems has this tree:

    tbf           limits nothing, but cuts up what GSO or GRO has joined, since loss counts packets
      prio        limits nothing either, and only holds the rest
        prio      for each 16 users
          netem   for each user

netem fixes a packet's time as it enters, so a rate that follows a trace is left to htb, which does not. So
are a bottleneck, and the rate of a link that reorders. Its device has:

    htb           a class for each bottleneck, and for each of those users
      pfifo       for each of them

A queueLimit counts the packets in the whole link, which only one queue can do. Such a user's netem takes
the place of the pfifo.

htb cannot stop, and lets small packets such as replies through an outage. So during one, netem delays
what enters until the outage is nearly over.
"""

import heapq
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cloudletbench.errors import RunError
from cloudletbench.resources.link import MAX_DELAY, Link
from cloudletbench.resources.link_conditions import (
    BURST_SECONDS,
    PACKET_BYTES,
    WAYS,
    Conditions,
    Speed,
    Traces,
    Way,
)
from cloudletbench_emulator.links.base import LinkedUsers, by_bottleneck
from cloudletbench_emulator.links.netem.devices import FAMILIES, SOURCE_PORTS, htb_device, netem_device

TRACE_TICK = 0.05

_USERS_A_DEVICE = 128
"""Few, since prio asks even its idle queues for every packet. A power of two, so that a mask finds them."""
_FIRST_BOTTLENECK_CLASS = 0x10
_FIRST_PRIO_HANDLE = 0x10
_BANDS = 16
"""The most that a prio can have."""
_PRIO = f"prio bands {_BANDS} priomap" + f" {_BANDS - 1}" * 16
"""What no filter matches goes to the last band."""
_NO_LIMIT = 1e12
_MOST_HELD_AT_A_BOTTLENECK = 32
"""Holding takes a command for each user and tick. Among more, the few packets that slip help nobody."""


@dataclass(eq=False, repr=False)
class NetemPlan:
    groups: Sequence[LinkedUsers]
    traces: Traces
    taken_ports: Collection[int]
    connections: int = 1

    def __post_init__(self) -> None:
        # A power of two, so that one mask matches a user's ports, and at least two, to be used in rotation.
        self._port_bits = max(1, (self.connections - 1).bit_length())
        size = 1 << self._port_bits
        blocks = (range(first, first + size) for first in SOURCE_PORTS[::size])
        free = [list(block) for block in blocks if not any(port in self.taken_ports for port in block)]
        users = [user for group in self.groups for user in group.users]
        if len(users) > len(free):
            raise RunError(
                f"netem has ports for {len(free)} users in one place, and {len(users)} have a link; "
                "set shaping: model"
                + (", or over HTTP lower protocol.http.maxConnections" if size > 2 else "")
            )
        self.source_ports = dict(zip(users, free, strict=False))
        self._block_size = _USERS_A_DEVICE * size
        self.blocks = list(dict.fromkeys(map(self._block, users)))
        """The ports of those who share a device."""
        together = by_bottleneck(self.groups)
        self._sharing = [next(each for each in together if group in each) for group in self.groups]
        self._firsts = [self.groups.index(sharing[0]) for sharing in self._sharing]
        """For each group, the one that sets up and changes its bottleneck."""
        self.has_htb = any(_needs_htb(group.link, way) for group in self.groups for way in WAYS)

    @property
    def receipt(self) -> str:
        """A command that prints exactly one line."""
        return f"class show dev {netem_device('uplink', self.blocks[0])} parent 1:"

    def handle(self, user: int) -> str:
        """Of the user's queues, and of their htb class if any: their first port, in hexadecimal."""
        return f"{self.source_ports[user][0]:x}"

    def installation(self) -> list[str]:
        """A link is as at its schedule's beginning, but for the probe's sake a trace limits nothing."""
        lines = []
        for way in WAYS:
            for block, users in itertools.groupby(self.source_ports, key=self._block):
                lines += self._prio_tree(way, netem_device(way, block), list(users))
            if self.has_htb:
                lines.append(f"qdisc add dev {htb_device(way)} root handle 2: htb")
                groups = (group for group in self.groups if _needs_htb(group.link, way))
                classes = {user: f"2:{self.handle(user)}" for group in groups for user in group.users}
                lines += self._sorting(way, htb_device(way), "2:", classes)
            for index, group in enumerate(self.groups):
                conditions = group.link.timeline(way)[0][1]
                lines += self._bottleneck("add", index, way, conditions.shared.rate)
                lines += self._classes("add", index, way, _class_speed(conditions).rate)
                lines += self._queues("add", index, way, conditions)
        return lines

    def changes(self) -> Iterator[tuple[float, list[str]]]:
        """Seconds from the start, and what to do then. It never ends while a trace plays."""
        each = (self._changes_of(index, way) for index in range(len(self.groups)) for way in WAYS)
        for at, simultaneous in itertools.groupby(heapq.merge(*each), key=lambda change: change[0]):
            yield at, [line for _, lines in simultaneous for line in lines]

    def _changes_of(self, index: int, way: Way) -> Iterator[tuple[float, list[str]]]:
        timeline = self.groups[index].link.timeline(way)
        previous, held_for = timeline[0][1], 0.0
        rates = previous.shared.rate, _class_speed(previous).rate
        ends = [at for at, _ in timeline[1:]] + [math.inf]
        for (begin, conditions), end in zip(timeline, ends, strict=True):
            lines = []
            if conditions != previous:
                lines, held_for = self._queues("change", index, way, conditions), 0.0
            previous = conditions
            for tick in itertools.count() if conditions.own.trace or conditions.shared.trace else [0]:
                if (at := round(begin + tick * TRACE_TICK, 6)) >= end:
                    break
                shared, own = self._rate(conditions.shared, at), self._rate(_class_speed(conditions), at)
                if shared != rates[0]:
                    lines += self._bottleneck("change", index, way, shared)
                if own != rates[1]:
                    lines += self._classes("change", index, way, own)
                if (hold := self._hold(index, conditions, at, end)) != held_for:
                    lines += self._queues("change", index, way, conditions, hold=hold)
                if lines:
                    yield at, lines
                elif tick:
                    yield at, []  # So that a steady trace does not keep the caller waiting for ever.
                rates, held_for, lines = (shared, own), hold, []

    def _hold(self, index: int, conditions: Conditions, at: float, end: float) -> float:
        """How long netem is to keep what enters in this tick. htb sees to an outage's last two ticks."""
        is_few = sum(len(group.users) for group in self._sharing[index]) <= _MOST_HELD_AT_A_BOTTLENECK
        sources = (conditions.own.trace, conditions.shared.trace if is_few else None)
        traces = (self.traces[source] for source in sources if source)
        resumes = max((trace.time_to_carry(trace.bytes_before(at) + 1) for trace in traces), default=at)
        left = min(resumes, end) - at
        return min(left - TRACE_TICK, MAX_DELAY) if left > 2 * TRACE_TICK else 0.0

    def _rate(self, speed: Speed, at: float) -> float | None:
        if speed.trace is None:
            return speed.rate
        trace = self.traces[speed.trace]
        before = trace.bytes_before(at)
        if (carried := trace.bytes_before(at + TRACE_TICK) - before) >= PACKET_BYTES:
            return round(carried * 8 / TRACE_TICK)  # Or float error would pass for a change.
        # At this rate, a packet that slips through is paid for as the outage ends.
        return round(PACKET_BYTES * 8 / (trace.time_to_carry(before + PACKET_BYTES) - at)) or 1

    def _bottleneck(self, verb: str, index: int, way: Way, rate: float | None) -> list[str]:
        if not self.groups[index].link.is_shared or self._firsts[index] != index:
            return []
        name = f"2:{_FIRST_BOTTLENECK_CLASS + index:x}"
        return [f"class {verb} dev {htb_device(way)} parent 2: classid {name} {_htb(rate, rate)}"]

    def _classes(self, verb: str, index: int, way: Way, rate: float | None) -> list[str]:
        group = self.groups[index]
        if not _needs_htb(group.link, way):
            return []
        # Under a bottleneck a user is promised next to nothing, and so has to borrow it all, round robin.
        bottleneck = f"{_FIRST_BOTTLENECK_CLASS + self._firsts[index]:x}"
        parent, promised = (bottleneck, 8) if group.link.is_shared else ("", rate)
        settings = _htb(promised, rate)
        return [
            f"class {verb} dev {htb_device(way)} parent 2:{parent} classid 2:{self.handle(user)} {settings}"
            for user in group.users
        ]

    def _queues(self, verb: str, index: int, way: Way, conditions: Conditions, hold: float = 0) -> list[str]:
        group = self.groups[index]
        held = replace(conditions, delay=max(conditions.delay, hold))
        netem = netem_settings(held, conditions.packet_limit(self.traces))
        pfifo = f"pfifo limit {conditions.waiting_limit(self.traces)}"
        needs_htb, is_one_queue = _needs_htb(group.link, way), _has_netem_below_htb(group.link, way)
        lines = []
        for user in group.users:
            handle = self.handle(user)
            if not is_one_queue:
                device = netem_device(way, self._block(user))
                lines.append(f"qdisc {verb} dev {device} parent {self._band(user)} handle {handle}: {netem}")
            if is_one_queue or (needs_htb and not hold):
                leaf = netem if is_one_queue else pfifo
                lines.append(f"qdisc {verb} dev {htb_device(way)} parent 2:{handle} handle {handle}: {leaf}")
        return lines

    def _block(self, user: int) -> range:
        first = self.source_ports[user][0] // self._block_size * self._block_size
        return range(first, first + self._block_size)

    def _place(self, user: int) -> tuple[int, int]:
        """The user's band in the outer prio and in the inner one, from 0."""
        return divmod(self.source_ports[user][0] % self._block_size >> self._port_bits, _BANDS)

    def _band(self, user: int) -> str:
        outer, inner = self._place(user)
        return f"{_FIRST_PRIO_HANDLE + outer:x}:{inner + 1:x}"

    def _prio_tree(self, way: Way, device: str, users: Sequence[int]) -> list[str]:
        lines = [
            f"qdisc add dev {device} root handle 1: tbf rate 100gbit burst 1600 limit 1000000",
            f"qdisc add dev {device} parent 1:1 handle 3: {_PRIO}",
            *self._sorting(way, device, "3:", {user: f"3:{self._place(user)[0] + 1:x}" for user in users}),
        ]
        for outer, neighbours in itertools.groupby(users, key=lambda user: self._place(user)[0]):
            prio = f"{_FIRST_PRIO_HANDLE + outer:x}:"
            lines.append(f"qdisc add dev {device} parent 3:{outer + 1:x} handle {prio} {_PRIO}")
            lines += self._sorting(way, device, prio, {user: self._band(user) for user in neighbours})
        return lines

    def _sorting(self, way: Way, device: str, qdisc: str, classes: Mapping[int, str]) -> list[str]:
        """Finds a packet's class by a hash of the user's port, where a list would be searched for each."""
        lines = []
        bits = self._port_bits
        port_at, hash_mask = (
            (0, f"{0xFF0000 << bits:#010x}") if way == "uplink" else (2, f"{0xFF << bits:#010x}")
        )
        port_mask = 0xFFFF >> bits << bits
        for table, (protocol, _, tcp) in enumerate(FAMILIES, 1):
            add = f"filter add dev {device} parent {qdisc} protocol {protocol} prio {table}"
            lines.append(f"{add} handle {table}: u32 divisor 256")
            lines.append(f"{add} u32 match u32 0 0 hashkey mask {hash_mask} at {tcp} link {table}:")
            for user, name in classes.items():
                port = self.source_ports[user][0]
                lines.append(
                    f"{add} u32 ht {table}:{port >> bits & 0xFF:x}: "
                    f"match u16 {port:#x} {port_mask:#x} at {tcp + port_at} flowid {name}"
                )
        return lines


def netem_settings(conditions: Conditions, limit: int) -> str:
    """Names every setting, because a change keeps some of those that it leaves out."""
    if bursts := conditions.bursts:
        shares = (bursts.start, bursts.end, bursts.loss, conditions.loss)
        loss = "gemodel " + " ".join(map(_percent, shares))
    else:
        loss = f"random {_percent(conditions.loss)}"
    # netem keeps packets in order exactly when it has a rate.
    rate = 0 if conditions.reorder else conditions.own.rate or _NO_LIMIT
    times = (conditions.delay, conditions.jitter, *conditions.slot_gaps)
    delay, jitter, min_gap, max_gap = (f"{seconds * 1e6:.0f}us" for seconds in times)
    return (
        f"netem limit {limit} delay {delay} {jitter} loss {loss} rate {rate:.0f}bit slot {min_gap} {max_gap}"
    )


def _needs_htb(link: Link, way: Way) -> bool:
    return link.is_shared or any(_class_speed(conditions).is_limited for _, conditions in link.timeline(way))


def _has_netem_below_htb(link: Link, way: Way) -> bool:
    return _needs_htb(link, way) and any(conditions.queue_limit for _, conditions in link.timeline(way))


def _class_speed(conditions: Conditions) -> Speed:
    """The part of a user's own speed that netem does not see to."""
    return conditions.own if conditions.reorder else Speed(trace=conditions.own.trace)


def _htb(rate: float | None, ceiling: float | None) -> str:
    rate, ceiling = (max(8, limit or _NO_LIMIT) for limit in (rate, ceiling))
    burst, ceiling_burst = (math.ceil(limit / 8 * BURST_SECONDS) for limit in (rate, ceiling))
    return (
        f"htb rate {rate:.0f}bit burst {burst} ceil {ceiling:.0f}bit cburst {ceiling_burst} "
        f"quantum {PACKET_BYTES}"
    )


def _percent(share: float) -> str:
    return f"{share * 100:.9f}%"
