"""Real netem behind a veth pair, as in a pod. All of these links run at once in one guest."""

import statistics
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks._links.guest import over_netem
from benchmarks._links.workload import Workload, round_trips
from benchmarks.link_fidelity import Figures, meets_target, modelled, setting
from cloudletbench.links.mahimahi import digest_of

# 6 Mbit/s for four seconds, then nothing for two.
TRACE = "\n".join(map(str, [*range(2, 4001, 2), 6000]))
DIGEST = digest_of(TRACE.encode())
# The same as a log, with uneven times.
LOG = "time_s,mbps\n0,6.056\n0.5,6.056\n4,0\n6,6.056\n"
SMALL = {"frame_bytes": 100, "interval": 0.1, "frames": 100}

WORKLOADS = {
    "plain": setting(50, 10, 0, 15, frames=60),
    "slow": setting(20, 2, 0, 30, frames=40, in_flight=2),
    "lossy": setting(20, 20, 2, 15, frames=100, users=8, spread=1),
    "largeReplies": replace(setting(30, 5, 0, 1, frames=40), reply_bytes=50_000),
    "lumps": Workload({"downlink": {"loss": "2%"}}, reply_bytes=100_000, **SMALL),
    "sharedTrace": Workload(
        {"bottleneck": {"uplink": {"trace": {"digest": DIGEST}}}}, traces={DIGEST: TRACE}, users=2, frames=30
    ),
    "bottleneck": Workload({"delay": "5ms", "bottleneck": {"rate": "3Mbit"}}, users=3, frames=30),
    "near": Workload({"delay": "5ms", "bottleneck": {"name": "site", "rate": "3Mbit"}}, users=2, frames=30),
    "far": Workload({"delay": "8ms", "bottleneck": {"name": "site", "rate": "3Mbit"}}, frames=30),
    "reorder": Workload({"delay": "15ms", "jitter": "2ms", "reorder": True, "rate": "3Mbit"}, frames=40),
    "sharedQueue": Workload({"delay": "5ms", "bottleneck": {"rate": "5Mbit"}, "queueLimit": 3}, frames=20),
    "jitter": Workload({"delay": "40ms", "jitter": "30ms"}, frames=40),
    "slots": Workload({"delay": "1ms", "slots": {"minGap": "30ms", "maxGap": "30ms"}}, **SMALL),
    "bursts": Workload({"delay": "5ms", "uplink": {"burstLoss": {"start": "2%", "end": "60%"}}}, frames=100),
    "shortQueue": Workload({"delay": "5ms", "rate": "5Mbit", "queueLimit": 3}, frames=20),
    "schedule": Workload(
        {
            "uplink": {"delay": "10ms", "rate": "100kbit"},
            "schedule": [{"at": "3s", "downlink": {"delay": "50ms"}}, {"at": "6s", "preset": "goodWifi"}],
        },
        **SMALL,
    ),
    "trace": Workload(
        {"uplink": {"trace": {"digest": DIGEST}}}, traces={DIGEST: TRACE}, frames=120, in_flight=2
    ),
    "log": Workload({"uplink": {"trace": {"path": "log"}}}, traces={"log": LOG}, frames=120, in_flight=2),
    "logDown": Workload({"downlink": {"trace": {"path": "log"}}}, traces={"log": LOG}, **SMALL),
}

# More users than one device holds. Neighbours differ in their frames, so a packet gone astray would show.
MANY = [
    Workload({"delay": "30ms"}, frames=1 + 3 * (user % 3), frame_bytes=100, spread=2) for user in range(150)
]
CROWD = Workload({"delay": "30ms", "bottleneck": {"rate": "4Mbit"}}, users=150, frames=4, frame_bytes=2800)


@pytest.fixture(scope="module")
def batches(guest_kernel):
    mixed, crowd, many = over_netem([list(WORKLOADS.values()), [CROWD], MANY])
    return SimpleNamespace(mixed=mixed, crowd=crowd, many=many)


@pytest.fixture(scope="module")
def netem(batches):
    found = batches.mixed
    each = zip(WORKLOADS, found["exchanges"], found["uplinkQueues"], found["downlinkQueues"], strict=True)
    links = {name: SimpleNamespace(exchanges=e, up=up[0], down=down[0]) for name, e, up, down in each}
    return SimpleNamespace(**links, control=found["control"])


@pytest.mark.parametrize("name", ["plain", "slow", "lossy", "largeReplies", "reorder"])
def test_the_model_agrees(netem, name):
    real, model = Figures.of(round_trips(getattr(netem, name).exchanges)), modelled(WORKLOADS[name])
    if name == "lossy":
        # At this many frames netem's own p95 varies by a round trip, so the benchmark judges that.
        assert model.mean == pytest.approx(real.mean, rel=0.15)
    else:
        assert meets_target(WORKLOADS[name], real, model), (real, model)


