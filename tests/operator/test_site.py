"""Several applications on a cluster."""

from cloudletbench.results.shard import ShardReport
from cloudletbench_operator.cache import ExperimentCache
from cloudletbench_operator.kube import Key
from tests.operator.world import TRACE

TEMPLATE = {"spec": {"containers": [{"name": "scanner", "image": "scanner:1"}]}}
KEY = {"name": "Authorization", "valueFrom": {"secretKeyRef": {"name": "chat", "key": "key"}}}
POOLS = [
    {"name": "guide", "app": "lego"},
    {"name": "scanner", "template": TEMPLATE, "port": 8000, "protocol": {"http": {}}, "tap": True},
    {"name": "outside", "endpoint": "https://example/read", "protocol": {"http": {"headers": [KEY]}}},
]
GROUPS = [{"name": pool["name"], "pool": pool["name"], "users": 1} for pool in POOLS]


def arguments(pod):
    return pod["spec"]["containers"][0]["args"]


async def test_each_pool_runs_its_own_application_and_each_emulator_gets_only_its_secrets(world):
    world.references(users=0, groups=GROUPS)
    world.experiment(backend={"pools": POOLS})
    await world.run_until("Measuring")
    backends = world.pods("backend")
    assert [pod["spec"]["containers"][0]["image"] for pod in backends] == ["backend:1", "scanner:1"]
    assert ["initContainers" in pod["spec"] for pod in backends] == [False, True]
    secrets = ["secretKeyRef" in str(pod["spec"]["containers"][0]["env"]) for pod in world.pods("emulator")]
    assert secrets == [False, False, True]
    urls = [instance.url.partition(":")[0] for instance in world.results().assignments[1, 1].instances]
    assert urls == ["ws", "http", "https"]
    await world.run_until("Complete")


async def test_it_waits_for_a_groups_trace_set_and_is_woken_by_it(world):
    world.references(groups=[{"name": "cameras", "traceSet": "dock"}, {"name": "builders"}])
    world.experiment()
    await world.settle()
    assert "Waiting for TraceSet dock" in world.status()["message"]
    world.apply("TraceSet", "dock", {"recording": {"digest": TRACE.digest}})
    cache = ExperimentCache(queue_front=1)
    cache.note(world.resource())
    cache.note_reference(world.resource("users", "UserPopulation"), deleted=False)
    woken = cache.note_reference(world.resource("dock", "TraceSet"), deleted=False)
    assert woken == [Key("Experiment", "lab", "study")]
    await world.run_until("Complete")
    assert set(world.results().frozen.provenance.traces) == {"trace", "dock"}


async def test_a_pod_with_two_shards_that_ends_before_both_have_reported_disturbs_the_attempt(world):
    world.references(users=0, groups=GROUPS[:2], link={"bottleneck": {"name": "uplink", "rate": "9Mbit"}})
    world.experiment(backend={"pools": POOLS[:2]}, shaping="model")
    await world.run_until("StartingEmulators")
    (pod,) = world.pods("emulator")
    assert (arguments(pod).count("--shard"), arguments(pod).count("--trace")) == (2, 2)
    world.kubelets_work()
    world.results().update((1, 1), ready=[0, 1])
    await world.settle()
    world.results().update((1, 1), reports=[ShardReport(shard=0, node="client", outcome="completed")])
    world.end(pod, 1)
    await world.settle()
    assert world.outcomes()[0] == ("disturbed", "EmulatorCrashed")
