"""Splits a run into partitions that cannot affect each other.

Each is played to its end alone, so that memory and the cost of a frame do not grow with the whole. That a
machine has room for all its frames, and what its load will be, are guesses, and are checked afterwards.
"""

import math
from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cloudletbench.footprint.costs import demands
from cloudletbench.plan.windows import stop_time
from cloudletbench.resources.footprint import Footprint, Pace
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.queues import Factors, RecentLoad, Uncontended
from cloudletbench_emulator.timers import Callback, Timers

_FEWEST_USERS_OF_A_PARTITION = 8
"""Smaller parts are played together, since each has a cost of its own. Larger ones leave the CPU's caches."""


def partitions_of(assignment: Assignment, machines: Iterable[Machine]) -> list[list[Seat]]:
    """Users are tied together by one of these machines, or by a link's shared bottleneck."""
    machine_of = {instance: machine for machine in machines for instance in machine.instances}
    groups = assignment.run.point.groups
    links = {group.name: group.link for group in groups if group.link and group.link.is_shared}
    bottlenecks = {name: link.bottleneck_name or f"of {name}" for name, link in links.items()}
    tied_to = [seat.user for seat in assignment.seats]

    def root(user: int) -> int:
        while tied_to[user] != user:
            tied_to[user] = tied_to[tied_to[user]]
            user = tied_to[user]
        return user

    first_user: dict[Machine | str, int] = {}
    for seat in assignment.seats:
        for tie in (machine_of.get(seat.instance), bottlenecks.get(seat.group)):
            if tie is not None:
                tied_to[root(seat.user)] = root(first_user.setdefault(tie, seat.user))
    parts: defaultdict[int, list[Seat]] = defaultdict(list)
    for seat in assignment.seats:
        parts[root(seat.user)].append(seat)
    partitions: list[list[Seat]] = []
    for part in parts.values():
        if not partitions or len(partitions[-1]) >= _FEWEST_USERS_OF_A_PARTITION:
            partitions.append([])
        partitions[-1] += part
    return partitions


_FEWEST_USERS = 50
"""With fewer, playing them apart saves little."""
_FEWEST_USERS_WITH_PACES = 300
"""Their load must then be forecast first."""
_SIGMAS = 4
_SLOTS_A_FRAME = 30
_MOST_SLOTS = 2_000_000


class WrongGuess(Exception):
    """Users may have affected each other after all, so the run must be played again with them together."""


class Headroom:
    """Counts the frames that touch each short slot of time, which is never fewer than were there at once."""

    def __init__(self, room: float, slot_seconds: float) -> None:
        self._room = room
        self._slot_seconds = slot_seconds
        self._changes = np.zeros(1, np.int32)
        self.intervals = array("d")
        """A beginning, then its end."""

    def check(self) -> None:
        """Raises WrongGuess."""
        if not self.intervals:
            return
        slots = (np.array(self.intervals) / self._slot_seconds).astype(np.int64)
        del self.intervals[:]
        self._changes = np.pad(self._changes, (0, max(0, int(slots.max()) + 2 - len(self._changes))))
        np.add.at(self._changes, slots[::2], 1)
        np.add.at(self._changes, slots[1::2] + 1, -1)
        if self._changes.cumsum().max() > self._room:
            raise WrongGuess


class Counted(Uncontended):
    def __init__(self, timers: Timers, width: float, headroom: Headroom) -> None:
        super().__init__(timers, width)
        self._note = headroom.intervals.append

    def run(self, work: float, wait: float, at: float, done: Callback) -> None:
        end = at + work / self._width + wait
        self._note(at)
        self._note(end)
        self._call_at(end, done)


def uncontended_machines(
    assignment: Assignment, machines: Sequence[Machine], footprint: Footprint
) -> dict[Machine, Headroom]:
    fewest = _FEWEST_USERS_WITH_PACES if footprint.paces else _FEWEST_USERS
    steps = zip(footprint.steps, demands(footprint), strict=True)
    mean = float(np.mean([known[letter].service for step, known in steps for letter in step.frames.lower()]))
    mean *= min(pace.cost_factor for pace in footprint.paces) if footprint.paces else 1
    length = stop_time(assignment.run, assignment.trace) or assignment.trace.seconds
    users_of = Counter(seat.instance for seat in assignment.seats)
    uncontended = {}
    for machine in machines:
        users, seconds = sum(users_of[name] for name in machine.instances), mean / machine.speed
        room = min(machine.scheduling.workers, math.floor(machine.parallel / machine.width))
        busy = users * min(1, assignment.trace.fps * seconds)
        is_plain = machine.batching is None and machine.load is None
        if is_plain and users >= fewest and room >= min(users, busy + _SIGMAS * math.sqrt(busy)):
            uncontended[machine] = Headroom(room, max(seconds / _SLOTS_A_FRAME, length / _MOST_SLOTS))
    return uncontended


_SLOTS_A_SECOND = 20
_TOLERANCE = 0.01
"""Of a frame's cost, on average. No frame waits, so round trips are no further off."""

Work = defaultdict[int, float]
"""Seconds of it, by the slot in which it ended."""


class PilotLoad:
    """The load of a pilot run with a sample of the users, each of whose work counts `weight` times."""

    def __init__(self, machine: Machine, paces: Sequence[Pace], weight: float) -> None:
        self._load = RecentLoad(machine, paces)
        self._weight = weight
        self.factors = self._load.factors
        self.work: Work = defaultdict(float)

    def add(self, work: float, at: float) -> None:
        self._load.add(work * self._weight, at)
        self.work[int(at * _SLOTS_A_SECOND)] += work * self._weight


class Forecast:
    """A machine's load as the pilot run predicts it, held against the load that users turn out to make."""

    def __init__(self, machine: Machine, paces: Sequence[Pace], predicted: Work) -> None:
        self._machine, self._paces = machine, paces
        self._slots = sorted(predicted)
        self._factors = [RecentLoad(machine, paces).factors(0), *self._factors_under(predicted)]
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
