"""What `trace inspect` tells of a trace."""

import io
from collections.abc import Iterator

from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.limits import format_size
from cloudletbench.records import Record
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.traces.conversations.description import ConversationsDescription, describe_conversations
from cloudletbench.traces.flow import Check
from cloudletbench.traces.trace import Clip, Step, Trace


class ClipDescription(Record):
    frames: int
    size_bytes: int
    key_frame: int | None
    """From 0."""


class MistakeDescription(Record):
    wrong: ClipDescription
    correction: ClipDescription


class StepDescription(ClipDescription):
    mistakes: list[MistakeDescription]


class BranchDescription(Record):
    after: int
    rejoins: int
    steps: list[StepDescription]


class TraceDescription(TraceInfo):
    width: int
    """Of the first frame."""
    height: int
    by_step: list[StepDescription]
    by_branch: list[BranchDescription]
    check: Check | None = None

    def as_text(self) -> str:
        megabits = self.size_bytes * 8 * self.fps / self.frames / 1e6
        longest = f", and up to {self.steps} by branches" if self.steps > len(self.by_step) else ""
        lines = [
            f"Digest  {self.digest}",
            f"Steps   {len(self.by_step)}{longest}",
            f"Frames  {self.frames}, {self.width}x{self.height}" + ", synthetic" * self.synthetic,
            f"Length  {self.seconds:.1f} s at {self.fps:g} frames a second",
            f"Size    {format_size(self.size_bytes)}, or {megabits:.2f} Mbit/s if every frame is sent",
            *self._labels(),
            *self._table(self.by_step),
        ]
        for number, branch in enumerate(self.by_branch, start=1):
            place = f"Branch {number}, after step {branch.after}, rejoins at step {branch.rejoins}"
            lines += ["", place, *list(self._table(branch.steps))[1:]]
        return "\n".join([*lines, *(["", self.check.as_text()] if self.check else [])])

    def _labels(self) -> Iterator[str]:
        if labels := self.labels:
            found = f"{labels.frames} of {self.frames} frames, for accuracy.{', '.join(labels.kinds)}"
            yield f"Labels  {found if labels.kinds else 'none'}"
            yield from (f"        {note}" for note in labels.notes)

    def _table(self, steps: list[StepDescription]) -> Iterator[str]:
        yield ""
        yield "Step  Frames  Seconds  Key frame" + "  Mistakes" * bool(self.mistakes)
        for number, step in enumerate(steps, start=1):
            key_frame = "-" if step.key_frame is None else step.key_frame + 1
            mistakes = f"  {len(step.mistakes):>8}" if self.mistakes else ""
            yield f"{number:>4}  {step.frames:>6}  {step.frames / self.fps:>7.1f}  {key_frame:>9}{mistakes}"


def describe(trace: Trace, check: Check | None = None) -> TraceDescription | ConversationsDescription:
    if trace.conversations:
        return describe_conversations(trace.conversations, trace.info())
    try:
        width, height = Image.open(io.BytesIO(trace.steps[0][0]), formats=["JPEG"]).size
    except (OSError, Image.DecompressionBombError):
        raise InputError("frame 1 of step 1 is not a readable JPEG") from None
    return TraceDescription(
        **dict(trace.info()),
        width=width,
        height=height,
        by_step=list(map(_step, trace.main_route)),
        by_branch=[
            BranchDescription(after=b.after, rejoins=b.rejoins, steps=list(map(_step, b.steps)))
            for b in trace.branches
        ],
        check=check,
    )


def _clip(clip: Clip) -> ClipDescription:
    return ClipDescription(
        frames=len(clip.frames), size_bytes=sum(map(len, clip.frames)), key_frame=clip.key_frame
    )


def _step(step: Step) -> StepDescription:
    mistakes = [
        MistakeDescription(wrong=_clip(m.wrong), correction=_clip(m.correction)) for m in step.mistakes
    ]
    return StepDescription(**dict(_clip(step)), mistakes=mistakes)
