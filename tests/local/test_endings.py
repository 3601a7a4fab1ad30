"""Real processes that do not end well. What each kind of end means is in test_attempt_policy.py."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from cloudletbench.errors import InputError
from cloudletbench_cli.local.supervisor import GRACE_SECONDS
from tests.local.lab import counting_backend
from tests.local.processes import survivors
from tests.support import unavailable
from tests.support_cli import invoke


def running(lab, **experiment):
    process = lab.write(**experiment).start(report=True)
    lab.wait_for("runs/*/*/*/progress.json")
    return process, psutil.Process(process.pid).children(recursive=True)


def emulator_of(process):
    children = psutil.Process(process.pid).children(recursive=True)
    return next(c for c in children if "cloudletbench_emulator" in c.cmdline()[:4])


def frames_sent(lab):
    while not (sent := lab.record("runs/0001/attempt-1/shard-0/progress.json")["framesSent"]):
        time.sleep(0.1)
    return sent


def behind(script):
    """A backend that a shell script starts with "$@"."""
    backend = counting_backend()
    return backend | {"command": ["sh", "-c", script, "sh", *backend["command"]]}


def test_a_closed_terminal_keeps_the_samples_and_leaves_no_process(command):
    process, children = running(command, duration="60s")
    sent = frames_sent(command)
    process.stderr.close()  # Nobody reads its notes any more.
    os.killpg(process.pid, signal.SIGHUP)
    summary = json.load(process.stdout)

    assert (process.wait(), summary["phase"]) == (1, "Failed")
    assert command.record("provenance.json")["ending"]["reason"] == "Interrupted"
    assert len(command.table("frames")) >= sent and (command.out / "report.html").exists()
    assert not survivors(children, timeout=1)


def test_a_second_ctrl_c_does_not_wait_for_a_stubborn_backend(command):
    process, children = running(command, duration="60s", backend=behind('"$@" & trap "" TERM; sleep 600'))
    os.killpg(process.pid, signal.SIGINT)
    next(line for line in process.stderr if "Ctrl-C again" in line)
    os.killpg(process.pid, signal.SIGINT)

    assert not survivors(children, timeout=GRACE_SECONDS / 2)
    result = command.finish(process)
    assert (result.status, result.summary["reason"]) == (1, "Interrupted")
    assert f"run lab.yaml --out {command.out} --resume" in result.stderr


def test_a_killed_runner_leaves_no_process_and_is_resumed_under_nohup(command):
    process = command.write(duration="500ms", repetitions=2).start()
    command.wait_for("runs/0002/*/start.json")
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    resumed = command.start("--resume", under=["nohup"], report=True)
    assert len(children) == 4 and not survivors(children)

    command.wait_for("runs/0002/attempt-2/assignment.json")
    os.killpg(resumed.pid, signal.SIGHUP)
    result = command.finish(resumed)
    assert result.summary["phase"] == "Complete"
    assert [(run["run"], run["attempt"]) for run in result.point["runs"]] == [(1, 1), (2, 2)]
    assert command.record("runs/0002/attempt-1/manifest.json")["reason"] == "Interrupted"
    assert "after 1 run" in (command.out / "report.html").read_text()


def test_a_disk_that_fills_ends_it_with_the_finished_runs_summarised(command):
    (disk := command.folder / "disk").mkdir()
    in_own_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=4m none disk"
    if (
        not shutil.which("unshare")
        or subprocess.run([*in_own_namespace, mount], cwd=command.folder).returncode
    ):
        unavailable("cannot mount a tmpfs in a namespace")
    # The second run's backend floods its log, and dies of that, which must not pass for its failure.
    backend = behind('if [ -e ran ]; then "$@" & sleep 1; exec cat /dev/zero; fi; touch ran; exec "$@"')
    script = f'{mount}; "$@"; status=$?; rm -r disk/out/logs; cp -r disk/out out; exit $status'
    command.write(backend=backend, duration="500ms", repetitions=3).out = disk / "out"
    result = command.run(under=[*in_own_namespace, script, "sh"], report=True)

    assert (result.status, result.summary["reason"], len(result.point["runs"])) == (1, "DiskFull", 1)
    assert [attempt["outcome"] for attempt in result.summary["uncountedAttempts"]] == ["cancelled"]
    assert "--resume" in result.stderr and (command.folder / "out" / "report.html").exists()


def test_a_killed_emulator_is_retried_and_a_frozen_one_makes_the_run_not_valid(command):
    process = command.write(duration="4s").start()
    command.wait_for("runs/0001/attempt-1/start.json")
    emulator_of(process).kill()
    command.wait_for("runs/0001/attempt-2/*/progress.json")
    start = command.record("runs/0001/attempt-2/start.json")["at"]
    time.sleep(max(0, start + 0.3 - time.time()))
    (emulator := emulator_of(process)).suspend()
    time.sleep(2)
    emulator.resume()
    result = command.finish(process)

    assert [(a["outcome"], a["reason"]) for a in result.summary["uncountedAttempts"]] == [
        ("disturbed", "EmulatorCrashed")
    ]
    assert result.point["users"]["started"] == 2
    assert (result.status, result.point["valid"], result.point["objectiveMet"]) == (4, False, None)
    assert 1.5 < command.record("runs/0001/attempt-2/shard-0/report.json")["stalledSeconds"] < 4
    assert result.point["problems"][0]["reason"] == "EmulatorStalled"


def test_a_backend_that_cannot_start_is_quoted(lab):
    result = lab.write(backend={"command": [sys.executable, "-c", "exit('no model file')"]}).run()
    assert (result.status, result.summary["reason"]) == (1, "BackendCrashed")
    assert "no model file" in lab.record("provenance.json")["ending"]["message"]


def test_an_endpoint_is_used_and_one_that_is_down_is_named(lab):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    backend = {"endpoint": f"ws://127.0.0.1:{port}", "warmup": "0s"}
    assert lab.write(backend={**backend, "startupTimeout": "300ms"}).run().status == 1
    assert f"ws://127.0.0.1:{port} was not reached" in lab.record("provenance.json")["ending"]["message"]

    lab.out = lab.folder / "again"
    with subprocess.Popen([*counting_backend()["command"][:2], f"--port={port}"]) as server:
        try:
            assert lab.write(backend=backend, step_frames=10).run().point["users"]["finished"] == 2
        finally:
            server.terminate()


def test_more_tokens_than_the_backend_grants_are_refused(lab):
    assert lab.write(population={"tokens": 2}, backend=["--tokens=1"]).run().status == 1
    assert "asks for 2 tokens; the backend grants 1" in lab.record("provenance.json")["ending"]["message"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backend": {"command": ["./absent"]}}, "there is no program"),
        ({"backend": {"app": "lego", "cpuSet": "4000"}}, "cpuSet"),
        ({"trace": {"recording": {"path": "absent"}}}, "absent"),
        ({"population": {"users": 0}}, "users"),
    ],
)
def test_bad_input_writes_nothing(lab, settings, message):
    with pytest.raises(InputError, match=message):
        invoke("run", lab.write(**settings).folder / "lab.yaml", "--out", lab.out)
    assert not lab.out.exists()


def test_results_are_never_overwritten(command):
    command.out.mkdir()
    (command.out / "summary.json").write_text("precious")
    result = command.write().run()
    assert result.status == 2 and "already exists" in result.stderr
    assert [path.read_text() for path in command.out.iterdir()] == ["precious"]
