"""One pass over an Experiment, and the ways in which it can leave its status."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cloudletbench.plan.reasons import Cause
from cloudletbench.resources.status import ExperimentPhase, ExperimentStatus
from cloudletbench.results.attempt import unix_time
from cloudletbench_operator.names import Owner
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile import conditions, diagnosis
from cloudletbench_operator.reconcile.conditions import changed, shortened, with_condition
from cloudletbench_operator.reconcile.decision import Action, Decision, Delete, ObservedExperiment
from cloudletbench_operator.settings import Settings

POLL = 0.5
"""Seconds between looks at the store, whose changes nothing signals."""
QUICK_POLL = 0.1
"""Where the next run waits for something that is due any moment."""
SLOW_POLL = 5.0
"""Between looks for a deadline, or at what is slow to change."""


@dataclass(frozen=True)
class Context:
    observed: ObservedExperiment
    status: ExperimentStatus
    settings: Settings
    now: float

    @property
    def owner(self) -> Owner:
        return Owner.of(self.observed.resource)

    def asks_to(self, switch: str) -> bool:
        """`suspend` and `cancel` come from the live object, and all else from the frozen one."""
        return self.observed.resource["spec"].get(switch) is True

    def since(self, written: str) -> float:
        return self.now - unix_time(written)

    def false_for(self, type: str) -> float:
        """How many seconds the condition has been False."""
        condition = self.status.condition(type)
        return self.since(condition.last_transition_time) if condition and condition.status == "False" else 0

    def with_status(self, **fields: Any) -> Self:
        return replace(self, status=changed(self.status, **fields))

    def with_condition(self, type: str, holds: bool | None, cause: Cause) -> Self:
        return replace(self, status=with_condition(self.status, type, holds, cause, self.now))

    def removal(self, pods: Iterable[Pod]) -> list[Action]:
        """A lost node would never confirm that its pods have stopped. Should it return, it stops them."""
        actions: list[Action] = []
        for pod in pods:
            at_once = diagnosis.is_stranded(pod, self.observed.nodes)
            has_grace = pod.raw["metadata"].get("deletionGracePeriodSeconds") != 0
            if pod.gone_by is None or (at_once and has_grace):
                actions.append(Delete("Pod", pod.name, pod.uid, at_once))
        return actions

    def progressing(self, cause: Cause, actions: Sequence[Action] = (), *, again_in: float) -> Decision:
        return Decision(self._described("Running", True, cause), list(actions), again_in=again_in)

    def blocked(self, cause: Cause, *, again_in: float = SLOW_POLL) -> Decision:
        """Something is in the way, and the Experiment keeps its place until a deadline."""
        return Decision(self._described("Running", False, cause), again_in=again_in)

    def idle(self, phase: ExperimentPhase, cause: Cause) -> Decision:
        """In every phase but Running, an Experiment has no pods."""
        status = self.with_status(current=None)._described(phase, False, cause)
        return Decision(status, self.removal(self.observed.pods))

    def _described(self, phase: ExperimentPhase, progressing: bool, cause: Cause) -> ExperimentStatus:
        described = self.with_status(phase=phase, reason=str(cause.reason), message=shortened(cause.message))
        return described.with_condition(conditions.PROGRESSING, progressing, cause).status
