"""The pods that an attempt needs, and the assignment that tells its shards about them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial

from cloudletbench.plan.commands import serve_arguments
from cloudletbench.results.attempt import Assignment, Instance, RunningInstance
from cloudletbench_operator import names
from cloudletbench_operator.pods.backend import backend_pod, backend_port, listening, load_pod
from cloudletbench_operator.pods.common import EVERY_ADDRESS, METRICS_PORT
from cloudletbench_operator.pods.device import device_pod
from cloudletbench_operator.pods.emulator import Replay, emulator_pod
from cloudletbench_operator.pods.protocol import backend_url
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.pods.vision import vision_pod_spec
from cloudletbench_operator.reconcile import diagnosis
from cloudletbench_operator.reconcile.attempt import Attempt
from cloudletbench_operator.reconcile.nodes import amount
from cloudletbench_operator.settings import Object


def backend_pods(attempt: Attempt) -> dict[str, Object]:
    """By instance."""
    if attempt.backend.endpoint:
        return {}
    context, pools = attempt.context, {pool.name: pool for pool in attempt.backend.resolved_pools()}
    return {
        instance.name: backend_pod(
            context.owner,
            attempt.run,
            instance,
            pools[instance.pool],
            context.settings,
            _served_vision(attempt, instance),
        )
        for instance in attempt.placement.instances
    }


def _served_vision(attempt: Attempt, instance: Instance) -> Object | None:
    if attempt.backend.app != "vision":
        return None
    context, setup, run = attempt.context, attempt.stored.setup, attempt.run
    spec = vision_pod_spec(
        "backend",
        partial(
            serve_arguments,
            run,
            instance.name,
            seed=setup.spec.seed,
            host=EVERY_ADDRESS,
            port=backend_port(attempt.backend),
            metrics_port=METRICS_PORT,
        ),
        owner=context.owner,
        backend=attempt.backend,
        trace_set=setup.trace_sets[run.point.trace_set].spec,
        trace=attempt.trace,
        settings=context.settings,
    )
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
    context, pools = attempt.context, {pool.name: pool for pool in attempt.backend.resolved_pools()}
    pods = (
        load_pod(context.owner, attempt.run, pools[pool], node, context.settings)
        for pool, node in dict.fromkeys(places)
        if node
    )
    return [pod for pod in pods if pod]


def shard_pods(attempt: Attempt) -> list[Object]:
    """In the order of the shards."""
    stored, trace_set = attempt.stored, attempt.run.point.trace_set
    if attempt.on_device:
        context, spec = attempt.context, stored.setup.trace_sets[trace_set].spec
        return [device_pod(context.owner, attempt.run, spec, attempt.trace, context.settings)]
    recording = stored.setup.trace_sets[trace_set].spec.recording
    replay = Replay(
        run=attempt.run,
        digest=attempt.trace.digest,
        in_place=recording.claim if recording and trace_set in stored.in_place else None,
        netem=stored.provenance.shaping == "netem",
        resources=stored.setup.spec.emulator.resources,
    )
    users = Counter(seat.shard for seat in attempt.placement.seats)
    return [
        emulator_pod(attempt.context.owner, replay, shard, users[shard.index], attempt.context.settings)
        for shard in attempt.placement.shards
    ]


def assignment(attempt: Attempt, serving: Mapping[str, Pod]) -> Assignment:
    placement = attempt.placement
    return Assignment(
        experiment=attempt.context.owner.name,
        run=attempt.run,
        objective=attempt.stored.setup.spec.effective_objective,
        accuracy=attempt.stored.setup.spec.accuracy,
        shaping=attempt.stored.provenance.shaping,
        trace=attempt.trace,
        instances=[_running(attempt, instance, serving) for instance in placement.instances],
        shards=placement.shards,
        seats=placement.seats,
    )


def _running(attempt: Attempt, instance: Instance, serving: Mapping[str, Pod]) -> RunningInstance:
    backend = attempt.backend
    if backend.endpoint:
        return RunningInstance(name=instance.name, pool=instance.pool, url=backend.endpoint)
    pod = serving[instance.name]
    node = attempt.context.observed.nodes.get(pod.node or "") or {}
    limit = amount(pod.main.get("resources", {}).get("limits"), "cpu")
    # By its own address: a Service would add a hop, and hide which instance answered.
    return RunningInstance(
        name=instance.name,
        pool=instance.pool,
        url=backend_url(backend, pod.host or ""),
        node=pod.node,
        pod=pod.name,
        cores=limit or amount(node.get("status", {}).get("capacity"), "cpu"),
        metrics_url=f"http://{pod.host}:{METRICS_PORT}/metrics" if backend.app else None,
    )
