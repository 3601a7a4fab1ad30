import json

import numpy as np
import pytest

from cloudletbench.results.samples import Feedback, FrameOutcome, Reading, TaskOutcome
from cloudletbench.results.shard import BackendClock, ClockReading
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.samples.attempts import completed_attempts
from tests.analysis.folders import OFFSET, TRACE, Results, lose, play, set_rtt


def stored_summary(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "summary.json").read_text(), parse_constant=refuse)


def test_summary_json_has_the_promised_shape(tmp_path):
    sweep = {"axes": [{"path": "population.users", "values": [3]}]}
    summary = Results(tmp_path, sweep=sweep, repetitions=2).add_run().add_run().finish()
    stored = stored_summary(tmp_path)
    (point,) = stored["points"]
    assert stored.items() >= {"formatVersion": 1, "experiment": "test", "phase": "Complete"}.items()
    assert "capacity" not in stored
    expected = {
        "parameters": {"population.users": 3},
        "valid": True,
        "problems": [],
        "objectiveMet": True,
        "experience": "flawless",
        "users": {"started": 6, "finished": 6, "gaveUp": 0, "abandoned": 0, "stopped": 0},
        "frames": {"sent": 1800, "answered": 1800, "lost": 0, "skipped": 0, "lostBy": {}},
        "domains": [],
    }
    assert {key: point[key] for key in expected} == expected
    for figures in (point, *point["steps"], *point["groups"], *point["pools"], *point["nodes"]):
        for kind in (figures["feedbackRich"], figures["feedbackPoor"]):
            for part, value in {"rttMs": 40, "uplinkMs": 8, "processingMs": 28, "downlinkMs": 4}.items():
                assert [kind[part][name] for name in ("mean", "p50", "p95", "p99")] == [value] * 4
    assert (point["feedbackRich"]["count"], point["feedbackPoor"]["count"]) == (180, 1620)
    assert [(step["step"], step["transitionMs"]["count"]) for step in point["steps"]] == [
        (1, 60),
        (2, 60),
        (3, 60),
    ]
    assert Summary.from_json((tmp_path / "summary.json").read_bytes()) == summary
    assert summary.exit_status == 0


def nulls(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from nulls(inner, f"{path}.{key}".lstrip("."))
    elif value is None:
        yield path


@pytest.mark.parametrize("everything_lost", [False, True])
def test_every_null_figure_has_a_reason(tmp_path, everything_lost):
    users = [play(user, tasks=1) for user in range(2)]
    for frames, _ in users:
        frames["backendReceived"] = frames["backendSent"] = np.nan
        lose(frames, slice(None if everything_lost else 0))
    (tmp_path / "summary.json").write_bytes(Results(tmp_path).add_run(users).summary().to_json())
    (point,) = stored_summary(tmp_path)["points"]
    for figures in (point, *point["steps"], *point["groups"], *point["pools"], *point["nodes"]):
        assert set(nulls(figures)) - {"name", "device", "served"} == set(figures["unavailable"])
    expected = "no feedback-rich frame" if everything_lost else "no timestamps"
    assert expected in point["unavailable"]["feedbackRich.uplinkMs"]


def test_repetitions_are_pooled_from_samples(tmp_path):
    random = np.random.default_rng(1)
    results = Results(tmp_path, population={"users": 1}, repetitions=3)
    rich = []
    for tasks, scale in ((40, 0.02), (10, 0.03), (4, 0.3)):
        rtt = scale * random.lognormal(0, 0.4, tasks * 30)
        results.add_run([play(0, tasks=tasks, rtt=rtt)])
        rich.extend(rtt[9::10] * 1000)
    point = results.point()
    for percentile in (50, 90, 95, 99):
        exact = np.percentile(rich, percentile, method="inverted_cdf")
        assert getattr(point.feedback_rich.rtt_ms, f"p{percentile}") == pytest.approx(exact, rel=5e-4)
    assert point.feedback_rich.rtt_ms.mean == pytest.approx(np.mean(rich), abs=1e-3)
    assert [cluster.feedback_rich.count for cluster in point.clusters] == [120, 30, 12]
    curve = point.curves["feedbackRich"]
    assert curve.rtt_ms[curve.percentiles.index(95)] == point.feedback_rich.rtt_ms.p95


def test_batches_add_up_to_the_same_summary(tmp_path, monkeypatch):
    def summarised(folder):
        rtts = np.random.default_rng(1).lognormal(-3, 1, (2, 300))
        users = [play(user, start=2.0 * user, rtt=rtts[user]) for user in range(2)]
        users[0][0]["replay"][103:110] = 1
        return Results(folder).add_run(users, chunk_rows=37).point()

    whole = summarised(tmp_path / "whole")
    monkeypatch.setattr("cloudletbench_analysis.samples.attempts._BATCH_ROWS", 100)
    assert summarised(tmp_path / "batched") == whole
    assert whole.step_counts.rewound == 1


def test_statistics_cover_the_time_when_all_users_run(tmp_path):
    early, late = play(0), play(1, start=6.0)
    set_rtt(early[0], slice(0, 60), 5.0)
    set_rtt(late[0], slice(240, None), 5.0)
    point = Results(tmp_path).add_run([early, late]).point()
    assert point.feedback_poor.rtt_ms.max == 40
    assert (point.window.seconds, point.window.run_seconds, point.runs[0].window) == (24, 36, (6, 30))
    assert (point.frames.sent, point.window.left_out.sent, point.window.left_out_share) == (480, 120, 0.2)


def test_a_slow_frame_at_the_windows_end_is_kept(tmp_path):
    users = [play(0), play(1)]
    set_rtt(users[0][0], slice(-1, None), 8.0)
    assert Results(tmp_path).add_run(users).point().feedback_rich.rtt_ms.max == 8000


def test_the_window_ends_with_the_duration(tmp_path):
    point = Results(tmp_path, duration="20s").add_run().point()
    assert (point.window.seconds, point.frames.sent) == (20, 400)


def test_lost_frames_count_against_the_objective_and_stay_out_of_percentiles(tmp_path):
    frames, tasks = play(0)
    for index, outcome in enumerate(list(FrameOutcome)[1:]):
        lose(frames, slice(index, index + 1), outcome)
    frames["answered"][2] = 99  # An error reply that does have a time.
    point = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).point()
    assert dict(point.frames) == {
        "sent": 299,
        "answered": 294,
        "lost": 5,
        "skipped": 1,
        "lost_by": {"timeout": 1, "error": 1, "dropped": 1, "disconnected": 1, "unreadable": 1},
    }
    assert point.feedback_poor.rtt_ms.max == 40
    assert point.objective_met is False
    assert "5 of 299 frames were lost, over 1%" in point.objective_message


