"""CPU for a streamed token, beside NVIDIA's AIPerf. The target is a quarter of AIPerf's.

Both hold the same number of streams with the sleeping server, for a short and a long time, in turns. The cost
is the difference in CPU over the difference in tokens, so starting up is left out. It covers the whole
command with all its processes, analysis and report included.
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from benchmarks._commands import COMMAND, FINISHED, write_manifests
from tests.assistants.aiperf import profile_command, profiled
from tests.assistants.support import HASTY, SERVER, serving

STREAMS, TOKENS, FIRST, GAP = 50, 200, 0.1, 0.02
REPLIES = (1, 6)
"""For each stream."""
ROUNDS = 3
TARGET = 0.25


def cpu_of(command):
    """By watching, since getrusage misses the processes that nobody waits for."""
    used = {}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            for member in (process, *process.children(recursive=True)):
                with suppress(psutil.Error):
                    used[member.pid] = sum(member.cpu_times()[:2])
            time.sleep(0.1)
        if process.returncode not in FINISHED:
            log.seek(0)
            sys.exit(log.read())
    return sum(used.values())


def ours(folder, address, replies, **population):
    manifest = write_manifests(
        folder / "tokens.yaml",
        trace={"conversations": {"synthetic": {"turns": 1, "questionTokens": 50, "replyTokens": TOKENS}}},
        population={
            "users": STREAMS,
            "arrival": {"window": "1s"},
            "model": {"conversation": HASTY},
            **population,
        },
        backend={"endpoint": f"{address}/v1", "protocol": {"openai": {"model": "sleeper"}}, "warmup": "0s"},
        duration=f"{replies * (FIRST + TOKENS * GAP):.1f}s",
        shaping="model",
    )
    cpu = cpu_of([*COMMAND, "run", manifest, "--out", folder / "out"])
    assert json.loads((folder / "out/summary.json").read_text())["points"][0]["frames"]["lost"] == 0
    return cpu, sum(pd.read_parquet(chunk)["chunks"].sum() for chunk in folder.rglob("frames-*.parquet"))


def ours_over_lte(folder, address, replies):
    return ours(folder, address, replies, link={"preset": "lte"})


def aiperf(folder, address, replies):
    options = ["--concurrency", STREAMS, "--request-count", replies * STREAMS, "--isl", 50]
    cpu = cpu_of(
        profile_command(address, "sleeper", folder, *options, "--extra-inputs", f"max_tokens:{TOKENS}")
    )
    return cpu, sum(*profiled(folder, "output_sequence_length"))


def microseconds(tool, address):
    measured = []
    for replies in REPLIES:
        with tempfile.TemporaryDirectory() as folder:
            measured.append(tool(Path(folder), address, replies))
    (short_cpu, short_tokens), (long_cpu, long_tokens) = measured
    return 1e6 * (long_cpu - short_cpu) / (long_tokens - short_tokens)


def main():
    tools = {"cloudletbench": ours, "cloudletbench over modelled LTE": ours_over_lte, "AIPerf": aiperf}
    with serving(sys.executable, SERVER, f"--first={FIRST}", f"--gap={GAP}") as address:
        rounds = [{name: microseconds(tool, address) for name, tool in tools.items()} for _ in range(ROUNDS)]
    ratios = {name: statistics.median(each[name] / each["AIPerf"] for each in rounds) for name in tools}
    for name, ratio in ratios.items():
        costs = ", ".join(f"{each[name]:.0f}" for each in rounds)
        print(f"{name}: {costs} µs a token; {ratio:.2f} of AIPerf's")
    is_met = ratios["cloudletbench"] <= TARGET
    print(f"The target of {TARGET} is {'met' if is_met else 'MISSED'}.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
