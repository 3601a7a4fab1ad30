"""Imported results are held to the rules of our own."""

import json
import re
import shutil

import pandas as pd
import pytest

from cloudletbench_analysis.edgedroid.importing import import_results, missing_frames
from cloudletbench_analysis.edgedroid.runs import read_runs
from cloudletbench_analysis.summary.summarise import summarise
from tests.edgedroid.folders import DOWNLINK, JSON_CONFIG, POOR, RICH, UPLINK, write_results

RTT = UPLINK + RICH + DOWNLINK


def imported(folder):
    import_results([folder], folder / "out")
    findings = summarise(folder / "out")
    return findings.summary.points[0], " ".join(findings.provenance.notes)


def change(folder, client, edit):
    path = folder / f"run_1/{client:02}_stats.json"
    stats = json.loads(path.read_text())
    edit(stats["run_results"])
    path.write_text(json.dumps(stats))


def set_clock_back(milliseconds, *, from_frame=0):
    def edit(results):
        results["init"] -= 0 if from_frame else milliseconds
        results["end"] -= milliseconds
        for frame in results["frames"][from_frame:]:
            frame["sent"] -= milliseconds
            frame["recv"] -= milliseconds

    return edit


def keep_only_tables(folder, rows):
    shutil.rmtree(folder / "run_1")
    table = pd.read_csv(folder / "total_frame_stats.csv")
    table.query(rows).to_csv(folder / "total_frame_stats.csv", index=False)


@pytest.mark.parametrize("behind", [1311, -7_200_000])
def test_a_clock_that_is_off_is_corrected_and_so_is_the_window(tmp_path, behind):
    change(write_results(tmp_path, runs=1), 1, set_clock_back(behind))
    point, notes = imported(tmp_path)
    rich = point.feedback_rich
    assert (point.valid, rich.count, rich.rtt_ms.mean, rich.processing_ms.mean) == (True, 8, RTT, RICH)
    # Only the sum of the quickest trips is known of the wrong clock, so it is split evenly.
    even = (UPLINK + DOWNLINK) / 2
    assert (rich.uplink_ms.min, rich.uplink_ms.max) == pytest.approx((UPLINK, even), abs=0.01)
    assert (rich.downlink_ms.min, rich.downlink_ms.max) == pytest.approx((even, DOWNLINK), abs=0.01)
    assert rich.uplink_ms.error_bound == pytest.approx(DOWNLINK + 1, abs=0.01)
    assert (
        f"corrected: 1 of 2. The furthest, by {abs(behind - 2):,} ms, is that of client 1 in run 1" in notes
    )


def test_a_clock_that_is_set_during_a_run_gives_no_one_way_times(tmp_path):
    change(write_results(tmp_path, runs=1, clients=1), 0, set_clock_back(-500, from_frame=15))
    point, notes = imported(tmp_path)
    rich = point.feedback_rich
    assert (rich.rtt_ms.mean, rich.processing_ms.mean, rich.uplink_ms, rich.downlink_ms) == (
        RTT,
        RICH,
        None,
        None,
    )
    assert "disagree" in point.unavailable["feedbackRich.downlinkMs"]
    assert "left out: 1 of 1" in notes


def test_a_client_without_frames_makes_its_run_not_valid(tmp_path):
    change(write_results(tmp_path, runs=2), 1, lambda results: results.update(frames=[], success=False))
    point, _ = imported(tmp_path)
    assert [run.problems for run in point.runs] == [["SamplesMissing"], []]
    assert (point.objective_met, "client 1 has no frames" in point.problems[0].message) == (None, True)


def test_the_json_configuration_knows_of_a_client_that_left_no_file(tmp_path):
    (write_results(tmp_path, runs=1, clients=1) / "experiment_config.json").write_text(
        json.dumps(JSON_CONFIG)
    )
    assert "only 1 of 2 users left a record" in imported(tmp_path)[0].problems[0].message


def test_the_time_for_which_a_failed_client_hung_is_no_part_of_the_window(tmp_path):
    def hang(results):
        results.update(end=results["end"] + 60_000, success=False)

    change(write_results(tmp_path, runs=1, clients=1), 0, hang)
    point, _ = imported(tmp_path)
    sending = (31 * (UPLINK + DOWNLINK) + 4 * RICH + 27 * POOR + 30 * 20) / 1000
    assert (point.valid, point.objective_met) == (True, False)
    assert point.window.seconds == pytest.approx(sending + 10)


@pytest.mark.parametrize(
    ("rows", "missing"),
    [
        ("3 < frame_id < 29 and frame_id != 9", []),
        ("client_id == 0", ["client 1 has no frames"]),
        ("client_id == 0 or feedback", ["client 1 .* 31 frames, but 5 "]),
        (
            "client_id == 0 or frame_id < 9",
            [r"client 1 cover 0\.5 s of the 3\.0 s"],
        ),
    ],
)
def test_a_table_must_hold_most_of_the_frames(tmp_path, rows, missing):
    keep_only_tables(write_results(tmp_path, runs=1), rows)
    (run,) = read_runs(tmp_path)
    assert all(re.search(*pair) for pair in zip(missing, missing_frames(run), strict=True))


def test_server_times_of_a_few_frames_do_not_stand_for_all(tmp_path):
    table = write_results(tmp_path, runs=1, clients=1, early=True) / "total_frame_stats.csv"
    pd.read_csv(table).query("frame_id < 12").to_csv(table, index=False)
    point, _ = imported(tmp_path)
    assert (point.valid, point.feedback_rich.rtt_ms.count, point.feedback_rich.processing_ms) == (
        True,
        4,
        None,
    )
    assert point.unavailable["feedbackRich.processingMs"] == "it is known for only 1 of the 4 frames"


def test_the_table_of_another_experiment_lends_no_server_times(tmp_path):
    change(write_results(tmp_path, runs=1, early=True), 1, set_clock_back(-86_400_000))
    (run,) = read_runs(tmp_path)
    assert run.frames.groupby("client_id")["server_recv"].count().tolist() == [31, 0]
