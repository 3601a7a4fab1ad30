"""What is streamed and in which order, what that costs, and what it tells a method."""

import dataclasses
import re
import sys

import numpy as np
import pytest
import torch

from cloudletbench.errors import RunError
from cloudletbench.resources.methods import METHODS
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data import load_scenario
from cloudletbench_vision.evaluation import adaptation
from cloudletbench_vision.evaluation.adaptation import DomainAdaptation
from cloudletbench_vision.evaluation.learner import even_batches
from cloudletbench_vision.evaluation.preparation import validation_domains
from cloudletbench_vision.models.base import Classifier
from cloudletbench_vision.scenario import Stream
from tests.methods import toy
from tests.support import REPOSITORY

BLURRED = toy.pictures(96, 4, noise=150)
STREAM = Stream([BLURRED], range(96))
SPY = """
class Spy(Method):
    learnt, asked = [], []
    def update(self, batch):
        self.learnt += zip(batch.indices.tolist(), batch.inputs[:, 0, 0, 0].mul(255).round().int().tolist())
    def predict(self, inputs):
        self.asked += inputs[:, 0, 0, 0].mul(255).round().int().tolist()
        return super().predict(inputs)
"""


@pytest.fixture
def passes(monkeypatch):
    """The number of images in each forward pass of any model."""
    sizes, forward = [], Classifier.forward
    monkeypatch.setattr(Classifier, "forward", lambda self, x: sizes.append(len(x)) or forward(self, x))
    return sizes


@pytest.fixture
def spy(evaluate, own_code):
    """Gives the indices and numbers that a method learnt from, and the numbers that it predicted."""
    own_code(SPY)

    def spy(order, seed=1, **fields):
        images = toy.pictures(64, 5)
        images.labels.sort()
        images.pixels[:, 0, 0, 0] = range(64)
        stream = Stream([images], range(64), order, images.labels if order == "byClass" else None)
        domain = dataclasses.replace(toy.domain(0), adapt=images, test=images, stream=stream)
        evaluate(toy.scenario(domain), toy.vision("mine:Spy", **fields), seed)
        kind = sys.modules["mine"].Spy
        seen = kind.learnt.copy(), kind.asked.copy()
        kind.learnt.clear(), kind.asked.clear()
        return seen

    return spy


def predicted(learner, stream=STREAM, period=None):
    found, adaptation = {}, DomainAdaptation(learner, period, 1)
    adaptation.online(stream, found.__setitem__)
    return [found[index] for index in range(len(stream))], adaptation.record()


def test_every_image_of_the_domain_is_scored_and_learnt_from(evaluate):
    domain = toy.domain(0, "plain", count=15)
    domain.adapt.labels[:] = [(label + 1) % toy.CLASSES for label in domain.adapt.labels]
    (result,) = evaluate(toy.scenario(domain), toy.vision("tent", protocol="online"), 1)
    assert (result.test_samples, result.adaptation.samples) == (30, 30)
    scores = result.metrics["accuracy"]
    assert scores.source == scores.before == scores.after == 0.5
    assert result.stream.model_dump(exclude_none=True) == {"images": "whole", "order": "shuffled"}


def test_a_released_file_runs_and_the_result_says_what_it_streamed(evaluate):
    scenario = load_scenario(REPOSITORY / "tests/formats/v1/traces/domains.trace")
    (result,) = evaluate(scenario, toy.vision("tent", protocol="online", training={"epochs": 1}), 1)
    assert (result.test_samples, result.stream.images, result.stream.order) == (12, "test", "stored")


@pytest.mark.parametrize(("samples", "length"), [(500, 60), (20, 20)])
def test_a_search_streams_all_the_images_that_it_may(samples, length):
    validation = toy.pictures(60, 2)
    stream = validation_domains(validation, "classification", "closeSet", 4, samples, 1)[0].stream
    for index in range(len(stream)):
        stream.image(index)
    assert len(validation.reads) == len(set(validation.reads)) == length


def test_repetitions_differ_in_their_order_and_methods_do_not():
    def order(name, seed):
        images = toy.pictures(64, 3)
        DomainAdaptation(toy.learner(name), None, seed).online(Stream([images], range(64)), lambda *_: None)
        return images.reads

    assert order("sourceOnly", 1) == order("tent", 1) == order("sar", 1) != order("tent", 2)


