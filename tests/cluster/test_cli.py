"""The commands, for a user who may edit one namespace and nothing else."""

import json
import signal
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from cloudletbench import run
from tests.cluster.manifests import SHORT_TASK, experiment, lego_server, own_backend, population, trace_set
from tests.cluster.support import cloudletbench, eventually

pytestmark = pytest.mark.cluster


@pytest.fixture
def as_editor(kubectl, namespace, tmp_path, monkeypatch):
    """Runs the command with a kubeconfig whose context `lab` is that user's."""
    kubectl("create", "rolebinding", "ada", "--clusterrole=edit", "--user=ada")
    config = json.loads(kubectl("config", "view", "--minify", "--flatten", "--output=json").stdout)
    config["users"][0]["user"]["as"] = "ada"
    config["contexts"][0] = {
        "name": "lab",
        "context": {**config["contexts"][0]["context"], "namespace": namespace},
    }
    config["current-context"] = ""
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))

    def start(*arguments):
        command = ["env", f"KUBECONFIG={tmp_path / 'kubeconfig'}", sys.executable, "-m", "cloudletbench_cli"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*command, *map(str, arguments), "--context=lab"], text=True, **pipes)

    return start


def ended(process, *statuses):
    output, notes = process.communicate(timeout=280)
    assert process.returncode in statuses, notes
    assert "Traceback" not in notes
    return output, notes


def test_an_editor_runs_detaches_reattaches_downloads_and_deletes(
    as_editor, kubectl, tmp_path, monkeypatch, capsys
):
    render = ("--task", SHORT_TASK["task"], "--step-duration", SHORT_TASK["stepDuration"])
    cloudletbench("trace", "render", *render, "--out", tmp_path / "short.trace")
    (tmp_path / "link.txt").write_text("1\n" * 8)
    (tmp_path / "drive.csv").write_text("time,throughput\n0,40\n2,20\n")
    link = {
        "uplink": {"trace": {"path": "link.txt"}},
        "downlink": {"trace": {"path": "drive.csv", "unit": "Mbit"}},
    }
    study = tmp_path / "study.yaml"

    def write_study(users):
        documents = [
            trace_set(recording={"path": "short.trace"}),
            population(users=users, link=link),
            # Long enough for the kubelet to refresh its counters.
            experiment("mine", own_backend(lego_server(7000)), duration="30s", shaping="model"),
        ]
        study.write_text(yaml.safe_dump_all(documents))

    write_study(users=1)
    out = tmp_path / "out"
    first = as_editor("run", study, "--cluster", "--out", out)
    seen = next((line for line in first.stderr if line.startswith("experiment.")), None)
    assert seen == "experiment.cloudletbench.dev/mine created\n"
    eventually(lambda: kubectl.status("experiment/mine").get("current"), timeout=120)
    first.send_signal(signal.SIGINT)
    assert "the same command reattaches" in ended(first, 130)[1]
    uid = kubectl.get("experiment/mine")["metadata"]["uid"]

    write_study(users=2)
    notes = ended(as_editor("run", study, "--cluster", "--out", out), 2)[1]
    assert "UserPopulation few: spec.users" in notes
    assert kubectl.get("userpopulation/few")["spec"]["users"] == 1

    write_study(users=1)
    with monkeypatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        results = run(study, out=out, cluster=True, context="lab")
    summary = json.loads((results.folder / "summary.json").read_text())
    assert (summary["phase"], "Reattached" in capsys.readouterr().err) == ("Complete", True)
    assert summary["points"][0]["feedbackRich"]["count"] > 0
    assert json.loads((out / "provenance.json").read_text())["uid"] == uid
    kept = sorted(file.read_text() for file in out.glob("link-traces/*"))
    assert kept == [(tmp_path / name).read_text() for name in ("link.txt", "drive.csv")]
    readings = pd.concat(map(pd.read_parquet, out.glob("runs/*/*/resources-*.parquet")))
    peaks = readings.groupby("measure")["value"].max()
    assert all(peaks[measure] > 0 for measure in ("cpuSeconds", "receivedBytes", "sentBytes"))
    assert 20e6 < peaks["memoryBytes"] < 2e9

    kubectl("delete", "experiment", "mine")
    ended(as_editor("results", "get", "mine", "--out", tmp_path / "again"), 0)
    assert contents(tmp_path / "again") == contents(out)
    assert "edit or admin role" in ended(as_editor("results", "list", "-n", "default"), 1)[1]
    assert "add --yes" in ended(as_editor("results", "delete", "mine"), 2)[1]
    ended(as_editor("results", "delete", "mine", "--yes"), 0)
    assert "has no results" in ended(as_editor("results", "list"), 0)[1]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
