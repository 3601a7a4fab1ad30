"""A search under a sweep, from its folder to everything that shows it."""

import csv
import io
import json

import pytest
from rich.console import Console

import cloudletbench
from cloudletbench.errors import InputError
from cloudletbench.results.accuracy import Scoring
from cloudletbench.results.figures import AccuracyFigures
from cloudletbench.results.runs import Conclusion
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.report.html import write_report
from cloudletbench_analysis.sources.source import describe_objective, read_source
from cloudletbench_analysis.summary.capacities import with_figures
from cloudletbench_analysis.summary.summarise import read_setup
from cloudletbench_cli.local.resuming import read_resume_point
from cloudletbench_cli.summary_table import show_summary
from cloudletbench_cli.ui.result_routes import blocks_of
from tests.analysis.folders import Results
from tests.report import studies
from tests.report.options import cameras, option, replicas_study, with_options


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return read_source(replicas_study(tmp_path_factory.mktemp("options")))


def printed(summary):
    console = Console(file=io.StringIO(), width=80)
    show_summary(summary, console)
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


def test_the_summary_has_a_capacity_for_each_option(searched):
    summary = searched.summary
    stored = json.loads(summary.to_json())
    keys = ("parameters", "users", "failsAt", "pricePerHour", "pricePerUserHour", "best", "frontier", "runs")
    assert [[own[key] for key in keys] for own in stored["capacities"]] == [
        [{"backend.replicas": 1}, 2, 3, 0.9, 0.45, True, True, 5],
        [{"backend.replicas": 2}, 3, 4, 1.8, 0.6, False, True, 5],
    ]
    assert "capacity" not in stored and type(summary).from_json(summary.to_json()).best == summary.best
    assert summary.answer.startswith("The cheapest option that meets the objective is replicas=1: 2 users")
    assert (summary.valid, summary.objective_met, summary.exit_status) == (True, True, 0)
    headline = summary.headline()
    assert (headline.option, headline.capacity.users, headline.users) == ("replicas=1", 2, 2)
    assert headline.rich_p50_ms == pytest.approx(500, rel=0.05)


def test_where_no_option_serves_anybody_the_objective_is_missed(tmp_path):
    summary = read_source(replicas_study(tmp_path, seconds=2, capacity={"maxUsers": 2, "maxRuns": 1})).summary
    assert (summary.objective_met, summary.exit_status, summary.headline().capacity.users) == (False, 3, 0)
    assert summary.answer.startswith("No option meets the objective")


def test_options_that_were_not_reached_leave_it_open(tmp_path):
    sweep = {"axes": [{"path": "backend.replicas", "values": [1, 2]}]}
    results = Results(tmp_path, sweep=sweep, capacity={"maxUsers": 1, "maxRuns": 1}, duration="20s")
    assert results.summary().answer == "So far, no run has been completed."
    summary = results.add_run(report={"slept_seconds": 9.0}).finish()
    assert (summary.valid, summary.objective_met, summary.exit_status) == (False, None, 4)
    assert summary.answer.endswith("stopped the search of replicas=1; 1 option had no run.")
    assert summary.headline().problem.reason == "MachineSlept"
    assert "replicas=2 not known - not begun" in printed(summary)


def test_a_search_without_a_sweep_has_its_price_too(tmp_path):
    replicas_study(tmp_path, sweep=None, backend={"app": "lego", "replicas": 1, "price": {"perHour": 3}})
    results = cloudletbench.load(tmp_path)
    assert "capacities" not in results.summary and results.summary["capacity"]["pricePerUserHour"] == 1.5
    assert results.summary["answer"].endswith("With 2, a user-hour costs 1.5.")
    assert results.capacities[["users", "pricePerUserHour"]].values.tolist() == [[2, 1.5]]


def test_it_can_be_resumed(searched):
    assert len(read_resume_point(searched.folder, read_setup(searched.folder)).verdicts) == 10


