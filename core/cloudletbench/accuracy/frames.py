"""The scores of a run's frames, the same for the analysis and for a run in progress."""

import numpy as np

from cloudletbench.accuracy.scores import NOTHING, Scorer
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.samples import Columns


class FrameScores:
    def __init__(self, assignment: Assignment) -> None:
        accuracy, self._are_stored = assignment.accuracy, assignment.has_own_scores
        self.scorer = Scorer(accuracy) if accuracy and not accuracy.reported else None
        self._is_text = bool(accuracy and accuracy.text)

    def of(self, frames: Columns) -> Columns:
        """Whether each frame `hasTruth`, and the `score` of each answer. It needs `isAnswered`."""
        answered, scores = frames["isAnswered"], np.full(len(frames["user"]), np.nan)
        if self.scorer and "truth" in frames:
            scores[answered] = self.scorer.scores(frames["answer"][answered], frames["truth"][answered])
            return {"hasTruth": np.not_equal(frames["truth"], np.array(None)), "score": scores}
        scores[answered] = frames["score"][answered]
        return {"hasTruth": np.full(len(scores), self._are_stored), "score": scores}

    def of_words(self, frames: Columns) -> Columns:
        """The `wordErrors` and `trueWords` of each text that has a `score`. Other frames have NaN."""
        counts = np.full((len(frames["user"]), 2), np.nan)
        if self.scorer and self._is_text and "truth" in frames:
            for row in np.flatnonzero(np.isfinite(frames["score"])):
                counts[row] = self.scorer.word_errors(frames["answer"][row] or NOTHING, frames["truth"][row])
        return {"wordErrors": counts[:, 0], "trueWords": counts[:, 1]}
