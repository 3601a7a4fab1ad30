"""Pods that `backend.observe` selects must be there before a run, and are never touched."""

import pytest

from cloudletbench_operator import names
from cloudletbench_operator.pods.selection import SelectedPod
from tests.operator.world import copied
from tests.support_pods import their_pod

OBSERVED = {"endpoint": "http://detector:8000/", "observe": {"selector": {"app": "detector", "tier": "edge"}}}
LABELS = OBSERVED["observe"]["selector"]


@pytest.mark.parametrize(
    ("pod", "words"),
    [
        (their_pod("half"), "no pod in namespace lab has the labels app=detector,tier=edge"),
        (their_pod("far", namespace="other", labels=LABELS), "no pod in namespace lab"),
        (their_pod("ours", labels=LABELS | {names.OWNER_UID: "another"}), "no pod in namespace lab"),
        (their_pod("evicted", labels=LABELS, phase="Failed"), "no running pod in namespace lab"),
    ],
)
async def test_a_selector_that_matches_nothing_fails_before_any_pod_is_made(world, pod, words):
    world.cluster.add(pod)
    world.experiment(backend=OBSERVED)
    began = world.now
    status = await world.run_until("Failed")
    assert (status["reason"], words in status["message"]) == ("NothingToObserve", True)
    assert (world.results().assignments, world.outcomes()) == ({}, [("failed", "NothingToObserve")])
    assert world.now - began < 30


async def test_pods_that_are_not_ready_get_the_startup_timeout(world):
    world.cluster.add(their_pod("slow", labels=LABELS, phase="Pending", ready=False))
    world.experiment(backend=OBSERVED | {"startupTimeout": "40s"})
    message = (await world.run_until("Failed"))["message"]
    assert "Gave up after backend.startupTimeout (40s)" in message
    assert "is ready: slow (Pending)" in message


async def test_a_pod_that_comes_late_is_waited_for_and_left_as_it_was(world):
    world.experiment(backend=OBSERVED, repetitions=2)
    await world.run_until("NothingToObserve")
    assert world.pods() == []
    before = copied(world.cluster.add(their_pod("late", labels=LABELS)))
    await world.run_until("Measuring")
    series = (
        "cloudletbench_operator_ready_replicas",
        {"experiment_namespace": "lab", "experiment": "study", "pool": "default"},
    )
    assert world.metrics.registry.get_sample_value(*series) == 1
    await world.run_until("Complete")
    assert world.metrics.registry.get_sample_value(*series) is None
    assert world.outcomes() == [("completed", None)] * 2
    assert world.resource("late", "Pod") == before


async def test_a_process_cannot_be_observed_on_a_cluster(world):
    world.experiment(backend=OBSERVED | {"observe": {"pid": 7}})
    assert (
        "spec.backend.observe.pid: a process is observed only in"
        in (await world.run_until("Failed"))["message"]
    )


def limited(name, cpu, **fields):
    return {"name": name, "resources": {"limits": {"cpu": cpu}}, **fields}


@pytest.mark.parametrize(
    ("spec", "limit"),
    [
        ({}, None),
        ({"containers": [limited("app", "1500m"), limited("proxy", "0.5")]}, 2),
        ({"containers": [limited("app", "1"), {"name": "proxy"}]}, None),
        ({"containers": [limited("app", "1")], "initContainers": [{"name": "download"}]}, 1),
        (
            {
                "containers": [limited("app", "1")],
                "initContainers": [limited("s", "1", restartPolicy="Always")],
            },
            2,
        ),
        ({"resources": {"limits": {"cpu": "3"}}}, 3),
    ],
)
def test_a_pods_limit_is_that_of_all_that_runs_in_it(spec, limit):
    assert SelectedPod(their_pod("a", **spec)).cpu_limit == limit


def test_a_resize_counts_once_the_kubelet_has_made_it():
    pod = their_pod("a", containers=[limited("app", "4")])
    pod["status"]["containerStatuses"] = [limited("app", "1")]
    assert SelectedPod(pod).cpu_limit == 1
