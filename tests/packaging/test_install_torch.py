"""images/install-torch.sh with the real pip, in a virtual environment, against made-up indexes."""

import json
import os
import shutil
import subprocess
import venv
from pathlib import Path

import pip
import pytest

from tests.packaging.wheels import add_torch_pair, add_wheel
from tests.support import REPOSITORY


class Build:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(REPOSITORY / "images", folder / "build")
        (folder / "build" / "constraints.txt").write_text("filelock==2\ntorch==2.1.0\n")
        venv.create(folder / "venv", symlinks=True)
        (site,) = folder.glob("venv/lib/python*/site-packages")
        # Borrowed, since installing pip takes longer than any of these tests.
        (site / "pip").symlink_to(Path(pip.__file__).parent)
        (folder / "venv/bin/pip").write_text('#!/bin/sh\nexec python -m pip "$@"\n')
        (folder / "venv/bin/pip").chmod(0o755)
        # Its system Python stands for a base image, and must not be this machine's, which may have a torch.
        own = "[p for p in sys.path if '-packages' not in p or p.startswith(sys.prefix)]"
        (site / "sitecustomize.py").write_text(f"import sys; sys.path[:] = {own}")

        self.usual, self.special = folder / "usual", folder / "special"
        for index, build in ((self.usual, ""), (self.special, "+cpu")):
            for minor in range(3):
                add_torch_pair(index, f"2.{minor}.0", f"0.{minor}.0", build)
        add_wheel(self.special, "filelock", "1")
        for name in ("filelock", "numpy", "pillow"):
            add_wheel(self.usual, name, "2")
        add_wheel(self.usual, "timm", "1", ["torch", "torchvision"])
        add_wheel(self.usual, "transformers", "1", [])

    def run(self, *command, **variables):
        environment = {
            "PATH": f"{self.folder / 'venv' / 'bin'}:{os.environ['PATH']}",
            "PIP_INDEX_URL": self.usual.as_uri(),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONSTRAINT"), " "),
            **variables,
        }
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def install(self, **variables):
        return self.run("sh", self.folder / "build" / "install-torch.sh", **variables)

    def versions(self):
        listed = json.loads(self.run("pip", "list", "--format=json").stdout)
        return {
            each["name"]: each["version"] for each in listed if each["name"].startswith(("torch", "timm"))
        }


@pytest.fixture
def build(tmp_path):
    return Build(tmp_path)


def test_the_zoo_takes_the_pinned_torch_and_its_torchvision_from_the_index(build):
    rivals = build.folder / "rivals"
    add_torch_pair(rivals, "2.1.0", "0.1.0", "+cu130")

    done = build.install(
        ZOO="true",
        TORCH_INDEX=build.special.as_uri(),
        PIP_FIND_LINKS=str(rivals / "torch"),
        PIP_EXTRA_INDEX_URL=rivals.as_uri(),
    )

    assert done.returncode == 0, done.stderr
    assert build.versions() == {"torch": "2.1.0+cpu", "torchvision": "0.1.0+cpu", "timm": "1"}


def test_the_zoo_leaves_a_bases_own_torch_in_place(build):
    assert build.run("pip", "install", "torch==2.0.0").returncode == 0

    done = build.install(ZOO="true")

    assert done.returncode == 0, done.stderr
    assert build.versions() == {"torch": "2.0.0", "torchvision": "0.0.0", "timm": "1"}


def test_a_torchvision_for_another_build_fails_the_build(build):
    done = build.install(ZOO="true", PIP_FIND_LINKS=str(build.special / "torch"))

    assert done.returncode == 1
    assert "set TORCH_INDEX to take both from one index" in done.stderr
