"""The HTTP templates of docs/reference/backends.md, and KServe over gRPC, against the real Triton."""

import asyncio
import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request
import zlib
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import yaml

from cloudletbench.errors import RunError
from tests.support import REPOSITORY
from tests.support_cli import invoke
from tests.transports import rig

pytestmark = [pytest.mark.peers, pytest.mark.timeout(900)]

# An input has one type, so the model is served under a name for each.
MODELS = {"BYTES": ("TYPE_STRING", "[1]"), "UINT8": ("TYPE_UINT8", "[1, -1]")}
CONFIG = """backend: "python"
input [{name: "image", data_type: %s, dims: %s}]
output [{name: "seen", data_type: TYPE_STRING, dims: [1]}]
instance_group [{kind: KIND_CPU}]
"""
TENSORS = """backend: "python"
input [
  {name: "image", data_type: TYPE_UINT8, dims: [-1]}, {name: "threshold", data_type: TYPE_FP32, dims: [1]}
]
output [
  {name: "seen", data_type: TYPE_STRING, dims: [1]}, {name: "boxes", data_type: TYPE_FP32, dims: [2, 2]},
  {name: "classes", data_type: TYPE_INT64, dims: [2]}, {name: "sure", data_type: TYPE_BOOL, dims: [2]}
]
instance_group [{kind: KIND_CPU}]
"""
SIZES = [(64, 48), (320, 240), (1280, 720)]
USERS = 2


def documented_templates():
    page = (REPOSITORY / "docs/reference/backends.md").read_text()
    [block] = (block for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if "/v2/models/" in block)
    return {
        document["protocol"]["http"]["template"].get("binaryTensor", "Base64"): document["protocol"]["http"]
        for document in yaml.safe_load_all(block)
    }


def template(name):
    http = documented_templates()[name]
    return http | {"path": http["path"].replace("detector", "UINT8" if name == "UINT8" else "BYTES")}


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5) as reply:
        return reply.read()


def is_ready(address):
    try:
        get(f"{address}/v2/health/ready")
    except OSError:
        return False
    return True


def inferences(address):
    models = json.loads(get(f"{address}/v2/models/stats"))["model_stats"]
    return sum(model["inference_count"] for model in models)


@pytest.fixture(scope="module")
def grpc_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def triton(tmp_path_factory, grpc_port):
    folder = tmp_path_factory.mktemp("triton")
    configs = {name: CONFIG % tensor for name, tensor in MODELS.items()} | {"tensors": TENSORS}
    for name, config in configs.items():
        (folder / "models" / name / "1").mkdir(parents=True)
        (folder / "models" / name / "config.pbtxt").write_text(config)
        shutil.copy(Path(__file__).with_name("triton_model.py"), folder / "models" / name / "1" / "model.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [REPOSITORY / "hack/peers/triton.sh", "--model-repository=models", f"--http-port={port}"]
    command += ["--allow-grpc=true", f"--grpc-port={grpc_port}"]
    address, log = f"http://127.0.0.1:{port}", folder / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server,
    ):
        try:
            while not is_ready(address):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield address
        finally:
            server.terminate()


