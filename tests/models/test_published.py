"""Published weights from the hub, against their own libraries. `make test-peers` has what they need."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cloudletbench import catalogue
from cloudletbench.errors import InputError
from cloudletbench.resources.domains import Domains
from cloudletbench.resources.methods import METHODS
from cloudletbench.resources.vision import Vision
from cloudletbench_vision.data import build_scenario
from cloudletbench_vision.evaluation import evaluate
from cloudletbench_vision.models.building import build_model
from cloudletbench_vision.models.source import source_model
from tests.models.support import MemoryCache

timm, transformers = pytest.importorskip("timm"), pytest.importorskip("transformers")
pytestmark = pytest.mark.timeout(900)

RESNET, VIT, DETR = "resnet18.tv_in1k", "vit_tiny_patch16_224.augreg_in21k_ft_in1k", "facebook/detr-resnet-50"
SMALL = {"shortest_edge": 160, "longest_edge": 266}
SMALL_DETR = {"model": f"transformers/{DETR}", "modelParameters": {"size": SMALL}, "batchSize": 2}


def scenario_of(task, **fields):
    return build_scenario(Domains.parse({"task": task, **fields}))


def methods_for(task):
    return [name for name, facts in METHODS.items() if task in facts.tasks and name != "sourceOnly"]


def briefly(name):
    fewer = {"cotta": {"augmentations": 2}, "eata": {"fisherSamples": 4}, "rotta": {"updateEvery": 8}}
    method = {"name": name, "parameters": {"epochs": 1, **fewer.get(name, {})}}
    return {"method": method, "protocol": "online" if METHODS[name].online else "heldOut"}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (RESNET, {"model": f"timm/{RESNET}"}),
        (VIT, {"model": f"timm/{VIT}"}),
        ("resnet18.a1_in1k", {"model": "resnet18"}),
        (
            RESNET,
            {
                "model": "resnet18",
                "weights": {"hub": {"repository": f"timm/{RESNET}"}, "dataset": "imagenet"},
            },
        ),
    ],
)
def test_a_classifier_gives_the_logits_that_timm_gives(real_data, name, settings):
    folder = real_data / "vision/imagenet500"
    scenario = scenario_of("classification", targets=[{"dataset": "imagenet", "path": str(folder)}])
    source = source_model(scenario, Vision.parse(settings), 1, cache=MemoryCache())
    images = [Image.open(file).convert("RGB") for file in sorted((folder / "images").iterdir())[::40]]
    network = timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config({}, model=network))
    with torch.no_grad():
        theirs = network(torch.stack(list(map(transform, images))))
        ours = source.model(source.model.inputs(list(map(np.array, images)))).logits
    columns = list(map(catalogue.entry("imagenet").classes.index, source.scenario.classes))
    assert sorted(columns) == list(range(1000))
    torch.testing.assert_close(ours, theirs[:, columns], atol=1e-3, rtol=0)


def test_torchvisions_crop_is_ours(real_data):
    from torchvision.models import ResNet50_Weights

    target = {"dataset": "imagenet", "path": str(folder := real_data / "vision/imagenet500")}
    scenario = scenario_of("classification", targets=[target])
    settings = Vision.parse({"model": "torchvision/resnet50", "weights": {"random": {}}})
    model, theirs = build_model(scenario, settings, Path()).model, ResNet50_Weights.DEFAULT.transforms()
    for file in sorted((folder / "images").iterdir())[::25]:
        image = Image.open(file).convert("RGB")
        torch.testing.assert_close(model.body[0](model.inputs([np.array(image)]))[0], theirs(image))


@pytest.mark.parametrize("name", methods_for("classification"))
def test_a_vision_transformer_adapts_by_every_method_that_needs_no_batch_norm(real_data, name):
    folder = str(real_data / "vision/imagenet500")
    source = {"dataset": "pacs", "path": str(real_data / "vision/pacs"), "domains": ["photo"]}
    target = {"name": "t", "dataset": "imagenet", "path": folder, "corruption": {"name": "fog"}}
    settings = {"model": f"timm/{VIT}", "batchSize": 8, **briefly(name)}
    domains = {"targets": [target], "samples": 16, "testSamples": 16}
    if METHODS[name].needs_source:
        source |= {"classes": ["dog", "guitar", "house"]}
        domains |= {"sources": [source], "sourceSamples": 16, "shift": "openSet", "resize": "model"}
        domains["targets"] = [source | {"domains": ["cartoon"], "classes": None}]
        settings["training"] = {"epochs": 1, "batchSize": 8}

    def run():
        return evaluate(
            scenario_of("classification", **domains), Vision.parse(settings), 1, cache=MemoryCache()
        )[0]

    if name in ("bnStatistics", "bnAlpha"):
        with pytest.raises(InputError, match="no BatchNorm"):
            run()
    else:
        result = run()
        assert result.adaptation.updates == 2
        assert result.metrics["accuracy"].after > 0.2


@pytest.fixture
def coco(real_data):
    folder = real_data / "vision/coco"
    return folder, {"dataset": "coco", "path": str(folder)}


def test_detr_scores_what_transformers_and_pycocotools_give(coco):
    folder, target = coco
    truth = COCO(next(folder.rglob("instances*.json")))
    processor = transformers.AutoImageProcessor.from_pretrained(DETR, size=SMALL)
    network, found = transformers.DetrForObjectDetection.from_pretrained(DETR).eval(), []
    for number, facts in truth.imgs.items():
        image = Image.open(next(folder.rglob(facts["file_name"]))).convert("RGB")
        with torch.no_grad():
            output = network(**processor(images=image, return_tensors="pt"))
        (own,) = processor.post_process_object_detection(output, 0, [image.size[::-1]])
        own["boxes"][:, 2:] -= own["boxes"][:, :2]
        rows = zip(*(own[part].tolist() for part in ("labels", "boxes", "scores")), strict=True)
        found += [{"image_id": number, "category_id": c, "bbox": box, "score": s} for c, box, s in rows]
    direct = COCOeval(truth, truth.loadRes(json.loads(json.dumps(found))), "bbox")
    direct.evaluate(), direct.accumulate(), direct.summarize()
    vision = Vision.parse(SMALL_DETR | {"protocol": "online"})
    (ours,) = evaluate(scenario_of("detection", targets=[target]), vision, 1, cache=MemoryCache())
    assert ours.test_samples == len(truth.imgs)
    assert direct.stats[0] > 0.05
    assert ours.metrics["mAP"].source == pytest.approx(direct.stats[0], abs=1e-3)


@pytest.mark.parametrize("name", methods_for("detection"))
def test_detr_adapts_by_every_method_for_detection(coco, name):
    _, target = coco
    domains = {"targets": [target | {"corruption": {"name": "contrast", "severity": 1}}], "samples": 4}
    settings = SMALL_DETR | briefly(name)
    if METHODS[name].needs_source:
        domains |= {"sources": [target], "resize": "model", "sourceSamples": 4}
        settings["training"] = {"epochs": 0}
    scenario, vision = scenario_of("detection", **domains), Vision.parse(settings)
    if name in ("bnStatistics", "bnAlpha"):
        with pytest.raises(InputError, match="only frozen ones"):
            evaluate(scenario, vision, 1, cache=MemoryCache())
        return
    (result,) = evaluate(scenario, vision, 1, cache=MemoryCache())
    assert result.adaptation.updates == 2
    assert result.metrics["mAP"].after > result.metrics["mAP"].source / 2 > 0


def test_detr_gains_nothing_where_it_learns_nothing(coco):
    method = {"name": "tent", "parameters": {"learningRate": 1e-12}}
    vision = Vision.parse(SMALL_DETR | {"protocol": "online", "method": method})
    (result,) = evaluate(
        scenario_of("detection", targets=[coco[1]], samples=4), vision, 1, cache=MemoryCache()
    )
    assert result.metrics["mAP"].after == pytest.approx(result.metrics["mAP"].source, abs=1e-6)


def test_detr_learns_other_classes(real_data):
    bccd, losses = {"name": "bccd", "path": str(real_data / "vision/bccd")}, []
    size = {"width": 128, "height": 96}
    scenario = scenario_of("detection", sources=[bccd], targets=[bccd], imageSize=size, sourceSamples=4)
    training = {"epochs": 20, "augment": False}
    settings = Vision.parse({"model": f"transformers/{DETR}", "training": training})
    source = source_model(
        scenario, settings, 1, cache=MemoryCache(), on_loss=lambda *step: losses.append(step[2])
    )
    assert source.model.head.out_features == 4
    assert np.mean(losses[-3:]) < 0.95 * np.mean(losses[:3])


def test_another_architecture_is_refused_by_name(coco):
    scenario = scenario_of("detection", targets=[coco[1]])
    with pytest.raises(InputError, match="is a resnet, and of transformers' models only DETR"):
        build_model(scenario, Vision.parse({"model": "transformers/microsoft/resnet-50"}), Path())
