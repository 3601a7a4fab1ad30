import json

import pytest

from tests.cluster.support import Kubectl, cloudletbench

pytestmark = pytest.mark.cluster


def test_an_editor_learns_what_the_cluster_can_do(make_namespace, tmp_path, monkeypatch):
    kubectl = Kubectl(make_namespace("privileged"))
    kubectl("create", "rolebinding", "ada", "--clusterrole=edit", "--user=ada")
    config = json.loads(kubectl("config", "view", "--minify", "--flatten", "--output=json").stdout)
    config["users"][0]["user"]["as"] = "ada"
    (tmp_path / "kubeconfig").write_text(json.dumps(config))

    with monkeypatch.context() as editor:
        editor.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        done = cloudletbench("doctor", "--cluster", "-n", kubectl.namespace, "--json")

    answers = {check["name"]: check["ok"] for check in json.loads(done.stdout)["checks"]}
    # The first depends on the host's kernel, and the second on which tests ran before.
    assert answers.pop("netem") is not None, done.stdout
    assert answers.pop("prometheus") is not True
    assert {name: ok for name, ok in answers.items() if not ok} == {"storage": None, "gpu": None}
    left = kubectl.get("pods,userpopulations")["items"]
    assert [item for item in left if "deletionTimestamp" not in item["metadata"]] == []
