import hashlib
import io
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import huggingface_hub
import pytest
import safetensors.torch
import torch
from pydantic import ValidationError
from torch import nn

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.models import ModelSettings
from cloudletbench_vision.models.building import build_model
from cloudletbench_vision.models.weights import read_weights
from cloudletbench_vision.models.zoo import resnet18
from tests.models.support import BRIEF, TASKS, MemoryCache, made, output_of, tiny

AS_IT_IS = {"epochs": 0}
CLASSIFIER = """
def make(num_classes, hidden=8):
    layers = nn.Conv2d(3, hidden, 3), nn.BatchNorm2d(hidden), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(hidden, num_classes))
"""
ANY_TASK = """
def make(task, classes):
    count = len(classes)
    if task == "action":
        return nn.Sequential(nn.Conv3d(3, 8, 3), nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(8, count))
    last = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.LogSoftmax(1)] if task == "classification" else []
    return nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, count, 1), *last)
"""
WHOLE_MODEL = """
from cloudletbench_vision.models import Model, Output
class Mine(Model):
    def __init__(self, classes, height, width):
        super().__init__()
        self.head = nn.Linear(3 * height * width, len(classes))
    def forward(self, inputs):
        return Output(self.head(inputs.flatten(1)), inputs.flatten(1), len(inputs), inputs.shape[-2:])
    def loss(self, output, labels):
        return nn.functional.cross_entropy(output.logits, torch.tensor(labels))
    def predictions(self, output, reject_below=0.0):
        return output.logits.argmax(1).tolist()
"""


def network_of(classes, hidden=8):
    scope = {"nn": nn}
    exec(CLASSIFIER, scope)
    return scope["make"](classes, hidden).eval()


def saved(content, **options):
    torch.save(content, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.fixture
def load(write_module, tmp_path):
    """Makes the classifier with the weights that a file holds."""
    write_module("own", CLASSIFIER)

    def load(content, classes=None, **settings):
        (tmp_path / "my weights.bin").write_bytes(content)
        weights = {"path": "my weights.bin", "classes": classes}
        training = AS_IT_IS if classes else BRIEF
        return made(tiny(), model="own:make", folder=tmp_path, weights=weights, training=training, **settings)

    return load


@pytest.mark.parametrize("task", TASKS)
def test_a_plain_module_serves_each_task_and_can_be_pruned(task, write_module, tmp_path):
    write_module("own", ANY_TASK)
    scenario, pruning = tiny(task), {"pruning": {"fineTune": BRIEF}}
    source = made(scenario, model="own:make", folder=tmp_path, compression=pruning)
    assert source.record.cost.parameters < 0.6 * source.record.uncompressed.parameters
    assert output_of(source.model, scenario).logits.shape[1] == len(scenario.classes) + (task == "detection")


def test_a_subclass_of_model_is_taken_as_it_is(write_module, tmp_path):
    write_module("own", WHOLE_MODEL)
    assert made(tiny(), model="own:Mine", folder=tmp_path).record.cost.operations == 3 * 32 * 32 * 6
    with pytest.raises(InputError, match=r"only a plain torch\.nn\.Module can be pruned"):
        made(tiny(), model="own:Mine", folder=tmp_path, compression={"pruning": {}})


def test_the_classes_of_weights_are_matched_by_name(load):
    scenario, network = tiny(), network_of(7)
    names = ["zebra", *(name.upper() for name in reversed(scenario.classes))]
    model = load(saved(network.state_dict()), names).model
    theirs = network(model.inputs([scenario.train.image(0), scenario.train.image(1)]))
    assert torch.allclose(output_of(model, scenario).logits, theirs[:, 1:].flip(1), atol=1e-6)
    with pytest.raises(InputError, match=f"weights.classes lacks the classes {scenario.classes[0]}"):
        load(saved(network.state_dict()), [*names[:-1], "yak"])
    with pytest.raises(InputError, match=r"differ in 4.weight \(\[7, 8\], not \[6, 8\]\)"):
        load(saved(network.state_dict()), names[1:])


def test_a_built_in_detector_keeps_its_background_when_classes_are_picked(tmp_path):
    scenario, cache = tiny("detection"), MemoryCache()
    first = made(scenario, cache=cache).model
    (tmp_path / "kept").write_bytes(*cache.values())
    weights = {"path": "kept", "classes": list(scenario.classes)[::-1]}
    second = made(scenario, folder=tmp_path, weights=weights, training=AS_IT_IS).model
    expected = output_of(first, scenario).logits[:, [5, 4, 3, 2, 1, 0, 6]]
    assert torch.allclose(output_of(second, scenario).logits, expected, atol=1e-6)


def prefixed(state, prefix):
    return {prefix + name: tensor for name, tensor in state.items()}


@pytest.mark.parametrize(
    "save",
    [
        safetensors.torch.save,
        partial(saved, _use_new_zipfile_serialization=False),
        lambda state: saved({"epoch": 3, "state_dict": prefixed(state, "model."), "optimizer": {"lr": 0.1}}),
        lambda state: saved({"model_state_dict": prefixed(state, "module._orig_mod.")}),
        lambda state: saved(
            {name: tensor.double() for name, tensor in state.items() if "batches" not in name}
        ),
    ],
)
def test_weights_are_read_as_people_save_them(load, save):
    state, classes = network_of(6).state_dict(), list(tiny().classes)
    assert load(save(state), classes).record.digest == load(saved(state), classes).record.digest


def test_other_weights_in_the_same_file_are_not_served_from_the_cache(load):
    cache = MemoryCache()
    assert not any(load(saved(network_of(1000).state_dict()), cache=cache).record.cached for _ in range(2))


def test_code_in_a_pickle_never_runs(load, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for content in (Touches(), network_of(6)):
        with pytest.raises(InputError, match="holds code or Python objects, which are never loaded"):
            load(saved(content))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda _: b"", "is damaged, or is neither"),
        (lambda _: b"<!DOCTYPE html>", "is damaged, or is neither"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda state: saved(state)[:-50], "is damaged"),
        (lambda state: safetensors.torch.save(state)[:-5], "damaged or incomplete"),
        (lambda _: saved([1, 2]), "holds no state dict"),
        (lambda state: saved(state | {"0.bias": torch.full([8], torch.nan)}), "not numbers, in 0.bias"),
        (lambda state: saved(state | {"extra": torch.ones(1)}), "they also have extra"),
        (lambda state: saved(dict(list(state.items())[1:])), "they lack 0.weight"),
        (lambda _: saved(network_of(6, hidden=4).state_dict()), "differ in 0.weight"),
    ],
)
def test_weights_that_do_not_fit_are_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content(network_of(6).state_dict()))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("", "has no make"),
        ("make = 3", "must be a function or a class"),
        ("def make(): return 3", "must return a torch.nn.Module"),
        ("def make(depth): pass", "missing a required argument: 'depth'"),
        ("def make(): return 1 / 0", r"ZeroDivisionError: division by zero \(.*own.py, line 3\)"),
        ("def make(): return nn.Linear(5, 6)", r"on inputs of \[3, 32, 32\]: RuntimeError"),
        ("make = lambda: nn.Sequential(nn.Flatten(), nn.LazyLinear(9))", r"\[2, 9\], and .* needs \[2, 6\]"),
        ("make = lambda: nn.Sequential(nn.Flatten(), nn.LazyLinear(6), nn.Softmax(1))", "must give logits"),
    ],
)
def test_a_faulty_factory_is_explained(write_module, tmp_path, code, message):
    write_module("own", code)
    with pytest.raises(InputError, match=message):
        made(tiny(), model="own:make", folder=tmp_path)


