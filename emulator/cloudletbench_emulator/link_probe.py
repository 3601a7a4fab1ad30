"""Measures a group's link before users start, and compares it with what was asked.

Loss, a busy machine and TCP's window only ever make an exchange slower. So verdicts rest on the fastest of
several, a link that looks wrong gets more tries, and slowness that TCP could explain is not held against it.
"""

import statistics
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import (
    BURST_SECONDS,
    PACKET_BYTES,
    SEGMENT_BYTES,
    Conditions,
    Way,
    wire_bytes,
)
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench.results.attempt import Shaping
from cloudletbench.results.shard import LinkProbe
from cloudletbench_emulator.exchange import OpenProber, Prober
from cloudletbench_emulator.links.model.window import INITIAL_WINDOW

_NOISE = 0.002
"""What timers and scheduling may add even to the fastest exchange."""
_RETRY_SECONDS = 3.0
"""For how many seconds something that looks wrong is tried again."""
_MOST_TRIES = 200


class Finding(NamedTuple):
    measured: float | None = None
    as_asked: bool | None = None
    note: str | None = None


@dataclass
class Series:
    """Repeated exchanges of one size over one path."""

    prober: Prober
    timeout: float
    request_bytes: int = 0
    reply_bytes: int = 0
    times: list[float] = field(default_factory=list)
    sizes: dict[Way, int] = field(default_factory=dict)
    """On the wire, with packets' headers."""
    has_timed_out: bool = False

    async def extend(self, count: int = 1, *, within: float = _RETRY_SECONDS) -> None:
        before = len(self.times)
        for _ in range(count):
            trip = await self.prober.probe(
                request_bytes=self.request_bytes, reply_bytes=self.reply_bytes, timeout=self.timeout
            )
            if trip is None:
                self.has_timed_out = True
                return
            self.times.append(trip.answered - trip.sent)
            self.sizes = {"uplink": wire_bytes(trip.request_bytes), "downlink": wire_bytes(trip.reply.size)}
            if sum(self.times[before:]) > within:
                return

    def is_exhausted(self, budget: float = _RETRY_SECONDS) -> bool:
        return self.has_timed_out or sum(self.times) > budget or len(self.times) >= _MOST_TRIES

    def loaded(self, way: Way, extra_bytes: int, seconds: float) -> "Series":
        """The same path with more bytes one way, which should take `seconds`."""
        size = self.sizes[way] + extra_bytes
        request, reply = (size, 0) if way == "uplink" else (0, size)
        return Series(self.prober, self.timeout + 8 * seconds, request, reply)

    @property
    def best(self) -> float:
        return min(self.times)

    @property
    def usual(self) -> float:
        return statistics.median(self.times)

    @property
    def work_noise(self) -> float:
        """A backend that is not built in works on a probe as on a frame, for a time that varies."""
        return min(self.usual - self.best, self.best) + 0.1 * self.best


_PINGS = 5
_FIRST_LOOK = 0.3
_DELAY_TOLERANCE = 0.1
_FALSE_ALARMS = 1e-4


class DelayProbe:
    """Whether a link adds the delay that was asked. Times are for the whole round trip."""

    def __init__(self, link: Link, direct: Series, shaped: Prober) -> None:
        self.ways: dict[Way, Conditions] = {"uplink": link.up, "downlink": link.down}
        ways = self.ways.values()
        self.asked = sum(way.delay for way in ways)
        self.least = sum(max(0.0, way.delay - way.jitter) for way in ways)
        self.jitter = sum(way.jitter for way in ways)
        self.slots = sum(way.slot_gaps[1] for way in ways)
        self.loss = max(way.mean_loss for way in ways)
        self.sending = sum(
            direct.sizes[name] * 8 / way.least_rate for name, way in self.ways.items() if way.least_rate
        )
        """At most: a token bucket that is full takes less."""
        self.direct = direct
        longest = self.asked + self.jitter + self.slots + self.sending
        self.shaped = Series(shaped, direct.timeout + 4 * longest)

    @property
    def usual(self) -> float:
        """The median through the link, as far as the link and not a busy machine can have made it."""
        return min(self.shaped.usual, self.shaped.best + self.jitter + self.slots)

    async def measure(self) -> Finding:
        direct, shaped = self.direct, self.shaped
        await shaped.extend(_PINGS, within=_FIRST_LOOK)
        while not (shaped.is_exhausted() or self._is_right()):
            if not direct.is_exhausted():
                await direct.extend(2)
            await shaped.extend(2, within=_FIRST_LOOK)
        if not shaped.times:
            note = f"no reply came through the link in {shaped.timeout:.0f}s"
            return Finding(None, None if self.loss else False, note)
        sending = sum(_sending_when_idle(way, direct.sizes[name]) for name, way in self.ways.items())
        measured = self.usual - direct.best - sending
        if not self._is_right() and measured > self.asked and self._chance_of_bad_luck() > _FALSE_ALARMS:
            return Finding(measured, None, "loss or jitter may have slowed every probe")
        return Finding(measured, self._is_right(), f"on top of the real network's {direct.best * 1e3:.2f} ms")

    def _is_right(self) -> bool:
        direct, shaped = self.direct, self.shaped
        added = shaped.best - direct.best
        tolerance = self._tolerance()
        # Under jitter, the fastest of several is seldom above the mean.
        most = self.asked + self.sending + self.jitter / 4 + self.slots + tolerance
        return shaped.best >= 0.95 * self.least and self.least - tolerance <= added <= most

    def _tolerance(self) -> float:
        return _NOISE + _DELAY_TOLERANCE * (self.asked + self.sending) + self.direct.work_noise

    def _chance_of_bad_luck(self) -> float:
        """At most, that a sound link made all of the probes too slow."""
        excess = self.shaped.best - self.direct.best - self.asked - self.sending - self.slots
        by_jitter = 0.5 if excess < self.jitter + self._tolerance() else 0.0
        by_loss = sum(way.mean_loss for way in self.ways.values())
        return min(1.0, by_jitter + by_loss) ** len(self.shaped.times)


