"""Turns batches of rows into stored chunks, progress and metrics, on a thread of its own."""

import asyncio
import contextlib
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from cloudletbench.cpu import give_way
from cloudletbench.errors import RunError
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import FRAMES, STEPS, TASKS, FrameOutcome, TaskOutcome
from cloudletbench.results.shard import Progress
from cloudletbench_emulator.chunks import ChunkWriter
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Batch

_PROGRESS_SECONDS = 1.0


class Publisher:
    def __init__(
        self, files: ResultFiles, paths: AttemptPaths, shard: int, *, users: int, metrics: ShardMetrics | None
    ) -> None:
        self._files = files
        self._progress_path = paths.progress(shard)
        self._users = users
        self._metrics = metrics
        self.frames = ChunkWriter(files, FRAMES, partial(paths.frames, shard))
        self.tasks = ChunkWriter(files, TASKS, partial(paths.tasks, shard))
        self.steps = ChunkWriter(files, STEPS, partial(paths.steps, shard))
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="publisher", initializer=give_way)
        self._work: list[Future[None]] = []
        self._outcomes = np.zeros(len(FrameOutcome), np.int64)
        self._steps = self._disconnected = 0
        self._progress_due = 0.0

    def publish(self, batch: Batch, *, users_done: int) -> None:
        """Raises what an earlier batch ran into, since samples are then missing."""
        while self._work and self._work[0].done():
            self._work.pop(0).result()
        self._work.append(self._thread.submit(self._publish, batch, users_done))

    async def finish(self) -> None:
        self._work += [self._thread.submit(table.flush) for table in (self.frames, self.tasks, self.steps)]
        await asyncio.gather(*map(asyncio.wrap_future, self._work))

    def _publish(self, batch: Batch, users_done: int) -> None:
        if self._metrics is not None:
            self._metrics.observe(batch)
        self.frames.add(batch.frames)
        self.tasks.add(batch.tasks)
        self.steps.add(batch.steps)
        self._outcomes += np.bincount(batch.frames["outcome"], minlength=len(FrameOutcome))
        self._steps += sum(batch.steps_completed.values())
        self._disconnected += int(np.count_nonzero(batch.tasks["outcome"] == TaskOutcome.DISCONNECTED))
        if time.monotonic() >= self._progress_due or users_done == self._users:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            self._put_progress(len(batch.running), users_done)

    def _put_progress(self, users_running: int, users_done: int) -> None:
        sent = int(self._outcomes.sum() - self._outcomes[FrameOutcome.SKIPPED])
        progress = Progress(
            users=self._users,
            users_running=users_running,
            users_done=users_done,
            steps_completed=self._steps,
            frames_sent=sent,
            frames_lost=sent - int(self._outcomes[FrameOutcome.ANSWERED]),
            tasks_disconnected=self._disconnected,
        )
        with contextlib.suppress(RunError):  # It is only for watching.
            self._files.put(self._progress_path, progress.to_json())
