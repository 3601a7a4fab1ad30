"""Whole Experiments in virtual time."""

import pandas as pd
import pytest

from cloudletbench.traces.trace import Branch, Clip, Mistake, Step, Trace
from cloudletbench_analysis.samples.attempts import completed_attempts
from cloudletbench_emulator.simulation import partitions
from tests.simulation.support import JPEG, blank_trace, footprint_of, frames_in, simulate

TRACE = blank_trace()
FOOTPRINT = footprint_of(TRACE)
NOISY = footprint_of(TRACE, spread=(0.5, 1.0, 1.5))
ONE = {"users": 1}


def reasons(summary):
    return {flag.reason for point in summary.points for flag in point.extrapolations}


def test_one_user_gets_the_footprint_back(tmp_path):
    summary = simulate(tmp_path, FOOTPRINT, TRACE, population=ONE)
    (point,) = summary.points
    assert (summary.phase, summary.valid, summary.simulated, point.simulated) == (
        "Complete",
        True,
        True,
        True,
    )
    assert summary.answer.startswith("Simulated: ")
    assert (point.users.finished, point.feedback_rich.count, point.frames.sent) == (1, 3, 48)
    assert point.feedback_rich.rtt_ms.p50 == pytest.approx(40, rel=0.01)
    assert reasons(summary) == set()
    frames = frames_in(tmp_path)
    assert set(frames.loc[frames["rich"], "replyBytes"]) == {50_000}
    assert frames["rttMs"].round(3).value_counts().to_dict() == {10: 33, 30: 12, 40: 3}


def test_the_seed_decides_the_samples(tmp_path):
    population = {"users": 4, "link": {"preset": "weakWifi"}}
    samples = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        simulate(tmp_path / name, NOISY, TRACE, population=population, seed=seed)
        samples.append([path.read_bytes() for path in sorted((tmp_path / name).rglob("*.parquet"))])
    assert samples[0] == samples[1] != samples[2]


@pytest.mark.parametrize("link", [{"preset": "lte"}, {"bottleneck": {"rate": "8Mbit"}}])
def test_playing_parts_apart_changes_no_sample(tmp_path, monkeypatch, link):
    tables = []
    for fewest in (1, 100):
        monkeypatch.setattr(partitions, "_FEWEST_USERS_OF_A_PARTITION", fewest)
        population = {"users": 6, "link": link}
        simulate(tmp_path / str(fewest), NOISY, TRACE, population=population, backend={"replicas": 3})
        tables.append(frames_in(tmp_path / str(fewest)).sort_values(["user", "captured"], ignore_index=True))
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(("cores", "must_wait"), [(12, False), (3, True)])
def test_guessing_that_no_frame_waits_changes_no_sample(tmp_path, monkeypatch, cores, must_wait):
    monkeypatch.setattr(partitions, "_FEWEST_USERS_OF_A_PARTITION", 1)
    monkeypatch.setattr(partitions, "_SIGMAS", 0)
    tables, checks, check = [], [], partitions.Headroom.check
    monkeypatch.setattr(partitions.Headroom, "check", lambda self: (checks.append(self), check(self)))
    for fewest in (1, 50):
        monkeypatch.setattr(partitions, "_FEWEST_USERS", fewest)
        settings = {"population": {"users": 12}, "backend": {"simulation": {"cores": cores}}}
        simulate(tmp_path / str(fewest), footprint_of(TRACE, light=10, heavy=40, rich=10), TRACE, **settings)
        tables.append(frames_in(tmp_path / str(fewest)).sort_values(["user", "captured"], ignore_index=True))
    pd.testing.assert_frame_equal(*tables)
    assert 0 < len(checks) < 12 if must_wait else len(checks) == 12
    assert (tables[0]["rttMs"].max() > 40.01) == must_wait


def test_a_sweep_shows_what_each_change_would_bring(tmp_path):
    changes = {
        "base": {},
        "faster": {"backend.simulation.speed": 2},
        "cores": {"backend.simulation.cores": 16},
        "replicas": {"backend.replicas": 16},
        "same-core": {"backend.replicas": 16, "backend.cpuSet": "0"},
        "far": {"backend.simulation.cores": 16, "population.link": {"delay": "10ms"}},
        "gpus": {"backend.simulation.device": "gpu", "backend.gpu.count": 16},
        "batches": {"backend.simulation.batching": {"maxSize": 16, "extraCost": "0%"}},
    }
    include = [
        {"name": name, "set": [{"path": path, "value": value} for path, value in settings.items()]}
        for name, settings in changes.items()
    ]
    footprint = footprint_of(TRACE, light=20, heavy=20, rich=20)
    summary = simulate(tmp_path, footprint, TRACE, population={"users": 16}, sweep={"include": include})
    points = {point.name: point for point in summary.points}
    rtt = {name: point.feedback_poor.rtt_ms.p50 for name, point in points.items()}
    expected = {
        "base": 320,
        "faster": 160,
        "cores": 20,
        "replicas": 20,
        "same-core": 320,
        "far": 40,
        "gpus": 20,
    }
    assert {name: rtt[name] for name in expected} == pytest.approx(expected, rel=0.07)
    assert 20 < rtt["batches"] < 40
    assert points["gpus"].pools[0].resources.gpu_utilization.mean == pytest.approx(0.2, rel=0.2)
    flagged = {name: {flag.reason for flag in p.extrapolations} - {"MoreUsers"} for name, p in points.items()}
    assert flagged == {
        **{name: set() for name in ("base", "replicas", "same-core")},
        **{name: {"OtherHardware"} for name in ("faster", "gpus")},
        "cores": {"OtherHardware", "ConcurrencyAssumed"},
        "far": {"OtherHardware", "ConcurrencyAssumed", "OtherLink"},
        "batches": {"BatchingAssumed"},
    }


