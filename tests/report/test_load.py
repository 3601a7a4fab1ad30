import shutil
import subprocess
import sys

import numpy as np
import pytest

import cloudletbench
from cloudletbench.errors import InputError
from cloudletbench_analysis.summary.summarise import summarise
from tests.analysis.folders import Results
from tests.report.studies import study


def test_importing_the_package_imports_no_library():
    code = "import sys, cloudletbench; assert 'load' in dir(cloudletbench); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "numpy", "pydantic", "cloudletbench_analysis.loading"} & set(loaded)
    assert {"Results", "load"} <= set(cloudletbench.__all__)
    assert not hasattr(cloudletbench, "lode")


def test_the_frames_give_the_summarys_figures(papers):
    results = cloudletbench.load(str(papers))
    frames = results.frames.query("counted and inWindow and rich")
    means = frames.groupby("point")["rttMs"].mean()
    assert np.allclose(means, results.points["feedbackRich.rttMs.mean"], atol=0.001)
    assert frames.groupby("point").size().tolist() == [
        p["feedbackRich"]["count"] for p in results.summary["points"]
    ]
    assert len(frames) < results.frames["rich"].sum()
    # The backends' clocks are decades ahead.
    assert np.allclose(frames["uplinkMs"], 0.2 * frames["rttMs"], atol=0.01)
    weak = frames[frames["pointName"] == "weak"]
    assert set(weak["population.users"]) == {4} and set(weak["population.groups.wifi.link.loss"]) == {"3%"}
    assert set(zip(weak["group"], weak["pool"], strict=True)) == {("wifi", "near"), ("lte", "far")}
    assert frames.loc[~frames["valid"], "run"].nunique() == 1


def test_tasks_and_resources(papers):
    results = cloudletbench.load(papers)
    assert results.tasks.groupby("point").size().tolist() == results.points["tasks.started"].tolist()
    memory = results.resources.query("measure == 'memoryBytes' and inWindow")
    assert set(memory["value"]) == {2**27} and set(memory["pool"]) == {"near", "far"}
    assert results.points["emulator.throttledShare"].dtype == float


def test_only_completed_attempts_by_default(tmp_path):
    Results(tmp_path).add_run(outcome="disturbed", reason="Evicted", message="drained").add_run()
    assert set(cloudletbench.load(tmp_path).frames["attempt"]) == {2}
    frames = cloudletbench.load(tmp_path, all_attempts=True).frames
    kinds = frames[["attempt", "attemptOutcome", "counted"]].drop_duplicates().to_numpy().tolist()
    assert kinds == [[1, "disturbed", False], [2, "completed", True]]


def test_no_runs_give_empty_frames_with_their_columns(tmp_path):
    results = cloudletbench.load(Results(tmp_path).folder)
    assert results.frames.query("counted and inWindow")["rttMs"].empty
    assert results.tasks.empty and results.resources.empty and results.points.empty


def test_missing_samples_are_never_passed_over_silently(tmp_path):
    with pytest.raises(InputError, match="not a results folder"):
        cloudletbench.load(tmp_path)
    (tmp_path / "summary.json").write_bytes(summarise(study(tmp_path)).summary.to_json())
    next(tmp_path.rglob("frames-00001.parquet")).write_bytes(b"PAR1")
    with pytest.warns(UserWarning, match="frames-00001.parquet"):
        assert not cloudletbench.load(tmp_path).frames["valid"].any()
    shutil.rmtree(tmp_path / "runs")
    results = cloudletbench.load(tmp_path)
    assert len(results.points) == 1
    with pytest.raises(InputError, match="without its samples"):
        _ = results.frames
