import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench.errors import InputError, RunError
from cloudletbench.links.mahimahi import DeliveryTrace, digest_of
from cloudletbench.plan.link_traces import link_trace_digests, pin_link_traces
from cloudletbench.plan.points import sweep_points
from cloudletbench.plan.provenance import choose_shaping
from cloudletbench.plan.setup import Setup
from cloudletbench.results import layout
from tests.links.setups import setup_with


def pin(setup, population_folder, experiment_folder=None):
    stored = []
    pinned = pin_link_traces(
        setup,
        population_folder=population_folder,
        experiment_folder=experiment_folder or population_folder,
        put=lambda *pair: stored.append(pair),
    )
    return pinned, stored


LTE = {"link": {"preset": "lte"}}


@pytest.mark.parametrize(
    ("population", "asked", "obstacle", "chosen"),
    [
        (LTE, "auto", None, "netem"),
        (LTE, "auto", "no module", "model"),
        (LTE, "model", None, "model"),
        (LTE, "netem", None, "netem"),
        (LTE, "none", None, "none"),
        ({}, "auto", None, "none"),
        ({}, "netem", "no module", "none"),
    ],
)
def test_chooses(population, asked, obstacle, chosen):
    assert choose_shaping(setup_with(population, shaping=asked), obstacle)[0] == chosen


def test_an_obstacle_is_named_and_ends_a_demand_for_netem():
    assert "no module" in choose_shaping(setup_with(LTE), "no module")[1]
    with pytest.raises(RunError, match=r"no module.*shaping: model"):
        choose_shaping(setup_with(LTE, shaping="netem"), "no module")


def test_a_link_that_only_a_sweep_adds_is_shaped():
    sweep = {"axes": [{"path": "population.groups.wifi.link.loss", "values": ["3%"]}]}
    setup = setup_with({"groups": [{"name": "wifi"}]}, sweep=sweep)
    assert choose_shaping(setup, None)[0] == "netem"
    assert sweep_points(setup)[0].population.groups[0].link.up.loss == 0.03


@pytest.mark.parametrize(
    "content",
    [
        b"0\n5\n5\n20",
        b"0\r\n5\r\n5\r\n20\r\n\r\n",
        b"\xef\xbb\xbf# a drive\n 0\t\n5.0\n5 # twice\n20\n",
        "0\r\n5\r\n5\r\n20\r\n".encode("utf-16"),
    ],
)
def test_reads_a_trace_as_people_save_it(content):
    trace = DeliveryTrace(content, "t")
    assert [trace.time_of(chance) for chance in range(6)] == [0, 0.005, 0.005, 0.02, 0.02, 0.025]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no length"),
        (b"0\n0\n", "no length"),
        (b"1\n7\n3\n", "line 3: time goes back"),
        (b"1\n2.5\n", "line 2: '2.5'"),
        (b"-1\n", "line 1"),
        (b"time,mbps\n0,12\n", "line 1"),
        (b"1700000000000\n", "counted from the trace's start"),
        (gzip.compress(b"1\n2\n", mtime=0), "this is not text"),
    ],
)
def test_refuses_what_is_no_trace(content, message):
    with pytest.raises(InputError, match=message):
        DeliveryTrace(content, "t")


@given(st.lists(st.integers(0, 30), min_size=1).filter(any), st.integers(0, 2000))
def test_the_first_chance_is_the_earliest_that_is_not_past(times, tenths):
    trace = DeliveryTrace("\n".join(map(str, sorted(times))).encode(), "t")
    at = tenths / 1e4
    chance = trace.first_chance(at)
    assert trace.time_of(chance) >= at
    assert chance == 0 or trace.time_of(chance - 1) < at


@pytest.mark.parametrize(
    ("name", "mbit"), [("ATT-LTE-driving-2016.up", 1.91), ("Verizon-LTE-short.down", 5.03)]
)
def test_reads_mahimahis_own_traces(real_data, name, mbit):
    trace = DeliveryTrace((real_data / "links" / name).read_bytes(), name)
    assert trace.mean_rate * 1500 / 1514 == pytest.approx(mbit * 1e6, rel=0.005)


def test_pins_traces_wherever_they_stand_and_the_results_run_again(tmp_path):
    contents = {"people/a": b"1\n", "people/b": b"2\n", "plans/a": b"3\n", "plans/c": b"4\n"}
    for name, content in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    later = {"at": "1s", "bottleneck": {"trace": {"path": "b"}}}
    link = {"uplink": {"trace": {"path": "a"}}, "schedule": [later]}
    group = {"name": "g", "link": link, "nodeSelector": {"trace.path": "a"}}
    whole_link = {"path": "population.groups.g.link", "value": {"trace": {"path": "c"}}}
    sweep = {
        "axes": [{"path": "population.groups.g.link.uplink.trace.path", "values": ["a", "../people/a"]}],
        "include": [{"name": "c", "set": [whole_link]}],
    }
    setup = setup_with({"groups": [group]}, sweep=sweep)

    pinned, stored = pin(setup, tmp_path / "people", tmp_path / "plans")

    assert sorted(stored) == sorted((digest_of(content), content) for content in contents.values())
    assert link_trace_digests(pinned) == dict(stored).keys()
    played = [point.population.groups[0].link.up.own.trace.file for point in sweep_points(pinned)]
    assert played == [digest_of(content) for content in (b"3\n", b"1\n", b"4\n")]
    assert pinned.population.spec.groups[0].node_selector == {"trace.path": "a"}

    (tmp_path / "out" / "link-traces").mkdir(parents=True)
    for digest, content in stored:
        (tmp_path / "out" / layout.link_trace(digest)).write_bytes(content)
    again, stored_again = pin(Setup.from_yaml(pinned.to_yaml()), tmp_path / "out")
    assert again.to_yaml() == pinned.to_yaml()
    assert sorted(stored_again) == sorted(stored)


def test_a_missing_changed_or_malformed_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the link trace .*gone"):
        pin(setup_with({"link": {"trace": {"path": "gone"}}}), tmp_path)
    (tmp_path / "words").write_text("fast\n")
    with pytest.raises(InputError, match="words:1: it has no rows of numbers"):
        pin(setup_with({"link": {"trace": {"path": "words"}}}), tmp_path)
    for path in ("~nobody-of-this-name/a", "a\0b"):
        sweep = {"axes": [{"path": "population.link.trace.path", "values": [path]}]}
        with pytest.raises(InputError, match="cannot read the link trace"):
            pin(setup_with({}, sweep=sweep), tmp_path)
    digest = digest_of(b"1\n")
    (tmp_path / "link-traces").mkdir()
    (tmp_path / layout.link_trace(digest)).write_text("2\n")
    with pytest.raises(InputError, match="has changed"):
        pin(setup_with({"link": {"trace": {"digest": digest}}}), tmp_path)
