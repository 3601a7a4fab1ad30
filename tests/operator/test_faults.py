"""Faults that only a cluster has. Those of every runner are in tests/local/test_attempt_policy.py."""

import pytest

from cloudletbench.plan.setup import Setup
from cloudletbench.results.attempt import timestamp
from cloudletbench.store.protocol import StoreRefusal, StoreUnavailable

OWN_IMAGE = {"template": {"spec": {"containers": [{"name": "app", "image": "mine"}]}}, "port": 7000}


def delete(world, pod):
    world.remove(pod)


def evict(world, pod):
    pod["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True", "message": "drained"}]
    world.end(pod, 143)


def kubelet_evicts(world, pod):
    world.end(pod, 137)
    pod["status"] |= {"reason": "Evicted", "message": "The node was low on memory"}


def lose_node(world, pod):
    node = world.cluster.objects["Node", None, pod["spec"]["nodeName"]]
    node["status"]["conditions"][0]["status"] = "Unknown"


def reboot(world, pod):
    world.end(pod, 255, "Unknown")


def be_cut_off_for_a_while(world, pod):
    world.wait(60)
    node = world.cluster.objects["Node", None, pod["spec"]["nodeName"]]
    node["status"]["conditions"][0]["lastTransitionTime"] = timestamp(world.now)


def crash(world, pod):
    world.end(pod, 1)


@pytest.mark.parametrize(
    ("component", "fault", "reason"),
    [
        ("backend", delete, "PodDeleted"),
        ("backend", evict, "PodEvicted"),
        ("backend", kubelet_evicts, "PodEvicted"),
        ("backend", lose_node, "NodeLost"),
        ("backend", reboot, "NodeLost"),
        ("backend", be_cut_off_for_a_while, "NodeLost"),
        ("emulator", reboot, "NodeLost"),
        ("emulator", delete, "PodDeleted"),
        ("emulator", evict, "PodEvicted"),
        ("emulator", lose_node, "NodeLost"),
        ("emulator", crash, "EmulatorCrashed"),
        ("load", delete, "PodDeleted"),
    ],
)
async def test_a_disturbed_run_is_marked_and_retried(world, component, fault, reason):
    world.experiment(backend={"competingLoad": {}})
    await world.run_until("Measuring")
    fault(world, world.pods(component)[0])
    await world.reconcile()
    for node in world.cluster.all("Node"):
        node["status"]["conditions"][0]["status"] = "True"
    world.restart_operator()

    status = await world.run_until("Complete")

    assert world.outcomes() == [("disturbed", reason), ("completed", None)]
    assert not any(manifest.backend_failures for manifest in world.results().manifests.values())
    assert status["runs"] == {"completed": 1, "planned": 1, "disturbed": 1}
    assert ("Warning", reason) in world.cluster.events


async def test_retries_have_a_budget(world):
    world.experiment(retries=1)
    for attempt in (1, 2):
        await world.run_until("Measuring", attempt=attempt)
        world.remove(world.pods("emulator")[0])
    assert (await world.run_until("Failed"))["reason"] == "PodDeleted"


async def test_a_deleted_backend_spoils_the_run_even_if_the_shards_completed(world):
    world.experiment()
    await world.run_until("Measuring")
    world.remove(world.pods("backend")[0])
    world.shards_work()
    await world.run_until("Complete")
    assert world.outcomes()[0] == ("disturbed", "PodDeleted")


async def test_a_shard_that_has_completed_may_go(world):
    world.experiment()
    await world.run_until("Measuring")
    world.shards_work()
    world.remove(world.pods("emulator")[0])
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)]


@pytest.mark.parametrize(("how", "reason"), [("Error", "BackendCrashed"), ("OOMKilled", "OutOfMemory")])
async def test_a_backend_that_fails_under_load_is_a_finding(world, how, reason):
    world.experiment(backend={"restart": "onChange"}, repetitions=2)
    await world.run_until("Measuring")
    world.end(world.pods("backend")[0], 137, how)
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)] * 2
    failures = [
        [(f.instance, f.reason) for f in m.backend_failures] for m in world.results().manifests.values()
    ]
    assert failures == [[("default-0", reason)], []]