def _sending_when_idle(way: Conditions, size: int) -> float:
    """A token bucket lets the last packet through before it is paid for. netem's own rate does not."""
    by_netem = size * 8 / way.rate if way.rate and not way.reorder else 0.0
    before_last_packet = (size - 1) // PACKET_BYTES * PACKET_BYTES
    return max(by_netem, before_last_packet * 8 / way.least_rate) if way.least_rate else 0.0


_CLOSE, _CLOSE_AT_MOST, _TOLERANCE = 1.15, 1.3, 1.35
"""Multiples of the expected time: what confirms a rate, the same with all allowances, and what is wrong."""
_LOADS_PER_DOUBT = 15
"""A second look takes so many times as long as jitter and noise may add, so that they excuse little."""
_LEAST_SECONDS, _USUAL_SECONDS, _MOST_SECONDS = 0.008, 0.025, 0.3
"""How long the link should take over the load."""
_LEAST_BYTES, _MOST_BYTES = 200, 500_000
_MOST_PADDED_BYTES = 3_000_000
"""For a backend that pads, which is ours or a tap. Another may refuse so large a message."""
_LEAST_GROWTH = 1 / 30
"""Of a full window, for each packet sent. Until its first loss, CUBIC adds 1/20 or more."""


class RateProbe:
    """Whether one way has the rate that was asked: a large exchange is timed against a small one."""

    def __init__(self, delay: DelayProbe, way: Way, asked: float) -> None:
        self._delay, self._way, self._asked = delay, way, asked
        self._conditions = conditions = delay.ways[way]
        self._scatter = delay.jitter + delay.slots
        self._has_token_bucket = bool(conditions.shared_rate or conditions.reorder)
        self._upsets_tcp = bool(delay.loss or conditions.queue_limit or conditions.reorder)

    async def measure(self) -> Finding:
        if self._delay.shaped.has_timed_out:
            return Finding(note="an earlier probe got no reply in time")
        seconds = min(
            max(_USUAL_SECONDS, 6 * self._scatter, 10 * self._delay.direct.work_noise), _MOST_SECONDS
        )
        # A token bucket lets the first packet through for nothing.
        least = 8 * SEGMENT_BYTES if self._has_token_bucket else _LEAST_BYTES
        size = int(min(max(self._asked * seconds / 8, least), _MOST_BYTES))
        if finding := await self._doubt_real_network(size):
            return finding
        # A larger load would meet a loss or the queue's limit nearly every time.
        if self._delay.loss:
            size = min(size, int(max(8, 0.2 / self._delay.loss)) * SEGMENT_BYTES)
        if self._conditions.queue_limit:
            size = min(size, self._conditions.queue_limit * SEGMENT_BYTES)
        if not max(_LEAST_SECONDS, 2 * self._scatter) <= size * 8 / self._asked <= _RETRY_SECONDS:
            return Finding(note="a short probe cannot time this link, but the real network keeps up with it")
        finding = await self._time_load(size)
        if finding.as_asked is None and not self._upsets_tcp and not self._delay.shaped.has_timed_out:
            return await self._look_again(size) or finding
        return finding

    async def _look_again(self, first_size: int) -> Finding | None:
        """With a larger load. None if there can be none."""
        direct = self._delay.direct
        seconds = min(_LOADS_PER_DOUBT * (_NOISE + self._scatter + direct.work_noise), _MOST_SECONDS)
        padded = direct.loaded("downlink", SEGMENT_BYTES, 0)
        await padded.extend()
        most = _MOST_PADDED_BYTES if padded.sizes.get("downlink", 0) > SEGMENT_BYTES else _MOST_BYTES
        size = int(min(self._asked * seconds / 8, most))
        if size <= first_size:
            return None
        return await self._doubt_real_network(size) or await self._time_load(size)

    async def _doubt_real_network(self, size: int) -> Finding | None:
        """None if it can carry the rate."""
        direct, way = self._delay.direct, self._way
        load = direct.loaded(way, size, min(size * 8 / self._asked, _RETRY_SECONDS))
        while True:
            await load.extend()
            if not load.times:
                return Finding(note="the backend answers no large probe")
            bits = 8 * (load.sizes[way] - direct.sizes[way])
            if bits < 4 * size:
                return Finding(
                    note="this backend does not pad probes, so there is nothing to time; a tap does"
                )
            taken = load.best - direct.best
            if taken <= _TOLERANCE * max(bits / self._asked, _LEAST_SECONDS) + _NOISE + direct.work_noise:
                return None
            if load.is_exhausted():
                if self._window_may_explain(load, taken, direct.best) and direct.best > _NOISE:
                    return Finding(note="TCP's window kept the probe from filling the real network")
                return Finding(bits / taken, False, "the real network is slower than the link")

    async def _time_load(self, size: int) -> Finding:
        delay, way = self._delay, self._way
        shaped, noise = delay.shaped, delay.direct.work_noise
        # What jitter added to the small probe. It can add only the rest to the large one, or nothing.
        unlucky = max(0.0, shaped.best - delay.direct.best - delay.least - delay.sending)
        load = shaped.loaded(way, size, size * 8 / self._asked)
        while True:
            await load.extend()
            shaped.has_timed_out = load.has_timed_out
            if not load.times:
                return Finding(None, None if self._upsets_tcp else False, f"no reply in {load.timeout:.0f}s")
            bits = 8 * (load.sizes[way] - shaped.sizes[way])
            taken, expected = load.best - shaped.best, bits / self._asked
            is_slow = taken > _TOLERANCE * expected + _NOISE + max(0.0, 2 * self._scatter - unlucky) + noise
            allowed = min(
                _CLOSE * expected + _NOISE + self._scatter / 2,
                _CLOSE_AT_MOST * expected - noise - self._scatter / 2,
            )
            is_close = load.best - delay.usual <= allowed
            # The window is still opening while each try beats those before it.
            is_settled = len(load.times) > 1 and load.times[-1] > 0.9 * min(load.times[:-1])
            could_fail = is_slow and not self._upsets_tcp
            is_excused = self._window_may_explain(load, taken, shaped.best + self._scatter)
            # More tries open the window further, until it is no excuse.
            budget = (
                _RETRY_SECONDS / 3 if not could_fail else 2 * _RETRY_SECONDS if is_excused else _RETRY_SECONDS
            )
            if (is_settled and is_close) or load.is_exhausted(budget):
                break
        if not is_close and (is_excused or not could_fail):
            return Finding(note="TCP's window, loss, jitter or the backend's own time hid the link's rate")
        early = BURST_SECONDS + PACKET_BYTES * 8 / self._asked if self._has_token_bucket else 0.0
        is_fast = taken + early + unlucky + noise < expected / _TOLERANCE
        seconds = max(load.best - delay.usual, taken / 2) + early
        return Finding(bits / seconds if seconds > 0 else None, is_close and not is_fast)

    def _window_may_explain(self, load: Series, taken: float, round_trip: float) -> bool:
        """A window's worth of packets goes in each round trip, and without loss the window keeps growing."""
        if taken < 0.8 * (round_trip - self._scatter * 2):
            return False
        packets = load.sizes[self._way] / PACKET_BYTES
        rounds = packets / (INITIAL_WINDOW + (len(load.times) - 1) * packets * _LEAST_GROWTH)
        return rounds >= 1 and taken <= _TOLERANCE * rounds * round_trip


