"""Backend pods, from a built-in application or the user's template, their tap, and competing load."""

import copy
import itertools

from cloudletbench.plan.commands import backend_arguments, load_arguments, server_arguments, tap_arguments
from cloudletbench.resources.backend import Backend, Pool
from cloudletbench.results.attempt import Instance
from cloudletbench.results.runs import Run
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods import common
from cloudletbench_operator.pods.common import apply_pool, distinct, part_of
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
    backend = run.point.backend.of(pool.name)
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
    pod = common.pod_template(spec, {**labels, names.POOL: pool.name}, {**annotations, **ours})
    return common.run_pod(owner, run, "backend", instance.name, pod)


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
    template = run.point.backend.of(pool.name).template
    own = [*(part_of(template["spec"], "tolerations", []) if template else ()), *(pool.tolerations or ())]
    spec["tolerations"] = [{"operator": "Exists", "effect": "NoSchedule"}, *own]
    pod = common.pod_template(spec, {names.POOL: pool.name})
    return common.run_pod(owner, run, "load", f"{pool.name}-{node}", pod)


def _built_in(backend: Backend, settings: Settings) -> Object:
    server = pod_server_arguments(BUILT_IN_PORT)
    arguments = ["-m", "cloudletbench_backends", *backend_arguments(backend, server)]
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


TAP = "cloudletbench-tap"
BUILT_IN_PORT = 9099

_FIRST_TAP_PORT = 15900
_TAP_REQUESTS = {"cpu": "100m", "memory": "128Mi"}
_TAP_LIMITS = {"cpu": "500m", "memory": "256Mi"}


def application_ports(backend: Backend) -> list[int]:
    legacy = backend.effective_protocol.legacy_gabriel
    return [backend.port or BUILT_IN_PORT, *([legacy.results_port] if legacy else [])]


def reached_ports(backend: Backend) -> list[int]:
    """Those that users connect to."""
    own = application_ports(backend)
    free = (port for port in itertools.count(_FIRST_TAP_PORT) if port not in own)
    return [next(free) for _ in own] if backend.tap else own


def backend_url(backend: Backend, host: str) -> str:
    return backend.effective_protocol.url(host, *reached_ports(backend))


def add_tap(spec: Object, backend: Backend, settings: Settings) -> None:
    """As a sidecar, which ends with the application."""
    arguments = tap_arguments(backend, host=None, ports=reached_ports(backend), to=application_ports(backend))
    tap = common.container(TAP, settings.images.backend, ["-m", *arguments], settings, [])
    # The pod's own security context is the user's.
    tap["securityContext"] |= common.pod_spec(tap, settings, [])["securityContext"]
    # Without limits it would cost a Guaranteed pod its class, and with that its pinned cores.
    is_limited = "cpu" in part_of(part_of(spec["containers"][0], "resources", {}), "limits", {})
    tap["resources"] = {"limits": _TAP_LIMITS} if is_limited else {"requests": _TAP_REQUESTS}
    spec["initContainers"] = [*part_of(spec, "initContainers", []), {**tap, "restartPolicy": "Always"}]
