"""The figures of pods that come and go. The window is the first 30 s."""

import numpy as np
import pytest

from cloudletbench.results.samples import Reading
from cloudletbench_analysis.metrics.resource_use import pool_use
from cloudletbench_analysis.report.charts.timeline import read_series
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_cli.summary_notes import summary_notes
from tests.analysis.folders import Results, play

OBSERVED = {"endpoint": "http://detector:8000/", "observe": {"selector": {"app": "detector"}}}


def pod(name, cores, *, runs=(0, 31), ready=None, limit=None, node="a", read_every=5, restarts=None, **rates):
    """`cores` is a number, or one for each time. The kubelet reads it when it comes, and then regularly."""
    name, (came, left) = f"default-0/{node}/{name}", runs
    at = cores if callable(cores) else lambda _: cores
    rows = []
    for t in range(came, left):
        rows += [Reading(t, name, "ready", t in range(*(ready or runs))), Reading(t, name, "nodeCores", 4)]
        rows += [Reading(t, name, "restarts", restarts(t) if restarts else 0)]
        rows += [Reading(t, name, "cpuLimitCores", limit(t) if callable(limit) else limit)] * bool(limit)
    for t in range(came, left, read_every):
        rows += [
            Reading(t, name, "cpuSeconds", sum(map(at, range(came, t)))),
            Reading(t, name, "memoryBytes", 100),
        ]
        rows += [Reading(t, name, measure, rate * t) for measure, rate in rates.items()]
    return rows


def observed(folder, *pods, looks=range(31), rtt=0.04):
    rows = [row for each in pods for row in each if row.measure != "ready" or row.time in looks]
    ready = [sum(row.value for row in rows if (row.time, row.measure) == (t, "ready")) for t in looks]
    rows += [Reading(t, "default-0", "readyReplicas", count) for t, count in zip(looks, ready, strict=True)]
    users = [play(user, rtt=rtt) for user in range(2)]
    return Results(folder, backend=OBSERVED).add_run(users, readings=rows)


def use_in(results):
    return pool_use(StoredAttempt(results.folder, results.paths))["default"]


def test_each_pod_counts_for_as_long_as_it_ran(tmp_path):
    results = observed(
        tmp_path,
        pod("stays", 0.2, limit=0.5),
        pod("goes", 0.1, runs=(0, 12), limit=0.5),
        pod("comes", 0.3, runs=(15, 31), ready=(18, 31), limit=2, node="b"),
    )
    summary = results.summary()
    [pool] = summary.points[0].pools
    assert pool.resources.cpu_cores.mean == pytest.approx(0.2 + 0.1 * 12 / 30 + 0.3 * 15 / 30)
    assert (pool.resources.cpu_cores.max, pool.resources.cpu_share) == pytest.approx((0.5, 0.4))
    assert (pool.resources.memory_bytes.mean, pool.resources.memory_bytes.max) == pytest.approx((190, 200))
    assert pool.replicas.model_dump() == {"mean": 1.8, "min": 1, "max": 2, "restarts": 0}
    assert (pool.nodes, use_in(results).cpu_saturated) == (["a", "b"], False)
    assert "no CPU limit" in pool.unavailable["resources.throttledShare"]
    assert (
        "Observed: 1 to 2 replicas ready (1.8 while all users ran), no restart; 0.39 cores, "
        "the busiest at 40.0% of its CPU, 0 MiB." in summary_notes(summary, summary.points)
    )
    series = read_series(StoredAttempt(results.folder, results.paths))
    cores = series.resources["cpuSeconds"]["default"][1]
    assert cores[[5, 11, 13, 20]] == pytest.approx([0.3, np.nan, 0.2, 0.5], nan_ok=True)
    assert series.resources["readyReplicas"]["default"][1][[11, 12, 18]].tolist() == [2, 1, 2]


def halved_at(second):
    return lambda t: 0.5 if t < second else 0.2


