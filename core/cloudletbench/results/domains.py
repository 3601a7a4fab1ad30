"""What is stored of a model's way through evolving domains. Scores run from 0 to 1."""

from typing import Any, Literal

from cloudletbench.records import Record
from cloudletbench.results.construction import LEGACY_CORRUPTIONS, AppliedCorruption, StreamOrder


class MetricScores(Record):
    """One metric, such as accuracy, on a domain's test images or, online, on its stream."""

    source: float | None
    """The source model's."""
    before: float | None
    """The model's as the domain arrived."""
    after: float | None
    """Held out: once it had adapted. Online: of what it predicted before each update."""
    forgetting: float | None = None
    """How far the score on the source's validation data is now below what it was before any adapting."""
    forgetting_earlier: float | None = None
    """The mean over earlier domains of how far the score is now below what it was when they left."""


class Adaptation(Record):
    seconds: float
    """Spent on updates, and on reading their images. Scoring is left out."""
    updates: int
    planned_updates: int
    samples: int
    """The distinct images that it learnt from."""
    stopped_by_period: bool
    losses: dict[str, float] = {}
    """The mean of each over the updates that gave it."""


class StreamInfo(Record):
    images: Literal["whole", "test"]
    """The whole domain, within `samples` and `testSamples`; or what a file of version 0.1 has labels for."""
    order: StreamOrder
    """Each repetition draws its own, unless it is `stored`."""


class DomainResult(Record):
    index: int
    name: str
    test_samples: int
    """The images that were scored."""
    corruption: AppliedCorruption | None = None
    stream: StreamInfo | None = None
    """Online. Version 0.1 recorded neither this nor the corruption."""
    metrics: dict[str, MetricScores]
    adaptation: Adaptation
    unavailable: dict[str, str] = {}
    """Why a score is null, by a path such as metrics.accuracy.forgettingEarlier."""


class Trial(Record):
    parameters: dict[str, Any]
    """Those that the search varies."""
    score: float | None
    """The mean over the corrupted source domains. Null if the method diverged."""


class SearchResult(Record):
    sampler: str
    budget: int
    metric: str
    domains: list[str]
    """The corruptions of the source that each trial went through."""
    corruption_definition: str = LEGACY_CORRUPTIONS
    trials: list[Trial]
    chosen: int
    """An index into `trials`."""


class MethodInfo(Record):
    """How the model adapts, as settled before the first domain."""

    name: str
    """Built in, or an import path."""
    parameters: dict[str, Any]
    protocol: Literal["heldOut", "online"]
    state: Literal["continual", "reset"]
    batch_size: int
    metric: str
    """The one by which this task and shift are judged."""
    threshold: float | None
    """The source model's confidence below which a prediction is unknown. Null if no class is."""
    search: SearchResult | None = None
    stream_digest: str
    """Equal for runs that meet the same images in the same order."""
