"""Whole runs against a backend whose behaviour is known."""

import socket
import sys
import time
import urllib.request

import pandas as pd
import psutil
import pytest

from tests.local.lab import counting_backend
from tests.local.processes import survivors


def test_one_way_times_are_right_despite_a_wrong_clock_and_an_asymmetric_link(lab):
    link = {"uplink": {"delay": "60ms"}, "downlink": {"delay": "15ms"}}
    backend = ["--service=0.03", "--workers=2", "--clock-offset=-7.5", "--clock-drift=0.01"]
    result = lab.write(population={"link": link}, backend=backend, shaping="model", duration="4s").run()

    assert result.point["valid"], result.point["problems"]
    # Half of the round trip would say 37 ms each way, and the drift alone is 40 ms by the end.
    poor = result.point["feedbackPoor"]
    assert 59 < poor["uplinkMs"]["p50"] < 68
    assert 30 < poor["processingMs"]["p50"] < 38
    assert 14 < poor["downlinkMs"]["p50"] < 23
    assert lab.record("provenance.json")["shaping"] == "model"


def test_a_duration_repeats_the_task_over_several_shards_and_replicas(lab):
    backend = counting_backend(replicas=2)
    lab.write(population={"users": 3}, backend=backend, duration="2s", emulator={"usersPerShard": 2})
    result = lab.run()

    assert result.status == 0
    tasks, frames = lab.table("tasks"), lab.table("frames")
    assert tasks[tasks.outcome == "finished"].groupby("user").size().min() >= 2
    assert tasks.groupby("user").ended.max().tolist() == pytest.approx([2, 2, 2], abs=0.05)
    assert frames.captured.max() <= 2 and set(frames.outcome) <= {"answered", "skipped"}
    reports = [lab.record(f"runs/0001/attempt-1/shard-{shard}/report.json") for shard in (0, 1)]
    assert sum(report["frameRows"] for report in reports) == len(frames)
    assert reports[0]["interface"]["name"] in ("lo", "lo0")


IMPATIENT = {"frameTimeout": "300ms", "model": {"stoic": {"maxReplays": 0}}}


def assert_a_valid_miss(result):
    assert (result.status, result.point["valid"], result.point["objectiveMet"]) == (3, True, False)
    assert result.point["users"]["gaveUp"] == result.point["users"]["started"]


def test_a_backend_that_crashes_under_load_is_a_valid_miss(lab):
    lab.write(
        population=IMPATIENT, backend=["--crash-after=12"], objective={"profile": "assembly"}, step_frames=10
    )
    assert_a_valid_miss(lab.run())
    assert "disconnected" in set(lab.table("frames").outcome)
    [failure] = lab.record("runs/0001/attempt-1/manifest.json")["backendFailures"]
    assert failure["reason"] == "BackendCrashed"
    assert "status 7" in failure["message"] and "out of bricks" in failure["message"]


def test_a_backend_that_hangs_under_load_is_a_valid_miss_and_is_not_kept(lab):
    backend, objective = counting_backend("--hang-after=12", restart="onChange"), {"profile": "assembly"}
    lab.write(population=IMPATIENT, backend=backend, objective=objective, repetitions=2, step_frames=10)
    assert_a_valid_miss(lab.run())
    for attempt in (lab.out / f"runs/000{run}/attempt-1" for run in (1, 2)):
        assert {"answered", "timeout"} <= set(
            pd.read_parquet(attempt / "shard-0/frames-00000.parquet").outcome
        )
        assert lab.record(attempt / "manifest.json")["backendFailures"] == []


def test_a_backend_that_never_gives_feedback_is_pointed_out(lab):
    result = lab.write(
        population={"model": {"stoic": {"maxReplays": 0}}}, backend=["--step-every=0"], step_frames=10
    ).run()
    assert (result.point["objectiveMet"], result.point["feedbackRich"]["count"]) == (False, 0)
    assert "no reply brought feedback" in result.summary["answer"]


def test_a_sweep_keeps_the_backend_if_asked(lab):
    backend = counting_backend(restart="onChange")
    backend["command"] = ["sh", "-c", 'echo "$PORT" >> starts; exec "$@"', "sh", *backend["command"]]
    result = lab.write(
        backend=backend, step_frames=10, sweep={"axes": [{"path": "population.users", "values": [1, 3]}]}
    ).run()

    points = {p["parameters"]["population.users"]: p["users"]["finished"] for p in result.summary["points"]}
    assert points == {1: 1, 3: 3}
    assert len((lab.folder / "starts").read_text().split()) == 1


def test_a_cpu_limit_holds_the_backend_and_is_recorded(lab):
    backend = counting_backend("--burn=0.05", resources={"limits": {"cpu": "300m"}}, gpu={"count": 1})
    result = lab.write(backend=backend, duration="4s").run()

    use = lab.table("resources").pivot(index="time", columns="measure", values="value").loc[:4]
    per_second = (use.iloc[-1] - use.iloc[0]) / (use.index[-1] - use.index[0])
    assert 0.15 < per_second.cpuSeconds < 0.36
    assert per_second.throttledSeconds > 0.1
    assert "Ignored in a local run: gpu." in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="core sets are Linux's")
def test_a_running_command_pins_its_processes_serves_their_metrics_and_heeds_sigterm(command):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    *others, core = sorted(psutil.Process().cpu_affinity())
    load = {"workers": 1, "utilization": "10%"}
    backend = {"app": "lego", "warmup": "0s", "cpuSet": str(core), "competingLoad": load}
    trace = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    process = command.write(trace=trace, backend=backend, duration="60s").start(f"--metrics-port={port}")
    command.wait_for("runs/*/*/*/progress.json")
    time.sleep(2)
    children = psutil.Process(process.pid).children(recursive=True)
    cores = {" ".join(child.cmdline()[2:5]): child.cpu_affinity() for child in children}
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = page.read().decode().splitlines()
    process.terminate()
    result = command.finish(process)

    assert (result.status, result.summary["reason"]) == (1, "Interrupted")
    assert len(command.table("frames")) and not survivors(children, timeout=1)
    assert cores["-m cloudletbench_backends lego"] == cores["-m cloudletbench_backends load"] == [core]
    assert cores["-m cloudletbench_emulator --results"] == (others or [core])

    def value(*parts):
        (line,) = [line for line in lines if all(part in line for part in parts)]
        return float(line.rpartition(" ")[2])

    assert value("cloudletbench_frames_total{", 'outcome="answered"', 'experiment="lab"', 'run="1"') > 0
    assert (
        value("cloudletbench_backend_frames_total{", 'status="success"', 'pool="default"', 'role="backend"')
        > 0
    )
    assert lines.count("# TYPE process_cpu_seconds_total counter") == 1
