"""What monitoring adds to a run on the device: the same evaluation with and without it, in turns.

Monitoring is all of it: the sensors, TensorBoard, Parquet and Prometheus, scraped every second. RAPL's and a
Jetson's sensors are read too, from ordinary files. The model is small, which is the worst case.
"""

import argparse
import contextlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from prometheus_client import CollectorRegistry, generate_latest

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.files import ResultsFolder
from cloudletbench_analysis.stats.intervals import mean_interval
from cloudletbench_vision.evaluation import evaluate
from cloudletbench_vision.monitors.hardware import describe_device, monitor_of
from cloudletbench_vision.observer import Phase
from cloudletbench_vision.on_device.recorder import Recorder
from cloudletbench_vision.scenario import Domain
from tests.device.machine import Machine
from tests.device.studies import assignment_of, setup_of

VISION = {"method": {"name": "tent", "parameters": {"epochs": 4}}, "batchSize": 16, "training": {"epochs": 1}}


class Times(NamedTuple):
    wall: float
    cpu: float
    monitoring: float
    """CPU time of the other threads, and of the calls to the recorder."""


def timed(work: Callable[[], float]) -> Times:
    wall, cpu, own = time.perf_counter(), time.process_time(), time.thread_time()
    in_calls = work()
    used = time.process_time() - cpu
    return Times(time.perf_counter() - wall, used, used - (time.thread_time() - own) + in_calls)


class TimedRecorder(Recorder):
    """Adds up what the evaluation's own thread spends in it."""

    spent = 0.0

    @contextlib.contextmanager
    def _timing(self, inner: AbstractContextManager[None]) -> Iterator[None]:
        self.spent -= time.thread_time()
        with inner:
            self.spent += time.thread_time()
            yield
            self.spent -= time.thread_time()
        self.spent += time.thread_time()

    def recording(self) -> AbstractContextManager[None]:
        return self._timing(super().recording())

    def phase(self, name: Phase, domain: Domain | None = None) -> AbstractContextManager[None]:
        return self._timing(super().phase(name, domain))

    def loss(self, domain: Domain, update: int, losses: Mapping[str, float]) -> None:
        self.spent -= time.thread_time()
        super().loss(domain, update, losses)
        self.spent += time.thread_time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20)
    pairs = parser.parse_args().pairs
    torch.set_num_threads(1)
    scenario = synthetic_scenario("classification", images=200, target_images=800)
    run = next_run(setup_of({"vision": VISION}), [])
    vision, device = run.point.backend.vision, torch.device("cpu")
    with tempfile.TemporaryDirectory() as scratch:
        machine, cache = Machine(Path(scratch, "sys")), ResultsFolder(Path(scratch, "models"))
        machine.zone("intel-rapl:0", "package-0", 0)
        machine.rails(VDD_GPU_SOC=1, VDD_CPU_CV=1, VIN_SYS_5V0=1)

        def plain() -> float:
            evaluate(scenario, vision, run.seed, cache=cache)
            return 0.0

        def monitored() -> float:
            monitor, registry, done = (
                monitor_of(device, machine.sysfs),
                CollectorRegistry(),
                threading.Event(),
            )
            files, described = (
                ResultsFolder(Path(scratch, "results")),
                describe_device(device, monitor.sources),
            )
            recorder = TimedRecorder(files, assignment_of(run), described, monitor, registry, None)

            def scrape() -> None:
                while not done.wait(1):
                    generate_latest(registry)

            threading.Thread(target=scrape).start()
            try:
                with recorder.recording():
                    evaluate(scenario, vision, run.seed, recorder, cache=cache)
            finally:
                done.set()
            return recorder.spent

        plain()  # It trains the model.
        monitored()
        measured = []
        for pair in range(pairs):
            times = {work: timed(work) for work in (plain, monitored)[:: 1 if pair % 2 else -1]}
            measured.append((times[plain], times[monitored]))

    print(f"{pairs} pairs of runs of {fmean(off.wall for off, _ in measured):.1f} s\n")
    print("| Monitoring adds to | Mean | 95% interval |\n|---|---|---|")
    for name, shares in (
        ("Wall time", [on.wall / off.wall - 1 for off, on in measured]),
        ("CPU time", [on.cpu / off.cpu - 1 for off, on in measured]),
        ("CPU time, timed directly", [on.monitoring / off.cpu for off, on in measured]),
    ):
        low, high = mean_interval(shares, 0.95) or (float("nan"),) * 2
        print(f"| {name} | {fmean(shares):+.2%} | {low:+.2%} to {high:+.2%} |")


if __name__ == "__main__":
    main()
