"""The figures of summary.json that a point shares with its steps, groups, pools, instances and nodes.

`metrics` declares what they are. The fields here only give types to those that the code reads by name.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from cloudletbench.records import Record
from cloudletbench.resources.accuracy import Against
from cloudletbench.resources.backend_metrics import Combine
from cloudletbench.results.backend_metrics import Kind
from cloudletbench.results.metric_kinds import Metric
from cloudletbench.results.observed import Replicas

Experience = Literal["flawless", "impaired", "unusable"]
Interval = tuple[float | None, float | None]
"""Low and high. Null leaves that side open."""

PERCENTILES = {"p50": 50.0, "p90": 90.0, "p95": 95.0, "p99": 99.0}


class Section(Record):
    """A part of summary.json that holds metrics. It keeps one that has no field as plain JSON."""

    model_config = ConfigDict(extra="allow")


def value_at(figures: object, path: str) -> Any:
    """By its path in summary.json. None where that is null or missing."""
    value: Any = figures
    for key in path.split("."):
        if isinstance(value, Record):
            name = _field_names(type(value)).get(key)
            value = getattr(value, name) if name else (value.model_extra or {}).get(key)
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def leaves(nested: Mapping[str, Any], *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value with its keys. An empty map counts as a value."""
    for key, value in nested.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, *path, key)
        else:
            yield (*path, key), value


@functools.cache
def _field_names(kind: type[Record]) -> dict[str, str]:
    return {to_camel(name): name for name in kind.model_fields}


class Spread(Record):
    """A percentile is the smallest sample that has that share of the samples at or below it."""

    count: int
    mean: float
    p50: float
    p90: float
    p95: float
    p99: float
    min: float
    max: float


def spread_at(figures: Record, path: str) -> Spread | None:
    return None if (value := value_at(figures, path)) is None else Spread.model_validate(value)


class OneWaySpread(Spread):
    error_bound: float
    """How far the clocks' offset may have moved any of these times."""
    negative: int
    below_error_bound: int
    """Samples smaller than their own error bound, the negative ones included."""
    uncertain: bool = Field(default_factory=lambda own: 2 * own["below_error_bound"] >= own["count"])
    """The median is one of those."""


class FrameKind(Section):
    """The answered frames with feedback, or those without."""

    count: int
    rtt_ms: Spread | None
    uplink_ms: OneWaySpread | None
    processing_ms: Spread | None
    downlink_ms: OneWaySpread | None


class Users(Section):
    """Over whole runs, whatever the window. started = finished + gaveUp + stopped."""

    started: int = 0
    finished: int = 0
    """Completed the task, and never gave up."""
    gave_up: int = 0
    abandoned: int = 0
    """Those of them who left after sustained bad latency."""
    stopped: int = 0
    """The run ended before they had done either."""


class Tasks(Users):
    """Counted as users are. With a duration, each user starts the task several times."""

    rewinds: int | None = 0
    mistakes: int | None = 0
    seconds: Spread | None = None
    """How long the finished ones took. Like the next two, it leaves out stream users."""
    frames_sent: Spread | None = None
    energy_millijoules: Spread | None = None
    """Modelled, not measured."""
    mean_milliwatts: float | None = None
    """A device's modelled power, over all tasks and streams."""


class StreamFigures(Section):
    """The frames of stream users. planned = onTime + late + lost + skipped."""

    deadline_ms: float
    """The longest, if they differ."""
    planned: int
    on_time: int
    late: int
    lost: int
    skipped: int
    latency_ms: Spread | None
    """From capture to answer, of the frames that were answered."""
    planned_fps: float | None
    """Like the next two, for each user."""
    answered_fps: float | None
    delivered_fps: float | None
    """Answered by the deadline."""

    @property
    def missed(self) -> int:
        return self.planned - self.on_time


class GenerationFigures(Section):
    """Of replies in parts, and of the turns of conversations. Each reply that was not lost is a sample."""

    replies: int
    interrupted: int
    counted_by_chunks: int
    tokens_counted_by: Literal["usage", "chunks", "both"] | None = None
    """By the server's `usage`, or by the chunks that had content. Null where no reply was whole."""
    first_token_ms: Spread | None
    between_tokens_ms: Spread | None
    tokens_per_second: Spread | None
    reply_ms: Spread | None
    longest_stall_ms: Spread | None
    input_tokens: Spread | None
    output_tokens: Spread | None
    replies_per_second: float | None
    output_tokens_per_second: float | None
    goodput: float | None
    """Replies a second that kept every bound."""
    good_share: float | None


class Frames(Section):
    sent: int = 0
    answered: int = 0
    lost: int = 0
    skipped: int | None = 0
    """Null in imported results, as are the counts of steps."""
    lost_by: dict[str, int] = {}
    """The lost frames by outcome."""


class StepCounts(Section):
    tried: int | None = 0
    """Steps whose first pass ended in the window."""
    rewound: int | None = 0
    """Those of them that were not recognised in that pass."""
    wrong: int | None = None
    """Steps that got positive feedback before they were finished. Null for a step, or without key frames."""