async def test_a_crash_that_the_node_reports_after_the_users_have_ended_is_recorded(world):
    world.experiment()
    await world.run_until("Measuring")
    [backend], world.frames_lost = world.pods("backend"), 2
    backend["spec"]["nodeName"] = "client"  # No heartbeat is waited for.
    world.shards_work()
    await world.settle()
    world.wait(3)
    crash(world, backend)
    await world.settle()
    assert [failure.reason for failure in world.results().manifests[1, 1].backend_failures] == [
        "BackendCrashed"
    ]


async def test_a_backend_that_lost_frames_outside_the_window_is_not_kept(world):
    world.experiment(backend={"restart": "onChange"}, repetitions=2)
    world.frames_lost = 2
    await world.run_until("Analysing")
    world.frames_lost = 0  # For the verdict.
    await world.run_until("Complete")
    assert len({a.instances[0].pod for a in world.results().assignments.values()}) == 2


@pytest.mark.parametrize(
    ("code", "ago", "state", "is_noticed"),
    [
        (1, 0, "running", True),
        (0, 0, "running", True),
        (1, 60, "waiting", True),
        (1, 60, "running", False),
    ],
)
async def test_a_tap_that_was_down_during_the_run_disturbs_it(world, code, ago, state, is_noticed):
    template = {"spec": {"containers": [{"name": "app", "image": "mine"}]}}
    world.experiment(backend={"template": template, "port": 8000, "tap": True, "protocol": {"http": {}}})
    await world.run_until("Measuring")
    world.wait(5)
    [tap] = world.pods("backend")[0]["status"]["initContainerStatuses"]
    ended = {"exitCode": code, "finishedAt": timestamp(world.now - ago)}
    tap |= {"state": {state: {}}, "lastState": {"terminated": ended}}
    await world.run_until("Complete")
    assert world.outcomes()[:-1] == [("disturbed", "TapFailed")] * is_noticed


async def test_a_backend_that_ends_after_its_users_have_left_has_not_failed(world):
    world.experiment()
    await world.run_until("Measuring")
    world.shards_work()
    world.wait(60)
    world.end(world.pods("backend")[0], 1)
    await world.settle()
    assert world.results().manifests[1, 1].backend_failures == []


@pytest.mark.parametrize(
    ("news", "outcome"),
    [
        (None, ("completed", None)),
        (lose_node, ("disturbed", "NodeLost")),
        (reboot, ("disturbed", "NodeLost")),
    ],
)
async def test_lost_frames_are_blamed_on_the_backend_only_once_its_node_is_heard_from(world, news, outcome):
    world.experiment()
    await world.run_until("Measuring")
    world.silent_nodes, world.frames_lost = {"cloudlet"}, 40
    world.wait(15)
    world.shards_work()
    await world.settle()
    if news is not lose_node:
        world.silent_nodes = set()
    world.wait(10)
    await world.settle()
    assert not world.outcomes()
    if news:
        news(world, world.pods("backend")[0])
    world.wait(10)
    await world.settle()
    assert world.outcomes() == [outcome]


@pytest.mark.parametrize("when", ["Measuring", "Complete"])
async def test_no_pod_is_left_on_a_node_that_never_returns(world, when):
    world.experiment(retries=0)
    await world.run_until("Measuring")
    [pod], world.silent_nodes = world.pods("backend"), {"cloudlet"}
    await world.run_until(when)
    lose_node(world, pod)
    await world.run_until("Complete", "Failed")
    assert not world.pods()


async def test_an_emulator_that_reports_its_stop_before_its_pod_does_is_named_by_the_cause(world):
    world.experiment()
    await world.run_until("Measuring")
    [pod] = world.pods("emulator")
    world.report(pod, "interrupted", reason="Interrupted")
    await world.settle()
    evict(world, pod)
    await world.settle()
    assert world.outcomes() == [("disturbed", "PodEvicted")]


