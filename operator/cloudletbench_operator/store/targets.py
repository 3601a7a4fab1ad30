"""The pods whose resource use an attempt records, by node. Observed ones come and go while it runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from cloudletbench.results.attempt import Assignment
from cloudletbench.results.observed import ObservedPod
from cloudletbench.results.samples import Measure, Reading
from cloudletbench_operator.pods.selection import SelectedPod
from cloudletbench_operator.store.measures import NETWORK, OF_BACKEND


@dataclass(frozen=True)
class Target:
    name: str
    """The `instance` of its readings."""
    pod: str
    has_gpu: bool
    not_from_kubelet: frozenset[Measure]
    is_observed: bool = False


@dataclass
class Targets:
    _by_instance: dict[str, list[tuple[str, Target]]] = field(default_factory=dict)
    """Each with its node."""

    @classmethod
    def started_for(cls, assignment: Assignment) -> "Targets":
        gpu_pools, targets = assignment.run.point.backend.pools_with_gpus(), cls()
        for instance in assignment.instances:
            if instance.node and instance.pod:
                told = frozenset(OF_BACKEND.values() if instance.metrics_url else ())
                target = Target(instance.name, instance.pod, instance.pool in gpu_pools, told)
                targets._by_instance[instance.name] = [(instance.node, target)]
        return targets

    def follow(self, instance: str, pods: Iterable[SelectedPod], at: float) -> list[Reading]:
        """Takes the pods that are now behind an endpoint, and gives what the API server says of them.

        A pod has a row at each look for as long as it runs, so nothing is lost when the store restarts.
        """
        running = {str(ObservedPod(instance, str(pod.node), pod.name)): pod for pod in pods if pod.runs}
        self._by_instance[instance] = [(str(pod.node), _observed(name, pod)) for name, pod in running.items()]
        readings = [Reading(at, instance, "readyReplicas", sum(pod.is_ready for pod in running.values()))]
        for name, pod in running.items():
            readings += [
                Reading(at, name, "ready", pod.is_ready),
                Reading(at, name, "restarts", pod.restarts),
            ]
            if limit := pod.cpu_limit:
                readings.append(Reading(at, name, "cpuLimitCores", limit))
        return readings

    def by_node(self) -> dict[str, list[Target]]:
        """A pod that two pools select is there twice."""
        found = defaultdict(list)
        for placed in self._by_instance.values():
            for node, target in placed:
                found[node].append(target)
        return dict(found)


def _observed(name: str, pod: SelectedPod) -> Target:
    # On the host's network, the kubelet gives the whole node's traffic as the pod's.
    return Target(name, pod.name, pod.has_gpu, frozenset(() if pod.has_own_network else NETWORK), True)
