"""One declaration, and nothing else, adds a metric, a criterion or a column."""

import csv
import json
import runpy
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cloudletbench.results.criteria import CRITERIA, Criterion
from cloudletbench.results.metric_kinds import Counter, Ratio, Trend
from cloudletbench.results.metrics import METRICS
from cloudletbench.results.samples import FRAMES, STEPS, TASKS, Column, Feedback, FrameOutcome, Table
from cloudletbench.results.summary import Summary
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.sources.source import read_source, read_sources
from cloudletbench_analysis.summary.ranges import ranged_points
from cloudletbench_analysis.summary.summarise import summarise
from tests.analysis.folders import Results, lose, play
from tests.report.studies import Page
from tests.support import REPOSITORY

RELEASED = REPOSITORY / "tests/formats/v1/results"
RIGHT = Ratio(
    "answers.right", "right answers", "share", rows="frames", value=lambda f: f["score"], worse="lower"
)
SIZE = Trend(
    "replyKb", "reply size", "kB", rows="frames", value=lambda f: f["replyBytes"] / 1e3, worse="higher"
)
PACE = Ratio(
    "tasks.stepsPerSecond", "pace of work", "steps/s", worse="lower",
    rows="tasks", value=lambda t: t["stepsCompleted"], per=lambda t: t["seconds"],
)  # fmt: skip
SCORED = Counter("answers.scored", "scored answers", rows="frames", among=lambda f: ~np.isnan(f["score"]))
GROUPS = {"users": 2, "groups": [{"name": "a"}, {"name": "b"}]}


def stored(folder, scores, *, reply_bytes=100, steps=3):
    """A run for each score. The user in group b scores 0.2 less."""
    results = Results(folder, population=GROUPS, repetitions=len(scores))
    for score in scores:
        users = [play(0), play(1)]
        for user, (frames, tasks) in enumerate(users):
            frames["score"], frames["replyBytes"], tasks["stepsCompleted"] = (
                score - 0.2 * user,
                reply_bytes,
                steps,
            )
        results.add_run(users)
    results.files.put("summary.json", results.summary().to_json())
    return folder


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """Stored, judged and summarised before any of this module's metrics is declared."""
    return stored(tmp_path_factory.mktemp("good"), [0.88, 0.9, 0.92])


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("bad"), [0.49, 0.5, 0.51], reply_bytes=400, steps=1)


@pytest.fixture
def declare(monkeypatch):
    return lambda *metrics: [monkeypatch.setitem(METRICS, metric.path, metric) for metric in metrics]


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def differences(old, new):
    (point,) = compare_folders(old, new, tolerance=0.1, mixed_shaping=False).points
    return {difference.figure: difference for difference in point.differences}


def test_one_declaration_reaches_every_output_of_earlier_results(good, bad, declare, tmp_path):
    folder = shutil.copytree(good, tmp_path / "copy")
    assert "answers" not in summarise(folder).summary.points[0].model_dump()
    declare(RIGHT)

    summary = write_outputs(folder)
    (point,) = json.loads((folder / "summary.json").read_text())["points"]
    assert point["answers"] == {"right": pytest.approx(0.8)}
    # Student's t for two degrees of freedom is 4.303, and the runs deviate by 0.02.
    interval = pytest.approx([0.8 - 0.0497, 0.8 + 0.0497], abs=1e-4)
    assert point["intervals"]["answers.right"] == interval
    assert [group["answers"]["right"] for group in point["groups"]] == pytest.approx([0.9, 0.7])
    for part in (*point["steps"], *point["pools"], *point["instances"]):
        assert (part["answers"]["right"], part["intervals"]["answers.right"]) == (
            pytest.approx(0.8),
            interval,
        )
    assert Summary.from_json((folder / "summary.json").read_bytes()) == summary

    assert (
        "right answers answers.right 80% 75% to 85% 90% 85% to 95% 70%" in Page(folder / "report.html").text
    )

    write_tables(read_sources([folder]), tmp_path)
    (row,) = rows_of(tmp_path / "points.csv")
    assert [float(row[f"answers.right.{side}"]) for side in ("low", "high")] == interval
    for table, values in {"points": [0.8], "groups": [0.9, 0.7], "runs": [0.78, 0.8, 0.82]}.items():
        assert [float(row["answers.right"]) for row in rows_of(tmp_path / f"{table}.csv")] == pytest.approx(
            values
        )

    fall = differences(folder, bad)["answers.right"]
    assert (fall.verdict, fall.change) == ("worse", pytest.approx(-0.4))
    assert differences(bad, folder)["answers.right"].verdict == "better"
    assert differences(folder, good)["answers.right"].verdict == "withinTolerance"


def test_spreads_rates_and_counts_are_declared_alike(good, bad, declare, tmp_path):
    declare(SIZE, PACE, SCORED)
    point = summarise(good).summary.points[0].model_dump()
    assert (point["replyKb"]["p95"], point["tasks"]["stepsPerSecond"]) == (0.1, 1)
    assert (point["answers"]["scored"], point["steps"][0]["answers"]["scored"]) == (1800, 600)
    assert point["intervals"]["replyKb.p50"] == (0.1, 0.1)
    assert point["intervals"]["tasks.stepsPerSecond"] == (None, None)  # A tie bounds nothing.
    write_tables(read_sources([good]), tmp_path)
    assert {
        row["replyKb.p99"] for name in ("steps", "runs") for row in rows_of(tmp_path / f"{name}.csv")
    } == {"0.1"}
    found = differences(good, bad)
    changes = {"replyKb.p50": 3, "replyKb.p95": 3, "tasks.stepsPerSecond": -2 / 3}
    assert {path: found[path].change for path in changes} == pytest.approx(changes, abs=1e-3)
    assert {found[path].verdict for path in changes} == {"worse"}
    answer = compare_folders(good, bad, tolerance=0.1, mixed_shaping=False).answer
    assert "reply size p50 rose from 0.1 kB to 0.4 kB" in answer


