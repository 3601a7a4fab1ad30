"""How a machine's speed varies: with how busy it has lately been, and in slow and fast periods."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from cloudletbench.resources.footprint import Drift, Footprint, Kind, Pace
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.simulation.hardware import Machine

_MEMORY_SECONDS = 1.0
"""Cost follows the load of the last many frames, and not the pause before this one."""


class Factors(NamedTuple):
    cost: float
    drift: float


UNPACED = Factors(1.0, 1.0)


class Load(Protocol):
    def add(self, work: float, at: float) -> None: ...

    def factors(self, at: float) -> Factors: ...


class RecentLoad:
    def __init__(self, machine: Machine, paces: Sequence[Pace]) -> None:
        self._utilizations = np.array([pace.utilization for pace in paces])
        self._costs = np.array([pace.cost_factor for pace in paces])
        self._drifts = np.array([pace.drift_factor for pace in paces])
        self._units = machine.scheduling.paced_workers or machine.units
        self._rivals = machine.load.workers * machine.load.utilization if machine.load else 0.0
        self._busy = self._at = 0.0

    def add(self, work: float, at: float) -> None:
        self._busy, self._at = self._busy_at(at) + work / _MEMORY_SECONDS, at

    def factors(self, at: float) -> Factors:
        """Beyond the measured paces, those of the nearest."""
        utilization = (self._busy_at(at) + self._rivals) / self._units
        return Factors(
            float(np.interp(utilization, self._utilizations, self._costs)),
            float(np.interp(utilization, self._utilizations, self._drifts)),
        )

    def _busy_at(self, at: float) -> float:
        return self._busy * math.exp((self._at - at) / _MEMORY_SECONDS)


_MOST_CORES = 256
"""The periods of more would even out no further."""


class CoreDrift:
    """Slow and fast periods, which stretch a whole queue where chance in each frame evens out.

    Each core has its own, set by the time and the seed alone, so users played apart meet the same.
    """

    def __init__(self, drift: Drift, seed: int, cores: int) -> None:
        self._drift, self._seed, self._cores = drift, seed, min(cores, _MOST_CORES)
        self._head_start = Random(seed).random()
        self._period = -1
        self._scores: list[float] = []

    def cost_factor(self, at: float, choice: float, drift_factor: float) -> float:
        """Its mean is 1. `choice`, from 0 to below 1, picks the core."""
        period = int(at / self._drift.seconds + self._head_start)
        if period != self._period:
            random = np.random.default_rng(derive_seed(self._seed, period))
            self._period, self._scores = period, random.standard_normal(self._cores).tolist()
        deviation = self._drift.deviation * drift_factor
        return math.exp(deviation * (self._scores[int(choice * self._cores)] - deviation / 2))


def without_drift(footprint: Footprint) -> Footprint:
    """The spreads were measured over many periods, so the drift would otherwise count twice."""
    if footprint.drift is None:
        return footprint
    kinds = [_narrowed(kind, footprint.drift.deviation) for kind in footprint.kinds]
    return footprint.model_copy(update={"kinds": kinds})


def _narrowed(kind: Kind, deviation: float) -> Kind:
    spread = np.array(kind.spread)
    if not spread.any():
        return kind
    whole = max(float(np.log(spread[spread > 0]).std()), deviation)
    narrow = np.where(spread > 0, spread ** math.sqrt(1 - (deviation / whole) ** 2), 0)
    return kind.model_copy(update={"spread": (narrow * spread.mean() / narrow.mean()).tolist()})
