"""Costs that change with load: measured from one user at two frame rates, and played back."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from cloudletbench.resources.footprint import Footprint
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.results import layout
from cloudletbench.results.attempt import RunningInstance
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.messages import describe_origin
from cloudletbench_emulator.simulation import attempt, partitions
from tests.analysis import folders
from tests.analysis.folders import Results, play, set_rtt
from tests.simulation.support import blank_trace, drift_factors, footprint_of, frames_in, simulate

TRACE = blank_trace()
HURRIED = {"task": "turtle", "fps": 120}


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr(folders, "RunningInstance", lambda **fields: RunningInstance(**fields | {"cores": 1}))


def user_with(*, service, interval, sent=None, drift=0.0, tasks=10):
    """The second half of each step costs twice `service`. `sent` picks among a step's frames."""
    frames, tasks = play(0, tasks=tasks)
    if sent:
        frames = frames[[number in sent for number in frames["traceFrame"]]]
    frames["sent"] = frames["planned"] = frames["captured"] = [interval * n for n in range(len(frames))]
    late = frames["traceFrame"] > 6
    slowness = drift_factors(np.random.default_rng(1), frames["sent"], deviation=drift, seconds=0.5)
    set_rtt(frames, slice(None), np.where(late, 2, 1) * slowness * service / 0.7)
    return frames, tasks


def measured(folder, second_user, *, trace=HURRIED, users=1, **first):
    changes = [{"path": "traceSet", "value": "other"}, {"path": "population.users", "value": users}]
    sweep = {
        "axes": [{"path": "population.users", "values": [1]}],
        "include": [{"name": "other", "set": changes}],
    }
    results = Results(folder, population={"users": 1}, sweep=sweep)
    turtle = results.setup.trace_sets["turtle"]
    other = turtle.model_copy(
        update={
            "metadata": turtle.metadata.model_copy(update={"name": "other"}),
            "spec": TraceSetSpec.parse({"rendered": trace}),
        }
    )
    results.setup = dataclasses.replace(results.setup, trace_sets={"turtle": turtle, "other": other})
    (folder / layout.MANIFESTS).write_bytes(results.setup.to_yaml())
    for _ in range(2):
        is_first = results.next.point.index == 0
        results.add_run(
            [user_with(service=0.01, interval=0.1, **first) if is_first else second_user], judge=False
        )
    return folder


def test_a_faster_pace_gives_the_cost_on_a_busy_core(tmp_path):
    # It leaves out a costly frame, which must not pass for a saving.
    hurried = user_with(service=0.008, interval=0.024, sent={1, 2, 3, 4, 5, 6, 7, 9, 10})
    footprint = derive_footprint(measured(tmp_path, hurried))
    calm, busy = footprint.paces
    assert (calm.utilization, calm.cost_factor) == pytest.approx((0.14, 1), rel=0.01)
    assert (busy.utilization, busy.cost_factor) == pytest.approx((0.008 * 12 / 9 / 0.024, 0.8), rel=0.01)
    assert derive_footprint(tmp_path, point=0) == footprint.model_copy(update={"paces": None})


@pytest.mark.parametrize(("drift", "factor"), [(0.1, 0.5), (0, 1)], ids=["steadier", "none found"])
def test_a_faster_pace_gives_the_drift_of_a_busy_core(tmp_path, drift, factor):
    hurried = user_with(service=0.008, interval=0.02, drift=drift, tasks=100)
    footprint = derive_footprint(measured(tmp_path, hurried, drift=0.2, tasks=100))
    assert [pace.drift_factor for pace in footprint.paces] == pytest.approx([1, factor], rel=0.15)
    assert ("It drifts by" in describe_origin(footprint)) == bool(drift)


@pytest.mark.parametrize(
    ("interval", "other"),
    [(0.024, {"trace": {**HURRIED, "seed": 2}}), (0.024, {"users": 2}), (0.05, {})],
    ids=["other pictures", "more users", "hardly busier"],
)
def test_what_is_no_other_pace(tmp_path, interval, other):
    folder = measured(tmp_path, user_with(service=0.008, interval=interval), **other)
    assert derive_footprint(folder).paces is None


def paced(*paces):
    even = footprint_of(TRACE, light=10, heavy=10, rich=10).resolved()
    return Footprint.parse(even | {"paces": [{"utilization": u, "costFactor": f} for u, f in paces]})


@pytest.mark.parametrize(
    ("users", "cores", "cpu_ms"),
    # Five users keep a core 0.5 f busy, where f = 1 - (0.5 f - 0.2) / 2.
    [(1, 1, 10), (5, 1, 8.8), (30, 1, 7), (60, 12, 8.8)],
    ids=["as calibrated", "between", "beyond", "no frame waits"],
)
def test_cost_follows_how_busy_the_machine_is(tmp_path, users, cores, cpu_ms):
    settings = {
        "population": {"users": users},
        "backend": {"simulation": {"cores": cores}},
        "duration": "10s",
    }
    simulate(tmp_path, paced((0.2, 1), (0.8, 0.7)), TRACE, **settings)
    frames = frames_in(tmp_path)
    assert 1000 * frames.loc[frames["sent"].between(6, 9), "backendCpu"].mean() == pytest.approx(
        cpu_ms, rel=0.02
    )


def apart_and_together(folder, monkeypatch, *, pilot_users):
    monkeypatch.setattr(attempt, "_PILOT_USERS", pilot_users)
    population = {"users": 300, "arrival": {"window": "3s"}}
    settings = {"population": population, "backend": {"simulation": {"cores": 60}}}
    for fewest in (300, 301):
        monkeypatch.setattr(partitions, "_FEWEST_USERS_WITH_PACES", fewest)
        simulate(folder / str(fewest), paced((0.1, 1), (0.8, 0.7)), TRACE, **settings)
        yield frames_in(folder / str(fewest)).sort_values(["user", "captured"], ignore_index=True)


def test_a_pilot_run_foresees_what_frames_cost(tmp_path, monkeypatch):
    apart, together = apart_and_together(tmp_path, monkeypatch, pilot_users=100)
    assert apart[["user", "captured"]].equals(together[["user", "captured"]])
    assert together["backendCpu"].min() < 0.9 * together["backendCpu"].max()
    assert 0 < (apart["backendCpu"] / together["backendCpu"] - 1).abs().mean() < 0.01


def test_a_pilot_run_that_misleads_changes_no_sample(tmp_path, monkeypatch):
    pd.testing.assert_frame_equal(*apart_and_together(tmp_path, monkeypatch, pilot_users=1))


def test_paces_must_ascend():
    with pytest.raises(ValueError, match="higher utilization"):
        paced((0.8, 0.7), (0.2, 1))
