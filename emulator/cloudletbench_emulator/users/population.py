"""The users of a run: when each starts and stops, and their sessions of task after task."""

import asyncio
import itertools
import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from cloudletbench.errors import InputError, RunError
from cloudletbench.footprint.cues import with_cues, write_cue
from cloudletbench.plan.conversation_checks import check_conversations
from cloudletbench.plan.domain_clock import DomainClock
from cloudletbench.plan.user_checks import check_group
from cloudletbench.plan.windows import start_spread, starts_mid_trace, stop_time
from cloudletbench.resources.population import Poisson, ResolvedGroup
from cloudletbench.resources.sampling import Camera
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.resources.user_models import ModelChoice, Stoic
from cloudletbench.results.attempt import Assignment, Seat
from cloudletbench.results.runs import Run
from cloudletbench.results.samples import TaskOutcome
from cloudletbench.seeds import derive_seed
from cloudletbench.traces.trace import Trace
from cloudletbench.users.model import User, UserModel, finishing_frame
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.dialer import Dialer
from cloudletbench_emulator.dialogue import Script
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.timers import Timers
from cloudletbench_emulator.transports.base import Listener
from cloudletbench_emulator.users.conversation import Conversations, CoolDown, Speaker
from cloudletbench_emulator.users.flow import Device, Flow, OnEnd, sampler_for
from cloudletbench_emulator.users.reading import ChunkSize
from cloudletbench_emulator.users.stream import DomainFrameOrder, FrameOrder, Stream, StreamCamera, in_order
from cloudletbench_emulator.users.task import CustomUser, HumanUser, IndexedTrace, ModelSlot, StoicUser, Task


class SessionTimes(NamedTuple):
    start: float
    """Seconds after the run's start."""
    camera_phase: float
    """From then until the first frame. Real cameras do not tick together, even when their users start so."""
    stop: float | None
    """None where the user does the task once."""
    connects_ahead: bool
    """Users who come and go connect as they come, since a backend may keep something for each connection."""
    first_frame: int = 0


def session_times(run: Run, trace: TraceInfo) -> list[SessionTimes]:
    """For every user of the run. They depend on the seed and the user, never on how users are sharded."""
    population = run.point.require_population()
    users, arrival = population.total_users, population.arrival
    draws = [random.Random(derive_seed(run.seed, "arrival", user)) for user in range(users)]
    stops = [stop_time(run, trace)] * users
    first_frames = [0] * users
    if starts_mid_trace(run, trace):
        spread = start_spread(run, trace)
        starts = [draw.random() * spread for draw in draws]
        # Evenly apart, so that together they show as much of the trace as they can.
        offset = random.Random(derive_seed(run.seed, "first frame")).random()
        first_frames = [int((place + offset) / users * trace.frames) for place in _places(run)]
    elif run.steady:
        # One user in each equal slice of the task, so that the load is even from the first moment.
        length = start_spread(run, trace) / users
        starts = [(place + draw.random()) * length for place, draw in zip(_places(run), draws, strict=True)]
    elif arrival.poisson:
        gaps = random.Random(derive_seed(run.seed, "poisson"))
        times = [0.0, *itertools.accumulate(gaps.expovariate(1) for _ in range(users - 1))]
        starts = [times[place] * arrival.poisson.interval for place in _places(run)]
        stops = [_session_end(arrival.poisson, *user) for user in zip(starts, draws, strict=True)]
    elif arrival.ramp:
        starts = [place * arrival.ramp / max(1, users - 1) for place in _places(run)]
    else:
        starts = [draw.random() * population.arrival_window for draw in draws]
    return [
        SessionTimes(start, draw.random() / trace.fps, stop, arrival.poisson is None, first)
        for start, draw, stop, first in zip(starts, draws, stops, first_frames, strict=True)
    ]


def times_by_user(assignment: Assignment) -> dict[int, SessionTimes]:
    """Of its own users. Those of all applications arrive as one population, except in a search."""
    run = assignment.run if assignment.run.steady else (assignment.site or assignment).run
    times, users = session_times(run, assignment.trace), [seat.user for seat in assignment.seats]
    return dict(zip(users, times, strict=True)) if run.steady else {user: times[user] for user in users}


def _places(run: Run) -> list[int]:
    """Each user's place in the queue. It is shuffled, or the groups would come one after the other."""
    return sorted(range(run.point.users), key=lambda user: derive_seed(run.seed, "slice", user))


def _session_end(poisson: Poisson, start: float, draw: random.Random) -> float | None:
    if poisson.session is None:
        return None
    return start + poisson.session * (1 if poisson.session_lengths == "fixed" else draw.expovariate(1))


_PAUSE_AFTER_DISCONNECT_SECONDS = 1.0

Dial = Callable[[int, Listener, Callable[[Channel | None], None]], None]
"""Connects a user. It calls back once, at once or later: with the channel, or with None if that failed."""


NewTask = Callable[[int, OnEnd], Flow]
"""It is given the task's number."""


