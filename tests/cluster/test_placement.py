"""Where pods go."""

import pytest

from tests.cluster.manifests import (
    Results,
    experiment,
    lego_server,
    own_backend,
    population,
    trace_set,
)
from tests.cluster.support import HOSTNAME, eventually

pytestmark = pytest.mark.cluster


@pytest.fixture
def nodes(cluster):
    """A plain node, and a tainted one that advertises two GPUs."""
    plain, gpu = cluster.nodes()

    def advertise(count):
        devices = {"nvidia.com/gpu": count}
        patch = {"status": {"capacity": devices, "allocatable": devices}}
        cluster.patch(f"node/{gpu}", patch, "--subresource=status")

    try:
        advertise("2")
        cluster("taint", "node", gpu, "nvidia.com/gpu=present:NoSchedule", "--overwrite")
        cluster("label", "node", gpu, "nvidia.com/gpu.product=Test-GPU", "--overwrite")
        yield plain, gpu
    finally:
        cluster("taint", "node", gpu, "nvidia.com/gpu-", check=False)
        cluster("label", "node", gpu, "nvidia.com/gpu.product-")
        advertise(None)


def test_two_pools_of_a_users_own_image(kubectl, namespace, nodes, tmp_path):
    plain, gpu = nodes
    near = {"name": "near", "nodeSelector": {HOSTNAME: plain}}
    far = {"name": "far", "gpu": {"count": 1}, "competingLoad": {"workers": 1, "utilization": "10%"}}
    backend = own_backend(lego_server(7000), instances="perUser", pools=[near, far])
    backend["template"]["metadata"] = {"labels": {"team": "vision"}}
    groups = [{"name": "inside", "pool": "near"}, {"name": "outside", "pool": "far", "weight": 2}]
    kubectl.apply(trace_set(), population(users=3, groups=groups), experiment("pools", backend))

    eventually(lambda: kubectl.status("experiment/pools").get("reason") == "Measuring", timeout=120)
    [load] = kubectl.pods("app.kubernetes.io/component=load")
    assert (load["spec"]["nodeName"], load["status"]["qosClass"]) == (gpu, "BestEffort")
    assert len(kubectl.pods("team=vision")) == 3
    kubectl.finish("pools")

    results = Results(namespace, "pools", tmp_path)
    placed = {instance["name"]: instance["node"] for instance in results.attempt("assignment")["instances"]}
    assert placed == {"near-0": plain, "far-0": gpu, "far-1": gpu}
    [point] = results.summary["points"]
    assert {pool["name"]: pool["users"]["finished"] for pool in point["pools"]} == {"near": 1, "far": 2}
    labels = {node["name"]: node["gpu"] for node in results.provenance["nodes"]}
    assert labels == {plain: {}, gpu: {"nvidia.com/gpu.product": "Test-GPU"}}


def test_a_node_for_each_user_of_a_backend_that_already_runs(kubectl, namespace, tmp_path):
    kubectl.apply(trace_set(), population(users=2, usersPerNode=1))
    kubectl.wait("traceset/short", "Ready")
    server = {
        "containers": [
            {**lego_server(7000), "readinessProbe": {"tcpSocket": {"port": 7000}, "periodSeconds": 1}}
        ]
    }
    kubectl.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": server})
    kubectl.wait("pod/server", "Ready")
    kubectl.apply(experiment("devices", {"endpoint": f"ws://{kubectl.status('pod/server')['podIP']}:7000"}))

    kubectl.finish("devices")

    [point] = Results(namespace, "devices", tmp_path).summary["points"]
    assert [node["users"]["started"] for node in point["nodes"]] == [1, 1]
