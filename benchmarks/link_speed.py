"""What a modelled link costs the emulator. Needs Linux and two free cores.

python -m benchmarks.link_speed [model] [ratios] [presets]
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow.parquet as pq

from benchmarks._emulator.rig import Cost, Rig
from benchmarks._emulator.targets import report_and_exit
from cloudletbench.resources.link_conditions import PRESETS
from cloudletbench_emulator.links.model import IS_COMPILED

FPS = 15
RATIO_USERS, PRESET_USERS = 400, 600
ROUNDS = 3
CLEAN = {"delay": "10ms", "rate": "100Mbit"}
RATIOS = [
    ("Unshaped", None, None),
    ("10 ms, 100 Mbit", CLEAN, 1.25),
    ("The same with 1% loss", {**CLEAN, "loss": "1%"}, 2),
]


class Measured(NamedTuple):
    cost: Cost
    lateness_ms: float
    """The p99 of how late frames were sent."""
    link_lateness_ms: float
    """The p99 of how late the link let them go."""
    skipped: float


def measure(rig, users, link, *, windows, model=None):
    with rig.emulator(users=users, fps=FPS, seconds=2 * windows + 4, link=link, model=model) as shard:
        cost = rig.cost(shard, windows=windows, seconds=2)
    columns = ["planned", "sent", "linkLateness"]
    chunks = [pq.read_table(path, columns=columns) for path in rig.out.rglob("frames-*.parquet")]
    planned, sent, by_link = (
        np.concatenate([chunk[name].to_numpy() for chunk in chunks]) for name in columns
    )
    frames = rig.point["frames"]
    return Measured(
        cost,
        1e3 * np.nanpercentile(sent - planned, 99),
        1e3 * np.nanpercentile(by_link, 99),
        frames["skipped"] / (frames["skipped"] + frames["sent"]),
    )


def compare_with_unshaped(rig):
    """The links take turns, and each is set against the unshaped run of its round."""
    rounds = [[measure(rig, RATIO_USERS, link, windows=3) for _, link, _ in RATIOS] for _ in range(ROUNDS)]
    cpu = np.array([[run.cost.microseconds_a_frame for run in runs] for runs in rounds])
    print(f"| {RATIO_USERS} users at {FPS} fps | CPU a frame | To unshaped | In {ROUNDS} rounds | Skipped |")
    print("|---|--:|--:|--:|--:|")
    figures = []
    for index, (name, _, most) in enumerate(RATIOS):
        ratios = cpu[:, index] / cpu[:, 0]
        ratio = f"**{np.median(ratios):.2f}** | {ratios.min():.2f} to {ratios.max():.2f}" if most else " | "
        skipped = statistics.fmean(runs[index].skipped for runs in rounds)
        print(f"| {name} | {np.median(cpu[:, index]):.0f} µs | {ratio} | {skipped:.1%} |")
        if most:
            figures.append((f"CPU a frame, to unshaped. {name}", np.median(ratios), most))
    return figures


def play_presets(rig):
    """Stream users send every frame, however long a round trip takes."""
    print(
        f"| {PRESET_USERS} users at {FPS} fps | p99 lateness | Of the link | Skipped | CPU a frame | Core |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    figures = []
    for preset in (None, *PRESETS):
        link = preset and {"preset": preset}
        cost, lateness, of_link, skipped = measure(rig, PRESET_USERS, link, windows=6, model={"stream": {}})
        cells = [
            f"`{preset}`" if preset else "Unshaped",
            f"{lateness:.2f} ms",
            f"{of_link:.2f} ms" if preset else "",
        ]
        cells += [f"{skipped:.1%}", f"{cost.microseconds_a_frame:.0f} µs", f"{cost.core_share:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)
        if preset:
            figures.append((f"Either p99 lateness on {preset}, ms", max(lateness, of_link), 2))
    return figures


def time_the_model():
    def costs(**environment):
        command = [sys.executable, "-m", "benchmarks._links.model_cpu"]
        return json.loads(subprocess.check_output(command, env={**os.environ, **environment}))

    plain = costs(CLOUDLETBENCH_PURE_PYTHON="1")
    compiled = {name: f"{cost:.0f} µs" for name, cost in costs().items()} if IS_COMPILED else {}
    print("| The model alone | Compiled | Plain Python |\n|---|--:|--:|")
    for name, cost in plain.items():
        print(f"| {name} | {compiled.get(name, '')} | {cost:.0f} µs |")


def main():
    with_rig = {"ratios": compare_with_unshaped, "presets": play_presets}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help="model, ratios, presets or, by default, all"
    )
    tables = parser.parse_args().tables or ["model", *with_rig]
    if unknown := set(tables) - {"model", *with_rig}:
        parser.error(f"there is no table {min(unknown)}")
    print(
        "The link model is compiled."
        if IS_COMPILED
        else "The link model is NOT compiled; see docs/reference/links.md."
    )
    psutil.cpu_times_percent()
    figures = []
    for table in tables:
        print()
        if table == "model":
            time_the_model()
        else:
            with contextlib.ExitStack() as stack:
                figures += with_rig[table](Rig(stack))
    report_and_exit(figures)


if __name__ == "__main__":
    main()
