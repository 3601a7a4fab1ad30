"""The network between a user and the backend."""

import itertools
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Digest, Label, Spec, Text, at_most_one, exactly_one, matching
from cloudletbench.resources.link_conditions import (
    MAX_RATE,
    MIN_RATE,
    PRESETS,
    UNLIMITED,
    WAYS,
    Bursts,
    Conditions,
    PresetName,
    Speed,
    TraceSource,
    Way,
)
from cloudletbench.units import Duration, Percent, PositiveDuration, Rate, format_duration, format_rate

# Beyond these, the kernel would quietly do something else than was asked.
MAX_DELAY = 30.0
MAX_JITTER = 2.0

_Unit = Annotated[
    str,
    matching(
        "^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$",
        "be a unit of rate, such as kbit, Mbit or kB/s, or else ms",
    ),
]


class LinkTrace(Spec):
    rules = (exactly_one("path", "digest"),)

    path: Text | None = None
    """A throughput log, iperf's output or a Mahimahi file, relative to this manifest."""
    digest: Digest | None = None
    """A file that was stored before, or that lies in link-traces/ beside this manifest."""
    unit: _Unit | None = None
    """Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi file."""
    column: Text | None = None
    """The name of the column of rates. The default is the one for this direction."""
    interval: PositiveDuration | None = None
    """How long each row lasts, whatever its time. For rows without times the default is 1s."""
    time_unit: Literal["s", "ms", "us"] | None = None
    """Of times for which the file gives none."""
    stamped_at: Literal["start", "end"] | None = None
    """Whether a row's time is when its rate starts, which is the default below a header, or when it ends."""

    def source(self, way: Way) -> TraceSource:
        file = self.digest or self.path
        assert file
        return TraceSource(file, way, self.unit, self.column, self.interval, self.time_unit, self.stamped_at)


class BurstLoss(Spec):
    start: Percent
    """The chance, at each packet, that a burst begins. 0% turns bursts off."""
    end: Percent
    """The chance, at each packet of a burst, that it ends. At 25%, the mean burst is 4 packets long."""
    loss: Percent = 1.0
    """The share of packets lost during a burst. The default is 100%."""

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.end == 0:
            raise ValueError("end must be above 0%, or the first burst would last for ever")
        return self


class Slots(Spec):
    min_gap: Duration
    """The shortest time from one slot to the next."""
    max_gap: Duration
    """The longest. 0ms turns slots off."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_gap > self.max_gap:
            raise ValueError("minGap must not be above maxGap")
        _check_at_most("maxGap", self.max_gap, MAX_JITTER)
        return self


class Throughput(Spec):
    rules = (at_most_one("rate", "trace"),)

    rate: Rate | None = None
    """The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of it."""
    trace: LinkTrace | None = None
    """A recorded speed in place of a rate. It plays from the run's start, and loops."""

    @model_validator(mode="after")
    def _can_be_shaped(self) -> Self:
        if self.rate is not None and not MIN_RATE <= self.rate <= MAX_RATE:
            raise ValueError(f"rate must be from {format_rate(MIN_RATE)} to {format_rate(MAX_RATE)}")
        return self

    def _speed_over(self, earlier: Speed, way: Way) -> Speed:
        if self.trace:
            return Speed(trace=self.trace.source(way))
        return Speed(self.rate) if self.rate else earlier


class Bottleneck(Throughput):
    name: Label | None = None
    """Groups whose bottlenecks have the same name share one, such as the site's uplink."""
    uplink: Throughput | None = None
    """Overrides for the way to the backend."""
    downlink: Throughput | None = None
    """Overrides for the way back."""

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if not any(self._shared_over(UNLIMITED, way).is_limited for way in WAYS):
            raise ValueError("give a rate or a trace")
        return self

    def _shared_over(self, earlier: Speed, way: Way) -> Speed:
        override = self.uplink if way == "uplink" else self.downlink
        both_ways = self._speed_over(earlier, way)
        return override._speed_over(both_ways, way) if override else both_ways


