"""The scripts in hack/, with fakes that only record their calls in place of Docker, kind and kubectl."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cloudletbench import __version__
from tests.support import REPOSITORY, unavailable


def test_shellcheck_finds_nothing():
    if not shutil.which("shellcheck"):
        unavailable("shellcheck is not on PATH")
    scripts = [*REPOSITORY.glob("hack/**/*.sh"), *REPOSITORY.glob("images/*.sh"), REPOSITORY / ".ci" / "run"]
    # Files that are sourced set variables for each other, which SC2034 calls unused.
    options = ["--external-sources", "--source-path=hack:hack/cluster:hack/cluster/lab", "--exclude=SC2034"]

    result = subprocess.run(
        ["shellcheck", *options, *scripts], cwd=REPOSITORY, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stdout


def test_a_cluster_test_gets_the_images_and_never_the_users_kubeconfig(machine):
    result = machine.run("test-cluster.sh", "env")

    assert result.returncode == 0, result.stderr
    variables = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert variables["CLOUDLETBENCH_TEST_CLUSTER"] == "kind"
    assert (variables["CLOUDLETBENCH_TEST_REGISTRY"], variables["CLOUDLETBENCH_TEST_TAG"]) == (
        "localhost",
        __version__,
    )
    assert len(machine.calls("kind load image-archive --name faked")) == 4
    assert variables["KUBECONFIG"].startswith(str(machine.home))
    assert {call.split("KUBECONFIG=")[1] for call in machine.calls(("kind", "kubectl"))} == {
        variables["KUBECONFIG"]
    }


def test_a_failed_cluster_test_shows_events_and_removes_the_cluster(machine):
    result = machine.run("test-cluster.sh", "sh", "-c", "exit 7")

    assert result.returncode == 7
    assert any("get events" in call for call in machine.calls("kubectl"))
    assert machine.calls("kind")[-1].startswith("kind delete cluster --name faked")
    assert list(machine.home.glob(".cache/cloudletbench/clusters/*")) == []


def test_a_push_names_the_registry_the_tag_and_the_platforms(machine):
    result = machine.run(
        "images.sh", "push", REGISTRY="registry.test/team", TAG="v2", PLATFORMS="linux/amd64,linux/arm64"
    )

    assert result.returncode == 0, result.stderr
    builds = machine.calls("docker buildx build")[::2]
    for image, build in zip(["operator", "emulator", "backend", "vision"], builds, strict=True):
        assert f"--target {image} --tag registry.test/team/cloudletbench-{image}:v2 --push" in build
        assert "--platform linux/amd64,linux/arm64" in build


def test_images_that_are_left_out_are_named(machine):
    without_vision = {"IMAGES": "operator emulator backend"}

    first = machine.run("images.sh", "load", **without_vision)
    assert len(machine.calls("docker buildx build")) == 3
    machine.run("images.sh", "load", IMAGES="vision")
    later = machine.run("images.sh", "load", **without_vision)

    assert "app: vision" in first.stderr and "IMAGES=vision" in first.stderr
    assert "Left out vision: the chart keeps its earlier build" in later.stderr


@pytest.mark.parametrize("builder", ["docker", "podman", "buildah"])
def test_every_builder_gets_pips_settings_as_secrets(machine, builder):
    (machine.home / "bin" / "python3").unlink()
    (machine.home / "wheels").mkdir()
    (machine.home / "authority").write_text("a certificate")
    (machine.home / "mine.conf").write_text(
        "[global]\nindex-url = https://overridden.test\n"
        "[install]\nextra-index-url =\n  file:///only/here\n  https://extra.test\n"
    )
    variables = {
        "PATH": f"{machine.home / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PIP_CONFIG_FILE": str(machine.home / "mine.conf"),
        "PIP_INDEX_URL": "https://me:hunter2@mirror.test/simple",
        "PIP_CERT": str(machine.home / "authority"),
        "PIP_FIND_LINKS": f"https://links.test {machine.home / 'wheels'}",
        "TORCH_INDEX": "https://me:hunter2@torch.test",
    }

    result = machine.run("images.sh", "build", BUILDER=builder, IMAGES="vision", **variables)

    assert result.returncode == 0, result.stderr
    assert set((machine.home / "pip.conf").read_text().splitlines()) >= {
        "index-url = https://me:hunter2@mirror.test/simple",
        "extra-index-url = https://extra.test",
        "find-links = /run/wheels https://links.test",
        "cert = /run/secrets/pip.crt",
    }
    assert (machine.home / "pip.crt").read_text() == "a certificate"
    assert (machine.home / "torch-index").read_text().strip() == variables["TORCH_INDEX"]
    [build] = machine.calls(f"{builder} build")
    assert f"--build-context wheels={machine.home / 'wheels'} " in build
    assert "hunter2" not in build


@pytest.mark.parametrize(
    ("command", "variables", "message"),
    [
        (["images.sh", "push"], {}, "say where to push"),
        (["images.sh", "build"], {"BUILDER": "kaniko"}, "BUILDER must be"),
        (["images.sh", "build"], {"IMAGES": "operator,backend"}, "not operator,backend"),
        (["cluster.sh", "start"], {}, "usage:"),
        (["cluster.sh", "run", "true"], {}, "the cluster is not up"),
        (["cluster.sh", "down"], {"CLUSTER": "Not a name"}, "CLUSTER must be"),
    ],
)
def test_mistakes_are_named(machine, command, variables, message):
    result = machine.run(*command, **variables)

    assert result.returncode == 1
    assert message in result.stderr
