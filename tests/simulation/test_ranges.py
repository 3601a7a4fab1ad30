"""A prediction has a range, and decides nothing that its range leaves open."""

import shutil

import pytest

from cloudletbench_analysis.summary.summarise import summarise
from cloudletbench_emulator.simulation import variants
from tests.simulation.support import blank_trace, changed, footprint_of, simulate

TRACE = blank_trace(frames=30)
OWN = {"command": ["service"], "protocol": {"http": {}}}
ONE_USER = footprint_of(TRACE, light=0.2, heavy=0.2, rich=0.2, wait=50, shown=20, cores=2)
"""A service that sleeps for 50 ms, with nobody knows how many workers."""
CALIBRATED = changed(ONE_USER, concurrency={"workers": 2})
P95 = "feedbackRich.rttMs.p95"


def predict(folder, footprint, *, users=12, bound="400ms", population=(), **settings):
    population = {"users": users, **dict(population)}
    settings = {
        "backend": OWN,
        "duration": "10s",
        "ranged": True,
        "objective": {"flawless": bound},
        **settings,
    }
    return simulate(folder, footprint, TRACE, population=population, **settings)


def test_workers_that_were_not_measured_leave_the_verdict_open(tmp_path):
    summary = predict(tmp_path, ONE_USER)
    (point,) = summary.points
    # Twelve users take 600 ms with one worker, 300 with two, and 50 with one each. An unfair queue
    # makes some wait twice.
    assert point.feedback_rich.rtt_ms.p95 == pytest.approx(300, rel=0.03)
    for low, high in (
        point.intervals[P95],
        point.intervals["objectiveRttMs"],
        point.groups[0].intervals[P95],
    ):
        assert 40 < low < 50.2
        assert 602 < high < 2000
    verdicts = [summary, point, *point.groups, *point.pools]
    assert {part.objective_met for part in verdicts} == {None}
    assert (point.objective_supported, point.experience, summary.exit_status) == (False, None, 0)
    assert next(criterion.met for criterion in point.criteria if criterion.name == "slow") is None
    assert "undecided: p95 may be" in summary.answer
    (flag,) = (flag for flag in point.extrapolations if flag.reason == "ConcurrencyAssumed")
    assert "taken to be 2" in flag.message


@pytest.mark.parametrize(
    ("bound", "met", "status"), [("400ms", True, 0), ("305ms", None, 0), ("250ms", False, 3)]
)
def test_measured_workers_decide_all_but_the_edge(tmp_path, bound, met, status):
    summary = predict(tmp_path, CALIBRATED, bound=bound)
    (point,) = summary.points
    assert (summary.objective_met, point.groups[0].objective_met, summary.exit_status) == (met, met, status)
    assert point.intervals[P95] == pytest.approx((275, 325), rel=0.04)
    assert "ConcurrencyAssumed" not in {flag.reason for flag in point.extrapolations}


def test_one_group_on_the_edge_leaves_the_point_open(tmp_path):
    groups = [{"name": "near", "weight": 3}, {"name": "far", "weight": 1, "link": {"delay": "100ms"}}]
    population, backend = {"groups": groups, "model": {"stream": {}}}, {**OWN, "replicas": 4}
    summary = predict(tmp_path, CALIBRATED, users=4, bound="451ms", population=population, backend=backend)
    assert [group.objective_met for group in summary.points[0].groups] == [True, None]
    assert summary.objective_met is None


def test_a_capacity_has_a_range_that_holds_every_possible_backend(tmp_path):
    search = {"capacity": {"minUsers": 4, "maxUsers": 10, "maxRuns": 5}, "duration": "12s"}
    summary = predict(tmp_path, ONE_USER, bound="180ms", **search)
    # Within 180 ms two workers serve 6 users, and one serves 3, or 2 if its queue is unfair.
    capacity = summary.capacity
    assert (capacity.users, capacity.interval, capacity.supported) == (6, (2, None), False)
    assert summary.objective_met is True
    assert "about 6 users, and the range is 2 to more than" in summary.answer
    assert summary.message.startswith("The best estimate")


