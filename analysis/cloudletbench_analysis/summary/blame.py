"""Whether a delay from outside the site under test may have caused a miss."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cloudletbench.results.criteria import beyond_percentile
from cloudletbench_analysis.summary.attempts import StoredAttempt

Delay = Callable[[pd.DataFrame, NDArray[np.float64]], NDArray[np.float64]]
"""Given frames and the seconds that each took: the most seconds of those that the suspect accounts for.

A frame that was refused or skipped took an infinite time, which only an infinite delay accounts for.
"""

_NOTICEABLE = 0.1


def bounds_of(attempt: StoredAttempt, frames: pd.DataFrame) -> NDArray[np.float64]:
    """The seconds that each frame may take."""
    seconds = (frames["deadlineMs"] / 1000).fillna(attempt.assignment.objective.flawless_bound)
    return np.asarray(seconds, np.float64)


def may_explain(attempt: StoredAttempt, delay: Delay) -> bool | None:
    """Whether most of the late and lost frames would have been in time without the delay, or enough of them
    to keep the percentile. Each user weighs the same. None where no frame was late or lost."""
    objective = attempt.assignment.objective
    counts = np.zeros((3, len(attempt.seats)))
    timeouts = attempt.seats["frameTimeout"].to_numpy()
    for batch in attempt.frame_batches():
        is_stream = batch["deadlineMs"].notna()
        frames = batch[batch["inWindow"] & (is_stream | (batch["outcome"] != "skipped"))]
        seat, is_stream = attempt.seat_of(frames), is_stream[frames.index]
        bound = bounds_of(attempt, frames)
        took = frames["latencyMs"].where(is_stream, frames["rttMs"]).to_numpy(np.float64) / 1000
        is_lost = np.isnan(took)
        was_waited_for = frames["outcome"].isin(("timeout", "disconnected")).to_numpy()
        took = np.where(is_lost, np.where(was_waited_for, timeouts[seat], np.inf), took)
        is_bad, added = is_lost | (took > bound), delay(frames, took)
        # A frame that was never answered took longer than anybody waited, so no trifle accounts for it.
        least = np.where(was_waited_for, _NOTICEABLE * timeouts[seat], 0)
        is_explained = is_bad & (added > least) & (took <= bound + added)
        kinds: list[Any] = [None, is_explained, is_bad & ~is_explained]
        counts += [np.bincount(seat, kind, len(attempt.seats)) for kind in kinds]
    sending = counts[:, counts[0] > 0]
    if not sending[1:].any():
        return None
    explained, unexplained = (sending[1:] / sending[0]).mean(axis=1)
    return bool(
        explained > unexplained or unexplained <= beyond_percentile(objective) < explained + unexplained
    )
