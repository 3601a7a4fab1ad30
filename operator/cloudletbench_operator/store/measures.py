"""Finds the resource use of an instance and its node in what backends, kubelets and DCGM publish."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from cloudletbench.results.samples import Measure

OF_BACKEND: dict[str, Measure] = {
    "process_cpu_seconds_total": "cpuSeconds",
    "cloudletbench_backend_cpu_throttled_seconds_total": "throttledSeconds",
    "process_resident_memory_bytes": "memoryBytes",
}
OF_CADVISOR: dict[str, Measure] = {
    "container_cpu_usage_seconds_total": "cpuSeconds",
    "container_cpu_cfs_throttled_seconds_total": "throttledSeconds",
    "container_pressure_cpu_waiting_seconds_total": "cpuWaitSeconds",
    "container_memory_working_set_bytes": "memoryBytes",
    "container_network_receive_bytes_total": "receivedBytes",
    "container_network_transmit_bytes_total": "sentBytes",
}
_CPU: Measure = "cpuSeconds"
_THROTTLED: Measure = "throttledSeconds"
NETWORK: tuple[Measure, ...] = ("receivedBytes", "sentBytes")
_UTILIZATION = "DCGM_FI_DEV_GPU_UTIL"
_ENGINE_ACTIVE = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
_MEMORY = "DCGM_FI_DEV_FB_USED"
_POWER = "DCGM_FI_DEV_POWER_USAGE"


def backend_measures(exposition: str) -> dict[Measure, float]:
    return {OF_BACKEND[sample.name]: sample.value for sample in samples_in(exposition, OF_BACKEND)}


class PodMeasures:
    """Reads one kubelet's cAdvisor metrics, scrape after scrape."""

    def __init__(self, namespace: str, pods: Collection[str]) -> None:
        """`pods` may change between scrapes."""
        self._namespace = namespace
        self._pods = pods
        # A container that has gone still counts, or a counter would fall.
        self._parts: dict[tuple[str, Measure], dict[str, float]] = defaultdict(dict)
        self._told_until: dict[tuple[str, Measure], float] = {}

    def read(self, exposition: str) -> list[tuple[float, str, Measure, float]]:
        """Unix time, pod, measure and value of what is new. cAdvisor refreshes only every 10 to 15 s."""
        times: defaultdict[tuple[str, Measure], list[tuple[float, float]]] = defaultdict(list)
        for sample in samples_in(exposition, OF_CADVISOR, containing=f'namespace="{self._namespace}"'):
            labels, measure = sample.labels, OF_CADVISOR[sample.name]
            if measure == _THROTTLED and is_whole_pod(labels):
                measure = "podThrottledSeconds"
            ours = labels.get("namespace") == self._namespace and labels.get("pod") in self._pods
            if ours and sample.timestamp is not None and (part := _part(measure, labels)) is not None:
                series = (labels["pod"], measure)
                self._parts[series][part] = sample.value
                # Each container is refreshed at its own time, so the most throttled one dates their sum.
                times[series].append((sample.value if measure == _THROTTLED else 0, float(sample.timestamp)))
                # cAdvisor leaves out a CPU time of 0, so a new pod's first one would come a refresh late.
                counted = labels["pod"], _CPU
                if measure == "memoryBytes" and not sample.value and labels["id"] not in self._parts[counted]:
                    self._parts[counted][labels["id"]] = 0.0
                    times[counted].append((0, float(sample.timestamp)))
        dated = {series: max(each)[1] for series, each in times.items()}
        new = {series: at for series, at in dated.items() if at > self._told_until.get(series, 0.0)}
        self._told_until.update(new)
        return [(at, *series, sum(self._parts[series].values())) for series, at in new.items()]


def _part(measure: Measure, labels: dict[str, str]) -> str | None:
    """Names what the sample adds to its pod's figure. None where other samples count the same."""
    if measure in NETWORK:
        return None if labels.get("interface") == "lo" else labels.get("interface")
    if measure == _THROTTLED:  # The pod's cgroup does not add up its containers'.
        return labels.get("id") if labels.get("container") not in (None, "", "POD") else None
    if not is_whole_pod(labels):
        return None
    # A StatefulSet's pod comes back under its name, in a new cgroup whose counters start from zero.
    return "pod" if measure == "memoryBytes" else labels.get("id")


def is_whole_pod(labels: dict[str, str]) -> bool:
    is_container = labels.get("container") or labels.get("image") or labels.get("name")
    return not is_container and labels.get("cpu", "total") == "total"


