"""Each kind of user is shown its own figures, with the one that decided, and the words are explained."""

import io
import re
import shutil

import pytest
from rich.console import Console

from cloudletbench.plan.points import format_parameters, sweep_labels, sweep_points
from cloudletbench.plan.schedule import describe_parameters
from cloudletbench.results.labels import setting_labels
from cloudletbench.results.samples import Feedback, FrameOutcome
from cloudletbench_analysis.report import findings
from cloudletbench_analysis.report.charts.catalogue import leading_chart, list_charts
from cloudletbench_analysis.report.html import write_report
from cloudletbench_analysis.report.sections.setting import conditions
from cloudletbench_analysis.report.terms import TERMS, terms_in
from cloudletbench_analysis.sources.entries import list_entries
from cloudletbench_analysis.sources.source import read_source
from cloudletbench_cli.figure_tables import figure_table, fitted
from tests.analysis.folders import Results, lose, play
from tests.analysis.test_outputs import shown
from tests.plan.setups import make_setup
from tests.report.studies import HOSTILE, Page, end
from tests.support import REPOSITORY
from tests.users.stage import Site, study

STREAM = {"model": {"stream": {"deadline": "100ms"}}}
RELEASED = REPOSITORY / "tests/formats/v1/results"


def lead_of(*sources):
    return leading_chart(sources, list_charts(sources)).name


def test_streams_are_shown_their_latency_and_deadline_and_nothing_of_feedback(tmp_path):
    summary = study(tmp_path, STREAM, Site(0.15)).finish()
    page = Page(tmp_path / "report.html")
    prose = page.text.partition("Metrics")[0] + " ".join(page.drawn)
    for text in (shown(summary), prose):
        assert "A p95 latency of 150.0 ms, against a deadline of 100 ms, with 100% missed deadlines" in text
        assert "latency: from capturing" in text.replace(" :", ":")
        assert re.findall(r"(?i)\b(?:rich|poor|rewound|flawless|none was answered)\b", text) == []
    assert page.figures[0] == "latency-distributions" and "deadline, 100 ms" in page.drawn


def test_quick_answers_do_not_hide_frames_that_were_never_sent(tmp_path):
    users = [play(0), play(1)]
    lose(users[1][0], slice(0, None, 2), FrameOutcome.SKIPPED)
    text = shown(Results(tmp_path, population=STREAM).add_run(users).summary())
    assert "Judged" in text.partition("Finished")[0] and " 40.2 40.2 - 100 25.0% 0% " in text
    assert "No p95 latency to hold against a deadline of 100 ms, as too many planned frames" in text
    assert "Worst off User 1, with 50.0% missed deadlines" in text


def test_a_percentile_that_no_column_has_gets_its_own(tmp_path):
    results = Results(tmp_path, objective={"flawless": "600ms", "percentile": 80})
    text = shown(results.add_run([play(0, rtt=0.1), play(1, rtt=0.1)]).summary())
    assert "p50 p90 p80 bound" in text and " 100.0 100.0 100.0 600 " in text


def test_each_kind_of_group_has_its_own_time_and_bound(tmp_path):
    groups = [{"name": "builders"}, {"name": "cameras", **STREAM, "link": {"preset": "lte"}}]
    results = Results(tmp_path, population={"groups": groups})
    summary = results.add_run([play(0, rtt=0.3), play(1, rtt=0.05)]).summary()
    assert findings.judged_by(summary) == [
        "A p95 time for feedback of 300.0 ms, against a bound of 600 ms; "
        "for cameras, a p95 latency of 50.2 ms, against a deadline of 100 ms."
    ]
    text = shown(summary)
    assert "builders 30 300.0 300.0 600 0% 0% met" in text and "cameras 300 50.2 50.2 100 0% 0% met" in text
    source = read_source(tmp_path)
    assert lead_of(source) == "side-by-side"
    assert conditions(source)["Link"].startswith("builders (not shaped); cameras (lte: delay 35ms")


def test_a_sweep_is_told_by_its_worst_point_and_a_search_by_its_edges(source, search):
    assert findings.judged_by(source.summary)[0].startswith("At weak: a p95 time for feedback of 98")
    assert findings.limited_by(source.summary).startswith("Not known: a capacity search would name it.")
    assert conditions(source)["Link"] == "wifi (delay 2ms, 3% loss each way); lte (not shaped)."
    searched = read_source(search)
    assert [point.population_users for point in findings.telling_points(searched.summary)] == [3, 4]
    assert findings.worst_off(searched.summary).startswith("At 4 users: ")
    assert conditions(searched)["Users"].startswith("3 users ") and lead_of(searched) == "round-trips"


def test_what_is_not_valid_gets_no_finding_and_is_not_folded_away(tmp_path):
    summary = Results(tmp_path).add_run(report={"slept_seconds": 9.0, "node": HOSTILE}).finish()
    assert (findings.judged_by(summary), findings.worst_off(summary)) == ([], None)
    header = (tmp_path / "report.html").read_text().partition("</header>")[0]
    assert "Not valid: MachineSlept" in header and "Keep the machine awake" in header
    assert "<script" not in header


def test_a_miss_that_no_figure_of_the_whole_window_shows_is_given_its_reason(tmp_path):
    summary = Results(tmp_path).add_run().finish()
    miss = {"objective_met": False, "objective_message": "at the window's end, 9 of 20 were late"}
    missed = summary.model_copy(update={"points": [summary.points[0].model_copy(update=miss)]})
    assert findings.judged_by(missed) == [
        findings.judged_by(summary)[0][:-1] + f", but {miss['objective_message']}."
    ]


