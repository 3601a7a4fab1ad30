"""Data sets reach a cluster by `trace push`, or lie on a claim, where a large one is read in place."""

import subprocess
import sys

import pytest
import yaml

from tests.cluster.manifests import Results, container, resource
from tests.cluster.support import cloudletbench, eventually
from tests.domains.sets import manifest, written

pytestmark = pytest.mark.cluster

_WRITER = """
import os, sys, numpy as np
for name, count in (("small", 40), ("large", 23_000)):
    os.mkdir(folder := f"{sys.argv[1]}/{name}")
    for split, rows in (("train", count), ("test", 10)):
        images = np.random.default_rng(rows).integers(256, size=(rows, 8, 8), dtype=np.uint8)
        for kind, array in (("images-idx3", images), ("labels-idx1", np.arange(rows).astype(np.uint8) % 2)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            with open(f"{folder}/{split}-{kind}-ubyte", "wb") as file:
                file.write(header + array.tobytes())
"""


def fill_a_claim(kubectl):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Mi"}}}
    pod = {
        "containers": [
            container("-c", _WRITER, "/data", volumeMounts=[{"name": "data", "mountPath": "/data"}])
        ],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "restartPolicy": "Never",
    }
    kubectl.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "writer"}, "spec": pod},
    )
    eventually(lambda: kubectl.status("pod/writer").get("phase") == "Succeeded", what="the data sets")


def test_domains_are_pushed_copied_from_a_claim_or_read_in_place(kubectl, namespace, tmp_path, monkeypatch):
    fill_a_claim(kubectl)
    small, large = ({"claim": {"name": "data", "path": path}} for path in ("small", "large"))
    # At this size, the large set's pixels come to over 1 GiB.
    too_large = written(small, large, imageSize={"width": 128, "height": 128}, sourceSamples=8)
    backend = {"app": "vision", "vision": {"training": {"epochs": 1}, "method": {"name": "sourceOnly"}}}
    # A factory answers for its own weights, so it needs no source.
    ready = {"model": "cloudletbench_vision.models.small:small_model"}
    ready["modelParameters"] = {"classes": 2, "size": [8, 8]}
    targets_only = {"task": "classification", "targets": [{"name": "t0", **small}]}
    kubectl.apply(
        resource("TraceSet", "no-source", {"domains": targets_only}),
        resource("Experiment", "ready", {"traceSet": "no-source", "backend": backend | {"vision": ready}}),
        resource("TraceSet", "copied", {"domains": written(small, small)}),
        resource("TraceSet", "in-place", {"domains": too_large}),
        resource("Experiment", "adapt", {"traceSet": "in-place", "backend": backend, "repetitions": 1}),
    )

    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    subprocess.run([sys.executable, "-c", _WRITER, tmp_path], check=True)
    file = manifest(tmp_path / "local.yaml", written("small", "small"), name="pushed")
    kubectl.apply(yaml.safe_load(cloudletbench("trace", "push", file, "-n", namespace).stdout))

    for name in ("pushed", "copied", "in-place"):
        kubectl.wait(f"traceset/{name}", "Ready")
    pushed, copied, in_place = (kubectl.status(f"traceset/{n}") for n in ("pushed", "copied", "in-place"))
    assert (pushed["digest"], pushed["domains"]) == (copied["digest"], copied["domains"])
    assert (copied["domains"]["inPlace"], in_place["domains"]["inPlace"]) == (False, True)
    for name, preprocessing in (("adapt", None), ("ready", "stretched to 8x8")):
        kubectl.wait(f"experiment/{name}", "Complete", timeout=270)
        [point] = Results(namespace, name, tmp_path / name).summary["points"]
        assert [domain["name"] for domain in point["domains"]] == ["t0"]
        assert point["device"]["runs"][0]["model"].get("preprocessing") == preprocessing
