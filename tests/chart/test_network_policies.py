"""The chart's NetworkPolicies, against the pods that the chart and the operator really make."""

import functools
import itertools
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
import yaml

from cloudletbench.plan.placement import place
from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.base import NodeChoice
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods.auxiliary import ingest_job, relay_pod
from cloudletbench_operator.pods.backend import backend_pod, backend_port, load_pod
from cloudletbench_operator.pods.common import METRICS_PORT
from cloudletbench_operator.pods.emulator import Replay, Source, emulator_pod, shaping_check_pod
from cloudletbench_operator.pods.vision import device_pod
from tests.chart.policies import Host, allows
from tests.chart.test_chart import default, of_kind, operator_settings, render
from tests.store.harness import TRACE, make_setup

VALUES = {
    "crds": {"install": False},
    "store": {"s3": {"bucket": "results", "endpoint": "http://s3.example:9000", "existingSecret": "s3"}},
    "monitoring": {"prometheus": {"enabled": True}, "grafana": {"enabled": True}},
    "networkPolicy": {
        "enabled": True,
        "namespaces": ["lab", "other"],
        "apiServer": {"peers": [{"ipBlock": {"cidr": "10.0.0.1/32"}}]},
        "monitoringPeers": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "mon"}}}],
    },
}
API_SERVER, NODE, PRIVATE, PUBLIC, LINK_LOCAL = map(
    Host, ("10.0.0.1", "10.0.0.9", "192.168.7.7", "203.0.113.7", "169.254.0.7")
)
STRANGER = Host("10.244.0.9", "elsewhere")
TEMPLATE = {"template": {"spec": {"containers": [{"image": "mine"}]}}, "port": 7000, "tap": True}


@functools.cache
def rendered():
    return render(VALUES)


@functools.cache
def pods():
    """By component. `template` is a backend of the user's own."""
    made = {name.removeprefix("cloudletbench-"): d["spec"]["template"] for name, d in deployments().items()}
    own = {name: Host.of(pod, "system") for name, pod in made.items()}
    settings, owner = operator_settings(rendered()), Owner("Experiment", "lab", "study", "uid")
    setup = make_setup(backend={"app": "lego", "competingLoad": {}})
    run, trace_set = next_run(setup, []), setup.trace_sets["frames"].spec
    placement, [pool] = place(run.point, users_per_shard=2), run.point.backend.resolved_pools()
    replay = Replay(run=run, sources={run.point.trace_set: Source(TRACE.digest)}, netem=True, resources=None)
    built = {
        "backend": backend_pod(owner, run, placement.instances[0], pool, settings),
        "template": backend_pod(owner, run_of(TEMPLATE), placement.instances[0], pool, settings),
        "emulator": emulator_pod(owner, replay, placement.shards, 0.01, settings),
        "device": device_pod(owner, run, trace_set, TRACE.info(), settings),
        "load": load_pod(owner, run, pool, "node", settings),
        "check": shaping_check_pod(owner, NodeChoice(), settings),
        "ingest": ingest_job(replace(owner, kind="TraceSet"), 1, trace_set, settings)["spec"]["template"],
        "relay": relay_pod(settings),
    }
    return own | {name: Host.of(pod, "lab") for name, pod in built.items()}


def deployments():
    return of_kind(rendered(), "Deployment")


def run_of(backend):
    return next_run(make_setup(backend=backend), [])


def passes(source, target, port, protocol="TCP", *, objects=None):
    policies = [o for o in objects or rendered() if o["kind"] == "NetworkPolicy"]
    ends = (pods()[end] if isinstance(end, str) else end for end in (source, target))
    return allows(policies, *ends, port, protocol)


def test_there_are_none_unless_asked_for():
    assert not of_kind(default(), "NetworkPolicy")


def test_among_the_products_pods_the_needed_flows_pass_and_no_others():
    store = urlsplit(operator_settings(rendered()).store_url).port
    assert store == pods()["store"].ports["http"]
    app, tap = (backend_port(run_of(backend).point.backend) for backend in ({"app": "lego"}, TEMPLATE))
    ports = {app, tap, *(port for pod in pods().values() for port in pod.ports.values())}
    backends = ("backend", "template")
    assert {flow for flow in itertools.product(pods(), pods(), ports) if passes(*flow)} == {
        *(
            (client, "store", store)
            for client in ("operator", "emulator", "device", "ingest", "relay", *backends)
        ),
        *itertools.product(["emulator"], backends, ports),
        *(("store", backend, METRICS_PORT) for backend in backends),
        *(("prometheus", pod, METRICS_PORT) for pod in ("operator", "emulator", "device", "backend")),
        ("grafana", "prometheus", pods()["prometheus"].ports["http"]),
    }


@pytest.mark.parametrize(
    ("target", "port", "sources"),
    [
        (API_SERVER, 6443, "operator store prometheus grafana"),
        (NODE, 10250, "store prometheus"),
        (STRANGER, 9400, "store prometheus"),
        (PRIVATE, 9000, "store"),
        (PUBLIC, 443, "emulator ingest device backend template relay"),
        (PRIVATE, 443, ""),
        (LINK_LOCAL, 80, ""),
        (STRANGER, 80, ""),
        (Host("10.244.0.9", "lab"), 6379, "emulator ingest device backend template relay"),
    ],
)
def test_who_gets_out(target, port, sources):
    assert {name for name in pods() if passes(name, target, port)} == set(sources.split())


def test_all_that_call_anything_resolve_names():
    assert {name for name in pods() if not passes(name, NODE, 53, "UDP")} == {"load", "check"}


def test_who_gets_in():
    def opened_to(source):
        return {name for name, pod in pods().items() for p in pod.ports.values() if passes(source, name, p)}

    assert opened_to(STRANGER) == opened_to(replace(STRANGER, namespace="lab")) == set()
    assert opened_to(API_SERVER) == set()
    for namespace in ("other", "unlisted"):
        assert opened_to(replace(pods()["emulator"], namespace=namespace)) == {"store"}
        assert opened_to(replace(pods()["prometheus"], namespace=namespace)) == set()
    scraped = {"operator", "emulator", "device", "backend", "prometheus", "grafana"}
    assert opened_to(replace(STRANGER, namespace="mon")) == scraped


def test_the_switch_alone_cuts_off_neither_the_api_server_nor_a_run():
    s3 = {"bucket": "results", "ambientCredentials": True}
    objects = render({"crds": {"install": False}, "networkPolicy": {"enabled": True}, "store": {"s3": s3}})
    for flow in (
        *((name, PRIVATE, port) for name in ("operator", "store") for port in (443, 6443)),
        *((client, "store", 8080) for client in ("relay", "emulator", "operator")),
        ("store", "backend", METRICS_PORT),
        ("store", LINK_LOCAL, 80),
        ("emulator", PRIVATE, 9099),
    ):
        assert passes(*flow, objects=objects), flow
    assert not passes(STRANGER, "store", 8080, objects=objects)
    assert not passes("operator", LINK_LOCAL, 80, objects=objects)


def test_no_pod_can_send_prometheus_elsewhere():
    files = of_kind(rendered(), "ConfigMap")["cloudletbench-prometheus"]["data"]
    jobs = yaml.safe_load(files["prometheus.yaml"])["scrape_configs"]
    assert [job["follow_redirects"] for job in jobs] == [False] * 3
