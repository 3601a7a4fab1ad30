import statistics
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._links.workload import Workload, over_model, round_trips
from cloudletbench.links.mahimahi import DeliveryTrace, digest_of
from cloudletbench.resources.link import Link
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.links.model.pipe import Gate, Timeline
from cloudletbench_emulator.timers import VirtualTimers

PLAIN = {"delay": "20ms", "rate": "20Mbit"}
# A packet each millisecond for a second, then nothing for a second.
TRACE = "\n".join(map(str, [*range(1, 1001), 2000]))
DIGEST = digest_of(TRACE.encode())

# A link that may ever reorder packets follows each one, and looks at them as soon as any could arrive.
NEVER_WHOLE = [{"at": "10h", "reorder": True}]


def packet_by_packet(workload):
    return replace(workload, link={**workload.link, "schedule": NEVER_WHOLE})


class CountingTimers(VirtualTimers):
    calls = 0

    def call_at(self, when, callback):
        assert when >= self.now() - 1e-9
        self.calls += 1
        super().call_at(when, callback)


def modelled(link, users=1, seed=1, start=0.0):
    timers = CountingTimers()
    traces = dict.fromkeys(Link.parse(link).traces(), DeliveryTrace(TRACE.encode(), "trace"))
    links = ModelledLinks([LinkedUsers(Link.parse(link), range(users))], traces, timers=timers, seed=seed)
    if start is not None:
        links.start(start)
    return links, timers


def one_way(link, sends, *, down=False, **keywords):
    """How long each (time, size) takes."""
    links, timers = modelled(link, **keywords)
    connection = links.model_connection(0)
    send = connection.send_down if down else connection.send_up
    took = []
    for at, size in sends:
        timers.call_at(at, lambda at, size=size: send(size, at, lambda arrival: took.append(arrival - at)))
    timers.run()
    return took


def test_a_message_takes_its_delay_and_its_packets_serialisation():
    link = {**PLAIN, "downlink": {"delay": "5ms", "rate": "1Mbit"}}
    assert one_way(link, [(0, 14_000)]) == pytest.approx([0.020 + (14_000 + 10 * 66) * 8 / 20e6])
    assert one_way(link, [(0, 200)], down=True) == pytest.approx([0.005 + 266 * 8 / 1e6])


def test_a_message_queues_behind_the_one_before():
    first, second = one_way({"rate": "1Mbit"}, [(0, 1448), (0, 1448)])
    assert (first, second) == pytest.approx((0.012112, 0.024224))


def test_slow_start_costs_a_round_trip_at_first_and_after_idling():
    took = one_way({"delay": "50ms"}, [(0, 30_000), (0.25, 30_000), (5, 30_000)])
    assert took == pytest.approx([0.15, 0.05, 0.15])


def test_without_loss_a_message_costs_one_timer():
    links, timers = modelled({**PLAIN, "jitter": "3ms"})
    connection = links.model_connection(0)
    for frame in range(1000):
        timers.call_at(frame / 30, lambda at: connection.send_up(30_000, at, lambda _: None))
    timers.run()
    assert timers.calls - 1000 < 1050


@pytest.mark.parametrize("link", [PLAIN, {**PLAIN, "jitter": "8ms"}, {**PLAIN, "loss": "0.2%"}])
@pytest.mark.parametrize("in_flight", [1, 2])
def test_sending_a_message_whole_agrees_with_sending_its_packets(link, in_flight):
    workload = Workload(link, in_flight=in_flight, frames=600)
    whole, packets = (round_trips(over_model(each)) for each in (workload, packet_by_packet(workload)))
    assert statistics.fmean(packets) == pytest.approx(statistics.fmean(whole), rel=0.06)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0, 0.0004, 0.003, 0.7]), st.booleans()), min_size=1, max_size=60)
)
def test_a_trace_lets_packets_go_at_the_same_times_if_only_some_are_asked_for(packets):
    link = Link.parse({"trace": {"digest": DIGEST}})
    traces = dict.fromkeys(link.traces(), DeliveryTrace(TRACE.encode(), "trace"))
    timeline = Timeline(link.timeline("uplink"), traces)
    timeline.start = at = 0.0
    each, some = Gate(timeline), Gate(timeline)
    for gate in (each, some):
        gate.configure(link.up.own)
    for gap, is_asked_for in packets:
        at += gap
        released = each.release(at, 1514)
        if is_asked_for:
            assert some.release(at, 1514) == released
        else:
            some.enqueue(at, 1514)


@pytest.mark.parametrize(
    "link", [{"preset": "weakWifi"}, {**PLAIN, "loss": "3%"}, {"rate": "5Mbit", "loss": "5%"}]
)
def test_timers_are_spared_without_changing_when_anything_arrives(link):
    def played(link):
        links, timers = modelled(link)
        connection, arrivals = links.model_connection(0), []
        for frame in range(200):
            # After idling for a second the window is too small for either to send it whole.
            timers.call_at(frame, lambda at: connection.send_up(30_000, at, arrivals.append))
        timers.run()
        return arrivals, timers.calls - 200

    (spared, few), (watched, many) = played(link), played({**link, "schedule": NEVER_WHOLE})
    assert spared == watched and len(spared) == 200
    assert few < many


