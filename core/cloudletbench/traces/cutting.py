"""Cuts a stream of frames into steps, at the feedback that a backend gave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import median
from typing import Literal

from cloudletbench.limits import MAX_FPS, MAX_FRAMES, MAX_STEPS
from cloudletbench.resources.traceset import DEFAULT_FPS
from cloudletbench.traces.trace import Clip, Frame, Mistake, Step, Trace

Kind = Literal["positive", "negative"]

HOLD_SECONDS = 1.0
"""How long a step goes on after its key frame, so that a user who skips frames still shows one."""
_LONGEST_PAUSE_SECONDS = 10.0


@dataclass
class _Mark:
    """Feedback, which a backend without memory repeats on frame after frame."""

    kind: Kind
    first: int
    last: int
    steps_done: int


@dataclass(frozen=True)
class Cut:
    trace: Trace
    rest: Sequence[Frame] = ()
    """What followed the last step."""
    notes: list[str] = field(default_factory=list)


class Cutter:
    def __init__(self, most_steps: int | None = None) -> None:
        self._most_steps = most_steps or MAX_STEPS
        self._marks: list[_Mark] = []
        self._previous: Kind | None = None
        self.steps_done = 0

    @property
    def is_full(self) -> bool:
        return self.steps_done >= self._most_steps

    def on_feedback(self, frame: int, feedback: Kind | None, step: int | None = None) -> str | None:
        """Takes the reply to a frame, from 0. Says what happened, if it is news."""
        last = self._marks[-1] if self._marks else None
        if last and frame <= last.last:  # A later frame's reply overtook it.
            return None
        previous, self._previous = self._previous, feedback
        is_further = feedback == "positive" and step is not None and step > self.steps_done
        if last and feedback == previous == last.kind and not is_further:
            last.last = frame
            return None
        is_stale = feedback == "positive" and step is not None and not is_further
        if feedback is None or self.is_full or is_stale:
            self._previous = None
            return None
        if feedback == "positive":
            self.steps_done = min(self.steps_done + 1 if step is None else step, self._most_steps)
        self._marks.append(_Mark(feedback, frame, frame, self.steps_done))
        if feedback == "positive":
            return f"Step {self.steps_done} is done"
        return f"A mistake in step {self.steps_done + 1}"

    def cut(self, frames: Sequence[Frame], fps: float, repeats: Sequence[int] | None = None) -> Cut:
        """Each frame is shown `repeats` times. Without a finished step, all frames become one."""
        repeats = repeats or [1] * len(frames)
        shown = [frame for frame, count in zip(frames, repeats, strict=True) for _ in range(count)]
        if not self.steps_done:
            return Cut(Trace([shown], fps))
        hold = max(1, round(HOLD_SECONDS * fps))
        steps: list[Step] = []
        notes: list[str] = []
        wrong: list[Clip] = []
        used = 0
        for mark, clip, end in self._clips(shown, [0, *accumulate(repeats)], hold):
            if mark.kind == "negative":
                wrong.append(clip)
                continue
            steps.append(_step(wrong, clip))
            if mark.steps_done > len(steps):
                notes.append(
                    f"The backend went from step {len(steps) - 1} straight to {mark.steps_done}, so the "
                    "steps between only repeat that key frame. If it counts otherwise, set "
                    "protocol.feedback.step.add."
                )
                steps += [Step(clip.frames[clip.key_frame :], 0)] * (mark.steps_done - len(steps))
            wrong, used = [], end
        return Cut(Trace.of(steps, fps=fps), shown[used:], notes)

    def _clips(self, shown: list[Frame], places: list[int], hold: int) -> Iterator[tuple[_Mark, Clip, int]]:
        start = 0
        for mark, following in pairwise([*self._marks, None]):
            assert mark is not None
            key = places[mark.first]
            # Never so far that the next state comes into view.
            furthest = len(shown) if following is None else (key + places[following.first] + 1) // 2
            end = max(places[mark.last + 1], min(key + hold, furthest))
            padding = [shown[key]] * (key + hold - end) if following is None else []
            yield mark, Clip(shown[start:end] + padding, key - start), end
            start = end


def _step(wrong: Sequence[Clip], last: Clip) -> Step:
    """Where the person erred, the step itself jumps from before the mistake to its key frame."""
    if not wrong:
        return Step(last.frames, last.key_frame)
    first, *others = wrong
    between = [frame for clip in others for frame in clip.frames]
    correction = Clip([*between, *last.frames], len(between) + (last.key_frame or 0))
    frames = [*first.frames[: first.key_frame], *last.frames[last.key_frame :]]
    return Step(frames, first.key_frame, [Mistake(first, correction)])


def pace(times: Sequence[float], fps: float | None) -> tuple[float, list[int]]:
    """A rate, and how often to show each frame to keep it in view as long as it was. None is dropped."""
    gaps = [later - earlier for earlier, later in pairwise(times)]
    if fps is None:
        usual = median(gaps) if gaps else 0
        fps = max(0.001, min(float(f"{1 / usual:.3g}"), MAX_FPS)) if usual > 0 else DEFAULT_FPS
    repeats = [max(1, round(min(gap, _LONGEST_PAUSE_SECONDS) * fps)) for gap in gaps] + [1]
    # Half leaves room for error branches, which hold some frames twice.
    return fps, repeats if sum(repeats) <= MAX_FRAMES // 2 else [1] * len(times)
