"""The machines that a point's pools are taken to have, and how frames are scheduled on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cloudletbench.footprint.costs import Workers, cores_at_once, cpu_share, workers_on
from cloudletbench.footprint.identity import batching_of, has_a_worker_a_core, keeps_order
from cloudletbench.resources.backend import Backend, CompetingLoad, Pool
from cloudletbench.resources.footprint import Concurrency, Footprint
from cloudletbench.resources.quantities import parse_cpu_set
from cloudletbench.resources.simulation import SimulatedBatching, Simulation
from cloudletbench.results.attempt import Instance
from cloudletbench.results.prediction import Variant

_UNFAIR, _MORE_UNFAIR = 0.05, 3
"""Overtaking is a race, so it changes with the load and the host. Unmeasured, it may be as the first says."""


@dataclass(frozen=True)
class Scheduling:
    workers: float
    """For each queue. Infinite where frames share the machine instead."""
    max_queue: float = math.inf
    """How many frames may wait. Further ones get an error."""
    parallel: float | None = None
    """What frames share in place of the machine's cores, where the workers tell more than these."""
    paced_workers: float | None = None
    """What the paces' utilization is a share of, where that is not the cores."""
    overtake_rate: float = 0.0
    shares_workers: bool = False
    """All of a frame's service time is slowed by the others, as under an interpreter's lock."""


def scheduling_of(
    settings: Simulation,
    footprint: Footprint,
    workers: int | Workers,
    *,
    variant: Variant | None,
    queues: int,
    limit: float,
    on_gpu: bool,
    is_ours: bool,
    default: str | None,
) -> Scheduling:
    """`workers` is a number where the manifests settle it. `default` is the scheduling that they imply."""
    measured = footprint.saturation
    discipline, max_queue, is_open = settings.scheduling or default, math.inf, isinstance(workers, Workers)
    if isinstance(workers, Workers):
        workers = {"slower": workers.fewest, "faster": workers.most}.get(variant or "", workers.expected)
        max_queue = math.inf if measured is None or measured.max_queue is None else measured.max_queue
    share = None if on_gpu else cpu_share(footprint)
    # Where nothing says what the work needs, each worker is taken to bring that with it.
    has_no_limit = share is None and (is_open or bool(settings.workers and not on_gpu)) and not settings.cores
    at_once = workers * queues if has_no_limit else min(workers * queues, limit / (share or 1))
    paced = at_once if measured else None
    if discipline is None and is_open and measured and measured.scheduling == "sharing":
        shared = at_once if has_no_limit else min(workers * queues, limit)
        return Scheduling(workers + max_queue, 0, shared, paced, shares_workers=True)
    if discipline == "sharing" or (discipline is None and is_open and variant == "sharing"):
        return Scheduling(math.inf, paced_workers=paced)
    parallel = at_once if has_no_limit and at_once > math.ceil(limit) else None
    is_fair = is_ours or settings.scheduling == "queue"
    return Scheduling(
        workers, max_queue, parallel, paced, 0.0 if is_fair else _overtake_rate(measured, variant)
    )


def _overtake_rate(measured: Concurrency | None, variant: Variant | None) -> float:
    rate = (measured and measured.overtake_rate) or 0.0
    if variant == "slower":
        return min(_MORE_UNFAIR * rate, max(rate, 0.5)) if measured else _UNFAIR
    return 0.0 if variant == "faster" else rate


_NO_SAVING = 1.0


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    pool: Pool
    instances: Sequence[str]
    on_gpu: bool
    units: int
    """Cores or GPUs."""
    limit: float
    """How many of them may be busy on average."""
    width: float
    """How many of them one frame can use."""
    speed: float
    scheduling: Scheduling
    possible_workers: Workers | None
    """What the footprint allows. None where the manifests settle it."""
    queue_is_common: bool
    """One queue for the machine, rather than one for each instance."""
    keeps_order: bool
    """A user's frames are worked on one at a time."""
    batching: SimulatedBatching | None
    load: CompetingLoad | None

    @property
    def cores_of_instance(self) -> float | None:
        """The most that one may use."""
        return None if self.on_gpu else min(self.limit, _cpu_limit(self.pool) or math.inf)

    @property
    def parallel(self) -> float:
        """How much work it can do at once."""
        return self.scheduling.parallel or self.limit

    @property
    def is_contended(self) -> bool:
        """Whether work can ever go at less than full speed."""
        at_once = self.scheduling.workers * (1 if self.queue_is_common else len(self.instances))
        return at_once * self.width > self.parallel or self.load is not None


