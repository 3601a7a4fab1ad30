import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from cloudletbench.results.files import ResultsFolder
from cloudletbench_vision.models import checkpoints, source
from cloudletbench_vision.models.checkpoints import weights_digest
from tests.models.support import BRIEF, MemoryCache, made, tiny


@pytest.fixture
def cache():
    cache = MemoryCache()
    made(tiny(), cache=cache)
    return cache


def test_a_seed_decides_the_model_and_the_callers_generator_is_left_alone(cache):
    before = torch.get_rng_state()
    found, fresh, other = made(tiny(), cache=cache), made(tiny()), made(tiny(), 2)
    assert torch.equal(torch.get_rng_state(), before)
    assert (found.record.cached, fresh.record.cached) == (True, False)
    assert found.record.digest == fresh.record.digest != other.record.digest
    assert weights_digest(found.model.state_dict()) == found.record.digest
    assert not found.model.training


def with_other_pixel(scenario):
    scenario.train.image(0)[0, 0, 0] ^= 1
    return scenario


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"training": BRIEF | {"epochs": 2}},
        {"training": BRIEF | {"batchSize": 2}},
        {"training": BRIEF | {"learningRate": 0.1}},
        {"training": BRIEF | {"augment": False}},
        {"scenario": lambda scenario: replace(scenario, source_digest="other")},
        {"scenario": lambda scenario: replace(scenario, classes=scenario.classes[::-1])},
        {"scenario": with_other_pixel},
    ],
)
def test_nothing_is_served_for_other_data_or_settings(cache, change):
    options = {"scenario": lambda same: same} | change
    assert not made(options.pop("scenario")(tiny()), cache=cache, **options).record.cached


def test_other_targets_share_the_model(cache):
    assert made(replace(tiny(), digest="other", period=3.0), cache=cache).record.cached


def test_nothing_is_served_for_other_code(cache, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch, "__version__", "0.1")
        assert not made(tiny(), cache=cache).record.cached
    for digest, cached in (("a", False), ("a", True), ("b", False)):
        monkeypatch.setattr(source, "code_digest", lambda *_, digest=digest: digest)
        assert made(tiny(), cache=cache).record.cached == cached


def test_nothing_is_served_once_a_factorys_helper_has_changed(write_module, tmp_path):
    cache = MemoryCache()
    write_module(
        "own",
        "from helper import activation\n"
        "make = lambda: nn.Sequential(nn.Flatten(), activation(), nn.LazyLinear(6))",
    )
    for layer, cached in (("ReLU", False), ("ReLU", True), ("Tanh", False)):
        write_module("helper", f"def activation(): return nn.{layer}()")
        assert made(tiny(), model="own:make", folder=tmp_path, cache=cache).record.cached == cached


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-9],
        lambda content: content[:99_999] + bytes([content[99_999] ^ 1]) + content[100_000:],
        lambda _: b"",
    ],
)
def test_a_damaged_file_is_replaced(cache, damage):
    ((name, content),) = cache.items()
    cache[name] = damage(content)
    assert [made(tiny(), cache=cache).record.cached for _ in range(2)] == [False, True]


def test_a_file_under_anothers_name_is_not_served(cache):
    made(tiny(), 2, cache=cache)
    first, second = cache
    cache[second] = cache[first]
    assert not made(tiny(), 2, cache=cache).record.cached


def test_a_run_waits_for_one_that_is_training_the_same_model(cache, tmp_path):
    ((name, content),) = cache.items()
    folder, trained = ResultsFolder(tmp_path), threading.Event()
    with ThreadPoolExecutor() as pool:
        # Each opening of the lock's file is a holder of its own, as another process's would be.
        with checkpoints.only_trainer(folder, name.removesuffix(".safetensors")):
            waiting = pool.submit(made, tiny(), cache=folder, on_loss=lambda *_: trained.set())
            assert not trained.wait(0.5)
            folder.put(name, content)
        assert waiting.result().record.cached


def test_without_a_lock_the_first_model_to_be_kept_wins(cache):
    ((name, _),) = cache.items()
    state, notes = checkpoints.find(cache, name.removesuffix(".safetensors"))
    state["head.bias"] += 1
    theirs = checkpoints.Checkpoint(state, notes.model_copy(update={"digest": weights_digest(state)}))
    cache.clear()
    ours = made(tiny(), cache=cache, on_loss=lambda *_: checkpoints.keep(cache, theirs))
    assert ours.record.digest == weights_digest(ours.model.state_dict()) == theirs.notes.digest


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert not made(tiny(), cache=ResultsFolder(tmp_path / "file/models")).record.cached
    assert "was not kept" in caplog.text
