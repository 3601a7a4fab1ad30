import contextlib
import dataclasses
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.methods import METHODS
from cloudletbench.results.device import DomainResult
from cloudletbench_vision.evaluation import adaptation
from cloudletbench_vision.evaluation.adaptation import DomainAdaptation
from cloudletbench_vision.evaluation.learner import Learner, even_batches
from cloudletbench_vision.evaluation.scoring import score, source_threshold
from cloudletbench_vision.observer import Observer
from tests.methods import toy

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Diary(Observer):
    def __init__(self):
        self.phases, self.losses, self.domains = [], [], []

    def phase(self, name, domain=None):
        self.phases.append((name, domain and domain.index))
        return contextlib.nullcontext()

    def source_model(self, record):
        self.record = record

    def method(self, info):
        self.info = info

    def loss(self, domain, update, losses):
        self.losses.append((domain.index, update, losses))

    def domain(self, result):
        self.domains.append(result)


def there_and_back():
    return toy.scenario(toy.domain(0), toy.domain(1, "plain"))


def test_the_observer_hears_of_each_phase_loss_and_domain(evaluate):
    diary = Diary()
    results = evaluate(there_and_back(), toy.vision("tent"), 1, diary)
    dim, plain = (result.metrics["accuracy"] for result in results)
    assert dim.source == dim.before < 0.6 < 0.95 < dim.after
    assert dim.forgetting_earlier is None
    assert results[0].unavailable == {"metrics.accuracy.forgettingEarlier": "no other domain came before"}
    assert min(plain.source, plain.after) > 0.95
    visits = [(name, index) for index in (0, 1) for name in ("score", "adapt", "score")]
    assert diary.phases == [("source", None), ("prepare", None), *visits]
    assert [entry[:2] for entry in diary.losses] == [(index, step) for index in (0, 1) for step in range(4)]
    assert diary.domains == results == [DomainResult.from_json(result.to_json()) for result in results]


def test_forgetting_is_the_drop_on_the_source_and_on_earlier_domains(evaluate, own_code):
    own_code("""
class Fickle(Method):
    updates = 0
    def update(self, batch):
        self.updates += 1
    def predict(self, inputs):
        # After the first domain it has lost one class, and with each further one another.
        return [max(label, self.updates) for label in super().predict(inputs)]
""")
    scenario = toy.scenario(*(toy.domain(index, name, count=16) for index, name in enumerate("abc")))
    scores = [result.metrics["accuracy"] for result in evaluate(scenario, toy.vision("mine:Fickle"), 1)]
    assert [(each.source, each.before, each.after) for each in scores] == [
        (1, 1, 0.75),
        (1, 0.75, 0.5),
        (1, 0.5, 0.25),
    ]
    assert [each.forgetting for each in scores] == [0.25, 0.5, 0.75]
    assert [each.forgetting_earlier for each in scores] == [None, 0.25, (0.5 + 0.25) / 2]


@pytest.mark.parametrize("name", ["eata", "cotta", "dann"])
def test_after_a_reset_nothing_of_the_last_domain_counts(evaluate, name):
    def last_losses(first, state):
        parameters = {"epochs": 1} | ({"augmentations": 1} if name == "cotta" else {})
        scenario = toy.scenario(toy.domain(0, first, count=32), toy.domain(1, count=32))
        return evaluate(scenario, toy.vision(name, parameters, state=state), 1)[1].adaptation.losses

    assert last_losses("dim", "reset") == last_losses("plain", "reset") != last_losses("plain", "continual")


@pytest.mark.parametrize("protocol", ["heldOut", "online"])
def test_labels_of_a_target_never_change_what_is_learnt(evaluate, protocol):
    honest, scrambled = toy.scenario(), toy.scenario()
    scrambled.domains[0].test.labels.reverse()
    scrambled.domains[0].adapt.labels.reverse()
    one, other = (evaluate(each, toy.vision("tent", protocol=protocol), 1)[0] for each in (honest, scrambled))
    assert one.adaptation.losses == other.adaptation.losses
    assert one.metrics["accuracy"].after > other.metrics["accuracy"].after + 0.4


def test_held_out_nothing_is_learnt_from_the_images_that_are_scored(evaluate):
    other_test = dataclasses.replace(toy.domain(0), test=toy.pictures(20, 99))
    one, other = (
        evaluate(toy.scenario(each), toy.vision("tent"), 1)[0] for each in (toy.domain(0), other_test)
    )
    assert one.adaptation.losses == other.adaptation.losses


def test_online_a_batch_is_predicted_before_it_is_learnt_from(evaluate, own_code):
    own_code("""
class Parrot(Method):
    seen = ()
    def update(self, batch):
        self.seen += (batch.inputs.sum().item(),)
        return {}
    def predict(self, inputs):
        return [int(inputs.sum().item() in self.seen)] * len(inputs)
""")
    scenario = toy.scenario(toy.domain(0, classes=(0,)))
    (result,) = evaluate(scenario, toy.vision("mine:Parrot", protocol="online"), 1)
    assert (result.metrics["accuracy"].after, result.adaptation.updates) == (1, 8)


