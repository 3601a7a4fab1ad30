"""An export takes seconds, so the tests share one cache and few models."""

import copy
import io
import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from rich.console import Console
from torch import nn

from cloudletbench.errors import InputError
from cloudletbench.plan.vision_checks import vision_findings
from cloudletbench.resources.methods import METHODS
from cloudletbench.resources.models import ModelSettings
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import DeviceRun
from cloudletbench_analysis.outputs import write_outputs
from cloudletbench_analysis.sources.source import read_sources
from cloudletbench_cli.summary_table import show_summary
from cloudletbench_vision.evaluation import evaluate, prepare
from cloudletbench_vision.methods.statistics import batch_norms, batch_statistics
from cloudletbench_vision.models import quantisation, runtime
from cloudletbench_vision.models.base import Classifier
from cloudletbench_vision.models.source import source_model
from tests.device.studies import made_up, setup_of, write_results
from tests.methods import toy
from tests.models.support import MemoryCache, made, output_of, tiny

CACHE = MemoryCache()
NETS = """
class Net(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True))
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8))
        self.rest = nn.Sequential(nn.Flatten(), nn.Linear(392, 64), nn.BatchNorm1d(64))
        self.head = nn.Linear(64, num_classes)

    def forward(self, inputs):
        maps = self.first(inputs)
        return self.head(self.rest((maps + self.block(maps)).relu()))
"""
OWN_METHODS = """
from cloudletbench_vision.methods import Method

class Follows(Method):
    def update(self, batch):
        self.model(batch.inputs)

class Descends(Method):
    def update(self, batch):
        self.model(batch.inputs).logits.sum().backward()
"""
OPEN = toy.scenario(
    toy.domain(0, "dim", (0, 1, 2, 3, 4)), toy.domain(1, "plain", (0, 1, 2, 3, 5)), shift="openSet"
)


@pytest.fixture
def nets(write_module, tmp_path):
    write_module("nets", NETS)
    write_module("mine", OWN_METHODS)
    return {"cache": CACHE, "folder": tmp_path}


def vision(mode, method="sourceOnly", *, bits=7, **fields):
    compression = {"quantisation": {"mode": mode, "weightBits": bits}}
    return toy.vision(method, model="nets:Net", compression=compression, **fields)


def source(nets, mode, *, keeps=False, **fields):
    return source_model(OPEN, vision(mode, **fields), 1, keeps_batch_norm=keeps, **nets)


def logits(model, images=OPEN.validation.pixels):
    with model.evaluating():
        return model(model.inputs(list(images))).logits


def error(found, wanted):
    return float((found - wanted).norm() / wanted.norm())


@pytest.mark.parametrize(("mode", "bits"), [("static", 7), ("static", 8), ("dynamic", 7), ("dynamic", 8)])
def test_int8_is_near_float_at_a_third_of_the_size(nets, mode, bits):
    whole, small = source(nets, "none"), source(nets, mode, bits=bits)
    # Products that overflowed would be further off.
    assert 1e-4 < error(logits(small.model), logits(whole.model)) < 0.02
    record = small.record
    assert record.cost.size_bytes < record.unquantised.size_bytes / 3 < record.exported.size_bytes / 2.5
    assert record.unquantised.validation == record.exported.validation == whole.record.cost.validation
    assert (record.digest, record.cost.parameters) == (whole.record.digest, whole.record.cost.parameters)
    assert (record.quantisation.mode, record.quantisation.batch_norm_layers) == (mode, 0)
    assert record.quantisation.calibration_images == (128 if mode == "static" else None)


