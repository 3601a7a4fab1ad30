"""The CPU time of `cloudletbench simulate`, from its start to its report, on one core.

Users do a two-minute task at 15 fps over the goodWifi link, which has jitter and a rate but loses nothing.
The backend is one machine, with enough cores to be about two-thirds busy. Its footprint has paces and
drift, as a good calibration's does.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks._commands import summary_of, write_manifests
from benchmarks._costs import cpu_of_children
from cloudletbench.footprint.files import footprint_json
from cloudletbench.resources.footprint import Footprint
from cloudletbench.traces.stored import write_trace
from tests.simulation.support import blank_trace, footprint_of

FPS, STEPS, TASK_SECONDS = 15, 8, 120
MOST_TIMES_THE_COST = 12
_CORES_A_USER = 0.32
_AS_CALIBRATED = {
    "paces": [
        {"utilization": 0.2, "costFactor": 1},
        {"utilization": 0.97, "costFactor": 0.89, "driftFactor": 0.5},
    ],
    "drift": {"deviation": 0.11, "seconds": 2},
}


def measure(folder: Path, users: int, users_a_machine: int) -> float:
    replicas = max(1, users // users_a_machine)
    cores = round(_CORES_A_USER * users / replicas)
    manifests = write_manifests(
        folder / "speed.yaml",
        trace={"recording": {"path": "task.trace"}},
        population={"users": users, "arrival": {"window": "10s"}, "link": {"preset": "goodWifi"}},
        backend={
            "app": "lego",
            "replicas": replicas,
            "simulation": {"cores": cores, "workers": cores},
        },
    )
    before = cpu_of_children()
    summary = summary_of("simulate", manifests, "--from", folder / "footprint.json", out=folder / str(users))
    seconds, (point,) = cpu_of_children() - before, summary["points"]
    frames = point["frames"]["sent"] + point["window"]["leftOut"]["sent"]
    if point["users"]["finished"] != users or not (summary["valid"] and summary["objectiveMet"]):
        sys.exit(f"this was not the run that was meant: {summary['answer']}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(
        f"{users:>7,} users, {replicas:>3} machines: {frames:>11,} frames sent in "
        f"{point['window']['runSeconds']:.0f} simulated s; "
        f"{seconds:6.1f} CPU s, {1e6 * seconds / frames:.1f} us a frame, {peak:,.0f} MB",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--users-a-machine", type=int, default=1_000_000, help="by default, all")
    parser.add_argument("--quick", action="store_true", help="leave out the run of ten times the users")
    options = parser.parse_args()
    shown = 5
    trace = blank_trace(steps=STEPS, frames=FPS * TASK_SECONDS // STEPS + shown - 1, fps=FPS)
    footprint = footprint_of(
        trace, light=14, heavy=25, rich=30, spread=(0.7, 0.9, 1.0, 1.1, 1.3), shown=shown
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_trace(trace, folder / "task.trace")
        (folder / "footprint.json").write_bytes(
            footprint_json(Footprint.parse(footprint.resolved() | _AS_CALIBRATED))
        )
        few = measure(folder, options.users, options.users_a_machine)
        print(
            f"{TASK_SECONDS / few:.2f} times as fast as the task's real time; the target is above 1.",
            flush=True,
        )
        ratio = 0.0 if options.quick else measure(folder, 10 * options.users, options.users_a_machine) / few
    if ratio:
        print(
            f"Ten times the users cost {ratio:.1f} times as much; the target is up to {MOST_TIMES_THE_COST}."
        )
    sys.exit(few >= TASK_SECONDS or ratio > MOST_TIMES_THE_COST)


if __name__ == "__main__":
    main()
