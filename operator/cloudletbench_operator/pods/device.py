"""The pod that adapts a model on the device, domain by domain."""

from cloudletbench.plan.commands import adapt_arguments
from cloudletbench.plan.policy import FLUSH_SECONDS
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results.attempt import DEVICE_SHARD
from cloudletbench.results.runs import Run
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.pods.common import apply_pool
from cloudletbench_operator.pods.vision import DEVICE, vision_pod_spec
from cloudletbench_operator.settings import Object, Settings


def device_pod(
    owner: Owner, run: Run, trace_set: TraceSetSpec, trace: TraceInfo, settings: Settings
) -> Object:
    backend = run.point.backend
    metrics = ["--metrics-port", str(common.METRICS_PORT)]
    spec = vision_pod_spec(
        owner, run, trace_set, trace, settings, lambda inputs: adapt_arguments(run, inputs) + metrics
    )
    spec["containers"][0]["env"] += common.run_environment(run)
    spec["terminationGracePeriodSeconds"] = FLUSH_SECONDS
    spec["imagePullSecrets"] = common.distinct(
        [*spec["imagePullSecrets"], *(backend.image_pull_secrets or ())]
    )
    (pool,) = backend.resolved_pools()
    apply_pool(spec, spec["containers"][0], pool)
    labels = {**owner.labels(DEVICE), **common.run_labels(run)}
    labels |= {names.POOL: pool.name, names.SHARD: str(DEVICE_SHARD)}
    return common.owned_pod(owner, f"{common.run_prefix(run)}-{DEVICE}-0", common.pod_template(spec, labels))
