"""Several applications in real processes. Backends that sleep or spin give answers that are known."""

import os
import sys
from functools import partial

import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.traces.stored import write_trace
from cloudletbench.traces.trace import Trace
from cloudletbench_cli.tracing.backend import choose_backend
from tests.local.lab import counting_backend
from tests.support import REPOSITORY

LENIENT = dict.fromkeys(("maxLost", "maxRewound", "maxGaveUp"), "100%")
STREAM = {"stream": {}}


def write_site(lab, groups, pools, users=2, **experiment):
    """The TraceSet `lab` has 30 frames a second, and `slow` has 10 larger ones."""
    write_trace(Trace([[b"\xff\xd8\xff\xff\xd9"] * 30], 30.0), lab.folder / "short.trace")
    write_trace(Trace([[b"\xff\xd8\xff" + bytes(5000) + b"\xff\xd9"] * 10], 10.0), lab.folder / "slow.trace")
    population = {"users": users, "groups": groups}
    lab.write(
        trace={"recording": {"path": "short.trace"}},
        population=population,
        backend={"pools": pools},
        **experiment,
    )
    slow = {"apiVersion": "cloudletbench.dev/v1alpha1", "kind": "TraceSet", "metadata": {"name": "slow"}}
    with (lab.folder / "lab.yaml").open("a") as file:
        file.write("---\n" + yaml.safe_dump(slow | {"spec": {"recording": {"path": "slow.trace"}}}))
    return lab


def pool(name, *options, **settings):
    return {"name": name, **counting_backend(*options, **settings)}


def by_name(parts):
    return {part["name"]: part for part in parts}


def test_each_group_is_judged_by_its_own_objective_and_nothing_is_pooled(lab):
    # The guide takes 100 ms and may take 500. The scanner takes 60 ms, and may take only 40.
    scanner = {
        "name": "scanner",
        "command": [sys.executable, str(REPOSITORY / "tests" / "support_http.py"), "0.06"],
    }
    groups = [
        {"name": "builders", "pool": "guide", "users": 1},
        {
            "name": "cameras",
            "pool": "scanner",
            "traceSet": "slow",
            "model": STREAM,
            "objective": {"flawless": "40ms"},
        },
    ]
    pools = [
        pool("guide", "--service=0.1", "--step-every=1"),
        scanner | {"protocol": {"http": {}}, "warmup": "0s", "accuracy": {"label": {"field": "label"}}},
    ]
    objective = {"flawless": "500ms", "percentile": 60, **LENIENT}
    result = write_site(lab, groups, pools, objective=objective, duration="2s").run()
    point, applications = result.point, by_name(result.point["applications"])
    assert (result.status, point["valid"], point["objectiveMet"]) == (3, True, False)
    assert {name: group["objectiveMet"] for name, group in by_name(point["groups"]).items()} == {
        "builders": True,
        "cameras": False,
    }
    assert "for scanner," in result.summary["answer"] and "that of guide is met" in result.summary["answer"]
    guide, scanner = applications["guide"], applications["scanner"]
    assert 100 <= guide["feedbackRich"]["rttMs"]["p50"] < 150
    assert 60 <= scanner["stream"]["latencyMs"]["p50"] < 100
    assert (guide["objective"]["flawlessMs"], scanner["objective"]["deadlinesMs"]) == (500, [40])
    assert scanner["stream"]["plannedFps"] == pytest.approx(10, rel=0.1)
    # The scanner's reference was taken first, and only its answers are scored.
    assert (guide["accuracy"], scanner["accuracy"]["mean"], scanner["accuracy"]["timely"]) == (None, 1, 0)
    assert [each["traceSet"] for each in scanner["scoring"]["references"]] == ["slow"]
    assert guide["window"]["seconds"] == scanner["window"]["seconds"] == point["window"]["seconds"]

    assert (point["populationUsers"], point["backgroundUsers"], point["users"]["started"]) == (2, 1, 3)
    assert point["frames"]["sent"] == guide["frames"]["sent"] + scanner["frames"]["sent"]
    for field in ("experience", "objectiveRttMs", "stream", "accuracy"):
        assert point[field] is None and "not pooled" in point["unavailable"][field]
    assert point["feedbackRich"]["rttMs"] is None
    assert lab.table("frames").groupby("user")["requestBytes"].median().gt(5000).tolist() == [
        False,
        True,
        True,
    ]


