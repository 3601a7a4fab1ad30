"""Each user's own count of every criterion's events, from which a run is judged."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.criteria import CRITERIA, Criterion, Rows
from cloudletbench.results.runs import Tally
from cloudletbench_analysis.summary.attempts import StoredAttempt
from cloudletbench_analysis.summary.chance import beyond_chance
from cloudletbench_analysis.summary.sums import Columns, TimedSum

_TIMED = np.dtype([("seat", "i4"), ("step", "i4"), ("ms", "f4"), ("bad", "?"), ("unusable", "?")])
_SECOND_BITS = 32


@dataclass
class Events:
    """Of one criterion."""

    criterion: Criterion
    limit: float
    sums: NDArray[np.float64]
    """By seat: events, bad events, and what lies below and above the line in the user's share."""
    sums_at_end: NDArray[np.float64]
    bad_seconds: list[NDArray[np.int64]] = field(default_factory=list)
    """A seat and a second in which it had a bad event, in one number."""
    timed: list[NDArray[np.void]] = field(default_factory=list)

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each seat's own. 0 without events."""
        return _shares(self.sums)

    @property
    def is_over(self) -> NDArray[np.bool_]:
        """Whether each seat breaks the limit by itself or, where the events are users, is a bad one."""
        return np.round(self.shares - (0 if self.criterion.rows == "users" else self.limit), 9) > 0

    def timed_rows(self) -> NDArray[np.void]:
        self.timed = (
            [np.concatenate([np.empty(0, _TIMED), *self.timed])] if len(self.timed) != 1 else self.timed
        )
        return self.timed[0]


class UserCounts:
    def __init__(self, attempt: StoredAttempt, *, end_from: float) -> None:
        """The window's end begins at `end_from`."""
        self._attempt, self._end_from = attempt, end_from
        shape, objective = (4, len(attempt.seats)), attempt.assignment.objective
        self.events = {
            name: Events(criterion, criterion.limit(objective), np.zeros(shape), np.zeros(shape))
            for name, criterion in CRITERIA.items()
        }
        self._weights = _weights(attempt)

    def add(self, table: Rows, rows: Columns, *, only: str | None = None) -> None:
        window = self._attempt.window
        if table == "users":
            inside = np.ones(len(rows["seat"]), bool)
        elif window is None:
            return
        else:
            inside = (rows["time"] >= window.start) & (rows["time"] <= window.end)
        for name, events in self.events.items():
            if events.criterion.rows == table and only in (None, name):
                chosen = np.flatnonzero(inside & events.criterion.among(rows))
                if len(chosen):
                    self._add(events, rows, chosen)

    def _add(self, events: Events, rows: Columns, chosen: NDArray[np.intp]) -> None:
        criterion, seats = events.criterion, rows["seat"][chosen]
        if criterion.time:
            timed = np.empty(len(chosen), _TIMED)
            # To the nanosecond, so that a subtraction's float error cannot break a bound that is just kept.
            ms = criterion.time(rows)[chosen].round(6)
            timed["seat"], timed["step"], timed["ms"] = seats, rows["step"][chosen], ms
            timed["bad"] = bad = ~(ms <= rows["boundMs"][chosen])
            timed["unusable"] = ~(ms <= rows["unusableMs"][chosen])
            events.timed.append(timed)
        else:
            assert criterion.bad is not None
            bad = criterion.bad(rows)[chosen]
        above, below = (
            (column(rows)[chosen] for column in criterion.share) if criterion.share else (bad, None)
        )
        columns = (None, bad, below, above)
        events.sums += _by_seat(seats, columns, len(self._weights))
        if criterion.rows != "users":
            times = rows["time"][chosen]
            end = times >= self._end_from
            at_end = [column if column is None else column[end] for column in columns]
            events.sums_at_end += _by_seat(seats[end], at_end, len(self._weights))
            seconds = np.maximum(times[bad], 0).astype(np.int64)
            events.bad_seconds.append(np.unique(seats[bad].astype(np.int64) << _SECOND_BITS | seconds))

    def beyond_chance(self) -> NDArray[np.bool_]:
        """For each seat: whether its service was bad beyond chance, or it suffered on such an instance."""
        seats = self._attempt.seats
        instances = seats["instance"].cat.codes.to_numpy().astype(np.int64)
        found = np.zeros(len(seats), bool)
        for events in self.events.values():
            if not events.bad_seconds or events.criterion.share:
                continue
            pairs = np.unique(np.concatenate(events.bad_seconds))
            # A few steps each may say too little of the users of a bad instance, but enough of it.
            for units in (np.arange(len(seats)), instances)[: 1 + (0 < instances.max() < len(seats) - 1)]:
                seconds = np.unique(units[pairs >> _SECOND_BITS] << _SECOND_BITS | pairs % 2**_SECOND_BITS)
                total, bad = (np.bincount(units, column) for column in events.sums[:2])
                bad_seconds = np.bincount(seconds >> _SECOND_BITS, minlength=len(total))
                found |= beyond_chance(bad, total, bad_seconds, events.limit)[units] & events.is_over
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
        return ((name, events.timed_rows()) for name, events in self.events.items() if events.timed)

    def timed_sum(self, rows: NDArray[np.void]) -> TimedSum:
        """Of some of a criterion's timed rows, among which each user weighs the same."""
        places, seats = pd.factorize(rows["seat"])
        weights = (self._weights[seats] / np.bincount(places))[places]
        return TimedSum.of(rows["ms"].astype(np.float64), rows["bad"], rows["unusable"], weights)

    def _tally(self, events: Events, sums: NDArray[np.float64], seats: NDArray[np.intp]) -> Tally:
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


def _weights(attempt: StoredAttempt) -> NDArray[np.float64]:
    """1 for each user, but one who comes and goes counts by the part of their stay that is in the window."""
    if not attempt.assignment.run.point.population.arrival.poisson:
        return np.ones(len(attempt.seats))
    stays = attempt.stays
    shares = (stays["secondsInWindow"] / (stays["left"] - stays["came"])).fillna(1)
    return np.asarray(shares.clip(lower=1e-3), np.float64)


def _by_seat(seats: NDArray[np.intp], columns: Any, length: int) -> NDArray[np.float64]:
    return np.array([np.bincount(seats, column, length) for column in columns], np.float64)


def _shares(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = np.divide(sums[3], sums[2], out=np.zeros(sums.shape[1]), where=sums[2] > 0)
    return shares
