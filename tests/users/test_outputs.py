import json

from typer.testing import CliRunner

from cloudletbench_cli.main import app
from tests.analysis.test_outputs import shown
from tests.users.stage import Site, study

STREAM = {"model": {"stream": {"deadline": "100ms"}}}


def test_streams_are_told_by_their_deadline_and_delivered_rate(tmp_path):
    summary = study(tmp_path, STREAM, Site(0.15)).finish()
    text = shown(summary)
    assert "Streams 0.0 of 10 fps delivered in time." in text and " 150.0 150.0 100 100% 0% missed " in text
    report = (tmp_path / "report.html").read_text()
    assert "p95 of the planned frames" in report and "100 ms of capture" in report
    assert 'id="streams"' in report and 'id="people"' not in report


def test_compare_sees_deadlines_that_are_newly_missed(tmp_path):
    for name, delay in (("before", 0.099), ("after", 0.101)):
        results = study(tmp_path / name, STREAM, Site(delay))
        results.files.put("summary.json", results.summary().to_json())
    result = CliRunner().invoke(app, ["compare", str(tmp_path / "before"), str(tmp_path / "after"), "--json"])
    differences = json.loads(result.stdout)["points"][0]["differences"]
    assert result.exit_code == 3
    assert [each["figure"] for each in differences if each["verdict"] == "worse"] == [
        "missed",
        "unserved",
        "objectiveMet",
    ]
