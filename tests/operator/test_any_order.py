"""Whatever happens, and in whatever order, each run counts once, and the Experiment ends.

The world also moves between any two calls of a pass, so the reconcile function gets stale and mixed views,
and the operator may die with any part of a decision carried out.
"""

import asyncio
from random import Random

import pytest

from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_operator import names, reconciler
from cloudletbench_operator.kube import Key
from cloudletbench_operator.reconcile.experiment import reconcile_experiment
from tests.operator.test_faults import crash, delete, evict, reboot
from tests.operator.world import World, component_of, copied

NAMES, RUNS = ("study", "rival"), {"study": 3, "rival": 1}


class Killed(Exception):
    pass


class Interleaved:
    def __init__(self, service, before_each_call):
        self._service, self._before_each_call = service, before_each_call

    def __getattr__(self, name):
        async def call(*arguments, **options):
            self._before_each_call(self._service)
            return await getattr(self._service, name)(*arguments, **options)

        return call


class Chaos(World):
    """It keeps its own account of what it did to each attempt, by owner, run and attempt."""

    def __init__(self, random):
        self.random, self.is_calm, self.power_cut_at = random, False, None
        self.touched, self.spoilt, self.crashed = set(), set(), set()
        super().__init__()

    def restart_operator(self):
        cluster, store = self.cluster, self.store
        self.cluster, self.store = (Interleaved(service, self._meanwhile) for service in (cluster, store))
        super().restart_operator()
        self.cluster, self.store = cluster, store

    async def reconcile(self):
        for resource in self.cluster.all("Experiment"):
            self.reconciler.cache.replace(self.cluster.all("Experiment"))
            try:
                await self.reconciler.run(Key.of(resource))
            except (Killed, StoreUnavailable):
                self.restart_operator()

    def _meanwhile(self, service):
        if self.is_calm:
            return
        luck = self.random.random()
        if luck < 0.02:
            raise Killed
        if luck < 0.04 and service is self.store:
            raise StoreUnavailable("down")
        if luck > 0.85:
            self.move()

    def move(self):
        ordinary = [self.kubelets_work, self.shards_work, self.store_works, self.time_passes]
        unusual = [self.strike] * 4 + [self.toggle_power, self.toggle_suspend]
        self.random.choice(ordinary if self.random.random() < 0.93 else unusual)()

    def time_passes(self):
        self.wait(self.random.choice([1, 3, 10]))
        if self.power_cut_at and self.now > self.power_cut_at + 50:
            self._set_cloudlet("Unknown")
            if self.random.random() < 0.3:
                self.toggle_power()

    def toggle_suspend(self):
        self.switch(suspend=not self.resource()["spec"].get("suspend"))

    def strike(self):
        if pods := self._within_reach():
            pod = self.random.choice(pods)
            faults = [delete, evict, reboot, *([crash] if component_of(pod) == "emulator" else [])]
            self._note_harm(pod)
            self.random.choice(faults)(self, pod)

    def shards_work(self):
        """Now and then a backend gives way under their load."""
        for pod in self._within_reach():
            if component_of(pod) == "backend" and self._using(pod) and self.random.random() < 0.2:
                self.crashed |= self._using(pod)
                self.frames_lost = 40
                crash(self, pod)
        super().shards_work()

    def toggle_power(self):
        there = [pod for pod in self._running() if component_of(pod) == "backend"]
        for pod in there:
            self._note_harm(pod)
        if self.power_cut_at is None:
            self.power_cut_at, self.silent_nodes, self.frames_lost = self.now, {"cloudlet"}, 40
            self.touched |= {experiment["metadata"]["uid"] for experiment in self.cluster.all("Experiment")}
            self.wait(1)
            return
        self.power_cut_at, self.silent_nodes = None, set()
        self._set_cloudlet("True")
        for pod in there:
            reboot(self, pod)

    def _set_cloudlet(self, ready):
        self.cluster.objects["Node", None, "cloudlet"]["status"]["conditions"][0]["status"] = ready

    def _running(self):
        pods = [pod for pod in self.pods() if "deletionTimestamp" not in pod["metadata"]]
        return [pod for pod in pods if pod.get("status", {}).get("phase") == "Running"]

    def _within_reach(self):
        return [pod for pod in self._running() if pod["spec"]["nodeName"] not in self.silent_nodes]

    def _note_harm(self, pod):
        self.touched.add(pod["metadata"]["labels"][names.OWNER_UID])
        self.spoilt |= self._using(pod)

    def _using(self, pod):
        """The attempts whose users depend on it now."""
        owner = pod["metadata"]["labels"][names.OWNER_UID]
        is_emulator, name = component_of(pod) == "emulator", pod["metadata"]["name"]
        return {
            (owner, *key)
            for key, state in self.store.results[owner].attempts.items()
            if state.start and not state.committed and len(state.reports) < 2
            if (self._shard(pod)[1] == key if is_emulator else name in [i.pod for i in state.instances])
        }