def test_a_frame_on_weak_wifi_costs_few_timers():
    links, timers = modelled({"preset": "weakWifi"})
    connection = links.model_connection(0)
    for frame in range(500):
        timers.call_at(frame / 8, lambda at: connection.send_up(30_000, at, lambda _: None))
    timers.run()
    assert timers.calls - 500 < 6 * 500


def test_jitter_is_even_and_never_makes_a_delay_negative():
    sends = [(second, 100) for second in range(1000)]
    took = one_way({"delay": "20ms", "jitter": "10ms"}, sends)
    assert statistics.quantiles(took) == pytest.approx([0.015, 0.02, 0.025], abs=0.001)
    assert 0.01 <= min(took) < max(took) <= 0.03
    assert min(one_way({"delay": "1ms", "jitter": "10ms"}, sends)) == 0


@pytest.mark.parametrize(
    ("link", "share", "run_length"),
    [({"loss": "5%"}, 0.05, 1 / 0.95), ({"burstLoss": {"start": "1%", "end": "25%"}}, 1 / 26, 4)],
)
def test_packets_are_lost_as_often_and_as_long_as_asked(link, share, run_length):
    links, _ = modelled(link)
    _, pipe, _ = links._users[0]
    lost = [pipe._loss.takes_packet() for _ in range(60_000)]
    assert Link.parse(link).up.mean_loss == pytest.approx(share)
    assert statistics.fmean(lost) == pytest.approx(share, rel=0.15)
    runs = sum(now and not before for before, now in pairwise(lost))
    assert sum(lost) / runs == pytest.approx(run_length, rel=0.1)


def test_loss_shrinks_the_window_so_that_most_frames_take_several_round_trips():
    took = round_trips(over_model(Workload({**PLAIN, "loss": "2%"}, frames=500)))
    assert 0.11 < statistics.median(took) < 0.17


def test_a_lone_lost_packet_waits_for_the_timer():
    link = {"delay": "10ms", "loss": "100%", "schedule": [{"at": "1ms", "loss": "0%"}]}
    assert one_way(link, [(0, 100)]) == pytest.approx([0.01 + 0.02 + 0.2], abs=0.01)


def test_a_dead_link_delivers_nothing_and_ends():
    assert one_way({"loss": "100%"}, [(0, 30_000)]) == []


def test_a_short_queue_drops_what_the_default_holds():
    link = {"delay": "1ms", "rate": "1Mbit"}
    (whole,) = one_way(link, [(0, 14_000)])
    assert one_way({**link, "queueLimit": 2}, [(0, 14_000)])[0] > whole + 0.02


def test_the_default_queue_does_not_throttle_a_long_fast_link():
    conditions = Link.parse({"delay": "200ms", "rate": "1Gbit"}).up
    assert conditions.packet_limit({}) >= 2 * 1e9 * 0.2 / (8 * 1514)


def test_slots_release_packets_together():
    link = {"slots": {"minGap": "10ms", "maxGap": "10ms"}, "delay": "1ms"}
    assert one_way(link, [(0, 100), (0.004, 100), (0.0095, 100)]) == pytest.approx([0.01, 0.006, 0.0105])


def test_users_share_a_bottleneck_evenly_and_no_other_rate():
    def usual(link, users):
        exchanges = over_model(Workload(link, users=users, frames=30, in_flight=2))
        return [statistics.median(took for _, took in user) for user in exchanges]

    own, shared = {"delay": "1ms", "rate": "10Mbit"}, {"delay": "1ms", "bottleneck": {"rate": "10Mbit"}}
    two_frames = 2 * (30_000 + 21 * 66) * 8 / 10e6
    assert usual(own, 4) == pytest.approx([two_frames] * 4, rel=0.03)
    assert usual(shared, 1) == pytest.approx([two_frames], rel=0.03)
    assert usual(shared, 4) == pytest.approx([4 * two_frames] * 4, rel=0.03)


@pytest.mark.parametrize(("second_name", "frames_ahead"), [("uplink", 2), ("other", 1), (None, 1)])
def test_groups_share_a_bottleneck_only_if_it_has_the_same_name(second_name, frames_ahead):
    def group(user, delay, name):
        bottleneck = {"rate": "1Mbit"} | ({"name": name} if name else {})
        return LinkedUsers(Link.parse({"delay": f"{delay}ms", "bottleneck": bottleneck}), [user])

    timers, arrivals = CountingTimers(), {}
    links = ModelledLinks([group(0, 40, "uplink"), group(1, 5, second_name)], {}, timers=timers, seed=1)
    links.start(0)
    # Both frames reach the bottleneck at 40 ms, and fit in TCP's first window.
    for user, at in ((0, 0), (1, 0.035)):
        send = partial(links.model_connection(user).send_up, 8 * 1448)
        timers.call_at(at, partial(send, arrived=partial(arrivals.__setitem__, user)))
    timers.run()
    packet = 1514 * 8 / 1e6
    assert max(arrivals.values()) == pytest.approx(0.04 + frames_ahead * 8 * packet, abs=1.1 * packet)
    assert abs(arrivals[0] - arrivals[1]) <= 2.1 * packet


