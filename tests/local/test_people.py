"""Every kind of user in one live run, against the real application."""

import shutil
import sys

import pytest

import cloudletbench
from cloudletbench.errors import InputError
from tests.support import REPOSITORY
from tests.users.stage import constant_timing


def test_a_mixed_population_errs_streams_and_brings_its_own_model(command):
    shutil.copy(REPOSITORY / "tests" / "users" / "models.py", command.folder / "my_models.py")
    careless = {"timing": constant_timing(0.3), "mistakes": {"probability": "100%"}}
    groups = [
        {"name": "careless", "model": {"human": careless}, "sampling": {"ideal": {}}},
        {"name": "own", "model": {"custom": {"import": "my_models:Dawdler"}}, "sampling": {"ideal": {}}},
        {"name": "stream", "model": {"stream": {}}, "camera": {"resolution": "160x90"}},
    ]
    trace = {"rendered": {"task": "tower", "mistakes": 1, "fps": 5, "stepDuration": "1s"}}
    backend = {"app": "lego", "warmup": "0s"}
    result = command.write(trace=trace, population={"users": 3, "groups": groups}, backend=backend).run(
        report=True
    )

    careless, own, stream = result.point["groups"]
    assert (careless["tasks"]["mistakes"], careless["users"]["finished"], own["users"]["finished"]) == (
        3,
        1,
        1,
    )
    assert stream["stream"]["plannedFps"] == 5 and stream["stream"]["skipped"] == 0
    loaded = cloudletbench.load(command.out)
    steps, sizes = loaded.steps, loaded.frames.query("outcome == 'answered'").groupby("group").requestBytes
    assert steps[steps.group == "careless"].feedback.tolist() == ["negative", "positive"] * 3
    assert sizes.max()["stream"] < sizes.min()["own"] / 4
    report = (command.out / "report.html").read_text()
    assert "Time-to-feedback (ms)" in report and "Delivered fps" in report


def test_a_model_that_cannot_be_imported_is_bad_input(command):
    result = command.write(population={"model": {"custom": {"import": "absent:Model"}}}).run()
    assert result.status == 2 and "absent:Model: there is no module absent" in result.stderr
    assert not command.out.exists()


def test_a_models_credentials_reach_it_and_no_file_of_the_results(lab, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (lab.folder / "keyed.py").write_text(
        "from my_models import Dawdler\n"
        "class Keyed(Dawdler):\n"
        "    def __init__(self, user, api_key):\n"
        "        assert api_key == 'hunter2'\n"
        "        super().__init__(user)\n"
    )
    shutil.copy(REPOSITORY / "tests" / "users" / "models.py", lab.folder / "my_models.py")

    def run_with(key):
        custom = {"import": "keyed:Keyed", "parameters": {"api_key": key}}
        return lab.write(population={"model": {"custom": custom}}, step_frames=10).run()

    with pytest.raises(InputError, match="put the value back"):
        run_with("REDACTED")
    assert run_with("hunter2").point["users"]["finished"] > 0
    assert [file for file in lab.out.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()] == []
    assert "api_key: REDACTED" in (lab.out / "manifests.yaml").read_text()
