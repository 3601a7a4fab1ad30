"""Each user's own count of every criterion's events, from which a run is judged, and who fared worst."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from cloudletbench.results.criteria import FALSE_ALARM, Criterion, criteria_of
from cloudletbench.results.figures import OverUsers, WorstUser
from cloudletbench.results.metric_kinds import Rows
from cloudletbench.results.runs import Tally
from cloudletbench.results.samples import Columns, Floats
from cloudletbench_analysis.metrics.aggregates import Sum, TimedSum
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.stats.distribution import Distribution, tidy

_TIMED = np.dtype([("seat", "i4"), ("step", "i4"), ("ms", "f4"), ("bad", "?"), ("unusable", "?")])
_SECOND_BITS = 32


@dataclass
class Events:
    """Of one criterion."""

    criterion: Criterion
    limit: float
    sums: Floats
    """By seat: events, bad events, and what lies below and above the line in the user's share."""
    sums_at_end: Floats
    bad_seconds: list[NDArray[np.int64]] = field(default_factory=list)
    """A seat and a second in which it had a bad event, in one number."""
    timed: list[NDArray[np.void]] = field(default_factory=list)

    @property
    def shares(self) -> Floats:
        """Each seat's own. 0 without events."""
        return _shares(self.sums)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        """Whether each seat breaks the limit by itself or, where the events are users, is a bad one."""
        return np.round(self.shares - (0 if self.criterion.rows == "users" else self.limit), 9) > 0

    @cached_property
    def timed_rows(self) -> NDArray[np.void]:
        """Once all have been added."""
        self.timed = [np.concatenate(self.timed)]
        return self.timed[0]


class UserCounts:
    def __init__(self, attempt: StoredAttempt, *, end_from: float) -> None:
        """The window's end begins at `end_from`."""
        self._attempt, self._end_from = attempt, end_from
        shape, objective = (4, attempt.seat_count), attempt.objective
        self.events = {
            name: Events(criterion, criterion.limit(objective), np.zeros(shape), np.zeros(shape))
            for name, criterion in criteria_of(objective).items()
        }
        self._weights = _weights(attempt)

    def add(self, table: Rows, rows: Columns, *, only: str | None = None) -> None:
        for name, events in self.events.items():
            if events.criterion.rows == table and only in (None, name):
                chosen = np.flatnonzero(rows["inWindow"] & events.criterion.among(rows))
                if len(chosen):
                    self._add(events, rows, chosen)

    def _add(self, events: Events, rows: Columns, chosen: NDArray[np.intp]) -> None:
        criterion, seats = events.criterion, rows["seat"][chosen]
        bad = criterion.judge(rows, chosen)
        if criterion.time:
            timed, ms = np.empty(len(chosen), _TIMED), criterion.time(rows)[chosen].round(6)
            timed["seat"], timed["step"], timed["ms"] = seats, rows["step"][chosen], ms
            # Another bound than the user's main one is unusable in the same proportion.
            unusable = rows["unusableMs"][chosen] * (rows[criterion.bound][chosen] / rows["boundMs"][chosen])
            timed["bad"], timed["unusable"] = bad, ~(ms <= unusable)
            events.timed.append(timed)
        above, below = criterion.parts(rows, chosen, bad)
        columns = (None, bad, below, above)
        events.sums += _by_seat(seats, columns, len(self._weights))
        if criterion.rows != "users":
            times = rows["time"][chosen]
            end = times >= self._end_from
            at_end = [column if column is None else column[end] for column in columns]
            events.sums_at_end += _by_seat(seats[end], at_end, len(self._weights))
            seconds = np.maximum(times[bad], 0).astype(np.int64)
            events.bad_seconds.append(np.unique(seats[bad].astype(np.int64) << _SECOND_BITS | seconds))

    def significantly_bad(self) -> NDArray[np.bool_]:
        """For each seat: whether its service was bad beyond chance, or it suffered on such an instance."""
        seats, instances = self._attempt.seat_count, self._attempt.parts["instance"].codes.astype(np.int64)
        found = np.zeros(seats, bool)
        for events in self.events.values():
            if not events.bad_seconds or events.criterion.share:
                continue
            pairs = np.unique(np.concatenate(events.bad_seconds))
            # A few steps each may say too little of the users of a bad instance, but enough of it.
            for units in (np.arange(seats), instances)[: 1 + (0 < instances.max() < seats - 1)]:
                seconds = np.unique(units[pairs >> _SECOND_BITS] << _SECOND_BITS | pairs % 2**_SECOND_BITS)
                total, bad = (np.bincount(units, column) for column in events.sums[2:])
                bad_seconds = np.bincount(seconds >> _SECOND_BITS, minlength=len(total))
                found |= binomial_outliers(bad, total, bad_seconds, events.limit)[units] & events.is_over
        return found

    def tallies(self, seats: NDArray[np.intp]) -> dict[str, Tally]:
        return {name: self._tally(events, events.sums, seats) for name, events in self.events.items()}

    def tallies_at_end(self) -> dict[str, Tally]:
        seats = np.arange(len(self._weights))
        return {
            name: self._tally(events, events.sums_at_end, seats)
            for name, events in self.events.items()
            if events.sums_at_end.any() and not events.criterion.share
        }

    def timed(self) -> Iterator[tuple[str, NDArray[np.void]]]:
        return ((name, events.timed_rows) for name, events in self.events.items() if events.timed)

    def timed_sum(self, rows: NDArray[np.void]) -> TimedSum:
        """Of some of a criterion's timed rows, among which each user weighs the same."""
        places, seats = pd.factorize(rows["seat"])
        weights = (self._weights[seats] / np.bincount(places))[places]
        return TimedSum.of(rows["ms"].astype(np.float64), rows["bad"], rows["unusable"], weights)

    def _tally(self, events: Events, sums: Floats, seats: NDArray[np.intp]) -> Tally:
        seats = seats[sums[0, seats] > 0]
        if not len(seats):
            return Tally()
        own = sums[:, seats]
        weights = np.ones(len(seats)) if events.criterion.rows == "users" else self._weights[seats]
        return Tally(
            bad=int(own[1].sum()),
            total=int(own[0].sum()),
            weight=float(weights.sum()),
            bad_weight=float(weights @ _shares(own)),
            squared_weights=float((weights**2 / own[0]).sum()),
        )


