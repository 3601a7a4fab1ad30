"""Takes the time that frames spent waiting for each other out of their time in the backend."""

import heapq

import numpy as np
from numpy.typing import NDArray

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
