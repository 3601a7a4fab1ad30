"""How a machine's speed wanders over time, and how a frame's cost changes as the machine gets busier."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cloudletbench.plan.setup import Setup
from cloudletbench.resources.footprint import NOTHING, Drift, Pace
from cloudletbench.results.runs import Point
from cloudletbench_analysis.footprint.measured import MeasuredRun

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


LEAST_APART = 0.25
"""Paces that are closer in utilisation would differ by noise alone."""
_PARTS_OF_A_STEP = 5
_FEWEST_FRAMES = 100


def is_other_pace(point: Point, other: Point, setup: Setup) -> bool:
    """Whether only the frame rate differs. Other pictures would cost otherwise on any machine."""
    traces = [setup.trace_sets[p.trace_set].spec.resolved() for p in (point, other)]
    rates = [variant.pop("fps", None) for trace in traces for variant in trace.values()]
    is_alike = (point.backend, point.population) == (other.backend, other.population)
    return is_alike and traces[0] == traces[1] and rates[0] != rates[1]


def paces_of(
    calibrated: Sequence[MeasuredRun],
    others: Sequence[Sequence[MeasuredRun]],
    drift: Drift | None,
    *,
    on_gpu: bool,
) -> list[Pace] | None:
    """None unless another pace keeps the machine clearly more or less busy."""
    if not calibrated[0].instance.cores and not on_gpu:
        return None
    has_cpu = all(run.rows["cpuMs"].notna().all() for runs in (calibrated, *others) for run in runs)
    work = "cpuMs" if has_cpu and not on_gpu else "serviceMs"
    paces = [Pace(utilization=_utilization(calibrated, work, on_gpu=on_gpu), cost_factor=1)]
    known = _by_place(calibrated, work)
    for runs in others:
        utilization = _utilization(runs, work, on_gpu=on_gpu)
        ours, theirs = known.align(_by_place(runs, work), join="inner", axis=0)
        is_apart = all(abs(utilization - pace.utilization) >= LEAST_APART for pace in paces)
        if is_apart and min(ours["count"].sum(), theirs["count"].sum()) >= _FEWEST_FRAMES:
            factor = (ours["count"] * theirs["mean"]).sum() / (ours["count"] * ours["mean"]).sum()
            own = drift and drift_of([run.rows for run in runs])
            ratio = round(own.deviation / drift.deviation, 4) if drift and own else 1
            paces.append(Pace(utilization=utilization, cost_factor=round(factor, 4), drift_factor=ratio))
    return sorted(paces, key=lambda pace: pace.utilization) if len(paces) > 1 else None


def _utilization(runs: Sequence[MeasuredRun], work: str, *, on_gpu: bool) -> float:
    units = 1 if on_gpu else math.ceil(runs[0].instance.cores or 1)
    seconds = sum(run.instance_seconds for run in runs)
    return round(min(1.0, float(sum(run.rows[work].sum() for run in runs)) / 1000 / units / seconds), 4)


def _by_place(runs: Sequence[MeasuredRun], work: str) -> pd.DataFrame:
    """A user who cannot keep up sends more of the cheap frames, so like is compared with like."""
    rows = pd.concat([run.rows for run in runs], ignore_index=True)
    part = _PARTS_OF_A_STEP * rows["frame"] // (rows.groupby("step")["frame"].transform("max") + 1)
    return rows.groupby(["step", part.where(rows["effect"] == NOTHING, -1)])[work].agg(["count", "mean"])
