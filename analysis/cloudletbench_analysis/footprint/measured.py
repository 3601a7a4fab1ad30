"""What each frame of one run cost its backend, without the time that it spent in a queue or a batch."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.footprint.identity import batching_of, keeps_order
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.batching import Batching
from cloudletbench.resources.footprint import MAX_STEPS, NEGATIVE, NOTHING, POSITIVE
from cloudletbench.results.attempt import RunningInstance
from cloudletbench.results.samples import Floats
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.verdict.utilization import seconds_on_link


def served_from_queue(arrived: Floats, left: Floats, users: NDArray[np.int64], workers: int) -> Floats:
    """A frame's service began once a worker was free and its user's previous frame was done."""
    free_at = [-np.inf] * workers
    done: dict[int, float] = {}
    ready = arrived.copy()
    for index in np.argsort(arrived, kind="stable"):
        ready[index] = max(arrived[index], done.get(users[index], -np.inf))
        done[users[index]] = left[index]
    service = left - arrived
    for index in np.argsort(ready, kind="stable"):
        began = max(ready[index], free_at[0])
        heapq.heapreplace(free_at, max(left[index], free_at[0]))
        if began < left[index]:  # Otherwise it overtook, so it had not waited.
            service[index] = left[index] - began
    return service


def served_by_sharing(arrived: Floats, left: Floats, cores: float) -> Floats:
    """While n frames were present, each was served at cores / n of full speed, at most."""
    order, gaps, present = _presence(arrived, left)
    speed = np.minimum(1, max(cores, 1) / np.maximum(present, 1))
    progress = np.empty(len(order))
    progress[order] = np.concatenate([[0], np.cumsum(gaps * speed)])
    return progress[len(arrived) :] - progress[: len(arrived)]


def busy_seconds(arrived: Floats, left: Floats, workers: int) -> float:
    """What so many workers spent on the frames, in whatever order they took them."""
    _, gaps, present = _presence(arrived, left)
    return float(gaps @ np.minimum(present, workers))


def _presence(arrived: Floats, left: Floats) -> tuple[NDArray[np.intp], Floats, NDArray[np.intp]]:
    """The order of all comings and goings, the seconds between them, and how many frames were there."""
    times = np.concatenate([arrived, left])
    order = np.argsort(times, kind="stable")
    return order, np.diff(times[order]), np.cumsum(np.where(order < len(arrived), 1, -1))[:-1]


_REPLIES_APART = 0.0005
"""The most seconds between two replies of one batch."""
_FEWEST_BATCHES = 20
"""Of other sizes than the commonest, to tell what size costs."""


def unbatched(
    arrived: Floats, left: Floats, instances: Iterable[NDArray[np.intp]], batching: Batching
) -> tuple[Floats, Floats, float | None]:
    """Each frame's service time, how much of that it took in its batch, and a further frame's extra cost.

    The last is None where the batches were too alike to tell. A frame then has an equal part of its batch.
    `instances` has the positions of each one's frames.
    """
    seconds, size = np.empty(len(left)), np.empty(len(left))
    for rows in instances:
        free_at = -np.inf
        for batch in _batches(arrived, left, rows, batching.max_size):
            waited = arrived[batch].min() + (batching.max_wait if len(batch) < batching.max_size else 0)
            began = max(free_at, waited, arrived[batch].max())
            seconds[batch], size[batch] = max(0.0, left[batch].mean() - began), len(batch)
            free_at = left[batch].mean()
    extra_cost = _extra_cost(seconds, size)
    factor = 1 + (1 if extra_cost is None else extra_cost) * (size - 1)
    return seconds / factor, factor / size, extra_cost


def _batches(arrived: Floats, left: Floats, rows: NDArray[np.intp], most: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for row in rows[np.argsort(left[rows], kind="stable")].tolist():
        if batch and (
            len(batch) == most
            or left[row] - left[batch[-1]] > _REPLIES_APART
            or arrived[row] > left[batch[0]]
        ):
            yield batch
            batch = []
        batch.append(row)
    yield batch


def _extra_cost(seconds: Floats, size: Floats) -> float | None:
    sizes, frames = np.unique(size, return_counts=True)
    batches = frames / sizes
    if batches.sum() - batches.max() < _FEWEST_BATCHES:
        return None
    each, fixed = np.polyfit(size, seconds, 1, w=size**-0.5)
    return float(np.clip(each / (fixed + each), 0, 1)) if fixed + each > 0 else 1.0


_SIGNS = {"none": NOTHING, "positive": POSITIVE, "negative": NEGATIVE}
_MOST_SERVER_CPU_MS = 1.0
"""What a process uses beyond this, outside the frame's own thread, is put down to helper threads."""
_MUCH_WAITING = 0.1
# CPU time is counted in ticks of 10 ms.
_LEAST_CPU_SECONDS = 0.05
_LONG_SERVICE_MS = 500


