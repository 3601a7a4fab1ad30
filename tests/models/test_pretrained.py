"""Models that come trained, on TraceSets without source images."""

import io
import json

import numpy as np
import pytest
import torch
from PIL import Image
from prometheus_client import CollectorRegistry
from pydantic import ValidationError
from safetensors.torch import save_file

from cloudletbench import catalogue
from cloudletbench.errors import InputError
from cloudletbench.resources.base import API_VERSION
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.methods import METHODS
from cloudletbench.resources.traceset import TraceSetSpec
from cloudletbench.resources.vision import Vision
from cloudletbench.traces.domains import open_domains
from cloudletbench_vision.cropping import centre_crop
from cloudletbench_vision.data import build_scenario, ingesting, load_scenario, materialise
from cloudletbench_vision.data.corruptions import corrupt
from cloudletbench_vision.evaluation import evaluate, prepare
from cloudletbench_vision.models.base import Preprocessing
from cloudletbench_vision.models.source import source_model
from cloudletbench_vision.models.training import moved
from cloudletbench_vision.scenario import Boxes
from cloudletbench_vision.served.application import VisionApplication
from tests.domains import sets
from tests.manifests.command import Command
from tests.models.support import MemoryCache

COLOURS = {"red": (200, 0, 0), "green": (0, 200, 0), "blue": (0, 0, 200)}
NETWORK = """
def make(num_classes):
    layers = nn.BatchNorm2d(3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, num_classes)
    return nn.Sequential(*layers)
"""


def colour_folders(folder, shown, each=4):
    """`shown` has the colour of each class's images, whose sizes all differ."""
    for name, colour in shown.items():
        for number in range(each):
            sets.write(folder / name / f"{name}{number}.png", np.full((12 + number, 20, 3), colour, np.uint8))
    return {"name": folder.name, "path": str(folder)}


def without_source(*targets, task="classification", **fields):
    return {"task": task, "targets": list(targets), **fields}


@pytest.fixture
def colour_model(tmp_path, write_module):
    """Its outputs are for blue, red and green, and each is that colour's mean."""
    write_module("colours", NETWORK)
    state = {f"0.{name}": tensor for name, tensor in torch.nn.BatchNorm2d(3).state_dict().items()}
    save_file(state | {"3.weight": 9 * torch.eye(3)[[2, 0, 1]], "3.bias": torch.zeros(3)}, tmp_path / "w")
    return {"model": "colours:make", "weights": {"path": "w", "classes": ["Blue", "red", "green"]}}


@pytest.fixture
def results(tmp_path, colour_model):
    def run(domains, **vision):
        scenario = build_scenario(Domains.parse(domains))
        settings = Vision.parse({**colour_model, "protocol": "online", **vision})
        return evaluate(scenario, settings, 1, cache=MemoryCache(), folder=tmp_path)

    return run


def test_a_model_keeps_the_classes_that_no_target_has_unless_the_source_is_named(tmp_path, results):
    # What is called green looks more blue than green.
    target = colour_folders(tmp_path / "t", {"red": COLOURS["red"], "green": (0, 100, 200)})
    named = {"sourceClasses": list(COLOURS)}
    accuracy = [
        results(without_source(target, **fields))[0].metrics["accuracy"].source
        for fields in ({}, named | {"shift": "partial"}, named)
    ]
    assert accuracy == [0.5, 0.5, 1.0]


def test_targets_need_not_have_the_same_classes(tmp_path, results):
    whole = colour_folders(tmp_path / "t", COLOURS)
    targets = [whole | {"name": name, "classes": [name]} for name in COLOURS]
    found = results(without_source(*targets))
    assert [(each.test_samples, each.metrics["accuracy"].source) for each in found] == [(4, 1.0)] * 3


def test_forgetting_of_the_source_is_null_with_a_reason(tmp_path, results):
    (result,) = results(without_source(colour_folders(tmp_path / "t", COLOURS)), method={"name": "tent"})
    assert result.adaptation.updates == 1
    assert result.metrics["accuracy"].forgetting is None
    assert result.unavailable["metrics.accuracy.forgetting"] == "the TraceSet has no source images"


def test_unknown_classes_are_rejected_below_the_given_confidence(tmp_path, results):
    target = colour_folders(tmp_path / "t", COLOURS | {"grey": (90, 90, 90)})
    domains = without_source(target, sourceClasses=list(COLOURS), shift="openSet")
    assert results(domains, rejectBelow="50%")[0].metrics["hScore"].source == 1
    assert results(domains, rejectBelow="20%")[0].metrics["unk"].source == 0
    with pytest.raises(InputError, match="give rejectBelow"):
        results(domains)


