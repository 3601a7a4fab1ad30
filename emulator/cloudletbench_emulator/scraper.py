"""Scrapes the backends' own Prometheus metrics, past the users' links and on a thread of its own.

A shard does it, since it has the Secrets and the certificates, and network policies let it reach backends.
"""

import asyncio
import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

import aiohttp
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic.alias_generators import to_snake
from yarl import URL

from cloudletbench.cpu import give_way
from cloudletbench.errors import RunError
from cloudletbench.redaction import redacted_text
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.backend_metrics import Metrics
from cloudletbench.resources.http import PLACEHOLDER
from cloudletbench.results.attempt import Assignment, RunningInstance
from cloudletbench.results.backend_metrics import CACHE, QUEUED, RUNNING, Scrapes, recorded
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.samples import READINGS
from cloudletbench.text.display import on_one_line, shortened
from cloudletbench.wire.address import Address
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.metrics_page import PageReader
from cloudletbench_emulator.preparation import MetricsUnreadable
from cloudletbench_emulator.transports.registry import secrets_of, tls_context

_TIMEOUT_SECONDS = 10.0
_CHECK_SECONDS = 5.0
_LAST_SECONDS = 1.0
_CHUNK_SECONDS = 60.0
_MAX_PAGE_BYTES = 16 << 20
_MOST_REDIRECTS = 3
_LIVE = {
    QUEUED: "Requests that wait in a backend instance, by its own gauges.",
    RUNNING: "Requests that it works on.",
    CACHE: "The share of its KV cache that is in use.",
}


class _Failure(Exception):
    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class Target:
    """One instance's page."""

    def __init__(self, instance: RunningInstance, backend: Backend, metrics: Metrics, ip: str) -> None:
        """`ip` is the address at which users reach it."""
        self.instance, protocol = instance, backend.effective_protocol
        address = Address.of(instance.url, protocol)
        own_port = instance.own_port or backend.port or address.ports[0]
        port = instance.metrics_port or metrics.port or own_port
        self._authority = Address(address.host, (port,)).authority
        self._headers, secrets = {"host": self._authority}, secrets_of(protocol)
        self._has_secret = any(header.value_from for header in protocol.headers)
        self._tls = tls_context(protocol) if port == own_port else None
        self._server_name = backend.server_name(address.host) if self._tls else None
        if self._tls:
            self._tls.set_alpn_protocols(["http/1.1"])
        for header in protocol.headers if port == own_port else ():
            secret = secrets[header.value_from.variable] if header.value_from else ""
            value = (header.prefix or "") + secret or PLACEHOLDER.sub("0", header.value or "")
            if not header.name.lower().startswith(("content-", "accept")):
                self._headers[header.name.lower()] = value
        self._headers["accept"] = "text/plain"
        self._ip = ip
        self.url = f"{'https' if self._tls else 'http'}://{self._authority}{metrics.path}"
        self._reader = PageReader(recorded(metrics))
        self._answered = self._failed = 0
        self._error: str | None = None
        self.latest: dict[str, float] = {}

    @property
    def scrapes(self) -> Scrapes:
        counts = {"answered": self._answered, "failed": self._failed}
        return Scrapes(instance=self.instance.name, **counts, error=self._error, kinds=self._reader.kinds)

    async def check(self) -> None:
        """Raises MetricsUnreadable. A server may open its port for metrics a little after the other."""
        now = asyncio.get_running_loop().time
        deadline = now() + _CHECK_SECONDS
        while True:
            try:
                if await self._read(_TIMEOUT_SECONDS):
                    return
                raise _Failure(
                    "the page has no gauge of vLLM, llama.cpp or Triton, and none of backend.metrics.series"
                )
            except _Failure as failure:
                if not failure.may_pass or now() >= deadline:
                    where = f"the metrics of backend {self.instance.name} at {self.url}"
                    message = f"{where} cannot be read: {failure}; see backend.metrics.path and port"
                    raise MetricsUnreadable(redacted_text(message)) from None
            await asyncio.sleep(0.2)

    async def scrape(self, timeout: float) -> dict[str, float]:
        """By measure, and empty if it failed."""
        try:
            self.latest = await self._read(timeout)
            self._answered += 1
        except _Failure as failure:
            self.latest, self._failed, self._error = {}, self._failed + 1, str(failure)
        return self.latest

    async def _read(self, timeout: float) -> dict[str, float]:
        try:
            # A connection that was kept open would take one of a small server's few threads.
            async with asyncio.timeout(timeout), aiohttp.ClientSession(headers=self._headers) as session:
                page = await self._fetch(session)
        except TimeoutError:
            raise _Failure(f"no answer within {timeout:g}s", may_pass=True) from None
        except aiohttp.ClientConnectorError as error:
            is_refused = isinstance(error.os_error, ConnectionRefusedError)
            cause = "nothing listens there" if is_refused else str(error.os_error)
            raise _Failure(cause, may_pass=True) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _Failure(f"no proper HTTP reply came ({type(error).__name__})", may_pass=True) from None
        try:
            return self._reader.read(page)
        except (ValueError, IndexError, OverflowError) as error:
            raise _Failure(f"it is not in Prometheus's text format{self._quoted(str(error))}") from None

    async def _fetch(self, session: aiohttp.ClientSession) -> bytes:
        url = URL(self.url, encoded=True)
        for _ in range(1 + _MOST_REDIRECTS):
            async with session.get(
                url.with_host(self._ip),
                ssl=self._tls or True,
                server_hostname=self._server_name,
                allow_redirects=False,
            ) as response:
                page = bytearray()
                async for part in response.content.iter_any():
                    page += part
                    if len(page) > _MAX_PAGE_BYTES:
                        raise _Failure(f"the page is over {_MAX_PAGE_BYTES >> 20} MiB")
            if response.status == 200:
                return bytes(page)
            if not (300 <= response.status < 400 and "location" in response.headers):
                said = f"HTTP {response.status}{self._quoted(page[:4096].decode(errors='replace'))}"
                raise _Failure(said, may_pass=response.status in (502, 503, 504))
            # As from /metrics to /metrics/. The headers may be secret, so they go to no other server.
            onward = url.join(URL(response.headers["location"]))
            if (onward.scheme, onward.host, onward.port) != (url.scheme, url.host, url.port):
                raise _Failure(f"it redirects to another server{self._quoted(str(onward))}")
            url = onward
        raise _Failure("it keeps redirecting")

    def _quoted(self, text: str) -> str:
        """A server may repeat what it was sent."""
        line = on_one_line(text)
        return f" ({shortened(line, 200)})" if line and not self._has_secret else ""


