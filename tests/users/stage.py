"""Plays whole runs in virtual time, through the real users and the real analysis."""

import math
from typing import NamedTuple

import numpy as np

from cloudletbench.plan.placement import place
from cloudletbench.plan.schedule import next_run
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench.traces.trace import Clip, Mistake, Step, Trace
from cloudletbench_emulator.channel import Channel
from cloudletbench_emulator.recorder import Recorder
from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.base import Reply
from cloudletbench_emulator.users.population import Population
from tests.analysis.folders import OFFSET, Results
from tests.plan.setups import make_setup

FPS = 10
WORKING, RIGHT, WRONG = b"working", b"right", b"wrong"


def clip(kind, ending, state, *, marked=True, **more):
    """Two seconds of work, and one that shows its end. A frame says what it shows, and of which state."""
    frames = [b"%s %d" % (WORKING, state)] * 20 + [b"%s %d" % (ending, state)] * 10
    return kind(frames, 20 if marked else None, **more)


def make_step(state, *, marked=True):
    mistake = Mistake(clip(Clip, WRONG, state, marked=marked), clip(Clip, RIGHT, state, marked=marked))
    return clip(Step, RIGHT, state, marked=marked, mistakes=[mistake])


def make_trace(steps=3, *, marked=True, branches=()):
    return Trace.of([make_step(n + 1, marked=marked) for n in range(steps)], branches=branches, fps=FPS)


TRACE = make_trace()


class Site:
    """Answers after `delay` seconds, or `delay(user, now)`, of which it takes 70% itself. None is silence."""

    def __init__(self, delay=0.05, *, tokens=None, timestamps=True, outage=None):
        self.delay = delay if callable(delay) else lambda user, now: delay
        self.tokens, self.timestamps, self.outage = tokens, timestamps, outage
        self.dials = []

    def open(self, timers):
        def dial(user, listener, then):
            self.dials.append((user, timers.now()))
            if self.outage and self.outage[0] <= timers.now() < self.outage[1]:
                return then(None)
            channel = Channel(listener, None, timers)
            channel.connection = connection = _Connection(self, user, listener, timers)
            if self.outage and timers.now() < self.outage[0]:
                timers.call_at(self.outage[0], lambda _: connection.is_closed or listener.on_closed())
            return then(channel)

        return dial


class _Connection:
    def __init__(self, site, user, listener, timers):
        self.site, self.user, self.listener, self.timers = site, user, listener, timers
        self.tokens, self.is_closed = site.tokens, False
        self.seen, self.step = set(), 0

    def encode(self, frame_id, jpeg):
        return frame_id.to_bytes(4), jpeg

    def send(self, message):
        now, shown = self.timers.now(), bytes(message[1])
        if (delay := self.site.delay(self.user, now)) is None:
            return
        feedback = Feedback.NONE
        if shown not in self.seen and not shown.startswith(WORKING):
            self.seen.add(shown)
            feedback = Feedback.POSITIVE if shown.startswith(RIGHT) else Feedback.NEGATIVE
            self.step += feedback is Feedback.POSITIVE
        stamps = [OFFSET + now + part * delay if self.site.timestamps else math.nan for part in (0.2, 0.9)]
        reply = Reply(int.from_bytes(message[0]), FrameOutcome.ANSWERED, 50, feedback, self.step, *stamps)
        self.timers.call_at(now + delay, lambda at: self.is_closed or self.listener.on_reply(reply, at))

    def close(self):
        self.is_closed = True


class Played(NamedTuple):
    frames: np.ndarray
    tasks: np.ndarray
    steps: np.ndarray

    @property
    def sent(self):
        return self.frames[self.frames["outcome"] != FrameOutcome.SKIPPED]

    @property
    def work(self):
        return self.steps["finished"] - self.steps["started"]

    def of(self, user):
        return Played(*(table[table["user"] == user] for table in self))


def play_run(run, site, trace=TRACE, *, users_per_shard=5000):
    """Each shard by itself, as processes would."""
    seats, batches = place(run.point, users_per_shard=users_per_shard).seats, []
    for shard in sorted({seat.shard for seat in seats}):
        users, timers, recorder, done = Population(run, trace.info(), trace), VirtualTimers(), Recorder(), []
        dial = site.open(timers)
        own = [
            users.session(s, timers=timers, recorder=recorder, dial=dial) for s in seats if s.shard == shard
        ]
        for session in own:
            session.connect()
            session.start(0.0, lambda done=done: done.append(True))
        timers.run()
        assert len(done) == len(own)
        batches.append(recorder.take(0.0))
    tables = (np.concatenate([batch[table] for batch in batches]) for table in range(3))
    times = ("captured", "started", "started")
    return Played(*(rows[np.lexsort((rows[t], rows["user"]))] for rows, t in zip(tables, times, strict=True)))


def first_run(population, **experiment):
    return next_run(
        make_setup(population={"users": 1, "arrival": {"window": "0s"}, **population}, **experiment), []
    )


def play(population, site=None, trace=TRACE, **experiment):
    return play_run(first_run(population, **experiment), site or Site(), trace)


def study(folder, population, site=None, trace=TRACE, **experiment):
    """All runs of an Experiment. `site` may be a function of the number of users."""
    results = Results(folder, population=population, trace=trace.info(), **experiment)
    while hasattr(run := results.next, "point"):
        users = run.point.population.users
        played = play_run(run, site(users) if callable(site) else site or Site(), trace)
        results.add_run([played.of(user) for user in range(users)], chunk_rows=100_000)
    return results


def constant_timing(seconds):
    time = {"mu": f"{seconds}s", "sigma": "0s", "tau": "0s"}
    return {"levels": [{"low": time, "high": time}]}
