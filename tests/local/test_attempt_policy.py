"""One table of what an attempt's events mean, held against the policy, the local runner and the operator.

A case is a script. Steps are separated by commas, and the runner looks between them, but not within a step.
"""

import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
from rich.console import Console

from cloudletbench.plan import policy
from cloudletbench.plan.policy import Exit, Observation, Step
from cloudletbench.plan.provenance import new_provenance
from cloudletbench.plan.reasons import Cause
from cloudletbench.plan.schedule import next_run
from cloudletbench.resources.objective import Objective
from cloudletbench.resources.trace_info import DomainsInfo
from cloudletbench.results.attempt import AttemptState, timestamp
from cloudletbench.results.device import DeviceProgress
from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import Progress, ShardReport
from cloudletbench_cli.interrupts import Interrupts
from cloudletbench_cli.local import attempt
from cloudletbench_cli.local.backends import LocalBackends
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.progress import ProgressDisplay
from cloudletbench_cli.local.study import Study
from tests.operator.world import TRACE, World
from tests.store.harness import make_setup

DONE = "report completed + exit shard"
# The start may take 60 s and 300 s, and the run 10 s, two frame timeouts and 120 s.
WITH_USERS = {
    f"ready, {DONE}": "completed",
    f"wait 355, ready, wait 128, {DONE}": "completed",
    f"ready, lose + {DONE}": "completed",
    # Backends.
    "exit backend": "failed BackendCrashed",
    "exit backend + report failed BackendUnreachable + exit shard": "failed BackendCrashed",
    "report failed BackendUnreachable, exit shard": "failed BackendUnreachable",
    f"ready, exit backend, lose + {DONE}": "missed BackendCrashed",
    f"ready, exit backend + {DONE}": "missed BackendCrashed",
    # Shards.
    "wait 365": "failed StartupTimeout",
    "exit shard": "disturbed EmulatorCrashed",
    "ready, exit shard": "disturbed EmulatorCrashed",
    "ready, wait 140": "disturbed RunTimeout",
    "ready, report disturbed EmulatorLate": "disturbed EmulatorLate",
    "ready, report interrupted Interrupted, exit shard": "disturbed Interrupted",
    "ready, report failed EmulatorFailed, exit shard": "failed EmulatorFailed",
    "ready, lose + report completed, wait 140": "completed",
    # What stands beside them.
    "exit shaper": "failed ShaperFailed",
    "ready, exit shaper": "disturbed ShaperFailed",
    "ready, exit tap": "disturbed TapFailed",
    f"ready, exit tap + lose + {DONE}": "disturbed TapFailed",
    "exit load": "disturbed LoadFailed",
    f"ready, exit load + {DONE}": "disturbed LoadFailed",
    "ready, exit load + report failed EmulatorFailed + exit shard": "disturbed LoadFailed",
    # The user.
    "cancel": "cancelled",
    "ready, cancel + exit shard": "cancelled",
    f"ready, cancel + exit backend + {DONE}": "cancelled",
    f"ready, cancel + {DONE}": "completed",
}
ON_THE_DEVICE = {
    f"ready, wait 1700, progress, wait 1700, {DONE}": "completed",
    "wait 400": "failed StartupTimeout",
    "ready, progress, wait 1810": "disturbed DeviceHung",
    "ready, exit shard": "disturbed DeviceCrashed",
    "ready, report failed DeviceFailed + exit shard": "failed DeviceFailed",
    "ready, cancel": "cancelled",
}
CASES = [(False, *case) for case in WITH_USERS.items()] + [(True, *case) for case in ON_THE_DEVICE.items()]
every_case = pytest.mark.parametrize(("on_device", "script", "expected"), CASES)

DEVICE = {"app": "vision", "startupTimeout": "60s"}
TIMEOUTS = {"startupTimeout": "60s", "warmup": "0s"}
BACKEND = {"tap": True, "protocol": {"http": {}}, "competingLoad": {"workers": 1}, **TIMEOUTS}
POPULATION = {"frameTimeout": "1s", "link": {"delay": "5ms"}, "arrival": {"window": "0s"}}


def steps_of(script):
    return [[event.split() for event in step.split("+")] for step in script.split(",")]


def happen(runner, step):
    for name, *arguments in step:
        getattr(runner, name)(*arguments)


def meaning(manifest):
    """A cancellation's reason says how the user asked for it, which differs."""
    if manifest.backend_failures:
        [failure] = manifest.backend_failures
        assert (manifest.outcome, failure.instance) == ("completed", "default-0")
        return f"missed {failure.reason}"
    has_reason = manifest.outcome in ("disturbed", "failed")
    return f"{manifest.outcome} {manifest.reason}" if has_reason else manifest.outcome


