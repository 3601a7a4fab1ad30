"""One attempt at a run: what it should consist of, and which of the pods are its own."""

from dataclasses import dataclass
from functools import cached_property

from cloudletbench.plan.placement import Placement, place
from cloudletbench.redaction import redacted
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.status import CurrentRun, Interruption, Stage
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Run
from cloudletbench.store.records import AttemptState
from cloudletbench_operator.pods.device import DEVICE
from cloudletbench_operator.pods.view import Pod
from cloudletbench_operator.reconcile.conditions import shortened
from cloudletbench_operator.reconcile.context import Context
from cloudletbench_operator.reconcile.observed import Cause, Stored
from cloudletbench_operator.times import to_timestamp


@dataclass(frozen=True)
class Attempt:
    context: Context
    stored: Stored
    run: Run

    @cached_property
    def state(self) -> AttemptState:
        return self.stored.state.attempt_of(self.run)

    @cached_property
    def placement(self) -> Placement:
        return place(self.run.point, users_per_shard=self.stored.setup.spec.emulator.users_per_shard)

    @property
    def backend(self) -> Backend:
        return self.run.point.backend

    @property
    def trace(self) -> TraceInfo:
        return self.stored.provenance.traces[self.run.point.trace_set]

    @cached_property
    def pods(self) -> list[Pod]:
        """Those started for it, and the backends that it took over from an earlier run."""
        assigned = {instance.pod for instance in self.state.instances}
        return [pod for pod in self.context.observed.pods if pod.belongs_to(self.run) or pod.name in assigned]

    def pods_of(self, component: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.component == component]

    @property
    def on_device(self) -> bool:
        return self.run.point.on_device

    @property
    def shard_pods(self) -> list[Pod]:
        return self.pods_of(DEVICE if self.on_device else "emulator")

    @property
    def lost_nothing(self) -> bool:
        return self.state.progress is not None and self.state.progress.lost_nothing

    def shard_name(self, shard: int) -> str:
        return "the device" if self.on_device else f"emulator {shard}"

    @property
    def current(self) -> CurrentRun | None:
        """What the status says of it."""
        current = self.context.status.current
        is_ours = current and (current.run, current.attempt) == (self.run.number, self.run.attempt)
        return current if is_ours else None

    def seconds_in(self, stage: Stage) -> float:
        current = self.current
        return self.context.since(current.since) if current and current.stage == stage else 0.0

    def at(self, stage: Stage, interruption: Interruption | None = None) -> Context:
        point, before = self.run.point, self.current
        parameters = redacted(point.parameters, free_form=True)
        settings = ", ".join(f"{path}={value}" for path, value in parameters.items())
        current = CurrentRun(
            run=self.run.number,
            attempt=self.run.attempt,
            point=shortened(point.name or settings),
            users=point.population.users,
            stage=stage,
            since=before.since if before and before.stage == stage else to_timestamp(self.context.now),
            interruption=interruption,
        )
        return self.context.with_status(current=current)

    def says(self, reason: str, message: str) -> Cause:
        of = f" of {self.stored.planned_runs}" if self.stored.planned_runs else ""
        retry = f", attempt {self.run.attempt}" if self.run.attempt > 1 else ""
        return Cause(reason, f"Run {self.run.number}{of}{retry}: {message}")
