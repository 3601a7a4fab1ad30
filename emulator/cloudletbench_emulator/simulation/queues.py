"""A machine's cores or GPUs, how their speed varies, and the queues for them. Work is in seconds."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from cloudletbench.resources.backend import CompetingLoad
from cloudletbench.resources.footprint import Drift, Footprint, Kind, Pace
from cloudletbench.resources.simulation import SimulatedBatching
from cloudletbench.seeds import derive_seed
from cloudletbench_emulator.simulation.hardware import Machine
from cloudletbench_emulator.timers import Callback, Timers

_PERIOD_SECONDS = 0.1
"""Of Linux's CPU limit, and of the competing load."""
_NO_TIME = 1e-9


class Uncontended:
    """Enough for all that it can be given at once."""

    def __init__(self, timers: Timers, width: float) -> None:
        self._call_at = timers.call_at
        self._width = width

    def run(self, work: float, wait: float, at: float, done: Callback) -> None:
        """Does the work from now, which is `at`, and calls back `wait` seconds after that."""
        self._call_at(at + work / self._width + wait, done)


class Shared:
    """Processor sharing. All jobs advance alike, so one running total tells when each is done.

    A limit below the units works as Linux's does: full speed until a period's quota is spent, then a pause.
    """

    def __init__(self, timers: Timers, *, units: int, limit: float, width: float) -> None:
        self._timers = timers
        self._units = units
        self._width = width
        self._quota = self._credit = limit * _PERIOD_SECONDS if limit < units else math.inf
        self._period_ends = _PERIOD_SECONDS if limit < units else math.inf
        self._jobs: list[tuple[float, int, float, Callback]] = []
        self._order = itertools.count()
        self._competitors = 0
        self._served = self._rate = self._at = 0.0
        self._wake_at = math.inf

    def run(self, work: float, wait: float, at: float, done: Callback) -> None:
        self._advance(at)
        heapq.heappush(self._jobs, (self._served + work, next(self._order), wait, done))
        self._plan()

    def compete(self, load: CompetingLoad, random: Random, goes_on: Callable[[], bool]) -> None:
        def change(competitors: int, at: float) -> None:
            self._advance(at)
            self._competitors += competitors
            self._plan()

        def begin(at: float) -> None:
            if goes_on():
                change(1, at)
                self._timers.call_at(at + load.utilization * _PERIOD_SECONDS, lambda end: change(-1, end))
                self._timers.call_at(at + _PERIOD_SECONDS, begin)

        for _ in range(load.workers):
            self._timers.call_at(random.uniform(0, _PERIOD_SECONDS), begin)

    def _advance(self, now: float) -> None:
        progress = (now - self._at) * self._rate
        self._served += progress
        self._credit -= progress * len(self._jobs)
        self._at = now
        if now >= self._period_ends:
            self._credit = self._quota
            self._period_ends += _PERIOD_SECONDS * (1 + (now - self._period_ends) // _PERIOD_SECONDS)

    def _plan(self) -> None:
        jobs, when = self._jobs, self._period_ends
        if not jobs:
            self._rate = 0.0
            return
        if self._credit <= _NO_TIME * self._units:
            self._rate = 0.0
        else:
            self._rate = min(
                self._width, self._width * self._units / (len(jobs) * self._width + self._competitors)
            )
            left = min(jobs[0][0] - self._served, self._credit / len(jobs))
            when = min(when, self._at + max(left / self._rate, _NO_TIME))
        if when < self._wake_at:
            self._wake_at = when
            self._timers.call_at(when, self._wake)

    def _wake(self, at: float) -> None:
        if at != self._wake_at:
            return
        self._wake_at = math.inf
        self._advance(at)
        jobs = self._jobs
        while jobs and jobs[0][0] <= self._served + _NO_TIME:
            _, _, wait, done = heapq.heappop(jobs)
            self._timers.call_at(at + wait, done)
        self._plan()


Processor = Uncontended | Shared


class Job(Protocol):
    work: float
    """Seconds of a core or GPU."""
    wait: float
    """Seconds for which it then holds its worker without them."""

    def finish(self, at: float, work: float) -> None:
        """`work` is what it took in the end."""


class Queue:
    """First come, first served."""

    def __init__(self, processor: Processor, workers: float, max_queue: float = math.inf) -> None:
        self._run = processor.run
        self._free = workers
        self._max_queue = max_queue
        self._waiting: deque[Job] = deque()

    def is_full(self) -> bool:
        return not self._free and len(self._waiting) >= self._max_queue

    def submit(self, job: Job, at: float) -> None:
        if self._free:
            self._free -= 1
            self._run(job.work, job.wait, at, partial(self._finish, job))
        else:
            self._waiting.append(job)

    def _finish(self, job: Job, at: float) -> None:
        self._free += 1
        if self._waiting:
            self.submit(self._waiting.popleft(), at)
        job.finish(at, job.work)


class UnfairQueue(Queue):
    """Now and then a newcomer takes the first one's place, who starts again at the end."""

    def __init__(
        self, processor: Processor, workers: float, max_queue: float, rate: float, random: Random
    ) -> None:
        super().__init__(processor, workers, max_queue)
        self._rate, self._random = rate, random.random

    def submit(self, job: Job, at: float) -> None:
        if not self._free and self._waiting and self._random() < self._rate:
            job, self._waiting[0] = self._waiting[0], job
        super().submit(job, at)


class BatchQueue:
    """A free worker takes a batch once it is full, or its oldest frame has waited long enough."""

    def __init__(
        self, processor: Processor, workers: float, batching: SimulatedBatching, timers: Timers
    ) -> None:
        self._run = processor.run
        self._free = workers
        self._batching = batching
        self._timers = timers
        self._waiting: deque[tuple[float, Job]] = deque()
        self._wake_at = math.nan

    def is_full(self) -> bool:
        return False

    def submit(self, job: Job, at: float) -> None:
        self._waiting.append((at + self._batching.max_wait, job))
        self._dispatch(at)

    def _dispatch(self, at: float) -> None:
        waiting, size = self._waiting, self._batching.max_size
        while self._free and waiting:
            if len(waiting) < size and (due := waiting[0][0]) > at:
                if due != self._wake_at:
                    self._wake_at = due
                    self._timers.call_at(due, self._dispatch)
                return
            batch = [waiting.popleft()[1] for _ in range(min(size, len(waiting)))]
            work, wait = self._cost([job.work for job in batch]), self._cost([job.wait for job in batch])
            self._free -= 1
            self._run(work, wait, at, partial(self._finish, batch, work))

    def _cost(self, alone: list[float]) -> float:
        return sum(alone) / len(alone) * (1 + (self._batching.extra_cost or 0) * (len(alone) - 1))

    def _finish(self, batch: list[Job], work: float, at: float) -> None:
        self._free += 1
        for job in batch:
            job.finish(at, work / len(batch))
        self._dispatch(at)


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
        self._competitors = machine.load.workers * machine.load.utilization if machine.load else 0.0
        self._busy = self._at = 0.0

    def add(self, work: float, at: float) -> None:
        self._busy, self._at = self._busy_at(at) + work / _MEMORY_SECONDS, at

    def factors(self, at: float) -> Factors:
        """Beyond the measured paces, those of the nearest."""
        utilization = (self._busy_at(at) + self._competitors) / self._units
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
