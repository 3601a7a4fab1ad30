"""An Experiment runs the resources that it was accepted with, and says when they have changed since."""

import json

import pytest

from tests.operator.test_controller import controlling
from tests.operator.world import TRACE

OTHER = TRACE.model_copy(update={"digest": "sha256:" + "b" * 64})


def colleague_applies(world):
    world.store.traces[OTHER.digest] = OTHER
    world.apply("TraceSet", "trace", {"recording": {"digest": OTHER.digest}})
    world.apply("UserPopulation", "users", {"users": 7})


def everything_is_deleted(world):
    world.remove(world.resource("trace", "TraceSet"))
    world.remove(world.resource("users", "UserPopulation"))


def ran(world):
    [assignment] = world.results().assignments.values()
    return len(assignment.seats), assignment.trace.digest


async def queued(world):
    world.experiment("first")
    world.experiment()
    await world.settle()
    assert world.status()["phase"] == "Queued"


@pytest.mark.parametrize(
    ("event", "word"), [(colleague_applies, "changed"), (everything_is_deleted, "deleted")]
)
async def test_a_queued_experiment_runs_what_it_was_accepted_with(world, event, word):
    await queued(world)
    event(world)
    world.restart_operator()
    await world.run_until("Complete")
    assert ran(world) == (2, TRACE.digest)
    marked = world.condition("ReferencesChanged")
    assert all(
        f"{what} was {word}" in marked["message"] for what in ("TraceSet trace", "UserPopulation users")
    )


async def test_the_population_is_kept_while_the_trace_is_ingested(world):
    world.apply("TraceSet", "trace", {"rendered": {}})
    world.experiment()
    await world.settle()
    world.apply("UserPopulation", "users", {"users": 7})
    world.ingest_pod(info=TRACE)
    await world.run_until("Complete")
    assert ran(world) == (2, TRACE.digest)


async def test_a_trace_set_that_is_replaced_before_it_is_ready_is_not_run(world):
    world.apply("TraceSet", "trace", {"rendered": {}})
    world.experiment()
    await world.settle()
    colleague_applies(world)
    await world.settle()
    assert (world.status()["phase"], world.status()["reason"]) == ("Pending", "ReferenceChanged")
    assert "TraceSet trace was changed before" in world.status()["message"]
    world.apply("TraceSet", "trace", {"rendered": {}})
    await world.settle()
    world.ingest_pod(info=TRACE)
    await world.run_until("Complete")
    assert ran(world) == (2, TRACE.digest)


async def test_a_trace_set_that_failed_can_be_mended(world):
    world.apply("TraceSet", "trace", {"rendered": {}})
    world.experiment()
    await world.settle()
    world.ingest_pod(code=1, error="no such file")
    await world.settle()
    assert world.condition("Accepted")["status"] == "Unknown"
    world.apply("TraceSet", "trace", {"recording": {"digest": TRACE.digest}})
    await world.run_until("Complete")
    assert not world.condition("ReferencesChanged")


@pytest.mark.parametrize(("is_changed", "reason"), [(False, "Queued"), (True, "ReferenceChanged")])
async def test_deleted_copies_are_made_again_only_from_the_same_resources(world, is_changed, reason):
    await queued(world)
    world.remove(world.resource(world.status()["revision"], "ControllerRevision"))
    if is_changed:
        colleague_applies(world)
    await world.settle()
    assert world.status()["reason"] == reason
    assert len(world.cluster.all("ControllerRevision")) == 2 - is_changed


async def test_it_is_not_accepted_without_its_copies(world):
    world.cluster.refused_kind, world.cluster.refusal = "ControllerRevision", lambda _: (403, "over quota")
    world.experiment()
    await world.settle()
    assert (world.status()["reason"], world.condition("Accepted")["status"]) == ("RevisionRefused", "Unknown")
    world.cluster.refusal = lambda _: None
    await world.run_until("Complete")


async def test_a_finished_experiment_is_marked_for_as_long_as_its_resources_differ(world):
    world.experiment()
    before = await world.run_until("Complete")
    world.references(arrival={"window": "10000ms"})  # The default, spelt out.
    await world.settle()
    assert world.status() == before
    world.references(link={"delay": "5ms"})
    await world.settle()
    assert world.condition("ReferencesChanged")["status"] == "True"
    assert world.status()["result"] == before["result"]
    world.references()
    await world.settle()
    assert world.status() == before


async def test_only_an_edit_wakes_a_finished_experiment(world):
    world.experiment()
    await world.run_until("Complete")
    async with controlling(world) as (controller, woken):
        await woken()
        population = world.resource("users", "UserPopulation")
        controller.reference_changed(population)
        assert await woken() == ["users"]
        controller.reference_changed(population, deleted=True)
        assert await woken() == ["users", "study"]


async def test_the_status_does_not_grow_with_the_population(world):
    world.references(users=64, groups=[{"name": f"g{n}", "link": {"delay": f"{n}ms"}} for n in range(64)])
    await queued(world)
    assert len(json.dumps(world.status())) < 1500


async def test_a_setting_that_reaches_nobody_is_refused(world):
    world.references(link={"delay": "500ms"}, groups=[{"name": "g", "link": {"delay": "1ms"}}])
    world.experiment()
    await world.settle()
    assert world.condition("Accepted")["status"] == "False"
    assert "group g has its own link" in world.status()["message"]


async def test_labels_that_the_trace_lacks_are_refused(world):
    world.references()
    own = {"endpoint": "http://reader.example.test", "protocol": {"http": {}}}
    world.experiment(backend=own, accuracy={"label": {}, "against": "labels"})
    await world.settle()
    assert world.condition("Accepted")["status"] == "False"
    assert "has no labels" in world.status()["message"]
