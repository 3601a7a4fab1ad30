"""A backend's workers, measured from runs of a simulated one whose truth is known."""

import json
from argparse import Namespace

import pytest

from cloudletbench.footprint.costs import UNLIMITED, workers_on
from cloudletbench.footprint.files import pack
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_backends.__main__ import _sessions_and_workers
from tests.simulation.support import as_measured, blank_trace, changed, footprint_of, simulate

TRACE = blank_trace(frames=30)
OWN = {"command": ["service"], "protocol": {"http": {}}}
SLEEPING = footprint_of(
    TRACE, light=0.2, heavy=0.2, rich=0.2, wait=50, shown=20, spread=(0.8, 1, 1.2), cores=2
)
COMPUTING = footprint_of(TRACE, light=20, heavy=60, rich=80, shown=20, cores=2)


def run(folder, truth, users, **settings):
    sweep = {"axes": [{"path": "population.users", "values": users}]}
    return simulate(folder, truth, TRACE, **{"backend": OWN, "sweep": sweep, "duration": "10s", **settings})


@pytest.mark.parametrize(
    ("costs", "concurrency", "users"),
    [
        (SLEEPING, {"workers": 1}, 6),
        (SLEEPING, {"workers": 4}, 20),
        (SLEEPING, {"workers": 2, "maxQueue": 0}, 10),
        (SLEEPING, {"workers": 2, "maxQueue": 3}, 14),
        (COMPUTING, {"workers": 2}, 12),
        (COMPUTING, {"workers": 1, "scheduling": "sharing"}, 6),
    ],
)
def test_a_saturated_run_gives_the_workers_back(tmp_path, costs, concurrency, users):
    truth = changed(costs, concurrency=concurrency)
    run(tmp_path, truth, [1, users])
    footprint = derive_footprint(as_measured(tmp_path))
    assert footprint.concurrency == truth.concurrency
    assert footprint.paces[-1].cost_factor == pytest.approx(1, abs=0.06)
    assert footprint.calibration.failed_beyond is None


def test_frames_that_jump_the_queue_are_measured_and_lengthen_the_tail(tmp_path):
    truth = changed(SLEEPING, concurrency={"workers": 2, "overtakeRate": 0.1})
    (_, point) = run(tmp_path, truth, [1, 12]).points
    assert point.feedback_poor.rtt_ms.p95 == pytest.approx(550, rel=0.1)  # In turn, it would be 300 ms.
    assert derive_footprint(as_measured(tmp_path)).concurrency.overtake_rate == pytest.approx(0.1, abs=0.04)


def test_what_workers_cost_each_other_is_kept(tmp_path):
    paces = [{"utilization": 0.3, "costFactor": 1}, {"utilization": 0.8, "costFactor": 1.3}]
    truth = changed(SLEEPING, concurrency={"workers": 2}, paces=paces)
    run(tmp_path / "calibration", truth, [1, 10])
    footprint = derive_footprint(as_measured(tmp_path / "calibration"))
    real, predicted = (
        run(tmp_path / name, known, [16]).points[0].feedback_poor.rtt_ms.p50
        for name, known in (("real", truth), ("predicted", footprint))
    )
    assert real == pytest.approx(16 * 50 * 1.3 / 2, rel=0.05)
    assert predicted == pytest.approx(real, rel=0.05)


def test_a_backend_that_never_saturates_has_at_least_so_many_workers(tmp_path):
    run(tmp_path, changed(SLEEPING, concurrency={"workers": 500}), [1, 24])
    footprint = derive_footprint(as_measured(tmp_path))
    assert footprint.saturation is None
    assert 10 <= footprint.concurrency.workers <= 24


def test_frames_that_overlap_leave_the_service_time_open(tmp_path):
    """Two cores are taken for two workers, so the sleeping of eight users looks like waiting."""
    run(tmp_path, changed(SLEEPING, concurrency={"workers": 500}), [8])
    footprint = derive_footprint(as_measured(tmp_path))
    inferred = footprint.steps[0].costs[0].service_ms
    assert inferred < 35
    assert inferred * footprint.calibration.service_factors[1] == pytest.approx(50, rel=0.15)


def test_errors_without_load_are_measured_and_played(tmp_path):
    summary = run(tmp_path, changed(SLEEPING, errorRate=0.2), [1], duration="60s")
    assert summary.objective_met is False
    assert derive_footprint(as_measured(tmp_path)).error_rate == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("costs", "concurrency", "cores", "ours", "expected"),
    [
        (COMPUTING, None, 2, False, (1, 2, 2)),
        (SLEEPING, None, 2, False, (1, 2, 502)),
        (SLEEPING, None, None, False, (1, 1, UNLIMITED)),
        (COMPUTING, None, 2, True, (2, 2, 2)),
        (COMPUTING, None, 16, True, (2, 16, 16)),
        (COMPUTING, {"workers": 2}, 16, False, (2, 16, 16)),
        (COMPUTING, {"workers": 1}, 16, False, (1, 1, 1)),
        (SLEEPING, {"workers": 4}, 16, False, (4, 4, 4)),
        (SLEEPING, {"workers": 2}, 16, False, (2, 2, 16)),
        (SLEEPING, {"workers": 2}, 16, True, (2, 16, 16)),
        (SLEEPING, {"workers": 40, "saturated": False}, 2, False, (40, 502, 502)),
    ],
)
def test_workers_grow_with_the_cores_only_if_they_filled_them(costs, concurrency, cores, ours, expected):
    calibration = costs.calibration.resolved() | {"application": "lego" if ours else "service"}
    footprint = changed(costs, concurrency=concurrency, calibration=calibration)
    assert workers_on(footprint, cores, one_a_core=ours) == pytest.approx(expected, rel=0.01)


def test_a_full_link_is_not_taken_for_busy_workers(tmp_path):
    population = {"link": {"bottleneck": {"rate": "4Mbit"}}}
    summary = run(tmp_path, changed(SLEEPING, concurrency={"workers": 500}), [1, 8], population=population)
    alone, loaded = (point.feedback_poor.rtt_ms.p50 for point in summary.points)
    assert loaded > 2 * alone
    assert derive_footprint(as_measured(tmp_path)).concurrency is None


def test_a_crash_under_load_is_recorded(tmp_path):
    run(tmp_path, changed(SLEEPING, concurrency={"workers": 2}), [1, 3, 10])
    for path in tmp_path.rglob("manifest.json"):
        if (manifest := json.loads(path.read_text()))["run"]["point"]["population"]["users"] == 10:
            failure = {"instance": "default-0", "reason": "Crashed", "message": "out of memory"}
            path.write_text(json.dumps(manifest | {"backendFailures": [failure]}))
    footprint = derive_footprint(as_measured(tmp_path))
    assert (footprint.calibration.failed_beyond, footprint.saturation) == (3, None)


@pytest.mark.parametrize(("concurrency", "workers"), [(None, 2), ({"workers": 7}, 7)])
def test_a_stand_in_has_the_measured_workers(concurrency, workers):
    calibration = SLEEPING.calibration.resolved() | {"application": "service"}
    packed = pack(changed(SLEEPING, concurrency=concurrency, calibration=calibration))
    assert _sessions_and_workers(Namespace(program="footprint", packed=packed, workers=2))[1] == workers
