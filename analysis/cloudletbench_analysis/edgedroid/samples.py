"""One EdgeDroid run as the samples of an attempt: its clocks put right, and what its files lack."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cloudletbench.results.samples import FRAMES, TASKS, Feedback, FrameOutcome, Table, TaskOutcome
from cloudletbench.results.shard import BackendClock, ClockReading
from cloudletbench_analysis.edgedroid.runs import EdgeDroidRun
from cloudletbench_analysis.samples.attempts import TIMESTAMP_SLACK, fits_round_trip

_CLIENT_RESOLUTION_MS = 1.0
# Phones stamp whole milliseconds, and drift by a few in a run.
_TOLERATED_MS = 5.0


@dataclass(frozen=True)
class ClientClock:
    behind_ms: float = 0.0
    """What was added to the client's times."""
    error_ms: float | None = None
    """Of its one-way times. None if no one offset fits them, as when a clock was set during the run."""


def synchronised(run: EdgeDroidRun) -> tuple[EdgeDroidRun, dict[int, ClientClock]]:
    """With the clock of each client that has server times."""
    frames, clients = run.frames.copy(), run.clients.copy()
    processing = (frames["server_send"] - frames["server_recv"]).to_numpy()
    rtt = (frames["client_recv"] - frames["client_send"]).to_numpy()
    timed = frames[fits_round_trip(processing / 1000, rtt / 1000)]
    clocks = {int(own["client_id"].iloc[0]): _clock(own) for _, own in timed.groupby("client_id")}
    behind = {client: clock.behind_ms for client, clock in clocks.items()}
    for table, columns in ((frames, ("client_send", "client_recv")), (clients, ("start", "end"))):
        for column in columns:
            table[column] += table["client_id"].map(behind).fillna(0)
    return replace(run, frames=frames, clients=clients), clocks


def _clock(frames: pd.DataFrame) -> ClientClock:
    """NTP stated no bound. But no trip takes less than no time, so the quickest each way bound the offset."""
    up = float((frames["server_recv"] - frames["client_send"]).min())
    down = float((frames["client_recv"] - frames["server_send"]).min())
    if up + down < -1000 * TIMESTAMP_SLACK:
        return ClientClock()
    behind = (up - down) / 2 if min(up, down) < -_TOLERATED_MS else 0.0
    return ClientClock(behind, max(abs(up - behind), abs(down + behind)) + _CLIENT_RESOLUTION_MS)


_MOST_SKIPPED = 0.1
"""EdgeDroid's script skips the odd frame that it does not find in the packet capture."""
_LEAST_COVERED = 0.5
"""It also cuts 10 s from each end of a run."""


def missing_frames(run: EdgeDroidRun) -> Iterator[str]:
    """Each as a clause. The rest would pass for the whole, or a lighter load for the full one."""
    all_began, first_ended = run.clients["start"].max(), run.clients["end"].min()
    columns = (run.clients[name] for name in ("client_id", "success"))
    for client, success in zip(*columns, strict=True):
        frames = run.frames[run.frames["client_id"] == client]
        if frames.empty:
            yield f"client {client} has no frames"
            continue
        sent = int(frames["frame_id"].max() - frames["frame_id"].min()) + 1
        if sent - len(frames) > _MOST_SKIPPED * sent:
            yield f"client {client} sent at least {sent:,} frames, but {len(frames):,} are recorded"
        covered = min(frames["client_recv"].max(), first_ended) - max(frames["client_send"].min(), all_began)
        window = first_ended - all_began
        if success and window > 0 and covered < _LEAST_COVERED * window:
            yield (
                f"the frames of client {client} cover {max(covered, 0) / 1000:.1f} s of the "
                f"{window / 1000:.1f} s for which all clients ran"
            )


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
