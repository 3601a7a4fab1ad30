"""Footprints derived from results whose true costs are known."""

import numpy as np
import pandas as pd
import pytest
import yaml

from cloudletbench.errors import InputError
from cloudletbench.footprint.costs import cores_at_once
from cloudletbench.footprint.cues import Cue, read_cue, write_cue
from cloudletbench.footprint.files import footprint_json
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.resources.simulation import SimulatedBatching
from cloudletbench.results.samples import Feedback, Reading
from cloudletbench_analysis.footprint.derive import derive_footprint
from cloudletbench_analysis.footprint.measured import unbatched
from cloudletbench_emulator.simulation.queues import BatchQueue, Uncontended
from tests.analysis.folders import Results, play, set_rtt
from tests.simulation.support import JPEG, as_measured, blank_trace, footprint_of, simulate
from tests.simulation.test_theory import response_times

TRACE = blank_trace()


def costs(footprint, field, step=0):
    return {cost.kind: getattr(cost, field) for cost in footprint.steps[step].costs}


def with_model_in_view(tasks=10):
    """Frames 1, 2, 9 and 10 of each step cost 70 ms and the others 7 ms, but only frame 10 gives feedback."""
    frames, rows = play(0, tasks=tasks, rtt=0.01)
    set_rtt(frames, np.isin(frames["traceFrame"], (1, 2, 9, 10)), 0.1)
    frames["clip"], frames["backendCpu"] = frames["step"], np.nan
    frames["replyBytes"][frames["traceFrame"] == 10] = 40_000
    return frames, rows


def readings(cores):
    used = [Reading(t, "default-0", "cpuSeconds", cores * t) for t in range(32)]
    return [*used, Reading(3, "default-0", "memoryBytes", 5e7), Reading(9, "default-0", "memoryBytes", 8e7)]


def derived(folder, user, **run):
    Results(folder, population={"users": 1}).add_run([user], **run)
    return derive_footprint(folder)


def test_cost_follows_the_frame_and_not_the_feedback(tmp_path):
    # A step is 322 ms of service in a second, so this is half of it on the CPU.
    footprint = derived(tmp_path, with_model_in_view(), readings=readings(0.161))
    assert [(step.frames, step.feedback) for step in footprint.steps] == [("HHLLLLLLHH", ".........+")] * 3
    assert costs(footprint, "service_ms") == pytest.approx(
        {"light": 7, "heavy": 70, "feedback": 70}, rel=0.001
    )
    assert costs(footprint, "cpu_ms") == pytest.approx({"light": 3.5, "heavy": 35, "feedback": 35}, rel=0.01)
    assert costs(footprint, "reply_bytes") == {"light": 100, "heavy": 100, "feedback": 40_000}
    assert set(costs(footprint, "request_bytes").values()) == {30_000}
    assert [kind.network_ms for kind in footprint.kinds] == pytest.approx([3, 30, 30], rel=0.001)
    assert footprint.memory_bytes == 8e7
    assert derive_footprint(tmp_path) == footprint
    assert footprint.explained.by_kind > 0.99 > 0.3 > footprint.explained.by_feedback
    assert {kind.fit.ks_distance for kind in footprint.kinds} == {0}
    (doubt,) = footprint.calibration.doubts
    assert "off the CPU for 50%" in doubt


@pytest.mark.parametrize(("foreign_cores", "disturbed"), [(0, None), (2, True)])
def test_a_valid_run_on_a_starved_machine_is_a_disturbed_calibration(tmp_path, foreign_cores, disturbed):
    rates = {"foreignCpuSeconds": foreign_cores, "cpuWaitSeconds": 0.2}
    others = [Reading(t, "default-0", name, rate * t) for name, rate in rates.items() for t in range(32)]
    footprint = derived(tmp_path, with_model_in_view(), readings=[*readings(0.322), *others])
    assert not any("not valid" in doubt for doubt in footprint.calibration.doubts)
    assert footprint.calibration.disturbed is disturbed


def test_the_fit_shows_a_machine_that_changed(tmp_path):
    frames, tasks = with_model_in_view()
    slowed = frames["task"] % 2 == 0
    set_rtt(frames, slowed, 1.4 * (frames["answered"] - frames["sent"])[slowed])
    footprint = derived(tmp_path, (frames, tasks))
    assert [kind.fit.median_error for kind in footprint.kinds] == pytest.approx([1 / 1.4 - 1] * 3, abs=0.01)
    assert any("predicts the other badly" in doubt for doubt in footprint.calibration.doubts)


def test_cpu_that_was_not_measured_is_null(tmp_path):
    footprint = derived(tmp_path, with_model_in_view())
    assert (set(costs(footprint, "cpu_ms").values()), footprint.memory_bytes) == ({None}, None)
    assert any("CPU use was not measured" in doubt for doubt in footprint.calibration.doubts)


def test_helper_threads_count_as_cpu(tmp_path):
    frames, tasks = with_model_in_view()
    frames["backendCpu"] = frames["backendSent"] - frames["backendReceived"]
    footprint = derived(tmp_path, (frames, tasks), readings=readings(3 * 0.322))
    assert cores_at_once(footprint) == pytest.approx(3, rel=0.02)


def test_a_backend_without_timestamps_is_told_by_its_round_trips(tmp_path):
    frames, tasks = with_model_in_view()
    frames["backendReceived"] = frames["backendSent"] = np.nan
    Results(tmp_path, population={"users": 1, "link": {"delay": "2ms"}}).add_run([(frames, tasks)])
    footprint = derive_footprint(tmp_path)
    assert costs(footprint, "service_ms") == pytest.approx(
        {"light": 6, "heavy": 96, "feedback": 96}, rel=0.001
    )
    assert "no timestamps" in footprint.calibration.doubts[0]