def test_online_the_first_batch_already_gains_by_its_own_statistics(evaluate):
    (result,) = evaluate(
        toy.scenario(toy.domain(0, count=8)), toy.vision("bnStatistics", protocol="online"), 1
    )
    assert result.metrics["accuracy"].before < 0.6 < 0.9 < result.metrics["accuracy"].after


def test_compared_methods_share_checkpoint_and_order(evaluate):
    def run(name, seed):
        scenario, diary = toy.scenario(), Diary()
        evaluate(scenario, toy.vision(name, {"epochs": 2}), seed, diary)
        return diary.record.digest, diary.info.stream_digest, scenario.domains[0].adapt.reads

    assert run("bnStatistics", 1) == run("dann", 1)
    assert all(one != other for one, other in zip(run("tent", 1), run("tent", 2), strict=True))


@pytest.mark.parametrize("name", METHODS)
def test_a_held_out_prediction_depends_on_its_image_alone(name):
    learner, images = toy.learner(name, "universal", epochs=1), toy.pictures(24, 3, range(6), noise=80)
    DomainAdaptation(learner, None, 1).held_out(toy.pictures(32, 4, range(6)))
    score(images, learner)
    assert [learner.predict([image])[0] for image in images.pixels] == learner.predict(list(images.pixels))


@given(st.integers(0, 300), st.integers(2, 70))
def test_batches_keep_the_order_and_leave_no_image_alone(count, most):
    batches = even_batches(range(count), most)
    assert [index for batch in batches for index in batch] == list(range(count))
    assert all(min(count, 2) <= len(batch) <= max(most, 3) for batch in batches)


@pytest.mark.parametrize("share", [0, 0.05, 0.5])
def test_the_threshold_rejects_the_stated_share_of_the_source(share):
    scenario, model = toy.scenario(shift="openSet"), toy.model()
    threshold = source_threshold(model, scenario, share, 60)
    assert model.predict(list(scenario.validation.pixels), threshold).count(toy.CLASSES) == 60 * share
    assert not scenario.domains[0].test.reads + scenario.domains[0].adapt.reads


def test_source_only_rejects_unknowns_only_where_there_are_any(evaluate):
    diary, strangers = Diary(), toy.domain(0, "plain", range(6))
    (result,) = evaluate(toy.scenario(strangers, shift="openSet"), toy.vision(), 1, diary)
    assert result.metrics["hScore"].source == result.metrics["hScore"].after > 0.7
    reason = result.unavailable["metrics.unk.forgetting"]
    assert "on the source" in reason and "unknown class" in reason
    assert 0.25 < diary.info.threshold < 1
    evaluate(toy.scenario(), toy.vision(), 1, diary)
    assert diary.info.threshold is None


@pytest.fixture
def slow_reading(monkeypatch):
    """Reading an image takes a second, and nothing else takes time."""
    images = toy.pictures(128, 3, dim=True)
    monkeypatch.setattr(adaptation, "time", type("Clock", (), {"perf_counter": lambda: len(images.reads)}))
    return images


@pytest.mark.parametrize(("period", "updates"), [(31, 0), (32, 1), (100, 3), (1000, 31), (1280, 40)])
def test_an_update_that_would_end_after_the_period_does_not_count(slow_reading, period, updates):
    learner, unbounded, trail = toy.learner("tent", epochs=10), toy.learner("tent", epochs=10), []
    trail.append(unbounded.saved())
    DomainAdaptation(unbounded, None, 1, lambda *_: trail.append(unbounded.saved())).held_out(
        toy.pictures(128, 3, dim=True)
    )
    adaptation = DomainAdaptation(learner, period, 1)
    adaptation.held_out(slow_reading)
    record = adaptation.record()
    assert (record.updates, record.planned_updates, record.seconds) == (updates, 40, 32 * updates)
    assert (record.stopped_by_period, record.samples) == (updates < 40, min(32 * updates, 128))
    torch.testing.assert_close(
        learner.method.model.state_dict(), trail[updates].model.state_dict(), rtol=0, atol=0
    )


def test_the_period_ends_a_survey_early(slow_reading):
    adaptation = DomainAdaptation(toy.learner("shot"), 40, 1)
    adaptation.held_out(slow_reading)
    assert (adaptation.record().updates, len(slow_reading.reads)) == (0, 64)