def test_one_run_gets_its_interval_from_blocks(tmp_path, declare):
    declare(RIGHT)
    frames, tasks = play(0)
    frames["score"] = np.repeat([0.4, 0.6, 0.4, 0.6, 0.4, 0.6], 50)
    point = Results(tmp_path, population={"users": 1}).add_run([(frames, tasks)]).point()
    # Student's t for five degrees of freedom is 2.571, and the standard error is 0.1 / sqrt(5).
    assert point.intervals["answers.right"] == pytest.approx((0.385, 0.615), abs=1e-3)


def test_a_metric_without_samples_is_null_with_a_reason(tmp_path, declare):
    declare(RIGHT)
    point = summarise(shutil.copytree(RELEASED / "replay", tmp_path / "replay")).summary.points[0]
    assert point.answers == {"right": None}
    assert "no samples" in point.unavailable["answers.right"] and "answers.right" not in point.intervals


def test_a_summary_that_is_older_than_a_metric_is_not_judged_by_it(good, bad, declare, tmp_path):
    kept = shutil.copytree(good, tmp_path / "kept", ignore=shutil.ignore_patterns("runs"))
    declare(RIGHT, SIZE)
    found = differences(kept, bad)
    for path in ("answers.right", "replyKb.p50"):
        assert (found[path].baseline, found[path].verdict) == (None, "inconclusive")
    write_tables([read_source(kept)], tmp_path)
    assert rows_of(tmp_path / "points.csv")[0]["answers.right"] == ""


def test_a_predictions_range_spans_its_variants(good, bad, declare):
    declare(RIGHT)
    high, low = (summarise(folder).summary for folder in (good, bad))
    (point,) = ranged_points(high.points, {"faster": high, "slower": low}, high.objective)
    assert point.intervals["answers.right"] == pytest.approx((0.4 - 0.0248, 0.8 + 0.0497), abs=1e-4)


def test_one_declaration_adds_a_criterion(good, bad, monkeypatch):
    criterion = Criterion(
        "inaccurate", "wrong answers", events="accuracy", fault="was lost", limit=lambda objective: 0.4,
        rows="frames", among=lambda f: ~np.isnan(f["score"]), bad=lambda f: f["score"] < 0.5,
        share=(lambda f: 1 - f["score"], lambda f: np.ones(len(f["score"]))),
    )  # fmt: skip
    monkeypatch.setitem(CRITERIA, criterion.name, criterion)
    (kept,), (broken,) = (summarise(folder).summary.points for folder in (good, bad))
    assert (kept.objective_met, broken.objective_met) == (True, False)
    assert "60% of accuracy was lost, over 40%" in broken.objective_message
    assert differences(good, bad)["inaccurate"].verdict == "worse"


def test_the_table_in_the_docs_is_current():
    generator = runpy.run_path(str(REPOSITORY / "hack/generate_metrics.py"))
    page = generator["PAGE"].read_text(encoding="utf-8")
    assert generator["with_current_table"](page) == page, "run hack/generate_metrics.py"


@pytest.fixture
def chunk(tmp_path):
    frames, _ = play(0, tasks=1)
    lose(frames, slice(0, 1))
    (path := tmp_path / "frames-00000.parquet").write_bytes(FRAMES.to_parquet(frames))
    return path


def test_an_older_chunk_reads_a_later_column_as_null(chunk):
    later = [Column("heard", "f8", np.nan), Column("tokens", "i4", 0), Column("tone", Feedback, 0)]
    table = Table("frames", *FRAMES.columns, *later)
    rows = table.read(chunk)
    assert np.isnan(rows["heard"]).all() and np.isnan(rows["tokens"]).all() and set(rows["tone"]) == {-1}
    assert rows["outcome"][:2].tolist() == [FrameOutcome.TIMEOUT, FrameOutcome.ANSWERED]
    assert np.isnan(table.blank(1)["heard"][0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda table: table.drop_columns("sent"),
        lambda table: table.drop_columns("sent").append_column("sent", pa.array(["soon"] * len(table))),
        lambda table: table.drop_columns("lastReply").append_column("lastReply", table["outcome"]),
        lambda table: table.drop_columns("outcome").append_column("outcome", table["user"]),
    ],
    ids=["a column is gone", "text for a time", "text in a later column", "numbers for a category"],
)
def test_an_edited_chunk_is_refused(chunk, damage):
    pq.write_table(damage(pq.read_table(chunk)), chunk)
    assert FRAMES.read(chunk) is None


def test_a_chunk_that_another_program_saved_again_reads_the_same(chunk):
    before, table = FRAMES.read(chunk), pq.read_table(chunk)
    wider = {"user": pa.int64(), "score": pa.float64(), "outcome": pa.large_string(), "feedback": pa.string()}
    schema = pa.schema((column.name, wider.get(column.name, column.type)) for column in table.schema)
    pq.write_table(table.cast(schema), chunk, row_group_size=7)
    np.testing.assert_equal(FRAMES.read(chunk), before)


@pytest.mark.parametrize("table", [FRAMES, TASKS, STEPS], ids=lambda table: table.name)
def test_a_column_that_a_release_did_not_write_has_a_default(table):
    chunks = list(RELEASED.rglob(f"{table.name}-*.parquet"))
    assert chunks and all(table.read(chunk) is not None for chunk in chunks)
