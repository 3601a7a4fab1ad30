"""Conversations from a file on this machine, with the sleeping server in a pod."""

import json

import pytest
import yaml
from PIL import Image

from tests.cluster.manifests import container, experiment, own_backend, population, trace_set
from tests.cluster.support import cloudletbench
from tests.support import REPOSITORY

SERVER = REPOSITORY / "tests" / "assistants" / "server.py"
FIRST_MS, GAP_MS, DELAY_MS = 200, 40, 50


def check_conversations(kubectl, folder, *, shaping, slack_ms, **placement):
    Image.new("RGB", (64, 64), "red").save(folder / "brick.jpg")
    shown = [
        {"type": "text", "text": "What is it?"},
        {"type": "image_url", "image_url": {"url": "brick.jpg"}},
    ]
    messages = [{"role": "user", "content": content} for content in (shown, "Where does it go?")]
    (folder / "talks.jsonl").write_text(json.dumps({"messages": messages}) + "\n")
    options = ("--host=0.0.0.0", "--port=7000", "--slots=1", f"--first={FIRST_MS}e-3", f"--gap={GAP_MS}e-3")
    backend = own_backend(
        container("-c", SERVER.read_text(), *options), protocol={"openai": {"model": "sleeper"}}, metrics={}
    )
    person = {"conversation": {"wordsPerMinute": 1200, "thinkTime": "500ms"}}
    documents = [
        trace_set("talks", conversations={"path": "talks.jsonl"}),
        population("talkers", model=person, link={"delay": f"{DELAY_MS}ms"}, **placement),
        experiment("talks", backend, traceSet="talks", population="talkers", duration="15s", shaping=shaping),
    ]
    (folder / "talks.yaml").write_text(yaml.safe_dump_all(documents))
    where = ("--cluster", "--namespace", kubectl.namespace, "--out", folder / "out")
    done = cloudletbench("run", folder / "talks.yaml", *where, check=False)
    assert (folder / "out" / "summary.json").exists(), done.stderr

    summary = json.loads((folder / "out" / "summary.json").read_text())
    [point], status = summary["points"], kubectl.status("experiment/talks")
    generation = point["generation"]
    assert (status["phase"], status["shaping"], point["frames"]["lost"]) == ("Complete", shaping, 0)
    assert 0 <= generation["firstTokenMs"]["p50"] - (FIRST_MS + 2 * DELAY_MS) < slack_ms
    assert generation["betweenTokensMs"]["p50"] == pytest.approx(GAP_MS, abs=slack_ms / 5)
    # The server counts four bytes of a request as a token, so every turn carried the image.
    assert 4 * generation["inputTokens"]["min"] > (folder / "brick.jpg").stat().st_size

    scraped = point["pools"][0]["backendMetrics"]
    assert (scraped["runningRequests"]["max"], scraped["queuedRequests"]["max"]) == (1, 0)
    first_token = round(generation["firstTokenMs"]["p95"], 1)
    assert status["result"]["firstTokenP95Ms"] == first_token
    assert f" {first_token:g} " in kubectl("get", "experiment/talks").stdout
