"""How emulators and backends hand out their metrics: on a port in a pod, in a file in a local run."""

import argparse
import atexit
import contextlib
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import prometheus_client
import psutil
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry

from cloudletbench.cpu import give_way, steady_waits

LATENCY_BUCKETS = (
    *(0.00025, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075),
    *(0.01, 0.015, 0.02, 0.03, 0.05, 0.075),
    *(0.1, 0.15, 0.2, 0.3, 0.5, 0.75),
    *(1.0, 1.5, 2.0, 3.0, 5.0, 10.0),
)


def add_metrics_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metrics-port", type=int, help="serve Prometheus metrics on this port")
    parser.add_argument("--metrics-file", type=Path, help="write them to this file each second")


def expose_metrics(options: argparse.Namespace) -> CollectorRegistry:
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    registry.register(_ProcessUse())
    if options.metrics_port is not None:
        serve_metrics(options.metrics_port, registry)
    if options.metrics_file is not None:
        _keep_writing(options.metrics_file, registry)
    return registry


def serve_metrics(port: int, registry: CollectorRegistry) -> None:
    """Over IPv6 and IPv4."""
    try:
        prometheus_client.start_http_server(port, "::", registry)
    except OSError:  # No IPv6 here.
        prometheus_client.start_http_server(port, "0.0.0.0", registry)


def merged(labelled: Iterable[tuple[Metric, Mapping[str, str]]]) -> Iterator[Metric]:
    """A page may have each family only once. The labels tell the samples of its sources apart."""
    families: dict[str, Metric] = {}
    for family, labels in labelled:
        whole = families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        whole.samples += [sample._replace(labels={**sample.labels, **labels}) for sample in family.samples]
    return iter(families.values())


def _keep_writing(path: Path, registry: CollectorRegistry) -> None:
    """Each second, and at exit, when the counts are complete and the users have left."""
    is_exiting = threading.Event()

    def write() -> None:
        with contextlib.suppress(OSError):  # Watching must not end a measurement.
            prometheus_client.write_to_textfile(str(path), registry)

    def write_until_exit() -> None:
        give_way()
        write()
        waits = steady_waits(1)
        while not is_exiting.wait(next(waits)):
            write()

    def write_last() -> None:
        is_exiting.set()
        writer.join(1)
        write()

    writer = threading.Thread(target=write_until_exit, daemon=True)
    writer.start()
    atexit.register(write_last)


class _ProcessUse(Collector):
    """prometheus_client's own collector needs /proc, and counts CPU in steps of 10 ms."""

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("process_cpu_seconds", "User and system CPU time.", time.process_time())
        yield GaugeMetricFamily(
            "process_resident_memory_bytes", "Resident memory.", psutil.Process().memory_info().rss
        )
