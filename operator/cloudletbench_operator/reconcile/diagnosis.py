"""Names why a pod does not start, or what took it away."""

from collections.abc import Mapping

from cloudletbench.plan.policy import Obstacle
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.results.attempt import unix_time
from cloudletbench_operator import names
from cloudletbench_operator.pods.view import FOREIGN_PROGRAM, Pod, Termination
from cloudletbench_operator.reconcile.decision import Refusal
from cloudletbench_operator.settings import Object

_WAITING = {
    "ErrImagePull": Reason.IMAGE_UNAVAILABLE,
    "ImagePullBackOff": Reason.IMAGE_UNAVAILABLE,
    "ImageInspectError": Reason.IMAGE_UNAVAILABLE,
    "RegistryUnavailable": Reason.IMAGE_UNAVAILABLE,
    "InvalidImageName": Reason.IMAGE_UNAVAILABLE,
    "ErrImageNeverPull": Reason.IMAGE_UNAVAILABLE,
    "CreateContainerConfigError": Reason.CONTAINER_CONFIG_ERROR,
    "CreateContainerError": Reason.CONTAINER_CONFIG_ERROR,
}
_NEVER_PULLED = ("InvalidImageName", "ErrImageNeverPull")
_ADD_VISION = (
    "if the vision image was left out, run make load-images IMAGES=vision for kind, "
    "or else make push-images IMAGES=vision with your REGISTRY"
)
_TRANSIENT_REFUSALS = (
    "exceeded quota",
    # A new namespace lacks its quota's usage and its ServiceAccount for a moment.
    "status unknown for quota",
    "error looking up service account",
    # The API server has just started.
    "not yet ready to handle request",
    # A namespace that is being deleted loses its pods first, and then the Experiment.
    "because it is being terminated",
)
_UNSEEN_ENDS = ("Unknown", "ContainerStatusUnknown")
"""What a node that has started again says of the containers that it ran before."""


def refusal_obstacle(refusal: Refusal) -> Obstacle:
    if "violates PodSecurity" in refusal.message:
        reason = Reason.POD_SECURITY_REFUSED
    elif "quota" in refusal.message.partition("forbidden:")[2]:
        reason = Reason.QUOTA_EXCEEDED
    else:
        reason = Reason.POD_REFUSED
    is_transient = refusal.code in (401, 429) or refusal.code >= 500
    is_transient = is_transient or any(words in refusal.message for words in _TRANSIENT_REFUSALS)
    return Obstacle(Cause(reason, refusal.message), permanent=not is_transient)


def start_obstacle(pod: Pod) -> Obstacle | None:
    scheduled = pod.condition("PodScheduled")
    if scheduled.get("status") == "False":
        why = scheduled.get("message", "").partition(" preemption:")[0]
        return Obstacle(Cause(Reason.UNSCHEDULABLE, f"Pod {pod.name} fits no node: {why}"))
    for container in pod.container_statuses:
        waiting = container.get("state", {}).get("waiting", {})
        if reason := _WAITING.get(waiting.get("reason")):
            why = waiting.get("message", waiting["reason"])
            if "no match for platform" in why or "no matching manifest" in why:
                return Obstacle(_wrong_architecture(pod, why), permanent=True)
            if reason == Reason.IMAGE_UNAVAILABLE and "/cloudletbench-vision:" in container.get("image", ""):
                why = f"{_ADD_VISION}. {why}"  # First, since a long message is cut.
            message = f"Pod {pod.name} cannot start {container.get('image')} on node {pod.node}: {why}"
            return Obstacle(Cause(reason, message), permanent=waiting["reason"] in _NEVER_PULLED)
        # Only sidecars restart. The state of one that keeps crashing is CrashLoopBackOff only now and then.
        is_looping = container.get("restartCount", 0) >= 2 and not container.get("ready")
        if is_looping and (exit := pod.exit_of(container["name"])):
            message = f"Container {container['name']} of pod {pod.name} keeps restarting. It {exit}"
            return Obstacle(Cause(Reason.SIDECAR_CRASHED, message))
    return None


def disturbance(pod: Pod, nodes: Mapping[str, Object | None]) -> Cause | None:
    """What was done to the pod from outside."""
    if is_stranded(pod, nodes):
        return _node_lost(pod, "is not ready")
    ready_since = _readiness(nodes.get(pod.node or "")).get("lastTransitionTime")
    if ready_since and pod.started_at and unix_time(ready_since) > pod.started_at:
        return _node_lost(pod, f"was not ready until {ready_since}")
    disruption = pod.condition("DisruptionTarget")
    if disruption.get("status") == "True":
        why = disruption.get("message") or disruption.get("reason")
        return Cause(Reason.POD_EVICTED, f"Pod {pod.name} was evicted from node {pod.node}: {why}")
    if pod.gone_by is not None:
        return deleted(pod.name)
    # The kubelet gives a pod a reason of its own when it evicts it or turns it away.
    reason = pod.status.get("reason")
    if pod.status.get("phase") == "Failed" and (reason or pod.exit is None):
        why = pod.status.get("message") or reason
        return Cause(Reason.POD_EVICTED, f"Node {pod.node} ended pod {pod.name}: {why}")
    if pod.exit and pod.exit.reason in _UNSEEN_ENDS:
        return _node_lost(pod, "was restarted")
    return None


def is_stranded(pod: Pod, nodes: Mapping[str, Object | None]) -> bool:
    return pod.node is not None and pod.node in nodes and _readiness(nodes[pod.node]).get("status") != "True"


def deleted(pod_name: str) -> Cause:
    return Cause(Reason.POD_DELETED, f"Pod {pod_name} was deleted")


def crash(pod: Pod, exit: Termination) -> tuple[str | None, str]:
    """How the pod ended by itself, with a reason if there is a telling one."""
    if FOREIGN_PROGRAM in exit.message.lower():
        return _wrong_architecture(pod, exit.message)
    message = f"Pod {pod.name} on node {pod.node} {exit}"
    is_quoted = pod.main.get("terminationMessagePolicy") == "FallbackToLogsOnError"
    if not exit.message and (pod.annotation(names.PRIVATE_LOG) or not is_quoted):
        message += ". To see its last lines here, set terminationMessagePolicy: FallbackToLogsOnError"
    return Reason.OUT_OF_MEMORY if exit.reason == "OOMKilled" else None, message


def _wrong_architecture(pod: Pod, why: str) -> Cause:
    message = f"{pod.main.get('image')} is not built for the processor of node {pod.node}: {why}"
    return Cause(Reason.WRONG_ARCHITECTURE, message)


def _node_lost(pod: Pod, how: str) -> Cause:
    return Cause(Reason.NODE_LOST, f"Node {pod.node}, which ran pod {pod.name}, {how}")


def _readiness(node: Object | None) -> Object:
    conditions = (node or {}).get("status", {}).get("conditions", ())
    return next((condition for condition in conditions if condition["type"] == "Ready"), {})
