"""What Prometheus sees of a run on the device."""

import time
from collections import deque
from collections.abc import Iterable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Metric
from prometheus_client.registry import Collector

from cloudletbench.results.device import Device, DomainResult, ModelCost, PhaseUse
from cloudletbench.results.samples import Measure
from cloudletbench_vision.monitors.monitor import Sample

_PREFIX = "cloudletbench_device_"
_LEAST_WAIT_SECONDS, _MOST_WAIT_SECONDS = 4.0, 45.0
# A series appears with its first reading, so that a missing sensor is never a zero.
_TOTALS: dict[Measure, tuple[str, str]] = {
    "readBytes": ("io_bytes", "read"),
    "writtenBytes": ("io_bytes", "written"),
    "cpuJoules": ("energy_joules", "cpu"),
    "gpuJoules": ("energy_joules", "gpu"),
    "boardJoules": ("energy_joules", "board"),
}


class Scrapes(Collector):
    """Notes when the metrics are read."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=2)

    def collect(self) -> Iterable[Metric]:
        self._times.append(time.monotonic())
        return ()

    def wait_for_another(self) -> None:
        """The last domain's scores come just before the end. If nobody has read any, nobody is waited for."""
        if times := list(self._times):
            time.sleep(min(max(1.5 * (times[-1] - times[0]), _LEAST_WAIT_SECONDS), _MOST_WAIT_SECONDS))


class DeviceMetrics:
    def __init__(self, registry: CollectorRegistry, device: Device, method: str) -> None:
        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(_PREFIX + name, meaning, labels, registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(_PREFIX + name, meaning, labels, registry=registry)

        info = gauge("info", "The device and the method.", "kind", "name", "method")
        info.labels(device.kind, device.name, method).set(1)
        self._gpu = device.name
        self._phase = gauge("phase", "1 for the phase in progress.", "phase", "domain")
        self._score = gauge("score", "A finished domain's score.", "domain", "metric", "model")
        self._model = gauge(
            "model", "The source model's parameters, operations, sizeBytes and latencyMs.", "figure"
        )
        self._loss = gauge("loss", "At the last update.", "name")
        self._updates = counter("updates", "Updates of the model.")
        self._seconds = counter("phase_seconds", "Time in finished phases.", "phase", "domain")
        self._counters = {
            "io_bytes": counter("io_bytes", "From and to storage.", "direction"),
            "energy_joules": counter("energy_joules", "Of the whole part.", "part"),
        }
        self._levels: dict[Measure, Gauge] = {
            "gpuUtilization": gauge("gpu_utilization", "From 0 to 1.", "gpu"),
            "gpuMemoryBytes": gauge("gpu_memory_bytes", "Held by tensors.", "gpu"),
        }
        self._counted: dict[Measure, float] = {}

    def measured(self, cost: ModelCost) -> None:
        for figure, value in cost.model_dump(exclude={"validation"}).items():
            self._model.labels(figure).set(value)

    def enter(self, phase: str, domain: str) -> None:
        self._phase.clear()
        self._phase.labels(phase, domain).set(1)

    def leave(self, phase: PhaseUse, domain: str) -> None:
        self._seconds.labels(phase.phase, domain).inc(phase.use.seconds or 0)

    def updated(self, times: int, losses: Mapping[str, float]) -> None:
        self._updates.inc(times)
        for name, value in losses.items():
            self._loss.labels(name).set(value)

    def scored(self, result: DomainResult, domain: str) -> None:
        for metric, scores in result.metrics.items():
            for model, score in scores.model_dump(exclude_none=True).items():
                self._score.labels(domain, metric, model).set(score)

    def sampled(self, sample: Sample) -> None:
        for measure, value in sample.values.items():
            if measure in self._levels:
                self._levels[measure].labels(self._gpu).set(value)
            elif measure in _TOTALS:
                name, label = _TOTALS[measure]
                self._counters[name].labels(label).inc(max(0.0, value - self._counted.get(measure, value)))
                self._counted[measure] = value
