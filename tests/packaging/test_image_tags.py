"""Which images the chart runs after hack/images.sh. Helm is real, and the builders are fakes."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from cloudletbench import __version__
from tests.support import unavailable

REMOTE = "registry.test:5000/team"
NAMES = ("operator", "store", "emulator", "backend", "vision")


def helm(*arguments):
    if shutil.which("helm") is None:
        unavailable("helm is not installed")
    done = subprocess.run(["helm", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def installed(chart, **image):
    """The image and the pull policy of each of NAMES."""
    values = [f"--set-string=image.{name}={value}" for name, value in image.items()]
    text = helm("template", "cloudletbench", chart, "--set=crds.install=false", *values)
    containers = {
        container["name"]: container
        for document in yaml.load_all(text, yaml.CSafeLoader)
        if document and document["kind"] == "Deployment"
        for container in document["spec"]["template"]["spec"]["containers"]
    }
    [settings] = (v["value"] for v in containers["operator"]["env"] if v["name"] == "CLOUDLETBENCH_SETTINGS")
    runs = json.loads(settings)["images"]
    images = {n: containers[n]["image"] if n in containers else runs[n] for n in NAMES}
    return images, {
        n: containers[n]["imagePullPolicy"] if n in containers else runs["pullPolicy"] for n in NAMES
    }


def make(machine, action, **variables):
    result = machine.run("images.sh", action, **variables)
    assert result.returncode == 0, result.stderr


def tags(images):
    return {image.rpartition(":")[2] for image in images.values()}


@pytest.mark.parametrize("builder", ["docker", "podman", "buildah"])
@pytest.mark.parametrize(
    ("action", "variables", "values"),
    [
        ("load", {}, {}),
        ("push", {"REGISTRY": REMOTE}, {"registry": REMOTE + "/"}),
        (
            "push",
            {"REGISTRY": REMOTE, "TAG": "dev", "PLATFORMS": "linux/arm64"},
            {"registry": REMOTE, "tag": "dev"},
        ),
    ],
)
def test_an_upgrade_follows_a_rebuild_to_images_that_were_sent(machine, builder, action, variables, values):
    make(machine, action, BUILDER=builder, **variables)
    before, _ = installed(machine.chart, **values)
    make(machine, action, BUILDER=builder, CONTENT="second", **variables)
    after, policies = installed(machine.chart, **values)

    assert all(after[name] != before[name] for name in NAMES)
    assert set(policies.values()) == {"IfNotPresent"}
    sent = "\n".join(call for call in machine.calls(builder) if re.search(r"\b(push|save) ", call))
    for image in after.values():
        assert f"{image} " in sent
        assert f"{image.rpartition('-')[0]} " in sent


def test_the_same_images_again_roll_nothing(machine):
    make(machine, "load")
    before = installed(machine.chart)
    make(machine, "load")

    assert installed(machine.chart) == before


def test_one_image_may_be_built_alone(machine):
    make(machine, "load")
    before, _ = installed(machine.chart)
    make(machine, "load", IMAGES="vision", CONTENT="second")
    after, _ = installed(machine.chart)

    assert [name for name in NAMES if after[name] != before[name]] == ["vision"]


def test_another_vision_image_follows_its_rebuild_too(machine):
    make(machine, "push", REGISTRY=REMOTE, IMAGES="vision", TAG="cuda")
    images, _ = installed(machine.chart, vision=f"{REMOTE}/cloudletbench-vision:cuda")

    assert re.fullmatch(f"{REMOTE}/cloudletbench-vision:cuda-[0-9a-f]{{12}}", images["vision"])


def test_a_packaged_chart_keeps_what_was_built(machine, tmp_path):
    make(machine, "push", REGISTRY=REMOTE)
    helm("package", machine.chart, "--destination", tmp_path)
    [package] = tmp_path.glob("*.tgz")

    assert installed(package, registry=REMOTE) == installed(machine.chart, registry=REMOTE)


def test_a_build_that_was_not_sent_is_not_named(machine):
    make(machine, "load")
    before = installed(machine.chart)

    assert machine.run("images.sh", "load", CONTENT="second", FAILING="kind load").returncode != 0
    assert installed(machine.chart) == before


def test_a_build_that_is_left_to_be_pushed_by_hand_is_pulled(machine):
    make(machine, "push", REGISTRY=REMOTE)
    make(machine, "build", REGISTRY=REMOTE, CONTENT="second")
    images, policies = installed(machine.chart, registry=REMOTE)

    assert (tags(images), set(policies.values())) == ({__version__}, {"Always"})


@pytest.mark.parametrize(
    ("values", "tag", "policy"),
    [
        ({"registry": "elsewhere.test"}, __version__, "Always"),
        ({"registry": "localhost:5000"}, __version__, "Always"),
        ({"registry": REMOTE, "tag": "other"}, "other", "Always"),
        ({"registry": REMOTE, "tag": __version__}, __version__, "Always"),
        ({"registry": "elsewhere.test", "pullPolicy": "Never"}, __version__, "Never"),
        ({}, __version__, "IfNotPresent"),
        ({"registry": "localhost/mine"}, __version__, "IfNotPresent"),
    ],
)
def test_a_tag_that_can_move_is_pulled_where_there_is_a_registry(machine, values, tag, policy):
    make(machine, "push", REGISTRY=REMOTE)
    images, policies = installed(machine.chart, **values)

    assert (tags(images), set(policies.values())) == ({tag}, {policy})


@pytest.mark.parametrize(
    ("vision", "policy"),
    [
        ("", "Always"),
        ("elsewhere.test/vision@sha256:0", "IfNotPresent"),
        ("localhost/vision:1", "IfNotPresent"),
    ],
)
def test_runs_pull_while_the_vision_image_can_move(machine, vision, policy):
    make(machine, "push", REGISTRY=REMOTE, IMAGES="operator emulator backend")
    _, policies = installed(machine.chart, registry=REMOTE, vision=vision)

    assert (policies["operator"], policies["vision"]) == ("IfNotPresent", policy)
