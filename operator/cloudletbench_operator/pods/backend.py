"""Backend pods, from a built-in application or the user's template, and the load that competes with them."""

import copy

from cloudletbench.plan.commands import backend_arguments, load_arguments, server_arguments
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.results.attempt import Instance
from cloudletbench.results.runs import Run
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.pods.common import apply_pool, distinct, part_of
from cloudletbench_operator.pods.protocol import BUILT_IN_PORT, add_tap, reached_ports
from cloudletbench_operator.settings import Object, Settings

# Any request lifts a backend above the best-effort class, in which the competing load runs.
_DEFAULT_RESOURCES = {"requests": {"cpu": "100m", "memory": "128Mi"}}


def backend_port(backend: Backend) -> int:
    return reached_ports(backend)[0]


def backend_pod(
    owner: Owner, run: Run, instance: Instance, pool: Pool, settings: Settings, built_in: Object | None = None
) -> Object:
    """`built_in` is a pod spec to take in place of the backend image's.

    Raises InputError for a template that is not shaped like one.
    """
    backend = run.point.backend
    template = copy.deepcopy(backend.template or {"spec": built_in or _built_in(backend, settings)})
    spec, metadata = template["spec"], part_of(template, "metadata", {})
    main = spec["containers"][0]
    main.setdefault("name", "backend")
    # A restart in place would hide a crash.
    spec["restartPolicy"] = "Never"
    spec.setdefault("terminationGracePeriodSeconds", 5)
    secrets = [*part_of(spec, "imagePullSecrets", []), *(backend.image_pull_secrets or ())]
    spec["imagePullSecrets"] = distinct([*secrets, *settings.images.pull_secrets])
    if not main.get("startupProbe") and not main.get("readinessProbe"):
        main["startupProbe"] = _startup_probe({"tcpSocket": {"port": backend_port(backend)}})
    apply_pool(spec, main, pool)
    if backend.tap:
        add_tap(spec, backend, settings)
    labels, annotations = part_of(metadata, "labels", {}), part_of(metadata, "annotations", {})
    ours = {names.INSTANCE: instance.name, names.SETTINGS_HASH: names.short_hash(spec, labels, annotations)}
    if not main.get("terminationMessagePolicy"):
        # Nothing but its log says that an image is for another processor.
        main["terminationMessagePolicy"] = "FallbackToLogsOnError"
        ours[names.PRIVATE_LOG] = main["name"]
    labels = {**labels, **owner.labels("backend"), **common.run_labels(run), names.POOL: pool.name}
    role = f"{common.run_prefix(run)}-backend-{instance.name}"
    return common.owned_pod(owner, role, common.pod_template(spec, labels, {**annotations, **ours}))


def load_pod(owner: Owner, run: Run, pool: Pool, node: str, settings: Settings) -> Object | None:
    """It asks for no resources, which makes it best-effort. None where the pool has no load."""
    load = pool.competing_load
    if load is None or load.workers == 0:
        return None
    arguments = ["-m", "cloudletbench_backends", *load_arguments(load)]
    main = common.container("load", settings.images.backend, arguments, settings, [common.SCRATCH])
    spec = common.pod_spec(main, settings, [common.SCRATCH])
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_node]}}
    spec["affinity"] = {"nodeAffinity": required}
    # It may go only where a backend already is, whatever let that in.
    spec["tolerations"] = [{"operator": "Exists", "effect": "NoSchedule"}, *_tolerations(run, pool)]
    labels = {**owner.labels("load"), **common.run_labels(run), names.POOL: pool.name}
    role = f"{common.run_prefix(run)}-load-{pool.name}-{node}"
    return common.owned_pod(owner, role, common.pod_template(spec, labels))


def _tolerations(run: Run, pool: Pool) -> list[Object]:
    template = run.point.backend.template
    return [*(part_of(template["spec"], "tolerations", []) if template else ()), *(pool.tolerations or ())]


def _built_in(backend: Backend, settings: Settings) -> Object:
    arguments = [
        "-m",
        "cloudletbench_backends",
        *backend_arguments(backend, pod_server_arguments(BUILT_IN_PORT)),
    ]
    main = common.container("backend", settings.images.backend, arguments, settings, [common.SCRATCH])
    main["resources"] = _DEFAULT_RESOURCES
    return listening(common.pod_spec(main, settings, [common.SCRATCH]))


def pod_server_arguments(port: int) -> list[str]:
    return server_arguments(common.EVERY_ADDRESS, port, common.METRICS_PORT)


def listening(spec: Object) -> Object:
    """With the ports and the probe of a built-in application."""
    main = spec["containers"][0]
    main["ports"] = [
        {"name": "app", "containerPort": BUILT_IN_PORT},
        {"name": "metrics", "containerPort": common.METRICS_PORT},
    ]
    main["startupProbe"] = _startup_probe({"httpGet": {"path": "/healthz", "port": "app"}})
    return spec


def _startup_probe(handler: Object) -> Object:
    """It stops once it succeeds, so it adds nothing to a run. It never gives up: startupTimeout does."""
    return {**handler, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 1_000_000}
