"""What a backend's protocol adds to pods: the tap beside the backend, and Secrets for the emulators."""

import itertools

from cloudletbench.plan.commands import tap_arguments
from cloudletbench.resources.backend import Backend
from cloudletbench_operator.pods import common
from cloudletbench_operator.pods.common import part_of
from cloudletbench_operator.settings import Object, Settings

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


def add_protocol(container: Object, backend: Backend) -> None:
    """The kubelet reads the Secrets. The operator never does."""
    protocol = backend.effective_protocol
    secrets = {secret.variable: secret for secret in protocol.secrets}
    container["env"] += [{"name": name, "valueFrom": secret.written()} for name, secret in secrets.items()]
    if protocol.custom and protocol.custom.image:
        container["image"] = protocol.custom.image