def test_a_dynamic_range_comes_from_the_image_alone(nets):
    model, images = source(nets, "dynamic", keeps=True).model, OPEN.validation.pixels
    beside_white = logits(model, [images[0] // 4, np.full_like(images[0], 255)])
    assert error(beside_white[:1], logits(model, [images[0] // 4])) < 1e-5


def test_dynamic_keeps_small_filters_beside_large_and_dead_ones():
    torch.manual_seed(1)
    body, head = nn.Sequential(nn.Conv2d(3, 3, 9), nn.Flatten()), nn.Linear(3, 2, bias=False)
    with torch.no_grad():
        body[0].weight *= torch.tensor([1000, 1, 0]).view(3, 1, 1, 1)
        head.weight[:, 0] = 0
    whole = Classifier(body, head, 2).eval()
    exporter = quantisation.Exporter(whole, "net", OPEN.validation.pixels[:3], folds=True)
    small = exporter.running(exporter.dynamic(exporter.exported(), 7))
    assert 1e-5 < error(logits(small), logits(whole)) < 0.02


def test_statistics_follow_a_batch_as_they_do_in_torch(nets):
    whole, cut = source(nets, "none").model, source(nets, "float", keeps=True).model
    copied, dim = copy.deepcopy(cut), toy.pictures(16, 3, dim=True).pixels
    still = logits(cut, dim)
    for model in (whole, cut):
        with batch_statistics(model, 0.5):
            logits(model, dim)
    assert len(batch_norms(cut)) == 3
    assert error(logits(cut, dim), logits(whole, dim)) < 1e-3 < 0.1 < error(logits(cut, dim), still)
    assert torch.equal(logits(copied, dim), still)


@pytest.mark.parametrize(
    ("method", "parameters", "protocol"),
    [("bnStatistics", None, "heldOut"), ("bnAlpha", {"alpha": 1}, "online")],
)
def test_statistics_adapt_in_int8_and_are_reset(nets, method, parameters, protocol):
    fields = {"parameters": parameters, "protocol": protocol, "state": "reset"}
    plain, int8 = (evaluate(OPEN, vision(mode, method, **fields), 1, **nets) for mode in ("none", "static"))
    dim, after_reset = (each.metrics["osStar"] for each in int8)
    assert dim.after > dim.source + 0.3
    assert after_reset.before == after_reset.source
    for theirs, ours in zip(plain, int8, strict=True):
        assert ours.unquantised == {name: scores.source for name, scores in theirs.metrics.items()}
        assert not theirs.unquantised


def test_a_backend_runs_onnx_runtime_with_its_threads_and_its_own_threshold(nets, monkeypatch):
    sessions, start = [], runtime._session
    whole = prepare(OPEN, vision("none", "lame"), 1, **nets)
    monkeypatch.setattr(runtime, "_session", lambda model: sessions.append(start(model)) or sessions[-1])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    served = prepare(OPEN, vision("static", "lame"), 1, **nets)
    assert sessions[-1].get_session_options().intra_op_num_threads == 2
    assert served.info.threshold != whole.info.threshold == pytest.approx(served.info.threshold, abs=0.03)
    monkeypatch.setattr(nn.Conv2d, "forward", None)
    images = toy.pictures(16, 4)
    assert np.mean(np.equal(served.predict(list(images.pixels)), images.labels)) > 0.8


def test_own_methods_run_until_they_ask_for_a_gradient(nets):
    def run(name):
        settings = vision("static").model_dump() | {"method": {"import": name, "gradients": False}}
        return evaluate(OPEN, Vision.parse(settings), 1, **nets)[0].metrics["osStar"]

    assert (scores := run("mine:Follows")).after > scores.source + 0.3
    with pytest.raises(InputError, match="asks for gradients"):
        run("mine:Descends")


def test_graphs_are_kept_for_one_release_of_the_runtime(nets, monkeypatch):
    first = source(nets, "static")
    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: 1 / 0)
    again = source(nets, "static")
    assert again.record.cached
    assert torch.equal(logits(again.model), logits(first.model))
    monkeypatch.setattr("cloudletbench_vision.models.source.LIBRARIES", (*quantisation.LIBRARIES, "numpy"))
    with pytest.raises(InputError, match="nets:Net cannot be exported to ONNX: division by zero"):
        source(nets, "static")


def test_a_pruned_detector_is_quantised():
    scenario, cache, pruning = tiny("detection"), MemoryCache(), {"pruning": {}}
    pruned = made(scenario, cache=cache, compression=pruning)
    both = made(scenario, cache=cache, compression=pruning | {"quantisation": {}})
    wanted, found = output_of(pruned.model, scenario), output_of(both.model, scenario)
    assert 0 < error(found.features, wanted.features) < 0.1
    assert found.grid == wanted.grid
    assert error(found.boxes, wanted.boxes) < 0.01
    sizes = [
        each.size_bytes for each in (both.record.uncompressed, both.record.unquantised, both.record.cost)
    ]
    assert sizes[0] > sizes[1] == pruned.record.cost.size_bytes > sizes[2]


def test_without_source_images_it_is_dynamic(write_module, tmp_path):
    layers = "nn.Flatten(), nn.Linear(243, 8), nn.Linear(8, num_classes)"
    write_module("flat", f"def make(num_classes): return nn.Sequential({layers})")
    scenario = replace(OPEN, train=(none := toy.pictures(0, 1)), validation=none)
    settings = ModelSettings.parse({"model": "flat:make", "compression": {"quantisation": {}}})
    record = source_model(scenario, settings, 1, cache=MemoryCache(), folder=tmp_path).record
    assert record.quantisation.mode == "dynamic"
    assert record.cost.size_bytes < record.unquantised.size_bytes


def test_a_graph_that_differs_from_its_model_is_refused():
    class Counts(nn.Module):
        calls = 0

        def forward(self, inputs):
            Counts.calls += 1
            return inputs.flatten(1) * Counts.calls

    model = Classifier(Counts(), nn.Linear(243, 4), 4).eval()
    exporter = quantisation.Exporter(model, "it", list(OPEN.train.pixels[:3]), folds=True)
    with pytest.raises(InputError, match="the graph gives other outputs than the model"):
        exporter.exported()


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"needs onnxruntime: pip install 'cloudletbench\[vision\]'"):
        runtime.onnx_library("onnxruntime")


def findings(quantised=None, *, has_source=True, **fields):
    settings = Vision.parse(
        {"compression": {"quantisation": quantised or {}}, "protocol": "online", **fields}
    )
    found = vision_findings(
        settings, task="classification", shift="closeSet", served=False, has_source=has_source
    )
    return " ".join(message for _, message in found)


def test_validate_allows_only_methods_without_gradients():
    allowed = {name for name in METHODS if not findings(method={"name": name})}
    assert allowed == {"sourceOnly", "bnStatistics", "bnAlpha", "lame"}
    assert "tent needs gradients" in findings(method={"name": "tent"})
    assert not findings({"mode": "none"}, method={"name": "tent"}, device="cuda")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"device": "cuda"}, "not on cuda"),
        ({"method": {"import": "mine:Own"}}, "method.gradients: false"),
        ({"quantised": {"mode": "static"}, "model": "resnet18", "has_source": False}, "or mode: dynamic"),
        ({"quantised": {"calibrationImages": 9}, "model": "resnet18", "has_source": False}, "no sources"),
    ],
)
def test_validate_gives_the_cause(fields, message):
    assert message in findings(**fields)


