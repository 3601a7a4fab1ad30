"""A Deployment that is not ours, observed while it is scaled."""

import pytest

from tests.cluster.manifests import Results, container, experiment, population, trace_set
from tests.cluster.support import Kubectl

pytestmark = pytest.mark.cluster

LABELS = {"app": "detector"}
LIMIT = 0.2
# Its child always wants a whole core, so each pod uses exactly its limit.
SERVICE = """
import os, signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Service(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\n{}")

if os.fork() == 0:
    while True:
        pass
signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
ThreadingHTTPServer(("", 7000), Service).serve_forever()
"""


def deploy(kubectl):
    app = container(
        *("-c", SERVICE),
        resources={"limits": {"cpu": str(LIMIT)}},
        readinessProbe={"tcpSocket": {"port": 7000}, "periodSeconds": 1},
    )
    template = {"metadata": {"labels": LABELS}, "spec": {"containers": [app]}}
    spec = {"selector": {"matchLabels": LABELS}, "template": template}
    kubectl.apply(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "detector"}, "spec": spec}
    )
    kubectl("expose", "deployment/detector", "--port=7000")


def observing(name, namespace, selector):
    backend = {"endpoint": f"http://detector.{namespace}:7000/", "observe": {"selector": selector}}
    return experiment(name, backend, duration="45s", shaping="none")


def test_a_deployment_is_followed_as_it_scales_and_is_left_alone(
    kubectl, namespace, make_namespace, tmp_path
):
    elsewhere = Kubectl(make_namespace())
    deploy(kubectl)
    for each in (kubectl, elsewhere):
        each.apply(trace_set(), population(model={"stream": {}}))
    kubectl.apply(observing("scaled", namespace, LABELS))
    statuses = kubectl.statuses("experiment/scaled", timeout=120, what="the load's start")
    next(status for status in statuses if status.get("current", {}).get("stage") == "Measuring")
    [first] = kubectl.pods("app=detector")

    kubectl("scale", "deployment/detector", "--replicas=2")
    # Neither our own pods nor those of another namespace can be observed.
    kubectl.apply(observing("ours", namespace, {"app.kubernetes.io/component": "emulator"}))
    elsewhere.apply(observing("theirs", namespace, LABELS))
    kubectl("rollout", "status", "deployment/detector", "--timeout=60s")
    kubectl("exec", first["metadata"]["name"], "--", "sh", "-c", "kill 1", check=False)
    for each, name in ((kubectl, "ours"), (elsewhere, "theirs")):
        status = each.finish(name, phase="Failed")
        assert (status["reason"], status["runs"]["completed"]) == ("NothingToObserve", 0)
        assert f"no pod in namespace {each.namespace} has the labels" in status["message"]
    kubectl.finish("scaled")

    [point] = Results(namespace, "scaled", tmp_path).summary["points"]
    [pool] = point["pools"]
    replicas, used = pool["replicas"], pool["resources"]
    assert (replicas["min"], replicas["max"], replicas["restarts"]) == (1, 2, 1)
    assert 1.3 < replicas["mean"] <= 2
    assert used["cpuCores"]["mean"] == pytest.approx(LIMIT * replicas["mean"], rel=0.3)
    assert used["cpuShare"] == pytest.approx(1, abs=0.2)
    # It is held back whenever it neither runs nor waits for a core.
    assert 0.5 < used["throttledShare"] < 0.95
    assert 5e6 < used["memoryBytes"]["mean"] < 2e8
    assert (used["gpuUtilization"], "DCGM" in pool["unavailable"]["resources.gpuUtilization"]) == (None, True)

    kubectl("delete", "experiments", "--all", "--cascade=foreground")
    pods = {pod["metadata"]["uid"]: pod for pod in kubectl.pods("app=detector")}
    assert pool["nodes"] == sorted({pod["spec"]["nodeName"] for pod in pods.values()})
    kept = pods[first["metadata"]["uid"]]["metadata"]
    assert kept == first["metadata"] | {"resourceVersion": kept["resourceVersion"]}
    deployment = kubectl.get("deployment/detector")
    assert (deployment["metadata"]["generation"], deployment["status"]["readyReplicas"]) == (2, 2)