@dataclass(frozen=True)
class MeasuredRun:
    attempt: StoredAttempt
    instance: RunningInstance
    """One of the pool that was read."""
    rows: pd.DataFrame
    """As `fit_footprint` takes them."""
    stays: pd.DataFrame
    """Of all frames that were sent, indexed like `rows` where they are among them: `instance`, `user`,
    `outcome`, `latenessMs`, and when each `arrived` and `left` by the user's clock, less its link's delay."""
    instance_seconds: float
    """From each instance's first frame to its last, added up. Instances that share cores count once."""
    service_factors: tuple[float, float]
    """The least and the most that the true service times can be, over those of `rows`."""
    memory_bytes: int | None
    server_cpu_ms: float
    batch_extra_cost: float | None
    doubts: list[str]


def measure_run(attempt: StoredAttempt, *, most_frames: int) -> MeasuredRun | None:
    """Of the first user's pool, since pools may differ in hardware. None if it answered nothing."""
    assignment, doubts = attempt.assignment, []
    instance = next(i for i in assignment.instances if i.name == assignment.seats[0].instance)
    sent = _sent(attempt, instance.pool, most_frames)
    if sent.empty or (frames := sent[sent["outcome"] == "answered"].copy()).empty:
        return None
    has_stamps = frames["processingMs"].notna()
    if has_stamps.any():
        frames = frames[has_stamps].copy()
        arrived, left = frames["backendReceived"].to_numpy(), frames["backendSent"].to_numpy()
        if not arrived.any():  # The backend gave durations only.
            arrived = (frames["sent"] + frames["answered"]).to_numpy() / 2 - left / 2
            left = arrived + left
    else:
        doubts.append(
            "The backend gave no timestamps, so service times are round trips less the link's delay."
        )
        arrived, left = frames["sent"].to_numpy() + _on_links(attempt, frames), frames["answered"].to_numpy()
    left = np.maximum(arrived, left)
    share, extra_cost = np.ones(len(frames)), None
    if batching := batching_of(attempt.point.backend):
        service, share, extra_cost = unbatched(arrived, left, by_instance(frames), batching)
        frames["backendCpu"] = np.nan  # It is the batch's.
    else:
        service = _service(attempt, frames, instance, arrived, left) if instance.cores else left - arrived
    factors = _service_factors(attempt.point.backend, frames, arrived, left, service)
    service = 1000 * service
    if not instance.cores and len(assignment.seats) > 1:
        doubts.append(
            "The backend's cores are not known, so service times include any wait for other frames."
        )
    if frames["traceFrame"].isna().any():
        doubts.append("Which frames were sent was not recorded, so it is told from their times.")
        frames = _placed_by_time(frames, assignment.trace.fps)
    if service.sum() < (1 - _MUCH_WAITING) * 1000 * (left - arrived).sum():
        doubts.append(
            "Frames waited for each other, so service times are inferred. One user gives surer ones."
        )
    readings = attempt.resources
    readings = readings[readings["pool"] == instance.pool]
    cpu, server_cpu = _cpu(frames, service * share, readings)
    cpu = cpu / share
    if instance.cores and instance.cores < 1:
        if frames["backendCpu"].notna().all():
            service = np.minimum(service, cpu)
        else:
            doubts.append("Service times include the pauses of a CPU limit.")
    rows = _rows(attempt, frames, has_stamps=bool(has_stamps.any())).assign(serviceMs=service, cpuMs=cpu)
    rows = rows[(frames["clip"] == frames["step"]) & (frames["step"] <= MAX_STEPS)]
    if rows.empty:
        return None
    memory = readings.loc[readings["measure"] == "memoryBytes", "value"].max()
    memory_bytes = None if pd.isna(memory) else int(memory)
    stays = sent[["instance", "user", "outcome", "latenessMs"]].assign(
        arrived=sent["sent"] + _on_links(attempt, sent), left=sent["answered"]
    )
    is_per_user = attempt.point.backend.instances == "perUser"
    by_cores = frames.groupby(
        _machines(attempt, frames, instance) if is_per_user else "instance", observed=True
    )
    seconds = float((by_cores["answered"].max() - by_cores["sent"].min()).sum())
    return MeasuredRun(
        attempt, instance, rows, stays, seconds, factors, memory_bytes, server_cpu, extra_cost, doubts
    )


def _sent(attempt: StoredAttempt, pool: str, most: int) -> pd.DataFrame:
    """The earliest ones, but those of all users, or the others' frames would seem not to have been there."""
    frames = pd.DataFrame()
    for batch in attempt.frame_batches():
        own = batch[(batch["outcome"] != "skipped") & (batch["pool"] == pool)]
        frames = pd.concat([frames, own], ignore_index=True).sort_values("sent", kind="stable").head(most)
    return frames.reset_index(drop=True)


def _placed_by_time(frames: pd.DataFrame, fps: float) -> pd.DataFrame:
    task, is_positive = [frames["user"], frames["task"]], (frames["feedback"] == "positive").astype(int)
    step = is_positive.groupby(task).cumsum() - is_positive + 1
    seconds = frames["sent"] - frames["sent"].groupby([*task, step]).transform("min")
    return frames.assign(step=step, clip=step, traceFrame=(seconds * fps).round().astype(int) + 1)


