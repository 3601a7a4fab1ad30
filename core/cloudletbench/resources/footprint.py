"""A footprint: what an application costs, as a file holds it and as a manifest carries it."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cloudletbench.resources.base import Spec, Text, check_unique, exactly_one, matching

KindName = Literal["light", "medium", "heavy", "feedback"]
KIND_OF_LETTER: dict[str, KindName] = {"l": "light", "m": "medium", "h": "heavy"}
NOTHING, POSITIVE, NEGATIVE = ".", "+", "-"

MAX_STEPS = 1000
MAX_REPLY_BYTES = 32 * 2**20
_MAX_FRAMES = 1_000_000
Milliseconds = Annotated[float, Field(ge=0, le=3_600_000)]


class Calibration(Spec):
    experiment: Text
    """The Experiment that was measured."""
    application: Text
    """The built-in application, image, program or endpoint."""
    trace_digest: Text
    """The trace that was played."""
    trace_frames: int | None = Field(default=None, ge=1)
    """The frames of its main route, if that is known."""
    users: int = Field(ge=1)
    """The most users in the runs that were read."""
    cores: float | None = Field(default=None, gt=0, le=1_000_000)
    """What an instance could use."""
    device: Literal["cpu", "gpu"] = "cpu"
    """What did the work."""
    processor: Text | None = None
    """The CPU's or GPU's model."""
    links: list[Text] = Field(default=[], max_length=64)
    """A fingerprint of each shaped link."""
    doubts: list[Text] = Field(default=[], max_length=64)
    """Why the figures may be off. Every prediction repeats them."""
    disturbed: bool | None = None
    """A run was not valid, or other work held the backend up. It widens the predictions' ranges."""
    service_factors: list[Annotated[float, Field(gt=0, le=1_000_000)]] | None = Field(
        default=None, min_length=2, max_length=2
    )
    """Where frames overlapped in a backend whose workers were not known: the true service times over those
    given here, with one worker and with one for every frame."""
    failed_beyond: int | None = Field(default=None, ge=0)
    """With more users than this on an instance, one crashed or answered with errors."""


class Fit(Spec):
    samples: int = Field(ge=1)
    """The frames that were held out."""
    ks_distance: float = Field(ge=0, le=1)
    """The largest gap between the predicted and the held-out distribution of service times."""
    median_error: float
    """Predicted over held-out, less 1."""
    p95_error: float
    """The same for the 95th percentile."""


class Kind(Spec):
    name: KindName
    """light, medium and heavy are frames that cost alike. feedback is a frame that gives some."""
    spread: list[Annotated[float, Field(ge=0, le=1000)]] = Field(default=[1.0], min_length=1, max_length=1000)
    """Equally likely factors on a step's times."""
    network_ms: Milliseconds | None = None
    """The median round trip outside the backend, where no link was shaped."""
    fit: Fit | None = None
    """How one half of the frames predicts the other."""


class Cost(Spec):
    kind: KindName
    """One of the footprint's kinds."""
    samples: int = Field(default=0, ge=0)
    """0 where the figures were taken from the other steps."""
    service_ms: Milliseconds
    """The mean time in the backend, without waiting for other frames."""
    cpu_ms: Milliseconds | None = None
    """The mean CPU time. Where it was not measured, the whole service time is taken for it."""
    request_bytes: int | None = Field(default=None, ge=0)
    """The mean size of a request."""
    reply_bytes: int | None = Field(default=None, ge=0, le=MAX_REPLY_BYTES)
    """The mean size of a reply. Where it was not measured, replies are as small as they can be."""


class FootprintStep(Spec):
    frames: Annotated[str, matching("^[lmhLMH]+$", "have only l, m, h, L, M and H", max_length=_MAX_FRAMES)]
    """A letter for each frame: its kind's initial, as a capital if the frame was measured."""
    feedback: Annotated[str, matching(r"^[-+.]+$", "have only ., + and -", max_length=_MAX_FRAMES)]
    """A sign for each frame: + completes the step, - is taken for a mistake, and . gives nothing."""
    costs: list[Cost] = Field(min_length=1, max_length=4)
    """One for each kind."""

    @model_validator(mode="after")
    def _describes_every_frame(self) -> Self:
        if len(self.frames) != len(self.feedback):
            raise ValueError(
                f"frames has {len(self.frames)} letters, but feedback {len(self.feedback)} signs"
            )
        check_unique((cost.kind for cost in self.costs), "costs")
        needed: set[str] = {KIND_OF_LETTER[letter] for letter in set(self.frames.lower())}
        needed |= {"feedback"} if set(self.feedback) != {NOTHING} else set()
        if lacking := needed - {cost.kind for cost in self.costs}:
            raise ValueError(f"costs has none for the kind {min(lacking)}")
        return self


