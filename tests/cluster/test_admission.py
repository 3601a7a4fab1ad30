"""The API server and `validate` agree."""

import json

import pytest

from cloudletbench.manifests import load_manifests
from cloudletbench.schema.crds import KINDS
from tests.cluster.support import cloudletbench, eventually
from tests.manifests.study import BAD, DEEP, EXPERIMENT, SCALARS, SPELT, STUDY, TEMPLATE, changed

pytestmark = pytest.mark.cluster

DRY_RUN = ("create", "--dry-run=server", "--filename", "-")

# It refers to nothing that exists, so it only waits.
ELABORATE = f"""\
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {{name: study}}
spec:
  traceSet: absent
  population: absent
  duration: 1m
  backend:
    {TEMPLATE}
    port: 80
    tolerations: [{{key: a, operator: Exists}}]
    resources: {{limits: {{cpu: 1}}}}
    pools: [{{name: near}}, {{name: far, affinity: {{nodeAffinity: {{}}}}}}]
  sweep:
    axes: [{{path: population.link, values: [{{delay: 1ms}}, 2, null]}}]
    include:
      - {{name: one, set: [{{path: population.link, value: {{delay: 1ms}}}}]}}
      - {{name: two, set: []}}
"""


def test_what_the_schema_can_see_is_refused_at_admission(kubectl):
    kubectl(*DRY_RUN, stdin=STUDY)
    kubectl(*DRY_RUN, stdin=SPELT)
    admitted = {
        name for name, bad in BAD.items() if not kubectl(*DRY_RUN, stdin=bad.text, check=False).returncode
    }
    assert admitted == {name for name, bad in BAD.items() if bad.admitted}


def test_the_rest_ends_with_accepted_false(kubectl):
    # One namespace holds them all, so each gets names of its own.
    cases = dict(enumerate(name for name, bad in BAD.items() if bad.admitted))
    for number, name in cases.items():
        text = BAD[name].text
        for old in ("name: tower", "traceSet: tower", "visitors", "name: study"):
            text = text.replace(old, f"{old}-{number}")
        kubectl.apply(text)
    waiting = dict(cases)

    def all_refused():
        for item in kubectl.get("experiments")["items"]:
            for condition in item.get("status", {}).get("conditions", ()):
                if condition["type"] == "Accepted" and condition["reason"] == "InvalidSpec":
                    assert condition["status"] == "False"
                    waiting.pop(int(item["metadata"]["name"].removeprefix("study-")), None)
        return not waiting

    try:
        eventually(all_refused, timeout=90)
    finally:
        print("not refused:", list(waiting.values()))


def test_a_template_of_any_depth_is_refused_and_stops_no_operator(kubectl, release):
    def restarts():
        [pod] = release.pods("app.kubernetes.io/component=operator")
        return pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]

    before = restarts()
    kubectl("create", "--filename=-", stdin=DEEP)
    kubectl.wait("experiment/deep", "Accepted=False")
    assert "nested deeper" in kubectl("get", "experiment/deep", "--output=jsonpath={.status.message}").stdout
    assert restarts() == before


def test_scalars_parse_as_kubectl_parses_them(kubectl):
    axis = "sweep:\n    axes:\n    - path: traceSet\n      values:" + "".join(
        f"\n      - {s}" for s in SCALARS
    )
    done = kubectl(*DRY_RUN, "--output", "json", stdin=changed("repetitions: 2", axis, EXPERIMENT))
    values = json.loads(done.stdout)["spec"]["sweep"]["axes"][0]["values"]
    assert {text: repr(value) for text, value in zip(SCALARS, values, strict=True)} == {
        text: repr(value) for text, value in SCALARS.items()
    }


def test_defaults_change_nothing_and_stored_objects_load_again(kubectl, tmp_path):
    text = changed("repetitions: 2", "objective: {}\n  capacity: {maxUsers: 9}\n  emulator: {}")
    text = changed("weight: 3", "weight: 3.0\n      tokens: null\n      model: {stoic: {}}", text)
    (tmp_path / "written.yaml").write_text(text)
    kubectl.apply(text)
    (tmp_path / "stored.yaml").write_text(kubectl("get", "cloudletbench", "--output", "yaml").stdout)

    spec = kubectl.get("exp/study")["spec"]
    assert (spec["seed"], spec["backend"]["warmup"], spec["objective"]["maxLost"]) == (1, "2s", "1%")
    assert "lego" not in spec["backend"] and "profile" not in spec["objective"]
    written, stored = (
        load_manifests([tmp_path / name]).resources for name in ("written.yaml", "stored.yaml")
    )
    assert {r.name: r.spec.resolved() for r in stored} == {r.name: r.spec.resolved() for r in written}
    cloudletbench("validate", "--cluster", tmp_path / "stored.yaml")


def test_only_suspend_and_cancel_may_change(kubectl):
    kubectl.apply(ELABORATE)
    edits = {
        "/seed": ("replace", 2),
        "/duration": ("remove", None),
        "/objective": ("add", {}),
        "/backend/template/spec/containers/0/image": ("replace", "example.test/other"),
        "/backend/template/spec/hostNetwork": ("add", True),
        "/backend/tolerations/0/key": ("replace", "b"),
        "/backend/resources/limits/cpu": ("replace", "2"),
        "/backend/pools/1/affinity/nodeAffinity/a": ("add", 1),
        "/backend/pools": ("replace", [{"name": "far", "affinity": {"nodeAffinity": {}}}, {"name": "near"}]),
        "/sweep/axes/0/values/0/delay": ("replace", "2ms"),
        "/sweep/axes/0/values/1": ("replace", 3),
        "/sweep/axes/0/values/2": ("replace", 3),
        "/sweep/axes/0/values/-": ("add", 3),
        "/sweep/include/0/set/0/value/delay": ("replace", "2ms"),
        "/sweep/include/1/name": ("replace", "three"),
        "/suspend": ("replace", True),
        "/cancel": ("replace", True),
    }
    allowed = set()
    for path, (operation, value) in edits.items():
        patch = json.dumps([{"op": operation, "path": f"/spec{path}", "value": value}])
        done = kubectl("patch", "exp/study", "--dry-run=server", "--type=json", "--patch", patch, check=False)
        if done.returncode == 0:
            allowed.add(path)
        else:
            assert "cannot change: only suspend and cancel may" in done.stderr
    assert allowed == {"/suspend", "/cancel"}
    kubectl.apply(ELABORATE + "  suspend: true\n")
    assert kubectl.get("exp/study")["spec"]["suspend"]


def test_explain_teaches_and_the_short_names_are_ours_alone(kubectl):
    explained = " ".join(kubectl("explain", "upop.spec.groups.link.delay").stdout.split())
    assert "One-way delay" in explained
    listed = kubectl("api-resources", "--no-headers").stdout.replace(",", " ").split()
    assert [listed.count(kind.short_name) for kind in KINDS] == [1, 1, 1]
