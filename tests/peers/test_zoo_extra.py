"""The tests that `make test` skips for want of timm, torchvision and transformers."""

import subprocess
import sys

import pytest

from tests.support import REPOSITORY

pytestmark = [pytest.mark.peers, pytest.mark.timeout(1800)]


@pytest.mark.parametrize("name", ["domains/test_zoo.py", "models/test_zoo.py", "models/test_published.py"])
def test_they_pass_with_the_real_libraries(name):
    command = [REPOSITORY / "hack/peers/zoo.sh", sys.executable, "-m", "pytest", "-q", f"tests/{name}"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout.splitlines()[-1]
