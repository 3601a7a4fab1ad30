"""What came of a TraceSet, in brief: its status and its results both hold this."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from cloudletbench.errors import InputError
from cloudletbench.records import Record
from cloudletbench.resources.domains import Shift, Task, Transition
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.text.display import count_of

StreamOrder = Literal["shuffled", "byClass", "dirichlet", "stored"]
LabelKind = Literal["label", "boxes", "text", "number"]
LABEL_KINDS: tuple[LabelKind, ...] = ("boxes", "label", "text", "number")

LEGACY_CORRUPTIONS = "cloudletbench 0.1"
"""The definition wherever none was recorded. It has ImageNet-C's names, and other effects."""


class AppliedCorruption(Record):
    name: str
    severity: int
    definition: str
    """The benchmark whose corruption it is, such as ImageNet-C."""


class Arrangement(Record):
    concentration: float | None = None
    """The parameter of a stream in the order `dirichlet`."""
    transition: Transition | None = None
    """How the domains are interleaved, if they are."""
    overlap: float | None = None
    """The share of a domain for which a gradual transition lasts."""

    def in_words(self, orders: Iterable[StreamOrder]) -> list[str]:
        """All that sets these streams apart from shuffled ones that follow each other."""
        words = {
            "shuffled": "shuffled",
            "byClass": "sorted by class",
            "dirichlet": f"in runs of a class (Dirichlet {self.concentration or 0:g})",
            "stored": "in stored order",
        }
        listed = [words[order] for order in orders]
        found = [" then ".join(order for order, _ in groupby(listed))] if set(listed) - {"shuffled"} else []
        if self.transition == "gradual":
            return [*found, f"with gradual transitions over {100 * (self.overlap or 0):g}% of a domain"]
        return found + ["with the domains mixed"] * (self.transition == "mixed")


class DomainsInfo(Arrangement):
    task: Task
    """What the model does."""
    shift: Shift
    """How a target's classes differ from the source's."""
    classes: int
    """How many the source model knows or, without a source, how many the targets have."""
    width: int
    """Of every image, or of a typical one where they keep their sizes."""
    height: int
    """Of every image, or of a typical one where they keep their sizes."""
    own_sizes: bool | None = None
    """Whether the images keep their sizes, for the model to resize."""
    clip_frames: int | None = None
    """How many frames a clip has."""
    period: float | None = None
    """Seconds for which each domain lasts."""
    sources: list[str]
    """The data sets that were merged. A pretrained model needs none."""
    targets_only: bool | None = None
    """Whether the source's classes are not named either, so that the model keeps all of its own."""
    arrivals: list[str]
    """Each domain's name, in order."""
    in_place: bool = False
    """Whether the images are too large to copy, so that the model reads them from their folders or claim."""
    corruption_definitions: list[str] | None = None
    """The benchmarks whose corruptions the images have, such as ImageNet-C. Version 0.1 did not say."""
    stream_orders: list[StreamOrder] | None = None
    """The order of each domain's stream. Version 0.1 streamed only the test images, in one order."""

    @property
    def image_size(self) -> str:
        return "each at its own size" if self.own_sizes else f"{self.width}x{self.height}"


class LabelsInfo(Record):
    kinds: list[LabelKind]
    """The kinds of answer that can be scored against them. Where there is none, the notes say why."""
    frames: int
    """How many frames are labelled."""
    not_a_number: str | None = None
    """A label that keeps them from serving as numbers."""
    notes: list[str] = []
    """What was read, assumed and left out."""


class ConversationsInfo(Record):
    count: int
    """How many conversations."""
    reply_words: float | None = None
    """The mean length of the recorded replies, or of the synthetic ones at 0.75 words a token."""
    speech_seconds: float = 0.0
    """The mean over all turns."""
    speech_turns: int = 0
    """How many questions carry audio."""
    image_turns: int = 0
    """How many carry images of their own, beside the camera's."""
    only_speech: bool = False
    """Whether every question is one audio file and nothing else."""
    camera_frames: int = 0
    """How many frames the camera has."""
    camera_frame_bytes: int = 0
    """Their mean size."""
    notes: list[str] = []
    """What was assumed and left out."""


class TraceInfo(Record):
    digest: str
    steps: int
    """Of the longest route, where the task branches."""
    frames: int
    """Of the main route, as is the size."""
    fps: float
    size_bytes: int
    synthetic: bool = False
    mistakes: int = 0
    """How many error branches it carries."""
    branches: int = 0
    uncut: bool = False
    """It has no steps of its own, as a flat folder or a video without step ends, and counts as one."""
    domains: DomainsInfo | None = None
    """For evolving domains. Each is then a step, whose frames are its stream."""
    labels: LabelsInfo | None = None
    conversations: ConversationsInfo | None = None
    """For these, steps is the most turns of one, frames is all turns, and the size is the questions'."""

    @property
    def seconds(self) -> float:
        if self.domains and self.domains.period:
            return self.steps * self.domains.period
        return self.frames / self.fps

    @property
    def conversation_notes(self) -> list[str]:
        return self.conversations.notes if self.conversations else []

    @property
    def in_brief(self) -> str:
        if self.domains:
            task, classes = self.domains.task, self.domains.classes
            known = "" if self.domains.targets_only else "known "
            return f"{count_of(self.steps, 'domain')} of {task}, {classes} {known}classes"
        if not (own := self.conversations):
            steps = "" if self.uncut else f"{count_of(self.steps, 'step')}, "
            return f"{steps}{count_of(self.frames, 'frame')} at {self.fps:g} fps"
        camera = f", a camera of {count_of(own.camera_frames, 'frame')}" if own.camera_frames else ""
        return f"{count_of(own.count, 'conversation')}, {count_of(self.frames, 'turn')}{camera}"


def as_asked(spec: TraceSetSpec, info: TraceInfo) -> TraceInfo:
    """With the TraceSet's rate."""
    asked, stored = spec.domains, info.domains
    if stored and (asked is None or (asked.task, asked.shift) != (stored.task, stored.shift)):
        raise InputError(
            f"{info.digest} holds evolving domains; name it as domains: "
            f"{{task: {stored.task}, shift: {stored.shift}, digest: ...}}"
        )
    if (held := "conversations" if info.conversations else "recording") != spec.variant and not stored:
        what = "holds conversations" if info.conversations else "is a recording"
        if spec.variant != "rendered":
            raise InputError(f"{info.digest} {what}; name it under {held}, not under {spec.variant}")
    variant = spec.recording or asked
    return info.model_copy(update={"fps": variant.fps}) if variant and variant.fps else info