def checked(observed, settings, now):
    """The reconcile function, held to being one."""
    before = copied((observed.resource, observed.pods))
    decision = reconcile_experiment(observed, settings, now)
    assert (observed.resource, observed.pods) == before
    if decision.actions:
        assert reconcile_experiment(observed, settings, now) == decision
    old, new = observed.resource.get("status") or {}, decision.status
    assert old.get("phase") not in ("Complete", "Failed") or new.phase == old["phase"]
    assert "runs" not in old or new.runs.completed >= old["runs"]["completed"]
    return decision


def check_the_account(world, name, retries):
    status, owner = world.status(name), world.resource(name)["metadata"]["uid"]
    manifests = world.results(name).manifests if owner in world.store.results else {}
    due = 1, 1
    for (run, attempt), manifest in manifests.items():
        key = owner, run, attempt
        assert (run, attempt) == due and attempt <= 1 + retries
        due = (run + 1, 1) if manifest.outcome == "completed" else (run, attempt + 1)
        assert manifest.outcome != "failed"
        if manifest.outcome == "completed":
            assert key not in world.spoilt
            assert bool(manifest.backend_failures) == (key in world.crashed)
        assert manifest.outcome != "disturbed" or owner in world.touched
    assert status.get("runs", {}).get("completed", 0) == due[0] - 1
    if status["phase"] == "Complete":
        assert due == (RUNS[name] + 1, 1)
    elif status["reason"] != "Cancelled":
        assert (due[1], status["reason"]) == (retries + 2, manifest.reason)
    assert world.condition(status["phase"], name)["reason"] == status["reason"]


async def play(random):
    world, retries = Chaos(random), random.choice([0, 2, 100, 100])
    world.references()
    world.is_calm = True
    await World.reconcile(world)
    for name in NAMES:
        backend = {"restart": random.choice(["perRun", "onChange"])}
        world.experiment(
            name, backend, repetitions=RUNS[name], retries=retries, emulator={"usersPerShard": 1}
        )
    world.is_calm = False
    cancel_at = random.randrange(200)
    for step in range(50):
        await world.reconcile()
        world.move()
        if step == cancel_at:
            world.switch(cancel=True)
        assert [world.status(name).get("phase") for name in NAMES].count("Running") <= 1

    world.is_calm = True
    if world.power_cut_at:
        world.toggle_power()
    world.switch(suspend=False)
    for name in NAMES:
        await world.run_until("Complete", "Failed", name=name)
        check_the_account(world, name, retries)
    world.kubelets_work()
    assert not world.pods()


async def in_this_thread(function, *arguments, **options):
    return function(*arguments, **options)


@pytest.mark.parametrize("seed", range(24))
def test_in_any_order_of_events_each_run_counts_once(seed, monkeypatch):
    monkeypatch.setattr(reconciler, "reconcile_experiment", checked)
    monkeypatch.setattr(asyncio, "to_thread", in_this_thread)
    asyncio.run(play(Random(seed)))
