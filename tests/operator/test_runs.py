"""An Experiment when nothing goes wrong."""

import json

import pytest

from cloudletbench.results.runs import Capacity, Problem
from cloudletbench.results.shard import Progress, ShardReport
from cloudletbench.results.summary import Headline
from tests.analysis.test_site import BUILDERS, CAMERAS, site, users
from tests.operator.world import TRACE, World

USERS_AXIS = {"axes": [{"path": "population.users", "values": [1, 2, 3]}]}


async def test_a_sweep_runs_to_its_end_and_leaves_no_pod(world):
    world.experiment(sweep=USERS_AXIS, repetitions=2)
    status = await world.run_until("Complete")

    results = world.results()
    assert sorted(len(a.seats) for a in results.assignments.values()) == [1, 1, 2, 2, 3, 3]
    assert world.outcomes() == [("completed", None)] * 6
    assert (status["progress"], status["result"]["rttP95Ms"]) == ("6/6", 41.3)
    assert {c["type"]: c["status"] for c in status["conditions"]} == {
        "Accepted": "True",
        "Progressing": "False",
        "Complete": "True",
        "Valid": "True",
        "ObjectiveMet": "True",
    }
    assert not world.pods()
    assert world.cluster.events.count(("Normal", "RunFinished")) == 6
    assert (
        world.metrics.registry.get_sample_value("cloudletbench_operator_runs_total", {"outcome": "completed"})
        == 6
    )


async def test_the_assignment_and_the_provenance_say_what_ran_where(world):
    world.experiment(backend={"replicas": 2, "resources": {"limits": {"cpu": "1500m"}}})
    await world.run_until("Measuring")
    addresses = [pod["status"]["podIP"] for pod in world.pods("backend")]
    await world.run_until("Complete")

    results = world.results()
    instances = results.assignments[1, 1].instances
    assert [i.url for i in instances] == [f"ws://{address}:9099" for address in addresses]
    assert {(i.node, i.cores) for i in instances} == {("cloudlet", 1.5)}
    assert results.frozen.provenance.traces == {"trace": TRACE}
    assert results.manifests[1, 1].images == {"backend:1": "sha256:feed", "emulator:1": "sha256:feed"}
    assert set(results.nodes) == {"cloudlet", "client"}
    node = results.nodes["cloudlet"]
    assert (node.gpu, node.cores, node.memory_bytes) == ({"nvidia.com/gpu.product": "L4"}, 8, 4 << 30)


async def test_users_are_released_only_when_every_shard_is_ready(world):
    world.experiment(emulator={"usersPerShard": 1})
    await world.run_until("StartingEmulators")
    world.kubelets_work()
    world.results().update((1, 1), ready=[1])
    await world.settle()
    assert world.results().attempts[1, 1].start is None
    world.results().update((1, 1), ready=[1, 0])
    await world.settle()
    assert world.results().attempts[1, 1].start == world.now + 0.75


async def test_users_are_told_to_stop_a_run_that_is_plainly_lost(world):
    world.experiment(capacity={"maxUsers": 1}, duration="60s")
    await world.run_until("Measuring")
    for bad, is_stopped in ((0.1, False), (0.2, True)):
        world.results().update((1, 1), progress=Progress(bad_users={"slow": bad}))
        await world.settle()
        assert world.results().attempts[1, 1].stop is is_stopped


async def test_a_run_that_lost_nothing_does_not_wait_for_its_pods_to_end(world):
    world.experiment(repetitions=2)
    await world.run_until("Measuring")
    report = ShardReport(shard=0, node="here", outcome="completed")
    world.results().update((1, 1), reports=[report], progress=Progress())
    await world.settle()
    assert world.outcomes() == [("completed", None)]


async def test_an_emulator_requests_more_cpu_for_costlier_users(world):
    groups = [
        {"name": "wired", "usersPerNode": 50},
        {"name": "radio", "usersPerNode": 50, "link": {"preset": "weakWifi"}},
    ]
    world.apply("UserPopulation", "users", {"users": 100, "groups": groups})
    world.experiment(shaping="model")
    await world.run_until("StartingEmulators")
    requests = [pod["spec"]["containers"][0]["resources"]["requests"] for pod in world.pods("emulator")]
    wired, radio = (int(request["cpu"].removesuffix("m")) for request in requests)
    assert 200 < wired < radio <= 1000


async def test_complete_waits_for_the_summary(world):
    world.experiment()
    await world.run_until("Summarising")
    world.wait(600)
    await world.settle()
    assert world.results().ending.phase == "Complete"
    assert world.condition("Complete")["status"] == "False"


async def test_the_three_answers_are_separate(world):
    world.experiment()
    await world.run_until("Summarising")
    problem = Problem(reason="EmulatorLate", message="It was late.", remedy="Add shards.")
    capacity = Capacity(users=0, fails_at=1, supported=False, limited_by=None)
    world.results().headline = Headline(
        sentence="?", valid=False, objective_met=None, runs=1, points=1, problem=problem, capacity=capacity
    )
    await world.settle()
    answers = [world.condition(type) for type in ("Complete", "Valid", "ObjectiveMet")]
    assert [answer["status"] for answer in answers] == ["True", "False", "Unknown"]
    assert answers[1]["reason"] == "EmulatorLate"
    assert world.status()["result"]["capacity"] == 0


