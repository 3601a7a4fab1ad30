"""What all of the operator's pods share, and the node, resources and GPUs that a pool gives its pods."""

from dataclasses import dataclass
from typing import Any, TypeVar

from cloudletbench.errors import InputError
from cloudletbench.plan.secrets import redacted_settings
from cloudletbench.resources.backend import Pool
from cloudletbench.resources.base import NodeChoice
from cloudletbench.resources.located import Claim
from cloudletbench.results.runs import Run
from cloudletbench.store.protocol import AUDIENCE, ExperimentKey
from cloudletbench_operator import names
from cloudletbench_operator.names import Owner
from cloudletbench_operator.settings import Object, Settings

METRICS_PORT = 9464
EVERY_ADDRESS = ""
"""As a server's host. 0.0.0.0 would leave out IPv6, and :: IPv4."""
HOSTNAME = "kubernetes.io/hostname"
TOKEN_FILE = "/var/run/secrets/cloudletbench/token"
CLAIM_ROOT = "/mnt/trace"

# A mesh's proxy would sit in the measured path, and carry frames around netem's filters.
_NO_INJECTION_LABELS = {
    "sidecar.istio.io/inject": "false",
    "istio.io/dataplane-mode": "none",
    "kuma.io/sidecar-injection": "disabled",
}
_NO_INJECTION_ANNOTATIONS = {
    "linkerd.io/inject": "disabled",
    "consul.hashicorp.com/connect-inject": "false",
}
# An autoscaler that packs nodes would cost a run.
_NO_CONSOLIDATION = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


@dataclass(frozen=True)
class Volume:
    name: str
    path: str
    source: Object
    read_only: bool = True


SCRATCH = Volume("tmp", "/tmp", {"emptyDir": {}}, read_only=False)
STORE_TOKEN = Volume(
    "store-token",
    TOKEN_FILE.removesuffix("/token"),
    {"projected": {"sources": [{"serviceAccountToken": {"audience": AUDIENCE, "path": "token"}}]}},
)


def store_volumes(claim: Claim | None = None) -> list[Volume]:
    """Of a container that talks to the store, and may read a trace from a claim."""
    if claim is None:
        return [SCRATCH, STORE_TOKEN]
    source = {"persistentVolumeClaim": {"claimName": claim.name, "readOnly": True}}
    return [SCRATCH, STORE_TOKEN, Volume("trace", CLAIM_ROOT, source)]


def container(
    name: str, image: str, arguments: list[str], settings: Settings, volumes: list[Volume]
) -> Object:
    """Runs `python` with the arguments, as the restricted Pod Security level allows."""
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": settings.images.pull_policy,
        "command": ["python"],
        "args": arguments,
        "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "volumeMounts": [{"name": v.name, "mountPath": v.path, "readOnly": v.read_only} for v in volumes],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def pod_spec(main: Object, settings: Settings, volumes: list[Volume]) -> Object:
    user = settings.run_as_user
    identity = {"runAsUser": user, "runAsGroup": user} if user else {}
    return {
        "containers": [main],
        "volumes": [{"name": volume.name, **volume.source} for volume in volumes],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 5,
        "imagePullSecrets": list(settings.images.pull_secrets),
        "securityContext": {"runAsNonRoot": True, **identity, "seccompProfile": {"type": "RuntimeDefault"}},
    }


def node_choice(choice: NodeChoice) -> Object:
    return choice.model_dump(include=set(NodeChoice.model_fields), exclude_none=True)


def results_url(owner: Owner, settings: Settings) -> str:
    return settings.store_url + ExperimentKey(owner.namespace, owner.uid).route


def run_environment(run: Run) -> list[Object]:
    """The credentials that a shard's stored assignment leaves out."""
    return [{"name": name, "value": value} for name, value in redacted_settings(run).items()]


def run_labels(run: Run) -> dict[str, str]:
    return {names.RUN: str(run.number), names.ATTEMPT: str(run.attempt)}


def pod_template(spec: Object, labels: dict[str, str], annotations: dict[str, str] | None = None) -> Object:
    """An injector may put its container first, so the one that counts is named in an annotation."""
    main = {names.MAIN_CONTAINER: spec["containers"][0]["name"]}
    return {
        "metadata": {
            "labels": {**_NO_INJECTION_LABELS, **labels},
            "annotations": {**_NO_INJECTION_ANNOTATIONS, **_NO_CONSOLIDATION, **(annotations or {}), **main},
        },
        "spec": spec,
    }


def owned_pod(owner: Owner, role: str, template: Object) -> Object:
    metadata = {**template["metadata"], **owner.child_metadata(owner.child_name(role))}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def run_pod(owner: Owner, run: Run, component: str, suffix: object, template: Object) -> Object:
    prefix = f"r{run.number}" if run.attempt == 1 else f"r{run.number}a{run.attempt}"
    template["metadata"]["labels"] |= {**owner.labels(component), **run_labels(run)}
    return owned_pod(owner, f"{prefix}-{component}-{suffix}", template)


T = TypeVar("T", list[Any], dict[str, Any])


def apply_pool(spec: Object, main: Object, pool: Pool) -> None:
    tolerations = [*part_of(spec, "tolerations", []), *(pool.tolerations or ())]
    if pool.node_selector:
        spec["nodeSelector"] = {**part_of(spec, "nodeSelector", {}), **pool.node_selector}
    if pool.affinity:
        spec["affinity"] = pool.affinity
    if pool.runtime_class_name:
        spec["runtimeClassName"] = pool.runtime_class_name
    if pool.resources:
        main["resources"] = pool.resources.written()
    if gpu := pool.gpu:
        resources = part_of(main, "resources", {})
        devices = {gpu.resource: gpu.count}
        both = {key: {**part_of(resources, key, {}), **devices} for key in ("requests", "limits")}
        main["resources"] = {**resources, **both}
        # Nodes that offer slices or MIG instances are still tainted with the whole device's name.
        taints = [gpu.resource, *(["nvidia.com/gpu"] if gpu.resource.startswith("nvidia.com/") else [])]
        tolerations += [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in taints]
    if tolerations:
        spec["tolerations"] = distinct(tolerations)


def part_of(parent: Object, key: str, empty: T) -> T:
    value = parent.get(key)
    if value is None:
        return empty
    if not isinstance(value, type(empty)):
        shape = "a list" if isinstance(empty, list) else "a mapping"
        raise InputError(f"in backend.template, {key} must be {shape}")
    return value


def distinct(items: list[Any]) -> list[Any]:
    return [item for index, item in enumerate(items) if item not in items[:index]]
