"""Whole runs against a backend whose behaviour is known."""

import socket
import sys
import time
import urllib.request

import pandas as pd
import pytest

from tests.local.lab import counting_backend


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


@pytest.mark.parametrize(
    ("fault", "outcome"), [("--crash-after=12", "disconnected"), ("--hang-after=12", "timeout")]
)
def test_a_backend_that_fails_under_load_is_a_valid_miss(lab, fault, outcome):
    population = {"frameTimeout": "500ms", "model": {"stoic": {"maxReplays": 0}}}
    result = lab.write(population=population, backend=[fault], objective={"profile": "assembly"}).run()

    assert (result.status, result.point["valid"], result.point["objectiveMet"]) == (3, True, False)
    assert result.point["users"]["gaveUp"] == 2
    assert outcome in set(lab.table("frames").outcome)
    failures = lab.record("runs/0001/attempt-1/manifest.json")["backendFailures"]
    assert ["status 7" in f["message"] and "out of bricks" in f["message"] for f in failures] == (
        [True] if outcome == "disconnected" else []
    )


def test_a_backend_that_hung_is_not_kept_for_the_next_run(lab):
    population = {"users": 1, "frameTimeout": "300ms", "model": {"stream": {}}}
    backend = counting_backend("--hang-after=12", restart="onChange")
    lab.write(population=population, backend=backend, duration="600ms", repetitions=2).run()
    for run in (1, 2):
        frames = pd.read_parquet(lab.out / f"runs/000{run}/attempt-1/shard-0/frames-00000.parquet")
        assert {"answered", "timeout"} <= set(frames.outcome)


def test_a_backend_that_never_gives_feedback_is_pointed_out(lab):
    result = lab.write(population={"model": {"stoic": {"maxReplays": 0}}}, backend=["--step-every=0"]).run()
    assert (result.point["objectiveMet"], result.point["feedbackRich"]["count"]) == (False, 0)
    assert "no reply brought feedback" in result.summary["answer"]


@pytest.mark.parametrize(("restart", "starts"), [("perRun", 2), ("onChange", 1)])
def test_a_sweep_restarts_the_backend_as_asked(lab, restart, starts):
    backend = counting_backend(restart=restart)
    backend["command"] = ["sh", "-c", 'echo "$PORT" >> starts; exec "$@"', "sh", *backend["command"]]
    result = lab.write(
        backend=backend, sweep={"axes": [{"path": "population.users", "values": [1, 3]}]}
    ).run()

    points = {p["parameters"]["population.users"]: p["users"]["finished"] for p in result.summary["points"]}
    assert points == {1: 1, 3: 3}
    assert len((lab.folder / "starts").read_text().split()) == starts


def test_a_cpu_limit_holds_the_backend_and_is_recorded(lab):
    backend = counting_backend("--burn=0.05", resources={"limits": {"cpu": "300m"}}, gpu={"count": 1})
    result = lab.write(backend=backend, duration="4s").run()

    use = lab.table("resources").pivot(index="time", columns="measure", values="value").loc[:4]
    per_second = (use.iloc[-1] - use.iloc[0]) / (use.index[-1] - use.index[0])
    assert 0.15 < per_second.cpuSeconds < 0.36
    assert per_second.throttledSeconds > 0.1
    assert "Ignored in a local run: gpu." in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="core sets are Linux's")
def test_the_backend_and_its_competing_load_share_the_core_set(lab):
    import psutil

    core = max(psutil.Process().cpu_affinity())
    backend = counting_backend(cpuSet=str(core), competingLoad={"workers": 1, "utilization": "50%"})
    process = lab.write(backend=backend, duration="1s").start()
    lab.wait_for("runs/*/*/start.json")
    cores = {" ".join(p.cmdline()): p.cpu_affinity() for p in psutil.Process(process.pid).children(True)}
    lab.finish(process)

    def cores_of(text):
        return [used for command, used in cores.items() if text in command and "keeper" not in command]

    assert cores_of("support_backend") == cores_of("cloudletbench_backends load") == [[core]]
    assert cores_of("cloudletbench_emulator") == [
        sorted(set(psutil.Process().cpu_affinity()) - {core}) or [core]
    ]


def test_a_local_run_serves_the_metrics_of_all_its_processes(lab):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    trace = {"rendered": {"task": "tower", "stepDuration": "1s"}}
    process = lab.write(trace=trace, backend={"app": "lego", "warmup": "0s"}, duration="60s").start(
        f"--metrics-port={port}"
    )
    lab.wait_for("runs/*/*/*/progress.json")
    time.sleep(2)
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = page.read().decode().splitlines()
    process.terminate()
    lab.finish(process)

    def value(*parts):
        (line,) = [line for line in lines if all(part in line for part in parts)]
        return float(line.rpartition(" ")[2])

    assert value("cloudletbench_frames_total{", 'outcome="answered"', 'experiment="lab"', 'run="1"') > 0
    assert (
        value("cloudletbench_backend_frames_total{", 'status="success"', 'pool="default"', 'role="backend"')
        > 0
    )
    assert lines.count("# TYPE process_cpu_seconds_total counter") == 1
