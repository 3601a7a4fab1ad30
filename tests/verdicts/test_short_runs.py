"""Searches with pilots and short runs, played by the real users against backends with known capacities."""

import math

import pytest

from benchmarks._verdicts import faults
from benchmarks._verdicts.site import Site


def beyond(users, *given):
    """Faults that set in once there are more users than that."""
    state = {"at": 0, "users": set()}

    def fault(request):
        if request.at < state["at"] - 1:  # A new run.
            state["users"] = set()
        state["at"] = request.at
        state["users"].add(request.user)
        for each in given if len(state["users"]) > users else ():
            each(request)

    return fault


def one_worker(seconds):
    state = {"at": 0, "free": 0}

    def fault(request):
        free = state["free"] if request.at >= state["at"] else 0
        state.update(at=request.at, free=max(free, request.at) + seconds)
        request.seconds = state["free"] - request.at

    return fault


def search(folder, *given, model="stream", most=40):
    experiment = {"capacity": {"maxUsers": most}, "duration": None}
    site = Site({"users": 1, "model": {model: {}}}, given, steps=3, experiment=experiment)
    summary = site.judge(folder)[0]
    runs = sorted((run.run, p.population_users, run) for p in summary.points for run in p.runs)
    return summary, [(users, run) for _, users, run in runs]


def answer(summary):
    return summary.capacity.users, summary.capacity.supported


def lengths(runs, users):
    return [run.length for own, run in runs if own == users]


def test_a_cliff_is_found_by_pilots_and_checked_by_one_full_run(tmp_path):
    summary, runs = search(tmp_path, beyond(9, faults.cold(math.inf, 1)))
    assert answer(summary) == (9, True)
    assert [users for users, run in runs if run.length == "full"] == [9]
    assert lengths(runs, 9)[-5:] == ["short"] * 5 and len(runs) <= 13
    points = {point.population_users: point for point in summary.points}
    assert points[1].only_pilots and not points[1].objective_supported
    assert [run.counted for run in points[9].runs] == [run.length != "pilot" for run in points[9].runs]
    assert points[9].window.seconds == pytest.approx(33 + 5 * 5.5, abs=2)


def test_an_overloaded_run_points_to_the_knee_and_a_slow_queue_is_not_taken_for_room(tmp_path):
    summary, runs = search(tmp_path, one_worker(1 / 96))
    assert answer(summary) == (9, True)
    assert "short" not in lengths(runs, 10)
    assert len({users for users, _ in runs}) <= 6


@pytest.mark.parametrize(
    "fault", [faults.drift(10, 30, 1), faults.stalls(100, 5, first=20), faults.starved([0], after=15)]
)
def test_what_goes_wrong_only_after_a_short_run_would_have_ended_sets_the_capacity(tmp_path, fault):
    summary, _ = search(tmp_path, beyond(3, fault), most=8)
    assert answer(summary) == (3, True)
    assert all(p.objective_met is (p.population_users <= 3) for p in summary.points)


def test_a_drift_too_slow_to_miss_in_a_full_run_supports_nothing(tmp_path):
    summary, runs = search(tmp_path, faults.drift(0, 75, 0.55), most=2)
    assert (*answer(summary), summary.capacity.steady) == (2, False, False)
    assert "short" not in lengths(runs, 2)


def test_a_cold_start_that_spoils_pilots_does_not_set_the_capacity(tmp_path):
    summary, runs = search(tmp_path, faults.cold(1.5, 1), most=2)
    assert answer(summary)[0] == 2 and "short" not in lengths(runs, 2)


def test_a_cold_start_that_does_set_it_is_named(tmp_path):
    summary, runs = search(tmp_path, faults.cold(8, 1), most=2)
    assert answer(summary)[0] == 0 and "started cold" in summary.answer
    assert set(lengths(runs, 1)[1:]) == {"full"}


def test_a_fault_now_and_then_keeps_every_run_full(tmp_path):
    summary, runs = search(tmp_path, faults.hiccups(0.02, 1), most=2)
    assert answer(summary)[0] == 2 and set(lengths(runs, 2)[1:]) == {"full"}


def test_an_edge_beyond_which_faults_come_and_go_keeps_every_run_full(tmp_path):
    summary, runs = search(tmp_path, beyond(3, faults.stalls(100, 3, first=1)), most=8)
    assert answer(summary) == (3, True) and "short" not in lengths(runs, 3)


def test_users_with_a_task_are_piloted_too(tmp_path):
    summary, runs = search(tmp_path, beyond(5, faults.cold(math.inf, 1)), model="stoic", most=16)
    assert answer(summary) == (5, True)
    assert lengths(runs, 1) == ["pilot"] and "full" in lengths(runs, 5) and "full" in lengths(runs, 6)