def local_setup(on_device, backend=(), **spec):
    if on_device:
        setup = make_setup(backend=DEVICE)
        experiment = setup.experiment.model_copy(
            update={"spec": setup.spec.model_copy(update={"population": None})}
        )
        return replace(setup, experiment=experiment, population=None)
    backend = {"command": ["serve"], **BACKEND, **dict(backend)}
    return make_setup(backend=backend, population=POPULATION, duration="10s", **spec)


def progress_of(frames_lost):
    return Progress(frames_lost=frames_lost)


class Pure:
    def __init__(self, on_device):
        run, state = next_run(local_setup(on_device), []), AttemptState(run=1, attempt=1, assigned_at=0)
        self.seen = Observation(
            run=run,
            traces={run.point.trace_set: TRACE},
            objective=Objective(),
            shards=1,
            state=state,
            running={0},
        )

    def change(self, **changes):
        self.seen = replace(self.seen, **changes)

    def store(self, **changes):
        self.change(state=self.seen.state.model_copy(update=changes))

    def ready(self):
        self.store(ready=[0], progress=progress_of(0))

    def lose(self):
        self.store(progress=progress_of(1))

    def progress(self):
        self.change(silent_seconds=0)

    def report(self, outcome, reason=None):
        self.store(reports=[ShardReport(shard=0, node="here", outcome=outcome, reason=reason)])

    def exit(self, role):
        exit = Exit(role, "it ended", {"shard": 0, "backend": "default-0"}.get(role))
        self.change(exits=[*self.seen.exits, exit], running=() if role == "shard" else self.seen.running)

    def wait(self, seconds):
        seen = self.seen
        self.change(seconds=seen.seconds + int(seconds), silent_seconds=seen.silent_seconds + int(seconds))

    def cancel(self):
        self.change(cancellation=Cause("Cancelled", "on request"))


@every_case
def test_the_policy(on_device, script, expected):
    runner, decision = Pure(on_device), Step.PREPARE
    for step in steps_of(script):
        assert isinstance(decision, Step)
        happen(runner, step)
        if (decision := policy.decide(runner.seen)) is Step.START:
            runner.store(start=0)
            runner.change(seconds=0, silent_seconds=0)
    assert meaning(policy.manifest_of(runner.seen.run, decision)) == expected


class Local:
    """The real runner and its files. It is its own launcher, of children that are no processes."""

    def __init__(self, setup, folder, monkeypatch):
        self.files, self.interrupts, self.now = ResultsFolder(folder), Interrupts(), 0.0
        self.children, self.started = {}, []
        provenance = new_provenance(setup, "local", {"frames": TRACE}, ("netem", "it works"))
        study = Study(setup, provenance, folder, {"frames": folder}, {}, {})
        metrics, display = (
            LocalMetrics(folder, experiment="study"),
            ProgressDisplay(Console(quiet=True), total_runs=1),
        )
        backends = LocalBackends(self, metrics, folder=folder)
        self.context = attempt.RunnerContext(
            study, self.files, self, backends, metrics, display, self.interrupts
        )
        monkeypatch.setattr(
            attempt, "time", SimpleNamespace(monotonic=lambda: self.now, sleep=self._next_step)
        )

    def play(self, script, number=1):
        self.steps, self.paths = steps_of(script), AttemptPaths(number, 1)
        run = next_run(self.context.study.setup, []).model_copy(update={"number": number})
        manifest = attempt.Attempt(self.context, run).carry_out()
        assert not self.steps
        return manifest

    def _next_step(self, _):
        happen(self, self.steps.pop(0))

    def start(self, name, command, **_):
        role = {"emulator": "shard", "device": "shard"}.get(kind := name.partition("-")[0], kind)
        self.started.append(role)
        self.children[role] = SimpleNamespace(
            has_ended=False,
            describe_end=lambda: f"{name} ended",
            describe_wrong_port=lambda: None,
            resource_use=dict,
            process=SimpleNamespace(pid=2**22 + 1),  # Above Linux's highest.
            cores=frozenset(),
        )
        return self.children[role]

    def end(self, children):
        for child in children:
            child.has_ended = True

    def notice_ends(self, children):
        """`has_ended` never lags here."""

    def ready(self):
        self.files.put(self.paths.ready(0), b"{}")
        self.progress()

    def lose(self):
        self.files.put(self.paths.progress(0), progress_of(1).to_json())

    def progress(self):
        self.files.put(
            self.paths.progress(0), DeviceProgress(activity="scoring", steps_completed=0).to_json()
        )
        os.utime(self.files.root / self.paths.progress(0), (0, self.now))

    def report(self, outcome, reason=None):
        report = ShardReport(shard=0, node="here", outcome=outcome, reason=reason)
        self.files.put(self.paths.shard_report(0), report.to_json())

    def exit(self, role):
        self.children[role].has_ended = True

    def wait(self, seconds):
        self.now += int(seconds)

    def cancel(self):
        self.interrupts.set()


