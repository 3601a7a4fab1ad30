import os
import sys

import numpy as np
import pandas as pd
import pytest

from cloudletbench.results.files import ResultsFolder
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import EMULATOR_PROBLEMS
from cloudletbench.results.shard import Interface, LinkProbe, QdiscReport
from tests.analysis.folders import TRACE, Results, play


def reasons(results):
    summary = results.summary()
    (point,) = summary.points
    for problem in point.problems:
        assert problem.message.endswith(".") and problem.remedy.endswith(".")
    if point.problems:
        assert (point.valid, point.objective_met, summary.exit_status) == (False, None, 4)
    assert point.problems == results.verdicts[-1].problems
    return [problem.reason for problem in point.problems]


def interface(*, megabytes, speed=None, dropped=0):
    counts = {"sent_bytes": megabytes * 10**6, "received_bytes": 0, "dropped_packets": dropped}
    return {"interface": Interface(name="eth0", speed=speed, **counts)}


def probe(as_asked):
    return {
        "probes": [
            LinkProbe(group="default", quantity="roundTrip", asked=0.02, measured=0.05, as_asked=as_asked)
        ]
    }


@pytest.mark.parametrize(
    ("harmless", "harmful", "reason"),
    [
        ({"cpu_seconds": 24.0}, {"cpu_seconds": 29.0}, "EmulatorCpuSaturated"),
        ({"throttled_seconds": 0.5}, {"throttled_seconds": 3.0}, "EmulatorThrottled"),
        ({"stalled_seconds": 2.0}, {"stalled_seconds": 4.0}, "EmulatorStalled"),
        ({"slept_seconds": 0.3}, {"slept_seconds": 2.0}, "MachineSlept"),
        (
            interface(megabytes=200, speed=1e8),
            interface(megabytes=340, speed=1e8),
            "EmulatorNetworkSaturated",
        ),
        (
            interface(megabytes=20, dropped=9),
            interface(megabytes=20, dropped=900),
            "EmulatorNetworkSaturated",
        ),
        (probe(None), probe(False), "LinkNotAsAsked"),
        ({}, {"frame_rows": 601}, "SamplesMissing"),
        ({}, {"task_rows": 21}, "SamplesMissing"),
    ],
)
def test_what_a_shard_reports(tmp_path, harmless, harmful, reason):
    assert reasons(Results(tmp_path / "harmless").add_run(report=harmless)) == []
    assert reasons(Results(tmp_path / "harmful").add_run(report=harmful)) == [reason]
    assert (reason in EMULATOR_PROBLEMS) == reason.startswith("Emulator")


@pytest.mark.parametrize(("lateness", "expected"), [(None, []), (0.1, []), (3.0, ["LinkChangedLate"])])
def test_netem_must_follow_a_schedule_in_time(tmp_path, lateness, expected):
    counters = QdiscReport(queues=[], worst_change_lateness=lateness)
    ResultsFolder(tmp_path).put(AttemptPaths(1, 1).qdiscs(0), counters.to_json())
    assert reasons(Results(tmp_path, shaping="netem").add_run()) == expected


@pytest.mark.parametrize(
    ("shaping", "schedule", "expected"),
    [("netem", True, ["LinkChangedLate"]), ("netem", False, []), ("model", True, [])],
)
def test_a_schedule_needs_the_shapers_report(tmp_path, shaping, schedule, expected):
    link = {"delay": "5ms", **({"schedule": [{"at": "5s", "delay": "9ms"}]} if schedule else {})}
    results = Results(tmp_path, population={"users": 1, "link": link}, shaping=shaping)
    assert reasons(results.add_run()) == expected


def test_cpu_is_judged_while_all_users_run(tmp_path):
    # 0.6 of a core over the run, but twice the frames a second while the two overlap.
    users = [play(0), play(1, start=25.0)]
    assert reasons(Results(tmp_path).add_run(users, report={"cpu_seconds": 33.0})) == ["EmulatorCpuSaturated"]


def late(lateness, *, rtt=0.04, column="planned"):
    users = [play(user, rtt=rtt) for user in range(2)]
    for frames, _ in users:
        frames[column] = frames["sent"] - lateness if column == "planned" else lateness
    return users


