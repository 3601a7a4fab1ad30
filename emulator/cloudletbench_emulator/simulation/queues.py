"""How frames wait for a worker, alone or in batches."""

import math
from collections import deque
from functools import partial
from random import Random
from typing import Protocol

from cloudletbench.resources.simulation import SimulatedBatching
from cloudletbench_emulator.simulation.processors import Processor
from cloudletbench_emulator.timers import Timers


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
    """Now and then a newcomer takes the first one's turn, who starts again at the end."""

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
