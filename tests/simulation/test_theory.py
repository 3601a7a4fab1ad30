"""The simulated backend against queueing theory."""

import math
from random import Random

import numpy as np
import pytest

from cloudletbench.resources.backend import CompetingLoad
from cloudletbench.resources.simulation import SimulatedBatching
from cloudletbench_emulator.simulation.queues import BatchQueue, Queue, Shared, Uncontended
from cloudletbench_emulator.timers import VirtualTimers
from tests.simulation.support import blank_trace, footprint_of, frames_in, simulate

SERVICES = {
    "constant": (lambda random: 1.0, 1.0),
    "exponential": (lambda random: random.expovariate(1), 2.0),
    "two kinds": (lambda random: 5.5 if random.random() < 0.1 else 0.5, 3.25),
}
"""Each has a mean of 1. Beside it is its second moment."""


class Job:
    wait = 0.0

    def __init__(self, work, at, then=lambda at: None):
        self.work, self.arrived, self._then = work, at, then

    def finish(self, at, work):
        self.response_time = at - self.arrived
        self._then(at)


def fifo(timers, cores=1):
    return Queue(Uncontended(timers, 1), cores)


def sharing(timers, cores=1, limit=None):
    return Queue(Shared(timers, units=cores, limit=limit or cores, width=1), math.inf)


def response_times(make_queue, arrivals):
    timers = VirtualTimers()
    queue, jobs = make_queue(timers), [Job(work, at) for at, work in arrivals]
    for job in jobs:
        timers.call_at(job.arrived, lambda at, job=job: queue.submit(job, at))
    timers.run()
    return np.array([job.response_time for job in jobs])


def poisson(rate, service, count=40_000):
    random = Random(1)
    times = np.cumsum([random.expovariate(rate) for _ in range(count)]).tolist()
    return [(at, SERVICES[service][0](random)) for at in times]


@pytest.mark.parametrize("service", SERVICES)
def test_a_queue_follows_pollaczek_and_khinchine(service):
    load = 0.6
    expected = 1 + load * SERVICES[service][1] / (2 * (1 - load))
    assert response_times(fifo, poisson(load, service)).mean() == pytest.approx(expected, rel=0.05)


def test_the_tail_of_m_m_1_is_exponential():
    assert np.percentile(response_times(fifo, poisson(0.5, "exponential")), 95) == pytest.approx(
        2 * math.log(20), rel=0.05
    )


@pytest.mark.parametrize("service", SERVICES)
def test_processor_sharing_depends_on_the_mean_alone(service):
    assert response_times(sharing, poisson(0.6, service)).mean() == pytest.approx(1 / (1 - 0.6), rel=0.05)


@pytest.mark.parametrize("discipline", [fifo, sharing])
def test_four_cores_follow_erlang_c(discipline):
    cores, load = 4, 2.8
    last = load**cores / math.factorial(cores) / (1 - load / cores)
    waits = last / (last + sum(load**n / math.factorial(n) for n in range(cores)))
    measured = response_times(lambda timers: discipline(timers, cores), poisson(load, "exponential")).mean()
    assert measured == pytest.approx(1 + waits / (cores - load), rel=0.05)


def test_a_closed_loop_follows_mean_value_analysis():
    users, thinking = 8, 5.0
    queued = 0.0
    for present in range(1, users + 1):
        expected = 1 + queued
        queued = present * expected / (expected + thinking)
    timers, random, jobs = VirtualTimers(), Random(1), []
    queue = sharing(timers)

    def think(at):
        if len(jobs) < 20_000:
            timers.call_at(at + random.expovariate(1 / thinking), ask)

    def ask(at):
        jobs.append(Job(random.expovariate(1), at, think))
        queue.submit(jobs[-1], at)

    for _ in range(users):
        think(0)
    timers.run()
    assert np.mean([job.response_time for job in jobs]) == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(
    ("scheduling", "cores"), [("queue", 1), ("sharing", 1), ("queue", 2), ("sharing", 2)]
)
def test_whole_users_obey_the_laws_of_a_saturated_backend(tmp_path, scheduling, cores):
    """With a token each and a frame always waiting, a round trip is users x service time / cores."""
    trace = blank_trace(steps=1, frames=2000)
    footprint = footprint_of(trace, light=50, heavy=50, spread=(0.5, 1.0, 1.5))
    backend = {"simulation": {"scheduling": scheduling, "cores": cores}}
    summary = simulate(tmp_path, footprint, trace, population={"users": 12}, backend=backend, duration="60s")
    (point,) = summary.points
    assert point.feedback_poor.rtt_ms.mean == pytest.approx(12 * 50 / cores, rel=0.03)
    assert point.frames.answered / point.window.seconds == pytest.approx(cores / 0.05, rel=0.03)
    assert point.pools[0].resources.cpu_cores.mean == pytest.approx(cores, rel=0.03)
    assert frames_in(tmp_path)["backendCpu"].mean() == pytest.approx(0.05, rel=0.03)


def test_a_cpu_limit_allows_a_burst_and_then_pauses():
    half_a_core = lambda timers: sharing(timers, limit=0.5)  # noqa: E731
    assert response_times(half_a_core, [(0, 0.04), (1, 0.07), (2, 1.0)]) == pytest.approx([0.04, 0.12, 1.95])


def test_competing_load_takes_its_share():
    def crowded(timers):
        processor = Shared(timers, units=1, limit=1, width=1)
        processor.compete(CompetingLoad.parse({"utilization": "50%"}), Random(1), lambda: timers.now() < 30)
        return Queue(processor, 1)

    # Alone for half of the time, and one of two for the rest.
    assert response_times(crowded, [(1, 7.5)]) == pytest.approx([10], rel=0.01)


def test_a_batch_leaves_when_full_or_when_its_oldest_has_waited():
    batching = SimulatedBatching.parse({"maxSize": 3, "maxWait": "2s", "extraCost": "25%"})
    batched = lambda timers: BatchQueue(Uncontended(timers, 1), 1, batching, timers)  # noqa: E731
    arrivals = [(0, 1), (0.5, 3), (1, 1), (1.2, 1), (10, 1), (11, 1)]
    # The first three take 2.5 s from 1 s. The fourth waits for the worker, and the last two for company.
    assert response_times(batched, arrivals) == pytest.approx([3.5, 3, 2.5, 3.3, 3.25, 2.25])
