"""The chart's own Prometheus watches one real Experiment. Every test looks at what it saw."""

import contextlib
import json
import os
import re
import secrets
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.cluster.manifests import Results, container, experiment, population, trace_set
from tests.cluster.support import CHART, RELEASE, SYSTEM_NAMESPACE, Kubectl, helm_install
from tests.monitoring.grafana import (
    DASHBOARDS,
    OF_REPLIES,
    OF_SCORES,
    OF_SITES,
    OF_STREAMS,
    OF_TROUBLE,
    Prometheus,
    on_opening,
    panel_named,
    panels,
    query_variables,
    states,
)
from tests.support import REPOSITORY

pytestmark = pytest.mark.cluster

DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())["monitoring"]
SCRAPE_SECONDS = int(DEFAULTS["scrapeInterval"].removesuffix("s"))
# Long enough for two readings by cAdvisor, which may be 20 s apart.
RUN_SECONDS = 40
LATENCY = "cloudletbench_frame_latency_seconds"

SERVE_A_PAGE = """
import http.server, sys
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(sys.argv[1].encode())
http.server.HTTPServer(("", 9400), Page).serve_forever()
"""


def dcgm_exporter():
    page = (REPOSITORY / "tests" / "monitoring" / "dcgm.prom").read_text()
    ports = [{"name": "metrics", "containerPort": 9400}, {"name": "other", "containerPort": 9401}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "dcgm", "labels": {"app": "nvidia-dcgm-exporter"}},
        "spec": {
            "containers": [container("-c", SERVE_A_PAGE, page, ports=ports)],
            "terminationGracePeriodSeconds": 0,
        },
    }


@contextlib.contextmanager
def forwarded(service):
    command = ["kubectl", "port-forward", f"--namespace={SYSTEM_NAMESPACE}", f"service/{service}", ":http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield "http://" + re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def prometheus(release):
    repository, _, tag = os.environ["CLOUDLETBENCH_TEST_PROMETHEUS_IMAGE"].rpartition(":")
    values = {
        "enabled": True,
        "image": {"repository": repository, "tag": tag},
        "persistence": {"enabled": True},
    }
    try:
        helm_install("--set-json", f"monitoring.prometheus={json.dumps(values)}", "--timeout=90s")
        with forwarded(f"{RELEASE}-prometheus") as url:
            yield Prometheus(url, SCRAPE_SECONDS)
    finally:
        helm_install()


@pytest.fixture(scope="module")
def watched(cluster, prometheus, tmp_path_factory):
    namespace, start = f"test-{secrets.token_hex(4)}", time.time()
    kubectl = Kubectl(namespace)
    cluster("create", "namespace", namespace)
    try:
        backend = {"resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": "1"}}}
        objective = {"flawless": "37ms", "unusable": "1s"}
        kubectl.apply(
            dcgm_exporter(),
            trace_set(),
            population(users=3, groups=[{"name": "near", "weight": 2}, {"name": "far", "weight": 1}]),
            experiment("watched", backend, duration=f"{RUN_SECONDS}s", objective=objective),
        )
        kubectl.finish("watched")
        results = Results(namespace, "watched", tmp_path_factory.mktemp("monitoring"))
        gpu_node, end = kubectl.get("pod/dcgm")["spec"]["nodeName"], time.time()
    finally:
        # Pytest shows this only for a test that failed.
        for target in prometheus.get("targets")["activeTargets"]:
            print(target["labels"], target["health"], target["lastError"])
        print(kubectl("events", check=False).stdout)
        kubectl("delete", "experiments", "--all", check=False)
        cluster("delete", "namespace", namespace, "--wait=false")

    def last(series):
        return f"last_over_time({series}[{round(end - start) + 1}s])"

    chunks = sorted(results.folder.rglob("frames-*.parquet"))
    return SimpleNamespace(
        namespace=namespace,
        span=(start, end),
        end=end,
        last=last,
        results=results,
        frames=pd.concat(map(pd.read_parquet, chunks)),
        gpu_node=gpu_node,
    )


def drawn(prometheus, watched, title):
    variables = {"namespace": watched.namespace, "experiment": "watched", "group": ".*"}
    return prometheus.lines(panel_named(title)["targets"][0], variables, *watched.span)


def test_pods_are_discovered_and_labelled(prometheus, watched):
    up = prometheus.instant('max_over_time(up{job="cloudletbench"}[10m]) == 1', watched.end)
    ours = [labels for labels, _ in up if labels["namespace"] in (watched.namespace, SYSTEM_NAMESPACE)]
    operator, backend, emulator = sorted(
        ours, key=lambda t: ("operator", "backend", "emulator").index(t["role"])
    )
    common = {"job", "instance", "namespace", "pod", "node", "role"}
    assert operator.keys() == common
    assert backend.keys() - common == {"experiment", "pool"}
    assert emulator.keys() - common == {"experiment", "run"}
    [instance] = watched.results.attempt("assignment")["instances"]
    assert (
        backend.items()
        >= {"experiment": "watched", **{k: instance[k] for k in ("pod", "node", "pool")}}.items()
    )
    node = watched.results.attempt("shard-0/report")["node"]
    assert emulator.items() >= {"experiment": "watched", "run": "1", "node": node}.items()


