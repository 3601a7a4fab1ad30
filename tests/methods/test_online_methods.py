"""The step that defines each method that learns batch by batch."""

import copy
import math

import pytest
import torch
from torch import nn

from cloudletbench.errors import InputError
from cloudletbench.resources.methods import by_class_count
from cloudletbench_vision.methods import batch_statistics
from cloudletbench_vision.methods.cotta import augmented
from cloudletbench_vision.methods.learning import entropy
from cloudletbench_vision.models.base import Classifier
from tests.methods import toy

DIM = toy.pictures(32, 3, dim=True)
BLURRED = toy.pictures(32, 4, noise=150)
NORMS = {f"body.{layer}.{part}" for layer in (1, 6, 9, 12) for part in ("weight", "bias")}


def entropies(model, images):
    with batch_statistics(model):
        return entropy(model(model.inputs(list(images.pixels))).logits)


def test_source_only_keeps_weights_and_statistics():
    learner = toy.learner("sourceOnly")
    with learner.unchanged():
        toy.step(learner, DIM)
    assert toy.accuracy(learner, DIM) < 0.6


def test_bn_statistics_become_the_targets_and_no_weight_moves():
    learner = toy.learner("bnStatistics")
    toy.step(learner, DIM)
    model = learner.method.model
    means = model.body[0](model.inputs(list(DIM.pixels))).mean((0, 2, 3))
    torch.testing.assert_close(model.body[1].running_mean, means)
    assert not toy.changed(model)
    assert toy.accuracy(learner, toy.pictures(32, 5, dim=True)) > 0.9


def test_tent_lowers_entropy_by_normalisation_alone_and_without_dropout():
    learner, before = toy.learner("tent", learningRate=0.01), entropies(toy.model(), BLURRED).mean().item()
    assert toy.step(learner, BLURRED)["entropy"] == pytest.approx(before)
    assert toy.step(learner, BLURRED, times=20)["entropy"] < 0.8 * before
    assert toy.changed(learner.method.model) == NORMS


@pytest.mark.parametrize("name", ["eata", "periodicReset", "sar"])
def test_the_entropy_margin_follows_the_class_count(name):
    values = entropies(toy.model(), BLURRED)
    reliable = (values < 0.4 * math.log(toy.CLASSES)).float().mean().item()
    assert 0.1 < reliable < 0.9
    parameters = {"radius": 0} if name == "sar" else {}
    assert toy.step(toy.learner(name, **parameters), BLURRED)["kept"] == pytest.approx(reliable)


@pytest.mark.parametrize("name", ["eata", "periodicReset", "sar"])
def test_a_batch_with_nothing_reliable_moves_no_weight(name):
    learner = toy.learner(name, entropyMargin=1e-6)
    assert toy.step(learner, BLURRED) == {"kept": 0}
    assert not toy.changed(learner.method.model)


def test_constants_meet_their_published_values():
    assert by_class_count(10, at_10=0.4, at_1000=0.05) == pytest.approx(0.4)
    assert by_class_count(1000, at_10=0.4, at_1000=0.05) == pytest.approx(0.05)
    # A sure prediction has this cosine with an even mean. Below it, every sample would be redundant.
    assert all(by_class_count(count, at_10=0.4, at_1000=0.05) > count**-0.5 for count in range(2, 1001))


def test_eata_weighs_surer_samples_more():
    values, margin = entropies(toy.model(), BLURRED), 0.4 * math.log(toy.CLASSES)
    expected = (values * (margin - values).exp())[values < margin].mean().item()
    assert toy.step(toy.learner("eata"), BLURRED)["entropy"] == pytest.approx(expected)


def test_eata_skips_what_is_like_the_recent_predictions():
    learner = toy.learner("eata", entropyMargin=1)
    assert toy.step(learner, DIM, times=2)["kept"] == 1
    learner.method.recent = torch.tensor([1.0, 0, 0, 0])
    assert toy.step(learner, DIM)["kept"] == 0.75