def test_a_schedule_counts_from_the_start():
    link = {"delay": "10ms", "schedule": [{"at": "2s", "delay": "30ms"}, {"at": "4s", "rate": "100kbit"}]}
    took = one_way(link, [(0, 59), (101.9, 59), (102.1, 59), (104.1, 59)], start=100)
    assert took == pytest.approx([0.01, 0.01, 0.03, 0.04])


@pytest.mark.parametrize("shared", [False, True])
def test_a_trace_sets_the_pace_stalls_and_loops(shared):
    trace = {"uplink": {"trace": {"digest": DIGEST}}}
    link = {"bottleneck": trace} if shared else trace
    sends = [(5, 7240), (10.5005, 7240), (11.25, 100), (12.5005, 7240)]
    assert one_way(link, sends, start=10) == pytest.approx([0, 0.0045, 0.75, 0.0045], abs=1e-6)


def test_a_seed_decides_each_users_luck_whatever_the_probes_did():
    def took(seed, user, probes):
        links, timers = modelled({**PLAIN, "jitter": "5ms", "loss": "3%"}, users=2, seed=seed, start=None)
        for _ in range(probes):
            probing = links.model_connection(user)
            probing.send_up(50_000, timers.now(), lambda _: None)
            timers.run()
            probing.close()
        links.start(100.0)
        connection, arrivals = links.model_connection(user), []
        for frame in range(20):
            timers.call_at(100 + frame, lambda at: connection.send_up(20_000, at, arrivals.append))
        timers.run()
        return arrivals

    assert took(1, 0, probes=0) == took(1, 0, probes=3)
    assert took(1, 0, probes=0) != took(1, 1, probes=0)
    assert took(1, 0, probes=0) != took(2, 0, probes=0)


@pytest.mark.parametrize("size", [100, 100_000])
def test_closing_drops_what_is_on_its_way(size):
    links, timers = modelled(PLAIN)
    old, arrivals = links.model_connection(0), []
    old.send_up(size, 0, lambda _: arrivals.append("old"))
    old.close()
    links.model_connection(0).send_up(size, 0, lambda _: arrivals.append("new"))
    timers.run()
    assert arrivals == ["new"]
    assert links.model_connection(1) is None


def test_what_a_closed_connection_had_sent_by_then_still_takes_up_the_link():
    links, timers = modelled({"delay": "1ms", "rate": "1Mbit"})
    old, new, arrivals = links.model_connection(0), links.model_connection(0), []
    old.send_up(100_000, 0, arrivals.append)
    timers.call_at(0.3, lambda _: old.close())
    timers.call_at(0.3, lambda at: new.send_up(100, at, arrivals.append))
    timers.run()
    # At least the first window's ten packets are queued at any time.
    assert len(arrivals) == 1 and arrivals[0] > 0.3 + 9 * 1514 * 8 / 1e6


SPEEDS = st.sampled_from([{}, {"rate": "300kbit"}, {"rate": "50Mbit"}, {"trace": {"digest": DIGEST}}])
SETTINGS = st.builds(
    lambda speed, rest: {**speed, **rest},
    SPEEDS,
    st.fixed_dictionaries(
        {},
        optional={
            "delay": st.sampled_from(["0ms", "1ms", "80ms"]),
            "jitter": st.sampled_from(["0ms", "2ms", "50ms"]),
            "reorder": st.booleans(),
            "loss": st.sampled_from(["0%", "1%", "15%"]),
            "burstLoss": st.just({"start": "2%", "end": "70%"}),
            "queueLimit": st.sampled_from([1, 30]),
            "slots": st.just({"minGap": "0ms", "maxGap": "20ms"}),
            "bottleneck": SPEEDS.filter(bool),
        },
    ),
)
SENDS = st.lists(
    st.tuples(st.floats(0, 3), st.integers(0, 1), st.booleans(), st.integers(1, 60_000)), max_size=25
)


@given(SETTINGS, SETTINGS, SENDS, st.integers(0, 99))
def test_every_message_arrives_once_in_order_and_on_time(first, later, sends, seed):
    link = {**first, "schedule": [{"at": "1s", **later}]}
    links, timers = modelled(link, users=2, seed=seed)
    least_delay = min(state.delay - state.jitter for _, state in Link.parse(link).timeline("uplink"))
    connections = [links.model_connection(user) for user in (0, 1)]
    arrived = []

    def send(number, at, user, is_up, size):
        def note(arrival):
            assert at + least_delay - 1e-9 <= arrival == pytest.approx(timers.now(), abs=1e-9)
            arrived.append((user, is_up, number))

        (connections[user].send_up if is_up else connections[user].send_down)(size, at, note)

    sends = sorted(sends)
    for number, (at, *rest) in enumerate(sends):
        timers.call_at(at, lambda at, number=number, rest=rest: send(number, at, *rest))
    timers.run()
    assert sorted(arrived, key=lambda each: each[:2]) == sorted(
        (user, is_up, number) for number, (_, user, is_up, _) in enumerate(sends)
    )