async def test_the_status_names_the_application_that_gave_way_and_pools_no_time(world, tmp_path):
    groups = [BUILDERS, {key: value for key, value in CAMERAS.items() if key != "users"}]
    results = site(tmp_path, groups, capacity={"maxUsers": 1}, duration="20s")
    world.experiment()
    await world.run_until("Summarising")
    world.results().headline = results.add_run(users(0.1, 0.1, 0.3)).summary().headline()
    await world.settle()
    result = world.status()["result"]
    expected = {
        "capacity": 0,
        "failsAt": 1,
        "limitingApplication": "scanner",
        "users": 1,
        "backgroundUsers": 2,
    }
    assert result.items() >= expected.items()
    assert result.keys() - expected.keys() == {"answer", "framesSent", "framesLost"}


async def test_an_endpoint_needs_no_backend_pod(world):
    world.experiment(backend={"endpoint": "ws://cloudlet.example:9099"})
    await world.run_until("Measuring")
    assert world.pods() == world.pods("emulator")
    assert [i.url for i in world.results().assignments[1, 1].instances] == ["ws://cloudlet.example:9099"]
    await world.run_until("Complete")


@pytest.mark.parametrize(
    ("restart", "axis", "frames_lost", "pods"),
    [
        ("perRun", ("population.users", [1, 2]), 0, 2),
        ("onChange", ("population.users", [1, 2]), 0, 1),
        ("onChange", ("backend.competingLoad.workers", [0, 2]), 0, 1),
        ("onChange", ("backend.resources.limits.cpu", [1, 2]), 0, 2),
        ("onChange", ("population.users", [1, 2]), 3, 2),
    ],
)
async def test_when_backends_are_kept(world, restart, axis, frames_lost, pods):
    world.frames_lost = frames_lost
    world.experiment(backend={"restart": restart}, sweep={"axes": [{"path": axis[0], "values": axis[1]}]})
    await world.run_until("Complete")
    assert len({a.instances[0].pod for a in world.results().assignments.values()}) == pods
    assert not world.pods()


async def test_a_run_waits_for_the_last_ones_pods_unless_their_node_is_gone(world):
    world.experiment(repetitions=2)
    await world.run_until("Analysing")
    world.store_works()
    await world.settle()
    assert {pod["metadata"]["labels"]["cloudletbench.dev/run"] for pod in world.pods()} == {"1"}
    world.wait(60)
    await world.settle()
    assert {pod["metadata"]["labels"]["cloudletbench.dev/run"] for pod in world.pods()} == {"1", "2"}


async def test_references_are_frozen_at_the_start(world):
    world.experiment(repetitions=2)
    await world.run_until("Measuring")
    world.apply("UserPopulation", "users", {"users": 50})
    world.remove(world.resource("trace", "TraceSet"))
    world.restart_operator()
    await world.run_until("Complete")
    assert [len(a.seats) for a in world.results().assignments.values()] == [2, 2]


async def test_a_large_claim_is_mounted_by_the_emulators():
    world = World()
    world.store.traces.clear()
    world.apply("TraceSet", "trace", {"recording": {"claim": {"name": "videos", "path": "/lego/one"}}})
    world.apply("UserPopulation", "users", {"users": 1})
    world.experiment()
    await world.settle()
    world.ingest_pod(info=TRACE, in_place=True)
    await world.run_until("Measuring")
    [pod] = world.pods("emulator")
    assert "/mnt/trace/lego/one" in pod["spec"]["containers"][0]["args"]
    assert {"claimName": "videos", "readOnly": True} in [
        v.get("persistentVolumeClaim") for v in pod["spec"]["volumes"]
    ]


@pytest.mark.parametrize("state", ["Measuring", "Complete"])
async def test_nothing_is_written_while_nothing_changes(world, state):
    world.experiment()
    world.experiment("waiting")
    world.experiment("lost", traceSet="absent")
    await world.run_until(state)
    await world.run_until("Queued", "StartingBackends", name="waiting")
    writes = world.cluster.writes
    world.wait(30)
    world.restart_operator()
    await world.reconcile()
    assert world.cluster.writes == writes


async def test_the_status_does_not_grow_with_the_runs(world):
    world.experiment(repetitions=12)
    first = len(json.dumps(await world.run_until("Measuring", run=1)))
    assert len(json.dumps(await world.run_until("Measuring", run=12))) < first + 20


async def test_every_option_is_searched_and_the_status_names_the_best(world):
    sweep = {"axes": [{"path": "backend.replicas", "values": [1, 2]}]}
    world.experiment(sweep=sweep, capacity={"maxUsers": 2, "maxRuns": 2})
    assert (await world.run_until("Measuring"))["progress"] == "0, option 1/2"
    await world.run_until("Summarising")
    assert [len(a.instances) for a in world.results().assignments.values()] == [1, 1, 2, 2]
    best = Capacity(users=8, fails_at=9, supported=True, limited_by="backend", price_per_user_hour=0.225)
    world.results().headline = Headline(
        sentence="?", valid=True, objective_met=True, runs=4, points=4, capacity=best, option="replicas=2"
    )
    await world.settle()
    status = world.status()
    assert (status["phase"], status["progress"]) == ("Complete", "4")
    assert [status["result"][key] for key in ("option", "capacity", "pricePerUserHour")] == [
        "replicas=2",
        8,
        0.225,
    ]
