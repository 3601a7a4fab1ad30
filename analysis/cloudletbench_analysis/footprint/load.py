"""How a machine's speed varies, and how many frames an instance works on at once, from runs under load.

Each frame's cost alone is known. So a loaded run's throughput, while frames waited, gives the workers.
It goes by the user's clock, since a backend may stamp a frame only once it has left the queue.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cloudletbench.footprint.costs import cpu_share
from cloudletbench.footprint.identity import keeps_order
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.footprint import NOTHING, Concurrency, Drift, Footprint, Pace
from cloudletbench.results.runs import Point
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.footprint.fitting import expected_ms, recalibrated
from cloudletbench_analysis.footprint.measured import (
    MeasuredRun,
    busy_seconds,
    by_instance,
    served_by_sharing,
    served_from_queue,
)

_FEWEST_PAIRS = 100
_LEAST_DEVIATION = 0.02
_STANDARD_ERRORS = 4
_LAG_GROWTH = 1.25
_SHORTEST_SECONDS = 0.01


def drift_of(runs: Sequence[pd.DataFrame]) -> Drift | None:
    """From the rows of one user's runs. None unless neighbouring frames are clearly slow or fast together."""
    lags = _products_by_lag(_residuals(runs))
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


def _residuals(runs: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each frame is compared with its own picture's mean, or a costly scene would pass for a slow machine."""
    rows = pd.concat([run.assign(run=number) for number, run in enumerate(runs)], ignore_index=True)
    rows = rows[rows["serviceMs"] > 0]
    picture = rows.groupby(["step", "frame", "effect"]).ngroup()
    log = pd.Series(np.log(rows["serviceMs"]))
    times_seen = log.groupby(picture).transform("size")
    # A mean of few lies nearer to each of them than the true one does.
    residual = (log - log.groupby(picture).transform("mean")) * np.sqrt(times_seen / (times_seen - 1))
    return rows[["run", "sent"]].assign(picture=picture, residual=residual)[times_seen > 1]


def _products_by_lag(frames: pd.DataFrame) -> Iterator[tuple[float, "pd.Series[float]"]]:
    """For frames ever further apart: the seconds between them, and the products of their residuals."""
    lag = 1
    while True:
        earlier = frames.groupby("run").shift(lag).dropna()
        earlier = earlier[earlier["picture"] != frames["picture"][earlier.index]]
        later = frames.loc[earlier.index]
        if len(later) < _FEWEST_PAIRS:
            return
        yield float((later["sent"] - earlier["sent"]).median()), later["residual"] * earlier["residual"]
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


_SATURATED = 1.7
"""Frames stay this many times as long as alone. A core's drift and its neighbours explain less."""
_OFTEN_WAITING = 1.4
_MANY_LOST = 0.02
_NOISE = 0.05
_FEWEST_LOADED_FRAMES = 10
_FEWEST_JUMPS = 3
_CLEARLY_BETTER = 0.7
_NEAR = 0.12
"""In utilization. Nearer paces would differ by noise alone."""


def lost_share(runs: Sequence[MeasuredRun]) -> float:
    """Of the frames that were sent. Behind a link, a time-out may be the link's doing."""
    lost = sent = 0
    for run in runs:
        is_linked = bool(run.attempt.links)
        lost += int((~run.stays["outcome"].isin(["answered", *["timeout"] * is_linked])).sum())
        sent += len(run.stays)
    return lost / sent


@dataclass(frozen=True)
class LoadedRun:
    run: MeasuredRun
    footprint: Footprint
    """Without load."""

    @cached_property
    def users(self) -> int:
        """On the busiest instance."""
        return int(self.run.stays.groupby("instance", observed=True)["user"].nunique().max())

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The answered ones, with the seconds that each would take `alone`."""
        stays = self.run.stays[self.run.stays["outcome"] == "answered"]
        alone = (expected_ms(self.footprint, self.run.rows) / 1000).reindex(stays.index)
        network = min((kind.network_ms or 0) for kind in self.footprint.kinds) / 1000
        arrived = (stays["arrived"] + network).clip(upper=stays["left"])
        return stays.assign(arrived=arrived, alone=alone.fillna(alone.mean()))

    @property
    def is_readable(self) -> bool:
        """A frame that timed out may have kept a worker busy for any time."""
        timed_out = (self.run.stays["outcome"] == "timeout").mean()
        is_whole = timed_out <= _MANY_LOST + (self.footprint.error_rate or 0) and not self.has_crashed
        return bool(is_whole and len(self.frames) >= _FEWEST_LOADED_FRAMES and self.frames["alone"].sum() > 0)

    @property
    def has_crashed(self) -> bool:
        return bool(self.run.attempt.manifest.backend_failures)

    @cached_property
    def has_errors(self) -> bool:
        """Clearly more than without load."""
        outcomes, usual = self.run.stays["outcome"], self.footprint.error_rate or 0
        return bool((~outcomes.isin(["answered", "timeout"])).mean() > _MANY_LOST + 1.5 * usual)

    @cached_property
    def room(self) -> int | None:
        """How many frames an instance held whenever it refused one. None unless that explains the errors."""
        refused = self.run.stays[self.run.stays["outcome"].isin(["error", "dropped"])]
        if not self.has_errors or len(refused) < _FEWEST_LOADED_FRAMES:
            return None
        held = self._present_at(refused)
        room = int(np.median(held))
        # By the user's clock, a frame that has just been answered still seems to be there.
        is_a_limit = min((held >= room - 1).mean(), (self._present_at(self.frames) <= room + 1).mean()) > 0.9
        return room if room and is_a_limit else None

    @property
    def is_saturated(self) -> bool:
        frames = self.frames
        # An emulator that runs late also reads its replies late.
        stay = frames["left"] - frames["arrived"] - 2 * frames["latenessMs"].mean() / 1000
        # A stall lengthens the mean alone.
        waits = (
            stay.mean() >= _SATURATED * frames["alone"].mean()
            and (stay / frames["alone"]).median() >= _OFTEN_WAITING
        )
        return bool(self.room or waits)

    def cost_factor(self, workers: int) -> float:
        """What frames cost under this load if there are so many workers, over what they cost alone."""
        return self._busy(workers) / float(self.frames["alone"].sum())

    def utilization(self, workers: int) -> float:
        seconds = sum(left.max() - arrived.min() for arrived, left, _ in self._instances())
        return float(min(1, self._busy(workers) / workers / seconds))

    def fewest_workers(self, factor: float) -> int:
        """That could have done the work, at this factor on its cost. At most as many as ever had a frame."""
        most = max(1, int(self._present_at(self.frames).max()) + 1)
        wanted = min(factor, (1 - _NOISE) * self.cost_factor(most))
        return bisect_left(range(1, most), wanted, key=self.cost_factor) + 1

    def from_queue(self, workers: int) -> Floats:
        """Each frame's service time, in seconds."""
        frames, service = self.frames, np.empty(len(self.frames))
        backend = self.run.attempt.point.backend
        users = frames["user"].to_numpy() if keeps_order(backend) else np.arange(len(frames))
        for arrived, left, rows in self._instances():
            service[rows] = served_from_queue(arrived, left, users[rows], workers)
        return service

    def shares(self, workers: int) -> bool:
        """Whether costly frames stayed longer than cheap ones, in proportion, which a queue would hide."""
        shared = np.empty(len(self.frames))
        for arrived, left, rows in self._instances():
            shared[rows] = served_by_sharing(arrived, left, workers)
        cost = self.frames["alone"].to_numpy() * self.cost_factor(workers)
        errors = [np.abs(service - cost).mean() for service in (shared, self.from_queue(workers))]
        return bool(errors[0] < _CLEARLY_BETTER * errors[1])

    def overtake_rate(self, workers: int) -> float | None:
        """In order, a frame leaves only after as many others as it found waiting, whatever they cost."""
        waiting, passed = self._present_at(self.frames) - workers, np.empty(len(self.frames))
        for arrived, left, rows in self._instances():
            passed[rows] = np.searchsorted(np.sort(left), left) - np.searchsorted(np.sort(left), arrived)
        # Behind a shorter queue, that could not be told from the order in which workers end.
        jumped = (passed < waiting - 1)[waiting > workers]
        return round(float(jumped.mean()), 4) if jumped.sum() >= _FEWEST_JUMPS else None

    def _busy(self, workers: int) -> float:
        return sum(busy_seconds(arrived, left, workers) for arrived, left, _ in self._instances())

    def _instances(self) -> Iterator[tuple[Floats, Floats, np.ndarray]]:
        arrived, left = self.frames["arrived"].to_numpy(), self.frames["left"].to_numpy()
        return ((arrived[rows], left[rows], rows) for rows in by_instance(self.frames))

    def _present_at(self, others: pd.DataFrame) -> Floats:
        """The answered frames that each of these met in its instance."""
        present = np.zeros(len(others))
        for instance, rows in others.groupby("instance", observed=True).indices.items():
            own, at = self.frames[self.frames["instance"] == instance], others["arrived"].to_numpy()[rows]
            came, left = (np.searchsorted(np.sort(own[column]), at) for column in ("arrived", "left"))
            present[rows] = came - left
        return present


def with_concurrency(footprint: Footprint, alone: MeasuredRun, runs: Sequence[MeasuredRun]) -> Footprint:
    """`alone` is one of the runs that the footprint was fitted to, and `runs` have more users."""
    loaded = sorted((LoadedRun(run, footprint) for run in runs), key=lambda run: run.users)
    footprint = _with_failures(footprint, LoadedRun(alone, footprint).users, loaded)
    readable = [run for run in loaded if run.is_readable and (run.room or not run.has_errors)]
    if not readable:
        return footprint
    full = next((run for run in reversed(readable) if run.is_saturated), None)
    if full is None:
        workers = max(run.fewest_workers(1 - _NOISE) for run in readable)
        return footprint.model_copy(update={"concurrency": Concurrency(workers=workers, saturated=False)})
    # The servers of lego and vision are ours, so only what their workers cost each other is left to find.
    app = alone.attempt.point.backend.app
    ours = {"lego": alone.instance.cores and math.ceil(alone.instance.cores), "vision": 1}.get(app or "")
    workers = int(ours or _workers(full))
    shares = not app and (cpu_share(footprint) or 1) > 0.5 and full.shares(workers)
    concurrency = Concurrency(
        workers=workers,
        scheduling="sharing" if shares else "queue",
        overtake_rate=None if app or shares else full.overtake_rate(workers),
        max_queue=full.room and max(0, full.room - workers),
    )
    lighter = [run for run in readable if run.users < full.users]
    paces = _paces(LoadedRun(alone, footprint), lighter, full, workers)
    return footprint.model_copy(update={"concurrency": concurrency, "paces": paces})


def _with_failures(footprint: Footprint, users_alone: int, loaded: Sequence[LoadedRun]) -> Footprint:
    failed = next((run for run in loaded if run.has_crashed or (run.has_errors and not run.room)), None)
    if failed is None:
        return footprint
    sound = max((run.users for run in loaded if run.users < failed.users), default=users_alone)
    return recalibrated(footprint, failed_beyond=min(sound, failed.users - 1))


def _workers(full: LoadedRun) -> int:
    """The number that leaves a frame's cost nearest to what it is alone."""
    above = full.fewest_workers(1)
    if full.room and above >= full.room - 1 and full.cost_factor(full.room) < 1 + 3 * _NOISE:
        return full.room
    nearest = min({max(1, above - 1), above}, key=lambda workers: abs(math.log(full.cost_factor(workers))))
    return min(nearest, full.room or nearest)


def _paces(alone: LoadedRun, lighter: Sequence[LoadedRun], full: LoadedRun, workers: int) -> list[Pace]:
    """What a whole number of workers leaves unexplained, so that each run's throughput is kept."""

    def pace(run: LoadedRun) -> Pace:
        drift = run.footprint.drift
        service = pd.Series(1000 * run.from_queue(workers), index=run.frames.index)
        own = drift_of([run.run.rows.assign(serviceMs=service)]) if drift and run is full else None
        return Pace(
            utilization=round(max(run.utilization(workers), LEAST_APART), 4),
            cost_factor=round(run.cost_factor(workers), 4),
            # Other users' bursts can pass for slow spells, so only a steadier machine is believed.
            drift_factor=round(min(1, own.deviation / drift.deviation), 4) if own and drift else 1,
        )

    top = pace(full)
    idle = min(alone.utilization(workers), top.utilization - LEAST_APART)
    paces = [Pace(utilization=round(idle, 4), cost_factor=1)]
    for between in map(pace, lighter):
        if min(between.utilization - paces[-1].utilization, top.utilization - between.utilization) > _NEAR:
            paces.append(between)
    return [*paces, top]
