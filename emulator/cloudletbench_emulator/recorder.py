"""Collects rows as cheaply as it can. Another thread turns them into stored chunks and progress."""

import asyncio
import contextlib
import math
import struct
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cloudletbench.cpu import give_way
from cloudletbench.errors import RunError
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import (
    CAPTURES,
    FRAMES,
    STEPS,
    TASKS,
    ClipKind,
    Columns,
    Feedback,
    FrameOutcome,
    Table,
    TaskOutcome,
)
from cloudletbench.results.shard import Progress

View = tuple[int, int, int, int]
"""The step, the frame within its clip, how often that has been rewound, and the clip. All from 0."""


def _layout(table: Table) -> str:
    return "".join(table.row[name].char for name in table.row.names or ())


def _packer(table: Table) -> struct.Struct:
    return struct.Struct(f"<{_layout(table)}")


_TIMES = {"captured", "planned", "sent", "answered", "lastReply", "started", "finished", "ended"}
_TIMES |= {"firstToken", "lastToken"}
# The last columns are packed apart, so that a reply which has no parts costs one constant for them all.
_OF_ANY_FRAME = [column.name for column in FRAMES.columns].index("firstToken")
_GENERATION = struct.Struct(f"<{_layout(FRAMES)[_OF_ANY_FRAME:]}")
pack_generation = _GENERATION.pack
NOT_GENERATED = pack_generation(*[math.nan] * (len(FRAMES.columns) - _OF_ANY_FRAME))
_pack_frame = struct.Struct(f"<{_layout(FRAMES)[:_OF_ANY_FRAME]}{_GENERATION.size}s").pack
_pack_capture = _packer(CAPTURES).pack
_pack_step = _packer(STEPS).pack
_pack_task = _packer(TASKS).pack


class Batch(NamedTuple):
    frames: NDArray[np.void]
    tasks: NDArray[np.void]
    steps: NDArray[np.void]
    running: list[int]
    steps_completed: dict[int, int]
    """By user, since the previous batch."""
    time: float
    waiting_since: dict[int, float]
    """Of the users who wait for a reply or a connection at that time."""
    captures: NDArray[np.void] = CAPTURES.blank(0)
    replies: Sequence[bytes | str] = ()
    """Where answers are scored: one for each frame that was answered, as yet unread."""
    texts: Mapping[str, Columns] = {}
    """What was read from those, by table."""

    @property
    def present(self) -> list[int]:
        """With those who wait for a task's last replies, before they begin the next."""
        return list({*self.running, *self.waiting_since})


class Recorder:
    def __init__(self, *, keeps_replies: bool = False, keeps_captures: bool = False) -> None:
        self.replies: list[bytes | str] | None = [] if keeps_replies else None
        self.keeps_captures = keeps_captures
        self._captures = bytearray()
        self._frames = bytearray()
        self._tasks = bytearray()
        self._steps = bytearray()
        self.running: dict[int, bool] = {}
        self.steps_completed: Counter[int] = Counter()
        self.waiting_since: dict[int, Callable[[], float | None]] = {}
        """By user. It is asked once a batch, so that a frame costs nothing more."""

    def frame(
        self,
        user: int,
        task: int,
        view: View,
        captured: float,
        planned: float,
        sent: float,
        answered: float,
        backend_received: float,
        backend_sent: float,
        link_lateness: float,
        request_bytes: int,
        reply_bytes: int,
        outcome: int,
        feedback: int,
        backend_cpu: float = math.nan,
        score: float = math.nan,
        last_reply: float = math.nan,
        generation: bytes = NOT_GENERATED,
    ) -> None:
        step, frame, replay, clip = view
        self._frames += _pack_frame(
            user, task, step + 1, clip + 1, frame + 1, replay, captured, planned, sent, answered,
            backend_received, backend_sent, link_lateness, request_bytes, reply_bytes, outcome, feedback,
            backend_cpu, score, last_reply, generation,
        )  # fmt: skip

    def capture(self, user: int, view: View, captured: float) -> None:
        """A frame that the sampling did not want."""
        if self.keeps_captures:
            self._captures += _pack_capture(user, view[0] + 1, view[3] + 1, view[1] + 1, captured)

    def task(
        self, user: int, task: int, started: float, ended: float, steps: int, outcome: TaskOutcome
    ) -> None:
        self._tasks += _pack_task(user, task, started, ended, steps, outcome)

    def step(
        self,
        user: int,
        task: int,
        *,
        step: int,
        clip: int,
        kind: ClipKind,
        started: float,
        finished: float,
        ended: float,
        replays: int,
        feedback: Feedback,
        key_frame: float,
        frames_early: float,
    ) -> None:
        self._steps += _pack_step(
            user, task, step + 1, clip + 1, kind, started, finished, ended, replays, feedback,
            key_frame + 1, frames_early,
        )  # fmt: skip

    def take(self, zero: float, now: float = math.nan) -> Batch:
        """What came since the last call, with times counted from `zero`."""
        frames, tasks = np.frombuffer(self._frames, FRAMES.row), np.frombuffer(self._tasks, TASKS.row)
        steps, self._steps = np.frombuffer(self._steps, STEPS.row), bytearray()
        running = [user for user, is_running in self.running.items() if is_running]
        waiting = {user: at - zero for user, ask in self.waiting_since.items() if (at := ask()) is not None}
        captures, self._captures = np.frombuffer(self._captures, CAPTURES.row), bytearray()
        replies, self.replies = self.replies or (), None if self.replies is None else []
        batch = Batch(
            frames, tasks, steps, running, self.steps_completed, now - zero, waiting, captures, replies
        )
        self._frames, self._tasks, self.steps_completed = bytearray(), bytearray(), Counter()
        for rows in (frames, tasks, steps, captures):
            for column in _TIMES.intersection(rows.dtype.names or ()):
                rows[column] -= zero
        return batch


