"""The backend that --backend names: started if need be, and spoken to one frame at a time."""

import asyncio
import contextlib
import json
import os
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from cloudletbench.errors import InputError, RunError
from cloudletbench.manifests import Manifests, load_manifests
from cloudletbench.plan.points import point_with
from cloudletbench.plan.secrets import local_secrets
from cloudletbench.resources.backend import DEFAULT_POOL, Backend
from cloudletbench.resources.lego import LegoTask
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.results.attempt import Instance
from cloudletbench.results.runs import Point
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.traces.cutting import Kind
from cloudletbench.traces.trace import Frame
from cloudletbench.wire.address import Address
from cloudletbench.wire.grpc import Method
from cloudletbench_cli.interrupts import catching_interrupts
from cloudletbench_cli.local.backends import LocalBackends
from cloudletbench_cli.local.metrics import LocalMetrics
from cloudletbench_cli.local.processes import Child, Launcher
from cloudletbench_cli.local.study import check_machine
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange, RoundTrip
from cloudletbench_emulator.links.base import Links
from cloudletbench_emulator.mismatch import may_be_mismatch
from cloudletbench_emulator.timers import RealTimers
from cloudletbench_emulator.transports.base import Refusal
from cloudletbench_emulator.transports.grpc import GrpcClient

# What decides how frames are spoken and answered. Placement and load do not.
_RELEVANT = ("app", "lego", "command", "endpoint", "protocol", "startupTimeout")


@dataclass(frozen=True)
class Choice:
    backend: Backend
    name: str
    folder: Path
    manifests: Manifests | None = None


def choose_backend(
    named: str,
    *,
    experiment: str | None,
    endpoint: str | None,
    pool: str | None = None,
    task: LegoTask | None = None,
) -> Choice:
    """`task` is what a rendered trace shows, and so what `lego` guides unless it names another."""
    if "://" in named or named.partition(":")[0] == "lego":
        if experiment or pool or endpoint:
            raise InputError("--experiment, --pool and --endpoint need a manifest as --backend")
        if "://" in named:
            return Choice(_parsed({"endpoint": named}, "--backend"), named, Path())
        own = {"task": named.partition(":")[2]} if ":" in named else task.written() if task else {}
        lego = {key: value for key, value in own.items() if key in LegoTask.model_fields}
        return Choice(_parsed({"app": "lego", "lego": lego}, "--backend"), named, Path())
    if not os.path.exists(named):  # noqa: PTH110 (Path's raises where it may not look.)
        raise InputError(
            f"--backend: {named} is no file, and no address such as ws://host:9099, and not lego"
        )
    manifests = load_manifests([Path(named)])
    chosen = manifests.experiment(experiment)
    setup = manifests.unchecked_setup(chosen)
    backend = _of_pool(chosen.spec.backend, pool)
    if setup and backend.app == "lego":
        with contextlib.suppress(ValueError, InputError):  # A fault of its population is none of ours.
            backend = _of_pool(point_with(setup, {}, index=0).backend, pool)
    written = {key: value for key, value in backend.resolved().items() if key in _RELEVANT}
    if endpoint:
        written = {"endpoint": endpoint, "protocol": written.get("protocol")}
    elif backend.template:
        raise InputError(
            f"the backend of {chosen.name} is a pod, which cannot start here; run it, reach it as with "
            "`kubectl port-forward`, and add --endpoint"
        )
    elif backend.app not in (None, "lego"):
        raise InputError(
            f"app: {backend.app} does not guide a task by what frames show, so it finds no steps"
        )
    name = endpoint or f"the backend of {chosen.name}"
    return Choice(_parsed(written, "--endpoint"), name, manifests.working_folder(chosen), manifests)


def _of_pool(backend: Backend, pool: str | None) -> Backend:
    pools = backend.by_pool()
    if pool not in pools and (pool or (backend.has_own_applications and len(pools) > 1)):
        raise InputError(f"choose an application with --pool, from {', '.join(pools)}")
    return pools[pool or next(iter(pools))]


