"""Several applications in one run. Each is held against its own objective, and none is pooled."""

import time

import pytest
from aiohttp.test_utils import unused_port

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site
from tests.local.lab import Lab
from tests.local.test_site import LENIENT, STREAM, by_name, pool, write_site
from tests.monitoring.grafana import DASHBOARDS, on_opening, panel_named, states
from tests.monitoring.promtool import assert_shows
from tests.monitoring.server import prometheus_watching
from tests.monitoring.test_dashboards import histogram
from tests.monitoring.test_live_objective import held
from tests.monitoring.virtual import series_at, watch

STATE = {text: value for value, text in states("Objective").items()}


def of_application(name, series):
    """Its group is named after it."""
    renamed = {
        text.replace('"default"', f'"{name}"').replace('"g"', f'"{name}"'): v for text, v in series.items()
    }
    return {text.replace("{", f'{{application="{name}", '): value for text, value in renamed.items()}


def whose(name, more=""):
    return f'{{experiment="e", application="{name}"{more}}}'


def test_the_same_criterion_has_each_applications_own_limit(tmp_path):
    series, shares = {}, {}
    # The tolerant one loses more frames.
    for name, shed, most in (("tolerant", 0.1, "20%"), ("strict", 0.04, "1%")):
        objective = {"objective": {"maxLost": most, "maxUnserved": "100%", "percentile": 60}}
        watched = watch(
            Site({"users": 4, "model": STREAM}, [faults.shedding(shed)], experiment=objective),
            tmp_path / name,
        )
        assert watched.point.objective_met is (name == "tolerant")
        series |= of_application(name, held(series_at(watched)))
        shares[name] = next(each.share for each in watched.point.criteria if each.name == "lost")
    expected = {whose("tolerant"): STATE["Holding"], whose("strict"): STATE["Missed"]}
    assert_shows(tmp_path, "Objective", series, expected)
    lost = ', criterion="lost", title="lost frames"'
    worst = {whose(name, f', group="{name}"{lost}'): share for name, share in shares.items()}
    assert_shows(tmp_path, "Worst off", series, worst)


def test_buckets_and_bounds_of_applications_are_kept_apart(tmp_path):
    series = of_application("a", histogram("e", 0.6, {"0.5": 50, "0.6": 80, "1.0": 100}))
    series |= of_application("b", histogram("e", 1, {"0.5": 10, "1.0": 90, "2.0": 100}))
    beyond = {
        whose(name, f', group="{name}", number="0"'): share for name, share in {"a": 0.2, "b": 0.1}.items()
    }
    assert_shows(tmp_path, "Feedback beyond the flawless bound", series, beyond)
    for title in ("Round trip", "Feedback-rich round trip"):
        assert_shows(tmp_path, title, series, {whose("a"): 0.9, whose("b"): 1.5}, query=1)


def test_a_named_bottleneck_is_filled_by_its_groups_together(tmp_path):
    series = {'cloudletbench_users{experiment="e"}': "1x12"}
    for name, sent in {"a": 600, "b": 750}.items():
        link = 'experiment="e", group="g", direction="uplink"'
        own = {
            f"cloudletbench_frame_bytes_total{{{link}}}": f"0+{sent}x12",
            f"cloudletbench_link_bytes_per_second{{{link}}}": "100x12",
            f'cloudletbench_bottleneck_bytes_per_second{{{link}, bottleneck="backhaul"}}': "100x12",
        }
        series |= of_application(name, own)
    full = {'{experiment="e", bottleneck="backhaul", direction="uplink", resource="uplink"}': 0.9}
    for group in (".*", "a"):
        assert_shows(tmp_path, "Busiest resource", series, full, group=group)


def test_a_real_prometheus_watches_two_applications_in_one_emulator(tmp_path):
    # The guide takes 100 ms and may take 900. The scanner takes 60 ms, and may take only 40.
    link = {"bottleneck": {"name": "backhaul", "uplink": {"rate": "8Mbit"}}}
    cameras = {"traceSet": "slow", "model": STREAM, "objective": {"flawless": "40ms"}}
    groups = [
        {"name": "builders", "pool": "guide", "users": 1, "link": link},
        {"name": "cameras", "pool": "scanner", "link": link, **cameras},
    ]
    pools = [pool("guide", "--service=0.1", "--step-every=1"), pool("scanner", "--service=0.06")]
    objective = {"flawless": "900ms", "percentile": 60, **LENIENT}
    lab = write_site(Lab(tmp_path), groups, pools, 1, objective=objective, shaping="model", duration="7s")
    port, start = unused_port(), time.time()
    with prometheus_watching([port], tmp_path) as prometheus:
        applications = by_name(lab.run(f"--metrics-port={port}").point["applications"])
        chosen = on_opening(DASHBOARDS["experiment"]), start, time.time()

        def last(title, query=0):
            lines = prometheus.lines(panel_named(title)["targets"][query], *chosen)
            return {legend: values[-1] for legend, values in lines.items()}

        assert [each["objectiveMet"] for each in applications.values()] == [True, False]
        assert last("Objective") == {"lab guide": STATE["Holding"], "lab scanner": STATE["Missed"]}
        assert last("Bad events")["lab scanner · missed deadlines"] == 1
        assert last("Bad events", 1)["limit of lab scanner · missed deadlines"] == pytest.approx(0.05)
        assert last("Response time, p95").keys() == {"lab · 0:builders", "lab · 1:cameras"}
        assert last("Response time, p95", 1) == {"lab guide · flawless bound": 0.9}
        assert last("Response time, p95", 2) == {"lab · cameras deadline": 0.04}
        medians = last("Round trip")
        assert medians["lab guide · p50"] >= 0.1 and medians["lab scanner · p50"] >= 0.0575
        assert last("Emulator CPU").keys() == {"lab · emulator-0"}
        rates = prometheus.instant("last_over_time(cloudletbench_bottleneck_bytes_per_second[5m])", chosen[2])
        assert {labels["group"]: rate for labels, rate in rates} == {"builders": 1e6, "cameras": 1e6}
        # No query may fail on a series that is there twice, or give two lines one name.
        for dashboard in ("experiment", "resources"):
            empty = prometheus.empty_panels(DASHBOARDS[dashboard], *chosen)
            assert not empty & {"Frames", "Worst off", "Utilization", "CPU", "Traffic"}
