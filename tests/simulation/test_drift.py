"""A machine's slow and fast periods: found in one user's runs, and played back to many."""

import numpy as np
import pandas as pd
import pytest

from cloudletbench.resources.footprint import Footprint
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.load import drift_of
from cloudletbench_analysis.footprint.messages import describe_origin
from cloudletbench_emulator.simulation import partitions
from tests.analysis.folders import Results, play, set_rtt
from tests.simulation.support import blank_trace, drift_factors, footprint_of, frames_in, simulate

TRACE = blank_trace()


def measured_run(random, *, deviation, seconds=2.0, frames=3000, pictures=300, noise=0.2):
    """Scenes of three seconds cost 10 and 14 ms in turn."""
    index = np.arange(frames)
    picture, sent = index % pictures, index / 10
    service = np.where(picture // 30 % 2, 14, 10) * random.lognormal(0, noise, frames)
    service *= drift_factors(random, sent, deviation=deviation, seconds=seconds)
    return pd.DataFrame({"step": 0, "frame": picture, "effect": ".", "sent": sent, "serviceMs": service})


@pytest.mark.parametrize(("deviation", "seconds"), [(0.1, 1), (0.1, 4), (0.3, 2)])
def test_periods_are_told_from_noise_and_from_scenes(deviation, seconds):
    random = np.random.default_rng(1)
    drift = drift_of([measured_run(random, deviation=deviation, seconds=seconds) for _ in range(5)])
    assert drift.deviation == pytest.approx(deviation, rel=0.1)
    assert drift.seconds == pytest.approx(seconds, rel=0.35)


def test_two_showings_of_each_picture_give_the_whole_deviation():
    run = measured_run(np.random.default_rng(2), deviation=0.2, frames=20_000, pictures=10_000)
    assert drift_of([run]).deviation == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("noise", [0, 0.2, 1])
def test_a_steady_machine_has_no_drift(noise):
    random = np.random.default_rng(3)
    assert not any(drift_of([measured_run(random, deviation=0, frames=600, noise=noise)]) for _ in range(20))


@pytest.mark.parametrize("size", [{"frames": 300}, {"frames": 60, "pictures": 30}], ids=["once", "briefly"])
def test_too_little_tells_no_drift(size):
    assert drift_of([measured_run(np.random.default_rng(4), deviation=0.3, **size)]) is None


def drifting_results(folder, users):
    random, played = np.random.default_rng(5), [play(user, tasks=100) for user in range(users)]
    for frames, _ in played:
        set_rtt(frames, slice(None), 0.02 * drift_factors(random, frames["sent"], deviation=0.2, seconds=1))
    Results(folder, population={"users": users}).add_run(played, judge=False)
    return folder


def test_one_user_s_results_give_the_drift(tmp_path):
    footprint = derive_footprint(drifting_results(tmp_path, 1))
    assert footprint.drift.deviation == pytest.approx(0.2, rel=0.15)
    assert f"Speed drifts by about {footprint.drift.deviation:.0%}" in describe_origin(footprint)


def test_several_users_results_give_none(tmp_path):
    assert derive_footprint(drifting_results(tmp_path, 2)).drift is None


def drifting(deviation, *, spread):
    even = footprint_of(TRACE, light=10, heavy=10, rich=10, spread=spread).resolved()
    return Footprint.parse(even | {"drift": {"deviation": deviation, "seconds": 0.5}})


def test_a_lone_frame_varies_as_much_as_was_measured(tmp_path):
    spread = np.exp([-0.3, 0.3]) / np.cosh(0.3)
    simulate(tmp_path, drifting(0.2, spread=spread), TRACE, population={"users": 1}, duration="600s")
    cpu = frames_in(tmp_path)["backendCpu"]
    assert cpu.mean() == pytest.approx(0.01, rel=0.015)
    assert np.log(cpu).std() == pytest.approx(0.3, rel=0.05)
    assert deviation_in(tmp_path) == pytest.approx(0.2, rel=0.1)


def deviation_in(folder):
    frames = frames_in(folder)
    rows = frames.assign(frame=frames["traceFrame"], effect=".", serviceMs=frames["processingMs"])
    return drift_of([rows]).deviation


@pytest.mark.parametrize(("machines", "cores"), [(1, 1), (3, 1), (1, 4)])
def test_each_core_has_periods_of_its_own(tmp_path, machines, cores):
    backend = {"replicas": 3, "simulation": {"cores": cores, "machines": machines, "speed": 10}}
    simulate(tmp_path, drifting(0.2, spread=[1]), TRACE, population={"users": 60}, backend=backend)
    frames = frames_in(tmp_path)
    at_once = frames.groupby(frames["sent"] // 0.05)["backendCpu"].agg(lambda cpu: cpu.round(8).nunique())
    assert at_once.mode()[0] == machines * cores
    assert frames["backendCpu"].round(8).nunique() > 5 * machines * cores


def test_users_who_are_played_apart_meet_the_same_periods(tmp_path, monkeypatch):
    tables, settings = [], {"population": {"users": 60}, "backend": {"simulation": {"cores": 100}}}
    for fewest in (60, 61):
        monkeypatch.setattr(partitions, "_FEWEST_USERS", fewest)
        simulate(tmp_path / str(fewest), drifting(0.2, spread=[1]), TRACE, **settings)
        tables.append(frames_in(tmp_path / str(fewest)).sort_values(["user", "captured"], ignore_index=True))
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(("users", "deviation"), [(1, 0.2), (12, 0.05)])
def test_drift_follows_how_busy_the_machine_is(tmp_path, users, deviation):
    paces = [{"utilization": u, "costFactor": 1, "driftFactor": f} for u, f in ((0.3, 1), (0.8, 0.25))]
    footprint = Footprint.parse(drifting(0.2, spread=[1]).resolved() | {"paces": paces})
    simulate(tmp_path, footprint, TRACE, population={"users": users}, duration="100s")
    cpu = frames_in(tmp_path).query("sent > 20")["backendCpu"]
    assert cpu.mean() == pytest.approx(0.01, rel=0.04)
    assert np.log(cpu).std() == pytest.approx(deviation, rel=0.15)
