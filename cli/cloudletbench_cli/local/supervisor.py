"""Supervises one child of the runner, as a kubelet would. Its arguments are `[OPTIONS] -- COMMAND`.

It ends the child and all of its descendants when standard input closes, so that even a killed runner
leaves nothing behind. It also applies a core set and a CPU limit, and exits with the child's status.

A byte on standard input asks whether the child still runs. It then either exits, or makes the file that
`--alive-file` names.
"""

import argparse
import contextlib
import ctypes
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"
_REACHED = {LOOPBACK, "0.0.0.0"}


def _listeners(processes: Iterable[psutil.Process]) -> set[tuple[str, int]]:
    """Under netem, only this process is in the network namespace of its child."""
    found = set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            for each in process.net_connections("tcp"):
                if each.status == psutil.CONN_LISTEN:
                    found.add((each.laddr.ip, each.laddr.port))
    return found


def listening_addresses(processes: Iterable[psutil.Process], port: int) -> set[str]:
    return {address for address, own in _listeners(processes) if own == port}


def is_reached(addresses: set[str], port: int) -> bool:
    """Connects only where the addresses leave a doubt: `::` may take IPv4 too, and Docker listens for its
    containers. Many servers log a connection that says nothing."""
    if addresses & _REACHED:
        return True
    try:
        socket.create_connection((LOOPBACK, port), timeout=0.5).close()
    except OSError as error:
        return isinstance(error, TimeoutError)  # Its backlog is full.
    return True


GRACE_SECONDS = 10.0
EXIT_SECONDS = 5.0
"""How long a child that has closed its port may take to exit."""
_BIND_SECONDS = 2.0
"""A server binds its addresses one after the other."""
_OTHER_PORT_SECONDS = 5.0
_TICK_SECONDS = 0.01
_LIMIT_PERIOD_SECONDS = 0.1
"""Linux's default: a limited process may spend one period's quota at full speed."""
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of the children that they have waited for."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


def _has_ended(child: subprocess.Popen[bytes]) -> bool:
    """Also buries the orphans that have come to this process."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child.pid:
                child.returncode = os.waitstatus_to_exitcode(ended[1])
    return child.returncode is not None


def _signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)


class _CpuLimit:
    """Pauses the child while it is over its quota. Unlike a cgroup, this needs no root and no Linux."""

    def __init__(self, child: subprocess.Popen[bytes], cores: float, throttled_file: Path | None) -> None:
        self._child = child
        self._cores = cores
        self._throttled_file = throttled_file
        self._credit = cores * _LIMIT_PERIOD_SECONDS
        self._processes: list[psutil.Process] = []
        self._listed_at = -1e9
        self._checked_at = time.monotonic()
        self._used = self._throttled = 0.0
        self._is_paused = False

    def enforce(self) -> None:
        now = time.monotonic()
        if now - self._listed_at > 0.25:
            self._processes, self._listed_at = descendants(os.getpid()), now
            self._report()
        elapsed, used = now - self._checked_at, cpu_seconds(self._processes)
        earned = elapsed * self._cores - max(0.0, used - self._used)
        self._credit = min(self._credit + earned, self._cores * _LIMIT_PERIOD_SECONDS)
        self._checked_at, self._used = now, used
        self._throttled += elapsed * self._is_paused
        if self._is_paused != (self._credit < 0):
            self._is_paused = not self._is_paused
            _signal_group(self._child, signal.SIGSTOP if self._is_paused else signal.SIGCONT)

    def _report(self) -> None:
        if self._throttled_file is not None:
            with contextlib.suppress(OSError):
                partial = self._throttled_file.with_suffix(".new")
                partial.write_text(repr(self._throttled))
                partial.replace(self._throttled_file)


class _AddressCheck:
    """Users would wait the whole start-up timeout for a child that listens only where they do not look."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._began = self._due = time.monotonic()
        self._is_suspect = False

    def complaint(self) -> str | None:
        if (now := time.monotonic()) < self._due:
            return None
        addresses = listening_addresses(descendants(os.getpid()), self._port)
        if not addresses:
            self._due, self._is_suspect = now + max(0.5, (now - self._began) / 4), False
        elif is_reached(addresses, self._port):
            self._due = math.inf
        elif not self._is_suspect:
            self._due, self._is_suspect = now + _BIND_SECONDS, True
        else:
            own = " and ".join(sorted(addresses))
            return (
                f"it listens at port {self._port} only on {own}, but users connect to {LOOPBACK}; "
                "have it listen there, since the name localhost may stand for ::1 alone"
            )
        return None


