"""Predicts the real lego backend at three loads, and its capacity, from runs with one user.

The backend has one core, and the emulator another. It needs Linux, two idle cores and 15 minutes.
A virtual core's speed drifts from minute to minute, so the one-user runs are shuffled among the loaded ones.
The footprint reads the one-user runs alone: at the loads' frame rate, and at one that keeps the core busy.
The loads follow from a pilot run by a fixed rule. A prediction without the second pace is shown, not judged.
"""

import argparse
import math
import os
import sys
import tempfile
from pathlib import Path

from benchmarks._commands import Json, summary_of, write_manifests
from cloudletbench.footprint.derive import derive_footprint
from cloudletbench.footprint.files import footprint_json
from cloudletbench.footprint.wording import KIND_HEADINGS, describe_origin, kind_rows
from cloudletbench.resources.footprint import Footprint

TOLERANCE, CAPACITY_TOLERANCE = 0.15, 0.1
LOADS = (0.5, 0.8, 2.0)
"""As shares of the knee: the number of users whose frames just fill the core."""
FPS, HURRIED_FPS = 15, 120
TASK = {"task": "turtle", "stepDuration": "1.5s"}


def manifests(folder: Path, name: str, **experiment: object) -> Path:
    core = str(max(os.sched_getaffinity(0)))
    return write_manifests(
        folder / f"{name}.yaml",
        trace={"rendered": {**TASK, "fps": FPS}},
        population={"users": 1, "arrival": {"window": "3s"}},
        backend={"app": "lego", "cpuSet": core, "warmup": "1s", "restart": "onChange"},
        objective={"flawless": "150ms", "percentile": 95},
        **experiment,
    )


def capacity_search(folder: Path, name: str, knee: float, *, repetitions: int) -> Path:
    """One short run a number leaves the answer to chance. Simulated runs are cheap, so they get more."""
    search = {"minUsers": math.ceil(knee), "maxUsers": math.ceil(4 * knee), "maxRuns": 7 * repetitions}
    return manifests(folder, name, duration="10s", capacity=search, repetitions=repetitions)


def checked_footprint(folder: Path) -> Footprint:
    footprint = derive_footprint(folder)
    if footprint.calibration.users != 1:
        sys.exit("The one-user runs gave no footprint.")
    for row in (("Kind", *KIND_HEADINGS), *kind_rows(footprint)):
        print("".join(f"{cell:>14}" for cell in row))
    print(describe_origin(footprint), *footprint.calibration.doubts, sep="\n")
    if any("off the CPU" in doubt for doubt in footprint.calibration.doubts):
        sys.exit("Other work disturbed the backend's core, so nothing can be told. Use an idle machine.")
    return footprint


def knee_of(footprint: Footprint) -> float:
    costs = [cost for step in footprint.steps for cost in step.costs]
    mean_ms = sum(cost.service_ms * cost.samples for cost in costs) / sum(cost.samples for cost in costs)
    return 1000 / FPS / mean_ms


def predict(file: Path, calibration: Path) -> Json:
    out = file.with_name(f"{file.stem}-from-{calibration.stem}")
    return summary_of("simulate", file, "--from", calibration, out=out)


def judge_loads(predicted: Json, measured: Json) -> bool:
    print("users       rich frames  measured ms         interval  predicted   error")
    all_hold = True
    pairs = zip(predicted["points"], measured["points"], strict=True)
    for ours, real in (pair for pair in pairs if pair[1]["populationUsers"] > 1):
        for figure in ("p50", "p95"):
            guess, truth = (point["feedbackRich"]["rttMs"][figure] for point in (ours, real))
            low, high = real["intervals"].get(f"feedbackRich.rttMs.{figure}") or (None, None)
            # An interval that is open on a side would let anything pass.
            is_inside = low is not None and high is not None and low <= guess <= high
            error = guess / truth - 1
            verdict = (
                "within 15%" if abs(error) <= TOLERANCE else "in the interval" if is_inside else "MISSED"
            )
            all_hold &= verdict != "MISSED" and real["valid"]
            verdict += "" if real["valid"] else " (not valid)"
            interval = " to ".join("?" if side is None else f"{side:.1f}" for side in (low, high))
            print(
                f"{real['populationUsers']:>5}{figure:>5}{real['feedbackRich']['count']:>13}{truth:>13.1f}"
                f"{interval:>17}{guess:>11.1f}{error:>+8.0%}  {verdict}",
                flush=True,
            )
    return all_hold


def judge_capacity(predicted: Json, measured: Json) -> bool:
    guess, truth = predicted["capacity"], measured["capacity"]
    print(f"Measured: {measured['answer']}\n{predicted['answer']}")
    if not (guess["users"] and truth["users"] and guess["failsAt"] and truth["failsAt"]):
        print("MISSED: a search found no bracket.")
        return False
    holds = abs(guess["users"] - truth["users"]) <= max(1, CAPACITY_TOLERANCE * truth["users"])
    print(
        f"Capacity: {truth['users']} measured, {guess['users']} predicted: {'holds' if holds else 'MISSED'}."
    )
    return bool(holds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer runs, and no capacity search")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep all results")
    options = parser.parse_args()
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        sys.exit("this needs Linux and two cores")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        summary_of("run", manifests(folder, "pilot", duration="15s"), out=folder / "pilot")
        knee = knee_of(checked_footprint(folder / "pilot"))
        users = [max(least, round(share * knee)) for least, share in enumerate(LOADS, 2)]
        print(f"The knee is at {knee:.1f} users.\n", flush=True)
        sweep = {
            "axes": [{"path": "population.users", "values": [1, *users]}],
            "include": [{"name": "hurried", "set": [{"path": "traceSet", "value": "hurried"}]}],
        }
        loads = manifests(
            folder,
            "loads",
            other_traces={"hurried": {"rendered": {**TASK, "fps": HURRIED_FPS}}},
            duration="15s",
            sweep=sweep,
            repetitions=2 if options.quick else 5,
        )
        calibration = folder / "loads"
        measured = summary_of("run", loads, out=calibration)
        checked_footprint(calibration)
        one_pace = folder / "one-pace.json"
        one_pace.write_bytes(footprint_json(derive_footprint(calibration, point=0)))
        print(f"\nFrom one user at {FPS} fps alone:")
        judge_loads(predict(loads, one_pace), measured)
        print(f"\nFrom one user at {FPS} and {HURRIED_FPS} fps:")
        holds = judge_loads(predict(loads, calibration), measured)
        if not options.quick:
            predicted = predict(capacity_search(folder, "long-capacity", knee, repetitions=10), calibration)
            search = capacity_search(folder, "capacity", knee, repetitions=2)
            holds &= judge_capacity(predicted, summary_of("run", search, out=folder / "capacity"))
    sys.exit(not holds)


if __name__ == "__main__":
    main()
