"""TraceSet: what the users' cameras see, and what the users ask."""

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
from cloudletbench.resources.synthetic_conversations import Synthetic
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
    """For a video: the time at which each step ends. What follows the last is left out. Users who only
    stream need no steps."""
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


class Camera(Spec):
    rules = (exactly_one("recording", "rendered"),)

    recording: Recording | None = None
    """A recording, as in a TraceSet of its own. A video needs no step ends."""
    rendered: Rendered | None = None
    """A synthetic LEGO task."""

    @field_validator("recording")
    @classmethod
    def _is_not_pushed(cls, recording: Recording | None) -> Recording | None:
        if recording and recording.digest:
            raise ValueError("a camera is pushed with its conversations, so give its path, url or claim")
        return recording


class ConversationSet(Located):
    rules = (
        exactly_one("path", "url", "claim", "digest", "synthetic"),
        at_most_one("digest", "systemPrompt"),
        at_most_one("digest", "camera"),
        at_most_one("digest", "first"),
        at_most_one("synthetic", "first"),
    )

    digest: Digest | None = None
    """What `cloudletbench trace push` printed."""
    synthetic: Synthetic | None = None
    """Made-up conversations of given lengths. They need no download."""
    first: int | None = Field(default=None, ge=1, le=MAX_FRAMES)
    """Read only so many of the file's conversations."""
    system_prompt: str | None = Field(default=None, min_length=1, max_length=100_000)
    """A system prompt that all conversations share."""
    camera: Camera | None = None
    """Each question then carries this camera's current frame."""

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.system_prompt and self.synthetic and self.synthetic.system_prompt_tokens:
            raise ValueError("give at most one of systemPrompt, synthetic.systemPromptTokens")
        places = self.places.values()
        claims = {place.claim.name for place in places if place.claim}
        if len(claims) > 1 or (claims and any(place.path for place in places)):
            raise ValueError(
                "where the conversations or the camera are on a claim, the other needs that or a url"
            )
        return self

    @property
    def places(self) -> dict[FieldPath, Located]:
        recording = self.camera and self.camera.recording
        return {(): self, **({("camera", "recording"): recording} if recording else {})}

    def relative_to(self, folder: Path) -> Self:
        located = super().relative_to(folder)
        if not (self.camera and self.camera.recording):
            return located
        return located.model_copy(
            update={"camera": Camera(recording=self.camera.recording.relative_to(folder))}
        )


class TraceSetSpec(Spec):
    rules = (exactly_one("recording", "rendered", "domains", "conversations"),)

    recording: Recording | None = None
    """A recording: EdgeDroid's step files, a folder of images for each step, a video, or a trace file. For
    stream users, also one folder of images."""
    rendered: Rendered | None = None
    """A synthetic LEGO task, drawn from a seed. It needs no download."""
    domains: Domains | None = None
    """Labelled data sets: a source that a model is trained on, and the domains that it then meets."""
    conversations: ConversationSet | None = None
    """What users ask an assistant: JSONL in OpenAI's or ShareGPT's form, or synthetic questions."""

    @property
    def variant(self) -> str:
        return next(name for name, value in self if value is not None)

    @property
    def places(self) -> dict[FieldPath, Located]:
        """Everything that may name a path, a url or a claim."""
        if self.conversations:
            return {("conversations", *field): place for field, place in self.conversations.places.items()}
        if self.domains:
            return {("domains", *field): entry for field, entry in self.domains.data_sets.items()}
        return {("recording",): self.recording} if self.recording else {}

    @property
    def digest(self) -> str | None:
        """Where it names something that was pushed."""
        variant = self.recording or self.domains or self.conversations
        return variant.digest if variant else None

    @property
    def claim(self) -> Claim | None:
        if self.domains:
            return self.domains.claim
        return next((place.claim for place in self.places.values() if place.claim), None)

    @property
    def local_fields(self) -> list[FieldPath]:
        """Those that name something which only the user's machine has."""
        if self.domains:
            return [("domains", *field) for field in self.domains.local_fields]
        return [(*field, "path") for field, place in self.places.items() if place.path]

    @property
    def is_at_hand(self) -> bool:
        """Whether it can be made with no download and no cluster."""
        return not any(place.url or place.claim for place in self.places.values())

    @property
    def claim_fields(self) -> list[FieldPath]:
        return [(*field, "claim") for field, place in self.places.items() if place.claim]

    def relative_to(self, folder: Path) -> Self:
        """With every path made absolute."""
        if self.domains:
            return self.model_copy(update={"domains": self.domains.relative_to(folder)})
        if self.conversations:
            return self.model_copy(update={"conversations": self.conversations.relative_to(folder)})
        return self.model_copy(update={"recording": self.recording and self.recording.relative_to(folder)})


class TraceSet(Resource):
    """A camera trace of one person doing a task, cut into steps; image domains; or conversations."""

    kind: Literal["TraceSet"]
    spec: TraceSetSpec
    """Where the frames or questions come from."""
