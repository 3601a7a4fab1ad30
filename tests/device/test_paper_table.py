import csv
import json
import shutil
import statistics
from pathlib import Path

import pytest

from cloudletbench.results.device import DeviceRun
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.report.cells import Table, numbers
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.report.latex import escaped, to_latex
from cloudletbench_analysis.report.sections import paper
from cloudletbench_analysis.sources.entries import list_entries
from cloudletbench_analysis.sources.source import read_sources
from tests.device.studies import METHOD, made_up, setup_of, sweep_of, write_results

# The domains move against each other, so the deviation of the mean is far below theirs.
SCORES = {
    "sourceOnly": ([0.5, 0.5], [0.5, 0.5], [0.5, 0.5]),
    "tent": ([0.6, 0.9], [0.7, 0.82], [0.8, 0.74]),
}


def study(folder, change=None, *, repetitions=3, scores=SCORES, **options):
    """`change` edits what the device wrote about a run."""

    def measure(run):
        method = run.point.parameters[METHOD]
        stored = made_up(run, scores[method][run.repetition - 1], **options).model_dump()
        stored["method"]["name"] = method
        if change:
            change(stored, method == "tent")
        return DeviceRun.model_validate(stored)

    return write_results(folder, setup_of(repetitions=repetitions, sweep=sweep_of(*scores)), measure)


def tables(*folders, errors=False, **options):
    return paper.tables(list_entries(read_sources(folders)), errors=errors, **options)


def cells(table):
    return [{name.removeprefix("#"): str(value) for name, value in row} for row in table.rows]


def exported(folder, name):
    write_tables(read_sources([folder]), folder / "tables")
    return list(csv.DictReader((folder / "tables" / name).read_text().splitlines()))


def test_it_has_methods_by_domains_and_the_deviation_of_the_runs_own_means(tmp_path):
    [table] = tables(study(tmp_path))
    source, tent = cells(table)
    assert tent == {
        "Method": "tent",
        "<domain 0>": "70.0 ± 10.0",
        "<domain 1>": "82.0 ± 8.0",
        "Mean": "76.0 ± 1.0",
        "Time": "2 s",
        "Peak memory": "200 MB",
    }
    assert source["Mean"] == "50.0 ± 0.0"
    assert table.remark.startswith("Accuracy (%) on study: smallCnn, held-out images, continual, batches of")
    assert "over 3 runs" in table.remark and "finish" not in table.remark


def test_errors_are_in_the_page_and_in_both_kinds_of_file(tmp_path):
    write_outputs(folder := study(tmp_path))
    page = (folder / "report.html").read_text()
    assert "76.0 ± 1.0" in page and "24.0 ± 1.0" in page and "<domain 0>" not in page
    for name, mean, first in (("scores", 0.76, 0.7), ("errors", 0.24, 0.3)):
        tent = exported(folder, f"{name}.csv")[1]
        columns = [
            f"{of}.{part}" for of in ("overall", "domains.<domain 0>") for part in ("mean", "deviation")
        ]
        assert [float(tent[column]) for column in columns] == pytest.approx([mean, 0.01, first, 0.1])
        assert (tent["label"], tent["runs"], tent["use.energyJoules.mean"]) == ("tent", "3", "")
    assert r"tent & 30.0 $\pm$ 10.0 & 18.0 $\pm$ 8.0 &" in (folder / "tables/errors.tex").read_text()


@pytest.mark.parametrize(
    ("names", "headings", "pattern"),
    [
        (["set/fog/5", "set/snow/5"], ["fog", "snow"], "set/*/5"),
        (["set/fog/5", "set/snow/4"], ["fog/5", "snow/4"], "set/*/*"),
        (["set/fog", "set/fog/5"], ["set/fog", "set/fog/5"], None),
    ],
)
def test_what_all_domains_names_share_moves_to_the_caption(tmp_path, names, headings, pattern):
    def rename(stored, _):
        for domain, name in zip(stored["domains"], names, strict=True):
            domain["name"] = name

    [table] = tables(study(tmp_path, rename))
    assert list(cells(table)[0])[1:3] == headings
    assert f"The domains are {pattern}." in table.remark if pattern else "domains are" not in table.remark


def test_one_repetition_has_no_deviation(tmp_path):
    [table] = tables(study(tmp_path, repetitions=1))
    assert cells(table)[1]["Mean"] == "75.0" and "±" not in table.remark
    assert exported(tmp_path, "scores.csv")[1]["overall.deviation"] == ""


def test_a_domain_that_returns_has_a_column_for_each_arrival(tmp_path):
    def rename(stored, _):
        for domain, name in zip(stored["domains"], ("Mean", "Mean (2)", "Mean"), strict=True):
            domain["name"] = name

    folder = study(tmp_path, rename, repetitions=1, scores={"tent": ([0.1, 0.2, 0.6],)})
    [table], [cut] = tables(folder), tables(folder, most_domains=1)
    assert table.headings[1:5] == numbers(["Mean", "Mean (2)", "Mean (3)", "Mean"])
    assert [value for _, value in table.rows[0][1:5]] == ["10.0", "20.0", "60.0", "30.0"]
    assert [value for _, value in cut.rows[0][1:3]] == ["10.0", "30.0"] and "1 of 3 domains" in cut.remark
    [row] = exported(folder, "scores.csv")
    assert (row["domains.Mean (3).mean"], row["overall.mean"]) == ("0.6", "0.3")


