import pytest

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site

STREAM = {"users": 2, "model": {"stream": {}}}


def judge(folder, *given, seconds=0.162, replicas=1, **experiment):
    return Site(STREAM, given, seconds, replicas=replicas, experiment=experiment).judge(folder)[0]


def test_level_runs_support_the_verdict(tmp_path):
    (point,) = judge(tmp_path, repetitions=6).points
    assert (point.objective_met, point.objective_supported, point.steady) == (True, True, True)


def test_a_drift_towards_the_bound_is_told_and_supports_nothing(tmp_path):
    summary = judge(tmp_path, faults.drift(0, 30, 0.402), repetitions=6)
    (point,) = summary.points
    assert (point.objective_met, point.objective_supported, point.steady) == (True, False, False)
    assert all(fact in summary.answer for fact in ("6 of 6 runs", "not steady", "rose from 2"))
    assert {run.drift.kind for run in point.runs} == {"rising"}


def test_a_drift_whose_end_misses_is_a_miss(tmp_path):
    (point,) = judge(tmp_path, faults.drift(0, 30, 0.45)).points
    assert all(criterion.met for criterion in point.criteria)
    assert point.objective_met is False and point.objective_message.startswith("at the window's end, ")


def test_a_collapse_in_the_last_moments_supports_nothing(tmp_path):
    (point,) = judge(tmp_path, faults.starved([0, 1], after=29.2, seconds=0.9), repetitions=12).points
    assert (point.objective_met, point.objective_supported, point.steady) == (True, False, False)
    assert "last sixth" in point.unsteadiness


@pytest.mark.parametrize("until", [3.5, 8])
def test_a_cold_start_is_told(tmp_path, until):
    summary = judge(tmp_path, faults.cold(until, 0.3))
    assert (summary.objective_met, summary.points[0].steady) == (True, False)
    assert "started cold" in summary.answer and "462.0 to 162.0 ms" in summary.answer


def test_one_instance_that_drifts_is_named(tmp_path):
    def leak(request):
        request.seconds += 0.01 * request.at * (request.instance == 1)

    site = Site({**STREAM, "users": 4}, [leak], replicas=4)
    assert "of instance default-1 rose" in site.judge(tmp_path)[0].answer


def test_a_search_supports_no_capacity_from_runs_that_drift(tmp_path):
    summary = judge(tmp_path, faults.drift(0, 100, 0.45), capacity={"maxUsers": 1})
    capacity = summary.capacity
    assert (capacity.users, capacity.supported, capacity.steady) == (1, False, False)
    assert len(summary.points[0].runs) == 3 and "kept rising" in summary.answer
