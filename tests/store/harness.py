"""The real store on loopback, before a fake API server."""

import asyncio
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from cloudletbench.plan.placement import place
from cloudletbench.plan.schedule import next_run
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.base import API_VERSION
from cloudletbench.resources.experiment import Experiment
from cloudletbench.resources.population import UserPopulation
from cloudletbench.resources.traceset import TraceSet
from cloudletbench.results.attempt import Assignment, AttemptManifest, Provenance, RunningInstance
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Conclusion
from cloudletbench.store.client import StoredResults
from cloudletbench.store.connection import StoreConnection
from cloudletbench.store.protocol import AUDIENCE, ExperimentKey
from cloudletbench.traces.trace import Trace
from cloudletbench_operator.store.access import Authorizer
from cloudletbench_operator.store.api_server import Account, ApiServer
from cloudletbench_operator.store.routes import build_app
from cloudletbench_operator.store.service import ResultsService
from cloudletbench_operator.store.sources import Sources
from cloudletbench_operator.store.uploads import Traces
from cloudletbench_operator.store.volume import Volume
from cloudletbench_operator.store.worker import AnalysisWorker
from cloudletbench_operator.store_api import StoreApi
from tests.support_pods import selected

KEY = ExperimentKey("lab", "11111111-aaaa")
FIRST = AttemptPaths(1, 1)
DONE = Conclusion(phase="Complete", reason="AllRunsFinished", message="Runs finished: 1")
QUICK_ANALYSIS = (sys.executable, "-S", str(Path(__file__).with_name("quick_analysis.py")))
TRACE = Trace([[b"\xff\xd8\xff one", b"\xff\xd8\xff two"], [b"\xff\xd8\xff" + bytes(3 << 20)]], fps=10)
# Not the loop's own threads, which the store needs in order to answer.
_CLIENT_THREADS = ThreadPoolExecutor(8)


def resource(kind, name, spec):
    return kind.parse(
        {"apiVersion": API_VERSION, "kind": kind.__name__, "metadata": {"name": name}, "spec": spec}
    )


def make_setup(name="study", *, population=None, backend=None, **spec):
    spec = {"traceSet": "frames", "population": "people", "backend": backend or {"app": "lego"}, **spec}
    return Setup(
        resource(Experiment, name, spec),
        resource(UserPopulation, "people", {"users": 2, **(population or {})}),
        {"frames": resource(TraceSet, "frames", {"rendered": {"task": "turtle"}})},
    )


def make_provenance(name="study", started_at="2026-01-01T00:00:00Z"):
    return Provenance(
        experiment=name,
        runner="cluster",
        started_at=started_at,
        seed=1,
        shaping="none",
        shaping_reason="no links",
        versions={},
        traces={"frames": TRACE.info()},
    )


def make_assignment(setup=None, *, verdicts=(), instances=None):
    setup = setup or make_setup()
    run = next_run(setup, verdicts)
    placement = place(run.point, users_per_shard=1)
    return Assignment(
        experiment=setup.experiment.name,
        run=run,
        objective=setup.spec.effective_objective,
        shaping="none",
        trace=TRACE.info(),
        instances=instances or [RunningInstance(name="default-0", pool="default", url="ws://127.0.0.1:1")],
        shards=placement.shards,
        seats=placement.seats,
    )


def manifest_of(assignment, outcome="completed"):
    return AttemptManifest(run=assignment.run, outcome=outcome)


async def eventually(look, timeout=60):
    async with asyncio.timeout(timeout):
        while not (seen := await look()):
            await asyncio.sleep(0.02)
    return seen


