"""The link model is the same, compiled or as plain Python."""

import os
import shutil
import subprocess
import sys

import pytest

import hatch_build
from cloudletbench_emulator.links.model import IS_COMPILED, compiled
from tests.support import REPOSITORY, unavailable

_MODULES = """
from cloudletbench_emulator.links.model import IS_COMPILED, endpoint, events, pipe, sender, window
print(IS_COMPILED, {module.__file__.endswith(".py") for module in (endpoint, events, pipe, sender, window)})
"""
_ROUND_TRIPS = """
from dataclasses import replace
from benchmarks.link_fidelity import GRID, OTHERS, over_model
for workload in GRID + OTHERS:
    print(over_model(replace(workload, frames=40)))
"""


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    if not hatch_build.has_compiler():
        unavailable("there is no C compiler")
    hatch_build.compile_model()


def python(*arguments, plain, cwd=REPOSITORY):
    environment = {**os.environ, "CLOUDLETBENCH_PURE_PYTHON": str(int(plain))}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_compiled_modules_are_used_unless_told_otherwise():
    assert python("-c", _MODULES, plain=False) == "True {False}\n"
    assert python("-c", _MODULES, plain=True) == "False {True}\n"


def test_a_seed_gives_the_very_same_times_both_ways():
    native, plain = (python("-c", _ROUND_TRIPS, plain=plain).splitlines() for plain in (False, True))
    assert len(native) > 50 and native == plain


def test_the_models_tests_pass_the_other_way_too():
    assert " passed" in python(
        "-m", "pytest", "-p", "no:cacheprovider", "tests/links/test_model.py", plain=IS_COMPILED
    )


def test_what_was_compiled_from_other_source_is_not_used(tmp_path):
    package = REPOSITORY / "emulator" / "cloudletbench_emulator"
    copy = shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    assert python("-c", _MODULES, plain=False, cwd=tmp_path) == "True {False}\n"
    with (copy / "links" / "model" / compiled.SOURCES[-1].name).open("a") as source:
        source.write("# changed\n")
    assert python("-c", _MODULES, plain=False, cwd=tmp_path) == "False {True}\n"
