"""Other backends that the same calibration could have come from. Their results bound a prediction.

A margin is the factor by which a frame's true cost may lie above or below the footprint's.
"""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from cloudletbench.footprint.costs import cpu_share
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.footprint import Calibration, Cost, Footprint, Pace
from cloudletbench.resources.simulation import Simulation
from cloudletbench.results.prediction import Variant
from cloudletbench.results.runs import Point
from cloudletbench_emulator.simulation.hardware import Machine

_COMPUTING, _WAITING = 1.2, 1.04
"""A shared core's speed differs from one minute to the next. A timer's hardly does."""
_OVERHEAD_MS = 1.5
"""Without timestamps, so much of a service time may really be the way there and back."""
_ON_BUSY_CORES = {"faster": 1 / 1.25, "slower": 1.4}
"""More, unless it was saturated: a busy core is quicker, but threads get in each other's way."""
_IDLE, _BUSY = 0.25, 0.9
_DISTURBED = 1.4
_MUCH_COMPUTING = 0.3
"""Of a frame's service time."""
_OUTSIDE = {"OtherTrace": 1.3, "OtherFrameSize": 1.5, "UnmeasuredFrames": 1.1}
"""By the reason of an extrapolation."""
_OTHER_HARDWARE = 1.2
_STANDARD_ERRORS = 2
_MOST_DEVIATION = 0.5


def variants_for(backend: Backend, footprint: Footprint) -> list[Variant]:
    """Frames that share the cores take time in proportion to their cost, which is worse for costly ones."""
    is_known = backend.app or footprint.saturation
    may_share = (
        not is_known and backend.instances == "shared" and (cpu_share(footprint) or 1) > _MUCH_COMPUTING
    )
    return ["faster", "slower", "sharing"] if may_share else ["faster", "slower"]


def varied(footprint: Footprint, variant: Variant, outside: Collection[str]) -> Footprint:
    """`outside` has the reasons of the prediction's extrapolations."""
    if variant == "sharing":
        return footprint
    known, sign = footprint.calibration, 1 if variant == "slower" else -1
    deviation = min(max(_log_deviation(kind.spread) for kind in footprint.kinds), _MOST_DEVIATION)
    common = [math.log(margin) for reason, margin in _OUTSIDE.items() if reason in outside]
    times = [cost.service_ms for step in footprint.steps for cost in step.costs]
    if "OtherFrameSize" not in outside and min(times):
        # It matters little which frames are sent, if all cost the same.
        common = [min(margin, math.log(max(times) / min(times))) for margin in common]
    computing = _computing_margins(known, outside)
    # Beside much computing, time off the CPU is mostly a wait for it.
    waiting = computing if (cpu_share(footprint) or 1) > _MUCH_COMPUTING else [math.log(_WAITING)]
    has_overhead = all(kind.network_ms is None for kind in footprint.kinds) and not footprint.saturation
    # A disturbed backend that computes may have spent all its other time waiting for a core.
    was_starved = variant == "faster" and known.disturbed and (cpu_share(footprint) or 0) > _MUCH_COMPUTING
    inferred = known.service_factors[sign > 0] if known.service_factors else 1
    samples: Counter[str] = Counter()
    for step in footprint.steps:
        samples.update({cost.kind: cost.samples for cost in step.costs})

    def cost_of(cost: Cost) -> Cost:
        own = [*common, _STANDARD_ERRORS * deviation / math.sqrt(max(samples[cost.kind], 1))]
        own += [math.log1p(_OVERHEAD_MS / cost.service_ms)] if has_overhead and cost.service_ms else []
        # The causes are independent, so they will not all be at their worst.
        on_cpu, off_cpu = (math.exp(sign * math.hypot(*own, *more)) for more in (computing, waiting))
        work = min(cost.service_ms if cost.cpu_ms is None else cost.cpu_ms, cost.service_ms)
        service = (work * on_cpu + (0 if was_starved else cost.service_ms - work) * off_cpu) * inferred
        cpu = None if cost.cpu_ms is None else cost.cpu_ms * on_cpu
        # CPU time that was measured is spent whatever the workers.
        return cost.model_copy(
            update={"service_ms": max(service, work * on_cpu) if cpu else service, "cpu_ms": cpu}
        )

    steps = [step.model_copy(update={"costs": list(map(cost_of, step.costs))}) for step in footprint.steps]
    paces = _paces(footprint, variant)
    if paces and was_starved:
        paces = [pace.model_copy(update={"cost_factor": min(pace.cost_factor, 1)}) for pace in paces]
    error_rate = _error_rate(footprint, sign, frames=samples.total())
    changes: dict[str, object] = {"steps": steps, "paces": paces, "error_rate": error_rate}
    if footprint.batch_extra_cost is None and variant == "faster":
        changes["batch_extra_cost"] = 0.0
    return footprint.model_copy(update=changes)


