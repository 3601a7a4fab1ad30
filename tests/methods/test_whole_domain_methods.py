"""The step that defines each method that goes through a domain several times."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from cloudletbench_vision.evaluation.adaptation import DomainAdaptation
from cloudletbench_vision.methods.glc import likeliest_count, one_against_all
from cloudletbench_vision.methods.shot import between_two_means, nearest_centroids
from cloudletbench_vision.models.training import seeded
from tests.methods import toy

BLURRED = toy.pictures(64, 4, noise=150)
WITH_STRANGERS = (*toy.KNOWN, 4, 5)


def survey(learner, images):
    learner.survey([toy.batch_of(learner, images)], 1)
    return learner


def blobs(count, each=30):
    """Unit vectors around that many axes, and the axis of each."""
    labels = torch.arange(count).repeat_interleave(each)
    noise = torch.randn(len(labels), 16, generator=torch.Generator().manual_seed(1))
    return functional.normalize(functional.one_hot(labels, 16) + 0.05 * noise, dim=1), labels


@pytest.mark.parametrize("name", ["shot", "glc"])
def test_the_classifier_is_frozen_and_no_source_image_is_read(name):
    learner = toy.learner(name, epochs=2)
    DomainAdaptation(learner, None, 1).held_out(BLURRED)
    moved = toy.changed(learner.method.model)
    assert "body.0.weight" in moved
    assert not moved & {"head.weight", "head.bias"}
    assert not learner.setting.source.reads


@pytest.mark.parametrize("name", ["shot", "tent"])
def test_dropout_is_on_only_for_a_method_that_asks_for_it(name):
    learners = [survey(toy.learner(name), BLURRED) for _ in range(2)]
    one, other = (each.update(toy.batch_of(each, BLURRED), 1.0, seed) for seed, each in enumerate(learners))
    assert (one != other) == (name == "shot")


def test_shot_makes_predictions_sure_and_spreads_them_over_the_classes():
    lopsided = toy.model()
    lopsided.head.bias.data[0] += 3
    learner = survey(toy.learner("shot", source=lopsided, pseudoLabelWeight=0), BLURRED)
    first, last = toy.step(learner, BLURRED), toy.step(learner, BLURRED, times=30)
    assert last["entropy"] < first["entropy"] / 2
    assert last["diversity"] < first["diversity"] - 0.1


@pytest.mark.parametrize("shift", ["partial", "universal"])
def test_shot_does_not_spread_predictions_where_classes_are_missing(shift):
    assert set(toy.step(survey(toy.learner("shot", shift), BLURRED), BLURRED)) == {"entropy", "pseudoLabel"}


def test_shot_learns_its_pseudo_labels():
    learner = survey(toy.learner("shot", pseudoLabelWeight=10), BLURRED)
    learner.method.pseudo_labels = others = (learner.method.pseudo_labels + 1) % toy.CLASSES
    toy.step(learner, BLURRED, times=30)
    assert np.mean(np.equal(learner.predict(list(BLURRED.pixels)), others.numpy())) > 0.9


def test_centroids_overrule_stray_predictions_and_drop_tiny_classes():
    features, labels = blobs(3)
    predicted = labels.clone()
    predicted[:5], predicted[60:80] = 1, 0
    logits = 9.0 * functional.one_hot(predicted)
    assert torch.equal(nearest_centroids(features, logits, 0), labels)
    assert 2 not in nearest_centroids(features, logits, 10)


def test_shot_rejects_the_cluster_of_high_entropy():
    assert between_two_means(torch.tensor([0.1, 1.0, 0.3, 0.2, 1.4])) == pytest.approx((0.2 + 1.2) / 2)
    images = toy.pictures(96, 3, WITH_STRANGERS)
    learner = survey(toy.learner("shot", "openSet"), images)
    rejected = (learner.method.pseudo_labels == toy.CLASSES).numpy()
    assert np.mean(np.array(images.labels)[rejected] == toy.CLASSES) > 0.8
    assert toy.CLASSES in learner.predict(list(images.pixels))


@pytest.mark.parametrize(
    ("name", "critic", "loss"), [("dann", "discriminator", "domain"), ("osbp", "unknown", "boundary")]
)
def test_a_critic_lowers_the_loss_that_the_features_raise(name, critic, loss):
    def second_loss(trade_off, *, critic_learns):
        learner = toy.learner(name, "openSet", tradeOff=trade_off, learningRate=1e-3)
        getattr(learner.method, critic).requires_grad_(critic_learns)
        learner.method.model.head.requires_grad_(False)
        return toy.step(learner, BLURRED, times=2, progress=0.5)[loss]

    neither = second_loss(0, critic_learns=False)
    assert second_loss(0, critic_learns=True) < neither < second_loss(5, critic_learns=False)


def test_danns_features_ignore_the_discriminator_at_first():
    learners = [toy.learner("dann", tradeOff=trade_off) for trade_off in (0, 5)]
    for learner in learners:
        toy.step(learner, BLURRED, progress=0)
    assert torch.equal(*(toy.weights(learner.method.model) for learner in learners))


def test_pada_discounts_the_classes_that_the_target_lacks():
    images = toy.pictures(32, 3, (0, 1))
    pada, dann = survey(toy.learner("pada", "partial"), images), toy.learner("dann", "partial")
    assert pada.method.class_weights.tolist() == pytest.approx([1, 1, 0, 0], abs=0.01)
    weighted, plain = toy.step(pada, images), toy.step(dann, images)
    assert weighted["domain"] < 0.9 * plain["domain"]
    pada.method.class_weights.zero_()
    assert toy.step(pada, images)["source"] == 0


@pytest.mark.parametrize(("bias", "predicted"), [(-20, 0), (20, toy.CLASSES)])
def test_osbp_draws_the_chance_of_unknown_to_the_boundary(bias, predicted):
    learner, images = toy.learner("osbp", "openSet", boundary=0.25, learningRate=1e-9), toy.pictures(32, 3)
    learner.method.unknown.bias.data.fill_(bias)
    slopes = []
    learner.method.unknown.register_full_backward_hook(lambda _, __, out: slopes.append(out[0].sum().item()))
    toy.step(learner, images)
    # The target's comes first. The source wants no unknown at all.
    chance = float(bias > 0)
    assert slopes == pytest.approx([chance - 0.25, chance], abs=1e-3)
    assert learner.predict(list(toy.pictures(4, 5, (0,)).pixels)) == [predicted] * 4


def test_glc_finds_the_number_of_clusters():
    with seeded(1):
        assert [likeliest_count(blobs(count)[0], [2, 3, 6, 12]) for count in (3, 6)] == [3, 6]


def test_glc_gives_a_cluster_that_no_class_claims_every_label():
    features, labels = blobs(4)
    logits = 5.0 * functional.one_hot(labels)[:, :3]
    logits[labels == 3, 0] = 3
    with seeded(1):
        pseudo_labels = one_against_all(features, logits.softmax(1), 4, 0.75)
    assert torch.equal(pseudo_labels[labels < 3], functional.one_hot(labels[labels < 3]).float())
    assert (pseudo_labels[labels == 3] == 1 / 3).all()


def test_glc_rejects_what_it_has_learnt_to_be_unsure_of():
    images = toy.pictures(64, 3)
    learner = survey(toy.learner("glc", "universal", pseudoLabelWeight=5, learningRate=0.01), images)
    labels = torch.tensor(images.labels)
    learner.method.pseudo_labels = functional.one_hot(labels).float()
    learner.method.pseudo_labels[labels == 0] = 1 / toy.CLASSES
    toy.step(learner, images, times=30)
    predicted = learner.method.model.predict(list(images.pixels), reject_below=0.6)
    assert predicted == labels.masked_fill(labels == 0, toy.CLASSES).tolist()


def test_glc_learns_from_neighbours_and_not_from_an_images_own_prediction():
    learner = toy.learner("glc", neighbours=1, pseudoLabelWeight=0)
    learner.method.uses_dropout = learner.method.follows_statistics = False
    survey(learner, BLURRED)
    features, chances = learner.method.features.clone(), learner.method.chances.clone()
    nearest = (features @ features.T).fill_diagonal_(-1).argmax(1)
    expected = -(chances[nearest] * chances.log()).sum(1).mean().item()
    assert toy.step(learner, BLURRED)["local"] == pytest.approx(expected, rel=1e-4)
    assert toy.step(learner, BLURRED, times=10)["local"] < expected
