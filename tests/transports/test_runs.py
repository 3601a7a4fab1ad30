"""Whole local runs against applications that are not ours."""

import re
import sys

import pytest
import yaml

from tests.support import REPOSITORY
from tests.transports import rig

APPLICATIONS = [sys.executable, "-S", str(rig.HERE / "applications.py")]
TOKEN = "hunter2-b81f"
BEARER = {
    "name": "Authorization",
    "prefix": "Bearer ",
    "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}},
}


def write_secret(lab, **values):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "api"}, "stringData": values}
    (lab.folder / "secret.yaml").write_text(yaml.safe_dump(secret))


def test_users_finish_the_task_in_each_family_of_protocols(lab, peers, certificate):
    https = {
        "http": {"headers": [BEARER]},
        "tls": {"caFrom": {"secretKeyRef": {"name": "api", "key": "ca.crt"}}},
    }
    websocket = {"websocket": {"headers": [BEARER], "replyWhen": [{"field": "task", "present": True}]}}
    legacy = {"legacyGabriel": {}, "feedback": {"step": {"field": "result.task.built"}}}
    cases = {
        "grpc": ([*rig.PEER, "serve", "grpc=$(PORT)"], {"gabriel": {"transport": "grpc"}}, False),
        "legacy": ([*APPLICATIONS, "legacy"], legacy, True),
        "https": ([*APPLICATIONS, "http", str(certificate.path), str(certificate.key)], https, False),
        "websocket": ([sys.executable, str(rig.HERE / "applications.py"), "websocket"], websocket, True),
        "custom": ([*APPLICATIONS, "lines"], {"custom": {"import": "lines:Lines"}}, False),
    }
    include = []
    for name, (command, protocol, tap) in cases.items():
        settings = {"command": command, "protocol": {"feedback": rig.STEP_RULE, **protocol}, "tap": tap}
        include.append(
            {"name": name, "set": [{"path": f"backend.{k}", "value": v} for k, v in settings.items()]}
        )
    (plug_in,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/reference/backends.md").read_text(), re.DOTALL
    )
    (lab.folder / "lines.py").write_text(plug_in)
    write_secret(lab, token=TOKEN, **{"ca.crt": certificate.pem})
    lab.environment["EXPECTED"] = f"Bearer {TOKEN}"

    result = lab.write(
        trace=rig.write_task(lab.folder / "task.trace"),
        population={"users": 1, "link": {"delay": "15ms", "rate": "20Mbit"}},
        backend={"command": ["true"], "warmup": "0s"},
        shaping="model",
        sweep={"include": include},
    ).run("secret.yaml")

    points = {point["name"]: point for point in result.summary["points"]}
    assert points.keys() == cases.keys()
    for name, point in points.items():
        rich = point["feedbackRich"]
        assert (point["users"]["finished"], point["frames"]["lost"], rich["count"]) == (1, 0, 2), name
        assert rich["rttMs"]["mean"] > (110 if name == "https" else 50)
        if cases[name][2]:
            assert min(rich["uplinkMs"]["mean"], rich["downlinkMs"]["mean"]) > 10
            assert rich["processingMs"]["mean"] > 20
        else:
            assert rich["uplinkMs"] is rich["downlinkMs"] is None
            assert "feedbackRich.uplinkMs" in point["unavailable"]
            assert (rich["processingMs"] is None) == (name != "https")
    assert points["https"]["feedbackRich"]["processingMs"]["mean"] == pytest.approx(20, rel=0.02)
    reports = [lab.record(path) for path in lab.out.glob("runs/*/*/shard-*/report.json")]
    delays = [probe for report in reports for probe in report["probes"] if probe["quantity"] == "roundTrip"]
    assert [probe["measured"] > 0.02 for probe in delays] == [True] * len(cases)
    written = [path.read_bytes() for path in lab.out.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in text for text in [*written, result.stderr.encode()])
