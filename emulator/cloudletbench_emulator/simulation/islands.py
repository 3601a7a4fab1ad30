"""Parts of a run that cannot affect each other.

Each is played to its end alone, so that memory and the cost of a frame do not grow with the whole.
"""

from collections import defaultdict
from collections.abc import Iterable

from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench_emulator.simulation.hardware import Machine

_FEWEST_USERS = 8
"""Smaller parts are played together, since each has a cost of its own. Larger ones leave the CPU's caches."""


def islands_of(assignment: Assignment, machines: Iterable[Machine]) -> list[list[Seat]]:
    """Users are tied together by one of these machines, or by a link's shared bottleneck."""
    machine_of = {instance: machine for machine in machines for instance in machine.instances}
    groups = assignment.run.point.population.resolved_groups()
    sharing = {group.name for group in groups if group.link and group.link.is_shared}
    tied_to = [seat.user for seat in assignment.seats]

    def root(user: int) -> int:
        while tied_to[user] != user:
            tied_to[user] = tied_to[tied_to[user]]
            user = tied_to[user]
        return user

    first_user: dict[Machine | str, int] = {}
    for seat in assignment.seats:
        for tie in (machine_of.get(seat.instance), seat.group if seat.group in sharing else None):
            if tie is not None:
                tied_to[root(seat.user)] = root(first_user.setdefault(tie, seat.user))
    parts: defaultdict[int, list[Seat]] = defaultdict(list)
    for seat in assignment.seats:
        parts[root(seat.user)].append(seat)
    islands: list[list[Seat]] = []
    for part in parts.values():
        if not islands or len(islands[-1]) >= _FEWEST_USERS:
            islands.append([])
        islands[-1] += part
    return islands
