import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml

import hatch_build
from cloudletbench_emulator.links.model import compiled
from tests.cluster.manifests import SHORT_TASK
from tests.support import REPOSITORY

# Found on disk, so that a package missing from pyproject.toml is noticed.
PACKAGES = sorted(path.parent for path in REPOSITORY.glob("*/cloudletbench*/__init__.py"))


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=REPOSITORY)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A virtual environment with the wheel in it, which borrows this environment's dependencies."""
    prefix = tmp_path_factory.mktemp("environment").resolve()
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"]
    run(*pip, "install", "--no-deps", "--no-compile", "--no-index", wheel, cwd=prefix)
    # Python reads no .pth file in a folder added this way, so the editable checkout stays out of reach.
    (site_packages,) = prefix.glob("lib/python*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return prefix


def test_the_wheel_holds_every_module_and_data_file(wheel):
    expected = {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file()
        and {"__pycache__", "_compiled"}.isdisjoint(path.parts)
        and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        shipped = set(archive.namelist())

    assert "cloudletbench/py.typed" in expected
    assert expected - shipped == set()
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in shipped)


def test_the_wheel_holds_the_compiled_link_model_if_there_is_a_compiler(wheel, installed):
    script = "from cloudletbench_emulator.links.model import IS_COMPILED, connection; print(IS_COMPILED)"
    expected = hatch_build.has_compiler() and compiled.is_wanted()
    assert run(installed / "bin" / "python", "-c", script, cwd=installed) == f"{expected}\n"
    assert wheel.name.endswith("-py3-none-any.whl") != expected


def test_without_a_compiler_the_wheel_is_plain_python(tmp_path, monkeypatch):
    source = tmp_path / "source"
    for folder in [*(package.parent for package in PACKAGES), REPOSITORY / "examples"]:
        left_out = shutil.ignore_patterns("__pycache__", "_compiled", "photos")
        shutil.copytree(folder, source / folder.name, ignore=left_out)
    for name in ("LICENSE", "README.md", "constraints.txt", "hatch_build.py", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, source)
    monkeypatch.setenv("CC", str(tmp_path / "no-compiler"))
    script = "import hatchling.build as b; print(b.get_requires_for_build_wheel(), b.build_wheel('..'))"
    assert re.fullmatch(r"\[\] \S+-py3-none-any.whl\n", run(sys.executable, "-c", script, cwd=source))


def test_imports_come_from_the_wheel(installed, tmp_path):
    script = (
        "import importlib.util, json, sys;"
        "print(json.dumps([[importlib.util.find_spec(name).origin for name in sys.argv[1:]], sys.path]))"
    )
    names = [package.name for package in PACKAGES]
    origins, search_path = json.loads(run(installed / "bin" / "python", "-c", script, *names, cwd=tmp_path))

    assert [origin for origin in origins if not Path(origin).is_relative_to(installed)] == []
    assert {str(package.parent) for package in PACKAGES}.isdisjoint(search_path)


def test_the_demo_runs_outside_the_checkout(installed, tmp_path):
    run(installed / "bin" / "cloudletbench", "init", cwd=tmp_path)
    demo = tmp_path / "demo.yaml"
    resources = [resource for resource in yaml.safe_load_all(demo.read_text()) if resource]
    for resource in resources:
        spec = resource["spec"]
        if resource["kind"] == "TraceSet":
            spec["rendered"] |= SHORT_TASK
        if resource["kind"] == "UserPopulation":
            spec["users"] = 1
        if resource["kind"] == "Experiment":
            # One user gives too few samples to judge an objective by.
            for field in ("sweep", "capacity", "repetitions", "objective"):
                spec.pop(field, None)
    demo.write_text(yaml.safe_dump_all(resources))

    run(installed / "bin" / "cloudletbench", "run", demo, "--out", "results", cwd=tmp_path)

    summary = json.loads((tmp_path / "results" / "summary.json").read_text())
    (point,) = summary["points"]
    assert summary["phase"] == "Complete"
    assert (point["users"]["started"], point["users"]["finished"]) == (1, 1)


def test_no_requirement_trips_older_pip(wheel):
    # pip 23, which Python 3.11 ships, cannot parse `name===1.0; extra == "dev"` and then installs nothing.
    (distribution,) = metadata.distributions(path=[str(wheel)])

    assert [requirement for requirement in distribution.requires if "===" in requirement] == []
