"""NVIDIA's AIPerf, for the tests and benchmarks that set it beside us."""

import json

from tests.support import REPOSITORY


def profile_command(address, model, out, *options):
    """It takes the server's counts, as we do, and so spends nothing on tokenizing replies."""
    return [
        *(str(REPOSITORY / "hack/peers/aiperf.sh"), "profile", "--model", model, "--url", address),
        *("--tokenizer", "HuggingFaceTB/SmolLM2-135M-Instruct", "--endpoint-type", "chat", "--streaming"),
        *("--use-server-token-count", "--no-gpu-telemetry", "--no-server-metrics", "--ui", "none"),
        *("--artifact-dir", str(out), *map(str, options)),
    ]


def profiled(out, *names):
    """For each name, its value in each request."""
    records = [json.loads(line) for line in (out / "profile_export.jsonl").read_text().splitlines()]
    errors = [record["error"] for record in records if record.get("error")]
    assert not errors, errors
    return [[record["metrics"][name]["value"] for record in records] for name in names]