@pytest.mark.parametrize("name", [name for name, facts in METHODS.items() if "closeSet" in facts.shifts])
def test_only_methods_that_read_the_source_ask_for_it(tmp_path, results, name):
    domains = without_source(colour_folders(tmp_path / "t", COLOURS, each=8))
    method = {"name": name, "parameters": {"updateEvery": 8} if name == "rotta" else {"epochs": 1}}
    settings = {"method": method, "protocol": "online" if METHODS[name].online else "heldOut"}
    if name in ("eata", "dann", "pada"):
        with pytest.raises(InputError, match=f"{name} learns from source images too"):
            results(domains, **settings)
    else:
        assert results(domains, **settings)[0].metrics["accuracy"].source == 1


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["red", "mauve"], "weights.classes lacks the classes mauve: rename"),
        (["0", "1"], "name the data set's numbers, with dataset"),
    ],
)
def test_a_class_that_the_model_lacks_is_refused(tmp_path, results, classes, message):
    with pytest.raises(InputError, match=message):
        results(without_source(colour_folders(tmp_path / "t", dict.fromkeys(classes, (1, 2, 3)))))


def test_a_data_sets_classes_go_by_their_other_names_too(tmp_path, write_module):
    write_module("colours", NETWORK)
    state = {f"0.{name}": tensor for name, tensor in torch.nn.BatchNorm2d(3).state_dict().items()}
    bias = torch.arange(1000.0)
    save_file(state | {"3.weight": torch.zeros(1000, 3), "3.bias": bias}, tmp_path / "w")
    target = colour_folders(tmp_path / "t", {"n01443537": (1, 2, 3), "n01484850": (1, 2, 3)})
    settings = Vision.parse({"model": "colours:make", "weights": {"path": "w", "dataset": "imagenet"}})
    cache = MemoryCache()
    source = source_model(
        build_scenario(Domains.parse(without_source(target))), settings, 1, cache=cache, folder=tmp_path
    )
    assert source.model.head.bias[:4].tolist() == [1, 2, 0, 3]
    assert source.scenario.classes[2:] == [
        name for i, name in enumerate(catalogue.entry("imagenet").classes) if i not in (1, 2)
    ]
    assert (source.record.classes, source.record.training_seconds, cache) == (1000, 0, {})


@pytest.mark.parametrize("in_place", [False, True])
def test_images_keep_their_sizes_in_the_file(tmp_path, monkeypatch, in_place):
    monkeypatch.setattr(ingesting, "IN_PLACE_BYTES", 0 if in_place else 2**30)
    domains = without_source(colour_folders(tmp_path / "t", COLOURS | {"grey": (9, 9, 9)}))
    path, info = materialise(TraceSetSpec.parse({"domains": domains}), cache=tmp_path / "cache")
    stored, direct = load_scenario(path), build_scenario(Domains.parse(domains))
    assert (info.domains.in_place, stored.own_sizes, stored.targets_only) == (in_place, True, True)
    assert (len(stored.train), len(stored.validation)) == (0, 0)
    ours, theirs = (each.domains[0].stream for each in (stored, direct))
    assert {ours.image(i).shape for i in range(16)} == {(12 + number, 20, 3) for number in range(4)}
    for index, frame in enumerate(open_domains(path).steps[0]):
        assert np.array_equal(ours.image(index), theirs.image(index))
        assert Image.open(io.BytesIO(frame)).size == ours.image(index).shape[1::-1]


def test_a_photograph_is_cropped_before_it_is_corrupted_and_not_again(tmp_path):
    random = np.random.default_rng(0)
    photographs = [
        random.integers(256, size=(*size, 3), dtype=np.uint8) for size in [(300, 400)] * 3 + [(20, 30)]
    ]
    for number, photograph in enumerate(photographs):
        sets.write(tmp_path / f"t/c{number}/{number}.png", photograph)
    target = {"name": "t", "path": str(tmp_path / "t"), "corruption": {"name": "contrast", "severity": 5}}
    (domain,) = build_scenario(Domains.parse(without_source(target))).domains
    assert (domain.corruption.definition, len(domain.stream), len(domain.test)) == ("ImageNet-C", 4, 2)
    for index in range(4):
        image = domain.stream.image(index)
        assert np.array_equal(
            image, corrupt(centre_crop(photographs[domain.stream.label(index)]), "contrast", 5, 0)
        )
        assert centre_crop(image) is image


