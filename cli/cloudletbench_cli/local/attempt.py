"""Carries out one attempt with local processes: it observes them, asks the attempt policy, and acts."""

import math
import time
from dataclasses import dataclass, field, replace

from cloudletbench.cache import default_cache
from cloudletbench.errors import RunError
from cloudletbench.plan import policy
from cloudletbench.plan.applications import point_of_pool, point_of_shard
from cloudletbench.plan.commands import (
    VISION_MODULE,
    VisionInputs,
    adapt_arguments,
    serve_arguments,
    shard_arguments,
)
from cloudletbench.plan.placement import place_run
from cloudletbench.plan.policy import Complete, Exit, Observation, Role, Step
from cloudletbench.plan.reasons import Cause, Reason
from cloudletbench.plan.secrets import redacted_settings
from cloudletbench.resources.backend import Pool
from cloudletbench.results.attempt import (
    DEVICE_SHARD,
    Assignment,
    AttemptManifest,
    AttemptState,
    EarlyStop,
    Instance,
    Shard,
    Start,
    read_attempt_state,
)
from cloudletbench.results.device import DeviceProgress
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.observed import observed_pools
from cloudletbench.results.runs import Run
from cloudletbench.wire.address import Address
from cloudletbench_cli.interrupts import Interrupts
from cloudletbench_cli.local import disk
from cloudletbench_cli.local.backends import LocalBackends, cores_left_by, cores_of
from cloudletbench_cli.local.gpus import Gpus
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.observed import NotFound, ObservedProcess
from cloudletbench_cli.local.processes import Child, Launcher, python_module
from cloudletbench_cli.local.progress import ProgressDisplay
from cloudletbench_cli.local.resources import Contention, ResourceSampler
from cloudletbench_cli.local.study import Study, local_inputs
from cloudletbench_emulator.links.model import IS_COMPILED

_POLL_SECONDS = 0.1
_QUICK_POLL_SECONDS = 0.02
"""While no user runs, so that looking is no load on the measurement."""
_DISK_CHECK_SECONDS = 1.0
_START_DELAY = 0.25
"""Seconds that shards usually get to read the start time."""


@dataclass(frozen=True)
class RunnerContext:
    """What all the attempts of an Experiment share."""

    study: Study
    files: ResultsFolder
    launcher: Launcher
    backends: LocalBackends
    metrics: LocalMetrics
    display: ProgressDisplay
    interrupts: Interrupts
    gpus: Gpus = field(default_factory=Gpus)