def test_eata_holds_weights_back_by_their_fisher_information():
    def drift(weight):
        learner = toy.learner("eata", fisherWeight=weight, optimiser="adam", learningRate=0.01, redundancy=1)
        toy.step(learner, BLURRED, times=20)
        return (toy.weights(learner.method.model) - toy.weights(toy.model())).norm()

    assert drift(1e6) < drift(0) / 2


def test_a_periodic_reset_forgets_weights_optimiser_and_filter():
    learner, fresh = (toy.learner("periodicReset", resetEvery=3) for _ in range(2))
    toy.step(learner, DIM, times=3)
    assert toy.changed(learner.method.model)
    assert toy.step(learner, BLURRED) == toy.step(fresh, BLURRED)
    assert torch.equal(toy.weights(learner.method.model), toy.weights(fresh.method.model))


def test_sar_takes_the_gradient_from_the_worst_place_nearby():
    learner = toy.learner("sar", entropyMargin=1, radius=0.5, learningRate=1)
    twin = copy.deepcopy(learner.method)
    start = nn.utils.parameters_to_vector(twin.learnt).detach().clone()

    def slope():
        return torch.cat(torch.autograd.grad(entropies(twin.model, BLURRED).mean(), twin.learnt))

    here = slope()
    nn.utils.vector_to_parameters(start + 0.5 * here / here.norm(), twin.learnt)
    toy.step(learner, BLURRED)
    assert not torch.allclose(slope(), here, atol=1e-3)
    torch.testing.assert_close(nn.utils.parameters_to_vector(learner.method.learnt), start - slope())
    assert toy.changed(learner.method.model) == NORMS - {"body.12.weight", "body.12.bias"}


def test_sar_starts_again_when_entropy_collapses():
    learner = toy.learner("sar", collapseEntropy=0.9)
    assert toy.step(learner, DIM)["reset"] == 1
    assert not toy.changed(learner.method.model)
    assert not learner.method.optimiser.state


def test_cottas_teacher_is_the_average_of_a_student_that_learns_every_weight():
    learner = toy.learner("cotta", teacherMomentum=0.75, restoreProbability=0, augmentations=2, confidence=1)
    toy.step(learner, BLURRED)
    student = learner.method.student
    assert {"body.0.weight", "head.weight"} <= toy.changed(student)
    expected = 0.75 * toy.weights(toy.model()) + 0.25 * toy.weights(student)
    torch.testing.assert_close(toy.weights(learner.method.model), expected)


def test_cotta_restores_a_share_of_the_weights_at_random():
    learner = toy.learner("cotta", restoreProbability=0.3, augmentations=2, confidence=1)
    toy.step(learner, BLURRED)
    same = toy.weights(learner.method.student) == toy.weights(toy.model())
    assert same.float().mean().item() == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(("confidence", "views"), [(0.01, 1), (1, 6)])
def test_cotta_averages_augmentations_only_when_the_source_model_is_unsure(confidence, views):
    learner, seen = toy.learner("cotta", augmentations=5, confidence=confidence), set()
    learner.method.model.register_forward_pre_hook(lambda _, inputs: seen.add(inputs[0].sum().item()))
    toy.step(learner, BLURRED)
    assert len(seen) == views


def test_augmenting_for_a_grid_leaves_places_where_they_are():
    inputs = torch.zeros(8, 3, 16, 16)
    inputs[..., 2, 3] = 1
    assert (augmented(inputs, may_move=False).flatten(2).argmax(2) == 2 * 16 + 3).all()


@pytest.mark.parametrize("name", ["bnStatistics", "tent", "eata", "sar", "periodicReset"])
def test_a_model_without_normalisation_is_refused(name):
    plain = Classifier(nn.Flatten(), nn.Linear(3 * toy.SIDE**2, toy.CLASSES), toy.CLASSES)
    with pytest.raises(InputError, match=f"{name} cannot adapt this model: it has no BatchNorm"):
        toy.learner(name, source=plain)
