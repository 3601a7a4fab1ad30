"""A no-op server on one core and a client on another, measured from outside."""

import contextlib
import itertools
import json
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from gabriel_protocol.v1 import gabriel_pb2 as gabriel

from benchmarks._commands import COMMAND, write_manifests
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from tests.transports.rig import free_ports

HERE = Path(__file__).parent
FRAME_BYTES = 30_000
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[-2:]


class Cost(NamedTuple):
    microseconds_a_frame: float
    frames_a_second: float
    core_share: float


def on_core(core):
    return lambda: os.sched_setaffinity(0, {core})


class Rig:
    def __init__(self, stack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        draw = random.Random(1)
        # With no further marker, no noise can pass for an image's size.
        frames = [
            b"\xff\xd8\xff\0" + draw.randbytes(FRAME_BYTES - 4).replace(b"\xff", b"\0") for _ in range(150)
        ]
        write_trace(Trace([frames], 15.0), self.folder / "frames.trace")
        (self.folder / "frame.bin").write_bytes(frames[0])
        given = {"frame_id": 1, "input_frame": {"payload_type": gabriel.IMAGE, "byte_payload": frames[0]}}
        (self.folder / "message.bin").write_bytes(gabriel.FromClient(input=given).SerializeToString())
        self.counter = self.folder / "counter"
        self.counter.write_bytes(bytes(8))
        command = [sys.executable, HERE / "server.py", self.counter]
        server = stack.enter_context(self.process(command, core=SERVER_CORE, stdout=subprocess.PIPE))
        websocket_port, http_port = server.stdout.readline().decode().split()
        self.websocket_url, self.http_url = (
            f"ws://127.0.0.1:{websocket_port}",
            f"http://127.0.0.1:{http_port}",
        )
        self.runs = 0

    @contextlib.contextmanager
    def process(self, command, *, core=CLIENT_CORE, stdout=subprocess.DEVNULL, **options):
        with psutil.Popen(
            command, cwd=self.folder, stdout=stdout, preexec_fn=on_core(core), **options
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def frames(self):
        return struct.unpack("q", self.counter.read_bytes())[0]

    def wait_for_traffic(self, process):
        before, deadline = self.frames(), time.monotonic() + 90
        while self.frames() < before + 1000:
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{process.args[0]} sent no frames")
            time.sleep(0.1)

    def cost(self, client, *, windows=3, seconds=2.5):
        """The median window, after one for settling."""
        marks = []
        for _ in range(windows + 1):
            time.sleep(seconds)
            marks.append((sum(client.cpu_times()[:2]), self.frames(), time.monotonic()))
        steps = [[b - a for a, b in zip(*pair, strict=True)] for pair in itertools.pairwise(marks)]
        return statistics.median_low(Cost(1e6 * cpu / n, n / wall, cpu / wall) for cpu, n, wall in steps)

    def peer_cost(self, command, **environment):
        with self.process(command, env={**os.environ, **environment}, stderr=subprocess.DEVNULL) as peer:
            self.wait_for_traffic(peer)
            return self.cost(peer)

    @contextlib.contextmanager
    def emulator(self, *, users, fps, seconds, link=None, accuracy=None, url=None, model=None):
        """The real `cloudletbench run`, with metrics on. Yields the shard; sets `out` and `point`.

        By default the users do a task, over WebSocket.
        """
        self.runs += 1
        self.out = self.folder / f"results-{self.runs}"
        model = model or {"stoic": {"rewind": "1h", "maxReplays": 1000}}
        manifests = write_manifests(
            self.folder / "speed.yaml",
            trace={"recording": {"path": "frames.trace", "fps": fps}},
            population={"users": users, "arrival": {"window": "1s"}, "model": model, "link": link},
            backend={"endpoint": url or self.websocket_url, "warmup": "0s"},
            shaping="model",
            accuracy=accuracy,
            duration=f"{seconds}s",
            emulator={"usersPerShard": users},
        )
        command = [*COMMAND, "run", manifests, "--out", self.out, "--metrics-port", str(*free_ports(1))]
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder)}
        log = self.folder / "runner.log"
        with (
            log.open("w") as errors,
            self.process(command, core=SERVER_CORE, stderr=errors, env=environment) as runner,
        ):
            shard = _shard_of(runner, "2" if accuracy else "1") or sys.exit(
                f"cloudletbench run started no emulator:\n{log.read_text()}"
            )
            for thread in shard.threads():
                os.sched_setaffinity(thread.id, {CLIENT_CORE})
            self.wait_for_traffic(runner)
            yield shard
            runner.wait()
        summary = json.loads((self.out / "summary.json").read_text())
        (self.point,) = summary["points"] or sys.exit(f"{summary['answer']}\n{log.read_text()}")


def _shard_of(runner, run):
    while runner.poll() is None:
        for child in runner.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "cloudletbench_emulator" in child.cmdline()[:4] and run in child.cmdline()[4:8]:
                    return child
        time.sleep(0.02)
    return None
