"""The figures of replies in parts, against a server that sleeps for known times. The target is 5 ms.

The expected times are the server's, and the link's round trip where it applies. Each figure is a median.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks._commands import summary_of, write_manifests
from tests.assistants.support import sleeping_backend

FIRST, GAP, TOKENS = 300, 30, 24
PACE = 60_000 / 5.6 / 238
"""A reader's milliseconds for a character. Each of the server's tokens has six."""
TARGET = 5.0
CASES = {
    "no link": {"delay": 0},
    "20 ms each way": {"delay": 20},
    "100 ms each way": {"delay": 100},
    "four tokens a chunk": {"delay": 20, "per_chunk": 4},
    "a pause of 1 s": {"delay": 20, "stall": 1000},
    "100 users": {"delay": 20, "users": 100},
}


def errors(folder, delay, per_chunk=1, stall=0, users=5):
    times = {"first": FIRST, "gap": GAP, "stall": stall}
    options = [f"--{name}={ms / 1000}" for name, ms in times.items()] + [f"--per_chunk={per_chunk}"]
    manifest = write_manifests(
        folder / "known.yaml",
        trace={"conversations": {"synthetic": {"turns": 3, "questionTokens": 20, "replyTokens": TOKENS}}},
        population={
            "users": users,
            "arrival": {"window": "2s"},
            "model": {"conversation": {"thinkTime": "200ms"}},
            **({"link": {"delay": f"{delay}ms"}} if delay else {}),
        },
        backend=sleeping_backend(*options),
        duration="30s",
    )
    figures = summary_of("run", manifest, out=folder / "out")["points"][0]["generation"]
    later = TOKENS - per_chunk
    expected = {
        "firstTokenMs": FIRST + 2 * delay,
        "betweenTokensMs": GAP + stall / later,
        "replyMs": FIRST + 2 * delay + later * GAP + stall,
        "longestStallMs": max(0, stall + per_chunk * (GAP - 6 * PACE)),
    }
    return {name: figures[name]["p50"] - value for name, value in expected.items()}


def main():
    worst = 0.0
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            found = errors(Path(folder), **case)
        print(
            f"{name}: " + ", ".join(f"{figure} {error:+.1f}" for figure, error in found.items()), flush=True
        )
        worst = max(worst, *map(abs, found.values()))
    is_met = worst <= TARGET
    print(
        f"The largest error is {worst:.1f} ms: the target of {TARGET:g} is {'met' if is_met else 'MISSED'}."
    )
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
