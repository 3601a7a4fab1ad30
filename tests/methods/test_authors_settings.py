"""The optimisers and constants of each method's released code. docs/reference/methods.md names the files."""

import math

import pytest
import torch
from torch.nn import functional

from cloudletbench.resources.methods import METHODS, Workload
from cloudletbench.resources.vision import MethodChoice
from cloudletbench_vision.methods import batch_statistics, glc
from cloudletbench_vision.methods.learning import entropy, norms
from cloudletbench_vision.methods.sar import before_last_stage
from cloudletbench_vision.models.zoo import resnet18
from cloudletbench_vision.observer import Observer
from tests.methods import toy

CIFAR_10, CIFAR_100 = Workload("classification", 10, 32, 200), Workload("classification", 100, 32, 200)
IMAGENET = Workload("classification", 1000, 224, 64)
SGD = {"optimiser": "sgd", "momentum": 0.9}
ADAM = {"optimiser": "adam", "learningRate": 1e-3, "momentum": 0.9, "weightDecay": 0}
SLOW_SGD = SGD | {"learningRate": 2.5e-4, "weightDecay": 0}
BLURRED = toy.pictures(32, 4, noise=150)


@pytest.mark.parametrize(
    ("name", "workload", "expected"),
    [
        ("tent", CIFAR_10, ADAM),
        ("tent", IMAGENET, SLOW_SGD),
        ("tent", Workload("segmentation", 19, 320, 8), ADAM),
        ("eata", IMAGENET, SLOW_SGD | {"entropyMargin": 0.4, "redundancy": 0.05, "fisherWeight": 2000}),
        ("periodicReset", IMAGENET, SLOW_SGD | {"redundancy": 0.05, "resetEvery": 1000}),
        ("sar", IMAGENET, SLOW_SGD | {"radius": 0.05, "collapseEntropy": 0.2 / math.log(1000)}),
        ("sar", IMAGENET._replace(batch_size=4), {"learningRate": 2.5e-4 / 64 * 4 * 2}),
        ("cotta", CIFAR_10, ADAM | {"restoreProbability": 0.01, "confidence": 0.92, "symmetric": False}),
        ("cotta", CIFAR_100, ADAM | {"restoreProbability": 0.01, "confidence": 0.72}),
        ("cotta", IMAGENET, SGD | {"learningRate": 0.01, "restoreProbability": 0.001, "confidence": 0.1}),
        ("cotta", IMAGENET, {"symmetric": True}),
        ("rotta", IMAGENET, ADAM | {"memorySize": 64, "statisticsRate": 0.05, "teacherMomentum": 0.999}),
        ("deyo", IMAGENET, SLOW_SGD | {"entropyMargin": 0.5, "probabilityDrop": 0.2, "patches": 4}),
        ("deyo", IMAGENET._replace(batch_size=1), {"learningRate": 2.5e-4 / 64 * 2 * 2}),
        ("roid", CIFAR_10, ADAM | {"temperature": 1 / 3, "sourceMomentum": 0.99, "priorCorrection": True}),
        ("roid", IMAGENET._replace(online=False), SLOW_SGD | {"priorCorrection": False}),
        ("shot", CIFAR_10, {"epochs": 30, "backboneFactor": 1, "pseudoLabelWeight": 0.3}),
        ("shot", IMAGENET, {"epochs": 15, "backboneFactor": 0.1, "pseudoLabelWeight": 0.3}),
        ("shot", IMAGENET, SGD | {"learningRate": 0.01, "weightDecay": 1e-3}),
        ("glc", IMAGENET, SGD | {"learningRate": 1e-3, "weightDecay": 1e-3, "backboneFactor": 0.1}),
        ("glc", IMAGENET, {"epochs": 50, "pseudoLabelWeight": 0.3, "unknownEntropy": 0.55, "neighbours": 4}),
        ("pada", IMAGENET, SGD | {"learningRate": 1e-3, "discriminatorRate": 0.01, "weightDecay": 5e-4}),
    ],
)
def test_defaults_are_the_authors(name, workload, expected):
    resolved = MethodChoice(name=name).resolved_parameters(workload=workload)
    close = {key: pytest.approx(v, rel=2e-3) if isinstance(v, float) else v for key, v in expected.items()}
    assert {key: resolved[key] for key in expected} == close


@pytest.mark.parametrize(
    ("given", "workload", "expected"),
    [
        ({"optimiser": "sgd"}, CIFAR_10, ("sgd", 2.5e-4)),
        ({"optimiser": "adam"}, IMAGENET, ("adam", 1e-3)),
        ({"learningRate": 0.5}, IMAGENET, ("sgd", 0.5)),
    ],
)
def test_what_is_given_stays_and_tents_rate_goes_with_its_optimiser(given, workload, expected):
    resolved = MethodChoice(name="tent", parameters=given).resolved_parameters(workload=workload)
    assert (resolved["optimiser"], resolved["learningRate"]) == expected