_MAX_ROWS = 20_000


class SamplesNotStored(RunError):
    pass


@dataclass(eq=False, repr=False)
class ChunkWriter:
    """Stores rows as they come, so that memory stays flat and a crash loses little."""

    files: ResultFiles
    table: Table
    path_of: Callable[[int], str]
    max_seconds: float

    def __post_init__(self) -> None:
        self._pending: list[NDArray[np.uint8]] = []
        self._pending_texts: list[Columns] = []
        self._pending_rows = 0
        self._flushed_at = time.monotonic()
        self._chunks = 0
        self.rows_stored = 0

    def add(self, rows: NDArray[np.void], texts: Columns | None = None) -> None:
        if len(rows):
            self._pending_texts += [texts] if texts else []
            # As bytes: numpy copies structured rows field by field, and holds the GIL meanwhile.
            self._pending.append(rows.view(np.uint8))
            self._pending_rows += len(rows)
        if self._pending_rows >= _MAX_ROWS or time.monotonic() - self._flushed_at >= self.max_seconds:
            self.flush()

    def flush(self) -> None:
        self._flushed_at = time.monotonic()
        if self._pending:
            rows = np.concatenate(self._pending).view(self.table.row)
            names = self._pending_texts[0] if self._pending_texts else ()
            texts = {name: np.concatenate([each[name] for each in self._pending_texts]) for name in names}
            try:
                self.files.put(self.path_of(self._chunks), self.table.to_parquet(rows, texts=texts))
            except RunError as error:
                raise SamplesNotStored(str(error)) from error
            self._pending, self._pending_texts, self._pending_rows = [], [], 0
            self._chunks += 1
            self.rows_stored += len(rows)


class ShardWriter:
    def __init__(
        self, files: ResultFiles, paths: AttemptPaths, shard: int, max_seconds: float = 10.0
    ) -> None:
        tables = {FRAMES: paths.frames, TASKS: paths.tasks, STEPS: paths.steps, CAPTURES: paths.captures}
        self.tables = {
            table.name: ChunkWriter(files, table, partial(path_of, shard), max_seconds)
            for table, path_of in tables.items()
        }

    def row_counts(self) -> dict[str, Any]:
        """Fields of the shard's report."""
        return {f"{name[:-1]}_rows": table.rows_stored for name, table in self.tables.items()}


_PROGRESS_SECONDS = 1.0


@dataclass(eq=False, repr=False)
class Publisher:
    files: ResultFiles
    paths: AttemptPaths
    shard: int
    users: int
    observe: Callable[[Batch], object] | None
    read_answers: Callable[[Batch], Batch] | None = None
    bad_users: Callable[[], dict[str, float]] = dict

    def __post_init__(self) -> None:
        self.writer = ShardWriter(self.files, self.paths, self.shard)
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
        self._work += [self._thread.submit(table.flush) for table in self.writer.tables.values()]
        await asyncio.gather(*map(asyncio.wrap_future, self._work))

    def _publish(self, batch: Batch, users_done: int) -> None:
        if self.read_answers is not None:
            batch = self.read_answers(batch)
        if self.observe is not None:
            self.observe(batch)
        for name, table in self.writer.tables.items():
            table.add(getattr(batch, name), batch.texts.get(name))
        self._outcomes += np.bincount(batch.frames["outcome"], minlength=len(FrameOutcome))
        self._steps += sum(batch.steps_completed.values())
        self._disconnected += int(np.count_nonzero(batch.tasks["outcome"] == TaskOutcome.DISCONNECTED))
        if time.monotonic() >= self._progress_due or users_done == self.users:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            self._put_progress(len(batch.running), users_done)

    def _put_progress(self, users_running: int, users_done: int) -> None:
        sent = int(self._outcomes.sum() - self._outcomes[FrameOutcome.SKIPPED])
        progress = Progress(
            users=self.users,
            users_running=users_running,
            users_done=users_done,
            steps_completed=self._steps,
            frames_sent=sent,
            frames_lost=sent - int(self._outcomes[FrameOutcome.ANSWERED]),
            tasks_disconnected=self._disconnected,
            bad_users=self.bad_users(),
        )
        with contextlib.suppress(RunError):  # It is only for watching.
            self.files.put(self.paths.progress(self.shard), progress.to_json())
