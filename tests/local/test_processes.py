"""Whatever a child does, and whatever is done to its supervisor, ending it is quick and leaves nothing."""

import contextlib
import os
import signal
import socket
import sys
import time

import psutil
import pytest

from cloudletbench.errors import RunError
from cloudletbench_cli.local import backends, processes
from cloudletbench_cli.local.processes import Launcher
from cloudletbench_cli.local.resources import Contention
from tests.local.processes import survivors

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the supervisor")

STUBBORN = "trap '' TERM; sleep 600 & echo $$ $!; wait"


def started(tmp_path, script, **options):
    """The script prints the ids of its processes."""
    launcher = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list, **options)
    child = launcher.start("child", ["sh", "-c", script])
    while not (printed := child.log.read_text()).endswith("\n"):
        time.sleep(0.01)
    return launcher, child, [psutil.Process(int(pid)) for pid in printed.split()]


def test_a_daemon_ends_too(tmp_path):
    launcher, child, family = started(tmp_path, "(setsid sleep 600 & echo $!); sleep 600")
    launcher.end([child])
    assert not survivors(family)


def test_a_killed_supervisor_leaves_nothing(tmp_path):
    launcher, child, family = started(tmp_path, STUBBORN)
    child.process.kill()
    assert not survivors(family[:1])
    launcher.end([child])
    assert not survivors(family) and "was ended by signal 9" in child.describe_end()


def test_a_frozen_supervisor_does_not_hang_the_runner(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "LONGEST_END_SECONDS", 0.1)
    launcher, child, family = started(tmp_path, STUBBORN)
    child.process.send_signal(signal.SIGSTOP)
    launcher.end([child])
    assert not survivors(family)


def test_only_its_own_words_are_quoted(tmp_path):
    (tmp_path / "child.log").write_text("from an earlier run\n")
    child = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list).start(
        "child", ["sh", "-c", "echo now; exit 3"]
    )
    assert child.describe_end() == "child exited with status 3:\nnow"


def server(tmp_path, host, then, **options):
    """Listens at a port of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = f"""
import os, socket, time
listener = socket.create_server(({host!r}, {port}), family=socket.AF_INET{"6" * (":" in host)})
print(flush=True)
{then}
"""
    launcher = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list)
    return launcher, launcher.start("child", [sys.executable, "-c", script], port=port, **options)


@pytest.mark.parametrize(
    ("then", "has_ended"),
    [
        ("print('now', flush=True); os._exit(7)", True),
        ("listener.close(); print('now', flush=True); time.sleep(0.5); os._exit(7)", True),
        ("print('now', flush=True); time.sleep(600)", False),
    ],
)
def test_a_crash_is_known_as_soon_as_users_could_know_it(tmp_path, then, has_ended):
    launcher, child = server(tmp_path, "127.0.0.1", then)
    while "now" not in child.log.read_text():
        time.sleep(0.001)
    launcher.notice_ends([child])
    assert child.has_ended == has_ended
    launcher.end([child])


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def test_a_child_that_listens_where_users_do_not_look_is_told_so(tmp_path):
    host = "::1" if has_ipv6() else "127.0.0.2"
    _, child = server(tmp_path, host, "time.sleep(600)")
    assert f"only on {host}, but users connect to 127.0.0.1" in child.describe_end()


def test_only_what_is_not_the_backends_own_counts_as_foreign(tmp_path):
    """Three loops share one core, so the counts hold however busy the machine is otherwise."""
    launcher, core = Launcher(logs=tmp_path, scratch=tmp_path, wrap=list), {max(os.sched_getaffinity(0))}
    loop = "(echo; while :; do :; done)"
    own = launcher.start("own", ["sh", "-c", f"{loop} & {loop}"], cores=core)
    other = launcher.start("other", ["sh", "-c", loop], cores=core)
    try:
        while len(own.log.read_text() + other.log.read_text()) < 3:
            time.sleep(0.01)
        contention, began, before = Contention({"a": own}, []), time.monotonic(), own.resource_use()
        contention.sample()
        time.sleep(1)
        counts, used = contention.sample()["a"], own.resource_use()["cpuSeconds"] - before["cpuSeconds"]
        seconds = time.monotonic() - began
    finally:
        launcher.end([own, other])
    assert 0.1 < counts["foreignCpuSeconds"] < seconds - used + 0.1
    assert counts["cpuWaitSeconds"] > 0.8 and counts["idleCpuSeconds"] < 0.1


def test_no_other_socket_is_given_a_backends_port_while_it_starts():
    ports = backends.free_ports(2000)
    with contextlib.ExitStack() as held:
        given = {
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(200)
        }

    assert len(set(ports)) == 2000 and given.isdisjoint(ports)


def test_a_port_that_is_taken_is_passed_over(monkeypatch):
    taken, free = backends.free_ports(2)
    monkeypatch.setattr(backends, "_PORTS", [taken, free])
    with socket.create_server(("127.0.0.1", taken)):
        assert backends.free_ports(1) == [free]
        with pytest.raises(RunError, match="2 free ports"):
            backends.free_ports(2)
