"""The probe against modelled links on virtual time, so that many seeds cost little."""

import random
from dataclasses import dataclass

import pytest

from cloudletbench.resources.link import Link
from cloudletbench.resources.population import ResolvedGroup
from cloudletbench_emulator.exchange import RoundTrip
from cloudletbench_emulator.link_probe import probe_link
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Reply

LOOPBACK = {"delay": "50us", "rate": "5Gbit"}
PLAIN = {"delay": "20ms", "rate": "20Mbit"}


class Network:
    def __init__(self, link, *, real=LOOPBACK, seed=0, busy=0.0, work=0.0, pads=True, answers=True):
        """`busy` is the share of exchanges that the machine holds up, and `work` the backend's mean time."""
        self.timers = VirtualTimers()
        groups = [LinkedUsers(Link.parse(link), [0]), LinkedUsers(Link.parse(real), [1])]
        self.links = ModelledLinks(groups, {}, timers=self.timers, seed=seed)
        self.random = random.Random(seed)
        self.busy, self.work, self.pads, self.answers = busy, work, pads, answers
        self.open_probers = 0
        self.spent = 0.0

    async def open(self, shaped):
        self.open_probers += 1
        return FakeProber(self, [self.links.model_connection(user) for user in ([0, 1] if shaped else [1])])


@dataclass
class FakeProber:
    network: Network
    hops: list

    async def probe(self, *, request_bytes=0, reply_bytes=0, timeout):
        network, timers = self.network, self.network.timers
        request, reply = max(700, request_bytes), max(60, reply_bytes if network.pads else 0)
        pause = network.work * network.random.uniform(0.7, 1.3)
        if network.random.random() < network.busy:
            pause += network.random.expovariate(1 / 0.015)
        legs = [
            *(lambda at, then, hop=hop: hop.send_up(request, at, then) for hop in self.hops),
            lambda at, then: timers.call_at(at + pause, then),
            *(lambda at, then, hop=hop: hop.send_down(reply, at, then) for hop in reversed(self.hops)),
        ]
        sent, answered = timers.now(), []

        def go_on(at):
            legs.pop(0)(at, go_on) if legs else answered.append(at)

        go_on(sent)
        timers.run()
        if not (network.answers and answered and answered[0] <= sent + timeout):
            network.spent += timeout
            return None
        network.spent += answered[0] - sent
        return RoundTrip(sent, answered[0], request, Reply(1, None, reply, None, None, 0.0, 0.0))

    def close(self):
        self.network.open_probers -= 1
        for hop in self.hops:
            hop.close()


async def probe(asked, network, shaping="model"):
    group = ResolvedGroup.parse({"name": "g", "users": 1, "link": asked})
    probes = {found.quantity: found for found in await probe_link(group, shaping, network.open)}
    assert network.open_probers == 0
    assert all(found.note for found in probes.values() if found.as_asked is None)
    return probes


def verdicts(probes):
    return [found.as_asked for found in probes.values()]


async def test_measures_an_asymmetric_link_in_about_a_second():
    link = {"uplink": {"delay": "30ms", "rate": "5Mbit"}, "downlink": {"delay": "10ms", "rate": "40Mbit"}}
    network = Network(link)
    probes = await probe(link, network)
    assert verdicts(probes) == [True, True, True]
    assert [found.asked for found in probes.values()] == pytest.approx([0.04, 5e6, 40e6])
    assert [found.measured for found in probes.values()] == pytest.approx([0.04, 5e6, 40e6], rel=0.05)
    assert network.spent < 1.2


@pytest.mark.parametrize(
    "limit",
    [
        {"bottleneck": {"rate": "600kbit"}},
        {"bottleneck": {"uplink": {"rate": "50kbit"}}},
        {"rate": "1Mbit", "bottleneck": {"rate": "300kbit"}},
        {"rate": "300kbit", "bottleneck": {"rate": "1Mbit"}},
        {"rate": "300kbit", "reorder": True},
    ],
)
async def test_the_round_trip_leaves_out_only_the_time_that_sending_took(limit):
    link = {"delay": "20ms", **limit}
    found = (await probe(link, Network(link)))["roundTrip"]
    assert (found.as_asked, found.measured) == (True, pytest.approx(0.04, abs=0.0015))


SOUND = [
    *({"preset": name} for name in ("goodWifi", "weakWifi", "lte", "5g", "distantCloud")),
    {"preset": "lte", "loss": "3%"},
    {"delay": "2ms", "jitter": "1ms", "loss": "0.1%", "rate": "50Mbit"},
    {"delay": "100ms", "rate": "2Mbit", "loss": "10%"},
    {"delay": "150ms", "jitter": "100ms", "rate": "500Mbit"},
    {"delay": "1.5s", "jitter": "1s", "rate": "64kbit"},
    {"rate": "10Gbit"},
    {"jitter": "20ms"},
    {"loss": "40%"},
    {**PLAIN, "burstLoss": {"start": "3%", "end": "20%"}},
    {**PLAIN, "slots": {"minGap": "1ms", "maxGap": "20ms"}},
    {**PLAIN, "jitter": "15ms", "reorder": True},
    {**PLAIN, "queueLimit": 3},
    {**PLAIN, "bottleneck": {"rate": "1Mbit"}},
]


