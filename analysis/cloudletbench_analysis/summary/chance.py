"""Whether a user's, or an instance's, bad events are more than chance explains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cloudletbench.results.criteria import FALSE_ALARM


def beyond_chance(
    bad: NDArray[Any], total: NDArray[Any], bad_seconds: NDArray[Any], limit: float
) -> NDArray[np.bool_]:
    """A binomial test of each entry against the limit, with Bonferroni's rule.

    Bad events come in bursts, so those within one second count as one, and the total shrinks in proportion.
    """
    found = np.zeros(len(bad), bool)
    over = np.flatnonzero(bad > np.round(limit * total, 6))
    trials = total[over] * bad_seconds[over] / bad[over]
    chance = special.betainc(bad_seconds[over], trials - bad_seconds[over] + 1, limit)
    found[over] = chance < FALSE_ALARM / max(1, int(np.count_nonzero(total)))
    return found