class Explained(Spec):
    by_kind: float = Field(le=1)
    """The share of the variance of held-out log service times that kind and step explain."""
    by_feedback: float = Field(le=1)
    """The share that feedback alone explains."""


class Pace(Spec):
    utilization: float = Field(ge=0, le=1)
    """How busy the cores or the GPU were, from 0 to 1. With a saturated `concurrency`, the workers."""
    cost_factor: float = Field(gt=0, le=1000)
    """Multiplies a frame's time on them."""
    drift_factor: float = Field(default=1, ge=0, le=1000)
    """Multiplies the `drift`'s deviation."""


class Drift(Spec):
    deviation: float = Field(gt=0, le=10)
    """The standard deviation of the log of a spell's factor on service times. 0.1 is about 10%."""
    seconds: float = Field(ge=0.01, le=1_000_000)
    """How long a spell lasts."""


class Concurrency(Spec):
    workers: int = Field(ge=1, le=100_000)
    """How many frames an instance worked on at once, each at about the speed of a lone one."""
    saturated: bool = True
    """False where no load made frames wait, so that there may be more workers."""
    scheduling: Literal["queue", "sharing"] = "queue"
    """Whether further frames waited in turn, or slowed down all the others."""
    max_queue: int | None = Field(default=None, ge=0, le=1_000_000)
    """How many frames could wait, where the instance answered further ones with an error."""
    overtake_rate: float | None = Field(default=None, ge=0, le=1)
    """The share of frames that jumped the queue, as an unfair lock lets them. The first in it goes last."""


class Footprint(Spec):
    format_version: Literal[1] = 1
    """Of this format."""
    calibration: Calibration
    """What it was derived from."""
    memory_bytes: int | None = Field(default=None, ge=0, le=2**42)
    """The most that an instance held."""
    server_cpu_ms: Milliseconds = 0.0
    """The part of each frame's CPU time that went to receiving and answering it."""
    batch_extra_cost: float | None = Field(default=None, ge=0, le=1)
    """The share of a frame's time that it adds to a batch, where batches of several sizes were measured."""
    paces: list[Pace] | None = Field(default=None, min_length=2, max_length=16)
    """How cost changes with load, where several frame rates or numbers of users were measured."""
    concurrency: Concurrency | None = None
    """What runs with more users showed."""
    error_rate: float | None = Field(default=None, ge=0, le=1)
    """The share of frames that the backend failed to answer, without load."""
    drift: Drift | None = None
    """The machine's slow and fast spells, where one user played the trace more than once."""
    kinds: list[Kind] = Field(min_length=1, max_length=4)
    """The kinds of frames."""
    steps: list[FootprintStep] = Field(min_length=1, max_length=MAX_STEPS)
    """The steps of the task, as far as users came."""
    explained: Explained | None = None
    """Goodness of fit over all kinds."""

    @property
    def saturation(self) -> Concurrency | None:
        """The concurrency, if a saturated run showed it."""
        return self.concurrency if self.concurrency and self.concurrency.saturated else None

    @model_validator(mode="after")
    def _names_its_kinds(self) -> Self:
        check_unique((kind.name for kind in self.kinds), "kinds")
        used = {cost.kind for step in self.steps for cost in step.costs}
        if unknown := used - {kind.name for kind in self.kinds}:
            raise ValueError(f"a step has costs for the kind {min(unknown)}, which kinds does not list")
        return self

    @model_validator(mode="after")
    def _paces_ascend(self) -> Self:
        if any(later.utilization <= earlier.utilization for earlier, later in pairwise(self.paces or ())):
            raise ValueError("each pace must have a higher utilization than the one before")
        return self


class FootprintSource(Spec):
    rules = (exactly_one("path", "inline"),)

    path: Text | None = None
    """A file that `cloudletbench footprint` wrote, relative to the manifest. The command line reads it into
    inline; a cluster cannot."""
    inline: Footprint | None = None
    """The content of such a file."""