def _weights(attempt: StoredAttempt) -> Floats:
    """1 for each user, but one who comes and goes counts by the part of their stay that is in the window."""
    if not attempt.point.require_population().arrival.poisson:
        return np.ones(attempt.seat_count)
    stays = attempt.stays
    seconds = stays["left"] - stays["came"]
    shares = np.divide(stays["secondsInWindow"], seconds, out=np.ones(len(seconds)), where=seconds > 0)
    return np.asarray(shares.clip(min=1e-3))


def _by_seat(seats: NDArray[np.intp], columns: Any, length: int) -> Floats:
    return np.array([np.bincount(seats, column, length) for column in columns], np.float64)


def _shares(sums: Floats) -> Floats:
    shares: Floats = np.divide(sums[3], sums[2], out=np.zeros(sums.shape[1]), where=sums[2] > 0)
    return shares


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
    seats, percentile = attempt.seat_count, attempt.objective.percentile
    times, late = np.full(seats, np.nan), np.full(seats, np.nan)
    for name, rows in counts.timed():
        events = counts.events[name]
        if events.criterion.is_response:
            times = np.fmax(times, _own_percentiles(rows, percentile, seats))
        late = np.fmax(late, np.where(events.sums[0] > 0, 100 * events.shares, np.nan))
    own = [events for name, events in counts.events.items() if name != "unserved"]
    excess = np.array([events.shares / max(events.limit, _SMALLEST_LIMIT) for events in own])
    unserved = counts.events["unserved"].sums[1] > 0
    worst = []
    for seat in np.lexsort((np.nan_to_num(times), excess.max(axis=0), unserved))[::-1][:_NAMED].tolist():
        events = own[int(excess[:, seat].argmax())]

        worst.append(
            WorstUser(
                run=attempt.paths.run,
                user=int(attempt.users["user"][seat]),
                **{column: attempt.parts[column].of(seat) for column in ("group", "instance", "node")},
                unserved=bool(unserved[seat]),
                time_ms=tidy(float(times[seat])) if np.isfinite(times[seat]) else None,
                criterion=events.criterion.name if events.shares[seat] else None,
                share=round(float(events.shares[seat]), 6),
                times_limit=round(float(excess[:, seat].max()), 3),
            )
        )
    return OverUsersSum(Distribution.of(times), int(np.isinf(times).sum()), Distribution.of(late), worst)


def _own_percentiles(rows: NDArray[np.void], percentile: float, seats: int) -> Floats:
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


def binomial_outliers(
    bad: NDArray[Any], total: NDArray[Any], bad_seconds: NDArray[Any], limit: float
) -> NDArray[np.bool_]:
    """A binomial test of each entry against the limit, with Bonferroni's rule.

    Bad events come in bursts, so those within one second count as one, and the total shrinks in proportion.
    """
    found = np.zeros(len(bad), bool)
    over = np.flatnonzero(bad > np.round(limit * total, 6))
    hits = np.minimum(bad_seconds[over], bad[over])  # Scores may lack less than a whole event in a second.
    chance = special.betainc(hits, total[over] * hits / bad[over] - hits + 1, limit)
    found[over] = chance < FALSE_ALARM / max(1, int(np.count_nonzero(total)))
    return found
