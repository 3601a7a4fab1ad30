"""The time from one run's last reply to the next run's start, less the warm-up that the manifest asks for.

The ratio is to the time that this machine takes to load the emulator's modules, which every run does once.
With --cluster, the runs are on the cluster that kubectl points to.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks._commands import summary_of, write_manifests
from cloudletbench.results.attempt import read_start
from cloudletbench.results.files import list_attempts, read_record
from cloudletbench.results.shard import ShardReport

RUNS, WARMUP = 7, 2.0
CASES = {
    "Kept, no link": ("onChange", None),
    "Kept, over `goodWifi`": ("onChange", "goodWifi"),
    "Kept, over `lte`": ("onChange", "lte"),
    "Started anew, which is counted in": ("perRun", None),
}


def import_seconds() -> float:
    def once() -> float:
        began = time.monotonic()
        subprocess.run([sys.executable, "-c", "import cloudletbench_emulator.__main__"], check=True)
        return time.monotonic() - began

    return statistics.median(once() for _ in range(5))


def gaps(folder: Path) -> list[float]:
    spans = []
    for paths in list_attempts(folder):
        start, report = read_start(folder, paths), read_record(ShardReport, folder / paths.shard_report(0))
        if start and report and report.outcome == "completed":
            spans.append((start.at, start.at + report.seconds))
    return [later[0] - earlier[1] - WARMUP for earlier, later in itertools.pairwise(spans)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder for the results")
    arguments = parser.parse_args()
    loading = import_seconds()
    print(f"Loading the emulator takes {loading:.2f} s. Each row has {RUNS - 1} gaps.\n")
    print("| Backend | Median | Longest | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for number, (name, (restart, link)) in enumerate(CASES.items()):
            manifests = write_manifests(
                folder / f"overhead-{number}-{int(time.time())}.yaml",
                trace={"rendered": {"task": "tower", "stepDuration": "1s"}},
                population={"users": 2, "arrival": {"window": "0s"}, "link": link and {"preset": link}},
                backend={"app": "lego", "restart": restart, "warmup": f"{WARMUP}s"},
                duration="2s",
                repetitions=RUNS,
            )
            summary_of("run", manifests, *["--cluster"] * arguments.cluster, out=folder / str(number))
            own = gaps(folder / str(number))
            median = statistics.median(own)
            print(f"| {name} | {median:.2f} s | {max(own):.2f} s | {median / loading:.1f} |", flush=True)


if __name__ == "__main__":
    main()