def test_frames_and_tables(searched, tmp_path):
    results = cloudletbench.load(searched.folder)
    assert results.capacities.set_index("backend.replicas")["users"].to_dict() == {1: 2, 2: 3}
    at_capacity = results.capacities.merge(results.points, on=["option", "point"])
    assert list(at_capacity["populationUsers"]) == [2, 3]
    assert "capacities.csv" in write_tables([searched], tmp_path)
    rows = csv.DictReader(io.StringIO((tmp_path / "capacities.csv").read_text()))
    assert [(r["option"], r["pricePerUserHour"], r["accuracy.timely"]) for r in rows] == [
        ("replicas=1", "0.45", ""),
        ("replicas=2", "0.6", ""),
    ]


def test_a_reference_is_no_sample(tmp_path):
    own = {
        "backend": {"command": ["serve"]},
        "accuracy": {"label": {"field": "name"}, "against": "reference"},
    }
    results = Results(tmp_path, **own)
    while not isinstance(results.next, Conclusion):
        results.add_run(judge=False, **({"outcome": "cancelled"} if results.next.takes_reference else {}))
    assert set(cloudletbench.load(tmp_path, all_attempts=True).frames["run"]) == {2}


def test_the_report_leads_with_the_decision(searched, tmp_path):
    write_report([cameras(searched)], tmp_path / "report.html")
    page = studies.Page(tmp_path / "report.html")
    assert page.figures[0] == "options" and "Figure 1. Capacity against agreement." in page.text
    shown = (tmp_path / "report.html").read_text().partition("</header>")[0]
    assert shown.index("is 640x360 q40") < shown.index("Finished") < shown.index("Per user-hour")
    assert "320x180 q40 0 fails at 1 31.0% 29.5% to 32.5% with 1 user" in page.text
    assert "timely agreement of at least 80%" in page.text


def test_the_terminal_leads_with_it_too_and_so_does_the_web_page(searched):
    summary = cameras(searched).summary
    lines = printed(summary)
    assert "640x360 q40 13 84.0% 85.0% 0.9 0.0692 backend best" in lines[:8]
    assert "320x180 q40 0 31.0% 32.0% 0.9 - backend" in lines
    assert "it asks for timely agreement of at least 80%" in " ".join(lines)
    _, table, *_ = blocks_of(lambda console: show_summary(summary, console))
    assert table.headings[2:6] == [
        "Agreement timely",
        "Agreement mean",
        "Price per hour",
        "Price per user-hour",
    ]


def test_a_label_stays_text(searched):
    lines = printed(with_options(searched, option("[/red]", 2), option("[b]x", 1)).summary)
    assert "[/red] 2 backend best" in lines and "[b]x 1 backend" in lines


@pytest.mark.parametrize(("users", "expected"), [(2, 0.2), (0, 0.1), (None, None)])
def test_an_options_accuracy_is_that_at_its_capacity_or_of_one_user(searched, users, expected):
    points = [
        p.model_copy(update={"accuracy": AccuracyFigures(scored=1, mean=1, timely=p.population_users / 10)})
        for p in searched.summary.points[:3]
    ]
    assert with_figures(option("a", users), points).timely == expected


def test_any_scored_point_shows_its_accuracy_by_the_right_name(source):
    figures = AccuracyFigures(scored=9, mean=0.94, timely=0.91, streaming=0.5)
    point = source.summary.points[0].model_copy(update={"accuracy": figures})
    scoring = Scoring(answer="boxes", against="reference", score="")
    summary = source.summary.model_copy(update={"points": [point], "scoring": scoring})
    lines = printed(summary)
    assert "Point Agreement agreement agreement" in lines and "1 user 94.0% 91.0% 50.0%" in lines
    assert "agreement" not in describe_objective(summary)


