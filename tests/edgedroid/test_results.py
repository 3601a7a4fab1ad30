import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cloudletbench
from cloudletbench.errors import InputError
from cloudletbench_analysis.edgedroid.opening import results_in
from cloudletbench_analysis.edgedroid.tables import read_frame_stats
from cloudletbench_analysis.sources.source import read_source
from tests.analysis.folders import Results, lose, play
from tests.edgedroid.folders import CONFIG, DOWNLINK, POOR, RICH, UPLINK, write_results

pytestmark = pytest.mark.usefixtures("cli")
OLD = Path("old")


def point_of(folder):
    (point,) = read_source(results_in(folder)).summary.points
    return point


def split(kind):
    return [pytest.approx(s.mean, abs=0.01) for s in (kind.uplink_ms, kind.processing_ms, kind.downlink_ms)]


def remove(*patterns):
    for path in [path for pattern in patterns for path in OLD.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def edit(old, new):
    path = OLD / "run_1/00_stats.json"
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("kept", ["files of each run", "early files and the table", "tables"])
def test_the_figures_are_edgedroids_whichever_files_hold_them(kept):
    write_results(OLD, early=kept.startswith("early"))
    remove({"files of each run": "*.csv", "tables": "run_*"}.get(kept, "nothing"))
    point = point_of(OLD)
    assert (point.valid, point.users.finished, point.frames.sent) == (True, 6, 6 * 31)
    # Steps that are not known to have been rewound must not count as steps that were not.
    assert (point.objective_met, point.criteria[2].name, point.criteria[2].total) == (None, "rewound", 0)
    # Three steps and a user's error, but not the greeting.
    assert point.feedback_rich.count == 6 * 4
    assert split(point.feedback_rich) == [UPLINK, RICH, DOWNLINK]
    assert split(point.feedback_poor) == [UPLINK, POOR, DOWNLINK]
    assert point.feedback_rich.uplink_ms.error_bound == pytest.approx(DOWNLINK + 1, abs=0.01)
    if kept == "files of each run":
        assert [(step.step, step.transition_ms.count, step.feedback_rich.count) for step in point.steps] == [
            (1, 6, 6),
            (2, 6, 12),
            (3, 6, 6),
        ]
    else:
        assert (point.steps, "which step" in point.unavailable["steps"]) == ([], True)


def test_what_edgedroid_does_not_hold_is_null_with_a_reason(cli):
    write_results(OLD, early=True)
    remove("*.csv")
    assert cli("edgedroid", "import", OLD, "--out", "kept").status == 0
    summary = json.loads(Path("kept/summary.json").read_text())
    (point,) = summary["points"]
    assert (summary["imported"], summary["objectiveMet"]) == (True, None)
    assert "does not record rewinds" in summary["answer"]
    for field in (
        "frames.skipped",
        "stepCounts.rewound",
        "feedbackRich.uplinkMs",
        "emulator.latenessMs",
        "tasks.rewinds",
        "tasks.mistakes",
    ):
        group, name = field.split(".")
        assert (point[group][name], "EdgeDroid" in point["unavailable"][field]) == (None, True)
    for part in (*point["groups"], *point["pools"], point["instances"][0]):
        assert part["frames"]["skipped"] is part["stepCounts"]["rewound"] is part["tasks"]["rewinds"] is None
    assert "imported from EdgeDroid" in Path("kept/report.html").read_text()
    assert cloudletbench.load("kept").frames[["requestBytes", "replay", "captured"]].isna().all(axis=None)
    shutil.rmtree("kept/runs")
    assert read_source(Path("kept")).summary.points[0].frames.skipped is None


def test_a_client_that_failed_misses_the_objective():
    point = point_of(write_results(OLD, failed=[(0, 1), (1, 1)]))
    assert (point.users.gave_up, point.objective_met) == (2, False)


def test_a_missing_client_is_no_lighter_load():
    write_results(OLD, runs=1)
    (OLD / "experiment_config.toml").write_text(CONFIG)
    assert point_of(OLD).valid
    remove("run_1/01_stats.json")
    assert [problem.reason for problem in point_of(OLD).problems] == ["SamplesMissing"]


def test_report_and_compare_take_its_folders(cli):
    write_results(OLD), write_results(Path("slow"), slower=1.5)
    assert cli("report", OLD).status == 0
    assert "Imported from EdgeDroid" in (OLD / "report.html").read_text()
    done = cli("compare", OLD, "slow", "--json")
    comparison = json.loads(done.out)
    differences = {found["figure"]: found for found in comparison["points"][0]["differences"]}
    assert (done.status, comparison["baseline"]["folder"]) == (3, "old")
    median = differences["feedbackRich.rttMs.p50"]
    assert (median["baseline"], median["candidate"]) == pytest.approx((312, 462), rel=0.005)
    assert (differences["rewound"]["baseline"], differences["rewound"]["verdict"]) == (None, "inconclusive")


def test_several_folders_become_a_sweep_of_users(cli):
    write_results(Path("three"), clients=3, runs=1), write_results(Path("one"), clients=1, runs=2)
    assert cli("edgedroid", "import", "one", "one", "--out", "kept").status == 2
    assert not Path("kept").exists()
    assert cli("edgedroid", "import", "three", "one", "--out", "kept").status == 0
    points = read_source(Path("kept")).summary.points
    assert [(point.parameters, len(point.runs)) for point in points] == [
        ({"population.users": 1}, 2),
        ({"population.users": 3}, 1),
    ]


def test_an_export_has_edgedroids_columns_and_reads_back_alike(cli):
    results = Results(Path("ours"), population={"users": 2}, repetitions=2)
    for rtt in (0.04, 0.08):
        users = [play(user, tasks=2, rtt=rtt) for user in range(2)]
        lose(users[1][0], [2])
        results.add_run(users)
    ours = results.point()
    done = cli("edgedroid", "export", "ours", "--out", OLD)
    assert "leaves out 2 lost frames" in done.err
    table = pd.read_csv(OLD / "total_frame_stats.csv")
    assert (
        ",".join(table)
        == "client_id,client_recv,client_send,feedback,frame_id,server_recv,server_send,run_id"
    )
    assert list(table.query("run_id == 1 and client_id == 1")["frame_id"][:3]) == [1, 2, 4]
    back = point_of(OLD)
    assert (back.feedback_rich.count, back.users.finished) == (ours.feedback_rich.count, 4)
    assert split(back.feedback_rich) == [12, 42, 6]


HEADER = "client_id,client_recv,client_send,feedback,frame_id,server_recv,server_send,run_id\n"
ROW = "0,1539000000040.5,1539000000000.5,True,7,,,2\n"


@pytest.mark.parametrize(
    "text",
    [
        "Frames\n\n" + HEADER.upper() + "\n" + ROW + ",,,,,,,\n",
        (HEADER + ROW).replace(",", ";").replace(".", ",").replace("True", "TRUE"),
        HEADER + ROW.replace(",,,", ",NaN,#N/A,").replace("1539000000040.5", '"1,539,000,000,040.5"'),
        "\ufeff" + (HEADER + ROW).replace(",", "\t").replace("\n", "\r\n"),
    ],
)
def test_a_table_that_a_spreadsheet_saved_is_read(text):
    Path("a.csv").write_bytes(text.encode())
    ((_, row),) = read_frame_stats(Path("a.csv")).iterrows()
    assert (row.client_recv - row.client_send, row.feedback, row.frame_id, row.run_id) == (40, True, 7, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROW + ROW, ":3: this frame of this client and run is there twice"),
        (HEADER + ROW.replace("1539000000000.5", "1.539E+12"), ":2: client_send was rounded"),
        (HEADER + ROW.replace("True", "maybe"), ":2: feedback is 'maybe', not True or False"),
        (HEADER + ROW.replace("1539000000040.5", ""), ":2: client_recv is empty"),
        (HEADER + ROW.replace("40.5", "00.0"), ":2: client_recv is before client_send"),
        (HEADER + ROW.replace(".5", ",5"), ":2: it has more cells than the header"),
        (HEADER.replace("run_id", "run") + ROW, ":1: it lacks the column run_id"),
        (HEADER + ROW.replace(",7,", ",1e30,"), ":2: frame_id is 1e30, not a count"),
        (HEADER + ROW.replace("1539000000040.5", "inf"), ":2: client_recv is 'inf', not a plain number"),
        (HEADER, "it has no rows"),
        ("", "it has no header"),
    ],
)
def test_a_damaged_table_is_refused(text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_frame_stats(Path("a.csv"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: remove("run_*", "total_run_stats.csv"), "has no total_run_stats.csv"),
        (lambda: remove("run_1/server_stats.json"), "server_stats.json: No such file"),
        (lambda: (OLD / "run_1/00_stats.json").write_text("{"), "00_stats.json is damaged"),
        (lambda: shutil.copy(OLD / "run_1/00_stats.json", OLD / "run_1/07_stats.json"), "both of client 0"),
        (lambda: edit('"frame_id": 3,', '"frame_id": 2,'), "frame 2 is there twice"),
        (lambda: edit('"state_index": 3', '"state_index": 1e9'), "frames[30].state_index"),
        (lambda: edit('"init": 1539', '"init": 1639'), "end is before init"),
        (lambda: edit('"frames": ', '"frames": ' + "[" * 100_000), "recursion limit"),
    ],
)
def test_a_damaged_folder_is_refused(cli, damage, message):
    write_results(OLD, runs=1)
    damage()
    done = cli("report", OLD)
    assert (done.status, message in done.err) == (2, True), done.err