def test_frames_before_the_only_one_sent_give_no_feedback(tmp_path):
    frames, tasks = with_model_in_view()
    footprint = derived(tmp_path, (frames[frames["traceFrame"] == 10], tasks))
    assert (footprint.steps[0].frames, footprint.steps[0].feedback) == ("lllllllllL", ".........+")


def test_imported_results_know_neither_frames_nor_sizes(tmp_path):
    Results(tmp_path, population={"users": 1}).add_run([with_model_in_view()])
    for path in tmp_path.rglob("frames-*.parquet"):
        unknown = dict.fromkeys(("clip", "traceFrame", "requestBytes", "replyBytes"), np.nan)
        pd.read_parquet(path).assign(step=0, **unknown).to_parquet(path)
    footprint = derive_footprint(tmp_path)
    assert [step.frames for step in footprint.steps] == ["HHLLLLLLHH"] * 3
    assert set(costs(footprint, "reply_bytes").values()) == {None}


@pytest.mark.parametrize("effect", [Feedback.NONE, Feedback.POSITIVE, Feedback.NEGATIVE])
def test_an_application_that_answers_all_frames_alike_has_a_footprint(tmp_path, effect):
    frames, tasks = with_model_in_view()
    frames["feedback"] = effect
    footprint = derived(tmp_path, (frames, tasks))
    assert any("once" in doubt or "only stream users" in doubt for doubt in footprint.calibration.doubts)


@pytest.mark.parametrize("backend", [{}, {"instances": "perUser"}, {"simulation": {"cores": 2}}])
def test_waiting_for_other_frames_is_taken_out(tmp_path, backend):
    truth = footprint_of(TRACE, light=30, heavy=90, rich=120)
    (point,) = simulate(
        tmp_path, truth, TRACE, population={"users": 7}, backend=backend, duration="30s"
    ).points
    assert point.feedback_poor.processing_ms.mean > 100
    footprint = derive_footprint(as_measured(tmp_path))
    assert costs(footprint, "service_ms") == pytest.approx(
        {"light": 30, "heavy": 90, "feedback": 120}, rel=0.02
    )
    assert any("waited for each other" in doubt for doubt in footprint.calibration.doubts)


def test_what_a_batch_saves_is_measured():
    batching = SimulatedBatching.parse({"maxSize": 8, "maxWait": "5ms", "extraCost": "20%"})
    arrived = np.cumsum(np.random.default_rng(1).exponential(0.005, 2000))
    jobs = [(at, 0.01) for at in arrived.tolist()]
    left = arrived + response_times(
        lambda timers: BatchQueue(Uncontended(timers, 1), 1, batching, timers), jobs
    )
    service, _, extra_cost = unbatched(arrived, left, [np.arange(len(left))], batching)
    assert extra_cost == pytest.approx(0.2, abs=0.001)
    assert service == pytest.approx(0.01, rel=0.01)


def test_the_least_loaded_point_is_read_unless_another_is_named(tmp_path):
    results = Results(tmp_path, sweep={"axes": [{"path": "population.users", "values": [2, 1]}]})
    results.add_run().add_run()
    assert derive_footprint(tmp_path).steps == derive_footprint(tmp_path, point=1).steps
    assert derive_footprint(tmp_path).steps != derive_footprint(tmp_path, point=0).steps
    assert derive_footprint(tmp_path, point=0).calibration.users == 2
    with pytest.raises(InputError, match="no point 5, only 0, 1"):
        derive_footprint(tmp_path, point=5)


def test_results_without_a_run_have_no_footprint(tmp_path):
    Results(tmp_path)
    with pytest.raises(InputError, match="no completed run"):
        derive_footprint(tmp_path)


def test_a_file_is_read_back_as_json_or_yaml(tmp_path):
    footprint, path = footprint_of(TRACE), tmp_path / "footprint"
    for content in (footprint_json(footprint), yaml.safe_dump(footprint.resolved()).encode("utf-16")):
        path.write_bytes(content)
        assert read_footprint(path) == footprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"{", b"", "is not a footprint"),
        (b'"formatVersion": 1', b'"formatVersion": 2', "upgrade cloudletbench"),
        (b'"serviceMs": 10.0', b'"serviceMs": -1', r"steps\[0\].costs\[0\].serviceMs"),
        (b'"serviceMs": 10.0', b'"serviceMs": NaN', "finite"),
        (b"HHHHL", b"HHHHM", "none for the kind medium"),
        (b"HHHHL", b"HHHH", "19 letters"),
        (b'"name": "light"', b'"name": "medium"', "kinds does not list"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, old, new, message):
    (tmp_path / "f").write_bytes(footprint_json(footprint_of(TRACE)).replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_footprint(tmp_path / "f")


def test_a_cue_survives_in_a_jpeg_comment():
    cue = Cue(step=999, kind="h", effect="+", is_measured=True, clip=7, before=3, after=4)
    assert read_cue(write_cue(JPEG, cue)) == cue
    assert read_cue(JPEG) is read_cue(write_cue(JPEG, cue)[:25]) is None


def test_a_local_backend_that_used_a_gpu_has_a_gpus_footprint(tmp_path):
    on_gpu = [Reading(time, "default-0", "gpuUtilization", 0.3) for time in range(32)]
    devices = [
        derived(tmp_path / name, with_model_in_view(), readings=[*readings(0.161), *more]).calibration.device
        for name, more in (("cpu", []), ("gpu", on_gpu))
    ]
    assert devices == ["cpu", "gpu"]
