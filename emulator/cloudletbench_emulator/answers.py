"""Gives each frame's row its answer and its truth. That is done a batch at a time, off the users' path."""

import io
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cloudletbench.accuracy.answers import AnswerReader, Size
from cloudletbench.accuracy.scores import boxes_text
from cloudletbench.errors import RunError
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.resources.protocol import Protocol
from cloudletbench.results.accuracy import Reference
from cloudletbench.results.attempt import Assignment, AttemptManifest
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.traces.labels import crowd_regions, frame_labels
from cloudletbench.traces.trace import Frame, Trace
from cloudletbench_emulator.recorder import Batch

Truths = Mapping[tuple[int, int], str]
"""By clip and frame, both from 0. A frame that has none is never scored."""


def load_truths(assignment: Assignment, trace: Trace, files: ResultFiles) -> Truths:
    """Blocks. Empty where the backend scores itself, and in the run that takes the reference."""
    if (run := assignment.run.reference_run) is not None:
        clips = enumerate(_stored_reference(run, files).answers)
        return {(c, f): truth for c, clip in clips for f, truth in enumerate(clip) if truth is not None}
    if assignment.accuracy and assignment.accuracy.needs_labels:
        crowds = crowd_regions(trace)
        return {
            place: label
            if isinstance(label, str)
            else boxes_text([*label, *((*crowd, True) for crowd in crowds.get(place, ()))])
            for place, label in frame_labels(trace, assignment.accuracy.kind).items()
        }
    return {}


def _stored_reference(run: int, files: ResultFiles) -> Reference:
    for paths in (AttemptPaths(run, attempt) for attempt in itertools.count(1)):
        if (manifest := files.get(paths.manifest)) is None:
            break
        if AttemptManifest.from_json(manifest).outcome == "completed":
            try:
                return Reference.from_json(files.get(paths.reference) or b"")
            except ValueError:
                break
    raise RunError(f"the reference that run {run} took is missing or damaged; start afresh")


def size_of(frame: Frame, accuracy: Accuracy) -> Size:
    """Only boxes in pixels need it."""
    if not (accuracy.boxes and accuracy.boxes.units == "pixels"):
        return 1, 1
    from PIL import Image  # Few runs need Pillow.

    with Image.open(io.BytesIO(frame)) as image:
        return image.size


@dataclass(eq=False, repr=False)
class Answers:
    accuracy: Accuracy
    truths: Truths
    trace_of: Mapping[int, Trace]
    """By user: the very frames that they send."""
    protocol: Protocol | None = None

    def __post_init__(self) -> None:
        self._reader = AnswerReader(self.accuracy, self.protocol)
        sizes = {trace: self._sizes(trace) for trace in set(self.trace_of.values())}
        self._size_for = {user: sizes[trace] for user, trace in self.trace_of.items()}

    def add_to(self, batch: Batch) -> Batch:
        frames = batch.frames
        answered = frames["outcome"] == FrameOutcome.ANSWERED
        answers = np.full(len(frames), None, object)
        replies = zip(
            batch.replies, frames["user"][answered].tolist(), _places(frames[answered]), strict=True
        )
        answers[answered] = [
            self._reader.answer(reply, self._size_for[user](*place)) for reply, user, place in replies
        ]
        truths = self._truths_of(frames)
        truths[frames["interrupted"] == 1] = None  # Half of an answer is neither right nor wrong.
        texts = {
            "frames": {"answer": answers, "truth": truths},
            "captures": {"truth": self._truths_of(batch.captures)},
        }
        return batch._replace(replies=[], texts=texts)

    def _truths_of(self, rows: NDArray[np.void]) -> NDArray[np.object_]:
        return np.array([self.truths.get(place) for place in _places(rows)], object)

    def _sizes(self, trace: Trace) -> Callable[[int, int], Size]:
        if trace.conversations:
            return lambda clip, frame: (1, 1)
        clips = list(trace.clips())
        return cache(lambda clip, frame: size_of(clips[clip].frames[frame], self.accuracy))


def _places(rows: NDArray[np.void]) -> Iterator[tuple[int, int]]:
    return zip((rows["clip"] - 1).tolist(), (rows["traceFrame"] - 1).tolist(), strict=True)
