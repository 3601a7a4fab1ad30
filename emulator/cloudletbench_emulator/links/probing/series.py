"""Repeated exchanges of one size over one path."""

import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

from cloudletbench.resources.link_conditions import Way, wire_bytes
from cloudletbench_emulator.exchange import Prober

NOISE = 0.002
"""What timers and scheduling may add even to the fastest exchange."""
PATIENCE = 3.0
"""For how many seconds something that looks wrong is tried again."""
_MOST_TRIES = 200


class Finding(NamedTuple):
    measured: float | None = None
    as_asked: bool | None = None
    note: str | None = None


@dataclass
class Series:
    prober: Prober
    timeout: float
    request_bytes: int = 0
    reply_bytes: int = 0
    times: list[float] = field(default_factory=list)
    sizes: dict[Way, int] = field(default_factory=dict)
    """On the wire, with packets' headers."""
    has_timed_out: bool = False

    async def extend(self, count: int = 1, *, within: float = PATIENCE) -> None:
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

    def is_spent(self, patience: float = PATIENCE) -> bool:
        return self.has_timed_out or sum(self.times) > patience or len(self.times) >= _MOST_TRIES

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