def test_conditions_give_the_size_and_rate_that_users_sent(tmp_path):
    cameras = {
        "users": 1,
        "camera": {"resolution": "640x640"},
        "sampling": {"periodic": {"interval": "0.1s"}},
    }
    Results(tmp_path, population=cameras).add_run().finish()
    assert conditions(read_source(tmp_path))["Users"].endswith(
        "(a frame every 100 ms, scaled to fit 640x640)."
    )


def test_conditions_that_were_not_kept_are_not_guessed(tmp_path):
    Results(tmp_path, population={"link": {"preset": "lte"}}).add_run().finish()
    shutil.rmtree(tmp_path / "runs")
    assert conditions(read_source(tmp_path))["Link"].startswith("lte: ")
    (tmp_path / "manifests.yaml").unlink()
    assert conditions(read_source(tmp_path))["Link"].startswith("Not known")


def test_a_pruned_model_is_named_and_domains_count_from_one(tmp_path):
    source = read_source(shutil.copytree(RELEASED / "on-device", tmp_path / "device"))
    device = source.summary.points[0].device
    for model in (device.model, device.runs[0].model):
        cost = getattr(model, "cost", model)
        whole = cost.model_copy(update={"parameters": 4 * cost.parameters, "size_bytes": 8_000_000})
        object.__setattr__(model, "uncompressed", whole)
    size = device.runs[0].model.cost.parameters
    write_report([source], tmp_path / "page.html")
    page, first = Page(tmp_path / "page.html"), source.summary.points[0].domains[0]
    for text in (page.text, shown(source.summary)):
        assert re.search(f"whole {4 * size:,} .* 8 MB .* pruned {size:,} ", text)
    assert f"pruned from {4 * size:,} to {size:,} parameters" in page.text
    assert f"1. {first.name}" in page.text and f"0. {first.name}" not in page.text


def template(image):
    return {"spec": {"containers": [{"name": "a", "image": image, "args": list("abcdef")}]}}


@pytest.mark.parametrize(
    ("path", "values", "labels"),
    [
        (
            "population.link",
            [{"preset": "lte"}, {"delay": "9ms", "loss": "1%"}],
            ["lte", "delay=9ms loss=1%"],
        ),
        ("population.camera", [{"resolution": "64x36", "jpegQuality": 80}, None], ["64x36 q80", "no camera"]),
        (
            "population.link",
            [{"uplink": {"rate": 1}}, {"downlink": {"rate": 1}}],
            ["uplink.rate=1", "downlink.rate=1"],
        ),
        ("backend.vision.compression.pruning.ratio", ["0%", "50%"], ["pruning=0%", "pruning=50%"]),
        ("backend.template", [template("a:1"), template("a:2")], ["a:1", "a:2"]),
        ("backend.replicas", [1, "1"], ["replicas=1 #1", "replicas=1 #2"]),
    ],
)
def test_swept_values_read_well_and_never_alike(path, values, labels):
    assert [each[path] for each in setting_labels([{path: value} for value in values])] == labels


def test_progress_the_terminal_and_the_report_name_a_point_alike(tmp_path):
    links = [{"preset": "lte"}, {"delay": "9ms", "loss": "1%"}]
    sweep = {
        "axes": [{"path": "population.link", "values": links}, {"path": "population.users", "values": [2]}]
    }
    expected, setup = ["2 users, lte", "2 users, delay=9ms loss=1%"], make_setup(sweep=sweep)
    assert [describe_parameters(point, sweep_labels(setup)) for point in sweep_points(setup)] == expected
    assert [
        point.label for point in Results(tmp_path, sweep=sweep).add_run().add_run().summary().points
    ] == expected
    assert [entry.label for entry in list_entries([read_source(tmp_path)])] == expected
    assert format_parameters({"population.link": links[1]}) == "population.link={delay: 9ms, loss: 1%}"


def test_a_long_name_stays_whole_and_no_figure_is_dropped():
    table = figure_table(["Point"], [f"Heading {n}" for n in range(8)])
    table.add_row("  pacs/art_painting", *(f"{n}.25" for n in range(8)))
    console = Console(width=80, file=io.StringIO())
    console.print(*fitted(table, console))
    text = console.file.getvalue()
    assert text.count("pacs/art_painting") == 2 and max(map(len, text.splitlines())) <= 80
    assert re.findall(r"\d\.25", text) == [f"{n}.25" for n in range(8)]


def test_a_term_is_explained_only_where_it_is_used():
    assert [term.name for term in terms_in("The H-score and OS* at p95, supported.")] == [
        *("supported", "p95", "H-score", "OS*")
    ]
    assert terms_in("A map of p99.9 in backend.trace-set, which is validated") == []
    assert {term.name: used for term in TERMS if (used := terms_in(term.meaning, [term]))} == {}


def test_compare_does_not_call_a_streams_frames_poor(tmp_path, command):
    for name in ("old", "new"):
        frames, tasks = play(0, tasks=2)
        frames["feedback"] = Feedback.NONE
        results = Results(tmp_path / name, population=STREAM | {"users": 1}).add_run([(frames, tasks)])
        end(results, results.next)
    text = " ".join(command("compare", tmp_path / "old", tmp_path / "new").out.split())
    assert "round trip p50 40.0 ms 40.0 ms" in text and "poor" not in text
