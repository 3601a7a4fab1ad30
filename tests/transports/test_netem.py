"""No protocol gets past its user's queues, under a kernel that has netem."""

import json

from benchmarks._links.guest import POD, PYTHON, in_guest
from tests.links.conftest import guest_kernel  # noqa: F401
from tests.transports.rig import ALL_WIRES


def test_every_protocol_goes_through_its_users_own_link(guest_kernel, peers, tmp_path):  # noqa: F811
    done = in_guest(f"{POD}in_pod {PYTHON} -m tests.transports.in_pod", writable=tmp_path)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert tuple(found) == ALL_WIRES
    for wire, seen in found.items():
        assert seen["least"] > (0.16 if wire == "http" else 0.08), wire
        assert seen["handshake"] > 0.08
        assert seen["packets"]["0 uplink"] == seen["packets"]["0 downlink"] == 0
        assert min(seen["packets"]["1 uplink"], seen["packets"]["1 downlink"]) > 4
