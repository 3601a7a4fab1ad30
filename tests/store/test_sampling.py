import asyncio
import ssl
import subprocess
import time
from collections import Counter, defaultdict
from itertools import groupby

import pyarrow.parquet as pq
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from cloudletbench.results.attempt import RunningInstance
from cloudletbench_operator.names import OWNER_UID
from cloudletbench_operator.store import sources
from cloudletbench_operator.store.sources import Dcgm
from tests.store.harness import FIRST, KEY, eventually, make_assignment, make_setup, manifest_of
from tests.store.pages import backend_page, cadvisor_page, dcgm_page
from tests.support_pods import their_pod


class Node:
    """A backend, a DCGM exporter and a kubelet with a self-signed certificate."""

    def __init__(self):
        self.scrapes = Counter()
        self.tokens = defaultdict(set)
        self.kubelet_lag = 0.0

    def app(self):
        app = web.Application()
        app.router.add_get("/{page:.+}", self._serve)
        return app

    async def _serve(self, request):
        page = request.match_info["page"]
        self.scrapes[page] += 1
        self.tokens[page].add(request.headers.get("Authorization"))
        if page == "hung":
            await asyncio.sleep(600)
        if page == "moved":
            raise web.HTTPFound("/elsewhere")
        at = time.time() - self.kubelet_lag
        pages = {
            "backend": backend_page(cpu=self.scrapes[page]),
            "metrics/cadvisor": "".join(cadvisor_page("lab", pod, at=at, cpu=1000) for pod in "ab"),
            "metrics": dcgm_page({"gpu": 0, "pod": None, "percent": 80, "mebibytes": 1, "watts": 200}),
            "endless": backend_page(cpu=1) + "#" * sources.MAX_BACKEND_PAGE_BYTES * (page == "endless"),
            "garbage": "process_cpu_seconds_total{ many",
        }
        return web.Response(text=pages.get(page), status=200 if page in pages else 500)

    async def scraped(self, *pages):
        """Waits until each was read at least once more, in full."""
        before = self.scrapes.copy()

        async def look():
            return all(self.scrapes[page] >= before[page] + 2 for page in pages)

        await eventually(look)


@pytest.fixture(scope="module")
def self_signed(tmp_path_factory):
    pem = tmp_path_factory.mktemp("kubelet") / "kubelet.pem"
    options = [
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=node1",
        "-keyout",
        pem,
        "-out",
        f"{pem}.crt",
    ]
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{pem}.crt", pem)
    return context


@pytest.fixture
async def node(store, self_signed, monkeypatch):
    monkeypatch.setattr(sources, "BACKEND_INTERVAL", 0.02)
    monkeypatch.setattr(sources, "NODE_INTERVAL", 0.02)
    monkeypatch.setattr(sources, "GPU_INTERVAL", 0.02)
    monkeypatch.setattr(sources, "PODS_INTERVAL", 0.02)
    node = Node()
    store.kubernetes.listings = node.scrapes
    plain, kubelet = TestServer(node.app()), TestServer(node.app())
    await plain.start_server()
    await kubelet.start_server(ssl=self_signed)
    node.port, node.dcgm = plain.port, Dcgm(["app=absent", "app=dcgm"], plain.port)
    store.kubernetes.kubelet_port = kubelet.port
    store.kubernetes.exporters["node1", "app=dcgm"] = "127.0.0.1"
    await store.restart(dcgm=node.dcgm)
    yield node
    await plain.close()
    await kubelet.close()


def instance(name, pool="default", *, port=None, page=None, node="node1"):
    metrics_url = page and f"http://127.0.0.1:{port}/{page}"
    return RunningInstance(name=name, pool=pool, url="ws://x:1", node=node, pod=name, metrics_url=metrics_url)


async def start(store, *instances, setup=None):
    assignment = make_assignment(setup, instances=list(instances))
    await store.begin(setup)
    await store.operator.assign(KEY, assignment)
    await store.operator.start(KEY, FIRST, delay=0)
    return assignment


def readings(store):
    series = defaultdict(list)
    for file in sorted((store.results() / FIRST.folder).glob("resources-*.parquet")):
        for row in pq.read_table(file).to_pylist():
            series[row["instance"], row["measure"]].append((row["time"], row["value"]))
    return dict(series)


async def test_each_measure_of_each_instance_comes_from_one_source(store, node):
    backend = {"app": "lego", "pools": [{"name": "default"}, {"name": "gpu", "gpu": {"count": 1}}]}
    setup = make_setup(backend=backend, population={"pool": "gpu"})
    began = time.time()
    assignment = await start(
        store, instance("a", port=node.port, page="backend"), instance("b", "gpu"), setup=setup
    )
    await node.scraped("backend", "metrics", "metrics/cadvisor")
    await store.operator.commit(KEY, manifest_of(assignment))

    series = readings(store)
    values = {key: {value for _, value in rows} for key, rows in series.items()}
    assert values.pop(("a", "cpuSeconds")) >= {1, 2}
    assert max(value for _, value in series["a", "cpuSeconds"]) <= node.scrapes["backend"]
    assert values == {
        ("a", "memoryBytes"): {9e7},
        ("a", "throttledSeconds"): {0.25},
        ("a", "podThrottledSeconds"): {0.5},
        ("a", "receivedBytes"): {3000},
        ("a", "sentBytes"): {500},
        ("b", "cpuSeconds"): {1000},
        ("b", "memoryBytes"): {5e7},
        ("b", "throttledSeconds"): {3},
        ("b", "podThrottledSeconds"): {0.5},
        ("b", "receivedBytes"): {3000},
        ("b", "sentBytes"): {500},
        ("b", "gpuUtilization"): {0.8},
        ("b", "gpuMemoryBytes"): {2**20},
        ("b", "gpuPowerWatts"): {200},
    }
    assert all(-0.01 < at < time.time() - began for rows in series.values() for at, _ in rows)
    assert node.tokens == {
        "backend": {None},
        "metrics": {None},
        "metrics/cadvisor": {"Bearer token-of-metrics"},
    }

    await asyncio.sleep(0.1)
    after_the_commit = node.scrapes.copy()
    await asyncio.sleep(0.2)
    assert node.scrapes == after_the_commit