def _rows(attempt: StoredAttempt, frames: pd.DataFrame, *, has_stamps: bool) -> pd.DataFrame:
    effect = frames["feedback"].astype(str).map(_SIGNS)
    is_positive = (effect == POSITIVE).astype(int)
    given = is_positive.groupby([frames[column] for column in ("user", "task", "step")]).cumsum()

    network = frames["rttMs"] - frames["processingMs"]
    return pd.DataFrame(
        {
            "step": frames["step"] - 1,
            "frame": frames["traceFrame"] - 1,
            "sent": frames["sent"],
            "effect": effect,
            "awaited": given == is_positive,
            "task": f"{attempt.paths.run}/" + frames["user"].astype(str) + "/" + frames["task"].astype(str),
            "requestBytes": frames["requestBytes"],
            "replyBytes": frames["replyBytes"],
            "networkMs": network.where(~frames["group"].isin(list(attempt.links))) if has_stamps else np.nan,
        }
    )


def _on_links(attempt: StoredAttempt, frames: pd.DataFrame) -> Floats:
    seconds = np.zeros(len(frames))
    for group, link in attempt.links.items():
        own = seconds_on_link(link, frames["requestBytes"], frames["replyBytes"])
        seconds = np.where(frames["group"] == group, own, seconds)
    return seconds


def by_instance(frames: pd.DataFrame) -> list[NDArray[np.intp]]:
    """The positions of each one's frames."""
    return [np.asarray(rows) for rows in frames.groupby("instance", observed=True).indices.values()]


def _service(
    attempt: StoredAttempt, frames: pd.DataFrame, instance: RunningInstance, arrived: Floats, left: Floats
) -> Floats:
    backend, cores = attempt.point.backend, instance.cores or 1
    # Small numbers, since Unix time leaves few digits for the sums.
    arrived, left = arrived - arrived.min(), left - arrived.min()
    began = arrived.copy()
    users = frames["user"].to_numpy() if keeps_order(backend) else np.arange(len(frames))
    for rows in by_instance(frames):
        began[rows] = left[rows] - served_from_queue(arrived[rows], left[rows], users[rows], math.ceil(cores))
    service: Floats = left - began
    if not _has_cpu_limit(attempt, instance):
        for own in frames.groupby(_machines(attempt, frames, instance)).indices.values():
            service[own] = served_by_sharing(began[own], left[own], cores)
    return service


def _has_cpu_limit(attempt: StoredAttempt, instance: RunningInstance) -> bool:
    pools = attempt.point.backend.resolved_pools()
    return any(pool.name == instance.pool and pool.resources and pool.resources.cpu_limit for pool in pools)


def _machines(attempt: StoredAttempt, frames: pd.DataFrame, instance: RunningInstance) -> "pd.Series[str]":
    """For each frame, a name for the cores that it may have had to share."""
    names = frames["instance"].astype(str)
    if _has_cpu_limit(attempt, instance):
        return names
    return names.map({i.name: i.node or "" for i in attempt.assignment.instances})


def _service_factors(
    backend: Backend, frames: pd.DataFrame, arrived: Floats, left: Floats, service: Floats
) -> tuple[float, float]:
    if backend.app or not (total := service.sum()):
        return 1.0, 1.0
    least = sum(busy_seconds(arrived[rows], left[rows], 1) for rows in by_instance(frames))
    return min(1.0, float(least / total)), max(1.0, float((left - arrived).sum() / total))


def _cpu(frames: pd.DataFrame, service: Floats, readings: pd.DataFrame) -> tuple[Floats, float]:
    """Each frame's CPU time, so that they add up to what the processes used, and the server loop's part."""
    own = frames["backendCpu"].to_numpy(np.float64) * 1000
    is_own_known = not np.isnan(own).any() and own.sum() > 0
    basis = own if is_own_known else service
    used, covered = 0.0, np.zeros(len(frames), bool)
    for instance, series in readings[readings["measure"] == "cpuSeconds"].dropna().groupby("instance"):
        mine = (frames["instance"] == instance).to_numpy()
        times, values = series["time"].to_numpy(float), series["value"].to_numpy(float)
        inside = mine & (frames["sent"] >= times[0]).to_numpy() & (frames["answered"] <= times[-1]).to_numpy()
        if inside.any():
            ends = frames["sent"][inside].min(), frames["answered"][inside].max()
            used += 1000 * float(np.diff(np.interp(ends, times, values))[0])
            covered |= inside
    # Next to no CPU time in a long service time is a finding: the backend waits.
    is_told = used >= 1000 * _LEAST_CPU_SECONDS or (
        not is_own_known and basis[covered].sum() >= _LONG_SERVICE_MS
    )
    if not (is_told and basis[covered].sum()):
        return own if is_own_known else np.full(len(frames), np.nan), 0.0
    if not is_own_known:
        return service * used / service[covered].sum(), 0.0
    excess = max(0.0, used - own[covered].sum())
    server = min(excess / covered.sum(), _MOST_SERVER_CPU_MS)
    return own * (1 + (excess - server * covered.sum()) / own[covered].sum()) + server, float(server)