def test_negative_feedback_is_rich_but_no_transition(tmp_path):
    frames, tasks = play(0)
    frames["feedback"][0] = Feedback.NEGATIVE
    step = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).point().steps[0]
    assert (step.feedback_rich.count, step.transition_ms.count) == (11, 10)


def test_a_drifting_clock_is_corrected(tmp_path):
    frames, tasks = play(0)
    for column in ("backendReceived", "backendSent"):
        frames[column] += 5 + 0.001 * (frames[column] - OFFSET)
    before, after = (
        ClockReading(at=at, offset=OFFSET + 5 + 0.001 * at, error=error)
        for at, error in ((-1, 2e-4), (31, 4e-4))
    )
    clocks = [BackendClock(instance="default-0", before=before, after=after)]
    results = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)], report={"clocks": clocks})
    uplink = results.point().feedback_poor.uplink_ms
    assert (uplink.min, uplink.max) == pytest.approx((8, 8), abs=0.02)
    assert 0.35 < uplink.error_bound < 0.4
    assert not uplink.uncertain
    (attempt,) = completed_attempts(tmp_path)
    table = attempt.frames()
    assert table["inWindow"].all()
    assert np.allclose(
        table["uplinkMs"] + table["processingMs"] + table["downlinkMs"], table["rttMs"], atol=1e-3
    )


def test_negative_times_are_kept_and_marked(tmp_path):
    reading = ClockReading(at=0, offset=OFFSET + 0.010, error=0.011)
    report = {"clocks": [BackendClock(instance="default-0", before=reading)]}
    poor = Results(tmp_path).add_run(report=report).point().feedback_poor
    assert (poor.uplink_ms.p50, poor.downlink_ms.p50) == (-2, 14)
    assert poor.uplink_ms.negative == poor.uplink_ms.below_error_bound == poor.count
    assert poor.uplink_ms.uncertain and not poor.downlink_ms.uncertain
    assert poor.uplink_ms.error_bound == pytest.approx(11 + 3, abs=0.05)  # With the drift that 30 s allow.


@pytest.mark.parametrize(("stepped_from", "known"), [(295, 295 - 29), (150, None)])
def test_a_clock_that_is_stepped_in_a_run_does_not_move_the_one_way_times(tmp_path, stepped_from, known):
    frames, tasks = play(0)
    for column in ("backendReceived", "backendSent"):
        frames[column][stepped_from:] += 1.3
    point = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).point()
    poor = point.feedback_poor
    assert (poor.rtt_ms.mean, poor.processing_ms.mean) == (40, 28)
    if known:
        assert (poor.uplink_ms.count, poor.uplink_ms.mean, poor.downlink_ms.mean) == (known, 8, 4)
    else:
        assert (poor.uplink_ms, "was off" in point.unavailable["feedbackPoor.uplinkMs"]) == (None, True)


