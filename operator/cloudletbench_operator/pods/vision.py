"""The pods that run the vision image: the one that adapts on the device, and a served backend's spec."""

from collections.abc import Callable

from cloudletbench.plan.commands import VISION_MODULE, VisionInputs, adapt_arguments
from cloudletbench.plan.policy import FLUSH_SECONDS
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.runs import Point, Run
from cloudletbench.store.protocol import trace_route
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.pods.common import apply_pool
from cloudletbench_operator.settings import Object, Settings

DEVICE = "device"
Command = Callable[[VisionInputs], list[str]]
_DEFAULT_RESOURCES = {"requests": {"cpu": "500m", "memory": "512Mi"}}


def vision_pod_spec(
    owner: Owner,
    point: Point,
    trace_set: TraceSetSpec,
    trace: TraceInfo,
    settings: Settings,
    command: Command,
) -> Object:
    """One container, with its image, the store's token, the domains' claim and a metrics port."""
    backend, name = point.backend, DEVICE if point.on_device else "backend"
    claim = trace_set.claim if trace.domains and trace.domains.in_place else None
    inputs = VisionInputs(
        results=common.results_url(owner, settings),
        trace=settings.store_url + trace_route(owner.namespace, trace.digest),
        token_file=common.TOKEN_FILE,
        claim_root=common.CLAIM_ROOT if claim else None,
    )
    volumes = common.store_volumes(claim)
    image = (backend.vision and backend.vision.image) or settings.images.vision
    arguments = ["-m", VISION_MODULE, *command(inputs)]
    main = common.container(name, image, arguments, settings, volumes)
    main["ports"] = [{"name": "metrics", "containerPort": common.METRICS_PORT}]
    main["resources"] = _DEFAULT_RESOURCES
    return common.pod_spec(main, settings, volumes)


def device_pod(
    owner: Owner, run: Run, trace_set: TraceSetSpec, trace: TraceInfo, settings: Settings
) -> Object:
    backend = run.point.backend
    metrics = ["--metrics-port", str(common.METRICS_PORT)]
    spec = vision_pod_spec(
        owner, run.point, trace_set, trace, settings, lambda inputs: adapt_arguments(run, inputs) + metrics
    )
    spec["containers"][0]["env"] += common.run_environment(run)
    spec["terminationGracePeriodSeconds"] = FLUSH_SECONDS
    spec["imagePullSecrets"] = common.distinct(
        [*spec["imagePullSecrets"], *(backend.image_pull_secrets or ())]
    )
    (pool,) = backend.resolved_pools()
    apply_pool(spec, spec["containers"][0], pool)
    template = common.pod_template(spec, {names.POOL: pool.name, names.SHARD: str(DEVICE_SHARD)})
    return common.run_pod(owner, run, DEVICE, 0, template)
