"""The process that `backend.observe` names. It is only ever read, and gets no signal."""

import contextlib
import math
import os
import re
import socket
from pathlib import Path

import psutil

from cloudletbench import cgroup
from cloudletbench.errors import InputError
from cloudletbench.resources.observe import Observe
from cloudletbench.results.attempt import RunningInstance
from cloudletbench.results.samples import Measure
from cloudletbench.text.files import read_text
from cloudletbench_cli.local.supervisor import listening_addresses

_FORWARDERS = ("docker-proxy", "rootlessport", "rootlesskit", "com.docker.backend", "kubectl", "ssh")
_CLOCK_SLACK_SECONDS = 5.0
"""A process's start is known only from the time of the machine's boot."""


class NotFound(Exception):
    """Says why."""


def listeners(port: int) -> list[psutil.Process]:
    return [each for each in psutil.process_iter() if listening_addresses([each], port)]


def runs_this_command(processes: list[psutil.Process]) -> bool:
    """Such a process has the emulators among its descendants."""
    return not {psutil.Process(), *psutil.Process().parents()}.isdisjoint(processes)


class ObservedProcess:
    cores: frozenset[int]
    """Empty where it has the same as this command."""
    _roots: list[psutil.Process]
    _cgroup: Path | None
    _cgroup_throttled: float

    def __init__(self, observe: Observe, folder: Path) -> None:
        """Raises NotFound."""
        self._observe, self._folder = observe, folder
        self._restarts, self._throttled = 0, 0.0
        self._take(self._find())

    @property
    def pids(self) -> list[int]:
        """Empty while it is down."""
        return [root.pid for root in self._roots]

    def describe(self, instance: RunningInstance) -> RunningInstance:
        limit = cgroup.cpu_limit(self._cgroup) if self._cgroup else None
        cores = min(len(self.cores) or cgroup.allowed_cores(), limit or cgroup.cpu_limit() or math.inf)
        where = {"node": socket.gethostname(), "cores": cores, "node_cores": cgroup.usable_cores()}
        return instance.model_copy(update=where)

    def follow(self) -> None:
        """Once it has ended, looks for its successor. A pid has none."""
        self._roots = [root for root in self._roots if _is_alive(root)]
        if not (self._roots or self._observe.pid):
            with contextlib.suppress(NotFound):
                self._take(self._find())
                self._restarts += 1

    def readings(self) -> dict[Measure, float]:
        readings: dict[Measure, float] = {"readyReplicas": bool(self._roots), "restarts": self._restarts}
        if self._cgroup and (throttled := cgroup.throttled_seconds(self._cgroup)) is not None:
            # Its successor may be in the same cgroup or in a new one, so only growth counts.
            self._throttled += max(0.0, throttled - self._cgroup_throttled)
            self._cgroup_throttled, readings["throttledSeconds"] = throttled, self._throttled
        return readings

    def _take(self, roots: list[psutil.Process]) -> None:
        self._roots = roots
        self._cgroup = cgroup.limiting(roots[0].pid)
        self._cgroup_throttled = (self._cgroup and cgroup.throttled_seconds(self._cgroup)) or 0.0
        self.cores = _own_cores(roots[0])

    def _find(self) -> list[psutil.Process]:
        try:
            roots = self._candidates()
            if runs_this_command(roots):
                raise NotFound(
                    f"process {roots[0].pid} runs this command, so the emulators would count as it"
                )
            for root in roots:
                root.cpu_times()
                if (name := root.name()) in _FORWARDERS:
                    raise NotFound(
                        f"process {root.pid} is {name}, which only passes connections on; give the backend's "
                        "own pid, as docker inspect --format '{{.State.Pid}}' prints a container's"
                    )
        except psutil.NoSuchProcess as error:
            raise NotFound(f"there is no process {error.pid}") from None
        except psutil.AccessDenied as error:
            raise NotFound(f"process {error.pid} cannot be read; run this command as its user") from None
        return roots

    def _candidates(self) -> list[psutil.Process]:
        if port := self._observe.port:
            found = listeners(port)
            if not found:
                raise NotFound(
                    f"no process listens on port {port}; for another user's, give its pid or pidFile"
                )
            # Workers that were forked hold the socket too, and are counted as children.
            return [each for each in found if set(found).isdisjoint(each.parents())]
        if self._observe.pid:
            return [_process(self._observe.pid)]
        return [_named_in(self._folder / (self._observe.pid_file or ""))]


def _named_in(file: Path) -> psutil.Process:
    try:
        text, written_at = read_text(file, limit=1 << 20, noun="a pid file"), file.stat().st_mtime
    except (InputError, OSError) as error:
        raise NotFound(str(error)) from None
    # Some servers write more lines below it.
    if not (pid := re.match(r"\s*([1-9][0-9]{0,8})[^\S\n]*(\n|$)", text)):
        raise NotFound(f"{file} does not begin with a line that holds just a process's id")
    try:
        process = _process(int(pid[1]))
    except psutil.NoSuchProcess:
        raise NotFound(f"{file} names process {pid[1]}, which does not run") from None
    if process.create_time() > written_at + _CLOCK_SLACK_SECONDS:
        raise NotFound(f"{file} is older than process {process.pid}, so it was written for an earlier one")
    return process


def _process(pid: int) -> psutil.Process:
    if not _is_alive(process := psutil.Process(pid)):
        raise psutil.NoSuchProcess(pid)
    return process


def _is_alive(process: psutil.Process) -> bool:
    """Not if another process has got its id."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _own_cores(process: psutil.Process) -> frozenset[int]:
    with contextlib.suppress(AttributeError, OSError):  # macOS has no affinity.
        if (cores := os.sched_getaffinity(process.pid)) != os.sched_getaffinity(0):
            return frozenset(cores)
    return frozenset()
