"""The pods that the operator builds."""

import copy
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudletbench_operator.names import Owner, label_value
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile.diagnosis import start_obstacle
from tests.operator.world import World

GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
TEMPLATE = {
    "metadata": {
        "name": "mine",
        "namespace": "kube-system",
        "labels": {"team": "vision", "cloudletbench.dev/owner-uid": "another"},
    },
    "spec": {
        "futureField": {"x": 1},
        "restartPolicy": "Always",
        "nodeSelector": {"disk": "ssd"},
        "imagePullSecrets": [{"name": "from-template"}],
        "containers": [
            {"name": "server", "image": "mine", "resources": {"limits": {"memory": "1Gi"}}},
            {"name": "helper", "image": "helper"},
        ],
    },
}


async def started(world, backend=None, **spec):
    world.experiment(backend=backend, **spec)
    await world.run_until("Measuring")


async def test_a_template_passes_through_with_the_pools_settings_on_top(world):
    settings = {
        "nodeSelector": {"site": "far"},
        "tolerations": [{"key": "sku"}],
        "affinity": {"nodeAffinity": {}},
        "runtimeClassName": "nvidia",
        "gpu": {"count": 2, "resource": "nvidia.com/mig-1g.5gb"},
        "imagePullSecrets": [{"name": "from-backend"}, {"name": "from-chart"}],
    }
    await started(world, {"template": copy.deepcopy(TEMPLATE), "port": 7000, **settings})
    [pod] = world.pods("backend")
    spec, (server, helper) = pod["spec"], pod["spec"]["containers"]
    assert spec["futureField"] == {"x": 1}
    assert spec["nodeSelector"] == {"disk": "ssd", "site": "far"}
    assert (spec["runtimeClassName"], spec["affinity"]) == ("nvidia", {"nodeAffinity": {}})
    assert [t["key"] for t in spec["tolerations"]] == ["sku", "nvidia.com/mig-1g.5gb", "nvidia.com/gpu"]
    assert [s["name"] for s in spec["imagePullSecrets"]] == ["from-template", "from-backend", "from-chart"]
    assert server["resources"]["limits"] == {"memory": "1Gi", "nvidia.com/mig-1g.5gb": 2}
    assert server["startupProbe"]["tcpSocket"] == {"port": 7000}
    assert helper == {"name": "helper", "image": "helper"}
    assert spec["restartPolicy"] == "Never"
    [instance] = world.results().assignments[1, 1].instances
    assert (instance.url[-5:], instance.metrics_url) == (":7000", None)


async def test_a_template_stays_in_its_namespace_and_with_its_owner(world):
    await started(world, {"template": TEMPLATE, "port": 7000})
    metadata, uid = world.pods("backend")[0]["metadata"], world.resource()["metadata"]["uid"]
    assert metadata["namespace"] == "lab"
    assert metadata["labels"]["team"] == "vision"
    assert metadata["labels"]["cloudletbench.dev/owner-uid"] == metadata["ownerReferences"][0]["uid"] == uid


async def test_one_pools_gpu_does_not_leak_into_another(world):
    world.references(groups=[{"name": "a", "pool": "gpu"}, {"name": "b", "pool": "cpu"}])
    await started(world, {"pools": [{"name": "gpu", "gpu": {}}, {"name": "cpu"}]})
    gpu, cpu = world.pods("backend")
    assert gpu["spec"]["tolerations"] == [GPU_TOLERATION]
    assert gpu["metadata"]["labels"]["cloudletbench.dev/pool"] == "gpu"
    assert "nvidia" not in str(cpu["spec"])


async def test_every_pod_is_restricted_labelled_and_has_the_charts_pull_secrets(world):
    world.apply("TraceSet", "other", {"rendered": {}})
    await started(world, {"competingLoad": {}})
    pods = [*world.pods(), world.cluster.all("Job")[0]["spec"]["template"]]
    components = [pod["metadata"]["labels"]["app.kubernetes.io/component"] for pod in pods]
    assert components == ["backend", "load", "emulator", "ingest"]
    for pod, component in zip(pods, components, strict=True):
        spec, [container] = pod["spec"], pod["spec"]["containers"]
        assert spec["imagePullSecrets"] == [{"name": "from-chart"}]
        assert spec["securityContext"]["runAsNonRoot"]
        assert not spec["automountServiceAccountToken"]
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert pod["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
        assert pod["metadata"]["labels"]["istio.io/dataplane-mode"] == "none"
        assert ("serviceAccountToken" in str(spec)) == (component in ("emulator", "ingest"))
        has_metrics = {"name": "metrics", "containerPort": 9464} in container.get("ports", ())
        assert has_metrics == (component in ("backend", "emulator"))


async def test_the_cluster_may_assign_user_ids():
    world = World(run_as_user=None)
    world.references()
    await started(world)
    assert "runAsUser" not in str(world.pods())


async def test_only_the_shaper_gets_net_admin(world):
    world.references(link={"delay": "5ms"})
    await started(world)
    spec = world.pods("emulator")[0]["spec"]
    [shaper] = spec["initContainers"]
    assert shaper["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": ["NET_ADMIN"]}
    assert shaper["restartPolicy"] == "Always"
    assert "NET_ADMIN" not in str([spec["containers"], world.pods("backend")])


async def test_emulators_are_pinned_by_group_and_keep_off_the_backends(world):
    theirs = {"weight": 1, "podAffinityTerm": {"topologyKey": "zone"}}
    pinned = {"name": "pi", "nodeSelector": {"kind": "pi"}, "usersPerNode": 1}
    affinity = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [theirs]}}
    world.references(users=4, groups=[pinned, {"name": "rest", "affinity": affinity}])
    await started(world)

    specs = [pod["spec"] for pod in world.pods("emulator")]
    assert [spec.get("nodeSelector") for spec in specs] == [{"kind": "pi"}, {"kind": "pi"}, None]
    rules = [spec["affinity"]["podAntiAffinity"] for spec in specs]
    assert ["requiredDuringSchedulingIgnoredDuringExecution" in rule for rule in rules] == [True, True, False]
    kept, backend, emulator = rules[2]["preferredDuringSchedulingIgnoredDuringExecution"]
    assert kept == theirs
    assert "backend" in backend["podAffinityTerm"]["labelSelector"]["matchLabels"].values()
    assert backend["weight"] > emulator["weight"]


