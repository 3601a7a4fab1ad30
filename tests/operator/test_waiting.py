"""Before the first run: acceptance, references, the queue, suspending, cancelling and shaping."""

import pytest

from cloudletbench.store.protocol import StoreRefusal
from cloudletbench_operator.kube import Key
from tests.operator.world import World

POD_SECURITY = (
    403,
    'pods "x" is forbidden: violates PodSecurity "baseline:latest": non-default capabilities',
)


def phases(world, *names):
    return [world.status(name)["phase"] for name in names]


async def test_missing_references_are_named_and_waited_for():
    world = World()
    world.experiment(sweep={"axes": [{"path": "traceSet", "values": ["trace", "other"]}]})
    await world.settle()
    assert world.condition("Accepted")["status"] == "Unknown"
    assert "TraceSet trace, TraceSet other, UserPopulation users" in world.status()["message"]
    world.references()
    world.apply("TraceSet", "other", {"rendered": {}})
    await world.settle()
    assert (world.status()["reason"], world.condition("Accepted")["status"]) == ("TraceSetNotReady", "True")
    assert "TraceSet other: A Job" in world.status()["message"]


async def test_an_edited_trace_set_is_not_used_with_its_old_status(world):
    await world.settle()
    world.apply("TraceSet", "trace", {"rendered": {}})
    world.experiment()
    await world.reconciler.run(Key("Experiment", "lab", "study"))
    assert world.status()["reason"] == "TraceSetNotReady"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"backend": {"command": ["./serve"]}}, "spec.backend.command: a command runs only locally"),
        ({"objective": {"flawless": "2s", "unusable": "1s"}}, "unusable must not be below flawless"),
    ],
)
async def test_a_mistake_in_the_spec_is_final(world, spec, words):
    world.experiment(**spec)
    await world.settle()
    assert world.status()["phase"] == "Failed"
    assert world.condition("Accepted")["status"] == "False"
    assert words in world.condition("Accepted")["message"]


async def test_a_mistake_in_a_reference_can_be_mended(world):
    world.references(groups=[{"name": "a"}, {"name": "a"}])
    world.experiment()
    await world.settle()
    for accepted in (world.condition("Accepted"), world.condition("Accepted", "users", "UserPopulation")):
        assert accepted["status"] == "False"
        assert "two groups are named a" in accepted["message"]
    world.references()
    await world.run_until("Complete")


async def test_a_bad_point_of_a_sweep_keeps_all_from_starting(world):
    world.experiment(sweep={"axes": [{"path": "population.users", "values": [1, 0]}]})
    await world.settle()
    assert "population.users=0" in world.condition("Accepted")["message"]
    assert not world.pods()


async def test_a_missing_link_trace_fails_at_once(world):
    world.store.write_error = StoreRefusal("LinkTraceMissing", "no such link trace")
    world.experiment()
    await world.settle()
    assert (world.status()["phase"], world.status()["reason"]) == ("Failed", "LinkTraceMissing")


async def test_first_come_first_served(world):
    world.experiment("stuck", traceSet="absent")
    for name in ("c", "b", "a"):
        world.wait(1)
        world.experiment(name)
    # The youngest is looked at first.
    world.cluster.objects = dict(reversed(world.cluster.objects.items()))
    await world.settle()
    assert phases(world, "c", "b", "a") == ["Running", "Queued", "Queued"]
    assert "ahead in the queue: 1" in world.status("a")["message"]
    await world.run_until("Complete", name="c")
    assert phases(world, "b", "a") == ["Running", "Queued"]


async def test_the_chart_says_how_many_run_at_once():
    world = World(max_concurrent_experiments=2)
    world.references()
    for name in "abc":
        world.experiment(name)
    await world.settle()
    assert phases(world, *"abc") == ["Running", "Running", "Queued"]


async def test_the_queue_is_not_left_on_stale_knowledge(world):
    world.experiment("a")
    world.experiment("b")
    await world.settle()
    world.reconciler.cache.replace([])
    await world.reconciler.run(Key("Experiment", "lab", "b"))
    assert phases(world, "a", "b") == ["Running", "Queued"]


