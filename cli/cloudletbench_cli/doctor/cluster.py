"""The checks of a cluster, as far as the user's rights let them see."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import cloudletbench
from cloudletbench.errors import RunError
from cloudletbench.limits import format_size
from cloudletbench.resources.base import GROUP
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_cli.cluster.installation import find_settings
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.results import list_results
from cloudletbench_cli.cluster.tunnel import open_store
from cloudletbench_cli.doctor import trials
from cloudletbench_cli.doctor.findings import Answer, Finding, examine
from cloudletbench_cli.doctor.machine import kubectl_installed
from cloudletbench_operator.names import COMPONENT
from cloudletbench_operator.settings import Object, Settings

_OLDEST_KUBERNETES = (1, 30)
_OURS = "app.kubernetes.io/name=cloudletbench"
_STORE_SECONDS = 5.0
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_GPU_RESOURCE = re.compile(r"/(gpu|mig-|i915$|xe$)")
_INSTALL = "Install the Helm chart, as in docs/cluster.md."


def examine_cluster(namespace: str | None, context: str | None) -> list[Finding]:
    program = examine("kubectl", kubectl_installed, required=True)
    if program.blocks:
        return [program]
    cluster = _Cluster(Kubectl.choose(namespace, context))
    server = _examine("kubernetes", cluster.kubernetes, required=True)
    if server.answer.ok is not True:
        return [program, server]
    chart = _examine("chart", cluster.chart, required=True)
    access = _examine("access", cluster.access, required=True)

    def after(earlier: Finding, check: Callable[[], Answer]) -> Callable[[], Answer]:
        blocked = Answer(None, f"it depends on {earlier.name}", f"See {earlier.name} first.")
        return check if earlier.answer.ok else lambda: blocked

    admission = _examine("podSecurity", after(access, lambda: trials.try_admission(cluster.kubectl)))
    netem = after(chart, after(admission, cluster.netem))
    return [
        program,
        server,
        chart,
        _examine("version", after(chart, cluster.version)),
        access,
        _examine("operator", after(chart, after(access, cluster.operator)), required=True),
        _examine("store", after(chart, after(access, cluster.store)), required=True),
        _examine("storage", after(chart, cluster.volume) if not chart.blocks else cluster.default_class),
        admission,
        _examine("netem", _netem_refused if admission.answer.ok is False else netem),
        _examine("gpu", cluster.gpus),
        _examine("prometheus", after(chart, cluster.prometheus)),
    ]


def _examine(name: str, check: Callable[[], Answer], *, required: bool = False) -> Finding:
    def within_rights() -> Answer:
        try:
            return check()
        except RunError as error:
            if not (denied := re.search(r'cannot (\w+) resource "([^"]+)"', str(error))):
                raise
            return Answer(None, f"you may not {denied[1]} {denied[2]}", "An administrator's run can tell.")

    return examine(name, within_rights, required=required)


def _netem_refused() -> Answer:
    return Answer(False, "Pod Security refuses its sidecar", "Links are modelled instead. See podSecurity.")


class _Cluster:
    def __init__(self, kubectl: Kubectl) -> None:
        self.kubectl = kubectl
        self._settings: Settings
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
        self._settings = settings
        if not self.kubectl.serves(GROUP):
            return Answer(False, "its CRDs are not installed", "Run: kubectl apply --server-side -f crds/")
        return Answer(True, f"installed in namespace {self._home.namespace}")

    def version(self) -> Answer:
        theirs = self._settings.release.version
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
        options = ("--filename=-", "--validate=false", "--output=json")
        if not json.loads(self.kubectl.run("create", *options, stdin=json.dumps(review)))["status"][
            "allowed"
        ]:
            remedy = (
                "Choose another with -n, or ask for the edit role, which the chart extends to Experiments."
            )
            return Answer(False, f"you may not create Experiments in namespace {namespace}", remedy)
        if self._lacks_namespace():
            remedy = f"Run: kubectl create namespace {namespace}"
            return Answer(False, f"there is no namespace {namespace}", remedy)
        return Answer(True, f"you may create Experiments in namespace {namespace}")

    def operator(self) -> Answer:
        return trials.try_operator(self.kubectl, self._home.namespace)

    def store(self) -> Answer:
        remedy = trials.look_at_pod("store", self._home.namespace)
        try:
            with open_store(self.kubectl, retry_for=_STORE_SECONDS) as store:
                kept = list_results(store, self.kubectl.namespace)
        except StoreUnavailable as error:
            return Answer(False, str(error), remedy)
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

    def netem(self) -> Answer:
        return trials.try_netem(self.kubectl, self._settings.images)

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
                return Answer(False, "the chart's own is not ready", trials.look_at_pod("prometheus", home))
            return Answer(True, f"the chart's own is ready, as service/{name} in namespace {home}")
        if not self.kubectl.serves("monitoring.coreos.com"):
            remedy = "It is only for watching runs. To have one, set monitoring.prometheus.enabled=true."
            return Answer(False, "neither the chart's own nor the Prometheus Operator is installed", remedy)
        if _items(self._home, "podmonitors.monitoring.coreos.com", "--selector", _OURS):
            remedy = "Look for the job cloudletbench among its targets. The PodMonitor's labels must suit it."
            return Answer(None, "the chart's PodMonitor is there, but a Prometheus may ignore it", remedy)
        remedy = "Set monitoring.podMonitor.enabled=true, as in docs/monitoring.md."
        return Answer(False, "the Prometheus Operator is there, but the chart's PodMonitor is not", remedy)

    @property
    def _home(self) -> Kubectl:
        return replace(self.kubectl, namespace=self._settings.release.namespace)

    def _lacks_namespace(self) -> bool:
        try:
            return self.kubectl.get("namespace", self.kubectl.namespace) is None
        except RunError as error:
            if "(Forbidden)" not in str(error):
                raise
            return False  # A role that is this narrow is bound in the namespace, which then exists.


def _items(kubectl: Kubectl, *arguments: str) -> list[Object]:
    return list(json.loads(kubectl.run("get", *arguments, "--output=json"))["items"])
