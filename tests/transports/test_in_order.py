"""Matching in order, in virtual time, between a user and a server that knows the truth."""

import random
from functools import partial

import pytest

from cloudletbench_emulator.timers import VirtualTimers
from cloudletbench_emulator.transports.in_order import NO_FRAME, InOrder

TIMEOUT, PERIOD = 2.0, 0.1


class Connection:
    """`service` gives the seconds for the server's nth message, or None to skip it."""

    def __init__(self, service, *, tokens, frames=60):
        self.timers, self.service, self.tokens = VirtualTimers(), service, tokens
        self.order = InOrder(self, self.timers, TIMEOUT)
        self.in_flight, self.answered, self.wrong, self.timed_out, self.written = set(), [], [], [], []
        self.ending, self.free_at, self.sent, self.ticks_left = None, 0.0, 0, frames
        self.timers.call_at(0, self.tick)
        self.timers.run()

    def tick(self, at):
        if self.ending:
            return
        if self.ticks_left and len(self.in_flight) < self.tokens:
            self.sent += 1
            self.in_flight.add(self.sent)
            self.timers.call_at(at + TIMEOUT, partial(self.expire, self.sent))
            self.order.send(self.sent, at, partial(self.write, self.sent))
        self.ticks_left = max(0, self.ticks_left - 1)
        if self.ticks_left or self.in_flight:
            self.timers.call_at(at + PERIOD, self.tick)
        else:
            self.end("left")

    def expire(self, frame, _):
        if frame in self.in_flight and not self.ending:
            self.in_flight.remove(frame)
            self.timed_out.append(frame)

    def write(self, frame):
        self.written.append(frame)
        if (seconds := self.service(len(self.written))) is not None:
            self.free_at = max(self.free_at, self.timers.now()) + seconds
            self.timers.call_at(self.free_at, lambda _: self.ending or self.order.take(frame))

    def write_probe(self):
        self.write(NO_FRAME)

    def deliver(self, frame, truth):
        if frame in self.in_flight:
            self.in_flight.remove(frame)
            (self.answered if frame == truth else self.wrong).append(frame)

    def end(self, how):
        self.ending = how
        self.order.close()

    def hang_up(self, _):
        self.end("hung up")

    def on_mismatched(self):
        self.end("mismatched")


@pytest.mark.parametrize("tokens", [1, 2, 64])
def test_a_server_that_answers_every_frame_gets_nothing_else(tokens):
    seen = Connection(lambda _: 0.12, tokens=tokens)
    assert seen.answered == seen.written == list(range(1, seen.sent + 1))
    assert seen.ending == "left"


def test_a_late_reply_costs_its_own_frame_and_no_other():
    seen = Connection(lambda n: 1.5 * TIMEOUT if n == 3 else 0.02, tokens=1)
    assert (seen.timed_out, seen.wrong, seen.ending) == ([3], [], "left")
    assert seen.written == list(range(1, seen.sent + 1))


def test_after_a_skipped_frame_the_connection_ends_before_another_is_sent():
    seen = Connection(lambda n: None if n == 3 else 0.02, tokens=1)
    assert (seen.written, seen.answered, seen.timed_out, seen.ending) == ([1, 2, 3], [1, 2], [3], "hung up")


@pytest.mark.parametrize("tokens", [2, 8, 64])
@pytest.mark.parametrize("skips", [lambda n: n == 5, lambda n: n % 5 == 0, lambda n: n % 2 == 0])
def test_skipping_among_frames_in_flight_is_found_out(tokens, skips):
    seen = Connection(lambda n: None if skips(n) else 0.02, tokens=tokens, frames=200)
    assert seen.wrong and seen.ending == "mismatched"


@pytest.mark.parametrize("tokens", [1, 2, 64])
def test_a_server_that_hangs_has_only_lost_frames(tokens):
    seen = Connection(lambda n: 0.15 if n < 5 else 1e6, tokens=tokens)
    assert (seen.answered, seen.wrong, seen.ending) == ([1, 2, 3, 4], [], "hung up")


def test_however_a_server_slows_down_it_is_not_said_to_skip_and_no_reply_goes_astray():
    for seed in range(1500):
        draw = random.Random(seed)
        quick, slow, onset = draw.uniform(0.001, 0.3), draw.uniform(0, 1.5 * TIMEOUT), draw.randrange(1, 12)
        share, spread = draw.choice([0.1, 0.5, 1]), draw.choice([0, 0.5])

        def service(n, draw=draw, quick=quick, slow=slow, onset=onset, share=share, spread=spread):
            is_slow = n > onset and draw.random() < share
            return (slow if is_slow else quick) * draw.uniform(1 - spread, 1 + spread)

        seen = Connection(service, tokens=draw.choice([1, 2, 3, 64]))
        assert not seen.wrong and seen.ending != "mismatched", seed