@every_case
def test_the_local_runner(on_device, script, expected, tmp_path, monkeypatch):
    assert meaning(Local(local_setup(on_device), tmp_path, monkeypatch).play(script)) == expected


class Cluster:
    def __init__(self, on_device):
        self.world = world = World()
        if on_device:
            facts = {"task": "classification", "shift": "closeSet", "classes": 6, "width": 16, "height": 16}
            domains = DomainsInfo(**facts, sources=["day"], arrivals=["dusk"])
            world.store.traces[TRACE.digest] = TRACE.model_copy(update={"domains": domains})
            world.apply("TraceSet", "shapes", {"domains": {"task": "classification", "digest": TRACE.digest}})
            world.apply("Experiment", "study", {"traceSet": "shapes", "backend": DEVICE})
        else:
            world.references(**POPULATION)
            template = {"spec": {"containers": [{"name": "app", "image": "mine"}]}}
            world.experiment(backend={"template": template, "port": 8000, **BACKEND}, duration="10s")

    async def play(self, script):
        world = self.world
        for _ in range(4):  # The netem check comes and goes, and then come the backend and the others.
            await world.settle()
            world.kubelets_work()
        await world.settle()
        assert world.results().assignments
        [self.shard] = [*world.pods("emulator"), *world.pods("device")]
        for step in steps_of(script):
            assert not world.status()["current"].get("interruption") and not world.outcomes()
            happen(self, step)
            await world.settle()
        for seconds in (1, 30, 30):  # For the shards to go, and for news of the nodes.
            if not world.outcomes():
                world.kubelets_work()
                world.wait(seconds)
                await world.settle()
        return world.results().manifests[1, 1]

    def ready(self):
        self.world.results().update((1, 1), ready=[0])

    def lose(self):
        self.world.frames_lost = 1

    def progress(self):
        self.world.results().update((1, 1), progress_at=self.world.now)

    def report(self, outcome, reason=None):
        self.world.report(self.shard, outcome, reason=reason)

    def exit(self, role):
        world = self.world
        pod = (
            self.shard
            if role in ("shard", "shaper")
            else world.pods("load" if role == "load" else "backend")[0]
        )
        if role in ("shaper", "tap"):
            world.wait(2)
            [sidecar] = pod["status"]["initContainerStatuses"]
            sidecar["lastState"] = {"terminated": {"exitCode": 1, "finishedAt": timestamp(world.now)}}
        else:
            world.end(pod, 1)

    def wait(self, seconds):
        self.world.wait(int(seconds))

    def cancel(self):
        self.world.switch(cancel=True)


@every_case
async def test_the_operator(on_device, script, expected):
    assert meaning(await Cluster(on_device).play(script)) == expected


@pytest.mark.parametrize(
    ("restart", "first", "starts"),
    [
        ("onChange", f"ready, {DONE}", 1),
        ("perRun", f"ready, {DONE}", 2),
        ("onChange", f"ready, lose + {DONE}", 2),
        ("onChange", "ready, exit shard", 2),
    ],
)
def test_a_local_backend_is_kept_only_if_asked_and_all_went_well(
    restart, first, starts, tmp_path, monkeypatch
):
    runner = Local(local_setup(False, {"restart": restart}), tmp_path, monkeypatch)
    runner.play(first)
    runner.play(f"ready, {DONE}", number=2)
    assert runner.started.count("backend") == starts


def test_a_shard_that_has_completed_waits_for_its_shapers_counters():
    runner = Pure(on_device=False)
    happen(runner, steps_of(f"ready + {DONE}")[0])
    runner.store(start=0, awaits_counters=True)
    assert policy.decide(runner.seen) is Step.FINISH


def test_users_are_told_once_to_stop_a_run_that_is_plainly_lost():
    runner = Pure(on_device=False)
    runner.store(start=0, progress=Progress(bad_users={"slow": 2}))
    assert policy.decide(runner.seen) is Step.MEASURE  # It is not a search's.
    runner.change(run=runner.seen.run.model_copy(update={"may_stop_early": True}))
    assert policy.decide(runner.seen) is Step.STOP_EARLY
    runner.store(stop=True)
    assert policy.decide(runner.seen) is Step.MEASURE


def test_each_retry_gets_longer_to_learn_the_start_time():
    run = Pure(on_device=False).seen.run
    delays = [policy.start_delay(run.model_copy(update={"attempt": n}), 2.0) for n in (1, 2, 3)]
    assert delays == [2, 4, 5]
