import pytest

from tests.assistants.support import Assistant


@pytest.fixture
def assistant(tmp_path, monkeypatch):
    return Assistant(tmp_path, monkeypatch)
