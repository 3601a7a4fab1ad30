"""TraceSet: what the users' cameras see."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from cloudletbench.limits import MAX_FPS, MAX_FRAMES, MAX_STEPS
from cloudletbench.resources.base import Digest, FieldPath, Resource, Spec, Text, at_most_one, exactly_one
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.lego import LegoTask
from cloudletbench.resources.located import Claim, Located, absolute
from cloudletbench.units import PositiveDuration

DEFAULT_FPS = 15.0
MAX_RENDERED_FRAMES = 100_000


class EndFrames(NamedTuple):
    numbers: Sequence[int]
    """Of each step's last frame, from 1."""


StepEnds = Sequence[float] | EndFrames
_FrameNumber = Annotated[int, Field(ge=1, le=MAX_FRAMES)]


class Recording(Located):
    rules = (
        exactly_one("path", "url", "claim", "digest"),
        at_most_one("digest", "stepEnds"),
        at_most_one("digest", "firstSteps"),
        at_most_one("digest", "stepEndFrames"),
        at_most_one("stepEnds", "stepEndFrames"),
        at_most_one("digest", "annotations"),
        at_most_one("digest", "firstFrameNumber"),
    )

    digest: Digest | None = None
    """What `cloudletbench trace push` printed."""
    fps: float | None = Field(default=None, gt=0, le=MAX_FPS)
    """The rate of replay, in frames a second. No frame is dropped or repeated to reach it. The default is
    the recording's own rate, or 15 where it has none."""
    step_ends: list[PositiveDuration] | None = Field(default=None, min_length=1, max_length=MAX_STEPS)
    """For a video: the time at which each step ends. What follows the last is left out."""
    step_end_frames: list[_FrameNumber] | None = Field(default=None, min_length=1, max_length=MAX_STEPS)
    """In place of stepEnds: the number of each step's last frame. The video's first frame is 1."""
    first_steps: int | None = Field(default=None, ge=1, le=MAX_STEPS)
    """Replay only so many of its steps."""
    annotations: Text | None = None
    """A CSV or COCO file with the frames' labels, relative to the manifest. For a url it is inside the
    archive, and for a claim beside the recording. The default is one that is named as the recording is, or
    labels.csv or annotations.json in its folder."""
    first_frame_number: int | None = Field(default=None, ge=0, le=1)
    """Whether the annotations count a video's frames from 0 or from 1. It is needed where they name neither
    frame 0 nor the last frame."""

    @field_validator("step_ends", "step_end_frames")
    @classmethod
    def _ascend(cls, ends: list[float] | None) -> list[float] | None:
        if any(later <= earlier for earlier, later in pairwise(ends or ())):
            raise ValueError("each step must end later than the one before")
        return ends

    @property
    def ends(self) -> StepEnds | None:
        return EndFrames(self.step_end_frames) if self.step_end_frames else self.step_ends

    def relative_to(self, folder: Path) -> Self:
        located = super().relative_to(folder)
        if self.path and self.annotations:
            return located.model_copy(update={"annotations": absolute(self.annotations, folder)})
        return located


class Rendered(LegoTask):
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Chooses the viewpoint, the light and the movements."""
    fps: float = Field(default=DEFAULT_FPS, ge=1, le=120)
    """Frames a second."""
    step_duration: PositiveDuration = 4.0
    """The mean length of a step."""
    mistakes: int = Field(default=0, ge=0, le=5)
    """How many error branches to draw for each step: a wrong model, and its correction. Users who make
    mistakes need at least one."""

    @model_validator(mode="after")
    def _is_within_the_limit(self) -> Self:
        clips = (len(self.bitmaps) + sum(len(fork.states) for fork in self.forks)) * (1 + 2 * self.mistakes)
        if (frames := clips * self.step_duration * self.fps) > MAX_RENDERED_FRAMES:
            raise ValueError(f"this would be {frames:.0f} frames, and the limit is {MAX_RENDERED_FRAMES}")
        return self


class TraceSetSpec(Spec):
    rules = (exactly_one("recording", "rendered", "domains"),)

    recording: Recording | None = None
    """A recording: EdgeDroid's step files, a folder of images for each step, a video, or a trace file. For
    stream users, also one folder of images."""
    rendered: Rendered | None = None
    """A synthetic LEGO task, drawn from a seed. It needs no download."""
    domains: Domains | None = None
    """Labelled data sets: a source that a model is trained on, and the domains that it then meets."""

    @property
    def digest(self) -> str | None:
        """Where it names something that was pushed."""
        variant = self.recording or self.domains
        return variant.digest if variant else None

    @property
    def claim(self) -> Claim | None:
        variant = self.recording or self.domains
        return variant.claim if variant else None

    @property
    def local_fields(self) -> list[FieldPath]:
        """Those that name something which only the user's machine has."""
        if self.domains:
            return [("domains", *field) for field in self.domains.local_fields]
        return [("recording", "path")] if self.recording and self.recording.path else []

    @property
    def claim_fields(self) -> list[FieldPath]:
        if self.domains:
            sets = self.domains.data_sets.items()
            return [("domains", *field, "claim") for field, entry in sets if entry.claim]
        return [("recording", "claim")] if self.claim else []

    def relative_to(self, folder: Path) -> Self:
        """With every path made absolute."""
        if self.domains:
            return self.model_copy(update={"domains": self.domains.relative_to(folder)})
        return self.model_copy(update={"recording": self.recording and self.recording.relative_to(folder)})


class TraceSet(Resource):
    """A camera trace of one person doing a task, cut into steps; or a sequence of image domains."""

    kind: Literal["TraceSet"]
    spec: TraceSetSpec
    """Where the frames come from."""
