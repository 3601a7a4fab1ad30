"""`kubectl apply` and `run --cluster`, in any order."""

import json
import signal
import subprocess
import sys

import pytest
import yaml

from cloudletbench.manifests import load_manifests
from cloudletbench.resources.traceset import TraceSet
from cloudletbench_cli.cluster.uploads import as_list
from tests.cluster.manifests import experiment, population, trace_set
from tests.cluster.support import cloudletbench, eventually
from tests.support import REPOSITORY

pytestmark = pytest.mark.cluster


def test_no_example_changes_by_being_applied_again_in_any_way(kubectl):
    # No pod can start, so nothing runs.
    kubectl("create", "quota", "none", "--hard=pods=0")
    examples = REPOSITORY / "examples"
    manifests = load_manifests([examples])
    assert len(manifests.resources) > 30
    kubectl("apply", "--filename", examples)
    # `run --cluster` sends a digest in place of a TraceSet that names this machine's files.
    resources = [r for r in manifests.resources if not (isinstance(r, TraceSet) and r.spec.local_fields)]
    for source, documents in ((examples, None), ("-", as_list(resources, manifests))):
        told = kubectl("apply", "--filename", source, stdin=documents).stdout
        assert {line.split()[-1] for line in told.splitlines()} == {"unchanged"}, told
    # Another manager conflicts over any field that it would change.
    kubectl("apply", "--server-side", "--field-manager=other", "--filename", examples)


def write_study(path, *, users=1, name="mine"):
    groups = [{"name": "a", "link": {"delay": "0.01s"}}]
    documents = [
        trace_set(),
        population(users=users, groups=groups),
        experiment(name, duration="60s", suspend=True),
    ]
    path.write_text(yaml.safe_dump_all(documents))
    return path


def submit(study, namespace):
    """Detaches once it follows."""
    command = [sys.executable, "-m", "cloudletbench_cli", "run", study, "--cluster", "-n", namespace]
    with subprocess.Popen(
        [*command, "--out", study.parent / "out"], stderr=subprocess.PIPE, text=True
    ) as run:
        told = []
        for line in run.stderr:
            told.append(line)
            if line.startswith("Suspended"):
                run.send_signal(signal.SIGINT)
    assert run.returncode == 130, told
    return "".join(told)


@pytest.mark.parametrize(
    "ways", [("run", "apply", "run"), ("apply --server-side", "run", "apply --server-side")]
)
def test_the_command_and_kubectl_take_turns(kubectl, namespace, tmp_path, ways):
    study = write_study(tmp_path / "study.yaml")
    for way in ways:
        submit(study, namespace) if way == "run" else kubectl(*way.split(), "--filename", study)
    assert [item["metadata"]["generation"] for item in kubectl.get("cloudletbench")["items"]] == [1, 1, 1]


def test_a_refused_experiment_leaves_its_population_as_it_was(kubectl, namespace, tmp_path):
    kubectl.apply(population())
    kubectl("create", "quota", "none", "--hard=count/experiments.cloudletbench.dev=0")
    eventually(lambda: kubectl.status("quota/none").get("hard"))
    study = write_study(tmp_path / "study.yaml", users=5)
    done = cloudletbench("run", study, "--cluster", "-n", namespace, "--out", tmp_path / "out", check=False)
    assert done.returncode == 1
    assert "nothing was changed" in done.stderr and "quota" in done.stderr
    [only] = json.loads(kubectl("get", "cloudletbench", "--output=json").stdout)["items"]
    assert only["spec"]["users"] == 1