def test_other_traffic_to_the_same_port_is_not_shaped(netem):
    assert statistics.median(netem.control) < 0.003


def share(queue):
    return queue["droppedPackets"] / (queue["droppedPackets"] + queue["sentPackets"])


def test_what_the_backend_sends_in_lumps_is_lost_packet_by_packet(netem):
    # netem would count a lost lump as one packet, and one that it sent as several.
    assert share(netem.lumps.down) > 0.013


def test_loss_is_as_asked_and_only_where_asked(netem):
    assert 0.005 < share(netem.lossy.up) < 0.04
    assert 0.012 < share(netem.bursts.up) < 0.06
    assert share(netem.shortQueue.up) > 0
    assert share(netem.sharedQueue.up) > 0
    assert share(netem.bursts.down) == share(netem.plain.up) == share(netem.slow.up) == 0


def test_jitter_does_not_reorder_so_nothing_is_sent_again(netem):
    took = round_trips(netem.jitter.exchanges)
    assert statistics.stdev(took) > 0.003
    assert netem.jitter.up["sentPackets"] < 40 * 21 + 15


def test_users_share_a_bottleneck_evenly(netem):
    usual = [statistics.median(took for _, took in user) for user in netem.bottleneck.exchanges]
    assert usual == pytest.approx([3 * (30_000 + 21 * 66) * 8 / 3e6] * 3, rel=0.15)


def test_groups_share_a_bottleneck_that_has_one_name(netem):
    users = [*netem.near.exchanges, *netem.far.exchanges]
    usual = [statistics.median(took for _, took in user) for user in users]
    assert usual == pytest.approx([3 * (30_000 + 21 * 66) * 8 / 3e6] * 3, rel=0.2)


def test_slots_hold_packets_back(netem):
    assert 0.035 < statistics.median(round_trips(netem.slots.exchanges)) < 0.07


def test_a_schedule_changes_the_link_on_time(netem):
    def usual(begin, end):
        return statistics.median(took for at, took in netem.schedule.exchanges[0] if begin < at < end)

    sending = 166 * 8 / 100e3
    expected = [0.01 + sending, 0.06 + sending, 0.004]
    assert [usual(2, 2.9), usual(3.1, 4), usual(6.1, 7)] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("name", ["trace", "log"])
def test_a_trace_sets_the_rate_and_its_outage_ends_on_time(netem, name):
    (exchanges,) = getattr(netem, name).exchanges
    two_frames = 2 * (30_000 + 21 * 66) * 8 / (1514 * 8 / 0.002)
    assert statistics.median(took for _, took in exchanges) == pytest.approx(two_frames, rel=0.15)
    assert statistics.median(round_trips(netem.sharedTrace.exchanges)) == pytest.approx(two_frames, rel=0.15)
    sent, took = max(exchanges, key=lambda exchange: exchange[1])
    assert (sent, sent + took) == pytest.approx((4, 6), abs=0.4)


def test_an_outage_stops_small_replies_too(netem):
    (exchanges,) = netem.logDown.exchanges
    sent, took = max(exchanges, key=lambda exchange: exchange[1])
    assert (sent, sent + took) == pytest.approx((4, 6), abs=0.4)


def test_a_trace_limits_the_very_first_frame(netem):
    one_frame = (30_000 + 21 * 66) * 8 / (1514 * 8 / 0.002)
    for link in (netem.trace, netem.log, netem.sharedTrace):
        assert min(round_trips(link.exchanges)) > 0.8 * one_frame


def test_the_kernel_logs_nothing_but_for_a_queue_limit_under_htb(batches):
    assert batches.many["kernelWarnings"] == batches.crowd["kernelWarnings"] == []
    # Its one user, each way. That these are seen also shows that the log is read.
    assert len(batches.mixed["kernelWarnings"]) == 2
    assert all("is non-work-conserving" in warning for warning in batches.mixed["kernelWarnings"])


def test_each_of_many_users_has_a_queue_of_their_own(batches):
    found = batches.many
    assert min(took for (user,) in found["exchanges"] for _, took in user) >= 0.06
    for way in ("uplinkQueues", "downlinkQueues"):
        sent = [queue["sentPackets"] for (queue,) in found[way]]
        assert all(count >= 2 + w.frames for count, w in zip(sent, MANY, strict=True)), sent


def test_users_on_several_devices_share_one_bottleneck(batches):
    (users,) = batches.crowd["exchanges"]
    least = CROWD.users * CROWD.frames * (2800 + 2 * 66) * 8 / 4e6
    ends = [sent + took for *_, (sent, took) in users]
    assert max(ends) > least
    # They take turns, so nobody is done early.
    assert min(ends) > 0.6 * least
