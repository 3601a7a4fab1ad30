"""Machines so roomy that no frame should ever wait, which lets their users be played apart.

That is a guess. So every frame's stay is counted, and a wrong guess is found out.
"""

import math
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cloudletbench.footprint.costs import demands
from cloudletbench.plan.commands import stop_time
from cloudletbench.resources.footprint import Footprint
from cloudletbench.results.attempt import Assignment
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.simulation.processors import Uncontended
from cloudletbench_emulator.timers import Callback, Timers

_FEWEST_USERS = 50
"""With fewer, playing them apart saves little."""
_FEWEST_USERS_WITH_PACES = 300
"""Their load must then be rehearsed first."""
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
        self.stays = array("d")
        """A beginning, then its end."""

    def check(self) -> None:
        """Raises WrongGuess."""
        if not self.stays:
            return
        slots = (np.array(self.stays) / self._slot_seconds).astype(np.int64)
        del self.stays[:]
        self._changes = np.pad(self._changes, (0, max(0, int(slots.max()) + 2 - len(self._changes))))
        np.add.at(self._changes, slots[::2], 1)
        np.add.at(self._changes, slots[1::2] + 1, -1)
        if self._changes.cumsum().max() > self._room:
            raise WrongGuess


class Counted(Uncontended):
    def __init__(self, timers: Timers, width: float, headroom: Headroom) -> None:
        super().__init__(timers, width)
        self._note = headroom.stays.append

    def run(self, work: float, wait: float, at: float, done: Callback) -> None:
        end = at + work / self._width + wait
        self._note(at)
        self._note(end)
        self._call_at(end, done)


def roomy_machines(
    assignment: Assignment, machines: Sequence[Machine], footprint: Footprint
) -> dict[Machine, Headroom]:
    fewest = _FEWEST_USERS_WITH_PACES if footprint.paces else _FEWEST_USERS
    steps = zip(footprint.steps, demands(footprint), strict=True)
    mean = float(np.mean([known[letter].service for step, known in steps for letter in step.frames.lower()]))
    mean *= min(pace.cost_factor for pace in footprint.paces) if footprint.paces else 1
    length = stop_time(assignment.run, assignment.trace) or assignment.trace.seconds
    users_of = Counter(seat.instance for seat in assignment.seats)
    roomy = {}
    for machine in machines:
        users, seconds = sum(users_of[name] for name in machine.instances), mean / machine.speed
        room = min(machine.scheduling.workers, math.floor(machine.parallel / machine.width))
        busy = users * min(1, assignment.trace.fps * seconds)
        is_plain = machine.batching is None and machine.load is None
        if is_plain and users >= fewest and room >= min(users, busy + _SIGMAS * math.sqrt(busy)):
            roomy[machine] = Headroom(room, max(seconds / _SLOTS_A_FRAME, length / _MOST_SLOTS))
    return roomy