class Direction(Throughput):
    delay: Duration | None = None
    """One-way delay, so half of the round trip."""
    jitter: Duration | None = None
    """Each packet's delay is drawn evenly from delay - jitter to delay + jitter, and is never below 0."""
    reorder: bool | None = None
    """Lets jitter change the order of packets. Otherwise a packet waits for the one ahead of it."""
    loss: Percent | None = None
    """The share of packets lost at random. With burstLoss, it applies between bursts."""
    burst_loss: BurstLoss | None = None
    """Loss that comes in bursts, after Gilbert and Elliott."""
    queue_limit: int | None = Field(default=None, ge=1, le=1_000_000)
    """How many packets may wait, besides those that rate x delay keeps in flight. More are dropped.
    The default is 1000, or rate x delay if that is more."""
    slots: Slots | None = None
    """Holds packets back and releases them together, as a radio does that waits for its turn."""

    @model_validator(mode="after")
    def _can_be_delayed(self) -> Self:
        _check_at_most("delay", self.delay, MAX_DELAY)
        _check_at_most("jitter", self.jitter, MAX_JITTER)
        return self

    def _over(self, earlier: Conditions, way: Way) -> Conditions:
        plain = ("delay", "jitter", "reorder", "loss", "queue_limit")
        given: dict[str, Any] = {name: value for name in plain if (value := getattr(self, name)) is not None}
        if bursts := self.burst_loss:
            given["bursts"] = Bursts(bursts.start, bursts.end, bursts.loss) if bursts.start else None
        if self.slots:
            given["slot_gaps"] = (self.slots.min_gap, self.slots.max_gap)
        return replace(earlier, own=self._speed_over(earlier.own, way), **given)


class LinkSettings(Direction):
    preset: PresetName | None = None
    """A typical link to start from. Other fields override it."""
    uplink: Direction | None = None
    """Overrides for the way to the backend."""
    downlink: Direction | None = None
    """Overrides for the way back."""
    bottleneck: Bottleneck | None = None
    """A speed that the group's users share in turns, like one access point, after each one's own link.
    They must fit in one emulator."""

    def _way_over(self, earlier: Conditions, way: Way) -> Conditions:
        conditions = self._over(PRESETS[self.preset][way] if self.preset else earlier, way)
        if override := self.uplink if way == "uplink" else self.downlink:
            conditions = override._over(conditions, way)
        shared = self.bottleneck._shared_over(earlier.shared, way) if self.bottleneck else earlier.shared
        return replace(conditions, shared=shared)


class LinkChange(LinkSettings):
    at: PositiveDuration
    """When the change happens, from the run's start."""


class Link(LinkSettings):
    schedule: list[LinkChange] | None = Field(default=None, max_length=256)
    """Changes during the run, in order of time. What a change leaves out stays as it was, except that
    a preset replaces all but the bottleneck."""

    @model_validator(mode="after")
    def _changes_in_order(self) -> Self:
        for change in self.schedule or ():
            if change.bottleneck and change.bottleneck.name not in (None, self.bottleneck_name):
                raise ValueError("a schedule cannot move users to another bottleneck; name it in the link")
        for earlier, later in itertools.pairwise(self.schedule or ()):
            if later.at <= earlier.at:
                raise ValueError(
                    f"the schedule must be in order of time, but {format_duration(later.at)} "
                    f"follows {format_duration(earlier.at)}"
                )
        return self

    @property
    def is_shared(self) -> bool:
        """Whether a group's users compete for one bottleneck, and so must stay in one shard."""
        return any(settings.bottleneck for settings in (self, *(self.schedule or ())))

    @property
    def bottleneck_name(self) -> str | None:
        return self.bottleneck.name if self.bottleneck else None

    @property
    def up(self) -> Conditions:
        """The way to the backend at the run's start."""
        return self._way_over(Conditions(), "uplink")

    @property
    def down(self) -> Conditions:
        return self._way_over(Conditions(), "downlink")

    def timeline(self, way: Way) -> list[tuple[float, Conditions]]:
        """Each state of one direction, with the second at which it begins. The first begins at 0."""
        states = [(0.0, self._way_over(Conditions(), way))]
        for change in self.schedule or ():
            states.append((change.at, change._way_over(states[-1][1], way)))
        return states

    def shared_speeds(self) -> list[tuple[Way, float, Speed]]:
        """Each speed of the bottleneck, with the second at which it begins."""
        return [
            (way, next(states)[0], speed)
            for way in WAYS
            for speed, states in itertools.groupby(self.timeline(way), key=lambda state: state[1].shared)
        ]

    def traces(self) -> set[TraceSource]:
        """Those that ever play."""
        states = [conditions for way in WAYS for _, conditions in self.timeline(way)]
        return {speed.trace for state in states for speed in (state.own, state.shared) if speed.trace}

    def describe(self) -> str:
        """One line, such as "lte: 35ms ±5ms, 12Mbit each way"."""
        up, down = self.up.describe(), self.down.describe()
        text = f"{up} each way" if up == down else f"up {up}; down {down}"
        if self.schedule:
            text += f"; {len(self.schedule)} scheduled change{'s' * (len(self.schedule) > 1)}"
        return f"{self.preset}: {text}" if self.preset else text


def _check_at_most(field: str, seconds: float | None, limit: float) -> None:
    if seconds is not None and seconds > limit:
        raise ValueError(f"{field} must be at most {format_duration(limit)}")
