"""Real netem in a pod. The lab gets a node for it, which is slow and noisy: nothing here rests on a tail."""

import math
import os
from types import SimpleNamespace

import pandas as pd
import pytest

from cloudletbench.resources.link_conditions import wire_bytes
from tests.cluster.conversations import check_conversations
from tests.cluster.manifests import Results, experiment, population
from tests.cluster.support import Kubectl, execute, own_namespace
from tests.cluster.sweeps import POPULATION, TRACE_SET, Sweep, pliable_backend
from tests.support import REPOSITORY

# The first test also waits for the node.
pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]

SCRIPT = REPOSITORY / "hack" / "cluster.sh"
LABEL = "cloudletbench.dev/netem"

SECONDS, CHANGE_AT = 20, 10
SHARED_RATE = 600e3
LINKS = {
    "wired": None,
    "near": {"delay": "20ms"},
    "far": {"uplink": {"delay": "50ms"}, "downlink": {"delay": "150ms"}},
    "narrow": {"delay": "5ms", "uplink": {"rate": "1Mbit"}, "downlink": {"rate": "2Mbit"}},
    "lossy": {"delay": "2ms", "uplink": {"loss": "6%"}},
    "jittery": {"downlink": {"delay": "90ms", "jitter": "80ms"}},
    "changing": {"delay": "10ms", "schedule": [{"at": f"{CHANGE_AT}s", "downlink": {"delay": "140ms"}}]},
    "sharing": {"delay": "5ms", "bottleneck": {"uplink": {"rate": f"{SHARED_RATE:.0f}bit"}}},
}
USERS = {**dict.fromkeys(LINKS, 1), "lossy": 3, "sharing": 3}


@pytest.fixture(scope="module")
def placement(release):
    """The fields that put a population's emulators where netem may work."""
    if os.environ["CLOUDLETBENCH_TEST_CLUSTER"] == "kind":
        yield {}
        return
    try:
        execute(SCRIPT, "add-netem-node")
        yield {"nodeSelector": {LABEL: "true"}, "tolerations": [{"key": LABEL, "operator": "Exists"}]}
    finally:
        execute(SCRIPT, "remove-netem-node")


@pytest.fixture(scope="module")
def privileged(placement):
    with own_namespace("privileged") as name:
        kubectl = Kubectl(name)
        kubectl.apply(TRACE_SET)
        yield kubectl


def require_netem(kubectl, name):
    statuses = kubectl.statuses(f"experiment/{name}", timeout=180, what="the choice of shaping")
    status = next(s for s in statuses if s.get("shaping") or s.get("phase") == "Failed")
    if os.environ["CLOUDLETBENCH_TEST_CLUSTER"] == "kind" and "no module" in status.get("shapingReason", ""):
        kubectl("delete", f"experiment/{name}")
        pytest.skip(f"kind's nodes have this machine's kernel, and {status['shapingReason']}")
    assert status.get("shaping") == "netem", status


@pytest.fixture(scope="module")
def run(privileged, placement, tmp_path_factory):
    """One run, in which a group of users sits behind each link."""
    groups = [
        {"name": name, "weight": USERS[name], **({"link": link} if link else {})}
        for name, link in LINKS.items()
    ]
    users = {"users": sum(USERS.values()), "groups": groups, "model": {"stream": {}}, "tokens": 1}
    privileged.apply(
        population("linked", **users, **placement),
        experiment("links", pliable_backend(), population="linked", duration=f"{SECONDS}s"),
    )
    require_netem(privileged, "links")
    privileged.finish("links", timeout=240)
    return attempt_of(Results(privileged.namespace, "links", tmp_path_factory.mktemp("results")))


def attempt_of(results):
    """The one that counts, with each group's name beside its frames and its queues."""
    folder = max(results.folder.glob("runs/0001/attempt-*"))
    place = folder.relative_to(results.folder)
    assignment = results.read(place / "assignment.json")
    groups = {seat["user"]: seat["group"] for seat in assignment["seats"]}
    frames = pd.concat(map(pd.read_parquet, folder.glob("shard-0/frames-*.parquet")))
    frames = frames[frames.outcome == "answered"]
    network = frames.answered - frames.sent - (frames.backendSent - frames.backendReceived)
    qdiscs = results.read(place / "shard-0/qdiscs.json")
    queues = pd.DataFrame(qdiscs["queues"])
    return SimpleNamespace(
        shards=assignment["shards"],
        frames=frames.assign(group=frames.user.map(groups), network=network),
        probes={
            (p["group"], p["quantity"]): p for p in results.read(place / "shard-0/report.json")["probes"]
        },
        queues=queues.assign(group=queues.user.map(groups)),
        qdiscs=qdiscs,
    )


def frames_of(run, group):
    return run.frames[run.frames.group == group]


def added_delay(run, frames, quantile=0.25):
    """By the link, in seconds. A busy machine only ever adds, so a low quantile is the truest."""
    return frames.network.quantile(quantile) - frames_of(run, "wired").network.quantile(quantile)


