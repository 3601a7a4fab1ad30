"""The time and memory that summarising takes, as a results folder grows to 10 million frames.

Each figure comes from a fresh process, and includes its imports.
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks._costs import peak_megabytes

USERS, STEPS, STEP_FRAMES, TASKS = 100, 7, 100, 4


def write_folder(
    folder: Path, *, runs: int, tasks: int = TASKS, users: int = USERS, sweep: bool = False
) -> None:
    from tests.analysis.folders import TRACE, Results, play

    random = np.random.default_rng(1)
    axes = [{"path": "backend.warmup", "values": [f"{number}s" for number in range(runs)]}]
    results = Results(
        folder,
        population={"users": users, "groups": [{"name": "wifi", "weight": 3}, {"name": "lte"}]},
        trace=TRACE.model_copy(update={"steps": STEPS, "frames": STEPS * STEP_FRAMES}),
        emulator={"usersPerShard": max(1, users // 2)},
        **({"sweep": {"axes": axes}} if sweep else {"repetitions": runs}),
    )
    frames = tasks * STEPS * STEP_FRAMES
    for _ in range(runs):
        played = [
            play(
                user,
                start=random.uniform(0, 10),
                tasks=tasks,
                steps=STEPS,
                step_frames=STEP_FRAMES,
                rtt=random.lognormal(np.log(0.04), 0.7, frames),
            )
            for user in range(users)
        ]
        results.add_run(played, chunk_rows=20_000, judge=False)


def summarise_here(folder: Path) -> tuple[float, float, float, int]:
    began = time.perf_counter()
    from cloudletbench_analysis.summary.summarise import summarise

    summary = summarise(folder).summary
    summary.to_json()
    seconds = time.perf_counter() - began
    assert summary.valid
    frames = sum(point.frames.sent + point.window.left_out.sent for point in summary.points)
    return seconds, time.process_time(), peak_megabytes(os.getpid()), frames


def measure(case: str, folder: Path, *, cache: bool = False) -> None:
    if not cache:
        shutil.rmtree(folder / ".cache", ignore_errors=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, cpu, megabytes, frames = process.submit(summarise_here, folder).result()
    runs = len(list(folder.glob("runs/*")))
    print(f"| {case} | {runs:,} | {frames:,} | {seconds:.1f} | {cpu:.1f} | {megabytes:.0f} |", flush=True)


def measure_one_more(case: str, folder: Path) -> None:
    """As after the last run of a long Experiment."""
    last, aside = max(folder.glob("runs/*")), folder / "aside"
    last.rename(aside)
    measure(f"{case}, from scratch", folder)
    aside.rename(last)
    measure(f"{case}, after one more run", folder, cache=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small-runs", type=int, default=100, help="how many the last cases have")
    small_runs = parser.parse_args().small_runs
    print("| Case | Runs | Frames | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "results")
        write_folder(folder, runs=36)
        for runs in (36, 12, 4):
            for extra in sorted(folder.glob("runs/*"))[runs:]:
                shutil.rmtree(extra)
            measure("Repetitions of one point", folder)
        shutil.rmtree(folder)
        write_folder(folder, runs=1, tasks=36 * TASKS)
        measure("One long run", folder)
        for case, sweep in (("Small repetitions", False), ("A sweep of small runs", True)):
            shutil.rmtree(folder)
            write_folder(folder, runs=small_runs, users=4, tasks=1, sweep=sweep)
            measure_one_more(case, folder)


if __name__ == "__main__":
    main()
