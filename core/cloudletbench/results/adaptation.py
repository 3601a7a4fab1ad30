"""The figures of summary.json for a point on the device. Each is a mean over the repetitions."""

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import AppliedCorruption
from cloudletbench.results.device import Device, MethodInfo, MetricScores, ModelRecord, StreamInfo, Use
from cloudletbench.results.figures import Interval, value_at


class Scores(MetricScores):
    gain: float | None = None
    """`after` less `source`. It is negative where adapting hurt."""
    unquantised: float | None = None
    """Under quantisation: what `source` is in float."""


class Effort(Record):
    seconds: float | None = None
    """Spent on updates, which is what the period bounds."""
    updates: float | None = None
    planned_updates: float | None = None
    samples: float | None = None
    stopped_by_period: float | None = None
    """The share of the times."""
    losses: dict[str, float | None] = {}


class AdaptationFigures(Record):
    metrics: dict[str, Scores]
    adaptation: Effort
    use: Use
    """While adapting."""
    intervals: dict[str, Interval]
    """By field, such as metrics.accuracy.after. There is none without repetitions that differ."""
    deviations: dict[str, float] = {}
    """By field: the sample standard deviation over the repetitions. One repetition has none."""
    unavailable: dict[str, str]
    """By field: why it is null."""


class DomainSummary(AdaptationFigures):
    index: int
    name: str
    test_samples: int
    corruption: AppliedCorruption | None = None
    stream: StreamInfo | None = None


class Size(Record):
    parameters: float | None = None
    operations: float | None = None
    size_bytes: float | None = None
    latency_ms: float | None = None
    validation: dict[str, float | None] = {}


class ModelFigures(Size):
    training_seconds: float | None = None
    uncompressed: Size | None = None
    unquantised: Size | None = None
    exported: Size | None = None


class RunFigures(Record):
    run: int
    repetition: int
    seed: int
    device: Device
    model: ModelRecord
    method: MethodInfo
    figures: dict[str, float]
    """This run's own values of the point's figures, by field."""


class PairedDifference(Record):
    """The point's figure less the baseline's, repetition by repetition."""

    figure: str
    domain: int | None = None
    """Null for all domains together."""
    mean: float
    interval: Interval | None
    """Null with one pair, or with pairs that all gave the same."""
    supported: bool
    """Whether the interval leaves out zero."""


class Contrast(Record):
    """A point against an earlier one of the sweep."""

    baseline: int
    """That point's index."""
    varies: list[str]
    """The swept paths in which they differ."""
    pairs: int
    same_checkpoint: bool
    """In every pair. Not where the model or its pruning varies."""
    same_stream: bool
    same_search_budget: bool
    differences: list[PairedDifference]

    def difference(self, figure: str, domain: int | None = None) -> PairedDifference | None:
        return next((d for d in self.differences if (d.figure, d.domain) == (figure, domain)), None)


class DeviceFigures(AdaptationFigures):
    """Over the domains: the mean of a score or loss, the total of a cost, and the highest of a peak."""

    metric: str
    """The one by which the task and shift are judged."""
    model: ModelFigures
    phases: dict[str, Use] = {}
    """What the other phases used: source (where it trained), search, prepare and score."""
    runs: list[RunFigures]
    contrasts: list[Contrast] = []

    @property
    def method(self) -> MethodInfo:
        return self.runs[0].method

    @property
    def scores(self) -> Scores:
        return self.metrics[self.metric]


def figure_at(figures: AdaptationFigures, field: str) -> float | None:
    """By its path in summary.json."""
    return None if (value := value_at(figures, field)) is None else float(value)
