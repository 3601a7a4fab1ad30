import sys
from pathlib import Path

import pytest

from tests.local.lab import InProcessLab

COMMAND = [sys.executable, str(Path(__file__).with_name("server.py")), "$(PORT)", "$(METRICS_PORT)"]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return InProcessLab(tmp_path, monkeypatch)


def backend(**metrics):
    return {"command": COMMAND, "protocol": {"http": {}}, "warmup": "0s", "metrics": metrics}


def test_a_search_says_that_requests_queued(lab):
    # Three users always have a frame each at one slot: one runs, two wait, and five end each second.
    lab.write(
        population={"model": {"stream": {}}, "tokens": 1},
        backend=backend(series=[{"name": "served_total"}]),
        objective={"flawless": "100ms"},
        capacity={"minUsers": 3, "maxUsers": 3, "maxRuns": 1},
        emulator={"usersPerShard": 2},
        duration="3s",
    )
    result = lab.run()
    metrics = result.point["pools"][0]["backendMetrics"]
    assert metrics["queuedRequests"]["mean"] == pytest.approx(2, abs=0.6)
    assert metrics["runningRequests"]["max"] == 1
    assert metrics["series"]["served_total"]["perSecond"] == pytest.approx(5, abs=1)
    assert result.summary["capacity"]["limitedBy"] == "backendQueue"
    assert "requests queued in the backend (" in result.summary["answer"]


def test_a_wrong_path_ends_the_experiment_before_any_user_starts(lab):
    result = lab.write(backend=backend(path="/stats")).run()
    assert (result.status, result.summary["reason"]) == (1, "MetricsUnreadable")
    assert "/stats cannot be read: HTTP 404 (no such page)" in result.summary["message"]
    assert not list(lab.out.rglob("start.json"))
