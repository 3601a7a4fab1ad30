"""The methods for correlated streams, each against its definition; and batches of one."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn

from cloudletbench.errors import InputError
from cloudletbench.resources.methods import METHODS
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.scoring import score
from cloudletbench_vision.methods import batch_statistics, deyo, roid, rotta
from cloudletbench_vision.models.base import Classifier, Output
from cloudletbench_vision.models.training import seeded
from cloudletbench_vision.scenario import Stream
from tests.methods import toy
from tests.methods.test_online_protocol import passes, predicted  # noqa: F401

BLURRED = toy.pictures(32, 4, noise=150)
INPUTS = toy.model().inputs(list(BLURRED.pixels))
SINGLY = [name for name, facts in METHODS.items() if facts.online and not facts.compares_images]
PLAIN_SGD = {"optimiser": "sgd", "momentum": 0, "learningRate": 0.5}


def darker(inputs, *_, **__):
    return inputs.flip(-1) * 0.8


def scales_and_shifts(model):
    layers = [each for each in model.modules() if isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d)]
    return [parameter for layer in layers for parameter in layer.parameters()]


def with_mixed_statistics(model, inputs, share):
    """The logits when each BatchNorm takes that share of the batch's statistics, and the means so used."""
    values, means = inputs, []
    for layer in model.body:
        if not isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            values = layer(values)
            continue
        values = values.movedim(1, -1)
        rows = values.flatten(0, -2)
        means.append((1 - share) * layer.running_mean + share * rows.mean(0))
        variance = (1 - share) * layer.running_var + share * rows.var(0, correction=0)
        values = ((values - means[-1]) / (variance + layer.eps).sqrt() * layer.weight + layer.bias).movedim(
            -1, 1
        )
    return model.head(values), means


def assert_stepped(model, twin, loss, *, rate, layers=4):
    learnt = scales_and_shifts(twin)[: 2 * layers]
    slopes = torch.autograd.grad(loss, learnt)
    assert torch.cat(slopes).norm() > 0.01
    expected = [value - rate * slope for value, slope in zip(learnt, slopes, strict=True)]
    torch.testing.assert_close(scales_and_shifts(model)[: 2 * layers], expected, atol=1e-4, rtol=1e-4)
    assert len(toy.changed(model)) == 2 * layers


