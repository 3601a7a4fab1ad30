"""One EdgeDroid run as the samples of an attempt."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cloudletbench.results.samples import FRAMES, TASKS, Feedback, FrameOutcome, Table, TaskOutcome
from cloudletbench.results.shard import BackendClock, ClockReading
from cloudletbench_analysis.edgedroid.clocks import ClientClock
from cloudletbench_analysis.edgedroid.runs import EdgeDroidRun

NO_STEP = 0


@dataclass(frozen=True)
class Samples:
    origin: float
    """Unix time of the first client's start, from which the samples count."""
    frames: bytes
    tasks: bytes
    clocks: list[BackendClock]
    steps: int
    """The most that a client is known to have completed."""


def samples_of(
    run: EdgeDroidRun, clocks: Mapping[int, ClientClock], *, instances: Mapping[int, str], steps: int | None
) -> Samples:
    """`instances` has each client's backend, and `steps` the task's length, if it is known."""
    origin = float(run.clients["start"].min())
    frames = run.frames.sort_values(["client_id", "frame_id"], ignore_index=True)
    state = frames["state_index"]
    # The backend greets the first frame without looking at it.
    told = frames["feedback"] & ~((frames["frame_id"] == 1) & ~(state > 0))
    advanced = told & ~(state < 0)
    reached = state.where(advanced).groupby(frames["client_id"]).ffill().fillna(0)
    before = reached.groupby(frames["client_id"]).shift(fill_value=0)
    has_steps = bool(state.notna().any())
    # Frames that were on their way when the task ended still show its last step.
    last_step = max(steps or 0, int(reached.max()) if len(frames) else 0, 1)
    sent = (frames["client_send"] - origin) / 1000
    frame_columns: dict[str, ArrayLike] = {
        "user": frames["client_id"],
        "task": 1,
        "step": np.minimum(before + 1, last_step) if has_steps else NO_STEP,
        "sent": sent,
        "answered": (frames["client_recv"] - origin) / 1000,
        "backendReceived": frames["server_recv"] / 1000,
        "backendSent": frames["server_send"] / 1000,
        "outcome": FrameOutcome.ANSWERED,
        "feedback": np.select([advanced, told], [Feedback.POSITIVE, Feedback.NEGATIVE], Feedback.NONE),
    }
    clients = run.clients
    task_columns: dict[str, ArrayLike] = {
        "user": clients["client_id"],
        "task": 1,
        "started": (clients["start"] - origin) / 1000,
        "ended": (clients["end"] - origin) / 1000,
        "outcome": np.where(clients["success"], TaskOutcome.FINISHED, TaskOutcome.GAVE_UP),
    }
    if has_steps:
        seen = clients["client_id"].map(reached.groupby(frames["client_id"]).max()).fillna(0)
        task_columns["stepsCompleted"] = np.where(clients["success"], last_step, seen)
    seconds = (float(clients["end"].max()) - origin) / 1000
    readings = [
        _reading(instances[client], origin / 1000, seconds, clock.error_ms / 1000)
        for client, clock in clocks.items()
        if clock.error_ms is not None
    ]
    return Samples(
        origin / 1000,
        _parquet(FRAMES, len(frames), frame_columns),
        _parquet(TASKS, len(clients), task_columns),
        readings,
        last_step,
    )


def _reading(instance: str, origin: float, seconds: float, error: float) -> BackendClock:
    before, after = (ClockReading(at=at, offset=origin, error=error) for at in (0, seconds))
    return BackendClock(instance=instance, before=before, after=after)


def _parquet(table: Table, length: int, known: Mapping[str, ArrayLike]) -> bytes:
    """The other columns are null, also those of whole numbers."""
    rows = table.blank(length)
    for name, values in known.items():
        rows[name] = values
    unknown = {column.name: np.zeros(length, bool) for column in table.columns if column.name not in known}
    return table.to_parquet(rows, present=unknown)
