"""One /metrics for all the processes of a local run, with the labels that a cluster's scrape would add.

They hand over files rather than listen, since under netem they are in a network namespace of their own.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import prometheus_client
from prometheus_client.core import Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector, CollectorRegistry

from cloudletbench.errors import InputError

_STALE_SECONDS = 5.0
"""A process writes its file each second. The gauges of one that has ended or was killed no longer hold."""


class LocalMetrics(Collector):
    def __init__(self, scratch: Path, *, experiment: str) -> None:
        self._scratch = scratch
        self._experiment = experiment
        self._sources: dict[Path, dict[str, str]] = {}
        self._is_served = False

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

    def collect(self) -> Iterator[Metric]:
        merged: dict[str, Metric] = {}
        for path, labels in list(self._sources.items()):
            with contextlib.suppress(FileNotFoundError):
                is_stale = time.time() - path.stat().st_mtime > _STALE_SECONDS
                for family in text_string_to_metric_families(path.read_text()):
                    if is_stale and family.type == "gauge":
                        continue
                    whole = merged.setdefault(
                        family.name, Metric(family.name, family.documentation, family.type)
                    )
                    whole.samples += [s._replace(labels={**s.labels, **labels}) for s in family.samples]
        yield from merged.values()
