"""The operator's own Prometheus metrics."""

from collections.abc import Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from cloudletbench.resources.status import STATUS_MODELS, ExperimentPhase
from cloudletbench.results.runs import AttemptOutcome

_PREFIX = "cloudletbench_operator"


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._experiments = Gauge(f"{_PREFIX}_experiments", "Experiments", ["phase"], registry=registry)
        self.runs = Counter(f"{_PREFIX}_runs", "Attempts committed", ["outcome"], registry=registry)
        self.reconcile_seconds = Histogram(
            f"{_PREFIX}_reconcile_duration_seconds", "Length of a reconcile pass", ["kind"], registry=registry
        )
        self.reconcile_errors = Counter(
            f"{_PREFIX}_reconcile_errors", "Reconcile passes that failed", ["kind"], registry=registry
        )
        self.queue_depth = Gauge(
            f"{_PREFIX}_work_queue_depth", "Resources that wait for a reconcile pass", registry=registry
        )
        # The scraper's own `namespace` is the operator's.
        self._ready_replicas = Gauge(
            f"{_PREFIX}_ready_replicas",
            "Pods that backend.observe selects, and that are ready",
            ["experiment_namespace", "experiment", "pool"],
            registry=registry,
        )
        self._observed_pools: dict[tuple[str, str], set[str]] = {}
        # A series that appears only with its first count has no rate.
        for outcome in get_args(AttemptOutcome):
            self.runs.labels(outcome)
        for kind in STATUS_MODELS:
            self.reconcile_errors.labels(kind)
            self.reconcile_seconds.labels(kind)
        self.count_experiments({})

    def count_replicas(self, namespace: str, experiment: str, by_pool: Mapping[str, int]) -> None:
        """The pools that are left out lose their series."""
        for pool in self._observed_pools.pop((namespace, experiment), set()) - by_pool.keys():
            self._ready_replicas.remove(namespace, experiment, pool)
        for pool, ready in by_pool.items():
            self._ready_replicas.labels(namespace, experiment, pool).set(ready)
            self._observed_pools.setdefault((namespace, experiment), set()).add(pool)

    def count_experiments(self, by_phase: Mapping[str, int]) -> None:
        for phase in get_args(ExperimentPhase):
            self._experiments.labels(phase).set(by_phase.get(phase, 0))
