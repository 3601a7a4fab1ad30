"""How long the real command takes to a supported capacity, with default settings.

The service sleeps instead of computing, and the trace lasts 30 s at 10 fps. The ratio is to one run that
spreads its users over the trace and then measures for as long again, which is 60 s.
"""

import argparse
import itertools
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks._commands import summary_of, write_manifests
from benchmarks._simulation import service
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Step, Trace

FPS, STEPS, TRACE_SECONDS, BOUND_MS = 10, 10, 30, 300


class Case(NamedTuple):
    model: str
    edge: str
    limit: int

    @property
    def name(self) -> str:
        return "-".join(map(str, self))

    @property
    def options(self) -> list[str]:
        if self.edge == "cliff":
            return ["--ms=20", f"--most-users={self.limit}"]
        if self.edge == "queue":  # Half a camera more would saturate it. Long sleeps are the more exact.
            return [f"--workers={self.limit}", f"--ms={1000 * self.limit / (self.limit + 0.5) / FPS - 1}"]
        workers = max(1, round(self.limit / 5))
        if self.model == "stream":  # A quarter more cameras would saturate it.
            ms = 1000 * workers / (1.25 * self.limit * FPS)
        else:  # A round trip lasts until each other user has had a turn.
            ms = 0.8 * BOUND_MS * workers / self.limit
        return [f"--workers={workers}", f"--ms={ms}", "--deviation=0.5"]


CASES = [
    Case("stream", "queue", 19),
    *itertools.starmap(Case, itertools.product(("stream", "task"), ("cliff", "slope"), (5, 19, 200))),
]


def write_task(path: Path) -> None:
    def frame(finished: int) -> bytes:
        return b"\xff\xd8" + service.comment(1, finished) + bytes(20_000) + b"\xff\xd9"

    work = TRACE_SECONDS * FPS // STEPS - FPS  # Each step then stays finished for a second.
    steps = [Step([frame(0)] * work + [frame(number)] * FPS, work) for number in range(1, STEPS + 1)]
    write_trace(Trace.of(steps, fps=FPS), path)


def search(case: Case, folder: Path) -> str:
    manifests = write_manifests(
        folder / f"{case.name}.yaml",
        trace={"recording": {"path": str(folder / "task.trace")}},
        population={"users": 1, "model": {"stream" if case.model == "stream" else "stoic": {}}},
        backend={"command": [sys.executable, service.__file__, *case.options], "protocol": {"http": {}}},
        objective={"flawless": f"{BOUND_MS}ms"},
        capacity={"maxUsers": 1000},
    )
    began = time.monotonic()
    summary = summary_of("run", manifests, out=folder / case.name)
    seconds, found = time.monotonic() - began, summary["capacity"]
    lengths = [run["length"] for point in summary["points"] for run in point["runs"]]
    runs = " + ".join(str(lengths.count(length)) for length in ("pilot", "full", "short"))
    return (
        f"| {case.model} | {case.edge} | {case.limit} | {found['users']} "
        f"| {'yes' if found['supported'] else 'no'} | {runs} | {seconds:.0f} s "
        f"| {seconds / (2 * TRACE_SECONDS):.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(case.name for case in CASES)}")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once, which then disturb each other")
    parser.add_argument("--keep", type=Path, help="a new folder for the results")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - {case.name for case in CASES}:
        parser.error(f"there is no case {min(unknown)}")
    cases = [case for case in CASES if case.name in arguments.cases or not arguments.cases]
    print("| Users | Edge | Near | Found | Supported | Pilot + full + short runs | Time | Ratio |")
    print("|---|---|--:|--:|---|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as jobs:
        folder = (arguments.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        write_task(folder / "task.trace")
        for row in jobs.map(search, cases, itertools.repeat(folder)):
            print(row, flush=True)


if __name__ == "__main__":
    main()
