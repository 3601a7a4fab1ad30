"""How a machine's speed wanders, from the same pictures taking longer at some times than at others."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cloudletbench.resources.footprint import Drift

_FEWEST_PAIRS = 100
_LEAST_DEVIATION = 0.02
_STANDARD_ERRORS = 4
_LAG_GROWTH = 1.25
_SHORTEST_SECONDS = 0.01


def drift_of(runs: Sequence[pd.DataFrame]) -> Drift | None:
    """From the rows of one user's runs. None unless neighbouring frames are clearly slow or fast together."""
    lags = _products_by_lag(_surprises(runs))
    near, products = next(lags, (0.0, None))
    if products is None:
        return None
    shared = float(products.mean())
    if shared < max(_LEAST_DEVIATION**2, _STANDARD_ERRORS * products.std() / math.sqrt(len(products))):
        return None
    halved = 2 * near
    for gap, products in lags:
        halved = max(halved, gap)
        if products.mean() < shared / 2:
            break
    # Two frames fall into the same spell with a chance of 1 - gap / seconds.
    seconds = max(2 * halved - near, _SHORTEST_SECONDS)
    return Drift(deviation=round(math.sqrt(shared / (1 - near / seconds)), 4), seconds=round(seconds, 2))


def _surprises(runs: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each frame is compared with its own picture's mean, or a costly scene would pass for a slow machine."""
    rows = pd.concat([run.assign(run=number) for number, run in enumerate(runs)], ignore_index=True)
    rows = rows[rows["serviceMs"] > 0]
    picture = rows.groupby(["step", "frame", "effect"]).ngroup()
    log = pd.Series(np.log(rows["serviceMs"]))
    times_seen = log.groupby(picture).transform("size")
    # A mean of few lies nearer to each of them than the true one does.
    surprise = (log - log.groupby(picture).transform("mean")) * np.sqrt(times_seen / (times_seen - 1))
    return rows[["run", "sent"]].assign(picture=picture, surprise=surprise)[times_seen > 1]


def _products_by_lag(frames: pd.DataFrame) -> Iterator[tuple[float, "pd.Series[float]"]]:
    """For frames ever further apart: the seconds between them, and the products of their surprises."""
    lag = 1
    while True:
        earlier = frames.groupby("run").shift(lag).dropna()
        earlier = earlier[earlier["picture"] != frames["picture"][earlier.index]]
        later = frames.loc[earlier.index]
        if len(later) < _FEWEST_PAIRS:
            return
        yield float((later["sent"] - earlier["sent"]).median()), later["surprise"] * earlier["surprise"]
        lag = math.ceil(lag * _LAG_GROWTH)