def test_a_search_finds_the_capacity_that_arithmetic_gives(tmp_path):
    # Saturated, n users wait n x 40 ms, so seven keep 300 ms and eight do not.
    footprint = footprint_of(TRACE, light=40, heavy=40, rich=40)
    search = {"capacity": {"minUsers": 4, "maxUsers": 12, "maxRuns": 8}, "duration": "20s"}
    capacity = simulate(tmp_path, footprint, TRACE, objective={"flawless": "300ms"}, **search).capacity
    assert (capacity.users, capacity.fails_at, capacity.limited_by) == (7, 8, "backendCpu")


def test_a_backend_too_slow_for_the_window_makes_users_rewind(tmp_path):
    footprint = footprint_of(TRACE, light=700, heavy=700, shown=1)
    (point,) = simulate(tmp_path, footprint, TRACE, population=ONE).points
    assert point.step_counts.rewound > 0
    assert point.objective_met is False


def test_time_off_the_cpu_does_not_compete_for_it(tmp_path):
    footprint = footprint_of(TRACE, light=1, heavy=1, rich=1, wait=80)
    (point,) = simulate(
        tmp_path, footprint, TRACE, population={"users": 10}, backend={"instances": "perUser"}
    ).points
    assert 81 <= point.feedback_poor.rtt_ms.mean < 82


def test_people_err_and_take_other_routes_on_a_trace_that_was_not_calibrated(tmp_path):
    def clip():
        return Clip([JPEG] * 12, 9)

    def step():
        return Step([JPEG] * 12, 9, [Mistake(clip(), clip())])

    trace = Trace.of([step(), step()], branches=[Branch(0, 1, [step(), step()])], fps=10)
    population = {"users": 8, "model": {"human": {"mistakes": {"probability": "50%"}}}}
    summary = simulate(tmp_path, FOOTPRINT, trace, population=population, backend={"replicas": 8})
    assert summary.points[0].users.finished == 8
    assert "OtherTrace" in reasons(summary)
    assert set(next(completed_attempts(tmp_path)).tasks["stepsCompleted"]) == {2, 3}
    assert (frames_in(tmp_path)["feedback"] == "negative").any()


def test_stream_users_are_simulated(tmp_path):
    population = {"users": 2, "model": {"stream": {}}}
    (point,) = simulate(tmp_path, FOOTPRINT, TRACE, population=population, duration="8s").points
    assert point.valid
    assert point.frames.answered == pytest.approx(2 * 10 * point.window.seconds, abs=3)


@pytest.mark.parametrize(
    ("reason", "footprint", "backend"),
    [
        ("OtherApplication", footprint_of(TRACE, application="faces:1"), {}),
        ("DoubtfulCalibration", footprint_of(TRACE, doubts=["It rained."]), {}),
        ("MemoryLimit", FOOTPRINT, {"resources": {"limits": {"memory": "64Mi"}}}),
        ("CompetingLoad", FOOTPRINT, {"competingLoad": {"workers": 1}}),
        ("OtherHardware", FOOTPRINT, {"resources": {"limits": {"cpu": "500m"}}}),
    ],
)
def test_what_was_not_calibrated_is_flagged(tmp_path, reason, footprint, backend):
    assert reasons(simulate(tmp_path, footprint, TRACE, population=ONE, backend=backend)) == {reason}


def test_frames_and_sizes_that_were_never_measured_are_flagged(tmp_path):
    step = FOOTPRINT.steps[0]
    costs = [cost.model_copy(update={"request_bytes": 1000}) for cost in step.costs]
    guessed = step.model_copy(update={"frames": step.frames.lower(), "costs": costs})
    kinds = [kind.model_copy(update={"network_ms": None}) for kind in FOOTPRINT.kinds]
    footprint = FOOTPRINT.model_copy(update={"steps": [guessed] * 3, "kinds": kinds})
    summary = simulate(tmp_path, footprint, TRACE, population=ONE)
    assert reasons(summary) == {"UnmeasuredFrames", "OtherFrameSize", "NetworkNotMeasured"}


def test_users_who_arrive_late_are_all_recorded(tmp_path):
    population = {"users": 30, "arrival": {"poisson": {"interval": "2s"}}}
    (point,) = simulate(tmp_path, FOOTPRINT, TRACE, population=population, backend={"replicas": 30}).points
    assert (point.valid, point.users.finished, len(frames_in(tmp_path))) == (True, 30, 30 * 48)


def test_an_http_user_has_no_more_frames_in_flight_than_connections(tmp_path):
    backend = {"command": ["service"], "protocol": {"http": {"maxConnections": 4}}}
    footprint, population = (
        footprint_of(TRACE, light=300, heavy=300, rich=300),
        ONE | {"model": {"stream": {}}},
    )
    simulate(tmp_path, footprint, TRACE, population=population, backend=backend)
    assert frames_in(tmp_path)["rttMs"].max() == pytest.approx(4 * 300)
