import pytest

from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.trace_info import DomainsInfo
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods.vision import device_pod
from tests.device.studies import DOMAINS, TRACE, setup_of, sweep_of
from tests.operator.test_faults import delete, evict, lose_node
from tests.operator.world import SETTINGS, World

FACTS = {"task": "classification", "shift": "closeSet", "classes": 6, "width": 16, "height": 16}
INFO = DomainsInfo(**FACTS, sources=["day"], arrivals=["dusk", "haze"])


def world_with(backend=(), **spec):
    world = World()
    world.store.traces[TRACE.digest] = TRACE.model_copy(update={"domains": INFO})
    world.apply("TraceSet", "shapes", {"domains": {"task": "classification", "digest": TRACE.digest}})
    world.apply(
        "Experiment", "study", {"traceSet": "shapes", "backend": {"app": "vision", **dict(backend)}, **spec}
    )
    return world


async def test_each_run_is_one_pod_on_the_chosen_pool():
    pool = {"name": "orin", "nodeSelector": {"board": "orin"}, "gpu": {}, "runtimeClassName": "nvidia"}
    world = world_with({"pools": [pool]}, sweep=sweep_of("tent", "sar"))

    status = await world.run_until("Measuring")

    [pod] = world.pods()
    spec, [main] = pod["spec"], pod["spec"]["containers"]
    assert (spec["nodeSelector"], spec["runtimeClassName"]) == ({"board": "orin"}, "nvidia")
    assert (main["image"], main["resources"]["limits"]) == ("vision:1", {"nvidia.com/gpu": 1})
    assert "0 of 2 domains done" in status["message"]
    for _ in range(6):  # Training may take days, as long as the device tells of it.
        world.wait(86400)
        world.results().update((1, 1), progress_at=world.now - 1700)
        await world.settle()
    assert (await world.run_until("Complete", "Failed"))["progress"] == "2/2"
    assert world.outcomes() == [("completed", None)] * 2


@pytest.mark.parametrize(
    ("fault", "outcomes"),
    [
        (delete, [("disturbed", "PodDeleted"), ("completed", None)]),
        (evict, [("disturbed", "PodEvicted"), ("completed", None)]),
        (lambda world, pod: world.end(pod, 139), [("disturbed", "DeviceCrashed"), ("completed", None)]),
        (lambda world, pod: world.end(pod, 137, "OOMKilled"), [("failed", "OutOfMemory")]),
        (lambda world, _: world.switch(cancel=True), [("cancelled", "Cancelled")]),
        (lambda world, _: world.wait(1810), [("disturbed", "DeviceHung"), ("completed", None)]),
        (lose_node, [("disturbed", "NodeLost")] * 3),
    ],
)
async def test_only_what_came_from_outside_is_tried_again(fault, outcomes):
    world = world_with()
    await world.run_until("Measuring")

    fault(world, *world.pods())
    await world.run_until("Complete", "Failed")

    assert world.outcomes() == outcomes


@pytest.mark.parametrize("in_place", [True, False])
def test_a_claim_is_mounted_only_where_the_images_stay_on_it(in_place):
    domains = {**DOMAINS, "targets": [{"name": "road", "claim": {"name": "disk", "path": "road"}}]}
    setup = setup_of({"vision": {"image": "mine:2"}}, {"domains": domains})
    trace = TRACE.model_copy(update={"domains": INFO.model_copy(update={"in_place": in_place})})
    owner = Owner("Experiment", "lab", "study", "uid")

    spec = device_pod(owner, next_run(setup, []), setup.trace_sets["study"].spec, trace, SETTINGS)["spec"]

    claims = [
        volume["persistentVolumeClaim"] for volume in spec["volumes"] if "persistentVolumeClaim" in volume
    ]
    assert claims == [{"claimName": "disk", "readOnly": True}] * in_place
    [main] = spec["containers"]
    assert ("--claim-root" in main["args"], main["image"]) == (in_place, "mine:2")
