"""The work around a run: reaching and warming the backends, reading their clocks, and probing the links."""

import asyncio
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from cloudletbench.errors import RunError
from cloudletbench.open_files import RESERVED_FILES, TooManyOpenFiles, open_files_limit
from cloudletbench.redaction import redacted_text
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.results.shard import LinkProbe
from cloudletbench_emulator.clocks import Offset, read_backend_clock
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.exchange import Exchange, Handshakes, Prober
from cloudletbench_emulator.links.probe import probe_link
from cloudletbench_emulator.mismatch import Mismatch, may_be_mismatch
from cloudletbench_emulator.taps import TapReading, read_tap
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Refusal, Reply
from cloudletbench_emulator.transports.blank import blank_like
from cloudletbench_emulator.transports.tap_probe import TapProbe
from cloudletbench_emulator.transports.transport import ERROR_REPLY
from cloudletbench_emulator.users.live import LiveVisit
from cloudletbench_emulator.users.task import Steps

T = TypeVar("T")

_CONNECT_SECONDS = 20.0
# An endpoint is meant to run already, so a mistyped one should not take the start-up timeout to show.
_ENDPOINT_PATIENCE_SECONDS = 10.0
_AFTER_RUN_SECONDS = 3.0
# Until its engine is up, a legacy server drops frames without a word.
_LEGACY_RETRY_SECONDS = 3.0
_PAUSE_SECONDS = 0.4
_IDLE_SECONDS = 0.05
_DIAGNOSIS_SECONDS = 5.0
_NEVER_MENDS = ("HTTP 401", "HTTP 403")
_STILL_STARTING = ("HTTP 502", "HTTP 504")


class BackendUnreachable(RunError):
    pass


async def _some_at_a_time(work: Iterable[Callable[[], Awaitable[T]]], limit: int) -> list[T]:
    slots = asyncio.Semaphore(limit)

    async def in_turn(job: Callable[[], Awaitable[T]]) -> T:
        async with slots:
            return await job()

    running = [asyncio.ensure_future(in_turn(job)) for job in work]
    try:
        return await asyncio.gather(*running)
    finally:
        for job in running:
            job.cancel()


