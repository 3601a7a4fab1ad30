import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.vision import Search
from cloudletbench_vision.evaluation.preparation import validation_domains
from cloudletbench_vision.evaluation.search import best, run_trials
from cloudletbench_vision.observer import Observer
from tests.methods import toy

GRID = [{"name": "a", "values": [1, 2, 3]}, {"name": "b", "values": ["x", [1, 2]]}]
RANGES = [
    {"name": "a", "min": 1, "max": 9, "scale": "integer"},
    {"name": "b", "min": 1e-6, "max": 1, "scale": "log"},
]


def trials_of(seed=1, measure=lambda chosen: chosen["a"] / 10, **fields):
    search = Search.parse(fields)
    return run_trials(search, search.space, {"a": 2, "b": "x"}, measure, seed, Path())


@pytest.mark.parametrize("sampler", ["grid", "random"])
def test_no_setting_is_tried_twice_and_the_methods_own_comes_first(sampler):
    trials = trials_of(sampler=sampler, space=GRID)
    assert trials[0].parameters == {"a": 2, "b": "x"}
    tried = [str(tuple(trial.parameters.values())) for trial in trials]
    assert sorted(tried) == sorted(map(str, itertools.product([1, 2, 3], ["x", [1, 2]])))
    assert trials[best(trials)].parameters["a"] == 3


@pytest.mark.parametrize("fields", [{"sampler": "grid", "space": GRID}, {"space": RANGES}])
@pytest.mark.parametrize("budget", [1, 4])
def test_the_budget_is_spent_and_not_exceeded(fields, budget):
    assert len(trials_of(trials=budget, **fields)) == budget


def test_ranges_are_drawn_by_the_seed_on_their_scale():
    trials = trials_of(space=RANGES, trials=20)
    assert trials == trials_of(space=RANGES, trials=20) != trials_of(2, space=RANGES, trials=20)
    assert all(isinstance(trial.parameters["a"], int) for trial in trials)
    assert np.median([trial.parameters["b"] for trial in trials[1:]]) < 0.1


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_your_own_sampler_chooses_the_trials(own_code, tmp_path):
    own_code("""
import optuna
def sevens(seed):
    return optuna.samplers.PartialFixedSampler({"a": 7}, optuna.samplers.RandomSampler(seed))
""")
    search = Search.parse({"import": "mine:sevens", "trials": 3, "space": RANGES})
    trials = run_trials(search, search.space, None, lambda _: 0.5, 1, tmp_path)
    assert [trial.parameters["a"] for trial in trials] == [7, 7, 7]
    with pytest.raises(InputError, match="gave a dict, not an Optuna sampler"):
        trials_of(space=GRID, **{"import": "builtins:dict"})


def test_a_search_in_which_every_trial_diverges_fails():
    with pytest.raises(RunError, match="diverged in every trial"):
        best(trials_of(space=GRID, measure=lambda _: None))


@pytest.mark.parametrize("protocol", ["heldOut", "online"])
def test_the_best_trial_is_used_and_no_target_is_looked_at(evaluate, own_code, protocol):
    own_code("""
class Mine(Method):
    def update(self, batch):
        self.model.head.bias.data[0] += self.setting.parameters["harm"] * 1e38
        return {"bias": self.model.head.bias[0]}
""")
    scenario, infos = toy.scenario(), []

    class Witness(Observer):
        def method(self, info):
            infos.append(info)
            assert not scenario.domains[0].adapt.reads + scenario.domains[0].test.reads

    search = {"sampler": "grid", "space": [{"name": "harm", "values": [1e-30, 0, 3]}]}
    evaluate(scenario, toy.vision("mine:Mine", search=search, protocol=protocol), 1, Witness())
    scores = {trial.parameters["harm"]: trial.score for trial in infos[0].search.trials}
    assert scores[3] is None
    assert scores[0] > scores[1e-30]
    assert infos[0].parameters["harm"] == 0


def test_a_search_is_judged_on_corrupted_source_images_that_it_did_not_adapt_on():
    validation = toy.pictures(60, 2)
    for rehearsal in validation_domains(validation, "classification", "closeSet", 4, 20, 1):
        read = []
        for images in (rehearsal.adapt, rehearsal.test):
            validation.reads.clear()
            seen = [images.image(index) for index in range(len(images))]
            assert not np.array_equal(seen, validation.pixels[validation.reads])
            read += validation.reads
        assert len(read) == len(set(read)) == 40


def test_a_search_imitates_the_label_shift():
    for rehearsal in validation_domains(toy.pictures(120, 2), "classification", "universal", 4, 500, 1):
        labels = {rehearsal.test.label(index) for index in range(len(rehearsal.test))}
        assert len(labels) == 3
        assert toy.CLASSES in labels


def test_a_search_needs_validation_images(evaluate):
    scenario = dataclasses.replace(toy.scenario(), validation=toy.pictures(5, 2))
    with pytest.raises(InputError, match=r"needs 6 .* validation images"):
        evaluate(scenario, toy.vision("tent", search={}), 1)
