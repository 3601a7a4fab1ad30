"""What a frame costs on a machine, given how busy it has lately been."""

import math
from collections.abc import Sequence

import numpy as np

from cloudletbench.resources.footprint import Pace
from cloudletbench_emulator.simulation.hardware import Machine

_MEMORY_SECONDS = 1.0
"""Cost follows the load of the last many frames, and not the pause before this one."""


class RecentLoad:
    def __init__(self, machine: Machine, paces: Sequence[Pace]) -> None:
        self._utilizations = np.array([pace.utilization for pace in paces])
        self._factors = np.array([pace.cost_factor for pace in paces])
        self._units = machine.units
        self._rivals = machine.load.workers * machine.load.utilization if machine.load else 0.0
        self._busy = self._at = 0.0

    def add(self, work: float, at: float) -> None:
        self._busy, self._at = self._busy_at(at) + work / _MEMORY_SECONDS, at

    def cost_factor(self, at: float) -> float:
        """Beyond the measured paces, that of the nearest."""
        utilization = (self._busy_at(at) + self._rivals) / self._units
        return float(np.interp(utilization, self._utilizations, self._factors))

    def _busy_at(self, at: float) -> float:
        return self._busy * math.exp((self._at - at) / _MEMORY_SECONDS)
