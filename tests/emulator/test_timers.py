import asyncio
import os
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvloop

from cloudletbench.cpu import request_short_slice, steady_waits
from cloudletbench_emulator import host
from cloudletbench_emulator.timers import RealTimers, VirtualTimers


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_timers_fire_in_order_and_never_early(platform, monkeypatch):
    fired, errors = [], []

    async def fire_all():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            timers = RealTimers(errors.append)
        done, draw, zero = asyncio.Event(), random.Random(1), timers.now()
        timers.call_at(zero + 0.11, lambda _: 1 / 0)
        timers.call_at(zero + 0.12, lambda at: timers.call_at(at, lambda _: done.set()))
        for _ in range(200):
            timers.call_at(zero + draw.uniform(-0.01, 0.1), lambda when: fired.append((when, timers.now())))
        await asyncio.wait_for(done.wait(), 10)
        timers.close()

    uvloop.run(fire_all())
    assert len(fired) == 200 and fired == sorted(fired)
    assert all(when <= now for when, now in fired)
    assert [type(error) for error in errors] == [ZeroDivisionError]


@pytest.mark.parametrize(
    ("passed", "awake", "cpu", "slept", "stalled"),
    [(0.9, 0.9, 0, 0, 0), (60.25, 0.25, 0.1, 60, 0), (3.25, 3.25, 0.1, 0, 3), (5, 5, 4.9, 0, 0)],
)
def test_a_long_gap_is_sleep_only_if_the_machine_was_suspended(
    passed, awake, cpu, slept, stalled, monkeypatch
):
    clocks = {"wall": 0, "awake": 0, "cpu": 0}
    monkeypatch.setattr(host, "_time_with_suspends", lambda: clocks["wall"])
    fake = SimpleNamespace(monotonic=lambda: clocks["awake"], process_time=lambda: clocks["cpu"])
    monkeypatch.setattr(host, "time", fake)
    watch = host.PauseDetector(VirtualTimers())
    clocks.update(wall=passed, awake=awake, cpu=cpu)
    watch.check()
    assert (watch.slept_seconds, watch.stalled_seconds) == (slept, stalled)


def test_a_short_slice_keeps_the_niceness_and_is_not_inherited():
    def scheduling():
        return int(re.search(r"se\.slice\D+(\d+)", stats.read_text())[1]), os.nice(0)

    def in_thread(work):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()

    def ask():
        os.nice(1)
        before = scheduling()
        request_short_slice()
        return before, scheduling(), in_thread(scheduling)

    stats = Path("/proc/thread-self/sched")
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if release < (6, 12) or not stats.exists() or "se.slice" not in stats.read_text():
        pytest.skip("this kernel has no slices by thread")
    before, after, of_child = in_thread(ask)
    assert after == (100_000, before[1])
    assert of_child == before


def test_steady_waits_neither_drift_nor_catch_up(monkeypatch):
    now, ticks = 100.0, []
    monkeypatch.setattr("time.monotonic", lambda: now)
    waits = steady_waits(1)
    for work in (0.25, 0.5, 2.25, -0.125, 0):
        now += next(waits)
        ticks.append(now)
        now += work
    assert ticks == [101, 102, 103, 106, 107]