def test_the_runs_seed_chooses_the_order(spy):
    first, again, second = ([n for _, n in spy("shuffled", seed, protocol="online")[0]] for seed in (1, 1, 2))
    assert first == again != second
    assert sorted(first) == sorted(second) == list(range(64))


@pytest.mark.parametrize(
    ("name", "parameters", "each"),
    [
        ("sourceOnly", {}, 1),
        ("bnStatistics", {}, 1),
        ("tent", {}, 1),
        ("eata", {}, 1),
        ("periodicReset", {}, 1),
        ("bnAlpha", {}, 1),
        ("lame", {}, 1),
        ("deyo", {"entropyMargin": 1}, 2),
        ("sar", {"entropyMargin": 1}, 2),
        # The student, the teacher and the source model; and then the teacher for each augmentation.
        ("cotta", {"confidence": 0}, 3),
        ("cotta", {"confidence": 1, "augmentations": 2}, 5),
    ],
)
def test_a_method_makes_the_forward_passes_of_its_authors_code(passes, name, parameters, each):
    learner = toy.learner(name, **parameters)
    passes.clear()
    predicted(learner)
    assert passes == [32] * 3 * each


@pytest.mark.parametrize("name", [name for name, facts in METHODS.items() if facts.online][1:])
def test_the_shared_pass_predicts_what_a_pass_before_the_update_would(name):
    parameters = (
        {} if name in ("bnStatistics", "bnAlpha", "lame") else {"optimiser": "adam", "learningRate": 0.3}
    )
    parameters |= {"confidence": 0, "teacherMomentum": 0} if name == "cotta" else {}
    shared, apart = toy.learner(name, **parameters), toy.learner(name, **parameters)
    expected = {}
    for update, indices in enumerate(even_batches(STREAM.drawn(1), 32)):
        pixels = list(BLURRED.pixels[indices])
        expected.update(zip(indices, apart.predict(pixels, 1.0), strict=True))
        apart.update(apart.batch(pixels, indices), 1.0, derive_seed(1, "update", update))
    assert predicted(shared)[0] == [expected[index] for index in range(96)]


def test_cotta_predicts_with_its_averaged_augmentations():
    sure, unsure = (predicted(toy.learner("cotta", confidence=c, augmentations=1))[0] for c in (0, 1))
    assert np.mean(np.not_equal(sure, unsure)) > 0.2


def test_the_predictions_of_an_update_that_came_too_late_stand(monkeypatch, passes):
    learner = toy.learner("tent")
    dim = toy.pictures(32, 3, dim=True)
    passes.clear()
    monkeypatch.setattr(adaptation, "time", type("Clock", (), {"perf_counter": lambda: len(passes)}))
    labels, record = predicted(learner, Stream([dim], range(32)), period=0.5)
    assert (labels, record.updates, passes) == (dim.labels, 0, [32])
    assert not toy.changed(learner.method.model)


def test_a_served_batch_that_is_an_updates_batch_takes_one_pass(prepare, passes):
    adapter, apart = (prepare(toy.scenario(), toy.vision("tent"), 1) for _ in range(2))
    images = list(BLURRED.pixels[:16])
    expected = apart.predict(images), apart.update(images)
    passes.clear()
    assert (adapter.predict(images, will_learn=True), adapter.update(images)) == expected
    assert passes == [16]
    for some in (images[:3], images):
        adapter.predict(some, will_learn=True)
        adapter.update(some)
    assert (passes, adapter.updates) == ([16, 3, 16, 16], 2)


def test_your_own_method_saves_the_pass_once_it_has_a_forward_pass(evaluate, own_code, passes):
    shared = re.search(
        r"```python\n(.*?)```", (REPOSITORY / "docs/reference/methods.md").read_text(), re.DOTALL
    )[1]
    apart = shared.replace("PseudoLabels", "Apart").replace("def forward_pass", "def unused")
    own_code(shared + apart.replace("batch.output", "self.model(batch.inputs)"))

    def run(name):
        passes.clear()
        (result,) = evaluate(toy.scenario(), toy.vision(name, {"sure": 0.5}, protocol="online"), 1)
        return len(passes), result.metrics, result.adaptation.losses

    run("mine:Apart")  # The source model may have to be trained.
    (more, *same), (fewer, *expected) = run("mine:Apart"), run("mine:PseudoLabels")
    assert (more - fewer, same) == (8, expected)