def _parsed(written: dict[str, object], option: str) -> Backend:
    try:
        return Backend.parse(written)
    except ValidationError as invalid:
        raise InputError(f"{option}: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}") from None


_KINDS: dict[Feedback, Kind] = {Feedback.POSITIVE: "positive", Feedback.NEGATIVE: "negative"}
_FRAME_TIMEOUT_SECONDS = 30.0
_CONNECT_SECONDS = 5.0
_MOST_LOST_IN_A_ROW = 20

_T = TypeVar("_T")


class Response(NamedTuple):
    is_lost: bool
    feedback: Kind | None = None
    step: int | None = None
    content: bytes | str | None = None


class BackendClient:
    """One user's connection."""

    def __init__(self, running: "RunningBackend", exchange: Exchange, dialer: Dialer) -> None:
        self._running, self._exchange, self._dialer = running, exchange, dialer
        self._has_answered = False
        self._lost_in_a_row = 0
        self._may_be_starting = running.child is not None

    async def round_trip(self, frame: Frame, *, loading_seconds: float) -> RoundTrip:
        """Raises RunError if no reply comes. A command that was just started may refuse it for so long."""
        trip = await self._once_started(frame, loading_seconds) or await self._exchange.send_frame(
            frame, timeout=_FRAME_TIMEOUT_SECONDS
        )
        if trip is None:
            gone, why = self._exchange.is_closed, self._exchange.why_unanswered
            what = "closed the connection" if gone else f"did not answer within {_FRAME_TIMEOUT_SECONDS:g}s"
            raise await self._failure(f"failed on a frame: {why}" if why else what)
        return trip

    async def send_frame(self, frame: Frame) -> Response:
        """Raises RunError once the backend has gone, hangs, or refuses frame after frame."""
        reply = (await self.round_trip(frame, loading_seconds=_FRAME_TIMEOUT_SECONDS)).reply
        if reply.outcome is FrameOutcome.ANSWERED:
            self._lost_in_a_row, self._has_answered = 0, True
            return Response(False, _KINDS.get(reply.feedback), reply.step, reply.content)
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= _MOST_LOST_IN_A_ROW:
            said = f": {excerpt(reply.content)}" if reply.content else ""
            raise await self._failure(f"refused {_MOST_LOST_IN_A_ROW} frames in a row{said}")
        return Response(True, content=reply.content)

    async def _failure(self, what: str) -> RunError:
        if not self._has_answered and may_be_mismatch(error := ConnectionError(what)):
            mismatch = await self._dialer.find_mismatch(0, error)
            what += f"; {mismatch.remedy}" if mismatch else ""
        return self._running.failure(what)

    async def _once_started(self, frame: Frame, seconds: float) -> RoundTrip | None:
        """Some open their ports first, and drop or refuse frames until their model is loaded."""
        deadline, timeout = time.monotonic() + seconds * self._may_be_starting, 1.0
        self._may_be_starting = False
        while time.monotonic() < deadline and not (
            self._exchange.is_closed or self._running.interrupted.is_set()
        ):
            trip = await self._exchange.send_frame(frame, timeout=timeout)
            if trip and trip.reply.outcome is FrameOutcome.ANSWERED:
                return trip
            timeout *= 1 if trip else 2
            await asyncio.sleep(0.1)
        return None


