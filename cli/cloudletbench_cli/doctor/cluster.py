"""The checks of a cluster, as far as the user's rights let them see."""

import json
import re
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import cloudletbench
from cloudletbench.errors import RunError
from cloudletbench.limits import format_size
from cloudletbench.resources.base import API_VERSION, GROUP, NodeChoice
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_cli.cluster.installation import find_settings
from cloudletbench_cli.cluster.kubectl import Kubectl, ignoring
from cloudletbench_cli.cluster.results import list_results
from cloudletbench_cli.cluster.tunnel import open_store
from cloudletbench_cli.doctor.findings import Answer, Finding, examine
from cloudletbench_cli.doctor.machine import kubectl_installed
from cloudletbench_cli.interrupts import polling
from cloudletbench_operator.names import COMPONENT, Owner
from cloudletbench_operator.pods.emulator import SHAPER, shaping_check_pod
from cloudletbench_operator.settings import Images, Object, Settings

_OLDEST_KUBERNETES = (1, 30)
_OURS = "app.kubernetes.io/name=cloudletbench"
_STORE_SECONDS = 5.0
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_GPU_RESOURCE = re.compile(r"/(gpu|mig-|i915$|xe$)")
_INSTALL = "Install the Helm chart, as in docs/reference/cluster.md."


def examine_cluster(namespace: str | None, context: str | None) -> list[Finding]:
    program = examine("kubectl", kubectl_installed, required=True)
    if program.blocks:
        return [program]
    cluster = _Cluster(Kubectl.choose(namespace, context))
    server = examine("kubernetes", cluster.kubernetes, required=True)
    if server.answer.ok is not True:
        return [program, server]
    chart = examine("chart", cluster.chart, required=True)
    access = examine("access", cluster.access, required=True)

    def after(earlier: Finding, check: Callable[[], Answer]) -> Callable[[], Answer]:
        blocked = Answer(None, f"it depends on {earlier.name}", f"See {earlier.name} first.")
        return check if earlier.answer.ok else lambda: blocked

    admission = examine("podSecurity", after(access, lambda: try_admission(cluster.kubectl)))
    netem = after(chart, after(admission, lambda: try_netem(cluster.kubectl, cluster.settings.images)))
    return [
        program,
        server,
        chart,
        examine("version", after(chart, cluster.version)),
        access,
        examine("operator", after(chart, after(access, cluster.operator)), required=True),
        examine("store", after(chart, after(access, cluster.store)), required=True),
        examine("storage", after(chart, cluster.volume) if not chart.blocks else cluster.default_class),
        admission,
        examine("netem", _netem_refused if admission.answer.ok is False else netem),
        examine("gpu", cluster.gpus),
        examine("prometheus", after(chart, cluster.prometheus)),
    ]


def _netem_refused() -> Answer:
    return Answer(False, "Pod Security refuses its sidecar", "Links are modelled instead. See podSecurity.")


