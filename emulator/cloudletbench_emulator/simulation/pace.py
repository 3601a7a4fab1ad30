"""What a frame costs on a machine, given how busy it has lately been."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cloudletbench.resources.footprint import Pace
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
