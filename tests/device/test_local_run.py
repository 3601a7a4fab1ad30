"""The real command, on synthetic images, with a method of the user's own."""

import json
import socket
import time
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cloudletbench
from cloudletbench.manifests import load_manifests
from tests.device.studies import QUICK, manifest
from tests.local.lab import Lab
from tests.monitoring.promtool import promtool

OWN_METHOD = """
from cloudletbench_vision.methods import Method

class Counting(Method):
    follows_statistics = False
    updates = 0

    def update(self, batch):
        self.updates += 1
        return {"count": float(self.updates)}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("device"))
    lab.environment["CLOUDLETBENCH_CACHE"] = str(lab.folder / "cache")
    (lab.folder / "study").mkdir()
    (lab.folder / "study" / "mine.py").write_text(OWN_METHOD)
    methods = [{"name": "bnStatistics"}, {"import": "mine:Counting"}]
    sweep = {"axes": [{"path": "backend.vision.method", "values": methods}]}
    (lab.folder / "study" / "lab.yaml").write_text(manifest({"vision": QUICK}, sweep=sweep))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process, page = lab.start(f"--metrics-port={port}", manifest="study/lab.yaml", report=True), ""
    while process.poll() is None and 'domain="1:haze",experiment="study",metric' not in page:
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            page = reply.read().decode()
        time.sleep(0.5)
    output, notes = process.communicate(timeout=280)
    assert process.returncode == 0, notes
    return SimpleNamespace(out=lab.out, points=json.loads(output)["points"], page=page)


def test_the_methods_share_one_trained_model_and_one_stream(study):
    adapted, idle = study.points

    assert [domain["name"] for domain in adapted["domains"]] == ["dusk", "haze"]
    assert sorted(point["device"]["runs"][0]["model"]["cached"] for point in study.points) == [False, True]
    [contrast] = idle["device"]["contrasts"]
    assert contrast["sameCheckpoint"] and contrast["sameStream"]
    for ours, theirs in zip(adapted["domains"], idle["domains"], strict=True):
        assert ours["metrics"]["accuracy"]["source"] == theirs["metrics"]["accuracy"]["after"]
        assert ours["use"]["cpuSeconds"] > 0 and ours["use"]["peakMemoryBytes"] > 1e8
    assert adapted["device"]["runs"][0]["device"]["kind"] == "cpu"


def test_tensorboard_reads_the_same_figures(study):
    [folder] = study.out.glob("tensorboard/*Counting*")
    board, idle = EventAccumulator(str(folder)).Reload(), study.points[1]

    scores = [domain["metrics"]["accuracy"]["after"] for domain in idle["domains"]]
    assert [event.value for event in board.Scalars("accuracy/after")] == pytest.approx(scores)
    assert [(event.step, event.value) for event in board.Scalars("loss/count")][:2] == [(0, 1), (1, 2)]
    assert {"use-adapt/cpuSeconds", "device/memoryBytes", "model/parameters"} <= set(board.Tags()["scalars"])
    assert b"heldOut" in board.Tensors("method")[0].tensor_proto.string_val[0]


def test_prometheus_sees_even_the_last_domain(study):
    promtool("check", "metrics", stdin=study.page)
    samples = [s for family in text_string_to_metric_families(study.page) for s in family.samples]
    [last] = [s for s in samples if (s.labels.get("domain"), s.labels.get("model")) == ("1:haze", "after")]

    [point] = [point for point in study.points if str(point["runs"][0]["run"]) == last.labels["run"]]
    assert last.value == pytest.approx(point["domains"][1]["metrics"]["accuracy"]["after"])
    assert last.labels["role"] == "device"


def test_load_gives_every_loss_and_the_readings(study):
    results = cloudletbench.load(study.out)

    counts = results.losses.query("name == 'count'")
    assert list(counts["value"]) == list(
        range(1, int(study.points[1]["device"]["adaptation"]["updates"]) + 1)
    )
    assert results.losses.query("name == 'training'")["domain"].isna().sum() > 0
    for _, readings in results.resources.query("measure == 'cpuSeconds'").groupby("run"):
        assert readings["value"].is_monotonic_increasing and readings["time"].is_monotonic_increasing


def test_the_stored_manifests_can_be_run_again(study):
    assert load_manifests([study.out / "manifests.yaml"]).setup(where="local").population is None
