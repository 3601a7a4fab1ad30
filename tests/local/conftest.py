import pytest

from tests.local.lab import InProcessLab, Lab
from tests.local.playback import Playback


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return InProcessLab(tmp_path, monkeypatch)


@pytest.fixture
def command(tmp_path):
    """For what needs the command's own process: signals, its exit status, and its report."""
    return Lab(tmp_path)


@pytest.fixture
def playback(tmp_path, monkeypatch):
    return lambda name: Playback(name, tmp_path, monkeypatch)


@pytest.fixture
def sweep(playback):
    return playback("replay")
