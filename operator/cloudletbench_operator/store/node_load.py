"""Finds in a kubelet's page how much of its node's CPU went to others than the Experiment."""

from collections import defaultdict

import numpy as np

from cloudletbench.results.resource_use import Measure
from cloudletbench_operator.store.measures import is_whole_pod, samples_in

_USAGE, _CORES = "container_cpu_usage_seconds_total", "machine_cpu_cores"


class NodeLoad:
    """cAdvisor reads the node and each pod at times of their own, so a node's reading waits for theirs."""

    def __init__(self, namespace: str, prefix: str) -> None:
        """The names of the Experiment's pods begin with `prefix`."""
        self._namespace, self._prefix = namespace, prefix
        self._node: dict[float, float] = {}
        self._pods: defaultdict[str, dict[float, float]] = defaultdict(dict)
        self._last: tuple[float, float, float] | None = None
        self._counts: dict[Measure, float] = {"foreignCpuSeconds": 0.0, "idleCpuSeconds": 0.0}

    def read(self, exposition: str) -> list[tuple[float, Measure, float]]:
        """Unix time, measure and value of what is new."""
        cores = next((sample.value for sample in samples_in(exposition, [_CORES])), None)
        for sample in samples_in(exposition, [_USAGE], containing='id="/"'):
            if sample.timestamp is not None and float(sample.timestamp) > (self._last or (0,))[0]:
                self._node[float(sample.timestamp)] = sample.value
        running = set()
        for sample in samples_in(exposition, [_USAGE], containing=f'pod="{self._prefix}'):
            is_ours = sample.labels.get("namespace") == self._namespace and is_whole_pod(sample.labels)
            if is_ours and sample.timestamp is not None:
                self._pods[sample.labels["pod"]][float(sample.timestamp)] = sample.value
                running.add(sample.labels["pod"])
        if not (cores and running):
            return []
        first = max(min(self._pods[pod]) for pod in running)
        last = min(max(self._pods[pod]) for pod in running)
        new = []
        for at in sorted(at for at in self._node if at <= last):
            busy = self._node.pop(at)
            if at >= first:
                self._count(at, busy, cores)
                new += [(at, *count) for count in self._counts.items()]
        return new

    def _count(self, at: float, busy: float, cores: float) -> None:
        own = sum(float(np.interp(at, list(pod), list(pod.values()))) for pod in self._pods.values())
        then, busy_then, own_then = self._last or (at, busy, own)
        self._counts["foreignCpuSeconds"] += max(0.0, busy - busy_then - (own - own_then))
        self._counts["idleCpuSeconds"] += max(0.0, cores * (at - then) - (busy - busy_then))
        self._last = at, busy, own
