"""Finds out whether netem works where the emulators will run, by trying it in a pod."""

from cloudletbench.plan.points import each_point
from cloudletbench.plan.setup import Setup
from cloudletbench.plan.shaping import needs_shaping
from cloudletbench_operator.pods.common import node_choice
from cloudletbench_operator.pods.emulator import shaping_check_pod
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import diagnosis, ending, reasons
from cloudletbench_operator.reconcile.context import PATIENT_POLL, Context
from cloudletbench_operator.reconcile.decision import Action, Create, Decision
from cloudletbench_operator.reconcile.observed import Cause
from cloudletbench_operator.reconcile.reasons import Reason
from cloudletbench_operator.settings import Object

_CHECKING = Cause(Reason.CHECKING_SHAPING, "Trying netem where the emulators will run")


def find_obstacle(context: Context, setup: Setup) -> Decision | str | None:
    """Why netem cannot work; None if it can, or is not wanted; a Decision while that is not known."""
    if setup.spec.shaping not in ("auto", "netem") or not needs_shaping(setup):
        return None
    timeout = setup.spec.backend.startup_timeout
    if refusal := context.observed.refusal:
        obstacle = diagnosis.refusal_obstacle(refusal)
        if obstacle.lasting:
            why = refusal.message.partition("is forbidden: ")[2] or refusal.message
            return f"namespace {context.owner.namespace} refuses the shaper, which needs NET_ADMIN: {why}"
        return _wait(context, obstacle, context.false_for(reasons.PROGRESSING) > timeout)
    wanted = _check_pods(context, setup)
    pods = [pod for pod in context.observed.pods if pod.name in wanted]
    disturbed = [pod for pod in pods if diagnosis.disturbance(pod, context.observed.nodes)]
    for pod in pods:
        if pod not in disturbed and (exit := pod.exit) and exit.code:
            where = f"on node {pod.node}, "
            return where + (exit.message.removeprefix(where) or f"the check {exit}")
    for pod in pods:
        if pod in disturbed or pod.exit is None:
            overdue = context.now - pod.created_at > timeout
            if blocked := diagnosis.start_obstacle(pod):
                return _wait(context, blocked, overdue)
            if overdue:
                message = f"Pod {pod.name} did not finish within {timeout:g}s"
                return ending.fail(context, Cause(Reason.STARTUP_TIMEOUT, message))
    existing = {pod.name for pod in pods}
    actions: list[Action] = [Create(pod) for name, pod in wanted.items() if name not in existing]
    if actions or disturbed or not all(map(_has_passed, pods)):
        return context.moving(_CHECKING, actions + context.removal(disturbed), again_in=PATIENT_POLL)
    return None


def _has_passed(pod: Pod) -> bool:
    return pod.exit is not None and pod.exit.code == 0


def _check_pods(context: Context, setup: Setup) -> dict[str, Object]:
    """One for each kind of node that a group asks for."""
    groups = (group for point in each_point(setup) for group in point.population.resolved_groups())
    kinds = {repr(node_choice(group)): group for group in groups}
    pods = (shaping_check_pod(context.owner, group, context.settings) for group in kinds.values())
    return {pod["metadata"]["name"]: pod for pod in pods}


def _wait(context: Context, obstacle: diagnosis.Obstacle, overdue: bool) -> Decision:
    if obstacle.lasting or overdue:
        return ending.fail(context, obstacle.cause)
    return context.held_up(obstacle.cause)
