"""Where a TraceSet's frames come from, and what waits for them."""

import json

import pytest

from tests.cluster.manifests import SHORT_TASK, container, experiment, population, trace_set
from tests.cluster.support import eventually

pytestmark = pytest.mark.cluster

# Leaves the short task on the claim, prints its checksum, and serves it.
_SERVER = f"""
import hashlib, http.server, os, pathlib
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.traces.sources import materialise
path, _ = materialise(TraceSetSpec.parse({json.dumps({"rendered": SHORT_TASK})}), cache=pathlib.Path("/tmp"))
os.chdir("/data")
pathlib.Path("short.trace").write_bytes(path.read_bytes())
print(hashlib.sha256(path.read_bytes()).hexdigest(), flush=True)
http.server.HTTPServer(("", 8000), http.server.SimpleHTTPRequestHandler).serve_forever()
"""


def serve_a_trace(kubectl):
    """Returns the file's URL and checksum."""
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Mi"}}}
    server = container(
        "-c",
        _SERVER,
        volumeMounts=[{"name": "data", "mountPath": "/data"}],
        startupProbe={"tcpSocket": {"port": 8000}, "periodSeconds": 1, "failureThreshold": 120},
    )
    pod = {
        "containers": [server],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "terminationGracePeriodSeconds": 0,
    }
    kubectl.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": pod},
    )
    kubectl.wait("pod/server", "Ready")
    address = kubectl.status("pod/server")["podIP"]
    return f"http://{address}:8000/short.trace", kubectl("logs", "server").stdout.split()[0]


def not_ready(kubectl, name, reason):
    def look():
        ready = kubectl.condition(f"traceset/{name}", "Ready")
        return ready.get("reason") == reason and ready["status"] == "False" and ready["message"]

    return eventually(look, what=f"{reason} for {name}")


def test_every_source_gives_the_same_trace_or_says_why_not(kubectl):
    kubectl.apply(trace_set("rendered"))
    url, checksum = serve_a_trace(kubectl)
    kubectl.apply(
        trace_set("url", recording={"url": url, "sha256": checksum}),
        trace_set("claim", recording={"claim": {"name": "data", "path": "short.trace"}}),
        trace_set("tampered", recording={"url": url, "sha256": "0" * 64}),
        trace_set("path", recording={"path": "traces/mine"}),
        trace_set("unknown", recording={"digest": "sha256:" + "0" * 64}),
    )
    for name in ("rendered", "url", "claim"):
        kubectl.wait(f"traceset/{name}", "Ready")
    rendered, *others = (kubectl.status(f"traceset/{name}") for name in ("rendered", "url", "claim"))
    for status in others:
        assert [status[k] for k in ("digest", "steps", "frames")] == [
            rendered[k] for k in ("digest", "steps", "frames")
        ]
    assert checksum in not_ready(kubectl, "tampered", "IngestFailed")
    assert "trace push" in not_ready(kubectl, "path", "PathNotOnCluster")
    assert "trace push" in not_ready(kubectl, "unknown", "TraceNotInStore")

    kubectl.apply(trace_set("url", rendered={**SHORT_TASK, "seed": 2}))
    eventually(
        lambda: kubectl.status("traceset/url").get("digest") not in (None, rendered["digest"]),
        what="a new digest for the edited TraceSet",
    )
    eventually(lambda: len(kubectl.get("jobs")["items"]) == 1, what="the removal of all but the failed Job")


def test_an_experiment_names_what_it_waits_for(kubectl):
    def waiting(reason):
        eventually(lambda: kubectl.status("experiment/early").get("reason") == reason, what=reason)
        return kubectl.condition("experiment/early", "Accepted")

    kubectl.apply(experiment("early", suspend=True))
    assert "TraceSet short, UserPopulation few" in waiting("TraceSetNotFound")["message"]
    kubectl.apply(trace_set())
    assert "UserPopulation few" in waiting("PopulationNotFound")["message"]
    kubectl.apply(population(pool="nowhere"))
    refusal = waiting("InvalidSpec")
    assert refusal["status"] == "False"
    assert "names pool nowhere" in refusal["message"]
    kubectl.apply(population())
    assert waiting("Suspended")["status"] == "True"
    assert kubectl.status("experiment/early")["estimate"]