def test_a_run_records_the_defaults_that_followed_its_workload(evaluate):
    infos = []
    witness = type("Witness", (Observer,), {"method": lambda _, info: infos.append(info)})()
    evaluate(toy.scenario(), toy.vision("sar"), 1, witness)
    assert infos[0].parameters["learningRate"] == 2.5e-4 / 2


@pytest.mark.parametrize(
    "name", [name for name in METHODS if "optimiser" in METHODS[name].parameters.model_fields]
)
@pytest.mark.parametrize(("optimiser", "kind"), [("adam", torch.optim.Adam), ("sgd", torch.optim.SGD)])
def test_every_method_steps_with_the_optimiser_that_it_is_given(monkeypatch, name, optimiser, kind):
    groups = []
    monkeypatch.setattr(glc, "likeliest_count", lambda *_: 4)
    monkeypatch.setattr(kind, "step", lambda self: groups.extend(self.param_groups))
    parameters = {"cotta": {"augmentations": 0}, "rotta": {"updateEvery": 32}}.get(name, {})
    learner = toy.learner(name, optimiser=optimiser, momentum=0.5, weightDecay=0.25, **parameters)
    learner.survey([toy.batch_of(learner, BLURRED)], 1)
    toy.step(learner, BLURRED)
    assert {(g.get("momentum") or g["betas"][0], g["weight_decay"]) for g in groups} == {(0.5, 0.25)}


@pytest.mark.parametrize("name", ["shot", "glc"])
def test_the_backbone_learns_slower_than_the_bottleneck(monkeypatch, name):
    monkeypatch.setattr(glc, "likeliest_count", lambda *_: 4)

    def moves(factor):
        learner = toy.learner(name, backboneFactor=factor, learningRate=1)
        learner.survey([toy.batch_of(learner, BLURRED)], 1)
        toy.step(learner, BLURRED)
        body, source = learner.method.model.body, toy.model().body
        return [toy.weights(body[part]) - toy.weights(source[part]) for part in (slice(11), slice(11, None))]

    (backbone, bottleneck), (slower, same) = moves(1), moves(0.1)
    assert min(backbone.norm(), bottleneck.norm()) > 0.01
    torch.testing.assert_close((slower, same), (0.1 * backbone, bottleneck))


def test_sar_freezes_the_layers_that_its_authors_name():
    def frozen(names):
        return names[before_last_stage(names) :]

    with torch.device("meta"):
        names = [f"body.1.network.{name}" for name in norms(resnet18(2))]
    assert frozen([*names, "body.3"]) == [*(name for name in names if "layer4" in name), "body.3"]
    depths = {1: 3, 2: 4, 3: 6, 4: 3}
    deep = [f"layer{stage}.{b}.bn{n}" for stage, depth in depths.items() for b in range(depth) for n in "123"]
    assert frozen(deep) == deep[-9:]
    transformer = [*(f"blocks.{block}.norm{n}" for block in range(12) for n in "12"), "norm"]
    assert frozen(transformer)[0] == "blocks.9.norm1"


def test_glc_tries_its_authors_numbers_of_clusters_and_rejects_by_entropy(monkeypatch):
    tried = []
    monkeypatch.setattr(glc, "likeliest_count", lambda _, counts: tried.extend(counts) or 4)
    learner = toy.learner("glc", "universal")
    object.__setattr__(learner.setting, "classes", 12)
    learner.survey([toy.batch_of(learner, BLURRED)], 1)
    assert tried == [3, 6, 12, 24, 36]
    object.__setattr__(learner.setting, "classes", toy.CLASSES)
    model = learner.method.model
    unsure = (
        entropy(model(model.inputs(list(BLURRED.pixels))).logits) / math.log(toy.CLASSES) > 0.55
    ).tolist()
    assert 0 < sum(unsure) < len(unsure)
    assert [label == toy.CLASSES for label in learner.predict(list(BLURRED.pixels))] == unsure


def test_shot_labels_a_domain_with_stored_statistics():
    learner, dim = toy.learner("shot"), toy.pictures(32, 3, dim=True)
    learner.survey([toy.batch_of(learner, dim)], 1)
    assert (
        set(learner.method.pseudo_labels.tolist())
        <= set(learner.predict(list(dim.pixels)))
        != set(dim.labels)
    )


def test_cottas_symmetric_loss_is_the_mean_of_both_directions():
    learner = toy.learner("cotta", symmetric=True, augmentations=0)
    student, teacher = learner.method.student, toy.model()
    student.head.bias.data[0] += 2
    with batch_statistics(student), batch_statistics(teacher):
        one, other = (model(model.inputs(list(BLURRED.pixels))).logits for model in (student, teacher))
    both = functional.cross_entropy(one, other.softmax(1)) + functional.cross_entropy(other, one.softmax(1))
    assert toy.step(learner, BLURRED)["consistency"] == pytest.approx(both.item() / 2)