async def test_an_injected_sidecar_neither_counts_nor_holds_up_the_end(world):
    world.experiment()
    await world.run_until("Measuring")
    world.shards_work()
    for pod, state in zip(world.pods(), ({"terminated": {"exitCode": 1}}, {"running": {}}), strict=True):
        pod["spec"]["containers"].insert(0, {"name": "proxy", "image": "proxy"})
        pod["status"]["containerStatuses"].insert(0, {"name": "proxy", "state": state})
        pod["status"]["phase"] = "Running"
    await world.settle()
    manifest = world.results().manifests[1, 1]
    assert (manifest.outcome, manifest.backend_failures) == ("completed", [])


def unschedulable(world, pod):
    message = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu. preemption: none"
    pod["status"] = {"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]}


def waiting(reason, message):
    def fault(world, pod):
        world.start(pod)
        state = {"waiting": {"reason": reason, "message": message}}
        pod["status"]["containerStatuses"][0] |= {"ready": False, "state": state}

    return fault


def exits(code, message):
    def fault(world, pod):
        world.start(pod)
        world.end(pod, code, message=message)

    return fault


@pytest.mark.parametrize(
    ("fault", "reason", "words", "is_waited_for"),
    [
        (unschedulable, "Unschedulable", "Insufficient nvidia.com/gpu", True),
        (waiting("ImagePullBackOff", "not found"), "ImageUnavailable", "not found", True),
        (waiting("CreateContainerConfigError", "no secret"), "ContainerConfigError", "no secret", True),
        (waiting("InvalidImageName", "bad name"), "ImageUnavailable", "bad name", False),
        (waiting("ErrImagePull", "no match for platform"), "WrongArchitecture", "node cloudlet", False),
        (exits(255, "exec format error"), "WrongArchitecture", "node cloudlet", False),
        (exits(3, "password: hunter2"), "BackendCrashed", "status 3. To see its last lines", False),
        ((403, 'pods "x" is forbidden: exceeded quota: q'), "QuotaExceeded", "exceeded quota: q", True),
        (
            (403, 'pods "x" is forbidden: failed quota: q: must specify'),
            "QuotaExceeded",
            "must specify",
            False,
        ),
        ((403, 'pods "quota" is forbidden: violates PodSecurity'), "PodSecurityRefused", "violates", False),
        ((422, 'Pod "quota" is invalid: spec.x'), "PodRefused", "spec.x", False),
        ((403, 'pods "x" is forbidden: not yet ready to handle request'), "PodRefused", "not yet", True),
        ((500, "failed calling webhook"), "PodRefused", "webhook", True),
    ],
)
async def test_a_backend_that_cannot_start_is_named_at_once(world, fault, reason, words, is_waited_for):
    world.experiment(backend={**OWN_IMAGE, "startupTimeout": "5m"})
    if isinstance(fault, tuple):
        world.cluster.refusal = lambda pod: fault
    await world.settle()
    for pod in world.pods():
        fault(world, pod)
    await world.settle()
    if is_waited_for:
        world.wait(299)
        await world.settle()
        progressing = world.condition("Progressing")
        assert (progressing["status"], progressing["reason"]) == ("False", reason)
        assert world.cluster.events.count(("Warning", reason)) == 1
        assert not world.outcomes()
        world.wait(2)
        await world.settle()
    assert world.outcomes() == [("failed", reason)]
    status = await world.run_until("Failed")
    assert status["reason"] == reason
    assert words in world.condition("Failed")["message"]
    assert "hunter2" not in str(status)


async def test_a_pool_that_scales_from_zero_is_waited_for(world):
    world.experiment()
    await world.settle()
    [pod] = world.pods()
    unschedulable(world, pod)
    world.wait(500)
    await world.settle()
    world.start(pod)
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)]


@pytest.mark.parametrize("stage", ["StartingBackends", "StartingEmulators"])
async def test_start_up_has_a_deadline(world, stage):
    world.experiment()
    await world.run_until(stage)
    world.wait(1000)
    await world.settle()
    assert world.outcomes() == [("failed", "StartupTimeout")]


async def test_an_emulator_that_fits_no_node_is_named(world):
    world.experiment()
    await world.run_until("StartingEmulators")
    unschedulable(world, world.pods("emulator")[0])
    await world.settle()
    assert world.status()["reason"] == "Unschedulable"


