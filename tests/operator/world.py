"""A cluster and a store in memory, on a clock that moves only when told. The operator's passes are real."""

import itertools
import pickle

from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.attempt import AttemptState, timestamp
from cloudletbench.results.runs import Tally, Verdict
from cloudletbench.results.shard import Progress, ShardReport
from cloudletbench.results.summary import Headline
from cloudletbench.store.protocol import StoreRefusal
from cloudletbench.store.records import ExperimentState, Ingested
from cloudletbench_operator import names
from cloudletbench_operator.kube import ApiError, Key
from cloudletbench_operator.metrics import Metrics
from cloudletbench_operator.reconciler import Reconciler
from cloudletbench_operator.settings import Images, Settings
from cloudletbench_operator.store_api import Frozen
from tests.support_pods import selected

NAMESPACE = "lab"
SETTINGS = Settings(
    store_url="http://store:8080",
    images=Images(
        emulator="emulator:1", backend="backend:1", vision="vision:1", pull_secrets=[{"name": "from-chart"}]
    ),
)
TRACE = TraceInfo(digest="sha256:" + "a" * 64, steps=3, frames=45, fps=15, size_bytes=900_000, synthetic=True)


def copied(value):
    """A deep copy, several times faster than the standard library's."""
    return pickle.loads(pickle.dumps(value))


class Cluster:
    """Stands in for `Kube`."""

    def __init__(self, world):
        self.world = world
        self.objects = {}
        self.events = []
        self.writes = 0
        self.refusal, self.refused_kind = lambda pod: None, "Pod"
        self._serial = itertools.count(1)

    def add(self, resource):
        resource = copied(resource)
        created = {"uid": f"uid-{next(self._serial)}", "creationTimestamp": timestamp(self.world.now)}
        resource["metadata"] = {"namespace": None, "generation": 1, **created, **resource["metadata"]}
        self.objects[Key.of(resource)] = resource
        return resource

    def all(self, kind):
        return [resource for key, resource in self.objects.items() if key.kind == kind]

    async def get(self, kind, namespace, name):
        return copied(self.objects.get((kind, namespace, name)))

    async def find(self, kind, namespace=None, *, selector=""):
        return copied(selected(self.all(kind), namespace, selector))

    async def create(self, resource, *, dry_run=False):
        if resource["kind"] == self.refused_kind and (refusal := self.refusal(resource)):
            raise ApiError(*refusal)
        self.writes += not dry_run
        if resource["kind"] == "Event":
            self.events.append((resource["type"], resource["reason"]))
        elif not dry_run and Key.of(resource) not in self.objects:
            self.add(resource)
        return []

    async def delete(self, key, *, uid, at_once=False):
        self.writes += 1
        if key not in self.objects:
            return
        if key.kind == "Pod" and not at_once:
            self.objects[key]["metadata"]["deletionTimestamp"] = timestamp(self.world.now + 5)
        else:
            del self.objects[key]

    async def replace(self, resource):
        self.writes += 1
        self.objects[Key.of(resource)] = resource
        return resource

    async def replace_status(self, resource, status):
        self.writes += 1
        self.objects[Key.of(resource)]["status"] = status
        return {**resource, "status": status}


class Results:
    def __init__(self, frozen):
        self.frozen = frozen
        self.attempts = {}
        self.assignments = {}
        self.manifests = {}
        self.verdicts = []
        self.nodes = {}
        self.ending = self.headline = self.verdict_error = self.summary_error = None

    def update(self, key, **fields):
        state = self.attempts.get(key, AttemptState(run=key[0], attempt=key[1]))
        self.attempts[key] = state.model_copy(update=fields)


class Store:
    """Stands in for `StoreApi`. It refuses what the real one would take for a conflict."""

    def __init__(self, world):
        self.world = world
        self.results = {}
        self.traces = {TRACE.digest: TRACE}
        self.error = self.write_error = None

    def _open(self, key):
        if error := self.error or self.write_error:
            raise error
        if key.uid not in self.results:
            raise StoreRefusal("NoSuchExperiment", "no such Experiment")
        return self.results[key.uid]

    async def trace_info(self, namespace, digest):
        if self.error:
            raise self.error
        return self.traces.get(digest)

    async def begin(self, key, setup, provenance):
        if error := self.error or self.write_error:
            raise error
        self.results.setdefault(key.uid, Results(Frozen(setup, provenance)))

    async def frozen(self, key):
        return self.results[key.uid].frozen

    async def state(self, key, known=()):
        if self.error:
            raise self.error
        results = self.results.get(key.uid)
        return results and ExperimentState(
            now=self.world.now,
            verdicts=results.verdicts,
            open_attempts=list(results.attempts.values()),
            ending=results.ending,
            headline=results.headline,
            verdict_error=results.verdict_error,
            summary_error=results.summary_error,
        )

    async def assign(self, key, assignment):
        results, attempt = self._open(key), (assignment.run.number, assignment.run.attempt)
        assert results.assignments.setdefault(attempt, assignment) == assignment
        results.update(attempt, assigned_at=self.world.now, instances=assignment.instances)

    async def add_nodes(self, key, nodes):
        self._open(key).nodes |= {node.name: node for node in nodes}

    async def start(self, key, paths, *, delay):
        self._open(key).update((paths.run, paths.attempt), start=self.world.now + delay)

    async def stop(self, key, paths):
        self._open(key).update((paths.run, paths.attempt), stop=True)

    async def commit(self, key, manifest):
        results, attempt = self._open(key), (manifest.run.number, manifest.run.attempt)
        assert results.manifests.setdefault(attempt, manifest) == manifest
        results.update(attempt, committed=True)

    async def finish(self, key, ending):
        results = self._open(key)
        results.ending = results.ending or ending