def test_processing_needs_no_clock_reading(tmp_path):
    point = Results(tmp_path).add_run(report={"clocks": []}).point()
    assert (point.feedback_rich.processing_ms.p50, point.feedback_rich.uplink_ms) == (28, None)
    assert "clock" in point.unavailable["feedbackRich.uplinkMs"]


def test_groups_pools_and_nodes_have_their_own_figures(tmp_path):
    groups = [{"name": "wifi", "pool": "near", "usersPerNode": 1}, {"name": "lte", "pool": "far"}]
    backend = {"app": "lego", "pools": [{"name": "near"}, {"name": "far"}]}
    results = Results(tmp_path, population={"users": 4, "groups": groups}, backend=backend)
    point = results.add_run([play(user, rtt=rtt) for user, rtt in enumerate((0.01, 0.02, 0.7, 3.0))]).point()

    def seen(parts):
        return [
            (p.name, p.users.started, p.feedback_rich.rtt_ms.p95, p.experience, p.objective_met)
            for p in parts
        ]

    assert seen(point.groups) == [("wifi", 2, 20, "flawless", True), ("lte", 2, 3000, "unusable", False)]
    assert seen(point.pools) == [("near", 2, 20, "flawless", True), ("far", 2, 3000, "unusable", False)]
    assert [figures[:3] for figures in seen(point.nodes)] == [
        ("client-0", 1, 10),
        ("client-1", 1, 20),
        ("client-2", 2, 3000),
    ]
    assert point.experience_shares == {"flawless": 0.5, "impaired": 0.25, "unusable": 0.25}


def test_users_and_tasks_are_counted_by_how_they_ended(tmp_path):
    users = [play(user, tasks=2) for user in range(3)]
    users[0][1]["outcome"][1], users[0][1]["stepsCompleted"][1] = TaskOutcome.STOPPED, 2
    users[1][1]["outcome"][0], users[1][1]["stepsCompleted"][0] = TaskOutcome.GAVE_UP, 1
    users[2][1]["outcome"], users[2][1]["stepsCompleted"] = TaskOutcome.STOPPED, 2
    point = Results(tmp_path, population={"users": 3}).add_run(users).point()
    assert dict(point.users) == {"started": 3, "finished": 1, "gave_up": 1, "abandoned": 0, "stopped": 1}
    tasks = point.tasks
    assert (tasks.started, tasks.finished, tasks.gave_up, tasks.stopped, tasks.seconds.mean) == (
        6,
        2,
        1,
        3,
        3,
    )
    assert [step.users.gave_up for step in point.steps] == [0, 1, 0]
    # Six steps of finished tasks, six of stopped ones, and the two of the task that was given up.
    assert (point.step_counts.tried, point.step_counts.rewound) == (14, 1)


def test_resource_use_covers_the_window(tmp_path):
    readings = []
    for second in range(-5, 40):
        busy = min(max(second, 0), 30)
        for instance, cores in (("default-0", 0.5), ("default-1", 0.25)):
            readings.append(Reading(second, instance, "cpuSeconds", 100 + cores * busy))
            readings.append(Reading(second, instance, "memoryBytes", 1e8 if 0 <= second <= 30 else 9e9))
            readings.append(Reading(second, instance, "gpuUtilization", cores))
            readings.append(Reading(second, instance, "receivedBytes", 1000 * (second % 10 or 10)))
        readings.append(Reading(second, "default-0", "throttledSeconds", 0.02 * busy))
        readings.append(Reading(second, "default-0", "sentBytes", second))
    (pool,) = (
        Results(tmp_path, backend={"app": "lego", "replicas": 2}).add_run(readings=readings).point().pools
    )
    use = pool.resources
    assert (use.cpu_cores.mean, use.cpu_share, use.throttled_share) == (0.75, 0.1875, 0.02)
    assert (use.memory_bytes.mean, use.memory_bytes.max, use.gpu_utilization.mean) == (2e8, 2e8, 0.375)
    assert use.received_bits_per_second.mean == 16_000  # Across the counter's restarts.
    assert use.sent_bits_per_second is None
    assert "every instance" in pool.unavailable["resources.sentBitsPerSecond"]
    assert (pool.instances, pool.nodes) == (2, ["edge"])


def test_a_synthetic_trace_is_flagged(tmp_path):
    summary = Results(tmp_path, trace=TRACE.model_copy(update={"synthetic": True})).add_run().summary()
    assert summary.synthetic and summary.points[0].synthetic