def test_compare_matches_options_and_gates_each_capacity(searched, tmp_path):
    def compared(candidate):
        return compare_folders(searched.folder, candidate, tolerance=0.1, mixed_shaping=False)

    same = compared(searched.folder)
    assert (same.exit_status, [own.verdict for own in same.capacities]) == (0, ["withinTolerance"] * 2)
    gated = {point.label: point.gated for point in same.points}
    assert (gated["replicas=1, 3 users"], gated["replicas=2, 3 users"]) == (False, True)
    brief = {"seconds": 2, "capacity": {"maxUsers": 2, "maxRuns": 1}}
    worse = compared(replicas_study(tmp_path / "worse", replicas=(3, 2), **brief))
    assert worse.answer == "Regression: at replicas=2, the capacity fell from 3 users to 0 users."
    assert (worse.exit_status, worse.baseline.unmatched, worse.candidate.unmatched) == (
        3,
        ["replicas=1"],
        ["replicas=3"],
    )
    with pytest.raises(InputError, match="the baseline has replicas=1; replicas=2, and the candidate has no"):
        compared(replicas_study(tmp_path / "alone", sweep=None, **brief))


def camera_study(folder, wrong, **experiment):
    """`wrong` says, by the JPEG quality, how many frames of each ten get a wrong answer."""
    settings = {
        "population": {"users": 1, "model": {"stream": {}}},
        "backend": {"command": ["serve"]},
        "accuracy": {"label": {"field": "name"}, "against": "labels"},
        "objective": {"minAccuracy": "65%"},
        "duration": "10s",
        "capacity": {"maxUsers": 2, "maxRuns": 2},
        "sweep": {"axes": [{"path": "population.camera.jpegQuality", "values": list(wrong)}]},
    }

    def answers(run, _):
        count = wrong[run.point.population.camera.jpeg_quality]
        return {"texts": lambda row: ("dog" if row["traceFrame"] <= count else "cat", "cat")}

    return read_source(studies.study(folder, alter=answers, **settings | experiment))


def test_wrong_answers_limit_an_option_and_a_fall_in_accuracy_is_a_regression(tmp_path):
    before = camera_study(tmp_path / "before", {90: 0, 50: 2, 10: 8})
    found = [(o.label, o.users, o.limited_by, o.timely, o.frontier) for o in before.summary.capacities]
    assert found == [
        ("q90", 2, "maxUsers", 1, True),
        ("q50", 2, "maxUsers", pytest.approx(0.8, abs=0.01), False),
        ("q10", 0, "accuracy", pytest.approx(0.2), False),
    ]
    assert "is q90: at least 2 users, with 100.0% timely accuracy" in before.summary.answer
    loaded = cloudletbench.load(before.folder).capacities
    assert list(loaded.query("`accuracy.timely` < 0.9 and users > 0")["option"]) == ["q50"]
    after = camera_study(tmp_path / "after", {90: 3})
    comparison = compare_folders(before.folder, after.folder, tolerance=0.1, mixed_shaping=False)
    assert comparison.answer.startswith(
        "Regression: at q90, 1 user, shortfall in accuracy rose from 0% to 30%"
    )
    text = {"text": {"field": "name"}, "against": "labels"}
    other = camera_study(tmp_path / "other", {90: 3}, accuracy=text)
    comparison = compare_folders(before.folder, other.folder, tolerance=0.1, mixed_shaping=False)
    reasons = {d.reason for p in comparison.points for d in p.differences if d.figure.startswith("accuracy")}
    assert not comparison.regression and reasons == {"the answers were scored in different ways"}


def test_the_worst_user_is_shown_with_what_their_accuracy_lacks(tmp_path):
    accuracy = {"label": {"field": "name"}, "against": "labels"}
    settings = {"backend": {"command": ["serve"]}, "accuracy": accuracy, "objective": {"minAccuracy": "90%"}}
    results = Results(tmp_path, population={"model": {"stream": {}}}, **settings)
    results.add_run(texts=lambda row: ("dog" if row["user"] and row["traceFrame"] > 3 else "cat", "cat"))
    text = " ".join(printed(results.summary()))
    assert "Worst off User 1, with a p95 latency of 40.2 ms and 70.0% shortfall in accuracy" in text
