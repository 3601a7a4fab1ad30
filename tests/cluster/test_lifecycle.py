"""Queueing and stopping, while the operator is killed, upgraded and removed."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.cluster import faults
from tests.cluster.support import CHART, RELEASE, SYSTEM_NAMESPACE, Kubectl, eventually, execute, helm_install
from tests.cluster.sweeps import POPULATION, TRACE_SET, Sweep, frames_in

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(480)]

STAGES = {
    *("StartingBackends", "StartingEmulators", "Measuring", "Analysing"),
    *("Suspended", "Stopping", "Summarising"),
}


@pytest.fixture(scope="module")
def earlier_release(release, tmp_path_factory):
    """It has another CRD, another operator and store, and runs one Experiment at a time."""
    chart = shutil.copytree(CHART, tmp_path_factory.mktemp("earlier") / "chart")
    file = chart / "files" / "crds" / "experiments.yaml"
    crd = yaml.safe_load(file.read_text())
    del crd["spec"]["versions"][0]["additionalPrinterColumns"]
    file.write_text(yaml.safe_dump(crd))
    try:
        helm_install("--set=operator.maxConcurrentExperiments=1,store.dcgm.port=9401", chart=chart)
        yield
    finally:
        if "9401" in release("get", "deployments", "--output=yaml").stdout:
            helm_install()


def kill_the_operator_at_each_stage(sweep):
    """Returns the stages that never came."""
    left = set(STAGES)
    for status in sweep.kubectl.statuses(sweep.resource, timeout=400, what="the end"):
        if (stage := status.get("current", {}).get("stage") or status.get("reason")) in left:
            left.remove(stage)
            faults.kill("operator")
        if status.get("phase") in ("Complete", "Failed"):
            break
    return left


def test_queue_suspend_and_cancel_with_the_operator_killed_in_every_phase(earlier_release, kubectl, tmp_path):
    pending, first = Sweep(kubectl, "pending", population="absent"), Sweep(kubectl, "first", repetitions=3)
    with ThreadPoolExecutor() as background:
        spared = background.submit(kill_the_operator_at_each_stage, first)
        try:
            kubectl.apply(TRACE_SET, POPULATION)
            eventually(lambda: first.status.get("phase") == "Running", timeout=120, what="the first's start")
            second = Sweep(kubectl, "second")
            first.plays(run=1)
            second.reaches("Queued")
            assert not second.pods()
            # Both keep the population that they were accepted with.
            kubectl.patch(f"userpopulation/{POPULATION['metadata']['name']}", {"spec": {"users": 7}})
            kubectl.wait(second.resource, "ReferencesChanged")

            first.switch(suspend=True)
            first.let_users_finish()
            assert first.reaches("Suspended")["progress"] == "1/3"
            assert kubectl.condition(first.resource, "Suspended")["status"] == "True"

            assert second.reaches("Measuring")["current"]["users"] == 2
            first.switch(suspend=False)
            first.reaches("Queued")
            second.switch(cancel=True)
            first.plays(run=2)
        finally:
            first.switch(cancel=True)
        second.check(tmp_path, "cancelled Cancelled", ends="Cancelled")
        assert not spared.result()

    results = first.check(tmp_path, "completed", "cancelled Cancelled", ends="Cancelled")
    assert first.status["progress"] == "1/3"
    assert results.summary["points"][0]["users"]["finished"] == 2
    assert results.attempt("shard-0/report", run=2)["outcome"] == "interrupted"
    assert frames_in(results.folder / "runs" / "0002" / "attempt-1")
    assert pending.status["reason"] == "PopulationNotFound"


def test_upgrade_then_deletions_without_an_operator_then_reinstall(
    earlier_release, cluster, release, kubectl, make_namespace, tmp_path
):
    elsewhere = Kubectl(make_namespace())
    for namespace in (kubectl, elsewhere):
        namespace.apply(TRACE_SET, POPULATION)
    survivor = Sweep(kubectl, "survivor", repetitions=2)
    assert "CAPACITY" not in kubectl("get", "experiments").stdout
    survivor.plays(run=1)

    doomed = [Sweep(kubectl, "deleted", repetitions=2), Sweep(elsewhere, "homeless", repetitions=2)]
    helm_install()
    assert "CAPACITY" in kubectl("get", "experiments").stdout
    for sweep in (survivor, *doomed):
        sweep.completes(run=1)
    for sweep in (survivor, *doomed):
        sweep.plays(run=2)

    try:
        release("delete", "deployment", f"{RELEASE}-operator", "--cascade=foreground")
        kubectl("delete", doomed[0].resource)
        cluster("delete", "namespace", elsewhere.namespace, "--wait=false")
        eventually(lambda: not any(sweep.pods() for sweep in doomed), what="the pods' removal")

        execute("helm", "uninstall", RELEASE, "--namespace", SYSTEM_NAMESPACE, "--wait")
        assert not release.get("deployments")["items"]
        survivor.let_users_finish()
        cluster("wait", "--for=delete", f"namespace/{elsewhere.namespace}", "--timeout=60s")
        assert survivor.status["phase"] == "Running"
    finally:
        helm_install()

    elsewhere.restore_namespace()
    [point] = survivor.check(tmp_path, "completed", "completed").summary["points"]
    assert point["users"]["finished"] == 4
    for sweep in doomed:
        sweep.check(tmp_path, "completed", "cancelled Deleted", ends="Deleted")
