"""Results belong to a namespace, and not to its name."""

import asyncio
import hashlib

import pytest

from cloudletbench.store.client import stored_trace_info, upload_trace
from cloudletbench.store.protocol import (
    DELETED_NAMESPACES_ROUTE,
    ExperimentKey,
    StoreRefusal,
    experiments_route,
    link_trace_route,
    restore_route,
)
from cloudletbench.store.records import DeletedNamespaces, StoredExperiments
from cloudletbench.traces.stored import write_trace
from tests.store.harness import KEY, TRACE, InThread, make_setup

LATER = ExperimentKey("lab", "22222222-bbbb")
LINK = b"1\n2\n"
LINK_DIGEST = f"sha256:{hashlib.sha256(LINK).hexdigest()}"
LINKED = make_setup(population={"link": {"uplink": {"trace": {"digest": LINK_DIGEST}}}})


async def fill(store):
    write_trace(TRACE, store.folder / "trace")
    await asyncio.to_thread(upload_trace, store.connect(), "lab", store.folder / "trace", TRACE.digest)
    await InThread(store.connect()).request("PUT", link_trace_route("lab", LINK_DIGEST), LINK)
    await store.begin()
    await store.finish()


async def seen_by(store, namespace="lab", account="default"):
    """The UIDs of its results, and whether it has the trace. Another account stands for a new token."""
    connection = store.connect(namespace, account)
    listed = await InThread(connection).request("GET", experiments_route(namespace))
    trace = await asyncio.to_thread(stored_trace_info, connection, namespace, TRACE.digest)
    return [each.uid for each in StoredExperiments.from_json(listed).items], trace is not None


def as_operator(store, method, route):
    return InThread(store.connect("system", "operator")).request(method, route)


async def deleted(store):
    found = DeletedNamespaces.from_json(await as_operator(store, "GET", DELETED_NAMESPACES_ROUTE)).items
    return {each.id: (each.name, [result.uid for result in each.results]) for each in found}


def as_in_version_1(store):
    for binding in store.data.glob("namespaces/*/namespace.json"):
        binding.unlink()


async def test_a_namesake_inherits_nothing_and_has_its_own(store):
    await fill(store)
    store.kubernetes.namespaces["lab"] = "second"
    assert await seen_by(store, account="new") == ([], False)
    assert await store.operator.trace_info("lab", TRACE.digest) is None
    for method, route in (("GET", "/archive"), ("GET", "/files/manifests.yaml"), ("DELETE", "")):
        with pytest.raises(StoreRefusal, match="namespace lab has no results"):
            await InThread(store.connect("lab", "new")).request(method, KEY.route + route)
    with pytest.raises(StoreRefusal, match="namespace lab has no link trace"):
        await store.begin(LINKED, LATER)

    await store.begin(key=LATER)
    await store.restart()
    assert await seen_by(store) == ([LATER.uid], False)
    assert (await store.operator.frozen(LATER)).provenance.namespace == "lab"
    assert await deleted(store) == {"lab": ("lab", [KEY.uid])}
    await asyncio.sleep(0.3)  # The store would take it for deleted if it looked in the wrong namespace.
    assert (await store.operator.state(LATER)).ending is None


@pytest.mark.parametrize("heir", ["lab", "rescue"])
async def test_an_administrator_restores_them_beside_what_a_namespace_has(store, heir):
    await fill(store)
    store.kubernetes.namespaces["lab"] = "second"
    await store.begin(key=ExperimentKey(heir, LATER.uid), started_at="2026-02-01T00:00:00Z")
    for _ in range(2):
        await as_operator(store, "PUT", restore_route(heir, "lab"))
    await store.restart()
    assert await seen_by(store, heir) == ([KEY.uid, LATER.uid], True)
    assert await store.shard(heir, key=ExperimentKey(heir, KEY.uid)).get("manifests.yaml")
    await store.begin(LINKED, ExperimentKey(heir, "33333333-cccc"))
    assert await deleted(store) == {}


async def test_nobody_takes_those_of_a_namespace_that_exists(store):
    await fill(store)
    with pytest.raises(StoreRefusal, match="belongs to namespace lab, which exists"):
        await as_operator(store, "PUT", restore_route("other", "lab"))
    store.kubernetes.namespaces["lab"] = None
    for method, route in (("PUT", restore_route("other", "lab")), ("GET", DELETED_NAMESPACES_ROUTE)):
        with pytest.raises(StoreRefusal, match="only the operator"):
            await InThread(store.connect("other")).request(method, route)
    with pytest.raises(StoreRefusal, match="there is no namespace lab"):
        await as_operator(store, "PUT", restore_route("lab", "lab"))
    assert await seen_by(store, "other") == ([], False)


async def test_those_of_version_1_go_to_the_namespace_that_is_there_at_the_upgrade(store):
    await fill(store)
    as_in_version_1(store)
    await store.restart()
    store.kubernetes.namespaces["lab"] = "second"  # Before anybody has asked for them.
    await store.restart()
    assert await seen_by(store) == ([], False)
    store.kubernetes.namespaces.clear()
    assert await seen_by(store, account="first") == ([KEY.uid], True)


@pytest.mark.parametrize("is_damaged", [False, True])
async def test_those_of_nobody_known_wait_for_an_administrator(store, is_damaged):
    await fill(store)
    as_in_version_1(store)
    if is_damaged:
        (store.data / "namespaces/lab/namespace.json").write_text("{")
    else:
        store.kubernetes.namespaces["lab"] = None
    await store.restart()
    store.kubernetes.namespaces["lab"] = "second"
    assert (await seen_by(store), await deleted(store)) == (([], False), {"lab": ("lab", [KEY.uid])})
    await as_operator(store, "PUT", restore_route("lab", "lab"))
    assert await seen_by(store) == ([KEY.uid], True)


async def test_a_namespace_named_like_anothers_folder_gets_another(store):
    await fill(store)
    store.kubernetes.namespaces["lab"] = "second"
    await store.begin(key=LATER)
    [folder] = (path.name for path in store.data.glob("namespaces/lab-*"))
    await store.begin(key=ExperimentKey(folder, "33333333-cccc"))
    assert await seen_by(store, folder) == (["33333333-cccc"], False)
    assert await seen_by(store, account="new") == ([LATER.uid], False)
