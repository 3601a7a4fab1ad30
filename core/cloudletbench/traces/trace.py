"""A trace in memory."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from cloudletbench.resources.routes import longest_route
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import DEFAULT_FPS
from cloudletbench.traces.conversations.info import info_fields
from cloudletbench.traces.conversations.packing import digest_of, packed
from cloudletbench.traces.conversations.turns import Conversations
from cloudletbench.traces.stored_labels import FrameLabels, Labels, Place

Frame = bytes | memoryview
"""A JPEG."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames that end by showing the backend something new."""

    frames: Sequence[Frame] = field(repr=False)
    key_frame: int | None = None
    """The first frame, from 0, that shows it. None where nobody marked it."""

    def converted(self, convert: Callable[[Frame], Frame]) -> Self:
        return replace(self, frames=[convert(frame) for frame in self.frames])


@dataclass(frozen=True, eq=False)
class Mistake:
    """An error branch. It is played instead of its step's own frames."""

    wrong: Clip
    """From the step's start to a wrong state, which earns negative feedback."""
    correction: Clip
    """From there to the step's finished state, which earns the step's positive feedback."""

    def converted(self, convert: Callable[[Frame], Frame]) -> "Mistake":
        return Mistake(self.wrong.converted(convert), self.correction.converted(convert))


@dataclass(frozen=True, eq=False)
class Step(Clip):
    mistakes: Sequence[Mistake] = ()

    def converted(self, convert: Callable[[Frame], Frame]) -> Self:
        return replace(super().converted(convert), mistakes=[m.converted(convert) for m in self.mistakes])


@dataclass(frozen=True, eq=False)
class Branch:
    """Another right way, of any length, from one state of the main route to a later one."""

    after: int
    """How many of the main route's steps come before it."""
    rejoins: int
    """The last step of the main route, from 1, that it stands in for."""
    steps: Sequence[Step]