async def test_emulators_wait_until_the_backends_have_nodes(world):
    world.experiment()
    await world.settle()
    assert world.pods() == world.pods("backend") != []


async def test_one_best_effort_load_for_each_node_of_the_pool(world):
    await started(world, {"replicas": 2, "competingLoad": {"workers": 3}})
    [load] = world.pods("load")
    assert "resources" not in load["spec"]["containers"][0]
    assert "'values': ['cloudlet']" in str(load["spec"]["affinity"])


def test_an_ipv6_address_is_bracketed():
    assert Pod({"status": {"podIP": "fd00::7"}}).host == "[fd00::7]"


NAMES = st.from_regex(r"[a-z0-9]{1,70}([-.][a-z0-9]{1,40}){0,4}", fullmatch=True)


@given(NAMES, NAMES)
def test_any_name_gives_valid_and_distinct_children(name, pool):
    roles = [f"r1-backend-{pool}-{number}" for number in (1, 2)]
    children = {Owner("Experiment", "lab", name, uid).child_name(role) for uid in "ab" for role in roles}
    assert len(children) == 4
    for child in children:
        assert re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", child)
    assert re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?", label_value(name))


@pytest.mark.parametrize("name", ["study", "x" * 63])
def test_a_name_that_fits_a_label_is_kept(name):
    assert label_value(name) == name


async def test_a_tap_is_a_sidecar_that_users_and_the_startup_probe_reach(world):
    template = {
        "spec": {"containers": [{"image": "lego"}], "initContainers": [{"name": "theirs", "image": "x"}]}
    }
    settings = {"protocol": {"legacyGabriel": {}}, "instances": "perUser", "tap": True}
    await started(world, {"template": template, "port": 15900, **settings})
    spec = world.pods("backend")[0]["spec"]
    theirs, tap = spec["initContainers"]
    assert (theirs["name"], tap["restartPolicy"]) == ("theirs", "Always")
    assert " ".join(tap["args"][2:]) == "--wire legacyGabriel --ports 15901 15902 --to 15900 9111"
    assert tap["securityContext"]["runAsNonRoot"]
    assert spec["containers"][0]["startupProbe"]["tcpSocket"] == {"port": 15901}
    url = world.results().assignments[1, 1].instances[0].url
    assert (url[:6], url.rpartition(":")[2]) == ("tcp://", "15901?results=15902")


async def test_a_run_whose_tap_ends_is_tried_again(world):
    world.experiment(backend={"template": copy.deepcopy(TEMPLATE), "port": 7000, "tap": True})
    await world.run_until("Measuring")
    ended = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": "2999-01-01T00:00:00Z"}
    status = {"name": "cloudletbench-tap", "lastState": {"terminated": ended}}
    world.pods("backend")[0]["status"]["initContainerStatuses"] = [status]
    await world.run_until("Complete")
    assert world.outcomes() == [("disturbed", "TapFailed"), ("completed", None)]


async def test_only_emulators_are_given_the_secrets(world):
    source = {"secretKeyRef": {"name": "my-api", "key": "token"}}
    protocol = {"http": {"headers": [{"name": "Authorization", "valueFrom": source}]}}
    await started(world, {"template": copy.deepcopy(TEMPLATE), "port": 7000, "protocol": protocol})
    variable = {"name": "CLOUDLETBENCH_SECRET_MY_API_TOKEN", "valueFrom": source}
    assert variable in world.pods("emulator")[0]["spec"]["containers"][0]["env"]
    assert "my-api" not in str(world.pods("backend"))


async def test_a_custom_models_image_runs_the_users_and_never_the_privileged_shaper(world):
    world.references(link={"delay": "5ms"}, model={"custom": {"import": "mine:Model", "image": "mine:1"}})
    world.experiment()
    await world.run_until("Measuring")
    spec = world.pods("emulator")[0]["spec"]
    assert spec["containers"][0]["image"] == "mine:1" != spec["initContainers"][0]["image"]


@pytest.mark.parametrize(("name", "is_told"), [("vision", True), ("backend", False)])
def test_a_missing_vision_image_says_how_to_add_it(name, is_told):
    state = {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}
    container = {"name": "main", "image": f"localhost/cloudletbench-{name}:0.1.0", "state": state}
    pod = Pod({"metadata": {"name": "p"}, "spec": {}, "status": {"containerStatuses": [container]}})

    assert ("make load-images IMAGES=vision" in start_obstacle(pod).cause.message) == is_told