@pytest.mark.parametrize(
    ("pods", "share", "is_saturated"),
    [
        # Until a second one came.
        ([pod("a", halved_at(15), limit=0.5), pod("b", 0.2, runs=(15, 31), limit=0.5)], 0.7, True),
        ([pod("a", halved_at(5), limit=0.5), pod("b", 0.2, runs=(5, 31), limit=0.5)], 0.5, False),
        # Its users stayed on their connections.
        ([pod("a", 0.5, limit=0.5), pod("b", 0, runs=(5, 31), limit=0.5)], 1, True),
        # It was too busy to answer its probe.
        ([pod("a", 0.5, ready=(0, 3), limit=0.5), pod("b", 0.1, limit=0.5)], 1, True),
        # It only loaded its model.
        ([pod("a", 0.1, limit=0.5), pod("b", 0.5, runs=(5, 31), ready=(0, 0), limit=0.5)], 0.2, False),
        # Without limits, those on one node share its four cores.
        ([pod("a", 1.7), pod("b", 1.7)], 0.85, True),
        ([pod("a", 1.7), pod("b", 1.7, node="b")], 0.425, False),
        ([pod("resized", 0.3, limit=lambda t: 0.5 if t < 15 else 1)], 0.4, False),
    ],
)
def test_the_cpu_that_counts_is_that_of_the_busiest_pod_that_served(tmp_path, pods, share, is_saturated):
    use = use_in(observed(tmp_path, *pods))
    assert (use.levels["cpuShare"].mean, use.cpu_saturated) == (pytest.approx(share), is_saturated)


@pytest.mark.parametrize(("came", "cores"), [(28, 0.3 * 32 / 30), (20, None)])
def test_a_pod_that_was_not_read_makes_the_sum_null_unless_it_was_brief(tmp_path, came, cores):
    [pool] = observed(tmp_path, pod("a", 0.3), pod("b", 0.3, runs=(came, 31), read_every=15)).point().pools
    assert (pool.resources.cpu_cores and pool.resources.cpu_cores.mean) == pytest.approx(cores)
    assert cores or "read twice" in pool.unavailable["resources.cpuCores"]


def test_only_restarts_during_the_run_count(tmp_path):
    results = observed(
        tmp_path,
        pod("old", 0.1, restarts=lambda t: 40 + (t >= 10)),
        pod("replaced", 0.1, restarts=lambda t: 5 if t < 12 else t >= 20),
        pod("new", 0.1, runs=(25, 31), restarts=lambda _: 2),
    )
    assert results.point().pools[0].replicas.restarts == 4
    assert read_series(StoredAttempt(results.folder, results.paths)).restarts["default"].tolist() == [
        10,
        20,
        25,
        25,
    ]


def test_a_time_without_looks_is_left_out_of_the_mean(tmp_path):
    results = observed(
        tmp_path, pod("a", 0.1), pod("b", 0.1, runs=(9, 31)), looks=[*range(5), *range(25, 31)]
    )
    assert results.point().pools[0].replicas.mean == 1.5


def test_pods_that_could_not_be_listed_have_no_figures(tmp_path):
    [pool] = Results(tmp_path, backend=OBSERVED).add_run().point().pools
    assert (pool.replicas, pool.resources.cpu_cores) == (None, None)
    assert pool.unavailable["replicas"] == "they were not read"


@pytest.mark.parametrize(("idle", "limit", "problems"), [(0, 1, ["ForeignLoad"]), (3.5, 1, []), (0, 0.4, [])])
def test_a_miss_of_pods_that_others_starved_is_not_valid(tmp_path, idle, limit, problems):
    rates = {"limit": limit, "cpuWaitSeconds": 0.6, "foreignCpuSeconds": 3.5, "idleCpuSeconds": idle}
    pods = pod("a", 0.4, runs=(0, 16), **rates), pod("b", 0.4, runs=(15, 31), **rates)
    assert [problem.reason for problem in observed(tmp_path, *pods, rtt=0.9).point().problems] == problems


@pytest.mark.parametrize(("node", "share"), [("a", 0.85), ("b", 0.45)])
def test_two_observed_pools_fill_the_node_on_which_their_busy_pods_meet(tmp_path, node, share):
    pods = {"x": [pod("busy", 1.7), pod("idle", 0.1, node="b")], "y": [pod("busy", 1.7, node=node)]}
    rows = []
    for name, own in pods.items():
        rows += [row._replace(instance=row.instance.replace("default", name)) for each in own for row in each]
        rows += [Reading(t, f"{name}-0", "readyReplicas", len(own)) for t in range(31)]
    backend = {"pools": [{"name": name, **OBSERVED} for name in pods]}
    population = {"groups": [{"name": name, "pool": name} for name in pods]}
    summary = Results(tmp_path, backend=backend, population=population).add_run(readings=rows).summary()
    figures = [(pool.replicas.max, pool.resources.cpu_share) for pool in summary.points[0].pools]
    assert figures == [(2, pytest.approx(share)), (1, pytest.approx(share))]
    assert sum(note.startswith("Observed pool") for note in summary_notes(summary, summary.points)) == 2
