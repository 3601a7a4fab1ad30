"""What an overloaded run says of the load that the site could have taken. It guides a capacity search."""

import numpy as np
from numpy.typing import NDArray

from cloudletbench.results.samples import Columns, Floats, response_ms
from cloudletbench_analysis.samples.attempts import StoredAttempt

_FEWEST_BAD_FRAMES = 5


class Overload:
    def __init__(self, attempt: StoredAttempt) -> None:
        start, self._end = attempt.window_edges
        # By then, a delay that is long but steady no longer keeps answers back.
        self._middle = (start + self._end) / 2
        self._planned = self._answers = 0
        self._starts = np.sort(attempt.stays["came"])
        self._frames, self._bad = np.zeros((2, attempt.seat_count + 1))
        """By how many users had started when they were sent."""

    def add(self, frames: Columns) -> None:
        self._planned += int(np.count_nonzero(self._in_second_half(frames["time"])))
        self._answers += int(np.count_nonzero(frames["isAnswered"] & self._in_second_half(frames["ended"])))
        times = response_ms(frames)
        sent = ~frames["skipped"]
        users = np.searchsorted(self._starts, frames["time"][sent], side="right")
        self._frames += np.bincount(users, minlength=len(self._frames))
        self._bad += np.bincount(users, ~(times <= frames["boundMs"])[sent], len(self._frames))

    def _in_second_half(self, times: Floats) -> NDArray[np.bool_]:
        return (times > self._middle) & (times <= self._end)

    def answer_rate(self) -> float | None:
        return self._answers / self._planned if self._planned else None

    def users_before_onset(self) -> int | None:
        """Users start one after another, so every run begins with a ramp. None if it did not go bad."""
        if self._bad[-1] < _FEWEST_BAD_FRAMES:
            return None
        # The change point of a cumulative sum, halfway between no bad frames and the share under full load.
        excess = np.cumsum(self._bad - self._frames * self._bad[-1] / self._frames[-1] / 2)
        return int(len(excess) - 1 - excess[::-1].argmin()) or None
