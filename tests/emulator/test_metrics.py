import itertools
import math
import os
import subprocess
import sys

import pytest
from prometheus_client import CollectorRegistry

from cloudletbench.results.samples import Feedback, FrameOutcome, TaskOutcome
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Recorder
from tests.monitoring.virtual import assignment_of

USERS_COME_AND_GO = """
import argparse, os, sys, time
from prometheus_client import Counter, Gauge
from cloudletbench.exposition import expose_metrics

registry = expose_metrics(argparse.Namespace(metrics_port=None, metrics_file=sys.argv[1]))
users = Gauge("users", "", registry=registry)
users.set(2)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
Counter("frames", "", registry=registry).inc()
users.set(0)
"""


def test_metrics_follow_the_rows():
    groups = [{"name": "wifi", "link": {"rate": "8Mbit"}}, {"name": "lte"}]
    assignment = assignment_of({"users": 6, "groups": groups}, objective={"profile": "pool"})
    seats = [assignment.seats[user] for user in (2, 5)]
    metrics, registry, recorder = ShardMetrics(assignment, seats), CollectorRegistry(), Recorder()
    registry.register(metrics)
    metrics.set_clock_offsets({2: 1000.0})

    def answered(user, round_trip, feedback, replay=0):
        times = (1, 1, 1, 1 + round_trip, 1001.004, 1001.05, 0)
        recorder.frame(user, 1, (0, 0, replay, 0), *times, 9, 9, FrameOutcome.ANSWERED, feedback)

    answered(2, 0.049, Feedback.NONE)
    answered(2, 0.094, Feedback.POSITIVE)
    answered(2, 0.096, Feedback.NEGATIVE)
    answered(5, 0.06, Feedback.NONE, replay=1)
    metrics.observe(recorder.take(0))
    answered(5, 0.06, Feedback.NONE, replay=1)
    recorder.frame(5, 1, (0, 0, 2, 0), 1, 1, 1, *[math.nan] * 4, 9, 0, FrameOutcome.TIMEOUT, 0)
    recorder.task(5, 1, 0, 2, 0, TaskOutcome.GAVE_UP)
    recorder.running.update({2: True, 5: False})
    metrics.observe(recorder.take(0))

    def value(name, **labels):
        return registry.get_sample_value(f"cloudletbench_{name}", labels)

    rich = {"group": "wifi", "kind": "rich"}
    assert value("frame_latency_seconds_bucket", **rich, component="roundTrip", le="0.095") == 1
    assert value("frame_latency_seconds_bucket", **rich, component="roundTrip", le="0.105") == 2
    assert [
        value("frame_latency_seconds_bucket", **rich, component="uplink", le=e) for e in ("0.003", "0.005")
    ] == [0, 2]
    assert value("frame_latency_seconds_count", group="lte", kind="poor", component="roundTrip") == 2
    assert value("frame_latency_seconds_count", group="lte", kind="poor", component="uplink") == 0
    assert value("frames_total", group="lte", outcome="timeout") == 1
    assert value("frames_total", group="lte", outcome="unreadable") == 0
    downlink = {"group": "wifi", "kind": "poor", "component": "downlink"}
    assert value("frame_latency_seconds_bucket", **downlink, le="0.0") == 1
    assert value("frame_latency_seconds_sum", **downlink) == 0
    assert value("rewinds_total", group="lte") == 2
    assert value("tasks_total", group="lte", outcome="gaveUp") == 1
    assert (value("users", group="wifi"), value("users", group="lte")) == (1, 0)
    assert [value("frame_bytes_total", group="lte", direction=way) for way in ("uplink", "downlink")] == [
        27,
        18,
    ]
    assert value("link_bytes_per_second", group="wifi", direction="uplink") == 1e6
    assert value("group_info", group="lte", number="1") == 1


def test_a_percentile_of_round_trips_never_jumps_by_more_than_a_sixth():
    assignment = assignment_of({"users": 1, "model": {"stream": {}}})
    families = {family.name: family for family in ShardMetrics(assignment, assignment.seats).collect()}
    for name in ("frame", "stream"):
        samples = families[f"cloudletbench_{name}_latency_seconds"].samples
        edges = {
            float(s.labels.get("le", 0))
            for s in samples
            if s.labels.get("component", "roundTrip") == "roundTrip"
        }
        edges = sorted(edge for edge in edges if 0.001 <= edge < math.inf)
        assert (edges[0], edges[-1]) == (0.001, 10)
        assert max(high / low for low, high in itertools.pairwise(edges)) < 1.17


def test_the_number_of_series_does_not_grow_with_the_users():
    def series(users):
        assignment = assignment_of({"users": users})
        return sum(len(family.samples) for family in ShardMetrics(assignment, assignment.seats).collect())

    assert series(1) == series(100) < 500


@pytest.mark.parametrize(
    ("link", "bytes_per_second"),
    [
        ({"rate": "8Mbit"}, 3e6),
        ({"rate": "8Mbit", "bottleneck": {"rate": "16Mbit"}}, 2e6),
        ({"rate": "8Mbit", "schedule": [{"at": "5s", "rate": "1Mbit"}]}, None),
        ({"delay": "5ms"}, None),
    ],
)
def test_a_links_rate_is_that_of_the_running_users_where_it_is_constant(link, bytes_per_second):
    assignment, registry = assignment_of({"users": 5, "link": link}), CollectorRegistry()
    registry.register(metrics := ShardMetrics(assignment, assignment.seats))
    metrics.observe(Recorder().take(0, 1)._replace(running=[0, 1, 2]))
    labels = {"group": "default", "direction": "uplink"}
    assert registry.get_sample_value("cloudletbench_link_bytes_per_second", labels) == bytes_per_second


def test_a_named_bottlenecks_rate_is_given_only_while_it_is_constant():
    def rates(*schedule):
        link = {"bottleneck": {"name": "backhaul", "rate": "8Mbit"}, "schedule": list(schedule) or None}
        assignment = assignment_of({"users": 1, "link": link})
        samples = (s for f in ShardMetrics(assignment, assignment.seats).collect() for s in f.samples)
        return {s.labels["direction"]: s.value for s in samples if "bottleneck" in s.labels}

    assert rates() == rates({"at": "5s", "delay": "9ms"}) == {"uplink": 1e6, "downlink": 1e6}
    assert rates({"at": "5s", "bottleneck": {"uplink": {"rate": "1Mbit"}}}) == {"downlink": 1e6}


def test_a_process_leaves_its_last_values_and_the_gauges_of_a_silent_one_are_dropped(tmp_path):
    local = LocalMetrics(tmp_path, experiment="e")
    with local.served(0):
        _, path = local.options_for("emulator-0", role="emulator")
    subprocess.run([sys.executable, "-c", USERS_COME_AND_GO, path], check=True)

    def served():
        samples = (sample for family in local.collect() for sample in family.samples)
        return {sample.name: sample.value for sample in samples if not sample.name.startswith("process")}

    assert served() == {"users": 0, "frames_total": 1}
    os.utime(path, (0, 0))
    assert served() == {"frames_total": 1}