class _PortCheck:
    """Tells of a child that listens on a port of its own choice. It may yet open the right one."""

    def __init__(self, port: int, file: Path) -> None:
        self._port, self._file = port, file
        self._began = self._due = time.monotonic()
        self._is_suspect = False

    def look(self) -> None:
        if (now := time.monotonic()) < self._due:
            return
        ports = sorted({port for _, port in _listeners(descendants(os.getpid()))})
        if not ports:
            self._due, self._is_suspect = now + max(0.5, (now - self._began) / 4), False
        elif self._port not in ports and not self._is_suspect:
            self._due, self._is_suspect = now + _OTHER_PORT_SECONDS, True
        else:
            self._due = math.inf
            if not (self._port in ports or is_reached(set(), self._port)):
                self._file.write_text(" and ".join(map(str, ports)))


def _is_exiting(port: int | None) -> bool:
    if port is None:
        return False
    return not (listening_addresses(descendants(os.getpid()), port) or is_reached(set(), port))


def _watch(child: subprocess.Popen[bytes], options: argparse.Namespace) -> str | None:
    """Until the child ends, or is to be ended. Returns what is wrong with it, if that is why."""
    limit = _CpuLimit(child, options.cpu_limit, options.throttled_file) if options.cpu_limit else None
    check = _AddressCheck(options.port) if options.port and not options.any_loopback else None
    ports = _PortCheck(options.port, options.ports_file) if options.ports_file else None
    answer_at = math.inf
    while not _has_ended(child):
        if time.monotonic() >= answer_at:
            options.alive_file.touch()
            answer_at = math.inf
        if select.select([0], [], [], _TICK_SECONDS if limit or answer_at < math.inf else 0.1)[0]:
            if not os.read(0, 1):
                return None
            answer_at = time.monotonic() + EXIT_SECONDS * _is_exiting(options.port)
        if limit:
            limit.enforce()
        if ports:
            ports.look()
        if check and (complaint := check.complaint()):
            return complaint
    return None


def _end(child: subprocess.Popen[bytes]) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    family = descendants(os.getpid())
    _signal_group(child, signal.SIGTERM)
    _signal_group(child, signal.SIGCONT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(GRACE_SECONDS)
    _signal_group(child, signal.SIGKILL)
    for process in {*family, *descendants(os.getpid())}:  # Some leave the group.
        with contextlib.suppress(psutil.Error):
            process.kill()


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--core", type=int, action="append", dest="cores")
    parser.add_argument("--cpu-limit", type=float)
    parser.add_argument("--throttled-file", type=Path)
    parser.add_argument("--alive-file", type=Path)
    parser.add_argument("--port", type=int)
    parser.add_argument("--ports-file", type=Path)
    parser.add_argument("--any-loopback", action="store_true")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # A daemon then stays among the descendants.
    try:
        if options.cores:
            os.sched_setaffinity(0, options.cores)
        child = subprocess.Popen(
            options.command,
            stdin=subprocess.DEVNULL,
            process_group=0,
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        print(f"cannot start {options.command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        complaint = _watch(child, options)
    finally:
        _end(child)
    if complaint:
        print(complaint, file=sys.stderr)
        return 1
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
