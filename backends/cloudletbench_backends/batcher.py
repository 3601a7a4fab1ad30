"""Gathers the frames of all connections into batches, for an application that takes many at once."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from cloudletbench.resources.batching import Batching
from cloudletbench_backends.application import BadFrame, Outcome
from cloudletbench_backends.metrics import BackendMetrics


class BatchApplication(Protocol):
    def answer(self, jpegs: Sequence[bytes]) -> Sequence[Outcome | BadFrame]:
        """One for each frame, in order."""

    def learn(self) -> None:
        """Called once a batch's replies are on their way. The next batch waits for it."""


class _Waiting(NamedTuple):
    jpeg: bytes
    since: float
    outcome: Future[Outcome]


class Batcher:
    def __init__(self, application: BatchApplication, batching: Batching, metrics: BackendMetrics) -> None:
        self._application, self._batching, self._metrics = application, batching, metrics
        self._queue: deque[_Waiting] = deque()
        self._changed = threading.Condition()
        self._stopped = False

    def submit(self, jpeg: bytes) -> Future[Outcome]:
        """A frame whose future is cancelled in time costs nothing."""
        waiting = _Waiting(jpeg, time.monotonic(), Future())
        with self._changed:
            self._queue.append(waiting)
            self._changed.notify()
        return waiting.outcome

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self) -> None:
        """Until it is stopped. What the application raises ends it, since its model is then in doubt."""
        while (batch := self._next_batch()) is not None:
            if batch:
                self._work_on(batch)

    def _next_batch(self) -> list[_Waiting] | None:
        size = self._batching.max_size
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._queue)
            if self._queue:
                timeout = self._queue[0].since + self._batching.max_wait - time.monotonic()
                self._changed.wait_for(lambda: self._stopped or len(self._queue) >= size, timeout)
            if self._stopped:
                return None
            batch: list[_Waiting] = []
            while self._queue and len(batch) < size:
                if (waiting := self._queue.popleft()).outcome.set_running_or_notify_cancel():
                    batch.append(waiting)
            return batch

    def _work_on(self, batch: list[_Waiting]) -> None:
        began = time.monotonic()
        outcomes = self._application.answer([waiting.jpeg for waiting in batch])
        seconds = time.monotonic() - began
        for waiting, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, BadFrame):
                waiting.outcome.set_exception(outcome)
            else:
                waiting.outcome.set_result(outcome)
            self._metrics.queueing.observe(began - waiting.since)
            self._metrics.service.observe(seconds)
        self._application.learn()