class World:
    def __init__(self, **settings):
        self.now = 1_800_000_000.0
        self.settings = SETTINGS.model_copy(update=settings)
        self.cluster, self.store = Cluster(self), Store(self)
        self.frames_lost = 0
        self.silent_nodes = set()
        for name in ("cloudlet", "client"):
            status = {"capacity": {"cpu": "8", "memory": "4Gi"}, "nodeInfo": {"architecture": "arm64"}}
            status["conditions"] = [{"type": "Ready", "status": "True"}]
            metadata = {"name": name, "labels": {"nvidia.com/gpu.product": "L4", "team": "x"}}
            self.cluster.add({"kind": "Node", "metadata": metadata, "status": status})
            lease = {"name": name, "namespace": "kube-node-lease"}
            self.cluster.add({"kind": "Lease", "metadata": lease, "spec": {}})
        self.wait(0)
        self.restart_operator()

    # What users do.

    def apply(self, kind, name, spec):
        if existing := self.cluster.objects.get((kind, NAMESPACE, name)):
            existing["spec"] = spec
            existing["metadata"]["generation"] += 1
        else:
            self.cluster.add({"kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})

    def references(self, **population):
        self.apply("TraceSet", "trace", {"recording": {"digest": TRACE.digest}})
        self.apply("UserPopulation", "users", {"users": 2, **population})

    def experiment(self, name="study", backend=None, **spec):
        backend = backend or {}
        app = {} if backend.keys() & {"template", "endpoint", "command"} else {"app": "lego"}
        app = {} if any("app" in pool for pool in backend.get("pools", ())) else app
        spec = {"traceSet": "trace", "population": "users", "backend": {**app, **backend}, **spec}
        self.apply("Experiment", name, spec)

    def switch(self, name="study", **switches):
        self.apply("Experiment", name, {**self.resource(name)["spec"], **switches})

    def resource(self, name="study", kind="Experiment"):
        return self.cluster.objects[kind, NAMESPACE, name]

    def remove(self, resource):
        del self.cluster.objects[Key.of(resource)]

    def status(self, name="study", kind="Experiment"):
        return self.resource(name, kind).get("status", {})

    def condition(self, type, name="study", kind="Experiment"):
        return next((c for c in self.status(name, kind).get("conditions", ()) if c["type"] == type), {})

    def results(self, name="study"):
        return self.store.results[self.resource(name)["metadata"]["uid"]]

    def outcomes(self, name="study"):
        return [(m.outcome, m.reason) for m in self.results(name).manifests.values()]

    def pods(self, component=None):
        """Those that the operator made."""
        made = [p for p in self.cluster.all("Pod") if names.COMPONENT in p["metadata"]["labels"]]
        return [p for p in made if component in (None, component_of(p))]

    # The operator.

    def restart_operator(self):
        self.metrics = Metrics()
        self.reconciler = Reconciler(
            kube=self.cluster,
            store=self.store,
            settings=self.settings,
            metrics=self.metrics,
            clock=self.clock,
        )

    def clock(self):
        return self.now

    async def reconcile(self):
        """One pass over everything."""
        for kind in ("TraceSet", "UserPopulation", "Experiment"):
            for resource in self.cluster.all(kind):
                self.reconciler.cache.replace(self.cluster.all("Experiment"))
                references = [*self.cluster.all("TraceSet"), *self.cluster.all("UserPopulation")]
                self.reconciler.cache.replace_references(references)
                await self.reconciler.run(Key.of(resource))

    async def settle(self):
        """Passes until the operator has nothing more to do, while all else stands still."""
        for _ in range(20):
            before = self.cluster.writes, await self._states()
            await self.reconcile()
            if before == (self.cluster.writes, await self._states()):
                return
        raise AssertionError("the operator never stops writing")

    async def _states(self):
        return [(dict(r.attempts), r.ending) for r in self.store.results.values()]

    async def run_until(self, *reasons, name="study", **current):
        """Everything goes well until the Experiment has one of those phases or reasons."""
        for _ in range(400):
            await self.settle()
            status = self.status(name)
            is_there = status.get("reason") in reasons or status.get("phase") in reasons
            if is_there and current.items() <= status.get("current", {}).items():
                return status
            self.wait(1)
            self.shards_work()
            self.kubelets_work()
            self.store_works()
        raise AssertionError(f"never {reasons}: {self.status(name)}")

    # Everything else.

    def wait(self, seconds):
        self.now += seconds
        for lease in self.cluster.all("Lease"):
            if lease["metadata"]["name"] not in self.silent_nodes:
                lease["spec"]["renewTime"] = timestamp(self.now)

    def kubelets_work(self):
        for pod in self.pods():
            if node_for(pod) in self.silent_nodes:
                continue
            if "deletionTimestamp" in pod["metadata"]:
                self.remove(pod)
            elif "status" not in pod:
                self.start(pod)
                if component_of(pod) == "shaping-check":
                    self.end(pod, 0)

    def start(self, pod):
        pod["spec"]["nodeName"] = node_for(pod)

        def running(containers):
            common = {"ready": True, "state": {"running": {}}}
            return [{"name": c["name"], "imageID": f"{c['image']}@sha256:feed", **common} for c in containers]

        pod["status"] = {
            "phase": "Running",
            "startTime": timestamp(self.now),
            "podIP": f"10.0.0.{pod['metadata']['uid'].removeprefix('uid-')}",
            "containerStatuses": running(pod["spec"]["containers"]),
            "initContainerStatuses": running(pod["spec"].get("initContainers", ())),
        }

    def end(self, pod, code, reason="Error", message=""):
        ended = {"exitCode": code, "reason": reason, "message": message, "finishedAt": timestamp(self.now)}
        pod["status"]["phase"] = "Failed" if code else "Succeeded"
        for status in pod["status"]["containerStatuses"] + pod["status"]["initContainerStatuses"]:
            status |= {"ready": False, "state": {"terminated": ended}}

    def shards_work(self):
        """Each running shard takes its next step: it gets ready, or it completes."""
        for pod in [*self.pods("emulator"), *self.pods("device")]:
            results, key, shard = self._shard(pod)
            state = results.attempts.get(key)
            is_running = pod.get("status", {}).get("phase") == "Running"
            if not (is_running and state and state.assigned) or "deletionTimestamp" in pod["metadata"]:
                continue
            if shard not in state.ready:
                results.update(key, ready=[*state.ready, shard])
            elif state.start:
                self.report(pod, "completed")
                self.end(pod, 0)

    def report(self, pod, outcome, **fields):
        results, key, shard = self._shard(pod)
        report = ShardReport(shard=shard, node="client", outcome=outcome, **fields)
        reports = results.attempts[key].reports if key in results.attempts else []
        results.update(key, reports=[*reports, report], progress=Progress(frames_lost=self.frames_lost))

    def _shard(self, pod):
        labels = pod["metadata"]["labels"]
        key = int(labels[names.RUN]), int(labels[names.ATTEMPT])
        return self.store.results[labels[names.OWNER_UID]], key, int(labels[names.SHARD])

    def store_works(self):
        for results in self.store.results.values():
            for key in [key for key, state in results.attempts.items() if state.committed]:
                manifest = results.manifests[key]
                del results.attempts[key]
                said = manifest.model_dump(include={"outcome", "reason", "message"})
                tallies = {"lost": Tally(bad=self.frames_lost, total=100)}
                results.verdicts.append(
                    Verdict(run=key[0], attempt=key[1], point=manifest.run.point.index, **said, **tallies)
                )
            if results.ending and not results.summary_error:
                results.headline = results.headline or Headline(
                    sentence="All is well.",
                    valid=True,
                    objective_met=True,
                    runs=1,
                    points=1,
                    rich_p95_ms=41.26,
                )

    def ingest_pod(self, *, code=0, **result):
        """The Job's pod runs, and ends with this result."""
        [job] = self.cluster.all("Job")
        template = copied(job["spec"]["template"])
        template["metadata"]["labels"]["batch.kubernetes.io/controller-uid"] = job["metadata"]["uid"]
        template["metadata"] |= {"name": f"ingest-{job['metadata']['uid']}", "namespace": NAMESPACE}
        pod = self.cluster.add({"kind": "Pod", **template})
        self.start(pod)
        self.end(pod, code, message=Ingested(**result).model_dump_json())
        job["status"] = {"conditions": [{"type": "Failed" if code else "Complete", "status": "True"}]}


def component_of(pod):
    return pod["metadata"]["labels"][names.COMPONENT]


def node_for(pod):
    return "cloudlet" if component_of(pod) in ("backend", "load") else "client"