class Attempt:
    """Its times are monotonic, so that a laptop that slept is not taken for a process that hangs."""

    def __init__(self, context: RunnerContext, run: Run) -> None:
        self._context = context
        self._files = context.files
        self._run = run
        self._paths = AttemptPaths(run.number, run.attempt)
        self._traces, self._trace_paths = context.study.provenance.traces, context.study.trace_paths
        self._placement = place_run(
            context.study.setup, run.point, context.study.provenance, is_compiled=IS_COMPILED
        )
        self._shards: dict[int, Child] = {}
        self._shapers: list[Child] = []
        self._observed: dict[str, ObservedProcess] = {}
        """By pool."""
        self._sampler: ResourceSampler | None = None
        self._progress_at: float | None = None
        self._has_told_of_port = False
        self._since = self._heard_at = self._disk_checked_at = time.monotonic()

    def carry_out(self) -> AttemptManifest:
        context = self._context
        try:
            seen = self._find_observed() or self._watch(self._launch())
        except RunError as error:
            state = AttemptState(run=self._run.number, attempt=self._run.attempt)
            seen = replace(self._observation(state), error=Cause(Reason.RUN_FAILED, str(error)))
        finally:
            context.launcher.end(self._emulators)
            context.launcher.end(self._shapers)
        # A signal, or a disk that is nearly full, may have been what ended the processes.
        end = policy.decide(
            replace(seen, cancellation=seen.cancellation or self._cancellation(disk.CHUNK_BYTES))
        )
        assert not isinstance(end, Step)
        if not (isinstance(end, Complete) and end.may_keep_backends):
            context.backends.retire()
        return policy.manifest_of(self._run, end)

    def _find_observed(self) -> Observation | None:
        """Returns what ended the attempt, if a process that `backend.observe` names does not turn up."""
        unassigned = self._observation(AttemptState(run=self._run.number, attempt=self._run.attempt))
        for pool, observe in observed_pools(self._run.point.backend).items():
            while pool not in self._observed:
                try:
                    self._observed[pool] = ObservedProcess(observe, self._context.study.folder)
                except NotFound as why:
                    seconds = time.monotonic() - self._since
                    obstacle = policy.nothing_to_observe(pool, str(why), math.inf if observe.pid else seconds)
                    seen = replace(
                        unassigned, obstacle=obstacle, seconds=seconds, cancellation=self._cancellation(0)
                    )
                    if not isinstance(policy.decide(seen), Step):
                        return seen
                    time.sleep(_POLL_SECONDS)
        return None

    def _watch(self, assignment: Assignment) -> Observation:
        """Returns what ended the attempt."""
        try:
            while isinstance(step := policy.decide(seen := self._observe(assignment)), Step):
                if step is Step.START:
                    self._start_users()
                elif step is Step.STOP_EARLY:
                    self._files.put(self._paths.stop, EarlyStop().to_json())
                elif step is Step.MEASURE:
                    self._show_progress(seen)
                elif step is Step.PREPARE:
                    self._tell_of_wrong_port()
                time.sleep(_QUICK_POLL_SECONDS if step in (Step.PREPARE, Step.FINISH) else _POLL_SECONDS)
        finally:
            self._stop_sampling()
        if self._context.interrupts.is_set():
            self._context.display.stopping()
        return seen

    def _tell_of_wrong_port(self) -> None:
        """The wait goes on, since a service may open a side port long before its model is loaded."""
        for child in self._context.backends.children.values():
            if not self._has_told_of_port and (message := child.describe_wrong_port()):
                self._context.display.note(f"still waiting: {message}.")
                self._has_told_of_port = True

    def _observe(self, assignment: Assignment) -> Observation:
        backends = self._context.backends
        running = {index for index, child in self._shards.items() if not child.has_ended}
        if self._sampler and running:
            self._sampler.sample_if_due()
        elif self._sampler:
            self._stop_sampling()
            self._context.launcher.notice_ends(backends.processes)
        exits = [
            Exit("shard", child.describe_end(), index)
            for index, child in self._shards.items()
            if index not in running
        ]
        exits += [
            Exit("backend", c.describe_end(), name) for name, c in backends.children.items() if c.has_ended
        ]
        helpers: dict[Role, list[Child]] = {
            "shaper": self._shapers,
            "tap": backends.taps,
            "load": backends.loads,
        }
        exits += [Exit(role, c.describe_end()) for role, each in helpers.items() for c in each if c.has_ended]

        state = read_attempt_state(self._files.root, self._paths, assignment, self._files.time())
        now = time.monotonic()
        if state.progress_at != self._progress_at:
            self._progress_at, self._heard_at = state.progress_at, now
        # A backend that cannot write its log may fail frames, which must not count against it.
        if is_check_due := now - self._disk_checked_at > _DISK_CHECK_SECONDS:
            self._disk_checked_at = now
        return replace(
            self._observation(state),
            seconds=now - self._since,
            silent_seconds=now - self._heard_at,
            running=running,
            exits=exits,
            cancellation=self._cancellation(int(is_check_due)),
        )

    def _observation(self, state: AttemptState) -> Observation:
        objective, shards = self._context.study.setup.spec.effective_objective, len(self._placement.shards)
        return Observation(
            run=self._run, traces=self._traces, objective=objective, shards=shards, state=state
        )

    def _cancellation(self, bytes_needed: int) -> Cause | None:
        if self._context.interrupts.is_set():
            return policy.interruption(self._run)
        return disk.write_fault(self._files.root, bytes_needed) if bytes_needed else None

    def _launch(self) -> Assignment:
        context, run, study = self._context, self._run, self._context.study
        context.display.preparing(run)
        context.backends.provide(run.point, self._placement.instances, self._vision_arguments)
        instances = [
            self._observed[each.pool].describe(each) if each.pool in self._observed else each
            for each in context.backends.instances
        ]
        assignment = self._placement.assignment(
            study.setup, run, self._traces, study.provenance.shaping, instances
        )
        self._files.put(self._paths.assignment, assignment.to_json())
        if run.point.on_device:
            self._start_device()
        else:
            self._start_emulators()
        self._since = time.monotonic()
        return assignment

    def _vision_arguments(self, instance: Instance, pool: Pool) -> list[str]:
        seed = self._context.study.setup.spec.seed
        return serve_arguments(self._run, instance, self._vision_inputs(pool), seed=seed)

    def _vision_inputs(self, pool: Pool) -> VisionInputs:
        trace = self._trace_paths[point_of_pool(self._run.point, pool.name).trace_set]
        return local_inputs(pool, results=self._files.root, trace=trace)

    def _start_emulators(self) -> None:
        context, run = self._context, self._run
        if context.study.provenance.shaping == "netem":
            arguments = ["run", *self._arguments(self._placement.shards)]
            command = python_module("cloudletbench_emulator.shaper", arguments)
            self._shapers.append(context.launcher.start("shaper", command))
        context.metrics.forget("emulator")
        for index, shards in self._placement.emulators.items():
            name, arguments = f"emulator-{index}", self._arguments(shards)
            for shard in shards:
                trace = self._trace_paths[point_of_shard(run.point, shard).trace_set]
                arguments += ["--trace", str(trace.absolute())]
            arguments += ["--cache", str(default_cache().absolute())]
            arguments += context.metrics.options_for(name, role="emulator", run=str(run.number))
            child = context.launcher.start(
                name,
                python_module("cloudletbench_emulator", arguments),
                cwd=context.study.folder,
                environment=context.study.secrets | redacted_settings(run),
                cores=cores_left_by(run.point),
            )
            self._shards |= {shard.index: child for shard in shards}

    @property
    def _emulators(self) -> list[Child]:
        return [child for index, child in self._shards.items() if index in self._placement.emulators]

    def _arguments(self, shards: list[Shard]) -> list[str]:
        indexes = [shard.index for shard in shards]
        return shard_arguments(results=str(self._files.root), paths=self._paths, shards=indexes)

    def _start_device(self) -> None:
        context, run = self._context, self._run
        (pool,) = run.point.backend.resolved_pools()
        arguments = adapt_arguments(run, self._vision_inputs(pool))
        context.metrics.forget("device")
        arguments += context.metrics.options_for(
            "device-0", role="device", run=str(run.number), pool=pool.name
        )
        self._shards[DEVICE_SHARD] = context.launcher.start(
            "device-0",
            python_module(VISION_MODULE, arguments),
            cwd=context.study.folder,
            environment=redacted_settings(run),
            cores=cores_of(pool),
            cpu_limit=pool.resources.cpu_limit if pool.resources else None,
        )

    def _start_users(self) -> None:
        # The device samples itself. Finding an endpoint's processes must not eat into the delay.
        contention = None if self._run.point.on_device else self._contention()
        delay = policy.start_delay(self._run, _START_DELAY)
        start = Start(at=self._files.time() + delay)
        self._since = self._heard_at = time.monotonic() + delay
        self._files.put(self._paths.start, start.to_json(), urgent=True)
        if contention:
            self._sampler = ResourceSampler(
                self._files, self._paths, contention, start.at, self._context.metrics, self._context.gpus
            )

    def _contention(self) -> Contention:
        backends, backend = self._context.backends, self._run.point.backend
        helpers = [*self._emulators, *backends.taps, *backends.loads, *self._shapers]
        contention = Contention(backends.children, helpers)
        for instance in backends.instances:
            if process := self._observed.get(instance.pool):
                contention.add_observed(instance.name, process)
            elif (own := backend.of(instance.pool)).endpoint:
                contention.add_endpoint(instance.name, Address.of(instance.url, own.effective_protocol))
        return contention

    def _stop_sampling(self) -> None:
        sampler, self._sampler = self._sampler, None
        if sampler:
            sampler.finish()

    def _show_progress(self, seen: Observation) -> None:
        display = self._context.display
        if not self._run.point.on_device:
            display.running(self._run, self._traces, seen.seconds, seen.state.progress)
        elif stored := self._files.get(self._paths.progress(DEVICE_SHARD)):
            display.adapting(
                self._traces[self._run.point.trace_set], seen.seconds, DeviceProgress.from_json(stored)
            )
