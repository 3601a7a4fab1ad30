"""What frames add up to. Every sum here can be added to another, so runs are pooled from their samples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.figures import Frames
from cloudletbench.results.runs import Tally
from cloudletbench.results.samples import FrameOutcome, category_name
from cloudletbench_analysis.summary.distribution import Distribution

Columns = Mapping[str, NDArray[Any]]
"""Columns of `StoredAttempt.frame_batches`, with `outcome` as its code and `positive` for that feedback."""


_WHOLE_WEIGHT = 2**36
"""A distribution counts in integers. This is fine enough for a million events a user."""
_ROUNDING = 1e-7
_LEAST_TIMED = 0.5


def merged(one: Any, other: Any) -> Any:
    """Their sum. Dictionaries are added key by key, and None is nothing."""
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, dict):
        return {key: merged(one.get(key), other.get(key)) for key in one | other}
    return one + other


@dataclass(frozen=True)
class Sum:
    def __add__(self, other: Self) -> Self:
        values = {}
        for entry in fields(self):
            pair = getattr(self, entry.name), getattr(other, entry.name)
            values[entry.name] = max(pair) if entry.metadata.get("largest") else merged(*pair)
        return type(self)(**values)


@dataclass(frozen=True)
class OneWaySum(Sum):
    times: Distribution = field(default_factory=Distribution)
    error_bound: float = field(default=0.0, metadata={"largest": True})
    negative: int = 0
    below_error_bound: int = 0

    @classmethod
    def of(cls, times: NDArray[np.float64], errors: NDArray[np.float64]) -> Self:
        largest_error = float(errors[~np.isnan(times)].max(initial=0))
        return cls(Distribution.of(times), largest_error, int((times < 0).sum()), int((times < errors).sum()))


@dataclass(frozen=True)
class KindSum(Sum):
    rtt: Distribution = field(default_factory=Distribution)
    uplink: OneWaySum = field(default_factory=OneWaySum)
    processing: Distribution = field(default_factory=Distribution)
    downlink: OneWaySum = field(default_factory=OneWaySum)

    @classmethod
    def of(cls, frames: Columns, chosen: NDArray[np.bool_]) -> Self:
        errors = frames["clockErrorMs"][chosen]
        return cls(
            Distribution.of(frames["rttMs"][chosen]),
            OneWaySum.of(frames["uplinkMs"][chosen], errors),
            Distribution.of(frames["processingMs"][chosen]),
            OneWaySum.of(frames["downlinkMs"][chosen], errors),
        )

    def representative(self) -> Self:
        """Without a part that too few of the frames have for it to stand for them all."""
        least = _LEAST_TIMED * self.rtt.count
        up, down = (way if way.times.count >= least else OneWaySum() for way in (self.uplink, self.downlink))
        processing = self.processing if self.processing.count >= least else Distribution()
        return type(self)(self.rtt, up, processing, down)


@dataclass(frozen=True)
class OutcomeSum(Sum):
    counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, outcomes: NDArray[np.integer[Any]]) -> Self:
        counts = np.bincount(outcomes, minlength=len(FrameOutcome))
        return cls({category_name(outcome): int(counts[outcome]) for outcome in FrameOutcome})

    def frames(self) -> Frames:
        lost_by = {name: n for name, n in self.counts.items() if n and name not in ("answered", "skipped")}
        answered, lost = self.counts.get("answered", 0), sum(lost_by.values())
        skipped = self.counts.get("skipped", 0)
        return Frames(sent=answered + lost, answered=answered, lost=lost, skipped=skipped, lost_by=lost_by)


@dataclass(frozen=True)
class StreamSum(Sum):
    """The planned frames of stream users."""

    users: int = 0
    deadline_ms: float = field(default=0.0, metadata={"largest": True})
    outcomes: OutcomeSum = field(default_factory=OutcomeSum)
    latency: Distribution = field(default_factory=Distribution)
    on_time: int = 0
    user_seconds: float = 0.0
    """The time for which the frames were planned."""

    @classmethod
    def of(cls, frames: Columns, chosen: NDArray[np.bool_]) -> Self:
        if not chosen.any():
            return cls()
        latency, deadline = (frames[name][chosen].round(6) for name in ("latencyMs", "deadlineMs"))
        return cls(
            outcomes=OutcomeSum.of(frames["outcome"][chosen]),
            latency=Distribution.of(latency),
            on_time=int((latency <= deadline).sum()),
            user_seconds=float(frames["plannedPeriod"][chosen].sum()),
        )

    @property
    def planned(self) -> int:
        return sum(self.outcomes.counts.values())


@dataclass(frozen=True)
class TimedSum(Sum):
    """The events of a criterion that bounds a time, each weighted so that users weigh the same."""

    times: Distribution = field(default_factory=Distribution)
    count: int = 0
    weight: float = 0.0
    bad_weight: float = 0.0
    unusable_weight: float = 0.0
    """These are among the bad."""

    @classmethod
    def of(
        cls,
        times: NDArray[np.float64],
        bad: NDArray[Any],
        unusable: NDArray[Any],
        weights: NDArray[np.float64],
    ) -> Self:
        repeats = np.ceil(weights * _WHOLE_WEIGHT).astype(np.int64)
        sums = (float(part.sum()) for part in (weights, weights[bad], weights[unusable]))
        return cls(Distribution.of(times, repeats), len(times), *sums)

    def percentile(self, percentile: float) -> float | None:
        """None where the event at that rank was never answered."""
        rank = math.ceil(percentile / 100 * self.weight * _WHOLE_WEIGHT * (1 - _ROUNDING))
        return self.times.at_ranks(rank)[0] if rank <= self.times.count else None


@dataclass(frozen=True)
class TaskSum(Sum):
    """Over whole runs."""

    started: int = 0
    finished: int = 0
    gave_up: int = 0
    abandoned: int = 0
    rewinds: int = 0
    mistakes: int = 0
    seconds: Distribution = field(default_factory=Distribution)
    """Like the next two, of the finished tasks of users who do not stream."""
    frames_sent: Distribution = field(default_factory=Distribution)
    millijoules: Distribution = field(default_factory=Distribution)
    all_millijoules: float = 0.0
    modelled_seconds: float = 0.0
    """Of the tasks whose energy is known."""


@dataclass(frozen=True)
class ScopeSum(Sum):
    """A point, or one of its steps, groups, pools, instances or nodes."""

    outcomes: OutcomeSum = field(default_factory=OutcomeSum)
    rich: KindSum = field(default_factory=KindSum)
    poor: KindSum = field(default_factory=KindSum)
    transition: Distribution = field(default_factory=Distribution)
    stream: StreamSum = field(default_factory=StreamSum)
    tasks: TaskSum = field(default_factory=TaskSum)
    time_to_feedback: Distribution = field(default_factory=Distribution)
    work_seconds: Distribution = field(default_factory=Distribution)
    tallies: dict[str, Tally] = field(default_factory=dict)
    """Like the next four, by criterion."""
    tallies_at_end: dict[str, Tally] = field(default_factory=dict)
    affected: dict[str, int] = field(default_factory=dict)
    """How many users broke its limit by themselves."""
    timed: dict[str, TimedSum] = field(default_factory=dict)
    timed_of_unserved: dict[str, TimedSum] = field(default_factory=dict)
    request_bytes: int = 0
    reply_bytes: int = 0
    steps_tried: int = 0
    steps_rewound: int = 0
    users_started: int = 0
    users_finished: int = 0
    users_gave_up: int = 0
    users_abandoned: int = 0

    @classmethod
    def of(cls, frames: Columns) -> Self:
        answered, rich = frames["outcome"] == FrameOutcome.ANSWERED, frames["rich"]
        streamed = ~np.isnan(frames["deadlineMs"])
        return cls(
            outcomes=OutcomeSum.of(frames["outcome"]),
            rich=KindSum.of(frames, rich),
            poor=KindSum.of(frames, answered & ~rich),
            transition=Distribution.of(frames["rttMs"][frames["positive"] & ~streamed]),
            stream=StreamSum.of(frames, streamed),
            request_bytes=int(np.nansum(frames["requestBytes"][frames["outcome"] != FrameOutcome.SKIPPED])),
            reply_bytes=int(np.nansum(frames["replyBytes"][answered])),
        )

    @property
    def has_tasks(self) -> bool:
        return not 0 < self.users_started == self.stream.users


@dataclass(frozen=True)
class BlockSum(Sum):
    """Only what intervals need."""

    outcomes: OutcomeSum = field(default_factory=OutcomeSum)
    rich: Distribution = field(default_factory=Distribution)
    poor: Distribution = field(default_factory=Distribution)
    latency: Distribution = field(default_factory=Distribution)
    """Of streams."""

    @classmethod
    def of(cls, frames: Columns, chosen: NDArray[np.bool_]) -> Self:
        rtt, rich = frames["rttMs"][chosen], frames["rich"][chosen]
        latency = frames["latencyMs"][chosen & ~np.isnan(frames["deadlineMs"])]
        outcomes = OutcomeSum.of(frames["outcome"][chosen])
        return cls(outcomes, *map(Distribution.of, (rtt[rich], rtt[~rich], latency)))


@dataclass(frozen=True)
class ShardSum(Sum):
    rows: int = 0
    sent: int = 0
    lateness: Distribution = field(default_factory=Distribution)
    """Of the frames sent in the window."""
    link_lateness: Distribution = field(default_factory=Distribution)
