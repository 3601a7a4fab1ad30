import functools
import sys

import pytest

from cloudletbench_vision import evaluation


class MemoryCache(dict):
    put = dict.__setitem__


@pytest.fixture(scope="session")
def model_cache():
    return MemoryCache()


@pytest.fixture(autouse=True)
def _no_latency_trials(monkeypatch):
    monkeypatch.setattr("cloudletbench_vision.models.source._latency", lambda *_: 1.0)


@pytest.fixture
def evaluate(model_cache, tmp_path):
    return functools.partial(evaluation.evaluate, cache=model_cache, folder=tmp_path)


@pytest.fixture
def prepare(model_cache, tmp_path):
    return functools.partial(evaluation.prepare, cache=model_cache, folder=tmp_path)


@pytest.fixture
def own_code(tmp_path, monkeypatch):
    """Writes the module `mine` beside the manifest."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    imports = "import time, torch\nfrom cloudletbench_vision.methods import *\n"
    yield lambda code: (tmp_path / "mine.py").write_text(imports + code)
    sys.modules.pop("mine", None)
