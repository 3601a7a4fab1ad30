"""What samples add up to. Every sum here can be added to another, so runs are pooled from their samples."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.metric_kinds import Counter, Maximum, Metric, Ratio, Trend, UserKind
from cloudletbench.results.metrics import METRICS, OUT_OF_RANGE, SERVED_METRICS, of_all_frames
from cloudletbench.results.runs import Tally
from cloudletbench.results.samples import Columns, Floats
from cloudletbench_analysis.samples.attempts import positions_by
from cloudletbench_analysis.stats.distribution import Distribution

WHOLE = "point"
"""The scope of all samples. The others are named like step/3 and group/wifi."""

_WHOLE_WEIGHT = 2**36
"""A distribution counts in integers. This is fine enough for a million events a user."""
_ROUNDING = 1e-7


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
class Aggregate:
    """Some samples of one metric. Each kind of metric fills in only what it needs."""

    count: int = 0
    total: float = 0.0
    per: float = 0.0
    largest: float = 0.0
    distribution: Distribution | None = None

    def __add__(self, other: "Aggregate") -> "Aggregate":
        """Both have samples."""
        return Aggregate(
            self.count + other.count,
            self.total + other.total,
            self.per + other.per,
            max(self.largest, other.largest),
            merged(self.distribution, other.distribution),
        )


@dataclass(frozen=True)
class MetricSums(Sum):
    metrics: dict[str, Aggregate] = field(default_factory=dict)
    """By path, for those that have samples."""

    def __getitem__(self, path: str) -> Aggregate:
        if path not in METRICS and path not in SERVED_METRICS:
            raise KeyError(f"no metric is declared at {path}")
        return self.metrics.get(path) or Aggregate()

    def count(self, path: str) -> int:
        return self[path].count

    def distribution(self, *paths: str) -> Distribution:
        """Of these Trends together."""
        return sum((self[path].distribution or Distribution() for path in paths), Distribution())

    def round_trips(self, *, of_conversations: bool) -> Distribution:
        """In conversations, up to the first token: the rest depends on how much there was to say."""
        return self.distribution(
            *(["generation.firstTokenMs"] if of_conversations else of_all_frames("rttMs"))
        )

    def add(self, more: Mapping[str, Aggregate]) -> None:
        for path, aggregate in more.items():
            self.metrics[path] = self.metrics[path] + aggregate if path in self.metrics else aggregate

    @property
    def has_streams(self) -> bool:
        return self.count("streamUsers") > 0

    @property
    def has_scores(self) -> bool:
        return self.count("framesWithTruth") > 0

    @property
    def has_tasks(self) -> bool:
        others = self.count("streamUsers") + self.count("conversationUsers")
        return not 0 < self.count("users.started") == others

    @property
    def has_conversations(self) -> bool:
        return self.count("conversationUsers") > 0

    @property
    def user_kinds(self) -> set[UserKind]:
        """Those that it has."""
        kinds: dict[UserKind, bool] = {
            "all": True,
            "task": self.has_tasks,
            "stream": self.has_streams,
            "generation": self.count("generationUsers") > 0,
            "scored": self.has_scores,
        }
        return {kind for kind, is_there in kinds.items() if is_there}


def spread_out_of_range(scopes: Collection[MetricSums]) -> bool:
    """Where some scores lie beyond 0 to 1, those that happen to lie within mean nothing either."""
    if found := any(sums.count(OUT_OF_RANGE) for sums in scopes):
        for sums in scopes:
            sums.add({OUT_OF_RANGE: Aggregate(count=1)})
    return found


class _Samples(NamedTuple):
    metric: Metric
    values: Floats | None
    per: Floats | None

    def aggregate(self, count: int, chosen: NDArray[np.intp] | slice) -> Aggregate:
        per = count if self.per is None else float(self.per[chosen].sum())
        if self.values is None and isinstance(self.metric, Counter | Ratio):
            return Aggregate(count, count, per)
        values = np.ones(count) if self.values is None else self.values[chosen]
        if isinstance(self.metric, Trend):
            return Aggregate(count, distribution=Distribution.of(values))
        if isinstance(self.metric, Maximum):
            return Aggregate(count, largest=float(values.max()))
        return Aggregate(count, float(values.sum()), per)


class Sampled:
    """The samples that some metrics have in the `chosen` rows of one table."""

    def __init__(self, metrics: Iterable[Metric], table: Columns, chosen: NDArray[np.bool_]) -> None:
        self._alike: dict[bytes, tuple[NDArray[np.intp], list[_Samples]]] = {}
        """Many metrics have the same rows, which then need to be sorted only once."""
        for metric in metrics:
            is_sample = chosen & metric.among(table)
            if not is_sample.any():
                continue
            expressions = metric.value, metric.per if isinstance(metric, Ratio) else None
            columns = [None if each is None else np.asarray(each(table), np.float64) for each in expressions]
            for column in columns:
                is_sample = is_sample if column is None else is_sample & np.isfinite(column)
            if len(rows := np.flatnonzero(is_sample)):
                values, per = (None if column is None else column[rows] for column in columns)
                _, alike = self._alike.setdefault(np.packbits(is_sample).tobytes(), (rows, []))
                alike.append(_Samples(metric, values, per))

    def whole(self) -> dict[str, Aggregate]:
        return {
            samples.metric.path: samples.aggregate(len(rows), slice(None))
            for rows, alike in self._alike.values()
            for samples in alike
        }

    def by(self, codes: NDArray[Any]) -> dict[int, dict[str, Aggregate]]:
        """`codes` has a number from 0 for each row of the table."""
        found: dict[int, dict[str, Aggregate]] = {}
        for rows, alike in self._alike.values():
            for code, chosen in positions_by(codes[rows]):
                own = {samples.metric.path: samples.aggregate(len(chosen), chosen) for samples in alike}
                found.setdefault(code, {}).update(own)
        return found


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
    def of(cls, times: Floats, bad: NDArray[Any], unusable: NDArray[Any], weights: Floats) -> Self:
        repeats = np.ceil(weights * _WHOLE_WEIGHT).astype(np.int64)
        sums = (float(part.sum()) for part in (weights, weights[bad], weights[unusable]))
        return cls(Distribution.of(times, repeats), len(times), *sums)

    def percentile(self, percentile: float) -> float | None:
        """None where the event at that rank was never answered."""
        rank = math.ceil(percentile / 100 * self.weight * _WHOLE_WEIGHT * (1 - _ROUNDING))
        return self.times.at_ranks(rank)[0] if rank <= self.times.count else None


@dataclass(frozen=True)
class ScopeSum(MetricSums):
    """A point, or one of its steps, groups, pools, instances or nodes."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    """Like the next four, by criterion."""
    tallies_at_end: dict[str, Tally] = field(default_factory=dict)
    affected: dict[str, int] = field(default_factory=dict)
    """How many users broke its limit by themselves."""
    timed: dict[str, TimedSum] = field(default_factory=dict)
    timed_of_unserved: dict[str, TimedSum] = field(default_factory=dict)


def parts_of(scopes: Mapping[str, ScopeSum], kind: str) -> dict[str, ScopeSum]:
    """By name."""
    return {scope.partition("/")[2]: sums for scope, sums in scopes.items() if scope.startswith(f"{kind}/")}


@dataclass(frozen=True)
class ShardSum(Sum):
    rows: int = 0
    sent: int = 0
    lateness: Distribution = field(default_factory=Distribution)
    """Of the frames sent in the window."""
    link_lateness: Distribution = field(default_factory=Distribution)
