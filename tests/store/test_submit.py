"""What `run --cluster` does before it follows, with the real store and a kubectl that only remembers."""

import asyncio
import io
import json

import pytest
import yaml
from rich.console import Console

from cloudletbench.cache import default_cache
from cloudletbench.errors import InputError, RunError
from cloudletbench.manifests import load_manifests
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.traces.cache import keep_in_cache
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster import run
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.cluster.submit import submit
from tests.cluster.manifests import experiment, population, trace_set
from tests.domains.sets import class_folders, written
from tests.store.harness import KEY, TRACE

LOCAL = trace_set(recording={"path": "frames.trace", "fps": 5})


class Cluster(Kubectl):
    def __init__(self):
        super().__init__("lab")
        self.objects, self.applied, self.refused = {}, [], None

    def get_resource(self, kind, name):
        return self.objects.get((kind.__name__, name))

    def run(self, *arguments, stdin=None):
        assert arguments[0] == "apply"
        for item in json.loads(stdin)["items"]:
            if item["kind"] == self.refused:
                raise RunError("kubectl apply failed: exceeded quota")
            if "--dry-run=server" not in arguments:
                self.applied.append(item["kind"])
                self.put(item)
        return ""

    def put(self, item):
        metadata = {**item["metadata"], "uid": KEY.uid, "generation": 1}
        self.objects[item["kind"], metadata["name"]] = {**item, "metadata": metadata}

    def setup(self):
        kinds = {"mine": Experiment, "few": UserPopulation, "short": TraceSet}
        found = [kind.parse(self.get_resource(kind, name)) for name, kind in kinds.items()]
        return Setup(found[0], found[1], {"short": found[2]})


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def send(store, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    write_trace(TRACE, tmp_path / "frames.trace")
    (tmp_path / "link.txt").write_text("1\n2\n")

    def send(*documents):
        cluster.applied.clear()
        (tmp_path / "study.yaml").write_text(yaml.safe_dump_all(documents))
        manifests = load_manifests([tmp_path / "study.yaml"])
        arguments = (manifests.experiment(), cluster, store.connect(), Console(file=io.StringIO()))
        return asyncio.to_thread(submit, manifests, *arguments)

    return send


async def test_local_files_are_pushed_and_the_experiment_is_applied_last(send, cluster, store):
    linked = population(link={"uplink": {"trace": {"path": "link.txt"}}})
    assert await send(experiment("mine"), linked, LOCAL, population("unused")) == KEY
    assert cluster.applied == ["TraceSet", "UserPopulation", "Experiment"]
    assert cluster.objects["TraceSet", "short"]["spec"] == {"recording": {"digest": TRACE.digest, "fps": 5}}
    assert "retries" not in cluster.objects["Experiment", "mine"]["spec"]
    assert await store.operator.trace_info("lab", TRACE.digest)
    await store.begin(cluster.setup())
    assert [file.read_text() for file in store.results().glob("link-traces/*")] == ["1\n2\n"]


async def test_a_setup_that_a_cluster_cannot_run_changes_nothing(send, cluster, store):
    local_only = experiment("mine")
    local_only["spec"]["backend"] = {"command": ["serve"]}
    with pytest.raises(InputError, match=r"study\.yaml:\d+: spec\.backend\.command"):
        await send(local_only, population(), LOCAL)
    assert (cluster.applied, await store.operator.trace_info("lab", TRACE.digest)) == ([], None)


async def test_a_refused_experiment_changes_nothing(send, cluster, store):
    cluster.refused = "Experiment"
    with pytest.raises(RunError, match=r"nothing was changed.*exceeded quota"):
        await send(experiment("mine"), population(), LOCAL)
    assert (cluster.applied, await store.operator.trace_info("lab", TRACE.digest)) == ([], None)


async def test_all_but_paths_is_applied_as_it_is_spelt(send, cluster):
    def group(**trace):
        return {"name": "a", "link": {"delay": "0.5s", "uplink": {"trace": trace}}}

    mine = experiment("mine", duration="60s", objective={"maxLost": "1.50%"})
    await send(mine, population(groups=[group(path="link.txt")]), LOCAL)
    assert cluster.objects["Experiment", "mine"]["spec"] == mine["spec"]
    [applied] = cluster.objects["UserPopulation", "few"]["spec"]["groups"]
    assert applied == group(digest=applied["link"]["uplink"]["trace"]["digest"])


async def test_what_the_files_lack_is_taken_from_the_cluster(send, cluster):
    with pytest.raises(InputError, match="UserPopulation few is neither in the files nor in namespace lab"):
        await send(experiment("mine"), LOCAL)
    cluster.put(population())
    await send(experiment("mine"), LOCAL)
    assert cluster.applied == ["TraceSet", "Experiment"]


async def test_a_path_in_the_clusters_objects_uploads_nothing_from_this_machine(
    send, cluster, store, tmp_path
):
    cluster.put(trace_set(recording={"path": str(tmp_path / "frames.trace")}))
    with pytest.raises(InputError, match="cannot read a path"):
        await send(experiment("mine"), population())
    cluster.put(population(link={"uplink": {"trace": {"path": str(tmp_path / "link.txt")}}}))
    with pytest.raises(InputError, match="cannot read a link trace's path"):
        await send(experiment("mine"), trace_set())
    assert not (store.data / "namespaces").exists()


async def test_a_digest_that_the_store_lacks_is_pushed_from_the_cache(send, store):
    documents = (experiment("mine"), population(), trace_set(recording={"digest": TRACE.digest}))
    with pytest.raises(InputError, match="nor in this machine's cache"):
        await send(*documents)
    keep_in_cache(TRACE, default_cache())
    await send(*documents)
    assert await store.operator.trace_info("lab", TRACE.digest)


async def test_a_begun_experiment_is_rejoined_only_with_what_it_began_with(send, cluster, store):
    await send(experiment("mine", duration="1m"), population(), LOCAL)
    await store.begin(cluster.setup())
    cluster.put(population(users=9))  # Edited since, which the Experiment ignores.
    assert await send(experiment("mine", duration="60s", seed=1, suspend=True), population(), LOCAL) == KEY
    assert cluster.applied == []
    for documents, difference in [
        ((experiment("mine", duration="2m"), population(), LOCAL), "Experiment mine: spec.duration"),
        ((experiment("mine", duration="1m"), population(users=9), LOCAL), "UserPopulation few: spec.users"),
        ((experiment("mine", duration="1m"), population(), trace_set()), "TraceSet short: spec.rendered"),
    ]:
        with pytest.raises(InputError, match=difference):
            await send(*documents)
        assert cluster.applied == []


async def test_a_waiting_experiment_gets_its_mended_references(send, cluster):
    await send(experiment("mine"), population(), trace_set())
    await send(experiment("mine"), population(), LOCAL)
    assert cluster.applied == ["TraceSet", "UserPopulation"]


async def test_a_queued_experiment_is_rejoined_only_with_what_it_was_accepted_with(send, cluster):
    await send(experiment("mine"), population(), LOCAL)
    accepted = [
        {"kind": type(each).__name__, "name": each.name, "digest": each.spec_digest()}
        for each in cluster.setup().references
    ]
    cluster.objects["Experiment", "mine"]["status"] = {"phase": "Queued", "references": accepted}
    assert await send(experiment("mine"), population(), LOCAL) == KEY
    with pytest.raises(InputError, match="accepted with another UserPopulation few"):
        await send(experiment("mine"), population(users=9), LOCAL)
    assert cluster.applied == []


def test_the_option_and_the_manifests_must_agree_on_the_namespace(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    placed = UserPopulation.parse({**population(), "metadata": {"name": "few", "namespace": "lab"}})
    assert Kubectl.choose(None, None, [placed]).namespace == "lab"
    with pytest.raises(InputError, match="names the namespace lab, not other"):
        Kubectl.choose("other", None, [placed])


def follow(monkeypatch, *statuses, trace_set_status=None):
    """Each status is one answer of the API server."""
    monkeypatch.setattr(run, "STATUS_POLL_SECONDS", 0)
    answers, cluster, console = iter(statuses), Cluster(), Console(file=io.StringIO())

    def get_resource(kind, _):
        status = next(answers) if kind is Experiment else trace_set_status
        if isinstance(status, Exception):
            raise status
        return status and {"metadata": {"uid": KEY.uid, "generation": 2}, "status": status}

    cluster.get_resource = get_resource
    return run.follow(cluster, "mine", KEY.uid, ["short"], console), console.file.getvalue()


def test_following_tells_each_step_once_and_outlasts_a_lost_connection(monkeypatch):
    queued = {"phase": "Queued", "reason": "Queued", "message": "1 ahead"}
    last, told = follow(monkeypatch, queued, queued, RunError("refused"), queued, {"phase": "Complete"})
    assert (last.phase, told) == ("Complete", "Queued: 1 ahead\nTrying again: refused\n")
    assert follow(monkeypatch, queued, None)[0] is None


def test_following_ends_when_the_current_version_of_a_trace_set_cannot_be_read(monkeypatch):
    failed = {"type": "Ready", "status": "False", "reason": "IngestFailed", "message": "no such file"}
    status = {"conditions": [{**failed, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    answers = ({"phase": "Pending"}, {"phase": "Complete"})
    assert follow(monkeypatch, *answers, trace_set_status={**status, "observedGeneration": 1})[0]
    with pytest.raises(RunError, match="TraceSet short could not be read: no such file"):
        follow(monkeypatch, *answers, trace_set_status={**status, "observedGeneration": 2})


async def test_domains_by_path_are_built_here_and_named_by_digest(send, cluster, store, tmp_path):
    class_folders(tmp_path / "photos", "abc")
    domains = written("photos", {"path": "photos", "classes": ["a", "b"]}, shift="partial", period="9s")
    on_device = experiment("mine")
    on_device["spec"] = {"traceSet": "short", "backend": {"app": "vision"}}
    await send(on_device, trace_set(domains=domains))
    pinned = cluster.objects["TraceSet", "short"]["spec"]["domains"]
    stored = await store.operator.trace_info("lab", pinned["digest"])
    assert pinned == {"task": "classification", "shift": "partial", "fps": 15, "digest": stored.digest}
    assert (stored.domains.classes, stored.domains.period, stored.domains.in_place) == (3, 9, False)
