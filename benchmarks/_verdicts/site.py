"""Plays the real users, over the real link model, against a backend that misbehaves as it is told."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from cloudletbench.plan.placement import place
from cloudletbench.results.runs import Run
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.results.summary import Summary
from cloudletbench.traces.trace import Step, Trace
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.links.base import LinkedUsers
from cloudletbench_emulator.links.model.connection import ModelledLinks
from cloudletbench_emulator.recorder import Batch, Recorder
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Listener, Message, Reply
from cloudletbench_emulator.users.population import Population
from tests.analysis.folders import Results

FPS = 10
_FRAME_BYTES = 8000


@dataclass
class Request:
    """A frame that has reached the backend. Faults change what becomes of it."""

    user: int
    instance: int
    at: float
    frames_left: int
    """Until its step's key frame."""
    random: Random
    seconds: float
    """Until the reply. Infinite for none."""
    outcome: FrameOutcome = FrameOutcome.ANSWERED
    is_praised: bool = False
    """It gets positive feedback, whatever it shows."""


Fault = Callable[[Request], None]


@dataclass
class Sent:
    """A frame as its user saw it."""

    at: float
    back: float = math.inf
    is_answered: bool = False


@dataclass
class Played:
    rows: Batch
    frames: dict[int, list[Sent]]
    """By user. Like the next, it is noted here, apart from the samples."""
    undeserved: dict[int, list[float]]
    """When positive feedback came for work that was far from finished."""
    groups: dict[int, str]


@dataclass
class Site:
    population: dict[str, Any]
    faults: Sequence[Fault] = ()
    seconds: float = 0.05
    """That a frame takes, at the median."""
    spread: float = 0.0
    """Of the logarithm of that time."""
    replicas: int = 1
    working: int = 10
    """Frames of each step before its key frame."""
    steps: int = 7
    duration: float = 30
    is_marked: bool = True
    """Without it, the samples do not say when a step was finished."""
    experiment: dict[str, Any] = field(default_factory=dict)

    def judge(self, folder: Path) -> tuple[Summary, list[Played]]:
        """Plays every run, and summarises their samples."""
        trace = self._trace()
        results = Results(
            folder,
            population={"arrival": {"window": "2s"}, **self.population},
            trace=trace.info(),
            **{
                "backend": {"app": "lego", "replicas": self.replicas},
                "duration": f"{self.duration}s",
                "objective": {"flawless": "600ms"},
                **self.experiment,
            },
        )
        runs = []
        while isinstance(run := results.next, Run):
            runs.append(self._play(run, trace))
            frames, tasks, steps = runs[-1].rows[:3]
            if not self.is_marked:
                steps = steps.copy()
                steps["finished"] = steps["keyFrame"] = steps["framesEarly"] = np.nan
            users = range(run.point.population.users)
            own = [[rows[rows["user"] == user] for rows in (frames, tasks, steps)] for user in users]
            results.add_run(own, chunk_rows=100_000)
        return results.summary(), runs

    def _trace(self) -> Trace:
        def frame(step: int, left: int) -> bytes:
            return bytes([step, max(0, left)]).ljust(_FRAME_BYTES, b".")

        length = self.working + 10 * FPS
        steps = [[frame(step, self.working - n) for n in range(length)] for step in range(1, self.steps + 1)]
        return Trace.of([Step(frames, self.working) for frames in steps], fps=FPS)

    def _play(self, run: Run, trace: Trace) -> Played:
        placement, timers, recorder = place(run.point, users_per_shard=5000), VirtualTimers(), Recorder()
        numbers = {instance.name: number for number, instance in enumerate(placement.instances)}
        linked = [
            LinkedUsers(group.link, [seat.user for seat in placement.seats if seat.group == group.name])
            for group in run.point.population.resolved_groups()
            if group.link
        ]
        links, random = ModelledLinks(linked, {}, timers=timers, seed=run.seed), Random(run.seed)
        links.start(0.0)
        frames, undeserved = defaultdict(list), defaultdict(list)

        def serve(user: int, frames_left: int) -> Request:
            instance = numbers[placement.seats[user].instance]
            seconds = self.seconds * math.exp(random.gauss(0, self.spread))
            request = Request(user, instance, timers.now(), frames_left, random, seconds)
            for fault in self.faults:
                fault(request)
            return request

        def dial(user: int, listener: Listener, then: Callable[[Channel | None], None]) -> None:
            witness = _Witness(listener, frames[user])
            channel = Channel(witness, links.model_connection(user), timers)
            channel.connection = _Backend(
                partial(serve, user), channel.inlet, witness, timers, undeserved[user]
            )
            then(channel)

        users = Population(run, trace.info(), trace)
        for seat in placement.seats:
            session = users.session(seat, timers=timers, recorder=recorder, dial=dial)
            session.connect()
            session.start(0.0, lambda: None)
        timers.run()
        return Played(recorder.take(0.0), frames, undeserved, {s.user: s.group for s in placement.seats})


class _Witness:
    """Stands between a user and their link."""

    def __init__(self, listener: Listener, noted: list[Sent]) -> None:
        self._listener, self._noted = listener, noted
        self._by_id: dict[int, Sent] = {}
        self.on_closed = listener.on_closed

    def note(self, frame_id: int, at: float) -> None:
        self._by_id[frame_id] = Sent(at)
        self._noted.append(self._by_id[frame_id])

    def on_reply(self, reply: Reply, at: float) -> None:
        sent = self._by_id.pop(reply.frame_id)
        sent.back, sent.is_answered = at, reply.outcome is FrameOutcome.ANSWERED
        self._listener.on_reply(reply, at)


class _Backend:
    tokens = None

    def __init__(
        self,
        serve: Callable[[int], Request],
        inlet: Listener,
        witness: _Witness,
        timers: VirtualTimers,
        undeserved: list[float],
    ) -> None:
        self._serve, self._inlet, self._witness, self._timers = serve, inlet, witness, timers
        self._undeserved = undeserved
        self._steps_done, self._is_closed = 0, False

    def encode(self, frame_id: int, jpeg: bytes) -> Message:
        self._witness.note(frame_id, self._timers.now())
        return frame_id.to_bytes(4), jpeg

    def send(self, message: Message) -> None:
        step, frames_left = message[1][:2]
        request = self._serve(frames_left)
        if request.seconds == math.inf:
            return

        def reply(at: float) -> None:
            feedback = Feedback.NONE
            is_done = request.is_praised or not frames_left
            if request.outcome is FrameOutcome.ANSWERED and is_done and step > self._steps_done:
                self._steps_done, feedback = step, Feedback.POSITIVE
                self._undeserved += [at] * (frames_left > FPS / 2)
            if not self._is_closed:
                frame_id = int.from_bytes(message[0])
                said = Reply(frame_id, request.outcome, 60, feedback, self._steps_done, math.nan, math.nan)
                self._inlet.on_reply(said, at)

        self._timers.call_at(request.at + request.seconds, reply)

    def close(self) -> None:
        self._is_closed = True
