"""What the processes export, against Prometheus's rules, the manual and the queries that read it."""

import argparse
import math
import re
from types import SimpleNamespace
from typing import get_args

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from benchmarks._scenarios import synthetic_scenario
from cloudletbench import cgroup
from cloudletbench.exposition import expose_metrics
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.samples import Feedback, FrameOutcome, Measure
from cloudletbench_backends.metrics import BackendMetrics
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_emulator.metrics import ShardMetrics
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.scraper import Scraper
from cloudletbench_operator.metrics import Metrics
from cloudletbench_vision.monitors.monitor import Sample
from cloudletbench_vision.on_device.metrics import DeviceMetrics
from cloudletbench_vision.served.application import VisionApplication
from tests.device.studies import made_up, setup_of
from tests.monitoring.grafana import FOLDER
from tests.monitoring.promtool import promtool
from tests.monitoring.test_alerts import ALERTS, RULES
from tests.monitoring.virtual import assignment_of
from tests.support import REPOSITORY

MANUAL = (REPOSITORY / "docs/reference/monitoring.md").read_text()
WIFI = {"preset": "goodWifi", "bottleneck": {"name": "backhaul", "rate": "8Mbit"}}
GROUPS = [{"name": "wifi", "link": WIFI}, {"name": "cameras", "model": {"stream": {}}}]
ASSIGNMENT = assignment_of(
    {"users": 2, "groups": GROUPS},
    backend={"command": ["serve"], "protocol": {"http": {"stream": {"field": "text"}}}},
    objective={"firstToken": "300ms", "betweenTokens": "50ms"},
    accuracy={"reported": {"field": "score"}},
)
# Their values are the user's own, or are listed elsewhere.
OPEN_LABELS = ("le", "group", "number", "backend", "host", "criterion", "title", "experiment", "role", "pod")
OPEN_LABELS += ("experiment_namespace", "pool", "bottleneck")


def process_registry():
    return expose_metrics(argparse.Namespace(metrics_port=None, metrics_file=None))


@pytest.fixture
def registries(monkeypatch, tmp_path):
    monkeypatch.setattr(cgroup, "throttled_seconds", lambda: 0.0)
    emulator, backend = process_registry(), process_registry()
    emulator.register(shard := ShardMetrics(ASSIGNMENT, ASSIGNMENT.seats))
    shard.observe(Recorder().take(0, 0)._replace(running=[0, 1]))
    emulator.register(scraper := Scraper(ASSIGNMENT, 0, None, None))
    known = dict.fromkeys(("queuedRequests", "runningRequests", "cacheUsage"), 1)
    scraper._targets.append(SimpleNamespace(instance=ASSIGNMENT.instances[0], latest=known))
    BackendMetrics(backend, workers=1)
    (runner := CollectorRegistry()).register(local := LocalMetrics(tmp_path, experiment="e"))
    local.note_use({"default-0": dict.fromkeys([*get_args(Measure), "hostCores"], 1.0)})
    VisionApplication(synthetic_scenario("classification", images=40), None, vision := process_registry())
    (operator := Metrics()).count_replicas("lab", "study", {"default": 2})
    return {
        "Emulators": emulator,
        "Built-in backends": backend,
        "The vision backend": vision,
        "The local runner": runner,
        "The operator": operator.registry,
    }


def device_registry():
    """As after a run on a device that has every sensor."""
    registry, run = process_registry(), made_up(next_run(setup_of(), []), [0.7])
    metrics = DeviceMetrics(registry, run.device, "tent")
    metrics.measured(run.model.cost)
    metrics.enter("adapt", "0:dusk")
    metrics.updated(1, {"entropy": 0.5})
    metrics.leave(run.phases[0], "0:dusk")
    metrics.scored(run.domains[0], "0:dusk")
    for total in (5.0, 12.0):
        metrics.sampled(Sample(0, dict.fromkeys(get_args(Measure), total)))
    return registry


def table_under(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", MANUAL, re.MULTILINE | re.DOTALL)[1]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in row] for row in rows]


def quoted(cell):
    return set(re.findall("`(.+?)`", cell))


def test_promtool_finds_no_fault(registries):
    for registry in registries.values():
        promtool("check", "metrics", stdin=generate_latest(registry).decode())


def test_the_manual_lists_exactly_what_is_exported(registries):
    registries["The device"] = device_registry()
    for heading, registry in registries.items():
        exported = {
            family.name + ("_total" if family.type == "counter" else ""): (
                family.type,
                {label for sample in family.samples for label in sample.labels}
                - {"le", "experiment", "role", "pod"},
            )
            for family in registry.collect()
            # The operator also has the rest of the client library's standard ones.
            if not (heading == "The operator" and family.name.startswith("process_"))
        }
        rows = table_under(heading) + (
            [] if heading in ("The operator", "The local runner") else table_under("Every process")
        )
        assert {name.strip("`"): (kind, quoted(labels)) for name, kind, labels, _ in rows} == exported


def test_the_manual_names_every_value_of_a_label(registries):
    for heading, registry in registries.items():
        values = {
            value
            for family in registry.collect()
            for sample in family.samples
            for label, value in sample.labels.items()
            if label not in OPEN_LABELS
        }
        values |= {"wholeReply"} if heading == "Emulators" else set()  # As in test_conversations.py.
        assert values == set().union(*(quoted(meaning) for *_, meaning in table_under(heading)))


def test_the_manual_lists_the_scrapers_labels_and_the_alerts():
    added = re.findall(r"targetLabel: (\w+)", (ALERTS.parent / "relabelings.yaml").read_text())
    assert set().union(*(quoted(row[0]) for row in table_under("Labels"))) == set(added)
    assert [row[0].strip("`") for row in table_under("Alerts")] == list(RULES)


def test_dashboards_and_alerts_read_only_what_is_exported(registries):
    registries["The device"] = device_registry()
    names = {s.name for registry in registries.values() for f in registry.collect() for s in f.samples}
    text = "".join(path.read_text() for path in (ALERTS, *FOLDER.iterdir()))
    read = set(re.findall(r"\bcloudletbench_\w+", text))
    assert read and read <= names


def test_the_devices_energy_counts_from_its_first_reading():
    assert (
        device_registry().get_sample_value("cloudletbench_device_energy_joules_total", {"part": "board"}) == 7
    )


def test_a_clocks_error_never_makes_a_sum_fall():
    metrics, registry, recorder = ShardMetrics(ASSIGNMENT, ASSIGNMENT.seats), process_registry(), Recorder()
    registry.register(metrics)
    metrics.set_clock_offsets({0: 100.0})
    arrived_before_it_left = (1, 1, 1, 1.01, 100.999, 101.005, math.nan)
    recorder.frame(0, 1, (0, 0, 0, 0), *arrived_before_it_left, 9, 9, FrameOutcome.ANSWERED, Feedback.NONE)
    metrics.observe(recorder.take(0))

    uplink = {"group": "wifi", "kind": "poor", "component": "uplink"}
    assert registry.get_sample_value("cloudletbench_frame_latency_seconds_sum", uplink) == 0
    assert registry.get_sample_value("cloudletbench_frame_latency_seconds_count", uplink) == 1