def test_bn_alpha_mixes_each_batch_with_the_source_and_never_drifts_from_it():
    learner = toy.learner("bnAlpha", alpha=0.3)
    toy.step(learner, toy.pictures(32, 3, dim=True), times=3)
    logits, means = with_mixed_statistics(toy.model().eval(), INPUTS, 0.3)
    assert learner.predict(list(BLURRED.pixels), 1.0) == logits.argmax(1).tolist()
    output = learner.forward_pass(toy.batch_of(learner, BLURRED), 1.0, 1).output
    model = learner.method.model
    torch.testing.assert_close((output.logits, model(INPUTS).logits), (logits, logits), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(model.body[12].running_mean, means[-1])
    assert not toy.changed(model)


@pytest.mark.parametrize("affinity", ["rbf", "knn"])
def test_lame_iterates_its_bound_to_the_end(affinity):
    random = np.random.default_rng(1)
    logits, features = random.normal(0, 2, (24, 4)), random.normal(0, 1, (24, 3))
    points = features / np.linalg.norm(features, axis=1, keepdims=True)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    ranks = distances.argsort().argsort()
    weights = {
        "knn": (ranks > 0) & (ranks <= 3),
        "rbf": np.exp(-(distances**2) / (2 * distances[ranks == 2].mean() ** 2)),
    }[affinity]
    own = shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    for _ in range(100):
        shares = own * np.exp(weights @ shares)
        shares /= shares.sum(1, keepdims=True)
    output = Output(torch.tensor(logits), torch.tensor(features), 24, (9, 9))
    found = toy.learner("lame", affinity=affinity, neighbours=3).predictions(output)
    assert found == shares.argmax(1).tolist() != own.argmax(1).tolist()


def test_roid_steps_by_its_weighted_losses_and_goes_part_of_the_way_back(monkeypatch):
    monkeypatch.setattr(roid, "augmented", darker)
    learner, twin = toy.learner("roid", sourceMomentum=0.8, **PLAIN_SGD), toy.model().eval()
    learner.method.recent = recent = torch.tensor([0.4, 0.3, 0.2, 0.1])
    toy.step(learner, BLURRED)
    p = with_mixed_statistics(twin, INPUTS, 1)[0].softmax(1)
    scores = torch.stack([1 - p @ recent / (p.norm(dim=1) * recent.norm()), (p * p.log()).sum(1)]).detach()
    diversity, certainty = ((each - each.min()) / (each.max() - each.min()) for each in scores)
    kept = diversity >= diversity.mean()
    q, clipped = with_mixed_statistics(twin, darker(INPUTS[kept]), 1)[0].softmax(1), p[kept].clamp(max=0.99)
    each = -clipped * (clipped / (1 - clipped) + 1e-5).log() - (p[kept] * q.log() + q * p[kept].log()) / 2
    loss = ((3 * diversity * certainty).exp()[kept] * each.sum(1)).sum() / 32
    assert_stepped(learner.method.model, twin, loss, rate=0.8 * 0.5)
    torch.testing.assert_close(learner.method.recent, 0.9 * recent + 0.1 * p.mean(0))


def test_roids_prior_decides_a_close_call_and_leaves_unknown_to_the_model():
    logits = torch.tensor([[6.0, 0, 0, 0]] * 7 + [[2.0, 2.5, 0, 0]])
    output, learner = Output(logits, logits, 8, (9, 9)), toy.learner("roid")
    assert learner.predictions(output) == [0] * 8
    assert toy.learner("roid", priorCorrection=False).predictions(output) == [0] * 7 + [1]
    object.__setattr__(learner.setting, "threshold", 0.9)
    assert learner.predictions(output) == [0] * 7 + [toy.CLASSES]


@pytest.mark.parametrize("name", ["lame", "roid"])
def test_a_held_out_prediction_does_not_depend_on_its_batch(name):
    learner = toy.learner(name)
    images = [*toy.pictures(24, 5, (0,)).pixels, *toy.pictures(32, 4, noise=400).pixels]
    alone = [learner.predict([image])[0] for image in images]
    with learner.unchanged():
        assert learner.predict(images) == alone != learner.predict(images, 1e-9)


@pytest.mark.parametrize("name", ["lame", "roid", "rotta", "deyo", "bnAlpha"])
def test_a_camera_that_stands_still_gives_one_answer(name):
    still = toy.Pictures(BLURRED.pixels[:1].repeat(64, 0), [0] * 64)
    assert len(set(predicted(toy.learner(name), Stream([still], range(64)))[0][:64])) <= 2


def test_deyo_learns_from_sure_predictions_that_fall_with_the_shape(monkeypatch):
    monkeypatch.setattr(deyo, "shuffled_patches", darker)
    learner, twin = toy.learner("deyo", probabilityDrop=0.7, **PLAIN_SGD), toy.model().eval()
    losses = toy.step(learner, BLURRED)
    p = with_mixed_statistics(twin, INPUTS, 1)[0].softmax(1)
    sure = (entropies := -(p * p.log()).sum(1)) < 0.5 * math.log(4)
    q = with_mixed_statistics(twin, darker(INPUTS[sure]), 1)[0].softmax(1)
    drops = (p[sure] - q)[range(len(q)), p[sure].argmax(1)].detach()
    weights = 1 / (entropies[sure].detach() - 0.4 * math.log(4)).exp() + drops.exp()
    assert 0 < losses["kept"] * 32 == (drops > 0.7).sum() < sure.sum() < 32
    assert_stepped(
        learner.method.model, twin, (weights * entropies[sure])[drops > 0.7].mean(), rate=0.5, layers=3
    )


@pytest.mark.parametrize("shape", [(2, 3, 9, 13), (2, 3, 2, 8, 8)])
def test_patches_move_whole_and_differently_in_each_image(shape):
    image = torch.arange(math.prod(shape[1:]), dtype=torch.float32).reshape(shape[1:])
    with seeded(1):
        first, second = deyo.shuffled_patches(image.expand(shape), 4)
    height, width = shape[-2] // 4, shape[-1] // 4

    def patches(of):
        corners = [(row * height, column * width) for row in range(4) for column in range(4)]
        return [of[..., y : y + height, x : x + width].tolist() for y, x in corners]

    assert sorted(patches(first)) == sorted(patches(image))
    assert patches(image) != patches(first) != patches(second)


def test_rottas_memory_keeps_classes_even_and_drops_the_old_and_uncertain():
    def held(*offers, size=4, classes=2):
        memory = rotta.Memory(size, classes)
        for label, uncertainty in offers:
            memory.offer(torch.zeros(1), label, uncertainty)
        return [item.arrival for item in memory.held]

    assert held(*[(0, 0.5)] * 5, (1, 0.5)) == [3, 4, 5]
    assert held((0, 0.1), (0, 0.9), (0, 0.1)) == [0, 2]
    assert held((0, 0.1), (0, 0.1), (0, 0.9)) == [0, 1]
    # Once it is full, a rare class takes a place from the commonest.
    assert held((1, 0.9), (0, 0.1), (0, 0.1), (2, 0.1), (1, 0.1), classes=3) == [0, 2, 3, 4]


def test_rotta_rehearses_its_memory_with_moving_statistics(monkeypatch):
    monkeypatch.setattr(rotta, "augmented", darker)
    given = {"memorySize": 128, "updateEvery": 32, "statisticsRate": 0.2, "teacherMomentum": 0.75}
    learner, twin = toy.learner("rotta", **given, **PLAIN_SGD), toy.model().eval()
    toy.step(learner, BLURRED)
    taught, means = with_mixed_statistics(twin, INPUTS, 0.2)
    q, ages = with_mixed_statistics(twin, darker(INPUTS), 0.2)[0].softmax(1), torch.arange(32, 0, -1) / 128
    errors = -(taught.detach().softmax(1) * q.log()).sum(1)
    loss = (errors * (-ages).exp() / (1 + (-ages).exp())).mean()
    teacher, student = learner.method.model, learner.method.student
    assert_stepped(student, twin, loss, rate=0.5)
    torch.testing.assert_close(toy.weights(teacher), 0.75 * toy.weights(twin) + 0.25 * toy.weights(student))
    torch.testing.assert_close(teacher.body[12].running_mean, means[-1])


def test_rotta_survives_a_sorted_stream_on_which_batch_statistics_fail():
    images = toy.pictures(256, 6, noise=60)
    stream = Stream([images], range(256), "byClass", images.labels)
    source, statistics, memory = (
        np.mean(np.equal(predicted(toy.learner(name), stream)[0], images.labels))
        for name in ("sourceOnly", "bnStatistics", "rotta")
    )
    assert statistics < 0.6 < source <= memory


def test_rotta_predicts_alike_in_batches_of_one(evaluate):
    def run(size):
        vision = toy.vision(
            "rotta", {"updateEvery": 16, "statisticsRate": 0.9}, protocol="online", batchSize=size
        )
        return evaluate(toy.scenario(), vision, 1)[0].metrics["accuracy"]

    assert run(1).after == pytest.approx((batched := run(16)).after, abs=0.01)
    assert batched.after > batched.source + 0.2


@pytest.mark.parametrize(("state", "count"), [("continual", 15), ("reset", 31)])
def test_rotta_is_refused_where_it_would_never_rehearse(evaluate, state, count):
    scenario = toy.scenario(*(toy.domain(index, count=count) for index in range(2)))
    with pytest.raises(InputError, match=r"rotta learns once in 64 images.* lower updateEvery"):
        evaluate(scenario, toy.vision("rotta", protocol="online", state=state), 1)


@pytest.mark.parametrize("name", ["lame", "rotta", "deyo", "roid", "bnAlpha"])
def test_a_network_with_only_layer_norm_and_no_source_images(name):
    with seeded(1):
        layers = nn.Flatten(), nn.LayerNorm(243), nn.Linear(243, 8), nn.LayerNorm(8)
        network = Classifier(nn.Sequential(*layers), nn.Linear(8, 4), 4)
    parameters = {"deyo": {"entropyMargin": 1, "probabilityDrop": -1}, "rotta": {"updateEvery": 16}}
    like = toy.learner(name, **parameters.get(name, {}))
    object.__setattr__(like.setting, "source", None)
    arguments = name, type(like.method), network, like.setting, 1
    if name == "bnAlpha":
        with pytest.raises(InputError, match="bnAlpha cannot adapt this model: it has no BatchNorm"):
            Learner(*arguments)
        return
    predicted(learner := Learner(*arguments))
    assert torch.equal(toy.weights(learner.method.model), toy.weights(network)) == (name == "lame")


def test_one_image_has_its_own_statistics_except_where_a_channel_is_one_number():
    model, expected = toy.model().eval(), toy.model().eval()
    expected.body[1].train()
    with batch_statistics(model, 1.0):
        torch.testing.assert_close(model(INPUTS[:1]).logits, expected(INPUTS[:1]).logits)
    assert torch.equal(model.body[12].running_var, expected.body[12].running_var)


@pytest.mark.parametrize("name", SINGLY[1:])
def test_batches_of_one_on_the_device_and_served(evaluate, prepare, name):
    parameters = {"cotta": {"augmentations": 1}, "rotta": {"updateEvery": 4}, "eata": {"fisherSamples": 2}}
    scenario = toy.scenario(toy.domain(0, count=4))
    for protocol, images in (("heldOut", 4), ("online", 8)):
        vision = toy.vision(name, parameters.get(name), batchSize=1, protocol=protocol)
        (result,) = evaluate(scenario, vision, 1)
        assert result.adaptation.updates == result.adaptation.samples == images
    adapter = prepare(scenario, vision, 1)
    for images in (list(BLURRED.pixels[:1]), list(BLURRED.pixels[:3])):
        assert len(adapter.predict(images, will_learn=True)) == len(images)
        adapter.update(images)
    assert adapter.updates == 4


@pytest.mark.parametrize("name", ["tent", "bnAlpha"])
@pytest.mark.parametrize("own", [0.0, 1.0])
def test_scoring_for_batches_of_one_is_batched_and_gives_the_same(passes, name, own):  # noqa: F811
    learner, dim = toy.learner(name), toy.pictures(32, 3, dim=True)
    object.__setattr__(learner.setting, "batch_size", 1)
    images = toy.Pictures(np.concatenate([dim.pixels, BLURRED.pixels]), [])
    for image in images.pixels:
        twin = copy.deepcopy(learner.method.model)
        with batch_statistics(twin if own else nn.Identity()):
            images.labels += twin.predictions(twin(twin.inputs([image])))
    passes.clear()
    assert score(images, learner, own_statistics=own)[0].values["accuracy"] == 1
    assert passes == [16] * 4
