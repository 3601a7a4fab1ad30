"""No command replaces what is there, or leaves something out, without a word."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cloudletbench.errors import InputError, RunError
from cloudletbench.manifests import load_manifests
from cloudletbench_cli.cluster import run as cluster_run
from cloudletbench_cli.terminal import notes_console
from tests.support import REPOSITORY
from tests.support_cli import invoke

RELEASED = REPOSITORY / "tests" / "formats" / "v1"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "results" / "replay", "results")
    shutil.copy(RELEASED / "traces" / "task.trace", "task.trace")
    Path("taken").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "run results/manifests.yaml --out taken",
        "run results/manifests.yaml --out taken --resume",
        "run results/manifests.yaml --out taken/precious.png",
        "run results/manifests.yaml --out taken --cluster",
        "simulate results/manifests.yaml --from results --out taken",
        "results get mine --out taken",
        "edgedroid export results --out taken",
        "footprint results --out taken/precious.png",
        "report results --out taken/precious.png",
        "trace render --out taken/precious.png",
        "trace import task.trace --out taken/precious.png",
        "trace inspect task.trace --sheet taken/precious.png",
    ],
)
def test_what_is_there_stays(here, command):
    (precious := here / "taken" / "precious.png").write_text("precious")
    with pytest.raises(InputError, match=r"exists|is not a results folder"):
        invoke(*command.split())
    assert list(precious.parent.iterdir()) == [precious] and precious.read_text() == "precious"


def test_a_footprint_replaces_an_empty_file_or_an_earlier_one(here):
    (here / "app.json").touch()
    for _ in range(2):
        assert "app.json (replaced)" in invoke("footprint", "results", "--out", "app.json").output
        assert '"kinds"' in (here / "app.json").read_text()


def test_a_folder_that_cannot_be_made_is_named(here):
    with pytest.raises(RunError, match=r"cannot write task\.trace/out: Not a directory"):
        invoke("run", "results/manifests.yaml", "--out", "task.trace/out")


def test_a_run_on_a_cluster_names_what_it_does_not_apply(here, monkeypatch, capsys):
    def unreachable(kubectl):
        raise RunError("no cluster")

    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(cluster_run, "open_store", unreachable)
    Path("more.yaml").write_text(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n---\n"
        "{apiVersion: cloudletbench.dev/v1alpha1, kind: UserPopulation, metadata: {name: idle}, "
        "spec: {users: 1}}"
    )
    manifests = load_manifests([Path("results/manifests.yaml"), Path("more.yaml")])
    with pytest.raises(RunError, match="no cluster"):
        cluster_run.run_on_cluster(manifests, manifests.experiment(), here, "lab", None, notes_console())
    assert "Not applied: ConfigMap settings, UserPopulation idle." in capsys.readouterr().err


PRESENT = """
import pathlib, signal
from cloudletbench_cli import summary_table
from cloudletbench_cli.outputs import present
summary_table.show_summary = lambda *_: None
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
present(None, pathlib.Path(), json=True)
signal.setitimer(signal.ITIMER_REAL, 0)
"""


def test_signals_do_not_cut_the_printed_summary_short(tmp_path):
    (tmp_path / "summary.json").write_bytes(summary := (b"7" * 99 + b"\n") * 2000)
    command = [sys.executable, "-u", "-c", PRESENT]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        first = process.stdout.read(1)
        time.sleep(0.1)  # The pipe fills.
        assert len(first + process.stdout.read()) == len(summary)