def test_online_the_period_ends_updates_but_not_predictions(evaluate, own_code):
    own_code("class Slow(Method):\n def update(self, batch): time.sleep(0.02)")
    (result,) = evaluate(toy.scenario(period=0.01), toy.vision("mine:Slow", protocol="online"), 1)
    assert (result.adaptation.updates, result.adaptation.stopped_by_period) == (0, True)
    assert result.metrics["accuracy"].after > 0.25


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("", InputError, "mine:Mine: the module has no Mine"),
        ("import nowhere_at_all", InputError, "importing it raised ModuleNotFoundError"),
        ("Mine = 1", InputError, "is not a subclass"),
        ("class Mine(Method): pass", InputError, "lacks the method update"),
        ("class Mine(Method):\n def update(s, b): 1 / 0", RunError, "ZeroDivisionError in mine.py, line 4"),
        ("class Mine(Method):\n def update(s, b): return {'x': torch.nan}", RunError, "its loss x is nan"),
        (
            "class Mine(Method):\n def update(s, b): s.model.head.bias.data.fill_(torch.nan)",
            RunError,
            "diverged: the model's outputs are no numbers",
        ),
        (
            "class Mine(Method):\n update = id\n def predict(s, x): return [0]",
            RunError,
            "1 predictions for 16",
        ),
        (
            "class Mine(Method):\n update = id\n def predict(s, x): return [9] * 16",
            RunError,
            "cannot be scored",
        ),
        (
            "class Mine(Method):\n update = id\n"
            " def predict(s, x): return s.model.train()(x).logits.argmax(1)",
            RunError,
            "changed while it was scored",
        ),
    ],
)
def test_a_fault_in_your_own_method_is_named(evaluate, own_code, code, error, message):
    own_code(code)
    with pytest.raises(error, match=message):
        evaluate(toy.scenario(), toy.vision("mine:Mine"), 1)


def test_a_domain_with_one_image_to_adapt_on_is_refused(evaluate):
    with pytest.raises(InputError, match=r"tent needs 2 .* dim has 1"):
        evaluate(toy.scenario(toy.domain(0, count=1)), toy.vision("tent"), 1)


def test_a_missing_module_is_named(evaluate, own_code):
    with pytest.raises(InputError, match=r"no module absent.* beside the manifest"):
        evaluate(toy.scenario(), toy.vision("absent.module:Mine"), 1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("task", ["classification", "detection", "segmentation", "action"])
def test_every_method_runs_on_the_tasks_that_the_table_gives_it(evaluate, task, device):
    size, shift = {"width": 16, "height": 16}, "closeSet" if task == "detection" else "openSet"
    scenario = synthetic_scenario(task, shift, images=30, target_images=20, looks=("dusk",), imageSize=size)
    names = [name for name, facts in METHODS.items() if task in facts.tasks]
    assert len(names) >= 3
    for name in names:
        parameters = {"epochs": 1} | {"cotta": {"augmentations": 1}, "rotta": {"updateEvery": 4}}.get(
            name, {}
        )
        protocol = "online" if name in ("tent", "lame") else "heldOut"
        (result,) = evaluate(scenario, toy.vision(name, parameters, device=device, protocol=protocol), 1)
        assert (result.adaptation.updates > 0) == (name != "sourceOnly")
        assert all(0 <= scores.after <= 1 for scores in result.metrics.values())


@pytest.mark.parametrize("protocol", ["heldOut", "online"])
def test_a_gpu_is_warmed_up_before_the_first_domain_and_no_score_changes(evaluate, monkeypatch, protocol):
    def evaluated(*, starts_cold):
        events, update = [], Learner.update
        observer = Observer()
        observer.phase = lambda name, domain=None: nullcontext(events.append(name))
        with monkeypatch.context() as patch:
            patch.setattr("cloudletbench_vision.evaluation.preparation.starts_cold", lambda _: starts_cold)
            patch.setattr(Learner, "update", lambda *given: events.append("update") or update(*given))
            results = evaluate(toy.scenario(), toy.vision("tent", protocol=protocol), 1, observer)
        scores = [(each.metrics, each.adaptation.losses, each.adaptation.updates) for each in results]
        return "update" in events[: events.index("score")], scores

    (warmed, scores), (warmed_on_cpu, expected) = evaluated(starts_cold=True), evaluated(starts_cold=False)
    assert (warmed, warmed_on_cpu, scores) == (True, False, expected)


def test_serving_takes_batches_of_any_size_and_learns_the_same(prepare):
    images, fresh = list(toy.pictures(48, 3, dim=True).pixels), toy.pictures(32, 4, dim=True)

    def serve(size):
        adapter, losses = prepare(toy.scenario(), toy.vision("tent"), 1), []
        for start in range(0, len(images), size):
            batch = images[start : start + size]
            assert len(adapter.predict(batch)) == len(batch)
            losses.append(adapter.update(batch))
        alone = [adapter.predict([image])[0] for image in fresh.pixels]
        assert np.mean(np.equal(alone, fresh.labels)) > 0.9
        return adapter.updates, losses[-1]

    assert serve(1) == serve(5) == serve(48)
    assert serve(7)[0] == 3


def test_serving_refuses_what_needs_a_whole_domain(prepare, own_code):
    with pytest.raises(InputError, match=r"shot .* whole domain .* cannot serve"):
        prepare(toy.scenario(), toy.vision("shot"), 1)
    own_code("class Mine(Method):\n update = survey = id")
    with pytest.raises(InputError, match="cannot run online"):
        prepare(toy.scenario(), toy.vision("mine:Mine"), 1)