@dataclass(frozen=True, eq=False)
class Trace:
    steps: Sequence[Sequence[Frame]] = field(repr=False)
    """The main route, done without a mistake."""
    fps: float = DEFAULT_FPS
    """The recording's own rate. A TraceSet may ask for another."""
    key_frames: Sequence[int | None] = ()
    """For each step, the first frame, from 0, that shows it finished. Empty where nobody marked them."""
    synthetic: bool = False
    mistakes: Sequence[Sequence[Mistake]] = ()
    """For each step, its error branches. Empty where no step has any."""
    branches: Sequence[Branch] = ()
    uncut: bool = False
    """Nothing says where its steps end, so its frames are held as one step. Only stream users can play it."""
    labels: Labels | None = field(default=None, repr=False)
    """Of the main route's frames."""
    conversations: Conversations | None = None
    """With these, the steps are the camera's, and there are none without a camera."""

    @classmethod
    def of(
        cls,
        steps: Sequence[Step],
        *,
        branches: Sequence[Branch] = (),
        fps: float = DEFAULT_FPS,
        synthetic: bool = False,
        uncut: bool = False,
        labels: Labels | None = None,
    ) -> "Trace":
        frames, key_frames = [step.frames for step in steps], [step.key_frame for step in steps]
        mistakes = [step.mistakes for step in steps]
        return cls(frames, fps, key_frames, synthetic, mistakes, branches, uncut, labels)

    @cached_property
    def main_route(self) -> Sequence[Step]:
        return [
            Step(frames, self.key_frame(index), self.mistakes[index] if self.mistakes else ())
            for index, frames in enumerate(self.steps)
        ]

    def main_frames(self) -> list[Frame]:
        """Those of the main route, in order."""
        return [frame for step in self.steps for frame in step]

    def route(self, choose: Callable[[int], int]) -> Sequence[Step]:
        """One way through. At a fork of n ways `choose(n)` gives 0 for the main route, or 1 to n - 1."""
        if not self.branches:
            return self.main_route
        route: list[Step] = []
        done = 0
        while done < len(self.steps):
            ways = [Branch(done, done + 1, [self.main_route[done]])]
            ways += [branch for branch in self.branches if branch.after == done]
            way = ways[choose(len(ways)) if len(ways) > 1 else 0]
            route += way.steps
            done = way.rejoins
        return route

    def all_steps(self) -> list[Step]:
        return [*self.main_route, *(step for branch in self.branches for step in branch.steps)]

    def clips(self) -> Iterator[Clip]:
        """Everything that can be played, in the order in which it is stored."""
        yield from (steps := self.all_steps())
        for step in steps:
            for mistake in step.mistakes:
                yield from (mistake.wrong, mistake.correction)

    def converted(self, convert: Callable[[Frame], Frame]) -> "Trace":
        """The same trace with each frame replaced, as by a smaller one. A repeated frame is done once."""
        done: dict[int, Frame] = {}

        def once(frame: Frame) -> Frame:
            if id(frame) not in done:
                done[id(frame)] = convert(frame)
            return done[id(frame)]

        trace = Trace.of(
            [step.converted(once) for step in self.main_route],
            branches=[replace(b, steps=[step.converted(once) for step in b.steps]) for b in self.branches],
            fps=self.fps,
            synthetic=self.synthetic,
            uncut=self.uncut,
            labels=self.labels,
        )
        return replace(trace, conversations=self.conversations)

    def first_steps(self, count: int) -> "Trace":
        """Of the main route. Branches that reach beyond them are left out."""
        return Trace.of(
            self.main_route[:count],
            branches=[branch for branch in self.branches if branch.rejoins <= count],
            fps=self.fps,
            synthetic=self.synthetic,
            uncut=self.uncut,
            labels=self.labels and self.labels.first_steps(count),
        )

    def with_labels_of(self, source: "Trace") -> "Trace":
        """For a trace that was cut anew from the source's frames. A frame with two labels gets none."""
        if not (source.labels and source.labels.content):
            return replace(self, labels=source.labels)
        known = source.labels.by_frame()
        by_frame: dict[int, FrameLabels | None] = {}
        for place, frame in source._placed_frames():
            if by_frame.setdefault(id(frame), known.get(place)) != known.get(place):
                by_frame[id(frame)] = None
        kept = {place: own for place, frame in self._placed_frames() if (own := by_frame.get(id(frame)))}
        lost = ["None of its labelled frames is in a step."]
        return replace(self, labels=Labels.of(kept, source.labels.info.notes[:1] if kept else lost))

    def _placed_frames(self) -> Iterator[tuple[Place, Frame]]:
        return (((step, n), frame) for step, own in enumerate(self.steps) for n, frame in enumerate(own))

    @cached_property
    def digest(self) -> str:
        """Covers the frames and their labels, or the conversations with their camera and its rate."""
        if self.conversations:
            return digest_of(packed(self.conversations), self.frames_digest, self.fps)
        if not (self.labels and self.labels.content):
            return self.frames_digest
        content = hashlib.sha256(self.frames_digest.encode())
        content.update(self.labels.content)
        return f"sha256:{content.hexdigest()}"

    @cached_property
    def frames_digest(self) -> str:
        """Covers all that decides what users send, except the rate. It is the same whatever held that."""
        content = hashlib.sha256()
        for clip in self.clips():
            content.update(len(clip.frames).to_bytes(4))
            for frame in clip.frames:
                content.update(len(frame).to_bytes(4))
                content.update(frame)
        marks = [0 if clip.key_frame is None else clip.key_frame + 1 for clip in self.clips()]
        marks += [len(step.mistakes) for step in self.all_steps()]
        marks += [number for b in self.branches for number in (b.after, b.rejoins, len(b.steps))]
        marks += [1] if self.uncut else []
        if any(marks):  # The 0 parts them from the clips, none of which is empty.
            content.update(b"".join(mark.to_bytes(4) for mark in (0, *marks)))
        return f"sha256:{content.hexdigest()}"

    def key_frame(self, step: int) -> int | None:
        return self.key_frames[step] if self.key_frames else None

    def info(self) -> TraceInfo:
        info = TraceInfo(
            digest=self.digest,
            steps=longest_route(len(self.steps), [(b.after, b.rejoins, len(b.steps)) for b in self.branches]),
            frames=sum(map(len, self.steps)),
            fps=self.fps,
            size_bytes=sum(len(frame) for step in self.steps for frame in step),
            synthetic=self.synthetic,
            mistakes=sum(len(step.mistakes) for step in self.all_steps()),
            branches=len(self.branches),
            uncut=self.uncut,
            labels=self.labels.info if self.labels else None,
        )
        if not self.conversations:
            return info
        return info.model_copy(update=info_fields(self.conversations, self.main_frames()))


def named_steps(trace: Trace) -> Iterator[tuple[str, Step]]:
    yield from ((f"Step {number}", step) for number, step in enumerate(trace.main_route, start=1))
    for index, branch in enumerate(trace.branches, start=1):
        yield from ((f"Branch {index}, step {n}", step) for n, step in enumerate(branch.steps, start=1))


def named_clips(trace: Trace) -> Iterator[tuple[str, Clip, bool]]:
    """Each step and then its error branches, with whether the clip ends in a wrong state."""
    for name, step in named_steps(trace):
        yield name, step, False
        for number, mistake in enumerate(step.mistakes, start=1):
            yield f"{name}, mistake {number}", mistake.wrong, True
            yield f"{name}, correction {number}", mistake.correction, False
