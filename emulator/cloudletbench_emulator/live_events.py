"""Each user's own count of one criterion's events."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.criteria import FALSE_ALARM

_REMEMBERED_SECONDS = 64
"""A time-out is known long after its frame was sent."""
_TERMS = 64

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Events:
    """Indexed by whatever they are counted for: users, or instances."""

    def __init__(self, size: int, limit: float) -> None:
        self.limit = limit
        self.total, self.bad, self.above, self.below, self._bad_seconds = np.zeros((5, size))
        """A share is `above` over `below`, which are the other two unless it is one of time."""
        self._seen = np.full((size, _REMEMBERED_SECONDS), -1, np.int32)

    def add(
        self,
        owners: NDArray[Any],
        times: NDArray[Any],
        bad: NDArray[np.bool_],
        share: tuple[NDArray[Any], NDArray[Any]] | None = None,
    ) -> None:
        size = len(self.total)
        total, bad_total = np.bincount(owners, minlength=size), np.bincount(owners[bad], minlength=size)
        self.total += total
        self.bad += bad_total
        self.above += np.bincount(owners, share[0], size) if share else bad_total
        self.below += np.bincount(owners, share[1], size) if share else total
        if bad.any():
            seconds, owners = np.divmod(np.unique(times[bad].astype(np.int64) * size + owners[bad]), size)
            slots = owners, seconds % _REMEMBERED_SECONDS
            self._bad_seconds += np.bincount(owners[self._seen[slots] != seconds], minlength=size)
            self._seen[slots] = seconds

    @property
    def shares(self) -> NDArray[np.float64]:
        return self.above / np.where(self.below > 0, self.below, 1)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        return np.round(self.shares - self.limit, 9) > 0

    def beyond_chance(self, shards: float) -> NDArray[np.bool_]:
        """The test's level is shared with the users of that many shards of this size."""
        found, over = np.zeros(len(self.total), bool), np.flatnonzero(self.is_over)
        if len(over):
            hits = self._bad_seconds[over]
            chance = binomial_tail(hits, self.total[over] * hits / self.bad[over], self.limit)
            found[over] = chance < FALSE_ALARM / (shards * np.count_nonzero(self.total))
        return found


def binomial_tail(hits: NDArray[Any], trials: NDArray[Any], chance: float) -> NDArray[np.float64]:
    """Of that many hits or more, above the mean. It is a series, since SciPy is too heavy for an emulator."""
    if not chance:
        return np.zeros(len(hits))
    misses = trials - hits + 1
    ways = _log_gamma(trials + 1) - _log_gamma(hits + 1) - _log_gamma(misses)
    first = np.exp(ways + hits * math.log(chance) + misses * math.log1p(-chance))
    further = np.arange(1, _TERMS)[:, np.newaxis]
    ratios = chance * (trials + further) / (hits + further)
    return np.asarray(first * (1 + ratios.cumprod(axis=0).sum(axis=0)))
