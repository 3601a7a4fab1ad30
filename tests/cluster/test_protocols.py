"""Applications that are not ours, as pods: the real gabriel-server, and a service behind TLS and a token."""

import base64
import io
import subprocess
import tarfile
from functools import partial

import pytest

from tests.cluster.manifests import Results, container, experiment, own_backend, population, trace_set
from tests.cluster.support import cloudletbench, eventually, image
from tests.support import unavailable
from tests.transports import rig
from tests.transports.scanner import SERVICE, schema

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


WEBSOCKET = """
from aiohttp import web
async def frames(request):
    await (socket := web.WebSocketResponse()).prepare(request)
    async for message in socket:
        await socket.send_json({"bytes": len(message.data)})
    return socket
(application := web.Application()).router.add_get("/", frames)
web.run_app(application, host="127.0.0.1", port=7000)
"""
GRPC = """
import base64, sys, grpc
from concurrent.futures import ThreadPoolExecutor
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_reflection.v1alpha import reflection
pool, service = descriptor_pool.DescriptorPool(), sys.argv[1]
for file in descriptor_pb2.FileDescriptorSet.FromString(base64.b64decode(sys.argv[2])).file:
    pool.Add(file)
scan = {"Scan": grpc.unary_unary_rpc_method_handler(lambda request, context: b"")}
server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(service, scan)])
reflection.enable_server_reflection([service], server, pool)
server.add_insecure_port("127.0.0.1:7000")
server.start()
server.wait_for_termination()
"""


def test_plain_websocket_and_grpc_behind_taps(kubectl, namespace, tmp_path):
    def pool(name, *arguments, **settings):
        # The emulator's image has both libraries.
        server = container("-c", *arguments, image=image("emulator"))
        return {"name": name, **own_backend(server, protocol={name: settings}, tap=True)}

    described = base64.b64encode(schema().written).decode()
    pools = [
        pool("websocket", WEBSOCKET),
        pool("grpc", GRPC, SERVICE, described, method=f"{SERVICE}/Scan", imageField="image.content"),
    ]
    groups = [{"name": each["name"], "pool": each["name"]} for each in pools]
    plain = experiment("plain", shaping="model", duration="2s")
    plain["spec"]["backend"] = {"warmup": "0s", "pools": pools}
    users = population(users=2, groups=groups, model={"stream": {}}, link={"delay": "10ms"})
    kubectl.apply(trace_set(), users, plain)
    kubectl.finish("plain")

    [point] = Results(namespace, "plain", tmp_path).summary["points"]
    assert [each["name"] for each in point["applications"]] == ["websocket", "grpc"]
    for each in point["applications"]:
        assert each["frames"]["answered"] == each["frames"]["sent"] > 10
        assert each["feedbackPoor"]["uplinkMs"]["mean"] > 5
