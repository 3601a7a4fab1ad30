"""`cloudletbench.run(cluster=True)`, with the real store and a kubectl that only remembers."""

import asyncio
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

import cloudletbench
from cloudletbench.traces.stored import write_trace
from cloudletbench_cli.cluster import run as cluster_run
from cloudletbench_cli.cluster.kubectl import Kubectl
from tests.cluster.manifests import experiment, population, trace_set
from tests.store.harness import KEY, TRACE, eventually
from tests.store.test_submit import Cluster
from tests.support import REPOSITORY

RELEASED = REPOSITORY / "tests" / "formats" / "v1" / "results" / "replay"
STUDY = [trace_set(recording={"path": Path("frames.trace")}), population(), experiment("mine")]


@pytest.fixture
def cluster(store, tmp_path, monkeypatch):
    cluster, chosen = Cluster(), []
    cluster.chosen = chosen
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Kubectl, "choose", lambda *where: chosen.append(where[:2]) or cluster)
    monkeypatch.setattr(cluster_run, "open_store", lambda kubectl: nullcontext(store.connect()))
    monkeypatch.setattr(cluster_run, "STATUS_POLL_SECONDS", 0.01)
    write_trace(TRACE, tmp_path / "frames.trace")
    return cluster


async def test_it_applies_follows_and_returns_what_it_downloads(cluster, store, capsys):
    async def applied():
        return call.done() or cluster.objects.get(("Experiment", "mine"))

    cluster.put(STUDY[1])  # So the dicts need not have it.
    where = {"cluster": True, "namespace": "lab", "context": "edge"}
    call = asyncio.ensure_future(asyncio.to_thread(cloudletbench.run, STUDY[::2], "out", **where))
    mine = await eventually(applied)
    assert not call.done(), call.exception()
    await store.begin(cluster.setup())
    await store.finish()
    shutil.copytree(RELEASED, store.results(), dirs_exist_ok=True)
    mine["status"] = {"phase": "Complete"}
    results = await call

    assert (cluster.chosen, cluster.applied) == ([("lab", "edge")], ["TraceSet", "Experiment"])
    assert (await store.operator.trace_info(KEY.namespace, TRACE.digest)).frames == 3
    stored = cloudletbench.load(shutil.copytree(RELEASED, "copy"))  # Reading a folder leaves a cache in it.
    assert len(results.frames) and results.frames.equals(stored.frames)
    assert capsys.readouterr().err.endswith("Results: out\n")


async def test_an_interrupt_detaches(cluster, monkeypatch, capsys):
    def interrupted(*_):
        raise KeyboardInterrupt

    def run():
        with pytest.raises(KeyboardInterrupt):
            cloudletbench.run(STUDY, "out", cluster=True)

    monkeypatch.setattr(cluster_run, "follow", interrupted)
    await asyncio.to_thread(run)

    assert "Experiment mine goes on" in capsys.readouterr().err
    assert "Experiment" in cluster.applied and not Path("out").exists()
