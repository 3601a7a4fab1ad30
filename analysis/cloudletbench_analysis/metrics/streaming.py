"""Streaming accuracy (Li, Wang and Ramanan, ECCV 2020).

The world moves on while a frame is being answered. So each captured frame is scored against the newest
answer that its user had by then, which is to an earlier frame.
"""

from collections.abc import Iterator

import numpy as np

from cloudletbench.accuracy.scores import NOTHING
from cloudletbench.results.samples import Columns
from cloudletbench_analysis.samples.attempts import StoredAttempt, positions_by, taken

_KEPT = ("seat", "step", "captured", "answered", "answer", "truth")


class StreamingScores:
    """It keeps the frames of one shard at a time, since a row is stored long after its capture."""

    def __init__(self, attempt: StoredAttempt) -> None:
        self._attempt, self._batches = attempt, list[Columns]()
        self._shard = -1
        self.stored_captures: dict[int, int] = {}
        """By shard."""

    def add(self, frames: Columns) -> Iterator[Columns]:
        """Yields the rows of the previous shard, once these frames are of another."""
        if self._attempt.assignment.scores_streaming and "truth" in frames:
            if (shard := int(self._attempt.users["shard"][frames["seat"][0]])) != self._shard:
                yield from self.finish()
                self._shard = shard
            answered = np.where(frames["isAnswered"], frames["answered"], np.nan)
            self._batches.append({name: frames[name] for name in _KEPT} | {"answered": answered})

    def finish(self) -> Iterator[Columns]:
        """A row for each captured frame, with its `score`."""
        if not self._batches:
            return
        unsent = self._attempt.capture_columns(self._shard)
        if count := len(unsent["seat"]):
            self._batches.append(
                unsent | {"answered": np.full(count, np.nan), "answer": np.full(count, None)}
            )
        self.stored_captures[self._shard] = count
        rows = {name: np.concatenate([batch[name] for batch in self._batches]) for name in _KEPT}
        self._batches = []
        shown = np.full(len(rows["seat"]), NOTHING, object)
        for _, own in positions_by(rows["seat"]):
            shown[own] = _newest_answers(taken(rows, own))
        assert self._attempt.scores.scorer is not None
        yield rows | {
            "time": rows["captured"],
            "inWindow": self._attempt.in_window(rows["captured"]),
            "score": self._attempt.scores.scorer.scores(shown, rows["truth"]),
        }


def _newest_answers(frames: Columns) -> np.ndarray:
    """Of one user, at each frame's capture. An answer that was overtaken by a newer one is never shown."""
    arrivals = np.flatnonzero(~np.isnan(frames["answered"]))
    arrivals = arrivals[np.argsort(frames["answered"][arrivals], kind="stable")]
    captured = frames["captured"][arrivals]
    arrivals = arrivals[captured >= np.maximum.accumulate(captured)]
    answers = np.array([NOTHING, *frames["answer"][arrivals]], object)
    return answers[np.searchsorted(frames["answered"][arrivals], frames["captured"], side="right")]
