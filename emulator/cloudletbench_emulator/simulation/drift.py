"""A machine's slow and fast spells, which stretch a whole queue where chance in each frame evens out."""

import math
from random import Random

import numpy as np

from cloudletbench.resources.footprint import Drift, Footprint, Kind
from cloudletbench.seeds import derive_seed

_MOST_CORES = 256
"""The spells of more would even out no further."""


class Spells:
    """Each core has its own, set by the time and the seed alone, so users played apart meet the same."""

    def __init__(self, drift: Drift, seed: int, cores: int) -> None:
        self._drift, self._seed, self._cores = drift, seed, min(cores, _MOST_CORES)
        self._head_start = Random(seed).random()
        self._spell = -1
        self._scores: list[float] = []

    def cost_factor(self, at: float, choice: float, drift_factor: float) -> float:
        """Its mean is 1. `choice`, from 0 to below 1, picks the core."""
        spell = int(at / self._drift.seconds + self._head_start)
        if spell != self._spell:
            random = np.random.default_rng(derive_seed(self._seed, spell))
            self._spell, self._scores = spell, random.standard_normal(self._cores).tolist()
        deviation = self._drift.deviation * drift_factor
        return math.exp(deviation * (self._scores[int(choice * self._cores)] - deviation / 2))


def within_a_spell(footprint: Footprint) -> Footprint:
    """The spreads were measured over many spells, so the drift would otherwise count twice."""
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