def test_a_search_keeps_the_background_and_names_who_gave_way(lab):
    # With n builders at one worker, a round trip takes n services: 400 ms with two, and 600 with three.
    groups = [
        {"name": "cameras", "pool": "scanner", "users": 2, "model": STREAM, "objective": {"flawless": "2s"}},
        {"name": "builders", "pool": "guide"},
    ]
    pools = [pool("scanner"), pool("guide", "--service=0.2", "--step-every=1")]
    search = {"minUsers": 2, "maxUsers": 3, "maxRuns": 2}
    objective = {"flawless": "500ms", "percentile": 60, **LENIENT}
    summary = (
        write_site(lab, groups, pools, objective=objective, capacity=search, duration="1.5s").run().summary
    )
    expected = {
        "users": 2,
        "failsAt": 3,
        "limitingApplication": "guide",
        "limitedBy": "backend",
        "backgroundUsers": 2,
        "groups": {"cameras": 2, "builders": 2},
    }
    assert {key: summary["capacity"][key] for key in expected} == expected
    assert "Beside 2 background users" in summary["answer"] and "guide gave way first" in summary["answer"]
    for point in summary["points"]:
        started = {group["name"]: group["users"]["started"] for group in point["groups"]}
        assert started == {"cameras": 2, "builders": point["populationUsers"]}


@pytest.mark.skipif(sys.platform != "linux", reason="cpuSet needs Linux")
def test_two_applications_that_each_use_half_a_core_saturate_it(lab):
    # Each camera wants 60% of the core, so neither pool gets much more than half of it.
    core = str(max(os.sched_getaffinity(0)))
    groups = [
        {"name": "dock", "pool": "a", "users": 1, "model": STREAM, "objective": {"flawless": "9s"}},
        {"name": "gate", "pool": "b", "model": STREAM, "objective": {"flawless": "100ms"}},
    ]
    pools = [pool(name, "--burn=0.02", cpuSet=core) for name in "ab"]
    write_site(lab, groups, pools, capacity={"maxUsers": 1, "maxRuns": 1}, duration="2s").run()
    verdict = lab.record("runs/0001/attempt-1/verdict.json")
    (used,) = verdict["applications"]["b"]["strains"]
    assert used["sharedWith"] == {"cpu": ["a"]}
    pools = by_name(lab.record("summary.json")["points"][0]["pools"])
    cores = [each["resources"]["cpuCores"]["mean"] for each in pools.values()]
    assert max(cores) < 0.7
    assert pools["b"]["resources"]["cpuShare"] == pytest.approx(sum(cores), abs=0.01) == used["busyShare"]


def test_two_applications_fill_the_uplink_that_they_share(lab):
    # Each camera sends 0.42 Mbit/s, which the uplink could carry for one of them.
    link = {"delay": "2ms", "bottleneck": {"name": "backhaul", "uplink": {"rate": "600kbit"}}}
    camera = {"traceSet": "slow", "model": STREAM, "link": link}
    groups = [
        {"name": "dock", "pool": "a", "users": 1, "objective": {"flawless": "9s"}, **camera},
        {"name": "gate", "pool": "b", "objective": {"flawless": "150ms"}, **camera},
    ]
    search = {"maxUsers": 1, "maxRuns": 1}
    write_site(
        lab, groups, [pool("a"), pool("b")], traceSet="slow", shaping="model", capacity=search, duration="2s"
    )
    summary = lab.run().summary
    expected = {"users": 0, "limitingApplication": "b", "limitedBy": "uplink", "sharedWith": ["a"]}
    assert {key: summary["capacity"][key] for key in expected} == expected
    assert [shard["beside"] for shard in lab.record("runs/0001/attempt-1/assignment.json")["shards"]] == [
        None,
        0,
    ]
    answered = lab.table("frames")["answered"].dropna()
    assert (len(answered) - 1) / (answered.max() - answered.min()) < 1.05 * 600e3 / (5200 * 8)


def test_trace_commands_ask_the_pool_that_is_named(lab):
    groups = [{"name": name, "pool": name} for name in "ab"]
    write_site(lab, groups, [pool("a"), {"name": "b", "endpoint": "ws://127.0.0.1:1"}])
    choose = partial(choose_backend, str(lab.folder / "lab.yaml"), experiment=None, endpoint=None)
    assert (choose(pool="a").backend.kind, choose(pool="b").backend.kind) == ("command", "endpoint")
    with pytest.raises(InputError, match="with --pool, from a, b"):
        choose()
