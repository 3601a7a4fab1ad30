"""The shaper's process, its guards and local runs. What needs netem runs under the guest kernel."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from benchmarks._links.guest import BACKEND_ADDRESS, BACKEND_PORT, POD, PYTHON, in_guest
from cloudletbench.errors import RunError
from cloudletbench.plan.placement import place
from cloudletbench.plan.points import sweep_points
from cloudletbench.resources.link import Link
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import Assignment, RunningInstance
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.runs import Run
from cloudletbench.results.shard import QdiscReport, ShaperState
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.namespace import NetworkNamespace
from cloudletbench_emulator.links.netem.commands import NetemPlan
from cloudletbench_emulator.shard import open_links
from tests.links.setups import setup_with
from tests.local.lab import WITHOUT_REPORT, Lab
from tests.support import unavailable


def assignment_for(population, shaping="netem", host=BACKEND_ADDRESS):
    setup = setup_with(population)
    (point,) = sweep_points(setup)
    placement = place(point, users_per_shard=10)
    url = f"ws://{host}:{BACKEND_PORT}"
    return Assignment(
        experiment="a",
        run=Run(number=1, point=point, repetition=1, seed=1),
        objective=setup.spec.effective_objective,
        shaping=shaping,
        trace=TraceInfo(digest="", steps=1, frames=1, fps=1, size_bytes=1),
        instances=[RunningInstance(**dict(instance), url=url) for instance in placement.instances],
        shards=placement.shards,
        seats=placement.seats,
    )


@pytest.fixture(scope="module")
def pod(guest_kernel, tmp_path_factory):
    files = ResultsFolder(tmp_path_factory.mktemp("results"))
    groups = [
        {"name": "near", "link": {"delay": "10ms", "schedule": [{"at": "1s", "delay": "40ms"}]}},
        {"name": "far", "link": {"downlink": {"delay": "50ms"}}},
        {"name": "wired"},
    ]
    assignment = assignment_for({"users": 3, "groups": groups})
    files.put(assignment.paths.assignment, assignment.to_json())
    folder = shlex.quote(str(files.root))
    script = f"""{POD}
    in_pod {PYTHON} -m tests.links.in_pod {folder}
    in_pod {PYTHON} -m tests.links.in_guards >{folder}/guards.json
    """
    done = in_guest(script, writable=files.root)
    assert done.returncode == 0, done.stderr
    guards = json.loads(files.get("guards.json"))
    return SimpleNamespace(**json.loads(done.stdout), guards=guards, files=files, paths=assignment.paths)


def test_each_user_gets_their_own_link_on_every_connection(pod):
    assert pod.users == pytest.approx([0.02, 0.05, 0], abs=0.008)
    assert [*pod.reconnecting, pod.ipv6] == pytest.approx([0.02] * 6, abs=0.008)
    assert "gso_max_segs 1 " in pod.during[0]


def test_a_restarted_shaper_keeps_the_queues_and_follows_the_schedule(pod):
    assert pod.changed == pytest.approx(0.08, abs=0.008)
    report = QdiscReport.from_json(pod.files.get(pod.paths.qdiscs(0)))
    assert report.changes == 1
    packets = {(queue.user, queue.way): queue.sent_packets for queue in report.queues}
    assert packets.keys() == {(user, way) for user in (0, 1) for way in ("uplink", "downlink")}
    assert packets[1, "downlink"] >= 4  # These went before the restart.


def test_the_shaper_leaves_the_pod_as_it_found_it(pod):
    assert pod.status == 0
    assert pod.after == pod.before != pod.during


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("pod", None),
        ("host", "this is the host's network"),
        ("strangersNamespace", "made by someone else"),
        ("nodeInAContainer", "uses its node's network"),
        ("withoutPrivilege", "NET_ADMIN"),
        ("withoutNetem", "no module sch_netem"),
    ],
)
def test_check_says_what_stands_in_the_way(pod, place, message):
    status, said = pod.guards[place]
    if message is None:
        assert (status, said) == (0, "")
    else:
        assert status == 1
        assert said.startswith("on node ")
        assert message in said


def test_a_local_run_needs_no_root_for_netem(pod):
    assert pod.guards["localUser"] == [0, ""]


@pytest.fixture(scope="module")
def ipv6(guest_kernel, tmp_path_factory):
    """Only IPv6 leads to this backend, and through another interface than the pod's first."""
    folder = tmp_path_factory.mktemp("ipv6")
    link = {"uplink": {"delay": "20ms", "rate": "8Mbit"}, "downlink": {"delay": "10ms", "rate": "16Mbit"}}
    fast = {"delay": "10us", "bottleneck": {"rate": "10Gbit"}}
    groups = [{"name": "slow", "link": link}, {"name": "fast", "link": fast}]
    for name, host in (("routed", "[fd0a::1]"), ("unrouted", "[fd0b::1]")):
        assignment = assignment_for({"users": 2, "groups": groups}, host=host)
        ResultsFolder(folder / name).put(assignment.paths.assignment, assignment.to_json())
    script = f"""{POD}
    ip link add node1 type veth peer name eth1 netns pod
    ip address add fd0a::1/64 dev node1 nodad
    ip -n pod address add fd0a::2/64 dev eth1 nodad
    ip link set node1 up
    ip -n pod link set eth1 up
    # BIG TCP, under which the largest packets have another header before TCP's.
    ip link set node1 gso_max_size 185000
    in_pod {PYTHON} -m tests.links.in_ipv6_pod {shlex.quote(str(folder))}
    """
    done = in_guest(script, writable=folder)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(**json.loads(done.stdout))