def confirmed(run, group, quantity):
    probe = run.probes[group, quantity]
    assert probe["asAsked"] is True, probe
    return probe["measured"]


def test_groups_in_one_pod_each_get_their_own_delay(run):
    assert len(run.shards) == 1
    for group, asked in (("near", 0.04), ("far", 0.2)):
        assert confirmed(run, group, "roundTrip") == pytest.approx(asked, abs=0.01, rel=0.1)
        assert added_delay(run, frames_of(run, group)) == pytest.approx(asked, abs=0.015, rel=0.1)


def test_each_users_frames_pass_through_their_own_queues(run):
    assert set(run.queues.group) == LINKS.keys() - {"wired"}
    for queue in run.queues.itertuples():
        frames = run.frames[run.frames.user == queue.user]
        sizes = frames.requestBytes if queue.way == "uplink" else frames.replyBytes
        assert len(frames) >= 10
        assert queue.sentBytes >= sum(map(wire_bytes, sizes)), queue


def test_each_way_has_its_rate(run):
    assert confirmed(run, "narrow", "uplinkRate") == pytest.approx(1e6, rel=0.3)
    assert confirmed(run, "narrow", "downlinkRate") == pytest.approx(2e6, rel=0.3)
    frames = frames_of(run, "narrow")
    sending = frames.requestBytes.map(wire_bytes) * 8 / 1e6
    rest = frames.assign(network=frames.network - sending)
    assert added_delay(run, rest) == pytest.approx(0.01, abs=0.15 * sending.mean())


def test_loss_is_as_asked_and_only_where_asked(run):
    is_lossy = (run.queues.group == "lossy") & (run.queues.way == "uplink")
    dropped = run.queues[is_lossy].droppedPackets.sum()
    packets = dropped + run.queues[is_lossy].sentPackets.sum()
    # Chance goes beyond this once in 100,000 runs. With enough packets, half or twice the loss does.
    chance = 4.5 * math.sqrt(0.06 * 0.94 / packets)
    assert chance < 0.03
    assert dropped / packets == pytest.approx(0.06, abs=chance)
    assert run.queues[~is_lossy].droppedPackets.sum() == 0


def test_jitter_spreads_the_delay_over_its_range(run):
    frames = frames_of(run, "jittery")
    assert len(frames) >= 60
    # A reply waits for the acknowledgements ahead of it, so most come near the top of 10 to 170 ms.
    assert added_delay(run, frames, 0.75) == pytest.approx(0.16, abs=0.02)
    assert frames.network.quantile(0.75) - frames.network.quantile(0.25) > 0.015


def test_a_schedule_changes_its_link_on_time_and_no_other(run):
    def around_the_change(group):
        frames = frames_of(run, group)
        seconds = frames.sent - CHANGE_AT
        return [added_delay(run, frames[seconds.between(*span)]) for span in ((-3, -0.3), (0.5, 3))]

    assert around_the_change("changing") == pytest.approx([0.02, 0.15], abs=0.03)
    assert around_the_change("near") == pytest.approx([0.04, 0.04], abs=0.03)
    assert run.qdiscs["changes"] == 1
    assert 0 <= run.qdiscs["worstChangeLateness"] < 1


def test_users_share_a_bottleneck_evenly(run):
    assert confirmed(run, "sharing", "roundTrip") == pytest.approx(0.01, abs=0.002)
    assert confirmed(run, "sharing", "uplinkRate") == pytest.approx(SHARED_RATE, rel=0.3)
    frames = frames_of(run, "sharing")
    steady = frames[frames.answered.between(2, SECONDS - 2)]
    rates = steady.requestBytes.map(wire_bytes).groupby(steady.user).sum() * 8 / (SECONDS - 4)
    assert list(rates) == pytest.approx([SHARED_RATE / 3] * 3, rel=0.15)


def test_a_run_whose_shaper_is_killed_does_not_count_and_is_done_again(privileged, placement, tmp_path):
    privileged.apply({**POPULATION, "spec": {**POPULATION["spec"], **placement, "link": {"delay": "50ms"}}})
    sweep = Sweep(privileged, "killed")
    require_netem(privileged, "killed")
    sweep.plays(1)
    [pod] = sweep.pods("emulator")
    [shaper] = pod["status"]["initContainerStatuses"]
    execute(SCRIPT, "kill-container", pod["spec"]["nodeName"], shaper["containerID"].partition("://")[2])

    assert "shaper" in sweep.warns_of("ShaperFailed")
    sweep.completes(1, attempt=2)
    again = attempt_of(sweep.check(tmp_path, "disturbed ShaperFailed", "completed"))
    assert confirmed(again, "default", "roundTrip") == pytest.approx(0.1, rel=0.15)
    assert again.frames.network.min() >= 0.1
    assert len(again.queues) == 4
    assert again.queues.sentPackets.min() > 0


def test_each_part_of_a_reply_crosses_the_link(privileged, placement, tmp_path):
    check_conversations(privileged, tmp_path, shaping="netem", slack_ms=60, **placement)