def gpu_measures(exposition: str, namespace: str, pods: Collection[str]) -> dict[str, dict[Measure, float]]:
    """For each of these pods, which all asked for a GPU on the exporter's node, the use of its devices.

    A shared GPU is labelled with one of its pods or with none. Where the node has no other, it is still
    known to be theirs. Otherwise an unlabelled pod gets no figures, rather than a neighbour's. Pods on one
    device split its memory and power equally, so that their sum is the device's.
    """
    samples = list(samples_in(exposition, (_UTILIZATION, _ENGINE_ACTIVE, _MEMORY, _POWER)))
    only_one_device = len({_device(sample) for sample in samples}) == 1
    unlabelled = [sample for sample in samples if not sample.labels.get("pod")]
    found = {}
    for pod in pods:
        own = [s for s in samples if (s.labels.get("namespace"), s.labels.get("pod")) == (namespace, pod)]
        found[pod] = (unlabelled or own or samples) if only_one_device else own
    sharers = Counter(part for own in found.values() for part in {_gpu_part(sample) for sample in own})
    return {pod: _of_devices(own, sharers) for pod, own in found.items()}


def _of_devices(samples: Sequence[Sample], sharers: Counter[tuple[object, ...]]) -> dict[Measure, float]:
    def parts(name: str) -> dict[tuple[object, ...], float]:
        return {_gpu_part(sample): sample.value for sample in samples if sample.name == name}

    def share_of(name: str) -> float:
        return sum(value / sharers[part] for part, value in parts(name).items())

    measures: dict[Measure, float] = {}
    if percents := parts(_UTILIZATION):
        measures["gpuUtilization"] = fmean(percents.values()) / 100
    elif active := parts(_ENGINE_ACTIVE):  # MIG instances have only this.
        measures["gpuEngineActive"] = fmean(active.values())
    if parts(_MEMORY):
        measures["gpuMemoryBytes"] = share_of(_MEMORY) * 2**20
    if parts(_POWER):
        measures["gpuPowerWatts"] = share_of(_POWER)
    return measures


def _gpu_part(sample: Sample) -> tuple[object, ...]:
    """What the sample measures. Each MIG instance repeats its whole card's power."""
    card, instance = _device(sample)
    return sample.name, card, None if sample.name == _POWER else instance


def _device(sample: Sample) -> tuple[str | None, str | None]:
    return sample.labels.get("UUID") or sample.labels.get("gpu"), sample.labels.get("GPU_I_ID") or None


def samples_in(exposition: str, names: Collection[str], *, containing: str = "") -> Iterator[Sample]:
    """The parser is slow and a kubelet's page is long, so lines are chosen first."""
    prefixes = tuple(names)
    lines = [line for line in exposition.splitlines() if line.startswith(prefixes) and containing in line]
    for family in text_string_to_metric_families("\n".join(lines)):
        yield from (s for s in family.samples if s.name in names and math.isfinite(s.value))


_USAGE, _CORES = "container_cpu_usage_seconds_total", "machine_cpu_cores"


def node_cores(exposition: str) -> float | None:
    return next((sample.value for sample in samples_in(exposition, [_CORES])), None)


class NodeLoad:
    """cAdvisor reads the node and each pod at times of their own, so a node's reading waits for theirs."""

    def __init__(self, namespace: str, prefix: str, pods: Collection[str] = ()) -> None:
        """The names of the Experiment's pods begin with `prefix`, or are among `pods`, which may change."""
        self._namespace, self._prefix, self._named = namespace, prefix, pods
        self._node: dict[float, float] = {}
        self._pods: defaultdict[str, dict[float, float]] = defaultdict(dict)
        """By cgroup."""
        self._last: tuple[float, float] | None = None
        self._counts: dict[Measure, float] = {"foreignCpuSeconds": 0.0, "idleCpuSeconds": 0.0}

    def read(self, exposition: str) -> list[tuple[float, Measure, float]]:
        """Unix time, measure and value of what is new."""
        cores = node_cores(exposition)
        for sample in samples_in(exposition, [_USAGE], containing='id="/"'):
            if sample.timestamp is not None and float(sample.timestamp) > (self._last or (0,))[0]:
                self._node[float(sample.timestamp)] = sample.value
        running = set()
        for sample in samples_in(exposition, [_USAGE], containing=f'namespace="{self._namespace}"'):
            labels, pod = sample.labels, sample.labels.get("pod", "")
            is_ours = labels.get("namespace") == self._namespace and (
                pod.startswith(self._prefix) or pod in self._named
            )
            if is_ours and is_whole_pod(labels) and sample.timestamp is not None:
                self._pods[cgroup := labels.get("id", pod)][float(sample.timestamp)] = sample.value
                running.add(cgroup)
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
        then, busy_then = self._last or (at, busy)
        own = sum(np.ptp(np.interp([then, at], list(pod), list(pod.values()))) for pod in self._pods.values())
        self._counts["foreignCpuSeconds"] += max(0.0, busy - busy_then - float(own))
        self._counts["idleCpuSeconds"] += max(0.0, cores * (at - then) - (busy - busy_then))
        self._last = at, busy