def test_the_centre_crop_keeps_the_middle_seven_eighths():
    image = np.zeros((512, 1024, 3), np.uint8)
    image[30:482, 286:738] = 255
    assert centre_crop(image).shape == (224, 224, 3)
    assert centre_crop(image).min() == 255
    image[:, :292] = 0
    assert centre_crop(image)[:, 0].max() == 0


def test_boxes_move_with_an_image_of_another_size():
    class Detector:
        preprocessing = Preprocessing(None, "", label_size=(50, 400))

    image = np.zeros((200, 100, 3), np.uint8)
    image[80:120, 40:60] = 255
    label = Boxes(np.array([[160, 20, 240, 30]], np.float32), np.array([0]))
    image, label = moved(image, label, np.random.default_rng(3), Detector())
    rows, columns = np.nonzero(image[..., 0] > 128)
    seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert label.corners[0] * [0.25, 4, 0.25, 4] == pytest.approx(seen, abs=1)


def test_a_served_model_answers_with_a_class_that_no_target_has(tmp_path, colour_model):
    scenario = build_scenario(
        Domains.parse(without_source(colour_folders(tmp_path / "t", COLOURS) | {"classes": ["red"]}))
    )
    adapter = prepare(scenario, Vision.parse(colour_model), 1, cache=MemoryCache(), folder=tmp_path)
    application = VisionApplication(adapter.scenario, adapter, CollectorRegistry())
    application.warm_up(0.01, max_batch=2)
    frames = [
        sets.png(np.full((9 + i, 31, 3), colour, np.uint8)) for i, colour in enumerate(COLOURS.values())
    ]
    assert [each.text for each in application.answer(frames)] == ["red", "green", "Blue"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shift": "partial"}, "needs a source"),
        ({"sourceSamples": 5}, "sourceSamples needs sources"),
        ({"sourceClasses": ["a"], "sourceDataset": "pacs"}, "at most one of"),
        ({"resize": "model", "imageSize": {"width": 8, "height": 8}}, "leave imageSize out"),
        ({"resize": "model", "task": "action"}, "not for action"),
    ],
)
def test_what_cannot_be_built_without_a_source_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        Domains.parse(without_source({"name": "t", "path": "t"}) | fields)


@pytest.mark.parametrize(
    ("vision", "message"),
    [
        ({}, "smallCnn would have to be trained"),
        ({"model": "resnet18", "weights": {"random": {}}}, "resnet18 would have to be trained"),
        ({"model": "resnet18", "training": {"epochs": 2}}, "training needs source images"),
        ({"model": "resnet18", "compression": {"pruning": {}}}, "a pruned model is fine-tuned"),
        ({"model": "resnet18", "method": {"name": "eata"}}, "eata learns from source images too"),
        (
            {"model": "resnet18", "method": {"name": "tent"}, "search": {}},
            "a search runs on corrupted source",
        ),
        ({"model": "resnet18", "rejectBelow": "50%"}, "no class is unknown"),
        ({"model": "resnet18", "method": {"name": "tent"}}, None),
    ],
)
def test_validate_names_what_needs_source_images(tmp_path, monkeypatch, capsys, vision, message):
    path = sets.manifest(tmp_path / "m.yaml", without_source(colour_folders(tmp_path / "t", COLOURS)))
    spec = {"traceSet": "mine", "backend": {"app": "vision", "vision": vision}}
    experiment = {"apiVersion": API_VERSION, "kind": "Experiment", "metadata": {"name": "e"}, "spec": spec}
    path.write_text(f"{path.read_text()}\n---\n{json.dumps(experiment)}")
    done = Command(tmp_path, monkeypatch, capsys)("validate", "m.yaml")
    assert done.status == (2 if message else 0), done
    assert (message or "") in " ".join((done.out + done.err).split())


def test_trace_inspect_shows_targets_alone(tmp_path, monkeypatch, capsys):
    sets.manifest(tmp_path / "m.yaml", without_source(colour_folders(tmp_path / "t", COLOURS)))
    done = Command(tmp_path, monkeypatch, capsys)("trace", "inspect", "m.yaml", "--sheet", "sheet.png")
    assert "each at its own size" in done.out and "the model must be pretrained" in done.out
    assert {tuple(pixel) for pixel in np.array(Image.open(tmp_path / "sheet.png"))[80]} >= set(
        COLOURS.values()
    )
