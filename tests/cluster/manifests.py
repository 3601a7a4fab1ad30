"""Small resources for the cluster tests, which finish in seconds."""

import json

from tests.cluster.support import cloudletbench, image

RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
SHORT_TASK = {"task": "tower", "stepDuration": "1s"}


def resource(kind, name, spec):
    return {
        "apiVersion": "cloudletbench.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def trace_set(name="short", **spec):
    return resource("TraceSet", name, spec or {"rendered": SHORT_TASK})


def population(name="few", **spec):
    return resource("UserPopulation", name, {"users": 1, "arrival": {"window": "0s"}, **spec})


def experiment(name, backend=None, **spec):
    backend = {"warmup": "0s", **(backend or {})}
    if not backend.keys() & {"template", "endpoint", "app"}:
        backend["app"] = "lego"
    return resource(
        "Experiment", name, {"traceSet": "short", "population": "few", "backend": backend, **spec}
    )


def container(*arguments, **fields):
    """Runs Python in the backend image."""
    command = ["python", *arguments]
    return {
        "name": "app",
        "image": image("backend"),
        "command": command,
        "securityContext": RESTRICTED,
        **fields,
    }


def lego_server(port):
    config = json.dumps({"task": SHORT_TASK["task"]})
    return container(
        "-m", "cloudletbench_backends", "lego", "--host=0.0.0.0", f"--port={port}", f"--config={config}"
    )


def own_backend(*containers, port=7000, **settings):
    return {"template": {"spec": {"containers": list(containers)}}, "port": port, **settings}


class Results:
    """A folder from `cloudletbench results get`."""

    def __init__(self, namespace, name, tmp_path):
        self.folder = tmp_path / name[:63]
        cloudletbench("results", "get", name, "--namespace", namespace, "--out", self.folder)
        self.summary = self.read("summary.json")
        self.provenance = self.read("provenance.json")

    def read(self, path):
        return json.loads((self.folder / path).read_text())

    def attempt(self, file, run=1, attempt=1):
        return self.read(f"runs/{run:04d}/attempt-{attempt}/{file}.json")
