"""Inside the guest's pod: takes the real shaper through an attempt, and prints what it sees as JSON."""

import json
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from benchmarks._links.echo import SIZES
from benchmarks._links.guest import BACKEND_ADDRESS, BACKEND_PORT
from cloudletbench.results.attempt import Assignment, Start
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench_emulator.shard import open_links

files, paths = ResultsFolder(Path(sys.argv[1])), AttemptPaths(1, 1)


def start_shaper():
    options = ["--results", files.root, "--run=1", "--attempt=1", "--shard=0"]
    # What the sidecar has.
    capabilities = ["setpriv", "--bounding-set=-all,+net_admin"]
    return subprocess.Popen(
        [*capabilities, sys.executable, "-m", "cloudletbench_emulator.shaper", "run", *options]
    )


def round_trip(user, family=socket.AF_INET):
    """Over a new connection, which ends as the emulator's do."""
    with links.open_socket(user, family) as opened:
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        opened.settimeout(10)
        opened.connect((BACKEND_ADDRESS if family == socket.AF_INET else "fd09::1", BACKEND_PORT))
        times = []
        for message in (SIZES.pack(1, 1), b"a", b"b"):
            began = time.monotonic()
            opened.sendall(message)
            opened.recv(1)
            times.append(time.monotonic() - began)
        return min(times)


def network():
    listings = ("ip -details link show", "tc filter show dev eth0 egress", "tc filter show dev eth0 ingress")
    return [subprocess.check_output(listing.split(), text=True) for listing in listings]


seen = {"before": network()}
shaper = start_shaper()
links = open_links(Assignment.from_json(files.get(paths.assignment)), 0, timers=None, files=files)
seen["during"] = network()
seen["reconnecting"] = [round_trip(0) for _ in range(5)]
seen["users"] = [round_trip(user) for user in range(3)]
seen["ipv6"] = round_trip(0, socket.AF_INET6)

shaper.kill()
shaper.wait()
shaper = start_shaper()
files.put(paths.start, Start(at=time.time()).to_json())
deadline = time.monotonic() + 60
while (changed := round_trip(0)) < 0.06 and time.monotonic() < deadline:
    time.sleep(0.2)
seen["changed"] = changed

files.put(paths.shard_report(0), b"{}")
shaper.send_signal(signal.SIGTERM)
seen["status"] = shaper.wait()
seen["after"] = network()
print(json.dumps(seen))
