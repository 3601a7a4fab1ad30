"""One attempt at a run: the pods that it needs, those that it has, and its assignment."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cloudletbench.plan.applications import point_of_pool
from cloudletbench.plan.commands import VisionInputs, serve_arguments
from cloudletbench.plan.placement import Placement, place_run
from cloudletbench.plan.reasons import Cause
from cloudletbench.plan.schedule import describe_parameters, describe_run
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.resources.quantities import parse_quantity
from cloudletbench.resources.status import CurrentRun, Interruption, Stage
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.attempt import (
    DEVICE_SHARD,
    Assignment,
    AttemptState,
    Instance,
    Node,
    RunningInstance,
    timestamp,
)
from cloudletbench.results.runs import Point, Run
from cloudletbench_operator import names
from cloudletbench_operator.pods.backend import (
    backend_pod,
    backend_port,
    backend_url,
    listening,
    load_pod,
    pod_server_arguments,
)
from cloudletbench_operator.pods.common import METRICS_PORT
from cloudletbench_operator.pods.emulator import Replay, Source, emulator_pod
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.pods.vision import DEVICE, device_pod, vision_pod_spec
from cloudletbench_operator.reconcile import diagnosis
from cloudletbench_operator.reconcile.conditions import shortened
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.decision import Stored
from cloudletbench_operator.settings import Object


@dataclass(frozen=True)
class Attempt:
    context: Context
    stored: Stored
    run: Run

    @cached_property
    def state(self) -> AttemptState:
        return self.stored.state.attempt_of(self.run)

    @cached_property
    def placement(self) -> Placement:
        return place_run(self.stored.setup, self.run.point, self.stored.provenance)

    @property
    def backend(self) -> Backend:
        return self.run.point.backend

    @cached_property
    def pools(self) -> dict[str, Pool]:
        return {pool.name: pool for pool in self.backend.resolved_pools()}

    @property
    def traces(self) -> dict[str, TraceInfo]:
        return self.stored.provenance.traces

    def trace_of(self, point: Point) -> tuple[TraceSetSpec, TraceInfo]:
        return self.stored.setup.trace_sets[point.trace_set].spec, self.traces[point.trace_set]

    @cached_property
    def pods(self) -> list[Pod]:
        """Those started for it, and the backends that it took over from an earlier run."""
        assigned = {instance.pod for instance in self.state.instances}
        return [pod for pod in self.context.observed.pods if pod.belongs_to(self.run) or pod.name in assigned]

    def pods_of(self, component: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.component == component]

    @property
    def on_device(self) -> bool:
        return self.run.point.on_device

    @property
    def shard_pods(self) -> list[Pod]:
        return self.pods_of(DEVICE if self.on_device else "emulator")

    @property
    def users(self) -> int:
        return len(self.placement.seats)

    @property
    def current(self) -> CurrentRun | None:
        """What the status says of it."""
        current = self.context.status.current
        is_ours = current and (current.run, current.attempt) == (self.run.number, self.run.attempt)
        return current if is_ours else None

    def seconds_in(self, stage: Stage) -> float:
        current = self.current
        return self.context.since(current.since) if current and current.stage == stage else 0.0

    def at(self, stage: Stage, interruption: Interruption | None = None) -> Context:
        point, before = self.run.point, self.current
        current = CurrentRun(
            run=self.run.number,
            attempt=self.run.attempt,
            point=shortened(point.name or describe_parameters(point)),
            users=self.users,
            stage=stage,
            since=before.since if before and before.stage == stage else timestamp(self.context.now),
            interruption=interruption,
        )
        return self.context.with_status(current=current)

    def cause(self, reason: str, message: str) -> Cause:
        return Cause(reason, f"{describe_run(self.run, self.stored.planned_runs)}: {message}")


def backend_pods(attempt: Attempt) -> dict[str, Object]:
    """By instance."""
    owner, settings = attempt.context.owner, attempt.context.settings
    return {
        i.name: backend_pod(
            owner, attempt.run, i, attempt.pools[i.pool], settings, _served_vision(attempt, i)
        )
        for i in attempt.placement.instances
        if not attempt.backend.of(i.pool).endpoint
    }


def _served_vision(attempt: Attempt, instance: Instance) -> Object | None:
    if attempt.backend.of(instance.pool).app != "vision":
        return None
    point = point_of_pool(attempt.run.point, instance.pool)
    context, run, seed = attempt.context, attempt.run, attempt.stored.setup.spec.seed

    def command(inputs: VisionInputs) -> list[str]:
        server = pod_server_arguments(backend_port(point.backend))
        return serve_arguments(run, instance, inputs, seed=seed) + server

    spec = vision_pod_spec(context.owner, point, *attempt.trace_of(point), context.settings, command)
    return listening(spec)


def serving_pods(attempt: Attempt, wanted: Mapping[str, Object]) -> dict[str, Pod]:
    """By instance: the pod that was started for it, or one that `restart: onChange` keeps."""
    verdicts = attempt.stored.state.verdicts
    # A backend that lost frames may hang, or still be working off the last run.
    went_well = bool(verdicts) and verdicts[-1].outcome == "completed" and not verdicts[-1].tally("lost").bad
    may_keep = attempt.backend.restart == "onChange" and went_well
    serving: dict[str, Pod] = {}
    for pod in attempt.context.observed.pods:
        instance = pod.annotation(names.INSTANCE)
        if instance is None or instance not in wanted or pod.gone_by is not None:
            continue
        settings_hash = wanted[instance]["metadata"]["annotations"][names.SETTINGS_HASH]
        is_fit = pod.ready and not diagnosis.disturbance(pod, attempt.context.observed.nodes)
        if pod.belongs_to(attempt.run):
            serving[instance] = pod
        elif may_keep and is_fit and pod.annotation(names.SETTINGS_HASH) == settings_hash:
            serving.setdefault(instance, pod)
    return serving


def load_pods(attempt: Attempt, places: Iterable[tuple[str, str | None]]) -> list[Object]:
    """`places` has the pool and the node of each instance."""
    owner, settings = attempt.context.owner, attempt.context.settings
    distinct = ((attempt.pools[pool], node) for pool, node in dict.fromkeys(places) if node)
    pods = (load_pod(owner, attempt.run, pool, node, settings) for pool, node in distinct)
    return [pod for pod in pods if pod]


def shard_pods(attempt: Attempt) -> dict[int, Object]:
    """By the index of their first shard."""
    stored, owner, settings = attempt.stored, attempt.context.owner, attempt.context.settings
    if attempt.on_device:
        return {DEVICE_SHARD: device_pod(owner, attempt.run, *attempt.trace_of(attempt.run.point), settings)}
    claims = {name: each.spec.recording for name, each in stored.setup.trace_sets.items()}
    replay = Replay(
        run=attempt.run,
        sources={
            name: Source(attempt.traces[name].digest, own.claim if own and name in stored.in_place else None)
            for name, own in claims.items()
        },
        netem=stored.provenance.shaping == "netem",
        resources=stored.setup.spec.emulator.resources,
    )
    cores = attempt.placement.cores
    return {
        index: emulator_pod(owner, replay, shards, sum(cores[shard.index] for shard in shards), settings)
        for index, shards in attempt.placement.emulators.items()
    }


def assignment(attempt: Attempt, serving: Mapping[str, Pod]) -> Assignment:
    stored, placement = attempt.stored, attempt.placement
    instances = [_running(attempt, instance, serving) for instance in placement.instances]
    return placement.assignment(
        stored.setup, attempt.run, attempt.traces, stored.provenance.shaping, instances
    )


def _running(attempt: Attempt, instance: Instance, serving: Mapping[str, Pod]) -> RunningInstance:
    backend = attempt.backend.of(instance.pool)
    if backend.endpoint:
        return RunningInstance(name=instance.name, pool=instance.pool, url=backend.endpoint)
    pod = serving[instance.name]
    node = attempt.context.observed.nodes.get(pod.node or "") or {}
    limit = amount(pod.main.get("resources", {}).get("limits"), "cpu")
    node_cores = amount(node.get("status", {}).get("capacity"), "cpu")
    # By its own address: a Service would add a hop, and hide which instance answered.
    return RunningInstance(
        name=instance.name,
        pool=instance.pool,
        url=backend_url(backend, pod.host or ""),
        node=pod.node,
        pod=pod.name,
        cores=limit or node_cores,
        node_cores=node_cores,
        metrics_url=f"http://{pod.host}:{METRICS_PORT}/metrics" if backend.app else None,
    )


_GPU_LABELS = (
    "nvidia.com/gpu.product",
    "nvidia.com/gpu.count",
    "nvidia.com/gpu.memory",
    "nvidia.com/gpu.replicas",
    "nvidia.com/gpu.sharing-strategy",
    "nvidia.com/mig.strategy",
    "nvidia.com/cuda.driver-version.full",
    "cloud.google.com/gke-accelerator",
)


def amount(resources: Object | None, name: str) -> float | None:
    with suppress(KeyError, ValueError):
        return parse_quantity((resources or {})[name]) or None
    return None


def describe_node(node: Object) -> Node:
    status, labels = node.get("status", {}), node["metadata"].get("labels", {})
    system = status.get("nodeInfo", {})
    memory = amount(status.get("capacity"), "memory")
    return Node(
        name=node["metadata"]["name"],
        os=system.get("osImage"),
        architecture=system.get("architecture"),
        kernel=system.get("kernelVersion"),
        cores=amount(status.get("capacity"), "cpu"),
        memory_bytes=int(memory) if memory else None,
        gpu={label: labels[label] for label in _GPU_LABELS if label in labels},
    )
