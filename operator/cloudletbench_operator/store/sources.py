"""Samples an attempt's resource use from its start to its commit. Each measure has exactly one source."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from yarl import URL

from cloudletbench.errors import RunError
from cloudletbench.results.attempt import Assignment
from cloudletbench.results.observed import pod_selectors
from cloudletbench.results.samples import Measure, Reading, readings_to_parquet
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_operator.names import pod_name_prefix
from cloudletbench_operator.pods.selection import SelectedPod, without_our_pods
from cloudletbench_operator.store.api_server import TOKEN_SECONDS, Account, ApiServer
from cloudletbench_operator.store.measures import (
    NodeLoad,
    PodMeasures,
    backend_measures,
    gpu_measures,
    node_cores,
)
from cloudletbench_operator.store.targets import Target, Targets

BACKEND_INTERVAL = 1.0
PODS_INTERVAL = 1.0
NODE_INTERVAL = 5.0
GPU_INTERVAL = 1.0
"""The exporter gives no timestamps, so only a change between two reads shows when it refreshed."""
MAX_PAGE_BYTES = 64 << 20
MAX_BACKEND_PAGE_BYTES = 4 << 20
"""Less, since `vision.image` makes the page a user's, and every instance is read each second."""


@dataclass(frozen=True)
class Source:
    name: str
    interval: float
    read: Callable[[], Awaitable[list[Reading]]]
    finds_sources: bool = False
    """Whether there may be new ones after a read."""


@dataclass(frozen=True)
class Dcgm:
    selectors: Sequence[str]
    port: int
    namespace: str | None = None


class Sources:
    def __init__(self, api: ApiServer, *, kubelet_account: Account | None, dcgm: Dcgm | None) -> None:
        self._api, self._kubelet_account, self._dcgm = api, kubelet_account, dcgm
        self._kubelet_token, self._renew_token_at = "", 0.0
        # Kubelets' certificates are mostly self-signed. The token that they get can only read metrics.
        connector = aiohttp.TCPConnector(ssl=False, limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(total=5))

    async def close(self) -> None:
        await self._session.close()

    def of(self, namespace: str, assignment: Assignment, start: float) -> Callable[[], list[Source]]:
        """Each call of the result gives those that are new, since observed pods may come to any node."""
        targets, selectors = Targets.started_for(assignment), pod_selectors(assignment.run.point.backend)
        first = [self._backend(i.name, i.metrics_url, start) for i in assignment.instances if i.metrics_url]
        first += [
            self._selected(namespace, i.name, selectors[i.pool], targets, start)
            for i in assignment.instances
            if i.pool in selectors
        ]
        nodes: set[str] = set()
        gpu_nodes: set[str] = set()

        def new() -> list[Source]:
            sources, first[:] = list(first), []
            for node, on_node in targets.by_node().items():
                if self._kubelet_account and node not in nodes:
                    nodes.add(node)
                    sources.append(self._kubelet(node, namespace, assignment.experiment, targets, start))
                if self._dcgm and node not in gpu_nodes and any(target.has_gpu for target in on_node):
                    gpu_nodes.add(node)
                    sources.append(self._exporter(self._dcgm, node, namespace, targets, start))
            return sources

        return new

    def _selected(
        self, namespace: str, instance: str, selector: str, targets: Targets, start: float
    ) -> Source:
        async def read() -> list[Reading]:
            pods = await self._api.pods(namespace, without_our_pods(selector))
            return targets.follow(instance, map(SelectedPod, pods), time.time() - start)

        return Source(f"the pods of {instance}", PODS_INTERVAL, read, finds_sources=True)

    def _backend(self, instance: str, url: str, start: float) -> Source:
        async def read() -> list[Reading]:
            page = await self._fetch(URL(url), max_bytes=MAX_BACKEND_PAGE_BYTES)
            at = time.time() - start  # A busy backend keeps the request waiting, and then reads its counters.
            return [Reading(at, instance, *measured) for measured in backend_measures(page).items()]

        return Source(f"backend {instance}", BACKEND_INTERVAL, read)

    def _kubelet(self, node: str, namespace: str, experiment: str, targets: Targets, start: float) -> Source:
        pods: set[str] = set()
        measures, load = PodMeasures(namespace, pods), NodeLoad(namespace, pod_name_prefix(experiment), pods)
        origins: dict[tuple[str, Measure], float] = {}
        address: URL | None = None

        def reading(at: float, target: Target, measure: Measure, value: float) -> Reading:
            # An observed pod may have run for months. Were its sum over containers to fall, as when the store
            # restarts, all of that would be taken for growth since a reset.
            if target.is_observed and measure.endswith("Seconds"):
                value -= origins.setdefault((target.name, measure), value)
            return Reading(at - start, target.name, measure, value)

        async def read() -> list[Reading]:
            nonlocal address
            if not (on_node := targets.by_node().get(node)):
                return []
            if not (address := address or await self._api.kubelet(node)):
                raise RunError("the node has no InternalIP")
            page = await self._fetch(address / "metrics" / "cadvisor", await self._token())
            pods.update(target.pod for target in on_node)
            of_pods = defaultdict(list)
            for at, pod, measure, value in measures.read(page):
                of_pods[pod].append((at, measure, value))
            of_node, cores = load.read(page), node_cores(page)
            return [
                reading(at, target, measure, value)
                for target in on_node
                for at, measure, value in (*of_pods[target.pod], *of_node)
                # Readings are so far apart that an earlier one would mix the backend's start-up into the run.
                if at >= start and measure not in target.not_from_kubelet
            ] + [
                reading(time.time(), each, "nodeCores", cores)
                for each in on_node
                if cores and each.is_observed
            ]

        return Source(f"the kubelet of {node}", NODE_INTERVAL, read)

    def _exporter(self, dcgm: Dcgm, node: str, namespace: str, targets: Targets, start: float) -> Source:
        hosts: Sequence[str] = ()

        async def read() -> list[Reading]:
            nonlocal hosts
            if not (on_gpus := [target for target in targets.by_node().get(node, ()) if target.has_gpu]):
                return []
            found, hosts = hosts, ()
            for selector in dcgm.selectors:
                found = found or await self._api.pod_addresses(node, selector, dcgm.namespace)
            if not found:
                raise RunError(f"no pod there matches {' or '.join(dcgm.selectors)}")
            page = await self._fetch(URL.build(scheme="http", host=found[0], port=dcgm.port, path="/metrics"))
            hosts = found  # After a failure it is looked up again, since the pod may have been replaced.
            at, used = time.time() - start, gpu_measures(page, namespace, {each.pod for each in on_gpus})
            return [
                Reading(at, each.name, *measured) for each in on_gpus for measured in used[each.pod].items()
            ]

        return Source(f"the DCGM exporter of {node}", GPU_INTERVAL, read)

    async def _token(self) -> str:
        if self._kubelet_account and time.monotonic() >= self._renew_token_at:
            self._kubelet_token = await self._api.request_token(self._kubelet_account)
            self._renew_token_at = time.monotonic() + TOKEN_SECONDS / 2
        return self._kubelet_token

    async def _fetch(self, url: URL, token: str | None = None, *, max_bytes: int = MAX_PAGE_BYTES) -> str:
        headers = {"Accept": "text/plain", **({"Authorization": f"Bearer {token}"} if token else {})}
        async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
            if reply.status != 200:
                raise RunError(f"{url} answered {reply.status}")
            page = bytearray()
            async for block in reply.content.iter_any():
                page += block
                if len(page) > max_bytes:
                    raise RunError(f"{url} is too long")
        return page.decode(errors="replace")


