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
        # A series that appears only with its first count has no rate.
        for outcome in get_args(AttemptOutcome):
            self.runs.labels(outcome)
        for kind in STATUS_MODELS:
            self.reconcile_errors.labels(kind)
            self.reconcile_seconds.labels(kind)
        self.count_experiments({})

    def count_experiments(self, by_phase: Mapping[str, int]) -> None:
        for phase in get_args(ExperimentPhase):
            self._experiments.labels(phase).set(by_phase.get(phase, 0))