def test_a_load_that_the_backend_failed_under_is_never_met(tmp_path):
    calibration = CALIBRATED.calibration.resolved() | {"failedBeyond": 8}
    summary = predict(tmp_path, changed(CALIBRATED, calibration=calibration))
    assert summary.objective_met is None
    assert "failed under such a load" in summary.answer


def test_without_its_variants_a_prediction_decides_nothing(tmp_path):
    assert predict(tmp_path, CALIBRATED).objective_met is True
    shutil.rmtree(tmp_path / "variants" / "slower")
    (point,) = summarise(tmp_path).summary.points
    assert (point.objective_met, point.intervals[P95][1]) == (None, None)


@pytest.mark.parametrize("hardware", [{"replicas": 4}, {"simulation": {"cores": 8, "workers": 8}}])
def test_a_large_site_scaled_down_has_the_same_range(tmp_path, monkeypatch, hardware):
    footprint = footprint_of(TRACE, light=90, heavy=90, rich=90, shown=20)
    monkeypatch.setattr(variants, "_FEWEST_CORES", 2)
    monkeypatch.setattr(variants, "_FEWEST_OF_A_GROUP", 1)
    ranges, played = [], []
    for fewest in (6, 100):
        monkeypatch.setattr(variants, "_FEWEST_USERS", fewest)
        folder = tmp_path / str(fewest)
        (point,) = predict(folder, footprint, users=24, backend=hardware).points
        ranges.append(point.intervals["feedbackPoor.rttMs.p50"])
        played.append(summarise(folder / "variants" / "slower").summary.points[0].population_users)
    assert played == [6, 24]
    assert ranges[0] == pytest.approx(ranges[1], rel=0.05)


def test_a_site_with_fixed_users_is_not_scaled_down(tmp_path, monkeypatch):
    monkeypatch.setattr(variants, "_FEWEST_OF_A_GROUP", 1)
    monkeypatch.setattr(variants, "_FEWEST_USERS", 6)
    groups = [{"name": "fixed", "users": 12}, {"name": "others"}]
    predict(tmp_path, ONE_USER, population={"groups": groups}, backend={"replicas": 4})
    (slower,) = summarise(tmp_path / "variants" / "slower").summary.points
    assert (slower.users.started, len(slower.instances)) == (24, 4)


def test_a_disturbed_calibration_cannot_show_a_miss_that_the_disturbance_may_have_caused(tmp_path):
    """Half of each frame's 40 ms was off the CPU, so eight users on one core take 320 ms, or else 160."""
    footprint = footprint_of(TRACE, light=20, heavy=20, rich=20, wait=20, shown=20)
    verdicts = []
    for disturbed in (False, True):
        calibration = footprint.calibration.resolved() | {"disturbed": disturbed}
        known = changed(footprint, calibration=calibration, concurrency={"workers": 1})
        verdicts.append(
            predict(tmp_path / str(disturbed), known, users=8, bound="180ms", backend={}).objective_met
        )
    assert verdicts == [False, None]


def test_each_option_has_a_range_from_the_variants_own_searches(tmp_path):
    sweep = {"axes": [{"path": "population.link.delay", "values": ["0ms", "300ms"]}]}
    search = {"capacity": {"minUsers": 4, "maxUsers": 10, "maxRuns": 5}, "duration": "12s", "sweep": sweep}
    summary = predict(tmp_path, ONE_USER, bound="180ms", **search)
    found = [(option.label, option.users, option.interval) for option in summary.capacities]
    assert found == [("delay=0ms", 6, (2, None)), ("delay=300ms", 0, (0, 0))]
    assert summary.answer.startswith("Simulated: the option that serves the most users")
    assert "delay=0ms: about 6 users, in a range of 2 to more than were tried" in summary.answer
