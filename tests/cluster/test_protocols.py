"""Applications that are not ours, as pods: the real gabriel-server, and a service behind TLS and a token."""

import io
import subprocess
import tarfile
from functools import partial

import pytest

from tests.cluster.manifests import Results, container, experiment, own_backend, population, trace_set
from tests.cluster.support import cloudletbench, eventually
from tests.support import unavailable
from tests.transports import rig

pytestmark = pytest.mark.cluster

TOKEN = "hunter2-b81f"
# The lab cluster pulls no image, so the server is copied into a pod that waits for it.
RECEIVE = "import sys, tarfile; tarfile.open(fileobj=sys.stdin.buffer, mode='r|').extractall('/tmp')"
AWAIT_PEER = """
import os, sys, time
while not os.path.exists("/tmp/arrived"):
    time.sleep(0.1)
os.execv(sys.executable, [sys.executable, "/tmp/gabriel_peer.py", "serve", sys.argv[1]])
"""


def push_task(kubectl, namespace, tmp_path):
    rig.write_task(tmp_path / "task.trace")
    pushed = cloudletbench("trace", "push", tmp_path / "task.trace", "--namespace", namespace).stdout
    digest = pushed[pushed.index("sha256:") :][:71]
    kubectl.apply(trace_set(recording={"digest": digest}), population(link={"delay": "10ms"}))


def packed_peer():
    """What the backend image lacks."""
    if not (found := list(rig.PEERS.glob("lib/*/site-packages"))):
        unavailable("the real Gabriel server is not installed; run `make install`")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in ("gabriel_server", "websockets", "zmq", "pyzmq.libs"):
            archive.add(found[0] / name, name)
        archive.add(rig.HERE / "gabriel_peer.py", "gabriel_peer.py")
        archive.addfile(tarfile.TarInfo("arrived"))
    return packed.getvalue()


def test_the_real_gabriel_server_on_each_transport(kubectl, namespace, tmp_path):
    def running_backend(transport):
        selector = f"app.kubernetes.io/component=backend,cloudletbench.dev/experiment={transport}"
        return next(
            (p["metadata"]["name"] for p in kubectl.pods(selector) if p["status"]["phase"] == "Running"), None
        )

    push_task(kubectl, namespace, tmp_path)
    peer = packed_peer()
    # Its WebSocket server listens only on localhost.
    taps = {transport: transport == "websocket" for transport in rig.GABRIEL.values()}
    for transport, tap in taps.items():
        protocol = {"gabriel": {"transport": transport}, "feedback": rig.STEP_RULE}
        server = container("-c", AWAIT_PEER, f"{transport}=7000")
        kubectl.apply(experiment(transport, own_backend(server, protocol=protocol, tap=tap), shaping="model"))
    for transport in taps:
        pod = eventually(partial(running_backend, transport), what="the backend's start")
        copy = ["kubectl", f"--namespace={namespace}", "exec", "-i", pod, "--container=app", "--", "python"]
        subprocess.run([*copy, "-c", RECEIVE], input=peer, check=True, timeout=60)

    for transport, tap in taps.items():
        kubectl.finish(transport)
        [point] = Results(namespace, transport, tmp_path).summary["points"]
        rich = point["feedbackRich"]
        assert (point["users"]["finished"], point["frames"]["lost"], rich["count"]) == (1, 0, 2)
        assert rich["rttMs"]["mean"] > 40
        assert rich["processingMs"]["mean"] > 20 if tap else rich["processingMs"] is None


def test_https_with_a_token_and_an_authority_from_a_secret(kubectl, namespace, tmp_path):
    def from_secret(key):
        return {"secretKeyRef": {"name": "api", "key": key}}

    push_task(kubectl, namespace, tmp_path)
    certificate, key = rig.make_certificate(tmp_path)
    values = {"token": TOKEN, "tls.crt": certificate.read_text(), "tls.key": key.read_text()}
    kubectl.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "api"}, "stringData": values})
    service = container(
        *("-c", (rig.HERE / "applications.py").read_text(), "http", "/tls/tls.crt", "/tls/tls.key"),
        env=[
            {"name": "HOST", "value": "0.0.0.0"},
            {"name": "PORT", "value": "7000"},
            {"name": "EXPECTED", "valueFrom": from_secret("token")},
        ],
        volumeMounts=[{"name": "tls", "mountPath": "/tls"}],
    )
    protocol = {
        "http": {"headers": [{"name": "Authorization", "valueFrom": from_secret("token")}]},
        "tls": {"caFrom": from_secret("tls.crt")},
        "feedback": {"positive": [{"field": "task.built", "atLeast": 1}], **rig.STEP_RULE},
    }
    backend = own_backend(service, protocol=protocol)
    backend["template"]["spec"]["volumes"] = [{"name": "tls", "secret": {"secretName": "api"}}]
    kubectl.apply(experiment("secret", backend, shaping="model"))
    kubectl.finish("secret")

    results = Results(namespace, "secret", tmp_path)
    [point] = results.summary["points"]
    assert (point["users"]["finished"], point["frames"]["lost"]) == (1, 0)
    seen = kubectl("get", "experiments,events", "--output=yaml").stdout.encode()
    written = [path.read_bytes() for path in results.folder.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in text for text in [seen, *written])