class FakeApiServer:
    """A token reads NAMESPACE/ACCOUNT/AUDIENCE."""

    def __init__(self):
        self.reviews = 0
        self.namespaces = {}
        """UIDs, and None for one that is deleted. Any other exists."""
        self.experiments = {}
        self.kubelet_port = None
        self.exporters = {}
        self.pods, self.listings = [], Counter()
        self.app = web.Application()
        self.app.add_routes(
            [
                web.post("/apis/authentication.k8s.io/v1/tokenreviews", self._review),
                web.get(
                    f"/apis/{API_VERSION}/namespaces/{{namespace}}/experiments/{{name}}", self._experiment
                ),
                web.get("/api/v1/namespaces/{name}", self._namespace),
                web.get("/api/v1/nodes/{name}", self._node),
                web.get("/api/v1/pods", self._pods),
                web.get("/api/v1/namespaces/{namespace}/pods", self._pods),
                web.post("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", self._token),
            ]
        )

    async def _review(self, request):
        self.reviews += 1
        spec = (await request.json())["spec"]
        match spec["token"].split("/"):
            case [namespace, account, audience] if audience in spec["audiences"]:
                user = {"username": f"system:serviceaccount:{namespace}:{account}"}
                status = {"authenticated": True, "user": user, "audiences": [audience]}
            case [namespace, account, "unaware-of-audiences"]:
                status = {
                    "authenticated": True,
                    "user": {"username": f"system:serviceaccount:{namespace}:{account}"},
                }
            case ["person"]:
                status = {"authenticated": True, "user": {"username": "lab"}, "audiences": [AUDIENCE]}
            case _:
                status = {"error": "invalid bearer token"}
        return web.json_response({"status": status}, status=201)

    async def _namespace(self, request):
        name = request.match_info["name"]
        uid = self.namespaces.get(name, f"first-{name}")
        return web.json_response({"metadata": {"uid": uid}}, status=200 if uid else 404)

    async def _experiment(self, request):
        found = self.experiments.get((request.match_info["namespace"], request.match_info["name"]))
        return web.json_response(found or {}, status=200 if found else 404)

    async def _node(self, _):
        addresses = [{"type": "Hostname", "address": "node1"}, {"type": "InternalIP", "address": "127.0.0.1"}]
        endpoints = {"kubeletEndpoint": {"Port": self.kubelet_port}}
        return web.json_response({"status": {"addresses": addresses, "daemonEndpoints": endpoints}})

    async def _pods(self, request):
        if "fieldSelector" not in request.query:
            self.listings["pods"] += 1
            namespace, selector = request.match_info.get("namespace"), request.query["labelSelector"]
            return web.json_response({"items": selected(self.pods, namespace, selector)})
        node = request.query["fieldSelector"].split(",")[0].removeprefix("spec.nodeName=")
        address = self.exporters.get((node, request.query["labelSelector"]))
        if request.match_info.get("namespace", "gpu-operator") != "gpu-operator":
            address = None
        pod = {"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}, "status": {"podIP": address}}
        return web.json_response({"items": [pod] if address else []})

    async def _token(self, request):
        return web.json_response({"status": {"token": f"token-of-{request.match_info['name']}"}})


class Store:
    """`open` and `close` stand for the pod's start and end. The volume and the port stay."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "volume"
        self.kubernetes = FakeApiServer()
        self.port = None
        self._connections = []

    async def __aenter__(self):
        self._api_server = TestServer(self.kubernetes.app)
        await self._api_server.start_server()
        await self.open()
        self.operator = StoreApi(self.url, self.token_file("system", "operator"))
        return self

    async def __aexit__(self, *_):
        for connection in self._connections:
            connection.close()
        await self.operator.close()
        await self.close()
        await self._api_server.close()

    def storage(self, reserve_bytes):
        return Volume(self.data, reserve_bytes=reserve_bytes), None

    async def open(self, *, worker=None, reserve_bytes=0, max_trace_bytes=1 << 30, dcgm=None):
        self._stack = stack = AsyncExitStack()
        self.api = api = ApiServer(
            URL(str(self._api_server.make_url(""))), self.token_file("system", "store")
        )
        stack.push_async_callback(api.aclose)
        sources = Sources(api, kubelet_account=Account("system", "metrics"), dcgm=dcgm)
        stack.push_async_callback(sources.close)
        volume, cache = self.storage(reserve_bytes)
        worker = worker or AnalysisWorker(QUICK_ANALYSIS)
        service = ResultsService(volume, api, worker, sources, cache=cache, watch_interval=0.05)
        stack.push_async_callback(service.close)
        await service.open()
        authorizer = Authorizer(api.review_token, Account("system", "operator"))
        app = build_app(authorizer, service, Traces(volume, max_bytes=max_trace_bytes))
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", self.port or 0).start()
        self.port = runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"

    async def close(self):
        await self._stack.aclose()

    async def restart(self, **options):
        await self.close()
        await self.open(**options)
        await self.operator.close()

    def token_file(self, namespace="lab", account="default", audience=AUDIENCE):
        file = self.folder / f"token-{namespace}-{account}-{audience}"
        file.write_text(f"{namespace}/{account}/{audience}\n")
        return file

    def connect(self, *who, retry_for=30):
        self._connections.append(StoreConnection.to(self.url, self.token_file(*who), retry_for=retry_for))
        return self._connections[-1]

    def shard(self, *who, key=KEY):
        return InThread(StoredResults(self.connect(*who), key.route))

    def results(self, key=KEY):
        return self.data / "namespaces" / key.namespace / "experiments" / key.uid / "results"

    async def begin(self, setup=None, key=KEY, **provenance):
        setup = setup or make_setup()
        name = setup.experiment.name
        self.kubernetes.experiments[key.namespace, name] = {"metadata": {"uid": key.uid}}
        await self.operator.begin(key, setup, make_provenance(name, **provenance))

    async def state_where(self, holds, key=KEY):
        async def look():
            state = await self.operator.state(key)
            return holds(state) and state

        return await eventually(look)

    async def finish(self, key=KEY, ending=DONE):
        await self.operator.finish(key, ending)
        return await self.state_where(lambda state: state.settled, key)


class InThread:
    """Makes a blocking object's methods awaitable, since the store runs on the test's own loop."""

    def __init__(self, blocking):
        self._blocking = blocking

    def __getattr__(self, name):
        def call(*arguments, **options):
            work = _CLIENT_THREADS.submit(getattr(self._blocking, name), *arguments, **options)
            return asyncio.wrap_future(work)

        return call