class Preparation:
    def __init__(self, assignment: Assignment, seats: list[Seat], dialer: Dialer, timers: Timers) -> None:
        self._assignment = assignment
        self._backend = assignment.run.point.backend
        self._is_gabriel_5 = self._backend.effective_protocol.is_gabriel_5
        self._seats = seats
        self._dialer = dialer
        self._timers = timers
        self._groups = {group.name: group for group in assignment.run.point.population.resolved_groups()}
        self._frame_timeout = max(self._groups[seat.group].frame_timeout for seat in seats)
        self._seat_at = {seat.instance: seat for seat in reversed(seats)}

    async def warm_backends(self, steps: Steps) -> None:
        """Waits for all of this shard's instances, and warms those whose first user it has."""
        self._check_open_files()
        first_seat = {seat.instance: seat for seat in reversed(self._assignment.seats)}
        work = [
            partial(self._warm, seat, steps, seat == first_seat[name]) for name, seat in self._seat_at.items()
        ]
        await _some_at_a_time(work, len(work))

    def _check_open_files(self) -> None:
        """A command has this process's limits, and would seem to fail under load once it ran out."""
        if self._backend.command and not self._assignment.run.point.population.arrival.poisson:
            instance, users = Counter(seat.instance for seat in self._assignment.seats).most_common(1)[0]
            if users > (limit := open_files_limit()) - RESERVED_FILES:
                raise TooManyOpenFiles(f"backend {instance}, for {users} users,", limit)

    async def _warm(self, seat: Seat, steps: Steps, is_ours: bool) -> None:
        frames: Iterator[bytes | memoryview]
        if self._backend.app:
            # The ends of steps make the application do all of its work, and their starts do the least.
            frames = itertools.cycle([step[end] for step in steps for end in (-1, 0)])
        else:
            # It may keep one task for all connections, which a later frame would move on.
            frames = itertools.repeat(steps[0][0])
            self._dialer.probe_image = blank_like(steps[0][0])
        exchange = await self._patiently(seat, partial(self._open_when_ready, seat.user, steps[0][0]))
        # The vision application warms itself: users' frames would teach it their domains ahead of time.
        until = self._timers.now() + (
            self._backend.warmup if is_ours and self._backend.app != "vision" else 0
        )
        with contextlib.closing(exchange):
            await self._learn_idle_timeout(exchange, steps[0][0])
            while (began := self._timers.now()) < until and not exchange.is_closed:
                await exchange.show(next(frames), timeout=self._backend.warmup + self._frame_timeout)
                await asyncio.sleep(max(0, began + 1 / self._assignment.trace.fps - self._timers.now()))

    async def _learn_idle_timeout(self, exchange: Exchange, frame: bytes | memoryview) -> None:
        """A server may close each connection after its reply, unannounced. Users' frames would race that."""
        if exchange.is_pooled:
            await asyncio.sleep(_IDLE_SECONDS)
            if not exchange.is_connected:
                await exchange.show(frame, timeout=self._frame_timeout)
                await asyncio.sleep(_IDLE_SECONDS)

    async def _open_when_ready(self, user: int, frame: bytes | memoryview, timeout: float) -> Exchange:
        """Gabriel 5 names its engines once they are up. Other backends have to answer a frame."""
        exchange = await Exchange.open(self._dialer, self._timers, user, shaped=False, timeout=timeout)
        if self._is_gabriel_5:
            return exchange
        with contextlib.ExitStack() as unless_ready:
            unless_ready.callback(exchange.close)
            is_legacy = self._backend.effective_protocol.legacy_gabriel is not None
            patience = _LEGACY_RETRY_SECONDS if is_legacy else max(timeout, self._frame_timeout)
            if (trip := await exchange.show(frame, timeout=patience)) is None:
                raise ConnectionError("it accepts connections, but has not answered the trace's first frame")
            if trip.reply.outcome is not FrameOutcome.ANSWERED:
                raise await self._judge_failure(user, trip.reply, timeout)
            unless_ready.pop_all()
        return exchange

    async def _judge_failure(self, user: int, reply: Reply, timeout: float) -> Exception:
        """Pauses too, so that the next try is not sent at once."""
        said = str(reply.content)
        cause = f"the trace's first frame failed: {said}"
        if said.startswith(ERROR_REPLY):
            cause += "; if such a reply is an answer, see protocol.errorWhen"
        if said.startswith(_NEVER_MENDS):
            return BackendUnreachable(f"{cause}; see protocol.http.headers")
        # A forwarded port, such as Docker's, accepts and hangs up unasked until the service listens.
        silent = await Exchange.open(self._dialer, self._timers, user, shaped=False, timeout=timeout)
        with contextlib.closing(silent):
            await asyncio.sleep(_PAUSE_SECONDS)
            is_forwarded = reply.outcome is FrameOutcome.DISCONNECTED and not silent.is_connected
        if is_forwarded or reply.outcome is FrameOutcome.DROPPED or said.startswith(_STILL_STARTING):
            return ConnectionError(cause)
        return Refusal(cause)

    async def read_clocks(self, *, after_run: bool) -> dict[str, Offset | None]:
        timeout = min(self._frame_timeout, _AFTER_RUN_SECONDS) if after_run else self._frame_timeout
        work = [partial(self._read_clock, seat.user, timeout) for seat in self._seat_at.values()]
        # Few at once, or the readings would wait for each other, and their error bounds grow.
        return dict(zip(self._seat_at, await _some_at_a_time(work, 8), strict=True))

    async def _read_clock(self, user: int, timeout: float) -> Offset | None:
        try:
            exchange = await self._open(user, False, timeout)
        except OSError:
            return None
        with contextlib.closing(exchange):
            return await read_backend_clock(exchange, timeout=timeout)

    async def read_taps(self) -> dict[str, TapReading]:
        seats = self._seat_at if self._backend.tap else {}
        work = [partial(read_tap, self._dialer, self._timers, seat.user) for seat in seats.values()]
        readings = zip(seats, await _some_at_a_time(work, 64), strict=True)
        return {instance: reading for instance, reading in readings if reading}

    async def probe_links(self) -> list[LinkProbe]:
        probes = []
        for group, seat in {seat.group: seat for seat in self._seats}.items():

            async def open_prober(shaped: bool, seat: Seat = seat) -> Prober:
                # A reply in several writes, or on a new connection, takes more than one round trip.
                if not (self._is_gabriel_5 or self._backend.tap):
                    return Handshakes(self._dialer, self._timers, seat.user, shaped=shaped)
                return await self._patiently(seat, partial(self._open, seat.user, shaped))

            probes += await probe_link(self._groups[group], self._assignment.shaping, open_prober)
        return probes

    async def connect_users(self, visits: dict[int, LiveVisit]) -> None:
        work = [partial(self._patiently, seat, visits[seat.user].connect) for seat in self._seats]
        await _some_at_a_time(work, 64)

    async def _open(self, user: int, shaped: bool, timeout: float) -> Exchange:
        """For probes."""
        kind = TapProbe if self._backend.tap else None
        return await Exchange.open(
            self._dialer, self._timers, user, shaped=shaped, timeout=timeout, kind=kind
        )

    async def _patiently(self, seat: Seat, connect: Callable[[float], Awaitable[T]]) -> T:
        patience = self._backend.startup_timeout
        if self._backend.endpoint:
            patience = min(patience, _ENDPOINT_PATIENCE_SECONDS)
        deadline, refused_since = self._timers.now() + patience, math.inf
        mismatch: Mismatch | None = None
        diagnosis_due = 0.0
        while True:
            try:
                return await connect(min(patience, _CONNECT_SECONDS))
            except OSError as error:
                if self._timers.now() >= diagnosis_due and may_be_mismatch(error):
                    mismatch = await self._dialer.find_mismatch(seat.user, error)
                    diagnosis_due = self._timers.now() + _DIAGNOSIS_SECONDS
                now, remedy = self._timers.now(), mismatch and mismatch.remedy
                is_refused = isinstance(error, Refusal) or mismatch is not None
                refused_since = min(refused_since, now) if is_refused else math.inf
                is_certain = mismatch and mismatch.is_certain
                if is_certain or now >= min(deadline, refused_since + _ENDPOINT_PATIENCE_SECONDS):
                    url = next(i.url for i in self._assignment.instances if i.name == seat.instance)
                    cause = (
                        error.strerror
                        or str(error)
                        or f"no answer in {self._backend.effective_protocol.wire}"
                    )
                    how = "is not usable" if is_refused else f"was not reached within {patience:g}s"
                    message = f"backend {seat.instance} at {url} {how}: {cause}"
                    raise BackendUnreachable(
                        redacted_text(f"{message}; {remedy}" if remedy else message)
                    ) from error
                await asyncio.sleep(0.1)
