"""A process that already runs, observed by its id, its pid file or its port."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from cloudletbench.cgroup import usable_cores
from cloudletbench.errors import InputError
from cloudletbench.plan import policy
from cloudletbench.resources.observe import Observe
from cloudletbench_cli.local.backends import free_ports
from cloudletbench_cli.local.observed import NotFound, ObservedProcess, listeners
from cloudletbench_cli.local.resources import Contention
from tests.local.lab import counting_backend
from tests.support import REPOSITORY

BACKEND = REPOSITORY / "tests" / "support_backend.py"


@pytest.fixture
def start():
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        for child in psutil.Process(process.pid).children() if process.poll() is None else ():
            child.kill()
        process.kill()
        process.communicate()


# A parent and a forked worker, which both hold the socket.
PREFORK = """
import os, socket, sys, time
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if os.fork() == 0:
    while time.process_time() < 0.3:
        pass
    print(flush=True)
time.sleep(600)
"""


def test_a_run_records_the_process_and_does_not_take_it_for_foreign_load(lab, start):
    [port] = free_ports(1)
    backend = start(BACKEND, f"--port={port}", "--burn=0.01")
    observed = {"endpoint": f"ws://127.0.0.1:{port}", "observe": {"port": port}, "warmup": "0s"}
    done = lab.write(backend=observed, population={"users": 1, "model": {"stream": {}}}, duration="3s").run()
    [pool] = done.point["pools"]
    burnt = 0.01 * done.point["frames"]["answered"] / done.point["window"]["seconds"]
    assert 0.8 * burnt < pool["resources"]["cpuCores"]["mean"] < 1.6 * burnt
    assert pool["resources"]["memoryBytes"]["max"] == pytest.approx(
        psutil.Process(backend.pid).memory_info().rss, rel=0.2
    )
    assert pool["replicas"] == {"mean": 1, "min": 1, "max": 1, "restarts": 0}
    assert 0 < pool["resources"]["cpuShare"] < 1
    assert {"foreignCpuSeconds", "cpuSeconds"} < set(lab.table("resources")["measure"])
    assert backend.poll() is None


def test_observed_pools_stand_beside_one_that_is_started(lab, start, tmp_path):
    ports = dict(zip(("busy", "idle"), free_ports(2), strict=True))
    for name, port in ports.items():
        server = start(BACKEND, f"--port={port}", f"--burn={0.01 * (name == 'busy')}")
        (tmp_path / f"{name}.pid").write_text(str(server.pid))
    pools = [
        {"name": name, "endpoint": f"ws://127.0.0.1:{port}", "observe": {"pidFile": f"{name}.pid"}}
        for name, port in ports.items()
    ]
    pools.append({"name": "ours", **counting_backend()})
    groups = [{"name": pool["name"], "pool": pool["name"]} for pool in pools]
    population = {"users": 3, "model": {"stream": {}}, "groups": groups}
    done = lab.write(backend={"pools": pools, "warmup": "0s"}, population=population, duration="3s").run()
    busy, idle, ours = done.point["pools"]
    assert [pool["replicas"] and pool["replicas"]["max"] for pool in (busy, idle, ours)] == [1, 1, None]
    cores = [pool["resources"]["cpuCores"]["mean"] for pool in (busy, idle, ours)]
    assert cores[0] > 2 * max(cores[1:])
    assert idle["resources"]["cpuShare"] == pytest.approx(sum(cores) / usable_cores(), abs=0.01)


@pytest.mark.parametrize("way", ["port", "pidFile", "pid"])
def test_a_restart_is_followed_and_counted_without_a_jump(tmp_path, start, way):
    def serve():
        server = start("-c", PREFORK, str(port))
        server.stdout.readline()
        (tmp_path / "app.pid").write_text(f"{server.pid}\n")
        return server

    def sample():
        use = contention.sample()["default-0"]
        return use["readyReplicas"], use["restarts"], use["memoryBytes"] > 0, use["cpuSeconds"] < 0.1

    [port] = free_ports(1)
    first, contention = serve(), Contention({}, [])
    observe = Observe.parse({way: {"port": port, "pidFile": "app.pid", "pid": first.pid}[way]})
    contention.add_observed("default-0", process := ObservedProcess(observe, tmp_path))
    assert (sample(), process.pids, len(contention.pids["default-0"])) == ((1, 0, True, True), [first.pid], 2)
    for each in listeners(port):
        each.kill()
    os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)  # It stays a zombie.
    while listeners(port):
        time.sleep(0.01)
    assert sample() == (0, 0, False, True)
    serve()
    assert sample() == ((0, 0, False, True) if way == "pid" else (1, 1, True, True))


@pytest.mark.parametrize(
    ("written", "encoding"),
    [("{}", "ascii"), (" {} \r\n", "utf-8-sig"), ("{}\r\n", "utf-16"), ("{}\n/data\n5432\n", "ascii")],
)
def test_a_pid_file_is_read_as_programs_write_it(tmp_path, start, written, encoding):
    pid = start("-c", "import time; time.sleep(600)").pid
    (tmp_path / "app.pid").write_bytes(written.format(pid).encode(encoding))
    assert ObservedProcess(Observe(pid_file="app.pid"), tmp_path).pids == [pid]


@pytest.mark.parametrize(
    ("written", "age", "words"),
    [
        (None, 0, "app.pid"),
        ("", 0, "app.pid"),
        ("{} 12\n", 0, "just a process's id"),
        ("0\n", 0, "just a process's id"),
        ("99999999\n", 0, "names process 99999999, which does not run"),
        ("{}\n", 3600, "written for an earlier one"),
        (f"{os.getppid()}\n", 0, "runs this command"),
    ],
)
def test_a_pid_file_that_names_no_backend_is_refused(tmp_path, start, written, age, words):
    if written is not None:
        (tmp_path / "app.pid").write_text(written.format(start("-c", "import time; time.sleep(600)").pid))
        os.utime(tmp_path / "app.pid", (time.time() - age,) * 2)
    with pytest.raises(NotFound, match=words):
        ObservedProcess(Observe(pid_file="app.pid"), tmp_path)


def test_a_process_that_only_forwards_is_refused(tmp_path, start, monkeypatch):
    monkeypatch.setattr(psutil.Process, "name", lambda _: "docker-proxy")
    with pytest.raises(NotFound, match="docker-proxy, which only passes connections on"):
        ObservedProcess(Observe(pid=start("-c", "import time; time.sleep(600)").pid), tmp_path)


@pytest.mark.parametrize(
    ("way", "words"), [("pid", "there is no process 99999999"), ("port", "no process listens")]
)
def test_a_process_that_is_not_there_fails_before_the_load(lab, monkeypatch, way, words):
    monkeypatch.setattr(policy, "ABSENCE_SECONDS", 0.2)
    [port] = free_ports(1)
    observe = {way: port if way == "port" else 99999999}
    done = lab.write(backend={"endpoint": f"ws://127.0.0.1:{port}", "observe": observe}).run()
    assert (done.summary["phase"], done.summary["reason"]) == ("Failed", "NothingToObserve")
    assert f"backend.observe: {words}" in done.summary["message"]
    assert not list(lab.out.rglob("assignment.json"))


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ({"observe": {"selector": {"app": "detector"}}}, "a selector names pods of a cluster"),
        ({"observe": {"selector": {}}}, "observe.selector"),
        ({"observe": {"selector": {"app": "a,b!=c"}}}, "is not the value of a label"),
        ({"observe": {"selector": {"!app": ""}}}, "is not the name of a label"),
        ({"observe": {"pid": 7, "port": 80}}, "give exactly one of selector, pid, pidFile, port"),
        ({"observe": {"pid": 7}, "endpoint": None, "app": "lego"}, "observe needs endpoint"),
    ],
)
def test_what_cannot_apply_is_refused(lab, backend, words):
    with pytest.raises(InputError, match=words):
        lab.write(backend={"endpoint": "ws://127.0.0.1:1", **backend}).run()
    assert not lab.out.exists()