def test_weights_are_downloaded_once_and_checked(write_module, tmp_path, monkeypatch):
    write_module("own", CLASSIFIER)
    monkeypatch.setenv("CLOUDLETBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "weights").write_bytes(content := saved(network_of(6, hidden=4).state_dict()))
    make = partial(made, tiny(), model="own:make", modelParameters={"hidden": 4}, folder=tmp_path)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/weights"
        weights = {"url": url, "sha256": hashlib.sha256(content).hexdigest()}
        first = make(weights=weights)
        with pytest.raises(InputError, match="the manifest expects"):
            make(weights=weights | {"sha256": "0" * 64})
        server.shutdown()
    assert make(weights=weights).record.digest == first.record.digest


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """Stands in for the hub, with ResNet-18 weights that are all 0.01."""
    path, asked = tmp_path_factory.getbasetemp() / "resnet18.safetensors", []
    if not path.exists():
        state = {name: torch.full_like(tensor, 0.01) for name, tensor in resnet18(1000).state_dict().items()}
        safetensors.torch.save_file(state, path)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *names, revision: asked.append(names) or path
    )
    return asked


@pytest.mark.parametrize("task", TASKS)
def test_resnet18_starts_from_the_hubs_weights_in_each_task(hub, task):
    built = build_model(tiny(task), ModelSettings(model="resnet18"), Path())
    assert (hub, built.pretrained) == ([("timm/resnet18.a1_in1k", "model.safetensors")], True)
    loaded = sum(each.numel() for each in built.model.parameters() if (each == 0.01).all())
    assert loaded == 11_689_512 - 513_000


def test_an_unreachable_hub_and_a_missing_file_are_explained(monkeypatch, tmp_path):
    def offline(*_, revision):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(RunError, match=r"cannot download model\.safetensors of timm/.* as weights\.path"):
        made(tiny(), model="resnet18")
    with pytest.raises(InputError, match=r"cannot read the weights .*absent: No such file"):
        read_weights(tmp_path / "absent")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "resnet50"}, "should match pattern"),
        ({"modelParameters": {"a": 1}}, "smallCnn takes no modelParameters"),
        (
            {"model": "resnet18", "weights": {"path": "w"}, "training": AS_IT_IS},
            "give weights with their classes",
        ),
        ({"model": "a:b", "weights": {"path": "w"}, "training": AS_IT_IS}, "give weights with their classes"),
        ({"weights": {"classes": ["a"]}}, "smallCnn has no published weights"),
        ({"weights": {"path": "w", "classes": [7]}}, "quote it"),
        ({"weights": {"url": "https://example.com/w"}}, "url needs sha256"),
        ({"compression": {"pruning": {"ratio": "100%"}}}, "at most 95%"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        ModelSettings.parse(settings)