@dataclass(eq=False, repr=False)
class UserSession:
    user: int
    times: SessionTimes
    fps: float
    new_task: NewTask
    dial: Dial
    timers: Timers

    def __post_init__(self) -> None:
        self._tasks_made = 0
        self._first_capture = 0.0
        self._stop: float | None = None
        self._on_done: Callable[[], None] = lambda: None
        self.is_done = False
        self._make_task()

    def connect(self) -> None:
        """Call it before `start`, or else dial for `task` and attach the channel to it."""
        if self.times.connects_ahead:
            task = self.task
            self.dial(self.user, task, lambda channel: task.attach(channel) if channel else None)

    def start(self, zero: float, on_done: Callable[[], None]) -> None:
        """`zero` is the run's start on the timers. `on_done` is called once the last reply is in."""
        times, self._on_done = self.times, on_done
        self._first_capture = zero + times.start + times.camera_phase
        self.timers.call_at(zero + times.start, self._begin)
        if times.stop is not None:
            self._stop = zero + times.stop
            self.timers.call_at(self._stop, self.stop)

    def stop(self, at: float) -> None:
        """Begins no further task, and waits for the frames in flight."""
        if self._stop is None or at <= self._stop:
            self._stop = at
            self.task.stop(at)

    def abort(self) -> None:
        """Ends it now, and waits for nothing."""
        self.is_done = True
        self.task.abort(TaskOutcome.STOPPED)

    def _make_task(self) -> None:
        self._tasks_made += 1
        self.task = self.new_task(self._tasks_made, self._after_task)

    def _begin(self, at: float) -> None:
        if self.is_done:
            return
        self.task.begin(at)
        if self.task.is_connected:
            self.task.start_camera(self._first_capture)
        else:
            self.dial(self.user, self.task, partial(self._connected, self.task))

    def _connected(self, task: Flow, channel: Channel | None) -> None:
        if channel is None:
            task.abort(TaskOutcome.DISCONNECTED)
            return
        task.attach(channel)
        # The camera keeps its beat, or users would fall into step with the backend's replies.
        frames_since = max(0, math.ceil((self.timers.now() - self._first_capture) * self.fps))
        task.start_camera(self._first_capture + frames_since / self.fps)

    def _after_task(self, outcome: TaskOutcome) -> None:
        now = self.timers.now()
        if self._stop is not None and outcome is TaskOutcome.DISCONNECTED:
            self.timers.call_at(min(self._stop, now + _PAUSE_AFTER_DISCONNECT_SECONDS), self._next_task)
        else:
            self._next_task(now)

    def _next_task(self, _: float) -> None:
        if self.is_done:
            return
        now = self.timers.now()
        if self._stop is None or now >= self._stop:
            self.is_done = True
            self._on_done()
        else:
            self._make_task()
            self._begin(now)


