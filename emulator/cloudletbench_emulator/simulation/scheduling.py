"""How the frames of a machine get their turn: as the manifests say, as was measured, or as is assumed."""

import math
from dataclasses import dataclass

from cloudletbench.footprint.costs import Workers, cpu_share
from cloudletbench.resources.footprint import Concurrency, Footprint
from cloudletbench.resources.simulation import Simulation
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