@dataclass(eq=False, repr=False)
class Scraper(Collector):
    """For the instances whose first user this shard has."""

    assignment: Assignment
    shard: int
    files: ResultFiles
    now: Callable[[], float]
    _targets: list[Target] = field(default_factory=list)
    _readings: list[tuple[float, str, str, float]] = field(default_factory=list)
    _chunks: int = 0

    async def check(self, metrics: Metrics, dialer: Dialer) -> None:
        """Once the backends have been reached. Raises MetricsUnreadable."""
        first = {seat.instance: seat for seat in reversed(self.assignment.seats)}
        for instance in self.assignment.instances:
            if (seat := first.get(instance.name)) and seat.shard == self.shard:
                _, (ip, _) = dialer.address_of(seat.user)
                self._targets.append(Target(instance, self.assignment.run.point.backend, metrics, ip))
                await self._targets[-1].check()

    def start(self, zero: float) -> None:
        self._zero = zero
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._scrape_all()), daemon=True)
        self._thread.start()

    async def finish(self) -> list[Scrapes]:
        self._stop.set_result(None)
        await asyncio.to_thread(self._thread.join)
        return [target.scrapes for target in self._targets]

    def collect(self) -> Iterator[Metric]:
        for name, meaning in _LIVE.items():
            family = GaugeMetricFamily(f"cloudletbench_backend_{to_snake(name)}", meaning, labels=["backend"])
            for target in self._targets:
                if (value := target.latest.get(name)) is not None:
                    family.add_metric([target.instance.pod or f"backend-{target.instance.name}"], value)
            yield family

    async def _scrape_all(self) -> None:
        give_way()
        following = [asyncio.create_task(self._follow(target)) for target in self._targets]
        stop = asyncio.wrap_future(self._stop)
        while not (await asyncio.wait([stop], timeout=_CHUNK_SECONDS))[0]:
            await self._flush()
        for task in following:
            task.cancel()
        await asyncio.gather(*(self._note(target, _LAST_SECONDS) for target in self._targets))
        for target in self._targets:
            target.latest = {}
        await self._flush()

    async def _follow(self, target: Target) -> None:
        period = min(max(0.5, len(self._targets) / 50), 2.0)
        while True:
            await self._note(target, _TIMEOUT_SECONDS)
            # At a steady pace, it could meet a camera's frames in the same phase each time.
            await asyncio.sleep(period * random.uniform(0.5, 1.5))

    async def _note(self, target: Target, timeout: float) -> None:
        values = await target.scrape(timeout)
        # A busy server writes the page just before it answers, not when it is asked.
        at = self.now() - self._zero
        self._readings += [(at, target.instance.name, measure, value) for measure, value in values.items()]

    async def _flush(self) -> None:
        if readings := self._readings[:]:
            path = self.assignment.paths.readings(self.shard, self._chunks)
            with contextlib.suppress(RunError):  # They are kept for the next chunk.
                await asyncio.to_thread(self.files.put, path, READINGS.tuples_to_parquet(readings))
                del self._readings[: len(readings)]
                self._chunks += 1
