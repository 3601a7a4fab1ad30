"""Takes the time that frames spent in a queue, or in a batch, out of their time in the backend."""

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cloudletbench.resources.batching import Batching

Floats = NDArray[np.float64]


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
    times = np.concatenate([arrived, left])
    order = np.argsort(times, kind="stable")
    present = np.cumsum(np.where(order < len(arrived), 1, -1))[:-1]
    speed = np.minimum(1, max(cores, 1) / np.maximum(present, 1))
    progress = np.empty(len(times))
    progress[order] = np.concatenate([[0], np.cumsum(np.diff(times[order]) * speed)])
    return progress[len(arrived) :] - progress[: len(arrived)]


def busy_seconds(arrived: Floats, left: Floats, workers: int) -> float:
    """What so many workers spent on the frames, in whatever order they took them."""
    times = np.concatenate([arrived, left])
    order = np.argsort(times, kind="stable")
    present = np.cumsum(np.where(order < len(arrived), 1, -1))[:-1]
    return float(np.diff(times[order]) @ np.minimum(present, workers))


_REPLIES_APART = 0.0005
"""The most seconds between two replies of one batch."""
_FEWEST_BATCHES = 20
"""Of other sizes than the commonest, to tell what size costs."""


class Unbatched(NamedTuple):
    service: Floats
    share: Floats
    """How much of its own time each frame took in its batch."""
    extra_cost: float | None
    """None where the batches were too alike to tell. A frame then has an equal part of its batch."""


def unbatched(
    arrived: Floats, left: Floats, instances: Iterable[NDArray[np.intp]], batching: Batching
) -> Unbatched:
    """`instances` has the positions of each one's frames."""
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
    return Unbatched(seconds / factor, factor / size, extra_cost)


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
