"""Which changes wake which resources, and the queue in between."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from cloudletbench_operator.controller import Controller, WorkQueue
from cloudletbench_operator.kube import Key
from cloudletbench_operator.names import INSTALLATION, SETTINGS_KEY
from cloudletbench_operator.settings import Settings


async def test_a_key_waits_once_and_is_with_one_worker_at_a_time():
    queue = WorkQueue()
    for key in "aab":
        queue.add(key)
    assert len(queue) == 2
    assert await queue.take() == "a"
    queue.add("a")
    assert await queue.take() == "b"
    taking = asyncio.create_task(queue.take())
    await asyncio.sleep(0)
    assert not taking.done()
    queue.done("a")
    assert await taking == "a"


async def test_failures_back_off_until_a_success(monkeypatch):
    queue, delays, loop = WorkQueue(), [], asyncio.get_running_loop()
    with monkeypatch.context() as patch:
        patch.setattr(loop, "call_later", lambda delay, *_: delays.append(delay))
        for works in [False] * 8 + [True, False]:
            queue.add("a")
            await queue.take()
            queue.done("a", again_in=7) if works else queue.failed("a")
    assert delays == [0.5, 1, 2, 4, 8, 16, 30, 30, 7, 0.5]


@asynccontextmanager
async def controlling(world, *, broken=None):
    """Yields the controller, and a function that returns the names passed over since the last call."""
    passed = []

    async def run(key):
        passed.append(key.name)
        if key.name == broken:
            raise RuntimeError("a bug")

    async def woken():
        for _ in range(10):
            await asyncio.sleep(0)
        names, passed[:] = passed[:], []
        return names

    world.reconciler.run = run
    controller = Controller(world.cluster, world.reconciler, world.metrics)
    running = asyncio.create_task(controller.run())
    try:
        yield controller, woken
    finally:
        running.cancel()


async def test_changes_wake_those_that_depend_on_them(world):
    world.experiment("first")
    world.experiment("second")
    world.experiment("third", traceSet="late")
    await world.settle()
    async with controlling(world) as (controller, woken):
        assert await woken() == ["first", "second", "third", "trace", "users"]
        sample = world.metrics.registry.get_sample_value
        assert sample("cloudletbench_operator_experiments", {"phase": "Queued"}) == 1

        controller.child_changed(world.pods()[0])
        controller.experiment_changed(world.resource("first"), deleted=False)
        assert await woken() == ["first"]

        world.apply("TraceSet", "late", {"rendered": {}})
        controller.reference_changed(world.resource("late", "TraceSet"))
        assert await woken() == ["late", "third"]

        world.status("first")["phase"] = "Complete"
        controller.experiment_changed(world.resource("first"), deleted=False)
        assert await woken() == ["first", "second"]


async def test_one_resources_trouble_is_counted_and_stops_no_other(world):
    async with controlling(world, broken="trace") as (_, woken):
        assert await woken() == ["trace", "users"]
    errors = "cloudletbench_operator_reconcile_errors_total"
    assert world.metrics.registry.get_sample_value(errors, {"kind": "TraceSet"}) == 1


async def test_a_resource_that_is_being_deleted_gets_no_new_pods(world):
    world.experiment()
    await world.settle()
    world.resource()["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z"
    world.remove(world.pods()[0])
    await world.reconciler.run(Key("Experiment", "lab", "study"))
    assert not world.pods()


@pytest.mark.parametrize("queued", [1, 10])
async def test_an_older_experiment_that_joins_the_queue_moves_those_behind_it(world, queued):
    world.experiment("running")
    world.experiment("a-late", suspend=True)
    world.wait(1)
    names = [f"q{number}" for number in range(queued)]
    for name in names:
        world.experiment(name)
    await world.settle()
    run = world.reconciler.run
    async with controlling(world) as (controller, woken):
        await woken()
        world.switch("a-late", suspend=False)
        await run(Key("Experiment", "lab", "a-late"))
        controller.experiment_changed(world.resource("a-late"), deleted=False)
        for name in await woken():
            await run(Key("Experiment", "lab", name))
    told = [world.status(name)["message"].rpartition(": ")[2] for name in ("a-late", *names)]
    assert told == [*map(str, range(10)), "10 or more"][: queued + 1]


async def test_a_namespaces_config_map_is_filled_in_and_kept_current(world):
    made = world.cluster.add({"kind": "ConfigMap", "metadata": {"name": INSTALLATION, "namespace": "lab"}})
    for store_url in ("http://store:8080", "http://moved:8080"):
        world.settings = world.settings.model_copy(update={"store_url": store_url})
        world.restart_operator()
        writes = world.cluster.writes
        for _ in range(2):
            await world.reconciler.run(Key.of(made))
        assert world.cluster.writes == writes + 1
        assert Settings.from_json(world.cluster.objects[Key.of(made)]["data"][SETTINGS_KEY]) == world.settings
