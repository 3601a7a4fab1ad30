"""The ways in which operators built on kopf are known to stall, or to get in their users' way."""

import asyncio
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import kopf
import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer, unused_port
from yarl import URL

from cloudletbench.resources.base import API_VERSION
from cloudletbench_operator import controller, watches
from cloudletbench_operator.controller import Controller
from tests.support import REPOSITORY

KINDS = {
    "v1": {"pods": "Pod", "namespaces": "Namespace", "configmaps": "ConfigMap"},
    "batch/v1": {"jobs": "Job"},
    API_VERSION: {"experiments": "Experiment", "tracesets": "TraceSet", "userpopulations": "UserPopulation"},
    "kopf.dev/v1": {"clusterkopfpeerings": "ClusterKopfPeering"},
}


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.01)


class ApiServer:
    """Has one object of each kind, among them another operator's peering. Watches are silent until `fail`."""

    def __init__(self):
        self.methods, self.watches, self.fail = set(), {}, asyncio.Event()
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._answer)

    async def _answer(self, request):
        self.methods.add(request.method)
        path = request.path.removeprefix("/apis").removeprefix("/api").strip("/")
        if not path:
            groups = [name.split("/") for name in KINDS if "/" in name]
            listed = [
                {"name": group, "versions": [{"version": v}], "preferredVersion": {"version": v}}
                for group, v in groups
            ]
            return web.json_response({"versions": ["v1"], "groups": listed})
        if path in KINDS:
            common = {"singularName": "", "verbs": ["list", "watch", "patch"]}
            resources = [
                {"name": plural, "kind": kind, "namespaced": "Cluster" not in kind, **common}
                for plural, kind in KINDS[path].items()
            ]
            return web.json_response({"resources": resources})
        version, _, plural = path.rpartition("/")
        if "watch" not in request.query:
            items = [{"metadata": {"name": "default", "namespace": "lab", "uid": plural}}]
            kind = f"{KINDS[version][plural]}List"
            return web.json_response({"apiVersion": version, "kind": kind, "metadata": {}, "items": items})
        self.watches[plural] = request.query
        await self.fail.wait()
        return web.Response(text=json.dumps({"type": "ERROR", "object": {"code": 500}}) + "\n")


@asynccontextmanager
async def watching(monkeypatch, address="127.0.0.1"):
    """The real kopf, once it has listed and is watching everything. On leaving, the watches fail."""
    api, seen, port = ApiServer(), [], unused_port()
    health = URL.build(scheme="http", host=address, port=port, path="/healthz")
    stub = SimpleNamespace(seconds_since_resync=0)
    stub.experiment_changed = stub.reference_changed = stub.child_changed = lambda o, **_: seen.append(o)
    stub.installation_changed = seen.append
    async with TestServer(api.app) as server:
        login = kopf.ConnectionInfo(server=str(server.make_url("")))
        monkeypatch.setattr(kopf, "login_via_client", lambda **_: login)
        monkeypatch.setattr(watches, "HEALTH_PORT", port)
        monkeypatch.setenv("POD_IP", address)
        earlier = asyncio.all_tasks()
        task = asyncio.create_task(watches.watch(stub))
        await until(lambda: len(seen) >= 6 and len(api.watches) >= 6)
        started = asyncio.all_tasks() - earlier
        try:
            yield SimpleNamespace(api=api, task=task, controller=stub, health=health)
        finally:
            api.fail.set()
            # kopf heeds only the first error, and asyncio would complain of the others.
            await asyncio.wait_for(asyncio.gather(*started, return_exceptions=True), 30)


async def test_kopf_writes_nothing_heeds_no_peer_and_ends_with_a_watch_that_fails(monkeypatch):
    async with watching(monkeypatch) as run:
        ours = {"experiments", "tracesets", "userpopulations"}
        assert run.api.watches.keys() == {*ours, "pods", "jobs", "configmaps"}
        assert run.api.watches["configmaps"]["fieldSelector"] == "metadata.name=cloudletbench-installation"
        assert all(int(query["timeoutSeconds"]) <= 120 for query in run.api.watches.values())
    assert "Error in the watch-stream" in str(run.task.exception())
    assert run.api.methods == {"GET"}  # So no finalizer, and no annotation.


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
async def test_the_probe_fails_once_the_resync_has_stopped(monkeypatch, address):
    async with watching(monkeypatch, address) as run, aiohttp.ClientSession() as session:
        for seconds, status in ((301, 500), (31, 200)):
            run.controller.seconds_since_resync = seconds
            assert (await session.get(run.health)).status == status


async def test_the_resync_makes_up_for_watches_that_say_nothing(world, monkeypatch):
    monkeypatch.setattr(controller, "RESYNC_SECONDS", 0.02)
    working = asyncio.create_task(Controller(world.cluster, world.reconciler, world.metrics).run())
    for name, phase in (("first", "Running"), ("second", "Queued")):
        world.experiment(name)
        await until(lambda name=name, phase=phase: world.status(name).get("phase") == phase)
    world.remove(world.resource("first"))
    await until(lambda: world.status("second")["phase"] == "Running")
    working.cancel()


async def test_nothing_that_the_operator_makes_can_hold_up_a_deletion(world):
    world.apply("TraceSet", "drawn", {"rendered": {}})
    world.experiment()
    await world.run_until("Measuring")
    children = [*world.cluster.all("Job"), *world.pods()]
    assert len(children) == 3
    for child in children:
        [owner] = child["metadata"]["ownerReferences"]
        assert not owner.get("blockOwnerDeletion")
    assert not any("finalizers" in resource["metadata"] for resource in world.cluster.objects.values())


def pruned(value, schema):
    """As the API server stores it."""
    if isinstance(value, list):
        return [pruned(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or schema.get("x-kubernetes-preserve-unknown-fields"):
        return value
    fields = {key: schema.get("properties", {}).get(key, schema.get("additionalProperties")) for key in value}
    return {key: pruned(value[key], field) for key, field in fields.items() if field}


def install_crds(world, *, without=None):
    """Returns the kinds whose status the API server has cut."""
    schemas, cut, store = {}, set(), world.cluster.replace_status
    for path in (REPOSITORY / "crds").glob("*.yaml"):
        spec = yaml.load(path.read_bytes(), yaml.CSafeLoader)["spec"]
        status = spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
        status["properties"].pop(without, None)
        schemas[spec["names"]["kind"]] = status

    async def replace_status(resource, status):
        if (kept := pruned(status, schemas[resource["kind"]])) != status:
            cut.add(resource["kind"])
        return await store(resource, kept) and {**resource, "status": kept}

    world.cluster.replace_status = replace_status
    return cut


async def test_the_crds_keep_every_field_of_every_status(world, caplog):
    cut = install_crds(world)
    world.experiment()
    await world.run_until("Measuring")
    world.remove(world.pods("emulator")[0])
    assert (await world.run_until("Complete"))["result"]
    assert not cut
    assert "CRDs" not in caplog.text


async def test_crds_that_are_older_than_the_operator_are_named_in_its_log(world, caplog):
    install_crds(world, without="estimate")
    world.experiment()
    await world.reconcile()
    assert all(fact in caplog.text for fact in ("lab/study", "status.estimate", "upgrade the CRDs"))