@pytest.mark.parametrize("link", SOUND, ids=lambda link: Link.parse(link).describe())
async def test_does_not_cry_wolf_on_a_busy_machine(link):
    for seed in range(6):
        network = Network(link, seed=seed, busy=0.6, work=0.04 * (seed % 3 == 0))
        probes = await probe(link, network)
        assert False not in verdicts(probes), (seed, probes)
        assert network.spent < 45
        for found in probes.values():
            if found.as_asked and found.quantity != "roundTrip" and not network.work:
                assert found.measured > 0.65 * found.asked, (seed, found)


@pytest.mark.parametrize("preset", ["goodWifi", "lte", "distantCloud"])
async def test_confirms_a_steady_preset_within_seconds(preset):
    network = Network({"preset": preset})
    assert verdicts(await probe({"preset": preset}, network)) == [True, True, True]
    assert network.spent < 3


@pytest.mark.parametrize(
    ("asked", "actual", "wrong"),
    [
        (PLAIN, {}, {"roundTrip", "uplinkRate", "downlinkRate"}),
        ({"preset": "goodWifi"}, {}, {"roundTrip", "uplinkRate", "downlinkRate"}),
        ({"preset": "weakWifi"}, {}, {"roundTrip"}),
        ({"rate": "10Mbit"}, {}, {"uplinkRate", "downlinkRate"}),
        (PLAIN, {**PLAIN, "delay": "40ms"}, {"roundTrip"}),
        (PLAIN, {"uplink": PLAIN}, {"roundTrip", "downlinkRate"}),
        ({"preset": "lte"}, {"preset": "lte", "delay": "70ms", "jitter": "10ms"}, {"roundTrip"}),
        ({**PLAIN, "loss": "3%"}, {**PLAIN, "loss": "3%", "delay": "40ms"}, {"roundTrip"}),
        (PLAIN, {**PLAIN, "uplink": {"rate": "40Mbit"}}, {"uplinkRate"}),
        (PLAIN, {**PLAIN, "downlink": {"rate": "10Mbit"}}, {"downlinkRate"}),
        ({"delay": "2ms", "rate": "100Mbit"}, {"delay": "2ms", "rate": "50Mbit"}, {"uplinkRate"}),
        (PLAIN, {"loss": "100%"}, {"roundTrip"}),
    ],
)
async def test_catches_a_link_that_is_absent_doubled_or_halved(asked, actual, wrong):
    for seed in range(5):
        probes = await probe(asked, Network(actual, seed=seed, busy=0.2))
        assert wrong <= {name for name, found in probes.items() if found.as_asked is False}, (seed, probes)


@pytest.mark.parametrize(
    ("asked", "rate", "work"),
    [({"preset": "goodWifi"}, "67.5Mbit", 0), ({"preset": "lte"}, "8.1Mbit", 0), (PLAIN, "13.5Mbit", 0.04)],
)
async def test_catches_a_rate_that_jitter_or_the_backends_work_could_hide(asked, rate, work):
    """Each is 1.48 times too slow."""
    probes = await probe(asked, Network({**asked, "uplink": {"rate": rate}}, busy=0.2, work=work))
    assert verdicts(probes) == [True, False, True]


@pytest.mark.parametrize("link", [PLAIN, {**PLAIN, "loss": "3%"}])
async def test_blames_a_real_network_that_is_slower(link):
    real = {"delay": "200us", "uplink": {"rate": "8Mbit"}, "downlink": {"rate": "1Gbit"}}
    probes = await probe(link, Network(link, real=real, busy=0.3))
    assert probes["uplinkRate"].as_asked is False
    assert probes["uplinkRate"].measured == pytest.approx(8e6, rel=0.1)
    assert "real network" in probes["uplinkRate"].note
    assert probes["downlinkRate"].as_asked is not False


async def test_leaves_the_downlink_unmeasured_where_replies_are_not_padded():
    probes = await probe(PLAIN, Network(PLAIN, pads=False))
    assert verdicts(probes) == [True, True, None]
    assert probes["downlinkRate"].measured is None
    assert "pad" in probes["downlinkRate"].note


@pytest.mark.parametrize(("link", "shaping"), [(None, "model"), (PLAIN, "none")])
async def test_records_the_real_round_trip_without_shaping(link, shaping):
    (found,) = (await probe(link, Network(PLAIN, real={"delay": "3ms"}), shaping)).values()
    assert (found.asked, found.as_asked) == (None, None)
    assert found.measured == pytest.approx(0.006)


async def test_a_silent_backend_is_not_held_against_the_link():
    network = Network(PLAIN, answers=False)
    assert verdicts(await probe(PLAIN, network)) == [None]
    assert network.spent <= 5
