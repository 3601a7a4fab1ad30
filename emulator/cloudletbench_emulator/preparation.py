"""The work around a run: reaching and warming the backends, reading their clocks, and probing the links."""

import asyncio
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from cloudletbench.errors import RunError
from cloudletbench.open_files import RESERVED_FILES, TooManyOpenFiles, open_files_limit
from cloudletbench.redaction import redacted_text
from cloudletbench.resources.accuracy import Accuracy
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.samples import FrameOutcome
from cloudletbench.results.shard import LinkProbe, TapUse
from cloudletbench.traces.trace import Trace
from cloudletbench.wire.tap import TAP_LOAD
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.dialogue import Script
from cloudletbench_emulator.exchange import Exchange, HandshakeProber, Prober, Request
from cloudletbench_emulator.link_probe import probe_link
from cloudletbench_emulator.mismatch import Mismatch, may_be_mismatch
from cloudletbench_emulator.reference import OriginalFrames
from cloudletbench_emulator.timers import Offset, Timers, offset_of
from cloudletbench_emulator.transports.base import ERROR_REPLY, Refusal, Reply, UnknownService
from cloudletbench_emulator.transports.matching import QUIET_SECONDS
from cloudletbench_emulator.transports.probes import TapProbe, blank_like
from cloudletbench_emulator.users.population import LiveSession
from cloudletbench_emulator.users.task import Steps

_TAP_SECONDS = 3.0


class TapReading(NamedTuple):
    """How the tap fares, so that a miss that it may have caused is known as such."""

    stalled_seconds: float
    busy_seconds: float | None
    """None if the tap stood still for the whole of the reading."""


async def read_tap(dialer: Dialer, timers: Timers, user: int) -> TapReading | None:
    """None if it has gone, which the runner sees for itself."""
    try:
        exchange = await Exchange.open(
            dialer, timers, user, shaped=False, timeout=_TAP_SECONDS, kind=TapProbe
        )
    except OSError:
        return None
    with contextlib.closing(exchange):
        if trip := await exchange.probe(timeout=_TAP_SECONDS):
            assert isinstance(trip.reply.content, bytes)
            return TapReading(*TAP_LOAD.unpack(trip.reply.content))
        # The kernel accepts connections for a process that is stopped.
        return None if exchange.is_closed else TapReading(_TAP_SECONDS, None)


def tap_use(instance: str, before: TapReading, after: TapReading, seconds: float) -> TapUse:
    """Over a run of so many seconds."""
    if before.busy_seconds is None or after.busy_seconds is None:
        return TapUse(instance=instance, stalled_seconds=max(after.stalled_seconds, _TAP_SECONDS))
    return TapUse(
        instance=instance,
        stalled_seconds=after.stalled_seconds - before.stalled_seconds,
        busy_share=min(1.0, (after.busy_seconds - before.busy_seconds) / max(seconds, 1.0)),
    )


_CLOCK_ROUNDS, _CLOCK_SECONDS = 16, 0.5


async def read_backend_clock(unshaped: Prober, *, timeout: float) -> Offset | None:
    """The best of several readings. None where the backend gives no timestamps."""
    readings: list[Offset] = []
    while len(readings) < _CLOCK_ROUNDS:
        trip = await unshaped.probe(timeout=timeout)
        if trip is None or not trip.reply.received_at > 0:  # NaN without times, and 0 for a mere duration.
            break
        readings.append(offset_of(trip.sent, trip.reply.received_at, trip.reply.sent_at, trip.answered))
        if len(readings) >= 3 and trip.answered - readings[0].at > _CLOCK_SECONDS:
            break
    return min(readings, key=lambda reading: reading.error, default=None)


T = TypeVar("T")

