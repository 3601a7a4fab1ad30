"""What can only be found out by trying it in the cluster. Each trial removes what it made."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cloudletbench.errors import RunError
from cloudletbench.resources.base import API_VERSION, GROUP, NodeChoice
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.doctor.findings import Answer
from cloudletbench_operator.names import COMPONENT, Owner
from cloudletbench_operator.pods.emulator import SHAPER, shaping_check_pod
from cloudletbench_operator.settings import Images, Object, Settings

OPERATOR_SECONDS = 30.0
POD_SECONDS = 90.0
_POLL_SECONDS = 0.3
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_UNKNOWN_IMAGES = Images(emulator="cloudletbench-emulator", backend="", vision="")


def try_operator(kubectl: Kubectl, home: str) -> Answer:
    """A UserPopulation starts nothing, and the operator gives it a status."""
    population = {"apiVersion": API_VERSION, "kind": "UserPopulation", "spec": {"users": 1}}
    with _created(kubectl, f"userpopulations.{GROUP}", population) as read:
        if _watch(read, lambda seen: "status" in seen, OPERATOR_SECONDS).get("status"):
            return Answer(True, "it answered a trial UserPopulation")
    return Answer(
        False,
        f"it did not answer a trial UserPopulation within {OPERATOR_SECONDS:g} s",
        look_at_pod("operator", home),
    )


def look_at_pod(component: str, home: str) -> str:
    return f"An administrator sees why with: kubectl describe pods -n {home} -l {COMPONENT}={component}"


def try_admission(kubectl: Kubectl) -> Answer:
    """By a dry run, since a cluster's default level shows in no label."""
    try:
        pod = _named(_shaper_pod(kubectl, _UNKNOWN_IMAGES))
        kubectl.run("create", "--dry-run=server", "--filename=-", stdin=json.dumps(pod))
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
    with _created(kubectl, "pods", _shaper_pod(kubectl, images)) as read:
        pod = _watch(read, lambda seen: "terminated" in _state(seen) or _lacks_image(seen), POD_SECONDS)
    node, ending = pod["spec"].get("nodeName"), _state(pod).get("terminated", {})
    if ending.get("exitCode") == 0:
        return Answer(True, f"it works on node {node}; other nodes were not tried")
    # The check's own refusals name the node. Any other end, such as a crash, says nothing of netem.
    if (message := ending.get("message", "").strip()).startswith(f"on node {node}, "):
        return Answer(False, message, "Links are modelled instead. docs/links.md lists what a node needs.")
    cause: Object = (
        ending or _state(pod).get("waiting") or next(iter(pod["status"].get("conditions", ())), {})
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


def _lacks_image(pod: Object) -> bool:
    return _state(pod).get("waiting", {}).get("reason") in _NO_IMAGE


def _named(resource: Object) -> Object:
    name = f"cloudletbench-doctor-{secrets.token_hex(4)}"
    return resource | {"metadata": {**resource.get("metadata", {}), "name": name}}


@contextmanager
def _created(kubectl: Kubectl, kind: str, resource: Object) -> Iterator[Callable[[], Object]]:
    """Gives a function that reads it."""
    named = _named(resource)
    name, text = named["metadata"]["name"], json.dumps(named)
    # Asked first, so that a refusal is not followed by a refused deletion that would hide it.
    kubectl.run("create", "--dry-run=server", "--filename=-", stdin=text)
    try:
        kubectl.run("create", "--filename=-", stdin=text)
        yield lambda: json.loads(kubectl.run("get", kind, name, "--output=json"))
    finally:
        kubectl.run("delete", kind, name, "--ignore-not-found", "--wait=false")


def _watch(read: Callable[[], Object], is_settled: Callable[[Object], bool], seconds: float) -> Object:
    """The last that was seen."""
    deadline = time.monotonic() + seconds
    while not is_settled(seen := read()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return seen