async def test_suspend_lets_the_run_end_and_lets_the_next_experiment_run(world):
    world.experiment(repetitions=2, backend={"restart": "onChange"})
    world.experiment("waiting")
    await world.run_until("Measuring")
    world.switch(suspend=True)
    assert (await world.run_until("Suspended"))["progress"] == "1/2"
    await world.run_until("Measuring", name="waiting")
    assert {pod["metadata"]["labels"]["cloudletbench.dev/experiment"] for pod in world.pods()} == {"waiting"}

    world.switch(suspend=False)
    await world.settle()
    assert (world.status()["phase"], world.condition("Suspended")["status"]) == ("Queued", "False")
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)] * 2
    assert world.status()["observedGeneration"] == 3


async def test_suspending_while_backends_start_costs_no_attempt(world):
    world.experiment(retries=0)
    await world.run_until("StartingBackends")
    world.switch(suspend=True)
    await world.settle()
    assert world.status()["phase"] == "Suspended"
    world.switch(suspend=False)
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)]


async def test_cancel_stops_the_shards_before_the_commit_and_keeps_finished_runs(world):
    world.experiment(repetitions=3)
    await world.run_until("Measuring", run=2)
    world.switch(cancel=True)
    await world.settle()
    assert "deletionTimestamp" in world.pods("emulator")[0]["metadata"]
    assert "deletionTimestamp" not in world.pods("backend")[0]["metadata"]
    assert len(world.outcomes()) == 1
    status = await world.run_until("Failed")
    assert (status["reason"], status["progress"]) == ("Cancelled", "1/3")
    assert world.outcomes() == [("completed", None), ("cancelled", "Cancelled")]


async def test_cancel_before_the_start(world):
    world.experiment(traceSet="absent", cancel=True)
    await world.settle()
    assert world.condition("Failed")["reason"] == "Cancelled"
    assert not world.store.results


@pytest.mark.parametrize(
    ("shaping", "link", "mode"), [("auto", None, "none"), ("model", {"delay": "5ms"}, "model")]
)
async def test_netem_is_not_tried_without_need(world, shaping, link, mode):
    world.references(link=link)
    world.experiment(shaping=shaping)
    await world.settle()
    assert world.status()["shaping"] == mode
    assert not world.pods("shaping-check")


async def test_netem_is_taken_where_it_works_on_every_kind_of_node(world):
    world.references(
        link={"delay": "5ms"}, groups=[{"name": "a"}, {"name": "pi", "nodeSelector": {"k": "pi"}}]
    )
    world.experiment()
    await world.settle()
    assert [pod["spec"].get("nodeSelector") for pod in world.pods("shaping-check")] == [None, {"k": "pi"}]
    assert (await world.run_until("Measuring"))["shaping"] == "netem"
    assert [pod["spec"]["initContainers"][0]["name"] for pod in world.pods("emulator")] == ["shaper"] * 2
    await world.run_until("Complete")


@pytest.mark.parametrize("shaping", ["auto", "netem"])
@pytest.mark.parametrize(
    ("obstacle", "words"), [("policy", "violates PodSecurity"), ("kernel", "client, no sch_netem")]
)
async def test_an_obstacle_means_the_model_or_failure(world, shaping, obstacle, words):
    world.references(link={"delay": "5ms"})
    world.experiment(shaping=shaping)
    if obstacle == "policy":
        world.cluster.refusal = lambda pod: "NET_ADMIN" in str(pod) and POD_SECURITY
    await world.settle()
    for pod in world.pods("shaping-check"):
        world.start(pod)
        world.end(pod, 1, message="no sch_netem")
    status = await world.run_until("Complete", "Failed")
    if shaping == "auto":
        assert (status["phase"], status["shaping"]) == ("Complete", "model")
        assert words in status["shapingReason"]
    else:
        assert status["reason"] == "NetemUnavailable"
        assert words in status["message"]


async def test_a_full_quota_does_not_decide_the_shaping(world):
    world.references(link={"delay": "5ms"})
    world.experiment()
    world.cluster.refusal = lambda pod: (403, 'pods "x" is forbidden: exceeded quota: small')
    await world.settle()
    assert world.status()["reason"] == "QuotaExceeded"
    world.cluster.refusal = lambda pod: None
    assert (await world.run_until("Complete"))["shaping"] == "netem"
