"""Whether one way of a link has the rate that was asked: a large exchange is timed against a small one."""

from cloudletbench.resources.link_conditions import BURST_SECONDS, PACKET_BYTES, SEGMENT_BYTES, Way
from cloudletbench_emulator.links.model.window import INITIAL_WINDOW
from cloudletbench_emulator.links.probing.delay import DelayProbe
from cloudletbench_emulator.links.probing.series import NOISE, PATIENCE, Finding, Series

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
        if not max(_LEAST_SECONDS, 2 * self._scatter) <= size * 8 / self._asked <= PATIENCE:
            return Finding(note="a short probe cannot time this link, but the real network keeps up with it")
        finding = await self._time_load(size)
        if finding.as_asked is None and not self._upsets_tcp and not self._delay.shaped.has_timed_out:
            return await self._look_again(size) or finding
        return finding

    async def _look_again(self, first_size: int) -> Finding | None:
        """With a larger load. None if there can be none."""
        direct = self._delay.direct
        seconds = min(_LOADS_PER_DOUBT * (NOISE + self._scatter + direct.work_noise), _MOST_SECONDS)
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
        load = direct.loaded(way, size, min(size * 8 / self._asked, PATIENCE))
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
            if taken <= _TOLERANCE * max(bits / self._asked, _LEAST_SECONDS) + NOISE + direct.work_noise:
                return None
            if load.is_spent():
                if self._window_may_explain(load, taken, direct.best) and direct.best > NOISE:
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
            is_slow = taken > _TOLERANCE * expected + NOISE + max(0.0, 2 * self._scatter - unlucky) + noise
            allowed = min(
                _CLOSE * expected + NOISE + self._scatter / 2,
                _CLOSE_AT_MOST * expected - noise - self._scatter / 2,
            )
            is_close = load.best - delay.usual <= allowed
            # The window is still opening while each try beats those before it.
            is_settled = len(load.times) > 1 and load.times[-1] > 0.9 * min(load.times[:-1])
            could_fail = is_slow and not self._upsets_tcp
            is_excused = self._window_may_explain(load, taken, shaped.best + self._scatter)
            # More tries open the window further, until it is no excuse.
            patience = PATIENCE / 3 if not could_fail else 2 * PATIENCE if is_excused else PATIENCE
            if (is_settled and is_close) or load.is_spent(patience):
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
