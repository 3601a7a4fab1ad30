"""They use no network: published weights are stood in for by files made here."""

import sys
from pathlib import Path

import pytest
import torch

from cloudletbench.errors import InputError
from cloudletbench.resources.models import ModelSettings
from cloudletbench_vision.models.building import build_model
from cloudletbench_vision.models.networks import IMAGENET, Normalise
from cloudletbench_vision.models.zoo import resnet18
from tests.models.support import BRIEF, made, output_of, tiny

RANDOM = {"random": {}}


@pytest.fixture
def torchvision():
    return pytest.importorskip("torchvision")


@pytest.fixture
def timm():
    return pytest.importorskip("timm")


@pytest.fixture
def publish(torchvision, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (folder := tmp_path / "hub/checkpoints").mkdir(parents=True)

    def publish(name, content):
        torch.save(
            content, folder / torchvision.models.get_model_weights(name).DEFAULT.url.rpartition("/")[2]
        )

    return publish


def built(task, **settings):
    return build_model(tiny(task), ModelSettings.parse(settings), Path()).model


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_without_the_extra_the_remedy_is_named(monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"pip install 'cloudletbench\[zoo\]'"):
        built("classification", model=f"{library}/resnet18")


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ("timm/test_resnet", "classification"),
        ("timm/test_vit", "segmentation"),
        ("timm/test_efficientnet", "detection"),
        ("timm/test_convnext", "action"),
        ("torchvision/mobilenet_v3_small", "detection"),
        ("torchvision/lraspp_mobilenet_v3_large", "segmentation"),
        ("torchvision/ssdlite320_mobilenet_v3_large", "detection"),
        ("torchvision/mc3_18", "action"),
    ],
)
def test_zoo_models_train_and_are_pruned(timm, model, task):
    record = made(
        tiny(task), model=model, weights=RANDOM, compression={"pruning": {"fineTune": BRIEF}}
    ).record
    assert record.cost.operations < 0.75 * record.uncompressed.operations


def test_the_built_in_resnet18_computes_what_timms_does(timm):
    theirs, ours, inputs = (
        timm.create_model("resnet18", zero_init_last=False),
        resnet18(1000),
        torch.rand(2, 3, 40, 40),
    )
    ours.load_state_dict(theirs.state_dict())
    assert torch.allclose(ours(inputs), theirs(inputs), atol=1e-5)


def test_published_weights_classify_as_in_torchvision(torchvision, publish):
    scenario, theirs = tiny(), torchvision.models.shufflenet_v2_x0_5().eval()
    publish("shufflenet_v2_x0_5", theirs.state_dict())
    classes = [f"other{n}" for n in range(994)] + list(scenario.classes)
    ours = built("classification", model="torchvision/shufflenet_v2_x0_5", weights={"classes": classes})
    inputs = Normalise(*IMAGENET)(ours.inputs([scenario.train.image(0), scenario.train.image(1)]))
    assert torch.allclose(output_of(ours, scenario).logits, theirs(inputs)[:, 994:], atol=1e-6)


def test_a_published_segmenter_gets_a_last_layer_for_the_source(torchvision, publish):
    theirs = torchvision.models.get_model("lraspp_mobilenet_v3_large", weights_backbone=None)
    publish("lraspp_mobilenet_v3_large", theirs.state_dict())
    network = built("segmentation", model="torchvision/lraspp_mobilenet_v3_large").body[1].network
    assert torch.equal(network.classifier.cbr[0].weight, theirs.classifier.cbr[0].weight)
    assert network.classifier.low_classifier.out_channels == 7


def test_code_in_published_weights_never_runs(publish, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    publish("shufflenet_v2_x0_5", Touches())
    with pytest.raises(InputError, match="UnpicklingError"):
        built("classification", model="torchvision/shufflenet_v2_x0_5")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["retinanet_resnet50_fpn", "fcos_resnet50_fpn", "ssdlite320_mobilenet_v3_large"]
)
def test_detectors_lose_and_predict_as_in_torchvision(torchvision, name):
    torch.manual_seed(0)
    scenario = tiny("detection")
    sizes = {} if "ssd" in name else {"min_size": 96, "max_size": 96}
    model = built("detection", model=f"torchvision/{name}", weights=RANDOM, modelParameters=sizes).train()
    network = model.body.network
    for parameter in network.head.classification_head.parameters():
        parameter.data.normal_(std=0.02 if sizes else 0.3)
    images, labels = zip(*scenario.train.samples[:2], strict=True)
    inputs = model.inputs(images)
    targets = [
        {"boxes": torch.tensor(each.corners), "labels": torch.tensor(each.classes + 1)} for each in labels
    ]
    loss = sum(network(list(inputs), targets).values()).item()
    assert model.loss(model(inputs), labels).item() == pytest.approx(loss, rel=1e-4)
    for layer in (network, network.transform):
        layer.training = False  # The statistics stay the batch's, which keeps random weights in range.
    with torch.no_grad():
        ours, theirs = model.predictions(model(inputs))[1], network(list(inputs))[1]
    best = ((theirs["labels"] > 0) & (torchvision.ops.box_area(theirs["boxes"]) > 0)).nonzero()[0, 0]
    assert ours.classes[0] + 1 == theirs["labels"][best]
    assert ours.scores[0] == pytest.approx(theirs["scores"][best].item(), abs=1e-5)
    assert ours.corners[0] == pytest.approx(theirs["boxes"][best].numpy(), abs=0.01)


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        ("timm/resnet81", "action", "no model timm/resnet81; the nearest are resnet18"),
        ("timm/resnet18.nonsense", "action", "no model timm/resnet18.nonsense"),
        ("torchvision/swin_t", "segmentation", "cannot be a backbone for segmentation: .* channels last"),
        ("torchvision/r3d_18", "detection", "is a model for action, not for detection"),
        ("torchvision/fasterrcnn_mobilenet_v3_large_fpn", "detection", "has two stages"),
    ],
)
def test_a_model_that_cannot_serve_is_explained(timm, model, task, message):
    with pytest.raises(InputError, match=message):
        built(task, model=model, weights=RANDOM)
