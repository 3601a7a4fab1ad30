"""Inside the guest's pod: runs the real shaper for IPv6 backends, and prints what it sees as JSON."""

import json
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from benchmarks._links.echo import SIZES
from benchmarks._links.guest import BACKEND_PORT
from cloudletbench.errors import RunError
from cloudletbench.results.attempt import Assignment, Start
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import QdiscReport, ShaperState
from cloudletbench_emulator.shard import open_links

paths = AttemptPaths(1, 1)
BULK, TRIES = 1_000_000, 8


def start_shaper(name):
    files = ResultsFolder(Path(sys.argv[1]) / name)
    options = ["--results", files.root, "--run=1", "--attempt=1", "--shard=0"]
    return files, subprocess.Popen([sys.executable, "-m", "cloudletbench_emulator.shaper", "run", *options])


def links_of(files):
    return open_links(Assignment.from_json(files.get(paths.assignment)), 0, timers=None, files=files)


def round_trip(links, user, up, down):
    """The fastest, by which TCP's window is open."""
    with links.open_socket(user, socket.AF_INET6) as opened:
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        opened.connect(("fd0a::1", BACKEND_PORT))
        opened.sendall(SIZES.pack(up, down))
        opened.recv(1)
        times = []
        for _ in range(TRIES):
            began = time.monotonic()
            opened.sendall(bytes(up))
            assert len(opened.recv(down, socket.MSG_WAITALL)) == down
            times.append(time.monotonic() - began)
    return min(times)


files, shaper = start_shaper("routed")
links = links_of(files)
files.put(paths.start, Start(at=time.time()).to_json())
sizes = {"small": (1, 1), "upload": (100_000, 1), "download": (1, 100_000)}
seen = {"round_trips": {name: round_trip(links, 0, *size) for name, size in sizes.items()}}
# Only on a fast link does TCP send its largest packets.
round_trip(links, 1, BULK, BULK)
files.put(paths.shard_report(0), b"{}")
while not files.get(paths.qdiscs(0)) and shaper.poll() is None:
    time.sleep(0.1)
shaper.terminate()
shaper.wait()
seen["interfaces"] = ShaperState.from_json(files.get(paths.shaper(0))).interfaces
queues = QdiscReport.from_json(files.get(paths.qdiscs(0))).queues
seen["queued"] = {queue.way: queue.sent_bytes for queue in queues if queue.user == 1}
seen["carried"] = BULK * TRIES

files, shaper = start_shaper("unrouted")
try:
    links_of(files)
    seen["refusal"] = ""
except RunError as refusal:
    seen["refusal"] = str(refusal)
shaper.kill()
print(json.dumps(seen))
