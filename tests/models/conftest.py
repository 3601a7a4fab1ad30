import sys

import pytest

from cloudletbench_vision.models import source


@pytest.fixture(autouse=True)
def brief_timing(monkeypatch):
    monkeypatch.setattr(source, "_WARM_UPS", 0)
    monkeypatch.setattr(source, "_LEAST_PASSES", 1)
    monkeypatch.setattr(source, "_MOST_PASSES", 1)


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Writes a module beside an imagined manifest. The next import reads it afresh."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def forget():
        for name in names:
            sys.modules.pop(name, None)

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(f"import torch\nfrom torch import nn\n{text}\n")
        names.add(name)
        forget()

    yield write
    forget()