def test_summary_terminal_and_report_set_it_beside_float(tmp_path):
    def measure(run):
        stored = made_up(run, [0.6, 0.7]).model_dump()
        model, info = stored["model"], {"mode": "static", "batchNormLayers": 0, "onnxRuntime": "1"}
        whole = model["cost"] | {"sizeBytes": 1600, "validation": {"accuracy": 0.92}}
        model |= {"unquantised": whole | {"latencyMs": 3}, "exported": whole | {"latencyMs": 2}}
        model["quantisation"] = info
        for domain, score in zip(stored["domains"], (0.52, 0.56), strict=True):
            domain["unquantised"] = {"accuracy": score}
        return DeviceRun.model_validate(stored)

    write_outputs(write_results(tmp_path, setup_of(), measure))
    point = json.loads((tmp_path / "summary.json").read_text())["points"][0]
    assert [domain["metrics"]["accuracy"]["unquantised"] for domain in point["domains"]] == [0.52, 0.56]
    show_summary(read_sources([tmp_path])[0].summary, Console(file=(shown := io.StringIO()), width=80))
    assert (
        "float, PyTorch 1.6 kB 3 ms 1.00x 92.0 54.0 float, ONNX Runtime 1.6 kB 2 ms 1.50x 92.0 - "
        "int8, ONNX Runtime 0.4 kB 1 ms 3.00x 90.0 50.0"
    ) in " ".join(shown.getvalue().split())
    assert all(cell in (tmp_path / "report.html").read_text() for cell in (">1.50x<", ">3.00x<", ">54.0<"))
