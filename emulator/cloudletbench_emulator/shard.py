"""One shard's part in an attempt, from its assignment to its report."""

import asyncio
import contextlib
import gc
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cloudletbench.cpu import steady_waits
from cloudletbench.errors import CloudletbenchError, RunError
from cloudletbench.plan.applications import assignment_of_shard
from cloudletbench.plan.secrets import read_assignment
from cloudletbench.records import Record
from cloudletbench.results.attempt import Assignment, Start
from cloudletbench.results.files import ResultFiles
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.shard import (
    BackendClock,
    LinkProbe,
    Progress,
    Ready,
    ShaperState,
    ShardReport,
)
from cloudletbench.store.protocol import StoreRefusal, StoreUnavailable
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.answers import Answers, load_truths
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.host import HostMonitor, interface_towards
from cloudletbench_emulator.links.base import Links, NetemLinks, linked_users, load_traces
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.live_objective import ObjectiveCounts
from cloudletbench_emulator.metrics import EmulatorMetrics, ShardMetrics
from cloudletbench_emulator.preparation import BackendUnreachable, MetricsUnreadable, Preparation, tap_use
from cloudletbench_emulator.recorder import Publisher, Recorder, SamplesNotStored
from cloudletbench_emulator.reference import AnswerNotFound, OriginalFrames
from cloudletbench_emulator.timers import Offset, RealTimers, Timers, read_store_clock
from cloudletbench_emulator.users.population import LiveSession, Population, times_by_user

_SHAPER_TIMEOUT = 120.0


def open_links(assignment: Assignment, *shards: int, timers: Timers, files: ResultFiles) -> Links:
    """Blocks, under netem until the shaper has done its part."""
    groups = linked_users(assignment, shards)
    if assignment.shaping == "none" or not groups:
        return Links()
    if assignment.shaping == "model":
        return ModelledLinks(groups, load_traces(groups, files), timers=timers, seed=assignment.run.seed)
    deadline = time.monotonic() + _SHAPER_TIMEOUT
    ports: dict[int, list[int]] = {}
    for shard in shards:
        while (stored := files.get(assignment.paths.shaper(shard))) is None:
            if time.monotonic() > deadline:
                raise RunError(f"the shaper did not set up netem within {_SHAPER_TIMEOUT:g}s; see its log")
            time.sleep(_POLL_SECONDS)
        state = ShaperState.from_json(stored)
        if state.error:
            raise RunError(f"netem could not be set up: {state.error}")
        ports |= state.source_ports
    return NetemLinks(ports)


class _Process:
    """What the shards of one process share. There are several where their users share a bottleneck."""

    def __init__(self, shards: Sequence["Shard"]) -> None:
        self._shards, self._working = shards, len(shards)
        self._links: Links | None = None
        self._opening, self._has_started = asyncio.Lock(), False
        self.timers = RealTimers(self._on_crash)
        self.probing = asyncio.Lock()
        """Probes would take each other's bandwidth."""

    async def links(self, site: Assignment, files: ResultFiles) -> Links:
        async with self._opening:
            indexes = (shard.index for shard in self._shards)
            opening = partial(open_links, site, *indexes, timers=self.timers, files=files)
            self._links = self._links or await asyncio.to_thread(opening)
        return self._links

    def start(self, zero: float) -> None:
        if self._links and not self._has_started:
            self._has_started = True
            self._links.start(zero)

    def leave(self) -> None:
        self._working -= 1
        if not self._working:
            self.timers.close()

    def _on_crash(self, error: Exception) -> None:
        for shard in self._shards:
            shard.crash(error)


async def run_shards(shards: Sequence["Shard"], interrupted: asyncio.Event) -> list[ShardReport]:
    process = _Process(shards)
    return await asyncio.gather(*(shard.run_in(process, interrupted) for shard in shards))


log = logging.getLogger(__name__)

_T = TypeVar("_T")
_POLL_SECONDS = 0.1
# Short, so that working through a batch holds no user up for long.
_BATCH_SECONDS = 0.5