def machines_of(
    backend: Backend, instances: Sequence[Instance], footprint: Footprint, variant: Variant | None = None
) -> list[Machine]:
    machines = []
    for pool in backend.resolved_pools():
        names = [instance.name for instance in instances if instance.pool == pool.name]
        count = min(_machine_count(backend, pool, len(names)), len(names))
        machines += [
            _machine(f"{pool.name}-machine-{n}", backend, pool, names[n::count], footprint, variant)
            for n in range(count)
        ]
    return machines


def states_cores(pool: Pool) -> bool:
    return bool((pool.simulation and pool.simulation.cores) or pool.cpu_set or _cpu_limit(pool))


def _cpu_limit(pool: Pool) -> float | None:
    is_replaced = pool.simulation and pool.simulation.cores
    return pool.resources.cpu_limit if pool.resources and not is_replaced else None


def _machine_count(backend: Backend, pool: Pool, instances: int) -> int:
    settings = pool.simulation or Simulation()
    if settings.machines:
        return settings.machines
    if backend.instances == "perUser":
        return instances if (_cpu_limit(pool) or pool.gpu) and not pool.cpu_set else 1
    return 1 if pool.cpu_set and not settings.cores else instances


def _machine(
    name: str,
    backend: Backend,
    pool: Pool,
    instances: list[str],
    footprint: Footprint,
    variant: Variant | None,
) -> Machine:
    settings = pool.simulation or Simulation()
    on_gpu = (settings.device or footprint.calibration.device) == "gpu"
    limit = float(pool.gpu.count if pool.gpu else 1) if on_gpu else _cores(pool, len(instances), footprint)
    in_set = len(parse_cpu_set(pool.cpu_set)) if pool.cpu_set and not (on_gpu or settings.cores) else 0
    per_user = backend.instances == "perUser"
    batching = _batching(backend, settings, footprint)
    own_limit = limit if on_gpu or per_user else min(limit, _cpu_limit(pool) or limit)
    possible = _possible_workers(backend, pool, footprint, own_limit, on_gpu=on_gpu)
    # The vision application works on one batch at a time.
    settled = settings.workers or (1 if batching_of(backend) else math.ceil(own_limit))
    scheduling = scheduling_of(
        settings,
        footprint,
        possible or settled,
        variant=variant,
        queues=len(instances),
        limit=limit,
        on_gpu=on_gpu,
        is_ours=backend.app is not None,
        default="queue" if batching else "sharing" if per_user else None,
    )
    load = pool.competing_load
    batching = batching if scheduling.workers < math.inf and batching and batching.max_size > 1 else None
    return Machine(
        name=name,
        pool=pool,
        instances=instances,
        on_gpu=on_gpu,
        units=in_set or math.ceil(limit),
        limit=limit,
        width=1.0 if on_gpu or scheduling.shares_workers else cores_at_once(footprint),
        speed=settings.speed,
        scheduling=scheduling,
        possible_workers=possible,
        queue_is_common=per_user,
        # An instance may work on one frame at a time, which for its one user is the same as keeping order.
        keeps_order=(keeps_order(backend) or (per_user and variant == "slower")) and batching is None,
        batching=batching,
        load=load if load and load.workers and load.utilization and not on_gpu else None,
    )


def _possible_workers(
    backend: Backend, pool: Pool, footprint: Footprint, units: float, *, on_gpu: bool
) -> Workers | None:
    settings, known = pool.simulation or Simulation(), footprint.calibration
    is_settled = settings.workers or settings.scheduling == "sharing" or batching_of(backend)
    if is_settled or backend.instances == "perUser" or on_gpu != (known.device == "gpu"):
        return None
    is_told = on_gpu or states_cores(pool) or known.cores
    return workers_on(footprint, units if is_told else None, one_a_core=has_a_worker_a_core(backend))


def _cores(pool: Pool, instances: int, footprint: Footprint) -> float:
    if pool.simulation and pool.simulation.cores:
        return pool.simulation.cores
    limit = _cpu_limit(pool)
    bounds = [len(parse_cpu_set(pool.cpu_set)) if pool.cpu_set else None, limit and limit * instances]
    return min(filter(None, bounds), default=footprint.calibration.cores or 1.0)


def _batching(backend: Backend, settings: Simulation, footprint: Footprint) -> SimulatedBatching | None:
    if (asked := settings.batching or batching_of(backend)) is None:
        return None
    given = settings.batching.extra_cost if settings.batching else None
    costs = (given, footprint.batch_extra_cost, _NO_SAVING)
    extra_cost = next(cost for cost in costs if cost is not None)
    return SimulatedBatching.model_construct(
        max_size=asked.max_size, max_wait=asked.max_wait, extra_cost=extra_cost
    )
