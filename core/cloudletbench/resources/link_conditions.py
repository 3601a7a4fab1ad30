"""One direction of a link at one time, and the presets. docs/reference/links.md gives their basis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from cloudletbench.units import format_duration, format_percent, format_rate

Way = Literal["uplink", "downlink"]
WAYS: tuple[Way, Way] = ("uplink", "downlink")

SEGMENT_BYTES = 1448
"""What a full packet carries."""
HEADER_BYTES = 66
"""Ethernet, IPv4 and TCP with timestamps. Rates count them, as netem does."""
PACKET_BYTES = SEGMENT_BYTES + HEADER_BYTES

# Beyond these, the kernel would quietly do something else than was asked.
MIN_RATE, MAX_RATE = 1e3, 100e9

BURST_SECONDS = 0.001
"""How much unused time a bottleneck may make up for, so that a late timer does not slow it."""

_DEFAULT_QUEUE_PACKETS = 1000
_RATE_WITHOUT_LIMIT = 10e9


def wire_bytes(message_bytes: int) -> int:
    return message_bytes + HEADER_BYTES * -(-message_bytes // SEGMENT_BYTES)


class Bursts(NamedTuple):
    start: float
    end: float
    loss: float


class TraceSource(NamedTuple):
    """A file, and how it is read for one direction."""

    file: str
    """Its digest, or its path until it is pinned."""
    way: Way
    unit: str | None = None
    column: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    stamped_at: str | None = None


class Trace(Protocol):
    """What a link can carry over time. Times are seconds from the run's start, and bytes count headers."""

    @property
    def mean_rate(self) -> float: ...

    def bytes_before(self, at: float) -> float: ...

    def time_to_carry(self, size: float) -> float:
        """When a link that is busy from the start has carried so many bytes, which must be more than 0."""


Traces = Mapping[TraceSource, Trace]


class Speed(NamedTuple):
    """A rate in bits a second, a trace, or no limit."""

    rate: float | None = None
    trace: TraceSource | None = None

    @property
    def is_limited(self) -> bool:
        return self.rate is not None or self.trace is not None

    def describe(self) -> str:
        return format_rate(self.rate) if self.rate else "trace"


UNLIMITED = Speed()


@dataclass(frozen=True)
class Conditions:
    """Times are in seconds."""

    delay: float = 0.0
    jitter: float = 0.0
    reorder: bool = False
    loss: float = 0.0
    bursts: Bursts | None = None
    own: Speed = UNLIMITED
    """What each user has alone."""
    shared: Speed = UNLIMITED
    """What the group's users share."""
    queue_limit: int | None = None
    slot_gaps: tuple[float, float] = (0.0, 0.0)

    @property
    def rate(self) -> float | None:
        """Each user's own rate. None without a limit, and under a trace."""
        return self.own.rate

    @property
    def shared_rate(self) -> float | None:
        return self.shared.rate

    @property
    def least_rate(self) -> float | None:
        """What a user gets while nobody else sends, as far as no trace limits it."""
        return min(filter(None, (self.rate, self.shared_rate)), default=None)

    @property
    def mean_loss(self) -> float:
        if self.bursts is None:
            return self.loss
        in_burst = self.bursts.start / (self.bursts.start + self.bursts.end)
        return in_burst * self.bursts.loss + (1 - in_burst) * self.loss

    def packet_limit(self, traces: Traces) -> int:
        """The most packets inside one user's link.

        netem counts those that the delay holds too, so a fixed limit would throttle a long, fast link.
        """
        return self._in_flight(traces) + self.waiting_limit(traces)

    def waiting_limit(self, traces: Traces) -> int:
        return self.queue_limit or max(_DEFAULT_QUEUE_PACKETS, self._in_flight(traces))

    def _in_flight(self, traces: Traces) -> int:
        held_for = self.delay + self.jitter + self.slot_gaps[1]
        rate = min(
            traces[speed.trace].mean_rate if speed.trace else speed.rate or _RATE_WITHOUT_LIMIT
            for speed in (self.own, self.shared)
        )
        return math.ceil(rate * held_for / (8 * PACKET_BYTES))

    def describe(self) -> str:
        parts = [format_duration(self.delay) + (f" ±{format_duration(self.jitter)}" if self.jitter else "")]
        if self.own.is_limited:
            parts.append(self.own.describe())
        if self.shared.is_limited:
            parts.append(f"shared {self.shared.describe()}")
        if self.mean_loss:
            share = format_percent(float(f"{self.mean_loss:.3g}"))
            parts.append(f"{share} loss" + (" in bursts" if self.bursts else ""))
        if self.slot_gaps[1]:
            parts.append("slotted")
        return ", ".join(parts)


PresetName = Literal["goodWifi", "weakWifi", "lte", "5g", "distantCloud"]


def _preset(
    *, delay_ms: float, jitter_ms: float, up_mbit: float, down_mbit: float, loss: float = 0.0
) -> dict[Way, Conditions]:
    def at(mbit: float) -> Conditions:
        return Conditions(delay=delay_ms / 1e3, jitter=jitter_ms / 1e3, loss=loss, own=Speed(mbit * 1e6))

    return {"uplink": at(up_mbit), "downlink": at(down_mbit)}


PRESETS: dict[PresetName, dict[Way, Conditions]] = {
    "goodWifi": _preset(delay_ms=2, jitter_ms=1, up_mbit=100, down_mbit=100),
    "weakWifi": _preset(delay_ms=10, jitter_ms=8, up_mbit=5, down_mbit=10, loss=0.01),
    "lte": _preset(delay_ms=35, jitter_ms=5, up_mbit=12, down_mbit=12),
    "5g": _preset(delay_ms=10, jitter_ms=3, up_mbit=50, down_mbit=200),
    "distantCloud": _preset(delay_ms=50, jitter_ms=1, up_mbit=100, down_mbit=100),
}