class Population:
    """What the users of one run share. It has no I/O, so live runs and simulations play the same users."""

    def __init__(
        self,
        run: Run,
        info: TraceInfo,
        trace: Trace,
        finish: Callable[[Trace], Trace] | None = None,
        times: Mapping[int, SessionTimes] | None = None,
        cache: Path | None = None,
    ) -> None:
        """`info` has the rate of replay. `finish` is applied last to the frames that users send. `times`
        has each user's, where they are not numbered from 0.

        Raises InputError where they cannot play the trace.
        """
        self._finish = finish or self._with_cues
        self._run = run
        self._info = info
        self._trace = trace
        self._cache = cache
        self._times = times or dict(enumerate(session_times(run, info)))
        self._places = {user: place for place, user in enumerate(self._times)}
        self._indexed: dict[Camera | None, IndexedTrace] = {}
        self._scripts: dict[str, Script] = {}
        self._chunk_size = ChunkSize()
        self._cool_down: CoolDown | None = None
        self._in_order = {looped: in_order(trace, looped=looped) for looped in (False, True)}
        self.groups = {group.name: group for group in run.point.groups}
        check_conversations(run.point, info)
        for group in self.groups.values():
            check_group(group, info)
            if group.model.human and not all(map(finishing_frame, trace.clips())):
                raise InputError(
                    f"the human users of group {group.name} need frames that show a step under way, but a "
                    "step of the trace is finished in its first frame"
                )

    def trace_of(self, group: str) -> Trace:
        """The very frames that the group's users send. The first call may take long, to encode them."""
        return self._indexed_for(self.groups[group]).trace

    def script_of(self, group: str) -> Script:
        if group not in self._scripts:
            self._scripts[group] = Script(self.trace_of(group), self._run.point.backend.effective_protocol)
        return self._scripts[group]

    @cached_property
    def _conversation_order(self) -> list[int]:
        count = self._info.conversations.count if self._info.conversations else 0
        return random.Random(derive_seed(self._run.seed, "conversations")).sample(range(count), count)

    def session(self, seat: Seat, *, timers: Timers, recorder: Recorder, dial: Dial) -> UserSession:
        group, times, fps = self.groups[seat.group], self._times[seat.user], self._info.fps
        device = Device(seat.user, group, fps, sampler_for(group), timers, recorder, self._chunk_size)
        user, indexed = User(seat.user, fps, self._run.seed), self._indexed_for(group)
        new_task: NewTask
        if group.model.conversation:
            run, looped = self._run, times.stop is not None
            speaker = Speaker(
                device,
                self.script_of(seat.group),
                self._conversation_order,
                place=self._places[seat.user],
                users=run.point.users,
                seed=run.seed,
                looped=looped,
            )
            if self._cool_down is None and times.connects_ahead:
                self._cool_down = CoolDown(timers)
            new_task = partial(Conversations, device, speaker, self._cool_down)
        elif group.model.stream:
            camera = StreamCamera(device, self._frame_order(user), start=times.start)
            new_task = partial(Stream, device, indexed.trace, camera)
        else:
            new_task = partial(
                Task, device, indexed, ModelSlot(partial(_new_model, group.model, user, timers))
            )
        return UserSession(user=seat.user, times=times, fps=fps, new_task=new_task, dial=dial, timers=timers)

    def _with_cues(self, trace: Trace) -> Trace:
        """Lets `app: footprint` know what each frame shows."""
        footprint = self._run.point.backend.footprint and self._run.point.backend.footprint.inline
        return with_cues(trace, footprint, self._info.digest, write_cue) if footprint else trace

    def _frame_order(self, user: User) -> FrameOrder:
        run, looped = self._run, self._times[user.number].stop is not None
        if self._info.domains is None:
            order, first = self._in_order[looped], self._times[user.number].first_frame
            return (lambda taken, seconds: order(first + taken, seconds)) if first else order
        clock, users = DomainClock.of(run, self._info), run.point.users
        return DomainFrameOrder(
            self._trace,
            clock,
            user=self._places[user.number],
            users=users,
            seed=run.seed,
            looped=looped,
            orders=self._info.domains.stream_orders,
            transition=self._info.domains.transition,
            overlap=self._info.domains.overlap,
        )

    def _indexed_for(self, group: ResolvedGroup) -> IndexedTrace:
        camera = group.camera if group.camera and group.camera.resolved() else None
        if camera not in self._indexed:
            self._indexed[camera] = IndexedTrace(
                self._finish(self._as_seen_by(camera) if camera else self._trace)
            )
        return self._indexed[camera]

    def _as_seen_by(self, camera: Camera) -> Trace:
        from cloudletbench_emulator.users.camera import as_seen_by  # Few runs need Pillow.

        return as_seen_by(camera, self._trace, None if self._info.domains else self._cache)


def _new_model(choice: ModelChoice, user: User, timers: Timers) -> UserModel:
    if choice.custom:
        return CustomUser(user, choice.custom, timers)
    return HumanUser(user, choice.human) if choice.human else StoicUser(user, choice.stoic or Stoic())


class LiveSession:
    """A session on real connections."""

    def __init__(
        self, population: Population, seat: Seat, *, dialer: Dialer, timers: Timers, recorder: Recorder
    ) -> None:
        self._user = seat.user
        self._group = population.groups[seat.group]
        self._dialer = dialer
        self._dialing: set[asyncio.Task[None]] = set()
        self._session = population.session(seat, timers=timers, recorder=recorder, dial=self._dial)

    async def connect(self, timeout: float) -> None:
        """Before the start."""
        if self._session.times.connects_ahead:
            self._session.task.attach(await self._open(self._session.task, timeout))

    async def play(self, zero: float) -> None:
        self._ended: asyncio.Future[None] = asyncio.Future()
        try:
            self._session.start(zero, lambda: None if self._ended.done() else self._ended.set_result(None))
            await self._ended
        finally:
            self._session.abort()
            for dialing in self._dialing:
                dialing.cancel()

    def stop(self, at: float) -> None:
        self._session.stop(at)

    async def _open(self, listener: Listener, timeout: float) -> Channel:
        channel = await self._dialer.dial(
            self._user, listener, shaped=True, timeout=timeout, frame_timeout=self._group.frame_timeout
        )
        group, granted = self._group, channel.connection.tokens
        if granted is not None and granted < group.fewest_tokens:
            channel.close()
            raise RunError(f"group {group.name} asks for {group.tokens} tokens; the backend grants {granted}")
        return channel

    def _dial(self, _: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
        async def reconnect() -> None:
            try:
                channel = await self._open(listener, self._group.frame_timeout)
            except OSError:
                channel = None
            then(channel)

        dialing = asyncio.create_task(reconnect())
        self._dialing.add(dialing)
        dialing.add_done_callback(self._dialed)

    def _dialed(self, dialing: asyncio.Task[None]) -> None:
        self._dialing.discard(dialing)
        if not dialing.cancelled() and (error := dialing.exception()) and not self._ended.done():
            self._ended.set_exception(error)
