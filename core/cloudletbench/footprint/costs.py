"""A footprint's costs, ready to be drawn from, and how many frames an instance works on at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cloudletbench.resources.footprint import KIND_OF_LETTER, Footprint

FEEDBACK = "f"
"""Stands beside the letters of the kinds of frames."""


class Demand(NamedTuple):
    """Times are in seconds. One factor from `spread` applies to both `service` and `cpu`."""

    service: float
    cpu: float
    spread: Sequence[float]
    reply_bytes: int
    network: float


def demands(footprint: Footprint) -> list[dict[str, Demand]]:
    """For each step, by letter."""
    letters = {name: letter for letter, name in KIND_OF_LETTER.items()} | {"feedback": FEEDBACK}
    kinds = {kind.name: kind for kind in footprint.kinds}
    return [
        {
            letters[cost.kind]: Demand(
                cost.service_ms / 1000,
                (cost.service_ms if cost.cpu_ms is None else cost.cpu_ms) / 1000,
                kinds[cost.kind].spread,
                cost.reply_bytes or 1,
                (kinds[cost.kind].network_ms or 0) / 1000,
            )
            for cost in step.costs
        }
        for step in footprint.steps
    ]


def mean_service_ms(footprint: Footprint) -> float:
    """Over the frames that were measured."""
    costs = [cost for step in footprint.steps for cost in step.costs]
    weights = [max(cost.samples, 1) for cost in costs]
    return sum(cost.service_ms * weight for cost, weight in zip(costs, weights, strict=True)) / sum(weights)


def cpu_share(footprint: Footprint) -> float | None:
    """A frame's own CPU time over its service time. None where CPU time was not measured."""
    costs = [cost for step in footprint.steps for cost in step.costs]
    service = sum(cost.service_ms * max(cost.samples, 1) for cost in costs)
    cpu = sum(((cost.cpu_ms or 0) - footprint.server_cpu_ms) * max(cost.samples, 1) for cost in costs)
    return cpu / service if service and any(cost.cpu_ms is not None for cost in costs) else None


def cores_at_once(footprint: Footprint) -> float:
    """How many cores one frame keeps busy: 1, unless the application has several threads work on it."""
    share = cpu_share(footprint) or 0
    # Some CPU time always lies outside the backend's timestamps.
    return share if share > 1.25 else 1.0


UNLIMITED = 100_000
_FULL = 0.7
"""Of the cores. The emulator and the kernel take some of them too."""
_NOTICEABLE = 0.25
"""Cores. A backend that uses more can be held back by other work on the machine."""


class Workers(NamedTuple):
    fewest: int
    expected: int
    most: int


def workers_on(footprint: Footprint, units: float | None, *, one_a_core: bool) -> Workers:
    """`units` are cores or GPUs, or None where nothing says. `one_a_core` is known of our own servers."""
    known, on_gpu = footprint.concurrency, footprint.calibration.device == "gpu"
    calibrated = 1 if on_gpu else footprint.calibration.cores
    share = None if on_gpu else cpu_share(footprint)
    each = math.ceil(units or 1)
    if known and known.saturated:
        used, cores = known.workers * share if share else None, calibrated and math.ceil(calibrated)
        # Where they filled the cores, either may have been the limit.
        grows = (
            not (used and calibrated and used < _FULL * calibrated)
            or footprint.calibration.application == "lego"
        )
        scaled = (
            known.workers if units is None else max(1, round(known.workers * each / cores)) if cores else each
        )
        # Many servers start a worker for each core, whatever the work.
        possible = [known.workers, scaled] if grows or known.workers == cores else [known.workers]
        if footprint.calibration.disturbed and not one_a_core and used and used > _NOTICEABLE:
            possible.append(max(known.workers, _filling(units, share)))
        return Workers(min(possible), scaled if grows else known.workers, max(possible))
    seen, filling = known.workers if known else 1, _filling(units, share)
    if seen > math.ceil(calibrated or 1):
        return Workers(seen, max(seen, filling), max(seen, filling))
    if one_a_core:
        # They are threads of one Python process, and nothing shows that more of them would run at once.
        return Workers(min(each, math.ceil(calibrated or 1)), each, each)
    return Workers(min(seen, each), each, max(each, filling))


def _filling(units: float | None, share: float | None) -> int:
    """So many keep the cores busy. More would only share them."""
    if not (units and share and share > 0):
        return UNLIMITED
    return min(math.ceil(units if share > _FULL else units / share), UNLIMITED)
