"""A machine's slow and fast spells, which stretch a whole queue where chance in each frame evens out."""

import math
from random import Random

import numpy as np

from cloudletbench.plan.seeds import derive_seed
from cloudletbench.resources.footprint import Drift, Footprint, Kind


class Spells:
    """Depend on the time and the seed alone, so users who are played apart meet the same ones."""

    def __init__(self, drift: Drift, seed: int) -> None:
        self._drift, self._seed = drift, seed
        self._head_start = Random(seed).random()
        self._spell, self._factor = -1, 1.0

    def cost_factor(self, at: float) -> float:
        """Its mean is 1."""
        spell = int(at / self._drift.seconds + self._head_start)
        if spell != self._spell:
            deviation, random = self._drift.deviation, Random(derive_seed(self._seed, spell))
            self._spell, self._factor = spell, random.lognormvariate(-(deviation**2) / 2, deviation)
        return self._factor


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
