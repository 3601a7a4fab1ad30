import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from cloudletbench.resources.methods import Workload
from cloudletbench_vision.evaluation.adaptation import DomainAdaptation
from cloudletbench_vision.methods import entropy_split
from cloudletbench_vision.methods.entropy_split import adapt_early_statistics, neighbour_mean, split_weights
from cloudletbench_vision.models.base import Classifier
from cloudletbench_vision.models.training import Recipe, seeded, train
from tests.methods import toy

UNIVERSAL = (0, 1, 2, 5)
"""Class 3 is missing, and 5 is unknown."""


def adapted(shift, images, source=None, **parameters):
    learner = toy.learner("entropySplit", shift, source, **parameters)
    DomainAdaptation(learner, None, 1).held_out(images)
    return learner


def moved_statistics(model):
    source = dict(toy.model().named_buffers())
    means = ((name, own) for name, own in model.named_buffers() if name.endswith("running_mean"))
    return [name for name, own in means if not torch.equal(own, source[name])]


def layer_norm_model():
    with seeded(1):
        body = nn.Sequential(nn.Flatten(), nn.Linear(3 * toy.SIDE**2, 32), nn.LayerNorm(32), nn.GELU())
        model = Classifier(body, nn.Linear(32, toy.CLASSES), toy.CLASSES)
    train(model, toy.pictures(128, 1), Recipe(10, 32, 0.01, False), 1, None)
    return model


@pytest.mark.parametrize(
    ("dim", "source"), [(False, toy.model), (True, toy.model), (False, layer_norm_model)]
)
def test_it_learns_to_reject_unknown_classes_and_keeps_the_known(dim, source):
    adapt, test = (toy.pictures(96, seed, UNIVERSAL, dim=dim) for seed in (3, 4))
    assert toy.accuracy(toy.learner("entropySplit", "universal", source()), test) <= 0.75
    learner = adapted("universal", adapt, model := source())
    # Augmentation costs the dim patterns a tenth of their images.
    assert toy.accuracy(learner, test) > (0.85 if dim else 0.9)
    assert torch.equal(learner.method.model.head.weight, model.head.weight)
    assert not torch.equal(toy.weights(learner.method.model), toy.weights(model))
    assert not learner.setting.source.reads


@pytest.mark.parametrize("shift", ["closeSet", "partial"])
def test_without_unknown_classes_nothing_is_rejected_or_made_unsure(shift):
    learner = adapted(shift, images := toy.pictures(64, 3, noise=150), epochs=2)
    assert (learner.method.pseudo_labels.amax(1) == 1).all() and (learner.method.weights > 0).all()
    assert toy.CLASSES not in learner.predict(list(images.pixels))


@pytest.mark.parametrize(("dim", "moved"), [(False, []), (True, ["body.1.running_mean"])])
def test_statistics_follow_a_change_of_style_and_not_one_of_classes(dim, moved):
    model = toy.model().eval()
    adapt_early_statistics(model, model.inputs(list(toy.pictures(64, 3, (0, 1, 2), dim=dim).pixels)))
    assert moved_statistics(model) == moved
    assert not any(layer.training for layer in model.modules())


def test_a_pretrained_backbone_learns_slowly():
    def factor(**model):
        vision = toy.vision("entropySplit", **model)
        workload = Workload("classification", 10, 32, 64, pretrained=vision.is_pretrained)
        return vision.method.resolved_parameters(workload=workload)["backboneFactor"]

    assert factor() == factor(model="resnet18", weights={"random": {}}) == 1
    assert factor(model="resnet18") == factor(weights={"path": "net.pt"}) == 0.01


def test_a_further_domain_gets_statistics_and_labels_of_its_own():
    learner = adapted("closeSet", toy.pictures(64, 3), epochs=1)
    DomainAdaptation(learner, None, 2).held_out(dim := toy.pictures(40, 4, dim=True))
    assert toy.accuracy(learner, dim) > 0.9


def test_neighbours_outvote_a_mistake_however_many_rows_are_taken_at_once(monkeypatch):
    labels = torch.arange(2).repeat_interleave(5)
    features = functional.one_hot(labels, 8) + 0.01 * torch.tensor(np.random.default_rng(1).random((10, 8)))
    chances = functional.one_hot(labels).float()
    chances[0] = chances[0].flip(0)
    means = neighbour_mean(features, chances, 4)
    assert means[:, 0].tolist() == pytest.approx([0.7 * 0.8] + [0.7 * 0.8 + 0.3] * 4 + [0] * 5)
    monkeypatch.setattr(entropy_split, "_ROWS_AT_ONCE", 3)
    assert torch.equal(neighbour_mean(features, chances, 4), means)


def test_only_images_clear_of_both_splits_are_learnt_from():
    known, unknown = split_weights(torch.linspace(0, 2, 101))
    assert (known[0], unknown[-1]) == (1, 1)
    assert (known.diff() <= 0).all() and (unknown.diff() >= 0).all()
    assert known[49] > 0 and (known + unknown)[52:62].sum() == 0 and unknown[68] > 0


def test_images_that_are_all_alike_give_no_split_and_no_error():
    assert [each.tolist() for each in split_weights(torch.full((3,), 0.7))] == [[0] * 3] * 2
    one = toy.pictures(1, 3)
    twice = toy.Pictures(one.pixels.repeat(2, 0), one.labels * 2)
    assert toy.weights(adapted("universal", twice, epochs=2).method.model).isfinite().all()
