"""Signals and faults of this machine, at moments that a real run would take long to reach."""

import signal
from pathlib import Path

import pytest

from cloudletbench.errors import RunError
from cloudletbench_analysis import outputs
from cloudletbench_cli.local import study
from tests.support import REPOSITORY
from tests.support_cli import invoke


def test_a_signal_before_the_first_run_stops_at_once_and_leaves_no_folder(sweep, monkeypatch):
    monkeypatch.setattr(study, "materialise", lambda spec, cache: signal.raise_signal(signal.SIGHUP))
    sweep.out = Path("new/out")
    with pytest.raises(RunError, match="interrupted, and nothing was written"):
        sweep.run()
    assert not Path("new").exists()


def test_a_signal_while_the_report_is_written_costs_nothing(sweep, monkeypatch):
    monkeypatch.setattr(
        outputs, "write_report", lambda *_: [signal.raise_signal(signal.SIGINT) for _ in "12"]
    )
    assert "Results: " in sweep.run().stderr
    sweep.assert_counted_once()


def test_stored_manifests_run_where_the_first_ones_did(sweep, monkeypatch, tmp_path):
    sweep.run()
    Path("serve").touch(0o755)
    stored = sweep.out / "manifests.yaml"
    stored.write_text(stored.read_text().replace("app: lego", "command: [./serve]"))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for out in ("second", "third"):
        sweep.file, sweep.out = sweep.out / "manifests.yaml", tmp_path / out
        sweep.run()
        assert sweep.record("provenance.json")["manifestFolder"] == str(tmp_path)


def test_a_cache_that_cannot_be_written_is_named_with_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in ("CLOUDLETBENCH_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(RunError, match=r"the cache .*home/\.cache/cloudletbench: .*set CLOUDLETBENCH_CACHE"):
        invoke("run", REPOSITORY / "examples" / "demo.yaml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
