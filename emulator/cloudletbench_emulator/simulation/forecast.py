"""A roomy machine's load, foreseen from a sample of its users, so that all of them can be played apart.

That is a guess too, and is held against the load that they turn out to make.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cloudletbench.resources.footprint import Pace
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.headroom import WrongGuess
from cloudletbench_emulator.simulation.pace import Factors, RecentLoad

_SLOTS_A_SECOND = 20
_TOLERANCE = 0.01
"""Of a frame's cost, on average. No frame waits, so round trips are no further off."""

Work = defaultdict[int, float]
"""Seconds of it, by the slot in which it ended."""


class Rehearsal:
    """Each user's work counts `weight` times."""

    def __init__(self, machine: Machine, paces: Sequence[Pace], weight: float) -> None:
        self._load = RecentLoad(machine, paces)
        self._weight = weight
        self.factors = self._load.factors
        self.work: Work = defaultdict(float)

    def add(self, work: float, at: float) -> None:
        self._load.add(work * self._weight, at)
        self.work[int(at * _SLOTS_A_SECOND)] += work * self._weight


class Forecast:
    def __init__(self, machine: Machine, paces: Sequence[Pace], rehearsed: Work) -> None:
        self._machine, self._paces = machine, paces
        self._slots = sorted(rehearsed)
        self._factors = [RecentLoad(machine, paces).factors(0), *self._factors_under(rehearsed)]
        self._work: Work = defaultdict(float)

    def add(self, work: float, at: float) -> None:
        self._work[int(at * _SLOTS_A_SECOND)] += work

    def factors(self, at: float) -> Factors:
        return self._factors[bisect(self._slots, at * _SLOTS_A_SECOND)]

    def check(self) -> None:
        """Once all users are done. Raises WrongGuess."""
        actual = zip(sorted(self._work), self._factors_under(self._work), strict=True)
        error = sum(
            self._work[slot] * abs(self.factors(_middle(slot)).cost / true.cost - 1) for slot, true in actual
        )
        if error > _TOLERANCE * sum(self._work.values()):
            raise WrongGuess

    def _factors_under(self, work: Work) -> Iterator[Factors]:
        load = RecentLoad(self._machine, self._paces)
        for slot in sorted(work):
            load.add(work[slot] / 2, _middle(slot))
            yield load.factors(_middle(slot))
            load.add(work[slot] / 2, _middle(slot))


def _middle(slot: int) -> float:
    return (slot + 0.5) / _SLOTS_A_SECOND
