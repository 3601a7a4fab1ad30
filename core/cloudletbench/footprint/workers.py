"""How many frames an instance works on at once, as far as its footprint tells."""

import math
from typing import NamedTuple

from cloudletbench.footprint.costs import cpu_share
from cloudletbench.resources.footprint import Footprint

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
