"""The work for one Experiment or run does not grow with the others. It is counted, and not timed."""

import asyncio
from unittest.mock import Mock

import pytest

from cloudletbench.plan import schedule
from cloudletbench.results.runs import Verdict
from cloudletbench_operator import cache
from cloudletbench_operator.controller import WORKERS, Controller
from cloudletbench_operator.kube import Key
from cloudletbench_operator.reconcile import references
from tests.plan.setups import make_setup

FRONT = 10


@pytest.fixture
def spy(monkeypatch):
    def on(owner, name):
        monkeypatch.setattr(owner, name, counting := Mock(wraps=getattr(owner, name)))
        return counting

    return on


async def queue_of(world, length):
    names = [f"e{number:02d}" for number in range(length + 1)]
    for name in names:
        world.experiment(name)
    await world.settle()
    assert [world.status(name)["phase"] for name in names] == ["Running", *["Queued"] * length]
    return names


async def test_a_waiting_sweep_is_checked_again_only_when_something_has_changed(world, spy):
    await queue_of(world, 0)
    sweep = {"axes": [{"path": "population.link.delay", "values": ["1ms", "2ms"]}]}
    world.experiment("queued", sweep=sweep)
    world.experiment("suspended", sweep=sweep, suspend=True)
    await world.settle()
    checked, parsed, writes = (
        spy(references, "check_setup"),
        spy(cache, "references_of"),
        world.cluster.writes,
    )
    world.wait(30)
    await world.reconcile()
    assert (checked.call_count, parsed.call_count, world.cluster.writes) == (0, 0, writes)

    world.apply("UserPopulation", "users", {"users": 2, "groups": [{"name": "far", "pool": "absent"}]})
    await world.reconcile()
    assert [world.status(name)["reason"] for name in ("queued", "suspended")] == ["Queued", "Suspended"]
    assert checked.call_count == 2


async def test_a_turn_wakes_checks_and_rewrites_only_the_front_of_the_queue(world, spy):
    running, *queued = await queue_of(world, FRONT + 4)
    assert world.status(queued[FRONT - 1])["message"].endswith("ahead in the queue: 9")
    assert "10 or more" in world.status(queued[FRONT])["message"]
    controller, ended = Controller(world.cluster, world.reconciler, world.metrics), world.resource(running)
    world.remove(ended)
    controller.experiment_changed(ended, deleted=True)
    assert world.metrics.registry.get_sample_value("cloudletbench_operator_work_queue_depth") == 2 + FRONT

    written, checked = spy(world.cluster, "replace_status"), spy(references, "check_setup")
    await world.settle()
    assert world.status(queued[0])["phase"] == "Running"
    assert {call.args[0]["metadata"]["name"] for call in written.mock_calls} == set(queued[: FRONT + 1])
    assert {call.args[0].experiment.name for call in checked.mock_calls} == set(queued[: FRONT + 1])


async def test_a_running_experiment_does_not_wait_for_the_passes_of_others(world):
    running, *_ = await queue_of(world, 0)
    for number in range(2 * WORKERS):
        world.experiment(f"a{number}")
    world.cluster.objects = dict(reversed(world.cluster.objects.items()))
    taken = asyncio.Queue()
    world.reconciler.run = taken.put
    working = asyncio.create_task(Controller(world.cluster, world.reconciler, world.metrics).run())
    assert await taken.get() == Key.of(world.resource(running))
    working.cancel()


async def test_a_pass_asks_the_store_only_for_new_verdicts(world, spy):
    world.experiment(repetitions=4)
    await world.run_until("Measuring", run=3)
    asked = spy(world.store, "state")
    await world.reconcile()
    assert [len(call.args[1]) for call in asked.mock_calls] == [2]


def test_a_round_of_a_sweep_is_shuffled_once(spy):
    setup = make_setup(seed=77, sweep={"axes": [{"path": "population.users", "values": list(range(1, 31))}]})
    seeds, verdicts = spy(schedule, "derive_seed"), []
    for number in range(1, 31):
        point = schedule.next_run(setup, verdicts).point.index
        verdicts.append(Verdict(run=number, attempt=1, point=point, outcome="completed"))
    assert sorted(verdict.point for verdict in verdicts) == list(range(30))
    assert seeds.call_count == 30 + 30  # One for each point's place, and one for each run.
