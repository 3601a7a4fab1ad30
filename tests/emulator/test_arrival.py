import numpy as np

from cloudletbench.plan.windows import stop_time
from cloudletbench.resources.backend import Backend
from cloudletbench.resources.population import PopulationSpec
from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.runs import Point, Run
from cloudletbench.traces.trace import Trace
from cloudletbench_emulator.users.population import session_times
from tests.users.stage import Site, first_run, play_run

TRACE = TraceInfo(digest="sha256:0", steps=3, frames=300, fps=10, size_bytes=1)


def arrive(users, *, seed=1, window="10s", steady=False):
    population = PopulationSpec.parse({"users": users, "arrival": {"window": window}})
    point = Point(index=0, parameters={}, trace_set="t", population=population, backend=Backend(app="lego"))
    run = Run(number=1, point=point, repetition=1, seed=seed, steady=steady)
    return np.array([stay[:2] for stay in session_times(run, TRACE)])


def test_starts_fill_the_window():
    counts, _ = np.histogram(arrive(1000)[:, 0], bins=5, range=(0, 10))
    assert counts.sum() == 1000 and counts.min() > 160


def test_a_users_start_depends_on_the_seed_and_not_on_the_others():
    assert np.array_equal(arrive(5), arrive(50)[:5])
    assert not np.any(arrive(5) == arrive(5, seed=2))


def test_users_who_start_together_do_not_capture_together():
    starts, phases = arrive(100, window="0s").T
    assert not starts.any()
    assert 0 <= phases.min() < 0.01 and 0.09 < phases.max() < 0.1


def test_a_steady_run_has_one_user_in_each_slice_of_the_task():
    starts = arrive(10, steady=True)[:, 0]
    assert sorted((starts // 3).tolist()) == list(range(10))
    assert starts.tolist() != sorted(starts)


def test_in_a_search_cameras_begin_at_once_and_evenly_apart_in_the_trace():
    film = Trace([[b"frame"] * 600], fps=2, uncut=True)
    run = first_run({"model": {"stream": {}}}, capacity={"minUsers": 6, "maxUsers": 6}, duration="50s")
    frames = play_run(run, Site(), film).frames
    assert stop_time(run, film.info()) == 51
    assert set(frames["traceFrame"]) == set(range(1, 601)) and len(frames) < 630
    assert stop_time(run.model_copy(update={"length": None}), film.info()) == 350
