"""The store behind a real API server: who gets in, and what outlives an Experiment."""

import json
from dataclasses import replace

import pandas as pd
import pytest
import yaml

from cloudletbench.store.client import stored_trace_info
from cloudletbench.store.protocol import StoreRefusal, experiments_route
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster import tunnel
from cloudletbench_cli.cluster.kubectl import Kubectl as UsersKubectl
from tests.chart.test_network_policies import VALUES
from tests.cluster.manifests import Results, experiment, population, trace_set
from tests.cluster.support import CHART, RELEASE, SYSTEM_NAMESPACE, cloudletbench, eventually, execute
from tests.store.harness import TRACE

pytestmark = pytest.mark.cluster


def test_a_namespace_cannot_reach_anothers_traces_or_results(make_namespace, tmp_path, monkeypatch):
    ours, theirs = make_namespace(), make_namespace()
    write_trace(TRACE, tmp_path / "Our Frames.trace")
    pushed = cloudletbench("trace", "push", tmp_path / "Our Frames.trace", "-n", ours)
    document = yaml.safe_load(pushed.stdout)
    assert document["metadata"] == {"name": "our-frames"}
    assert document["spec"] == {"recording": {"digest": TRACE.digest, "fps": 10}}

    kubectl = UsersKubectl(theirs)
    with tunnel.open_store(kubectl) as store:
        assert stored_trace_info(store, theirs, TRACE.digest) is None
        with pytest.raises(StoreRefusal, match=f"namespace {theirs} opens no other"):
            stored_trace_info(store, ours, TRACE.digest)
        with pytest.raises(StoreRefusal, match=f"namespace {theirs} opens no other"):
            store.request("GET", experiments_route(ours))
    with tunnel.open_store(replace(kubectl, namespace=ours)) as store:
        assert stored_trace_info(store, ours, TRACE.digest) == TRACE.info()

    monkeypatch.setattr(tunnel, "AUDIENCE", "another-service")
    with tunnel.open_store(kubectl) as store, pytest.raises(StoreRefusal, match="with the audience"):
        store.request("GET", experiments_route(theirs))


def test_the_account_that_kubelets_see_can_only_read_their_metrics(cluster, release):
    def can(account, *action):
        user = f"system:serviceaccount:{SYSTEM_NAMESPACE}:{RELEASE}-{account}"
        return release("auth", "can-i", *action, f"--as={user}", check=False).stdout.strip() == "yes"

    assert can("store-metrics", "get", "nodes", "--subresource=metrics")
    assert not can("store-metrics", "get", "nodes", "--subresource=proxy")
    assert not can("store", "get", "nodes", "--subresource=proxy")
    assert can("store", "create", f"serviceaccounts/{RELEASE}-store-metrics", "--subresource=token")
    assert not can("store", "create", f"serviceaccounts/{RELEASE}-operator", "--subresource=token")


def test_an_experiment_that_is_deleted_mid_run_keeps_its_finished_runs(kubectl, namespace, tmp_path):
    kubectl.apply(trace_set(), population(), experiment("doomed", repetitions=100, duration="3s"))
    eventually(lambda: kubectl.status("experiment/doomed").get("runs", {}).get("completed"), timeout=180)
    refused = cloudletbench("results", "delete", "doomed", "--yes", "-n", namespace, check=False)
    assert (refused.returncode, "still running" in refused.stderr) == (1, True)
    kubectl("delete", "experiment", "doomed")

    def ended():
        (listed,) = json.loads(cloudletbench("results", "list", "--json", "-n", namespace).stdout)["items"]
        return listed["phase"] != "Running" and listed

    listed = eventually(ended)
    assert (listed["name"], listed["phase"], listed["reason"]) == ("doomed", "Failed", "Deleted")
    results = Results(namespace, "doomed", tmp_path)
    (point,) = results.summary["points"]
    assert (results.summary["phase"], len(point["runs"])) == ("Failed", listed["runs"])
    assert point["frames"]["answered"] > 0

    readings = pd.concat(map(pd.read_parquet, results.folder.glob("runs/0001/*/resources-*.parquet")))
    cpu = readings[readings["measure"] == "cpuSeconds"]
    assert cpu["time"].min() < 1 and cpu["time"].max() >= 3
    assert cpu["value"].is_monotonic_increasing and cpu["value"].nunique() > 1


def test_the_api_server_admits_the_network_policies_and_a_store_on_a_bucket(cluster, namespace):
    values = {**VALUES, "networkPolicy": {**VALUES["networkPolicy"], "namespaces": [namespace]}}
    command = ("helm", "template", "other", CHART, "--namespace", namespace, "--values=-")
    rendered = yaml.safe_load_all(execute(*command, stdin=json.dumps(values)).stdout)
    objects = [o for o in rendered if o and o["kind"] in ("NetworkPolicy", "Deployment")]
    options = ("--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=name")
    admitted = cluster("create", "--filename=-", *options, stdin=yaml.safe_dump_all(objects)).stdout
    assert admitted.count("networkpolicy") == 7