def by_map(stored):
    stored["method"]["metric"] = "mAP"
    for domain in stored["domains"]:
        domain["metrics"] = {"mAP": domain["metrics"]["accuracy"]}


@pytest.mark.parametrize(
    ("change", "with_errors"),
    [
        (by_map, 1),
        (lambda stored: stored["method"].update(protocol="online"), 2),
        (lambda stored: stored["domains"][0].update(name="other"), 2),
    ],
)
def test_points_that_were_scored_otherwise_get_a_table_of_their_own(tmp_path, change, with_errors):
    folder = study(tmp_path, lambda stored, is_tent: is_tent and change(stored))
    assert [[row["Method"] for row in cells(table)] for table in tables(folder)] == [["sourceOnly"], ["tent"]]
    assert len(tables(folder, errors=True)) == len(exported(folder, "errors.csv")) == with_errors


def test_energy_is_there_where_measured_and_the_model_where_it_differs(tmp_path):
    def prune(stored, is_tent):
        if is_tent:
            stored["model"]["cost"]["sizeBytes"] = 2000
            stored["phases"][0]["use"]["energyJoules"] = None

    [table] = tables(study(tmp_path, prune, joules=3))
    shown = [(row["Energy"], row["Size"], row["Latency"]) for row in cells(table)]
    assert shown == [("6 J", "0.4 kB", "1 ms"), ("—", "2 kB", "1 ms")]


def test_a_null_score_is_a_dash_and_no_error_of_100(tmp_path):
    [table] = tables(study(tmp_path, repetitions=1, scores={"tent": ([None, 0.9],)}), errors=True)
    assert list(cells(table)[0].values())[1:4] == ["—", "10.0", "10.0"]
    assert "leaves out the domains without a score" in table.remark


def test_what_is_not_valid_or_not_finished_is_said(tmp_path):
    folder = study(tmp_path, scores=SCORES | {"sar": SCORES["tent"]})
    for run in folder.glob("runs/*/attempt-1"):
        stored = json.loads((run / "manifest.json").read_text())["run"]
        method = stored["point"]["parameters"][METHOD]
        if method == "sar" or (method, stored["repetition"]) == ("tent", 3):
            (run / "shard-0/device.json").unlink()
    provenance = json.loads((folder / "provenance.json").read_text())
    (folder / "provenance.json").write_text(json.dumps(provenance | {"ending": None}))

    [table] = tables(folder)
    assert [(row["Method"], row["Runs"]) for row in cells(table)] == [("sourceOnly", "3"), ("tent †", "2")]
    assert cells(table)[1]["Mean"] == f"75.5 ± {statistics.stdev([75, 76]):.1f}"
    for words in ("† Not valid: SamplesMissing.", "study did not finish", "No result: sar."):
        assert words in table.remark
    assert [row["valid"] for row in exported(folder, "scores.csv")] == ["true", "false"]


@pytest.mark.parametrize("with_runs", [True, False])
def test_results_of_version_1_give_it(tmp_path, with_runs):
    released = Path(__file__).parents[1] / "formats/v1/results/on-device"
    folder = shutil.copytree(released, tmp_path / "v1", ignore=None if with_runs else lambda *_: ["runs"])
    device = json.loads((folder / "summary.json").read_text())["points"][0]["device"]
    [row] = exported(folder, "scores.csv")
    assert float(row["overall.mean"]) == pytest.approx(device["metrics"][device["metric"]]["after"])
    assert r"\toprule" in (folder / "tables/scores.tex").read_text()


def test_an_earlier_summary_alone_says_why_it_has_no_deviations(tmp_path):
    write_outputs(study(tmp_path))
    shutil.rmtree(tmp_path / "runs")
    stored = json.loads(
        (tmp_path / "summary.json").read_text(),
        object_hook=lambda fields: {key: value for key, value in fields.items() if key != "deviations"},
    )
    (tmp_path / "summary.json").write_text(json.dumps(stored))
    [table] = tables(tmp_path)
    assert cells(table)[1]["Mean"] == "76.0" and "has no deviations" in table.remark


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (r"\input{x} 5% a_b & #$", r"\textbackslash{}input\{x\} 5\% a\_b \& \#\$"),
        ("[1]*\n\n^^5c", r"{[}1{]}{*} \textasciicircum{}\textasciicircum{}5c"),
        ("a---b <é>", r"a-{}-{}-b \textless{}é\textgreater{}"),
    ],
)
def test_users_text_stays_text_in_latex(text, written):
    assert escaped(text) == written
    latex = to_latex([Table(["Method", f"#{text}"], [[text, "1"]], text)], "scores").decode()
    assert latex.count(written) == 3


def test_a_table_too_large_for_a_page_is_wrapped_and_loses_no_cell():
    rows = [[f"m{row}", *(f"({row}:{column})" for column in range(23))] for row in range(50)]
    latex = to_latex([Table(["Method", *numbers(map(str, range(23)))], rows)], "scores").decode()
    assert all(latex.count(cell) == 1 for row in rows for cell in row[1:])
    assert max(line.count("&") for line in latex.splitlines()) == 8
    assert latex.count(r"\begin{table*}") == 6
