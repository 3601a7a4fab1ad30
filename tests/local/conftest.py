import pytest

from tests.local.lab import Lab
from tests.local.playback import Playback


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def playback(tmp_path, monkeypatch):
    return lambda name: Playback(name, tmp_path, monkeypatch)


@pytest.fixture
def sweep(playback):
    return playback("replay")