class AccuracyFigures(Section):
    """Scores run from 0 to 1. Against a reference they are called agreement."""

    against: Against = "labels"
    scored: int
    mean: float | None
    """Of the answers, however late."""
    timely: float | None
    """Of the frames that were wanted. One that was skipped, lost or late scores 0."""
    streaming: float | None = None
    """Of boxes: every captured frame against the newest answer that its user had by then."""
    word_error_rate: float | None = None
    """Of text: all edits over all true words, of the answers however late. It may exceed 1."""


class Figures(Section):
    users: Users
    frames: Frames
    feedback_rich: FrameKind
    feedback_poor: FrameKind
    step_counts: StepCounts
    time_to_feedback_ms: Spread | None = None
    """From when a user had finished a step, or a mistake, until its feedback came."""
    work_seconds: Spread | None = None
    """From the instruction until then."""
    stream: StreamFigures | None = None
    generation: GenerationFigures | None = None
    accuracy: AccuracyFigures | None = None
    experience: Experience | None
    """The class at the objective's percentile, of whoever fared worst."""
    experience_shares: dict[Experience, float] | None
    """The share of all users' feedback in each class."""
    intervals: dict[str, Interval]
    """By field, such as feedbackRich.rttMs.p95."""
    too_few_samples: dict[str, int]
    """By field: the samples that it would need."""
    unavailable: dict[str, str]
    """By field: why it is null."""


class StepFigures(Figures):
    """Its users are those who reached the step, completed it, or gave up in it."""

    step: int
    """From 1."""
    transition_ms: Spread | None
    """The round trip of the frames whose positive feedback ended the step."""


class CriterionFigures(Record):
    """One part of the objective: at most a share `limit` of some events may be bad."""

    name: str
    bad: int
    total: int
    share: float | None
    """Each user weighs the same in it, so it need not be bad / total."""
    limit: float
    met: bool | None


class PartFigures(Figures):
    """A group, or the users of one pool, one instance or one emulator node."""

    name: str
    tasks: Tasks = Tasks()
    objective_met: bool | None
    objective_rtt_ms: float | None = None
    unserved_users: int = 0
    criteria: list[CriterionFigures] = []


class InstanceFigures(PartFigures):
    pool: str


class WorstUser(Record):
    run: int
    user: int
    group: str
    instance: str
    node: str
    unserved: bool
    time_ms: float | None
    """As in OverUsers. Null without one."""
    criterion: str | None
    """The one that they fared worst by. Null if they had no bad event."""
    share: float
    """Their own, of that criterion."""
    times_limit: float
    """That share over its limit, which is taken as at least 0.01%."""


class OverUsers(Record):
    """A sample for each user of each run."""

    time_ms: Spread | None
    """Each user's own time for feedback, or from capture, at the objective's percentile."""
    unanswered: int
    """The stream users whose frame at that percentile was never answered, and who have no such time."""
    late_percent: Spread | None
    """How much of each user's feedback, or of their planned frames, broke the bound."""
    worst: list[WorstUser]


class Level(Record):
    mean: float
    max: float


class ResourceUse(Record):
    """Summed over a pool's instances, unless a field says otherwise."""

    cpu_cores: Level | None = None
    cpu_share: float | None = None
    """Of the CPU that the busiest instance may use, or the instances of any pool that share its cores."""
    throttled_share: float | None = None
    """The share of the time for which the worst instance was held back by its CPU limit."""
    memory_bytes: Level | None = None
    received_bits_per_second: Level | None = None
    sent_bits_per_second: Level | None = None
    gpu_utilization: Level | None = None
    """From 0 to 1, averaged over the instances."""
    gpu_memory_bytes: Level | None = None
    gpu_power_watts: Level | None = None


class SeriesFigures(Record):
    """In the series' own unit. What its kind does not have is null."""

    kind: Kind
    combine: Combine | None = None
    mean: float | None = None
    """Of a gauge over time, or of what a histogram observed."""
    max: float | None = None
    """Of a gauge."""
    per_second: float | None = None
    """A counter's growth, or a histogram's observations."""


class BackendMetrics(Record):
    """By the backend's own Prometheus metrics. Summed over a pool's instances, but for the cache."""

    queued_requests: Level | None = None
    running_requests: Level | None = None
    cache_usage: Level | None = None
    """From 0 to 1, of the KV cache that is fullest at each moment."""
    preemptions_per_second: float | None = None
    series: dict[str, SeriesFigures | None] = {}
    """Those of `backend.metrics.series`."""


class PoolFigures(PartFigures):
    instances: int
    nodes: list[str]
    resources: ResourceUse
    replicas: Replicas | None = None
    backend_metrics: BackendMetrics | None = None


class Cluster(Section):
    """The metrics of a run, or of a block of one run's time. Intervals rest on how clusters differ."""

    run: int
    block: int | None = None
    feedback_rich: Spread | None
    feedback_poor: Spread | None
    stream_latency: Spread | None = None
    sent: int
    lost: int

    def of(self, metric: Metric) -> Any:
        """A Spread or a Quotient, perhaps as plain JSON. None without samples."""
        key = metric.cluster_key or metric.path
        return (self.model_extra or {}).get(key) or value_at(self, key)


class Quotient(Record):
    """A Ratio in one cluster."""

    count: int
    total: float
    per: float

    @property
    def value(self) -> float | None:
        return self.total / self.per if self.per else None


class Curve(Record):
    """A distribution, for drawing."""

    percentiles: list[float]
    rtt_ms: list[float]
