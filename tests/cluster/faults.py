"""What tests do to the cluster. Whatever lasts is a context, which puts it right again."""

import json
from contextlib import contextmanager

import pytest

from tests.cluster.manifests import container
from tests.cluster.support import SYSTEM_NAMESPACE, Kubectl, eventually, execute, image
from tests.support import REPOSITORY

CLUSTER, RELEASE = Kubectl(), Kubectl(SYSTEM_NAMESPACE)

_FILL = """
import os, shutil, sys
usage = shutil.disk_usage("/data")
if usage.total > 4 << 30:
    sys.exit(3)
with open("/data/filler", "wb") as file:
    os.posix_fallocate(file.fileno(), 0, usage.free - int(sys.argv[1]))
"""


def _script(*arguments, **options):
    return execute(REPOSITORY / "hack" / "cluster.sh", *arguments, **options)


def kill(component):
    """SIGKILL for the operator or the store, which the kubelet starts again."""

    def killed():
        [pod] = RELEASE.pods(f"app.kubernetes.io/component={component}")
        identity = pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]
        # It fails while the status still shows the one that was killed before.
        return _script("kill-container", pod["spec"]["nodeName"], identity, check=False).returncode == 0

    eventually(killed, what=f"the kill of the {component}")


def restart_api_server():
    _script("kill-api-server")
    eventually(lambda: CLUSTER("get", "--raw=/readyz", check=False).returncode == 0, timeout=120)


@contextmanager
def without_power(node):
    try:
        _script("stop-node", node)
        yield
    finally:
        _script("start-node", node)


def reboot(node):
    with without_power(node):
        pass


def wait_for_node(node):
    def is_back():
        spec, ready = CLUSTER.get(f"node/{node}")["spec"], CLUSTER.condition(f"node/{node}", "Ready")
        return ready["status"] == "True" and not spec.get("taints")

    eventually(is_back, timeout=120, what=f"the return of {node}")


@contextmanager
def full_store(*, free):
    in_store = ("exec", "deployment/cloudletbench-store", "--")
    try:
        filled = RELEASE(*in_store, "python", "-c", _FILL, free, check=False)
        if filled.returncode == 3:
            pytest.skip("the store's volume is this machine's own disk, as under kind")
        assert filled.returncode == 0, filled.stderr
        yield
    finally:
        RELEASE(*in_store, "rm", "--force", "/data/filler")


@contextmanager
def evicted(kubectl, pod):
    """As `kubectl drain` does it. The pod stays in sight meanwhile, however slow the operator is to look."""
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    address = f"/api/v1/namespaces/{kubectl.namespace}/pods/{pod}/eviction"
    kubectl.patch(f"pod/{pod}", {"metadata": {"finalizers": ["example.test/hold"]}})
    try:
        kubectl("create", "--raw", address, "--filename=-", stdin=json.dumps(eviction))
        yield
    finally:
        kubectl.patch(f"pod/{pod}", {"metadata": {"finalizers": None}})


@contextmanager
def injecting_sidecars(kubectl):
    """Every pod of the namespace gets a first container that never ends by itself, and a native sidecar."""

    def sidecar(name, fields=""):
        return f"""Object.spec.containers{{
            name: "{name}", image: "{image("backend")}", {fields}
            command: ["sh", "-c", "trap exit TERM; echo not JSON; sleep 3600 & wait"]}}"""

    native = sidecar("agent", 'restartPolicy: "Always",')
    patch = f"""[
        JSONPatch{{op: "add", path: "/spec/containers/0", value: {sidecar("proxy")}}},
        JSONPatch{{op: "add", path: "/spec/initContainers", value: []}},
        JSONPatch{{op: "add", path: "/spec/initContainers/0", value: {native}}}]"""
    name = kubectl.namespace
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": name}}
    specs = {
        "MutatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        },
        "MutatingAdmissionPolicyBinding": {"policyName": name},
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "metadata": {"name": name}}
    trial = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "a"},
        "spec": {"containers": [container()]},
    }
    dry_run = ("create", "--dry-run=server", "--output=json", "--filename=-")
    try:
        CLUSTER.apply(*({**common, "kind": kind, "spec": spec} for kind, spec in specs.items()))
        eventually(lambda: '"proxy"' in kubectl(*dry_run, stdin=json.dumps(trial), check=False).stdout)
        yield
    finally:
        CLUSTER("delete", ",".join(specs), name, "--ignore-not-found")