_TIMEOUT = 5.0
"""Beyond what the link itself needs."""


async def probe_link(group: ResolvedGroup, shaping: Shaping, open_prober: OpenProber) -> list[LinkProbe]:
    def record(
        quantity: Literal["roundTrip", "uplinkRate", "downlinkRate"], asked: float | None, finding: Finding
    ) -> LinkProbe:
        return LinkProbe(group=group.name, quantity=quantity, asked=asked, **finding._asdict())

    link = None if shaping == "none" else group.link
    with closing(await open_prober(False)) as past_link:
        direct = Series(past_link, _TIMEOUT)
        await direct.extend(_PINGS)
        if not direct.times:
            asked = link.up.delay + link.down.delay if link else None
            return [record("roundTrip", asked, Finding(note="the backend answers no probe"))]
        if link is None:
            return [record("roundTrip", None, Finding(direct.usual, note="the real network, unshaped"))]
        with closing(await open_prober(True)) as through_link:
            delay = DelayProbe(link, direct, through_link)
            probes = [record("roundTrip", delay.asked, await delay.measure())]
            for way, conditions in delay.ways.items():
                if rate := conditions.least_rate:
                    finding = await RateProbe(delay, way, rate).measure()
                elif conditions.own.trace or conditions.shared.trace:
                    finding = Finding(note="a trace sets the rate, and plays only from the run's start")
                else:
                    continue
                probes.append(record("uplinkRate" if way == "uplink" else "downlinkRate", rate, finding))
            return probes
