"""Several applications as pods."""

import pytest
import yaml

from tests.cluster.manifests import SHORT_TASK, Results, experiment, population, trace_set
from tests.support import REPOSITORY

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(480)]

LENIENT = {"flawless": "5s", "percentile": 50, "maxRewound": "100%", "maxGaveUp": "100%"}


def test_the_example_finds_the_capacity_of_its_mix(kubectl, namespace, tmp_path):
    task, yard, users, site = yaml.safe_load_all((REPOSITORY / "examples" / "site.yaml").read_text())
    task["spec"]["rendered"] = {**SHORT_TASK, "fps": 5}
    builders, cameras = users["spec"]["groups"]
    builders["objective"] = LENIENT
    # So that the answer does not depend on the machine: the cameras' uplink carries one of them, and not two.
    yard["spec"]["domains"]["fps"], cameras["weight"] = 15, 1
    cameras["link"] = {"bottleneck": {"uplink": {"rate": "700kbit"}}}
    cameras["objective"] = {"flawless": "600ms", "percentile": 50}
    site["spec"]["backend"] |= {"warmup": "0s"}
    site["spec"]["backend"]["pools"][1]["vision"]["training"] = {"epochs": 1}
    site["spec"] |= {
        "shaping": "model",
        "duration": "6s",
        "capacity": {"minUsers": 3, "maxUsers": 4, "maxRuns": 2},
    }
    kubectl.apply(task, yard, users, site)

    kubectl.finish("site", timeout=420)

    results = Results(namespace, "site", tmp_path)
    expected = {"users": 3, "failsAt": 4, "limitingApplication": "detector", "limitedBy": "uplink"}
    assert {key: results.summary["capacity"][key] for key in expected} == expected, results.summary["answer"]
    assert results.summary["capacity"]["groups"] == {"builders": 2, "cameras": 1}
    assert len({instance["node"] for instance in results.attempt("assignment")["instances"]}) == 1
    guide, detector = results.summary["points"][0]["applications"]
    assert guide["feedbackRich"]["count"] and detector["accuracy"]["scored"]


def test_two_applications_behind_one_bottleneck_run_in_one_pod(kubectl, namespace, tmp_path):
    link = {"delay": "5ms", "bottleneck": {"name": "uplink", "rate": "20Mbit"}}
    groups = [{"name": "a", "pool": "a"}, {"name": "b", "pool": "b", "traceSet": "slow"}]
    site = experiment("shared", objective=LENIENT, shaping="model")
    site["spec"]["backend"] = {"warmup": "0s", "pools": [{"name": name, "app": "lego"} for name in "ab"]}
    # The group's TraceSet comes last, so the Experiment has to wait for it.
    kubectl.apply(site, trace_set(), population(users=2, groups=groups, link=link))
    kubectl.apply(trace_set("slow", rendered={**SHORT_TASK, "fps": 5}))

    kubectl.finish("shared", timeout=200)

    results = Results(namespace, "shared", tmp_path)
    assert [shard["beside"] for shard in results.attempt("assignment")["shards"]] == [None, 0]
    fast, slow = results.summary["points"][0]["applications"]
    assert (fast["traceSet"], slow["traceSet"]) == ("short", "slow")
    assert fast["users"]["finished"] == slow["users"]["finished"] == 1
