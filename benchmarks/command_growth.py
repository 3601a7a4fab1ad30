"""Whether ten times the trace, the users, the run length or the sweep costs at most ten times as much.

Each case runs a real command at three sizes: the least possible, which shows the cost of starting, a
small one, and ten times that.
"""

import argparse
import io
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks._commands import write_manifests
from benchmarks._costs import Cost, cost_of
from benchmarks.summary_scale import write_folder
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from tests.local.lab import counting_backend

FACTOR = 10
MAX_NET_RATIO = 15
"""Without the start, linear growth gives 10 give or take the noise, and quadratic growth 100."""
NOISE = 0.1
"""A difference below this share of the start's cost cannot be told from none, and counts as that much."""

STEPS, FPS = 5, 10
RENDERED = {"rendered": {"task": "turtle"}}


def photos(frames: int) -> list[list[bytes]]:
    """By step: JPEGs of about 40 KB, each of which differs from the others in its comment."""
    noise = np.random.default_rng(1).integers(256, size=(45, 80, 3), dtype=np.uint8)
    image, encoded = Image.fromarray(noise).resize((640, 360)), io.BytesIO()
    image.save(encoded, "JPEG", quality=60, comment="?" * 8)
    jpegs = [encoded.getvalue().replace(b"?" * 8, b"%08d" % number, 1) for number in range(frames)]
    return [jpegs[step::STEPS] for step in range(STEPS)]


def import_trace(folder: Path, frames: int) -> Cost:
    for step, jpegs in enumerate(photos(frames), 1):
        (of_step := folder / "photos" / f"step{step}").mkdir(parents=True)
        for number, jpeg in enumerate(jpegs):
            (of_step / f"{number}.jpg").write_bytes(jpeg)
    return cost_of("trace", "import", folder / "photos", f"--fps={FPS}", "--out", folder / "photos.trace")


def inspect_trace(folder: Path, frames: int) -> Cost:
    write_trace(Trace(photos(frames), FPS), folder / "photos.trace")
    return cost_of("trace", "inspect", folder / "photos.trace")


def validate(folder: Path, *, users: int = 1, **experiment: Any) -> Cost:
    path = folder / "study.yaml"
    write_manifests(path, trace=RENDERED, population={"users": users}, backend={"app": "lego"}, **experiment)
    return cost_of("validate", path)


def validate_sweep(folder: Path, points: int) -> Cost:
    delays = [f"{number + 1}ms" for number in range(points // 10)]
    axes = {"population.users": list(range(1, 11)), "population.link.delay": delays}
    return validate(folder, sweep={"axes": [{"path": path, "values": axes[path]} for path in axes]})


def run(folder: Path, *, frames: int = 50, users: int = 1, seconds: int = 3) -> Cost:
    """The backend answers at once, so every user sends every frame."""
    write_trace(Trace(photos(frames), FPS), folder / "photos.trace")
    manifests = write_manifests(
        folder / "study.yaml",
        trace={"recording": {"path": "photos.trace"}},
        population={"users": users, "arrival": {"window": "1s"}},
        backend=counting_backend(),
        duration=f"{seconds}s",
    )
    cost = cost_of("run", manifests, "--out", folder / "out")
    [point] = json.loads((folder / "out/summary.json").read_bytes())["points"]
    sent = point["frames"]["sent"] + point["window"]["leftOut"]["sent"]
    if sent < 0.8 * users * (seconds - 1) * FPS:
        print(f"note: with {users} users for {seconds} s, this machine sent only {sent:,} frames")
    return cost


def report(folder: Path, *, runs: int = 1, users: int = 4, tasks: int = 1, sweep: bool = False) -> Cost:
    """From the samples, with nothing cached. A task has 700 frames."""
    write_folder(folder / "out", runs=runs, users=users, tasks=tasks, sweep=sweep)
    return cost_of("report", folder / "out")


class Case(NamedTuple):
    command: str
    unit: str
    least: int
    small: int
    measure: Callable[[Path, int], Cost]


def by(keyword: str, measure: Callable[..., Cost], **fixed: Any) -> Callable[[Path, int], Cost]:
    return lambda folder, size: measure(folder, **{keyword: size}, **fixed)


CASES = [
    Case("trace import", "frames", STEPS, 2000, import_trace),
    Case("trace inspect", "frames", STEPS, 2000, inspect_trace),
    Case("validate", "users", 1, 10_000, by("users", validate)),
    Case("validate", "points", 10, 1000, validate_sweep),
    # A shorter trace would stay below the runner's later peak, which it reaches in drawing the report.
    Case("run", "frames of trace", 50, 8000, by("frames", run)),
    Case("run", "users", 1, 6, by("users", run, seconds=60)),
    Case("run", "seconds", 2, 18, by("seconds", run, users=20)),
    Case("report", "users", 4, 100, by("users", report, tasks=4)),
    Case("report", "tasks a user", 1, 10, by("tasks", report, users=50)),
    Case("report", "points", 2, 12, by("runs", report, sweep=True)),
]


def judge(start: float, small: float, large: float) -> tuple[str, bool]:
    """The cells of a row, and whether the growth is within bounds."""
    ratio, net = large / small, max(0, large - start) / max(small - start, NOISE * start)
    cells = f"{start:.1f}, {small:.1f}, {large:.1f} | {ratio:.1f} | {net:.1f}"
    return cells, ratio <= FACTOR and net <= MAX_NET_RATIO


def measure_afresh(case: Case, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache"))
        return case.measure(Path(folder), size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = list(dict.fromkeys(case.command for case in CASES))
    parser.add_argument("--commands", nargs="+", choices=commands, default=commands, help="only their cases")
    commands = parser.parse_args().commands
    # matplotlib would otherwise list the fonts again for each new cache.
    os.environ.setdefault("MPLCONFIGDIR", str(Path.home() / ".cache/matplotlib"))
    print("| Command | Sizes | CPU seconds | Ratio | Net | Peak MB | Ratio | Net | |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    all_met = True
    for case in (case for case in CASES if case.command in commands):
        sizes = case.least, case.small, FACTOR * case.small
        costs = [measure_afresh(case, size) for size in sizes]
        (cpu, cpu_met), (memory, memory_met) = (judge(*figures) for figures in zip(*costs, strict=True))
        all_met &= (met := cpu_met and memory_met)
        cells = f"`{case.command}`", f"{'; '.join(f'{size:,}' for size in sizes)} {case.unit}", cpu, memory
        print(f"| {' | '.join(cells)} | {'met' if met else 'MISSED'} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
