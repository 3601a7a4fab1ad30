"""A large site, scaled down with the same load on each core, so that its variants cost little.

Only a range's ends come from it. The prediction itself is always played at full size.
"""

import math
from dataclasses import dataclass, replace

from cloudletbench.resources.simulation import Simulation
from cloudletbench.results.runs import Point
from cloudletbench_emulator.simulation.hardware import Machine

_FEWEST_USERS, _FEWEST_OF_A_GROUP = 100, 10
_FEWEST_CORES = 32
"""Frames wait noticeably longer for fewer, at the same load."""
_WORTH_IT = 0.25


@dataclass(frozen=True)
class ScaledDown:
    point: Point
    cores: float = 1.0
    """The share of each machine's that is kept."""

    def machine(self, whole: Machine) -> Machine:
        if self.cores == 1:
            return whole
        units, scheduling = round(whole.units * self.cores), whole.scheduling
        scheduling = replace(
            scheduling,
            workers=scheduling.workers
            if math.isinf(scheduling.workers)
            else round(scheduling.workers * self.cores),
            paced_workers=scheduling.paced_workers and scheduling.paced_workers * self.cores,
        )
        return replace(whole, units=units, limit=units, scheduling=scheduling)


def scaled_down(point: Point, machines: list[Machine]) -> ScaledDown:
    """Whole, unless all machines are alike and users meet nowhere else."""
    population, backend, first = point.population, point.backend, machines[0]
    groups = [group for group in population.resolved_groups() if group.users]
    wanted = max(_FEWEST_USERS / population.users, _FEWEST_OF_A_GROUP / min(group.users for group in groups))
    is_even = all(len(machine.instances) == len(first.instances) for machine in machines)
    is_plain = (
        is_even and not backend.pools and backend.instances == "shared" and not population.arrival.poisson
    )
    if wanted > _WORTH_IT or not is_plain or any(group.link and group.link.is_shared for group in groups):
        return ScaledDown(point)
    count, cores = math.ceil(len(machines) * wanted), 1.0
    if count == 1 and _is_divisible(first):
        cores = min(1.0, max(math.ceil(first.units * wanted * len(machines)), _FEWEST_CORES) / first.units)
    users = math.ceil(population.users * cores * count / len(machines))
    if count < len(machines):
        simulation = (backend.simulation or Simulation()).model_copy(update={"machines": count})
        backend = backend.model_copy(
            update={"replicas": count * len(first.instances), "simulation": simulation}
        )
    changes = {"backend": backend, "population": population.model_copy(update={"users": users})}
    return ScaledDown(point.model_copy(update=changes), cores)


def _is_divisible(machine: Machine) -> bool:
    """Whether its cores are all that frames wait for."""
    scheduling = machine.scheduling
    has_plain_queue = (
        scheduling.workers >= machine.units
        and scheduling.parallel is None
        and math.isinf(scheduling.max_queue)
    )
    is_whole = machine.limit == machine.units and machine.width == 1 and len(machine.instances) == 1
    return has_plain_queue and is_whole and not (machine.batching or machine.load)