def test_an_ipv6_backend_is_behind_the_link(ipv6):
    assert ipv6.interfaces == ["eth1"]
    # A full packet carries 20 bytes less than under IPv4.
    bits = 100_000 * 1514 / 1428 * 8
    expected = {"small": 0.03, "upload": 0.03 + bits / 8e6, "download": 0.03 + bits / 16e6}
    assert ipv6.round_trips == pytest.approx(expected, abs=0.008, rel=0.1)


def test_no_ipv6_packet_goes_around_the_link(ipv6):
    for way in ("uplink", "downlink"):
        assert ipv6.queued[way] > ipv6.carried


def test_an_ipv6_backend_without_a_route_is_refused(ipv6):
    assert "no route leads from the shaped network to the backend fd0b::1" in ipv6.refusal


UPLINKS = {
    "plain": {"uplink": {"delay": "40ms", "rate": "4Mbit"}},
    "bottleneck": {"uplink": {"delay": "40ms"}, "bottleneck": {"uplink": {"rate": "4Mbit"}}},
}


@pytest.fixture(scope="module")
def lab(guest_kernel, tmp_path_factory):
    """A local Experiment in the guest, with a point for each uplink."""
    folder = tmp_path_factory.mktemp("run")
    include = [
        {
            "name": name,
            "set": [{"path": "population.link", "value": {**uplink, "downlink": {"delay": "10ms"}}}],
        }
        for name, uplink in UPLINKS.items()
    ]
    lab = Lab(folder).write(population={"users": 1}, shaping="netem", sweep={"include": include})
    listing = "{ ip -details link show; tc qdisc show; }"
    script = f"""cd {shlex.quote(str(folder))}
    {listing} >before
    {shlex.join(WITHOUT_REPORT)} run lab.yaml --out out
    {listing} >after
    """
    done = in_guest(script, writable=folder, limit=280)
    assert lab.record("provenance.json")["ending"]["phase"] == "Complete", done.stderr
    return lab


def test_a_local_run_uses_netem_and_leaves_the_host_alone(lab):
    provenance = lab.record("provenance.json")
    assert (provenance["shaping"], provenance["congestionControl"]) == ("netem", ["cubic"])
    assert (lab.folder / "before").read_text() == (lab.folder / "after").read_text()


# htb lets a packet go before it is paid for.
@pytest.mark.parametrize(("name", "unpaid_bytes"), [("plain", 0), ("bottleneck", 2 * 1514)])
def test_a_whole_run_over_netem(lab, name, unpaid_bytes):
    (point,) = (point for point in lab.record("summary.json")["points"] if point["name"] == name)
    assert point["users"]["finished"] == 1
    expected = 50 + (20_000 + 14 * 66 - unpaid_bytes) * 8 / 4e3
    assert expected < point["feedbackPoor"]["rttMs"]["p50"] < expected + 25
    shard = f"runs/{point['runs'][0]['run']:04}/attempt-1/shard-0"
    probes = [(probe["quantity"], probe["asAsked"]) for probe in lab.record(f"{shard}/report.json")["probes"]]
    assert probes == [("roundTrip", True), ("uplinkRate", True)]
    assert lab.record(f"{shard}/qdiscs.json")["queues"][0]["sentBytes"] > 200_000


def test_a_shard_fails_with_its_shapers_error_and_without_its_trace(tmp_path):
    files = ResultsFolder(tmp_path)
    assignment = assignment_for({"link": {"trace": {"digest": "sha256:" + "0" * 64}}})
    files.put(assignment.paths.shaper(0), ShaperState(error="on node n, no module").to_json())
    with pytest.raises(RunError, match="on node n, no module"):
        open_links(assignment, 0, timers=None, files=files)
    with pytest.raises(RunError, match=r"link trace sha256:0+ is not among the results"):
        open_links(assignment.model_copy(update={"shaping": "model"}), 0, timers=None, files=files)


def test_users_ports_avoid_the_backends_and_run_out_with_a_message():
    link = Link.parse({"delay": "1ms"})
    plan = NetemPlan([LinkedUsers(link, range(5000))], {}, taken_ports={16385, 20000})
    ports = [port for block in plan.source_ports.values() for port in block]
    assert len(set(ports) - {16385, 20000}) == 10_000
    with pytest.raises(RunError, match="shaping: model"):
        NetemPlan([LinkedUsers(link, range(9000))], {}, taken_ports=())


@pytest.fixture
def namespace():
    try:
        with NetworkNamespace() as made:
            yield made
    except RunError as obstacle:
        unavailable(str(obstacle))


def test_a_namespace_has_its_own_loopback(namespace):
    program = (
        "import os, socket; socket.create_server(('127.0.0.1', 0)); print(os.stat('/proc/self/ns/net')[1])"
    )
    inside = subprocess.check_output(namespace.wrap([sys.executable, "-c", program]))
    assert int(inside) != os.stat("/proc/self/ns/net").st_ino  # noqa: PTH116


@pytest.mark.usefixtures("namespace")
def test_nothing_holds_a_namespace_once_its_maker_is_killed():
    program = (
        "from cloudletbench_emulator.links.namespace import NetworkNamespace\n"
        "with NetworkNamespace(): print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as maker:
        maker.stdout.readline()
        (holder,) = psutil.Process(maker.pid).children()
        maker.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if holder.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(holder.pid)
            time.sleep(0.02)