class _Cluster:
    def __init__(self, kubectl: Kubectl) -> None:
        self.kubectl = kubectl
        self.settings: Settings
        """Once `chart` has found them."""

    def kubernetes(self) -> Answer:
        try:
            version = json.loads(self.kubectl.run("get", "--raw=/version"))["gitVersion"]
        except RunError as error:
            return Answer(False, str(error), "Check the kubeconfig, or choose another with --context.")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_KUBERNETES:
            return Answer(False, version, "Upgrade it to {}.{} or later.".format(*_OLDEST_KUBERNETES))
        return Answer(True, version)

    def chart(self) -> Answer:
        if (settings := find_settings(self.kubectl)) is None:
            return Answer(False, "it is not installed", _INSTALL)
        self.settings = settings
        if not self.kubectl.serves(GROUP):
            return Answer(False, "its CRDs are not installed", "Run: kubectl apply --server-side -f crds/")
        return Answer(True, f"installed in namespace {self._home.namespace}")

    def version(self) -> Answer:
        theirs = self.settings.release.version
        if theirs == cloudletbench.__version__:
            return Answer(True, f"the chart and this command are both {theirs}")
        detail = f"the chart is {theirs}, and this command {cloudletbench.__version__}"
        return Answer(False, detail, "Upgrade the older one, which may not know the other's fields.")

    def access(self) -> Answer:
        namespace = self.kubectl.namespace
        wanted = {"group": GROUP, "resource": "experiments", "verb": "create", "namespace": namespace}
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": wanted},
        }
        answer = json.loads(self.kubectl.create(review, "--validate=false", "--output=json"))
        if not answer["status"]["allowed"]:
            remedy = (
                "Choose another with -n, or ask for the edit role, which the chart extends to Experiments."
            )
            return Answer(False, f"you may not create Experiments in namespace {namespace}", remedy)
        if self._lacks_namespace():
            remedy = f"Run: kubectl create namespace {namespace}"
            return Answer(False, f"there is no namespace {namespace}", remedy)
        return Answer(True, f"you may create Experiments in namespace {namespace}")

    def operator(self) -> Answer:
        """A UserPopulation starts nothing, and the operator gives it a status."""
        population = {"apiVersion": API_VERSION, "kind": "UserPopulation", "spec": {"users": 1}}
        kind = f"userpopulations.{GROUP}"
        if _trial(self.kubectl, kind, population, lambda seen: "status" in seen, OPERATOR_SECONDS).get(
            "status"
        ):
            return Answer(True, "it answered a trial UserPopulation")
        detail = f"it did not answer a trial UserPopulation within {OPERATOR_SECONDS:g} s"
        return Answer(False, detail, self._look_at_pod("operator"))

    def store(self) -> Answer:
        try:
            with open_store(self.kubectl, retry_for=_STORE_SECONDS) as store:
                kept = list_results(store, self.kubectl.namespace)
        except StoreUnavailable as error:
            return Answer(False, str(error), self._look_at_pod("store"))
        size = format_size(sum(experiment.size_bytes for experiment in kept))
        return Answer(True, f"it answers, and keeps {size} of results for this namespace")

    def volume(self) -> Answer:
        volumes = [
            volume
            for store in _items(self._home, "deployments", "--selector", f"{_OURS},{COMPONENT}=store")
            for volume in store["spec"]["template"]["spec"]["volumes"]
        ]
        names = [v["persistentVolumeClaim"]["claimName"] for v in volumes if "persistentVolumeClaim" in v]
        if not names:
            return Answer(
                None, "the store has no claim, so it uses a bucket", "If store says yes, that works."
            )
        status = (self._home.get("persistentvolumeclaim", names[0]) or {}).get("status", {})
        if status.get("phase") == "Bound":
            return Answer(True, f"the store's claim {names[0]} is bound, to {status['capacity']['storage']}")
        detail = f"the store's claim {names[0]} is {status.get('phase', 'missing')}"
        return Answer(False, detail, "Set the chart's store.persistence.storageClass or .existingClaim.")

    def default_class(self) -> Answer:
        for found in _items(self.kubectl, "storageclasses"):
            if found["metadata"].get("annotations", {}).get(_DEFAULT_CLASS) == "true":
                return Answer(True, f"the default StorageClass is {found['metadata']['name']}")
        remedy = "When you install, set store.persistence.storageClass or .existingClaim."
        return Answer(False, "there is no default StorageClass", remedy)

    def gpus(self) -> Answer:
        counts: Counter[str] = Counter()
        for node in _items(self.kubectl, "nodes"):
            offered = node["status"].get("allocatable", {}).items()
            counts.update({name: int(n) for name, n in offered if _GPU_RESOURCE.search(name) and n.isdigit()})
        if +counts:
            offers = ", ".join(f"{count} {name}" for name, count in sorted((+counts).items()))
            return Answer(True, f"the nodes offer {offers}")
        remedy = "backend.gpu needs a device plug-in, such as NVIDIA's, or a pool that scales up from zero."
        return Answer(False, "no node offers one", remedy)

    def prometheus(self) -> Answer:
        for server in _items(self._home, "deployments", "--selector", f"{_OURS},{COMPONENT}=prometheus"):
            home, name = self._home.namespace, server["metadata"]["name"]
            if not server["status"].get("readyReplicas"):
                return Answer(False, "the chart's own is not ready", self._look_at_pod("prometheus"))
            return Answer(True, f"the chart's own is ready, as service/{name} in namespace {home}")
        if not self.kubectl.serves("monitoring.coreos.com"):
            remedy = "It is only for watching runs. To have one, set monitoring.prometheus.enabled=true."
            return Answer(False, "neither the chart's own nor the Prometheus Operator is installed", remedy)
        if _items(self._home, "podmonitors.monitoring.coreos.com", "--selector", _OURS):
            remedy = "Look for the job cloudletbench among its targets. The PodMonitor's labels must suit it."
            return Answer(None, "the chart's PodMonitor is there, but a Prometheus may ignore it", remedy)
        remedy = "Set monitoring.podMonitor.enabled=true, as in docs/reference/monitoring.md."
        return Answer(False, "the Prometheus Operator is there, but the chart's PodMonitor is not", remedy)

    @property
    def _home(self) -> Kubectl:
        return replace(self.kubectl, namespace=self.settings.release.namespace)

    def _look_at_pod(self, component: str) -> str:
        command = f"kubectl describe pods -n {self._home.namespace} -l {COMPONENT}={component}"
        return f"An administrator sees why with: {command}"

    def _lacks_namespace(self) -> bool:
        with ignoring("Forbidden"):
            return self.kubectl.get("namespace", self.kubectl.namespace) is None
        return False  # A role that is this narrow is bound in the namespace, which then exists.


