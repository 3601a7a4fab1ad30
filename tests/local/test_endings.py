"""Runs that do not go well."""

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
from cloudletbench_cli.local.keeper import GRACE_SECONDS
from tests.local.lab import counting_backend
from tests.local.processes import survivors
from tests.support import unavailable
from tests.support_cli import invoke


def running(lab, **experiment):
    process = lab.write(**experiment).start()
    lab.wait_for("runs/*/*/*/progress.json")
    return process, psutil.Process(process.pid).children(recursive=True)


def emulator_among(children):
    return next(c for c in children if "cloudletbench_emulator" in c.cmdline()[:4])


def frames_sent(lab):
    while not (sent := lab.record("runs/0001/attempt-1/shard-0/progress.json")["framesSent"]):
        time.sleep(0.1)
    return sent


def behind(script):
    """A backend that a shell script starts with "$@"."""
    backend = counting_backend()
    return backend | {"command": ["sh", "-c", script, "sh", *backend["command"]]}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_the_samples_and_leaves_no_process(lab, number):
    process, children = running(lab, duration="60s")
    sent = frames_sent(lab)
    if number == signal.SIGHUP:  # Nobody reads its notes any more.
        process.stderr.close()
    os.killpg(process.pid, number)
    summary = json.load(process.stdout)

    assert (process.wait(), summary["phase"]) == (1, "Failed")
    assert lab.record("provenance.json")["ending"]["reason"] == "Interrupted"
    assert len(lab.table("frames")) >= sent and (lab.out / "report.html").exists()
    assert not survivors(children, patience=1)
    if number != signal.SIGHUP:
        assert process.stderr.read().endswith(
            f"To go on: cloudletbench run lab.yaml --out {lab.out} --resume\n"
        )


def test_under_nohup_a_run_outlives_its_terminal(lab):
    process = lab.write(duration="2s").start(under=["nohup"])
    lab.wait_for("runs/*/*/*/progress.json")
    os.killpg(process.pid, signal.SIGHUP)

    assert lab.finish(process).summary["phase"] == "Complete"


def test_a_second_ctrl_c_does_not_wait_for_a_stubborn_backend(lab):
    process, children = running(lab, duration="60s", backend=behind('"$@" & trap "" TERM; sleep 600'))
    os.killpg(process.pid, signal.SIGINT)
    next(line for line in process.stderr if "Ctrl-C again" in line)
    os.killpg(process.pid, signal.SIGINT)

    assert not survivors(children, patience=GRACE_SECONDS / 2)
    assert lab.finish(process).summary["reason"] == "Interrupted"


def test_a_killed_runner_leaves_no_process_and_is_resumed(lab):
    process = lab.write(duration="1s", repetitions=2).start()
    lab.wait_for("runs/0002/*/start.json")
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    resumed = lab.start("--resume")
    assert len(children) == 4 and not survivors(children)
    result = lab.finish(resumed)

    assert [(run["run"], run["attempt"]) for run in result.point["runs"]] == [(1, 1), (2, 2)]
    assert lab.record("runs/0002/attempt-1/manifest.json")["reason"] == "Interrupted"
    assert ", after 1 run." in (lab.out / "report.html").read_text()


def test_a_disk_that_fills_ends_it_with_the_finished_runs_summarised(lab):
    (disk := lab.folder / "disk").mkdir()
    in_own_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=4m none disk"
    if not shutil.which("unshare") or subprocess.run([*in_own_namespace, mount], cwd=lab.folder).returncode:
        unavailable("cannot mount a tmpfs in a namespace")
    # The second run's backend floods its log, and dies of that, which must not pass for its failure.
    backend = behind('if [ -e ran ]; then "$@" & sleep 1; exec cat /dev/zero; fi; touch ran; exec "$@"')
    script = f'{mount}; "$@"; status=$?; rm -r disk/out/logs; cp -r disk/out out; exit $status'
    lab.write(backend=backend, duration="1s", repetitions=3).out = disk / "out"
    result = lab.run(under=[*in_own_namespace, script, "sh"])

    assert (result.status, result.summary["reason"], len(result.point["runs"])) == (1, "DiskFull", 1)
    assert [attempt["outcome"] for attempt in result.summary["uncountedAttempts"]] == ["cancelled"]
    assert "--resume" in result.stderr and (lab.folder / "out" / "report.html").exists()


def test_a_killed_emulator_is_retried_and_counted_once(lab):
    process, children = running(lab, duration="3s")
    emulator_among(children).kill()
    result = lab.finish(process)

    assert (result.status, result.point["users"]["started"]) == (0, 2)
    outcomes = [lab.record(f"runs/0001/attempt-{n}/manifest.json")["outcome"] for n in (1, 2)]
    assert outcomes == ["disturbed", "completed"]


def test_a_frozen_emulator_makes_the_run_not_valid(lab):
    process, children = running(lab, duration="5s")
    emulator = emulator_among(children)
    emulator.suspend()
    time.sleep(2)
    emulator.resume()
    result = lab.finish(process)

    assert (result.status, result.point["valid"], result.point["objectiveMet"]) == (4, False, None)
    assert 1.5 < lab.record("runs/0001/attempt-1/shard-0/report.json")["stalledSeconds"] < 4
    assert result.point["problems"][0]["reason"] == "EmulatorStalled"


def test_a_backend_that_cannot_start_is_quoted(lab):
    result = lab.write(backend={"command": [sys.executable, "-c", "exit('no model file')"]}).run()
    assert (result.status, result.summary["phase"]) == (1, "Failed")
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
            assert lab.write(backend=backend).run().point["users"]["finished"] == 2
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


def test_results_are_never_overwritten(lab):
    lab.out.mkdir()
    (lab.out / "summary.json").write_text("precious")
    result = lab.write().run()
    assert result.status == 2 and "already exists" in result.stderr
    assert [path.read_text() for path in lab.out.iterdir()] == ["precious"]
