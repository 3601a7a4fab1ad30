"""Whether a link adds the delay that was asked."""

from cloudletbench.resources.link import Link
from cloudletbench.resources.link_conditions import PACKET_BYTES, Conditions, Way
from cloudletbench_emulator.exchange import Prober
from cloudletbench_emulator.links.probing.series import NOISE, Finding, Series

PINGS = 5
_FIRST_LOOK = 0.3
_TOLERANCE = 0.1
_FALSE_ALARMS = 1e-4


class DelayProbe:
    """Times are for the whole round trip."""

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
        await shaped.extend(PINGS, within=_FIRST_LOOK)
        while not (shaped.is_spent() or self._is_right()):
            if not direct.is_spent():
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
        return NOISE + _TOLERANCE * (self.asked + self.sending) + self.direct.work_noise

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
