import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import REPOSITORY

IMAGES = ["operator", "emulator", "backend", "vision"]
COMMAND_LINE_ONLY = {"rich", "typer", "uplot-python"}
WITH_CUDA = ("nvidia-", "cuda-", "triton")
INGEST = "cloudletbench_operator.ingest"
ANALYSIS = ["cloudletbench_analysis.judge", "cloudletbench_analysis.outputs"]


def names(lines):
    return {canonicalize_name(Requirement(line).name) for line in lines if line and not line.startswith("#")}


def listed(image):
    layers = ("common", "backend", image) if image == "vision" else ("common", image)
    files = [REPOSITORY / "images" / "requirements" / f"{name}.txt" for name in layers]
    return names(line for file in files for line in file.read_text().splitlines())


def installed_in(image):
    found, waiting = set(), [(name, "") for name in listed(image)]
    while waiting:
        name, extra = entry = waiting.pop()
        if entry in found:
            continue
        found.add(entry)
        for requirement in map(Requirement, metadata.requires(name) or []):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                waiting += [(canonicalize_name(requirement.name), each) for each in {"", *requirement.extras}]
    return {name for name, _ in found}


def modules_under(root):
    paths = sorted(path.relative_to(REPOSITORY / root) for path in (REPOSITORY / root).rglob("*.py"))
    modules = [".".join(path.with_suffix("").parts) for path in paths if path.stem != "__main__"]
    return [module.removesuffix(".__init__") for module in modules]


def modules_run_by(image):
    operator = modules_under("operator")
    ingest = [module for module in operator if module.startswith(INGEST)]
    data_sets = [name for name in modules_under("vision") if name.startswith("cloudletbench_vision.data")]
    return {
        "operator": [module for module in operator if module not in ingest] + ANALYSIS,
        "emulator": modules_under("emulator"),
        "backend": modules_under("backends") + ingest + data_sets,
        "vision": modules_under("vision"),
    }[image]


def import_in(image, modules):
    available = installed_in(image) | {"cloudletbench"}
    hidden = [
        package
        for package, distributions in metadata.packages_distributions().items()
        if available.isdisjoint(map(canonicalize_name, distributions))
    ]
    script = Path(__file__).with_name("import_without.py")
    return subprocess.run(
        [sys.executable, script, ",".join(hidden), *modules], capture_output=True, text=True
    )


def test_the_images_together_install_what_the_project_declares():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = names(project["dependencies"] + extras["operator"] + extras["vision"])

    assert set().union(*map(listed, IMAGES)) == declared - COMMAND_LINE_ONLY


@pytest.mark.parametrize("image", IMAGES)
def test_everything_in_an_image_is_pinned(image):
    pinned = names((REPOSITORY / "constraints.txt").read_text().splitlines())

    # A CUDA build of torch names the versions of NVIDIA's libraries itself.
    assert {name for name in installed_in(image) - pinned if not name.startswith(WITH_CUDA)} == set()


@pytest.mark.parametrize("image", IMAGES)
def test_an_image_has_the_libraries_that_its_code_imports(image):
    result = import_in(image, modules_run_by(image))

    assert result.returncode == 0, result.stderr


def test_a_library_that_an_image_lacks_is_noticed():
    assert "ModuleNotFoundError" in import_in("emulator", ["pandas"]).stderr


def test_the_emulator_image_stays_light():
    assert installed_in("emulator").isdisjoint({"kopf", "kubernetes", "pandas", "opencv-python-headless"})
