"""What the device writes about one run: its model, the domains, and what it used. Scores run from 0 to 1."""

from typing import Any, Literal

from cloudletbench.records import Record
from cloudletbench.resources.trace_info import LEGACY_CORRUPTIONS, AppliedCorruption, Arrangement, StreamOrder
from cloudletbench.results.shard import Progress


class Device(Record):
    kind: Literal["cpu", "cuda"]
    name: str
    """The GPU's model, or else the processor's."""
    node: str
    board: str | None = None
    """Such as a Jetson's or a Raspberry Pi's model."""
    threads: int
    """PyTorch's."""
    versions: dict[str, str]
    sensors: dict[str, str]
    """For each figure that can be measured, where it is read."""

    @property
    def description(self) -> str:
        threads = f"{self.threads} thread{'' if self.threads == 1 else 's'}"
        return ", ".join(filter(None, (self.board, f"{self.name} ({self.kind})", threads)))


class Use(Record):
    """CPU, memory and I/O are those of the process. GPU use and energy are the whole part's."""

    seconds: float | None = None
    cpu_seconds: float | None = None
    cpu_wait_seconds: float | None = None
    """The main thread could have run, but others had the cores, or a CPU limit held it back."""
    peak_memory_bytes: float | None = None
    read_bytes: float | None = None
    """From storage, so not what the page cache held."""
    written_bytes: float | None = None
    gpu_utilization: float | None = None
    """The mean, from 0 to 1."""
    peak_gpu_memory_bytes: float | None = None
    energy_joules: float | None = None
    """The board's. Without such a sensor the processor's, plus the GPU's if one is used."""
    cpu_joules: float | None = None
    gpu_joules: float | None = None
    board_joules: float | None = None


class PhaseUse(Record):
    phase: str
    domain: int | None = None
    start: float
    """Seconds from the attempt's start."""
    use: Use
    unavailable: dict[str, str] = {}
    """By field of `use`: why it is null."""


class ModelCost(Record):
    parameters: int
    operations: int
    """Multiply-accumulates of convolutions and matrix products, for one image or clip."""
    size_bytes: int
    """Of its parameters and buffers, and of its ONNX graph if it has one."""
    latency_ms: float
    """The median forward pass of one image or clip, measured in this run, on its device."""
    validation: dict[str, float]
    """Its scores on the source's validation images."""


class QuantisationInfo(Record):
    mode: Literal["static", "dynamic", "float"]
    weight_bits: int | None = None
    calibration_images: int | None = None
    """Of the source's training images."""
    batch_norm_layers: int
    """Those that run in PyTorch, between pieces of the graph, so that they can adapt. Others are folded."""
    onnx_runtime: str
    """Its version."""


class ModelRecord(Record):
    name: str
    digest: str
    """Of the weights that adaptation, or quantisation, starts from. Runs with one share their checkpoint."""
    seed: int
    cached: bool
    """Whether it was found, rather than trained by this run."""
    trained_on: str
    """cpu or cuda."""
    training_seconds: float
    """With fine-tuning and quantisation, when and where it was trained."""
    cost: ModelCost
    uncompressed: ModelCost | None = None
    """Before compression, if there is any."""
    quantisation: QuantisationInfo | None = None
    unquantised: ModelCost | None = None
    """Of a model under ONNX Runtime: in float under PyTorch, after any pruning."""
    exported: ModelCost | None = None
    """Of an int8 model: in float under ONNX Runtime."""
    classes: int | None = None
    """How many it chooses among."""
    preprocessing: str | None = None
    """How it resizes and crops images that keep their own sizes."""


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


class StreamInfo(Arrangement):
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
    unquantised: dict[str, float] = {}
    """By metric, under quantisation: what the source model scores in float, under PyTorch."""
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


class DomainScores(Record):
    index: int
    name: str
    scores: MetricScores


class DeviceRun(Record):
    """Of an attempt that ended early, as much as there was."""

    device: Device
    model: ModelRecord | None = None
    method: MethodInfo | None = None
    phases: list[PhaseUse]
    domains: list[DomainResult]

    @property
    def scores(self) -> list[DomainScores]:
        """On the metric by which the run is judged."""
        metric = self.method.metric if self.method else ""
        scored = (domain for domain in self.domains if metric in domain.metrics)
        return [DomainScores(index=one.index, name=one.name, scores=one.metrics[metric]) for one in scored]


class DeviceProgress(Progress):
    """Its steps are the domains."""

    activity: str
    metric: str | None = None
    latest_domains: list[DomainScores] = []
    """Their scores on that metric, for watching."""
    busy_seconds: int = 0
    """The evaluation's CPU time, roughly. While it grows, the device is not hung."""
    users: int = 0
    users_running: int = 0
    users_done: int = 0
    frames_sent: int = 0
    frames_lost: int = 0
