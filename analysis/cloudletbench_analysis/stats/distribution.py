"""A distribution of milliseconds that can be pooled, in memory that does not grow with its samples."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import core_schema

from cloudletbench.results.figures import PERCENTILES, Spread
from cloudletbench.results.samples import Floats

_PER_DECADE = 9000
_SCALES = 10.0 ** (3 - np.arange(309))
_Packed = tuple[int, str, str, float, float, float]


def _no_integers() -> NDArray[np.int64]:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Samples are counted by their value to four significant digits, or to the microsecond below 10 ms.

    The count, the mean, the least and the largest are exact.
    """

    keys: NDArray[np.int64] = field(default_factory=_no_integers)
    counts: NDArray[np.int64] = field(default_factory=_no_integers)
    count: int = 0
    total: float = 0.0
    least: float = 0.0
    largest: float = 0.0

    @classmethod
    def of(cls, samples: Floats, repeats: NDArray[np.int64] | None = None) -> Self:
        """Leaves out NaN. With `repeats`, each sample counts that many times."""
        if not (known := np.isfinite(samples)).all():
            samples, repeats = samples[known], None if repeats is None else repeats[known]
        if not len(samples):
            return cls()
        least, largest = float(samples.min()), float(samples.max())
        size = np.abs(samples) if least < 0 else samples
        decade = np.log10(np.maximum(size, 1)).astype(np.intp)
        keys = np.rint(size * _SCALES[decade]).astype(np.int64) + decade * _PER_DECADE
        keys = np.where(samples < 0, -keys, keys) if least < 0 else keys
        if repeats is None and len(keys) < _PER_DECADE:
            distinct, counts = np.unique(keys, return_counts=True)
        else:  # Counting is quicker than sorting this many.
            first = keys.min()
            sums = np.bincount(keys - first, repeats)
            distinct, counts = np.flatnonzero(sums) + first, sums[sums > 0].astype(np.int64)
        total = samples.sum() if repeats is None else samples @ repeats
        return cls(distinct, counts, int(counts.sum()), float(total), least, largest)

    def __add__(self, other: "Distribution") -> "Distribution":
        if not (self.count and other.count):
            return self if self.count else other
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
        return Distribution(
            keys[firsts],
            np.add.reduceat(np.concatenate([self.counts, other.counts])[order], firsts),
            self.count + other.count,
            self.total + other.total,
            min(self.least, other.least),
            max(self.largest, other.largest),
        )

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None

    def at_ranks(self, *ranks: int) -> list[float]:
        """Rank 1 is the least sample."""
        keys = self.keys[np.searchsorted(np.cumsum(self.counts), ranks)]
        return [tidy(min(max(_value(key), self.least), self.largest)) for key in keys.tolist()]

    def percentiles(self, *percentiles: float) -> list[float]:
        return self.at_ranks(*(rank_of(percentile, self.count) for percentile in percentiles))

    def percentile(self, percentile: float) -> float | None:
        return self.percentiles(percentile)[0] if self.count else None

    @cached_property
    def figures(self) -> Mapping[str, Any]:
        """Those of a Spread. It needs samples."""
        percentiles = dict(zip(PERCENTILES, self.percentiles(*PERCENTILES.values()), strict=True))
        extremes = {"min": tidy(self.least), "max": tidy(self.largest)}
        return {"count": self.count, "mean": tidy(self.total / self.count), **percentiles, **extremes}

    def spread(self) -> Spread | None:
        return Spread(**self.figures) if self.count else None

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls._unpacked, serialization=core_schema.plain_serializer_function_ser_schema(cls._packed)
        )

    def _packed(self) -> _Packed:
        first = int(self.keys[0]) if self.count else 0
        steps = _pack(np.diff(self.keys, prepend=first))
        return first, steps, _pack(self.counts), self.total, self.least, self.largest

    @classmethod
    def _unpacked(cls, packed: _Packed) -> Self:
        first, steps, packed_counts, *figures = packed
        counts = _unpack(packed_counts)
        return cls(first + np.cumsum(_unpack(steps)), counts, int(counts.sum()), *figures)


def _pack(numbers: NDArray[np.int64]) -> str:
    """As text, in the narrowest type that holds them. None may be negative."""
    width = np.min_scalar_type(int(numbers.max(initial=0))).itemsize
    return f"{width}{base64.b64encode(numbers.astype(f'<u{width}').tobytes()).decode()}"


def _unpack(text: str) -> NDArray[np.int64]:
    return np.frombuffer(base64.b64decode(text[1:]), f"<u{text[0]}").astype(np.int64)


def rank_of(percentile: float, count: int) -> int:
    """The nearest rank: this percentile keeps a bound exactly when few enough samples break it."""
    return max(1, math.ceil(round(percentile / 100 * count, 6)))


def tidy(milliseconds: float) -> float:
    return round(milliseconds, 3) + 0.0  # Adding zero turns -0.0 into 0.0.


def significant(value: float) -> float:
    """To nine significant digits, which drops what floating point added."""
    return float(f"{value:.9g}") + 0.0


def _value(key: int) -> float:
    decade = max(0, (abs(key) - 1000) // _PER_DECADE)
    return math.copysign((abs(key) - decade * _PER_DECADE) * 10.0 ** (decade - 3), key)
