"""Conversations with the real llama.cpp, beside NVIDIA's AIPerf."""

import json
import statistics
import subprocess
import urllib.request

import pandas as pd
import pytest

import cloudletbench
from tests.assistants.aiperf import profile_command, profiled
from tests.assistants.support import HASTY, said, serving
from tests.local.lab import Lab
from tests.support import REPOSITORY

pytestmark = [pytest.mark.peers, pytest.mark.timeout(2400)]

THINGS = [
    "a bicycle",
    "a kettle",
    "a lighthouse",
    "a violin",
    "a compass",
    "a windmill",
    "a camera",
    "a lock",
]
PROMPTS = [
    f"Explain to a child, step by step, how {thing} works and what it is good for." for thing in THINGS
]
# Without its cache, the server does the same work for a prompt each time.
SAME_WORK = {"max_tokens": 16, "ignore_eos": True, "temperature": 0, "cache_prompt": False}
ROUNDS = 4
REPLY_TOKENS = 64


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with (
        (tmp_path_factory.mktemp("llama") / "log").open("w") as log,
        serving(REPOSITORY / "hack/peers/llama.sh", log=log, ready="/health") as address,
    ):
        yield address


def ours(folder, llama):
    folder.mkdir()
    (folder / "talks.jsonl").write_text(
        "".join(json.dumps({"messages": [said("user", p)]}) + "\n" for p in PROMPTS)
    )
    lab = Lab(folder).write(
        trace={"conversations": {"path": "talks.jsonl"}},
        population={"users": 1, "model": {"conversation": HASTY | {"cacheBust": False}}},
        backend={
            "endpoint": f"{llama}/v1",
            "protocol": {"openai": {"model": "smollm2", "extraBody": SAME_WORK}},
        },
        duration="20s",
    )
    assert lab.run().point["frames"]["lost"] == 0
    turns = cloudletbench.load(lab.out).frames.sort_values("sent").head(len(PROMPTS))
    assert turns["clip"].nunique() == len(PROMPTS)
    return turns[["firstTokenMs", "betweenTokensMs", "inputTokens", "outputTokens"]]


def theirs(folder, llama):
    folder.mkdir()
    (prompts := folder / "prompts.jsonl").write_text("".join(json.dumps({"text": p}) + "\n" for p in PROMPTS))
    options = ["--input-file", prompts, "--custom-dataset-type", "single_turn", "--concurrency", 1]
    options += ["--request-count", len(PROMPTS), "--extra-inputs", json.dumps(SAME_WORK)]
    options += ["--connection-reuse-strategy", "never"]  # Or it fails when the server closes one unannounced.
    done = subprocess.run(profile_command(llama, "smollm2", folder, *options), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    names = ["time_to_first_token", "inter_token_latency", "input_sequence_length", "output_sequence_length"]
    return pd.DataFrame(dict(zip(names, profiled(folder, *names), strict=True)))


def test_our_medians_agree_with_aiperfs_on_the_same_prompts(llama, tmp_path):
    """In turns, since the machine's speed drifts."""
    rounds = [
        (ours(tmp_path / f"ours-{n}", llama), theirs(tmp_path / f"aiperf-{n}", llama)) for n in range(ROUNDS)
    ]
    own, other = (
        [statistics.median(c) for _, c in pd.concat(each).items()] for each in zip(*rounds, strict=True)
    )
    print(f"First token, token gap, tokens in and out: {own}; AIPerf: {other}")
    assert own[2:] == other[2:]
    assert own[:2] == pytest.approx(other[:2], rel=0.1)


def seconds_for_a_reply(llama):
    """A bound must lie between reading a prompt and waiting for a slot, however fast the machine is."""
    body = json.dumps(
        SAME_WORK | {"messages": [said("user", PROMPTS[0])], "max_tokens": REPLY_TOKENS}
    ).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{llama}/v1/chat/completions", body) as reply:
        timings = json.load(reply)["timings"]
    return (timings["prompt_ms"] + timings["predicted_ms"]) / 1000


def test_a_capacity_search_ends_supported(llama, tmp_path):
    """Users ask again at once, which makes the limit sharp: a third waits for one of the two slots."""
    lab = Lab(tmp_path).write(
        trace={
            "conversations": {"synthetic": {"turns": 2, "questionTokens": 12, "replyTokens": REPLY_TOKENS}}
        },
        population={"model": {"conversation": HASTY}, "link": {"preset": "lte"}},
        backend={
            "endpoint": f"{llama}/v1",
            "protocol": {"openai": {"model": "smollm2", "extraBody": {"ignore_eos": True}}},
            "metrics": {},
        },
        objective={
            "firstToken": f"{0.8 * seconds_for_a_reply(llama):.1f}s",
            "percentile": 80,
            "maxLost": "10%",
        },
        duration="30s",
        capacity={"maxUsers": 16},
    )
    with lab.start() as process:
        summary = json.loads(process.communicate()[0])
    capacity = summary["capacity"]
    print(summary["answer"], capacity)
    assert (capacity["users"], capacity["failsAt"], capacity["supported"]) == (2, 3, True)
    assert capacity["queuedRequests"] > 0.5
    assert {point["generation"]["tokensCountedBy"] for point in summary["points"]} == {"usage"}
