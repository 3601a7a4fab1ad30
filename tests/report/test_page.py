import itertools
import shutil

import numpy as np
import pytest

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.runs import Conclusion
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.report.html import write_report
from tests.analysis.folders import Results, lose, play
from tests.report.studies import HOSTILE, Page, end, study, with_points


def page_of(tmp_path, *folders):
    write_report(folders, tmp_path / "page.html")
    return Page(tmp_path / "page.html")


def test_it_opens_with_the_answer_and_then_the_papers_figures(papers, source):
    page = Page(papers / "report.html")
    assert page.text.index(source.summary.answer) < page.text.index("Finished ✓ Yes")
    assert "Valid ✗ No" in page.text and "Objective met ✗ No" in page.text
    assert page.figures == [
        *("round-trips", "components", "transitions", "distributions", "timeline"),
        *("groups", "pools", "nodes"),
    ]
    assert {"flawless bound, 600 ms", "weak", "not valid", "2 users (not valid)"} <= set(page.drawn)
    assert {"Backend CPU (cores)", "Backend GPU (%)", "pool far", "not counted"} <= set(page.drawn)
    (problem,) = source.summary.points[1].problems
    assert problem.message in page.text and problem.remedy in page.text
    assert "kind: UserPopulation" in page.text
    assert len(page.ids) == len(set(page.ids))


def test_a_search_shows_its_path_and_bracket(search):
    page = Page(search / "report.html")
    assert "capacity" in page.figures
    assert {"capacity: 3 users", "fails at 4 users"} <= set(page.drawn)


def test_a_failure_before_any_run_says_so_and_draws_nothing(tmp_path):
    results = Results(tmp_path)
    end(results, Conclusion(phase="Failed", reason="Unschedulable", message=f"no node\x1b[0m has {HOSTILE}"))
    write_outputs(tmp_path)
    page = Page(tmp_path / "report.html")
    assert HOSTILE in page.text and "\x1b" not in page.text
    assert "Finished ✗ No Unschedulable" in page.text and "Objective met ? Undecided" in page.text
    assert not {"svg", "script"} & set(page.elements)


def test_an_attempt_that_did_not_count_gives_only_a_timeline(tmp_path):
    Results(tmp_path).add_run(outcome="disturbed", reason="Evicted", message="the node was drained")
    page = page_of(tmp_path, tmp_path)
    assert page.figures == ["timeline"]
    assert "written while it ran" in page.text and "which did not count" in page.text
    assert "disturbed Evicted the node was drained" in page.text


@pytest.mark.parametrize("has_users", [True, False], ids=["every frame lost", "no samples"])
def test_what_was_not_measured_is_not_shown_as_zero(tmp_path, has_users):
    users = [play(0), play(1)] if has_users else []
    for frames, _ in users:
        lose(frames, slice(None))
    Results(tmp_path).add_run(users)
    page = page_of(tmp_path, tmp_path)
    assert page.drawn.count("none was answered") == page.drawn.count("none answered") == 2
    assert "1 run 0 — — —" in page.text
    assert "transitions" not in page.figures and "distributions" not in page.figures


def test_a_backend_without_timestamps_has_no_split(tmp_path):
    def alter(_, users):
        for frames, _ in users:
            frames["backendReceived"] = frames["backendSent"] = np.nan

    page = page_of(tmp_path, study(tmp_path, alter=alter))
    assert "not split" in page.drawn and "uplink" not in page.drawn
    assert "the backend puts no timestamps in its replies" in page.text


def test_names_and_backend_text_stay_text(tmp_path, source):
    failure = BackendFailure(instance="<i>", reason="Crashed", message=HOSTILE)
    values = ["$a_b$ <b>", "$\\frac{$ 積木\x00"]
    changes = [{"parameters": {"backend.image": value}, "backend_failures": [failure]} for value in values]
    page = page_of(tmp_path, with_points(source, changes))
    assert not {"script", "b", "i"} & set(page.elements)
    assert HOSTILE in page.text
    assert {"$a_b$ <b>", "$\\frac{$ 積木\N{REPLACEMENT CHARACTER}"} <= set(page.drawn)


def test_a_thousand_points_give_a_page_of_bounded_size(tmp_path, source):
    settings = itertools.product(range(1, 41), range(25))
    changes = [
        {"parameters": {"population.users": users, "backend.replicas": n}, "population_users": users}
        for users, n in settings
    ]
    page = page_of(tmp_path, with_points(source, changes))
    assert "Showing 60 of 1,000 points" in page.text
    assert (tmp_path / "page.html").stat().st_size < 2_000_000


def test_a_folder_without_its_samples_stands_on_its_summary(tmp_path):
    folder = study(tmp_path / "kept")
    answer = write_outputs(folder).answer
    first = (folder / "report.html").read_bytes()
    write_outputs(folder)
    assert (folder / "report.html").read_bytes() == first
    shutil.rmtree(folder / "runs")
    page = page_of(tmp_path, folder)
    assert answer in page.text
    assert "round-trips" in page.figures and "timeline" not in page.figures
