"""What is stored and summarised of a model that serves users. Scores run from 0 to 1."""

from cloudletbench.records import Record
from cloudletbench.resources.domains import Transition
from cloudletbench.results.device import Device, MethodInfo, ModelRecord
from cloudletbench.results.figures import Interval, Spread


class ServingModel(Record):
    """What one instance of the vision application says of itself before it listens."""

    instance: str
    device: Device
    model: ModelRecord
    method: MethodInfo


class ServedFigures(Record):
    planned: int
    """Frames that the cameras took to be sent."""
    scored: int
    accuracy: float | None
    """The mean score of the answers, however late."""
    timely_accuracy: float | None
    """The mean score of the planned frames. One that was skipped, lost or late scores 0."""
    latency_ms: Spread | None
    """From capture to answer."""
    intervals: dict[str, Interval] = {}
    unavailable: dict[str, str] = {}


class ServedDomain(ServedFigures):
    index: int
    name: str


class ServedGroup(ServedFigures):
    name: str


class ServedRun(Record):
    run: int
    planned: int
    scored: int
    accuracy: float | None
    timely_accuracy: float | None


class Moment(Record):
    """A stretch of the runs' time, by when frames were captured. It never spans a change of domain."""

    start: float
    end: float
    domain: int
    planned: int
    accuracy: float | None
    timely_accuracy: float | None
    latency_p50_ms: float | None
    latency_p95_ms: float | None


class Served(ServedFigures):
    score: str
    """What a frame's score means in this task."""
    domains: list[ServedDomain]
    transition: Transition | None = None
    """How they were interleaved, if they were. A moment then has frames of others besides its own."""
    groups: list[ServedGroup]
    runs: list[ServedRun] = []
    timeline: list[Moment]
    """Of whole runs, while the other figures cover the window."""
    instances: list[ServingModel]
    """Of the first run. Empty for an application other than vision."""