@pytest.mark.parametrize("kind", ["rich", "poor"])
def test_its_percentiles_agree_with_the_stored_samples(prometheus, watched, kind):
    labels = f'namespace="{watched.namespace}", component="roundTrip"'
    buckets = "sum by (le) (" + watched.last(f'{LATENCY}_bucket{{{labels}, kind="{kind}"}}') + ")"
    [(_, count)] = prometheus.instant(f"sum({watched.last(f'{LATENCY}_count{{{labels}}}')})", watched.end)

    # The emulator exits with its run, so the last scrape has the rows up to some moment before the end.
    answered = watched.frames[watched.frames.outcome == "answered"]
    seen = answered.iloc[: int(count)]
    assert 0.75 * len(answered) <= count <= len(answered)
    of_kind = seen[(seen.feedback != "none") == (kind == "rich")]
    round_trips = (of_kind.answered - of_kind.sent).to_numpy()
    assert len(round_trips) >= 20

    counts = {float(series["le"]): value for series, value in prometheus.instant(buckets, watched.end)}
    assert counts == {edge: (round_trips <= edge).sum() for edge in counts}
    assert counts.keys() >= {0.037, 1.0}
    edges = np.array([0, *sorted(counts)])
    for share in (0.5, 0.95, 0.99):
        [(_, estimate)] = prometheus.instant(f"histogram_quantile({share}, {buckets})", watched.end)
        true = np.quantile(round_trips, share, method="inverted_cdf")
        bucket = np.searchsorted(edges, true)
        print(f"{kind} p{100 * share:g}: {estimate:.4f} for {true:.4f}; {count:g} of {len(answered)} seen")
        assert edges[bucket - 1] <= estimate <= edges[bucket]


# The watched Experiment has users, so it has no device.
@pytest.mark.parametrize("name", [name for name in DASHBOARDS if name != "device"])
def test_every_query_of_a_dashboard_returns_data(prometheus, watched, name):
    dashboard = DASHBOARDS[name]
    chosen = {"namespace": watched.namespace, "experiment": "watched", "group": "near"}
    local = {(panel["title"], "A") for heading, panel in panels(dashboard) if "local run" in heading}
    # The operator counts the attempt just as the Experiment ends, which may be after the last scrape.
    allowed = OF_TROUBLE | OF_SITES | OF_STREAMS | OF_SCORES | OF_REPLIES | local | {("Attempts ended", "A")}
    allowed |= {("Replicas ready", "A")}  # Nothing is observed here.
    for variables in (on_opening(dashboard), chosen):
        assert prometheus.empty_queries(dashboard, variables, *watched.span) <= allowed
        for variable in query_variables(dashboard):
            assert chosen[variable["name"]] in prometheus.choices(variable, variables, *watched.span)


def test_panels_show_what_happened(prometheus, watched):
    assert {name: max(line) for name, line in drawn(prometheus, watched, "Users").items()} == {
        "watched · 0:near": 2,
        "watched · 1:far": 1,
    }
    assert max(drawn(prometheus, watched, "Running")["Running"]) == 1
    # Two independent sources, over different windows.
    [by_kubelet], [by_itself] = (drawn(prometheus, watched, title).values() for title in ("Pod CPU", "CPU"))
    assert max(by_kubelet) > 0.5 * np.median(by_itself)
    assert np.median(by_kubelet) < 1.5 * max(by_itself)


def test_the_first_row_has_its_answers(prometheus, watched):
    [state] = drawn(prometheus, watched, "Objective").values()
    assert states("Objective")[state[-1]] != "Undecided"
    used = drawn(prometheus, watched, "Utilization")
    assert used.keys() >= {f"watched · {name}" for name in ("backend CPU", "backend workers", "emulator CPU")}
    # The backend's limit is one core.
    [cores] = drawn(prometheus, watched, "CPU").values()
    assert max(used["watched · backend CPU"]) == pytest.approx(min(1, max(cores)), rel=0.2)


def test_gpus_are_shown_by_node_and_device(prometheus, watched):
    assert {name: line[-1] for name, line in drawn(prometheus, watched, "GPU utilisation").items()} == {
        f"{watched.gpu_node} GPU 0": 0.4,
        f"{watched.gpu_node} GPU 1 7": 0.25,
        f"{watched.gpu_node} GPU 1 8": 0.75,
    }
    assert len(prometheus.instant('up{job="dcgm"}', watched.end)) == 1


def test_of_the_kubelets_series_only_a_runs_pods_are_kept(prometheus, watched):
    pods = prometheus.get("label/pod/values", {"match[]": '{job="cadvisor"}'})
    assert {match[1] for pod in pods if (match := re.match(r"watched-r1-(\w+)-", pod))} == {
        "backend",
        "emulator",
    }
    assert not [pod for pod in pods if pod == "dcgm" or pod.startswith(RELEASE)]


def test_the_alert_rules_are_loaded_and_evaluate(prometheus, watched):
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    shipped = yaml.safe_load((CHART / "files" / "monitoring" / "alerts.yaml").read_text())["groups"]
    assert {rule["name"]: rule["health"] for rule in rules} == {
        rule["alert"]: "ok" for group in shipped for rule in group["rules"]
    }


def test_the_token_that_prometheus_shows_to_kubelets_can_only_read_their_metrics(release, prometheus):
    in_pod = ("exec", f"deployment/{RELEASE}-prometheus", "--container=kubelet-token", "--")
    token = release(*in_pod, "cat", "/var/run/secrets/kubelet/token").stdout

    def may(*action):
        return release("auth", "can-i", *action, f"--token={token}", check=False).stdout.strip()

    assert may("get", "nodes", "--subresource=metrics") == "yes"
    assert may("get", "nodes", "--subresource=proxy") == may("list", "pods") == "no"
