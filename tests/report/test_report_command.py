import csv
import io
import json
import shutil
from xml.etree import ElementTree

import pytest

from cloudletbench_analysis.report.tables import TABLES, table_rows, to_csv
from tests.analysis.folders import Results, lose, play
from tests.report.studies import HOSTILE, Page, study, with_points


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def silent(tmp_path):
    users = [play(0), play(1)]
    for frames, _ in users:
        lose(frames, slice(None))
    return Results(tmp_path / "silent", shaping="netem", objective={"profile": "face"}).add_run(users).folder


def test_several_experiments_merge_and_their_differences_are_said(command, tmp_path, search, silent):
    out, tables = tmp_path / "both.html", tmp_path / "tables"
    done = command("report", search, silent, "--out", out, "--tables", tables)
    assert done.status == 0
    assert "differ in shaping" in done.err and "differ in objective" in done.err and "trace" not in done.err
    page = Page(out)
    assert "These experiments differ in shaping, objective" in page.text
    assert {search.name, "silent", "flawless bound, 370 and 600 ms"} <= set(page.drawn)
    first, *_, last = rows_of(tables / "points.csv")
    assert (first["experiment"], first["population.users"], first["valid"]) == (search.name, "1", "true")
    assert float(first["feedbackRich.rttMs.p50"]) == pytest.approx(160, rel=0.05)
    assert (last["shaping"], last["feedbackRich.rttMs.p50"], last["frames.answered"]) == ("netem", "", "0")


@pytest.mark.parametrize("file_format", ["svg", "pdf"])
def test_figures_become_files(command, tmp_path, silent, file_format):
    figures = tmp_path / "figures"
    assert command("report", silent, "--figures", figures, "--format", file_format).status == 0
    assert (silent / "report.html").exists()
    names = {f"{name}.{file_format}" for name in ("round-trips", "components", "timeline")}
    assert {path.name for path in figures.iterdir()} == {*names, "captions.txt"}
    for content in ((figures / name).read_bytes() for name in names):
        if file_format == "svg":
            assert ElementTree.fromstring(content).tag.endswith("svg")
        else:
            assert content.startswith(b"%PDF") and b"/FontFile2" in content and b"/Type3" not in content


def test_every_table_has_even_rows_and_runs_add_up(source):
    for name in TABLES:
        assert len({tuple(row) for row in table_rows(name, [source])}) <= 1
    runs = list(table_rows("runs", [source]))
    assert len(runs) == 8 and sum(not run["valid"] for run in runs) == 1
    assert sum(run["frames.sent"] for run in runs) == sum(
        point.frames.sent for point in source.summary.points
    )


@pytest.mark.parametrize("text", [HOSTILE, "+1", "-2+3", "@SUM(A1)", "\tx", " =1", "\n=1"])
def test_text_is_never_a_formula(source, text):
    changed = with_points(source, [{"parameters": {"backend.image": text, "backend.priority": -5}}])
    (row,) = csv.DictReader(io.StringIO(to_csv(table_rows("points", [changed])).decode()))
    assert (row["backend.image"], row["backend.priority"]) == (f"'{text}", "-5")


def test_bad_input_is_explained_and_nothing_is_overwritten(command, tmp_path):
    good = study(tmp_path / "good")
    newer, damaged = (shutil.copytree(good, tmp_path / name) for name in ("newer", "damaged"))
    (newer / "provenance.json").write_text(json.dumps({"formatVersion": 2, "all": "new"}))
    (damaged / "provenance.json").write_text("{")
    manifests = (good / "manifests.yaml").read_bytes()
    for arguments, message in [
        ([tmp_path / "nowhere"], "does not exist"),
        ([good / "manifests.yaml"], "is not a folder"),
        ([tmp_path], f"not a results folder: it has no provenance.json; did you mean {damaged}?"),
        ([newer], "format version 2, and this release reads up to 1; upgrade"),
        ([damaged], "provenance.json is damaged"),
        ([good, good], "is given twice"),
        ([good, "--format", "pdf"], "--format needs --figures"),
        ([good, "--out", tmp_path], "--out takes a file"),
        ([good, "--out", good / "manifests.yaml"], "is not an HTML file"),
        ([good, "--tables", good / "manifests.yaml"], "--tables takes a folder"),
    ]:
        done = command("report", *arguments)
        assert done.status == 2 and message in done.err
    assert (good / "manifests.yaml").read_bytes() == manifests