def _error_rate(footprint: Footprint, sign: int, *, frames: int) -> float | None:
    if not (rate := footprint.error_rate):
        return None
    if sign < 0 and footprint.calibration.users > 1 and footprint.concurrency is None:
        return None  # The errors may have come from the calibration's own load.
    return min(1.0, max(0.0, rate + sign * _STANDARD_ERRORS * math.sqrt(rate / max(frames, 1))))


def _computing_margins(known: Calibration, outside: Collection[str]) -> list[float]:
    margins = {_DISTURBED: known.disturbed, _OTHER_HARDWARE: "OtherHardware" in outside}
    return [math.log(_COMPUTING), *(math.log(margin) for margin, applies in margins.items() if applies)]


def _log_deviation(spread: list[float]) -> float:
    return float(np.log([factor for factor in spread if factor > 0] or [1]).std())


def _paces(footprint: Footprint, variant: Variant) -> list[Pace] | None:
    paces = footprint.paces
    if footprint.saturation:
        return paces
    busy = _ON_BUSY_CORES[variant]
    if paces is None:
        return [Pace(utilization=_IDLE, cost_factor=1), Pace(utilization=_BUSY, cost_factor=busy)]
    if variant == "faster":
        return paces  # They have shown what a busy core gains.
    # One user's frames do not get in each other's way, at any pace.
    factors = np.interp([pace.utilization for pace in paces], (_IDLE, _BUSY), (1, busy)).tolist()
    return [
        p.model_copy(update={"cost_factor": p.cost_factor * f}) for p, f in zip(paces, factors, strict=True)
    ]


_FEWEST_USERS, _FEWEST_OF_A_GROUP = 100, 10
_FEWEST_CORES = 32
"""Frames wait noticeably longer for fewer, at the same load."""
_WORTH_IT = 0.25


@dataclass(frozen=True)
class ScaledDown:
    """A large site, scaled down with the same load on each core, so that its variants cost little.

    Only a range's ends come from it. The prediction itself is always played at full size.
    """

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
    population, backend, first = point.require_population(), point.backend, machines[0]
    groups = [group for group in population.resolved_groups() if group.users]
    wanted = max(
        _FEWEST_USERS / population.total_users, _FEWEST_OF_A_GROUP / min(group.users for group in groups)
    )
    is_even = all(len(machine.instances) == len(first.instances) for machine in machines)
    is_plain = (
        is_even and not backend.pools and backend.instances == "shared" and not population.arrival.poisson
    )
    is_plain &= population.users == population.total_users  # Fixed users would not shrink with the rest.
    if wanted > _WORTH_IT or not is_plain or any(group.link and group.link.is_shared for group in groups):
        return ScaledDown(point)
    count, cores = math.ceil(len(machines) * wanted), 1.0
    if count == 1 and _is_divisible(first):
        cores = min(1.0, max(math.ceil(first.units * wanted * len(machines)), _FEWEST_CORES) / first.units)
    users = math.ceil(population.total_users * cores * count / len(machines))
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
