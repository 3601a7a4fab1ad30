"""One /metrics for all the processes of a local run, with the labels that a cluster's scrape would add.

They hand over files rather than listen, since under netem they are in a network namespace of their own.
"""

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import prometheus_client
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector, CollectorRegistry

from cloudletbench.errors import InputError
from cloudletbench.exposition import merged

_STALE_SECONDS = 5.0
"""A process writes its file each second. The gauges of one that has ended or was killed no longer hold."""
_OF_INSTANCES = {
    "cpuSeconds": ("cpu_seconds", "CPU time of all of its processes."),
    "memoryBytes": ("memory_bytes", "Their resident memory."),
    "throttledSeconds": ("throttled_seconds", "Time held back by its CPU limit."),
    "cpuWaitSeconds": ("cpu_wait_seconds", "Time that its threads waited for a core."),
    "readyReplicas": ("ready_replicas", "1 while an observed process runs."),
    "hostCores": ("host_cores", "The cores that it runs on, and may share."),
    "foreignCpuSeconds": ("foreign_cpu_seconds", "What other programs took of them."),
    "idleCpuSeconds": ("idle_cpu_seconds", "What nobody took of them."),
}


class LocalMetrics(Collector):
    def __init__(self, scratch: Path, *, experiment: str) -> None:
        self._scratch = scratch
        self._experiment = experiment
        self._sources: dict[Path, dict[str, str]] = {}
        self._is_served = False
        self._use: tuple[float, Mapping[str, Mapping[str, float]]] = 0.0, {}

    @contextlib.contextmanager
    def served(self, port: int) -> Iterator[None]:
        registry = CollectorRegistry()
        registry.register(self)
        try:
            server, _ = prometheus_client.start_http_server(port, "127.0.0.1", registry)
        except OSError as error:
            raise InputError(f"cannot serve metrics on port {port}: {error.strerror}") from error
        self._is_served = True
        with contextlib.closing(server.socket):
            try:
                yield
            finally:
                server.shutdown()

    def options_for(self, process: str, *, role: str, **labels: str) -> list[str]:
        if not self._is_served:
            return []
        path = self._scratch / f"{process}.prom"
        path.unlink(missing_ok=True)
        self._sources[path] = {"experiment": self._experiment, "pod": process, "role": role, **labels}
        return ["--metrics-file", str(path)]

    def forget(self, role: str) -> None:
        self._sources = {path: labels for path, labels in self._sources.items() if labels["role"] != role}

    def note_use(self, by_instance: Mapping[str, Mapping[str, float]]) -> None:
        """The runner's latest readings, which it has for a backend of any kind."""
        self._use = time.time(), by_instance

    def collect(self) -> Iterator[Metric]:
        yield from merged(self._of_processes())
        yield from self._of_instances()

    def _of_processes(self) -> Iterator[tuple[Metric, Mapping[str, str]]]:
        for path, labels in list(self._sources.items()):
            with contextlib.suppress(FileNotFoundError):
                is_stale = time.time() - path.stat().st_mtime > _STALE_SECONDS
                for family in text_string_to_metric_families(path.read_text()):
                    if not (is_stale and family.type == "gauge"):
                        yield family, labels

    def _of_instances(self) -> Iterator[Metric]:
        taken, readings = self._use
        for measure, (name, meaning) in _OF_INSTANCES.items():
            # A rate needs to know when a count was taken. A dated gauge would linger after the run.
            kind, at = (
                (CounterMetricFamily, taken) if name.endswith("_seconds") else (GaugeMetricFamily, None)
            )
            family = kind(f"cloudletbench_instance_{name}", meaning, labels=["experiment", "role", "pod"])
            for instance, use in readings.items():
                if measure in use:
                    family.add_metric(
                        [self._experiment, "backend", f"backend-{instance}"], use[measure], timestamp=at
                    )
            if family.samples:
                yield family
