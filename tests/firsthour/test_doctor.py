"""A fake answers as kubectl does. tests/cluster/test_doctor.py has the real one."""

import contextlib
import json
import subprocess
from types import SimpleNamespace

import pytest

from cloudletbench import __version__
from cloudletbench.errors import RunError
from cloudletbench.store.protocol import StoreUnavailable
from cloudletbench_cli.cluster import installation
from cloudletbench_cli.cluster.kubectl import Kubectl
from cloudletbench_cli.doctor import cluster, machine

IMAGES = {"emulator": "e:1", "backend": "b:1", "vision": "v:1"}
REFUSED = RunError(
    'Error from server (Forbidden): pods "a" is forbidden: violates PodSecurity "baseline:latest"'
)
STORE = {"spec": {"template": {"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}}}}
NAMED = {"metadata": {"name": "one"}}


def forbidden(resource):
    return RunError(
        f'Error from server (Forbidden): User "ada" cannot list resource "{resource}" in API group'
    )


def items(*objects):
    return {"items": objects}


def settings(version=__version__):
    return json.dumps({"release": {"version": version}, "storeUrl": "http://store:8080", "images": IMAGES})


def locator(version=__version__):
    return {"metadata": {"annotations": {"cloudletbench.dev/settings": settings(version)}}}


def server(**status):
    return items({**NAMED, "status": status})


def pod(**state):
    statuses = [{"name": "injected", "state": {"running": {}}}, {"name": "shaper", "state": state}]
    return {"spec": {"nodeName": "n"}, "status": {"containerStatuses": statuses}}


def groups(*names):
    return {"groups": [{"name": name} for name in names]}


HEALTHY = {
    "--raw=/version": {"gitVersion": "v1.34.3-eks-1"},
    "--raw=/apis": groups("cloudletbench.dev"),
    "get clusterrole": locator(),
    "get namespace": NAMED,
    "get configmap": {"data": {"settings.json": settings()}},
    "component=prometheus": server(readyReplicas=1),
    "get deployments": items(STORE),
    "get persistentvolumeclaim": {"status": {"phase": "Bound", "capacity": {"storage": "10Gi"}}},
    "get storageclasses": items(NAMED),
    "get podmonitors": items(),
    "get nodes": items(*[{"status": {"allocatable": {"cpu": "4", "nvidia.com/gpu": "2"}}}] * 2),
    "SelfSubjectAccessReview create": {"status": {"allowed": True}},
    "get userpopulations": {"status": {"conditions": []}},
    "get pods": pod(terminated={"exitCode": 0}),
    "Pod create": "",
    "create": "",
    "delete": "",
}


@pytest.fixture
def ask(command, monkeypatch):
    """Runs `doctor --cluster`, where some replies differ from a healthy cluster's."""
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(cluster, "open_store", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr(cluster, "list_results", lambda *_: [])
    monkeypatch.setattr(cluster, "OPERATOR_SECONDS", 0)
    monkeypatch.setattr(installation, "OPERATOR_SECONDS", 0)
    monkeypatch.setattr(cluster, "POD_SECONDS", 0)

    def ask(changes, *options):
        left = set()

        def run(_, *arguments, stdin=None):
            sent = json.loads(stdin or '{"kind": ""}')
            line = " ".join((sent["kind"], *arguments))
            reply = next(reply for key, reply in (HEALTHY | changes).items() if key in line)
            if isinstance(reply, BaseException):
                raise reply
            if arguments[:2] == ("create", "--filename=-") and "metadata" in sent:
                left.add(sent["metadata"]["name"])
            if arguments[0] == "delete":
                left.remove(arguments[2])
            return reply if isinstance(reply, str) else json.dumps(reply)

        monkeypatch.setattr(Kubectl, "run", run)
        done = command("doctor", "--cluster", "-n", "lab", *options)
        assert left == set()
        return done

    return ask


def findings(done):
    checks = {check["name"]: check for check in json.loads(done.out)["checks"]}
    assert [name for name, check in checks.items() if check["ok"] is not True and not check["remedy"]] == []
    return checks


def not_yes(done):
    return {name: check["ok"] for name, check in findings(done).items() if check["ok"] is not True}


def test_a_healthy_cluster(ask):
    done = ask({}, "--json")

    assert (done.status, not_yes(done)) == (0, {})
    assert findings(done)["gpu"]["detail"] == "the nodes offer 4 nvidia.com/gpu"


UNINSTALLED = dict.fromkeys(("version", "operator", "store", "netem", "prometheus"))
EDITOR = {"get clusterrole": forbidden("clusterroles")}
NO_SERVER = {"component=prometheus": items()}
STACK = NO_SERVER | {"--raw=/apis": groups("cloudletbench.dev", "monitoring.coreos.com")}
NO_ACCESS = {"access": False} | dict.fromkeys(("operator", "store", "podSecurity", "netem"))


@pytest.mark.parametrize(
    ("changes", "status", "expected"),
    [
        ({"--raw=/version": RunError("connection refused")}, 1, {"kubernetes": False}),
        ({"--raw=/version": {"gitVersion": "v1.9.30"}}, 1, {"kubernetes": False}),
        ({"get clusterrole": ""}, 1, {"chart": False, "storage": False, **UNINSTALLED}),
        ({"get clusterrole": RunError("timeout")}, 1, {"chart": None, "storage": None, **UNINSTALLED}),
        ({"get clusterrole": locator("0.0.1")}, 0, {"version": False}),
        ({"SelfSubjectAccessReview create": {"status": {"allowed": False}}}, 1, NO_ACCESS),
        ({"get namespace": ""}, 1, NO_ACCESS),
        ({"get userpopulations": {}}, 1, {"operator": False}),
        ({"get userpopulations": RunError("timeout")}, 1, {"operator": None}),
        (EDITOR, 0, {}),
        (EDITOR | {"get configmap": NAMED}, 1, {"chart": None, "storage": None, **UNINSTALLED}),
        (EDITOR | {"--raw=/apis": groups()}, 1, {"chart": False, "storage": False, **UNINSTALLED}),
        ({"get persistentvolumeclaim": {"status": {"phase": "Pending"}}}, 0, {"storage": False}),
        ({"get deployments": forbidden("deployments")}, 0, {"storage": None}),
        ({"Pod create": REFUSED}, 0, {"podSecurity": False, "netem": False}),
        ({"Pod create": RunError("exceeded quota")}, 0, {"podSecurity": None, "netem": None}),
        ({"get pods": pod(terminated={"exitCode": 1, "message": "on node n, no ifb"})}, 0, {"netem": False}),
        ({"get pods": pod(terminated={"exitCode": 137, "reason": "OOMKilled"})}, 0, {"netem": None}),
        ({"get pods": pod(waiting={"reason": "ErrImagePull"})}, 0, {"netem": None}),
        ({"get pods": {"spec": {}, "status": {}}}, 0, {"netem": None}),
        ({"get nodes": forbidden("nodes")}, 0, {"gpu": None}),
        ({"get nodes": items({"status": {"allocatable": {"nvidia.com/gpu": "0"}}})}, 0, {"gpu": False}),
        ({"component=prometheus": server()}, 0, {"prometheus": False}),
        ({"component=prometheus": forbidden("deployments")}, 0, {"prometheus": None}),
        (NO_SERVER, 0, {"prometheus": False}),
        (STACK, 0, {"prometheus": False}),
        (STACK | {"get podmonitors": items(NAMED)}, 0, {"prometheus": None}),
    ],
)
def test_each_fault_shows_where_it_lies_and_nowhere_else(ask, changes, status, expected):
    done = ask(changes, "--json")

    assert (done.status, not_yes(done)) == (status, expected)


def test_a_store_that_is_down_or_whose_bucket_is(ask, monkeypatch):
    monkeypatch.setattr(cluster, "list_results", failing_with(StoreUnavailable("no bucket")))

    assert not_yes(ask({}, "--json")) == {"store": False}


def test_ctrl_c_removes_the_trial_pod(ask):
    assert ask({"get pods": KeyboardInterrupt()}).status == 130


def test_the_table_never_shows_doubt_as_an_answer(ask):
    text = " ".join(ask({"get nodes": forbidden("nodes"), "get userpopulations": RunError("?")}).out.split())

    assert "gpu could not tell you may not list nodes" in text
    assert text.endswith("Could not tell whether Experiments can run: see operator.")


def test_this_machine(command, tmp_path):
    done = command("doctor", "--json")

    checks = findings(done)
    assert (done.status, checks["storage"]["ok"], checks["vision"]["ok"]) == (0, True, True)
    assert None not in (checks["netem"]["ok"], checks["gpu"]["ok"])
    assert list(tmp_path.iterdir()) == []


def failing_with(error):
    def run(*_, **__):
        raise error

    return run


@pytest.mark.parametrize(
    ("run", "has_gpu"),
    [
        (lambda *_, **__: SimpleNamespace(returncode=0, stdout="A100"), True),
        (lambda *_, **__: SimpleNamespace(returncode=-11, stderr=""), None),
        (failing_with(subprocess.TimeoutExpired("python", 1)), None),
    ],
)
def test_a_machine_without_a_place_for_results(command, tmp_path, monkeypatch, run, has_gpu):
    (tmp_path / "results").touch()
    monkeypatch.setattr(machine, "netem_obstacle", lambda: None)
    monkeypatch.setattr(subprocess, "run", run)

    done = command("doctor", "--json")

    checks = findings(done)
    assert (done.status, checks["storage"]["ok"], checks["gpu"]["ok"]) == (1, False, has_gpu)