def every(nth, seconds):
    return np.where(np.arange(300) % nth == 0, seconds, 0.0002)


@pytest.mark.parametrize(
    ("lateness", "rtt", "is_valid"),
    [
        (np.random.default_rng(1).exponential(0.004, 300), 0.01, True),  # A busy laptop.
        (every(50, 0.2), 0.01, True),
        (0.012, 0.04, True),  # It met the objective in spite of that.
        (0.08, 0.04, False),  # So late that users send fewer frames, which flatters the backend.
        (every(10, 0.15), 0.04, False),
        (every(300, 7.0), 0.04, False),
        (0.012, 0.61, True),  # A miss, but the lateness is 2% of the figures.
        (every(10, 0.09), 0.65, False),
        (every(10, 0.09), 0.85, True),  # It would have missed anyway.
    ],
)
def test_lateness_is_judged_against_the_verdict(tmp_path, lateness, rtt, is_valid):
    results = Results(tmp_path).add_run(late(lateness, rtt=rtt))
    assert reasons(results) == ([] if is_valid else ["EmulatorLate"])


@pytest.mark.parametrize(("rtt", "expected"), [(0.09, []), (0.1, ["LinkModelLate"]), (0.115, [])])
def test_a_late_link_model_spoils_only_a_miss_that_it_explains(tmp_path, rtt, expected):
    users = late(0.012, rtt=rtt, column="linkLateness")
    for frames, _ in users:
        frames["captured"] = frames["planned"] = frames["sent"]
    results = Results(tmp_path, trace=TRACE.model_copy(update={"fps": 5}), objective={"profile": "pool"})
    assert reasons(results.add_run(users)) == expected


def test_one_late_shard_does_not_hide_among_the_others(tmp_path):
    users = [play(user) for user in range(3)]
    users[2][0]["planned"] -= 0.08
    results = Results(tmp_path, population={"users": 3}, emulator={"usersPerShard": 1}).add_run(users)
    assert reasons(results) == ["EmulatorLate"]
    assert "shard 2" in results.verdicts[0].problems[0].message


@pytest.mark.parametrize(("second", "expected"), [(0.1, []), (1.5, ["StartSkew"])])
def test_start_skew(tmp_path, second, expected):
    results = Results(tmp_path, emulator={"usersPerShard": 1}).add_run(
        report=[{}, {"start_lateness": second}]
    )
    assert reasons(results) == expected
    assert results.point().emulator.start_skew_ms == pytest.approx(1000 * second + 1)


def test_users_who_never_overlap(tmp_path):
    results = Results(tmp_path).add_run([play(0, tasks=1), play(1, start=5.0, tasks=1)])
    assert reasons(results) == ["UsersNeverOverlapped"]
    point = results.point()
    assert "arrival.window" in point.problems[0].remedy
    assert (point.feedback_rich.rtt_ms, point.window.left_out_share, point.users.finished) == (None, 1, 2)


def test_no_samples(tmp_path):
    assert reasons(Results(tmp_path).add_run([])) == ["NoSamples"]


def test_a_user_without_a_record(tmp_path):
    assert reasons(Results(tmp_path).add_run([play(0)])) == ["SamplesMissing"]


@pytest.mark.parametrize("name", ["frames-00001.parquet", "tasks-00000.parquet", "report.json"])
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_file_that_goes_missing_later_is_noticed(tmp_path, name, is_cut):
    results = Results(tmp_path).add_run()
    assert results.summary().valid
    path = tmp_path / results.paths.shard_folder(0) / name
    path.write_bytes(path.read_bytes()[:100]) if is_cut else path.unlink()
    assert [problem.reason for problem in results.point().problems] == ["SamplesMissing"]


@pytest.mark.parametrize(("kind", "expected"), [("int64", []), (str, ["SamplesMissing"])])
def test_a_chunk_that_another_program_saved_again(tmp_path, kind, expected):
    results = Results(tmp_path).add_run(judge=False)
    path = tmp_path / results.paths.frames(0, 1)
    pd.read_parquet(path).astype({"user": kind}).to_parquet(path)
    assert [problem.reason for problem in results.point().problems] == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf_8(tmp_path):
    assert reasons(Results(tmp_path / os.fsdecode(b"caf\xe9")).add_run()) == []