class _Disturbed(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(eq=False, repr=False)
class Shard:
    files: ResultFiles
    paths: AttemptPaths
    index: int
    node: str
    load_trace: Callable[[], Trace]
    exposed: EmulatorMetrics | None
    cache: Path | None = None

    def __post_init__(self) -> None:
        self._report: dict[str, Any] = {}
        """The report's fields, filled in as they become known, so that a failure keeps what there is."""
        self._crash: Exception | None = None

    async def run(self, interrupted: asyncio.Event) -> ShardReport:
        return (await run_shards([self], interrupted))[0]

    async def run_in(self, process: _Process, interrupted: asyncio.Event) -> ShardReport:
        self._process, self._timers = process, process.timers
        stored = await asyncio.to_thread(self.files.get, self.paths.shard_report(self.index))
        if stored:
            process.leave()
            return ShardReport.from_json(stored)
        self._work = asyncio.create_task(self._run_attempt())
        watch = asyncio.create_task(interrupted.wait())
        watch.add_done_callback(lambda _: self._work.cancel())
        await asyncio.wait([self._work])
        watch.cancel()
        process.leave()
        report = ShardReport(shard=self.index, node=self.node, **self._report, **self._outcome())
        await self._put(self.paths.shard_report(self.index), report)
        return report

    def crash(self, error: Exception) -> None:
        self._crash = self._crash or error
        self._work.cancel()

    def _outcome(self) -> dict[str, Any]:
        error = self._crash or (None if self._work.cancelled() else self._work.exception())
        if error is None and self._work.cancelled():
            return {"outcome": "interrupted", "reason": "Interrupted", "message": "the emulator was stopped"}
        if error is None:
            return {"outcome": "completed"}
        if isinstance(error, _Disturbed):
            return {"outcome": "disturbed", "reason": error.reason, "message": str(error)}
        if any(isinstance(e, StoreRefusal) and e.reason == "StoreFull" for e in (error, error.__cause__)):
            return {"outcome": "disturbed", "reason": "StoreFull", "message": str(error)}
        if isinstance(error, SamplesNotStored | StoreUnavailable):
            return {"outcome": "disturbed", "reason": "StoreUnavailable", "message": str(error)}
        if isinstance(error, CloudletbenchError):
            is_named = isinstance(error, BackendUnreachable | MetricsUnreadable | AnswerNotFound)
            reason = type(error).__name__ if is_named else "EmulatorFailed"
            return {"outcome": "failed", "reason": reason, "message": str(error)}
        log.error("the emulator crashed", exc_info=error)
        return {"outcome": "disturbed", "reason": "EmulatorCrashed", "message": repr(error)}

    async def _run_attempt(self) -> None:
        if await asyncio.to_thread(self.files.get, self.paths.ready(self.index)):
            raise _Disturbed("EmulatorRestarted", f"shard {self.index} was restarted during the attempt")
        trace = await asyncio.to_thread(self.load_trace)
        site = read_assignment(await self._wait_for(self.paths.assignment))
        assignment = assignment_of_shard(site, self.index)
        if trace.digest != assignment.trace.digest:
            raise CloudletbenchError(f"the trace is {trace.digest} now, but was {assignment.trace.digest}")
        await self._set_up(assignment, trace)
        probes = await self._warm_backends(probing=not assignment.run.takes_reference)
        # Built-in applications need no check, and vision would learn from its frames.
        if (
            assignment.accuracy
            and not assignment.run.point.backend.app
            and self.index == assignment.shards[0].index
        ):
            with contextlib.closing(
                self._preparation.original_frames(assignment.accuracy, trace)
            ) as originals:
                await originals.check_field(self._truths)
                if assignment.run.takes_reference:
                    await self._take_reference(originals)
                    return
        self._report["probes"] = probes or await self._alone(self._preparation.probe_links)
        await self._check_metrics(assignment)
        before = await self._preparation.read_clocks()
        await self._preparation.connect_users(self._sessions)
        taps_before = await self._preparation.read_taps()
        # Whatever is alive now stays for the run. A full collection over it would stall all users.
        gc.collect()
        gc.freeze()
        gc.set_threshold(10_000)  # Frames in flight alone would set off collections many times a second.
        await self._put(self.paths.ready(self.index), Ready(node=self.node))
        zero = await self._wait_for_start()
        self._note_clocks(zero, before, {})
        await self._play(assignment, zero)
        self._report["taps"] = [
            tap_use(instance, taps_before[instance], after, self._report["seconds"])
            for instance, after in (await self._preparation.read_taps()).items()
            if instance in taps_before
        ]
        self._note_clocks(zero, before, await self._preparation.read_clocks(before))

    async def _warm_backends(self, *, probing: bool) -> list[LinkProbe] | None:
        """Probes mostly wait, so they share the time."""
        probes = (
            asyncio.create_task(self._alone(self._preparation.probe_links_meanwhile)) if probing else None
        )
        try:
            await self._preparation.warm_backends(self._population.trace_of(self._seats[0].group))
            return await probes if probes else None
        finally:
            if probes:
                probes.cancel()

    async def _alone(self, probe: Callable[[], Awaitable[_T]]) -> _T:
        async with self._process.probing:
            return await probe()

    async def _check_metrics(self, assignment: Assignment) -> None:
        self._scraper = None
        if metrics := assignment.run.point.backend.metrics:
            from cloudletbench_emulator.scraper import Scraper  # Late, since aiohttp is slow to load.

            self._scraper = Scraper(assignment, self.index, self.files, self._timers.now)
            await self._scraper.check(metrics, self._dialer)
            if self.exposed is not None:
                self.exposed.add(self._scraper, assignment.application)

    async def _take_reference(self, originals: OriginalFrames) -> None:
        due = 0.0

        async def tell(done: int, planned: int) -> None:
            nonlocal due
            if time.monotonic() >= due or done == planned:
                due = time.monotonic() + _BATCH_SECONDS
                users = {"users": 1, "users_running": 1, "users_done": 0, "steps_completed": 0}
                progress = Progress(**users, frames_sent=done, frames_lost=0, frames_planned=planned)
                await self._put(self.paths.progress(self.index), progress)

        await self._put(self.paths.ready(self.index), Ready(node=self.node))
        await self._wait_for(self.paths.start)
        await self._put(self.paths.reference, await originals.take_reference(tell))

    async def _put(self, path: str, record: Record) -> None:
        await asyncio.to_thread(self.files.put, path, record.to_json())

    async def _set_up(self, assignment: Assignment, trace: Trace) -> None:
        point, timers = assignment.run.point, self._timers
        self._seats = [seat for seat in assignment.seats if seat.shard == self.index]
        self._links = await self._process.links(assignment.site or assignment, self.files)
        url_of = {instance.name: instance.url for instance in assignment.instances}
        urls = {seat.user: url_of[seat.instance] for seat in self._seats}
        protocol, conversations = point.backend.effective_protocol, assignment.trace.conversations
        transcribes = bool(conversations and protocol.transcribes(only_speech=conversations.only_speech))
        self._dialer = Dialer(
            urls=urls,
            backend=point.backend,
            links=self._links,
            timers=timers,
            accuracy=assignment.accuracy,
            transcribes=transcribes,
        )
        self._preparation = Preparation(assignment, self._seats, self._dialer, timers)
        self._metrics = None
        if self.exposed is not None and not assignment.run.takes_reference:
            self._metrics = ShardMetrics(assignment, self._seats)
            self.exposed.add(self._metrics, assignment.application)
        self._population = population = Population(
            assignment.run, assignment.trace, trace, times=times_by_user(assignment), cache=self.cache
        )
        for group in {seat.group for seat in self._seats}:
            await asyncio.to_thread(population.trace_of, group)
        self._truths = await asyncio.to_thread(load_truths, assignment, trace, self.files)
        self._read_answers, self._recorder = None, Recorder()
        if (accuracy := assignment.accuracy) and not accuracy.reported:
            traces = {seat.user: population.trace_of(seat.group) for seat in self._seats}
            self._read_answers = Answers(accuracy, self._truths, traces, protocol).add_to
            self._recorder = Recorder(keeps_replies=True, keeps_captures=assignment.scores_streaming)
        self._sessions = {
            seat.user: LiveSession(
                population, seat, dialer=self._dialer, timers=timers, recorder=self._recorder
            )
            for seat in self._seats
        }

    async def _wait_for(self, path: str, every: float = _POLL_SECONDS) -> bytes:
        while (stored := await asyncio.to_thread(self.files.get, path)) is None:
            await asyncio.sleep(every)
        return stored

    async def _wait_for_start(self) -> float:
        """The start time on this shard's timers."""
        start = Start.from_json(await self._wait_for(self.paths.start, every=_POLL_SECONDS / 3))
        store = await asyncio.to_thread(read_store_clock, self.files.time, self._timers.now)
        zero = start.at - store.seconds
        self._report["start_error"] = store.error
        if (late := self._timers.now() - zero) > 0:
            raise _Disturbed("EmulatorLate", f"shard {self.index} learnt of the start {late:.2f}s after it")
        return zero

    def _note_clocks(
        self, zero: float, before: dict[str, Offset | None], after: dict[str, Offset | None]
    ) -> None:
        clocks = {
            name: BackendClock(
                instance=name,
                before=offset and offset.from_start(zero),
                after=later.from_start(zero) if (later := after.get(name)) else None,
            )
            for name, offset in before.items()
        }
        self._report["clocks"] = list(clocks.values())
        if self._metrics is not None:
            readings = {seat.user: clocks[seat.instance].before for seat in self._seats}
            self._metrics.set_clock_offsets({user: r.offset for user, r in readings.items() if r})

    def _publisher(self, assignment: Assignment) -> Publisher:
        publisher = Publisher(self.files, self.paths, self.index, len(self._seats), None, self._read_answers)
        if self._metrics:
            publisher.observe = self._metrics.observe
        if assignment.run.may_stop_early:
            counts = self._metrics.counts if self._metrics else ObjectiveCounts(assignment, self._seats)
            publisher.observe, publisher.bad_users = publisher.observe or counts.observe, counts.bad_users
        return publisher

    async def _stop_when_told(self) -> None:
        with contextlib.suppress(RunError):  # Without the store, the run just goes on to its end.
            await self._wait_for(self.paths.stop, every=_BATCH_SECONDS)
            self._report["stopped_early"] = True
            for session in self._sessions.values():
                session.stop(self._timers.now())

    async def _play(self, assignment: Assignment, zero: float) -> None:
        timers, report, first_user = self._timers, self._report, self._seats[0].user
        host = HostMonitor(timers, interface_towards(*self._dialer.address_of(first_user)))
        self._process.start(zero)
        timers.call_at(zero, lambda _: report.update(start_lateness=timers.now() - zero))
        playing = [asyncio.create_task(session.play(zero)) for session in self._sessions.values()]
        everyone = asyncio.gather(*playing)
        publisher = self._publisher(assignment)
        may_stop = assignment.run.may_stop_early
        stopping = asyncio.create_task(self._stop_when_told()) if may_stop else None
        waits = steady_waits(_BATCH_SECONDS)
        if self._scraper:
            self._scraper.start(zero)
        try:
            while not (await asyncio.wait([everyone], timeout=next(waits)))[0]:
                users_done = sum(user.done() for user in playing)
                publisher.publish(self._recorder.take(zero, timers.now()), users_done=users_done)
            everyone.result()
        finally:
            for task in filter(None, (*playing, stopping)):
                task.cancel()
            await asyncio.gather(everyone, *playing, return_exceptions=True)
            report.update(host.report(), seconds=max(0.0, timers.now() - zero))
            report["congestion_control"] = self._dialer.congestion_control
            publisher.publish(self._recorder.take(zero, timers.now()), users_done=len(playing))
            if self._scraper:
                report["scrapes"] = await self._scraper.finish()
            await publisher.finish()
            report.update(publisher.writer.row_counts())
