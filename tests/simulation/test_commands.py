"""The stand-in, `footprint` and `simulate` as a user meets them."""

import csv
import json
import subprocess

import pytest

from cloudletbench.errors import InputError
from cloudletbench.footprint.files import footprint_json
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.traces.stored import write_trace
from cloudletbench_analysis.comparison.compare import compare_folders
from cloudletbench_analysis.report.charts.catalogue import list_charts
from cloudletbench_analysis.report.export import write_tables
from cloudletbench_analysis.sources.source import read_sources
from tests.local.lab import COMMAND, Lab
from tests.simulation.support import blank_trace, footprint_of
from tests.support_cli import invoke

TRACE = blank_trace(frames=15)
STAND_IN = {"app": "footprint", "footprint": {"path": "known.json"}, "warmup": "0s"}


def lab_in(folder, backend, **experiment):
    write_trace(TRACE, folder / "task.trace")
    (folder / "known.json").write_bytes(
        footprint_json(footprint_of(TRACE, light=5, heavy=20, rich=30, shown=8))
    )
    trace = {"recording": {"path": "task.trace"}}
    return Lab(folder).write(trace=trace, population={"users": 1}, backend=backend, **experiment)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_from_a_stand_in_to_a_footprint_to_a_prediction(tmp_path):
    lab = lab_in(tmp_path, STAND_IN)
    live = lab.run(report=True)
    assert (live.summary["standIn"], live.point["standIn"], live.summary["simulated"]) == (True, True, False)
    assert live.summary["answer"].startswith("With a stand-in backend: ")
    assert live.point["users"]["finished"] == 1
    frames = lab.table("frames").query("outcome == 'answered'")
    rich, poor = frames[frames["feedback"] == "positive"], frames[frames["feedback"] == "none"]
    assert rich["backendCpu"].median() == pytest.approx(0.03, rel=0.1)
    assert poor.loc[poor["traceFrame"] > 4, "backendCpu"].median() == pytest.approx(0.005, rel=0.2)
    assert list(rich["replyBytes"]) == pytest.approx([50_000] * 3, abs=30)
    assert poor["replyBytes"].median() == pytest.approx(200, abs=30)
    page = (lab.out / "report.html").read_text()
    assert "A stand-in answered" in page
    assert "Held out" in page
    assert "known.json" not in (lab.out / "manifests.yaml").read_text()

    assert "stand-in" in invoke("footprint", lab.out, "--out", tmp_path / "again.json").output
    costs = {cost.kind: cost for cost in read_footprint(tmp_path / "again.json").steps[0].costs}
    assert costs["feedback"].cpu_ms == pytest.approx(30, rel=0.25)

    lab_in(tmp_path, {"app": "lego"})
    command = [*COMMAND, "simulate", "lab.yaml", "--from", "out", "--out", "sim", "--json", "--link", "5g"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    predicted = tmp_path / "sim"
    assert done.stdout == (predicted / "summary.json").read_text()
    assert "Simulated: " in done.stderr
    assert "DoubtfulCalibration" in done.stderr
    provenance = json.loads((predicted / "provenance.json").read_text())
    assert provenance["simulation"] == {
        "calibratedOn": "lab",
        "whatIf": {"population.link": {"preset": "5g"}},
        "variants": ["faster", "slower"],
    }
    assert "predictions, not measurements" in (predicted / "report.html").read_text()

    sources = read_sources([predicted])
    charts = list_charts(sources)
    assert {chart.mark for chart in charts.values()} == {"Simulated"}
    assert b">Simulated</text>" in charts["components"].render("svg")
    write_tables(sources, tmp_path / "tables")
    with (tmp_path / "tables" / "steps.csv").open() as table:
        assert {row["simulated"] for row in csv.DictReader(table)} == {"true"}
    answer = compare_folders(lab.out, predicted, tolerance=0.1, mixed_shaping=True).answer
    assert "baseline has a stand-in" in answer and "candidate is simulated" in answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cores", "0"], "simulation.cores"),
        (["--speed", "nan"], "simulation.speed"),
        (["--link", "dsl"], "choose from goodWifi"),
        (["--set", "users=3"], "write it like"),
        (["--set", "backend.replica=3"], "no such field"),
        (["--set", "population.users=3"], "the Experiment varies population.users"),
        (["--from", "nowhere"], "does not exist"),
        (["--from", "lab.yaml"], "is not a footprint"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(lab_in(tmp_path, {"app": "lego"}, capacity={"maxUsers": 4}).folder)
    with pytest.raises(InputError, match=message):
        invoke("simulate", "lab.yaml", "--from", "known.json", "--out", "sim", *options)
    assert not (tmp_path / "sim").exists()


def test_validate_reads_a_footprint_here_but_not_for_a_cluster(tmp_path):
    manifest = lab_in(tmp_path, STAND_IN).folder / "lab.yaml"
    assert invoke("validate", manifest).exit_code == 0
    with pytest.raises(InputError, match="give its content as inline"):
        invoke("validate", "--cluster", manifest)
    (tmp_path / "known.json").unlink()
    with pytest.raises(InputError, match=r"footprint\.path: cannot read the footprint"):
        invoke("validate", manifest)


def test_answers_are_not_predicted(tmp_path):
    accuracy = {"label": {"field": "name"}, "against": "reference"}
    arguments = ("--from", tmp_path / "known.json", "--out", tmp_path / "out")
    lab_in(tmp_path, {"command": ["serve"]}, accuracy=accuracy, objective={"minAccuracy": "90%"})
    with pytest.raises(InputError, match="minAccuracy: a simulation cannot predict"):
        invoke("simulate", tmp_path / "lab.yaml", *arguments)
    assert not (tmp_path / "out").exists()
    lab_in(tmp_path, {"command": ["serve"]}, accuracy=accuracy)
    assert "spec.accuracy is left out" in invoke("simulate", tmp_path / "lab.yaml", *arguments).output
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["scoring"], summary["points"][0].get("accuracy")) == (None, None)
    assert [run["run"] for run in summary["points"][0]["runs"]] == [1]