async def test_a_shard_that_failed_would_fail_again(world):
    world.experiment(backend={"endpoint": "ws://cloudlet.example:9099"})
    await world.run_until("StartingEmulators")
    world.kubelets_work()
    [pod] = world.pods()
    world.report(pod, "failed", reason="BackendUnreachable", message="refused")
    world.end(pod, 1)
    assert (await world.run_until("Failed"))["reason"] == "BackendUnreachable"


async def test_a_shaper_that_fails_on_its_node_names_it(world):
    world.references(link={"delay": "5ms"})
    world.experiment()
    await world.run_until("StartingEmulators")
    world.kubelets_work()
    [shaper] = world.pods("emulator")[0]["status"]["initContainerStatuses"]
    shaper["lastState"] = {"terminated": {"exitCode": 1, "message": "no sch_netem"}}
    status = await world.run_until("Failed")
    assert "node client exited with status 1: no sch_netem" in status["message"]


@pytest.mark.parametrize(("ago", "outcomes"), [(5, [("disturbed", "ShaperFailed")]), (0, [])])
async def test_a_shaper_that_restarted_during_the_run_is_noticed_even_after_it(world, ago, outcomes):
    world.references(link={"delay": "5ms"})
    world.experiment()
    await world.run_until("Measuring")
    world.wait(10)
    world.shards_work()
    [shaper] = world.pods("emulator")[0]["status"]["initContainerStatuses"]
    shaper["lastState"] = {"terminated": {"exitCode": 137, "finishedAt": timestamp(world.now - ago)}}
    await world.run_until("Complete")
    assert world.outcomes()[:-1] == outcomes


async def test_a_template_of_the_wrong_shape_fails_with_a_message(world):
    world.experiment(
        backend={**OWN_IMAGE, "template": {**OWN_IMAGE["template"], "metadata": {"labels": "x"}}}
    )
    assert "labels must be a mapping" in (await world.run_until("Failed"))["message"]


async def test_a_store_that_comes_back_costs_nothing(world):
    world.experiment()
    await world.run_until("Measuring")
    world.store.error = StoreUnavailable("the store is unavailable")
    await world.settle()
    assert world.condition("StoreAvailable")["status"] == "False"
    assert world.condition("Ready", "trace", "TraceSet")["status"] == "True"
    world.store.error = None
    await world.run_until("Complete")
    assert world.outcomes() == [("completed", None)]
    assert not world.condition("StoreAvailable")


async def test_a_full_store_ends_the_experiment_and_is_told_later(world):
    world.experiment()
    await world.run_until("Measuring")
    world.store.write_error = StoreRefusal("StoreFull", "the volume is full")
    await world.run_until("StoreFull")
    world.wait(901)
    await world.settle()
    world.kubelets_work()
    assert world.condition("Failed")["reason"] == "StoreFull"
    assert not world.pods()
    world.store.write_error = None
    await world.settle()
    assert world.results().ending.reason == "StoreFull"


@pytest.mark.parametrize(
    ("stage", "error"),
    [
        ("Analysing", "verdict_error"),
        ("Summarising", "summary_error"),
        ("Analysing", None),
        ("Summarising", None),
    ],
)
async def test_analysis_that_fails_or_hangs_is_no_success(world, stage, error):
    world.experiment()
    await world.run_until(stage)
    if error:
        setattr(world.results(), error, "out of memory")
    for _ in range(2):
        world.wait(3601)
        await world.settle()
    assert (world.status()["phase"], world.status()["reason"]) == ("Failed", "AnalysisFailed")


async def test_damaged_results_do_not_block_the_queue_for_ever(world):
    async def damaged(key):
        return Setup.from_yaml(b"{")

    world.experiment()
    await world.run_until("Measuring")
    world.store.frozen = damaged
    world.restart_operator()
    await world.settle()
    world.wait(901)
    await world.settle()
    assert world.condition("Failed")["reason"] == "ResultsUnreadable"


async def test_deleted_results_are_not_begun_again(world):
    world.experiment()
    await world.run_until("Measuring")
    world.store.results.clear()
    await world.settle()
    assert world.condition("Failed")["reason"] == "ResultsLost"
    assert not world.store.results