def _items(kubectl: Kubectl, *arguments: str) -> list[Object]:
    return list(json.loads(kubectl.run("get", *arguments, "--output=json"))["items"])


OPERATOR_SECONDS = 30.0
POD_SECONDS = 90.0
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_UNKNOWN_IMAGES = Images(emulator="cloudletbench-emulator", backend="", vision="")


def try_admission(kubectl: Kubectl) -> Answer:
    """By a dry run, since a cluster's default level shows in no label."""
    try:
        kubectl.create(_named(_shaper_pod(kubectl, _UNKNOWN_IMAGES)), "--dry-run=server")
    except RunError as refusal:
        if "violates PodSecurity" not in str(refusal):
            raise
        level = str(refusal).partition('violates PodSecurity "')[2].partition(":")[0]
        label = "pod-security.kubernetes.io/enforce=privileged --overwrite"
        return Answer(
            False,
            f"the level {level} refuses netem's sidecar, which needs NET_ADMIN; other pods pass every level",
            f"To allow it, an administrator runs: kubectl label namespace {kubectl.namespace} {label}",
        )
    return Answer(True, "netem's sidecar, which needs NET_ADMIN, is admitted")


def try_netem(kubectl: Kubectl, images: Images) -> Answer:
    """With the pod that the operator would use, on one node."""
    pod = _trial(kubectl, "pods", _shaper_pod(kubectl, images), _is_settled, POD_SECONDS)
    node, terminated = pod["spec"].get("nodeName"), _state(pod).get("terminated", {})
    if terminated.get("exitCode") == 0:
        return Answer(True, f"it works on node {node}; other nodes were not tried")
    # The check's own refusals name the node. Any other end, such as a crash, says nothing of netem.
    if (message := terminated.get("message", "").strip()).startswith(f"on node {node}, "):
        return Answer(
            False, message, "Links are modelled instead. docs/reference/links.md lists what a node needs."
        )
    cause: Object = (
        terminated or _state(pod).get("waiting") or next(iter(pod["status"].get("conditions", ())), {})
    )
    why = ": ".join(cause[key].strip() for key in ("reason", "message") if cause.get(key))
    return Answer(
        None,
        f"a trial pod did not finish ({why or f'no end within {POD_SECONDS:g} s'})",
        f"Emulators use the same image, {images.emulator}: see that the nodes can pull and run it.",
    )


def _shaper_pod(kubectl: Kubectl, images: Images) -> Object:
    owner = Owner("Experiment", kubectl.namespace, "doctor", "")
    pod = shaping_check_pod(owner, NodeChoice(), Settings(store_url="", images=images))
    # It has no owner, so the operator must not take it for one of its own.
    labels = {key: value for key, value in pod["metadata"]["labels"].items() if key not in owner.labels("")}
    return pod | {"metadata": {"labels": labels, "annotations": pod["metadata"]["annotations"]}}


def _state(pod: Object) -> Object:
    statuses = pod["status"].get("containerStatuses", ())
    return next((s["state"] for s in statuses if s["name"] == SHAPER), {})


def _is_settled(pod: Object) -> bool:
    return "terminated" in _state(pod) or _state(pod).get("waiting", {}).get("reason") in _NO_IMAGE


def _named(resource: Object) -> Object:
    name = f"cloudletbench-doctor-{secrets.token_hex(4)}"
    return resource | {"metadata": {**resource.get("metadata", {}), "name": name}}


def _trial(
    kubectl: Kubectl, kind: str, resource: Object, is_settled: Callable[[Object], bool], seconds: float
) -> Object:
    """Creates it, watches it and removes it. Returns the last that was seen."""
    named = _named(resource)
    name = named["metadata"]["name"]
    # Asked first, so that a refusal is not followed by a refused deletion that would hide it.
    kubectl.create(named, "--dry-run=server")
    try:
        kubectl.create(named)
        for _ in polling(seconds, interval=0.3):
            seen: Object = json.loads(kubectl.run("get", kind, name, "--output=json"))
            if is_settled(seen):
                break
        return seen
    finally:
        kubectl.run("delete", kind, name, "--ignore-not-found", "--wait=false")