_CONNECT_SECONDS = 20.0
# An endpoint is meant to run already, so a mistyped one should not take the start-up timeout to show.
_ENDPOINT_TIMEOUT_SECONDS = 10.0
_AFTER_RUN_SECONDS = 3.0
# Until its engine is up, a legacy server drops frames without a word.
_LEGACY_RETRY_SECONDS = 3.0
_PAUSE_SECONDS = 0.4
_IDLE_SECONDS = 0.05
_DIAGNOSIS_SECONDS = 5.0
_PERMANENT_ERRORS = ("HTTP 401", "HTTP 403", "gRPC status UNAUTHENTICATED", "gRPC status PERMISSION_DENIED")
_STILL_STARTING = ("HTTP 502", "HTTP 504")


class BackendUnreachable(RunError):
    pass


class MetricsUnreadable(RunError):
    pass


async def _gather_limited(work: Iterable[Callable[[], Awaitable[T]]], limit: int) -> list[T]:
    slots = asyncio.Semaphore(limit)

    async def limited(job: Callable[[], Awaitable[T]]) -> T:
        async with slots:
            return await job()

    running = [asyncio.ensure_future(limited(job)) for job in work]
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
        self._converses = assignment.trace.conversations is not None
        self._first = "the first question" if self._converses else "the trace's first frame"
        self._dialer = dialer
        self._timers = timers
        self._groups = {group.name: group for group in assignment.run.point.groups}
        self._frame_timeout = max(self._groups[seat.group].frame_timeout for seat in seats)
        self._seat_at = {seat.instance: seat for seat in reversed(seats)}
        self._reached = {name: asyncio.Event() for name in self._seat_at}

    async def warm_backends(self, trace: Trace) -> None:
        """Waits for all of this shard's instances, and warms those whose first user it has."""
        self._check_open_files()
        first_seat = {seat.instance: seat for seat in reversed(self._assignment.seats)}
        script = Script(trace, self._backend.effective_protocol) if trace.conversations else None
        work = [
            partial(self._warm, seat, trace.steps, script, seat == first_seat[name])
            for name, seat in self._seat_at.items()
        ]
        await _gather_limited(work, len(work))

    def original_frames(self, accuracy: Accuracy, trace: Trace) -> OriginalFrames:
        """For the backend of this shard's first user."""
        seat = self._seats[0]

        def connect(timeout: float) -> Awaitable[Exchange]:
            return Exchange.open(self._dialer, self._timers, seat.user, shaped=False, timeout=timeout)

        reconnect = partial(self._with_retries, seat, connect)
        conversation = self._groups[seat.group].model.conversation
        return OriginalFrames(
            accuracy,
            self._backend.effective_protocol,
            trace,
            reconnect,
            self._frame_timeout,
            bool(conversation and conversation.cache_bust),
        )

    def _check_open_files(self) -> None:
        """A command has this process's limits, and would seem to fail under load once it ran out."""
        if self._backend.command and not self._assignment.run.point.require_population().arrival.poisson:
            instance, users = Counter(seat.instance for seat in self._assignment.seats).most_common(1)[0]
            if users > (limit := open_files_limit()) - RESERVED_FILES:
                raise TooManyOpenFiles(f"backend {instance}, for {users} users,", limit)

    async def _warm(self, seat: Seat, steps: Steps, script: Script | None, is_ours: bool) -> None:
        frames: Iterator[Request]
        if script:
            frames = iter(script.first_question, None)
        elif self._backend.app:
            # The ends of steps make the application do all of its work, and their starts do the least.
            frames = itertools.cycle([step[end] for step in steps for end in (-1, 0)])
        else:
            # It may keep one task for all connections, which a later frame would move on.
            frames = itertools.repeat(steps[0][0])
            self._dialer.probe_image = blank_like(steps[0][0])
        first = next(frames) if script else steps[0][0]
        exchange = await self._with_retries(seat, partial(self._open_when_ready, seat.user, first))
        # The vision application warms itself: users' frames would teach it their domains ahead of time.
        until = self._timers.now() + (
            self._backend.warmup if is_ours and self._backend.app != "vision" else 0
        )
        with contextlib.closing(exchange):
            await self._learn_idle_timeout(exchange, first)
            self._reached[seat.instance].set()
            while (began := self._timers.now()) < until and not exchange.is_closed:
                await exchange.send_frame(next(frames), timeout=self._backend.warmup + self._frame_timeout)
                await asyncio.sleep(max(0, began + 1 / self._assignment.trace.fps - self._timers.now()))

    async def _learn_idle_timeout(self, exchange: Exchange, frame: Request) -> None:
        """A server may close each connection after its reply, unannounced. Users' frames would race that."""
        if exchange.is_pooled:
            await asyncio.sleep(_IDLE_SECONDS)
            if not exchange.is_connected:
                await exchange.send_frame(frame, timeout=self._frame_timeout)
                await asyncio.sleep(_IDLE_SECONDS)

    async def _open_when_ready(self, user: int, frame: Request, timeout: float) -> Exchange:
        """Gabriel 5 names its engines once they are up. Other backends have to answer a frame."""
        exchange = await Exchange.open(self._dialer, self._timers, user, shaped=False, timeout=timeout)
        if self._is_gabriel_5:
            return exchange
        with contextlib.ExitStack() as unless_ready:
            unless_ready.callback(exchange.close)
            is_legacy = self._backend.effective_protocol.legacy_gabriel is not None
            limit = _LEGACY_RETRY_SECONDS if is_legacy else max(timeout, self._frame_timeout)
            if (trip := await exchange.send_frame(frame, timeout=limit)) is None:
                if why := exchange.why_unanswered:
                    await asyncio.sleep(_PAUSE_SECONDS)
                    raise Refusal(f"{self._first} failed: {why}")
                raise ConnectionError(f"it accepts connections, but has not answered {self._first}")
            if trip.reply.outcome is not FrameOutcome.ANSWERED:
                raise await self._judge_failure(user, trip.reply, timeout)
            if exchange.matches_in_order:
                # If that was no reply, the real one shows now. Among further frames it might not.
                await asyncio.sleep(max(QUIET_SECONDS, min(trip.answered - trip.sent, _AFTER_RUN_SECONDS)))
            unless_ready.pop_all()
        return exchange

    async def _judge_failure(self, user: int, reply: Reply, timeout: float) -> Exception:
        """Pauses too, so that the next try is not sent at once."""
        said, is_openai = str(reply.content), self._backend.effective_protocol.openai is not None
        cause = f"{self._first} failed: {said}"
        if said.startswith(ERROR_REPLY):
            cause += "; if such a reply is an answer, see protocol.errorWhen"
        if said.startswith(_PERMANENT_ERRORS):
            name = self._backend.effective_protocol.name
            return BackendUnreachable(
                f"{cause}; see protocol.{name}.{'metadata' if name == 'grpc' else 'headers'}"
            )
        if is_openai and said.startswith("HTTP 404"):
            cause += "; check protocol.openai.model, and that the endpoint ends in /v1"
        # A forwarded port, such as Docker's, accepts and hangs up unasked until the service listens.
        silent = await Exchange.open(self._dialer, self._timers, user, shaped=False, timeout=timeout)
        with contextlib.closing(silent):
            await asyncio.sleep(_PAUSE_SECONDS)
            is_forwarded = reply.outcome is FrameOutcome.DISCONNECTED and not silent.is_connected
        if is_forwarded or reply.outcome is FrameOutcome.DROPPED or said.startswith(_STILL_STARTING):
            return ConnectionError(cause)
        return Refusal(cause)

    async def read_clocks(self, before: dict[str, Offset | None] | None = None) -> dict[str, Offset | None]:
        """After the run, only those that could be read `before` it."""
        timeout = self._frame_timeout if before is None else min(self._frame_timeout, _AFTER_RUN_SECONDS)
        seats = {name: seat for name, seat in self._seat_at.items() if before is None or before[name]}
        work = [partial(self._read_clock, seat.user, timeout) for seat in seats.values()]
        # Few at once, or the readings would wait for each other, and their error bounds grow.
        return dict(zip(seats, await _gather_limited(work, 8), strict=True))

    async def _read_clock(self, user: int, timeout: float) -> Offset | None:
        if self._converses:  # A probe is a frame.
            return None
        try:
            exchange = await self._open(user, False, timeout)
        except OSError:
            return None
        with contextlib.closing(exchange):
            return await read_backend_clock(exchange, timeout=timeout)

    async def read_taps(self) -> dict[str, TapReading]:
        seats = self._seat_at if self._backend.tap else {}
        work = [partial(read_tap, self._dialer, self._timers, seat.user) for seat in seats.values()]
        readings = zip(seats, await _gather_limited(work, 64), strict=True)
        return {instance: reading for instance, reading in readings if reading}

    async def probe_links_meanwhile(self) -> list[LinkProbe] | None:
        """During the warm-up. None where probes would queue behind its frames, or seem to have."""
        if self._is_gabriel_5 and not (self._backend.app or self._backend.tap):
            return None
        for reached in self._reached.values():
            await reached.wait()
        probes = await self.probe_links()
        return None if any(probe.as_asked is False for probe in probes) else probes

    async def probe_links(self) -> list[LinkProbe]:
        probes = []
        for group, seat in {seat.group: seat for seat in self._seats}.items():

            async def open_prober(shaped: bool, seat: Seat = seat) -> Prober:
                # A reply in several writes, or on a new connection, takes more than one round trip.
                if not (self._is_gabriel_5 or self._backend.tap):
                    return HandshakeProber(self._dialer, self._timers, seat.user, shaped=shaped)
                return await self._with_retries(seat, partial(self._open, seat.user, shaped))

            probes += await probe_link(self._groups[group], self._assignment.shaping, open_prober)
        return probes

    async def connect_users(self, sessions: dict[int, LiveSession]) -> None:
        work = [partial(self._with_retries, seat, sessions[seat.user].connect) for seat in self._seats]
        await _gather_limited(work, 64)

    async def _open(self, user: int, shaped: bool, timeout: float) -> Exchange:
        """For probes."""
        kind = TapProbe if self._backend.tap else None
        return await Exchange.open(
            self._dialer, self._timers, user, shaped=shaped, timeout=timeout, kind=kind
        )

    async def _with_retries(self, seat: Seat, connect: Callable[[float], Awaitable[T]]) -> T:
        limit = self._backend.startup_timeout
        if self._backend.endpoint:
            limit = min(limit, _ENDPOINT_TIMEOUT_SECONDS)
        deadline, refused_since = self._timers.now() + limit, math.inf
        mismatch: Mismatch | None = None
        diagnosis_due = 0.0
        while True:
            try:
                return await connect(min(limit, _CONNECT_SECONDS))
            except UnknownService as error:
                raise BackendUnreachable(redacted_text(str(error))) from error
            except OSError as error:
                if self._timers.now() >= diagnosis_due and may_be_mismatch(error):
                    mismatch = await self._dialer.find_mismatch(seat.user, error)
                    diagnosis_due = self._timers.now() + _DIAGNOSIS_SECONDS
                now, remedy = self._timers.now(), mismatch and mismatch.remedy
                is_refused = isinstance(error, Refusal) or mismatch is not None
                refused_since = min(refused_since, now) if is_refused else math.inf
                is_certain = mismatch and mismatch.is_certain
                if is_certain or now >= min(deadline, refused_since + _ENDPOINT_TIMEOUT_SECONDS):
                    url = next(i.url for i in self._assignment.instances if i.name == seat.instance)
                    name = self._backend.effective_protocol.name
                    cause = error.strerror or str(error) or f"no answer in the protocol {name}"
                    how = "is not usable" if is_refused else f"was not reached within {limit:g}s"
                    message = f"backend {seat.instance} at {url} {how}: {cause}" + (
                        f"; {remedy}" if remedy else ""
                    )
                    raise BackendUnreachable(redacted_text(message)) from error
                await asyncio.sleep(0.1)
