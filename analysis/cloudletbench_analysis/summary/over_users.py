"""How users differ in what they went through, and who fared worst."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.figures import OverUsers, WorstUser
from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.distribution import Distribution, tidy
from cloudletbench_analysis.summary.sums import Sum
from cloudletbench_analysis.summary.user_counts import UserCounts

_NAMED = 10
_SMALLEST_LIMIT = 1e-4


@dataclass(frozen=True)
class OverUsersSum(Sum):
    times: Distribution = field(default_factory=Distribution)
    unanswered: int = 0
    late_percent: Distribution = field(default_factory=Distribution)
    worst: list[WorstUser] = field(default_factory=list)

    def figures(self) -> OverUsers:
        return OverUsers(
            time_ms=self.times.spread(),
            unanswered=self.unanswered,
            late_percent=self.late_percent.spread(),
            worst=_worst_first(self.worst),
        )


def over_users(attempt: StoredAttempt, counts: UserCounts) -> OverUsersSum:
    seats, percentile = attempt.seats, attempt.assignment.objective.percentile
    times, late = np.full(len(seats), np.nan), np.full(len(seats), np.nan)
    for name, rows in counts.timed():
        times = np.fmax(times, _own_percentiles(rows, percentile, len(seats)))
        events = counts.events[name]
        late = np.fmax(late, np.where(events.sums[0] > 0, 100 * events.shares, np.nan))
    own = [events for name, events in counts.events.items() if name != "unserved"]
    excess = np.array([events.shares / max(events.limit, _SMALLEST_LIMIT) for events in own])
    unserved = counts.events["unserved"].sums[1] > 0
    worst = []
    for seat in np.lexsort((np.nan_to_num(times), excess.max(axis=0), unserved))[::-1][:_NAMED].tolist():
        events = own[int(excess[:, seat].argmax())]
        has_fault = bool(events.shares[seat])
        worst.append(
            WorstUser(
                run=attempt.paths.run,
                user=int(seats.index[seat]),
                **{column: str(seats[column].iloc[seat]) for column in ("group", "instance", "node")},
                unserved=bool(unserved[seat]),
                time_ms=tidy(float(times[seat])) if np.isfinite(times[seat]) else None,
                criterion=events.criterion.name if has_fault else None,
                share=round(float(events.shares[seat]), 6),
                times_limit=round(float(excess[:, seat].max()), 3),
            )
        )
    return OverUsersSum(Distribution.of(times), int(np.isinf(times).sum()), Distribution.of(late), worst)


def _own_percentiles(rows: NDArray[np.void], percentile: float, seats: int) -> NDArray[np.float64]:
    """Infinite where that event was never answered, and NaN without events."""
    # The bits of a positive float sort as it does, so one sort of integers orders by seat and time.
    ms = np.nan_to_num(np.abs(rows["ms"]), nan=np.inf, posinf=np.inf)
    keys = rows["seat"].astype(np.int64) << 32 | ms.view(np.int32)
    keys.sort()
    counts = np.bincount(rows["seat"], minlength=seats)
    ranks = np.maximum(1, np.ceil(np.round(percentile / 100 * counts, 6))).astype(np.intp)
    found = np.full(seats, np.nan)
    chosen = keys[(np.cumsum(counts) - counts + ranks - 1)[counts > 0]]
    found[counts > 0] = (chosen % 2**32).astype(np.int32).view(np.float32)
    return found


def _worst_first(users: Iterable[WorstUser]) -> list[WorstUser]:
    return sorted(users, key=lambda u: (not u.unserved, -u.times_limit, -(u.time_ms or 0)))[:_NAMED]
