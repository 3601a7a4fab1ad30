"""What each released format version stored still opens whole."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import cloudletbench
from cloudletbench.manifests.loader import read_footprint
from cloudletbench.results.runs import Verdict
from cloudletbench.traces.stored import open_trace
from cloudletbench_analysis.summary.summarise import summarise
from tests.support_cli import invoke

HERE = Path(__file__).parent
SENTENCES = {"answer", "message", "remedy", "notes"}
"""Keys whose wording may improve."""


def each(pattern):
    paths = sorted(HERE.glob(pattern))
    assert paths
    return pytest.mark.parametrize("stored", paths, ids=lambda path: str(path.relative_to(HERE)))


def differences(then, now, path=""):
    """Keys may be added, but none may go or change its value."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key not in now:
                yield f"{path}.{key} is gone"
            elif key not in SENTENCES:
                yield from differences(value, now[key], f"{path}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif now != (pytest.approx(then, rel=1e-4) if isinstance(then, float) else then):
        yield f"{path} was {then!r}, and is {now!r}"


def changes(file, record):
    return list(differences(json.loads(file.read_text()), json.loads(record.model_dump_json(by_alias=True))))


def succeeds(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output


@pytest.fixture
def copy(stored, tmp_path):
    """Reading a results folder leaves a cache in it."""
    return shutil.copytree(stored, tmp_path / stored.name)


@each("v*/results/*")
def test_samples_give_the_summary_that_they_gave(copy):
    assert changes(copy / "summary.json", summarise(copy).summary) == []


@each("v*/results/*")
def test_a_report_can_be_made(copy):
    succeeds("report", copy)
    assert json.loads((copy / "summary.json").read_text())["experiment"] in (copy / "report.html").read_text()


@each("v*/results/*")
def test_manifests_are_still_valid(stored):
    succeeds("validate", stored / "manifests.yaml")


@each("v*/results/*")
def test_every_frame_is_loaded(copy):
    rows = sum(pq.read_metadata(chunk).num_rows for chunk in copy.rglob("frames-*.parquet"))
    assert len(cloudletbench.load(copy).frames) == rows


@each("v*/results/*/footprint.json")
def test_a_footprint_reads_the_same(stored):
    assert changes(stored, read_footprint(stored)) == []


@each("v*/traces/*.trace")
def test_a_trace_has_the_digest_and_the_shape_that_it_had(stored):
    assert changes(stored.with_suffix(".json"), open_trace(stored).info()) == []


def test_a_changed_or_missing_figure_is_noticed():
    then = {"points": [{"p95": 1.0, "count": 2}], "answer": "old"}
    now = {"points": [{"p95": 1.1, "added": 0}], "answer": "new"}
    assert list(differences(then, now)) == [".points[0].p95 was 1.0, and is 1.1", ".points[0].count is gone"]


@each("v*/results/*/runs/*/*/verdict.json")
def test_a_verdict_reads_the_same(stored):
    assert changes(stored, Verdict.from_json(stored.read_bytes())) == []