SAVE_INTERVAL = 30.0
LAST_READ_SECONDS = 2.0
"""How long a commit waits for the readings that close the attempt."""

log = logging.getLogger(__name__)


class Sampler:
    """What cannot be read, or has no room, just has no rows. Readings outlast an outage of the bucket."""

    def __init__(self, new_sources: Callable[[], list[Source]], save: Callable[[bytes], None]) -> None:
        self._new_sources, self._save = new_sources, save
        self._polls: list[asyncio.Task[None]] = []
        self._readings: list[Reading] = []
        self._stopping = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._work = asyncio.create_task(self._run())

    async def stop(self) -> None:
        """Returns once everything is saved. After StoreUnavailable, call it again."""
        self._stopping.set()
        await asyncio.shield(self._work)
        await self._flush()

    def _poll_new_sources(self) -> None:
        self._polls += [asyncio.create_task(self._poll(source)) for source in self._new_sources()]

    async def _run(self) -> None:
        self._poll_new_sources()
        while not await self._stops_within(SAVE_INTERVAL):
            with suppress(StoreUnavailable):
                await self._flush()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*self._polls), LAST_READ_SECONDS)

    async def _poll(self, source: Source) -> None:
        failing = False
        while True:
            began, last = time.monotonic(), self._stopping.is_set()
            try:
                readings = await source.read()
                self._readings += readings
                failing = False
                if source.finds_sources and not self._stopping.is_set():
                    self._poll_new_sources()
            except Exception as error:
                if not failing:
                    log.warning("Cannot read %s: %s", source.name, str(error) or type(error).__name__)
                failing = True
            if last:
                return
            await self._stops_within(began + source.interval - time.monotonic())

    async def _stops_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), max(seconds, 0.001))
        return self._stopping.is_set()

    async def _flush(self) -> None:
        async with self._flushing:
            readings, self._readings = self._readings, []
            try:
                if readings:
                    await asyncio.to_thread(lambda: self._save(readings_to_parquet(readings)))
            except StoreUnavailable:
                self._readings[:0] = readings
                raise
            except (RunError, OSError) as error:
                log.warning("Cannot save %d readings of resource use: %s", len(readings), error)
