"""What frames would have cost alone, where a backend worked on one batch of them at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cloudletbench.resources.batching import Batching
from cloudletbench_analysis.footprint.waiting import Floats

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