def test_a_predict_of_your_own_holds_beside_a_forward_pass(evaluate, prepare, own_code):
    own_code("""
from cloudletbench_vision.methods.tent import Tent
class Stubborn(Method):
    forward_pass = Tent.forward_pass
    def update(self, batch): return {"logit": batch.output.logits.mean()}
    def predict(self, inputs): return [0] * len(inputs)
""")
    (result,) = evaluate(toy.scenario(), toy.vision("mine:Stubborn", protocol="online"), 1)
    assert (result.metrics["accuracy"].after, result.adaptation.updates) == (0.25, 8)
    adapter = prepare(toy.scenario(), toy.vision("mine:Stubborn"), 1)
    assert adapter.predict(list(BLURRED.pixels[:16]), will_learn=True) == [0] * 16


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("update = id\n def forward_pass(s, x): return s.model(x).logits", "must return a model's output"),
        ("def update(s, b): b.output", "only if the method has a forward_pass"),
    ],
)
def test_a_fault_with_the_forward_pass_is_named(evaluate, own_code, code, message):
    own_code(f"class Mine(Method):\n {code}")
    with pytest.raises(RunError, match=message):
        evaluate(toy.scenario(), toy.vision("mine:Mine", protocol="online"), 1)


def test_a_method_that_changes_no_weight_forgets_nothing_online(evaluate):
    # The statistics of a single class fit neither the source nor the first domain.
    scenario = toy.scenario(toy.domain(0), toy.domain(1, "plain", classes=(0,)))
    scores = evaluate(scenario, toy.vision("bnStatistics", protocol="online"), 1)[1].metrics["accuracy"]
    assert (scores.forgetting, scores.forgetting_earlier) == (0, 0)
    held_out = evaluate(scenario, toy.vision("bnStatistics"), 1)[1].metrics["accuracy"]
    assert min(held_out.forgetting, held_out.forgetting_earlier) > 0.3


def test_online_forgetting_is_what_the_weights_lost(evaluate, own_code):
    own_code("""
class Loser(Method):
    def update(self, batch):
        if batch.inputs.mean() > 0.9:
            self.model.head.bias.data[0] = -1e3
""")
    scenario = toy.scenario(toy.domain(0, "plain"), toy.domain(1))
    results = evaluate(scenario, toy.vision("mine:Loser", protocol="online"), 1)
    scores = [result.metrics["accuracy"] for result in results]
    assert [(each.forgetting, each.forgetting_earlier) for each in scores] == [(0, None), (0.25, 0.25)]


def test_the_statistics_that_a_stream_leaves_are_not_those_of_its_last_batch():
    learner = toy.learner("bnStatistics")
    predicted(learner)
    model = learner.method.model
    means = model.body[0](model.inputs(list(BLURRED.pixels))).mean((0, 2, 3))
    torch.testing.assert_close(model.body[1].running_mean, means)


@pytest.mark.parametrize(
    ("protocol", "order"), [("heldOut", "shuffled"), ("online", "stored"), ("online", "byClass")]
)
def test_indices_say_nothing_of_the_class_in_a_sorted_set(spy, protocol, order):
    learnt = spy(order, protocol=protocol)[0]
    assert sorted(index for index, _ in learnt) == list(range(64))
    classes = np.array([number // 16 for _, number in sorted(learnt)])
    # By chance, a quarter of the images have the class that their index suggests, or their neighbour's.
    assert np.mean(classes == np.arange(64) // 16) < 0.45
    assert np.mean(classes[1:] == classes[:-1]) < 0.45


def test_an_image_keeps_its_index_in_every_epoch(spy):
    learnt = spy("shuffled", parameters={"epochs": 2})[0]
    assert (len(learnt), len(set(learnt))) == (128, 64)


def test_the_order_of_scoring_says_nothing_of_the_class_either(spy):
    classes = np.array(spy("shuffled")[1][:64]) // 16
    assert sorted(classes) == sorted(np.arange(64) // 16)
    assert np.mean(classes[1:] == classes[:-1]) < 0.45