async def test_kubelet_readings_from_before_the_start_are_left_out(store, node):
    node.kubelet_lag = 1000
    assignment = await start(store, instance("b"))
    await node.scraped("metrics/cadvisor")
    await store.operator.commit(KEY, manifest_of(assignment))
    assert readings(store) == {}


async def test_sources_that_fail_or_hang_cost_only_their_own_rows(store, node, monkeypatch):
    monkeypatch.setattr(sources, "LAST_READ_SECONDS", 0.2)
    store.kubernetes.kubelet_port = node.port  # It speaks no TLS.
    pages = ("backend", "hung", "garbage", "broken")
    assignment = await start(store, *(instance(page, port=node.port, page=page) for page in pages))
    await node.scraped("backend", "garbage", "broken")
    await store.operator.commit(KEY, manifest_of(assignment))
    assert {name for name, _ in readings(store)} == {"backend"}
    assert (await store.state_where(lambda state: state.verdicts)).verdicts[0].outcome == "completed"


async def test_a_backend_can_neither_send_the_store_elsewhere_nor_fill_its_memory(store, node):
    pages = ("moved", "endless")
    assignment = await start(store, *(instance(p, port=node.port, page=p, node=None) for p in pages))
    await node.scraped(*pages)
    await store.operator.commit(KEY, manifest_of(assignment))
    assert (readings(store), node.tokens) == ({}, {page: {None} for page in pages})


@pytest.mark.parametrize(("namespace", "found"), [("gpu-operator", ["127.0.0.1"]), ("another", [])])
async def test_an_exporter_is_looked_for_only_in_its_namespace(store, namespace, found):
    store.kubernetes.exporters["node1", "app=dcgm"] = "127.0.0.1"
    assert await store.api.pod_addresses("node1", "app=dcgm", namespace) == found


async def test_sampling_goes_on_after_a_restart(store, node):
    assignment = await start(store, instance("a", port=node.port, page="backend", node=None))
    await node.scraped("backend")
    await store.close()
    before = readings(store)["a", "cpuSeconds"]
    await store.open()
    await node.scraped("backend")
    await store.operator.close()
    await store.operator.commit(KEY, manifest_of(assignment))
    after = readings(store)["a", "cpuSeconds"]
    assert after[: len(before)] == before
    assert len(after) > len(before)
    assert after == sorted(after)


OBSERVED = {"endpoint": "http://detector:8000/", "observe": {"selector": {"app": "detector"}}}


async def test_observed_pods_are_followed_to_any_node(store, node):
    pods, gpu = (
        store.kubernetes.pods,
        [{"name": "app", "resources": {"limits": {"nvidia.com/gpu": "1", "cpu": "2"}}}],
    )
    pods += [
        their_pod("a", restarts=4, containers=gpu),
        their_pod("b", namespace="other"),
        their_pod("emulator", labels={"app": "detector", OWNER_UID: "1"}),
        their_pod("unscheduled", phase="Pending", nodeName=""),
    ]
    endpoint = RunningInstance(name="default-0", pool="default", url=OBSERVED["endpoint"])
    assignment = await start(store, endpoint, setup=make_setup(backend=OBSERVED))
    await node.scraped("metrics", "metrics/cadvisor")
    pods[0]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    await node.scraped("pods")
    pods[0] = their_pod("b", nodeName="node2", hostNetwork=True)
    await node.scraped("pods")
    await node.scraped("metrics/cadvisor")
    await store.operator.commit(KEY, manifest_of(assignment))

    changes = {
        key: [v for v, _ in groupby(value for _, value in rows)] for key, rows in readings(store).items()
    }
    a, b = "default-0/node1/a", "default-0/node2/b"
    assert changes.pop(("default-0", "readyReplicas")) == [1, 0, 1]
    # Counters start from what the pod had used before. The traffic of the host's network is not the pod's.
    both = {"cpuSeconds": [0], "throttledSeconds": [0], "podThrottledSeconds": [0], "memoryBytes": [5e7]}
    of_a = {
        "ready": [1, 0],
        "restarts": [4],
        "cpuLimitCores": [2],
        "receivedBytes": [3000],
        "sentBytes": [500],
    }
    of_a |= {"gpuUtilization": [0.8], "gpuMemoryBytes": [2**20], "gpuPowerWatts": [200]}
    expected = {a: both | of_a, b: both | {"ready": [1], "restarts": [0]}}
    assert changes == {(pod, measure): each for pod, own in expected.items() for measure, each in own.items()}
