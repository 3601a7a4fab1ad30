"""The operator's memory, statuses and writes, with 200 waiting Experiments and a sweep of 1,000 runs.

The operator, the store, the API server and etcd are real. The node and its emulators are played.
"""

import argparse
import json
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil

from benchmarks._cluster.control_plane import STORE_URL, ControlPlane, Json, isolate
from benchmarks._cluster.node import Node
from benchmarks._costs import peak_megabytes
from cloudletbench.resources.base import API_VERSION
from cloudletbench.results import layout
from cloudletbench.store.client import upload_trace
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import AUDIENCE
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from cloudletbench_operator.controller import RESYNC_SECONDS
from tests.analysis.folders import FPS, STEP_FRAMES, STEPS

MAX_MEGABYTES = 200
MAX_STATUS_BYTES = 64_000
MAX_SLOWDOWN = 1.5
"""Of a late run's cost to an early one's. They would be equal, but for what else the machine does."""

NAMESPACE = "default"
RESOURCES = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}"
# Not a built-in application, whose metrics the store would ask for.
BACKEND = {
    "template": {"spec": {"containers": [{"name": "backend", "image": "played"}]}},
    "port": 9099,
    "restart": "onChange",
}


def sweep_of(points: int) -> Json:
    delays = [f"{number + 1}ms" for number in range(points // 2)]
    axes = {"population.users": [1, 2], "population.link.delay": delays}
    return {"axes": [{"path": path, "values": values} for path, values in axes.items()]}


class Lab:
    """Creates resources, and follows every version of each Experiment's status."""

    def __init__(self, cluster: ControlPlane) -> None:
        self.cluster = cluster
        self.statuses: dict[str, Json] = {}
        self.largest_status = 0
        cluster.call("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", _named("default"))
        token = cluster.token(NAMESPACE, "default", AUDIENCE)
        (token_file := cluster.folder / "token").write_text(token)
        store = StoreConnection.to(STORE_URL, token_file)
        trace = Trace([[b"\xff\xd8\xff" + bytes(20_000)] * STEP_FRAMES] * STEPS, FPS)
        write_trace(trace, path := cluster.folder / "blank.trace")
        upload_trace(store, NAMESPACE, path, digest := trace.info().digest)
        self._create("TraceSet", "blank", {"recording": {"digest": digest}})
        self._create("UserPopulation", "users", {"users": 2, "arrival": {"window": "0s"}})
        Node(cluster, store, NAMESPACE, finishing="sweep")
        threading.Thread(target=self._follow, daemon=True).start()

    def experiment(self, name: str, **spec: Any) -> None:
        self._create(
            "Experiment", name, {"traceSet": "blank", "population": "users", "shaping": "model", **spec}
        )

    def wait_until(self, name: str, *reasons: str, seconds: float = 600) -> None:
        def is_there() -> bool:
            status = self.statuses.get(name, {})
            if status.get("phase") == "Failed" and "Failed" not in reasons:
                sys.exit(f"error: {name} failed: {status['message']}")
            return status.get("reason") in reasons or status.get("phase") in reasons

        self.cluster.wait_for(is_there, f"{name} to be {' or '.join(reasons)}", seconds=seconds)

    def cpu_seconds(self, name: str) -> float:
        return float(sum(self.cluster.processes[name].cpu_times()[:2]))

    def writes(self) -> int:
        return self.cluster.operator_writes().total()

    def _create(self, kind: str, name: str, spec: Json) -> None:
        resource = {"apiVersion": API_VERSION, "kind": kind, **_named(name), "spec": spec}
        self.cluster.call("POST", f"{RESOURCES}/{kind.lower()}s", resource)

    def _follow(self) -> None:
        for event in self.cluster.watch(f"{RESOURCES}/experiments"):
            if event["type"] != "ERROR" and (status := event["object"].get("status")):
                self.statuses[event["object"]["metadata"]["name"]] = status
                self.largest_status = max(self.largest_status, len(json.dumps(status)))


def _named(name: str) -> Json:
    return {"metadata": {"name": name}}


def fill_queue(lab: Lab, *, waiting: int, runs: int) -> None:
    """Behind a run that never ends, the sweep is first in line. One in fifty of the others is as large."""
    lab.experiment("endless", backend=BACKEND, duration="10h")
    lab.wait_until("endless", "Measuring")
    lab.experiment("sweep", backend=BACKEND, sweep=sweep_of(runs))
    lab.wait_until("sweep", "Queued")
    queue = [f"waiting-{number:04d}" for number in range(waiting)]
    for number, name in enumerate(queue):
        backend = {"app": "lego"} if number else BACKEND
        lab.experiment(
            name, backend=backend, sweep=sweep_of(runs if number % 50 == 49 else 20), duration="1h"
        )
    for name in queue:
        lab.wait_until(name, "Queued")


def idle(lab: Lab) -> tuple[int, float]:
    """The writes and the share of a core over two resyncs, after one for settling."""
    time.sleep(RESYNC_SECONDS)
    writes, cpu, seconds = lab.writes(), lab.cpu_seconds("operator"), 2 * RESYNC_SECONDS + 5
    time.sleep(seconds)
    return lab.writes() - writes, (lab.cpu_seconds("operator") - cpu) / seconds


def follow_sweep(lab: Lab, runs: int) -> list[float]:
    """The CPU seconds of the operator and the store for a run, in each tenth of the sweep."""

    def completed() -> int:
        lab.wait_until("sweep", "Running", "Complete")
        return int(lab.statuses["sweep"].get("runs", {}).get("completed", 0))

    def reading() -> tuple[int, float]:
        return completed(), lab.cpu_seconds("operator") + lab.cpu_seconds("store")

    print("| Runs | CPU a run, operator and store | Operator's peak MB | Largest status |")
    print("|--:|--:|--:|--:|", flush=True)
    lab.cluster.wait_for(completed, "the first run")
    costs, (done, cpu) = [], reading()
    for tenth in range(1, 11):
        goal = max(done + 1, runs * tenth // 10)
        lab.cluster.wait_for(lambda goal=goal: completed() >= goal, f"run {goal}", seconds=600 + 2 * runs)
        (done_before, cpu_before), (done, cpu) = (done, cpu), reading()
        costs.append((cpu - cpu_before) / (done - done_before))
        megabytes = peak_megabytes(lab.cluster.processes["operator"].pid)
        print(
            f"| {done:,} | {costs[-1] * 1000:.0f} ms | {megabytes:.0f} | {lab.largest_status:,} |", flush=True
        )
    return costs


def describe_the_rest(cluster: ControlPlane) -> None:
    store = cluster.processes["store"]
    print(f"The store's peak is {peak_megabytes(store.pid):.0f} MB.", end=" ")
    print(f"Summaries and reports took {store.cpu_times().children_user:.0f} CPU seconds.")
    for name in (layout.SUMMARY, layout.REPORT):
        print(f"{name} has {max(file.stat().st_size for file in cluster.folder.rglob(name)) / 1e6:.1f} MB.")
    # `isolate` has hidden all other processes.
    seconds = sum(sum(process.cpu_times()[:4]) for process in psutil.process_iter())
    print(f"All processes together took {seconds:.0f} CPU seconds.\n")


def measure(lab: Lab, *, waiting: int, runs: int) -> bool:
    operator = lab.cluster.processes["operator"]
    print(f"At its start the operator has {peak_megabytes(operator.pid):.0f} MB.", flush=True)
    fill_queue(lab, waiting=waiting, runs=runs)
    idle_writes, idle_share = idle(lab)
    print(
        f"Idle, with {waiting} waiting, it makes {idle_writes} writes and uses {idle_share:.1%} of a core.\n"
    )

    before = lab.cluster.operator_writes()
    lab.cluster.call("PATCH", f"{RESOURCES}/experiments/endless", {"spec": {"cancel": True}})
    costs = follow_sweep(lab, runs)
    lab.wait_until("sweep", "Complete", seconds=3600)
    during = lab.cluster.operator_writes() - before
    print(f"\nWrites a run: {', '.join(f'{n / runs:.1f} to {name}' for name, n in during.most_common())}.")
    print(f"The sweep's answer: {lab.statuses['sweep']['message']}")
    lab.wait_until("waiting-0000", "Measuring")
    idle_writes += idle(lab)[0]
    describe_the_rest(lab.cluster)

    slowdown = statistics.median(costs[-3:]) / statistics.median(costs[:3])
    checks = [
        ("The operator's peak memory, MB", peak_megabytes(operator.pid), MAX_MEGABYTES),
        ("The largest status, bytes", lab.largest_status, MAX_STATUS_BYTES),
        ("Writes while idle", idle_writes, 0),
        ("CPU of a late run, to an early one's", slowdown, MAX_SLOWDOWN),
    ]
    print("| Measure | Found | At most | |\n|---|--:|--:|---|")
    for name, found, most in checks:
        print(f"| {name} | {round(found, 2):,} | {most:,} | {'met' if found <= most else 'MISSED'} |")
    return all(found <= most for _, found, most in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, default=200, help="how many Experiments wait")
    parser.add_argument("--runs", type=int, default=1000, help="the sweep's points, a multiple of 20")
    options = parser.parse_args()
    if options.waiting < 1 or options.runs < 20 or options.runs % 20:
        parser.error("--waiting must be at least 1, and --runs a multiple of 20")
    isolate()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return 0 if measure(Lab(ControlPlane(folder, stack)), **vars(options)) else 1


if __name__ == "__main__":
    sys.exit(main())