def run(folder, address, **protocol):
    """A step is complete only when Triton gives the size and the checksum of that step's very JPEG."""
    seen = []
    for step, (width, height) in enumerate(SIZES, 1):
        noise = np.random.default_rng(step).integers(0, 256, (height, width, 3), np.uint8)
        jpeg = cv2.imencode(".jpg", noise)[1].tobytes()
        (folder / "steps" / str(step)).mkdir(parents=True)
        for frame in range(5):
            (folder / "steps" / str(step) / f"{frame}.jpg").write_bytes(jpeg)
        seen.append(f"{width}x{height} {zlib.crc32(jpeg)}")
    protocol["feedback"] = {"step": {"field": "outputs[0].data[0]", "values": seen}}
    specs = {
        "TraceSet": {"recording": {"path": "steps"}},
        "UserPopulation": {"users": USERS, "arrival": {"window": "0.2s"}},
        "Experiment": {
            "traceSet": "triton",
            "population": "triton",
            "backend": {"endpoint": address, "protocol": protocol},
        },
    }
    head = {"apiVersion": "cloudletbench.dev/v1alpha1", "metadata": {"name": "triton"}}
    manifests = folder / "triton.yaml"
    manifests.write_text(yaml.safe_dump_all(head | {"kind": k, "spec": spec} for k, spec in specs.items()))
    done = invoke("run", manifests, "--out", folder / "results")
    return done, json.loads((folder / "results" / "summary.json").read_text())


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, "http") for name in ("Base64", "UINT8", "BYTES")),
        *((name, method) for name in MODELS for method in ("ModelInfer", "ModelStreamInfer")),
    ],
)
def test_each_frame_reaches_the_model_whole_and_its_answer_is_read(triton, grpc_port, tmp_path, name, method):
    before = inferences(triton)

    if method == "http":
        done, summary = run(tmp_path, triton, http=template(name))
    else:
        kserve = {"model": name, "stream": method == "ModelStreamInfer"}
        done, summary = run(tmp_path, f"grpc://127.0.0.1:{grpc_port}", grpc={"kserve": kserve})

    assert summary["phase"] == "Complete", done.output
    [point] = summary["points"]
    assert point["users"]["finished"] == USERS
    frames = pd.concat(map(pd.read_parquet, tmp_path.glob("results/runs/*/*/shard-*/frames-*.parquet")))
    sent = frames[frames.outcome != "skipped"]
    assert set(sent.outcome) == {"answered"}
    assert sorted(sent[sent.feedback == "positive"].step) == sorted([1, 2, 3] * USERS)
    # Triton has also had the probes and the warm-up.
    assert inferences(triton) - before >= len(sent)


def test_a_template_that_does_not_fit_the_model_fails_in_tritons_words(triton, tmp_path):
    http = template("UINT8") | {"path": template("BYTES")["path"]}

    done, summary = run(tmp_path, triton, http=http)

    assert (done.exit_code, summary["phase"], summary["points"]) == (1, "Failed", [])
    assert "expects 'BYTES'" in summary["message"]


JPEG = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
THRESHOLD = {"name": "threshold", "datatype": "FP32", "shape": [1]}


async def replies(port, *images, request=None, **kserve):
    backend = rig.backend({"grpc": {"kserve": kserve, "request": request}})
    async with rig.connected(backend, [port], retry_seconds=0) as exchange:
        trips = await asyncio.gather(*(exchange.send_frame(image, timeout=10) for image in images))
    return [trip and trip.reply for trip in trips]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_reply_over_grpc_reads_as_the_one_over_http(triton, grpc_port, stream):
    image = {"name": "image", "datatype": "UINT8", "shape": [len(JPEG)], "data": list(JPEG)}
    body = {"inputs": [image, THRESHOLD | {"data": [0.7]}], **({"id": "1"} if stream else {})}
    over_http = json.loads(
        get(urllib.request.Request(f"{triton}/v2/models/tensors/infer", json.dumps(body).encode()))
    )

    request = {"inputs": [THRESHOLD | {"contents": {"fp32_contents": [0.7]}}]}
    [reply] = await replies(grpc_port, JPEG, model="tensors", stream=stream, request=request)

    assert json.loads(reply.content) == over_http | (
        {"parameters": {"triton_final_response": True}} if stream else {}
    )
    assert len(over_http["outputs"]) == 4


@pytest.mark.parametrize("stream", [False, True])
async def test_the_models_error_loses_that_frame_alone(triton, grpc_port, stream):
    got = await replies(grpc_port, JPEG, b"no image", JPEG, model="BYTES", stream=stream)

    assert [reply and reply.outcome.name for reply in got] == ["ANSWERED", "ERROR", "ANSWERED"]
    assert "not an image" in got[1].content


@pytest.mark.parametrize("stream", [False, True])
async def test_a_request_that_triton_refuses_is_lost_in_its_words(triton, grpc_port, stream):
    [reply] = await replies(grpc_port, JPEG, model="BYTES", input="photo", datatype="BYTES", stream=stream)

    assert (reply.outcome.name, "'photo'" in reply.content) == ("ERROR", True)


async def test_a_model_that_does_not_fit_is_named(triton, grpc_port):
    with pytest.raises(OSError, match="unknown model: 'none'"):
        await replies(grpc_port, model="none")
    with pytest.raises(RunError, match=r"has the inputs image \(UINT8\), threshold \(FP32\)"):
        await replies(grpc_port, model="tensors")
    with pytest.raises(RunError, match="threshold of tensors is FP32, but a frame is a JPEG"):
        await replies(grpc_port, model="tensors", input="threshold")