@dataclass(frozen=True)
class RunningBackend:
    choice: Choice
    url: str
    child: Child | None
    interrupted: threading.Event
    waits_for_port: bool = True
    """For a command that listens on another one so far."""

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[BackendClient]:
        crashes: list[Exception] = []
        with contextlib.closing(RealTimers(crashes.append)) as timers:
            dialer = Dialer(urls={0: self.url}, backend=self.choice.backend, links=Links(), timers=timers)

            async def open_exchange() -> Exchange:
                try:
                    return await Exchange.open(dialer, timers, 0, shaped=False, timeout=_CONNECT_SECONDS)
                except OSError as error:
                    if may_be_mismatch(error) and (mismatch := await dialer.find_mismatch(0, error)):
                        raise self.failure(f"is not usable: {_cause(error)}; {mismatch.remedy}") from error
                    raise

            with contextlib.closing(await self._with_retries(open_exchange)) as exchange:
                yield BackendClient(self, exchange, dialer)
            if crashes:
                raise crashes[0]

    async def grpc_method(self) -> Method:
        """Without a call of it, which could use up a backend's only session."""
        crashes: list[Exception] = []
        with contextlib.closing(RealTimers(crashes.append)) as timers:
            dialer = Dialer(urls={0: self.url}, backend=self.choice.backend, links=Links(), timers=timers)
            channel = await self._with_retries(
                lambda: dialer.dial(
                    0, Exchange(timers), shaped=False, timeout=_CONNECT_SECONDS, kind=GrpcClient
                )
            )
            channel.close()
        if crashes:
            raise crashes[0]
        assert isinstance(channel.connection, GrpcClient)
        return channel.connection.method

    async def wait_until_listening(self, address: Address) -> None:
        """Without a word of its protocol, which could use up a backend's only session."""
        _, writer = await self._with_retries(
            lambda: asyncio.wait_for(
                asyncio.open_connection(address.host, address.ports[0]), _CONNECT_SECONDS
            )
        )
        writer.close()
        await writer.wait_closed()

    async def _with_retries(self, connect: Callable[[], Awaitable[_T]]) -> _T:
        deadline = time.monotonic() + self.choice.backend.startup_timeout
        while True:
            try:
                return await connect()
            except OSError as error:
                is_starting = self.child and not self.child.has_ended and time.monotonic() < deadline
                if self.interrupted.is_set() or isinstance(error, Refusal) or not is_starting:
                    raise self.failure(f"cannot be reached: {_cause(error)}") from error
                if self.child and not self.waits_for_port and (wrong := self.child.describe_wrong_port()):
                    raise RunError(wrong) from error
                await asyncio.sleep(0.1)

    def failure(self, what: str) -> RunError:
        if self.child and self.child.has_ended:
            return RunError(self.child.describe_end())
        return RunError(f"{self.choice.name} {what}")


@contextlib.contextmanager
def running(choice: Choice) -> Iterator[RunningBackend]:
    """Meanwhile, Ctrl-C only sets `interrupted`."""
    point = Point(
        index=0, parameters={}, trace_set="", population=PopulationSpec(users=1), backend=choice.backend
    )
    check_machine([point], folder=choice.folder)
    os.environ.update(local_secrets([choice.backend], choice.manifests))
    with catching_interrupts() as interrupted, tempfile.TemporaryDirectory(prefix="cloudletbench-") as name:
        scratch = Path(name)
        launcher = Launcher(logs=scratch / "logs", scratch=scratch, wrap=list)
        backends = LocalBackends(launcher, LocalMetrics(scratch, experiment="trace"), folder=choice.folder)
        try:
            backends.provide(point, [Instance(name=f"{DEFAULT_POOL}-0", pool=DEFAULT_POOL)])
            (instance,) = backends.instances
            yield RunningBackend(choice, instance.url, backends.children.get(instance.name), interrupted)
        finally:
            backends.stop()


def excerpt(content: bytes | str | None, length: int = 200, *, whole: bool = False) -> str:
    """Fit for a terminal. Of our own results, the words alone, unless the `whole` is wanted."""
    text = content.decode(errors="replace") if isinstance(content, bytes) else content or ""
    with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
        text = text if whole else str(json.loads(text)["text"])
    plain = " ".join("".join(c if c.isprintable() else " " for c in text[: 10 * length]).split())
    return plain if len(plain) <= length else f"{plain[:length]}…"


def _cause(error: OSError) -> str:
    is_refused = isinstance(error, ConnectionRefusedError)
    return "the connection was refused" if is_refused else str(error) or "no answer"
